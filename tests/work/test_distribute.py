"""What `distribute` promises, on seeded jobs and on cases that users of other systems reported."""

import itertools
import json
import math
from collections import Counter
from fractions import Fraction
from random import Random

import pytest
from support import every_walk, make, names, peak_memory

from mobius import EmptyRingError, Member, Ring, allocate, distribute, leaders

from .cases import (
    SIZES,
    WITH_ORDER,
    assert_level,
    draw_exclusions,
    draw_keys,
    draw_ring,
    draw_stale_plan,
    holders_of,
    largest_first_peak,
    moves,
    settled,
    shares_of,
    shuffled,
    shuffled_plan,
)


def counts(plan):
    return sorted(map(len, plan.values()))


@pytest.mark.parametrize("kind", WITH_ORDER)
def test_every_member_gets_its_share_rounded_down_or_up(kind):
    random = Random(kind)
    for _ in range(25):
        ring, keys = draw_ring(random, kind), draw_keys(random)
        exclude = draw_exclusions(random, ring)
        plan = distribute(ring, keys, exclude=exclude)
        assert list(plan) == sorted(ring.ordered("key", exclude=exclude))
        assert Counter(itertools.chain(*plan.values())) == Counter(keys)
        assert_level(ring, plan, len(keys))


def test_weights_divide_as_they_are_written():
    for tenths in itertools.combinations(range(3, 10), 3):
        ring = Ring({str(tenth): tenth / 10 for tenth in tenths}, weight_multiplier=7)
        assert counts(distribute(ring, range(7 * sum(tenths)))) == [7 * t for t in tenths]


@pytest.mark.parametrize("mode", ["count", "sizes", "replicas", "sizes and replicas"])
def test_the_order_of_the_arguments_and_the_history_of_the_ring_do_not_matter(mode):
    random = Random(mode)

    for _ in range(100):
        ring, keys = draw_ring(random), draw_keys(random)
        sizes = {key: random.randint(0, 5) for key in keys} if "sizes" in mode else None
        options = {"sizes": sizes, "replicas": 3 if "replicas" in mode else 1}
        previous = draw_stale_plan(random, ring, keys, copies=random.randint(1, 3))
        exclude = draw_exclusions(random, ring)
        plan = distribute(ring, keys, previous=previous, exclude=exclude, **options)

        others = shuffled(
            random, [member for member in ring.members.values() if member.name not in exclude]
        )
        ring.set_members(["stranger"])
        ring.set_members([*others, "stranger"])
        keys = shuffled(random, keys)
        options["sizes"] = sizes and [sizes[key] for key in keys]
        previous = {name: iter(held) for name, held in shuffled_plan(random, previous).items()}
        again = distribute(ring, iter(keys), previous=previous, exclude={"stranger"}, **options)
        assert list(again.items()) == list(plan.items())


@every_walk
def test_few_keys_move_without_previous_when_one_of_twenty_leaves(kind):
    ring, moved = make(kind, 20), []
    for trial, name in itertools.product(range(15), ring):
        keys = range(20 * trial, 20 * trial + 20)
        moved.append(len(moves(distribute(ring, keys), distribute(ring, keys, exclude=[name]))))
    assert sum(moved) / len(moved) < 4.5


def test_previous_moves_the_fewest_keys_possible():
    random = Random(1)
    for _ in range(400):
        ring, keys = draw_ring(random, most=7), draw_keys(random)
        previous = draw_stale_plan(random, ring, keys)
        plan = distribute(ring, keys, previous=previous, exclude=draw_exclusions(random, ring))
        assert_level(ring, plan, len(keys))
        held = [len(set(keys).intersection(previous.get(name, ()))) for name in plan]
        roundings = [
            {math.floor(s), math.ceil(s)} for s in shares_of(ring, plan, len(keys)).values()
        ]
        most_kept = max(
            sum(map(min, held, loads))
            for loads in itertools.product(*roundings)
            if sum(loads) == len(keys)
        )
        assert len(moves(previous, plan)) == len(keys) - most_kept


