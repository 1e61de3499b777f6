"""A log that is read once gives the same answers as the log itself."""

import gc
import io
import tracemalloc

import pytest
from support import KEYS

from mobius import Ring, SlotMap
from mobius.analysis import Batches, balance, diff
from mobius.analysis._kept_log import KeptLog

BEFORE, AFTER = Ring(["a", "b"]), SlotMap(["a", "b", "c"])
LOG = [*KEYS, None, b"\xff", 7, *KEYS[::2], "7"]
SIZES = range(len(LOG))


def keep(file):
    return KeptLog(Batches([(LOG, SIZES)]), BEFORE, AFTER, file)


def test_it_can_be_analysed_many_times():
    log = keep(io.BytesIO())
    for ring in BEFORE, AFTER:
        expected = balance(ring, LOG, sizes=SIZES)
        assert list(balance(ring, log.rows())) == list(expected)
        assert log.peak(ring) == expected.peak
    change = diff(BEFORE, AFTER, LOG, sizes=SIZES, distinct=True)
    assert log.diff(BEFORE, AFTER).figures() == change.figures()


def test_a_full_disk_is_reported_and_nothing_leaks():
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError("no space left")

    def both_ways():
        keep(io.BytesIO()).diff(BEFORE, AFTER)
        for rows in 10, 50_000:
            with pytest.raises(OSError, match="no space"):
                KeptLog(Batches([(range(rows), None)]), BEFORE, AFTER, Full())
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first, *_, last = [both_ways() for _ in range(5)]
    finally:
        tracemalloc.stop()
    assert last - first < 20_000
