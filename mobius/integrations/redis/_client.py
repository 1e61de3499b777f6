"""The two clients. redis-py's mixins make every command method out of `execute_command`."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Generator, Iterator, Mapping
from typing import Any, ClassVar, Literal, NoReturn, Self

import redis
import redis.asyncio
import redis.asyncio.lock
import redis.lock
from redis.commands.core import AsyncCoreCommands, AsyncScript, CoreCommands, Script

from mobius.integrations.redis import _change
from mobius.integrations.redis._pipeline import AsyncPipeline, Pipeline, Routed
from mobius.integrations.redis._placement import Placement
from mobius.integrations.redis._routing import Router, no_key
from mobius.integrations.redis._steps import Steps, T
from mobius.integrations.redis._wire import AsyncWire, BlockingWire, Wire
from mobius.typing import Scheme


class _Sharded(Routed):
    _wire_class: ClassVar[type[Wire]]

    def _set_up(
        self, ring: Scheme, connect: Callable[[str], Any] | None, previous: Scheme | None
    ) -> None:
        if connect is not None and not callable(connect):
            raise TypeError(
                f"connect must be a function of a member's name, not {type(connect).__name__}. "
                "An old ring is passed as previous=old"
            )
        self._placement = Placement(ring, previous)
        self._wire = self._wire_class(self._placement.names, connect)
        self._router = Router(self._placement, self._wire.clients.any)

    def pubsub(self, **options: Any) -> NoReturn:
        """Raise, since a channel is not a key."""
        raise no_key("pubsub")


def _as_plain(client: _Sharded) -> Any:
    """redis-py's helpers are annotated for its own client, but need only the command methods."""
    return client