@pytest.mark.parametrize("mode", ["count", "sizes", "replicas", "sizes and replicas"])
def test_a_result_fed_back_moves_nothing(mode):
    random = Random(mode)
    for _ in range(300):
        ring, keys = draw_ring(random), draw_keys(random)
        draw_size = random.choice(list(SIZES.values()))
        options = {
            "sizes": [draw_size(random) for _ in keys] if "sizes" in mode else None,
            "replicas": random.randint(2, 5) if "replicas" in mode else 1,
        }
        previous = random.choice([None, draw_stale_plan(random, ring, keys, options["replicas"])])
        is_staged = previous and mode == "sizes and replicas"  # so that each key keeps a holder
        plan = (settled if is_staged else distribute)(ring, keys, previous=previous, **options)
        assert distribute(ring, keys, previous=plan, **options) == plan


def test_a_plan_that_went_through_json_or_text_is_as_good():
    ring = make()
    plan = distribute(ring, range(50), exclude=["cache-0"])
    as_text = {name: list(map(str, keys)) for name, keys in json.loads(json.dumps(plan)).items()}
    assert distribute(ring, range(50), previous=as_text) == distribute(
        ring, range(50), previous=plan
    )


@pytest.mark.parametrize("shape", SIZES)
def test_sizes_stay_within_the_largest_key_and_within_2_percent_where_that_is_easy(shape):
    random, easy = Random(shape), 0
    for _ in range(120):
        ring, keys = draw_ring(random, most=8), draw_keys(random, 150)
        sizes = {key: SIZES[shape](random) for key in keys}
        previous = random.choice([None, draw_stale_plan(random, ring, keys)])
        plan = distribute(ring, keys, sizes=sizes, previous=previous)
        assert Counter(itertools.chain(*plan.values())) == Counter(keys)
        exact = {key: Fraction(size) for key, size in sizes.items()}
        shares = shares_of(ring, plan, sum(exact.values()))
        is_easy = (
            any(sizes.values()) and largest_first_peak(shares.values(), sizes.values()) <= 1.01
        )
        easy += is_easy and len(plan) > 1
        for name, share in shares.items():
            load = sum(exact[key] for key in plan[name])
            assert load <= (share + max(exact.values())) * Fraction(1 + 1e-12)
            assert not is_easy or load <= share * Fraction(102, 100)
    assert easy >= 3


@pytest.mark.parametrize("shape", ["uniform", "exponential", "lognormal", "few values"])
@pytest.mark.parametrize(("count", "members"), [(200, 10), (200, 20), (1000, 20), (3000, 100)])
def test_a_newcomer_gets_its_share_of_sizes_and_moves_little_more(shape, count, members):
    random, ring = Random(shape), make("xxh3", members)
    for _ in range(5):
        sizes = [SIZES[shape](random) for _ in range(count)]
        share = sum(sizes) / members
        newcomer = random.choice(list(ring))
        before = distribute(ring, range(count), sizes=sizes, exclude=[newcomer])
        after = distribute(ring, range(count), sizes=sizes, previous=before)
        assert sum(sizes[key] for key in moves(before, after)) <= 1.5 * share
        assert sum(sizes[key] for key in after[newcomer]) >= 0.7 * min(share, share**2 / max(sizes))


def test_a_key_heavier_than_a_share_is_left_alone_and_the_rest_are_level():
    sizes = [10_000, *[1] * 900]
    for previous in (None, {"cache-3": range(901)}):
        plan = distribute(make("xxh3", 10), range(901), sizes=sizes, previous=previous)
        alone, *others = counts(plan)
        assert alone == 1
        assert 94 <= min(others) <= max(others) <= 102


def test_keys_of_size_zero_stay_where_they_are():
    ring = make()
    plan = distribute(ring, range(100), sizes=[0] * 100, previous={"cache-1": range(50)})
    assert holders_of(plan) == {k: ["cache-1" if k < 50 else ring.get(k)] for k in range(100)}


def test_replicas_are_spread_over_zones_and_no_copy_could_move_to_level_them_more():
    random = Random(2)
    for _ in range(400):
        ring, keys, copies = draw_ring(random), draw_keys(random), random.randint(2, 6)
        exclude = draw_exclusions(random, ring)
        previous = random.choice([None, draw_stale_plan(random, ring, keys, random.randint(1, 4))])
        plan = distribute(ring, keys, replicas=copies, previous=previous, exclude=exclude)
        members = ring.members
        zone = {name: members[name].zone or name for name in plan}
        weight = {name: members[name].weight for name in plan}

        def spread(holders, zone=zone):
            return sorted(Counter(map(zone.get, holders)).values())

        wanted = spread(ring.replicas("key", copies, exclude=exclude))
        holders = holders_of(plan)
        assert holders.keys() == set(keys)
        for group in set(map(tuple, holders.values())):
            assert len(set(group)) == len(group)
            assert spread(group) == wanted
            for giver, taker in itertools.product(group, plan.keys() - group):
                if spread({*group, taker} - {giver}) == wanted:
                    given = (len(plan[giver]) - 1) / weight[giver]
                    assert (len(plan[taker]) + 1) / weight[taker] > given


