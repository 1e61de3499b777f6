"""Opens a CSV or TSV file: finds its header and separator, and has Arrow parse its rows.

Arrow gets a block of whole rows at a time, since `open_csv` is no faster and cannot keep the rules.
It lets an open quote swallow rows, can only skip a row with a spare separator, and aborts the
process if we stop while its thread waits on a pipe.
"""

from __future__ import annotations

import csv
import io
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from pyarrow import compute  # type: ignore[import-untyped]
from pyarrow import csv as arrow_csv

from mobius._util.text import counted
from mobius.cli._batches import ACCESS_LOG, refuse_records
from mobius.cli._columns import (
    PIECE_SIZE,
    TEXT,
    Table,
    arrow_file,
    binary_array,
    folded,
    pa,
    text_of,
)
from mobius.cli._input import LONGEST_LINE, NOT_UTF8, Input

_MOST_LINES_TO_HEADER = 100


class _Row(NamedTuple):
    """One way to read a line near the top of the file."""

    cells: list[str]
    separator: str
    line: int
    end: int
    """Where it ends in the file, in bytes."""
    spaced: int
    """How many of its separators have a space after them."""

    @property
    def width(self) -> int:
        """The number of cells, without the empty ones at the end."""
        return max((at for at, cell in enumerate(self.cells, 1) if cell.strip()), default=0)

    @property
    def padded(self) -> bool:
        return 0 < self.width - 1 <= self.spaced


def _lines(block: bytes) -> io.TextIOWrapper:
    """Only the columns that are used need to be UTF-8."""
    return io.TextIOWrapper(io.BytesIO(block), "utf-8", "surrogateescape", newline="")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _split(lines: Iterable[str], separator: str, options: Namespace, *, padded: bool) -> Any:
    quote = None if options.no_quotes else '"'
    return csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=padded)


def _top_rows(lines: list[str], separators: str, options: Namespace) -> Iterator[_Row]:
    """Yield each of the first lines, split at each separator."""
    start = 0
    for at, line in enumerate(lines):
        for separator in separators:
            # A name in quotes may have a line break, so the row can take in later lines.
            reader = _split(lines[at:], separator, options, padded=True)
            cells = next(reader)
            text = "".join(lines[at : at + reader.line_num])
            end = start + len(_bytes(text))
            yield _Row(cells, separator, at + 1, end, text.count(f"{separator} "))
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


def _given_header(tables: list[list[_Row]], names: list[str], file: str) -> _Row:
    """Make a header for --columns. `tables` has the top lines, split at each likely separator."""
    first = tables[0][0]
    if len(names) > 1 and list(map(folded, first.cells[: len(names)])) == list(map(folded, names)):
        return first
    if len(tables) > 1 and first.separator != "\t":  # a tab is seldom part of a cell
        raise ValueError(
            f"the cells of {file} could be separated by {first.separator!r} or by "
            f"{tables[1][0].separator!r}: put a header on its first line"
        )
    return first._replace(cells=names + [""] * (len(first.cells) - len(names)), end=0)


def _find_header(source: Input, top: bytes, wanted: set[str], options: Namespace) -> _Row:
    """It is the widest line that has the wanted names, so a title above it makes no difference."""
    if top.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in top[:8]:
        raise ValueError(
            f"{source.name} {NOT_UTF8}. If it is not text, save it as CSV, Parquet or Feather"
        )
    separators = "\t,;|" if source.extension == ".tsv" or options.columns else ",;\t|"
    lines = list(islice(_lines(top), _MOST_LINES_TO_HEADER))
    rows = list(_top_rows(lines, separators, options))
    fitting = [row for row in rows if wanted and wanted <= set(map(folded, row.cells))]
    if fitting and not options.columns:
        header = max(fitting, key=lambda row: row.width)
        if not options.verbatim:
            _refuse_second_header(header, rows, wanted, source.name)
        return header
    if not options.verbatim:
        refuse_records(lines, [ACCESS_LOG], source.name)
    # No line names the columns, so the separator is the one that splits the most lines.
    least = max(2, len(options.columns or ()))
    tables = [[row for row in rows if row.separator == its and row.width] for its in separators]
    scores = [sum(min(row.width, least) for row in table) for table in tables]
    if not all(tables):
        raise ValueError(f"{source.name} is empty: a table starts with the names of its columns")
    best = [table for table, score in zip(tables, scores, strict=True) if score == max(scores)]
    if options.columns:
        return _given_header(best, options.columns, source.name)
    return max(best[0], key=lambda row: row.width)


