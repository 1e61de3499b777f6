"""Draws how much each survivor's load grows when a member or a zone is down."""

from __future__ import annotations

import math

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from mobius import analysis
from mobius._rings.base import Scheme
from mobius._util.text import natural_order
from mobius.plot._colours import colours_of
from mobius.plot._rows import Rows
from mobius.plot._style import axes, check_type, grey, labels

_MOST_DOTS_IN_A_ROW = 300
_SWATCH = 0.025
"""The width of the patch of colour that starts a row, as a fraction of the axis."""


def _rise(growth: float) -> str:
    if growth == math.inf:
        return "was idle"
    return f"+{growth:,.0%}" if growth >= 0.1 else f"+{100 * growth:.2g}%"


def _most_growth_first(failure: analysis.Failure) -> tuple[object, ...]:
    return -float(f"{failure.growth:.9g}"), failure.kind, natural_order(failure.name)


def _dotted(failure: analysis.Failure) -> list[str]:
    """Return the survivors that get a dot: all, or even steps down from the one that grows most."""
    step = math.ceil(len(failure.growths) / _MOST_DOTS_IN_A_ROW) or 1
    return sorted(list(failure.growths)[::step], key=natural_order)


def _draw_survivors(
    ax: Axes, rows: Rows, named: list[analysis.Failure], fleet: list[str], edge: float
) -> None:
    """Put a dot for each survivor that inherits. Infinite growth is drawn at `edge`."""
    down = {each.name: y for each, y in zip(named, rows.y, strict=True) if each.kind == "member"}
    dotted = [_dotted(failure) for failure in named]
    colours = colours_of(ax, fleet, set(down).union(*dotted))
    size = 30 if len(fleet) <= 12 else 10 if len(fleet) <= 40 else 4
    x, y, fills, sizes = [], [], [], []
    for row, failure, heirs in zip(rows.y, named, dotted, strict=True):
        for place, name in enumerate(heirs):
            x.append(min(failure.growths[name], edge))
            # Spread over the row's height, so that survivors that grow alike stay apart.
            y.append(row + 0.6 * ((place + 0.5) / len(heirs) - 0.5))
            fills.append(colours[name])
            sizes.append(max(size, 30 * (name == failure.grows_most)))
    ax.scatter(x, y, s=sizes, c=fills, linewidths=0, zorder=3)
    # Each row starts with its member's colour, so the rows are also the legend of the dots.
    ax.barh(
        list(down.values()), -_SWATCH * edge, height=0.8, color=[colours[name] for name in down]
    )


def failures(result: analysis.Failures | Scheme, *, ax: Axes | None = None) -> Axes:
    """Draw what each failure does to the survivors, from a ring or its `analysis.failures`.

    A row is a failure, and a dot is the growth of one survivor's load. Beside each row are the
    peak that the failure leaves and the survivor that grows most.
    """
    if isinstance(result, Scheme):
        result = analysis.failures(result)
    check_type(result, analysis.Failures, "analysis.failures")
    everything = [*result.members.values(), *result.zones.values()]
    ranking = sorted((each for each in everything if each.peak is not None), key=_most_growth_first)
    if not ranking:
        raise ValueError("there is nothing to draw: every failure leaves nobody")
    ax = axes(ax)
    worst = max(ranking, key=lambda failure: failure.peak or 0)
    rows = Rows(ax, len(ranking), also=ranking.index(worst))
    named = [ranking[place] for place in rows.named]
    heirs = {name: None for failure in named for name in failure.growths}
    fleet = list(dict.fromkeys([*result.members, *heirs]))

    growths = [failure.growth or 0 for failure in ranking]
    drawn = [*growths, *(growth for failure in named for growth in failure.growths.values())]
    edge = max(filter(math.isfinite, drawn), default=0) * (1.15 if math.inf in drawn else 1) or 1
    lengths = [min(growth, edge) for growth in growths]
    ax.barh(rows.y, [lengths[place] for place in rows.named], height=0.8, color=grey(ax, 0.13))
    rows.draw_band(lengths)
    _draw_survivors(ax, rows, named, fleet, edge)

    # Names stand on both sides of the axes, so each gets less room than in other pictures.
    most = rows.longest_label - 4
    members = [each.name for each in named if each.kind == "member"]
    short = labels(members + [each.grows_most for each in named if each.grows_most], fleet, most)
    zones = labels(result.zones, result.zones, most)
    rows.label_left(
        [f"zone {zones[each.name]}" if each.kind == "zone" else short[each.name] for each in named]
    )
    offset = rows.label_right([f"{each.peak:.2f}" for each in named], "peak")
    growers = [
        f"{short[each.grows_most]}  {_rise(each.growth or 0)}" if each.grows_most else "nobody"
        for each in named
    ]
    rows.label_right(growers, "grows most", offset)

    ax.set_xlim(-_SWATCH * edge, 1.04 * edge)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:,.6g}%"))
    ax.spines["left"].set_visible(False)
    ax.set(xlabel="growth of each survivor's load", ylabel="down")
    ax.set_title(f"Peak {result.peak_before:.2f} now, {worst.peak:.2f} at worst", pad=16)
    return ax