@pytest.mark.parametrize("zones", [[None], "abc", "abcd"])
@pytest.mark.parametrize("copies", [2, 3])
def test_few_replicas_move_when_a_member_joins_or_leaves(zones, copies):
    ring = Ring(Member(name, zone=zones[n % len(zones)]) for n, name in enumerate(names(12)))
    for name in ring:
        for first, second in itertools.permutations([[], [name]]):
            before = distribute(ring, range(600), replicas=copies, exclude=first)
            after = distribute(ring, range(600), replicas=copies, exclude=second, previous=before)
            fewest = sum(max(0, len(after[n]) - len(before.get(n, ()))) for n in after)
            assert len(moves(before, after)) <= 1.3 * fewest


@pytest.mark.parametrize("zones", [[None], "abc", "abcd"])
@pytest.mark.parametrize(
    ("copies", "joiners", "kept"), [(2, 2, 1), (2, 6, 1), (3, 2, 2), (3, 4, 2), (3, 12, 1)]
)
def test_members_that_join_together_do_not_take_the_same_keys(zones, copies, joiners, kept):
    fleet = names(12 + joiners)
    ring = Ring(Member(name, zone=zones[n % len(zones)]) for n, name in enumerate(fleet))
    before = distribute(ring, range(271), replicas=copies, exclude=fleet[12:])
    after = distribute(ring, range(271), replicas=copies, previous=before)
    assert max(Counter(moves(before, after)).values()) <= copies - kept
    fewest = sum(max(0, len(after[n]) - len(before.get(n, ()))) for n in after)
    assert len(moves(before, after)) <= 1.1 * fewest


@every_walk
def test_cases_that_users_reported(kind):
    assert counts(distribute(make(kind, 12), range(12))) == [1] * 12
    assert set(counts(distribute(make(kind, 120), range(1024)))) == {8, 9}
    assert counts(distribute(make(kind, 5), range(48), replicas=2)) == [19, 19, 19, 19, 20]

    collectors = make(kind, 20)
    before = distribute(collectors, range(20))
    collectors.remove("cache-7")
    assert moves(before, distribute(collectors, range(20), previous=before)) == before["cache-7"]

    random = Random(3)
    sizes = [random.lognormvariate(0, 1) for _ in range(500)]
    plan = distribute(make(kind, 10), range(500), sizes=sizes)
    assert max(sum(sizes[key] for key in keys) for keys in plan.values()) < 1.02 * sum(sizes) / 10


def test_members_with_no_keys_are_listed_and_those_that_can_have_none_are_not():
    ring = Ring({"a": 1, "b": 1, "idle": 0, "down": 1})
    assert distribute(ring, [], exclude=["down"]) == {"a": [], "b": []}
    assert distribute(ring, ["key"], exclude=["down"], replicas=9) == {"a": ["key"], "b": ["key"]}
    assert distribute(Ring(), []) == {}
    with pytest.raises(EmptyRingError):
        distribute(ring, ["key"], exclude=["a", "b", "down"])


