"""Reads keys and sizes from a table of any format, so that one value always has one meaning.

Files are opened one by one, since `pyarrow.dataset` takes no pipe, and loads pandas, which takes
as long as reading millions of rows.
"""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial, reduce
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import unquote

from pyarrow import compute, ipc  # type: ignore[import-untyped]

from mobius.cli._batches import (
    FIRST_KEYS_CHECKED,
    HAS_NUL,
    HAS_STRAY_SPACE,
    SPACES,
    Batch,
    refuse_floats,
)
from mobius.cli._columns import (
    TEXT,
    Table,
    binary_array,
    find_columns,
    folded,
    pa,
    text_of,
    text_scalar,
    wanted_columns,
)
from mobius.cli._csv import open_csv
from mobius.cli._input import NOT_UTF8, Input
from mobius.cli._json_lines import open_json_lines
from mobius.cli._sizes import MISSING, Sizes

BLOCK_SIZE = 1 << 22
"""The bytes of text that go to Arrow at once."""
_ROWS_IN_BATCH = 1 << 16
_BINARY = (pa.binary(), pa.large_binary(), pa.binary_view(), pa.uuid())
_LAST_BYTES_OF_SPACES = [space.encode()[-1:] for space in SPACES]
_NULL, _EMPTY, _ZERO = text_scalar(None), text_scalar(""), text_scalar("0").cast(pa.float64())
_MISSING = binary_array(*map(str.encode, MISSING)).view(TEXT)
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def _partitions(path: str) -> dict[str, str | None]:
    """Return the columns that Hive keeps in the names of folders, as in day=2024-02-01."""
    folders = Path(path).parent.parts
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {name: None if value in ("", _NULL_PARTITION) else value for name, value in pairs}


def _seekable(source: Input, stack: ExitStack) -> Any:
    """Parquet and Feather end with their index, so a pipe or a compressed file is copied out."""
    if source.file.seekable() and not source.compression:
        return source.file
    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
    copy.writelines(iter(partial(source.read, BLOCK_SIZE), b""))
    return copy


def _open_parquet(source: Input, whole: Any) -> Table:
    from pyarrow import parquet  # it is slow to load, and the other formats do not need it

    # With a buffer and no reading ahead, not even one row group is held whole.
    file = parquet.ParquetFile(
        whole, buffer_size=1 << 20, pre_buffer=False, arrow_extensions_enabled=True
    )
    names = file.schema_arrow.names

    def read(indexes: list[int]) -> Iterator[Any]:
        wanted = [names[index] for index in indexes]
        source.bar.unit, done = "rows", 0
        for rows in file.iter_batches(_ROWS_IN_BATCH, columns=wanted, use_threads=False):
            done += len(rows)
            source.bar.update(done, file.metadata.num_rows)
            yield pa.Table.from_batches([rows.select(wanted)])

    return Table(names, read)


def _open_feather(source: Input, file: Any) -> Table:
    def read(indexes: list[int]) -> Iterator[Any]:
        options = ipc.IpcReadOptions(included_fields=indexes, use_threads=False)
        batches = ipc.open_file(file, options=options)
        source.bar.unit = "batches"
        for number in range(batches.num_record_batches):
            source.bar.update(number, batches.num_record_batches)
            yield pa.Table.from_batches([batches.get_batch(number)])

    return Table(ipc.open_file(file).schema.names, read)


def _open(source: Input, wanted: set[str], options: Namespace, stack: ExitStack) -> Table:
    """The content shows the format, since a pipe has no name and a log may have any."""
    start = source.peek(8)
    # A byte of Thrift follows Parquet's mark, which tells it from a CSV column named PAR1.
    if start.startswith(b"PAR1\x15") or source.extension == ".parquet":
        return _open_parquet(source, _seekable(source, stack))
    if start.startswith(b"ARROW1\0"):
        return _open_feather(source, _seekable(source, stack))
    blocks = source.line_blocks(BLOCK_SIZE, options.encoding)
    top = next(blocks, b"")
    is_json = re.match(rb'\s*(\[\s*)?\{\s*("[^"]*"\s*:|\})', top)
    if (is_json or source.extension in (".jsonl", ".ndjson")) and not options.columns:
        return open_json_lines(source, top, blocks, wanted)
    return open_csv(source, top, blocks, wanted, options)


