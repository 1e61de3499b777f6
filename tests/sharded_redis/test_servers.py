"""Servers that are down, killed, full, behind a password or behind Sentinel."""

import time
from contextlib import suppress

import pytest

from mobius import Ring

from .fleet import MARKER, MOVING, NEW, OLD, STAYING, Awaited, Fleet, mover, redis

# isort: split
from mobius.integrations.redis import AsyncShardedRedis, RingMismatchError, ShardedRedis

pytestmark = pytest.mark.usefixtures("no_wait")

VALUES = {f"key{number}": b"%d" % number for number in range(100)}


def has_every_value(client):
    return client.mget(list(VALUES)) == list(VALUES.values())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while True:
        try:
            if condition():
                return
        except redis.RedisError:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline + 1
        time.sleep(0.02)


def test_a_member_that_is_down(either, loopback):
    server = loopback.redis()
    either.addresses["a"] = server.address
    client = either.client(OLD)
    client.mset(VALUES)
    server.kill()
    before = either.contents()
    for call in (
        lambda: client.set(MOVING, 1),
        lambda: client.mset(dict.fromkeys(VALUES, "new")),
        lambda: client.pipeline(False).incr(STAYING).incr(MOVING).execute(),
        either.client(NEW, OLD).move_keys,
        client.adopt,
    ):
        with pytest.raises(redis.ConnectionError):
            call()
    assert either.contents() == before
    # The new client asks about the script's keys without the help of the member that is down.
    assert either.client(OLD).eval("return redis.call('GET', KEYS[1])", 1, STAYING)
    assert client.mget(STAYING, STAYING) == [VALUES[STAYING]] * 2
    either.client(Ring(["b"]), OLD).adopt()
    assert either.client(Ring(["b"])).mget(MOVING, STAYING) == [None, VALUES[STAYING]]


@pytest.mark.parametrize("victim", ["a", "c"])
def test_a_server_is_killed_at_each_part_of_a_move(fleet, loopback, victim):
    server = loopback.redis(None, "--appendonly", "yes", "--appendfsync", "no")
    fleet.addresses[victim] = server.address
    fleet.servers[victim] = fleet.enter_context(fleet.connect(victim))
    for text in "starting", "moving", "WATCH", "PEXPIRETIME", "EXEC", "UNLINK", "settled":
        fleet.empty()
        client = fleet.blocking(NEW, OLD)
        client.mset(VALUES)
        move = mover(client).run_until(text)
        server.kill()
        with pytest.raises(redis.ConnectionError):
            move.finish()
        server.start()
        wait_until(fleet.servers[victim].dbsize if victim == "a" else fleet.servers["c"].ping)
        assert client.incr(MOVING) == client.decr(MOVING) + 1
        client.move_keys()
        assert has_every_value(fleet.blocking(NEW))
        assert sum(key.startswith(b"key") for _, key in fleet.contents()) == len(VALUES)


def test_a_split_command_is_retried_as_the_members_client_would(either):
    kind = redis.asyncio.retry.Retry if either.uses_asyncio else redis.retry.Retry
    client = either.client(OLD, retry=kind(redis.backoff.NoBackoff(), 1000), socket_timeout=0.1)
    client.mset(VALUES)
    either.servers["a"].client_pause(300)
    assert has_every_value(client)


def test_a_timeout_leaves_no_reply_unread(either):
    client = either.client(OLD, socket_timeout=1)
    wait_until(lambda: client.mset(VALUES))
    either.servers["a"].client_pause(60_000, all=False)
    try:
        with pytest.raises(redis.TimeoutError):
            client.mset(VALUES)
    finally:
        either.servers["a"].client_unpause()
    replies = []
    wait_until(lambda: replies.append(has_every_value(client)) is None)
    assert replies == [True]


def test_a_full_server_can_give_keys_away(fleet, loopback):
    fleet.addresses["a"] = loopback.redis().address
    client = fleet.blocking(NEW, OLD)
    client.mset(VALUES)
    client.clients["a"].config_set("maxmemory", 1)
    assert has_every_value(client)
    assert client.move_keys() == len(NEW.group(VALUES)["c"])
    assert has_every_value(client)


