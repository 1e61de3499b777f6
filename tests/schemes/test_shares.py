"""`shares` against counts of real keys, and against published figures."""

import math
import statistics

import pytest
from support import KINDS, WITHOUT_WEIGHTS, make, names

from mobius import Member, Rendezvous, Ring

np = pytest.importorskip("numpy")
# Random, since CRC-32 and FNV spread a run of numbers unevenly.
KEYS = np.random.default_rng(1).integers(2**63, size=300_000)


def assert_counts_match(ring, shares):
    assert sum(shares.values()) == pytest.approx(1)
    for name, count in ring.assign(KEYS).counts().items():
        expected = shares[name] * len(KEYS)
        assert abs(count - expected) <= 4.5 * math.sqrt(expected), name


@pytest.mark.parametrize("kind", KINDS)
def test_shares_are_what_keys_get(kind):
    weights = [1] * 6 if kind in WITHOUT_WEIGHTS else [1, 1, 2, 5, 0, 30]
    ring = make(kind, [Member(name, weight=w) for name, w in zip(names(6), weights, strict=True)])
    assert_counts_match(ring, ring.shares())


@pytest.mark.parametrize("probes", [1, 2, 8, 64])
@pytest.mark.parametrize(
    "members", [["a"], names(12), [Member("a", "b", 2), Member("b", "b"), Member("c", "b"), "d"]]
)
def test_shares_with_probes_and_few_vnodes(probes, members):
    ring = Ring(members, weight_multiplier=1, probes=probes)
    assert_counts_match(ring, ring.shares())


def test_rendezvous_shares_follow_weights():
    weights = {"a": 0.01, "b": 1, "c": 2.5, "d": 40}
    fair = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    assert Rendezvous(weights).shares() == pytest.approx(fair, rel=1e-3)
    assert_counts_match(Rendezvous(weights), fair)


@pytest.mark.parametrize("kind", ["xxh3", "rendezvous", "slot-ring"])
@pytest.mark.parametrize("weight", [1, 2])
def test_shares_of_members_with_one_placement_key(kind, weight):
    ring = make(kind, [Member("a", "same"), Member("b", "same", weight), "c"])
    assert ring.shares()["b" if weight == 1 else "a"] == 0
    assert_counts_match(ring, ring.shares())


def test_the_expected_share_follows_the_vnodes():
    rings = [Ring({"a": 1, "b": 3, "c": 0.5}, seed=seed, probes=4) for seed in range(200)]
    assert statistics.mean(r.shares()["b"] for r in rings) == pytest.approx(3 / 4.5, rel=0.005)


@pytest.mark.parametrize(
    ("vnodes", "spread"), [(1, 0.998), (10, 0.315), (100, 0.0997), (1000, 0.0316)]
)
def test_the_spread_agrees_with_lamping_and_veach(vnodes, spread):
    """Figure 2 of arXiv 1406.2294: the standard deviation of shares over their mean."""
    rings = (Ring(names(1000), weight_multiplier=vnodes, seed=seed) for seed in range(6))
    shares = np.array([list(ring.shares().values()) for ring in rings])
    assert shares.std() / shares.mean() == pytest.approx(spread, rel=0.04)


@pytest.mark.parametrize(("probes", "peak", "margin"), [(1, 1.26, 0.015), (8, 1.06, 0.01)])
def test_the_busiest_of_100_members(probes, peak, margin):
    rings = (Ring(names(100), probes=probes, seed=seed) for seed in range(200))
    mean = statistics.mean(100 * max(ring.shares().values()) for ring in rings)
    assert mean == pytest.approx(peak, abs=margin)
