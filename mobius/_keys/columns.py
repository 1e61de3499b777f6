"""Tells C how to read a column. All that mobius knows of pandas, NumPy and Polars is here.

No library is imported: whoever passes a Series has imported its library already.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from mobius._keys import refusals
from mobius._native import HELPERS, list_text_keys

Reader: TypeAlias = tuple[int, Any, Any]
"""One of the kinds below, and what C reads for it."""

# These numbers are also in csrc/binding/readers/column.c, which says what goes with each.
OBJECTS, BUFFER, ARROW_ARRAY, ARROW_STREAM, CATEGORIES, RANGE, JOINED = range(7)


def usable_cpus() -> int:
    """Count the CPUs, within the limits that Dask, joblib and the like set for their workers."""
    counts = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    if sys.version_info >= (3, 13):
        counts.append(os.process_cpu_count() or 1)  # this heeds -X cpu_count
    for name in ("PYTHON_CPU_COUNT", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT"):
        limit = os.environ.get(name, "").partition(",")[0].strip()
        if limit.isdecimal() and int(limit):
            counts.append(int(limit))
    return min(counts)


def is_null(item: Any) -> bool:
    """Whether this is a missing value: None, NaN, or pandas' or NumPy's own."""
    if item is None or isinstance(item, float):
        return item is None or bool(item != item)
    pandas, numpy, masked = (sys.modules.get(name) for name in ("pandas", "numpy", "numpy.ma"))
    if pandas and (item is pandas.NA or item is pandas.NaT):
        return True
    if masked and item is masked.masked:
        return True
    return bool(numpy and isinstance(item, numpy.generic) and item != item)


class Joined:
    """A column whose keys are made of several columns. `mobius.joined` makes one."""

    __slots__ = ("_parts", "_separators")

    def __init__(self, parts: tuple[Any, ...], separators: tuple[bytes, ...]) -> None:
        self._parts = parts
        self._separators = separators  # one goes before each part

    def __len__(self) -> int:
        return len(self._parts[0])

    def __iter__(self) -> Iterator[Any]:
        """Yield each key as a str, or None for a null."""
        return iter(list_text_keys(reader(self)))

    def __repr__(self) -> str:
        return f"<keys joined from {', '.join(type(part).__name__ for part in self._parts)}>"


def joined(*columns: Any, separator: str = ":") -> Joined:
    """Make a column of keys from several columns, without building a string for each row.

    Row i is the key `f"{a[i]}:{b[i]}"`. Each part is spelt as it would be alone, and the row is
    null if any part is. The columns are read when the result is used, and lined up by position,
    so pandas Series must be in the same order.
    """
    if not isinstance(separator, str):
        raise TypeError(f"separator must be a str, not {type(separator).__name__}")
    if not columns:
        raise TypeError('joined needs columns, as in joined(table["tenant"], table["user"])')
    parts: list[Any] = []
    separators: list[bytes] = []
    for column in columns:
        nested = isinstance(column, Joined)
        separators += [separator.encode() if parts else b""]
        separators += column._separators[1:] if nested else ()
        parts += column._parts if nested else [column]
    return Joined(tuple(parts), tuple(separators))


def check_aligned(columns: Iterable[Any]) -> None:
    """Refuse pandas Series that have the same labels in different orders.

    Rows are paired by position, where pandas would pair these by label.
    """
    series = getattr(sys.modules.get("pandas"), "Series", ())
    indexes = [column.index for column in columns if isinstance(column, series)]
    for index in indexes[1:]:
        first = indexes[0]
        if len(index) == len(first) and not index.equals(first) and index.isin(first).all():
            refusals.misaligned()


def _joined(column: Joined) -> Reader:
    if "pandas" in sys.modules:
        check_aligned(column._parts)
    return JOINED, tuple([reader(part) for part in column._parts]), column._separators


def _objects(column: Any) -> Reader:
    return OBJECTS, column, None


def _iterable(column: Any) -> Reader:
    if hasattr(column, "readline"):  # asked of the object, since tempfile wraps its files
        refusals.file(column)
    return _objects(column)


def _range(column: range) -> Reader:
    if column and -(2**63) <= column[0] < 2**63 and -(2**63) <= column[-1] < 2**63:
        return RANGE, (column.start % 2**64, column.step % 2**64, len(column)), None
    return _objects(column)


def _arrow_array(column: Any) -> Reader:
    schema, array = column.__arrow_c_array__()
    return ARROW_ARRAY, schema, array


def _arrow_stream(column: Any) -> Reader:
    return ARROW_STREAM, column.__arrow_c_stream__(), None


def _numpy(column: Any) -> Reader:
    if column.ndim != 1:
        raise TypeError(
            f"the column must have one dimension, not {column.ndim}: pass array[:, i] or "
            "array.ravel(), or mobius.joined(*array.T) for keys of several columns"
        )
    kind = column.dtype.kind
    if kind == "T":
        return _numpy_strings(column)
    return (BUFFER, column, None) if kind in "iuSUO" else _refuse_dtype(column)


def _refuse_dtype(column: Any) -> Reader:
    # An empty column of floats is let through: given no dtype, NumPy and pandas choose floats.
    if column.dtype.kind != "f" or len(column):
        refusals.dtype(column.dtype)
    return _objects(())


def _numpy_strings(column: Any) -> Reader:
    """StringDType has no buffer, and its missing value may be any object."""
    missing = getattr(column.dtype, "na_object", None)
    if isinstance(missing, str) or is_null(missing):
        return _objects(column)
    return OBJECTS, (None if item is missing else item for item in column), len(column)


def _masked_numpy(column: Any) -> Reader:
    plain = _numpy(column.data)
    if column.mask.ndim == 0 or len(column) == 0:
        return plain
    if column.dtype.kind in "OT":
        pairs = zip(plain[1], column.mask, strict=True)
        return OBJECTS, (None if null else item for item, null in pairs), len(column)
    return BUFFER, column.data, column.mask


def _pandas_series(column: Any) -> Reader:
    return reader(column.array)


def _pandas_index(column: Any) -> Reader:
    if column.nlevels > 1:
        raise TypeError("the column cannot be a MultiIndex: pass index.get_level_values(level)")
    return reader(column.array)


def _pandas_range(column: Any) -> Reader:
    # Its array would be written out, and then kept for as long as the index lives.
    return _range(range(column.start, column.stop, column.step))


def _pandas_arrow(array: Any) -> Reader:
    return _arrow_stream(array.__arrow_array__())


def _pandas_categorical(array: Any) -> Reader:
    codes, categories = array.codes, array.categories
    # C converts every category that is an object, so leave out the unused if they are many.
    if categories.dtype.kind == "O" and len(categories) > 2 * len(codes):
        numpy = sys.modules["numpy"]
        used = numpy.unique(codes[codes >= 0])
        codes, categories = numpy.where(codes < 0, -1, used.searchsorted(codes)), categories[used]
    # With no categories, their dtype means nothing.
    return CATEGORIES, (codes, reader(categories if len(categories) else ())), array


def _expand_categories(array: Any) -> Any:
    return sys.modules["numpy"].asarray(array, dtype=object)


def _pandas_integers(array: Any) -> Reader:
    # The public to_numpy() and isna() would copy.
    return BUFFER, array._data, array._mask


def _pandas_other(array: Any) -> Reader:
    if array.dtype.kind in refusals.ARROW_FORMAT_BY_KIND:
        return _refuse_dtype(array)
    return _numpy(sys.modules["numpy"].asarray(array))


def _polars_release() -> tuple[int, int]:
    major, minor, _ = sys.modules["polars"].__version__.split(".", 2)
    return int(major), int(minor)


def _polars(column: Any) -> Reader:
    dtype = type(column.dtype).__name__
    # Polars exports an Object as its address, and 128-bit integers in a format of its own.
    if dtype in ("Object", "Int128", "UInt128"):
        return _objects(column)
    # Before 1.34, Polars exports these two with a schema that does not match their arrays.
    if dtype in ("Categorical", "Enum") and _polars_release() < (1, 34):
        column = column.cast(str)
    return _arrow_stream(column)


# The first class that a column is an instance of decides.
_READERS: tuple[tuple[str, str, Callable[[Any], Reader]], ...] = (
    (__name__, "Joined", _joined),
    ("builtins", "list", _objects),
    ("builtins", "set", refusals.unordered),
    ("builtins", "frozenset", refusals.unordered),
    ("builtins", "dict", refusals.mapping),
    ("builtins", "range", _range),
    ("numpy.ma", "MaskedArray", _masked_numpy),
    ("numpy", "ndarray", _numpy),
    ("pandas", "Series", _pandas_series),
    ("pandas", "RangeIndex", _pandas_range),
    ("pandas", "Index", _pandas_index),
    ("pandas", "Categorical", _pandas_categorical),
    ("pandas.arrays", "ArrowExtensionArray", _pandas_arrow),
    ("pandas.arrays", "IntegerArray", _pandas_integers),
    ("pandas.api.extensions", "ExtensionArray", _pandas_other),
    ("polars", "Series", _polars),
    ("polars", "Expr", refusals.expression),
    ("dask.dataframe", "Series", refusals.lazy),
)
_MOST_REMEMBERED_TYPES = 256
_reader_by_type: dict[type, Callable[[Any], Reader]] = {}


def _choose(kind: type) -> Callable[[Any], Reader]:
    for module, name, read in _READERS:
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return read
    if hasattr(kind, "columns"):
        return refusals.table
    # The stream comes first: nanoarrow's Array offers both, but its array fails on several chunks.
    if hasattr(kind, "__arrow_c_stream__"):
        return _arrow_stream
    return _arrow_array if hasattr(kind, "__arrow_c_array__") else _iterable


def _remember(kind: type) -> Callable[[Any], Reader]:
    if len(_reader_by_type) >= _MOST_REMEMBERED_TYPES:
        _reader_by_type.clear()
    read = _reader_by_type[kind] = _choose(kind)
    return read


def reader(column: Any) -> Reader:
    """Describe a column to C. Raise TypeError, with the way out, for what is not one."""
    return (_reader_by_type.get(type(column)) or _remember(type(column)))(column)


def check_keys(keys: Any) -> Callable[[Any], Reader]:
    """Refuse a table or a file: iterating would give column names, or lines with their ends."""
    read = _reader_by_type.get(type(keys)) or _remember(type(keys))
    if read is refusals.table or read is _iterable:
        read(keys)
    return read


def _key_reader(keys: Any) -> Reader:
    """For `get_many`, which takes any iterable, but is faster on one that is a column."""
    read = check_keys(keys)
    if read not in (_iterable, refusals.unordered, refusals.mapping):
        try:
            return read(keys)
        except TypeError:
            pass
    return _objects(keys)


def _key_objects(keys: Any) -> Any:
    """For calls that give the keys back."""
    read = check_keys(keys)
    if read in (_arrow_array, _arrow_stream) and hasattr(keys, "to_pylist"):
        return keys.to_pylist()  # iterating would give Arrow scalars, not keys
    # pandas lists its strings faster than it yields them.
    return keys.tolist() if read in (_pandas_series, _pandas_index) else keys


HELPERS.update(
    check_keys=check_keys,
    expand_categories=_expand_categories,
    is_null=is_null,
    key_objects=_key_objects,
    key_reader=_key_reader,
    refuse_arrow_type=refusals.arrow_type,
)
