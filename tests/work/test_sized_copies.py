"""`sizes` with `replicas`: copies are spread over zones, and their sizes are level."""

import itertools
from collections import Counter
from fractions import Fraction
from random import Random

import pytest
from support import make, names

from mobius import Member, Ring, distribute

from .cases import (
    SIZES,
    draw_exclusions,
    draw_keys,
    draw_ring,
    draw_stale_plan,
    holders_of,
    lost_keys,
    moves,
    settled,
    spread_of,
)


def largest_first_peak(members, sizes, copies):
    """The greatest load over weight, if each size in falling order goes to the least loaded
    members, in rounds of one from each zone."""
    ratios = dict.fromkeys(members, Fraction(0))
    for size in sorted(sizes, reverse=True):
        met, rounds = Counter(), {}
        for member in sorted(members, key=lambda m: (ratios[m], -m.weight, m.name)):
            rounds[member] = met[member.zone or member.name]
            met[member.zone or member.name] += 1
        for member in sorted(rounds, key=rounds.get)[:copies]:
            ratios[member] += Fraction(size) / Fraction(member.weight)
    return max(ratios.values())


def test_three_keys_with_two_copies_on_three_members():
    sizes = [1, 2, 3]
    plan = distribute(make("xxh3", 3), range(3), sizes=sizes, replicas=2)
    assert sorted(sum(sizes[key] for key in keys) for keys in plan.values()) == [3, 4, 5]


@pytest.mark.parametrize("shape", SIZES)
def test_copies_are_spread_and_within_2_percent_of_largest_first(shape):
    random, held_back = Random(shape), 0
    for _ in range(40):
        ring, keys, copies = draw_ring(random, most=9), draw_keys(random), random.randint(2, 4)
        sizes = {key: SIZES[shape](random) for key in keys}
        options = {"sizes": sizes, "replicas": copies, "exclude": draw_exclusions(random, ring)}
        previous = random.choice([None, draw_stale_plan(random, ring, keys, random.randint(1, 4))])
        plan = (settled if previous else distribute)(ring, keys, previous=previous, **options)
        assert distribute(ring, keys, previous=plan, **options) == plan

        wanted = spread_of(ring, ring.replicas("key", copies, exclude=options["exclude"]))
        holders = holders_of(plan)
        assert holders.keys() == set(keys)
        for group in set(map(tuple, holders.values())):
            assert len(set(group)) == len(group)
            assert spread_of(ring, group) == wanted

        members = [ring.members[name] for name in plan]
        if len(members) > 1:
            peak = largest_first_peak(members, sizes.values(), copies)
            ours = max(
                sum(Fraction(sizes[key]) for key in plan[member.name]) / Fraction(member.weight)
                for member in members
            )
            if ours > peak * Fraction(102, 100):  # keeping a holder comes first
                assert previous
                assert ours < peak * Fraction(110, 100)
                held_back += 1
    assert held_back <= 1


@pytest.mark.parametrize("zones", [[None], "abc", "abcd"])
@pytest.mark.parametrize(("count", "most_shares"), [(36, 6), (120, 2), (600, 1.1)])
def test_a_join_or_a_leave_moves_little_and_every_key_keeps_a_holder(zones, count, most_shares):
    random = Random(count)
    ring = Ring(Member(name, zone=zones[n % len(zones)]) for n, name in enumerate(names(12)))
    for shape, copies in itertools.product(["uniform", "lognormal", "few values"], [2, 3]):
        sizes = [SIZES[shape](random) for _ in range(count)]
        options = {"sizes": sizes, "replicas": copies}
        for first, second in itertools.permutations([[], [random.choice(names(12))]]):
            before = distribute(ring, range(count), exclude=first, **options)
            after = distribute(ring, range(count), exclude=second, previous=before, **options)
            assert not lost_keys(before, after)
            moved = sum(sizes[key] for key in moves(before, after))
            assert moved <= most_shares * copies * sum(sizes) / 12


