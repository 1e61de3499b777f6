"""The arguments and results of the calls that place keys one at a time or in lists."""

import gc
import random
import signal
import sys
import threading

import pytest
from support import (
    KEYS,
    KINDS,
    WITHOUT_ORDER,
    every_kind,
    every_scheme,
    every_walk,
    make,
    names,
    run_python,
)

from mobius import Balancer, EmptyRingError, Jump, Member, Ring, SlotMap, allocate, jump_hash


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "slot-map"])
def test_an_empty_ring(kind):
    ring = make(kind, 0)
    assert ring.get("key") is None
    with pytest.raises(EmptyRingError):
        ring.owner("key")
    assert ring.get_many(["key", 1]) == [None, None]
    assert ring.group([]) == ring.shares() == {}
    assert list(ring.assign([None])) == [None]
    for call in (ring.group, ring.assign):
        with pytest.raises(EmptyRingError):
            call(["key"])
    assert issubclass(EmptyRingError, LookupError)


@every_scheme
@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 2000])
def test_get_many_and_group_take_any_iterable(kind, count):
    ring, keys = make(kind), KEYS[:count]
    owners = [ring.get(key) for key in keys]
    groups = {}
    for key, owner in zip(keys, owners, strict=True):
        groups.setdefault(owner, []).append(key)
    for container in (list, tuple, iter, dict.fromkeys):
        assert ring.get_many(container(keys)) == owners
        assert ring.group(container(keys)) == groups


def test_group_returns_the_callers_own_objects_with_repeats():
    keys = [1000, "1000", b"1000", bytearray(b"1000"), 1000]
    (grouped,) = make().group(keys).values()
    assert list(map(id, grouped)) == list(map(id, keys))


def test_a_list_subclass_is_read_through_its_own_iterator():
    class Backwards(list):
        __iter__ = list.__reversed__

    assert make().get_many(Backwards(KEYS)) == make().get_many(KEYS[::-1])


@pytest.mark.parametrize("bare", ["abc", b"abc", bytearray(b"abc"), ""])
def test_a_bare_string_is_not_a_collection(bare):
    ring = make()
    for call in [
        ring.get_many,
        ring.group,
        ring.assign,
        lambda keys: allocate(ring, keys),
        lambda down: ring.get("key", exclude=down),
        lambda down: ring.ordered("key", exclude=down),
        lambda down: ring.replicas("key", 2, exclude=down),
        lambda down: ring.get_many(["key"], exclude=down),
        lambda down: ring.group(["key"], exclude=down),
    ]:
        with pytest.raises(TypeError, match="bare"):
            call(bare)


@every_walk
def test_exclude_takes_any_collection_and_ignores_strangers(kind):
    ring = make(kind)
    order = ring.ordered("key")
    down = [order[1], "stranger", order[0], order[1]]
    for container in (list, tuple, set, frozenset, iter, dict.fromkeys):
        assert ring.get("key", exclude=container(down)) == order[2]
        assert ring.ordered("key", 2, exclude=container(down)) == order[2:4]
    with pytest.raises(TypeError, match="int"):
        ring.get("key", exclude=[1])


@every_walk
@pytest.mark.parametrize("count", [4, 12, 200])
@pytest.mark.parametrize("step", [2, 4])
def test_to_exclude_members_is_to_remove_them(kind, count, step):
    ring = make(
        kind, [Member(name, zone=f"zone-{i % 7 % 3}") for i, name in enumerate(names(count))]
    )
    down = set(ring)
    for name in set(ring) - set(names(count)[::step]):
        down.remove(name)  # which leaves marks in the set's table
    without = make(kind, [member for member in ring.members.values() if member.name not in down])
    for key in KEYS[:300]:
        for exclude in (down, list(down)):
            assert ring.get(key, exclude=exclude) == without.get(key)
            for n in (0, 1, 2, 4, 9, count):
                assert ring.ordered(key, n, exclude=exclude) == without.ordered(key, n)
                assert ring.replicas(key, n, exclude=exclude) == without.replicas(key, n)


def test_a_set_of_any_size_and_history_is_asked_rightly():
    ring, draw = make(members=3000), random.Random(1)
    orders = {key: ring.ordered(key, 60) for key in KEYS[:1000]}
    down = set()
    for size in (1, 4, 18, 76, 306, 1200, 3, 1200):
        down.update(draw.sample(names(3000), size))
        for name in sorted(down)[size:]:
            down.remove(name)
        for key, order in orders.items():
            assert ring.get(key, exclude=down) == next(name for name in order if name not in down)


