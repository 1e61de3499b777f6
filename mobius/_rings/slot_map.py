"""SlotMap: a table of owners that the caller gives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self

from mobius._native import bind_methods, slot_ranks, table_to_ranges
from mobius._rings.base import SlottedScheme, TaggedScheme
from mobius._rings.layouts import SlotMapLayout
from mobius._rings.member import Member, Members, Spec
from mobius._rings.missing_methods import NO_FALLBACKS, HidesMissing, explain_missing
from mobius._rings.rebalancing import most_parts, rebalance
from mobius._rings.slot_table import MOST_SLOTS, read_owners, read_ranges, table_of
from mobius._util.numbers import whole_number
from mobius._util.text import counted

_MOST_SLOTS_IN_REPR = 20


class SlotMap(SlottedScheme, TaggedScheme, HidesMissing):
    """A key goes to `owners[number % len(owners)]`, where the layout says what its number is.

    That is how `hash % n`, Kafka, Redis Cluster and memcached's clients place keys. Members come
    and go only with a new table, and there is no order of fallbacks.

    owners: a name or Member for each slot, with repeats. A weight places no key: it tells
        `rebalanced` and the analysis what share is fair.
    layout: "xxh3", "integer", "crc32", "md5", or the name of another system to match.
    seed: gives another, unrelated placement.
    hash_tag: two characters, such as "{}"; the part of a key between them is hashed alone.
    """

    __slots__ = ()
    _family = "SlotMap"

    def __init__(
        self,
        owners: Iterable[str | Member],
        *,
        layout: SlotMapLayout = "xxh3",
        seed: int = 0,
        hash_tag: str | None = None,
    ) -> None:
        options = {"class": self._family, "layout": layout, "seed": seed, "hash_tag": hash_tag}
        self._set_up(options, *read_owners(owners, layout))

    @classmethod
    def from_ranges(
        cls,
        ranges: Mapping[Any, Iterable[tuple[int, int]]],
        *,
        layout: SlotMapLayout = "xxh3",
        seed: int = 0,
        hash_tag: str | None = None,
    ) -> Self:
        """Make a map from the slots of each name or Member, as pairs (first, last), both included.

        One whose list is empty is a member that owns nothing yet. Raise ValueError, which names
        the slot, for a gap or an overlap.
        """
        table = read_ranges(ranges, layout)
        slot_map = cls.__new__(cls)
        options = {"class": cls._family, "layout": layout, "seed": seed, "hash_tag": hash_tag}
        slot_map._set_up(options, *table)
        return slot_map

    def ranges(self) -> dict[str, list[tuple[int, int]]]:
        """Return each member's slots as rising pairs (first, last), both included."""
        now = self.copy()
        ranges = table_to_ranges(slot_ranks(now), now._names())
        return ranges | {name: [] for name in now.members if name not in ranges}

    def set_owners(self, owners: Iterable[str | Member] | SlotMap) -> bool:
        """Change to this table in one atomic step. Return whether anything changed.

        A bare name keeps its weight and zone, as in `Ring.set_members`. `owners` may also be
        another SlotMap with the same options, such as one from `rebalanced`.
        """
        if not isinstance(owners, SlotMap):
            return self._set_members(*read_owners(owners, self.layout))
        if owners._options() != self._options():
            raise ValueError(
                "the two maps differ in layout, seed or hash_tag, so their slots hold other keys"
            )
        return self._set_members(*table_of(owners.copy()))

    def split(self, parts: int) -> Self:
        """Return a map with this table repeated: `parts` times the slots, and no key moves.

        Choose a prime, such as 1009, so that keys with a pattern still fill all the slots.
        """
        before, rules = self.copy(), self._rules
        slots = whole_number(parts, "parts") * before.slots
        if rules.fixed_slots:
            raise ValueError(
                f"layout {rules.name!r} always has {rules.fixed_slots:,} slots, and cannot be split"
            )
        most = most_parts(before)
        if slots > most * before.slots:
            limit = (
                f"a SlotMap holds only {MOST_SLOTS:,}"
                if slots > MOST_SLOTS
                else f"the hash of {rules.name!r} fills only {1 << rules.hash_bits:,}"
            )
            advice = f"parts can be at most {most:,}" if most > 1 else "leave it unsplit"
            raise ValueError(f"that makes {slots:,} slots, and {limit}: {advice}")
        records, table = table_of(before)
        return self._with_table(records, table * (slots // before.slots))

    def rebalanced(self, members: Members, keys: Any = None, *, sizes: Any = None) -> Self:
        """Return a map in which each of `members` has its share, by moving the fewest slots.

        members: all the members afterwards. A bare name that is there keeps its weight and zone.
        keys, sizes: your traffic, as `analysis.balance` takes it, or with no keys a load for each
            slot. After any change of members, a few slots move to bring its peak within 2%.
        """
        return self._with_table(*rebalance(self.copy(), members, keys, sizes))

    def _with_table(self, members: tuple[Spec, ...], table: bytes) -> Self:
        slot_map = type(self).__new__(type(self))
        options = {name: value for name, value in self._options().items() if name != "slots"}
        slot_map._set_up(options, members, table)
        self._give_attributes_to(slot_map)
        return slot_map

    def __repr__(self) -> str:
        now = self.copy()
        name, options = type(self).__name__, self._chosen_options()
        if max(now.slots, len(now)) > _MOST_SLOTS_IN_REPR:
            return (
                f"{name}(<{counted(now.slots, 'slot')} of {counted(len(now), 'member')}>{options})"
            )
        shown = {m.name: m.name if m == Member(m.name) else m for m in now.members.values()}
        ranges = {shown[owner]: pairs for owner, pairs in now.ranges().items()}
        if not all(ranges.values()):
            return f"{name}.from_ranges({ranges!r}{options})"
        return f"{name}({[shown[owner] for owner in now.slot_owners()]!r}{options})"


bind_methods(SlotMap)
explain_missing(SlotMap, ["ordered", "replicas"], NO_FALLBACKS)
explain_missing(
    SlotMap,
    ["add", "remove", "set_weight", "set_members"],
    "its members come from its table of owners: make a new table with rebalanced(members), and "
    "apply it with set_owners",
)
