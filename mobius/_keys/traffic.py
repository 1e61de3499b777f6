"""Turns the caller's keys and sizes, or a random sample, into the batches that C reads."""

from __future__ import annotations

import math
import sys
from array import array
from collections.abc import Iterable, Iterator, Mapping, Set, Sized
from contextlib import suppress
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from mobius import _native
from mobius._keys import columns
from mobius._keys.columns import Reader
from mobius._native import Placement
from mobius._util.numbers import whole_number
from mobius._util.progress import report

DEFAULT_SAMPLES = 1_000_000
_SAMPLES_IN_BATCH = 1 << 13

Batch = tuple[Reader, object]
"""A reader of keys, and a buffer of doubles or None. See csrc/binding/functions/traffic.h."""


class Batches:
    """Keys that are too many for memory, as an iterable of `(keys, sizes)`. Sizes may be None.

    Pass it as `keys`. Memory then does not grow with the rows, so `diff` keeps no `rows`.
    """

    def __init__(self, batches: Iterable[tuple[Any, Any]]) -> None:
        self._batches = batches

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        for batch in self._batches:
            if not (isinstance(batch, tuple) and len(batch) == 2):
                raise TypeError("each batch must be a tuple (keys, sizes), where sizes may be None")
            yield batch


class Traffic:
    """The caller's keys and sizes, to iterate once."""

    def __init__(self, keys: Any, sizes: Any) -> None:
        self.is_streamed = isinstance(keys, Batches)
        self.has_sizes = False  # known only after iterating
        self._batches = keys if self.is_streamed else [(keys, sizes)]

    def __iter__(self) -> Iterator[Batch]:
        for keys, sizes in self._batches:
            parts = keys._parts if isinstance(keys, columns.Joined) else [keys]
            _refuse_counts(keys)
            columns.check_aligned([*parts, sizes])
            self.has_sizes |= sizes is not None
            reader = columns.reader(keys)
            rows = len(parts[0]) if sizes is not None and isinstance(parts[0], Sized) else None
            yield reader, None if sizes is None else _doubles(sizes, rows)


def _is_series(column: Any) -> bool:
    return isinstance(column, getattr(sys.modules.get("pandas"), "Series", ()))


def _refuse_counts(keys: Any) -> None:
    """Refuse a count or sum for each key, whose numbers would be hashed as if they were keys."""
    if isinstance(keys, Mapping):
        raise TypeError(
            f"keys must be one column, not a {type(keys).__name__}. If it has a count for each "
            "key, pass list(counts) with sizes=list(counts.values()). If it is a table, pass one "
            "of its columns"
        )
    if not _is_series(keys) or keys.dtype.kind not in "iuf":
        return
    index = keys.index
    # value_counts names its result, even where the column that it counted had no name.
    is_counted = keys.name in ("count", "proportion") and type(index).__name__ != "RangeIndex"
    if (is_counted or any(name is not None for name in index.names)) and index.is_unique:
        its_keys = "series.index"
        if index.nlevels > 1:
            levels = (f"series.index.get_level_values({level})" for level in range(index.nlevels))
            its_keys = f"mobius.joined({', '.join(levels)})"
        raise TypeError(
            "this Series looks like a count or sum for each key, as value_counts and groupby "
            f"give: pass {its_keys} with sizes=series. If its numbers are the keys, pass "
            "series.to_numpy()"
        )


def traffic_of(keys: Any, sizes: Any) -> Traffic | None:
    """Return None if there are no keys."""
    if isinstance(keys, Traffic):
        return keys
    if sizes is not None and keys is None:
        raise TypeError("sizes need a column of keys to go with: pass keys too")
    if sizes is not None and isinstance(keys, Batches):
        raise TypeError("with Batches, sizes go in each batch: yield (keys, sizes)")
    return None if keys is None else Traffic(keys, sizes)


