"""Clients of the tests' servers, and a way to run a call one request at a time."""

import asyncio
import inspect
import itertools
import types
from contextlib import ExitStack

import pytest

from mobius import Ring

redis = pytest.importorskip("redis")

from mobius.integrations.redis import AsyncShardedRedis, ShardedRedis, _change  # noqa: E402
from mobius.integrations.redis._pipeline import AsyncPipeline  # noqa: E402
from mobius.integrations.redis._wire import BlockingWire  # noqa: E402

MARKER = "__mobius__:ring"
OLD, NEW = Ring(["a", "b"], hash_tag="{}"), Ring(["a", "b", "c"], hash_tag="{}")


def key_from(source, target, prefix="key"):
    """Return a key that OLD puts on one member and NEW on another, or on the same."""
    keys = (f"{prefix}{number}" for number in itertools.count())
    return next(key for key in keys if (OLD.get(key), NEW.get(key)) == (source, target))


MOVING, STAYING = key_from("a", "c"), key_from("b", "b")


class Awaited:
    """Lets a test call an asyncio client, or what it returns, as it would a blocking one."""

    def __init__(self, target, runner):
        self._target, self._runner = target, runner

    def __getattr__(self, name):
        return Awaited(getattr(self._target, name), self._runner)

    def __call__(self, *args, **options):
        options = {name: getattr(value, "_target", value) for name, value in options.items()}
        result = self._target(*args, **options)
        if inspect.isasyncgen(result):
            return self._runner.run(collect(result))
        if inspect.iscoroutine(result):
            result = self._runner.run(result)
        kinds = AsyncPipeline, redis.asyncio.lock.Lock, redis.commands.core.AsyncScript
        return Awaited(result, self._runner) if isinstance(result, kinds) else result


async def collect(items):
    return [item async for item in items]


class Fleet(ExitStack):
    """Servers named a, b, c and so on."""

    def __init__(self, addresses, **options):
        super().__init__()
        self.addresses = dict(zip("abcde", addresses, strict=False))
        self.options = options
        self.uses_asyncio = False
        self.runner = self.enter_context(asyncio.Runner())
        self.servers = {name: self.enter_context(self.connect(name)) for name in self.addresses}
        self.empty()

    def empty(self):
        for server in self.servers.values():
            server.flushall()

    def connect(self, name, kind=redis.Redis, **options):
        options = {"socket_timeout": 60, **self.options, **options}
        return kind.from_url(f"redis://{self.addresses[name].name}", **options)

    def blocking(self, ring, previous=None, **options):
        client = ShardedRedis(ring, lambda name: self.connect(name, **options), previous=previous)
        return self.enter_context(client)

    def asyncio(self, ring, previous=None, **options):
        client = AsyncShardedRedis(
            ring, lambda name: self.connect(name, redis.asyncio.Redis, **options), previous=previous
        )
        self.callback(lambda: self.runner.run(client.aclose()))
        return client

    def client(self, *rings, **options):
        if self.uses_asyncio:
            return Awaited(self.asyncio(*rings, **options), self.runner)
        return self.blocking(*rings, **options)

    def mark(self, state, *rings):
        for server in self.servers.values():
            server.set(MARKER, " ".join([state, *(ring.fingerprint() for ring in rings), "0"]))

    def states(self):
        """Return the first word of each marker that there is."""
        markers = {name: server.get(MARKER) for name, server in self.servers.items()}
        return {name: marker.split()[0].decode() for name, marker in markers.items() if marker}

    def holders(self, key):
        return [name for name, server in self.servers.items() if server.exists(key)]

    def contents(self):
        return {
            (name, key): server.dump(key)
            for name, server in self.servers.items()
            for key in server.scan_iter(count=1000)
        }


@types.coroutine
def pause(request):
    yield request


class PausingWire(BlockingWire):
    async def perform(self, request, watching):
        await pause(request)
        return await super().perform(request, watching)


class Stepper:
    """A call that makes one request at each `step`. Killing it closes its watching connections."""

    def __init__(self, client, steps):
        wire = PausingWire([], None)
        wire.clients = client.clients
        self._call = wire.run(steps)
        self.is_done = False
        self.step()

    def step(self):
        try:
            self.next_request = self._call.send(None)
        except StopIteration as stop:
            self.is_done, self.result = True, stop.value

    def run_until(self, text):
        """Stop before the request that has this text in it."""
        while text not in repr(self.next_request):
            assert not self.is_done
            self.step()
        return self

    def finish(self):
        while not self.is_done:
            self.step()
        return self.result

    def kill(self):
        self._call.close()


def command(client, *args):
    return Stepper(client, client._router.command((args, {})))


def mover(client):
    return Stepper(client, _change.move_keys(client._placement, client._router.markers, False))
