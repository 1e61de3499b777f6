"""Changes under several processes, with the real waits. Also threads, forks and cancellation."""

import asyncio
import multiprocessing
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from mobius import Ring, SlotMap, SlotRing

from .fleet import MOVING, NEW, OLD, STAYING, Awaited, redis

# isort: split
from mobius.integrations.redis import AsyncShardedRedis, ShardedRedis

processes = multiprocessing.get_context("fork")
COUNTERS = [f"counter{number}" for number in range(3000)]
DEADLINE = 2**43


def work(number, fleet, pipe):
    """Serve with the rings that come down the pipe, until None does. Then send back the counts."""
    random, counts, client = Random(number), Counter(), None
    own = {f"own{number}:{n}": None for n in range(300)}
    runner = asyncio.Runner()
    while True:
        if client is None or pipe.poll():
            if (rings := pipe.recv()) is None:
                return pipe.send((counts, own))
            ring, previous = rings
            if number == 0:
                twin = AsyncShardedRedis(
                    ring, lambda name: fleet.connect(name, redis.asyncio.Redis), previous=previous
                )
                client = Awaited(twin, runner)
            else:
                client = ShardedRedis(ring, fleet.connect, previous=previous)
            pipe.send("switched")
        first, *others = keys = random.choices(COUNTERS, k=3)
        client.incr(first)
        client.pipeline(False).incr(others[0]).incr(others[1]).execute()
        counts.update(keys)
        key = random.choice(list(own))
        assert client.get(key) == own[key]
        own[key] = random.choice([None, random.randbytes(4)])
        client.set(key, own[key]) if own[key] else client.delete(key)
        time.sleep(0.002)


def start(fleet, function, *args):
    process = processes.Process(target=function, args=args)
    process.start()
    fleet.callback(process.join)
    fleet.callback(process.kill)
    return process


def tell(pipe, message):
    pipe.send(message)
    assert pipe.poll(60)
    return pipe.recv()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (Ring(["a", "b"]), Ring(["a", "b", "c"])),
        (SlotRing(["a", "b", "c"], slots=1024), SlotRing(["a", "c"], slots=1024)),
        (SlotMap(["a", "b", "c"], layout="crc32"), SlotRing(["a", "b", "c", "d"], slots=1024)),
    ],
    ids=["growing", "shrinking", "changing class"],
)
def test_a_change_under_load(fleet, old, new):
    filling = fleet.blocking(old).pipeline(False)
    for key in COUNTERS:
        filling.set(key, 0, pxat=DEADLINE)
    filling.execute()
    pipes = []
    for number in range(3):
        ours, theirs = processes.Pipe()
        start(fleet, work, number, fleet, theirs)
        theirs.close()
        pipes.append(ours)

    def roll_out(*rings):
        for pipe in pipes:
            tell(pipe, rings)
            time.sleep(0.1)

    roll_out(old, None)
    roll_out(new, old)
    client = fleet.blocking(new, old)
    doomed = start(fleet, client.move_keys)
    while doomed.is_alive() and "moving" not in fleet.states().values():
        time.sleep(0.001)
    doomed.kill()
    time.sleep(0.3)
    client.move_keys()
    roll_out(new, None)

    counts, values = Counter(), {}
    for pipe in pipes:
        its_counts, own = tell(pipe, None)
        counts += its_counts
        values |= own
    values |= {key: b"%d" % counts[key] for key in COUNTERS}
    final = fleet.blocking(new)
    assert dict(zip(values, final.mget(list(values)), strict=True)) == values
    held = {(name, key.decode()) for name, key in fleet.contents() if not key.startswith(b"__")}
    assert held == {(new.get(key), key) for key, value in values.items() if value}
    deadlines = final.pipeline(False)
    for key in COUNTERS:
        deadlines.pexpiretime(key)
    assert set(deadlines.execute()) == {DEADLINE}


def count_up(client):
    for _ in range(3):
        for key in COUNTERS[:30]:
            client.incr(key)
        assert None not in client.mget(COUNTERS[:30])


@pytest.mark.usefixtures("no_wait")
def test_threads_share_a_client(fleet):
    client = fleet.blocking(NEW, OLD)
    with ThreadPoolExecutor(5) as pool:
        jobs = [pool.submit(count_up, client) for _ in range(4)] + [pool.submit(client.move_keys)]
    for job in jobs:
        job.result()
    assert client.mget(COUNTERS[:30]) == [b"12"] * 30


