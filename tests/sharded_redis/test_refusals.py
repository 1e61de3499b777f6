"""Each mistake gets an error that names it, and nothing is lost."""

import io
import sys
import time
from itertools import pairwise

import pytest

from mobius import Ring, SlotRing

from .fleet import MARKER, MOVING, NEW, OLD, STAYING, key_from, mover, redis

# isort: split
from mobius.integrations.redis import (
    AsyncShardedRedis,
    RingMismatchError,
    ShardedRedis,
    ShardingError,
)

OTHER = Ring(["a", "b", "d"])
VALUES = {f"key{number}": b"%d" % number for number in range(100)}


@pytest.fixture
def filled(fleet, no_wait):
    fleet.blocking(OLD).mset(VALUES)
    return fleet


def has_every_value(client):
    return client.mget(list(VALUES)) == list(VALUES.values())


@pytest.mark.parametrize("kind", [ShardedRedis, AsyncShardedRedis])
def test_bad_arguments(kind):
    with pytest.raises(TypeError, match=r"ring must be a ring, .* not list"):
        kind(["a:1"])
    with pytest.raises(ValueError, match="ring has no member"):
        kind(Ring())
    with pytest.raises(ValueError, match="previous has no member"):
        kind(Ring(["a:1"]), previous=Ring({"a:1": 0}))
    with pytest.raises(ValueError, match=r"'a' is neither a URL nor host:port\. Pass connect"):
        kind(OLD)
    with pytest.raises(TypeError, match="previous=old"):
        kind(NEW, OLD)
    with pytest.raises(TypeError, match="connect must return a redis"):
        kind(OLD, str).clients["a"]
    with pytest.raises(KeyError):
        kind(OLD, str).clients["c"]


def test_the_client_keeps_a_copy_of_the_ring(fleet):
    ring = OLD.copy()
    client = fleet.blocking(ring)
    ring.add("c")
    client.set(MOVING, 1)
    assert (fleet.holders(MOVING), list(client.clients)) == (["a"], ["a", "b"])


def test_keys_that_cannot_share_a_command(either):
    one, other = key_from("a", "a"), key_from("a", "a", "other")
    client = either.client(OLD)
    for call in (
        lambda: client.rename(one, other),
        lambda: client.zunionstore(one, [other]),
        lambda: client.sort(one, store=other),
        lambda: client.xread({one: 0, other: 0}),
        lambda: client.eval("return 1", 2, one, other),
        lambda: client.pipeline().set(one, 1).set(other, 1).execute(),
        lambda: client.pipeline().watch(one, other),
        lambda: client.pipeline(False).set(one, 1).rename(one, other).execute(),
        lambda: either.client(OLD, Ring(["a"])).rename("{tag}1", "{tag}2"),
    ):
        with pytest.raises(ShardingError, match="hash_tag"):
            call()
    with pytest.raises(ShardingError, match="GET pattern"):
        client.sort(one, get="weight:*")
    assert not either.contents()


def test_commands_with_no_key(either):
    client = either.client(OLD)
    for call in (
        client.ping,
        client.flushall,
        client.keys,
        client.scan,
        client.pubsub,
        lambda: client.config_get("save"),
        lambda: client.publish("channel", 1),
        lambda: client.spublish("channel", 1),
        lambda: client.eval("return 1", 0),
        lambda: client.pipeline().dbsize().execute(),
    ):
        with pytest.raises(ShardingError, match=r"has no key.* clients"):
            call()
    with pytest.raises(redis.ResponseError, match="unknown command"):
        client.execute_command("NOTHING", 1)
    with pytest.raises(redis.ResponseError, match="wrong number of arguments"):
        client.delete()
    client.set(MOVING, 1)
    assert client.object("encoding", MOVING) == b"int"
    assert client.memory_usage(MOVING) > 0


def test_blocking_waits_for_the_move_to_start(either, no_wait):
    client, stream = either.client(NEW, OLD), f"{{{MOVING}}}:stream"
    client.rpush(MOVING, 1)
    client.rpush(STAYING, 2)
    for call in lambda: client.blpop(MOVING, 1), lambda: client.xread({stream: 0}, block=1):
        with pytest.raises(ShardingError, match="cannot block"):
            call()
    assert client.blpop(STAYING, 1)[1] == b"2"
    either.mark("moving", OLD, NEW)
    assert either.client(NEW, OLD).blpop(MOVING, 1)[1] == b"1"


def test_scan_iter_during_a_change(either, filled):
    client = either.client(NEW, OLD)
    with pytest.raises(ShardingError, match="during a change"):
        list(client.scan_iter())
    client.move_keys()
    assert len(list(client.scan_iter(match="key?", _type="string"))) == 10


@pytest.mark.parametrize(
    ("marker", "fitting"),
    [
        (("settled", OLD), [(OLD,), (NEW, OLD), (OLD, NEW), (OTHER, OLD)]),
        (("starting", OLD, NEW), [(NEW, OLD)]),
        (("moving", OLD, NEW), [(NEW, OLD)]),
        (("settled", NEW), [(NEW,), (NEW, OLD), (OLD, NEW)]),
        (("unheard-of", NEW), []),
    ],
)
def test_which_clients_fit_a_marker(either, marker, fitting):
    either.mark(*marker)
    before = either.contents()
    for rings in (OLD,), (NEW,), (NEW, OLD), (OLD, NEW), (OTHER, OLD):
        client = either.client(*rings)
        if rings in fitting:
            assert client.get(MOVING) is None
            continue
        calls = [
            (client.set, MOVING, 1),
            (client.mset, VALUES),
            (client.pipeline().set(STAYING, 1).execute,),
            (lambda client=client: list(client.scan_iter()),),
        ]
        for method, *args in calls + [(client.move_keys,)] * (len(rings) - 1):
            with pytest.raises(RingMismatchError, match=rings[0].fingerprint()[:8]):
                method(*args)
    assert either.contents() == before