class ShardedRedis(_Sharded, CoreCommands):
    """A redis-py client that sends each key to its owner in `ring`.

    `connect(name)` returns a member's own client, and by default reads the name as a URL or as
    host:port. While the ring changes, `previous` is the ring that the keys are moving from.
    """

    _is_async_client: Literal[False] = False
    _wire_class = BlockingWire

    def __init__(
        self,
        ring: Scheme,
        connect: Callable[[str], redis.Redis] | None = None,
        *,
        previous: Scheme | None = None,
    ) -> None:
        self._set_up(ring, connect, previous)

    @property
    def clients(self) -> Mapping[str, redis.Redis]:
        """Each member's own client, by name. It includes the members of `previous`."""
        return self._wire.clients

    def execute_command(self, *args: Any, **options: Any) -> Any:
        """Run a command on the owner of its keys."""
        if (member := self._router.shortcut(args)) is not None:
            return self._wire.clients[member].execute_command(*args, **options)
        return self._run(self._router.command((args, options)))

    def pipeline(self, transaction: bool = True, shard_hint: object = None) -> Pipeline:
        """Return a pipeline. The keys of a transaction must have one position."""
        return Pipeline(self._router, self._wire, transaction)

    def lock(self, name: Any, *args: Any, **options: Any) -> redis.lock.Lock:
        """Return redis-py's lock, which lives on the owner of `name`."""
        lock: redis.lock.Lock = redis.Redis.lock(_as_plain(self), name, *args, **options)
        return lock

    def transaction(self, func: Callable[[Any], Any], *watches: Any, **options: Any) -> Any:
        """Call `func` with a pipeline that watches keys, again and again until it goes through."""
        return redis.Redis.transaction(_as_plain(self), func, *watches, **options)

    def register_script(self, script: Any) -> Script:
        """Return a callable script, which runs on the owner of the keys that it is given."""
        self._router.remember_script(script)
        return Script(_as_plain(self), script)

    def script_load(self, script: Any) -> str:
        """Return the SHA-1 for `evalsha`, which loads the script where needed."""
        return self._router.remember_script(script)

    def scan_iter(
        self, match: Any = None, count: int | None = None, _type: str | None = None, **options: Any
    ) -> Iterator[Any]:
        """Go through the keys of every member. Raise ShardingError during a change."""
        self._run(self._router.refuse_scan_during_change())
        for member in self._placement.new.names:
            client, cursor = self._wire.clients[member], None
            while cursor != 0:
                cursor, keys = client.scan(cursor or 0, match, count, _type, **options)
                yield from self._run(self._router.scanned(member, keys))

    def move_keys(self, *, ignore_strays: bool = False) -> int:
        """Move the keys from `previous` to `ring`, and return how many this call moved.

        It may be stopped and run again. Unless `ignore_strays` is true, it refuses to start if
        some keys are not on their owner under `previous`.
        """
        return self._run(_change.move_keys(self._placement, self._router.markers, ignore_strays))

    def adopt(self) -> None:
        """Put `ring` in force without moving any key. Those that change owner are then missing."""
        self._run(_change.adopt(self._placement, self._router.markers))

    def close(self) -> None:
        """Close each member's client."""
        self._wire.finish(self._wire.close("close"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, steps: Steps[T]) -> T:
        result: T = self._wire.finish(self._wire.run(steps))
        return result


class AsyncShardedRedis(_Sharded, AsyncCoreCommands):  # type: ignore[misc]
    """`ShardedRedis` for asyncio. `connect(name)` returns a `redis.asyncio.Redis`."""

    _is_async_client: Literal[True] = True
    _wire_class = AsyncWire

    def __init__(
        self,
        ring: Scheme,
        connect: Callable[[str], redis.asyncio.Redis] | None = None,
        *,
        previous: Scheme | None = None,
    ) -> None:
        self._set_up(ring, connect, previous)

    @property
    def clients(self) -> Mapping[str, redis.asyncio.Redis]:
        """Each member's own client, by name. It includes the members of `previous`."""
        return self._wire.clients

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        """Run a command on the owner of its keys."""
        if (member := self._router.shortcut(args)) is not None:
            return await self._wire.clients[member].execute_command(*args, **options)
        return await self._wire.run(self._router.command((args, options)))

    def pipeline(self, transaction: bool = True, shard_hint: object = None) -> AsyncPipeline:
        """Return a pipeline. The keys of a transaction must have one position."""
        return AsyncPipeline(self._router, self._wire, transaction)

    def lock(self, name: Any, *args: Any, **options: Any) -> redis.asyncio.lock.Lock:
        """Return redis-py's lock, which lives on the owner of `name`."""
        return redis.asyncio.Redis.lock(_as_plain(self), name, *args, **options)

    async def transaction(self, func: Callable[[Any], Any], *watches: Any, **options: Any) -> Any:
        """Call `func` with a pipeline that watches keys, again and again until it goes through."""
        return await redis.asyncio.Redis.transaction(_as_plain(self), func, *watches, **options)

    def register_script(self, script: Any) -> AsyncScript:  # type: ignore[override]
        """Return a callable script, which runs on the owner of the keys that it is given."""
        self._router.remember_script(script)
        return AsyncScript(_as_plain(self), script)

    async def script_load(self, script: Any) -> str:
        """Return the SHA-1 for `evalsha`, which loads the script where needed."""
        return self._router.remember_script(script)

    async def scan_iter(  # type: ignore[override]
        self, match: Any = None, count: int | None = None, _type: str | None = None, **options: Any
    ) -> AsyncIterator[Any]:
        """Go through the keys of every member. Raise ShardingError during a change."""
        await self._wire.run(self._router.refuse_scan_during_change())
        for member in self._placement.new.names:
            client, cursor = self._wire.clients[member], None
            while cursor != 0:
                cursor, keys = await client.scan(cursor or 0, match, count, _type, **options)
                for key in await self._wire.run(self._router.scanned(member, keys)):
                    yield key

    async def move_keys(self, *, ignore_strays: bool = False) -> int:
        """Do as `ShardedRedis.move_keys` does."""
        steps = _change.move_keys(self._placement, self._router.markers, ignore_strays)
        return await self._wire.run(steps)

    async def adopt(self) -> None:
        """Do as `ShardedRedis.adopt` does."""
        await self._wire.run(_change.adopt(self._placement, self._router.markers))

    async def aclose(self) -> None:
        """Close each member's client."""
        await self._wire.close("aclose")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()
