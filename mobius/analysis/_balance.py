"""How even the members' loads are."""

from __future__ import annotations

import heapq
import math
from typing import Any

from mobius import _native
from mobius._keys.traffic import DEFAULT_SAMPLES, sample, slot_loads, traffic_of
from mobius._rings.base import Scheme, SlottedScheme
from mobius._util.text import counted
from mobius.analysis._fairness import Spread, fractions, ratios, spread
from mobius.analysis._fleet import Fleet, unhashed_keys
from mobius.analysis._loads import Tally, tally
from mobius.analysis._result import (
    BINARY,
    COUNT,
    FRACTION,
    NUMBER,
    RATIO,
    TEXT,
    Columns,
    Table,
    basis,
    in_order,
    with_noise,
    with_replicas,
)
from mobius.analysis._rows import HotRow, MemberRow

# Up to this many distinct keys, the sizes of the hottest are exact.
_HOT_KEYS_OF_COLUMN = 1 << 22
_HOT_KEYS_OF_BATCHES = 1 << 16
_HOT_SLOTS = 10
_ROUNDING = 1e-9


class Balance(Table[MemberRow]):
    """One row for each member, the busiest first. A ratio is share over fair share by weight.

    peak, trough, cv: the highest ratio, the lowest, and their standard deviation.
    shares, ratios: by name. A member of weight 0 has no ratio.
    exact: False if the figures come from `samples` random keys.
    noise: the standard error of the ratio that is the peak, or None if it is exact.

    With keys or sizes there is more, and without them each of these is None:

    ring: the Balance of the ring alone, as if all keys were equally hot.
    traffic: peak, trough and cv of each member's share of the traffic over its share of the ring.
    loads: rows, or summed sizes, by name.
    hottest: a Table of the ten hottest keys or, with sizes alone, slots.
    least_peak: the hottest key's share over the largest fair share, or 1 if that is more. No
        placement has a lower peak.
    counted, nulls: the rows with a key, and those without. None with sizes alone.
    """

    _row = MemberRow

    def __init__(
        self,
        fleet: Fleet,
        replicas: int,
        loads: list[float],
        fair: list[float],
        samples: int | None,
    ) -> None:
        self._names, self._zones, self._weights = fleet.names, fleet.zones, fleet.weights
        self._vnodes = fleet.vnodes if fleet.rules.has_vnodes else None
        self._notes = unhashed_keys(fleet.rules)
        self._fair = fair
        self._shares = fractions(loads)
        self._ratios = ratios(self._shares, fair)
        self.replicas = fleet.copies(replicas)
        self.peak, self.trough, self.cv = spread(self._ratios)
        self.shares = dict(zip(fleet.names, self._shares, strict=True))
        self.ratios = {
            name: ratio
            for name, ratio in zip(fleet.names, self._ratios, strict=True)
            if ratio is not None
        }
        self.exact = samples is None
        self.samples = samples
        self.noise: float | None = None
        if samples is not None:
            busiest = self._ratios.index(self.peak)
            held = min(self._shares[busiest] * self.replicas, 1)
            self.noise = math.sqrt(held * (1 - held) / samples) / (self.replicas * fair[busiest])
        self.ring: Balance | None = None
        self.traffic: Spread | None = None
        self.loads: dict[str, float] | None = None
        self.hottest: Table[HotRow] | None = None
        self.least_peak: float | None = None
        self.counted: int | None = None
        self.nulls: int | None = None

    def _add_traffic(
        self, found: Tally, alone: Balance, hottest: Table[HotRow], most: float
    ) -> None:
        """`most` is the load of the hottest key or slot."""
        self.ring = alone
        self.traffic = spread(ratios(self._shares, alone._shares))
        self.loads = dict(zip(self._names, found.before, strict=True))
        self.hottest = hottest
        self._set_least_peak(most / found.totals.size)

    def _set_least_peak(self, hottest_share: float) -> None:
        # At best, the hottest key's copies go to the members with the largest fair shares.
        one_copy = hottest_share / self.replicas
        ratio = one_copy / sorted(self._fair)[-self.replicas]
        self.least_peak = min(ratio, self.peak) if ratio > 1 + _ROUNDING else 1.0

    @property
    def _unit(self) -> str:
        """What the traffic was given for."""
        return "slot" if self.counted is None else "key"

    def _make_columns(self) -> Columns:
        columns: dict[str, Any] = {"member": (TEXT, self._names)}
        if any(zone is not None for zone in self._zones):
            columns["zone"] = TEXT, self._zones
        columns["weight"] = NUMBER, self._weights
        if self._vnodes:
            columns["vnodes"] = COUNT, self._vnodes
        if self.loads:
            columns["load"] = NUMBER, list(self.loads.values())
        columns["fair"] = FRACTION, self._fair
        columns["share"] = FRACTION, self._shares
        columns["ratio"] = RATIO, self._ratios
        if self.ring is not None:
            columns["ring"] = RATIO, self.ring._ratios
            columns["traffic"] = RATIO, ratios(self._shares, self.ring._shares)
        return in_order(columns, falling=self._ratios)

    def _summary(self) -> list[str]:
        by_slot = self.loads is not None and self.counted is None
        lines = [
            f"Balance of {counted(len(self.shares), 'member')}{with_replicas(self.replicas)}, "
            + (
                "over your slots' loads"
                if by_slot
                else basis(self.samples, self.counted, self.nulls)
            ),
            _describe(self.peak, self.trough, self.cv, self.noise),
        ]
        ring = self.ring
        if ring is None or self.traffic is None:
            return lines + self._notes
        lines += [
            f"{_describe(ring.peak, ring.trough, ring.cv, ring.noise)}  from the ring alone, "
            + basis(ring.samples),
            f"{_describe(*self.traffic)}  from the traffic alone",
        ]
        if self.least_peak != 1:
            lines.append(
                f"The hottest {self._unit} alone is {self.least_peak:.3f} times a fair share, so "
                f"no {'table of these slots' if by_slot else 'placement'} can level this traffic."
            )
        return lines

    def _appendices(self) -> dict[str, Table]:
        return {f"Hottest {self._unit}s": self.hottest} if self.hottest else {}

    def figures(self) -> dict[str, Any]:
        figures = self._attributes("peak", "trough", "cv", "replicas", "exact", "samples", "noise")
        if self.ring is not None and self.traffic is not None:
            figures |= self._attributes("least_peak", "counted", "nulls")
            figures |= {"ring": self.ring.figures(), "traffic": self.traffic._asdict()}
        return figures


