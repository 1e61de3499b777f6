"""Times lookups of one key and of lists of keys."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator

import fastring
import numpy as np
from harness import Row, Timer, per_key, race, timed
from inputs import KEY_COUNT, OTHER_KINDS, fastring_of, keys_of, names, uhashring_of

from mobius import Ring

SIZES = (10, 100, 1_000, 10_000)
LARGEST_WITH_FLOORS = 1_000


def floor_at(size: int, floor: float) -> float | None:
    return floor if size <= LARGEST_WITH_FLOORS else None


def one_key() -> Iterator[Row]:
    keys = keys_of()
    for size in SIZES:
        ours = per_key("ring.get(key)", keys, ring=Ring(names(size)))
        theirs = per_key("ring.get_node(key)", keys, ring=fastring_of(size))
        yield race("`get`", size, ours, "fastring", theirs, floor_at(size, 2.5))
        theirs = per_key("ring.get_node(key)", keys, ring=uhashring_of(size))
        yield race("`get`", size, ours, "uhashring", theirs)
    for size in SIZES:
        ours = per_key("ring.ordered(key, 3)", keys, ring=Ring(names(size)))
        theirs = per_key("ring.get_replicas(key, 3)", keys, ring=fastring_of(size))
        yield race("`ordered(key, 3)`", size, ours, "fastring", theirs, floor_at(size, 1.5))


def owner() -> Iterator[Row]:
    keys, ring = keys_of(), Ring(names(100))
    ours = per_key("ring.owner(key)", keys, ring=ring)
    # They run the same code, so the floor only leaves room for noise.
    yield race("`owner`", 100, ours, "our `get`", per_key("ring.get(key)", keys, ring=ring), 0.9)


def lists() -> Iterator[Row]:
    keys = keys_of()
    for size in SIZES:
        ours = timed("ring.get_many(keys)", each=KEY_COUNT, keys=keys, ring=Ring(names(size)))
        theirs = timed(
            "ring.get_node_batch(keys)", each=KEY_COUNT, keys=keys, ring=fastring_of(size)
        )
        yield race("`get_many`", size, ours, "fastring batch", theirs, floor_at(size, 7))
    short = [keys[start : start + 10] for start in range(0, KEY_COUNT, 10)]
    ours = per_key("ring.get_many(key)", short, ring=Ring(names(100)))
    theirs = per_key("ring.get_node_batch(key)", short, ring=fastring_of(100))
    yield race("`get_many`, a call of 10 keys", 100, ours, "fastring batch", theirs, 2)
    loop = "groups = defaultdict(list)\nfor key in keys: groups[ring.get_node(key)].append(key)"
    for size in SIZES[:3]:
        ours = timed("ring.group(keys)", each=KEY_COUNT, keys=keys, ring=Ring(names(size)))
        theirs = timed(
            loop, each=KEY_COUNT, keys=keys, ring=fastring_of(size), defaultdict=defaultdict
        )
        yield race("`group`", size, ours, "loop over fastring", theirs, 8)


def key_types() -> Iterator[Row]:
    """fastring takes only text, so it gets each key ready converted."""
    ring, peer = Ring(names(100)), fastring_of(100)
    for kind in OTHER_KINDS:
        keys = keys_of(kind)
        texts = [key.decode() if isinstance(key, bytes) else str(key) for key in keys]
        floor = 1.5 if isinstance(keys[0], str) else None
        ours = per_key("ring.get(key)", keys, ring=ring)
        theirs = per_key("ring.get_node(key)", texts, ring=peer)
        yield race(f"`get`, {kind}", 100, ours, "fastring", theirs, 1.5)
        ours = timed("ring.get_many(keys)", each=KEY_COUNT, keys=keys, ring=ring)
        theirs = timed("ring.get_node_batch(keys)", each=KEY_COUNT, keys=texts, ring=peer)
        yield race(f"`get_many`, {kind}", 100, ours, "fastring batch", theirs, floor)


def other_keys() -> Iterator[Row]:
    peer = fastring_of(100)
    numbers = keys_of("integers")
    ours = per_key("ring.get(key)", list(np.array(numbers)), ring=Ring(names(100)))
    theirs = per_key("ring.get_node(key)", list(map(str, numbers)), ring=peer)
    yield race("`get`, NumPy integers", 100, ours, "fastring", theirs, 1.5)
    tagged = [f"cart:{{{key}}}:items" for key in keys_of()]
    ours = per_key("ring.get(key)", tagged, ring=Ring(names(100), hash_tag="{}"))
    theirs = per_key("ring.get_node(key)", tagged, ring=peer)
    yield race("`get`, keys with a hash tag", 100, ours, "fastring, no tags", theirs, 1.5)


def full_order() -> Iterator[Row]:
    keys = keys_of(count=200)
    fleets = {
        "equal weights": [1] * 100,
        "weights 1, 1 and 1,000": [1, 1, 1000],
        "weights from 1 to 1,000": [1, 10, 100, 1000] * 5,
        "one of weight 0": [0] + [1] * 99,
    }
    for title, weights in fleets.items():
        members = dict(zip(names(len(weights)), weights, strict=True))
        peer = fastring.HashRing()
        for name, weight in members.items():
            if weight:
                peer.add_node(name, weight)
        ours = per_key("ring.ordered(key)", keys, ring=Ring(members))
        theirs = per_key("ring.get_replicas(key, n)", keys, ring=peer, n=len(peer))
        yield race(f"full `ordered`, {title}", len(members), ours, "fastring", theirs, 2)


def extremes() -> Iterator[Row]:
    """A tiny fleet, a huge one, and caches that other work has emptied."""
    keys = keys_of()
    ours = per_key("ring.get(key)", keys, ring=Ring(names(3)))
    yield race(
        "`get`", 3, ours, "fastring", per_key("ring.get_node(key)", keys, ring=fastring_of(3)), 2
    )
    # fastring would take a quarter of an hour to add 50,000 members.
    huge, peer = Ring(names(50_000)), fastring_of(10_000)
    calls = {"get(key)": "get_node(key)", "ordered(key, 3)": "get_replicas(key, 3)"}
    for call, their_call in calls.items():
        ours = per_key(f"ring.{call}", keys, ring=huge)
        theirs = per_key(f"ring.{their_call}", keys, ring=peer)
        yield race(f"`{call}`", 50_000, ours, "fastring at 10,000", theirs)
    for size in (100, 1_000):
        ours = with_cold_caches(Ring(names(size)).get, keys[:50])
        theirs = with_cold_caches(fastring_of(size).get_node, keys[:50])
        yield race(
            "`get`, the first 50 after a flush of the caches", size, ours, "fastring", theirs, 2
        )


def with_cold_caches(look_up: Callable[[str], object], keys: list[str]) -> Timer:
    larger_than_the_caches = bytearray(128 << 20)

    def turn() -> float:
        larger_than_the_caches[::64] = bytes(len(larger_than_the_caches) // 64)
        fresh_keys = [key.encode().decode() for key in keys]  # as a request would bring them
        start = time.perf_counter()
        for key in fresh_keys:
            look_up(key)
        return (time.perf_counter() - start) / len(keys)

    return turn


SECTIONS = {
    "One key": [one_key, owner, full_order, extremes],
    "Lists, for each key": [lists],
    "Other kinds of key": [key_types, other_keys],
}