class Folded(str):
    """Hashes otherwise than its text."""

    def __hash__(self):
        return hash(self.upper())


@pytest.mark.parametrize("container", [set, frozenset, list])
def test_a_member_or_a_subclass_of_str_is_excluded_by_its_name(container):
    ring = make(members=20)
    for key in KEYS[:50]:
        first, *rest = ring.ordered(key)
        strangers = [f"stranger-{key}-{number}" for number in range(40)]
        for down in (
            [Member(first, weight=2), *strangers],
            [type("Name", (str,), {})(first), *strangers],
            [Folded(name) for name in (first, *strangers)],
        ):
            assert ring.get(key, exclude=container(down)) == rest[0]
            assert ring.ordered(key, 2, exclude=container(down)) == rest[:2]
            assert ring.replicas(key, 2, exclude=container(down)) == rest[:2]
            assert ring.get_many([key], exclude=container(down)) == rest[:1]


def test_a_set_of_other_things_is_refused():
    ring = make()
    for down in ({("host", 1)}, {1, 2}, {ring.get("key").encode(), *names(50)[10:]}):
        for call in (ring.get, ring.owner, ring.ordered):
            with pytest.raises(TypeError, match="must be a str"):
                call("key", exclude=down)


@pytest.mark.parametrize("others", [0, 3, 30, 1000])
@pytest.mark.parametrize("prefix", ["cache-", "café-", "缓存-"])
def test_a_name_given_as_bytes_is_never_passed_over(others, prefix):
    ring = make(members=[f"{prefix}{number}" for number in range(20)])
    down = {f"stranger-{number}" for number in range(others)}
    for key in KEYS[:20]:
        first = ring.get(key, exclude=down)
        down.add(first.encode())
        for call in (
            ring.get,
            ring.ordered,
            lambda key, exclude: ring.replicas(key, 2, exclude=exclude),
        ):
            with pytest.raises(TypeError, match="must be a str, not bytes"):
                call(key, exclude=down)
        down.remove(first.encode())


@pytest.mark.parametrize("count", [1, 4, 30, 1000])
def test_a_set_of_pairs_is_refused_whatever_its_size(count):
    with pytest.raises(TypeError, match="must be a str, not tuple"):
        make().get("key", exclude={(name, 11211) for name in names(count)})


@pytest.mark.parametrize("odd", [("host", 1), 7, None, Folded("stranger")])
def test_no_answer_depends_on_an_earlier_call(odd):
    def answer(down):
        try:
            return ring.get("key", exclude=down)
        except TypeError as error:
            return str(error)

    ring = make()
    for stranger in range(200):
        asked, fresh = ({f"stranger-{number}" for number in range(200)} for _ in range(2))
        answer(asked)
        for down in (asked, fresh):
            down.remove(f"stranger-{stranger}")
            down.add(odd)
        assert answer(asked) == answer(fresh)


def test_replicas_pass_over_a_whole_zone_that_is_down():
    members = [Member(name, zone="abc"[number % 3]) for number, name in enumerate(names(90))]
    down = {member for member in members if member.zone == "b"}
    ring, without = make(members=members), make(members=set(members) - down)
    for key in KEYS[:100]:
        assert ring.replicas(key, 3, exclude=down) == without.replicas(key, 3)


def test_a_subclass_of_set_is_read_as_it_iterates():
    class Plain(set):
        pass

    class Expired(set):
        def __iter__(self):
            return iter(())

    ring = make()
    first, second = ring.ordered("key", 2)
    assert ring.get("key", exclude=Plain([first])) == second
    assert ring.get("key", exclude=Expired([first])) == first
    assert ring.get("key", exclude={first: "timed out"}.keys()) == second


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_an_endless_exclude_can_be_interrupted():
    code = """
        import itertools, signal
        from mobius import Ring
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            Ring(["a"]).get("key", exclude=itertools.repeat("a"))
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run_python(code) == "stopped"


@every_kind
def test_owner_is_get(kind):
    ring = make(kind)
    assert [ring.owner(key) for key in KEYS] == ring.get_many(KEYS)
    assert ring.owner(key=7) == ring.get(7)
    with pytest.raises(TypeError, match=r"owner\(\)"):
        ring.owner("key", excluded=[])
    if kind not in WITHOUT_ORDER:
        assert ring.owner("key", exclude={ring.get("key")}) == ring.ordered("key")[1]
        with pytest.raises(EmptyRingError):
            ring.owner("key", exclude=set(ring))


@pytest.mark.parametrize("cls", [Jump, SlotMap])
@pytest.mark.parametrize("call", ["get", "owner", "position"])
def test_the_integer_layout_refuses_other_keys(cls, call):
    look_up = getattr(cls(names(5), layout="integer"), call)
    assert look_up(42) == look_up("42") == look_up(key=b"42")
    for key in ("user", b"4.2", "é"):
        with pytest.raises(ValueError, match="only integers"):
            look_up(key)


def in_rounds(ring, order):
    """Sort by how many of a member's own zone come before it."""
    met, rounds = {}, {}
    for name in order:
        zone = ring.members[name].zone or name
        rounds[name] = met[zone] = met.get(zone, 0) + 1
    return sorted(order, key=rounds.get)


