"""Defaults that would silently give an uneven or wrong ring."""

import pickle

import pytest
from support import KEYS, make, names

from mobius import Jump, Member, Rendezvous, Ring, SlotMap, SlotRing

SMALL = {f"m{number}": 0.01 for number in range(100)}
every_native = pytest.mark.parametrize("kind", ["xxh3", "probes", "rendezvous", "slot-ring"])


def add_each(ring, weights):
    for name, weight in weights.items():
        ring.add(name, weight=weight)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Ring(SMALL),
        lambda: Ring(SMALL, weight_multiplier=0, probes=8),
        lambda: Ring({"a": 0.2, "b": 0.2, "c": 0.2499, "off": 0}),
        lambda: Ring(Member(name, weight=weight) for name, weight in SMALL.items()),
        lambda: Ring().set_members(SMALL),
        lambda: Ring().copy().set_members(SMALL),
        lambda: Ring(["seed"]).set_members(SMALL),
        lambda: Ring.from_json(Ring(["seed"]).to_json()).set_members(SMALL),
        lambda: add_each(Ring(), SMALL),
    ],
)
def test_a_new_fleet_of_small_weights_is_refused(build):
    with pytest.raises(ValueError, match=r"under 0.25.*SlotRing.*weight_multiplier=100"):
        build()


@pytest.mark.parametrize("cls", [SlotRing, Rendezvous])
def test_weights_that_would_be_rounded_away_are_refused_in_a_new_fleet(cls):
    tiny = {"a": 1e-5, "b": 2e-5}
    for build in (cls, cls(["seed"]).set_members, lambda weights: add_each(cls(), weights)):
        with pytest.raises(ValueError, match="under 1/1024"):
            build(tiny)
    running = cls({"a": 2**-10, "b": 1e-5})
    assert running.set_members(tiny)
    assert cls.from_json(running.to_json()) == running


def test_a_refused_member_leaves_the_ring_as_it_was():
    ring = Ring({"a": 0.1, "b": 0.1})
    with pytest.raises(ValueError, match=r"under 0\.25"):
        ring.add(Member("c", weight=0.1))
    assert ring == Ring({"a": 0.1, "b": 0.1})
    assert ring.add("idle", weight=0)
    assert ring.add("heavy", weight=0.25)
    assert ring.add("c", weight=0.1)


def test_small_weights_where_they_are_safe_or_chosen():
    assert len(Ring(SMALL, weight_multiplier=100).points()) == 100
    assert len(Ring({"a": 0.01, "b": 0.01, "off": 0})) == 3
    assert len(Ring({**SMALL, "heavy": 0.25})) == 101
    assert max(Rendezvous(SMALL).shares().values()) == pytest.approx(0.01)
    assert max(SlotRing(SMALL).shares().values()) < 0.0106


def test_a_running_fleet_is_never_refused():
    ring = Ring({**SMALL, "heavy": 1})
    ring.set_weight("heavy", 0.01)
    assert ring.remove("heavy")
    assert ring.set_members({**SMALL, "another": 0.02})
    with pytest.raises(ValueError, match=r"under 0\.25"):
        ring.add("built on", weight=0.01)


@every_native
@pytest.mark.parametrize(
    "bring_back",
    [
        lambda ring: ring.add("a"),
        lambda ring: ring.add(Member("a")),
        lambda ring: ring.set_members([Member("a"), *ring.members.values()]),
        lambda ring: ring.add("a", weight=2, zone="east"),
        lambda ring: ring.set_members(["a", "b", "c"]),
        lambda ring: ring.set_members({"c": 1, "b": 1, "a": 1}),
        lambda ring: ring.set_members([*ring.members.values(), "a"]),
    ],
)
def test_a_name_that_comes_back_takes_no_members_place(kind, bring_back):
    ring = make(kind, ["a", "b"])
    ring.replace("a", "c")
    before = ring.get_many(KEYS)
    assert bring_back(ring)
    assert (ring.members["a"].key, ring.members["c"].key) == ("a#2", "a")
    assert all(new in (old, "a") for old, new in zip(before, ring.get_many(KEYS), strict=True))
    assert min(ring.shares().values()) > 0.1
    assert type(ring).from_json(ring.to_json()).get_many(KEYS) == ring.get_many(KEYS)


@every_native
def test_the_first_free_key_is_given(kind):
    ring = make(kind, [Member("c", "a"), "a#2", Member("d", b"a#3"), Member("a#4", "elsewhere")])
    other = ring.copy()
    assert ring.add("a")
    assert other.set_members([*other, "a"])
    assert ring.members["a"] == other.members["a"] == Member("a", "a#4")
    assert ring.set_members([*ring.members]) is False


