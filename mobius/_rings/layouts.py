"""The names of the layouts, and what each can do, as the C core describes them."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from mobius._native import list_layouts, resolve_options

Options: TypeAlias = dict[str, Any]
"""By name: class, layout, weight_multiplier, seed, probes, slots and hash_tag."""

RingLayout: TypeAlias = Literal[
    "xxh3",
    "go-mobius",
    "libmemcached-weighted",
    "libmemcached-ketama",
    "libmemcached-ketama-md5",
    "twemproxy",
    "twemproxy-md5",
    "nginx",
    "uhashring",
    "uhashring-ketama",
    "hashring",
    "tooz",
    "django-redis",
]
RendezvousLayout: TypeAlias = Literal["xxh3", "pymemcache"]
JumpLayout: TypeAlias = Literal["xxh3", "integer"]
SlotMapLayout: TypeAlias = Literal[
    "xxh3",
    "integer",
    "crc32",
    "md5",
    "kafka",
    "redis-cluster",
    "python-memcached",
    "libmemcached",
    "twemproxy",
]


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
