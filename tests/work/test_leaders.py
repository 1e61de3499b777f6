"""`leaders` gives each key one of its holders, and each member its share of the keys to lead."""

import itertools
from collections import Counter
from random import Random

import pytest
from support import make

from mobius import distribute, leaders

from .cases import draw_exclusions, draw_keys, draw_ring, draw_stale_plan, moves, shuffled_plan


def assert_leads(plan, led, copies):
    assert list(led) == sorted(plan)
    assert Counter(itertools.chain(*led.values())) == Counter(set(itertools.chain(*plan.values())))
    for name, keys in plan.items():
        assert set(led[name]) <= set(keys)
        assert len(keys) // copies <= len(led[name]) <= -(-len(keys) // copies)


def test_three_members_with_two_copies_of_three_keys_lead_one_each():
    plan = distribute(make("xxh3", 3), range(3), replicas=2)
    assert list(map(len, leaders(plan).values())) == [1, 1, 1]


def test_leaders_are_level_whatever_the_order_and_stay_so():
    random = Random(0)
    for _ in range(400):
        ring, keys, copies = draw_ring(random), draw_keys(random), random.randint(1, 5)
        sizes = random.choice([None, [random.random() for _ in keys]])
        plan = distribute(ring, keys, sizes=sizes, replicas=copies)
        previous = random.choice([{}, draw_stale_plan(random, ring, keys, random.randint(1, 3))])
        led = leaders(plan, previous=previous)
        assert_leads(plan, led, min(copies, len(plan)))
        for earlier in (previous, led):
            again = leaders(shuffled_plan(random, plan), previous=shuffled_plan(random, earlier))
            assert list(again.items()) == list(led.items())


def test_a_change_that_must_pass_through_every_member():
    count = 2000
    plan = {f"m{n}": [n, (n + 1) % count] for n in range(count)}
    previous = {f"m{n}": [n if n < count // 2 else (n + 1) % count] for n in range(count)}
    assert_leads(plan, leaders(plan, previous=previous), 2)


def test_hardly_more_leaders_change_than_must():
    pytest.importorskip("networkx")
    from .optimum import fewest_new_leaders

    random, ours, fewest = Random(1), 0, 0
    for _ in range(80):
        ring, keys, copies = draw_ring(random), draw_keys(random), random.randint(2, 3)
        before = distribute(ring, keys, replicas=copies, exclude=draw_exclusions(random, ring))
        exclude, led = draw_exclusions(random, ring), leaders(before)
        after = distribute(ring, keys, replicas=copies, previous=before, exclude=exclude)
        ours += len(moves(led, leaders(after, previous=led)))
        fewest += fewest_new_leaders(after, min(copies, len(after)), led)
    assert 100 < fewest <= ours <= 1.03 * fewest


def test_plans_with_no_keys_and_keys_that_were_stored_as_text():
    assert leaders({}) == {}
    assert leaders({"a": []}, previous={"a": [1], "b": [2]}) == {"a": []}
    plan = {"a": iter([1, 2]), "b": (1, 2)}
    assert leaders(plan, previous={"a": ["2"], "b": [b"1"]}) == {"a": [2], "b": [1]}


@pytest.mark.parametrize(
    ("plan", "previous", "error", "message"),
    [
        ({"a": [1, 2], "b": [1]}, None, ValueError, "same number of copies, .*(1 has 2|2 has 1)"),
        ({"a": [1, "1"]}, None, ValueError, "has key '1' twice"),
        ({"a": [1.5]}, None, TypeError, "float"),
        ({"a": "key"}, None, TypeError, "plan must map .* maps 'a' to a str"),
        ([[1]], None, TypeError, "plan must map"),
        (None, None, TypeError, "plan must map"),
        ({"a": [1]}, {1: "a"}, TypeError, "previous must map"),
    ],
)
def test_bad_arguments(plan, previous, error, message):
    with pytest.raises(error, match=message):
        leaders(plan, previous=previous)


def test_the_advice_for_a_plan_with_uneven_copies_works():
    uneven = {"cache-0": [1, 2], "cache-1": [1]}
    plan = distribute(make("xxh3", 2), [1, 2], replicas=2, previous=uneven)
    assert_leads(plan, leaders(plan), 2)
