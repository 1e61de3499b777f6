"""SlotRing: lookups, building, changes and memory."""

import functools
import itertools
from collections.abc import Iterator

from changes import NEWCOMERS, heap_growth
from harness import Row, per_key, race, timed
from inputs import KEY_COUNT, build_fastring, fastring_of, keys_of, names

from mobius import Member, SlotMap, SlotRing

SIZES = (10, 100, 1_000)
SLOTS = 2**18
BYTES_FOR_A_MEMBER = 400


def fleets(size: int) -> dict[str, dict[str, int]]:
    return {
        "equal weights": dict.fromkeys(names(size), 1),
        "unequal weights": {name: 1 + number % 4 for number, name in enumerate(names(size))},
    }


def slot_ring_lookups() -> Iterator[Row]:
    keys = keys_of()
    for size in SIZES:
        ring, peer = SlotRing(names(size)), fastring_of(size)
        ours = per_key("ring.get(key)", keys, ring=ring)
        theirs = per_key("ring.get_node(key)", keys, ring=peer)
        yield race("`SlotRing.get`", size, ours, "fastring", theirs, 2.5)
        ours = timed("ring.get_many(keys)", each=KEY_COUNT, keys=keys, ring=ring)
        theirs = timed("ring.get_node_batch(keys)", each=KEY_COUNT, keys=keys, ring=peer)
        yield race("`SlotRing.get_many`", size, ours, "fastring batch", theirs, 7)


def slot_ring_orders() -> Iterator[Row]:
    keys = keys_of()
    for size in SIZES:
        floor = 1.2 if size <= 100 else None
        theirs = per_key("ring.get_replicas(key, 3)", keys, ring=fastring_of(size))
        for title, members in fleets(size).items():
            ours = per_key("ring.ordered(key, 3)", keys, ring=SlotRing(members))
            yield race(
                f"`SlotRing.ordered(key, 3)`, {title}", size, ours, "fastring", theirs, floor
            )
        zoned = [Member(name, zone="abc"[number % 3]) for number, name in enumerate(names(size))]
        ours = per_key("ring.replicas(key, 3)", keys, ring=SlotRing(zoned))
        call = "`SlotRing.replicas(key, 3)`, three zones"
        yield race(call, size, ours, "fastring, no zones", theirs, floor)


def slot_ring_changes() -> Iterator[Row]:
    for size in SIZES:
        theirs = timed("build(members)", build=build_fastring, members=names(size))
        for title, members in fleets(size).items():
            build = timed("SlotRing(members)", SlotRing=SlotRing, members=members)
            floor = 10 if size == 1_000 else None
            yield race(f"`SlotRing(members)`, {title}", size, build, "fastring", theirs, floor)
            ring = SlotRing(members)
            for call, given in (("add", NEWCOMERS), ("remove", members)):
                change = timed(
                    f"ring.copy().{call}(next(names))", ring=ring, names=itertools.cycle(given)
                )
                floor = 0.8 if size == 10 else 1  # to add to so few costs about a build
                yield race(f"`SlotRing.{call}`, {title}", size, change, "our build", build, floor)


def shared_placement_keys() -> Iterator[Row]:
    keys, apart = keys_of(), [Member(name) for name in names(1_000)]
    for title, sharing in {"one placement key": 1_000, "placement keys in pairs": 2}.items():
        shared = [Member(each.name, key=f"key-{n // sharing}") for n, each in enumerate(apart)]
        ours, theirs = (
            timed("SlotRing(members)", SlotRing=SlotRing, members=members)
            for members in (shared, apart)
        )
        yield race(f"`SlotRing(members)`, {title}", 1_000, ours, "our unshared keys", theirs, 0.8)
        ours, theirs = (
            per_key("ring.ordered(key, 3)", keys, ring=SlotRing(members))
            for members in (shared, apart)
        )
        yield race(f"`SlotRing.ordered(key, 3)`, {title}", 1_000, ours, "our unshared keys", theirs)


def slot_ring_memory() -> Iterator[Row]:
    for size in SIZES:
        ours = heap_growth(functools.partial(SlotRing, names(size)))
        allowed = f"2 bytes a slot and {BYTES_FOR_A_MEMBER} a member"
        most = 2 * SLOTS + BYTES_FOR_A_MEMBER * size
        yield Row("`SlotRing`, memory a slot", size, ours / SLOTS, allowed, most / SLOTS, 1, "B")


def slot_map_lookups() -> Iterator[Row]:
    keys = keys_of()
    theirs = per_key("ring.get_node(key)", keys, ring=fastring_of(100))
    for layout in ("xxh3", "crc32", "kafka", "md5"):
        ours = per_key("table.get(key)", keys, table=SlotMap(names(100), layout=layout).split(101))
        yield race(f"`SlotMap.get`, `{layout}`", 100, ours, "fastring", theirs)


SECTIONS = {
    "Slots": [
        slot_ring_lookups,
        slot_ring_orders,
        slot_ring_changes,
        shared_placement_keys,
        slot_ring_memory,
        slot_map_lookups,
    ]
}
