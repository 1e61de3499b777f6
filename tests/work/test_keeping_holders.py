"""A key that has a live holder keeps one, wherever a level plan allows that."""

import itertools
import math
from collections import Counter
from random import Random

import pytest
from support import make, names

from mobius import Member, Ring, SlotRing, distribute

from .cases import draw_stale_plan, holders_of, lost_keys, shares_of, spread_of


def test_a_leave_that_once_took_a_key_from_both_of_its_holders():
    ring = SlotRing([Member(f"w{n}", zone="abc"[n % 3]) for n in range(8)])
    before = distribute(ring, range(128), replicas=2)
    assert holders_of(before)[55] == ["w5", "w6"]
    ring.remove("w3")
    after = distribute(ring, range(128), replicas=2, previous=before)
    assert not lost_keys(before, after)
    assert set(map(len, after.values())) == {36, 37}


@pytest.mark.parametrize("zones", ["abc", "abcd", "aab"])
def test_no_join_or_leave_of_one_member_loses_a_key(zones):
    for size, count, copies in itertools.product([7, 8, 11], [20, 64, 128], [2, 3]):
        ring = Ring(Member(name, zone=zones[n % len(zones)]) for n, name in enumerate(names(size)))
        whole = distribute(ring, range(count), replicas=copies)
        for name in ring:
            left = distribute(ring, range(count), replicas=copies, previous=whole, exclude=[name])
            joined = distribute(ring, range(count), replicas=copies, previous=left)
            assert not lost_keys(whole, left)
            assert not lost_keys(left, joined)


def test_no_level_plan_loses_fewer_keys():
    """The jobs are so small that every plan can be tried."""
    random, with_losses = Random(0), 0
    for _ in range(150):
        zones = random.choice([[None] * 4, "aabb", "aabc"])
        ring = Ring(Member(name, zone=zone) for name, zone in zip(names(4), zones, strict=True))
        keys, copies = range(random.randint(2, 5)), random.randint(1, 2)
        before = draw_stale_plan(random, ring, keys, copies=random.randint(1, 2))
        after = distribute(ring, keys, replicas=copies, previous=before)
        if lost := len(lost_keys(before, after)):
            with_losses += 1
            shares = shares_of(ring, after, len(keys) * copies)
            had = holders_of({name: before.get(name, ()) for name in ring})
            spread = spread_of(ring, ring.replicas("key", copies))
            groups = [
                g for g in itertools.combinations(ring, copies) if spread_of(ring, g) == spread
            ]
            for plan in itertools.product(groups, repeat=len(keys)):
                if sum(bool(had[k]) and not {*had[k]} & {*plan[k]} for k in keys) < lost:
                    loads = Counter(itertools.chain(*plan))
                    assert not all(
                        math.floor(s) <= loads[n] <= math.ceil(s) for n, s in shares.items()
                    )
    assert with_losses > 20


@pytest.mark.parametrize("zones", [[None], "abc"])
def test_a_fleet_can_double_at_once(zones):
    fleet = names(24)
    ring = Ring(Member(name, zone=zones[n % len(zones)]) for n, name in enumerate(fleet))
    before = distribute(ring, range(1200), replicas=2, exclude=fleet[12:])
    after = distribute(ring, range(1200), replicas=2, previous=before)
    assert not lost_keys(before, after)
    assert set(map(len, after.values())) == {100}


@pytest.mark.parametrize("with_sizes", [False, True])
def test_going_down_to_one_copy_keeps_a_holder(with_sizes):
    random, ring, keys = Random(1), make("xxh3", 12), range(1200)
    sizes = [random.expovariate(1) for _ in keys] if with_sizes else None
    before = distribute(ring, keys, sizes=sizes, replicas=3)
    assert not lost_keys(before, distribute(ring, keys, sizes=sizes, previous=before))
