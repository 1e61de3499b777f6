"""The router example, in front of six HTTP backends that fail in several ways."""

import asyncio
import runpy
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from mobius import Ring

from .servers import Server

aiohttp = pytest.importorskip("aiohttp")
web = pytest.importorskip("aiohttp.web")

EXAMPLE = Path(__file__).parents[2] / "examples" / "http_router.py"
SESSIONS = [f"session-{number}" for number in range(150)]


class Backend:
    """Answers with its own name."""

    def __init__(self, address):
        self.address, self.status, self.headers = address, 200, {}
        self.is_quick = asyncio.Event()
        self.is_quick.set()
        self.requests = []

    async def start(self):
        self.runner = web.ServerRunner(web.Server(self.answer), shutdown_timeout=0.01)
        await self.runner.setup()
        await web.TCPSite(self.runner, *self.address).start()

    async def stop(self):
        await self.runner.cleanup()

    async def answer(self, request):
        self.requests.append(request)
        await self.is_quick.wait()
        return web.Response(status=self.status, text=self.address.name, headers=self.headers)


class Fleet(AsyncExitStack):
    def __init__(self, loopback):
        super().__init__()
        addresses = [loopback.tcp_address() for _ in range(6)]
        self.backends = {address.name: Backend(address) for address in addresses}
        self.address = loopback.tcp_address()
        self.owners = Ring(list(self.backends)).get_many(SESSIONS)

    async def start_backends(self):
        for backend in self.backends.values():
            await backend.start()
            self.push_async_callback(backend.stop)
        client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
        )
        self.client = await self.enter_async_context(client)

    async def start(self, **options):
        await self.start_backends()
        await self.start_router(list(self.backends), **options)

    async def start_router(self, backends, **options):
        self.router = runpy.run_path(EXAMPLE)["Router"](Ring(backends), **options)
        runner = web.AppRunner(self.router.app, handler_cancellation=True)
        await runner.setup()
        self.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, *self.address).start()

    async def get(self, session):
        url = f"http://{self.address.name}/page"
        async with self.client.get(url, headers={"X-Session": session}) as reply:
            assert reply.status == 200
            return await reply.text()

    async def get_all(self):
        """Who answers each session. Ten are in flight, so no backend is busy."""
        answers = []
        for start in range(0, len(SESSIONS), 10):
            answers += await asyncio.gather(*map(self.get, SESSIONS[start : start + 10]))
        return answers

    def in_flight(self):
        return sum(self.router.balancer.loads.values())


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.002)


@pytest.fixture
def run(loopback):
    async def with_fleet(scenario):
        async with Fleet(loopback) as fleet:
            await scenario(fleet)

    return lambda scenario: asyncio.run(with_fleet(scenario))


def test_no_request_is_lost_as_backends_fail_and_come_back(run):
    async def scenario(fleet):
        await fleet.start(timeout=30, pause=0.02)
        assert await fleet.get_all() == fleet.owners
        failing, dying, *_ = fleet.backends
        fleet.backends[failing].status = 503
        traffic = asyncio.create_task(fleet.get_all())
        await until(fleet.in_flight)
        await fleet.backends[dying].stop()
        await traffic
        ring = fleet.router.ring
        assert await fleet.get_all() == ring.get_many(SESSIONS, exclude=[failing, dying])

        fleet.backends[failing].status = 200
        await fleet.backends[dying].start()
        while fleet.router.down or ring != Ring(list(fleet.backends)):
            await fleet.get_all()
        assert await fleet.get_all() == fleet.owners
        assert fleet.in_flight() == 0

    run(scenario)


def test_a_backend_that_comes_back_starts_slowly(run):
    async def scenario(fleet):
        await fleet.start(timeout=30, pause=0.01)
        name = fleet.owners[0]
        fleet.backends[name].status = 503
        await fleet.get(SESSIONS[0])
        fleet.router._pause = 3600  # so that it stays at the first step
        fleet.backends[name].status = 200
        await until(lambda: not fleet.router.down)
        pairs = list(zip(fleet.owners, await fleet.get_all(), strict=True))
        assert all(owner == name for owner, answer in pairs if answer != owner)
        assert 0 < pairs.count((name, name)) < fleet.owners.count(name) * 0.7

    run(scenario)


def test_a_hot_session_overflows_and_a_client_that_hangs_up_leaks_no_lease(run):
    async def scenario(fleet):
        await fleet.start(timeout=60, pause=3600)
        first, second, third = fleet.router.ring.ordered("hot", 3)
        for name in (first, second, third):
            fleet.backends[name].is_quick.clear()
        requests = [asyncio.create_task(fleet.get("hot")) for _ in range(40)]
        await until(lambda: fleet.in_flight() == 40)
        assert [fleet.router.balancer.loads[name] for name in (first, second, third)] == [16, 16, 8]
        for request in requests[:10]:
            request.cancel()
        await until(lambda: fleet.in_flight() == 30)
        for name in (first, second, third):
            fleet.backends[name].is_quick.set()
        await asyncio.gather(*requests[10:])
        await until(lambda: fleet.in_flight() == 0)

    run(scenario)


def test_a_backend_that_hangs_is_given_up_on(run):
    async def scenario(fleet):
        await fleet.start(timeout=1, pause=3600)
        hanging = fleet.owners[0]
        fleet.backends[hanging].is_quick.clear()
        assert await fleet.get(SESSIONS[0]) != hanging
        assert hanging in fleet.router.down
        assert fleet.in_flight() == 0

    run(scenario)


def test_slow_backends_do_not_hold_up_the_others(run):
    async def scenario(fleet):
        await fleet.start(timeout=60, pause=3600)
        _, *slow = backends = list(fleet.backends.values())
        for backend in slow:
            backend.is_quick.clear()
        requests = [asyncio.create_task(fleet.get(session)) for session in SESSIONS]
        await until(lambda: sum(len(b.requests) for b in backends) == len(SESSIONS))
        for backend in slow:
            backend.is_quick.set()
        await asyncio.gather(*requests)

    run(scenario)


def test_headers_pass_both_ways_and_no_cookie_reaches_another_user(run, monkeypatch):
    # aiohttp keeps cookies only for hosts that have names, so let it take these for names.
    monkeypatch.setattr("aiohttp.cookiejar.is_ip_address", lambda host: False)

    async def scenario(fleet):
        await fleet.start_backends()
        backend = next(iter(fleet.backends.values()))
        backend.status, backend.headers = 302, {"Set-Cookie": "user=ann", "Location": "/home"}
        await fleet.start_router([backend.address.name])
        url = f"http://{fleet.address.name}/a%2Fb?q=%26"
        for user in ("ann", "bob"):
            reply = await fleet.client.get(url, headers={"X-Session": user}, allow_redirects=False)
            assert (reply.status, await reply.text()) == (302, backend.address.name)
            assert backend.headers.items() <= dict(reply.headers).items()
            request = backend.requests[-1]
            assert (request.raw_path, request.headers["X-Session"]) == ("/a%2Fb?q=%26", user)
            assert not request.cookies

    run(scenario)


def test_the_command(run, tmp_path):
    async def scenario(fleet):
        await fleet.start_backends()
        command = [sys.executable, EXAMPLE, fleet.address.name, *fleet.backends]
        router = Server(command, fleet.address, tmp_path / "router.log")
        fleet.callback(router.kill)
        router.start()
        assert await fleet.get_all() == fleet.owners

    run(scenario)
