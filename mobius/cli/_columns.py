"""What each format of table provides, and the search for the wanted columns among its own."""

from __future__ import annotations

import unicodedata
from argparse import Namespace
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from mobius._util.text import shortened
from mobius.cli._input import import_pyarrow

pa = import_pyarrow()

TEXT = pa.large_string()
PIECE_SIZE = 1 << 19
"""The bytes of a block that each of Arrow's threads parses."""
_MOST_LISTED = 40
_IF_NO_HEADER = ". If it has no header, name its columns, as in --columns time,key,size"


class Table(NamedTuple):
    """A table that has been opened."""

    names: list[str]
    read: Callable[[list[int]], Iterator[Any]]
    """Yields Arrow tables that have the columns at these rising indexes."""
    separator: str | None = None
    """Only CSV and TSV have one."""
    padded: bool = False
    """Whether a space follows each separator, as in "time, user, bytes"."""


def wanted_columns(options: Namespace) -> list[str]:
    """Return the names of the key's columns, then of the size's, and then of the label's."""
    others = options.size_column, options.label_column
    return [*options.key_columns, *(name for name in others if name is not None)]


def folded(name: str) -> str:
    """Return a column's name in a form that is the same for user_id and " User Id"."""
    return unicodedata.normalize("NFKC", name).strip().casefold().replace("_", " ")


def _listing(names: Sequence[str]) -> str:
    listed = [repr(shortened(name.strip(), 40)) for name in names if name.strip()]
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED:] = [f"and {len(listed) - _MOST_LISTED:,} more"]
    return ", ".join(listed) or "none"


def find_columns(table: Table, names: list[str], options: Namespace, file: str) -> list[int]:
    """Return the index among `names` of each wanted column."""
    may_lack_header = table.separator is not None and not options.columns
    listing = f"Its columns are {_listing(names)}{_IF_NO_HEADER * may_lack_header}"
    if not options.key_columns:
        raise ValueError(f"{file} is a table: choose the key with --key-column. {listing}")
    indexes = []
    for name in wanted_columns(options):
        found = [index for index, its in enumerate(names) if folded(its) == folded(name)]
        found = [index for index in found if names[index].strip() == name] or found
        if not found:
            raise ValueError(f"{file} has no column {name!r}. {listing}")
        if len(found) > 1:
            numbers = " and ".join(str(index + 1) for index in found)
            raise ValueError(f"{file} names columns {numbers} {name!r}: rename all but one")
        indexes += found
    return indexes


def arrow_file(block: bytes) -> Any:
    """Arrow's threads get a copy, since one that frees a Python object at exit aborts."""
    copy = pa.allocate_buffer(len(block))
    memoryview(copy).cast("B")[:] = block
    return pa.BufferReader(copy)


def binary_array(*cells: bytes) -> Any:
    """`pa.array` and `pa.scalar` load pandas, which takes as long as reading millions of rows."""
    offsets = array("q", accumulate(map(len, cells), initial=0))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(cells))]
    return pa.Array.from_buffers(pa.large_binary(), len(cells), buffers)


def text_scalar(text: str | None) -> Any:
    return (pa.nulls(1, TEXT) if text is None else binary_array(text.encode()).view(TEXT))[0]


def text_of(column: Any) -> bytes:
    """Return all the cells of a large_string array run together, to be searched quickly."""
    _, offsets, data = column.buffers()
    ends = memoryview(offsets)[8 * column.offset :][: 8 * len(column) + 8].cast("q")
    return bytes(memoryview(data or b"")[ends[0] : ends[-1]])
