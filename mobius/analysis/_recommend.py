"""The cheapest settings that keep a fleet's peak load down."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter
from typing import Any, NamedTuple

from mobius import Member
from mobius._rings.base import Scheme
from mobius._util.numbers import real_number, whole_number
from mobius._util.progress import report
from mobius._util.text import counted
from mobius.analysis._fleet import MOST_VNODES, is_count, layout_caveat, planned_members
from mobius.analysis._result import COUNT, Table
from mobius.analysis._rows import ChoiceRow
from mobius.analysis._sweep import check_options, run_trials
from mobius.analysis._theory import Weights, count_vnodes, risk_of_peak, risk_of_slot_peak

WARNING = "Choose now: changing them later moves most keys. Just doubling one moves about half."

# We promise 95%, and aim higher to leave room for the error of the model and of the trials.
_RISK = 0.03
_PROBE_CHOICES = (1, 2, 4, 8, 16, 32, 64)
# A probe costs time on every lookup and a vnode only memory, until the table outgrows the caches.
_COMFORTABLE_VNODES = 1 << 20
# The model is for large rings. One with fewer vnodes than this for each probe is tried for real.
_MODELLED_VNODES_PER_PROBE = 40
_TRIALS = 400
# A new table has 1.68 entries of 12 bytes for each vnode: see csrc/core/ring/table_build.c.
_BYTES_PER_VNODE = 1.68 * 12
_SLOT_CHOICES = [1 << bits for bits in range(8, 25)]
# A SlotRing's shares follow weights in this range.
_SLOT_RING_WEIGHTS = 2**-10, 2**20


class _Setting(NamedTuple):
    probes: int
    multiplier: int
    vnodes: int


class Recommendation(Table[ChoiceRow]):
    """The chosen settings, and one row for each number of probes that can keep the promise.

    weight_multiplier, probes: the choice. `Ring(members, **recommendation.options)` applies it.
    vnodes, bytes: the size of the table at `grow_to` members.
    slots: the fewest with which a SlotRing keeps the same promise, or None if it cannot.
    warning: what it costs to choose again later.
    """

    warning = WARNING
    _row = ChoiceRow

    def __init__(
        self,
        settings: list[_Setting],
        slots: int | None,
        peak: float,
        members: int,
        grow_to: int,
        caveat: list[str],
    ) -> None:
        self.slots = slots
        self._caveat = caveat
        comfortable = [setting for setting in settings if setting.vnodes <= _COMFORTABLE_VNODES]
        chosen = comfortable[0] if comfortable else min(settings, key=lambda each: each.vnodes)
        self.probes, self.weight_multiplier, self.vnodes = chosen
        self.peak, self.members, self.grow_to = peak, members, grow_to
        self.bytes = round(self.vnodes * _BYTES_PER_VNODE)
        super().__init__(
            {
                "probes": (COUNT, [setting.probes for setting in settings]),
                "weight_multiplier": (COUNT, [setting.multiplier for setting in settings]),
                "vnodes": (COUNT, [setting.vnodes for setting in settings]),
                "bytes": (
                    COUNT,
                    [round(setting.vnodes * _BYTES_PER_VNODE) for setting in settings],
                ),
            }
        )

    @property
    def options(self) -> dict[str, Any]:
        """The settings as keyword arguments for `Ring`."""
        return {"weight_multiplier": self.weight_multiplier, "probes": self.probes}

    def _summary(self) -> list[str]:
        start = f"{self.members:,} to " if self.grow_to > self.members else ""
        slot_ring = [f"A SlotRing with slots={self.slots} does too."] if self.slots else []
        return [
            f"Use weight_multiplier={self.weight_multiplier} and probes={self.probes}.",
            f"They keep the peak under {self.peak} in 95% of fleets of "
            f"{start}{counted(self.grow_to, 'member')}.",
            *self._caveat,
            *slot_ring,
            self.warning,
        ]

    def figures(self) -> dict[str, Any]:
        sizes = self._attributes(
            "vnodes", "bytes", "slots", "peak", "members", "grow_to", "warning"
        )
        return {"layout": "xxh3"} | self.options | sizes


def _grown(weights: list[float], size: int) -> Weights:
    """New members repeat the weights of the present ones, in turn."""
    rounds, rest = divmod(size, len(weights))
    return Counter({w: n * rounds for w, n in Counter(weights).items()}) + Counter(weights[:rest])


def _passes_trials(weights: Weights, multiplier: int, probes: int, peak: float) -> bool:
    if count_vnodes(weights, multiplier) >= _MODELLED_VNODES_PER_PROBE * probes:
        return True
    listed = Counter(weights).elements()
    members = [Member(str(number), weight=weight) for number, weight in enumerate(listed)]
    misses = 0
    for found in run_trials(members, multiplier, probes, _TRIALS):
        misses += found.peak > peak
        if misses > _RISK * _TRIALS:
            return False
    return True


def _cheapest(fleets: list[Weights], probes: int, peak: float) -> _Setting | None:
    """The last of the fleets is the largest."""
    largest = fleets[-1]

    def is_too_large(multiplier: int) -> bool:
        return multiplier > MOST_VNODES or count_vnodes(largest, multiplier) > MOST_VNODES

    def is_enough(multiplier: int) -> bool:
        return all(risk_of_peak(fleet, multiplier, probes, peak) <= _RISK for fleet in fleets)

    # Rounding makes some multipliers worse than smaller ones, so the search starts from below.
    enough = 1
    while not (is_too_large(enough) or is_enough(enough)):
        enough *= 2
    multiplier = bisect_left(
        range(enough), True, enough // 2 + 1, key=lambda each: is_too_large(each) or is_enough(each)
    )
    while not is_too_large(multiplier):
        if is_enough(multiplier) and all(
            _passes_trials(fleet, multiplier, probes, peak) for fleet in fleets
        ):
            return _Setting(probes, multiplier, count_vnodes(largest, multiplier))
        multiplier += 1 + multiplier // 8
    return None


def _fewest_slots(fleets: list[Weights], peak: float) -> int | None:
    least, most = _SLOT_RING_WEIGHTS
    if all(least <= weight <= most for weight in fleets[-1]):
        for slots in _SLOT_CHOICES:
            if all(risk_of_slot_peak(fleet, slots, peak) <= _RISK for fleet in fleets):
                return slots
    return None


def recommend(
    members: Any, peak: float = 1.05, *, grow_to: int | None = None, probes: int | None = None
) -> Recommendation:
    """Find the cheapest native settings that keep 95% of such fleets under a peak.

    Cheapest means the fewest probes that need at most 2^20 vnodes, and then the fewest vnodes.
    The result also has the fewest `slots` for a SlotRing.

    members: a number of equal members, a ring, or anything that `Ring` takes. Only weights matter.
    peak: the highest share over fair share to allow.
    grow_to: the most members that the fleet will have. New ones have weights like the old.
    probes: settles the number of probes.
    """
    peak = real_number(peak, "peak")
    if not 1 < peak < math.inf:
        raise ValueError(f"peak must be a number above 1, such as 1.05, not {peak}")
    if is_count(members):
        size, weights = whole_number(members, "members"), [1.0]
    else:
        weights = [member.weight for member in planned_members(members)]
        size = len(weights)
    largest = size if grow_to is None else whole_number(grow_to, "grow_to")
    if largest < size:
        raise ValueError(f"grow_to must be at least the {size:,} members that there are now")
    if largest > MOST_VNODES or max(weights) > MOST_VNODES:
        raise ValueError("a ring holds at most 2^26 vnodes: use fewer members or lower weights")
    choices = _PROBE_CHOICES if probes is None else (whole_number(probes, "probes"),)
    check_options(probes=max(choices))

    fleets = [_grown(weights, each) for each in sorted({size, largest})]
    settings = []
    for done, choice in enumerate(choices):
        report(done, len(choices))
        if setting := _cheapest(fleets, choice, peak):
            settings.append(setting)
    slots = _fewest_slots(fleets, peak)
    if not settings:
        other = f"SlotRing(members, slots={slots})" if slots else "Rendezvous(members)"
        raise ValueError(
            f"a peak of {peak} is out of reach for {counted(largest, 'member')} within 2^26 vnodes "
            f"and {counted(max(choices), 'probe')}: allow a higher peak, or use {other}"
        )
    has_its_answer = slots and isinstance(members, Scheme) and members._rules.takes_slots
    caveat = [] if has_its_answer else layout_caveat(members)
    return Recommendation(settings, slots, peak, size, largest, caveat)
