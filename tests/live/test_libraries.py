"""The uhashring layouts and Jump, against the libraries themselves."""

import enum
import uuid

import pytest

from mobius import Jump, Ring, jump_hash

from .fleets import draw_keys, draw_weights

HASH_FUNCTIONS = {"uhashring": None, "uhashring-ketama": "ketama"}
both_layouts = pytest.mark.parametrize("layout", HASH_FUNCTIONS)
Colour = enum.Enum("Colour", {name: name for name in ["red", "green", "blue", "grey"]}, type=str)


def draw_any_keys(random):
    texts = draw_keys(random, 300)
    blobs = [random.randbytes(random.randint(0, 40)) for _ in range(200)]
    return [
        *["", "with space", *Colour, *texts, *(text.encode() for text in texts)],
        *[*blobs, *map(bytearray, blobs[:50])],
        *(random.randint(-(2**bits), 2**bits) for bits in range(100)),
        *(uuid.UUID(int=random.getrandbits(128)) for _ in range(50)),
    ]


def both_rings(layout, weights, vnodes=None):
    uhashring = pytest.importorskip("uhashring")
    theirs = uhashring.HashRing(weights, hash_fn=HASH_FUNCTIONS[layout], vnodes=vnodes)
    return Ring(weights, layout=layout, weight_multiplier=vnodes or 0), theirs


def assert_same_owners(ours, theirs, keys):
    owners = [theirs.get_node(key) for key in keys]
    assert [ours.get(key) for key in keys] == owners
    assert ours.get_many(keys) == owners


@both_layouts
@pytest.mark.parametrize("vnodes", [None, 1, 7, 200])
@pytest.mark.parametrize(("size", "kind"), [(1, "equal"), (10, "small"), (50, "equal")])
def test_uhashring_owners_and_order(layout, size, kind, vnodes, random):
    ours, theirs = both_rings(layout, draw_weights(random, draw_keys(random, size), kind), vnodes)
    keys = draw_any_keys(random)
    assert_same_owners(ours, theirs, keys)
    for key in random.sample(keys, 30):
        assert ours.ordered(key, 3) == [node["nodename"] for node in theirs.range(key, 3)]


@pytest.mark.parametrize("kind", ["lopsided", "megabytes", "huge"])
def test_uhashring_ketama_with_large_weights(kind, random):
    weights = draw_weights(random, draw_keys(random, 20), kind)
    assert_same_owners(*both_rings("uhashring-ketama", weights), draw_any_keys(random))


def test_uhashring_vnodes_for_each_member_are_weights(random):
    uhashring = pytest.importorskip("uhashring")
    theirs = uhashring.HashRing({"a": {"vnodes": 30, "weight": 2}, "b": {"vnodes": 7}, "c": 1})
    ours = Ring({"a": 60, "b": 7, "c": 160}, layout="uhashring", weight_multiplier=1)
    assert_same_owners(ours, theirs, draw_keys(random))


@both_layouts
def test_uhashring_with_a_member_of_weight_zero(layout, random):
    weights = draw_weights(random, draw_keys(random, 5), "small") | {"drained": 0}
    assert_same_owners(*both_rings(layout, weights), draw_any_keys(random))


@both_layouts
def test_uhashring_key_that_hits_a_vnode_exactly(layout):
    keys = [f"{name}-{number}" for name in "abc" for number in range(40)]
    assert_same_owners(*both_rings(layout, dict.fromkeys("abc", 1)), keys)


@both_layouts
def test_uhashring_through_changes(layout, random):
    names = draw_keys(random, 12)
    ours, theirs = both_rings(layout, draw_weights(random, names[:6], "small"))
    keys = draw_keys(random, 300)
    for name in random.choices(names, k=25):
        if ours.remove(name):
            theirs.remove_node(name)
        else:
            weight = random.randint(1, 4)
            ours.add(name, weight=weight)
            theirs.add_node(name, {"weight": weight})
        assert_same_owners(ours, theirs, keys)


@both_layouts
def test_uhashring_adding_a_node_again_sets_its_weight(layout, random):
    ours, theirs = both_rings(layout, {"a": 1, "b": 2, "c": 1})
    keys = draw_keys(random, 300)
    for name, weight in [("a", 4), ("b", 1), ("a", 2), ("c", 0), ("c", 3)]:
        ours.set_weight(name, weight)
        theirs.add_node(name, {"weight": weight})
        assert_same_owners(ours, theirs, keys)


@both_layouts
def test_a_bytes_enum_is_hashed_as_it_prints(layout):
    keys = list(
        enum.Enum("Blob", {f"n{number}": b"%d" % number for number in range(40)}, type=bytes)
    )
    ours, theirs = both_rings(layout, dict.fromkeys("abcde", 1))
    assert ours.get_many(keys) == [theirs.get_node(key) for key in keys]


def test_jump_hash(random):
    jump = pytest.importorskip("jump")
    cases = [(key, buckets) for key in (0, 1, 2**63, 2**64 - 1) for buckets in (1, 2, 2**31 - 1)]
    cases += [
        (random.getrandbits(64), random.randrange(1, 2 ** random.randint(1, 31)))
        for _ in range(20_000)
    ]
    assert [jump_hash(*case) for case in cases] == [jump.hash(*case) for case in cases]


@pytest.mark.parametrize("size", [1, 10, 1000])
def test_jump_is_the_published_function_of_xxh3(size, random):
    jump, xxhash = pytest.importorskip("jump"), pytest.importorskip("xxhash")
    names, keys, seed = draw_keys(random, size), draw_keys(random), random.getrandbits(64)
    owners = [names[jump.hash(xxhash.xxh3_64_intdigest(key.encode(), seed), size)] for key in keys]
    assert Jump(names, seed=seed).get_many(keys) == owners


@pytest.mark.parametrize("size", [1, 10, 1000])
def test_jump_gives_an_integer_key_to_the_published_function(size, random):
    jump, names = pytest.importorskip("jump"), draw_keys(random, size)
    keys = [
        0,
        2**63,
        2**64 - 1,
        *(random.getrandbits(bits) for bits in range(65) for _ in range(5)),
    ]
    owners = [names[jump.hash(key, size)] for key in keys]
    assert Jump(names, layout="integer").get_many(keys) == owners
