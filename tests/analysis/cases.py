"""Awkward fleets, real keys, and the plain counts that each figure is checked against."""

import functools
import math
from array import array
from collections import Counter

import pytest
from support import FOREIGN_RING_LAYOUTS, KINDS, WITHOUT_ORDER, WITHOUT_WEIGHTS, make, names

from mobius import Member, SlotMap

ARC_KINDS = ["xxh3", "seeded", "tagged", *FOREIGN_RING_LAYOUTS]
every_arc_kind = pytest.mark.parametrize("kind", ARC_KINDS)
every_kind_with_order = pytest.mark.parametrize(
    "kind", [kind for kind in KINDS if kind not in WITHOUT_ORDER]
)


def awkward(kind):
    """Weights, weight 0, a shared placement key and uneven zones, as far as the kind has them."""
    if kind in WITHOUT_ORDER:
        return make(kind)
    weights = [1] * 7 if kind in WITHOUT_WEIGHTS else [1, 3, 1, 2, 0, 1, 1]
    keys = ["cache-0", None, None, None, None, "cache-0", None]
    zones = ["east", "east", "east", "west", "west", "north", None]
    return make(kind, list(map(Member, names(7), keys, weights, zones)))


def changed(ring):
    """One member leaves, one joins and, where there are weights, one gets heavier."""
    if isinstance(ring, SlotMap):
        return ring.split(11).rebalanced([*names(6), "new", "newer"])
    after = ring.copy()
    after.remove("cache-6")
    after.add("new")
    after.add("newer")
    if ring.members["cache-1"].weight > 1:
        after.set_weight("cache-2", 2)
    return after


@functools.cache
def many_keys(count=2_000_000):
    """Integers that even a weak hash scatters."""
    return array("Q", (number * 0x9E3779B97F4A7C15 % 2**64 for number in range(count)))


def assert_agrees(fractions, counts, total, *, also_sampled=math.inf):
    """Each count is within five standard errors of what its fraction predicts."""
    assert {name for name, count in counts.items() if count > 20} <= set(fractions)
    for name, fraction in fractions.items():
        error = math.sqrt(fraction * abs(1 - fraction) * (1 / total + 1 / also_sampled))
        assert counts.get(name, 0) / total == pytest.approx(fraction, abs=5 * error + 2 / total)


def copies_to_make(before, after, key, replicas):
    """The (source, target) of each copy, worked out from `replicas` alone."""
    old, new = (
        ring.replicas(key, replicas) if replicas > 1 else [ring.get(key)]
        for ring in (before, after)
    )
    leaving = [name for name in old if name not in new] + [old[0]] * len(new)
    return list(zip(leaving, [name for name in new if name not in old], strict=False))


def count_moves(before, after, keys):
    old, new = before.assign(keys), after.assign(keys)
    pairs = Counter(zip(old.codes, new.codes, strict=True))
    named = {(old.names[source], new.names[target]): n for (source, target), n in pairs.items()}
    return {(source, target): n for (source, target), n in named.items() if source != target}
