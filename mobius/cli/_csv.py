"""Reads keys and sizes from the columns of a CSV or TSV file, in constant memory.

PyArrow reads the blocks of rows, on several threads. It cannot say which line is at fault, nor
read 1.234,5, so a block that has anything unusual in it is read again a row at a time.
"""

from __future__ import annotations

import csv
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from mobius._keys.columns import usable_cpus
from mobius._util.text import counted
from mobius.cli._cells import NOT_UTF8, SPACES, Sizes, read_key
from mobius.cli._csv_layout import (
    BLOCK_SIZE,
    LONGEST_ROW,
    decoded,
    find_header,
    open_quote,
    quotes_whole_cells,
    row_blocks,
)
from mobius.cli._input import Input, import_pyarrow
from mobius.cli._read_ahead import mapped_ahead

if TYPE_CHECKING:
    from mobius.cli._keys import Batch

pa = import_pyarrow()

# More would wait for the one thread that counts the keys.
_MOST_THREADS = 4
_LAST_BYTES_OF_SPACES = [space.encode()[-1:] for space in SPACES]


class _Parsed(NamedTuple):
    lines: int
    batch: Batch
    decimal: str | None
    """The mark that the sizes were read with, or None if they are all whole."""


def read_csv(source: Input, start: bytes, options: Namespace) -> Iterator[Batch]:
    """`start` is what has been read from the source already."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW))
    top = start + source.read_fully(BLOCK_SIZE)
    table = _Table(source, top, options)
    blocks = row_blocks(source, top[table.header.end :], table.separator, quoted=table.quoted)
    line = table.header.line + 1
    threads = min(usable_cpus(), _MOST_THREADS)
    with closing(mapped_ahead(table.read_with_arrow, blocks, threads)) as results:
        for block, result in results:
            if len(block) > LONGEST_ROW + BLOCK_SIZE:
                raise source.bad_line(line, "starts a row of over 16 MiB: is a quote left open?")
            lines, batch = table.accept(result) or table.read_by_row(block, line)
            line += lines
            yield batch


class _Table:
    """One file's layout, and the two ways to read a block of it."""

    def __init__(self, source: Input, top: bytes, options: Namespace) -> None:
        self.header, indexes = find_header(source, top, options)
        self.separator = self.header.separator
        self.quoted = not (options.verbatim and self.separator == "\t")
        self._source = source
        self._header_text = top[self.header.start : self.header.end].lstrip(b"\xef\xbb\xbf").strip()
        self._size_index = None if options.size_column is None else indexes.pop()
        self._key_indexes = indexes
        self._sizes = Sizes(source, options.decimal, points_may_group=self.separator != ",")
        # As in "time, user, bytes". The spaces then belong to the separators.
        spaced = self._header_text.count(f"{self.separator} ".encode())
        self._padded = not options.verbatim and 0 < self.header.width - 1 <= spaced
        self._options = Namespace(trim=options.trim or self._padded, verbatim=options.verbatim)
        # Files that were joined repeat the header. Arrow notices by itself if a size is a word.
        size_name = "0" if self._size_index is None else self.header.names[self._size_index]
        self._must_seek_header = self.header.width > 1 and not size_name[:1].isalpha()
        # Each of these is learnt from one block, and saves a second reading of the next.
        self._has_null_keys = self._has_fractions = False

    def _parse(self, block: bytes, decimal: str, *, all_columns: bool, fractions: bool) -> Any:
        from pyarrow import csv as arrow_csv  # type: ignore[import-untyped]

        names = [str(index) for index in range(len(self.header.names))]
        types = dict.fromkeys(names if all_columns else (), pa.binary())
        if self._size_index is not None:
            types[str(self._size_index)] = pa.float64() if fractions else pa.uint64()
        types |= {str(index): pa.string() for index in self._key_indexes}
        return arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.quoted and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,  # so that the rows count the lines
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                decimal_point=decimal,
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,  # cell by cell it is a tenth of the time, so it is done later
            ),
        )

    def _parse_as_needed(self, block: bytes, decimal: str) -> Any:
        """An empty row is not a null key, and only the other columns can tell them apart."""
        all_columns, fractions = self._has_null_keys, self._has_fractions
        try:
            rows = self._parse(block, decimal, all_columns=all_columns, fractions=fractions)
        except pa.ArrowInvalid:
            if fractions or self._size_index is None:
                raise
            self._has_fractions = fractions = True
            rows = self._parse(block, decimal, all_columns=all_columns, fractions=True)
        if not all_columns and any(rows[str(index)].null_count for index in self._key_indexes):
            self._has_null_keys = True
            rows = self._parse(block, decimal, all_columns=True, fractions=fractions)
        return rows

    def read_with_arrow(self, block: bytes) -> _Parsed | None:
        """Return None if the block needs a closer look. This runs on any thread."""
        has_quotes = self.quoted and b'"' in block
        if (
            (has_quotes and (self._padded or self.separator == "\t"))
            or (self._must_seek_header and self._header_text in block)
            or self._size_index in self._key_indexes
        ):
            return None
        decimal = self._sizes.decimal or "."
        try:
            rows = self._parse_as_needed(block, decimal)
        except pa.ArrowInvalid:
            return None
        lines = self._count_quoted_lines(block, len(rows)) if has_quotes else len(rows)
        if lines is None:
            return None
        if all(column.null_count for column in rows.columns):
            from pyarrow import compute

            rows = rows.filter(reduce(compute.or_, map(compute.is_valid, rows.columns)))
        keys = [self._checked_keys(rows[str(index)]) for index in self._key_indexes]
        sizes = None if self._size_index is None else rows[str(self._size_index)]
        if any(column is None for column in keys) or not (sizes is None or _usable(sizes, keys)):
            return None
        has_fractions = sizes is not None and sizes.type == pa.float64()
        return _Parsed(lines, (keys, sizes), decimal if has_fractions else None)

    def _count_quoted_lines(self, block: bytes, rows: int) -> int | None:
        """Return None if a quote may be left open, which Arrow lets swallow what follows it."""
        last_line = block[block.rfind(b"\n", 0, -1) + 1 :]
        lines = block.count(b"\n") + (not block.endswith(b"\n"))
        if rows == lines and open_quote(last_line, self.separator) is None:
            return lines
        return len(block.splitlines()) if quotes_whole_cells(block, self.separator) else None

    def _checked_keys(self, column: Any) -> Any:
        """Return the keys, trimmed if that is wanted, or None if one may be at fault."""
        text = b"".join([chunk.buffers()[2] or b"" for chunk in column.chunks])
        try:
            if not text.isascii():
                column.validate(full=True)
        except pa.ArrowInvalid:
            return None
        if self._options.verbatim:
            return column
        if b"\0" in text:
            return None
        if not any(space in text for space in _LAST_BYTES_OF_SPACES):
            return column
        from pyarrow import compute

        trimmed = compute.utf8_trim(column, SPACES)
        if compute.min(compute.binary_length(trimmed)).as_py() == 0:
            return None
        return trimmed if self._options.trim or trimmed.equals(column) else None

    def accept(self, parsed: _Parsed | None) -> tuple[int, Batch] | None:
        """Return the lines and batch, unless earlier rows have since shown another decimal mark."""
        if parsed and (parsed.decimal is None or self._sizes.agrees(parsed.decimal)):
            return parsed.lines, parsed.batch
        return None

    def read_by_row(self, block: bytes, first: int) -> tuple[int, Batch]:
        """Return the number of lines and their batch, or raise an error that names the line."""
        reader = csv.reader(
            decoded(block),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self._padded,
            strict=True,
        )
        keys: list[list[str | None]] = [[] for _ in self._key_indexes]
        sizes, lines = [], []
        line, width = first, self.header.width
        try:
            for cells in reader:
                if "".join(cells).strip() and not self._is_header(cells):
                    if len(cells) != width:
                        self._check_width(cells)
                    row = [read_key(cells[index], self._options) for index in self._key_indexes]
                    "".join(filter(None, row)).encode()
                    for column, key in zip(keys, row, strict=True):
                        column.append(key)
                    if self._size_index is not None:
                        sizes.append("0" if None in row else cells[self._size_index])
                        lines.append(line)
                line = first + reader.line_num
        except csv.Error:
            way_out = ", or pass --verbatim if quotes are plain text" * (self.separator == "\t")
            problem = f"has a quoted cell that does not end at a closing quote: mend it{way_out}"
            raise self._source.bad_line(line, problem) from None
        except UnicodeEncodeError:
            raise self._source.bad_line(line, NOT_UTF8) from None
        except ValueError as error:
            raise self._source.bad_line(line, error) from None
        read = None if self._size_index is None else self._sizes.read(sizes, lines)
        return reader.line_num, (keys, read)

    def _is_header(self, cells: list[str]) -> bool:
        """Files that were joined each bring their header."""
        names = self.header.names
        return len(names) > 1 and cells[1:] == names[1:] and cells[0].strip('\ufeff"') == names[0]

    def _check_width(self, cells: list[str]) -> None:
        names = self.header.names
        if len(cells) < self.header.width or "".join(cells[len(names) :]).strip():
            raise ValueError(
                f"has {counted(len(cells), 'cell')}, where the header on line {self.header.line} "
                f"has {len(names)}: complete the row, or quote any cell that has {self.separator!r}"
            )


def _usable(sizes: Any, keys: list[Any]) -> bool:
    """Whether every row that has a key has a finite size from 0."""
    if sizes.type == pa.uint64() and not sizes.null_count:
        return True
    from pyarrow import compute

    sizes = sizes.filter(reduce(compute.and_, map(compute.is_valid, keys)))
    if sizes.null_count or not len(sizes):
        return not sizes.null_count
    return bool(
        compute.min(sizes).as_py() >= 0 and compute.sum(sizes).as_py() <= sys.float_info.max
    )
