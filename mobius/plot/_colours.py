"""Gives each member a colour that it keeps from one picture to the next."""

from __future__ import annotations

import re
import zlib
from collections.abc import Collection, Iterable
from weakref import WeakKeyDictionary

from matplotlib.axes import Axes

from mobius._util.text import natural_order

# Ten hues, and then another shade of each. All show on white and on black.
PALETTE = (
    *("#2b7bba", "#f08c2e", "#2f9e5f", "#d9453f", "#8d6bbf"),
    *("#35b8c9", "#e377c2", "#b5a531", "#96684f", "#5a5fe0"),
    *("#7fb4e6", "#b85c00", "#86c75a", "#f2948a", "#c29ff0"),
    *("#12808a", "#b83280", "#74781c", "#d1a884", "#a53fd1"),
)
_NUMBER = re.compile(r"[0-9]+")
_given: WeakKeyDictionary[object, dict[str, str]] = WeakKeyDictionary()
"""For each figure, the colours that its members have been given so far."""


def _choices(name: str) -> tuple[str, ...]:
    """Return the palette, from the colour that a name prefers.

    Names that differ only by a count, such as cache-1 to cache-20, prefer different colours.
    """
    start = zlib.crc32(_NUMBER.sub("", name).encode(errors="replace"))
    start += sum(int(number[-2:]) for number in _NUMBER.findall(name))
    start %= len(PALETTE)
    return PALETTE[start:] + PALETTE[:start]


def colours_of(
    ax: Axes, fleet: Collection[str], shown: Iterable[str], *, distinct: bool = False
) -> dict[str, str]:
    """Return the colour of each member that is shown.

    A member keeps the colour that it has elsewhere in the figure, and otherwise its name decides.
    In a fleet no larger than the palette, a member whose colour is taken gets the next free one.
    With `distinct`, the same goes for those shown of a larger fleet.
    """
    given = _given.setdefault(ax.figure.figure, {})
    shown = list(shown)
    apart = fleet if len(fleet) <= len(PALETTE) else shown if distinct else ()
    taken = {given[name] for name in apart if name in given}
    newcomers = sorted((name for name in apart if name not in given), key=natural_order)
    # Preferred colours are handed out first, so that one clash does not cause others.
    for most_tries in 1, len(PALETTE):
        for name in newcomers:
            free = [colour for colour in _choices(name)[:most_tries] if colour not in taken]
            if free and name not in given:
                given[name] = free[0]
                taken.add(free[0])
    return {name: given.get(name) or given.setdefault(name, _choices(name)[0]) for name in shown}