@pytest.mark.parametrize("zones", [[None], "abc"])
def test_a_key_keeps_a_holder_where_each_member_has_only_one_or_two(zones):
    random, staged = Random(0), 0
    ring = Ring(Member(name, zone=zones[n % len(zones)]) for n, name in enumerate(names(12)))
    for _ in range(200):
        keys = range(random.randint(6, 14))
        sizes = [random.uniform(1, 4) for _ in keys]
        first, second = ([name] for name in random.sample(names(12), 2))
        before = distribute(ring, keys, sizes=sizes, replicas=2, exclude=first)
        options = {"sizes": [s * random.uniform(0.5, 2) for s in sizes], "replicas": 2}
        after = distribute(ring, keys, previous=before, exclude=second, **options)
        assert not lost_keys(before, after)
        staged += settled(ring, keys, after, exclude=second, **options) != after
    assert 0 < staged < 100


def test_a_fleet_that_grows_tenfold_keeps_every_key_and_is_level_after_a_second_step():
    random, ring, keys = Random(0), make("xxh3", 40), range(2000)
    options = {"sizes": [random.expovariate(1) for _ in keys], "replicas": 2}
    plans = [distribute(ring, keys, exclude=names(40)[4:], **options)]
    for _ in range(2):
        plans.append(distribute(ring, keys, previous=plans[-1], **options))
        assert not lost_keys(*plans[-2:])
    loads = [sum(options["sizes"][key] for key in held) for held in plans[-1].values()]
    assert max(loads) <= 1.021 * sum(loads) / 40


def test_a_newcomer_to_a_large_fleet_gets_its_share_though_nobody_is_overloaded():
    random, ring, keys = Random(0), make("xxh3", 200), range(4000)
    sizes = [random.expovariate(1) for _ in keys]
    before = distribute(ring, keys, sizes=sizes, replicas=2, exclude=["cache-7"])
    after = distribute(ring, keys, sizes=sizes, replicas=2, previous=before)
    assert sorted(moves(before, after)) == sorted(after["cache-7"])
    assert sum(sizes[key] for key in after["cache-7"]) > 0.9 * 2 * sum(sizes) / 200


def test_a_huge_key_or_a_lone_zone_leaves_the_other_members_level():
    lone_zone = Ring([Member("lone", zone="b"), *(Member(name, zone="a") for name in names(10))])
    for ring, sizes, busy in [
        (make("xxh3", 12), [10**6] + [1] * 500, 2),
        (lone_zone, [1] * 1000, 1),
    ]:
        keys = range(len(sizes))
        previous = {"cache-0": keys, "cache-1": keys}
        plan = settled(ring, keys, previous, sizes=sizes, replicas=2)
        loads = sorted(sum(sizes[key] for key in held) for held in plan.values())
        assert loads[-busy - 1] <= 102


def test_keys_of_size_zero_stay_where_they_are_or_follow_the_ring():
    ring = make()
    previous = {"cache-1": range(50), "cache-2": range(50)}
    plan = distribute(ring, range(100), sizes=[0] * 100, replicas=2, previous=previous)
    expected = {k: list(previous) if k < 50 else sorted(ring.replicas(k, 2)) for k in range(100)}
    assert holders_of(plan) == expected


def test_a_huge_key_does_not_push_a_small_one_from_its_last_holder():
    sizes = {"greater": 300, "huge": 200, "small": 10, **dict.fromkeys(range(400), 1)}
    ring = make("xxh3", 12)
    previous = distribute(ring, range(400), replicas=2, exclude=names(3))
    previous |= {"cache-0": ["huge", "small"], "cache-1": ["greater"], "cache-2": ["greater"]}
    options = {"sizes": sizes, "replicas": 2}
    plan = distribute(ring, sizes, previous=previous, **options)
    assert plan["cache-0"] in (["huge", "small"], ["small", "huge"])
    assert distribute(ring, sizes, previous=plan, **options) == plan
