"""Works out what `plot.ring` draws: the arcs of a ring of vnodes or of slots, and a key's walk.

Places are in turns, clockwise from the top.
"""

from __future__ import annotations

import heapq
import random
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any, NamedTuple

from mobius._keys.key import Key

# With more arcs than this, the circle is cut into equal slices that each show one sample.
_MOST_ARCS = 2000
_SLICES = 1000
MOST_NUMBERED_SLOTS = 64


class Arc(NamedTuple):
    start: float
    end: float
    owner: str


class Step(NamedTuple):
    """A vnode that a walk meets, at `distance` from the probe that is at `origin`."""

    distance: float
    owner: str
    origin: float


class VnodeCircle:
    """Positions here grow in the direction that keys walk. `turn` converts them for drawing."""

    def __init__(self, ring: Any) -> None:
        self._ring = ring
        self._size = 1 << ring._rules.position_bits
        self.direction = -1 if ring._rules.anticlockwise else 1
        points = [(self._along(position), owner) for position, owner in ring.points()]
        points.sort(key=lambda point: point[0])
        self.positions = [position for position, _ in points]
        self.owners: list[str] = [owner for _, owner in points]
        self.is_sampled = len(points) > _MOST_ARCS

    def _along(self, position: int) -> int:
        return position if self.direction > 0 else self._size - 1 - position

    def turn(self, position: int) -> float:
        return float(self.direction * position / self._size)

    def arcs(self) -> list[Arc]:
        ends, owners = self.positions, self.owners
        if self.is_sampled:
            slices = [(number + 1) * self._size // _SLICES for number in range(_SLICES)]
            ends, owners = slices, [owners[bisect_left(ends, end) % len(ends)] for end in slices]
        edges = [self.turn(position) for position in (ends[-1] - self._size, *ends)]
        return list(map(Arc, edges, edges[1:], owners))

    def probes(self, key: Key) -> list[int]:
        return [self._along(position) for position in self._ring._probes(key)]

    def _steps_from(self, probe: int) -> Iterator[Step]:
        start, count = bisect_left(self.positions, probe), len(self.positions)
        for index in range(start, start + count):
            distance = (self.positions[index % count] - probe) % self._size
            yield Step(distance / self._size, self.owners[index % count], self.turn(probe))
        # In layouts where a key passes a vnode that it hits exactly, it meets that vnode last.
        yield Step(1, self.owners[start % count], self.turn(probe))

    def walk(self, key: Key, order: list[str]) -> list[Step]:
        """Return each vnode that a key meets until it has met all of `order`."""
        steps: list[Step] = []
        met = 0
        for step in heapq.merge(*map(self._steps_from, self.probes(key)), key=lambda each: each[0]):
            if steps or step.owner == order[0]:
                steps.append(step)
            met += step.owner == order[met]
            if met == len(order):
                break
        return steps


def slot_arcs(owners: list[str]) -> tuple[list[Arc], bool]:
    """Return the arcs of a table of slots, and whether they are only a sample of it."""
    count = len(owners)
    if count <= MOST_NUMBERED_SLOTS:
        return [Arc(i / count, (i + 1) / count, owner) for i, owner in enumerate(owners)], False
    arcs, start = [], 0
    for owner, run in islice(groupby(owners), _MOST_ARCS):
        end = start + sum(1 for _ in run)
        arcs.append(Arc(start / count, end / count, owner))
        start = end
    if start == count:
        return arcs, False
    # Even steps through a table that repeats, as after `split`, could meet one owner every time.
    draw = random.Random(0)
    sample = [owners[int((i + draw.random()) * count / _SLICES)] for i in range(_SLICES)]
    return [Arc(i / _SLICES, (i + 1) / _SLICES, owner) for i, owner in enumerate(sample)], True