@pytest.mark.parametrize(
    ("keys", "options", "error", "message"),
    [
        (["a", "b", "a"], {}, ValueError, "'a' is given twice"),
        ([7, "7"], {}, ValueError, "given twice"),
        ("ab", {}, TypeError, "str"),
        ("ab", {"sizes": [1, 2]}, TypeError, "str"),
        ([1.5], {}, TypeError, "float"),
        ([1, 2], {"sizes": [1, -1]}, ValueError, "key 2 must be finite and 0 or more"),
        ([1], {"sizes": [math.nan]}, ValueError, "finite"),
        ([1], {"sizes": [math.inf]}, ValueError, "finite"),
        ([1], {"sizes": [10**400]}, ValueError, "finite"),
        ([1], {"sizes": ["1"]}, TypeError, "must be a number"),
        ([1, 2], {"sizes": [1]}, ValueError, "one size for each key, not 1 for 2"),
        ([1, 2], {"sizes": {1: 1}}, ValueError, "no size for key 2"),
        ([1, 2], {"sizes": {1, 2}}, TypeError, "not set"),
        ([1], {"sizes": 1}, TypeError, "not int"),
        ([1], {"sizes": itertools.repeat(1)}, ValueError, "one size for each key, not more for 1"),
        ([1], {"spread_by": itertools.count()}, ValueError, "one label for each key, not more"),
        ([1, 2], {"spread_by": ["a"]}, ValueError, "one label for each key, not 1 for 2"),
        ([1, 2], {"spread_by": {1: "a"}}, ValueError, "no label for key 2"),
        ([1, 2], {"spread_by": ["a", None]}, ValueError, "no label for key 2, only None"),
        ([1], {"spread_by": [math.nan]}, ValueError, "no label for key 1, only nan"),
        ([1], {"spread_by": [["a"]]}, TypeError, "label of key 1 must be hashable"),
        ([1, 2], {"spread_by": "ab"}, TypeError, "spread_by must be a mapping .* not str"),
        ([1], {"spread_by": len}, TypeError, "spread_by must be a mapping"),
        ([1], {"spread_by": ["a"], "sizes": [1]}, ValueError, "cannot be given with sizes"),
        ([1], {"spread_by": ["a"], "replicas": 2}, ValueError, "cannot be given with replicas"),
        ([1], {"replicas": 0}, ValueError, "1 or more"),
        ([1], {"replicas": 2.0}, TypeError, "int"),
        ([1], {"previous": [[1]]}, TypeError, "previous must map"),
        ([1], {"previous": {1: "cache-1"}}, TypeError, "maps 1 to a str"),
        (["a"], {"previous": {"a": "cache-1"}}, TypeError, "maps 'a' to a str"),
        ([1], {"previous": {"cache-1": [None]}}, TypeError, "NoneType"),
        ([1], {"exclude": "cache-1"}, TypeError, "exclude"),
    ],
)
def test_bad_arguments(keys, options, error, message):
    with pytest.raises(error, match=message):
        distribute(make(), keys, **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda ring: distribute(ring, range(2**31)),
        lambda ring: distribute(ring, iter(range(2**70)), sizes=itertools.repeat(1)),
        lambda ring: distribute(ring, range(2**29), replicas=3, exclude=iter(["cache-1"])),
        lambda ring: distribute(ring, [1], previous=dict.fromkeys(ring, range(2**29))),
        lambda ring: allocate(ring, range(2**31)),
        lambda ring: leaders(dict.fromkeys(ring, range(2**29))),
        lambda ring: leaders({"a": [1]}, previous={"a": range(2**31)}),
    ],
)
def test_a_job_past_the_limit_is_refused_before_it_is_read(call):
    def refuse():
        with pytest.raises(ValueError, match=r"at most 2\^30 keys"):
            call(make())

    assert peak_memory(refuse) < 2**22


def test_replicas_beyond_the_fleet_do_not_count_towards_the_limit():
    plan = distribute(make("xxh3", 3), range(5), replicas=2**40, exclude=iter(["cache-1"]))
    assert counts(plan) == [5, 5]


@pytest.mark.parametrize("ring", [make("jump"), make("slot-map"), ["a"]])
def test_it_needs_an_order(ring):
    with pytest.raises(TypeError, match=f"not {type(ring).__name__}"):
        distribute(ring, [1])


def test_sizes_from_pandas_are_never_matched_to_the_wrong_keys():
    pandas = pytest.importorskip("pandas")
    ring, sizes = make("xxh3", 2), pandas.Series({"a": 5, "b": 1, "c": 4})
    plan = distribute(ring, ["a", "b", "c"], sizes=[5, 1, 4])
    assert distribute(ring, sizes.index, sizes=sizes) == plan
    assert distribute(ring, sizes.index, sizes=sizes.reset_index(drop=True)) == plan
    assert distribute(ring, sizes.index, sizes=sizes.to_numpy()) == plan
    with pytest.raises(ValueError, match="to_dict"):
        distribute(ring, ["c", "b", "a"], sizes=sizes)
    with pytest.raises(ValueError, match="to_dict"):
        distribute(ring, ["b", "c", "d"], sizes=sizes)
    with pytest.raises(TypeError, match="one column"):
        distribute(ring, [0, 1], sizes=pandas.DataFrame([[5, 6], [7, 8]]))
