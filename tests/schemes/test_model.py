"""The C against the model, on inputs that a random search would seldom reach."""

import doctest
import random
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FOREIGN_RING_LAYOUTS, KEYS, KINDS, every_kind, every_walk, make, names

from mobius import Member, Rendezvous, Ring, jump_hash
from schemes.test_recorded_placements import every_fleet, rings

xxhash = pytest.importorskip("xxhash")
pytest.importorskip("mmh3")
import model  # noqa: E402

BYTES = [random.Random(length).randbytes(length) for length in range(301)]
TEXT = [data.decode("latin-1") for data in BYTES] + ["x" * length for length in range(301)]


def test_the_short_vectors():
    failed, tried = doctest.testfile("vectors.md", encoding="utf-8")
    assert (failed, tried > 20) == (0, True)


@every_fleet
def test_the_specification_gives_the_recorded_answers(fleet):
    specified = model.of(next(rings(fleet)))
    for key, owner in list(zip(fleet.keys, fleet.owners, strict=True))[::3]:
        assert specified.get(key) == fleet.members[owner][0]


@every_kind
def test_keys_of_every_length(kind):
    ring = make(kind, 5)
    specified, keys = model.of(ring), BYTES + TEXT
    if kind != "pymemcache":  # which hashes a key only together with a member
        assert list(map(ring.position, keys)) == list(map(specified.position, keys))
    owners = list(map(specified.get, keys))
    assert list(map(ring.get, keys)) == ring.get_many(keys) == list(ring.assign(keys)) == owners


@pytest.mark.parametrize("kind", ["seeded", *FOREIGN_RING_LAYOUTS])
def test_labels_of_every_length_near_a_block_boundary(kind):
    lengths = [*range(20), *range(48, 68), *range(112, 130), 240, 241, 300]
    ring = make(kind, [Member(str(length), BYTES[length]) for length in lengths])
    assert ring.points() == model.of(ring).points()


def test_pymemcache_names_of_every_length_and_width():
    ring = make("pymemcache", [*TEXT[:40], "日本", "😀:11211", "x" * 300])
    for key in [*TEXT[:9], "日本語", "😀"]:
        assert ring.ordered(key) == model.of(ring).ordered(key)


@pytest.mark.parametrize("kind", ["xxh3", "probes", *FOREIGN_RING_LAYOUTS])
def test_a_key_exactly_on_a_vnode(kind):
    ring = make(kind, ["a", "b", "c"])
    keys = [
        *(f"a-{i}" for i in range(40)),
        *(struct.pack("<QQ", xxhash.xxh3_64_intdigest(b"a"), i) for i in range(10)),
        *(b"a" + bytes(range(i)) for i in range(10)),
        b"a\0\0\0\0\0",
        *("aa", "aaa", "a:0", "a:1"),
    ]
    specified = model.of(ring)
    hits = {position for position, _ in ring.points()} & set(map(ring.position, keys))
    assert hits or kind == "twemproxy"  # which hashes keys and labels differently
    assert list(map(ring.ordered, keys)) == list(map(specified.ordered, keys))
    assert list(map(ring.get, keys)) == ring.get_many(keys) == list(map(specified.get, keys))


@pytest.mark.parametrize(("count", "points"), [(24, 160), (25, 156), (50, 156), (100, 156)])
def test_ketama_rounds_as_the_original_does(count, points):
    assert len(make("libmemcached-weighted", count).points()) == count * points


@pytest.mark.parametrize("kind", ["libmemcached-weighted", "uhashring-ketama"])
@given(weights=st.lists(st.integers(0, 5) | st.integers(0, 2**31 - 1), min_size=1, max_size=12))
def test_ketama_with_any_weights(kind, weights):
    ring = make(kind, dict(zip(names(12), weights, strict=False)))
    assert ring.points() == model.of(ring).points()


