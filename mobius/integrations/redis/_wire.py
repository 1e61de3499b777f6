"""Carries out the routing's requests on redis-py's connections.

It is written once, as coroutines. With blocking connections they never have to wait for an event
loop, so `BlockingWire` runs them to their end by hand.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from itertools import chain
from typing import Any, ClassVar, TypeVar

import redis
import redis.asyncio

from mobius.integrations.redis._errors import shown
from mobius.integrations.redis._steps import Call, Command, Round, Sleep, Steps, T, checked

Client = TypeVar("Client")

_LOST = redis.ConnectionError, redis.TimeoutError
_MOST_TO_JOIN = 1 << 16


class Clients(Mapping[str, Client]):
    """Each member's client, made at its first use."""

    def __init__(
        self, names: Iterable[str], connect: Callable[[str], Client] | None, kind: Any
    ) -> None:
        self._names = dict.fromkeys(names)
        self._connect = connect or (lambda name: kind.from_url(_url_of(name)))
        self._kind = kind
        self.made: dict[str, Client] = {}
        if connect is None:
            for name in self._names:
                _url_of(name)

    def __getitem__(self, name: str) -> Client:
        if name not in self.made:
            if name not in self._names:
                raise KeyError(name)
            client = self._connect(name)
            if not isinstance(client, self._kind):
                wanted, given = (f"{c.__module__}.{c.__name__}" for c in (self._kind, type(client)))
                raise TypeError(f"connect must return a {wanted}, not a {given}")
            # Racing threads agree on one client. A lock could be left held by a fork.
            self.made.setdefault(name, client)
        return self.made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def any(self) -> Client:
        """Return a client to ask for the settings that all share, such as the encoding."""
        return self[next(iter(self.made.copy() or self._names))]


def _url_of(name: str) -> str:
    if "://" in name:
        return name
    host, _, port = name.rpartition(":")
    if not host or not port.isdecimal():
        raise ValueError(
            f"the member {shown(name)} is neither a URL nor host:port. Pass connect, a function "
            "that returns the redis-py client for a name"
        )
    return f"redis://{name}"


class Link:
    """A connection that has been taken from a member's pool."""

    def __init__(self, client: Any, connection: Any) -> None:
        self.client = client
        self.connection = connection
        self.is_watching = False
        self.has_unread_replies = False

    def pack(self, commands: list[tuple[Any, ...]]) -> list[bytes]:
        """Encode commands. redis-py is several times slower at the usual kind: short ASCII text."""
        arguments = list(chain.from_iterable(commands))
        if set(map(type, arguments)) == {str} and sum(map(len, arguments)) < _MOST_TO_JOIN:
            parts = []
            for name, *rest in commands:
                words = name.split() + rest
                parts.append(f"*{len(words)}\r\n")
                parts += [f"${len(word)}\r\n{word}\r\n" for word in words]
            text = "".join(parts)
            if text.isascii() and self.client.get_encoder().encoding == "utf-8":
                return [text.encode()]
        packed: list[bytes] = self.connection.pack_commands(commands)
        return packed

    def note_watch(self, commands: Sequence[Command]) -> None:
        """Record whether the server watches keys now that it has answered these commands."""
        if commands[0][0][0] == "WATCH" and not self.is_watching:
            self.is_watching = True
            self.connection.register_connect_callback(self.refuse_to_reconnect)
        elif self.is_watching and commands[-1][0][0] in ("EXEC", "UNWATCH"):
            self.connection.deregister_connect_callback(self.refuse_to_reconnect)
            self.is_watching = False

    def refuse_to_reconnect(self, connection: object) -> None:
        """redis-py reconnects by itself, and a new connection would have forgotten the WATCH."""
        raise redis.ConnectionError("the connection was closed while it watched keys")


Watching = dict[str, Link]
"""The links on which a WATCH is in force, by member."""