def test_a_full_target_loses_nothing(fleet, loopback):
    fleet.addresses["c"] = loopback.redis(None, "--maxmemory", 1).address
    client = fleet.blocking(NEW, OLD)
    client.mset(VALUES)
    with pytest.raises(redis.exceptions.OutOfMemoryError):
        client.move_keys()
    client.clients["c"].config_set("maxmemory", 0)
    client.move_keys()
    assert has_every_value(client)


def test_large_values_and_distant_deadlines(fleet, random):
    client, keys = fleet.blocking(NEW, OLD), [f"{{{MOVING}}}{number}" for number in range(5)]
    noise = random.randbytes(3 << 20)
    for key in keys:
        client.set(key, noise, pxat=2**63 - 1)
    assert client.move_keys() == 5
    assert client.mget(keys) == [noise] * 5
    assert client.pexpiretime(keys[0]) > 2**62


def test_passwords_and_no_administrative_commands(loopback):
    denied = ["-migrate", "-config", "-@admin", "-keys", "-info"]
    user = ["--user", "app", "on", ">secret", "~*", "+@all", *denied]
    addresses = [loopback.redis(None, "--requirepass", "root", *user).address for _ in range(3)]
    names = [f"redis://app:secret@{address.name}" for address in addresses]
    old, new = Ring(names[:2]), Ring(names)
    with Fleet(addresses, password="root") as fleet, ShardedRedis(new, previous=old) as client:
        client.mset(VALUES)
        assert client.move_keys() == len(new.group(VALUES)[names[2]])
        twin = Awaited(AsyncShardedRedis(new), fleet.runner)
        assert has_every_value(twin)
        twin.aclose()
    with ShardedRedis(old) as stale, pytest.raises(RingMismatchError) as caught:
        stale.get("key")
    assert "secret" not in str(caught.value)
    with (
        ShardedRedis(Ring([addresses[0].name])) as client,
        pytest.raises(redis.AuthenticationError),
    ):
        client.get("key")


def test_a_failover_through_sentinel_during_a_move(fleet, loopback):
    def start():
        # A replica announces the address that it connects from.
        address = loopback.tcp_address()
        options = ["--repl-diskless-sync-delay", 0, "--replica-announce-ip", address.host]
        return loopback.redis(address, *options)

    primary, spare = start(), start()
    replica = fleet.enter_context(redis.Redis(*spare.address))
    replica.replicaof(*primary.address)
    wait_until(lambda: replica.info()["master_link_status"] == "up")
    primaries = {"a": primary.address, "b": fleet.addresses["b"], "c": fleet.addresses["c"]}
    address = loopback.redis_sentinel(primaries).address
    sentinel = redis.Sentinel([address], socket_timeout=30)
    client = fleet.enter_context(ShardedRedis(NEW, sentinel.master_for, previous=OLD))
    twin_sentinel = redis.asyncio.Sentinel([address], socket_timeout=30)
    twin = Awaited(AsyncShardedRedis(NEW, twin_sentinel.master_for, previous=OLD), fleet.runner)
    fleet.callback(Awaited(twin_sentinel.sentinels[0], fleet.runner).aclose)
    fleet.callback(twin.aclose)

    client.mset(VALUES)
    assert has_every_value(twin)
    move = mover(client).run_until("UNLINK")
    wait_until(lambda: replica.get(MARKER).startswith(b"moving") if replica.get(MARKER) else False)
    wait_until(lambda: sentinel.sentinels[0].execute_command("SENTINEL", "FAILOVER", "a"))
    primary.kill()
    with suppress(redis.ConnectionError):  # unless the failover is over already
        move.finish()
    wait_until(lambda: sentinel.discover_master("a") == spare.address)
    wait_until(lambda: has_every_value(twin))
    client.move_keys()
    assert has_every_value(client)
    assert replica.dbsize() == len(NEW.group(VALUES)["a"]) + 1
