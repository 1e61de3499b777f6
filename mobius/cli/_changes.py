"""Applies the change that the options describe to a ring, and `mobius new`, which stores it."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator

from mobius import Jump, SlotMap
from mobius._native import slot_owners
from mobius._rings.base import OrderedScheme, Scheme
from mobius.cli._files import write_file
from mobius.cli._rings import (
    check_members,
    check_sole_name,
    has_given_table,
    in_command_terms,
    make_ring_without_zones,
    numbered,
    read_stored,
    set_zones,
    weights_by_name,
)
from mobius.cli._terminal import UsageError
from mobius.cli._values import MOST_NUMBERED, Listed

Weights = dict[str, float]


def changes_members(options: Namespace) -> bool:
    changes = options.add, options.remove, options.set_weight, options.to_members
    return any(change is not None for change in changes)


def asks_for_change(options: Namespace) -> bool:
    others = options.replace, options.split, options.to_ring
    return changes_members(options) or any(change is not None for change in others)


def _newcomers(option: str, listed: Listed | None, ring: Scheme, *, adding: bool) -> Weights | None:
    """Where the members are member-1, member-2 and so on, a bare number counts them."""
    if listed is None:
        return None
    if len(listed) == 1 and listed[0][0].isdecimal() and listed[0][1] is None:
        numbers = [re.fullmatch(r"member-(\d+)", name) for name in ring]
        if numbers and all(numbers):
            first = max(int(number[1]) for number in numbers if number) + 1 if adding else 1
            if int(listed[0][0]) > MOST_NUMBERED:
                raise UsageError(f"{option} can count at most {MOST_NUMBERED:,} members")
            return weights_by_name(option, numbered(range(first, first + int(listed[0][0]))))
    check_sole_name(option, listed, ring)
    return weights_by_name(option, listed)


def _memberships(ring: Scheme, options: Namespace) -> Iterator[Weights]:
    """Yield all the members after each kind of change. Some layouts rebuild at every step."""
    members: Weights = {name: member.weight for name, member in ring.members.items()}
    if (listed := _newcomers("--to-members", options.to_members, ring, adding=False)) is not None:
        members = listed
        yield members
    if options.remove:
        check_members(members, "--remove", options.remove)
        leaving = set(options.remove)
        members = {name: weight for name, weight in members.items() if name not in leaving}
        yield members
    if added := _newcomers("--add", options.add, ring, adding=True):
        for name in filter(members.__contains__, added):
            raise ValueError(f"--add names {name!r}, a member already: use --set-weight")
        members = members | added
        yield members
    if options.set_weight:
        check_members(members, "--set-weight", dict(options.set_weight))
        for name in (name for name, weight in options.set_weight if weight is None):
            raise ValueError(f"--set-weight needs a weight for {name!r}: write {name}=2")
        yield members | weights_by_name("--set-weight", options.set_weight)


def as_slot_map(ring: Scheme, what: str) -> SlotMap:
    """Return a slot map that places every key as `ring` does."""
    if has_given_table(ring):
        return ring
    if not ring._rules.has_slot_table:
        raise ValueError(
            f"{what} moves slots, so it needs --scheme slot-map or slot-ring. Those place keys "
            f"differently from this {ring._family}: diff --to-ring shows what a switch would move"
        )
    members = ring.members
    settings = {name: ring._options()[name] for name in ("seed", "hash_tag")}
    table = SlotMap([members[name] for name in slot_owners(ring)], **settings)
    if unlucky := [each for each in members.values() if each.weight and each.name not in table]:
        ranges = {members[name]: pairs for name, pairs in table.ranges().items()}
        return SlotMap.from_ranges(ranges | {each: [] for each in unlucky}, **settings)
    return table


def make_change(
    options: Namespace, *, rebalance: bool = False, by_count: bool = False
) -> tuple[Scheme, Scheme]:
    """Return the ring before and after the change.

    `rebalance` makes the second a slot map. A slot map's slots are shared out by count whenever its
    members change, and with `by_count` even if they do not.
    """
    before = make_ring_without_zones(options)
    after = before.copy() if options.to_ring is None else read_stored(options.to_ring)
    with in_command_terms():
        for old, new in options.replace or ():
            check_members(after, "--replace", [old])
            after.replace(old, new)
        if rebalance:
            after = as_slot_map(after, "rebalance")
        if options.split is not None:
            after = as_slot_map(after, "--split").split(options.split)
        steps = list(_memberships(after, options))
        if isinstance(after, OrderedScheme | Jump):
            for members in steps:
                after.set_members(members)
        elif has_given_table(after) and (steps or by_count):
            after = after.rebalanced(steps[-1] if steps else list(after.members))
    for ring, other in ((before, after), (after, before)):
        # --zone may name a member that is in only one of the two.
        zones = [
            (zone, [name for name in names if name in ring or name not in other])
            for zone, names in options.zones
        ]
        set_zones(ring, zones)
    return before, after


def store(ring: Scheme, path: str) -> None:
    write_file(path, f"{ring.to_json()}\n".encode())


def new(options: Namespace) -> None:
    store(make_change(options)[1], "-" if options.output is None else options.output)
