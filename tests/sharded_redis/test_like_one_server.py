"""Random commands give what one plain server gives, before, during and after a change."""

import time
from itertools import pairwise

import pytest

from mobius import Jump, Rendezvous, Ring, SlotMap, SlotRing

from .fleet import MOVING, NEW, OLD, STAYING, mover, redis

# isort: split
from mobius.integrations.redis._wire import Link

pytestmark = pytest.mark.usefixtures("no_wait")

FAR_OFF = int(time.time() * 1000) + 10**9
KINDS = ["string", "list", "set", "hash", "zset", "stream", "log", "geo"]
TAGS = range(12)


def draw_call(random, tag):
    """Return a method's name and arguments. All the keys have the tag."""

    def key(kind):
        # Now and then a key has the wrong type.
        if random.random() < 0.03:
            kind = random.choice(["list", "set", "hash", "stream"])
        name = f"{{{tag}}}é{kind}{random.randrange(2)}"
        return random.choice([name, name.encode()])

    n, word, kind = random.randint(1, 9), random.choice("uvwxyzß"), random.choice(KINDS)
    return random.choice(
        [
            ("set", key("string"), n),
            ("get", key("string")),
            ("incrby", key("string"), n),
            ("incrbyfloat", key("string"), n / 2),
            ("append", key("string"), word),
            ("getdel", key("string")),
            ("bitcount", key("string")),
            ("msetnx", {key("string"): n, key("string"): word}),
            ("rpush", key("list"), word, n),
            ("lpop", key("list")),
            ("lrange", key("list"), 0, -1),
            ("lmove", key("list"), key("list")),
            ("sort", key("list"), None, None, None, None, False, True, key("list")),
            ("sadd", key("set"), n, n + 1),
            ("smembers", key("set")),
            ("sinterstore", key("set"), [key("set"), key("set")]),
            ("sintercard", 2, [key("set"), key("set")]),
            ("hset", key("hash"), word, n),
            ("hgetall", key("hash")),
            ("hdel", key("hash"), word),
            ("zadd", key("zset"), {word: n}),
            ("zrange", key("zset"), 0, -1, False, True),
            ("zpopmin", key("zset")),
            ("zunionstore", key("zset"), [key("zset"), key("zset")]),
            ("xadd", key("stream"), {word: n}, f"{random.randrange(10**6)}-1"),
            ("xrange", key("stream")),
            ("xread", {key("stream"): 0, key("stream"): 0}),
            ("xgroup_create", key("stream"), "STREAMS", 0, True),
            ("xreadgroup", "STREAMS", "reader", {key("stream"): ">"}, 1),
            ("xpending", key("stream"), "STREAMS"),
            ("pfadd", key("log"), word),
            ("pfcount", key("log"), key("log")),
            ("geoadd", key("geo"), (n, n, word)),
            ("geopos", key("geo"), word),
            ("georadius", key("geo"), 5, 5, 500, "km", False, False, False, None, "ASC"),
            ("eval", "return redis.call('INCRBY', KEYS[1], ARGV[1])", 1, key("string"), n),
            ("pexpireat", key(kind), FAR_OFF + n),
            ("pexpiretime", key(kind)),
            ("persist", key(kind)),
            ("type", key(kind)),
            ("dump", f"{{{tag}}}éstring0"),
            ("rename", f"{{{tag}}}é{kind}0", f"{{{tag}}}é{kind}1"),
            ("delete", key(kind), key(kind)),
        ]
    )


def draw_split_call(random):
    keys = [f"{{{random.choice(TAGS)}}}éstring{random.randrange(2)}" for _ in range(5)]
    if random.random() < 0.4:
        return random.choice([("mget", keys), ("mget", []), ("mset", dict.fromkeys(keys, "7"))])
    return random.choice(["delete", "unlink", "exists", "touch"]), *keys


def comparable(reply):
    if isinstance(reply, list):
        return list(map(comparable, reply))
    return (type(reply), str(reply)) if isinstance(reply, Exception) else reply


