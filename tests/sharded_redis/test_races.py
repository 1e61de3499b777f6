"""Forces each order of two calls' requests on one key, and stops calls at each request."""

import time

import pytest

from .fleet import MARKER, MOVING, NEW, OLD, Stepper, command, key_from, mover, redis

# isort: split
from mobius.integrations.redis import RingMismatchError, ShardingError, _transfer
from mobius.integrations.redis._marker import replace_markers
from mobius.integrations.redis._steps import raw

pytestmark = pytest.mark.usefixtures("no_wait")


def members_of(request):
    """A WATCH that is sent alone only keeps a connection, so its order does not matter."""
    if not hasattr(request, "batches"):
        return {request.member}
    keeping = [raw("WATCH", MARKER.encode())]
    return {member for member, commands in request.batches.items() if commands != keeping}


def every_order(start):
    """Yield the results of the two calls that `start` begins, for each order of their requests.

    Swapping two requests to different servers changes nothing. So once an order has passed over a
    call, that call need not be tried again until the other has used the server that it waits for.
    """
    orders = [[]]
    while orders:
        order, calls, made, is_first_asleep = orders.pop(), start(), [], False
        while not any(call.is_done for call in calls):
            if len(made) < len(order):
                turn = order[len(made)]
            else:
                turn = int(is_first_asleep)
                if not is_first_asleep:
                    orders.append([*made, 1])
            shared = members_of(calls[0].next_request) & members_of(calls[1].next_request)
            is_first_asleep = turn == 1 and not shared
            made.append(turn)
            calls[turn].step()
        yield tuple(call.finish() for call in calls)


def begin(client, call):
    router, increment = client._router, (("INCR", MOVING), {})
    if call == "move":
        return Stepper(client, _transfer.transfer(router.markers, ("a", "c"), [MOVING]))
    if call == "MULTI":
        return Stepper(client, router.transaction([increment], None))
    return command(client, call, MOVING)


def ready(fleet, state):
    """Return a client that has seen this state on every server, and knows the commands."""
    fleet.mark(state, OLD, NEW)
    client = fleet.blocking(NEW, OLD)
    for name in "GET", "INCR":
        client.execute_command(name, MOVING)
    client.delete(MOVING)
    return client


def reset(fleet):
    fleet.servers["a"].set(MOVING, 1, pxat=2**43)
    fleet.servers["c"].delete(MOVING)


