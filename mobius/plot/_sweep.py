"""Draws imbalance against the number of vnodes, as measured and in theory."""

from __future__ import annotations

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from mobius import analysis
from mobius._util.text import counted
from mobius.plot._colours import PALETTE
from mobius.plot._style import axes, check_type, grey

_BAR_POINTS = 5
_CLUSTER_POINTS = 24


def sweep(result: analysis.Sweep, *, ax: Axes | None = None) -> Axes:
    """Draw the imbalance that `analysis.sweep` measured, its spread, and theory's curve."""
    check_type(result, analysis.Sweep, "analysis.sweep")
    if result.members == 1:
        raise ValueError("there is nothing to draw: one member always has its fair share")
    ax = axes(ax)
    handles = []
    settings = sorted(set(result["probes"]))
    bars = 2 * len(settings)
    step = min(_BAR_POINTS, _CLUSTER_POINTS / bars)
    for number, probes in enumerate(settings):
        rows = sorted(row for row in result if row.probes == probes)
        colour = PALETTE[number % len(PALETTE)]
        vnodes = [row.vnodes / result.members for row in rows]
        name = counted(probes, "probe")
        bar: dict[str, Any] = {"color": colour, "alpha": 0.35, "linewidth": step}
        dots = ax.plot(vnodes, [row.cv for row in rows], "o", color=colour, label=name)
        handles += dots
        of_cv: list[Artist] = [
            *dots,
            *ax.plot(vnodes, [row.expected_cv for row in rows], color=colour, linewidth=1.2),
            ax.vlines(vnodes, [row.cv_5 for row in rows], [row.cv_95 for row in rows], **bar),
        ]
        lows, highs = [row.peak_5 - 1 for row in rows], [row.peak_95 - 1 for row in rows]
        of_peak: list[Artist] = [
            *ax.plot(vnodes, [row.peak - 1 for row in rows], "^:", color=colour, fillstyle="none"),
            ax.vlines(vnodes, lows, highs, **bar),
        ]
        # The bars of one setting stand side by side, or they would hide each other.
        for place, artists in enumerate((of_cv, of_peak), 2 * number):
            inches = (place - (bars - 1) / 2) * step / 72
            aside = ax.transData + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
            for artist in artists:
                artist.set_transform(aside)
    plain = grey(ax, 0.6)
    handles += [
        Line2D([], [], color=plain, marker="o", linestyle="", label="cv, measured"),
        Line2D([], [], color=plain, label="cv, in theory"),
        Line2D([], [], color=plain, marker="^", linestyle=":", fillstyle="none", label="peak - 1"),
        Line2D([], [], color=plain, alpha=0.35, linewidth=5, label="90% of the rings"),
    ]
    ax.set(xscale="log", yscale="log", xlabel="vnodes for each member", ylabel="imbalance")
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.12g}"))
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_minor_formatter(NullFormatter())
    ax.grid(color=grey(ax, 0.2), linewidth=0.5)
    ax.legend(handles=handles, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_title(f"{result.members:,} members, {counted(result.trials, 'ring')} for each point")
    return ax
