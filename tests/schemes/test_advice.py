"""Each test makes a mistake, reads the error's advice, follows it, and checks the result."""

import json
import re

import pytest
from support import KEYS, make, names

import mobius
from mobius import Jump, Member, Rendezvous, Ring, SlotMap, SlotRing

SERVERS = {"10.0.0.1:11211": 2, "10.0.0.2:11211": 1, "10.0.0.3:11211": 3}


def advice(call, *arguments, **options):
    with pytest.raises((TypeError, ValueError)) as caught:
        call(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize("kind", ["slot-map", "jump", "nginx", "rendezvous"])
def test_a_ring_given_to_a_slot_map(kind):
    ring = make(kind)
    message = advice(SlotMap, ring)
    assert message.endswith("use its copy()")
    assert "slot_owners" not in message
    assert ring.copy().get_many(KEYS) == ring.get_many(KEYS)


def test_a_slot_ring_given_to_a_slot_map():
    ring = SlotRing(names(5), slots=512, seed=3, hash_tag="r:")
    code = advice(SlotMap, ring).partition("write ")[2]
    assert eval(code, {"SlotMap": SlotMap, "ring": ring}).get_many(KEYS) == ring.get_many(KEYS)


def test_a_ring_given_as_members():
    ring = Ring(SERVERS, layout="nginx")
    assert re.search(r"same placement, use its copy.*without its layout", advice(Ring, ring))
    assert Ring(ring.members) == Ring(SERVERS)


@pytest.mark.parametrize("mistake", [SERVERS, list(SERVERS.items())])
def test_weights_for_python_memcached(mistake):
    memcache = pytest.importorskip("memcache")
    message = advice(SlotMap, mistake, layout="python-memcached")
    assert "as many times in a row as its weight, in the client's order" in message
    owners = [name for name, weight in SERVERS.items() for _ in range(weight)]
    buckets = memcache.Client(list(SERVERS.items())).buckets
    chosen = [buckets[memcache.serverHashFunction(key.encode()) % len(buckets)] for key in KEYS]
    assert SlotMap(owners, layout="python-memcached").get_many(KEYS) == [
        f"{server.ip}:{server.port}" for server in chosen
    ]


@pytest.mark.parametrize("mistake", [SERVERS, list(SERVERS.items())])
def test_weights_for_libmemcached(mistake):
    pylibmc = pytest.importorskip("pylibmc")
    assert "list each server once" in advice(SlotMap, mistake, layout="libmemcached")
    client = pylibmc.Client([f"{name}:{weight}" for name, weight in SERVERS.items()])
    table = SlotMap(list(SERVERS), layout="libmemcached")
    assert list(map(table.slot, KEYS)) == list(map(client.hash, KEYS))


@pytest.mark.parametrize(
    ("layout", "way"), [("twemproxy", "shorter names first"), ("crc32", "more slots")]
)
def test_a_slot_map_never_advises_a_members_weight(layout, way):
    for call in (
        lambda owners: SlotMap(owners, layout=layout),
        SlotMap(["a"], layout=layout).set_owners,
    ):
        for mistake in (SERVERS, list(SERVERS.items())):
            assert way in advice(call, mistake)
            assert "weight=" not in advice(call, mistake)


def test_an_address_as_a_pair():
    assert '"host:port"' in advice(Rendezvous, [("10.0.0.1", 11211)], layout="pymemcache")


@pytest.mark.parametrize("cls", [Ring, SlotRing, Rendezvous])
def test_both_ways_out_of_a_clash(cls):
    message = advice(cls, [Member("d", key="a"), "a"])
    own, shared = (eval(code, {"Member": Member}) for code in re.findall(r"Member\(.*?\)", message))
    assert min(cls([Member("d", key="a"), own]).shares().values()) > 0.4
    assert cls([Member("d", key="a"), shared]).shares() == {"a": 1, "d": 0}


def test_every_way_out_of_small_weights():
    small = dict.fromkeys(names(10), 0.001)
    message = advice(Ring, small)
    assert re.search(r"usual member has 1.*SlotRing.*0\.001.*build it with weight_mul", message)
    assert "0.1.0" not in message
    assert max(Ring(dict.fromkeys(small, 1)).shares().values()) < 0.13
    assert max(SlotRing(small).shares().values()) < 0.11
    assert message.endswith("weight_multiplier=100")
    assert len(Ring(small, weight_multiplier=100)) == 10
    assert advice(Ring(["seed"]).set_members, small) == message
    assert Ring(["seed"], weight_multiplier=100).set_members(small)


@pytest.mark.parametrize(
    ("layout", "weight", "options", "way"),
    [
        ("xxh3", 10**6, {}, "lower the weights or weight_multiplier"),
        ("nginx", 10**6, {}, "lower the weights, here and in the system that you match"),
        ("hashring", 1, {"weight_multiplier": 2**26}, "lower weight_multiplier, here and in"),
    ],
)
def test_too_many_vnodes(layout, weight, options, way):
    assert way in advice(Ring, {"a": weight, "b": weight}, layout=layout, **options)
    assert len(Ring({"a": 1, "b": 1}, layout=layout)) == 2


@pytest.mark.parametrize(("cls", "layout"), [(SlotRing, None), (Ring, "twemproxy")])
def test_a_weight_past_the_limit(cls, layout):
    options = {"layout": layout} if layout else {}
    assert "divide all the weights" in advice(cls, {"a": 2**32, "b": 3 * 2**32}, **options)
    assert cls({"a": 1, "b": 3}, **options).shares()["a"] == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize(
    ("layout", "classes"),
    [("integer", ["Jump", "SlotMap"]), ("twemproxy", ["Ring", "SlotMap"]), ("nginx", ["Ring"])],
)
def test_every_class_that_has_a_layout_is_named(layout, classes):
    assert advice(Rendezvous, layout=layout).partition(", or use ")[2].split(" or ") == classes
    assert all(getattr(mobius, cls)(["a"], layout=layout).get(1) == "a" for cls in classes)


def test_the_most_parts_of_a_split():
    table = SlotMap(names(3), layout="python-memcached")
    most = int(advice(table.split, 2**20).rpartition(" ")[2].replace(",", ""))
    finest = table.split(most)
    assert finest.get_many(KEYS) == table.get_many(KEYS)
    assert advice(finest.split, 2).endswith("leave it unsplit")


def test_a_list_for_redis_cluster():
    assert "SlotMap.from_ranges" in advice(SlotMap, ["a"], layout="redis-cluster")
    assert SlotMap.from_ranges({"a": [(0, 16383)]}, layout="redis-cluster").get("key") == "a"


def test_a_change_in_the_middle_of_a_jump():
    jump = Jump(["a", "b", "c"])
    assert "use replace" in advice(jump.set_members, ["a", "x", "c"])
    jump.replace("b", "x")
    assert jump == Jump(["a", "x", "c"])


def test_a_stored_ring_of_another_class():
    text = SlotRing(["a"], slots=256).to_json()
    code = advice(Ring.from_json, text).partition("open it with ")[2]
    assert eval(code, vars(mobius))(text) == SlotRing(["a"], slots=256)


def test_an_edited_file():
    stored = json.loads(Ring(["a"]).to_json())
    stored["members"][0]["weight"] = 2
    assert "delete the 'fingerprint' field" in advice(Ring.from_json, json.dumps(stored))
    del stored["fingerprint"]
    assert Ring.from_json(json.dumps(stored)) == Ring({"a": 2})


def test_a_file_of_members(tmp_path):
    (tmp_path / "hosts").write_bytes(b"a\r\nb\r\n\r\n")
    with open(tmp_path / "hosts") as file:
        code = advice(Ring, file).partition("pass ")[2]
        assert Ring(eval(code, {"file": file})) == Ring(["a", "b"])