@pytest.mark.parametrize(
    ("calls", "outcomes"),
    [
        # Each outcome has the two results and then the final value.
        (("INCR", "INCR"), {(2, 3, b"3"), (3, 2, b"3")}),
        (("INCR", "DEL"), {(2, 1, None), (1, 1, b"1")}),
        (("GET", "DEL"), {(b"1", 1, None), (None, 1, None)}),
        (("move", "INCR"), {(0, 2, b"2"), (1, 2, b"2")}),
        (("move", "DEL"), {(0, 1, None), (1, 1, None)}),
        (("move", "move"), {(0, 1, b"1"), (1, 0, b"1")}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, tuple) else "",
)
def test_two_calls_on_a_key_that_is_moving(fleet, calls, outcomes):
    clients = [ready(fleet, "moving") for _ in calls]

    def start():
        reset(fleet)
        return list(map(begin, clients, calls))

    seen = set()
    for results in every_order(start):
        value = fleet.servers["c"].get(MOVING)
        seen.add((*results, value))
        assert not fleet.servers["a"].exists(MOVING)
        if "DEL" not in calls:
            assert fleet.servers["c"].pexpiretime(MOVING) == 2**43
    assert seen == outcomes


@pytest.mark.parametrize(
    ("calls", "outcomes"),
    [
        (("INCR", "INCR"), {(2, 3, b"3"), (3, 2, b"3")}),
        (("MULTI", "DEL"), {(2, 1, None), (1, 1, b"1")}),
        (("DEL", "INCR"), {(1, 1, b"1"), (1, 2, None)}),
        (("GET", "INCR"), {(b"1", 2, b"2"), (b"2", 2, b"2")}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, tuple) else "",
)
def test_a_call_that_has_not_seen_the_move_begin(fleet, calls, outcomes):
    """The second call marks the old owner, and then acts as a client that knows of that."""
    behind, ahead = ready(fleet, "starting"), ready(fleet, "moving")
    starting = f"starting {OLD.fingerprint()} {NEW.fingerprint()} 0".encode()

    def mark_and_call():
        yield from replace_markers({"a": starting}, starting.replace(b"starting", b"moving"))
        return (yield from ahead._router.command(((calls[1], MOVING), {})))

    def start():
        reset(fleet)
        fleet.servers["a"].set(MARKER, starting)
        behind._router.markers.note("a", starting, time.monotonic())
        behind._router.markers.note("c", starting, time.monotonic())
        return [begin(behind, calls[0]), Stepper(ahead, mark_and_call())]

    seen = set()
    for first, second in every_order(start):
        seen.add((first[0] if calls[0] == "MULTI" else first, second, ahead.get(MOVING)))
        assert not fleet.servers["a"].exists(MOVING)
    assert seen == outcomes


def test_a_slow_mover_keeps_an_acknowledgement(fleet):
    """XACK is a write that WATCH does not notice."""
    source = fleet.servers["a"]
    client = ready(fleet, "moving")
    source.xadd(MOVING, {"f": 1}, "1-1")
    source.xgroup_create(MOVING, "group", 0)
    source.xreadgroup("group", "reader", {MOVING: ">"})
    quick = command(client, "XACK", MOVING, "group", "1-1").run_until("UNLINK")
    slow = begin(client, "move").run_until("RESTORE")
    assert quick.finish() == 1
    slow.finish()
    assert client.xpending(MOVING, "group")["pending"] == 0


def test_a_slow_mover_does_not_bring_back_a_key_that_expired(fleet):
    client = ready(fleet, "moving")
    slow = begin(client, "move").run_until("PEXPIRETIME")
    fleet.servers["a"].set(MOVING, 1, px=300)
    slow.step()
    time.sleep(0.31)
    assert client.delete(MOVING) == 0
    slow.finish()
    assert client.get(MOVING) is None


@pytest.mark.parametrize("skew", [0, 3_600_000, -3_600_000])
@pytest.mark.parametrize(("there", "back"), [(0, 0), (1, 400), (400, 1)])
def test_clocks_that_disagree(skew, there, back):
    """The source's clock is read `there` ms after the target's, and answers after `back` more."""
    offset = _transfer.clock_offset(10**12 + skew, 10**12 + there, there + back)
    assert abs(offset - skew) <= (there + back + 2 if skew else 0)


@pytest.mark.parametrize("request_text", ["PEXPIRETIME", "RESTORE", "UNLINK"])
def test_a_mover_that_sleeps_through_later_changes(fleet, request_text):
    client = ready(fleet, "moving")
    reset(fleet)
    slow = begin(client, "move").run_until(request_text)
    fleet.blocking(NEW, OLD).move_keys()
    back = fleet.blocking(OLD, NEW)
    back.move_keys()
    back.incr(MOVING)
    again = mover(fleet.blocking(NEW, OLD)).run_until("WATCH")
    slow.finish()
    again.finish()
    assert fleet.blocking(NEW).get(MOVING) == b"2"


@pytest.mark.parametrize("state", ["starting", "moving"])
def test_a_client_is_killed_at_each_request(fleet, state):
    client, other = ready(fleet, state), ready(fleet, state)
    for requests in range(2 if state == "starting" else 6):
        reset(fleet)
        call = begin(client, "INCR")
        for _ in range(requests):
            call.step()
        assert not call.is_done
        call.kill()
        assert (other.incr(MOVING), client.incr(MOVING)) == (2, 3)
        assert len(fleet.holders(MOVING)) == 1


def test_the_mover_is_killed_at_each_request(fleet):
    keys = [f"key{number}" for number in range(30)]
    for requests in range(100):
        fleet.empty()
        fleet.blocking(OLD).mset(dict.fromkeys(keys, 1))
        client = fleet.blocking(NEW, OLD)
        move = mover(client)
        for _ in range(requests):
            move.step()
        if move.is_done:
            break
        move.kill()
        client.incr(MOVING)
        client.delete(*keys[-5:])
        client.move_keys()
        assert fleet.states() == dict.fromkeys("abc", "settled")
        expected = [b"2" if key == MOVING else b"1" for key in keys[:-5]] + [None] * 5
        assert fleet.blocking(NEW).mget(keys) == expected
        assert sum(key.startswith(b"key") for _, key in fleet.contents()) == 25
    assert 15 < requests < 99


def test_a_second_mover_runs_at_each_request_of_the_first(fleet):
    values = {f"key{number}": b"1" for number in range(30)}
    for requests in range(100):
        fleet.empty()
        fleet.blocking(OLD).mset(values)
        first = mover(fleet.blocking(NEW, OLD))
        for _ in range(requests):
            first.step()
        if first.is_done:
            break
        moved = fleet.blocking(NEW, OLD).move_keys()
        assert moved + first.finish() == len(NEW.group(values)["c"])
        assert fleet.states() == dict.fromkeys("abc", "settled")
        assert fleet.blocking(NEW).mget(list(values)) == list(values.values())
    assert 15 < requests < 99


def test_a_mover_stops_if_another_change_came_first(fleet):
    fleet.blocking(OLD).set(MOVING, 1)
    move = mover(fleet.blocking(NEW, OLD)).run_until("starting")
    other = type(OLD)(["a", "b", "d"])
    fleet.blocking(other, OLD).move_keys()
    with pytest.raises(RingMismatchError, match="one change at a time"):
        move.finish()
    assert fleet.blocking(other).get(MOVING) == b"1"


def test_a_watched_key_moves_before_the_transaction(fleet):
    client, tries = ready(fleet, "starting"), []
    reset(fleet)

    def double(pipeline):
        if not tries:
            fleet.blocking(NEW, OLD).move_keys()
        tries.append(int(pipeline.get(MOVING)))
        pipeline.multi()
        pipeline.set(MOVING, 2 * tries[-1])

    assert client.transaction(double, MOVING) == [True]
    assert (tries, fleet.holders(MOVING), client.get(MOVING)) == ([1, 1], ["c"], b"2")


@pytest.mark.parametrize("state", ["starting", "moving"])
def test_a_watch_is_never_forgotten_by_reconnecting(fleet, state):
    client = ready(fleet, state)
    reset(fleet)
    call = begin(client, "INCR").run_until("EXEC")
    for member in "ac":
        client.clients[member].connection_pool.disconnect()
    with pytest.raises(redis.ConnectionError, match="while it watched"):
        call.finish()
    assert client.get(MOVING) == b"1"


def test_a_reply_that_is_lost_does_not_double_an_increment(fleet, monkeypatch):
    retry = redis.retry.Retry(redis.backoff.NoBackoff(), 3)
    client = fleet.blocking(NEW, OLD, retry=retry)
    reset(fleet)
    call = begin(client, "INCR").run_until("EXEC")
    read = redis.Connection.read_response

    def lose_the_outcome(connection, *args, **options):
        reply = read(connection, *args, **options)
        if reply == [2]:
            raise redis.ConnectionError("lost")
        return reply

    monkeypatch.setattr(redis.Connection, "read_response", lose_the_outcome)
    with pytest.raises(redis.ConnectionError, match="lost"):
        call.finish()
    assert client.get(MOVING) == b"2"


def test_a_failure_on_one_member_leaves_no_watch_on_another(fleet, monkeypatch):
    client = ready(fleet, "starting")
    pipeline = client.pipeline(False).incr(MOVING).incr(key_from("b", "c"))
    assert pipeline.execute() == [1, 1]
    read = redis.Connection.read_response

    def fail_on_b(connection, *args, **options):
        if connection.host == fleet.addresses["b"].host:
            raise redis.ConnectionError("lost")
        return read(connection, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(redis.Connection, "read_response", fail_on_b)
        with pytest.raises(redis.ConnectionError, match="lost"):
            pipeline.incr(MOVING).incr(key_from("b", "c")).execute()
    fleet.mark("starting", OLD, NEW)
    assert client.clients["a"].pipeline().get(MOVING).execute() == [b"1"]


@pytest.mark.parametrize("others", [[], [f"{{{MOVING}}}:sibling"]])
def test_a_busy_key_that_has_moved_does_not_hold_up_a_call(fleet, others):
    client, busy = ready(fleet, "moving"), ready(fleet, "moving")
    fleet.servers["a"].mset(dict.fromkeys([MOVING, *others], 1))
    call = command(client, "EXISTS", MOVING, *others).run_until("WATCH")
    for _ in range(30):
        busy.incr(MOVING)
        if not call.is_done:
            call.step()
    assert call.is_done
    assert (call.result, client.get(MOVING)) == (1 + len(others), b"31")


@pytest.mark.parametrize("transaction", [None, False, True])
def test_a_scan_of_one_key_misses_nothing_when_the_key_moves(either, transaction):
    client, fields = either.client(NEW, OLD), {b"%d" % number for number in range(2000)}
    client.hset(MOVING, mapping=dict.fromkeys(fields, 1))
    cursor, seen, has_moved = None, set(), False
    while cursor != 0:
        if transaction is None:
            cursor, page = client.hscan(MOVING, cursor or 0, count=100)
        else:
            pipeline = client.pipeline(transaction).hscan(MOVING, cursor or 0, count=100)
            ((cursor, page),) = pipeline.execute()
        seen.update(page)
        if len(seen) > 1000 and not has_moved:
            has_moved = client.move_keys() == 1
    assert has_moved
    assert seen == fields


def test_scan_iter_trusts_no_page_from_before_the_move_ended(fleet, monkeypatch):
    ring = type(OLD)(["c"])
    client, scan = fleet.blocking(ring, OLD), redis.Redis.scan
    client.set(MOVING, 1)

    def scan_and_move(*args):
        page = scan(*args)
        client.move_keys()
        return page

    monkeypatch.setattr(redis.Redis, "scan", scan_and_move)
    with pytest.raises(ShardingError, match="during a change"):
        list(client.scan_iter())


def test_a_transaction_never_runs_once_its_watch_is_lost(fleet):
    """APPEND is new to the client, which can ask any member about it."""
    client = fleet.blocking(OLD)
    pipeline = client.pipeline()
    pipeline.watch(MOVING)
    fleet.servers["a"].set(MOVING, "theirs")
    client.clients["a"].connection_pool.disconnect()
    pipeline.multi()
    with pytest.raises(redis.ConnectionError):
        pipeline.append(MOVING, " and ours").execute()
    assert client.get(MOVING) == b"theirs"
