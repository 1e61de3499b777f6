"""The hashers inside a real HashClient. Placing a key opens no connection."""

import copy
import enum
import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import FOREIGN_RING_LAYOUTS

from mobius import Member, Rendezvous, Ring, SlotRing
from mobius.integrations import pymemcache as adapter
from mobius.integrations.pymemcache import Hasher, hasher

from .fleets import draw_keys

HashClient = pytest.importorskip("pymemcache").HashClient

LAYOUTS = ["xxh3", *FOREIGN_RING_LAYOUTS]
SERVERS = [f"cache-{number}.invalid:11211" for number in range(6)]
FIRST, SECOND = SERVERS[:2]
KEYS = [f"user:{number}" for number in range(300)]
SPELLINGS = {
    "a.invalid": "a.invalid:11211",
    "b.invalid:11212": "b.invalid:11212",
    ("c.invalid", 11213): "c.invalid:11213",
    "[2001:db8::1]": "2001:db8::1:11211",
    "[2001:db8::2]:11212": "2001:db8::2:11212",
    "unix:/sockets/a": "/sockets/a",
    "/sockets/кэш": "/sockets/кэш",
}


def built(factory, servers=SERVERS):
    return HashClient(servers, hasher=factory).hasher


def owners(instance, keys=KEYS):
    return [instance.get_node(key) for key in keys]


def test_agrees_with_the_default_on_every_kind_of_server_and_key(random):
    texts = draw_keys(random, 150)
    names = enum.Enum("Names", {text: text for text in KEYS[:20]}, type=str)
    blobs = [random.randbytes(random.randint(0, 30)) for _ in range(100)]
    keys = ["", *texts, *names, *blobs, *map(bytearray, blobs[:20])]
    default = HashClient(list(SPELLINGS)).hasher
    for factory in (Hasher, hasher("pymemcache")):
        ours = built(factory, list(SPELLINGS))
        assert ours.nodes == default.nodes == list(SPELLINGS.values())
        assert owners(ours, keys) == owners(default, keys)


def test_agrees_with_the_default_through_changes(random):
    default, ours = HashClient([]).hasher, Hasher()
    held = ours.get_node
    for server in random.choices(SERVERS, k=60):
        change = "remove_node" if server in default.nodes and random.random() < 0.7 else "add_node"
        getattr(default, change)(server)
        getattr(ours, change)(server)
        assert sorted(ours.nodes) == sorted(default.nodes)
        assert [held(key) for key in KEYS[:20]] == owners(default, KEYS[:20])


