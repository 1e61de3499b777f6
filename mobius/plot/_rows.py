"""Lays out a ranking as rows. Where not all fit, the middle of it shares one grey band."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from mobius._util.text import counted
from mobius.plot._style import FONT_SIZE, LONGEST_LABEL, grey, panel_size

# In points. The margins hold the title, the legend and the horizontal axis.
_MARGINS, _LEAST_ROW, _EASY_ROW = 85, 9, 14
_BAND_ROWS = 3
_FEWEST_ROWS = 7


class Rows:
    """Rows run down from y = 0, one unit apart.

    named: the places in the ranking that get a row of their own.
    y: where each of those rows is.
    longest_label: the characters that a label may have in a panel of this width.
    """

    def __init__(self, ax: Axes, count: int, *, last: int = 0, also: int | None = None) -> None:
        """Name the first places, the `last` few, and the place `also` wherever it stands."""
        self._ax = ax
        width, height = panel_size(ax)
        self.longest_label = max(12, min(LONGEST_LABEL, int(width / 17)))
        self.named = list(range(count))
        self.y = list(range(count))
        self._banded: list[int] = []
        if count > max((height - _MARGINS) / _LEAST_ROW, _FEWEST_ROWS):
            room = max(int((height - _MARGINS) / _EASY_ROW), _FEWEST_ROWS) - _BAND_ROWS
            last = min(last, room // 4)
            first = list(range(room - last))
            if also is not None and also > first[-1]:
                first[-1] = also
            self.named = first + list(range(count - last, count))
            self.y = [row + _BAND_ROWS * (row >= len(first)) for row in range(room)]
            self._banded = sorted(set(range(count)) - set(self.named))
            self._band_top = len(first) - 0.4
        self._count = len(self.named) + _BAND_ROWS * bool(self._banded)
        self._font_size = min(FONT_SIZE, 0.85 * max(height - _MARGINS, 60) / self._count)
        ax.set_ylim(self._count - 0.4, -0.6)
        ax.grid(visible=False, axis="y")

    def draw_band(self, values: Sequence[float], colour: str | None = None) -> None:
        """Draw the values of the places that have no row, each as a thin slice of the band."""
        if self._banded:
            edges = self._band_top + np.linspace(0, _BAND_ROWS - 0.2, len(self._banded) + 1)
            banded = [values[place] for place in self._banded]
            self._ax.stairs(
                banded,
                edges,
                orientation="horizontal",
                fill=True,
                color=colour or grey(self._ax, 0.3),
            )

    def label_left(self, texts: Sequence[str]) -> None:
        y: list[float] = list(self.y)
        if self._banded:
            y.append(self._band_top + _BAND_ROWS / 2 - 0.1)
            texts = [*texts, counted(len(self._banded), "other")]
        self._ax.set_yticks(y, texts, fontsize=self._font_size)
        self._ax.tick_params(axis="y", length=0)

    def label_right(self, texts: Sequence[str], heading: str = "", offset: float = 4) -> float:
        """Write a column to the right of the axes, and return the offset for a further one."""
        placed = [(text, (1, y), "center") for text, y in zip(texts, self.y, strict=True)]
        written = [
            self._ax.annotate(
                text,
                place,
                (offset, 0),
                xycoords=("axes fraction", "data"),
                textcoords="offset points",
                va=alignment,
                fontsize=self._font_size,
                annotation_clip=False,
            )
            for text, place, alignment in [*placed, (heading, (1, -0.6), "bottom")]
        ]
        written[-1].set_fontweight("bold")
        widest = max(text.get_window_extent().width for text in written)
        return offset + widest * 72 / self._ax.figure.dpi + 8