def outcome(client, calls, transaction):
    try:
        if transaction is None:
            return getattr(client, calls[0][0])(*calls[0][1:])
        pipeline = client.pipeline(transaction)
        for method, *args in calls:
            getattr(pipeline, method)(*args)
        return comparable(pipeline.execute(raise_on_error=False))
    except redis.ResponseError as error:
        return comparable(error)


def compare(random, clients, plain, count):
    for _ in range(count):
        transaction, tag = random.choice([None, None, None, False, True]), random.choice(TAGS)
        if transaction:
            # redis-py decodes what DUMP returns in a transaction, and fails.
            calls = [call for _ in range(4) if (call := draw_call(random, tag))[0] != "dump"]
        else:
            calls = [draw_call(random, random.choice(TAGS)) for _ in range(6)]
            calls[random.randrange(6)] = draw_split_call(random)
        ours = outcome(random.choice(clients), calls, transaction)
        assert ours == outcome(plain, calls, transaction), (calls, transaction)


@pytest.mark.parametrize("decode_responses", [False, True])
@pytest.mark.parametrize("protocol", [2, 3])
def test_random_commands(either, random, protocol, decode_responses):
    options = {"protocol": protocol, "decode_responses": decode_responses}
    old, new = Ring(["a", "b", "c"], hash_tag="{}"), SlotRing(["b", "c", "d"], hash_tag="{}")
    plain = either.enter_context(either.connect("e", **options))
    before, after = either.client(old, **options), either.client(new, **options)
    during = [either.client(new, old, **options) for _ in range(2)]
    compare(random, [before], plain, 200)
    compare(random, [before, *during], plain, 300)
    move = mover(either.blocking(new, old))
    while not move.is_done:
        move.step()
        compare(random, during, plain, 8)
    compare(random, [*during, after], plain, 200)

    assert sorted(after.scan_iter()) == sorted(plain.scan_iter())
    for key in either.servers["e"].scan_iter():
        assert either.holders(key) == [new.get(key), "e"]
        assert after.pexpiretime(key) == plain.pexpiretime(key)


RINGS = [
    SlotMap(["a", "b", "c"], layout="crc32"),
    Ring(["a", "b", "d"], layout="uhashring"),
    Rendezvous(["b", "c"], layout="pymemcache"),
    Jump(["d", "a"]),
    Ring({"a": 1, "b": 0, "c": 2}, probes=3),
    SlotMap(["a", "c"], layout="md5"),
    SlotRing(["a", "b", "c", "d"]),
]


def test_keys_of_every_kind_go_from_class_to_class(either):
    values = {f"{word}{n}".encode(): b"%d" % n for n in range(100) for word in ("k", "ключ")}
    values |= {b"\xff\0%d" % n: b"\xfe" for n in range(50)} | {b"": b"", b"12": b"", b"1.5": b""}
    either.client(RINGS[0]).mset(values)
    for old, new in pairwise([*RINGS, RINGS[0]]):
        before = {key: name for name, key in either.contents() if key in values}
        moved = either.client(new, old).move_keys()
        after = {key: name for name, key in either.contents() if key in values}
        assert moved == sum(before[key] != after[key] for key in values) > 0
        client = either.client(new)
        assert client.mget(list(values)) == list(values.values())
        assert sorted(client.scan_iter(count=50)) == sorted(values)
        assert client.exists("k1", b"k1", memoryview(b"k1"), "ключ1", 12, 1.5) == 6
        assert all(after[f"ключ{n}".encode()] == new.get(f"ключ{n}") for n in range(100))
        assert client.pipeline().get("k1").get(b"k1").execute() == [b"1", b"1"]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
@pytest.mark.parametrize(
    "value", ["", "two words\r\n", "é", "x" * 100_000, b"\xff", 1.5], ids=lambda v: repr(v)[:9]
)
def test_arguments_are_sent_as_redis_py_sends_them(fleet, encoding, value):
    client = fleet.blocking(OLD, encoding=encoding, protocol=2)
    link = Link(client.clients["a"], client.clients["a"].connection_pool.make_connection())
    commands = [("SET", "key", value), ("OBJECT ENCODING", "key")]
    assert b"".join(link.pack(commands)) == b"".join(link.connection.pack_commands(commands))