def _row_blocks(blocks: Iterator[bytes], header: _Row, file: str) -> Iterator[bytes]:
    """Yield blocks in which every quoted cell is closed, and ends at its closing quote."""
    separator, pad = header.separator, " " * header.padded
    plain = rf'[^"{pad}{separator}\r\n][^{separator}\r\n]*'
    cell = rf'{" *" * header.padded}(?:"(?:[^"]|"")*"|{plain})?'
    whole_rows = rf"\A(?:{cell}(?:[{separator}]{cell})*[\r\n])*"
    rest = b""
    for block in blocks:
        block, rest = rest + block, b""
        if b'"' in block:  # Arrow's regular expressions are many times faster than `re`
            rest = compute.replace_substring_regex(binary_array(block), whole_rows, "")[0].as_py()
        yield block[: len(block) - len(rest)]
        if len(rest) > LONGEST_LINE:
            break
    if rest:
        raise ValueError(
            f"the row {next(_lines(rest)).rstrip()[:60]!r} of {file} has a quoted cell that does "
            "not end at a closing quote within 16 MiB: mend it, or pass --no-quotes if quotes are "
            "plain text in this file"
        )


def _parse(block: bytes, header: _Row, indexes: list[int], options: Namespace) -> Any:
    """Return None if Arrow refuses the block, or might take for data a row that is not."""
    has_quotes = b'"' in block and not options.no_quotes
    if header.padded and has_quotes:
        return None
    names = [str(index) for index in range(len(header.cells))]
    types = {names[index]: TEXT for index in indexes}
    try:
        rows = arrow_csv.read_csv(
            arrow_file(block),
            arrow_csv.ReadOptions(column_names=names, block_size=PIECE_SIZE),
            arrow_csv.ParseOptions(
                delimiter=header.separator,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,  # it is done later, and only for text that is not ASCII
            ),
        )
    except pa.ArrowInvalid:
        return None
    # A repeated header or a blank row shows in any one column, which is quicker to search.
    column = rows[0]
    name = " " * (header.padded and indexes[0] > 0) + header.cells[indexes[0]]
    if compute.any(compute.equal(column, binary_array(_bytes(name))[0])).as_py():
        return None
    if column.null_count or any(b" " in text_of(part) for part in column.chunks):
        blank_row = rf'(?:\A|[\r\n])[ \t"{header.separator}]+[\r\n]'
        if compute.match_substring_regex(binary_array(block), blank_row)[0].as_py():
            return None
    return rows


def _tidy_and_parse(block: bytes, header: _Row, indexes: list[int], options: Namespace) -> Any:
    """As `_parse`, once the rows of bare separators and the plainly repeated headers are gone."""
    unwanted = rf"[ \t{header.separator}]+"
    names = _bytes(header.separator.join(header.cells))
    if header.width > 1 and b'"' not in names:
        unwanted += "|" + "".join(rf"\x{byte:02x}" for byte in names)
    unwanted_rows = rf"(?:\A|[\r\n])(?:(?:{unwanted})[\r\n]+)+"
    rest = compute.replace_substring_regex(binary_array(block), unwanted_rows, "\n")[0].as_py()
    rows = _parse(rest, header, indexes, options)
    if rows is None or rest == block:
        return rows
    # If a wanted cell has a line break, what was dropped may have been part of that cell.
    parts = (part for column in rows.columns for part in column.chunks)
    return None if any(b"\n" in text_of(part) for part in parts) else rows


def _data_rows(block: bytes, header: _Row, file: str, options: Namespace) -> Iterator[list[str]]:
    """Leave out blank rows and repeated headers, and allow spare separators after the cells."""
    width, most = header.width, len(header.cells)
    for cells in _split(_lines(block), header.separator, options, padded=header.padded):
        if not "".join(cells).strip() or (width > 1 and cells[:width] == header.cells[:width]):
            continue
        if len(cells) < width or "".join(cells[most:]).strip():
            raise ValueError(
                f"the row {header.separator.join(cells)[:60]!r} of {file} has "
                f"{counted(len(cells), 'cell')}, where the columns on line {header.line} need "
                f"{most}: complete it, or quote any cell with {header.separator!r}"
            )
        yield cells


def open_csv(
    source: Input, top: bytes, blocks: Iterator[bytes], wanted: set[str], options: Namespace
) -> Table:
    """`top` is the first block of lines, and `wanted` has the folded names of some columns."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * LONGEST_LINE))
    header = _find_header(source, top, wanted, options)
    blocks = chain([top[header.end :]], blocks)

    def read(indexes: list[int]) -> Iterator[Any]:
        parse = _parse
        for block in blocks if options.no_quotes else _row_blocks(blocks, header, source.name):
            rows = parse(block, header, indexes, options)
            if rows is None and parse is _parse:  # a file with one stray row tends to have more
                parse = _tidy_and_parse
                rows = parse(block, header, indexes, options)
            if rows is None:
                columns: dict[int, list[bytes | None]] = {index: [] for index in indexes}
                for cells in _data_rows(block, header, source.name, options):
                    for index, column in columns.items():
                        column.append(_bytes(cells[index]) or None)
                arrays = [pa.array(its, pa.large_binary()).view(TEXT) for its in columns.values()]
                rows = pa.table(arrays, list(map(str, indexes)))
            yield rows

    return Table(header.cells[: header.width], read, header.separator, header.padded)
