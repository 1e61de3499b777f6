"""What every reader of keys yields, and the rules for keys that all of them share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

# Text pasted from a spreadsheet or a web page brings the no-break and ideographic spaces.
SPACES = " \t\xa0\u3000"
HAS_NUL = (
    "has a NUL: if the file is UTF-16, pass --encoding utf-16-le or utf-16-be, or else pass "
    "--verbatim to keep NULs"
)
HAS_STRAY_SPACE = (
    "has a space or tab at the edge of a key: pass --trim to drop them, or --verbatim to keep them"
)

# A whole column is rewritten at once, so its first keys show it.
FIRST_KEYS_CHECKED = 1000
_WHOLE_FLOAT = r"-?\d+[.,]0"
_ROUNDED = r"-?\d([.,]\d+)?[eE]\+\d\d"
# A total may have a few rows below it, such as an average or the date of the export.
_LAST_ROWS_CHECKED = 5
# Among fewer, a row is too often the sum of the others by chance.
_FEWEST_ROWS_IN_TOTAL = 5
_TOTAL_ROUNDING = 0.001

_AWK = r"""awk -F'" ' '{split($1, a, " "); split($2, b, " "); print a[1] "\t" b[2]}'"""
_TIME = r"\[?(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|[A-Z][a-z]{2} +\d+ \d\d:|\d{10})\S*"
# How each kind of record starts, and how to choose a field of it. The first that fits is named.
ACCESS_LOG = (
    r'(\S+ )+\[\d+/\w+/\d+:[^]]*\] "',
    "a web server's access log: for each client's address and bytes, pipe it through "
    f"{_AWK} and pass --keys - --sizes",
)
ROWS_OF_TABLE = (
    "rows of a table: choose a column with --key-column NAME, and if there is no header, "
    "name the columns too, as in --columns time,key,size"
)
RECORDS = [
    (r'\[? *\{ *"[^"]*" *:', "JSON: choose a field with --key-column NAME"),
    ACCESS_LOG,
    (r"[^,;\t]*[,;\t]|[^|]*\|[^|]*\|", ROWS_OF_TABLE),  # one bar is more often part of a key
    (
        rf"{_TIME} +\S+ +\S|\w+=\S+ \w+=",
        "entries of a log: pipe it through awk to keep one field, as in awk '{print $2}'",
    ),
]


class Batch(NamedTuple):
    """Some rows of a file. Each column is a list or an Arrow array, and a key may be null."""

    keys: list[Any]
    """The columns that are joined to make the key."""
    sizes: Any = None
    missing_sizes: int = 0
    """How many rows had a key and no size. Their size is 0."""
    labels: Any = None


def as_list(column: Any) -> list[Any]:
    return column if isinstance(column, list) else list(column.to_pylist())


def refuse_records(lines: list[str], kinds: list[tuple[str, str]], file: str) -> None:
    """Whole records are all different, so any fleet would seem level on them."""
    for start, advice in kinds:
        records = list(filter(re.compile(start).match, lines))
        if 2 * len(records) > len(lines):
            raise ValueError(
                f"the lines of {file}, such as {records[0][:60]!r}, seem to be {advice}. To take "
                "each whole line as a key, pass --verbatim"
            )


def refuse_floats(keys: list[str], file: str) -> None:
    """The id 123 saved as 123.0 is another key, and one saved as 1.23E+15 has lost digits."""
    if rounded := next(filter(re.compile(_ROUNDED).fullmatch, keys), None):
        key, cause = rounded, "a long id that was rounded: export the column again, as text"
    elif keys and all(map(re.compile(_WHOLE_FLOAT).fullmatch, keys)):
        key, cause = keys[0], 'an id saved as a float: in pandas, use .astype("Int64") first'
    else:
        return
    raise ValueError(
        f"the key {key[:60]!r} of {file} seems to be {cause}, "
        "or pass --verbatim if it is spelt as your program hashes it"
    )


def _rows(batch: Batch, part: slice) -> list[tuple[Any, float]]:
    """Return each row's size, with the first cell of its key that is filled."""
    cells = zip(*(as_list(column[part]) for column in batch.keys), strict=True)
    keys = [None if None in row else row[0] for row in cells]
    return list(zip(keys, as_list(batch.sizes[part]), strict=True))


def refusing_totals(batches: Iterator[Batch], file: str) -> Iterator[Batch]:
    """A row of totals would be the hottest key, with half of all the traffic."""
    first: list[tuple[Any, float]] = []
    last: list[tuple[Any, float]] = []
    count, total = 0, 0.0
    for batch in batches:
        if (sizes := batch.sizes) is not None and len(sizes):
            first = first or _rows(batch, slice(1))
            last = (last + _rows(batch, slice(-_LAST_ROWS_CHECKED, None)))[-_LAST_ROWS_CHECKED:]
            count += len(sizes)
            total += sum(sizes) if isinstance(sizes, list) else sizes.sum().as_py()
        yield batch
    # Each of these rows may be the sum of all the others, or of those above it.
    suspects = [(key, size, total - size, count - 1) for key, size in first + last]
    for key, size in reversed(last):
        count, total = count - 1, total - size
        suspects.append((key, size, total, count))
    for key, size, their_sum, others in suspects:
        is_sum = abs(size - their_sum) < _TOTAL_ROUNDING * their_sum
        if is_sum and key is not None and others >= _FEWEST_ROWS_IN_TOTAL:
            raise ValueError(
                f"the row {str(key)[:60]!r} of {file} seems to be a total, since its size is the "
                f"sum of {others:,} others: delete it, or pass --verbatim if it is a key"
            )
