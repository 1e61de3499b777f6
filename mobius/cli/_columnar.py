"""Opens a Parquet or Feather file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile
from typing import Any

from pyarrow import ipc, parquet  # type: ignore[import-untyped]

from mobius.cli._columns import ROWS_IN_BATCH, Table, pa
from mobius.cli._input import Input

_READ_SIZE = 1 << 20


def _seekable(source: Input, stack: ExitStack) -> Any:
    """The index is at the end, so a pipe or a compressed file is first copied out."""
    if source.file.seekable() and not source.compression:
        return source.file
    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
    copy.writelines(iter(partial(source.read, _READ_SIZE), b""))
    return copy


def open_parquet(source: Input, stack: ExitStack) -> Table:
    # With a buffer and no reading ahead, not even one row group is held whole.
    file = parquet.ParquetFile(
        _seekable(source, stack),
        buffer_size=_READ_SIZE,
        pre_buffer=False,
        arrow_extensions_enabled=True,
    )
    names = file.schema_arrow.names

    def read(indexes: list[int]) -> Iterator[Any]:
        wanted = [names[index] for index in indexes]
        source.bar.unit, done = "rows", 0
        for rows in file.iter_batches(ROWS_IN_BATCH, columns=wanted, use_threads=False):
            done += len(rows)
            source.bar.update(done, file.metadata.num_rows)
            yield pa.Table.from_batches([rows.select(wanted)])

    return Table(names, read)


def open_feather(source: Input, stack: ExitStack) -> Table:
    file = _seekable(source, stack)

    def read(indexes: list[int]) -> Iterator[Any]:
        options = ipc.IpcReadOptions(included_fields=indexes, use_threads=False)
        batches = ipc.open_file(file, options=options)
        source.bar.unit = "batches"
        for number in range(batches.num_record_batches):
            source.bar.update(number, batches.num_record_batches)
            yield pa.Table.from_batches([batches.get_batch(number)])

    return Table(ipc.open_file(file).schema.names, read)
