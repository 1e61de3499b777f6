"""With `spread_by`, each member has its share of each label's keys, and of all the keys."""

import itertools
from collections import Counter
from random import Random

import pytest
from support import make

from mobius import distribute

from .cases import (
    assert_level,
    draw_exclusions,
    draw_keys,
    draw_ring,
    draw_stale_plan,
    moves,
    shuffled,
    shuffled_plan,
)


def draw_labels(random):
    choices = random.choice([["only"], "ab", "aaaaabc", range(8), range(40), [(1, 2), b"x", 2.5]])
    return {key: random.choice(choices) for key in draw_keys(random, 120)}


def test_two_workers_get_one_partition_of_each_topic():
    topics = {key: key.split(":")[0] for key in ["big:0", "big:1", "small:0", "small:1"]}
    for number in range(20):
        plan = distribute(make("xxh3", [f"a{number}", f"b{number}"]), topics, spread_by=topics)
        assert [sorted(map(topics.get, keys)) for keys in plan.values()] == [["big", "small"]] * 2


def test_every_label_and_the_whole_are_level_whatever_the_order_and_stay_so():
    random = Random(0)
    for _ in range(300):
        ring, labels = draw_ring(random), draw_labels(random)
        exclude = draw_exclusions(random, ring)
        previous = random.choice([{}, draw_stale_plan(random, ring, labels, random.randint(1, 2))])
        plan = distribute(ring, labels, spread_by=labels, previous=previous, exclude=exclude)
        assert Counter(itertools.chain(*plan.values())) == Counter(labels.keys())
        assert_level(ring, plan, len(labels))
        for label, count in Counter(labels.values()).items():
            part = {name: [k for k in keys if labels[k] == label] for name, keys in plan.items()}
            assert_level(ring, part, count)

        keys = shuffled(random, labels)
        for earlier in (shuffled_plan(random, previous), plan):
            in_order = map(labels.get, keys)
            again = distribute(ring, keys, spread_by=in_order, previous=earlier, exclude=exclude)
            assert list(again.items()) == list(plan.items())


@pytest.mark.parametrize("is_stale", [False, True])
def test_hardly_more_keys_move_than_must(is_stale):
    pytest.importorskip("networkx")
    from .optimum import fewest_moves_by_label

    random, ours, fewest = Random(1), 0, 0
    for _ in range(60):
        ring, labels = draw_ring(random), draw_labels(random)
        before = distribute(ring, labels, spread_by=labels, exclude=draw_exclusions(random, ring))
        if is_stale:
            before = draw_stale_plan(random, ring, labels)
        exclude = draw_exclusions(random, ring)
        after = distribute(ring, labels, spread_by=labels, previous=before, exclude=exclude)
        ours += len(moves(before, after))
        fewest += fewest_moves_by_label(ring, after, labels, before)
    assert 100 < fewest <= ours <= 1.01 * fewest


def test_labels_from_columns():
    pandas, pyarrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    ring, labels = make("xxh3", 3), list("aabbbcc")
    plan = distribute(ring, range(7), spread_by=labels)
    for column in (pandas.Series, pandas.Categorical, pandas.Index, pyarrow.array):
        assert distribute(ring, range(7), spread_by=column(labels)) == plan
        with pytest.raises(ValueError, match="no label for key 1"):
            distribute(ring, range(2), spread_by=column(["a", None]))
    with pytest.raises(ValueError, match=r"spread_by\.to_dict"):
        distribute(ring, ["x", "y"], spread_by=pandas.Series({"y": "a", "x": "b"}))
