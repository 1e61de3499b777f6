import itertools
import random
import re
import statistics
import uuid
from collections import Counter

import pandas as pd
import pytest
from support import KEYS, every_kind, make, names, peak_memory

import mobius
from mobius import EmptyRingError, Jump, Member, Rendezvous, Ring, analysis
from mobius.analysis import Batches, balance

from .cases import assert_agrees, awkward, every_kind_with_order, many_keys


@every_kind
def test_shares_agree_with_a_count_of_millions(kind):
    ring = awkward(kind)
    result = balance(ring)
    assert result.exact
    assert_agrees(result.shares, ring.assign(many_keys()).counts(), len(many_keys()))


@every_kind_with_order
@pytest.mark.parametrize("replicas", [2, 5])
def test_shares_of_copies_agree_with_a_count(kind, replicas):
    ring, keys = awkward(kind), many_keys()[:20_000]
    result = balance(ring, replicas=replicas, samples=100_000)
    held = Counter(name for key in keys for name in ring.replicas(key, replicas))
    assert result.exact == (kind not in ("probes", "rendezvous", "pymemcache"))
    assert ("sampled over 100,000 keys" in str(result)) != result.exact
    chances = {name: share * replicas for name, share in result.shares.items()}
    assert_agrees(chances, held, len(keys), also_sampled=100_000)
    assert +Counter(balance(ring, keys, replicas=replicas, samples=1).loads) == held


def test_shares_of_copies_agree_with_a_count_of_millions():
    ring = awkward("seeded")
    loads = balance(ring, many_keys(), replicas=3).loads
    chances = {name: 3 * share for name, share in balance(ring, replicas=3).shares.items()}
    assert_agrees(chances, loads, len(many_keys()))


def test_figures_follow_their_definitions():
    ring = Ring({"a": 1, "b": 3, "c": 0.5, "idle": 0})
    shares = ring.shares()
    ratios = {"a": shares["a"] * 4.5, "b": shares["b"] * 1.5, "c": shares["c"] * 9}
    result = balance(ring)
    assert result.ratios == pytest.approx(ratios)
    assert result.peak == pytest.approx(max(ratios.values()))
    assert result.trough == pytest.approx(min(ratios.values()))
    assert result.cv == pytest.approx(statistics.pstdev(ratios.values()))
    assert result["member"] == [*sorted(ratios, key=ratios.get, reverse=True), "idle"]
    assert result[-1].ratio is None


def test_more_replicas_than_members_put_a_copy_on_each():
    assert balance(make("xxh3", 4), replicas=10**30).peak == pytest.approx(1)


@every_kind
def test_traffic_is_counted_row_by_row(kind):
    ring, draw = awkward(kind), random.Random(1)
    keys = [None if row % 50 == 0 else f"é{int(draw.paretovariate(0.5))}" for row in range(5000)]
    sizes = [None if key is None else draw.randrange(1, 10**6) for key in keys]
    by_key, by_member = Counter(), Counter()
    for key, size in zip(keys, sizes, strict=True):
        if key is not None:
            by_key[key] += size
            by_member[ring.get(key)] += size
    result = balance(ring, iter(keys), sizes=sizes)
    assert +Counter(result.loads) == by_member
    assert (result.counted, result.nulls) == (4900, 100)
    hottest = [(key, ring.get(key), size) for key, size in by_key.most_common(10)]
    assert [row[:3] for row in result.hottest] == hottest


def test_skew_is_split_between_ring_and_traffic():
    lumpy, even = Ring(["a", "b", "c", "d"], weight_multiplier=1), Jump(["a", "b", "c", "d"])
    from_ring = balance(lumpy, many_keys())
    assert from_ring.peak == pytest.approx(from_ring.ring.peak, rel=0.01)
    assert from_ring.traffic.peak < 1.02 < 1.3 < from_ring.ring.peak
    from_traffic = balance(even, KEYS + ["hot"] * 2000)
    assert from_traffic.ring.peak == 1
    assert from_traffic.traffic.peak == pytest.approx(2.5, rel=0.05)
    assert all(row.ratio == pytest.approx(row.ring * row.traffic) for row in from_ring)


