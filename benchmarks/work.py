"""Sharing out work: `distribute`, `leaders`, and the leases of a `Balancer`."""

import random
import runpy
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Row, Timer, per_key, race, timed
from inputs import keys_of, names

from mobius import Balancer, Member, Ring, distribute, leaders

KAFKA_GROUP = Path(__file__).parents[1] / "tests" / "work" / "kafka_group.py"


def distribute_beside_kafka() -> Iterator[Row]:
    sticky_call = runpy.run_path(str(KAFKA_GROUP))["sticky_call"]
    ring = Ring(names(120))
    for topics, change, before in [
        (1, "leaves", 121),
        (1, "joins", 119),
        (32, "leaves", 121),
        (32, "joins", 119),
    ]:
        labels = [f"topic-{key * topics // 1024}" for key in range(1024)] if topics > 1 else None
        plan = distribute(Ring(names(before)), range(1024), spread_by=labels)
        code = "distribute(ring, range(1024), previous=plan, spread_by=labels)"
        ours = timed(code, distribute=distribute, ring=ring, plan=plan, labels=labels)
        assign, arguments = sticky_call(topics, 1024 // topics, ring, plan)
        theirs = timed("assign(*arguments)", assign=assign, arguments=arguments)
        spread = f" spread by {topics} topics" if labels else ""
        call = f"`distribute`, 1,024 partitions{spread}, one worker {change}"
        yield race(call, 120, ours, "kafka-python, sticky", theirs, 100)


def jobs_on(ring: Ring, count: int) -> Iterator[tuple[str, Timer]]:
    """Each call's name, and a timer of it for each key."""
    draw, keys = random.Random(0), list(range(count))
    sizes = [draw.lognormvariate(0, 1) for _ in keys]
    labels = [int(draw.paretovariate(0.5)) for _ in keys]  # a few are common, and most are rare
    for name, options in {
        "": {},
        ", sizes": {"sizes": sizes},
        ", 3 replicas": {"replicas": 3},
        ", `spread_by`": {"spread_by": labels},
        ", sizes and 3 replicas": {"sizes": sizes, "replicas": 3},
    }.items():
        call = partial(distribute, ring, keys, **options)
        yield f"`distribute`{name}", timed("call()", each=count, call=call)
    call = partial(leaders, distribute(ring, keys, replicas=3))
    yield "`leaders` of 3 replicas", timed("call()", each=count, call=call)


def work_at_scale() -> Iterator[Row]:
    """Times are for each key, so a ratio of 1 is linear growth and 0.1 is quadratic. The larger job
    no longer fits the CPU's cache, which alone costs a plain `group` about half its speed."""
    large, small = (jobs_on(Ring(names(size)), 10 * size) for size in (20_000, 2_000))
    for (name, ours), (_, theirs) in zip(large, small, strict=True):
        call = f"{name}, for each of 10 keys a member"
        yield race(call, 20_000, ours, "our call on 2,000 members", theirs, 0.3)


def a_million_keys() -> Iterator[Row]:
    for name, timer in jobs_on(Ring(names(1_000)), 1_000_000):
        seconds = min(timer(), timer()) * 1e6
        floor = 0.8 if "3 replicas" in name else 1  # those place three million copies
        yield Row(f"{name}, a million keys", 1_000, seconds, "our budget of one second", 1, floor)


def lopsided_fleets() -> Iterator[Row]:
    """In each of these, a plain walk along a key's order would pass most of the members."""
    size, fleet = 10_000, names(10_000)
    even = Ring((Member(name, zone="abc"[n % 3]) for n, name in enumerate(fleet)), hash_tag="{}")
    tiny = Ring(Member(name, zone="c" if n < 3 else "ab"[n % 2]) for n, name in enumerate(fleet))
    keys = [f"key-{number}" for number in range(30 * size)]

    def timer(ring, keys, exclude=()):
        return timed("call()", call=partial(distribute, ring, keys, replicas=3, exclude=exclude))

    for name, ours in {
        "one zone has three members": timer(tiny, keys),
        "all keys have one hash tag": timer(even, ["{tag}" + key for key in keys]),
        "all but six members are excluded": timer(even, keys, fleet[6:]),
    }.items():
        call = f"`distribute`, 3 replicas of 30 keys a member, when {name}"
        yield race(call, size, ours, "our call on even zones", timer(even, keys), 0.5)


def leases() -> Iterator[Row]:
    keys, ring = keys_of(), Ring(names(100))
    ours = per_key("\n with balancer.lease(key): pass", keys, balancer=Balancer(ring))
    theirs = per_key("\n with lock: pass", keys, lock=threading.Lock())
    yield race("`with balancer.lease(key)`", 100, ours, "`with threading.Lock()`", theirs, 0.7)

    def hot_key(size):
        """One key holds two leases for each member, so most of its order is full."""
        balancer = Balancer(Ring(names(size)))
        for _ in range(2 * size):
            balancer.acquire("hot")
        code = "balancer.release(balancer.acquire(key))"
        return per_key(code, ["hot"] * 1000, balancer=balancer)

    call = "`acquire` and `release` of one hot key"
    yield race(call, 10_000, hot_key(10_000), "our calls on 100 members", hot_key(100), 0.2)


SECTIONS = {
    "Sharing out work": [
        distribute_beside_kafka,
        work_at_scale,
        a_million_keys,
        lopsided_fleets,
        leases,
    ]
}