def slot_loads(ring: Placement, keys: Any, sizes: Any) -> memoryview[float]:
    """Return a double for each slot: the traffic of its keys or, with no keys, its own size."""
    if keys is not None:
        totals, loads = _native.tally_slots(ring, traffic_of(keys, sizes) or ())
        Totals(*totals).check_finite()
        Totals(*totals).check_some()
        return memoryview(loads).cast("d")
    slots = _native.count_slots(ring)
    if isinstance(sizes, Mapping):
        raise TypeError(
            "sizes must be one column of numbers. For a mapping from slot to load, pass "
            f"[loads.get(slot, 0) for slot in range({slots})]"
        )
    if _is_series(sizes) and not sizes.index.equals(sys.modules["pandas"].RangeIndex(len(sizes))):
        raise ValueError(
            "without keys, sizes are taken in the order of the slots, and this Series has another "
            f"index. If that holds slot numbers, pass series.reindex(range({slots}), "
            "fill_value=0). If the order is right, pass series.to_numpy()"
        )
    doubles = memoryview(_doubles(sizes, slots))
    return doubles.cast("B").cast("d") if doubles.nbytes else memoryview(array("d"))


def _from_arrow(sizes: Any) -> bytes | None:
    """Return None unless the sizes are Arrow integers or floats."""
    if hasattr(sizes, "iloc"):  # pandas exports to Arrow only by importing PyArrow
        return None
    if hasattr(sizes, "__arrow_c_stream__"):
        return _native.arrow_sizes(sizes.__arrow_c_stream__())
    if hasattr(sizes, "__arrow_c_array__"):
        return _native.arrow_sizes(*sizes.__arrow_c_array__())
    return None


def _doubles(sizes: Any, wanted: int | None) -> Any:
    """Return a buffer of doubles, with NaN for a null. An iterator is read just past `wanted`."""
    problem = f"sizes must be one column of numbers, and this {type(sizes).__name__} is not"
    if isinstance(sizes, (str, bytes, bytearray, Mapping, Set)) or hasattr(type(sizes), "columns"):
        raise TypeError(problem)
    if isinstance(sizes, memoryview) and (sizes.format, sizes.strides) == ("d", (8,)):
        return sizes
    if (packed := _from_arrow(sizes)) is not None:
        return packed
    if hasattr(sizes, "to_pylist"):
        sizes = sizes.to_pylist()
    elif hasattr(sizes, "__array__") and (numpy := sys.modules.get("numpy")):
        values = numpy.asanyarray(sizes)
        if values.ndim != 1 or values.dtype.kind not in "iufO":
            raise TypeError(problem)
        if values.dtype.kind != "O":
            doubles = values.astype(float, copy=False)
            masked = hasattr(doubles, "filled")
            return numpy.ascontiguousarray(doubles.filled(math.nan) if masked else doubles)
    try:
        if wanted is not None and not isinstance(sizes, (list, tuple)):
            sizes = islice(sizes, wanted + 1)
        return _from_objects(_native.collect(sizes))
    except (TypeError, OverflowError) as error:
        raise TypeError(f"{problem}: {error}") from None


def _from_objects(sizes: list[Any]) -> object:
    with suppress(TypeError):  # looking for nulls takes five times as long
        return array("d", sizes)
    return array("d", [math.nan if columns.is_null(size) else size for size in sizes])


def sample(samples: int) -> Iterator[Batch]:
    """Yield the same random keys each time: integers of 64 bits, which every layout takes."""
    generator = Random(0)
    for done in range(0, whole_number(samples, "samples"), _SAMPLES_IN_BATCH):
        report(done, samples)
        keys = array("Q", generator.randbytes(8 * min(_SAMPLES_IN_BATCH, samples - done)))
        if sys.byteorder == "big":
            keys.byteswap()
        yield (columns.BUFFER, keys, None), None


class Totals(NamedTuple):
    """What C found in some batches. `size` is of the rows that have a key."""

    rows: int
    nulls: int
    size: float

    @property
    def counted(self) -> int:
        return self.rows - self.nulls

    def check_finite(self, copies: int = 1) -> None:
        if math.isinf(self.size * copies):
            raise ValueError("the sizes add up to more than a float holds: use a larger unit")

    def check_some(self) -> None:
        if not self.size:
            raise ValueError("there is no traffic to weigh: pass some keys, with sizes above 0")