def test_a_slot_ring_places_keys_through_changes_and_pickles():
    options = {"slots": 1024, "seed": 3, "hash_tag": "{}"}
    factory = hasher(weights={FIRST: 2}, scheme=SlotRing, **options)
    ring = SlotRing(dict.fromkeys(SERVERS, 1) | {FIRST: 2}, **options)
    instance = built(pickle.loads(pickle.dumps(factory)))
    assert owners(instance) == ring.get_many(KEYS)
    instance.remove_node(FIRST)
    assert owners(instance) == ring.get_many(KEYS, exclude={FIRST})
    instance.add_node(FIRST)
    assert owners(instance) == ring.get_many(KEYS)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"scheme": Rendezvous}, "Ring or SlotRing"),
        ({"scheme": SlotRing, "layout": "nginx"}, "only the layout"),
        ({"scheme": SlotRing, "probes": 8}, "no probes"),
        ({"scheme": SlotRing, "slots": 1000}, "power of two"),
        ({"slots": 1024}, "scheme=SlotRing"),
        ({"layout": SlotRing}, "scheme=SlotRing"),
    ],
)
def test_options_of_the_other_class_are_refused(arguments, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        hasher(**arguments)


def test_removing_an_absent_server_raises_as_the_default_does():
    for instance in (HashClient(SERVERS).hasher, built(Hasher)):
        instance.remove_node(FIRST)
        for server in (FIRST, "stranger.invalid:11211"):
            with pytest.raises(ValueError, match=server):
                instance.remove_node(server)
        assert instance.nodes == SERVERS[1:]


@pytest.mark.parametrize("layout", ["pymemcache", *LAYOUTS])
def test_no_server_is_up(layout):
    assert built(hasher(layout), []).get_node("key") is None
    instance = built(hasher(layout))
    assert instance.get_node("key") in SERVERS
    for server in SERVERS:
        instance.remove_node(server)
    assert instance.get_node("key") is None


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_in_use", [False, True])
def test_a_server_returns_with_its_weight_and_its_place(layout, is_in_use):
    # These two share every vnode, so the order of listing decides much where it counts at all.
    weight = 3 if Ring(layout=layout)._rules.takes_weights else 1
    weights, twins = {FIRST: weight, SECOND: weight}, {FIRST: "twin", SECOND: "twin"}
    members = [Member(name, twins.get(name), weights.get(name, 1)) for name in SERVERS]
    instance = built(hasher(layout, weights, placement_keys=twins))
    if is_in_use:
        assert owners(instance) == Ring(members, layout=layout).get_many(KEYS)
    instance.remove_node(FIRST)
    assert owners(instance) == Ring(members[1:], layout=layout).get_many(KEYS)
    instance.add_node(FIRST)
    assert owners(instance) == Ring(members, layout=layout).get_many(KEYS)


def test_options_reach_the_ring():
    options = {"seed": 7, "probes": 3, "weight_multiplier": 11, "hash_tag": "r0"}
    ring = Ring(dict.fromkeys(SERVERS, 1) | {FIRST: 2.5, SECOND: 0}, **options)
    instance = built(hasher(weights={FIRST: 2.5, SECOND: 0}, **options))
    assert owners(instance) == ring.get_many(KEYS)


def test_weights_take_every_spelling_that_the_client_does():
    weights = {spelling: number + 2 for number, spelling in enumerate(SPELLINGS)}
    ring = Ring({SPELLINGS[spelling]: weight for spelling, weight in weights.items()})
    assert owners(built(hasher(weights=weights), list(SPELLINGS.values()))) == ring.get_many(KEYS)


@pytest.mark.parametrize("typo", ["cahce-0.invalid:11211", f"{FIRST}:2", "cache-0.invalid:port"])
@pytest.mark.parametrize(("argument", "value"), [("weights", 2), ("placement_keys", "a")])
def test_a_misspelt_server_stops_every_lookup(argument, value, typo):
    instance = built(hasher("twemproxy", **{argument: {typo: value}}))
    for _ in range(2):
        with pytest.raises(ValueError, match=f"{argument} has '{typo}'.*{FIRST}"):
            instance.get_node("key")


@pytest.mark.parametrize("is_in_use", [False, True])
def test_small_weights_are_fine_beside_a_heavy_server_even_if_it_is_down(is_in_use):
    light = dict.fromkeys(SERVERS[1:], 0.1)
    instance = built(hasher(weights=light))
    if is_in_use:
        instance.get_node("key")
    instance.remove_node(FIRST)
    expected = Ring(light, weight_multiplier=100).get_many(KEYS)
    assert owners(instance) == owners(copy.deepcopy(instance)) == expected
    for change in (instance.remove_node, instance.add_node):
        for server in light:
            change(server)
    assert owners(instance) == expected


@pytest.mark.parametrize("down", [0, 4])
def test_a_whole_fleet_of_small_weights_is_refused_unless_a_multiplier_is_given(down):
    weights = dict.fromkeys(SERVERS, 0.1)
    refused, accepted = (built(hasher(weights=weights, weight_multiplier=it)) for it in (0, 100))
    for server in SERVERS[:down]:
        refused.remove_node(server)
    for _ in range(2):
        with pytest.raises(ValueError, match="weight_multiplier=100"):
            refused.get_node("key")
    assert owners(accepted) == Ring(weights, weight_multiplier=100).get_many(KEYS)


def test_a_server_spelt_twice_is_refused():
    with pytest.raises(ValueError, match="twice"):
        built(hasher(weights={FIRST: 2, "cache-0.invalid": 3})).get_node("key")


def test_weights_may_name_servers_that_are_yet_to_come():
    weights = {FIRST: 2, SECOND: 3}
    client = HashClient([FIRST], hasher=hasher(weights=weights))
    assert client.hasher.get_node("key") == FIRST
    with pytest.raises(ValueError, match="not one of the client's servers"):
        client.add_server("stranger.invalid", 11211)
    client.add_server("cache-1.invalid", 11211)
    assert owners(client.hasher) == Ring(weights).get_many(KEYS)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"layout": "ketama"}, ValueError, "libmemcached-ketama"),
        ({"layout": "nginx", "hash_tag": "{}"}, ValueError, "hash_tag"),
        ({"layout": "pymemcache", "weights": {FIRST: 2}}, ValueError, "weight"),
        ({"layout": "twemproxy", "weights": {FIRST: 1.5}}, ValueError, "whole"),
        ({"weights": {FIRST: -1}}, ValueError, "0 or more"),
        ({"weights": {FIRST: "2"}}, TypeError, "real number"),
        ({"weights": [1, 2]}, TypeError, "mapping by server"),
        ({"placement_keys": {FIRST: 1}}, TypeError, "placement key"),
        ({"hashtag": "{}"}, TypeError, r"hasher\(\) .* 'hashtag'"),
        ({"layout": "pymemcache", "hash_tag": "{}"}, ValueError, "'pymemcache' has no hash_tag"),
        ({"layout": "pymemcache", "probes": 2}, ValueError, "'pymemcache' has no probes"),
    ],
)
def test_bad_arguments_raise_before_there_is_a_client(arguments, error, message):
    with pytest.raises(error, match=message):
        hasher(**arguments)


