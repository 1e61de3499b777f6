"""Five real servers, which each test finds empty."""

from random import Random

import pytest
from live.conftest import (  # noqa: F401
    SEED,
    loopback,
    pytest_runtest_call,
    pytest_runtest_setup,
    random,
)
from live.servers import Loopback


@pytest.fixture(scope="package")
def addresses():
    with Loopback(Random(f"{SEED} sharded")) as servers:
        yield [servers.redis().address for _ in range(5)]


@pytest.fixture
def fleet(addresses):
    from .fleet import Fleet

    with Fleet(addresses) as fleet:
        yield fleet


@pytest.fixture(params=["blocking", "asyncio"])
def either(fleet, request):
    """The fleet, with each of the two clients in turn."""
    fleet.uses_asyncio = request.param == "asyncio"
    return fleet


@pytest.fixture
def no_wait(monkeypatch):
    """A change does not wait for stale clients, and a client never has to look at a marker again.

    Clients that have `previous` must be right even so.
    """
    monkeypatch.setattr("mobius.integrations.redis._marker.WAIT_SECONDS", 0)
    monkeypatch.setattr("mobius.integrations.redis._marker.TRUST_SECONDS", 1000)
