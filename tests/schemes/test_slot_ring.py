"""SlotRing: its table against the rule, and its spread against theory."""

import math
import random
import statistics

import pytest
from support import KEYS, names

from mobius import EmptyRingError, Member, Ring, SlotRing

WEIGHTS = {
    "equal": lambda draw: 1,
    "fractions": lambda draw: draw.uniform(2**-10, 2**-7),
    "megabytes": lambda draw: draw.choice([2**18, 2**19, 2**20]),
    "nearly equal": lambda draw: 2**20 - draw.randrange(2) / 65536,
    "lopsided": lambda draw: draw.choice([0, 2**-10, 1, 3, 2**20]),
}


def fleet(kind, count, draw):
    return [Member(name, weight=WEIGHTS[kind](draw)) for name in names(count)]


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize(("count", "slots"), [(4, 2**9), (40, 2**8), (300, 2**13), (2100, 2**11)])
def test_the_table_and_the_orders_follow_the_rule(kind, count, slots):
    pytest.importorskip("xxhash")
    pytest.importorskip("mmh3")
    import model

    draw = random.Random(count)
    ring = SlotRing(fleet(kind, count, draw), slots=slots, seed=count)
    specified, owners = model.of(ring), ring.slot_owners()
    for slot in draw.sample(range(slots), min(slots, 20_000 // count)):
        assert owners[slot] == specified.slot_owner(slot)
    for key in KEYS[:4]:
        order = specified.ordered(key)
        assert [ring.ordered(key, n) for n in (1, 3, 8, 9)] == [order[:n] for n in (1, 3, 8, 9)]
        assert ring.ordered(key) == order
    assert [owners[ring.slot(key)] for key in KEYS] == [ring.ordered(key, 1)[0] for key in KEYS]


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("count", [5, 250])
def test_a_changed_table_equals_a_fresh_one(kind, count):
    draw = random.Random(kind)
    ring = SlotRing(fleet(kind, count, draw), slots=2**14)
    for step in range(60):
        name, weight = draw.choice(list(ring)), WEIGHTS[kind](draw)
        if step % 6 < 3:
            ring.add(f"new-{step}", draw.choice([None, None, name]), weight)
        elif step % 6 == 3:
            ring.set_members([*list(ring)[2:], f"one-{step}", Member(f"two-{step}", weight=weight)])
        elif step % 6 == 4:
            ring.set_weight(name, weight)
        else:
            ring.remove(name)
        assert ring.slot_owners() == SlotRing.from_json(ring.to_json()).slot_owners()


def sharing_keys(kind, count, keys, draw):
    return [
        Member(name, key=f"key-{draw.randrange(keys)}", weight=WEIGHTS[kind](draw), zone=zone)
        for name, zone in zip(
            names(count), draw.choices("abcd", [20, 5, 2, 1], k=count), strict=True
        )
    ]


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("keys", [1, 3, 40, 400])
def test_members_that_share_placement_keys_follow_the_rule(kind, keys):
    pytest.importorskip("xxhash")
    pytest.importorskip("mmh3")
    import model

    draw = random.Random(keys)
    ring = SlotRing(sharing_keys(kind, 120, keys, draw), slots=2**9)
    for step in range(12):
        owner = ring.get(step)
        if step % 3 == 0:
            ring.add(Member(f"new-{step}", key="key-0", weight=WEIGHTS[kind](draw), zone="a"))
        elif step % 3 == 1:
            ring.set_weight(owner, WEIGHTS[kind](draw))
        else:
            ring.remove(owner)
        assert ring.slot_owners() == SlotRing(ring.members, slots=2**9).slot_owners()
    specified = model.of(ring)
    assert ring.slot_owners()[:64] == list(map(specified.slot_owner, range(64)))
    zones = {member.name: member.zone for member in ring.members.values()}
    for key in KEYS[:20]:
        order = specified.ordered(key)
        assert ring.ordered(key) == order
        assert [ring.ordered(key, n) for n in (1, 3, 8)] == [order[:n] for n in (1, 3, 8)]
        first_of_zone = {zones[name]: name for name in reversed(order)}
        assert ring.replicas(key, 3) == sorted(first_of_zone.values(), key=order.index)[:3]


def test_a_fleet_too_large_for_two_bytes_a_slot():
    ring = SlotRing(names(2**16), slots=2**12)
    for change in (lambda: ring.add("x", weight=9000), lambda: ring.remove("cache-7")):
        assert change()
        assert ring.get_many(KEYS[:50]) == [ring.ordered(key, 1)[0] for key in KEYS[:50]]
    assert 0.1 < ring.shares()["x"] < 0.14


@pytest.mark.parametrize(("count", "peak"), [(3, 1.002), (10, 1.006), (100, 1.035), (1000, 1.14)])
def test_the_spread_agrees_with_theory(count, peak):
    rings = (SlotRing(names(count), seed=seed) for seed in range(max(6, 300 // count)))
    fleets = [[share * count for share in ring.shares().values()] for ring in rings]
    cv = math.sqrt(statistics.fmean(map(statistics.pvariance, fleets)))
    assert cv == pytest.approx(math.sqrt((count - 1) / 2 / 2**18), rel=0.15)
    assert statistics.fmean(map(max, fleets)) - 1 == pytest.approx(peak - 1, rel=0.2)


@pytest.mark.parametrize("scale", [2**-10, 0.01, 1, 2**18])
def test_the_scale_of_the_weights_matters_to_neither_balance_nor_memory(scale):
    weights = {name: scale * (1 + number % 4) for number, name in enumerate(names(100))}
    ring, total = SlotRing(weights), sum(weights.values())
    assert max(share * total / weights[name] for name, share in ring.shares().items()) < 1.07
    assert ring.__sizeof__() < 2**18 + 400 * 100


def test_slots():
    ring = SlotRing(hash_tag="{}", slots=256, seed=3)
    assert (ring.slots, ring.hash_tag, ring.seed, ring.layout) == (256, "{}", 3, "xxh3")
    assert ring.slot("{a}:b") == ring.slot("a") == Ring(seed=3).position("a") % 256
    assert repr(ring) == "SlotRing([], seed=3, slots=256, hash_tag='{}')"
    assert SlotRing().slots == 2**18
    with pytest.raises(EmptyRingError):
        ring.slot_owners()
    assert not hasattr(ring, "points")
    assert not hasattr(Ring(), "slot")


@pytest.mark.parametrize("slots", [0, 128, 1000, 2**25, -256, 2**64])
def test_bad_numbers_of_slots(slots):
    with pytest.raises(ValueError, match="slots must be"):
        SlotRing(slots=slots)


def test_a_weight_past_the_limit():
    with pytest.raises(ValueError, match="limit of 1048576"):
        SlotRing({"a": 2**20 + 1})