def test_the_integer_layout(fleet):
    old, new = SlotMap(["a", "b"], layout="integer"), SlotMap(["a", "b", "c"], layout="integer")
    fleet.client(old).mset({number: number for number in range(-6, 6)})
    assert fleet.holders(5) == ["b"]
    fleet.servers["a"].set("word", 1)
    with pytest.raises(redis.RedisError, match="cannot place the key 'word'"):
        fleet.client(old).get("word")
    assert fleet.client(new, old).move_keys(ignore_strays=True) == 8
    assert fleet.holders(5) == ["c"]
    assert fleet.client(new).mget(5, "5", b"5") == [b"5"] * 3


@pytest.fixture(params=["none", "starting", "moving", "settled"])
def changing(either, request):
    """A client at each stage of a change, with a counter at 1 that changes owner."""
    either.servers["c" if request.param == "settled" else "a"].set(MOVING, 1)
    if request.param != "none":
        either.mark(request.param, *([NEW] if request.param == "settled" else [OLD, NEW]))
    for server in either.servers.values():
        server.script_flush()
    return either.client(NEW, OLD)


def test_scripts(changing, fleet):
    add = changing.register_script("return redis.call('INCRBY', KEYS[1], ARGV[1])")
    pipeline = changing.pipeline(transaction=False)
    for key in MOVING, STAYING:
        add(keys=[key], args=[2], client=pipeline)
    assert pipeline.execute() == [3, 2]
    for server in fleet.servers.values():
        server.script_flush()
    assert [add(keys=[key], args=[2]) for key in (MOVING, STAYING)] == [5, 4]
    transaction = changing.pipeline()
    add(keys=[MOVING], args=[2], client=transaction)
    assert transaction.execute() == [7]
    transaction.register_script("return 'from a pipeline'")(keys=[MOVING])
    assert transaction.execute() == [b"from a pipeline"]
    with pytest.raises(redis.exceptions.NoScriptError):
        changing.evalsha("0" * 40, 1, MOVING)


def test_a_lock_is_held_through_a_move(either):
    client = either.client(NEW, OLD)
    lock = client.lock(MOVING, timeout=100)
    assert lock.acquire()
    client.move_keys()
    assert not client.lock(MOVING).acquire(blocking=False)
    assert lock.owned()
    assert lock.extend(100)
    assert 150 < client.ttl(MOVING) <= 200
    lock.release()
    assert either.holders(MOVING) == []


@pytest.mark.parametrize("is_disturbed", [False, True])
def test_watch(changing, is_disturbed):
    pipeline, sibling = changing.pipeline(), f"{{{MOVING}}}:sibling"
    pipeline.watch(MOVING)
    pipeline.watch(sibling)
    value = int(pipeline.get(MOVING))
    pipeline.multi()
    pipeline.set(MOVING, value + 10).set(sibling, 1)
    if is_disturbed:
        changing.incr(MOVING)
        with pytest.raises(redis.WatchError):
            pipeline.execute()
    else:
        assert pipeline.execute() == [True, True]
    assert pipeline.incr(MOVING).execute() == [3 if is_disturbed else 12]


def test_errors_in_a_pipeline(changing):
    def queue(transaction):
        return changing.pipeline(transaction).incr(MOVING).execute_command("INCR", MOVING, 0)

    first, wrong, last = queue(False).incr(MOVING).execute(raise_on_error=False)
    assert (first, last) == (2, 3)
    assert "wrong number of arguments" in str(wrong)
    with pytest.raises(redis.ResponseError, match="wrong number of arguments"):
        queue(True).execute()
    with pytest.raises(redis.ResponseError, match=r"Command # 2 \(LPOP .*WRONGTYPE"):
        changing.pipeline(False).get(STAYING).lpop(MOVING).execute()
    with pytest.raises(redis.DataError):
        changing.mset({MOVING: None, STAYING: None})
    assert changing.mget(MOVING, STAYING) == [b"3", None]
    assert changing.pipeline().execute() == changing.pipeline(False).execute() == []