def test_keys_are_alike_when_the_layout_hashes_them_alike():
    keys = [42, "42", b"42", bytearray(b"42")]
    assert [(row.key, row.load) for row in balance(make(), keys).hottest] == [("42", 4)]
    assert balance(make("uhashring"), keys).hottest["load"] == [2, 1, 1]  # str(bytearray) differs
    assert balance(make(), [b"\xff", "a"]).hottest["key"] == [b"\xff", b"a"]
    assert balance(make(), [uuid.UUID(int=1)]).hottest["key"] == [str(uuid.UUID(int=1))]


def batches(count):
    for start in range(0, count, 10_000):
        yield [*range(start, start + 10_000), *["steady"] * 50, *["late"] * (start // 1000)], None


def test_hot_keys_stand_out_among_more_than_are_remembered():
    ring = make()
    truth = Counter(key for keys, _ in batches(400_000) for key in keys if isinstance(key, str))
    result = balance(ring, Batches(batches(400_000)))
    assert result.hottest["key"] == ["late", "steady"]
    for row in result.hottest:
        assert row.load <= truth[row.key] <= row.load + row.uncounted
    assert result.counted == 400_000 + truth.total()


def test_batches_take_constant_memory():
    few, many = (
        peak_memory(lambda n=n: balance(make(), Batches(batches(n)))) for n in (100_000, 500_000)
    )
    assert many < 1.2 * few


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"ring": ["a"]}, TypeError, "must be a Ring"),
        ({"ring": Ring()}, EmptyRingError, "no member"),
        ({"ring": Ring({"a": 0})}, EmptyRingError, "weight above 0"),
        ({"ring": make("jump"), "replicas": 2}, ValueError, "Jump has no order"),
        ({"ring": make("probes"), "replicas": 2, "samples": 0}, ValueError, "samples"),
        ({"replicas": 0}, ValueError, "replicas"),
        ({"replicas": 1.5}, TypeError, "replicas"),
        ({"keys": "abc"}, TypeError, "bare str"),
        ({"keys": [1.5]}, TypeError, "float"),
        ({"keys": []}, ValueError, "no traffic"),
        ({"keys": Batches([["a", "b"]])}, TypeError, "each batch"),
        ({"sizes": [1]}, TypeError, "pass the keys"),
        ({"keys": Batches([]), "sizes": [1]}, TypeError, "in each batch"),
        ({"keys": ["a"], "sizes": [1, 2]}, ValueError, "length"),
        ({"keys": ["a", "b"], "sizes": [1]}, ValueError, "length"),
        ({"keys": ["a"], "sizes": []}, ValueError, "length"),
        ({"keys": ["a", "b"], "sizes": [1, -1]}, ValueError, "row 1"),
        ({"keys": ["a"], "sizes": [None]}, ValueError, "missing"),
        ({"keys": ["a"], "sizes": ["1"]}, TypeError, "column of numbers"),
        ({"keys": ["a"], "sizes": {"a": 1}}, TypeError, "column of numbers"),
        ({"keys": ["a", "b"], "sizes": [1e308, 1e308]}, ValueError, "larger unit"),
    ],
)
def test_bad_input_is_explained(arguments, error, message):
    with pytest.raises(error, match=message):
        balance(**{"ring": make(), **arguments})


