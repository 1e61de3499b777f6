"""SlotMap, and the layouts whose keys are integers."""

import hashlib
import itertools
import json
import pickle
import random
import uuid
import zlib
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import KEYS, names

from mobius import Jump, Member, Ring, SlotMap, SlotRing, analysis, jump_hash

LAYOUTS = ["xxh3", "crc32", "md5", "kafka", "redis-cluster"]
LAYOUTS += ["python-memcached", "libmemcached", "twemproxy"]
INTEGERS = [0, 1, -1, 2**31, 2**63, -(2**63), 2**64 - 1, 2**64, 10**40 + 7, -(10**40) - 7]
NOT_INTEGERS = [
    "",
    "a",
    "007",
    "+7",
    "-0",
    "-",
    "1.0",
    " 1",
    "1_000",
    "٣",
    b"\x01",
    uuid.UUID(int=1),
]


def numbered(slots, layout="xxh3"):
    return SlotMap(map(str, range(slots)), layout=layout)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_keys_of_every_length_follow_the_rule(layout):
    pytest.importorskip("xxhash")
    pytest.importorskip("mmh3")
    import model

    table = numbered(16384 if layout == "redis-cluster" else 1009, layout)
    keys = [random.Random(length).randbytes(length) for length in range(200)] + ["é{a}b", -5]
    owners = list(map(model.of(table).get, keys))
    assert list(map(table.get, keys)) == table.get_many(keys) == list(table.assign(keys)) == owners
    assert [str(table.slot(key)) for key in keys] == owners


@pytest.mark.parametrize("slots", [1, 7, 1024, 2**24 - 3])
def test_a_hash_modulo_a_count(slots):
    def slots_of(layout, keys):
        return list(map(SlotMap.from_ranges({"a": [(0, slots - 1)]}, layout=layout).slot, keys))

    keys = [key.encode() for key in KEYS[:200]]
    assert slots_of("crc32", keys) == [zlib.crc32(key) % slots for key in keys]
    assert slots_of("md5", keys) == [int(hashlib.md5(key).hexdigest(), 16) % slots for key in keys]
    spelt = [*INTEGERS, *map(str, INTEGERS), *(b"%d" % key for key in INTEGERS)]
    assert slots_of("integer", spelt) == [int(key) % slots for key in spelt]


@given(st.integers(), st.integers(1, 50))
def test_the_integer_layout_is_pythons_remainder(key, slots):
    table = numbered(slots, "integer")
    assert [table.get(key), *table.get_many([key]), *table.assign([key])] == [str(key % slots)] * 3


@given(st.integers(0, 2**64 - 1))
def test_jumps_integer_layout_is_jump_hash(key):
    jump = Jump(names(37), layout="integer")
    assert jump.slot(key) == jump.slot(str(key)) == jump_hash(key, 37)
    assert jump.get(key) == jump.slot_owners()[jump.slot(key)] == names(37)[jump.slot(key)]


@pytest.mark.parametrize(
    ("cls", "key"),
    [*itertools.product([SlotMap, Jump], NOT_INTEGERS), (Jump, -1), (Jump, 2**64), (Jump, 10**30)],
)
def test_no_way_of_asking_places_a_key_that_is_no_integer(cls, key):
    scheme = cls(["a", "b"], layout="integer")
    for call in (scheme.get, scheme.owner, scheme.slot, scheme.position):
        with pytest.raises(ValueError, match="only integers"):
            call(key)
    for call in (scheme.get_many, scheme.group, scheme.assign, scheme.assign_slots):
        with pytest.raises(ValueError, match="only integers"):
            call([1, key])
    assert list(scheme.assign([None, 0])) == [None, "a"]


