"""The hashring and tooz layouts, and python-binary-memcached, against the libraries themselves."""

import enum
from functools import partial

import pytest

from mobius import Member, Ring, analysis

from .fleets import (
    assert_stored_on_owners,
    draw_keys,
    draw_weights,
    find_shared_point,
    key_just_before,
)


def assert_owners(ring, keys, owners):
    assert list(map(ring.get, keys)) == ring.get_many(keys) == list(ring.assign(keys)) == owners


@pytest.mark.parametrize(
    ("size", "kind"),
    [(1, "equal"), (25, "equal"), (10, "small"), (9, "lopsided"), (20, "megabytes"), (20, "huge")],
)
def test_hashring(size, kind, random):
    weights = draw_weights(random, draw_keys(random, size), kind) | {"drained": 0}
    theirs = pytest.importorskip("hashring").HashRing(list(weights), weights)
    ours = Ring(weights, layout="hashring")
    on_vnodes = [f"{name}-{number}" for name in weights for number in range(5)]
    keys = ["", *draw_keys(random), *on_vnodes]
    assert_owners(ours, keys, list(map(theirs.get_node, keys)))
    for key in keys[::20]:
        assert ours.ordered(key, 3) == list(theirs.iterate_nodes(key))[:3]


def test_hashring_takes_a_text_enum_by_its_value(random):
    keys = list(enum.Enum("Key", {f"K{n}": f"café:{n}" for n in range(200)}, type=str))
    members = draw_keys(random, 10)
    theirs, ours = (
        pytest.importorskip("hashring").HashRing(members),
        Ring(members, layout="hashring"),
    )
    owners = list(map(theirs.get_node, keys))
    assert_owners(ours, keys, owners)
    assert (
        analysis.balance(ours, keys).to_dict()
        == analysis.balance(ours, [key.value for key in keys]).to_dict()
    )


@pytest.mark.parametrize("vnodes", [None, 7])
def test_uhashring_with_three_replicas(vnodes, random):
    weights = draw_weights(random, draw_keys(random, 10), "small")
    uhashring = pytest.importorskip("uhashring")
    theirs = uhashring.HashRing(weights, hash_fn="ketama", replicas=3, vnodes=vnodes)
    ours = Ring(weights, layout="hashring", weight_multiplier=vnodes or 0)
    texts = draw_keys(random, 200)
    for keys in (texts, [text.encode() for text in texts], range(-50, 50)):
        assert_owners(ours, keys, list(map(theirs.get_node, keys)))


@pytest.mark.parametrize("step", [1, -1])
def test_hashring_gives_a_shared_point_to_the_last_listed(step):
    make_ring = partial(Ring, layout="hashring")
    pair, position = find_shared_point(make_ring, [f"cache-{number}" for number in range(1500)])
    names = ["first", *pair[::step], "last"]
    theirs, ours = pytest.importorskip("hashring").HashRing(names), make_ring(names)
    key = key_just_before(ours, position)
    assert ours.get(key) == theirs.get_node(key) == names[2]


@pytest.mark.parametrize("partitions", [None, 1, 100])
@pytest.mark.parametrize(("size", "kind"), [(1, "equal"), (30, "equal"), (10, "small")])
def test_tooz(size, kind, partitions, random):
    weights = draw_weights(random, draw_keys(random, size), kind)
    theirs = pytest.importorskip("tooz.hashring").HashRing([], *[partitions] * bool(partitions))
    for name, weight in weights.items():
        theirs.add_node(name, weight)
    ours = Ring(weights, layout="tooz", weight_multiplier=partitions or 0)
    texts = draw_keys(random, 100) + [name * times for name in weights for times in (1, 2, 3)]
    keys = [b"", *map(str.encode, texts), *(random.randbytes(size) for size in range(130))]
    assert_owners(ours, keys, [theirs.get_nodes(key).pop() for key in keys])
    assert ours.get_many(texts) == ours.get_many(map(str.encode, texts))
    for key in keys[::5]:
        down = random.sample(list(weights), size // 3)
        assert set(ours.ordered(key, 3, exclude=down)) == theirs.get_nodes(key, down, replicas=3)


@pytest.mark.parametrize("step", [1, -1])
def test_tooz_gives_shared_points_to_the_last_added(step, random):
    # Half the vnodes of "aa" are also those of "a", since a vnode is the hash of a repeated name.
    names = ["a", "aa", "b"][::step]
    theirs, ours = pytest.importorskip("tooz.hashring").HashRing([]), Ring(names, layout="tooz")
    theirs.add_nodes(names)
    keys = [key.encode() for key in draw_keys(random)]
    assert_owners(ours, keys, [theirs.get_nodes(key).pop() for key in keys])


@pytest.mark.parametrize("size", [2, 12])
def test_python_binary_memcached(size, draw_fleet, random):
    fleet, keys = draw_fleet(size), draw_keys(random, 200)
    client = pytest.importorskip("bmemcached").DistributedClient([server.name for server in fleet])
    assert all(client.set(key, b"x") for key in keys)
    client.disconnect_all()
    members = [Member(server.name, key=f"{server.name}_None_None") for server in fleet]
    assert_stored_on_owners(Ring(members, layout="uhashring"), fleet, keys)