def _plain(column: Any) -> Any:
    """Decode a dictionary, and give all text one type."""
    if pa.types.is_dictionary(column.type):
        return _plain(column.dictionary).take(column.indices)
    is_text = column.type in (pa.string(), pa.string_view(), pa.null())
    return column.cast(TEXT) if is_text else column


def _usable(sizes: Any) -> bool:
    """Whether every size that is there is finite, and 0 or more."""
    least, total = compute.min(sizes).as_py(), sizes.sum().as_py()
    return least is None or bool(least >= 0 and total <= sys.float_info.max)


class _Cells:
    """Turns the columns of one file into keys and sizes."""

    def __init__(self, source: Input, table: Table, options: Namespace) -> None:
        self._source, self._table, self._options = source, table, options
        self._sizes = Sizes(options.decimal, points_may_group=table.separator not in (None, ","))
        self._rows_read = 0

    def _complain(self, at: int, problem: str) -> ValueError:
        return self._source.bad_row(self._rows_read + at + 1, problem)

    def _refuse_first(self, faulty: Any, column: Any, problem: str) -> None:
        if faulty.true_count:
            at = faulty.to_pylist().index(True)
            raise self._complain(at, f"({column[at].as_py()[:60]!r}) {problem}")

    def _check_utf8(self, column: Any) -> None:
        try:
            column.validate(full=True)
        except pa.ArrowInvalid:
            for at, cell in enumerate(column.view(pa.large_binary()).to_pylist()):
                if cell and cell.decode(errors="ignore").encode() != cell:
                    raise self._complain(at, f"({cell[:60]!r}) {NOT_UTF8}") from None
            raise

    def _text(self, column: Any) -> Any:
        text, verbatim = text_of(column), self._options.verbatim
        if not text.isascii():
            self._check_utf8(column)
        if b"\0" in text and not verbatim:
            self._refuse_first(compute.match_substring(column, "\0"), column, HAS_NUL)
        if not any(space in text for space in _LAST_BYTES_OF_SPACES):
            return column
        trimmed = compute.utf8_trim(column, SPACES)
        if trimmed.equals(column):
            return column
        if self._table.separator:  # then a blank cell is the only way to write null
            trimmed = compute.if_else(compute.equal(trimmed, _EMPTY), _NULL, trimmed)
            column = compute.if_else(trimmed.is_null(), _NULL, column)
        if self._options.trim or self._table.padded:
            return trimmed
        if not verbatim:
            self._refuse_first(compute.not_equal(trimmed, column), column, HAS_STRAY_SPACE)
        return column

    def _key(self, column: Any, name: str) -> Any:
        kind = column.type
        if kind == TEXT:
            return self._text(column)
        # Databases export a numeric id as a decimal. It and a date are the text that CSV has.
        if pa.types.is_date32(kind) or (pa.types.is_decimal(kind) and kind.scale == 0):
            return column.cast(TEXT)
        if not (
            pa.types.is_integer(kind) or pa.types.is_fixed_size_binary(kind) or kind in _BINARY
        ):
            raise ValueError(
                f"column {name!r} of {self._source.name} holds {kind}, and a key must be text, "
                "bytes, an integer or a UUID: convert it to what your program hashes"
            )
        return column

    def _plain_numbers(self, column: Any) -> Any:
        """Return the sizes if Arrow can read them all beyond doubt, and otherwise None."""
        text = text_of(column)
        if b" " in text:
            column = compute.ascii_trim(column, " ")
        if b"-" in text or b"l" in text or b"L" in text:  # each of MISSING has one, or is null
            column = compute.if_else(compute.is_in(column, _MISSING), _NULL, column)
        if self._sizes.decimal == ",":
            column = compute.replace_substring(column, ",", ".")
        with suppress(pa.ArrowInvalid):
            sizes = column.cast(pa.float64())
            if _usable(sizes) and (b"." not in text or self._sizes.takes_points()):
                return sizes
        return None

    def _size(self, column: Any, keys: list[Any]) -> Any:
        """Return floats, and null where a size is missing. A row with no key needs no size."""
        kind = column.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            if _usable(sizes := column.cast(pa.float64(), safe=False)):
                return sizes
            column, reader = sizes.cast(TEXT), Sizes(".", points_may_group=False)
        elif kind != TEXT:
            raise ValueError(
                f"column {self._options.size_column!r} of {self._source.name} holds {kind}, and a "
                "size must be a number"
            )
        elif (sizes := self._plain_numbers(column)) is not None:
            return sizes
        else:
            reader = self._sizes
        column = compute.if_else(_have_keys(keys), column, None)
        self._check_utf8(column)
        texts = [text or "" for text in column.to_pylist()]
        return pa.array(reader.read(texts, self._complain), pa.float64())

    def batch(self, columns: list[Any]) -> Batch:
        """The columns are in the order of `wanted_columns`."""
        options, cells = self._options, map(_plain, columns)
        keys = [self._key(next(cells), name) for name in options.key_columns]
        sizes = None if options.size_column is None else self._size(next(cells), keys)
        label = options.label_column
        labels = None if label is None else self._key(next(cells), label)
        missing = 0
        if sizes is not None and sizes.null_count:
            missing = compute.and_(sizes.is_null(), _have_keys(keys)).true_count
            sizes = sizes.fill_null(_ZERO)
        if not (self._rows_read or options.verbatim):
            for column in keys:
                if column.type == TEXT:
                    first = column[:FIRST_KEYS_CHECKED].to_pylist()
                    refuse_floats(list(filter(None, first)), self._source.name)
        self._rows_read += len(columns[0])
        return Batch(keys, sizes, missing, labels)