def test_members_come_from_the_table():
    table = SlotMap(["b", "a", Member("b", weight=3, zone="east"), "b", Member("idle", weight=0)])
    assert list(table.members.values()) == [
        Member("b", None, 3, "east"),
        Member("a"),
        Member("idle", weight=0),
    ]
    assert table.shares() == {"a": 0.2, "b": 0.6, "idle": 0.2}
    assert table.ranges() == {"b": [(0, 0), (2, 3)], "a": [(1, 1)], "idle": [(4, 4)]}
    assert (table.slots, len(table)) == (5, 3)
    assert table.split(3).members == table.members
    assert repr(table.split(5)) == "SlotMap(<25 slots of 3 members>)"


def test_a_master_with_no_slots_is_a_member():
    ranges = {"a": [(0, 8191)], "b": [(8192, 16383)], "c": []}
    cluster = SlotMap.from_ranges(ranges, layout="redis-cluster")
    other = SlotMap(["x"] * 16384, layout="redis-cluster")
    other.set_owners(cluster)
    stored = SlotMap.from_json(cluster.to_json()), pickle.loads(pickle.dumps(cluster))
    for table in (cluster, other, *stored):
        assert table.ranges() == ranges
        assert table.shares() == {"a": 0.5, "b": 0.5, "c": 0}
        assert analysis.balance(table).peak == 1.5
    assert len(cluster.rebalanced(list(cluster)).ranges()["c"]) == 2


def test_a_member_with_no_slots_survives_split_replace_and_repr():
    table = SlotMap.from_ranges({Member("c", weight=2): iter([]), "a": [(0, 0)]})
    table.replace("c", "d")
    assert table.split(2).ranges() == {"a": [(0, 1)], "d": []}
    assert repr(table) == "SlotMap.from_ranges({'a': [(0, 0)], Member('d', weight=2): []})"


def test_shares_allow_for_a_hash_with_few_values():
    shares = numbered(20_000, "python-memcached").shares()
    assert (shares["12767"], shares["12768"]) == (2 / 2**15, 1 / 2**15)
    assert numbered(40_000, "python-memcached").shares()["32768"] == 0


@pytest.mark.parametrize(
    ("owners", "error", "message"),
    [
        ([], ValueError, "1 to 2\\^24 slots"),
        (range(2**24 + 1), ValueError, "at most 2\\^24"),
        (itertools.repeat("a"), ValueError, "at most 2\\^24"),
        ([Member("a", weight=2), Member("a")], ValueError, "given again"),
        ([Member("a", weight=0)], ValueError, "every weight is 0"),
        ("abc", TypeError, "bare str"),
        ({"a", "b"}, TypeError, "no order"),
        ({"a": 2}, TypeError, "from_ranges"),
        ([0, 1], TypeError, r"map\(str, numbers\)"),
        ([["a"]], TypeError, "name or a Member"),
        (Ring(["a"]), TypeError, "another ring"),
    ],
)
def test_a_bad_table_is_refused_and_changes_nothing(owners, error, message):
    table = SlotMap(["a", "b"])
    with pytest.raises(error, match=message):
        table.set_owners(owners)
    assert table == SlotMap(["a", "b"])


@pytest.mark.parametrize(
    ("ranges", "error", "message"),
    [
        ({"a": [(0, 4)], "b": [(6, 9)]}, ValueError, "slot 5 has no owner"),
        ({"a": [(1, 4)]}, ValueError, "slot 0 has no owner"),
        ({}, ValueError, "slot 0 has no owner"),
        ({"a": [(0, 4)], "b": [(4, 9)]}, ValueError, "slot 4 is given to both 'a' and 'b'"),
        ({"a": [(3, 2)]}, ValueError, "ends before"),
        ({"a": [(-1, 2)]}, ValueError, "0 or more"),
        ({"a": [(0, 2**40)]}, ValueError, "at most"),
        ({"a": itertools.repeat((0, 0))}, ValueError, "slot 0 is given to 'a' twice"),
        ({"a": [(False, True)]}, TypeError, "must be an int"),
        ({"a": [(0, 1, 2)]}, TypeError, "list of pairs"),
        ({"a": (0, 4)}, TypeError, "list of pairs"),
        ({"a": [(0, 4.0)]}, TypeError, "must be an int"),
        ([("a", 0, 4)], TypeError, "mapping"),
    ],
)
def test_bad_ranges(ranges, error, message):
    with pytest.raises(error, match=message):
        SlotMap.from_ranges(ranges)


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=40), st.randoms())
def test_ranges_in_any_order_and_spelling_give_the_table_back(owners, random):
    np = pytest.importorskip("numpy")
    table = SlotMap(owners)
    ranges = {}
    for name, pairs in random.sample(list(table.ranges().items()), len(table)):
        assert all(owners[first : last + 1] == [name] * (last + 1 - first) for first, last in pairs)
        spell = random.choice([tuple, list, iter, np.array])
        ranges[name] = map(spell, random.sample(pairs, len(pairs)))
    assert SlotMap.from_ranges(ranges).to_json() == table.to_json()
    runs = [[name, len(list(run))] for name, run in itertools.groupby(owners)]
    stored = json.loads(table.to_json())
    assert [[stored["members"][place]["name"], count] for place, count in stored["table"]] == runs


