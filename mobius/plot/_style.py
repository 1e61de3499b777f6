"""Axes, labels and neutral colours for every picture. They follow matplotlib's current style."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb, to_rgba

from mobius._util.text import natural_order, shortened, shortened_apart

FONT_SIZE = 9
LONGEST_LABEL = 24


def ink() -> str:
    """Return the colour of text, which shows on a light style and on a dark one."""
    return to_hex(rcParams["text.color"])


def grey(ax: Axes, strength: float = 0.4) -> str:
    """Return a colour between the background, at 0, and the ink, at 1."""
    front = to_rgb(ink())
    *back, opacity = to_rgba(ax.figure.get_facecolor())
    if not opacity:
        back = [1 - part for part in front]
    red, green, blue = (b + strength * (f - b) for f, b in zip(front, back, strict=True))
    return to_hex((red, green, blue))


def label(text: str, most: int) -> str:
    """Shorten users' text, and escape it so that matplotlib does not typeset it as mathematics."""
    return _literal(shortened(text, most))


def labels(names: Iterable[str], among: Iterable[str], most: int = LONGEST_LABEL) -> dict[str, str]:
    """Return a distinct label for each name, which keeps what sets it apart in its fleet."""
    return {name: _literal(form) for name, form in shortened_apart(names, among, most).items()}


def _literal(text: str) -> str:
    return text.replace("$", r"\$")


def largest_first(amounts: Mapping[str, float]) -> list[str]:
    """Return the names by falling amount. Amounts that are as good as equal go in natural order."""
    return sorted(amounts, key=lambda name: (-float(f"{amounts[name]:.9g}"), natural_order(name)))


def axes(ax: Axes | None, width: float = 8, height: float = 5) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # only now, since it starts a graphical backend

        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def panel_size(ax: Axes) -> tuple[float, float]:
    """Return the width and height in points that the axes have, with their title and labels."""
    spec, box = ax.get_subplotspec(), ax.figure.bbox
    width, height = ax.get_position(original=True).size
    if spec and spec == spec.get_topmost_subplotspec():
        # A layout engine moves the axes only when it draws, so go by their cells in the grid.
        grid = spec.get_gridspec()
        widths, heights = np.array(grid.get_width_ratios()), np.array(grid.get_height_ratios())
        width = widths[spec.colspan].sum() / widths.sum()
        height = heights[spec.rowspan].sum() / heights.sum()
    scale = 72 / ax.figure.dpi
    return width * box.width * scale, height * box.height * scale


def check_type(given: object, wanted: type, maker: str) -> None:
    if not isinstance(given, wanted):
        raise TypeError(f"this picture needs the result of {maker}, not {type(given).__name__}")
