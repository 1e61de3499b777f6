"""The methods of a scheme that take a whole column."""

from __future__ import annotations

from mobius import _hints as hints
from mobius._keys import columns
from mobius._keys.assignment import Assignment, SlotNumbers, assignment_of
from mobius._native import Codes, Placement
from mobius._util.numbers import whole_number


def _codes(ring: Placement, column: hints.Any, threads: int | None, slots: bool) -> Codes:
    limit = columns.usable_cpus if threads is None else whole_number(threads, "threads")
    return ring._assign(columns.reader(column), limit, slots)


def assign(self: Placement, column: hints.Any, *, threads: int | None = None) -> Assignment:
    """Place a whole column: a list, NumPy array, pandas or Polars Series, or Arrow column.

    Null rows stay null. `threads` is the most to use, by default one for each usable CPU.
    Raise EmptyRingError if a key has no owner.
    """
    return assignment_of(_codes(self, column, threads, False))


def assign_slots(self: Placement, column: hints.Any, *, threads: int | None = None) -> SlotNumbers:
    """Return the slot of each row of a column, as int32 for NumPy or Arrow to share.

    It takes what `assign` takes, and null rows stay null.
    """
    return SlotNumbers._of(_codes(self, column, threads, True))