class Wire:
    """All the I/O of a sharded client. A subclass says how to wait."""

    client_class: ClassVar[type]
    wait: Callable[[Any], Awaitable[Any]]
    """Makes what a redis-py method returned awaitable."""
    finish: Callable[[Coroutine[Any, Any, Any]], Any]
    """Makes one of our coroutines into what a redis-py method would return."""
    sleep: Callable[[float], Any]
    disconnect: Callable[[Any], Any]

    def __init__(self, names: Iterable[str], connect: Callable[[str], Any] | None) -> None:
        self.clients: Clients[Any] = Clients(names, connect, self.client_class)

    async def run(self, steps: Steps[T], callers: Watching | None = None) -> T:
        """Carry out each request. `callers` keeps the links of the caller's own WATCH.

        They serve any request that leaves that WATCH alone, since their pools may have no more.
        """
        ours: Watching = {}
        try:
            request = next(steps)
            while True:
                if (
                    callers is None
                    or ours
                    or (type(request) is Round and request.starts_own_watch())
                ):
                    watching = ours
                else:
                    watching = callers
                watches = len(watching)
                try:
                    result = await self.perform(request, watching)
                except redis.RedisError as error:
                    if len(watching) < watches:
                        raise  # the steps must not go on as if the keys were still watched
                    request = steps.throw(error)
                else:
                    request = steps.send(result)
        except StopIteration as stop:
            value: T = stop.value
            return value
        finally:
            steps.close()
            if ours:
                await self.drop(ours)

    async def perform(self, request: Call | Round | Sleep, watching: Watching) -> Any:
        if isinstance(request, Round):
            return await self._round(request.batches, watching)
        if isinstance(request, Sleep):
            return await self.wait(self.sleep(request.seconds))
        member, command = request
        if member in watching:
            return checked((await self._round({member: [command]}, watching))[member][0])
        args, options = command
        return await self.wait(self.clients[member].execute_command(*args, **options or {}))

    async def drop(self, links: dict[str, Link]) -> None:
        """Give connections back to their pools, even if we are cancelled meanwhile."""
        while links:
            try:
                await self._give_back(links.popitem()[1])
            except BaseException:
                await self.drop(links)
                raise

    async def close(self, method: str) -> None:
        async with AsyncExitStack() as stack:
            for client in list(self.clients.made.values()):
                stack.push_async_callback(lambda close: self.wait(close()), getattr(client, method))

    async def _give_back(self, link: Link) -> None:
        try:
            if link.is_watching:
                link.connection.deregister_connect_callback(link.refuse_to_reconnect)
            if link.is_watching or link.has_unread_replies:
                await self.wait(self.disconnect(link.connection))
        finally:
            await self.wait(link.client.connection_pool.release(link.connection))

    async def _round(
        self, batches: Mapping[str, Sequence[Command]], watching: Watching
    ) -> dict[str, list[Any]]:
        links: dict[str, Link] = {}
        try:
            # A member that is down, or a value that cannot be encoded, fails before anything is
            # sent. Taking connections in one order keeps bounded pools from deadlock.
            packed = {}
            for member in sorted(batches):
                link = watching.pop(member) if member in watching else await self._take(member)
                links[member] = link
                packed[member] = link.pack([args for args, _ in batches[member]])
            failures = {}
            for member, link in links.items():
                try:
                    await self._send(link, packed[member])
                except _LOST as error:
                    failures[member] = error
            replies = {}
            for member, link in links.items():
                if member not in failures:
                    try:
                        replies[member] = await self._read(link, batches[member])
                    except _LOST as error:
                        failures[member] = error
            for member, failure in failures.items():
                link = links[member]
                replies[member] = await self._retry(link, batches[member], packed[member], failure)
            for member in replies:
                if links[member].is_watching:
                    watching[member] = links.pop(member)
            return replies
        finally:
            await self.drop(links)

    async def _take(self, member: str) -> Link:
        client = self.clients[member]
        return Link(client, await self.wait(client.connection_pool.get_connection()))

    async def _send(self, link: Link, packed: list[bytes]) -> None:
        link.has_unread_replies = True
        await self.wait(link.connection.send_packed_command(packed, not link.is_watching))

    async def _retry(
        self, link: Link, commands: Sequence[Command], packed: list[bytes], failure: Exception
    ) -> list[Any]:
        """Send again as often as the member's own client would after this failure."""
        if link.is_watching:
            raise failure
        uncounted = [failure]

        async def attempt() -> list[Any]:
            if uncounted:
                raise uncounted.pop()
            await self.wait(link.connection.connect())
            await self._send(link, packed)
            return await self._read(link, commands)

        replies: list[Any] = await self.wait(
            link.connection.retry.call_with_retry(
                lambda: self.finish(attempt()), lambda error: self.disconnect(link.connection)
            )
        )
        return replies

    async def _read(self, link: Link, commands: Sequence[Command]) -> list[Any]:
        replies = []
        connection, parse, wait = link.connection, link.client.parse_response, self.wait
        for args, options in commands:
            try:
                if options is None:
                    replies.append(await wait(connection.read_response(disable_decoding=True)))
                else:
                    replies.append(await wait(parse(connection, args[0], **options)))
            except redis.ResponseError as error:
                replies.append(error)
        link.note_watch(commands)
        link.has_unread_replies = False
        return replies


class BlockingWire(Wire):
    client_class = redis.Redis

    async def wait(self, result: Any) -> Any:
        return result

    def finish(self, coroutine: Coroutine[Any, Any, T]) -> T:
        try:
            coroutine.send(None)
        except StopIteration as stop:
            value: T = stop.value
            return value
        raise AssertionError("a blocking call waited for an event loop")

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def disconnect(self, connection: Any) -> None:
        connection.disconnect()


class AsyncWire(Wire):
    client_class = redis.asyncio.Redis

    def wait(self, result: Awaitable[T]) -> Awaitable[T]:
        return result

    finish = wait

    def sleep(self, seconds: float) -> Awaitable[None]:
        return asyncio.sleep(seconds)

    def disconnect(self, connection: Any) -> Any:
        return connection.disconnect(nowait=True)
