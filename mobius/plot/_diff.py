"""Draws who gives keys to whom in a change, as ribbons."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from matplotlib.axes import Axes

from mobius import analysis
from mobius._util.text import counted
from mobius.analysis._result import percent
from mobius.plot._colours import colours_of
from mobius.plot._style import (
    FONT_SIZE,
    LONGEST_LABEL,
    axes,
    check_type,
    grey,
    labels,
    largest_first,
    panel_size,
)

# In points: the height of a label with its spacing, and of the title.
_LINE, _TITLE = 11, 35
_BAR_WIDTH = 0.025
_MOST_OF_MANY = 12


class _Side:
    """The givers or the takers, stacked from the largest down. The smallest share one bar, None."""

    def __init__(self, result: analysis.Diff, end: int, most_bars: int, gap: float) -> None:
        """`end` is 0 for the givers and 1 for the takers."""
        totals: dict[str, float] = defaultdict(float)
        for pair, fraction in result.transfers.items():
            totals[pair[end]] += fraction
        names = largest_first(totals)
        named = names if len(names) <= most_bars else names[: min(most_bars - 1, _MOST_OF_MANY)]
        self.others = len(names) - len(named)
        self.amounts: dict[str | None, float] = {name: totals[name] for name in named}
        if self.others:
            self.amounts[None] = sum(totals[name] for name in names[len(named) :])
        self.tops: dict[str | None, float] = {}
        top = (result.moved + gap * (len(self.amounts) - 1)) / 2
        for name, amount in self.amounts.items():
            self.tops[name] = top
            top -= amount + gap
        self._free = dict(self.tops)

    def bar_of(self, name: str) -> str | None:
        return name if name in self.amounts else None

    def take(self, bar: str | None, amount: float) -> float:
        """Return the top of the next free stretch of a bar."""
        self._free[bar] -= amount
        return self._free[bar] + amount

    def draw(
        self,
        ax: Axes,
        x: float,
        outward: int,
        colours: dict[str | None, str],
        short: dict[str, str],
    ) -> None:
        for name, amount in self.amounts.items():
            top, outer = self.tops[name], x + outward * _BAR_WIDTH
            ax.fill_between([x, outer], top - amount, top, color=colours[name], linewidth=0.6)
            text = counted(self.others, "other") if name is None else short[name]
            ax.text(
                outer + outward * _BAR_WIDTH,
                top - amount / 2,
                f"{text}  {percent(amount)}",
                ha="left" if outward > 0 else "right",
                va="center",
                fontsize=FONT_SIZE,
            )


def diff(result: analysis.Diff, *, ax: Axes | None = None) -> Axes:
    """Draw the transfers of `analysis.diff` as ribbons, from givers on the left to takers."""
    check_type(result, analysis.Diff, "analysis.diff")
    ax = axes(ax)
    ax.set_axis_off()
    if not result.moved:
        ax.set_title("Nothing moves")
        return ax
    width, height = panel_size(ax)
    lines = max((height - _TITLE) / _LINE, 5)
    # The gaps alone keep labels apart, however thin a bar is. They take at most 60% of the height.
    most_bars = int(0.6 * lines) + 1
    gap = result.moved / (0.4 * lines)
    givers, takers = (_Side(result, end, most_bars, gap) for end in (0, 1))
    named = [name for name in (*givers.amounts, *takers.amounts) if name is not None]
    fleet = set().union(*result._names)
    colours: dict[str | None, str] = {None: grey(ax)}
    colours.update(colours_of(ax, fleet, named).items())

    ribbons = {(giver, taker): 0.0 for giver in givers.amounts for taker in takers.amounts}
    for (source, target), fraction in result.transfers.items():
        ribbons[givers.bar_of(source), takers.bar_of(target)] += fraction

    # A ribbon has the colour of its end on the side with more bars, unless that end is grey.
    by_giver = len(givers.amounts) >= len(takers.amounts)
    x = np.linspace(0, 1, 50)
    eased = x * x * (3 - 2 * x)
    for (giver, taker), amount in ribbons.items():
        if amount:
            left, right = givers.take(giver, amount), takers.take(taker, amount)
            top = left + (right - left) * eased
            colour = colours[giver or taker if by_giver else taker or giver]
            ax.fill_between(x, top - amount, top, color=colour, alpha=0.6, linewidth=0)
    short = labels(named, fleet, max(12, min(LONGEST_LABEL, int(width / 22))))
    givers.draw(ax, 0, -1, colours, short)
    takers.draw(ax, 1, 1, colours, short)
    # Leave room inside the axes for the labels, at about 5.5 points a character.
    room = min((max(map(len, short.values())) + 9) * 5.5 / width, 0.36)
    margin = 2 * _BAR_WIDTH + room / (1 - 2 * room)
    ax.set_xlim(-margin, 1 + margin)
    # The limit keeps a lone ribbon from filling the whole panel.
    reach = max(1.05 * max(*givers.tops.values(), *takers.tops.values()), 0.8 * result.moved)
    ax.set_ylim(-reach, reach)
    ax.set_title(
        f"{percent(result.moved)} moves, from left to right (minimum {percent(result.minimum)})"
    )
    return ax