def _describe(peak: float, trough: float, cv: float, noise: float | None = None) -> str:
    return f"peak {with_noise(peak, noise)}  trough {trough:.3f}  cv {cv:.3f}"


def _hottest_keys(found: Tally) -> Table[HotRow]:
    # Leave out a key that is no hotter than the forgotten ones: it may not be in the top ten.
    hot = [key for key in found.hottest if key.size > found.forgotten]
    columns: dict[str, Any] = {
        "key": (BINARY, [key.key for key in hot])
        if any(key.is_binary for key in hot)
        else (TEXT, [key.key.decode(errors="replace") for key in hot]),
        "owner": (TEXT, [key.owner for key in hot]),
        "load": (NUMBER, [key.size for key in hot]),
        "share": (FRACTION, [key.size / found.totals.size for key in hot]),
    }
    if found.forgotten:
        columns["uncounted"] = NUMBER, [key.uncounted for key in hot]
    return Table(columns, HotRow)


def _hottest_slots(ring: SlottedScheme, loads: memoryview[float], total: float) -> Table[HotRow]:
    slots = heapq.nlargest(_HOT_SLOTS, range(len(loads)), key=loads.__getitem__)
    slots = [slot for slot in slots if loads[slot]]
    names, ranks = ring._names(), memoryview(_native.slot_ranks(ring)).cast("I")
    columns = {
        "slot": (COUNT, slots),
        "owner": (TEXT, [names[ranks[slot]] for slot in slots]),
        "load": (NUMBER, [loads[slot] for slot in slots]),
        "share": (FRACTION, [loads[slot] / total for slot in slots]),
    }
    return Table(columns, HotRow)


def _without_keys(fleet: Fleet, replicas: int, fair: list[float], samples: int) -> Balance:
    if fleet.copies(replicas) == 1:
        return Balance(fleet, replicas, fleet.shares, fair, None)
    if fleet.has_cells:
        return Balance(fleet, replicas, tally(fleet, None, replicas, None).before, fair, None)
    loads = tally(fleet, None, replicas, sample(samples)).before
    return Balance(fleet, replicas, loads, fair, samples)


def _by_slot(fleet: Fleet, sizes: Any, replicas: int, samples: int) -> Balance:
    if not isinstance(fleet.ring, SlottedScheme):
        raise TypeError(
            f"sizes with no keys are the loads of slots, and a {fleet.rules.family} has no slots: "
            "pass the keys that the sizes belong to"
        )
    loads = slot_loads(fleet.ring, None, sizes)
    found = tally(fleet, None, replicas, loads)
    hottest = _hottest_slots(fleet.ring, loads, found.totals.size)
    fair = fleet.fair_of_copies(replicas)
    result = Balance(fleet, replicas, found.before, fair, None)
    alone = _without_keys(fleet, replicas, fair, samples)
    result._add_traffic(found, alone, hottest, hottest[0].load)
    return result


def balance(
    ring: Scheme,
    keys: Any = None,
    *,
    sizes: Any = None,
    replicas: int = 1,
    samples: int = DEFAULT_SAMPLES,
) -> Balance:
    """Compare each member's share of the load with its fair share by weight.

    keys: your own traffic, as any column that `assign` takes, or `Batches`. Every row counts.
    sizes: the requests or bytes of each row; by default 1. With no keys, the load of each slot in
        turn, as Redis and Kafka report them.
    replicas: the copies of each key, placed as `ring.replicas` places them.
    samples: the number of random keys to use where there is no exact answer.
    """
    fleet = Fleet(ring)
    if keys is None and sizes is not None:
        return _by_slot(fleet, sizes, replicas, samples)
    traffic = traffic_of(keys, sizes)
    fair = fleet.fair_of_copies(replicas)
    if traffic is None:
        return _without_keys(fleet, replicas, fair, samples)
    limit = _HOT_KEYS_OF_BATCHES if traffic.is_streamed else _HOT_KEYS_OF_COLUMN
    found = tally(fleet, None, replicas, traffic, most_hot_keys=limit)
    found.totals.check_some()
    result = Balance(fleet, replicas, found.before, fair, None)
    alone = _without_keys(fleet, replicas, fair, samples)
    result._add_traffic(found, alone, _hottest_keys(found), found.hottest[0].size)
    result.counted, result.nulls = found.totals.counted, found.totals.nulls
    return result