@every_walk
@pytest.mark.parametrize(
    "zones",
    [
        {"a": [1] * 60, "b": [1] * 60, "c": [1]},
        {"a": [4] * 60, "b": [1] * 4, "c": [0.01, 0.02]},
        {"a": [1] * 40, "b": [1] * 40, "c": [0.02] * 40, None: [0.5, 0.01, 0]},
        {None: [50, 50, 1], "c": [0.01] * 3},
    ],
    ids=["one newcomer", "three sizes", "light members", "heavy and alone"],
)
def test_replicas_with_small_or_light_zones(kind, zones):
    members = {
        f"{zone}-{number}": Member(f"{zone}-{number}", weight=weight, zone=zone)
        for zone, weights in zones.items()
        for number, weight in enumerate(weights)
    }
    ring = make(kind, members)
    for down in ([], ["c-0"], [name for name in members if name.startswith("a")]):
        for key in KEYS[:25]:
            expected = in_rounds(ring, [name for name in ring.ordered(key) if name not in down])
            for n in (2, 3, 4, 5, 7, 12):
                assert ring.replicas(key, n, exclude=down) == expected[:n]


def test_the_index_of_a_light_zone_counts_in_the_size():
    ring = Ring(
        [Member(name, weight=w, zone=name) for name, w in {"a": 90, "b": 90, "c": 10}.items()]
    )
    before = sys.getsizeof(ring)
    ring.replicas("key", 3)
    assert sys.getsizeof(ring) > before + 10 * 100 * 12  # the light zone's vnodes, at 12 bytes