def test_a_table_of_many_members_survives_storing():
    table = numbered(20_000).split(2)
    assert SlotMap.from_json(table.to_json()) == pickle.loads(pickle.dumps(table)) == table


def test_redis_cluster_has_its_own_slots_and_tag():
    with pytest.raises(ValueError, match="slot 16383 has no owner"):
        SlotMap.from_ranges({"a": [(0, 16382)]}, layout="redis-cluster")
    with pytest.raises(ValueError, match="exactly 16384"):
        SlotMap(["a"], layout="redis-cluster")
    with pytest.raises(ValueError, match="always has the hash_tag"):
        SlotMap(["a"] * 16384, layout="redis-cluster", hash_tag="[]")
    cluster = SlotMap(["a"] * 16384, layout="redis-cluster")
    # The check value of CRC-16/XMODEM.
    assert cluster.slot("123456789") == cluster.slot("x{123456789}") == 0x31C3
    with pytest.raises(ValueError, match="cannot be split"):
        cluster.split(2)


def test_members_change_only_with_the_table():
    table = SlotMap(["a", "b"])
    changes = [("add", "c"), ("remove", "a"), ("set_weight", "a", 2), ("set_members", ["a"])]
    for call, *arguments in changes:
        with pytest.raises(AttributeError, match="rebalanced"):
            getattr(table, call)(*arguments)
    with pytest.raises(AttributeError, match="no order"):
        table.ordered("key")


def test_set_owners_and_replace():
    table = SlotMap([Member("a", weight=2, zone="east"), "b"])
    before = table.copy()
    assert table.set_owners(["a", "b"]) is False
    assert table.set_owners(["b", "a", "c"]) is True
    table.replace("a", "d")
    assert table == SlotMap(["b", Member("d", weight=2, zone="east"), "c"])
    assert before.slot_owners() == ["a", "b"]
    assert table.set_owners(before) is True
    assert table == before
    with pytest.raises(ValueError, match="differ in layout"):
        table.set_owners(SlotMap(["a"], layout="crc32"))


def test_a_slot_rings_table_places_the_same_keys():
    ring = SlotRing(names(7), slots=2**10, seed=5, hash_tag="r:")
    table = SlotMap(ring.slot_owners(), seed=5, hash_tag="r:")
    assert table.get_many(KEYS) == ring.get_many(KEYS)


@pytest.mark.parametrize("layout", ["integer", "xxh3", "crc32", "md5", "python-memcached"])
def test_split_moves_no_key(layout):
    table = SlotMap(["a", "b", "a"], layout=layout)
    finer = table.split(1009)
    assert finer.slots == 3027
    assert finer.get_many(range(-999, 999)) == table.get_many(range(-999, 999))


def test_split_has_limits():
    with pytest.raises(ValueError, match="at most 10,922"):
        numbered(3, "python-memcached").split(10_923)
    with pytest.raises(ValueError, match="16,777,216"):
        numbered(3).split(10**30)
    with pytest.raises(ValueError, match="1 or more"):
        numbered(3).split(0)


