"""Works out the table for `SlotMap.rebalanced`."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from statistics import fmean
from typing import Any

from mobius._rings.base import SlottedScheme
from mobius._rings.member import Member, Members, Spec, member_from_record, name_in, read_members
from mobius._rings.ring import DEFAULT_WEIGHT_MULTIPLIER, Ring
from mobius._rings.slot_table import Table, renumbered, table_of
from mobius._util.text import counted

# The weights that suit a default Ring. Others are scaled to a mean of 1 for it.
_LEAST_TOP_WEIGHT, _MOST_MEAN_WEIGHT = 0.25, 100
# With this many of the hash's values in each slot, slots differ by 1% at most.
_ENOUGH_VALUES_IN_A_SLOT = 100
_GOLDEN_RATIO_OF_2_32 = 0x9E3779B9


def _whole_member(spec: Spec, present: Member | None) -> Member:
    if isinstance(spec, tuple) and len(spec) == 4:
        return member_from_record(spec)
    known = present or Member(name_in(spec))
    return known if isinstance(spec, str) else Member(known.name, known.key, spec[1], known.zone)


def _wanted_members(before: SlottedScheme, members: Members) -> list[Member]:
    """Return those who are due some slots."""
    present = before.members
    wanted = [_whole_member(spec, present.get(name_in(spec))) for spec in read_members(members)]
    for name, count in Counter(member.name for member in wanted).items():
        if count > 1:
            raise ValueError(f"member {name!r} is given twice")
    if not any(member.weight for member in wanted):
        raise ValueError("members must have one with a weight above 0")
    return [member for member in wanted if member.weight]


def _fair_slots(members: list[Member], slots: int) -> list[Fraction]:
    weights = [Fraction(member.weight) for member in members]
    total = sum(weights)
    if (least := slots * min(weights) / total) < 1:
        raise ValueError(
            f"{counted(slots, 'slot')} cannot be shared among these {len(members):,} members, "
            f"since the lightest is due only {float(least):.2g}: call split first, such as "
            "split(1009), which moves no key"
        )
    return [slots * weight / total for weight in weights]


def _quotas(fair: list[Fraction], held: list[int]) -> list[int]:
    """Round the shares. Slots left over go first to those who would otherwise give one up."""
    quotas = [int(share) for share in fair]
    spare = int(sum(fair)) - sum(quotas)
    candidates = [place for place, share in enumerate(fair) if share > quotas[place]]
    candidates.sort(key=lambda place: (held[place] <= quotas[place], quotas[place] - fair[place]))
    for place in candidates[:spare]:
        quotas[place] += 1
    return quotas


def _keeping_order(before: SlottedScheme) -> Sequence[int]:
    """List the slots so that a donor keeps its first ones and gives its last.

    That is rising order, which keeps ranges few. But where the hash has few values, the low slots
    each hold one more of them than the high slots do, and every member needs a mixture.
    """
    slots, bits = before.slots, before._rules.hash_bits
    values_in_each, left_over = divmod(1 << bits, slots)
    if not bits or not left_over or values_in_each >= _ENOUGH_VALUES_IN_A_SLOT:
        return range(slots)
    # Any stretch of this order is spread evenly over the table.
    return sorted(range(slots), key=lambda slot: slot * _GOLDEN_RATIO_OF_2_32 % 2**32)


def _level_slots(table: array[int], fair: list[Fraction], order: Sequence[int]) -> None:
    """A slot whose owner is leaving has the place `len(fair)`."""
    held = [0] * (len(fair) + 1)
    for place in table:
        held[place] += 1
    room = [*_quotas(fair, held), 0]
    freed = array("I")
    for slot in order:
        if room[place := table[slot]]:
            room[place] -= 1
        else:
            freed.append(slot)
    takers = (place for place, count in enumerate(room) for _ in range(count))
    for slot, place in zip(freed, takers, strict=True):
        table[slot] = place


def _ring_of(members: list[Member]) -> Ring:
    weights = [member.weight for member in members]
    if max(weights) < _LEAST_TOP_WEIGHT or fmean(weights) > _MOST_MEAN_WEIGHT:
        mean = fmean(weights)
        members = [Member(m.name, m.key, m.weight / mean, m.zone) for m in members]
    return Ring(members, weight_multiplier=DEFAULT_WEIGHT_MULTIPLIER)


def _level_traffic(table: array[int], members: list[Member], loads: list[float]) -> None:
    from mobius._work.distribute import distribute

    if not any(loads):
        raise ValueError("there is no traffic to level: pass some keys, with sizes above 0")
    held: list[list[int]] = [[] for _ in range(len(members) + 1)]
    for slot, place in enumerate(table):
        held[place].append(slot)
    previous = {member.name: slots for member, slots in zip(members, held, strict=False)}
    plan = distribute(_ring_of(members), range(len(table)), sizes=loads, previous=previous)
    for place, member in enumerate(members):
        for slot in plan[member.name]:
            table[slot] = place


def rebalance(before: SlottedScheme, members: Members, keys: Any, sizes: Any) -> Table:
    wanted = _wanted_members(before, members)
    fair = _fair_slots(wanted, before.slots)
    places = {member.name: place for place, member in enumerate(wanted)}
    records, table = table_of(before)
    table = renumbered(table, [places.get(record[0], len(wanted)) for record in records])
    if keys is None and sizes is None:
        _level_slots(table, fair, _keeping_order(before))
        return tuple(member._record for member in wanted), table.tobytes()

    from mobius.analysis._slots import slot_loads

    _level_traffic(table, wanted, slot_loads(before, keys, sizes))
    if len(set(table)) < len(wanted):
        raise ValueError(
            "the traffic falls in too few slots for every member to have one: pass more keys, or "
            "call split first, such as split(1009), which moves no key"
        )
    return tuple(member._record for member in wanted), table.tobytes()
