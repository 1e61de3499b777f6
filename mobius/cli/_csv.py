"""Opens a CSV or TSV file: finds its header and separator, and has Arrow parse its rows.

Arrow is given a block of whole rows at a time. Given the whole stream, it would let a quote that
is left open swallow the rows after it, and could not go on after a row of another width.
"""

from __future__ import annotations

import csv
import io
import re
from argparse import Namespace
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from pyarrow import compute  # type: ignore[import-untyped]
from pyarrow import csv as arrow_csv

from mobius._util.text import counted
from mobius.cli._columns import (
    BLOCK_SIZE,
    PIECE_SIZE,
    Table,
    arrow_file,
    folded,
    pa,
    text_of,
)
from mobius.cli._input import LONGEST_LINE, NOT_UTF8, Input

_MOST_LINES_TO_HEADER = 100
_SEPARATORS = ",;\t|"


class _Row(NamedTuple):
    """One way to read a line near the top of the file."""

    cells: list[str]
    separator: str
    line: int
    end: int
    """Where it ends in the file, in bytes."""
    text: bytes

    @property
    def width(self) -> int:
        """The number of cells, without the empty ones at the end."""
        return max((at for at, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


def _lines(block: bytes) -> io.TextIOWrapper:
    """Only the columns that are used need to be UTF-8."""
    return io.TextIOWrapper(io.BytesIO(block), "utf-8", "surrogateescape", newline="")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _split(lines: Iterable[str], separator: str, options: Namespace, *, padded: bool) -> Any:
    quote = None if options.no_quotes else '"'
    return csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=padded)


def _top_rows(top: bytes, separators: str, options: Namespace) -> Iterator[_Row]:
    """Yield each of the first lines, split at each separator."""
    lines, start = list(islice(_lines(top), _MOST_LINES_TO_HEADER)), 0
    for at, line in enumerate(lines):
        for separator in separators:
            # A name in quotes may have a line break, so the row can take in later lines.
            reader = _split(lines[at:], separator, options, padded=True)
            cells = next(reader)
            text = _bytes("".join(lines[at : at + reader.line_num]))
            yield _Row(cells, separator, at + 1, start + len(text), text.strip(b"\r\n"))
        start += len(_bytes(line))


def _is_number(cell: str) -> bool:
    return re.fullmatch(r" *-?\d[\d.,]* *", cell) is not None


def _refuse_second_header(header: _Row, rows: list[_Row], wanted: set[str], file: str) -> None:
    """A title such as "Grouped by,user" has the wanted names too.

    So may a row of data. That is passed over, unless it follows an empty line or has a word above
    a number, as a header would.
    """
    below = [row for row in rows if row.separator == header.separator and row.end > header.end]
    for above, row, after in zip([header, *below], below, below[1:], strict=False):
        if wanted <= set(map(folded, row.cells)) and row.cells != header.cells:
            pairs = zip(row.cells, after.cells, strict=False)
            if not above.width or any(a[:1].isalpha() and _is_number(b) for a, b in pairs):
                raise ValueError(
                    f"line {header.line} or line {row.line} of {file} could be the header: delete "
                    f"the lines above the header, or pass --verbatim if it is line {header.line}"
                )


def _find_header(source: Input, top: bytes, wanted: set[str], options: Namespace) -> _Row:
    """It is the widest line that has the wanted names, so a title above it makes no difference."""
    if top.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in top[:8]:
        raise ValueError(
            f"{source.name} {NOT_UTF8}. If it is not text, save it as CSV, Parquet or Feather"
        )
    separators = "\t" + _SEPARATORS if source.extension == ".tsv" else _SEPARATORS
    rows = list(_top_rows(top, "".join(dict.fromkeys(separators)), options))
    if not any(row.width for row in rows):
        raise ValueError(f"{source.name} is empty: a table starts with the names of its columns")
    least = max(2, len(options.columns or ()))
    usual = max(
        separators, key=lambda its: sum(x.width >= least for x in rows if x.separator == its)
    )
    usual_rows = [row for row in rows if row.separator == usual and row.width]
    if options.columns:  # the first row shows how many more there are
        more = len(usual_rows[0].cells) - len(options.columns)
        return usual_rows[0]._replace(cells=[*options.columns, *[""] * more], end=0)
    fitting = [row for row in rows if wanted and wanted <= set(map(folded, row.cells))]
    header = max(fitting or usual_rows or rows, key=lambda row: row.width)
    if fitting and not options.verbatim:
        _refuse_second_header(header, rows, wanted, source.name)
    return header


def _one_value(block: bytes) -> Any:
    """Wrap a block for Arrow's regular expressions, which are many times faster than `re`."""
    buffers = [None, pa.py_buffer(array("q", [0, len(block)])), pa.py_buffer(block)]
    return pa.Array.from_buffers(pa.large_binary(), 1, buffers)


class _Reader:
    def __init__(
        self, source: Input, header: _Row, blocks: Iterator[bytes], options: Namespace
    ) -> None:
        self._source, self._header, self._blocks, self._options = source, header, blocks, options
        self._separator = header.separator
        spaced = header.text.count(f"{header.separator} ".encode())
        self.padded = 0 < header.width - 1 <= spaced
        self._header_text = (
            _bytes(header.separator.join(options.columns)) if options.columns else header.text
        )

    def _has_quotes(self, block: bytes) -> bool:
        return b'"' in block and not self._options.no_quotes

    def _row_blocks(self) -> Iterator[bytes]:
        """Yield blocks in which every quoted cell is closed, and ends at its closing quote."""
        separator, pad = f"[{self._separator}]", " " * self.padded
        plain = rf'[^"{pad}{self._separator}\r\n][^{self._separator}\r\n]*'
        cell = rf'{" *" * self.padded}(?:"(?:[^"]|"")*"|{plain})?'
        whole_rows = rf"\A(?:{cell}(?:{separator}{cell})*[\r\n])*"
        rest = b""
        for block in self._blocks:
            block, rest = rest + block, b""
            if self._has_quotes(block):
                rest = compute.replace_substring_regex(_one_value(block), whole_rows, "")[0].as_py()
            if len(rest) < len(block):
                yield block[: len(block) - len(rest)]
            if len(rest) > LONGEST_LINE:
                break
        if rest:
            raise ValueError(
                f"the row {next(_lines(rest)).rstrip()[:60]!r} of {self._source.name} has a quoted "
                "cell that does not end at a closing quote within 16 MiB: mend it, or pass "
                "--no-quotes if quotes are plain text in this file"
            )

    def _parse(self, block: bytes, width: int, indexes: list[int], *, tidied: bool) -> Any:
        names = [str(index) for index in range(width)]
        types = {names[index]: pa.large_string() for index in indexes}
        return arrow_csv.read_csv(
            arrow_file(block),
            arrow_csv.ReadOptions(
                column_names=names, block_size=len(block) if tidied else PIECE_SIZE
            ),
            arrow_csv.ParseOptions(
                delimiter=self._separator,
                quote_char=(tidied or not self._options.no_quotes) and '"',
                newlines_in_values=b'"' in block,
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,  # it is done later, and only for text that is not ASCII
            ),
        )

    def _parse_if_tidy(self, block: bytes, indexes: list[int]) -> Any:
        """Return None if Arrow refuses the block, or might take for data a row that is not."""
        if (self.padded and self._has_quotes(block)) or (
            self._header.width > 1 and self._header_text in block
        ):
            return None
        with suppress(pa.ArrowInvalid):
            rows = self._parse(block, len(self._header.cells), indexes, tidied=False)
            if not any(part.null_count or b" " in text_of(part) for part in rows[0].chunks):
                return rows
            blank_row = rf'(?:\A|[\r\n])[ \t"{self._separator}]+[\r\n]'
            if not compute.match_substring_regex(_one_value(block), blank_row)[0].as_py():
                return rows
        return None

    def _tidied(self, block: bytes) -> bytes:
        """Drop blank rows, repeated headers, and padding before and after the cells."""
        header, width = self._header, self._header.width
        names, text = header.cells[:width], io.StringIO()
        writer = csv.writer(text, delimiter=self._separator)
        for cells in _split(_lines(block), self._separator, self._options, padded=self.padded):
            if not "".join(cells).strip() or (width > 1 and cells[:width] == names):
                continue
            if len(cells) < width or "".join(cells[len(header.cells) :]).strip():
                raise ValueError(
                    f"the row {self._separator.join(cells)[:60]!r} of {self._source.name} has "
                    f"{counted(len(cells), 'cell')}, where the columns on line {header.line} need "
                    f"{len(header.cells)}: complete it, or quote any cell with {self._separator!r}"
                )
            writer.writerow(cells[:width])
        return _bytes(text.getvalue())

    def read(self, indexes: list[int]) -> Iterator[Any]:
        for block in self._row_blocks():
            if (rows := self._parse_if_tidy(block, indexes)) is not None:
                yield rows
            elif block := self._tidied(block):
                yield self._parse(block, self._header.width, indexes, tidied=True)


def open_csv(
    source: Input, top: bytes, blocks: Iterator[bytes], wanted: set[str], options: Namespace
) -> Table:
    """`top` is the first block of lines, and `wanted` has the folded names of some columns."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * (LONGEST_LINE + BLOCK_SIZE)))
    header = _find_header(source, top, wanted, options)
    reader = _Reader(source, header, chain([top[header.end :]], blocks), options)
    return Table(header.cells[: header.width], reader.read, header.separator, reader.padded)
