"""Reads a log once, and keeps it for several analyses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

from mobius import _native
from mobius._keys.traffic import Batch, Batches, Totals, Traffic
from mobius._rings.base import Scheme
from mobius.analysis._diff import Diff, diff
from mobius.analysis._fairness import fractions, ratios, spread
from mobius.analysis._fleet import Fleet
from mobius.analysis._loads import tally

_ROW_BYTES = 16  # C's mb_short_row
_ROWS_IN_A_READ = 1 << 16


class _Replay(Traffic):
    def __init__(self, batches: Iterator[Batch], *, has_sizes: bool) -> None:
        self._kept, self.has_sizes, self.is_streamed = batches, has_sizes, True

    def __iter__(self) -> Iterator[Batch]:
        return self._kept


class KeptLog:
    """Holds each distinct key in memory, and writes a few bytes for each row to `file`.

    It is for rings that have the layout of `before` or of `after`. Null keys are left out.
    """

    def __init__(self, log: Batches, before: Scheme, after: Scheme, file: IO[bytes]) -> None:
        traffic = Traffic(log, None)
        self._keys: Any
        self._keys, self.distinct, totals = _native.read_log(before, after, traffic, file.write)
        self.totals = Totals(*totals)
        self._file, self._has_sizes = file, traffic.has_sizes

    def rows(self, start: int = 0, stop: int | None = None) -> Traffic:
        """Return these rows, to pass once as `keys`."""
        stop = self.totals.counted if stop is None else stop
        return _Replay(self._read(start, stop), has_sizes=self._has_sizes)

    def _read(self, start: int, stop: int) -> Iterator[Batch]:
        for first in range(start, stop, _ROWS_IN_A_READ):
            self._file.seek(first * _ROW_BYTES)
            yield self._keys, self._file.read(min(_ROWS_IN_A_READ, stop - first) * _ROW_BYTES)

    def peak(self, ring: Scheme, start: int = 0) -> float:
        """Return the peak from this row on. `balance` is slower, since it also finds hot keys."""
        fleet = Fleet(ring)
        found = tally(fleet, None, 1, self.rows(start))
        found.totals.check_some()
        return spread(ratios(fractions(found.before), fleet.fair)).peak

    def diff(self, before: Scheme, after: Scheme) -> Diff:
        """Return what `analysis.diff` would for the whole log, with `distinct`."""
        each_key_once = _Replay(iter([(self._keys, None)]), has_sizes=self._has_sizes)
        change = diff(before, after, each_key_once)
        change.nulls, change.repeats = self.totals.nulls, self.totals.counted - self.distinct
        return change
