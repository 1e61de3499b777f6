"""ShardedRedis on eight real servers on loopback, beside redis-py on one and on a Redis Cluster."""

import asyncio
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any

import redis
import redis.asyncio
from harness import Row, Timer, race, timed

from mobius import SlotMap, SlotRing
from mobius.integrations.redis import AsyncShardedRedis, ShardedRedis
from mobius.typing import Scheme

# The tests' way to start servers is not part of the installed package.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from live.servers import Loopback, find_program

MEMBERS = 8
VALUE = b"x" * 100
KEYS = [f"user:{number:015}" for number in range(1000)]
KEYS_TO_HOLD = 1_000_000


def redis_cli(*arguments: str) -> None:
    program = find_program("redis-cli", "redis-tools")
    command = [program, "--cluster", *arguments, "--cluster-yes"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=300)


def wait_for_cluster(names: list[str]) -> None:
    deadline = time.monotonic() + 60
    for name in names:
        with redis.Redis.from_url(f"redis://{name}") as node:
            while True:
                info = node.cluster("INFO")
                if (info["cluster_state"], int(info["cluster_known_nodes"])) == ("ok", len(names)):
                    break
                if time.monotonic() > deadline:
                    raise RuntimeError("the nodes did not form a cluster")
                time.sleep(0.05)


def start_cluster(loopback: Loopback, spares: int = 0) -> list[str]:
    """Return the names of the members, which share the slots, and then of nodes that have none."""
    nodes = [loopback.redis_cluster_node() for _ in range(MEMBERS + spares)]
    for number, (address, _) in enumerate(nodes):
        with redis.Redis(*address) as node:
            if number < MEMBERS:
                share = 16_384 // MEMBERS
                node.cluster("ADDSLOTSRANGE", number * share, (number + 1) * share - 1)
            node.cluster("SET-CONFIG-EPOCH", number + 1)
            for other, bus in nodes[:number]:
                node.cluster("MEET", *other, bus.port)
    names = [address.name for address, _ in nodes]
    wait_for_cluster(names)
    return names


def get_in_a_pipeline(client: Any, keys: list[str]) -> Any:
    pipeline = client.pipeline(transaction=False)
    for key in keys:
        pipeline.get(key)
    return pipeline.execute()


def blocking_timer(call: Callable[[Any], Any], inputs: list[Any], expected: object) -> Timer:
    if call(inputs[0]) != expected:
        raise RuntimeError("a client missed a key, so its time would mean nothing")
    return timed("for each in inputs: call(each)", each=len(inputs), call=call, inputs=inputs)


def asyncio_timer(
    runner: asyncio.Runner, call: Callable[[Any], Any], inputs: list[Any], expected: object
) -> Timer:
    async def turn() -> float:
        if await call(inputs[0]) != expected:
            raise RuntimeError("a client missed a key, so its time would mean nothing")
        start = time.perf_counter()
        for each in inputs:
            await call(each)
        return (time.perf_counter() - start) / len(inputs)

    return lambda: runner.run(turn())


def compare(
    prefix: str, timer: Callable[..., Timer], ours: Any, single: Any, cluster: Any, floors: bool
) -> Iterator[Row]:
    hundreds = [KEYS[at : at + 100] for at in range(0, 500, 100)]
    nonatomic = cluster.mget_nonatomic, "`RedisCluster.mget_nonatomic`"
    pipelined = partial(get_in_a_pipeline, cluster), "`RedisCluster`'s"
    for call, mine, (theirs, peer), inputs, floor in [
        ("`ShardedRedis.get`", ours.get, (single.get, "redis-py on one server"), KEYS[:50], 0.8),
        ("`mget` of 100", ours.mget, nonatomic, hundreds, 2.5),
        ("`mget` of 1,000", ours.mget, nonatomic, [KEYS], 4),
        ("a pipeline of 100", partial(get_in_a_pipeline, ours), pipelined, hundreds, 1.5),
    ]:
        expected = VALUE if call == "`ShardedRedis.get`" else [VALUE] * len(inputs[0])
        timers = timer(mine, inputs, expected), timer(theirs, inputs, expected)
        yield race(prefix + call, MEMBERS, timers[0], peer, timers[1], floor if floors else None)


