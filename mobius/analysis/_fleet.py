"""Reads the members of a ring once, or of a ring that is only planned."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from mobius import EmptyRingError, Member, _native
from mobius._rings.base import Scheme
from mobius._rings.layouts import Layout
from mobius._rings.rebalancing import weighted_members
from mobius._util.numbers import whole_number
from mobius.analysis._fairness import fair_of_copies, fractions

MOST_VNODES = 1 << 26


class Fleet:
    """One membership of a ring, as lists in the order of the names. A place in them is a rank."""

    def __init__(self, ring: Scheme, what: str = "ring") -> None:
        if not isinstance(ring, Scheme):
            raise TypeError(
                f"{what} must be a Ring, SlotRing, SlotMap, Rendezvous or Jump, "
                f"not {type(ring).__name__}"
            )
        self.ring = ring.copy()
        self.rules = self.ring._rules
        self.names = self.ring._names()
        self.vnodes = memoryview(_native.count_vnodes(self.ring)).cast("Q").tolist()
        if not any(self.vnodes):
            raise EmptyRingError(
                f"{what} has no member to own a key: add one with a weight above 0"
            )
        records = {record[0]: (record, label) for record, label in self.ring._records()}
        ranked = [records[name] for name in self.names]
        self.listed = list(records)
        self.labels = [label for _, label in ranked]
        self.weights = [record[2] for record, _ in ranked]
        self.zones = [record[3] for record, _ in ranked]
        if not any(self.weights):
            raise ValueError(f"no share of {what} is fair: give some member a weight above 0")
        self.fair = fractions(self.weights)

    @cached_property
    def shares(self) -> list[float]:
        return list(map(self.ring.shares().__getitem__, self.names))

    @property
    def has_cells(self) -> bool:
        """Whether a key's arc or slot decides all its members, so that they can be counted."""
        return self.rules.has_arcs or self.rules.has_slot_table

    def copies(self, replicas: int) -> int:
        return min(whole_number(replicas, "replicas"), len(self.vnodes) - self.vnodes.count(0))

    def fair_of_copies(self, replicas: int) -> list[float]:
        copies = self.copies(replicas)
        return self.fair if copies == 1 else fair_of_copies(self.fair, self.zones, copies)


def planned_members(members: Any) -> list[Member]:
    """Read the members of a ring that may not exist yet: a number, a ring, or what Ring takes."""
    if is_count(members):
        count = whole_number(members, "members")
        if count > MOST_VNODES:
            raise ValueError("there can be at most 2^26 members")
        return [Member(f"member-{number}") for number in range(1, count + 1)]
    return weighted_members(members.members if isinstance(members, Scheme) else members, {})


def layout_caveat(members: Any) -> list[str]:
    """Return a line for the summary if the members come from a ring unlike those planned."""
    if not isinstance(members, Scheme):
        return []
    rules = members._rules
    if rules.has_vnodes and rules.is_native:
        return []
    theirs = f"the {rules.name} layout" if rules.has_vnodes else rules.family
    return [f"This is for a Ring with these weights in the native layout, xxh3, not for {theirs}."]


def is_count(members: Any) -> bool:
    return hasattr(members, "__index__") and not hasattr(members, "__len__")


def unhashed_keys(*layouts: Layout) -> list[str]:
    """Return a line for a result without keys, if a key picks its slot with no hash."""
    if any(rules.takes_only_integers and rules.has_slot_table for rules in layouts):
        return ["This is for integers that fill the slots evenly. Pass yours as keys."]
    return []
