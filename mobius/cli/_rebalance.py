"""`mobius rebalance`, which levels a slot map and reports what that costs and gains."""

from __future__ import annotations

import math
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

from mobius import SlotMap, analysis
from mobius._rings.base import Scheme
from mobius._rings.rebalancing import most_parts
from mobius.analysis._kept_log import KeptLog, peak_of_members, peak_of_slots
from mobius.cli._changes import make_change, store
from mobius.cli._output import print_object
from mobius.cli._reports import print_table, records, report_fields, traffic, working

_NEARLY_LEVEL = 1.05
# A move is worth making if it divides the held-out peak by this much.
_LEAST_GAIN = 1.03
# With fewer repeats than this, the keys are a listing of what is stored, and not a log of requests.
_LEAST_REPEATS = 0.01
_PRIME_SPLITS = (1009, 10007, 100003)


class _HeldOut(NamedTuple):
    """Peaks on the last third of a log."""

    before: float
    unfitted: float
    """With any change of members, but no fitting."""
    after: float
    """With a map that is fitted to the first two thirds."""

    @property
    def is_worth_it(self) -> bool:
        return self.after * _LEAST_GAIN <= self.unfitted


class _Report(NamedTuple):
    after: SlotMap
    change: analysis.Diff
    peak_before: float
    new: analysis.Balance
    held_out: _HeldOut | None = None
    is_fitted: bool = False
    """Whether the traffic moved any slot."""


def _hold_out(log: KeptLog, before: Scheme, unfitted: SlotMap) -> _HeldOut | None:
    rows = log.totals.counted
    _, early, late = log.slots
    if rows - log.distinct < _LEAST_REPEATS * rows or not (any(early) and any(late)):
        return None
    fitted = unfitted.rebalanced(list(unfitted.members), sizes=early)
    return _HeldOut(
        peak_of_members(before, log.members.late),
        peak_of_slots(unfitted, late),
        peak_of_slots(fitted, late),
    )


def _fit(before: Scheme, unfitted: SlotMap, keys: analysis.Batches) -> _Report:
    log = KeptLog(keys, before, unfitted)
    after = unfitted.rebalanced(list(unfitted.members), sizes=log.slots.whole)
    return _Report(
        after,
        log.diff(after),
        peak_of_members(before, log.members.whole),
        log.balance(after),
        _hold_out(log, before, unfitted),
        is_fitted=after != unfitted,
    )


def _peaks(report: _Report) -> Iterator[str]:
    held_out = report.held_out
    peaks = f"peak {report.peak_before:.3f} now, {report.new.peak:.3f} afterwards"
    if held_out is None:
        yield peaks
        return
    yield (
        f"peak {held_out.before:.3f} now, {held_out.after:.3f} afterwards, on the last third of "
        "the rows when fitted to the rest"
    )
    yield f"{peaks}, on the very rows that the map is fitted to"
    if not report.is_fitted or held_out.is_worth_it:
        return
    if math.isclose(held_out.unfitted, held_out.before):
        yield "This move is not worth making: it does little or nothing for later traffic."
    else:
        yield (
            "Fitting this traffic is not worth it: leave out --keys, and the change alone gives "
            f"{held_out.unfitted:.3f} on the last third."
        )


def _what_keeps_it_high(report: _Report, split: int) -> Iterator[str]:
    least = report.new.least_peak or 1
    if least > 1:
        yield f"The hottest key alone keeps it at {least:.3f} or more."
    if report.new.peak > least * _NEARLY_LEVEL:
        most = split * most_parts(report.after)
        if finer := [parts for parts in _PRIME_SPLITS if split < parts <= most]:
            yield f"Finer slots may lower it: try a larger --split, such as {finer[0]}."


def _loss_in_conversion(before: Scheme) -> str | None:
    if not before._rules.has_order:
        return None
    return (
        f"This turns a {before._family} into a SlotMap, which has no fallbacks: you give up "
        "ordered, replicas, exclude, Balancer and distribute. Its members then change only by "
        "rebalancing, and every client must load the stored map."
    )


def rebalance(options: Namespace) -> None:
    keys = traffic(options)
    before, after = make_change(options, rebalance=True, by_count=keys is None)
    assert isinstance(after, SlotMap)
    with working(options):
        if keys is None:
            change = analysis.diff(before, after)
            report = _Report(after, change, analysis.balance(before).peak, analysis.balance(after))
        else:
            report = _fit(before, after, keys)
    if options.plot is not None:
        from mobius.cli._pictures import plot, save

        save(options.plot, plot.balance, report.new)
    if options.output is not None:
        store(report.after, options.output)
    _print(options, report, before)


def _print(options: Namespace, report: _Report, before: Scheme) -> None:
    warning = _loss_in_conversion(before)
    change, held_out, slots = report.change, report.held_out, report.after.slots
    moved = None if change.slots is None else len(change.slots)
    if options.output == "-":
        if warning:
            print(warning, file=sys.stderr)
    elif options.json:
        figures = {
            "held_out": held_out and {"before": held_out.before, "after": held_out.after},
            "worth_fitting": held_out and report.is_fitted and held_out.is_worth_it,
            "peak_before": report.peak_before,
            "peak": report.new.peak,
            "least_peak": report.new.least_peak,
            "slots": slots,
            "moved_slots": moved,
            "warning": warning,
        }
        figures |= report_fields(options, before, report.after)
        print_object(figures | change.figures() | {"transfers": records(change)})
    else:
        lines = [
            *_peaks(report),
            *_what_keeps_it_high(report, options.split or 1),
            None if moved is None else f"{moved:,} of {slots:,} slots move",
            warning,
        ]
        print(*filter(None, lines), "", sep="\n")
        print_table(options, change, before, report.after)
