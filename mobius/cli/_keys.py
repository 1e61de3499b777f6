"""Gives the subcommands their keys, from arguments, lines, tables or folders, a batch at a time."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Any, NoReturn

from mobius import joined
from mobius.cli._batches import Batch, as_list, refusing_totals
from mobius.cli._input import extension_of, import_pyarrow, open_input
from mobius.cli._lines import read_lines

_TABLE_EXTENSIONS = (".csv", ".tsv", ".parquet", ".feather", ".arrow")
_VERSION_LOGS = ("_delta_log", "metadata/*.metadata.json", ".hoodie")


def _is_folder(path: str) -> bool:
    return path != "-" and os.path.isdir(path)


def is_table(path: str, options: Namespace) -> bool:
    extension = extension_of(path)
    if options.key_columns or options.columns or options.size_column is not None:
        return True
    return extension == ".parquet" or (
        not options.sizes and (extension in _TABLE_EXTENSIONS or _is_folder(path))
    )


def has_sizes(options: Namespace) -> bool:
    return bool(options.sizes) or options.size_column is not None


def _is_shown(name: str) -> bool:
    """Spark and Hadoop start their work files with "_". A partition such as _id=7 is not one."""
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


def _fail(error: OSError) -> NoReturn:
    raise error


def _files_in(folder: str) -> list[str]:
    """Return every file that is not hidden or empty.

    Arrow's FileSelector would go round a loop of links, and list the same files many times.
    """
    files: list[str] = []
    seen: dict[Path, str] = {}
    checked: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=_fail, followlinks=True):
        folders[:] = sorted(filter(_is_shown, folders))
        paths = [os.path.join(parent, name) for name in sorted(filter(_is_shown, names))]
        for path in (parent, *paths):
            if (other := seen.setdefault(Path(path).resolve(), path)) != path:
                raise ValueError(
                    f"{path} is {other} again, through a link, so its rows would count twice: "
                    "pass the files or folders one by one"
                )
        real = Path(parent).resolve()
        for above in {real, *real.parents} - checked:
            checked.add(above)
            if any(any(above.glob(pattern)) for pattern in _VERSION_LOGS):
                raise ValueError(
                    f"{above} is a Delta, Iceberg or Hudi table, whose files include rows that "
                    "were deleted or rewritten: export it as plain Parquet first"
                )
        files += filter(os.path.getsize, paths)
    if not files:
        raise ValueError(f"{folder} is a folder with no file to read in it")
    return files


def _read_file(path: str, options: Namespace, *, table: bool, streaming: bool) -> Iterator[Batch]:
    with open_input(path, streaming=streaming) as source:
        if table:
            import_pyarrow()  # whose error names the extra
            from mobius.cli._tables import read_table

            batches = read_table(source, path, options)
        else:
            batches = read_lines(source, options)
        yield from batches if options.verbatim else refusing_totals(batches, source.name)


def _read_files(options: Namespace, *, streaming: bool) -> Iterator[Batch]:
    """Make one pass, and leave in `options.missing_sizes` how many rows had no size."""
    missing = 0
    for given in options.key_files or ["-"]:
        table = is_table(given, options)
        for path in _files_in(given) if _is_folder(given) else [given]:
            for batch in _read_file(path, options, table=table, streaming=streaming):
                missing += batch.missing_sizes
                yield batch
    options.missing_sizes = missing


def read_columns(options: Namespace) -> Iterator[tuple[Any, Any]]:
    """Yield a column of keys, which may have nulls, and a column of sizes or None."""
    for columns, sizes, _, _ in _read_files(options, streaming=False):
        several = len(columns) > 1
        yield joined(*columns, separator=options.join_with) if several else columns[0], sizes


def _as_text(column: Any) -> list[Any]:
    """Spell a column's keys as they are hashed. Nulls stay None."""
    if isinstance(column, list):
        return column
    if column.type == "large_string":
        return as_list(column)
    try:
        return [
            key if key is None else key.decode() if isinstance(key, bytes) else str(key)
            for key in column.to_pylist()
        ]
    except UnicodeDecodeError as error:
        raise ValueError(f"key {error.object!r} is not UTF-8, so it cannot be printed") from None


def read_rows(options: Namespace) -> Iterator[tuple[list[str], Any, Any]]:
    """Yield keys to print, their sizes and their labels. Rows that have no key are left out.

    The last two are lists, or None if they were not asked for. A label is text, or None.
    """
    if options.listed_keys:
        yield options.listed_keys, None, None
        return
    for columns, sizes, _, labels in _read_files(options, streaming=True):
        keys, *others = map(_as_text, columns)
        if others:
            keys = list(joined(keys, *others, separator=options.join_with))
        kept = [key is not None for key in keys]
        yield (
            list(compress(keys, kept)),
            None if sizes is None else list(compress(as_list(sizes), kept)),
            None if labels is None else list(compress(_as_text(labels), kept)),
        )


def read_texts(options: Namespace) -> Iterator[tuple[list[str], list[float] | None]]:
    """Yield keys to print, with their sizes or None."""
    return ((keys, sizes) for keys, sizes, _ in read_rows(options))
