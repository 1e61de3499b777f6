"""Prints results to standard output, as lines of tab-separated fields or as JSON."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Mapping

from mobius._util.text import counted


def check_fields(fields: Iterable[str], what: str, separators: str = "\t\n\r") -> None:
    """Refuse text that would be mistaken for the end of a field or a line."""
    fields = list(fields)
    for separator in filter("".join(fields).__contains__, separators):
        field = next(field for field in fields if separator in field)
        raise ValueError(f"{what} {field!r} would break up a line of output: use --json")


def missing_sizes_note(rows: int) -> str:
    return f"{counted(rows, 'row')} had no size, and counted as 0."


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.write("\n".join([*lines, ""]))
    sys.stdout.flush()


def print_records(records: Iterable[Mapping[str, object]]) -> None:
    """Print one JSON object on each line."""
    print_lines(map(json.dumps, records))


def print_object(fields: Mapping[str, object]) -> None:
    """Print one JSON object. A value that is an iterator becomes an array, a row at a time."""
    write = sys.stdout.write
    write("{")
    for place, (name, value) in enumerate(fields.items()):
        write(f"{', ' if place else ''}{json.dumps(name)}: ")
        if isinstance(value, Iterator):
            write("[")
            for number, row in enumerate(value):
                write(f"{', ' if number else ''}{json.dumps(row)}")
            write("]")
        else:
            write(json.dumps(value))
    write("}\n")
