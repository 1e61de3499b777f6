"""`distribute` follows its written rule, and goes on giving the plans that were recorded."""

import json
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
from support import make

import mobius
from mobius import Member, distribute

from .cases import (
    SIZES,
    WITH_ORDER,
    draw_exclusions,
    draw_keys,
    draw_ring,
    draw_stale_plan,
    holders_of,
    lost_keys,
)

RECORDED = json.loads(Path(__file__).with_name("plans.json").read_text("utf-8"))


@pytest.fixture
def rule():
    pytest.importorskip("xxhash")
    from . import rule

    return rule


def assert_follows(rule, ring, keys, options):
    """A plan may depart from the rule only to give keys their holders back."""
    plan, by_rule = distribute(ring, keys, **options), rule.distribute(ring, keys, **options)
    if plan != by_rule:
        sizes = dict(zip(keys, options.get("sizes", [1] * len(keys)), strict=True))
        lost, lost_by_rule = (
            sum(Fraction(sizes[key]) for key in lost_keys(options["previous"], result))
            for result in (plan, by_rule)
        )
        assert lost < lost_by_rule
        assert "replicas" in options or max(map(len, holders_of(options["previous"]).values())) > 1


@pytest.mark.parametrize("kind", WITH_ORDER)
def test_every_layout(rule, kind):
    random = Random(kind)
    for _ in range(36 if kind in ("xxh3", "tagged") else 9):
        ring, keys = draw_ring(random, kind), draw_keys(random, 60)
        sizes = list(map(random.choice(list(SIZES.values())), [random] * len(keys)))
        for options in ({}, {"replicas": random.randint(2, 6)}, {"sizes": sizes}):
            stale = draw_stale_plan(random, ring, keys, copies=random.randint(1, 3))
            options |= {"previous": random.choice([None, stale])}
            options |= {"exclude": draw_exclusions(random, ring)}
            assert_follows(rule, ring, keys, options)


@pytest.mark.parametrize("kind", ["tagged", "probes", "nginx", "rendezvous", "slot-ring"])
def test_small_zones_common_tags_and_many_exclusions(rule, kind):
    """Searches take short cuts in each of these, once there are enough keys."""
    random = Random(kind)
    for zones, excluded in [
        ("ab" * 19 + "tu", 0),
        ("a" * 72 + "b" * 8 + "t", 0),
        ("abc" * 30, 0.93),
    ]:
        ring = make(kind, [Member(f"m{n}", zone=zone) for n, zone in enumerate(zones)])
        tags = random.choice([1, 3])
        keys = [f"{{{n % tags}}}{n}" for n in range(400)]
        exclude = [name for name in sorted(ring)[1:] if random.random() < excluded]
        for options in ({}, {"replicas": 3}, {"sizes": [random.random() for _ in keys]}):
            before = distribute(ring, keys, exclude=[*exclude, *sorted(ring)[1::3]], **options)
            previous = random.choice([None, before])
            assert_follows(rule, ring, keys, options | {"previous": previous, "exclude": exclude})


def test_sizes_that_are_hard_to_level(rule):
    """Few keys for each member make levelling hard, and over 64 members make partners scarce."""
    random, steps = Random(0), set()
    fleets = [(9, 3), (10, 6), (20, 5)] * 4 + [(110, 4)]
    for members, keys_each in fleets:
        ring, keys = make("xxh3", members), range(members * keys_each)
        for shape in ("narrow", "exponential"):
            sizes = [SIZES[shape](random) for _ in keys]
            plan = distribute(ring, keys, sizes=sizes, exclude=["cache-1"])
            for exclude in ([], ["cache-2"]):
                options = {"sizes": sizes, "previous": plan, "exclude": exclude}
                plan = distribute(ring, keys, **options)
                assert plan == rule.distribute(ring, keys, steps=steps, **options)
    assert steps >= {"give", "take", "swap"}


def ring_of(case):
    return getattr(mobius, case["class"])(Member(**member) for member in case["members"])


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["name"])
def test_recorded_plans(case):
    """Workers of different releases must agree, so never record these again."""
    assert distribute(ring_of(case), range(case["keys"]), **case["arguments"]) == case["plan"]


def test_the_recorded_plans_follow_the_rule_and_reach_its_every_step(rule):
    steps = set()
    for case in RECORDED:
        plan = rule.distribute(ring_of(case), range(case["keys"]), steps=steps, **case["arguments"])
        assert plan == case["plan"]
    assert steps == {"give", "take", "swap", "two for one", "refill", "yardstick"}
