"""Clients that see different parts of a fleet's history must come to agree."""

import copy
import pickle
import random
import sys

import pytest
from support import KEYS, KINDS, WITHOUT_WEIGHTS, every_walk, make, names

from mobius import Member, Ring, SlotMap

DETAILED = Member("c", "old address", 4, "east")


@pytest.mark.parametrize("kind", ["xxh3", "rendezvous", "slot-ring", "nginx", "twemproxy"])
@pytest.mark.parametrize("c", [Member("c", weight=4), Member("c", weight=0), DETAILED])
@pytest.mark.parametrize("meanwhile", [["a", "b"], {"a": 1, "b": 1}, [Member("a"), "b"], ["x"], []])
def test_a_rolling_restart(kind, c, meanwhile):
    ring, unaware = make(kind, ["a", "b", c]), make(kind, ["a", "b", c])
    ring.set_members(meanwhile)
    assert "c" not in ring
    assert ring.set_members(["a", "b", "c"])
    assert ring == unaware
    assert ring.get_many(KEYS) == unaware.get_many(KEYS)


def without_c():
    ring = Ring(["a", "b", DETAILED])
    ring.set_members(["a", "b"])
    return ring


@pytest.mark.parametrize(
    ("bring_back", "expected"),
    [
        (lambda ring: ring.add("c"), DETAILED),
        (lambda ring: ring.add("c", weight=1), Member("c", "old address", 1, "east")),
        (lambda ring: ring.add("c", zone="x"), Member("c", "old address", 4, "x")),
        (lambda ring: ring.add("c", weight=2, zone="x"), Member("c", "old address", 2, "x")),
        (lambda ring: ring.set_members({"a": 1, "c": 1}), Member("c", "old address", 1, "east")),
        (lambda ring: ring.add(Member("c")), Member("c")),
        (lambda ring: ring.set_members(["a", Member("c")]), Member("c")),
        (lambda ring: ring.replace("a", "c"), Member("c", "a")),
    ],
)
def test_what_is_said_counts_before_what_is_remembered(bring_back, expected):
    ring = without_c()
    bring_back(ring)
    assert ring.members["c"] == expected
    ring.remove("c")
    ring.add("c")
    assert ring.members["c"] == Member("c")


def test_remove_and_a_list_of_whole_members_forget():
    removed, listed = without_c(), without_c()
    assert removed.remove("c") is False
    assert listed.set_members(listed.members) is False
    for ring in (removed, listed):
        ring.set_members(["a", "c", "old address"])
        assert ring == Ring(["a", "c", "old address"])


def test_copies_remember_and_stored_rings_do_not():
    ring = without_c()
    copies = [ring.copy(), copy.copy(ring), copy.deepcopy(ring)]
    stored = [Ring.from_json(ring.to_json()), pickle.loads(pickle.dumps(ring))]
    assert ring.fingerprint() == Ring(["a", "b"]).fingerprint()
    ring.remove("c")
    for twin in copies + stored:
        twin.add("other")
        twin.add("c")
    assert [twin.members["c"] for twin in copies + stored] == [DETAILED] * 3 + [Member("c")] * 2


def test_a_refused_change_forgets_nobody():
    ring = without_c()
    for members in (["a", "c", "c"], [Member("a", weight=1e9)]):
        with pytest.raises(ValueError, match=r"twice|limit"):
            ring.set_members(members)
    ring.add("c")
    assert ring.members["c"] == DETAILED


@every_walk
@pytest.mark.parametrize("join", [lambda r: r.add("a"), lambda r: r.set_members(["a", "b"])])
def test_a_member_holds_its_placement_key_while_it_is_away(kind, join):
    ring = make(kind, [Member("d", key="a"), "b"])
    ring.set_members(["b"])
    join(ring)
    ring.set_members(["a", "b", "d"])
    assert ring == make(kind, [Member("a", key="a#2"), "b", Member("d", key="a")])


def test_the_last_1024_with_anything_but_defaults_are_remembered():
    heavy, plain = names(1030), [f"plain-{number}" for number in range(2000)]
    ring = Ring(dict.fromkeys(heavy, 2) | dict.fromkeys(plain, 1), weight_multiplier=1)
    for kept in (heavy[3:] + plain, heavy[1000:] + plain, plain, []):
        ring.set_members(kept)
    assert sys.getsizeof(ring) > sys.getsizeof(Ring()) + 1024 * 50
    ring.set_members(heavy)
    assert [member.weight for member in ring.members.values()] == [1] * 6 + [2] * 1024


def test_a_slot_map_remembers_too():
    table = SlotMap(["a", Member("c", weight=4, zone="east")])
    before = table.copy()
    table.set_owners(["a", "a"])
    table.set_owners(["a", "c"])
    assert table == before


def draw_fleet(kind, draw, pool):
    """Return members that a constructor takes. Some have an absent one's name as their key."""
    chosen = draw.sample(pool, draw.choice([0, 1, 3, 5, 7]))
    keys = [None, None, None, "shared", *(name for name in pool if name not in chosen)]
    weights = [1] if kind in WITHOUT_WEIGHTS else [1, 1, 0, 2, 5]
    zones = [None, None, "east", "west"]
    return [Member(name, *map(draw.choice, (keys, weights, zones))) for name in chosen]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("jump", "slot-map")])
@pytest.mark.parametrize("whole", [False, True], ids=["names", "Members"])
def test_clients_that_end_on_one_answer_are_equal(kind, whole):
    pool = names(9)
    for seed in range(60 if kind == "xxh3" else 5):
        draw = random.Random(seed)
        start = make(kind, draw_fleet(kind, draw, pool))
        # Replace some members, and let another share a present member's key on purpose.
        for old, new in zip(draw.sample(pool, 3), draw.sample(pool, 3), strict=True):
            if old in start and new not in start:
                start.replace(old, new)
        start.add(draw.choice(pool), key=draw.choice(pool))

        history = [draw_fleet(kind, draw, pool) for _ in range(8)]
        if not whole:
            history = [[member.name for member in answer] for answer in history]
        witness, clients = start.copy(), [start.copy() for _ in range(4)]
        for answer in history:
            witness.set_members(answer)
            for client in draw.sample(clients, 2):
                client.set_members(answer)
                assert client == witness, f"seed {seed}"
                assert client.get_many(KEYS[:50]) == witness.get_many(KEYS[:50])
