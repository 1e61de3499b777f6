"""The fields of each result's rows, for type checkers.

A row is a named tuple of its table's columns, so it lacks any field that its table lacks.
"""

from collections.abc import Callable
from typing import Any


class Row(tuple[Any, ...]):
    __slots__ = ()
    _fields: tuple[str, ...]
    _asdict: Callable[[], dict[str, Any]]
    _replace: Callable[..., Any]


class MemberRow(Row):
    """Of `balance`. `load`, `ring` and `traffic` come with traffic."""

    __slots__ = ()
    member: str
    zone: str | None
    weight: float
    vnodes: int
    load: float
    fair: float
    share: float
    ratio: float | None
    ring: float | None
    traffic: float | None


class HotRow(Row):
    """Of `Balance.hottest`. It has either a `key` or a `slot`."""

    __slots__ = ()
    key: str | bytes
    slot: int
    owner: str
    load: float
    share: float
    uncounted: float


class _Move(Row):
    __slots__ = ()
    source: str
    target: str


class TransferRow(_Move):
    """Of `diff`. `rows` comes with keys, and `size` with sizes."""

    __slots__ = ()
    fraction: float
    rows: int
    size: float


class MovedRow(_Move):
    """Of `Diff.rows`."""

    __slots__ = ()
    row: int


class MovedRange(_Move):
    """Of `Diff.ranges`."""

    __slots__ = ()
    first: int
    last: int


class MovedSlot(_Move):
    """Of `Diff.slots`."""

    __slots__ = ()
    slot: int


class FailureRow(Row):
    """Of `failures`. `load` comes with keys."""

    __slots__ = ()
    down: str
    kind: str
    share: float
    main_heir: str | None
    inherits: float | None
    busiest: str | None
    peak: float | None
    grows_most: str | None
    growth: float | None
    load: float


class ChoiceRow(Row):
    """Of `recommend`."""

    __slots__ = ()
    probes: int
    weight_multiplier: int
    vnodes: int
    bytes: int


class SweepRow(Row):
    """Of `sweep`."""

    __slots__ = ()
    multiplier: int
    probes: int
    vnodes: int
    bytes: int
    peak: float
    peak_95: float
    trough: float
    cv: float
    expected_cv: float
    peak_5: float
    cv_5: float
    cv_95: float