@pytest.mark.parametrize(
    ("weights", "replicas", "fair"),
    [
        ([1, 2, 1, 0], 3, [1 / 3, 1 / 3, 1 / 3, 0]),
        ([10, 1, 3, 2], 2, [1 / 2, 1 / 12, 3 / 12, 2 / 12]),
        ([20, 5, 1, 2], 3, [1 / 3, 1 / 3, 1 / 9, 2 / 9]),
        ([2, 1, 1, 1], 2, [0.4, 0.2, 0.2, 0.2]),
    ],
)
def test_a_fair_share_is_at_most_one_copy_of_each_key(weights, replicas, fair):
    result = balance(Ring(dict(zip("abcd", weights, strict=True))), replicas=replicas)
    assert [row.fair for row in sorted(result)] == pytest.approx(fair)
    assert result.peak == pytest.approx(max(row.share / row.fair for row in result if row.fair))


def test_noise_is_the_scatter_of_a_sampled_ratio():
    results = [
        balance(Rendezvous(list("abcde"), seed=seed), replicas=2, samples=2000)
        for seed in range(200)
    ]
    scatter = statistics.stdev(result.ratios["a"] for result in results)
    assert results[0].noise == pytest.approx(scatter, rel=0.15)
    assert f"+/- {results[0].noise:.3f}" in str(results[0])
    assert balance(make()).noise is None


@pytest.mark.parametrize(
    ("zones", "weights", "replicas", "copies"),
    [
        ("aabc", [1, 1, 1, 1], 3, [1 / 2, 1 / 2, 1, 1]),
        ("aaab", [1, 1, 2, 1], 2, [1 / 4, 1 / 4, 1 / 2, 1]),
        ("aaabc", [1, 1, 1, 1, 1], 2, [1 / 3, 1 / 3, 1 / 3, 1 / 2, 1 / 2]),
        ("aaabb", [1, 1, 1, 1, 1], 3, [3 / 5] * 5),
        ("aaabb", [9, 9, 9, 1, 1], 3, [2 / 3, 2 / 3, 2 / 3, 1 / 2, 1 / 2]),
        ("aaab", [10, 1, 1, 1], 3, [1, 1 / 2, 1 / 2, 1]),
        ("aabb", [1, 1, 1, 0], 3, [1, 1, 1, 0]),
        (["a", "a", None, None], [3, 3, 1, 3], 2, [1 / 2, 1 / 2, 1 / 4, 3 / 4]),
    ],
)
def test_fair_shares_respect_zones(zones, weights, replicas, copies):
    result = balance(Ring(map(Member, "vwxyz", [None] * 5, weights, zones)), replicas=replicas)
    assert [row.fair * replicas for row in sorted(result)] == pytest.approx(copies)


@pytest.mark.parametrize("seed", range(30))
def test_a_zones_fair_share_is_one_that_its_keys_can_have(seed):
    draw = random.Random(seed)
    zones = draw.choices("abcd", [8, 4, 2, 1], k=9)
    weights = draw.choices([1, 1, 2, 7], k=9)
    ring = Rendezvous(map(Member, "123456789", [None] * 9, weights, zones))
    replicas = draw.randrange(2, 9)
    held = [Counter(ring.members[n].zone for n in ring.replicas(k, replicas)) for k in KEYS[:500]]
    result = balance(ring, replicas=replicas, samples=1)
    assert sum(result["fair"]) == pytest.approx(1)
    for zone in set(zones):
        fair = replicas * sum(row.fair for row in result if row.zone == zone)
        counts = [each[zone] for each in held]
        assert min(counts) - 1e-9 <= fair <= max(counts) + 1e-9


@pytest.mark.parametrize(
    ("weights", "replicas", "least_peak"),
    [([1] * 8, 1, 2), ([1] * 4, 1, 1), ([5, 5, 4, 4, 4, 4, 4], 1, 1.5), ([4] + [1] * 12, 2, 2)],
)
def test_no_placement_levels_a_key_that_is_over_a_fair_share(weights, replicas, least_peak):
    keys = KEYS[:300] + ["hot"] * 100
    members = dict(zip(KEYS, weights, strict=False))
    results = [balance(Ring(members, seed=seed), keys, replicas=replicas) for seed in range(20)]
    assert results[0].least_peak == results[0].figures()["least_peak"] == pytest.approx(least_peak)
    assert ("no placement can level" in str(results[0])) == (least_peak > 1)
    assert min(result.peak for result in results) >= least_peak
    assert balance(Ring(members)).least_peak is None