def test_the_factory_is_a_frozen_value():
    weights = {FIRST: 4}
    factory = hasher("nginx", weights)
    weights[FIRST] = 1
    expected = Ring(dict.fromkeys(SERVERS, 1) | {FIRST: 4}, layout="nginx").get_many(KEYS)
    assert owners(built(factory)) == owners(built(pickle.loads(pickle.dumps(factory)))) == expected


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]
)
@pytest.mark.parametrize("factory", [Hasher, hasher("nginx", {FIRST: 3})], ids=["plain", "nginx"])
@pytest.mark.parametrize("is_in_use", [False, True])
def test_a_copy_is_independent(duplicate, factory, is_in_use):
    original, everybody = built(factory), owners(built(factory))
    original.remove_node(FIRST)
    if is_in_use:
        original.get_node("key")
    twin = duplicate(original)
    assert owners(twin) == owners(original) != everybody
    twin.add_node(FIRST)
    assert (twin.nodes, owners(twin)) == (SERVERS, everybody)
    assert FIRST not in original.nodes + owners(original)


def test_a_lookup_runs_no_python():
    instance = built(Hasher)
    instance.get_node("first")
    assert inspect.isbuiltin(instance.get_node)


def test_an_override_of_get_node_sees_every_lookup():
    class ByUser(Hasher):
        def get_node(self, key):
            return super().get_node(key.partition("/")[0])

    assert owners(built(ByUser), [f"{key}/cart" for key in KEYS]) == owners(built(Hasher))


def test_the_uncalled_function_is_explained():
    with pytest.raises(TypeError, match="hasher must be called"):
        built(hasher)


def test_clients_share_one_build_but_not_their_failures():
    factory = hasher("libmemcached-weighted")
    adapter._shared_ring.cache_clear()
    first, second = built(factory), built(factory)
    before = owners(first)
    assert owners(second) == before
    assert adapter._shared_ring.cache_info().misses == 1
    first.remove_node(FIRST)
    assert FIRST not in owners(first)
    assert owners(second) == owners(built(factory)) == before


def test_tables_of_old_fleets_are_let_go():
    for number in range(100):
        built(Hasher, [f"{number}.invalid"]).get_node("key")
    assert adapter._shared_ring.cache_info().currsize < 100


def test_threads_lose_no_change():
    instance = built(hasher("twemproxy"))

    def flap(server):
        for _ in range(50):
            instance.remove_node(server)
            assert server not in owners(instance, KEYS[:30])
            instance.add_node(server)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(flap, SERVERS[:4]))
    finally:
        sys.setswitchinterval(interval)
    assert owners(instance) == Ring(SERVERS, layout="twemproxy").get_many(KEYS)
