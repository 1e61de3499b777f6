"""Route HTTP requests to backends, with session affinity, retries and a slow start.

    python http_router.py 127.0.0.1:8080 10.0.0.1:80 10.0.0.2:80 10.0.0.3:80

Requests with the same X-Session header go to the same backend, unless it is busy or failing. Only
GET is routed, since a request that fails is sent again.
"""

import argparse
import asyncio
import uuid
from collections.abc import AsyncIterator, Mapping

import aiohttp
from aiohttp import web

from mobius import Balancer, EmptyRingError, Ring
from mobius.typing import OrderedScheme

TRIES = 3
WARMING_STEPS = (0.25, 0.5, 1)
# These describe one connection or how a body is sent on it, so aiohttp sets them for each side.
OWN_HEADERS = {"host", "connection", "keep-alive", "te", "upgrade", "transfer-encoding"}
OWN_HEADERS |= {"content-length", "content-encoding", "accept-encoding"}

Headers = list[tuple[str, str]]


def passed_on(headers: Mapping[str, str]) -> Headers:
    return [(name, value) for name, value in headers.items() if name.lower() not in OWN_HEADERS]


class Router:
    def __init__(self, ring: OrderedScheme, *, timeout: float = 5, pause: float = 2) -> None:
        """The ring's names are HOST:PORT.

        `pause` is the seconds between health checks, and between the steps of a slow start.
        """
        self.ring = ring
        # A backend with under 16 requests in flight is not busy, so it keeps its sessions.
        self.balancer = Balancer(self.ring, min_cap=16)
        self.down: set[str] = set()
        self.app = web.Application()
        self.app.router.add_get("/{path:.*}", self.route)
        self.app.cleanup_ctx.append(self._run)
        self._timeout = aiohttp.ClientTimeout(total=timeout)
        self._pause = pause
        self._full = ring.members
        self._recoveries: dict[str, asyncio.Task[None]] = {}

    async def route(self, request: web.Request) -> web.Response:
        session = request.headers.get("X-Session") or uuid.uuid4()
        headers = passed_on(request.headers)
        tried: set[str] = set()
        for _ in range(TRIES):
            # If every backend that is left seems down, it is better to try one than to give up.
            exclude = tried if set(self.ring) <= tried | self.down else tried | self.down
            try:
                # The lease ends however the block does, even if this task is cancelled.
                with self.balancer.lease(session, exclude=exclude) as backend:
                    response = await self._fetch(backend, request.path_qs, headers)
            except EmptyRingError:
                break
            if response is not None:
                return response
            tried.add(backend)
            self._take_out(backend)
        raise web.HTTPBadGateway

    async def _fetch(self, backend: str, path: str, headers: Headers) -> web.Response | None:
        """Return None if the backend failed."""
        url = f"http://{backend}{path}"
        try:
            async with self._client.get(url, headers=headers, allow_redirects=False) as reply:
                body = await reply.read()
        except (aiohttp.ClientError, TimeoutError):
            return None
        if reply.status in (502, 503, 504):
            return None
        return web.Response(status=reply.status, body=body, headers=passed_on(reply.headers))

    def _take_out(self, backend: str) -> None:
        if backend not in self.down:
            self.down.add(backend)
            if warming := self._recoveries.get(backend):
                warming.cancel()
            self._recoveries[backend] = asyncio.create_task(self._bring_back(backend))

    async def _bring_back(self, backend: str) -> None:
        """Wait until it is healthy, and then give its sessions back in steps."""
        await asyncio.sleep(self._pause)
        while await self._fetch(backend, "/health", []) is None:
            await asyncio.sleep(self._pause)
        for step in WARMING_STEPS:
            # A higher weight moves sessions only to this backend.
            self.ring.set_weight(backend, step * self._full[backend].weight)
            self.down.discard(backend)
            await asyncio.sleep(self._pause)

    async def _run(self, app: web.Application) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            timeout=self._timeout,
            # With a limit, requests to healthy backends would time out behind those to slow ones.
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),  # or one user's cookies would be sent for all
        ) as self._client:
            yield
            for recovery in self._recoveries.values():
                recovery.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("listen", metavar="HOST:PORT")
    parser.add_argument("backends", nargs="+", metavar="BACKEND")
    arguments = parser.parse_args()
    host, _, port = arguments.listen.rpartition(":")
    web.run_app(Router(Ring(arguments.backends)).app, host=host, port=int(port))


if __name__ == "__main__":
    main()