def _have_keys(keys: list[Any]) -> Any:
    return reduce(compute.and_, (column.is_valid() for column in keys))


def _read_ahead(parts: Iterator[Any], stack: ExitStack) -> Iterator[Any]:
    """Let Arrow read the next part while this one is placed, which saves a sixth or more."""
    reader = stack.enter_context(ThreadPoolExecutor(1))
    coming = reader.submit(next, parts, None)
    while (part := coming.result()) is not None:
        coming = reader.submit(next, parts, None)
        yield part


def _read(source: Input, path: str, options: Namespace, stack: ExitStack) -> Iterator[Batch]:
    partitions = _partitions(path)
    in_file = set(map(folded, wanted_columns(options))) - set(map(folded, partitions))
    table = _open(source, in_file, options, stack)
    if options.columns and table.separator is None:
        raise ValueError(f"{source.name} names its own columns: leave out --columns")
    known = set(map(folded, table.names))
    names = [*table.names, *(name for name in partitions if folded(name) not in known)]
    indexes = find_columns(table, names, options, source.name)
    # If the folders' names give all that is wanted, one column is still read, to count the rows.
    own = sorted({index for index in indexes if index < len(table.names)}) or [0]
    cells = _Cells(source, table, options)
    parts = table.read(own)
    # A thread that waited on a pipe could not be stopped.
    for part in _read_ahead(parts, stack) if source.file.seekable() else parts:
        for rows in filter(len, part.to_batches(_ROWS_IN_BATCH)):
            columns = dict(zip(own, rows.columns, strict=True))
            for index in set(indexes) - set(own):
                columns[index] = pa.repeat(text_scalar(partitions[names[index]]), len(rows))
            yield cells.batch([columns[index] for index in indexes])


def read_table(source: Input, path: str, options: Namespace) -> Iterator[Batch]:
    try:
        with ExitStack() as stack:
            yield from _read(source, path, options, stack)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{source.name} cannot be read as a table: {error}") from None
