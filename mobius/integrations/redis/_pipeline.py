"""Pipelines and transactions, which behave as redis-py's do."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, Literal, Self

import redis
from redis import RedisError, ResponseError
from redis.commands.core import AsyncCoreCommands, CoreCommands

from mobius.integrations.redis._routing import Router, Watch
from mobius.integrations.redis._steps import UNWATCH, Command, Round
from mobius.integrations.redis._wire import Watching, Wire


class Routed:
    """What redis-py's command methods, scripts and locks expect of a client."""

    _router: Router
    _wire: Wire
    _event_dispatcher: Any = None

    def get_encoder(self) -> Any:
        return self._wire.clients.any().get_encoder()

    def get_connection_kwargs(self) -> Any:
        return self._wire.clients.any().get_connection_kwargs()


class _Queue(Routed):
    def __init__(self, router: Router, wire: Wire, transaction: bool) -> None:
        self._router = router
        self._wire = wire
        self._is_transaction = transaction
        self._after_multi = False
        self._commands: list[Command] = []
        self._watch: Watch | None = None
        self._links: Watching = {}

    def __len__(self) -> int:
        return len(self._commands)

    def __bool__(self) -> bool:
        return True

    @property
    def watching(self) -> bool:
        return self._watch is not None

    def multi(self) -> None:
        """Start the transaction that follows `watch`."""
        if self._after_multi:
            raise RedisError("Cannot issue nested calls to MULTI")
        if self._commands:
            raise RedisError("Commands without an initial WATCH have already been issued")
        self._after_multi = True

    def execute_command(self, *args: Any, **options: Any) -> Any:
        """Queue a command, or run it at once between `watch` and `multi`."""
        if self._watch and not self._after_multi:
            # It is routed as any other, since the keys may have left the member that watches them.
            steps = self._router.command((args, options))
            return self._wire.finish(self._wire.run(steps, self._links))
        self._commands.append((args, options))
        return self

    def register_script(self, script: Any) -> Any:
        self._router.remember_script(script)
        return super().register_script(script)  # type: ignore[misc]

    def _check_watch(self) -> None:
        if self._watch and not self._links:
            raise redis.ConnectionError("the connection was closed while it watched keys")

    async def _start_watching(self, keys: tuple[Any, ...]) -> bool:
        if self._after_multi:
            raise RedisError("Cannot issue a WATCH after a MULTI")
        self._check_watch()
        try:
            self._watch = await self._wire.run(self._router.watch(keys, self._watch), self._links)
        except BaseException:
            if self._watch is None:
                await self._wire.drop(self._links)
            raise
        return True

    async def _stop_watching(self) -> bool:
        self._watch = None
        try:
            if self._links:
                await self._wire.perform(Round(dict.fromkeys(self._links, (UNWATCH,))), self._links)
        except RedisError:
            pass  # the connection has been closed, which ends the watch as well
        return True

    async def _reset(self) -> None:
        self._commands, self._after_multi = [], False
        await self._stop_watching()

    async def _execute(self, raise_on_error: bool) -> list[Any]:
        commands = self._commands
        try:
            self._check_watch()
            if self._is_transaction or self._after_multi:
                steps = self._router.transaction(commands, self._watch)
            else:
                steps = self._router.pipeline(commands)
            results = await self._wire.run(steps, self._links)
        finally:
            await self._reset()
        for number, result in enumerate(results if raise_on_error else (), 1):
            if isinstance(result, ResponseError):
                command = " ".join(map(str, commands[number - 1][0]))
                result.args = (
                    f"Command # {number} ({command:.100}) of pipeline caused error: {result}",
                )
                raise result
        return results


class Pipeline(_Queue, CoreCommands):
    """What `ShardedRedis.pipeline` returns."""

    _is_async_client: Literal[False] = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.reset()

    def __del__(self) -> None:
        self._wire.finish(self._wire.drop(self._links))

    def watch(self, *names: Any) -> Any:
        return self._wire.finish(self._start_watching(names))

    def unwatch(self) -> Any:
        return self._wire.finish(self._stop_watching())

    def reset(self) -> None:  # type: ignore[override]
        self._wire.finish(self._reset())

    close = discard = reset

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        """Send the commands.

        A lost connection is never a WatchError, since the transaction may have run.
        """
        results: list[Any] = self._wire.finish(self._execute(raise_on_error))
        return results


class AsyncPipeline(_Queue, AsyncCoreCommands):  # type: ignore[misc]
    """What `AsyncShardedRedis.pipeline` returns."""

    _is_async_client: Literal[True] = True

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._reset()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def watch(self, *names: Any) -> Any:  # type: ignore[override]
        return await self._start_watching(names)

    async def unwatch(self) -> Any:  # type: ignore[override]
        return await self._stop_watching()

    async def reset(self) -> None:  # type: ignore[override]
        await self._reset()

    aclose = discard = reset

    async def execute(self, raise_on_error: bool = True) -> list[Any]:
        return await self._execute(raise_on_error)
