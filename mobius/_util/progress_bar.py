"""A progress bar on standard error, for work that turns out long."""

from __future__ import annotations

import sys
import time

QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_DRAWS = 0.1
_CELLS = 30


class ProgressBar:
    """Draws only on a terminal, and wipes itself when its `with` block ends."""

    def __init__(self, unit: str, *, wanted: bool = True) -> None:
        self.unit = unit
        self._visible = wanted and sys.stderr is not None and sys.stderr.isatty()
        self._next_draw = time.monotonic() + QUIET_SECONDS
        self._width = 0

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._width:
            self._draw("")

    def update(self, done: int, total: int) -> None:
        """Show how far the work is. A `total` of 0 means that nobody knows."""
        if not self._visible or time.monotonic() < self._next_draw:
            return
        self._next_draw = time.monotonic() + _SECONDS_BETWEEN_DRAWS
        line = f"{done:,} {self.unit}"
        if total:
            fraction = min(done / total, 1)
            line = f"[{'#' * int(_CELLS * fraction):-<{_CELLS}}] {fraction:4.0%}  {line}"
        self._draw(line)

    def _draw(self, line: str) -> None:
        print(f"\r{line:<{self._width}}", end="\r", file=sys.stderr, flush=True)
        self._width = len(line)
