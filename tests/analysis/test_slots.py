"""The analysis of schemes that have slots."""

import itertools
import random
import re
from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from support import KEYS, make, names

from mobius import EmptyRingError, Jump, Member, Ring, SlotMap, SlotRing
from mobius.analysis import Batches, balance, diff, failures

from .cases import copies_to_make


def a_key_for_each_slot(scheme):
    by_slot = {scheme.slot(number): number for number in range(20 * scheme.slots)}
    return [by_slot[slot] for slot in range(scheme.slots)]


def fleet(size, weights, zones):
    """Some members share a placement key, so that they tie in every slot."""
    draw = random.Random(size)
    return [
        Member(name, "twin" if number < 3 else None, draw.choice(weights), draw.choice(zones))
        for number, name in enumerate(names(size))
    ]


@pytest.mark.parametrize("size", [6, 700])
@pytest.mark.parametrize("weights", [[1], [0, 0.01, 1, 1, 30]], ids=["even", "uneven"])
@pytest.mark.parametrize("zones", [[None], ["a", "b"], [*"aaaabbc", None]], ids=["0", "2", "3"])
def test_a_slot_ring_is_counted_slot_by_slot(size, weights, zones):
    before = SlotRing(fleet(size, weights, zones), slots=1024)
    after = SlotRing([*fleet(size, weights, zones)[1:], "new"], slots=1024)
    keys = a_key_for_each_slot(before)

    result = balance(before, replicas=3)
    held = Counter(name for key in keys for name in before.replicas(key, 3))
    assert result.exact
    assert +Counter(result.shares) == pytest.approx({n: c / held.total() for n, c in held.items()})

    change = diff(before, after, replicas=3)
    moves = [(s, *move) for s, k in enumerate(keys) for move in copies_to_make(before, after, k, 3)]
    assert (change.exact, change.ranges, list(change.slots)) == (True, None, moves)

    report, owned = failures(before), before.group(keys)
    assert report.exact
    for failure in [*report.members.values(), *report.zones.values()]:
        down = [failure.name]
        if failure.kind == "zone":
            down = [name for name, member in before.members.items() if member.zone == failure.name]
        orphans = [key for name in down for key in owned.get(name, ())]
        heirs = Counter(before.get_many(orphans, exclude=down))
        assert failure.share == len(orphans) / 1024
        assert failure.heirs == pytest.approx({n: c / len(orphans) for n, c in heirs.items()})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (SlotRing(names(3), slots=256), SlotRing(names(4), slots=512)),
        (SlotRing(names(3), slots=256), SlotMap(names(4) * 2)),
        (SlotMap(names(3), layout="md5"), SlotMap(names(4) * 3, layout="md5")),
        (SlotMap(names(5) * 2, layout="integer"), SlotMap(names(2), layout="integer")),
        (SlotMap(names(3), layout="libmemcached"), SlotMap(names(5) * 3, layout="libmemcached")),
    ],
)
def test_the_slots_that_move_are_numbered_as_in_the_finer_table(before, after):
    finer = max(before, after, key=lambda scheme: scheme.slots)
    keys = a_key_for_each_slot(finer)
    moves = [(s, *move) for s, k in enumerate(keys) for move in copies_to_make(before, after, k, 1)]
    change = diff(before, after)
    assert (change.exact, list(change.slots)) == (True, moves)
    assert change.moved == pytest.approx(len(moves) / finer.slots)
    assert list(diff(before, after, keys[:5]).slots) == moves


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (SlotMap(names(8)), SlotMap(names(9))),
        (SlotMap(names(8)), SlotMap(names(8), seed=1)),
        (SlotMap(names(8), layout="crc32"), SlotMap(names(8), layout="python-memcached")),
        (SlotMap(names(8), layout="integer"), SlotMap(names(8), layout="md5")),
        (SlotMap(names(8), layout="integer"), Jump(names(8), layout="integer")),
        (SlotMap(names(8)), Jump(names(8))),
        (SlotRing(names(8)), Ring(names(8))),
    ],
)
def test_other_pairs_share_no_slots_and_are_sampled(before, after):
    change = diff(before, after, samples=20_000)
    draw = random.Random(1)
    keys = [draw.getrandbits(64) for _ in range(20_000)]
    assert (change.exact, change.slots) == (False, None)
    assert change.moved == pytest.approx(diff(before, after, keys).moved, abs=0.02)


def test_a_hash_with_few_values_fills_the_first_slots_more():
    before, after = (SlotMap([name] * 20_000, layout="python-memcached") for name in "ab")
    after.set_owners(["b"] * 12_768 + ["a"] * 7232)
    assert diff(before, after).moved == pytest.approx(2 * 12_768 / 32_768)
    assert balance(after).shares["b"] == pytest.approx(2 * 12_768 / 32_768)


def test_a_slot_map_is_judged_by_its_weights():
    result = balance(SlotMap([Member("a", weight=3), "b", "b", Member("c", weight=0)]))
    assert result.ratios == pytest.approx({"a": 1 / 3, "b": 2})
    assert "vnodes" not in result.columns


def test_a_slot_map_has_no_fallbacks():
    for keys in (None, KEYS):
        with pytest.raises(ValueError, match=r"no fallbacks.*rebalanced"):
            failures(make("slot-map"), keys)
    table, survivors = make("slot-map"), names(3)
    sources = {row.source for row in diff(table, table.rebalanced(survivors))}
    assert sources == set(table) - set(survivors)
    with pytest.raises(ValueError, match="no order"):
        balance(make("slot-map"), replicas=2)


