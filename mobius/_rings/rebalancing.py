"""Works out the table for `SlotMap.rebalanced`."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import ceil
from typing import Any

from mobius import _native
from mobius._keys.traffic import slot_loads
from mobius._rings.base import SlottedScheme
from mobius._rings.member import Member, Members, Spec, member_from_record, name_in, read_members
from mobius._rings.slot_table import MOST_SLOTS, Table
from mobius._util.text import counted

# With this many of the hash's values in each slot, slots differ by 1% at most.
_ENOUGH_VALUES_IN_A_SLOT = 100
_GOLDEN_RATIO_OF_2_32 = 0x9E3779B9
_USUAL_PARTS = 1009


def _whole_member(spec: Spec, present: Member | None) -> Member:
    if isinstance(spec, tuple) and len(spec) == 4:
        return member_from_record(spec)
    known = present or Member(name_in(spec))
    return known if isinstance(spec, str) else Member(known.name, known.key, spec[1], known.zone)


def weighted_members(members: Members, present: Mapping[str, Member]) -> list[Member]:
    """Return those with a weight above 0. One that is present keeps whatever is left unsaid."""
    wanted = [_whole_member(spec, present.get(name_in(spec))) for spec in read_members(members)]
    for name, count in Counter(member.name for member in wanted).items():
        if count > 1:
            raise ValueError(f"member {name!r} is given twice")
    if not any(member.weight for member in wanted):
        raise ValueError("members must have one with a weight above 0")
    return [member for member in wanted if member.weight]


def most_parts(ring: SlottedScheme) -> int:
    """Return the most parts that its slots can be split into."""
    rules = ring._rules
    most_slots = min(MOST_SLOTS, 1 << rules.hash_bits) if rules.hash_bits else MOST_SLOTS
    return 1 if rules.fixed_slots else max(most_slots // ring.slots, 1)


def _fair_slots(before: SlottedScheme, members: list[Member]) -> list[Fraction]:
    weights = [Fraction(member.weight) for member in members]
    slots_per_weight = before.slots / sum(weights, Fraction())
    if (least := slots_per_weight * min(weights)) < 1:
        most = most_parts(before)
        parts = max(ceil(1 / least), min(_USUAL_PARTS, most))
        advice = (
            f"call split first, such as split({parts}), which moves no key"
            if parts <= most
            else "use fewer members, or weights that differ less"
        )
        raise ValueError(
            f"{counted(before.slots, 'slot')} cannot be shared among these {len(members):,} "
            f"members, since the lightest is due only {float(least):.2g}: {advice}"
        )
    return [slots_per_weight * weight for weight in weights]


def _quotas(fair: list[Fraction], held: list[int]) -> list[int]:
    """Round the shares. Slots left over go first to those who would otherwise give one up."""
    quotas = [int(share) for share in fair]
    spare = int(sum(fair)) - sum(quotas)
    candidates = [place for place, share in enumerate(fair) if share > quotas[place]]
    candidates.sort(key=lambda place: (held[place] <= quotas[place], quotas[place] - fair[place]))
    for place in candidates[:spare]:
        quotas[place] += 1
    return quotas


def _packed(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


def _keeping_order(before: SlottedScheme) -> bytes:
    """List the slots so that a donor keeps its first ones and gives its last.

    No list means rising order, which keeps ranges few. But where the hash has few values, the low
    slots each hold one more of them than the high slots do, and every member needs a mixture.
    """
    slots, bits = before.slots, before._rules.hash_bits
    values_in_each, left_over = divmod(1 << bits, slots)
    if not bits or not left_over or values_in_each >= _ENOUGH_VALUES_IN_A_SLOT:
        return b""
    # Any stretch of this order is spread evenly over the table.
    return _packed(sorted(range(slots), key=lambda slot: slot * _GOLDEN_RATIO_OF_2_32 % 2**32))


def rebalance(before: SlottedScheme, members: Members, keys: Any, sizes: Any) -> Table:
    present = before.members
    wanted = weighted_members(members, present)
    fair = _fair_slots(before, wanted)
    has_traffic = keys is not None or sizes is not None

    # All who leave take the place after the last member, which has a quota of 0.
    places = {member.name: place for place, member in enumerate(wanted)}
    numbers = _packed(places.get(name, len(wanted)) for name in before._names())
    table = _native.renumber_table(_native.slot_ranks(before), numbers)
    *held, orphans = array("I", _native.count_held(table, len(wanted) + 1))

    # Traffic alone could fill a newcomer with a few hot slots, and leave it almost none of the
    # keys that come later. So a change of members or weights is made by count first.
    is_same_fleet = (
        all(held)
        and not orphans
        and all(member.weight == present[member.name].weight for member in wanted)
    )
    if not (has_traffic and is_same_fleet):
        quotas = _packed([*_quotas(fair, held), 0])
        table = _native.level_by_count(table, quotas, _keeping_order(before))
    if has_traffic:
        shares = array("d", [float(share) / before.slots for share in fair]).tobytes()
        table = _native.level_by_load(table, shares, slot_loads(before, keys, sizes))
    return tuple(member._record for member in wanted), table
