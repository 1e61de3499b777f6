"""Opens a file of JSON Lines, and has Arrow parse the wanted fields.

Arrow is told each field's type. Left to guess, it would turn text that looks like a date into a
date, and would refuse a file for a field that is not wanted. It gets a block at a time, since
`open_json` cannot go on when a type widens, as from 1 to 1.5.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from functools import reduce
from itertools import chain
from typing import Any

from pyarrow import json as arrow_json  # type: ignore[import-untyped]

from mobius.cli._columns import PIECE_SIZE, TEXT, Table, arrow_file, folded, pa
from mobius.cli._input import NOT_UTF8, Input

Path = tuple[str, ...]
"""The names that lead to a field, through the objects that it is in."""

_LEAST_ROWS_SEARCHED = 100
_NULL = re.compile(rb"\s*null")
_TYPES = {str: TEXT, int: pa.int64(), float: pa.float64()}


def _fields(record: dict[str, Any], above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, (*above, name))
        else:
            yield (*above, name), value


def _schema(types: dict[Path, Any]) -> list[tuple[str, Any]]:
    """Return Arrow fields, with a struct for each object that has wanted fields in it."""
    fields = []
    for name in dict.fromkeys(path[0] for path in types):
        inside = {path[1:]: kind for path, kind in types.items() if path[0] == name}
        fields.append((name, inside[()] if () in inside else pa.struct(_schema(inside))))
    return fields


class _Reader:
    def __init__(self, source: Input, blocks: Iterator[bytes]) -> None:
        self._source, self._blocks = source, blocks
        self._rows_read = 0
        self.examples: dict[Path, Any] = {}
        """A value of each field that has been seen, which shows its type unless it is null."""

    def _records(self, block: bytes) -> Iterator[tuple[int, dict[str, Any]]]:
        lines = io.TextIOWrapper(io.BytesIO(block), "utf-8", "surrogateescape")
        for number, line in enumerate(filter(str.strip, lines), self._rows_read + 1):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise self._source.bad_row(
                    number,
                    f"is not one JSON object on one line: it starts {line.strip()[:60]!r}. If the "
                    "file is an array of objects, pipe it through jq -c '.[]'",
                )
            yield number, record

    def find_fields(self, top: bytes, wanted: set[str]) -> None:
        """Look through the first rows, and further while a wanted field has not been seen."""
        unseen = set(wanted)
        for number, record in self._records(top):
            for path, value in _fields(record):
                if self.examples.get(path) is None:
                    self.examples[path] = value
                    unseen.discard(folded(".".join(path)))
            if number >= _LEAST_ROWS_SEARCHED and not unseen:
                return

    def _parse(self, block: bytes, paths: list[Path]) -> Any:
        # Some releases of Arrow crash if one of their pieces starts with a line that is just null.
        for end in range(0, len(block), PIECE_SIZE):
            if _NULL.match(block, block.rfind(b"\n", 0, end) + 1):
                return self._parse_closely(block, paths)
        types = {path: _TYPES.get(type(self.examples[path]), pa.null()) for path in paths}
        rows = arrow_json.read_json(
            arrow_file(block),
            arrow_json.ReadOptions(block_size=PIECE_SIZE),
            arrow_json.ParseOptions(pa.schema(_schema(types)), unexpected_field_behavior="ignore"),
        )
        flat = reduce(lambda table, _: table.flatten(), range(max(map(len, paths))), rows)
        return flat.select([".".join(path) for path in paths])

    def _value(self, number: int, record: dict[str, Any], path: Path) -> Any:
        """Return a field, which must be of the type that it has in the other rows."""
        value: Any = record
        for name in path:
            if not isinstance(value, dict):
                raise self._source.bad_row(number, f"has no object for {name!r} to be in")
            if (value := value.get(name)) is None:
                return None
        earlier = value if self.examples[path] is None else self.examples[path]
        if type(value) not in _TYPES:
            wanted = "it needs text or a number"
        elif type(value) is type(earlier) or {type(value), type(earlier)} == {int, float}:
            self.examples[path] = earlier if type(earlier) is float else value
            return value
        else:
            wanted = f"another row has {json.dumps(earlier)[:60]}: write the field as one type"
        found = f"{json.dumps(value)[:60]} in {'.'.join(path)!r}"
        raise self._source.bad_row(number, f"has {found}, where {wanted}")

    def _parse_closely(self, block: bytes, paths: list[Path]) -> Any:
        """Find the row that Arrow refused. It may only have a new type, or a very long integer."""
        columns: dict[Path, list[Any]] = {path: [] for path in paths}
        for number, record in self._records(block):
            for path, column in columns.items():
                column.append(self._value(number, record, path))
        arrays = []
        for path, column in columns.items():
            kind = float if type(self.examples[path]) is float else str
            try:
                cells = [None if value is None else kind(value) for value in column]
                arrays.append(pa.array(cells, _TYPES[kind]))
            except (UnicodeEncodeError, OverflowError) as error:
                problem = NOT_UTF8 if kind is str else f"has a number out of range: {error}"
                raise ValueError(f"{'.'.join(path)!r} of {self._source.name} {problem}") from None
        return pa.table(arrays, [".".join(path) for path in paths])

    def read(self, indexes: list[int]) -> Iterator[Any]:
        paths = [path for index, path in enumerate(self.examples) if index in indexes]
        for block in self._blocks:
            try:
                rows = self._parse(block, paths)
            except (pa.ArrowException, KeyError):
                rows = self._parse_closely(block, paths)
            self._rows_read += len(rows)
            yield rows


def open_json_lines(source: Input, top: bytes, blocks: Iterator[bytes], wanted: set[str]) -> Table:
    """`top` is the first block of lines, and `wanted` has the folded names of some fields."""
    reader = _Reader(source, chain([top], blocks))
    reader.find_fields(top, wanted)
    if not reader.examples:
        raise ValueError(f"{source.name} is empty: each line must be a JSON object with fields")
    return Table([".".join(path) for path in reader.examples], reader.read)
