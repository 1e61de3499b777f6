"""Reads and writes a SlotMap's table in the form that C takes.

That is the members, and for each slot its owner's place among them as a 32-bit integer.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping, Sized
from itertools import islice
from typing import Any

from mobius._native import Placement, renumber_table, slot_ranks, table_from_ranges
from mobius._rings.layouts import layout_named
from mobius._rings.member import (
    Member,
    Record,
    Spec,
    check_collection,
    is_unordered,
    listed_member,
    member_from_record,
    name_in,
    not_a_member,
)
from mobius._util.numbers import whole_number

Table = tuple[tuple[Spec, ...], bytes]

MOST_SLOTS = 1 << 24
# A loop in C cannot be interrupted, so each gets only this many slots.
_SLOTS_AT_ONCE = 1 << 16


def _about_weights(layout: str) -> str:
    """Say how the layout's own system takes weights. A Member's weight places no key here."""
    if layout == "libmemcached":
        return "libmemcached ignores weights here, so list each server once, in the client's order"
    repeat = "For weights, list each name as many times in a row as its weight"
    if layout == "python-memcached":
        return f"{repeat}, in the client's order. To match pylibmc, list each once"
    if layout == "twemproxy":
        return f"{repeat}, in twemproxy's order: shorter names first, and then by their bytes"
    return "For a larger share, give a name more slots"


def _read_owner(owner: object, layout: str) -> str | Record:
    if isinstance(owner, (str, Member)):
        return listed_member(owner)
    raise not_a_member(owner, _about_weights(layout))


class _Places(dict[Any, int]):
    """Gives each name or Member its place among the members, as it first comes."""

    def __init__(self, layout: str) -> None:
        self._layout = layout
        self._members: list[Spec] = []
        self._by_name: dict[str, int] = {}

    def add(self, owner: object) -> int:
        spec = _read_owner(owner, self._layout)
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


def _refuse_ring(ring: Placement) -> TypeError:
    options = ring._options()
    rules = layout_named(options["class"], options["layout"])
    advice = "use its copy()"
    if rules.has_slot_table and not rules.has_given_table:
        advice = (
            "for a map with the same owners, write "
            "SlotMap(ring.slot_owners(), seed=ring.seed, hash_tag=ring.hash_tag)"
        )
    elif not rules.has_given_table:
        advice = f"no table of slots places keys as a {rules.family} does, so {advice}"
    return TypeError(f"owners cannot be another ring: {advice}")


def read_owners(owners: Iterable[str | Member], layout: str = "xxh3") -> Table:
    if isinstance(owners, Mapping):
        raise TypeError(
            "owners must list an owner for each slot, and a mapping does not. For slots by name, "
            f"use SlotMap.from_ranges. {_about_weights(layout)}"
        )
    if is_unordered(owners):
        raise TypeError(
            "a slot is a place among the owners, and a set has no order: pass a list whose order "
            "is the same in every process"
        )
    if isinstance(owners, Placement):
        raise _refuse_ring(owners)
    check_collection(owners, "owners")
    _check_size(len(owners) if isinstance(owners, Sized) else 0)
    places, table, rest = _Places(layout), array("I"), iter(owners)
    while some := list(islice(rest, _SLOTS_AT_ONCE)):
        _check_size(len(table) + len(some))
        try:
            table.extend(map(places.__getitem__, some))
        except TypeError:  # one that cannot be hashed gets the same advice as other mistakes
            for owner in some:
                _read_owner(owner, layout)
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


def read_ranges(ranges: Mapping[Any, Iterable[tuple[int, int]]], layout: str) -> Table:
    if not isinstance(ranges, Mapping):
        raise TypeError(f"ranges must be a mapping by name, not {type(ranges).__name__}")
    owners, lists = tuple(ranges), tuple(ranges.values())
    names = tuple(name_in(_read_owner(owner, layout)) for owner in owners)
    for name, pairs in zip(names, lists, strict=True):
        if not isinstance(pairs, Iterable):
            raise _not_pairs(name, pairs)
    least_slots = layout_named("SlotMap", layout).fixed_slots or 1
    table, by_first_slot = table_from_ranges(names, lists, least_slots, _read_range)
    places = _Places(layout)
    for number in by_first_slot:
        places.add(owners[number])
    numbers = array("I", map(places.add, owners))  # which lists those with no slots last
    return places.members(), renumber_table(table, numbers.tobytes())


def table_of(snapshot: Placement) -> tuple[tuple[Record, ...], bytes]:
    records = tuple(record for record, _ in snapshot._records())
    places = {record[0]: place for place, record in enumerate(records)}
    by_rank = array("I", [places[name] for name in snapshot._names()])
    return records, renumber_table(slot_ranks(snapshot), by_rank.tobytes())