def test_a_forked_child_shares_no_connection(fleet):
    client = fleet.blocking(NEW, OLD)
    count_up(client)
    children = [start(fleet, count_up, client) for _ in range(2)]
    count_up(client)
    for child in children:
        child.join(60)
        assert child.exitcode == os.EX_OK
    assert client.mget(COUNTERS[:30]) == [b"12"] * 30


@pytest.mark.usefixtures("no_wait")
def test_tasks_share_a_client(fleet):
    async def add_one(pipeline):
        value = int(await pipeline.get(MOVING) or 0)
        pipeline.multi()
        pipeline.set(MOVING, value + 1)

    async def count():
        for _ in range(10):
            await client.transaction(add_one, MOVING)
            async with client.pipeline(transaction=False) as pipeline:
                await pipeline.incr(STAYING).incr(MOVING).execute()

    async def main():
        async with await client:
            await asyncio.gather(count(), count(), count(), client.move_keys())
            return await client.mget(MOVING, STAYING)

    client = fleet.asyncio(NEW, OLD)
    assert fleet.runner.run(main()) == [b"60", b"30"]


@pytest.mark.usefixtures("no_wait")
@pytest.mark.parametrize("state", ["starting", "moving"])
def test_a_call_is_cancelled_at_each_turn_of_the_event_loop(fleet, state):
    fleet.mark(state, OLD, NEW)
    # With one connection to each member, one that is not given back fails the next call.
    client = fleet.asyncio(NEW, OLD, max_connections=1, socket_timeout=None)

    async def cancel_after(turns):
        task = asyncio.create_task(client.pipeline(False).incr(MOVING).incr(STAYING).execute())
        for _ in range(turns):
            await asyncio.sleep(0)
            time.sleep(0.0002)
        task.cancel()
        await asyncio.wait([task])
        assert set(await client.mget(MOVING, STAYING)) <= {b"1", b"2"}
        return task.cancelled() or not task.result()

    for turns in range(1000):
        fleet.servers["a"].set(MOVING, 1)
        fleet.servers["b"].set(STAYING, 1)
        fleet.servers["c"].delete(MOVING)
        if not fleet.runner.run(cancel_after(turns)):
            break
    assert turns > 3


@pytest.mark.parametrize("state", ["none", "starting", "settled"])
def test_a_transaction_needs_only_one_connection(either, state):
    if state != "none":
        either.mark(state, *([NEW] if state == "settled" else [OLD, NEW]))
    client = either.client(*([OLD] if state == "none" else [NEW, OLD]), max_connections=1)
    client.set(MOVING, 1)
    pipeline = client.pipeline()
    pipeline.watch(MOVING)
    assert (pipeline.get(MOVING), pipeline.strlen(MOVING)) == (b"1", 1)
    with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
        pipeline.llen(MOVING)
    pipeline.multi()
    assert pipeline.incr(MOVING).execute() == [2]


def test_tasks_that_wait_for_connections_do_not_deadlock(fleet):
    def connect(name):
        url = f"redis://{fleet.addresses[name].name}"
        pool = redis.asyncio.BlockingConnectionPool.from_url(url, max_connections=1, timeout=30)
        return redis.asyncio.Redis.from_pool(pool)

    async def main():
        async with AsyncShardedRedis(NEW, connect, previous=OLD) as client:
            calls = (client.mget(COUNTERS[at : at + 10]) for at in range(0, 200, 10))
            return await asyncio.gather(*calls)

    fleet.blocking(OLD).mset(dict.fromkeys(COUNTERS[:200], 1))
    fleet.mark("moving", OLD, NEW)
    assert fleet.runner.run(main()) == [[b"1"] * 10] * 20


def test_closing(either):
    client = either.client(OLD, client_name="closing")

    def connections():
        listed = [each for server in either.servers.values() for each in server.client_list()]
        return sum(each["name"] == "closing" for each in listed)

    client.mget(MOVING, STAYING)
    assert connections() == 2
    client.aclose() if either.uses_asyncio else client.close()
    deadline = time.monotonic() + 30
    while connections():
        assert time.monotonic() < deadline
