"""What happens to the survivors when a member or a zone goes down."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from mobius._keys.traffic import DEFAULT_SAMPLES, traffic_of
from mobius._rings.base import Scheme
from mobius._util.text import counted
from mobius.analysis._failover import Failover, find_failover
from mobius.analysis._fleet import Fleet
from mobius.analysis._result import (
    FRACTION,
    GROWTH,
    NUMBER,
    RATIO,
    TEXT,
    Columns,
    Table,
    basis,
    in_order,
    with_noise,
)
from mobius.analysis._rows import FailureRow


class Failure:
    """What follows when one member, or all of one zone, is down.

    name, kind: which it is, and "member" or "zone".
    share: the fraction of the load that loses its owner.
    load: with keys, the same in rows or summed sizes.
    heirs: the part of that load that each survivor inherits, the largest first.
    growths: what each heir inherits over what it had, the largest first. 0.5 is growth by half, and
        an heir that had nothing grows by math.inf.
    growth, grows_most: the largest of those, or 0 if there is none, and whose it is.
    peak, busiest: the highest ratio of share to fair share among the survivors, and whose it is.

    If nobody is left, `growth`, `grows_most`, `peak` and `busiest` are None.
    """

    def __init__(self, name: str, kind: str, down: Collection[int], failover: Failover) -> None:
        self.name, self.kind = name, kind
        self._down, self._failover = down, failover
        self.share = math.fsum([failover.shares[rank] for rank in down])
        loads, names = failover.loads, failover.names
        self.load = None if loads is None else math.fsum([loads[rank] for rank in down])
        self.peak: float | None = None
        self.busiest: str | None = None
        self.growth: float | None = None
        self.grows_most: str | None = None
        self._main_heir: str | None = None
        self._part: float | None = None
        busiest = next((rank for rank in failover.by_ratio if rank not in down), None)
        if busiest is None:
            return
        ratio, self.growth = failover.ratios[busiest], 0.0
        if self.share and (outcome := failover.outcome(down, self.share)):
            self._main_heir, self._part = names[outcome.main_heir], outcome.part
            self.grows_most, self.growth = names[outcome.grows_most], outcome.growth
            if outcome.ratio > ratio:
                busiest, ratio = outcome.busiest, outcome.ratio
        self.busiest, self.peak = names[busiest], ratio * self._fair_left()

    def _fair_left(self) -> float:
        return 1 - math.fsum([self._failover.fair[rank] for rank in self._down])

    @cached_property
    def heirs(self) -> dict[str, float]:
        """The part of the lost load that each survivor inherits, the largest first."""
        return self._find_heirs()

    @cached_property
    def growths(self) -> dict[str, float]:
        """What each heir inherits over what it had, the largest first."""
        return self._find_growths()

    def _parts(self) -> dict[int, float]:
        return {} if self._main_heir is None else self._failover.heirs(self._down)

    def _largest_first(self, by_rank: dict[int, float]) -> dict[str, float]:
        ranks = sorted(by_rank, key=by_rank.__getitem__, reverse=True)
        return {self._failover.names[rank]: by_rank[rank] for rank in ranks}

    def _find_heirs(self) -> dict[str, float]:
        return self._largest_first(self._parts())

    def _find_growths(self) -> dict[str, float]:
        had = self._failover.shares
        return self._largest_first(
            {
                heir: part * self.share / had[heir] if had[heir] else math.inf
                for heir, part in self._parts().items()
            }
        )

    def _noise(self, samples: int) -> float | None:
        """Shares are exact, so the only error is in the part that the busiest inherits."""
        if self.busiest is None:
            return None
        part = self.heirs.get(self.busiest, 0)
        fair = self._failover.fair[self._failover.names.index(self.busiest)]
        return math.sqrt(self.share * part * (1 - part) / samples) * self._fair_left() / fair

    def __repr__(self) -> str:
        peak = (
            "nobody is left" if self.peak is None else f"peak {self.peak:.3f} at {self.busiest!r}"
        )
        return f"<Failure of {self.kind} {self.name!r}: {peak}>"


def _severity(failure: Failure) -> float:
    return math.inf if failure.peak is None else failure.peak


def _for_json(value: Any) -> Any:
    return None if value == math.inf else value


class Failures(Table[FailureRow]):
    """One row for each member and each zone, the worst failure first.

    members, zones: a Failure for each, by name.
    worst: the Failure that leaves the highest peak, or nobody at all.
    peak, peak_before: the peak after the worst failure, and with everyone up.
    growth: the most that any failure adds to a survivor's load, over what it had.
    counted, nulls: with keys, the rows that have one and those that do not.
    exact: False if the heirs come from `samples` random keys.
    noise: the standard error of the ratio that is the peak, or None if it is exact.
    """

    _row = FailureRow

    def __init__(
        self, members: list[Failure], zones: list[Failure], failover: Failover, subject: str
    ) -> None:
        self._all = members + zones
        self._subject = subject
        self.members = {failure.name: failure for failure in members}
        self.zones = {failure.name: failure for failure in zones}
        self.worst = max(self._all, key=_severity)
        self.peak = self.worst.peak
        self.peak_before = max(failover.ratios)
        self._steepest = max(self._all, key=lambda failure: failure.growth or 0)
        self.growth = self._steepest.growth
        self.counted = failover.totals.counted if failover.totals else None
        self.nulls = failover.totals.nulls if failover.totals else None
        self.samples = failover.samples
        self.exact = self.samples is None
        self.noise = None if self.samples is None else self.worst._noise(self.samples)

    def _make_columns(self) -> Columns:
        fields = {
            "down": (TEXT, "name"),
            "kind": (TEXT, "kind"),
            "share": (FRACTION, "share"),
            "main_heir": (TEXT, "_main_heir"),
            "inherits": (FRACTION, "_part"),
            "busiest": (TEXT, "busiest"),
            "peak": (RATIO, "peak"),
            "grows_most": (TEXT, "grows_most"),
            "growth": (GROWTH, "growth"),
        }
        if self.counted is not None:
            fields["load"] = NUMBER, "load"
        columns = {
            name: (kind, [getattr(failure, field) for failure in self._all])
            for name, (kind, field) in fields.items()
        }
        return in_order(columns, falling=list(map(_severity, self._all)))

    def _summary(self) -> list[str]:
        worst = "nobody left" if self.peak is None else with_noise(self.peak, self.noise)
        lines = [
            f"Failures of {self._subject}, {basis(self.samples, self.counted, self.nulls)}",
            f"peak {self.peak_before:.3f} now, {worst} after the worst",
        ]
        if self.growth == math.inf:
            lines.append("a member that has no load now would inherit some")
        elif self.growth:
            lines.append(f"a survivor's load grows by up to {self.growth:.1%}")
        return lines

    def figures(self) -> dict[str, Any]:
        figures = self._attributes("peak", "peak_before", "growth", "exact", "samples", "noise")
        if self.counted is not None:
            figures |= self._attributes("counted", "nulls")
        return figures | {"growth": _for_json(self.growth)}

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield each row as a dict that JSON can hold, with its `heirs` and `growths` too.

        None stands for an infinite growth. The rows are made one at a time, since together they
        can have an entry for every pair of members.
        """
        for row in self:
            failure = (self.members if row.kind == "member" else self.zones)[row.down]
            growths = failure._find_growths()
            if failure.growth == math.inf:
                growths = {name: _for_json(growth) for name, growth in growths.items()}
            yield row._asdict() | {
                "growth": _for_json(row.growth),
                "heirs": failure._find_heirs(),
                "growths": growths,
            }


def failures(
    ring: Scheme, keys: Any = None, *, sizes: Any = None, samples: int = DEFAULT_SAMPLES
) -> Failures:
    """For each member and each zone, find who inherits its load and how busy that leaves them.

    A member that is down is one named in `exclude`. Jump can lose only its last member, so that is
    all that it reports. `keys`, `sizes` and `samples` are as in `balance`.
    """
    fleet = Fleet(ring)
    failover = find_failover(fleet, traffic_of(keys, sizes), samples)
    by_zone: dict[str, set[int]] = defaultdict(set)
    for rank, zone in enumerate(fleet.zones):
        if zone is not None:
            by_zone[zone].add(rank)

    failing = list(enumerate(fleet.names))
    subject = counted(len(failing), "member")
    if fleet.rules.grows_at_end:
        failing = [failing[fleet.names.index(fleet.listed[-1])]]
        subject = f"the last member, the only one that {fleet.rules.family} can lose"
    elif by_zone:
        subject += f" and {counted(len(by_zone), 'zone')}"
    return Failures(
        [Failure(name, "member", (rank,), failover) for rank, name in failing],
        [Failure(zone, "zone", down, failover) for zone, down in sorted(by_zone.items())],
        failover,
        subject,
    )