def test_a_stale_client_stops_before_any_key_moves(fleet):
    stale, current = fleet.blocking(OLD), fleet.blocking(NEW, OLD)
    move = mover(fleet.blocking(NEW, OLD)).run_until("starting")
    assert stale.incr(MOVING) == 1
    move.step()
    assert current.incr(MOVING) == 2
    assert fleet.holders(MOVING) == ["a"]
    move.step()
    assert set(fleet.states().values()) == {"starting"}
    with pytest.raises(RingMismatchError, match="is moving from"):
        stale.incr(MOVING)
    assert move.finish() == 1


def test_strays(either, filled):
    client = either.client(NEW, OLD)
    either.servers["b"].set(MOVING, "stray")
    either.servers["c"].set(STAYING, "stray")
    before = either.contents()
    with pytest.raises(ShardingError, match=r"^2 of the keys .* such as 'key\d+' on '[bc]'"):
        client.move_keys()
    with pytest.raises(ShardingError, match="not on their owner under previous"):
        either.client(NEW, SlotRing(["a", "b"])).move_keys()
    with pytest.raises(ShardingError, match="previous=old"):
        either.client(NEW).move_keys()
    assert either.contents() == before
    either.servers["c"].set(MOVING, "a stray on the new owner")
    assert client.move_keys(ignore_strays=True) == len(NEW.group(VALUES)["c"])
    assert has_every_value(either.client(NEW))
    assert either.holders(MOVING) == either.holders(STAYING) == ["b", "c"]


@pytest.mark.parametrize("ignore_strays", [False, True])
def test_two_names_for_one_database(filled, ignore_strays):
    filled.addresses["c"] = filled.addresses["a"]
    before = filled.contents()
    with pytest.raises(ShardingError, match="'a' and 'c' lead to one database"):
        filled.blocking(NEW, OLD).move_keys(ignore_strays=ignore_strays)
    assert filled.contents() == before
    renamed = OLD.copy()
    renamed.replace("a", "c")
    filled.blocking(renamed, OLD).adopt()
    assert has_every_value(filled.blocking(renamed))


def test_two_databases_of_one_server_are_two_members(fleet, no_wait):
    names = [f"redis://{fleet.addresses['a'].name}/{number}" for number in range(2)]
    with ShardedRedis(Ring(names), previous=Ring(names[:1])) as client:
        client.mset(VALUES)
        assert client.move_keys() == client.clients[names[1]].dbsize() - 1 > 0
        assert has_every_value(client)


def test_a_target_that_cannot_restore(filled, loopback):
    filled.addresses["c"] = loopback.redis(None, "--rename-command", "RESTORE", "").address
    before = filled.contents()
    with pytest.raises(ShardingError, match="'c' cannot restore keys from 'a'"):
        filled.blocking(NEW, OLD).move_keys()
    assert filled.contents() == before


def test_adopt(either, filled):
    either.client(OLD).adopt()
    either.client(NEW, OLD).adopt()
    assert either.states() == dict.fromkeys("abc", "settled")
    client = either.client(NEW)
    assert (client.get(MOVING), either.holders(MOVING)) == (None, ["a"])
    assert MOVING.encode() not in list(client.scan_iter())
    assert either.client(NEW, OLD).move_keys() == 0
    with pytest.raises(RingMismatchError, match="is settled on"):
        either.client(OLD).get(STAYING)


def test_adopt_gives_up_a_move_only_if_told_to(filled):
    mover(filled.blocking(NEW, OLD)).run_until("WATCH").kill()
    with pytest.raises(RingMismatchError, match="in the middle of a move"):
        filled.blocking(OLD).adopt()
    filled.blocking(OLD, NEW).adopt()
    assert has_every_value(filled.blocking(OLD))


def test_a_member_that_missed_adopt_does_not_hand_over_stale_keys(filled):
    alone = Ring(["b"])
    filled.blocking(alone).adopt()
    filled.blocking(alone).set(MOVING, "newer")
    client = filled.blocking(alone, OLD)
    with pytest.raises(RingMismatchError, match="'a' missed that"):
        client.move_keys()
    client.adopt()
    assert (client.move_keys(), client.get(MOVING)) == (0, b"newer")


def test_a_member_that_left_can_join_again(filled):
    rings = [OLD, NEW, OLD, OTHER, NEW]
    for old, new in pairwise(rings):
        assert filled.blocking(new, old).move_keys() > 0
        assert has_every_value(filled.blocking(new))


def test_the_format_of_the_marker(filled):
    move = mover(filled.blocking(NEW, OLD))
    for text, state in ("Sleep", "starting"), ("WATCH", "moving"):
        move.run_until(text)
        words = filled.servers["c"].get(MARKER).decode().split(" ")
        assert words[:-1] == [state, OLD.fingerprint(), NEW.fingerprint()]
    move.finish()
    words = filled.servers["c"].get(MARKER).decode().split(" ")
    assert words[:-1] == ["settled", NEW.fingerprint()]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress(filled, monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    move = mover(filled.blocking(NEW, OLD)).run_until("moving").run_until("SCAN")
    time.sleep(0.6)
    move.finish()
    assert ("100%" in screen.getvalue()) if is_terminal else not screen.getvalue()