@pytest.mark.parametrize("kind", ["rendezvous", "probes", "slot-ring"])
@pytest.mark.parametrize("count", [2, 9, 100, 1100])
@pytest.mark.parametrize("weights", [[1], [1, 2, 3, 0], [0.001, 1, 30]])
def test_the_first_few_are_the_start_of_the_whole_order(kind, count, weights):
    """They are found in another way, from rough distances."""
    ring = make(kind, {name: weights[i % len(weights)] for i, name in enumerate(names(count))})
    for key in KEYS[: 30_000 // (count + 15)]:
        order = ring.ordered(key, 9)
        assert ring.get(key) == order[0]
        assert ring.ordered(key, 3) == order[:3]
        assert ring.ordered(key, 8) == order[:8]


def test_pymemcache_scores_names_and_keys_of_every_length_alike():
    ring = make("pymemcache", ["n" * length for length in range(1, 14)])
    for length in [*range(40), *range(250, 270)]:
        for letter in "abcdefgh":
            key = (letter + "0123456" * 40)[:length]
            assert ring.ordered(key, 8) == ring.ordered(key)[:8]


@pytest.mark.parametrize("count", [1, 2, 100, 5000])
def test_jump_places_a_block_as_it_places_each_key(count):
    draw = random.Random(count)
    keys = [0, 2**64 - 1, *(draw.getrandbits(64) for _ in range(1001))]
    members = names(count)
    expected = [members[jump_hash(key, count)] for key in keys]
    assert Jump(members, layout="integer").get_many(keys) == expected


@pytest.mark.parametrize("method", ["ordered", "replicas"])
def test_n(method):
    ring = make()
    call = getattr(ring, method)
    assert call("key", 0) == []
    assert call(key="key", n=2) == ring.ordered("key")[:2]
    assert call("key", 10**30) == ring.ordered("key", None)
    with pytest.raises(ValueError, match="0 or more"):
        call("key", -1)
    for wrong in (2.0, "2"):
        with pytest.raises(TypeError, match="n must"):
            call("key", wrong)


@pytest.mark.parametrize(
    "call",
    [
        lambda ring: ring.get(),
        lambda ring: ring.get("key", ["a"]),
        lambda ring: ring.get("key", key="key"),
        lambda ring: ring.get("key", excluded=["a"]),
        lambda ring: ring.get(exclude=["a"]),
        lambda ring: ring.get("key", exclude=3),
        lambda ring: ring.ordered("key", 1, ["a"]),
        lambda ring: ring.replicas("key"),
        lambda ring: ring.replicas("key", None),
        lambda ring: ring.get_many(3),
        lambda ring: ring.group(None),
        lambda ring: Ring.get("not a ring", "key"),
    ],
)
def test_wrong_arguments(call):
    with pytest.raises(TypeError):
        call(make())


def test_an_error_in_an_iterable_passes_through():
    ring = make()
    for call in (ring.get_many, ring.group, ring.assign, lambda down: ring.get("k", exclude=down)):
        with pytest.raises(ZeroDivisionError):
            call(str(1 // number) for number in range(500, -1, -1))


@pytest.mark.parametrize("cls", [Ring, Balancer])
def test_an_object_that_skipped_init_raises(cls):
    blank = cls.__new__(cls)
    with pytest.raises(TypeError, match="__init__"):
        blank.get("key") if cls is Ring else blank.acquire("key")


def test_a_subclass_may_override_a_lookup():
    class Folding(Ring):
        def get(self, key):
            return super().get(key.lower())

    assert [Folding(names(7)).get(key.upper()) for key in KEYS[:50]] == make().get_many(KEYS[:50])


@pytest.mark.parametrize(
    "call",
    [
        lambda jump: jump.get("key", exclude=["a"]),
        lambda jump: jump.get_many(["key"], exclude=["a"]),
        lambda jump: jump.remove("a"),
        lambda jump: jump.set_members(["a", "c"]),
        lambda jump: jump.set_members(["b", "a", "c"]),
        lambda jump: jump.add(Member("d", weight=0)),
        lambda jump: jump.add(Member("d", "key")),
        lambda jump: jump.add(Member("d", zone="east")),
    ],
)
def test_what_jump_lacks(call):
    jump = Jump(["a", "b", "c"])
    with pytest.raises(ValueError, match="Jump"):
        call(jump)
    assert jump == Jump([Member("a"), "b", "c"])


def test_jump_refuses_a_set_since_its_order_differs_between_processes():
    with pytest.raises(TypeError, match="order"):
        Jump({"a", "b"})
    with pytest.raises(TypeError, match="order"):
        Jump([]).set_members(frozenset("ab"))


def test_jump_grows_and_shrinks_at_its_end():
    jump = Jump(names(7))
    before = jump.get_many(KEYS, exclude=[])
    jump.add("a")
    moved = [new for old, new in zip(before, jump.get_many(KEYS), strict=True) if new != old]
    assert set(moved) == {"a"}
    assert len(moved) == pytest.approx(len(KEYS) / 8, rel=0.2)
    jump.remove("a")
    assert jump.get_many(KEYS) == before


@pytest.mark.parametrize(
    ("key", "buckets", "error"),
    [
        (-1, 3, ValueError),
        (2**64, 3, ValueError),
        (1, 0, ValueError),
        (1, 2**31, ValueError),
        ("1", 3, TypeError),
        (1.0, 3, TypeError),
        (1, 3.0, TypeError),
    ],
)
def test_jump_hash_refuses(key, buckets, error):
    with pytest.raises(error, match=r"key|buckets"):
        jump_hash(key, buckets)


def test_another_thread_may_change_the_excluded_set():
    ring = make(members=40)
    first, second, *others = ring.ordered("key")
    down, done = {first}, threading.Event()

    def check_health():
        while not done.is_set():
            down.update(others)
            down.difference_update(others)

    checker = threading.Thread(target=check_health)
    checker.start()
    try:
        assert {ring.get("key", exclude=down) for _ in range(50_000)} == {second}
    finally:
        done.set()
        checker.join()


def test_group_keeps_its_keys_from_code_that_finds_their_list():
    found = []

    class Vandal:
        def __index__(self):
            for holder in found:
                holder.clear()
            return 1

    def keys():
        yield (vandal := Vandal())
        found.extend(each for each in gc.get_referrers(vandal) if type(each) is list)
        yield from KEYS

    assert sum(map(len, make().group(keys()).values())) == len(KEYS) + 1
    assert found
