"""What each layout and its scheme can do, as the C core describes them."""

from __future__ import annotations

from mobius._native import list_layouts, resolve_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mobius._types import Options


class Layout:
    """Facts to ask in place of which class a ring has.

    csrc/core/ring/layout.h and scheme.h say what each means.
    """

    family: str
    name: str
    defaults: Options
    position_bits: int
    hash_bits: int
    fixed_slots: int

    takes_weight_multiplier: bool
    takes_seed: bool
    takes_probes: bool
    takes_slots: bool
    takes_hash_tag: bool
    takes_weights: bool
    takes_only_integers: bool
    is_native: bool
    follows_listing: bool
    hashes_str: bool
    has_own_tag_rule: bool
    anticlockwise: bool

    has_order: bool
    has_vnodes: bool
    has_arcs: bool
    has_slots: bool
    has_slot_table: bool
    has_given_table: bool
    fails_evenly: bool
    asks_every_member: bool
    places_by_label: bool
    grows_at_end: bool


_known: dict[tuple[str, str, int], Layout] = {}


def layout_named(family: str, name: str, probes: int = 1) -> Layout:
    """Describe a layout of a class. Raise ValueError, which lists the choices, if there is none."""
    layout = _known.get((family, name, probes))
    if layout is None:
        layout = Layout()
        named: Options = {"class": family, "layout": name}
        layout.defaults = resolve_options(named)[0]
        vars(layout).update(resolve_options({**named, "probes": probes})[1])
        _known[family, name, probes] = layout
    return layout


def all_layouts() -> list[Layout]:
    return [layout_named(family, name) for family, name in list_layouts()]
