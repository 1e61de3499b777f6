"""Draws each member's load against its fair share."""

from __future__ import annotations

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mobius import analysis
from mobius._rings.base import Scheme
from mobius.plot._colours import PALETTE
from mobius.plot._rows import Rows
from mobius.plot._style import FONT_SIZE, axes, check_type, grey, ink, labels, largest_first

_OVER = PALETTE[1]


def balance(result: analysis.Balance | Scheme, *, ax: Axes | None = None) -> Axes:
    """Draw each member's load against its fair share, from a ring or its `analysis.balance`.

    The busiest is at the top, and those over their share are coloured. In a large fleet the busiest
    and the idlest are named.
    """
    if isinstance(result, Scheme):
        result = analysis.balance(result)
    check_type(result, analysis.Balance, "analysis.balance")
    ax = axes(ax)
    ratios = result.ratios
    ranking = largest_first(ratios)
    rows = Rows(ax, len(ranking), last=3)
    named = [ranking[place] for place in rows.named]
    # A level fleet needs another digit, or every bar would read 1.00.
    digits = 3 if result.peak - result.trough < 0.1 else 2

    def is_over(ratio: float) -> bool:
        return round(ratio, digits) > 1  # so that the colour agrees with the printed ratio

    widths = [ratios[name] for name in named]
    colours = [_OVER if is_over(ratio) else grey(ax, 0.3) for ratio in widths]
    ax.barh(rows.y, widths, height=0.7, color=colours)
    everyone = [ratios[name] for name in ranking]
    rows.draw_band(everyone)
    rows.draw_band([ratio if is_over(ratio) else 0 for ratio in everyone], _OVER)
    rows.label_left(list(labels(named, ranking, rows.longest_label).values()))
    rows.label_right([f"{ratios[name]:.{digits}f}" for name in named])

    ax.axvline(1, color=ink(), linestyle="--", linewidth=1, label="fair share")
    alone = [result.ring.ratios[name] for name in named] if result.ring else []
    if alone:
        marks = {"markersize": 5, "markeredgecolor": grey(ax, 0), "markeredgewidth": 0.7}
        ax.plot(alone, rows.y, "D", color=ink(), label="ring alone", **marks)  # type: ignore[arg-type]
    if result.least_peak and result.least_peak > 1:
        ax.axvline(result.least_peak, color=ink(), linestyle=":", label=f"hottest {result._unit}")
    ax.set_xlim(0, 1.03 * max(result.peak, 1, *alone))
    ax.set_xlabel("load / fair share")
    handles = [Patch(color=_OVER, label="over its share")] if is_over(result.peak) else []
    ax.legend(
        handles=[*handles, *ax.get_legend_handles_labels()[0]],
        frameon=False,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=4,
        fontsize=FONT_SIZE,
        borderaxespad=0,
        borderpad=0.2,
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.5,
    )
    ax.set_title(
        f"Peak {result.peak:.{digits}f}, trough {result.trough:.{digits}f}, cv {result.cv:.3f}",
        pad=20,
    )
    return ax
