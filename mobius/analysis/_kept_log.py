"""Reads a log once, and keeps all that rebalancing needs: its distinct keys, and some loads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from mobius import SlotMap, _native
from mobius._keys.traffic import Batch, Batches, Totals, Traffic
from mobius._rings.base import Scheme
from mobius.analysis._balance import Balance, balance
from mobius.analysis._diff import Diff, diff
from mobius.analysis._fairness import fractions, ratios, spread
from mobius.analysis._fleet import Fleet
from mobius.analysis._loads import tally


class History(NamedTuple):
    """Loads over all the rows, their first two thirds, and their last third."""

    whole: memoryview[float]
    early: memoryview[float]
    late: memoryview[float]


class _EachKeyOnce(Traffic):
    def __init__(self, keys: Any, *, has_sizes: bool) -> None:
        self._keys, self.has_sizes, self.is_streamed = keys, has_sizes, True

    def __iter__(self) -> Iterator[Batch]:
        yield self._keys, None


def peak_of_members(ring: Scheme, loads: memoryview[float] | list[float]) -> float:
    return spread(ratios(fractions(loads), Fleet(ring).fair)).peak


def peak_of_slots(ring: SlotMap, loads: memoryview[float]) -> float:
    return peak_of_members(ring, tally(Fleet(ring), None, 1, loads).before)


class KeptLog:
    """Has the loads of the `members` of `before`, and of the `slots` of `after`."""

    def __init__(self, log: Batches, before: Scheme, after: SlotMap) -> None:
        traffic = Traffic(log, None)
        keys, self.distinct, self._hottest, totals, *histories = _native.read_log(
            before, after, traffic
        )
        self.totals = Totals(*totals)
        self.totals.check_finite()
        self.totals.check_some()
        self.members, self.slots = (
            History(*(memoryview(loads).cast("d") for loads in parts)) for parts in histories
        )
        self._before = before
        self._each_key_once = _EachKeyOnce(keys, has_sizes=traffic.has_sizes)

    def balance(self, after: SlotMap) -> Balance:
        """Return what `analysis.balance` would for the whole log, but for `hottest`."""
        result = balance(after, sizes=self.slots.whole)
        result.hottest, result.counted, result.nulls = None, self.totals.counted, self.totals.nulls
        result._set_least_peak(self._hottest / self.totals.size)
        return result

    def diff(self, after: SlotMap) -> Diff:
        """Return what `analysis.diff` would for the whole log, with `distinct`."""
        change = diff(self._before, after, self._each_key_once)
        change.nulls, change.repeats = self.totals.nulls, self.totals.counted - self.distinct
        return change