def test_a_free_key_avoids_those_who_join_in_the_same_change():
    ring = Ring([Member("c", "a")])
    ring.set_members(["a", "c", "a#2"])
    assert [member.key for member in ring.members.values()] == ["a#3", "a", None]


@pytest.mark.parametrize(
    "leave",
    [
        lambda ring: ring.remove("c"),
        lambda ring: ring.set_members([Member("a"), Member("b")]),
        lambda ring: ring.set_members([Member("c", "elsewhere"), "a", "b"]) and ring.remove("c"),
    ],
)
def test_a_name_has_its_own_key_again_once_the_borrower_leaves(leave):
    ring = Ring(["a", "b"])
    ring.replace("a", "c")
    leave(ring)
    ring.add("a")
    assert ring == Ring(["a", "b"])


def test_many_borrowed_keys_come_and_go():
    ring = Ring([Member(f"new-{name}", name) for name in names(500)], weight_multiplier=1)
    for name in names(500)[::2]:
        ring.remove(f"new-{name}")
    for number, name in enumerate(names(500)):
        ring.add(name)
        assert ring.members[name].key == (f"{name}#2" if number % 2 else None)


def test_a_key_is_still_shared_on_purpose_or_to_match_another_system():
    for kind, newcomer in [("xxh3", Member("a", "a")), ("nginx", "a"), ("pymemcache", "a")]:
        ring = make(kind, [Member("c", "a")])
        ring.add(newcomer)
        assert ring.members["a"].key in (None, "a")
    assert Ring(["a", Member("c", "a")], layout="nginx").shares() == {"a": 1, "c": 0}


@every_native
@pytest.mark.parametrize("named", ["a", Member("a", weight=2)])
def test_a_new_fleet_refuses_a_name_that_is_anothers_key(kind, named):
    ring = make(kind, ["seed"])
    for build in (lambda members: make(kind, members), ring.set_members):
        for members in ([Member("d", key="a"), named], [named, Member("d", key=b"a")]):
            with pytest.raises(ValueError, match="'a' is placed by its name"):
                build(members)
    assert ring == make(kind, ["seed"])


@every_native
def test_a_present_member_is_never_given_another_key(kind):
    ring = make(kind, ["a", "b"])
    clash = [Member("a"), Member("b"), Member("d", key="a")]
    ring.set_members(clash)
    shared = [Member("a", key="a"), *clash[1:]]
    assert list(ring.members.values()) == shared
    assert ring.set_members(clash) is False
    for twin in (type(ring).from_json(ring.to_json()), pickle.loads(pickle.dumps(ring))):
        assert list(twin.members.values()) == shared

    ring.remove("a")
    ring.set_members(clash)
    assert ring.members["a"].key == "a#2"
    assert ring.set_members(clash) is False
    ring.set_members([Member("a", weight=2), *clash[1:]])
    assert ring.members["a"] == Member("a", "a#2", 2)


@every_native
@pytest.mark.parametrize("key", ["a", b"a"])
def test_the_members_of_a_ring_that_shares_a_key_make_the_same_ring(kind, key):
    ring, follower = make(kind, ["a", "b"]), make(kind, ["b"])
    ring.add("d", key=key)
    follower.set_members(ring.members)
    assert ring == follower == make(kind, ring.members) == eval(repr(ring))
    assert ring.set_members(ring.members) is False
    ring.remove("d")
    assert ring.members["a"] == Member("a")


@pytest.mark.parametrize(
    ("cls", "layout"),
    [(Jump, "xxh3"), (Ring, "nginx"), (SlotMap, "xxh3"), (SlotMap, "libmemcached")],
)
def test_iteration_follows_a_list_whose_order_places_keys(cls, layout):
    shards = [f"s-{number}" for number in range(12)]
    ring = cls(shards, layout=layout)
    for twin in (ring, cls.from_json(ring.to_json())):
        assert cls([*twin, "s-12"], layout=layout) == cls([*shards, "s-12"], layout=layout)


@every_native
def test_a_weight_changes_the_weight_alone(kind):
    ring = make(kind, [Member(name, zone=name[-1]) for name in ("a1", "b1", "a2", "b2")])
    ring.replace("a1", "c1")
    before = ring.copy()
    assert ring.set_members(dict.fromkeys(ring, 1)) is False
    assert ring.set_members({name: 2 if name == "c1" else 1 for name in ring})
    before.set_weight("c1", 2)
    assert ring == before
    assert ring.members["c1"] == Member("c1", "a1", 2, "1")


@pytest.mark.parametrize("cls", [Ring, SlotMap])
def test_a_file_is_not_taken_for_its_members(cls, tmp_path):
    (tmp_path / "hosts").write_text("a\nb\n")
    with open(tmp_path / "hosts") as file, pytest.raises(TypeError, match=r"read\(\).split"):
        cls(file)
