"""`rebalanced` levels traffic with few moves and few ranges."""

import random
import re
from collections import Counter

import pytest
from support import KEYS, names

from mobius import Member, SlotMap
from mobius.analysis import Batches, balance, diff

SLOTS = 2048


def in_blocks(members, slots=SLOTS):
    return SlotMap([members[slot * len(members) // slots] for slot in range(slots)])


def zipf(seed, exponent):
    draw, loads = random.Random(seed), [0.0] * SLOTS
    for rank in range(5, 10_000):
        loads[draw.randrange(SLOTS)] += rank**-exponent
    return loads


def peak_of(table, loads):
    totals = Counter()
    for owner, load in zip(table.slot_owners(), loads, strict=True):
        totals[owner] += load / table.members[owner].weight
    return max(totals.values()) * sum(m.weight for m in table.members.values()) / sum(loads)


def moves(before, after):
    return sum(map(str.__ne__, before.slot_owners(), after.slot_owners()))


def count_ranges(table):
    return sum(map(len, table.ranges().values()))


def moves_of_best_fit(table, loads):
    """The textbook rule: the busiest gives the idlest the slot that best evens out the two."""
    held = {name: [] for name in table}
    for owner, load in zip(table.slot_owners(), loads, strict=True):
        held[owner].append(load)
    for count in range(SLOTS):
        idlest, *_, busiest = sorted(held.values(), key=sum)
        if sum(busiest) * len(held) <= 1.02 * sum(loads):
            return count
        half_gap = (sum(busiest) - sum(idlest)) / 2
        idlest.append(min(busiest, key=lambda load: abs(load - half_gap)))
        busiest.remove(idlest[-1])
    raise AssertionError("the rule did not finish")


@pytest.mark.parametrize("exponent", [0.8, 1.0, 1.2])
@pytest.mark.parametrize("members", [4, 8])
def test_skewed_loads_take_no_more_moves_than_the_best_fit_rule(exponent, members):
    before, ours, theirs = in_blocks(names(members)), 0, 0
    for seed in range(6):
        loads = zipf(seed, exponent)
        after = before.rebalanced(names(members), sizes=loads)
        assert peak_of(after, loads) <= 1.02
        assert after.rebalanced(names(members), sizes=loads) == after
        ours += moves(before, after)
        theirs += moves_of_best_fit(before, loads)
    assert 0 < ours <= theirs


def test_nothing_moves_within_two_percent():
    table = SlotMap(["a", "b"] * 100)
    assert table.rebalanced(["a", "b"], sizes=[1.019, 0.981] * 100) == table
    assert moves(table, table.rebalanced(["a", "b"], sizes=[1.025, 0.975] * 100)) == 1


@pytest.mark.parametrize("spread", [0, 0.2, 0.9])
def test_alike_loads_keep_ranges_few(spread):
    draw = random.Random(0)
    loads = [draw.uniform(1 - spread, 1 + spread) for _ in range(SLOTS)]
    before = in_blocks([*"aaaaabbbcd"])
    for members in "abcd", "abcde", "acd":
        after = before.rebalanced([*members], sizes=loads)
        assert peak_of(after, loads) <= 1.02
        assert count_ranges(after) <= 3 * len(members)


def test_two_hot_slots_are_parted_though_neither_fits_elsewhere():
    loads = [700, 700] + [1] * 1600
    after = SlotMap(["a", "a"] + ["b", "c"] * 800).rebalanced([*"abc"], sizes=loads)
    assert peak_of(after, loads) <= 1.02


def test_a_slot_too_hot_to_level_is_left_within_two_percent_of_alone():
    loads = [2000] + [1] * 1999
    before = in_blocks([*"abcd"], 2000)
    after = before.rebalanced([*"abcd"], sizes=loads)
    assert after.slot_owners()[0] == "a"
    assert moves(before, after) in (459, 460)
    assert peak_of(after, loads) <= 1.02 * balance(after, sizes=loads).least_peak


def test_few_slots_and_uneven_weights_come_near_heaviest_first():
    draw = random.Random(0)
    for _ in range(300):
        members = [
            Member(name, weight=draw.choice([1, 1, 2, 3])) for name in names(draw.randint(1, 6))
        ]
        before = SlotMap(members + draw.choices(members, k=draw.randint(12, 40)))
        loads = [1] + [
            draw.choice([0, 1, 1]) * draw.paretovariate(1.5) for _ in range(1, before.slots)
        ]
        after = before.rebalanced(members, sizes=loads)
        totals = dict.fromkeys(members, 0)
        for load in sorted(loads, reverse=True):
            totals[min(members, key=lambda m: (totals[m] + load) / m.weight)] += load
        afresh = max(totals[m] / m.weight for m in members) * sum(m.weight for m in members)
        assert peak_of(after, loads) <= min(peak_of(before, loads), 1.15 * afresh / sum(loads))
        assert after.members == before.members


def test_keys_batches_and_loads_of_slots_give_one_map():
    before, sizes, loads = in_blocks(names(5), 200), range(len(KEYS)), [0] * 200
    for key, size in zip(KEYS, sizes, strict=True):
        loads[before.slot(key)] += size
    after = before.rebalanced(names(5), sizes=loads)
    assert after != before
    assert before.rebalanced(names(5), KEYS, sizes=sizes) == after
    halves = Batches([(KEYS[:9], sizes[:9]), (KEYS[9:], sizes[9:])])
    assert before.rebalanced(names(5), halves) == after
    for unit in 2.0**-1040, 2.0**990:
        assert before.rebalanced(names(5), sizes=[load * unit for load in loads]) == after


def test_a_newcomer_gets_its_share_of_keys_that_the_traffic_lacks():
    before = in_blocks(names(4))
    after = before.rebalanced(names(5), sizes=zipf(0, 1.2))
    assert peak_of(after, zipf(0, 1.2)) <= 1.02
    assert balance(after).ratios[names(5)[-1]] == pytest.approx(1, abs=0.05)
    assert diff(before, after).moved < 0.25


@pytest.mark.parametrize(
    ("layout", "slots", "weight"),
    [("crc32", 2, 1e-3), ("crc32", 2, 1e-5), ("python-memcached", 64, 1e-3)],
)
def test_the_advised_split_is_enough(layout, slots, weight):
    table, members = SlotMap(["a"] * slots, layout=layout), {"a": 1, "b": weight}
    with pytest.raises(ValueError, match="call split first") as caught:
        table.rebalanced(members)
    parts = int(re.search(r"split\((\d+)\)", str(caught.value))[1])
    assert table.split(parts).rebalanced(members).ranges()["b"]


def test_no_split_is_advised_where_none_is_possible():
    with pytest.raises(ValueError, match="fewer members, or weights that differ less"):
        SlotMap(["a"] * 16384, layout="redis-cluster").rebalanced({"a": 1, "b": 1e-5})
