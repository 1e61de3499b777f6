"""Balance against vnodes and probes, measured on many rings."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from mobius import Member, Ring, _native
from mobius._util.numbers import whole_number
from mobius._util.progress import report
from mobius._util.text import counted
from mobius.analysis import _theory
from mobius.analysis._fairness import Spread, fractions, ratios, spread
from mobius.analysis._fleet import MOST_VNODES, is_count, layout_caveat, planned_members
from mobius.analysis._result import COUNT, RATIO, Table
from mobius.analysis._rows import SweepRow

_COLUMNS = {
    "multiplier": COUNT,
    "probes": COUNT,
    "vnodes": COUNT,
    "bytes": COUNT,
    "peak": RATIO,
    "peak_95": RATIO,
    "trough": RATIO,
    "cv": RATIO,
    "expected_cv": RATIO,
    "peak_5": RATIO,
    "cv_5": RATIO,
    "cv_95": RATIO,
}


class Sweep(Table[SweepRow]):
    """One row for each setting.

    peak, trough: the means over the trials.
    cv: the root mean square over the trials. expected_cv: what theory predicts for it.
    peak_5, peak_95, cv_5, cv_95: the 5th and 95th percentiles, so 90% of the trials lie between.
    vnodes, bytes: the size of the whole ring.
    """

    _row = SweepRow

    def __init__(
        self, rows: list[tuple[float, ...]], members: int, trials: int, caveat: list[str]
    ) -> None:
        fields = zip(_COLUMNS.items(), zip(*rows, strict=True), strict=True)
        super().__init__({name: (kind, list(values)) for (name, kind), values in fields})
        self.members = members
        self.trials = trials
        self._caveat = caveat

    def _summary(self) -> list[str]:
        return [
            f"Sweep of {counted(self.members, 'member')} over {counted(self.trials, 'seed')}",
            *self._caveat,
        ]

    def figures(self) -> dict[str, Any]:
        return {"layout": "xxh3"} | self._attributes("members", "trials")


def run_trials(
    members: list[Member], multiplier: int, probes: int, trials: int
) -> Iterator[Spread]:
    """Yield the balance of one ring for each seed from 0."""
    fair = fractions([member.weight for member in sorted(members, key=lambda each: each.name)])
    for seed in range(trials):
        ring = Ring(members, weight_multiplier=multiplier, probes=probes, seed=seed)
        yield spread(ratios(list(ring.shares().values()), fair))


def check_options(**options: int) -> None:
    """Raise what Ring would, before any long work."""
    _native.resolve_options({"class": "Ring", "layout": "xxh3", **options})


def _settings(given: int | Iterable[int], what: str) -> list[int]:
    listed: Any = [given] if is_count(given) else given
    settings = [whole_number(number, f"each of {what}") for number in listed]
    if not settings:
        raise ValueError(f"{what} must have at least one number")
    return settings


def _percentile(values: Sequence[float], percent: int) -> float:
    """Return the least of the values that this percentage of them stay at or under."""
    return sorted(values)[math.ceil(percent * len(values) / 100) - 1]


def sweep(
    members: Any,
    multipliers: int | Iterable[int] = (1, 10, 100, 1000),
    probes: int | Iterable[int] = (1,),
    trials: int = 100,
) -> Sweep:
    """Measure the native layout at each `weight_multiplier` and number of probes, over many seeds.

    members: a number of equal members, a ring, or anything that `Ring` takes.
    """
    fleet = planned_members(members)
    weights = Counter(member.weight for member in fleet)
    trials = whole_number(trials, "trials")
    multipliers, probes = _settings(multipliers, "multipliers"), _settings(probes, "probes")
    check_options(weight_multiplier=max(multipliers), probes=max(probes))
    if _theory.count_vnodes(weights, max(multipliers)) > MOST_VNODES:
        raise ValueError("a ring would have more than 2^26 vnodes: lower the multipliers")

    rows: list[tuple[float, ...]] = []
    for probe_count in probes:
        for multiplier in multipliers:
            spreads = []
            for found in run_trials(fleet, multiplier, probe_count, trials):
                spreads.append(found)
                report(len(rows) * trials + len(spreads), len(probes) * len(multipliers) * trials)
            peaks, troughs, cvs = zip(*spreads, strict=True)
            rows.append(
                (
                    multiplier,
                    probe_count,
                    _theory.count_vnodes(weights, multiplier),
                    sys.getsizeof(Ring(fleet, weight_multiplier=multiplier)),
                    fmean(peaks),
                    _percentile(peaks, 95),
                    fmean(troughs),
                    math.sqrt(fmean(cv * cv for cv in cvs)),
                    _theory.expected_cv(weights, multiplier, probe_count),
                    _percentile(peaks, 5),
                    _percentile(cvs, 5),
                    _percentile(cvs, 95),
                )
            )
    return Sweep(rows, len(fleet), trials, layout_caveat(members))
