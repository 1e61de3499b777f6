"""The errors for things that are not a column of keys. Each names the way out."""

from __future__ import annotations

from typing import Any, NoReturn

# The kinds of NumPy dtype that have advice of their own, which goes by Arrow's format string.
ARROW_FORMAT_BY_KIND = {"f": "g", "b": "b", "M": "ts", "m": "tD"}

PANDAS_FLOAT_ADVICE = (
    "pandas turns an integer column with missing values into floats, which rounds large ones: "
    'read it again with dtype="Int64". Below 2**53, .astype("Int64") is safe too'
)


def _describe(arrow_format: str) -> str:
    if arrow_format == "+s":
        return "a table or struct. Pass one of its columns, or several through mobius.joined"
    if arrow_format == "b":
        return "booleans. Cast them to integers or strings, whichever you mean"
    if arrow_format in ("e", "f", "g"):
        return (
            "floats. Cast whole ones to integers, unless they are past 2**53 and so rounded "
            f"already. {PANDAS_FLOAT_ADVICE}"
        )
    if arrow_format.startswith("t"):
        return (
            "timestamps, dates or durations. Cast them to integers or strings, in one unit and "
            "time zone"
        )
    return "this type. Cast it to integers or strings"


def _refuse_type(arrow_format: str, name: str) -> NoReturn:
    raise TypeError(
        "the column must hold strings, bytes, integers or UUIDs, "
        f"not {_describe(arrow_format)} ({name})"
    )


def dtype(refused: Any) -> NoReturn:
    _refuse_type(ARROW_FORMAT_BY_KIND.get(refused.kind, ""), f"dtype {refused}")


def arrow_type(format_and_extension: tuple[bytes, bytes]) -> NoReturn:
    arrow_format, extension = (text[:100].decode(errors="replace") for text in format_and_extension)
    name = f"Arrow format {arrow_format!r}" + (f", extension type {extension}" if extension else "")
    _refuse_type(arrow_format, name)


def table(column: Any) -> NoReturn:
    raise TypeError(
        f'keys must be one column, not a whole {type(column).__name__}: pass table["name"], or '
        'mobius.joined(table["a"], table["b"]) for keys of several columns'
    )


def mapping(column: Any) -> NoReturn:
    raise TypeError(
        f"keys must be one column, not a {type(column).__name__}: pass one of its values, or "
        "list(mapping) for its keys"
    )


def file(column: Any) -> NoReturn:
    raise TypeError(
        "keys must be a collection, not a file, whose lines would be hashed with their line ends: "
        'pass file.read().splitlines(), or (line.rstrip("\\r\\n") for line in file) for a large one'
    )


def lazy(column: Any) -> NoReturn:
    raise TypeError("a Dask Series is not in memory: call assign inside its map_partitions")


def expression(column: Any) -> NoReturn:
    raise TypeError(
        'a Polars expression has no rows yet: pass frame["name"], or call assign inside the '
        "expression's map_batches"
    )


def misaligned() -> NoReturn:
    raise ValueError(
        "two Series have their indexes in different orders, so their rows would be mixed up: pass "
        "second.reindex(first.index) to line them up by label, or second.array by position"
    )


def unordered(column: Any) -> NoReturn:
    raise TypeError(
        f"a {type(column).__name__} has no rows for the result to line up with: pass a list"
    )
