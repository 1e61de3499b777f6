"""Reads and writes a SlotMap's table in the form that C takes.

That is the members, and for each slot its owner's place among them as a 32-bit integer.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import groupby, islice
from operator import countOf
from typing import Any

from mobius._native import Placement, slot_ranks
from mobius._rings.member import (
    Member,
    Record,
    Spec,
    check_collection,
    is_unordered,
    listed_member,
    member_from_record,
    name_in,
)
from mobius._util.numbers import whole_number

Table = tuple[tuple[Spec, ...], bytes]

MOST_SLOTS = 1 << 24
# A loop in C cannot be interrupted, so each gets only this many slots.
_SLOTS_AT_ONCE = 1 << 16


class _Places(dict[Any, int]):
    """Gives each name or Member its place among the members, as it first comes."""

    def __init__(self) -> None:
        self._members: list[Spec] = []
        self._by_name: dict[str, int] = {}

    def add(self, owner: object) -> int:
        spec = listed_member(owner)
        place = self._by_name.get(name_in(spec), len(self._members))
        self[owner] = self._by_name[name_in(spec)] = place
        if place == len(self._members):
            self._members.append(spec)
        elif isinstance(spec, tuple):
            earlier: Any = self._members[place]
            if isinstance(earlier, tuple) and earlier != spec:
                raise ValueError(f"{member_from_record(earlier)!r} is given again as {owner!r}")
            self._members[place] = spec
        return place

    __missing__ = add

    def members(self) -> tuple[Spec, ...]:
        weights = [1 if isinstance(spec, str) else spec[-2] for spec in self._members]
        if weights and not any(weights):
            raise ValueError("every weight is 0, so no share would be fair: give one above 0")
        return tuple(self._members)


def _check_size(slots: int) -> None:
    if slots > MOST_SLOTS:
        raise ValueError("a SlotMap has at most 2^24 slots")


def read_owners(owners: Iterable[str | Member]) -> Table:
    if isinstance(owners, Mapping):
        raise TypeError(
            "owners must list an owner for each slot, and a mapping does not: for slots by name "
            'use SlotMap.from_ranges, and for weights Member("name", weight=weight)'
        )
    if is_unordered(owners):
        raise TypeError("a slot is a place among the owners, and a set has no order: pass a list")
    if isinstance(owners, Placement):
        raise TypeError("owners cannot be another ring: use its copy(), or pass its slot_owners()")
    check_collection(owners, "owners")
    _check_size(len(owners) if isinstance(owners, Sized) else 0)
    places, table, rest = _Places(), array("I"), iter(owners)
    while some := list(islice(rest, _SLOTS_AT_ONCE)):
        _check_size(len(table) + len(some))
        try:
            table.extend(map(places.__getitem__, some))
        except TypeError:  # one that cannot be hashed gets the same advice as other mistakes
            for owner in some:
                listed_member(owner)
            raise
    return places.members(), table.tobytes()


def _not_pairs(name: str, given: object) -> TypeError:
    return TypeError(
        f"the slots of {name!r} must be a list of pairs (first, last), but it has {given!r}"
    )


def _read_range(name: str, pair: Any) -> tuple[int, int]:
    try:
        first, last = pair
    except (TypeError, ValueError):
        raise _not_pairs(name, pair) from None
    first, last = (whole_number(slot, f"a slot of {name!r}", 0) for slot in (first, last))
    if last < first:
        raise ValueError(f"the range of {name!r} from slot {first} ends before that, at {last}")
    _check_size(last + 1)
    return first, last


def read_ranges(ranges: Mapping[Any, Iterable[tuple[int, int]]], least_slots: int) -> Table:
    if not isinstance(ranges, Mapping):
        raise TypeError(f"ranges must be a mapping by name, not {type(ranges).__name__}")
    stretches = []
    for owner, pairs in ranges.items():
        name = name_in(listed_member(owner))
        if not isinstance(pairs, Iterable):
            raise _not_pairs(name, pairs)
        stretches += [(*_read_range(name, pair), name, owner) for pair in pairs]
    stretches.sort(key=lambda stretch: stretch[:2])
    places, runs, end, previous = _Places(), [], 0, ""
    for first, last, name, owner in stretches:
        if first < end:
            whom = f"{name!r} twice" if name == previous else f"both {previous!r} and {name!r}"
            raise ValueError(f"slot {first} is given to {whom}")
        if first > end:
            raise ValueError(f"slot {end} has no owner")
        runs.append((places[owner], last + 1 - first))
        end, previous = last + 1, name
    if end < max(least_slots, 1):
        raise ValueError(f"slot {end} has no owner")
    for owner in ranges:  # one with no slots is a member too, and comes after those that have some
        places.add(owner)
    return places.members(), from_runs(runs)


def from_runs(runs: Sequence[Sequence[int]]) -> bytes:
    """Spell out pairs of a member's place and a number of slots."""
    _check_size(sum(count for _, count in runs))
    table = bytearray()
    for place, count in runs:
        table += array("I", [place]).tobytes() * count
    return bytes(table)


def runs_of(snapshot: Placement) -> Iterator[tuple[str, int]]:
    """Yield the owner and length of each run of slots."""
    names = snapshot._names()
    for rank, run in groupby(array("I", slot_ranks(snapshot))):
        yield names[rank], countOf(run, rank)


def table_of(snapshot: Placement) -> tuple[tuple[Record, ...], array[int]]:
    """Return the members in the order listed, and each slot's place among them."""
    records = tuple(record for record, _ in snapshot._records())
    places = {record[0]: place for place, record in enumerate(records)}
    by_rank = [places[name] for name in snapshot._names()]
    return records, renumbered(array("I", slot_ranks(snapshot)), by_rank)


def renumbered(table: array[int], numbers: Sequence[int]) -> array[int]:
    result = array("I")
    for start in range(0, len(table), _SLOTS_AT_ONCE):
        result.extend(map(numbers.__getitem__, table[start : start + _SLOTS_AT_ONCE]))
    return result
