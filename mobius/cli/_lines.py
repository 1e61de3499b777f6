"""Reads keys that come one to a line, with or without sizes. It needs no other library."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice

from mobius.cli._batches import (
    FIRST_KEYS_CHECKED,
    HAS_NUL,
    HAS_STRAY_SPACE,
    RECORDS,
    ROWS_OF_TABLE,
    SPACES,
    Batch,
    refuse_floats,
    refuse_records,
)
from mobius.cli._input import NOT_UTF8, Input
from mobius.cli._sizes import Sizes

_READ_SIZE = 1 << 15
_QUOTED = r'(?m)^"((?:[^"\n]|"")*+)"$'
_IS_QUOTED = "has a key in quotes: pass --trim to drop them, or --verbatim to keep them"
_TITLE = r"[^\t\n]+\t+\n\t*\n"
_IS_TITLE = (
    "seems to be a title, since it has no size and an empty line follows: delete it, or pass "
    "--verbatim if it is a key"
)
_NEEDS_SIZE = "must be a key, a tab and a size"
_HAS_SIZE = (
    "ends in a tab and a number: pass --sizes if that is the key's size, --key-column for a table "
    "with a header, or --verbatim if it is part of the key"
)


def _decode_blocks(source: Input, options: Namespace) -> Iterator[tuple[int, str]]:
    """Yield lines as soon as they arrive, with the number of the first."""
    number = 1
    for block in source.line_blocks(_READ_SIZE, options.encoding, wait=False):
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        try:
            yield number, block[:-1].decode()
        except UnicodeDecodeError as error:
            number += block.count(b"\n", 0, error.start)
            raise source.bad_line(number, f"{NOT_UTF8}. For a table, pass --key-column") from None
        number += block.count(b"\n")


def _find_stray_space(lines: str) -> int:
    """Return the place of a space at the start or end of a line, or -1."""
    spaces = [space for space in SPACES if space in lines]
    if not spaces:
        return -1
    framed = f"\n{lines}\n"
    edges = [*(f"\n{space}" for space in spaces), *(f"{space}\n" for space in spaces)]
    # The frame shifts every place by one, which for a trailing space gives the end of its line.
    return min((place for place in map(framed.find, edges) if place >= 0), default=-1)


def _find_doubt(lines: str, *, sized: bool) -> tuple[int, str] | None:
    """Return the place of something that is probably not meant as part of a key, and what it is."""
    if (place := lines.find("\0")) >= 0:
        return place, HAS_NUL
    if (place := _find_stray_space(lines)) >= 0:
        return place, HAS_STRAY_SPACE
    if '"' in lines and (quoted := re.search(_QUOTED, lines)):
        return quoted.start(), _IS_QUOTED
    if not sized and "\t" in lines and (size := re.search(r"(?m)\t *\d[\d.,eE+-]*$", lines)):
        return size.start(), _HAS_SIZE
    return None


class _Checker:
    """Refuses lines that are probably not the keys that were meant."""

    def __init__(self, source: Input, options: Namespace) -> None:
        self._source, self._options = source, options
        self._first_keys: list[str] | None = None if options.verbatim else []

    def checked(self, first: int, lines: str) -> str:
        """Return lines of keys, trimmed if that is wanted. Blank lines come out empty."""
        options = self._options
        if _find_stray_space(lines) >= 0:
            keys = lines.split("\n")
            if options.trim:
                lines = "\n".join([key.strip(SPACES) for key in keys])
            else:
                lines = "\n".join([key if key.strip(SPACES) else "" for key in keys])
        if options.trim and '"' in lines:
            lines = re.sub(_QUOTED, lambda key: key[1].replace('""', '"').strip(SPACES), lines)
        if self._first_keys is not None:
            room = FIRST_KEYS_CHECKED - len(self._first_keys)
            self._first_keys += islice(filter(None, lines.split("\n")), room)
            if len(self._first_keys) == FIRST_KEYS_CHECKED:
                self.judge_first_keys()
        if not options.verbatim and (doubt := _find_doubt(lines, sized=options.sizes)):
            raise self._source.bad_line(first + lines.count("\n", 0, doubt[0]), doubt[1])
        return lines

    def judge_first_keys(self) -> None:
        keys, self._first_keys = self._first_keys or [], None
        refuse_floats(keys, self._source.name)
        kinds = RECORDS if len(keys) > 1 else RECORDS[:2]
        if self._options.sizes:  # tabs separate these fields, so a comma is part of the key
            kinds = [(r".*\t", ROWS_OF_TABLE)]
        refuse_records(keys, kinds, self._source.name)


def read_blocks(source: Input, options: Namespace) -> Iterator[str]:
    """Yield whole lines of keys as soon as they arrive."""
    checker = _Checker(source, options)
    for first, lines in _decode_blocks(source, options):
        yield checker.checked(first, lines)
    checker.judge_first_keys()


def _sized_batch(
    source: Input, first: int, lines: list[str], checker: _Checker, reader: Sizes
) -> Batch:
    rows = []
    for number, line in enumerate(lines, first):
        key, tab, size = line.rstrip(SPACES).rpartition("\t")
        if size and not tab and "\t" not in line:
            problem = HAS_NUL if "\0" in line else f"{_NEEDS_SIZE}, not {line[:60]!r}"
            raise source.bad_line(number, problem)
        rows.append((key, size) if tab else (size, ""))
    keys = checker.checked(first, "\n".join([key for key, _ in rows])).split("\n")
    filled = [at for at, (key, size) in enumerate(rows) if key or size]
    sizes = reader.read(
        [rows[at][1].strip('"') for at in filled],
        lambda index, problem: source.bad_line(first + filled[index], problem),
    )
    column = [keys[at] or None for at in filled]  # an empty key is null, as in a table
    if None not in sizes:
        return Batch([column], sizes)
    missing = sum(size is None for key, size in zip(column, sizes, strict=True) if key)
    return Batch([column], [size or 0.0 for size in sizes], missing)


def read_lines(source: Input, options: Namespace) -> Iterator[Batch]:
    """Read a key from each line, or with --sizes a key, a tab and a size."""
    if not options.sizes:
        for lines in read_blocks(source, options):
            yield Batch([list(filter(None, lines.split("\n")))])
        return
    checker, sizes = _Checker(source, options), Sizes(options.decimal, points_may_group=False)
    for first, lines in _decode_blocks(source, options):
        if first == 1 and not options.verbatim and re.match(_TITLE, lines):
            raise source.bad_line(1, _IS_TITLE)
        yield _sized_batch(source, first, lines.split("\n"), checker, sizes)
    checker.judge_first_keys()