@pytest.mark.parametrize("kind", ["seeded", "probes", "go-mobius", "uhashring", "rendezvous"])
def test_a_large_fleet_grows_churns_and_shrinks(kind):
    """Small changes to a large table are made in place, and now and then resize it."""
    cls, options = KINDS[kind]
    options = options | {"weight_multiplier": 5} if cls is Ring else options
    draw, ring, members = random.Random(1), cls(**options), {}
    for step in range(3000):
        name, weight = str(draw.randrange(400)), draw.choice([0, 1, 1, 1, 2, 9])
        if draw.random() > (0.95, 0.5, 0.0)[step // 1000]:
            assert ring.remove(name) is (members.pop(name, None) is not None)
        elif name in members:
            ring.set_weight(name, weight)
            members[name] = Member(name, members[name].key, weight, members[name].zone)
        else:
            key = draw.choice([name, name, name, "shared", str(draw.randrange(400))])
            members[name] = Member(name, key, weight, str(draw.randrange(90)))
            ring.add(members[name])
        if step % 100 == 99:
            specified = model.of(ring, members.values())
            assert cls is not Ring or ring.points() == specified.points()
            assert ring.get_many(KEYS) == cls(members, **options).get_many(KEYS)
            assert ring.ordered(step) == specified.ordered(step)
            assert ring.replicas(step, 100) == specified.replicas(step, 100)


@every_walk
@pytest.mark.parametrize("count", [2, 9, 63, 64, 65, 130])
@pytest.mark.parametrize("zones", [1, 3, 65])
def test_short_walks_are_the_start_of_long_ones(kind, count, zones):
    members = [
        Member(name, weight=1 + number % 3, zone=str(number % zones) if number % 7 else None)
        for number, name in enumerate(names(count))
    ]
    ring = make(kind, members)
    specified = model.of(ring)
    for key in KEYS[:10]:
        order, replicas = specified.ordered(key), specified.replicas(key, count)
        for n in (*range(1, 10), 64, 65, count):
            assert ring.ordered(key, n) == order[:n]
            assert ring.replicas(key, n) == replicas[:n]


@every_walk
def test_each_fallback_is_the_owner_once_those_before_it_are_gone(kind):
    members = [Member(name, name, 1 + len(name) % 2 * 20, name[-1]) for name in names(13)]
    members += [Member("x", "cache-1"), Member("y", "cache-1", 2)]
    for key in KEYS[:30]:
        ring = make(kind, members)
        for name in ring.ordered(key):
            assert ring.get(key) == name
            replicas = set(ring.replicas(key, 4))
            ring.remove(name)
            assert len(set(ring.replicas(key, 4)) - replicas) <= 1
        assert len(ring) == 0


@every_walk
def test_many_members_with_one_placement_key(kind):
    ring = make(kind, [*(Member(name, "same") for name in names(300)), "other"])
    ring.remove("cache-0")
    ring.add("a", "same")
    specified = model.of(ring)
    assert ring.get_many(KEYS[:30]) == list(map(specified.get, KEYS[:30]))
    assert ring.ordered("key") == specified.ordered("key")


@pytest.mark.parametrize(
    "weights", [(1, 1.00002), (1, 2, 3), (1e-9, 1e-4, 1e-3), (2**20, 2**20 - 1)]
)
def test_rendezvous_with_close_scores(weights):
    """Members with one placement key draw the same, so only the exact score tells them apart."""
    members = [Member(f"{key}{weight}", key, weight) for key in "abc" for weight in weights]
    ring = Rendezvous(members)
    orders = list(map(model.of(ring).ordered, KEYS))
    assert list(map(ring.ordered, KEYS)) == orders
    assert list(map(ring.get, KEYS)) == ring.get_many(KEYS) == [order[0] for order in orders]


def test_rendezvous_shortcuts_never_change_the_owner():
    ring = Rendezvous({name: 1 + number / 50 for number, name in enumerate(names(12))})
    keys = range(200_000)
    assert ring.get_many(keys) == [ring.ordered(key)[0] for key in keys]


@given(st.integers(0, 2**64 - 1), st.integers(1, 2**31 - 1))
def test_jump_hash(key, buckets):
    assert jump_hash(key, buckets) == model.jump_hash(key, buckets)
