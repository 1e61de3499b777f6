"""Times probes, zones, `exclude`, bounded loads, and threads without the GIL."""

import json
import statistics
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import Row, per_key, race
from inputs import build_fastring, fastring_of, keys_of, names

from mobius import Balancer, Member, Rendezvous, Ring

SIZES = (10, 100, 1_000)


def spread(owners: list[str]) -> float:
    counts = Counter(owners).values()
    return statistics.pstdev(counts) / statistics.fmean(counts)


def probes() -> Iterator[Row]:
    keys = keys_of()
    ours = per_key("ring.get(key)", keys, ring=Ring(names(100), probes=8))
    theirs = per_key("ring.get_node(key)", keys, ring=fastring_of(100))
    yield race("`get`, 8 probes", 100, ours, "fastring, plain", theirs, 1.6)

    # Both are counted over the same keys, so both carry the same sampling noise, about 0.7%.
    sample = keys_of(count=2_000_000)
    our_spreads, their_spreads = [], []
    for fleet in range(10):
        members = [f"fleet{fleet}-{name}" for name in names(100)]
        our_spreads.append(spread(Ring(members, probes=8).get_many(sample)))
        their_spreads.append(spread(build_fastring(members).get_node_batch(sample)))
    ours, theirs = statistics.fmean(our_spreads), statistics.fmean(their_spreads)
    yield Row("spread of shares, 8 probes", 100, ours, "fastring, plain", theirs, 3, "%")


def zones_and_loads() -> Iterator[Row]:
    keys = keys_of()
    for size in SIZES:
        members = [Member(name, zone="abc"[number % 3]) for number, name in enumerate(names(size))]
        ours = per_key("ring.replicas(key, 3)", keys, ring=Ring(members))
        theirs = per_key("ring.get_replicas(key, 3)", keys, ring=fastring_of(size))
        yield race("`replicas(key, 3)`, three zones", size, ours, "fastring, no zones", theirs, 1.5)
    for size in SIZES:
        balancer = Balancer(Ring(names(size)))
        ours = per_key("balancer.release(balancer.acquire(key))", keys, balancer=balancer)
        theirs = per_key("ring.get_node(key)", keys, ring=fastring_of(size))
        yield race("`acquire` and `release`", size, ours, "one fastring lookup", theirs, 1.5)


def first_few() -> Iterator[Row]:
    keys = keys_of()
    theirs = per_key("ring.get_replicas(key, 3)", keys, ring=fastring_of(100))
    for title, options, floor in (
        ("8 probes", {"probes": 8}, 1.5),
        ("`twemproxy`", {"layout": "twemproxy"}, 2),
    ):
        ours = per_key("ring.ordered(key, 3)", keys, ring=Ring(names(100), **options))
        yield race(f"`ordered(key, 3)`, {title}", 100, ours, "fastring, plain", theirs, floor)
    ring = Rendezvous(names(100))
    ours = per_key("ring.ordered(key, 3)", keys, ring=ring)
    theirs = per_key("ring.get(key)", keys, ring=ring)
    yield race("`Rendezvous.ordered(key, 3)`", 100, ours, "our `get`", theirs, 1 / 1.5)


def exclusions() -> Iterator[Row]:
    """The floors are for keys whose first choices are up, which most keys' are."""
    ring, peer = Ring(names(100)), fastring_of(100)
    calls = {
        "get(key": "get_node(key)",
        "ordered(key, 3": "get_replicas(key, 3)",
        "replicas(key, 3": "get_replicas(key, 3)",
    }
    every_key = keys_of()
    for count in (0, 2, 30):
        down = set(names(count))
        keys = [key for key in every_key if down.isdisjoint(ring.ordered(key, 3))]
        for call, their_call in calls.items():
            ours = per_key(f"ring.{call}, exclude=down)", keys, ring=ring, down=down)
            theirs = per_key(f"ring.{their_call}", keys, ring=peer)
            title = f"`{call}, exclude=down)`, {count} others down"
            yield race(title, 100, ours, "fastring, none down", theirs, 1.5)
    ours = per_key("ring.get(key, exclude=down)", every_key, ring=ring, down=set(names(30)))
    theirs = per_key("ring.get_node(key)", every_key, ring=peer)
    title = "`get(key, exclude=down)`, 30 down, the owner among them at times"
    yield race(title, 100, ours, "fastring, none down", theirs)


def a_large_exclude() -> Iterator[Row]:
    keys, ring = keys_of(count=2_000), Ring(names(2_000))
    for kind in (set, frozenset):
        variables = {"ring": ring, "balancer": Balancer(ring), "down": kind(names(1_000))}
        ours = per_key("balancer.release(balancer.acquire(key, exclude=down))", keys, **variables)
        theirs = per_key("ring.get(key, exclude=down)", keys, **variables)
        title = f"`acquire` and `release`, with a `{kind.__name__}` of 1,000 down"
        yield race(title, 2_000, ours, "our `get`", theirs, 0.15 if kind is set else 0.7)


def small_zone() -> Iterator[Row]:
    keys = keys_of(count=5_000)
    members = [Member(name, zone="ab"[number % 2]) for number, name in enumerate(names(10_000))]
    before, after = Ring(members), Ring([*members, Member("newcomer", zone="c")])
    ours, theirs = (per_key("ring.replicas(key, 3)", keys, ring=ring) for ring in (after, before))
    title = "`replicas(key, 3)`, one member in a third zone"
    yield race(title, 10_001, ours, "our two zones", theirs, 0.7)


def free_threads(python: str) -> Iterator[Row]:
    script = Path(__file__).with_name("free_threads.py")
    output = subprocess.run([python, script], check=True, capture_output=True, text=True).stdout
    for size, one, two in json.loads(output):
        yield Row("`get` without the GIL, two threads", size, two, "our one thread", one, 1)


SECTIONS = {
    "Live fleets": [probes, first_few, zones_and_loads, small_zone, exclusions, a_large_exclude]
}
