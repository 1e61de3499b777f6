"""Opens files and standard input, decompresses and decodes them, and shows the progress."""

from __future__ import annotations

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

from mobius._util.progress_bar import ProgressBar

LONGEST_LINE = 1 << 24
# A slot map of 2^24 slots, no two neighbours with one owner, is stored in about a fifth of this.
LARGEST_STORED = 1 << 30
NOT_UTF8 = "is not UTF-8: name the encoding, such as --encoding cp1252 or --encoding utf-16"

# How each kind of compressed file starts. The names are Arrow's, except xz, which it lacks.
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d(1AY&SY|\x17rE8P)",
    "zstd": rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
    "xz": rb"\xfd7zXZ\0",
}
_COMPRESSED_EXTENSIONS = (".gz", ".bz2", ".zst", ".lz4", ".xz")
_OLDEST_PYARROW = 21


def import_pyarrow() -> Any:
    with suppress(ImportError):
        pyarrow = import_module("pyarrow")
        if int(pyarrow.__version__.partition(".")[0]) >= _OLDEST_PYARROW:
            return pyarrow
    raise ImportError(
        f"reading tables and compressed files needs PyArrow {_OLDEST_PYARROW} or later: "
        "pip install 'mobius-ring[tables]'"
    )


def check_stored_size(path: str, size: int) -> None:
    if size > LARGEST_STORED:
        raise ValueError(f"{path}: a stored ring or plan can be at most 1 GiB, and this is larger")


@contextmanager
def stored_bytes(path: str) -> Iterator[bytes]:
    """Read a stored ring or plan, and put the file's name on any error in parsing it."""
    data = io.BytesIO()
    with open(path, "rb") as file:
        check_stored_size(path, os.fstat(file.fileno()).st_size)
        while piece := file.read(1 << 20):  # a pipe has no size to ask for
            data.write(piece)
            check_stored_size(path, data.tell())
    try:
        yield data.getvalue()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def extension_of(path: str) -> str:
    """Return ".csv" for log.csv and for LOG.CSV.gz."""
    stem, extension = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if extension in _COMPRESSED_EXTENSIONS else extension


class Input:
    """The bytes of a file, decompressed."""

    def __init__(self, path: str, file: io.BufferedReader, bar: ProgressBar) -> None:
        self.name = "standard input" if path == "-" else path
        self.extension = extension_of(path)
        self.file, self.bar = file, bar
        self._size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        self._done = 0
        self._peeked = b""
        self._stream: Any = file
        start = file.peek()
        self.compression = next(
            (name for name, magic in _COMPRESSIONS.items() if re.match(magic, start)), None
        )
        if self.compression == "xz":  # some builds of Python have no lzma, so it is loaded late
            self._stream = import_module("lzma").open(file)
        elif self.compression:
            self._stream = import_pyarrow().CompressedInputStream(file, self.compression)

    def peek(self, size: int) -> bytes:
        """Return the first bytes, which will be read again."""
        self._peeked = self.read(size)
        return self._peeked

    def read(self, size: int, *, wait: bool = True) -> bytes:
        """Return about `size` bytes, or without `wait` as many as a pipe has so far."""
        try:
            data: bytes = (self._stream.read if wait else self._stream.read1)(size)
        except Exception as error:  # each decompressor has its own
            how = f" as {self.compression}" if self.compression else ""
            raise ValueError(f"{self.name} cannot be read{how}: {error}") from None
        self._done = self.file.tell() if self._size else self._done + len(data)
        self.bar.update(self._done, self._size)
        data, self._peeked = self._peeked + data, b""
        return data

    def line_blocks(self, size: int, encoding: str | None, *, wait: bool = True) -> Iterator[bytes]:
        """Yield whole lines of UTF-8, with their line ends and without byte-order marks."""
        pieces: Iterator[bytes] = iter(partial(self.read, size, wait=wait), b"")
        if encoding is not None:
            pieces = map(str.encode, codecs.iterdecode(pieces, encoding))
        unfinished = bytearray()
        try:
            for piece in pieces:
                # A CR that ends the piece may be half of a CRLF.
                if end := piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1:
                    yield _unmarked(b"".join([unfinished, memoryview(piece)[:end]]))
                    unfinished.clear()
                unfinished += piece[end:]
                if len(unfinished) > LONGEST_LINE:
                    raise ValueError(
                        f"{self.name} has a line of over 16 MiB: put one key or row on each line"
                    )
        except UnicodeError as error:
            raise ValueError(f"{self.name} is not {encoding} ({error}): check --encoding") from None
        if unfinished:
            yield _unmarked(bytes(unfinished) + b"\n")

    def bad_line(self, number: int, problem: object) -> ValueError:
        return ValueError(f"line {number} of {self.name} {problem}")

    def bad_row(self, number: int, problem: object) -> ValueError:
        """Rows of a table are counted from 1, without the header and the empty ones."""
        return ValueError(f"data row {number} of {self.name} {problem}")


def _unmarked(lines: bytes) -> bytes:
    """Files that were joined each bring their byte-order mark."""
    # Looking for one byte is many times faster than looking for three.
    if b"\xef" in lines and codecs.BOM_UTF8 in lines:
        return re.sub(rb"(?<![^\r\n])(?:\xef\xbb\xbf)+", b"", lines)
    return lines


@contextmanager
def open_input(path: str, *, streaming: bool = False) -> Iterator[Input]:
    """Open a file, or standard input for "-".

    A `streaming` caller prints as it reads, so no bar is drawn among its lines on a terminal.
    """
    if path == "-" and sys.stdin is None:
        raise ValueError("standard input is closed, so there are no keys to read")
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        wanted = not (file.isatty() or (streaming and sys.stdout.isatty()))
        with ProgressBar("bytes", wanted=wanted) as bar:
            yield Input(path, file, bar)
