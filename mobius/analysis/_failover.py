"""Finds who inherits the load of members that are down, in the best way that a scheme allows."""

from __future__ import annotations

import math
from array import array
from collections.abc import Collection, Iterable
from typing import NamedTuple

from mobius import _native
from mobius._keys.traffic import Batch, Totals, Traffic, sample
from mobius.analysis._fairness import fractions, ratios
from mobius.analysis._fleet import Fleet
from mobius.analysis._loads import tally
from mobius.analysis._transfers import Transfers


class Outcome(NamedTuple):
    """What a failure does to its heirs, as csrc/core/analysis/failover.h defines it."""

    main_heir: int
    part: float
    busiest: int
    ratio: float
    grows_most: int
    growth: float


class Failover:
    """The members with everyone up, by rank. A subclass knows who inherits from some of them."""

    def __init__(self, fleet: Fleet, shares: list[float]) -> None:
        self.names, self.shares, self.fair = fleet.names, shares, fleet.fair
        self.ratios = [ratio or 0.0 for ratio in ratios(shares, fleet.fair)]
        self.can_own = [bool(vnodes) for vnodes in fleet.vnodes]
        owners = [rank for rank, can in enumerate(self.can_own) if can]
        self.by_ratio = sorted(owners, key=self.ratios.__getitem__, reverse=True)
        self.samples: int | None = None
        self.totals: Totals | None = None
        self.loads: list[float] | None = None

    def heirs(self, down: Collection[int]) -> dict[int, float]:
        """Return the part of the lost load that each heir gets. Somebody must be up."""
        raise NotImplementedError

    def outcome(self, down: Collection[int], lost: float) -> Outcome | None:
        """Return None if nobody inherits anything. Somebody must be up."""
        raise NotImplementedError


class _Tallied(Failover):
    """Heirs that C has counted."""

    def __init__(
        self, fleet: Fleet, shares: list[float], of_members: Transfers, of_zones: Transfers
    ) -> None:
        super().__init__(fleet, shares)
        self._of_members, self._of_zones = of_members, of_zones
        self._packed = array("d", shares), array("d", fleet.fair)

    def _inherited(self, down: Collection[int]) -> Transfers:
        if len(down) == 1:
            return self._of_members.from_source(min(down))
        # A zone is numbered by the rank of its first member that can own keys.
        first = min((rank for rank in down if self.can_own[rank]), default=len(self.names))
        return self._of_zones.from_source(first)

    def heirs(self, down: Collection[int]) -> dict[int, float]:
        inherited = self._inherited(down)
        total = math.fsum(inherited.amounts)
        amounts = zip(inherited.targets, inherited.amounts, strict=True)
        return {heir: amount / total for heir, amount in amounts if amount}

    def outcome(self, down: Collection[int], lost: float) -> Outcome | None:
        packed = self._inherited(down).packed
        return Outcome(*_native.failure_outcome(packed, lost, *self._packed)) if packed else None


class _Proportional(Failover):
    """The survivors inherit in proportion to their shares, so all grow alike."""

    def __init__(self, fleet: Fleet) -> None:
        super().__init__(fleet, fleet.shares)
        self._by_share = sorted(self.by_ratio, key=lambda rank: (-self.shares[rank], rank))

    def _left(self, down: Collection[int]) -> float:
        lost = math.fsum([self.shares[rank] for rank in down])
        if lost < 0.5:
            return 1 - lost
        return math.fsum([share for rank, share in enumerate(self.shares) if rank not in down])

    def heirs(self, down: Collection[int]) -> dict[int, float]:
        left = self._left(down)
        return {rank: self.shares[rank] / left for rank in self._by_share if rank not in down}

    def outcome(self, down: Collection[int], lost: float) -> Outcome | None:
        left = self._left(down)
        heir, busiest = (
            next(rank for rank in ranks if rank not in down)
            for ranks in (self._by_share, self.by_ratio)
        )
        part, ratio = self.shares[heir] / left, self.ratios[busiest] / left
        return Outcome(heir, part, busiest, ratio, heir, lost / left)


_Counts = tuple[Totals, list[float], Transfers, Transfers]


def _count_heirs(fleet: Fleet, batches: Iterable[Batch] | None) -> _Counts:
    totals, loads, of_members, of_zones = _native.tally_heirs(fleet.ring, batches)
    return Totals(*totals), array("d", loads).tolist(), Transfers(of_members), Transfers(of_zones)


def _count_heirs_of_last(fleet: Fleet, traffic: Traffic) -> _Counts:
    """Jump has no fallbacks, so compare it with a copy that lacks its last member."""
    nobody = Transfers(b"")
    if len(fleet.names) == 1:
        found = tally(fleet, None, 1, traffic)
        return found.totals, found.before, nobody, nobody
    shorter = fleet.ring.copy()
    shorter._remove(fleet.listed[-1])
    found = tally(fleet, Fleet(shorter), 1, traffic)
    heirs = found.transfers.with_target_inserted(fleet.names.index(fleet.listed[-1]))
    return found.totals, found.before, heirs, nobody


def find_failover(fleet: Fleet, traffic: Traffic | None, samples: int) -> Failover:
    rules = fleet.rules
    if not (rules.has_order or rules.grows_at_end):
        raise ValueError(
            f"a {rules.family} has no fallbacks, so nobody inherits the keys of a member that is "
            "down. balance shows the share that each member would take with it, and "
            "diff(table, table.rebalanced(survivors)) where that would go"
        )
    failover: Failover
    if traffic is not None:
        count = _count_heirs if rules.has_order else _count_heirs_of_last
        totals, loads, *heirs = count(fleet, traffic)
        totals.check_finite()
        totals.check_some()
        failover = _Tallied(fleet, fractions(loads), *heirs)
        failover.totals, failover.loads = totals, loads
        return failover
    # A member that shares its placement key has no share until its twin is down.
    if rules.fails_evenly and fleet.shares.count(0) == fleet.vnodes.count(0):
        return _Proportional(fleet)
    _, _, *heirs = _count_heirs(fleet, None if fleet.has_cells else sample(samples))
    failover = _Tallied(fleet, fleet.shares, *heirs)
    failover.samples = None if fleet.has_cells else samples
    return failover