def commands() -> Iterator[Row]:
    with Loopback(Random(0)) as loopback, asyncio.Runner() as runner:
        alone, *names = (loopback.redis().address.name for _ in range(MEMBERS + 1))
        ring, urls = SlotRing(names), [f"redis://{alone}", f"redis://{start_cluster(loopback)[0]}"]
        with (
            ShardedRedis(ring) as ours,
            redis.Redis.from_url(urls[0]) as single,
            redis.RedisCluster.from_url(urls[1]) as cluster,
        ):
            for mset in ours.mset, single.mset, cluster.mset_nonatomic:
                mset(dict.fromkeys(KEYS, VALUE))
            yield from compare("", blocking_timer, ours, single, cluster, floors=True)
        twins = (
            AsyncShardedRedis(ring),
            redis.asyncio.Redis.from_url(urls[0]),
            redis.asyncio.RedisCluster.from_url(urls[1]),
        )
        yield from compare("asyncio: ", partial(asyncio_timer, runner), *twins, floors=False)
        for twin in twins:
            runner.run(twin.aclose())


def fill(ring: Scheme, count: int) -> None:
    """Give each member its keys. The server repeats the value, which is quicker than sending it."""
    script = (
        "#!lua flags=allow-cross-slot-keys\n"
        "for key in string.gmatch(ARGV[1], '%S+') do redis.call('SET', key, ARGV[2]) end"
    )
    for name, keys in ring.group([f"user:{number:015}" for number in range(count)]).items():
        with redis.Redis.from_url(f"redis://{name}", socket_timeout=60) as server:
            server.eval(script, 0, " ".join(keys), VALUE)


def seconds_for_each_key(move: Callable[[], object], newcomer: str) -> float:
    start = time.perf_counter()
    move()
    seconds = time.perf_counter() - start
    with redis.Redis.from_url(f"redis://{newcomer}") as server:
        return seconds / server.dbsize()


@cache
def time_rebalance() -> float:
    with Loopback(Random(1)) as loopback:
        names = start_cluster(loopback, spares=1)
        owners = [name for name in names[:MEMBERS] for _ in range(16_384 // MEMBERS)]
        fill(SlotMap(owners, layout="redis-cluster"), KEYS_TO_HOLD)
        move = partial(redis_cli, "rebalance", names[0], "--cluster-use-empty-masters")
        return seconds_for_each_key(move, names[-1])


@contextmanager
def growing(count: int) -> Iterator[tuple[SlotRing, SlotRing, str]]:
    """Give the new ring, the old one, which holds so many keys, and the member that joins."""
    with Loopback(Random(2)) as loopback:
        names = [loopback.redis().address.name for _ in range(MEMBERS + 1)]
        old = SlotRing(names[:MEMBERS])
        fill(old, count)
        yield SlotRing(names), old, names[-1]


def move_blocking(new: SlotRing, old: SlotRing) -> None:
    with ShardedRedis(new, previous=old) as client:
        client.move_keys()


def move_with_asyncio(new: SlotRing, old: SlotRing) -> None:
    async def move() -> None:
        async with AsyncShardedRedis(new, previous=old) as client:
            await client.move_keys()

    asyncio.run(move())


def time_move(prefix: str, move: Callable[[SlotRing, SlotRing], None]) -> Row:
    """A ninth member joins. The time includes the checks, and the wait for stale clients."""
    with growing(KEYS_TO_HOLD) as (new, old, newcomer):
        ours = seconds_for_each_key(partial(move, new, old), newcomer)
    call = f"{prefix}`move_keys` among a million keys, for each that moves"
    return Row(call, MEMBERS, ours, "`redis-cli --cluster rebalance`", time_rebalance())


def moving() -> Iterator[Row]:
    yield time_move("", move_blocking)


def moving_with_asyncio() -> Iterator[Row]:
    yield time_move("asyncio: ", move_with_asyncio)


def memory_for_moving() -> Iterator[Row]:
    peaks = []
    for count in KEYS_TO_HOLD, KEYS_TO_HOLD // 10:
        with growing(count) as (new, old, _):
            tracemalloc.start()
            move_blocking(new, old)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
    call = "`move_keys` among a million keys, peak memory"
    yield Row(call, MEMBERS, peaks[0], "ours among a tenth as many", peaks[1], 0.8, "MB")


SECTIONS = {"ShardedRedis": [commands, moving, moving_with_asyncio, memory_for_moving]}