@pytest.mark.parametrize("order", [sorted, lambda rows: sorted(rows)[::-1], list])
def test_the_hottest_keys_are_found_in_any_order_of_rows(order):
    draw = random.Random(2)
    rows = order([(draw.randrange(2**40), str(draw.randrange(3000))) for _ in range(9000)])
    truth = Counter()
    for size, key in rows:
        truth[key] += size
    sizes, keys = zip(*rows, strict=True)
    found = balance(make(), keys, sizes=sizes).hottest
    assert [(row.key, row.load) for row in found] == truth.most_common(10)


def test_sizes_whose_index_is_in_another_order_are_refused():
    pd = pytest.importorskip("pandas")
    log = pd.DataFrame({"key": list("xyzw"), "size": [100, 1, 10, 5]}, index=[4, 5, 6, 7])
    with pytest.raises(ValueError, match=r"different orders.*reindex"):
        balance(make(), log["key"], sizes=log["size"].sort_values())
    unlabelled = log["size"].reset_index(drop=True)
    assert balance(make(), log["key"], sizes=unlabelled).hottest[0].key == "x"


def visits():
    draw = random.Random(0)
    users = [int(300 * draw.random() ** 3) for _ in range(3000)]
    return pd.DataFrame({"user": users, "app": [user % 2 for user in users], "bytes": 2})


@pytest.mark.parametrize(
    ("count", "keys"),
    [
        (lambda log: log.user.value_counts(), lambda log: log.user),
        (lambda log: log.user.value_counts(normalize=True), lambda log: log.user),
        (lambda log: pd.Series(log.user.to_numpy()).value_counts(), lambda log: log.user),
        (lambda log: log.groupby("user").bytes.sum(), lambda log: log.user),
        (lambda log: log.convert_dtypes().groupby("user").bytes.sum(), lambda log: log.user),
        (
            lambda log: log.groupby(["app", "user"]).size(),
            lambda log: mobius.joined(log.app, log.user),
        ),
    ],
)
def test_counts_are_not_hashed_as_keys_and_the_advice_works(count, keys):
    ring, series = Ring(names(5)), count(visits())
    for call in balance, analysis.failures, lambda ring, keys: analysis.diff(ring, ring, keys):
        for given in series, Batches([(series, None)]):
            with pytest.raises(TypeError, match=r"sizes=series.*to_numpy") as caught:
                call(ring, given)
    advised = re.search(r"pass (.*) with sizes", str(caught.value))[1]
    result = balance(ring, eval(advised, {"series": series, "mobius": mobius}), sizes=series)
    assert result.shares == pytest.approx(balance(ring, keys(visits())).shares)


def test_a_counter_is_refused_with_advice_that_works():
    ring, counts = Ring(names(5)), Counter(visits().user)
    with pytest.raises(TypeError, match=re.escape("list(counts) with sizes=list(counts.values())")):
        balance(ring, counts)
    result = balance(ring, list(counts), sizes=list(counts.values()))
    assert result.loads == balance(ring, visits().user).loads


def test_other_series_of_numbers_are_keys():
    ring, log = Ring(names(5)), visits()
    indexed = log.rename_axis("time").user
    assert len(ring.assign(indexed)) == len(log)
    for keys in log.user[::-1], log.set_index("app").user, indexed.to_numpy():
        assert balance(ring, keys).loads == balance(ring, log.user.tolist()).loads


def test_endless_sizes_are_refused_at_once():
    with pytest.raises(ValueError, match="differ in length"):
        balance(make(), KEYS, sizes=itertools.repeat(1))
