"""Draws a ring's vnodes or slots around a circle, and the way of one key to its members."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from mobius import EmptyRingError
from mobius._keys.key import Key
from mobius._rings.base import OrderedScheme, Scheme
from mobius._util.numbers import whole_number
from mobius._util.text import counted, natural_order
from mobius.analysis._result import percent
from mobius.plot._circles import MOST_NUMBERED_SLOTS, Arc, VnodeCircle, slot_arcs
from mobius.plot._colours import PALETTE, colours_of
from mobius.plot._style import FONT_SIZE, axes, grey, ink, label, labels, largest_first, panel_size

_INNER, _OUTER = 0.84, 1.0
_MOST_DOTS = 150
_MOST_IN_ORDER = 10
_COLOURED_OF_MANY = 5
_SAMPLED = " (a sample is drawn)"
_STRIP = 0.56
"""Half the length of the line on which a walk is unrolled."""
_LEGEND_LINE = 14
"""In points."""


def _at(turn: Any, radius: float) -> Any:
    """Return the point or points at a fraction of a turn, clockwise from the top."""
    return radius * np.stack([np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn)], axis=-1)


def _write(ax: Axes, place: Any, text: str, size: float = FONT_SIZE, **style: Any) -> None:
    """Write in or around the circle, in smaller letters if the panel is small."""
    width, height = panel_size(ax)
    size *= max(0.6, min(1, width / 480, height / 300))
    ax.text(place[0], place[1], text, ha="center", va="center", fontsize=size, **style)


def _draw_arcs(ax: Axes, arcs: list[Arc], colours: dict[str, str]) -> None:
    wedges, fills = [], []
    greys = grey(ax, 0.18), grey(ax, 0.28)
    for number, (start, end, owner) in enumerate(arcs):
        turns = np.linspace(start, end, 2 + math.ceil(200 * abs(end - start)))
        wedges.append(np.concatenate([_at(turns, _OUTER), _at(turns[::-1], _INNER)]))
        fills.append(colours.get(owner, greys[number % 2]))
    edges, width = (grey(ax, 0), 1) if len(arcs) <= _MOST_DOTS else ("face", 0.2)
    ax.add_collection(PolyCollection(wedges, facecolors=fills, edgecolors=edges, linewidths=width))


def _draw_vnodes(ax: Axes, circle: VnodeCircle, colours: dict[str, str]) -> None:
    """Put a dot at each vnode of the coloured members, unless that would make a solid line."""
    shown = [index for index, owner in enumerate(circle.owners) if owner in colours]
    if len(shown) <= 2 * _MOST_DOTS:
        turns = np.array([circle.turn(circle.positions[index]) for index in shown])
        x, y = _at(turns, _OUTER + 0.04).T
        fills = [colours[circle.owners[index]] for index in shown]
        ax.scatter(x, y, s=20 if len(shown) <= _MOST_DOTS else 6, c=fills, linewidths=0)


def _draw_mark(ax: Axes, turn: float, *, is_key: bool, reach: float = _OUTER + 0.08) -> None:
    ends = [_at(turn, radius) for radius in (_INNER - 0.08, reach)]
    ax.plot(*np.transpose(ends), color=ink(), linewidth=2 if is_key else 0.6)
    if is_key:
        _write(ax, _at(turn, _OUTER + 0.21), "key")


def _draw_arrow(ax: Axes, start: float, length: float) -> None:
    """Show the walk inside the ring, if it is long enough to see."""
    if abs(length) > 0.02:
        way = _at(np.linspace(start, start + length, 100), _INNER - 0.05)
        ax.plot(*way.T, color=ink(), linewidth=1.2)
        head = {"arrowstyle": "-|>", "color": ink(), "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", tuple(way[-1]), tuple(way[-3]), arrowprops=head)


def _draw_walk(
    ax: Axes, circle: VnodeCircle, key: Key, order: list[str], colours: dict[str, str]
) -> str:
    """Mark the key on the ring, unroll its walk in the middle, and return a caption for it."""
    steps, probes = circle.walk(key, order), circle.probes(key)
    start, length = steps[0].origin, steps[-1].distance
    for turn in map(circle.turn, probes):
        _draw_mark(ax, turn, is_key=turn == start)
    if len(probes) == 1:
        _draw_arrow(ax, start, circle.direction * length)

    places = [-_STRIP + 1.85 * _STRIP * step.distance / (length or 1) for step in steps]
    owners = [step.owner for step in steps]
    line = {"arrowstyle": "|-|,widthA=0.4,widthB=0", "color": ink(), "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", (_STRIP, 0.1), (-_STRIP, 0.1), arrowprops=line, zorder=1)
    ax.plot(_STRIP, 0.1, ">", color=ink(), markersize=5)
    fills = [colours.get(owner, grey(ax)) for owner in owners]
    ax.scatter(places, [0.1] * len(places), s=45, c=fills, edgecolors=grey(ax, 0), linewidths=0.5)
    for number, name in enumerate(order):
        # Odd numbers go above and even ones below, so that close neighbours stay apart.
        place = places[owners.index(name)], 0.1 + 0.085 * (-1) ** number
        _write(ax, place, str(number + 1), weight="bold")
    if len(probes) > 1:
        return f"has {len(probes)} probes"
    return "walks clockwise" if circle.direction > 0 else "walks anticlockwise"


def _draw_order(
    ax: Axes, top: float, order: list[str], fleet: list[str], colours: dict[str, str]
) -> None:
    short = labels(order, fleet, 17)
    spacing = min(0.14, (top + 0.64) / len(order))
    for number, name in enumerate(order):
        box = {"facecolor": colours[name], "alpha": 0.35, "linewidth": 0, "pad": 1}
        text = f"{number + 1}. {short[name]}"
        _write(ax, (0, top - number * spacing), text, min(10, 95 * spacing), bbox=box)


def _draw_legend(ax: Axes, shares: dict[str, float], colours: dict[str, str]) -> None:
    short = labels(colours, shares)
    entries = [
        (colours[name], f"{short[name]}  {percent(shares[name])}")
        for name in sorted(colours, key=natural_order)
    ]
    if others := [share for name, share in shares.items() if name not in colours]:
        entries.append((grey(ax, 0.23), f"{counted(len(others), 'other')}  {percent(sum(others))}"))
    legend = ax.legend(
        [Patch(color=colour) for colour, _ in entries],
        [""] * len(entries),
        frameon=False,
        loc="center left",
        bbox_to_anchor=(1.3, 0),
        bbox_transform=ax.transData,
        fontsize=FONT_SIZE,
        handlelength=1,
        alignment="left",
        title="share of the keys",
    )
    # Set afterwards, since a legend hides a label that starts with an underscore.
    for text, (_, words) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(words)


def _show_vnodes(
    ax: Axes, ring: Scheme, key: Key | None, order: list[str], colours: dict[str, str]
) -> tuple[str, str]:
    """Return what the circle holds, and what the key does."""
    circle = VnodeCircle(ring)
    _draw_arcs(ax, circle.arcs(), colours)
    _draw_vnodes(ax, circle, colours)
    caption = "" if key is None else _draw_walk(ax, circle, key, order, colours)
    return counted(len(circle.positions), "vnode") + _SAMPLED * circle.is_sampled, caption


def _show_slots(
    ax: Axes, ring: Any, key: Key | None, order: list[str], colours: dict[str, str]
) -> tuple[str, str]:
    """Return what the circle holds, and what the key does."""
    count = ring.slots
    arcs, is_sampled = slot_arcs(ring.slot_owners())
    numbered = range(count) if count <= MOST_NUMBERED_SLOTS else ()
    caption = ""
    if key is not None:
        slot = ring.slot(key)
        turn = (slot + 0.5) / count
        if is_sampled:
            under_key = int(turn * len(arcs))
            arcs[under_key] = arcs[under_key]._replace(owner=order[0])
        _draw_mark(ax, turn, is_key=True, reach=_OUTER + (0 if numbered else 0.08))
        caption = f"is in slot {slot:,}"
    _draw_arcs(ax, arcs, colours)
    for slot in numbered:
        size = FONT_SIZE if count <= 32 else FONT_SIZE - 2
        _write(ax, _at((slot + 0.5) / count, _OUTER + 0.07), str(slot), size)
    return counted(count, "slot") + _SAMPLED * is_sampled, caption


def ring(ring: Scheme, key: Key | None = None, *, n: int = 3, ax: Axes | None = None) -> Axes:
    """Draw the arcs of a Ring, or the slots of a SlotRing or SlotMap, in their owners' colours.

    With a key, show where it falls and its first `n` members, up to 10. In a large fleet, only
    those members have a colour, or without a key the members with the largest shares.
    """
    if not isinstance(ring, Scheme) or not (ring._rules.has_vnodes or ring._rules.has_slot_table):
        raise TypeError(
            f"only a Ring, SlotRing or SlotMap makes a circle, not {type(ring).__name__}: "
            "use plot.balance"
        )
    if whole_number(n, "n") > _MOST_IN_ORDER:
        raise ValueError(f"n can be at most {_MOST_IN_ORDER}, so that the names fit in the circle")
    ring = ring.copy()
    rules, shares = ring._rules, ring.shares()
    if not any(shares.values()):
        raise EmptyRingError("there is nothing to draw: no member has a weight above 0")
    order: list[str] = []
    if key is not None:
        order = ring.ordered(key, n) if isinstance(ring, OrderedScheme) else [ring.owner(key)]

    ax = axes(ax)
    named = list(shares)
    if len(named) > min(len(PALETTE), panel_size(ax)[1] / _LEGEND_LINE - 4):
        named = order or largest_first(shares)[:_COLOURED_OF_MANY]
    colours = colours_of(ax, shares, named, distinct=True)
    show = _show_vnodes if rules.has_vnodes else _show_slots
    contents, caption = show(ax, ring, key, order, colours)
    if key is not None:
        top = 0.46 if rules.has_vnodes else 0.3
        _write(ax, (0, top), label(str(key), 17), 11, weight="bold")
        _write(ax, (0, top - 0.13), caption)
        _draw_order(ax, -0.16 if rules.has_vnodes else 0, order, list(shares), colours)
    _draw_legend(ax, shares, colours)
    ax.set(xlim=(-1.3, 2.9), ylim=(-1.27, 1.27), aspect="equal")
    ax.set_axis_off()
    ax.set_title(f"{counted(len(shares), 'member')}, {contents}")
    return ax