def test_leaving_hash_modulo_8_moves_a_ninth():
    shards = names(8)
    before = SlotMap(shards, layout="crc32")
    with pytest.raises(ValueError, match="call split first"):
        before.rebalanced([*shards, "new"])
    after = before.split(1009).rebalanced([*shards, "new"])
    keys = range(90_000)
    moved = Counter(
        b for a, b in zip(before.assign(keys), after.assign(keys), strict=True) if a != b
    )
    assert moved == {"new": pytest.approx(10_000, rel=0.05)}


def test_donors_give_their_highest_slots():
    table = SlotMap.from_ranges({"a": [(0, 5)], "b": [(6, 11)]})
    grown = table.rebalanced(["a", "b", "c"])
    assert grown.ranges() == {"a": [(0, 3)], "c": [(4, 5), (10, 11)], "b": [(6, 9)]}


@given(
    st.lists(st.sampled_from("abcde"), min_size=40, max_size=70),
    st.dictionaries(st.sampled_from("abcxy"), st.sampled_from([1, 1, 0.5, 2.5, 0]), min_size=1),
)
def test_rebalanced_is_fair_and_moves_the_fewest(owners, weights):
    if not any(weights.values()):
        return
    after = SlotMap(owners).rebalanced(weights)
    held, counts = Counter(owners), Counter(after.slot_owners())
    fair = {
        name: len(owners) * Fraction(w) / Fraction(sum(weights.values()))
        for name, w in weights.items()
    }
    assert set(after) == {name for name in weights if weights[name]}
    assert all(abs(counts[name] - fair[name]) < 1 for name in weights)
    roundings = itertools.product(*({int(share), -int(-share // 1)} for share in fair.values()))
    most_kept = max(
        sum(min(held[name], quota) for name, quota in zip(fair, quotas, strict=True))
        for quotas in roundings
        if sum(quotas) == len(owners)
    )
    assert sum(a == b for a, b in zip(owners, after.slot_owners(), strict=True)) == most_kept
    assert after.rebalanced(list(after)) == after


def test_rebalanced_keeps_what_is_not_said():
    table = SlotMap([Member("a", weight=3, zone="east"), Member("b", zone="west")]).split(50)
    after = table.rebalanced(["a", Member("b", weight=2)])
    assert list(after.members.values()) == [table.members["a"], Member("b", weight=2)]
    assert after.shares() == {"a": 0.6, "b": 0.4}
    assert table.rebalanced({"b": 2}).members == {"b": Member("b", None, 2, "west")}


@pytest.mark.parametrize("weight", [1, 0.01, 2**20])
def test_rebalanced_levels_traffic_and_moves_little(weight):
    keys = [f"user:{number}" for number in range(20_000)]
    sizes = [1000 / (20 + number) for number in range(len(keys))]
    before = SlotMap([Member(name, weight=weight) for name in names(10)]).split(101)
    after = before.rebalanced(names(10), keys, sizes=sizes)

    def loads(table):
        totals = Counter()
        for owner, size in zip(table.get_many(keys), sizes, strict=True):
            totals[owner] += size * 10 / sum_of_sizes
        return totals

    sum_of_sizes = sum(sizes)
    assert max(loads(after).values()) < 1.02 < 1.08 < max(loads(before).values())
    excess = sum(max(load - 1, 0) for load in loads(before).values()) / 10
    moved = sum(s for key, s in zip(keys, sizes, strict=True) if before.get(key) != after.get(key))
    assert moved / sum_of_sizes < 1.5 * excess


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"members": []}, ValueError, "weight above 0"),
        ({"members": ["a", "a"]}, ValueError, "twice"),
        ({"members": "ab"}, TypeError, "bare str"),
        ({"members": ["a"], "keys": []}, ValueError, "no traffic"),
        ({"members": ["a"], "sizes": [1]}, ValueError, "a load for each of the 2 slots"),
    ],
)
def test_bad_rebalancing(arguments, error, message):
    with pytest.raises(error, match=message):
        SlotMap(["a", "b"]).rebalanced(**arguments)