@pytest.mark.parametrize("scheme", [SlotMap, Jump])
def test_integer_layouts_name_the_row_of_a_key_that_they_refuse(scheme):
    ring, keys = scheme(names(3), layout="integer"), [([1, None], None), (["7", "x"], None)]
    calls = [balance, lambda *given: diff(make(), *given)]
    calls += [failures if scheme is Jump else lambda _, keys: ring.rebalanced(names(3), keys)]
    for call in calls:
        with pytest.raises(ValueError, match="row 3, counting from 0"):
            call(ring, Batches(keys))


def test_only_real_integers_show_how_they_fill_the_slots():
    table = SlotMap(names(8), layout="integer")
    assert "Pass yours as keys" in str(balance(table))
    assert balance(table, range(0, 8000, 8)).peak == 8


@pytest.mark.parametrize("kind", ["jump", "slot-ring", "slot-map"])
def test_a_load_for_each_slot_is_weighed_as_its_keys_would_be(kind):
    scheme, loads = make(kind), Counter()
    for size, key in enumerate(KEYS):
        loads[scheme.slot(key)] += size
    by_slot = [loads[slot] for slot in range(scheme.slots)]
    for replicas in (1, 2) if kind == "slot-ring" else (1,):
        result = balance(scheme, sizes=by_slot, replicas=replicas)
        by_key = balance(scheme, KEYS, sizes=range(len(KEYS)), replicas=replicas)
        assert list(result) == list(by_key)
    assert (result.counted, result.exact) == (None, True)
    assert [row.load for row in result.hottest] == [load for _, load in loads.most_common(10)]
    owners = scheme.slot_owners()
    assert all(
        (row.load, row.owner) == (loads[row.slot], owners[row.slot]) for row in result.hottest
    )


def test_a_hot_slot_is_named():
    result = balance(SlotMap(["a", "b"] * 2), sizes=np.array([1, 0, 1, 8], dtype="u1"))
    assert (result.peak, result.least_peak, result.hottest["slot"]) == (1.6, 1.6, [3, 0, 2])
    assert "The hottest slot alone is 1.600" in str(result)


@pytest.mark.parametrize(
    ("sizes", "error", "message"),
    [
        ([1, 2], ValueError, "each of the 3 slots, and it has fewer"),
        ([], ValueError, "it has fewer"),
        (np.array([]), ValueError, "it has fewer"),
        (itertools.repeat(1), ValueError, "it has more"),
        ([1, None, 2], ValueError, "slot 1 is missing"),
        (pa.array([1, 2, -1]), ValueError, "slot 2 is missing, negative"),
        ([0, 0, 0], ValueError, "no traffic"),
        ([1e308] * 3, ValueError, "larger unit"),
        ({0: 1, 1: 1, 2: 1}, TypeError, "one column of numbers"),
    ],
)
def test_bad_loads_of_slots(sizes, error, message):
    table = SlotMap(["a", "b", "a"])
    with pytest.raises(error, match=message):
        balance(table, sizes=sizes)
    with pytest.raises(error, match=message):
        table.rebalanced(["a", "b"], sizes=sizes)


def test_loads_of_slots_need_slots_and_members():
    with pytest.raises(TypeError, match="no slots"):
        balance(make(), sizes=[1])
    with pytest.raises(EmptyRingError):
        balance(SlotRing(), sizes=[1])


def test_counts_of_slots_are_not_taken_in_the_order_of_their_size():
    pd = pytest.importorskip("pandas")
    table, series = SlotMap(["a", "b", "c"]), pd.Series([2, 2, 2, 0, 1, 1]).value_counts()
    with pytest.raises(ValueError, match="another index") as caught:
        balance(table, sizes=series)
    advised = eval(re.search(r"series\.reindex.*?=0\)", str(caught.value))[0], {"series": series})
    assert balance(table, sizes=advised).loads == {"a": 1, "b": 2, "c": 3}


def test_a_mapping_of_loads_is_refused_with_advice_that_works():
    table, loads = SlotMap(["a", "b", "c"]), {2: 3, 0: 1}
    with pytest.raises(TypeError, match="from slot to load") as caught:
        balance(table, sizes=loads)
    advised = eval(str(caught.value).partition(", pass ")[2], {"loads": loads})
    assert balance(table, sizes=advised).loads == {"a": 1, "b": 0, "c": 3}


@pytest.mark.parametrize("make_ring", [Jump, SlotMap, partial(Ring, layout="libmemcached-ketama")])
def test_members_that_are_not_listed_by_name(make_ring):
    ring = make_ring(["z", "m", "a", "q"])
    assert balance(ring).shares == ring.shares()
    assert balance(ring, KEYS).loads == Counter(ring.get_many(KEYS))
    shorter = make_ring(["z", "m", "a"])
    moves = Counter(zip(ring.get_many(KEYS), shorter.get_many(KEYS), strict=True))
    found = {(row.source, row.target): row.rows for row in diff(ring, shorter, KEYS)}
    assert found == {(old, new): count for (old, new), count in moves.items() if old != new}


def test_a_member_with_no_slots_counts():
    ranges = {"a": [(0, 8191)], "b": [(8192, 16383)], "c": []}
    table = SlotMap.from_ranges(ranges, layout="redis-cluster")
    for result in balance(table), balance(table, sizes=[1] * 16384):
        assert result.ratios == pytest.approx({"a": 1.5, "b": 1.5, "c": 0})
        assert (result[-1].member, result.trough) == ("c", 0)
    assert balance(table, KEYS).peak == pytest.approx(1.5, abs=0.1)
    for after in table.rebalanced(ranges.keys()), table.rebalanced(list(table), sizes=[1] * 16384):
        assert balance(after).peak == pytest.approx(1, abs=0.001)
        assert sorted(diff(table, after).transfers) == [("a", "c"), ("b", "c")]
        assert diff(table, after).moved == pytest.approx(1 / 3, abs=0.001)
