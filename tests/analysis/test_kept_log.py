"""A log that is read once gives the same answers as the log itself."""

import gc
import tracemalloc

import numpy as np
import pytest
from support import KEYS

from mobius import Ring, SlotMap
from mobius.analysis import Batches, balance, diff
from mobius.analysis._kept_log import KeptLog

BEFORE, AFTER = Ring(["b", "a"]), SlotMap(["a", "b", "c"])
LOG = [*KEYS, None, b"\xff", 7, *KEYS[::2], "7"]


def keep(*batches):
    return KeptLog(Batches(batches), BEFORE, AFTER)


@pytest.mark.parametrize("last_size", [1, 10**9])
def test_it_agrees_with_the_analysis(last_size):
    sizes = [*range(len(LOG) - 1), last_size]
    log, expected = keep((LOG, sizes)), balance(AFTER, LOG, sizes=sizes)
    assert list(log.balance(AFTER)) == list(expected)
    assert log.balance(AFTER).figures() == expected.figures()
    change = diff(BEFORE, AFTER, LOG, sizes=sizes, distinct=True)
    assert log.diff(AFTER).figures() == change.figures()


@pytest.mark.parametrize("rows", [2, 3, 1000, 500_000, 2_000_000])
def test_the_thirds_are_cut_at_one_row(rows):
    keys = np.random.default_rng(0).integers(0, 5000, rows)
    log = keep((keys, None), ([None], None))
    cut = int(sum(log.slots.early))
    assert 0 <= 2 * rows // 3 - cut <= (0 if rows <= 500_000 else 0.011 * rows)
    for part, of_members, of_slots in zip(
        (keys, keys[:cut], keys[cut:]), log.members, log.slots, strict=True
    ):
        assert list(of_members) == [balance(BEFORE, part).loads[name] for name in "ab"]
        assert balance(AFTER, sizes=of_slots).loads == balance(AFTER, part).loads


def test_memory_does_not_grow_with_the_rows():
    def peak(batches):
        tracemalloc.start()
        try:
            keep(*[(np.arange(100_000) % 100, None)] * batches)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert 1_000_000 < peak(40) < 1.1 * peak(8)


def test_nothing_leaks():
    def both_ways():
        keep((LOG, None)).diff(AFTER)
        with pytest.raises(ValueError, match="negative"):
            keep((range(50_000), None), (["a"], [-1]))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first, *_, last = [both_ways() for _ in range(5)]
    finally:
        tracemalloc.stop()
    assert last - first < 20_000
