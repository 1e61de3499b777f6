"""Finds the columns that --key-column and --size-column name among those that a table has."""

from __future__ import annotations

import unicodedata
from argparse import Namespace
from collections.abc import Sequence

from mobius._util.text import shortened

_MOST_LISTED = 40
_IF_NO_HEADER = (
    " If it has no header, pass --sizes for lines of a key, a tab and a size, or --keys - < FILE "
    "to take each whole line as a key"
)


def wanted_columns(options: Namespace) -> list[str]:
    """Return the names of the key's columns, and then of the size's."""
    size = [] if options.size_column is None else [options.size_column]
    return [*options.key_columns, *size]


def folded(name: str) -> str:
    """Return a column's name in a form that is the same for user_id and " User Id"."""
    return unicodedata.normalize("NFKC", name).strip().casefold().replace("_", " ")


def _listing(header: Sequence[str]) -> str:
    names = [repr(shortened(name.strip(), 40)) for name in header if name.strip()]
    if len(names) > _MOST_LISTED:
        names[_MOST_LISTED:] = [f"and {len(names) - _MOST_LISTED:,} more"]
    return ", ".join(names) or "none"


def find_columns(
    header: Sequence[str], options: Namespace, table: str, line: int | None = None
) -> list[int]:
    """Return the index of each wanted column. In a text file, `line` is that of the header."""
    where = table if line is None else f"line {line} of {table}"
    if not options.key_columns:
        raise ValueError(
            f"{table} is a table: choose the key with --key-column. Its columns are "
            f"{_listing(header)}.{'' if line is None else _IF_NO_HEADER}"
        )
    indexes = []
    for name in wanted_columns(options):
        found = [index for index, its in enumerate(header) if folded(its) == folded(name)]
        found = [index for index in found if header[index].strip() == name] or found
        if not found:
            raise ValueError(f"{table} has no column {name!r}. Its columns are {_listing(header)}")
        if len(found) > 1:
            numbers = " and ".join(str(index + 1) for index in found)
            raise ValueError(f"{where} names columns {numbers} {name!r}: rename all but one")
        indexes += found
    return indexes
