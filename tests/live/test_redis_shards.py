"""examples/redis_shards.py, on six servers in three zones."""

import runpy
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest

from mobius import Member, Ring

from .fleets import draw_keys, values_for

redis = pytest.importorskip("redis")

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "redis_shards.py"


@pytest.fixture
def servers(loopback):
    """Each member's server. Neighbours share a zone."""
    started = [(loopback.redis(), zone) for zone in ("east", "west", "north") for _ in range(2)]
    return {Member(server.address.name, zone=zone): server for server, zone in started}


def run_example(action, members):
    arguments = [f"{member.zone}={member.name}" for member in members]
    command = [sys.executable, EXAMPLE, action, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_every_key_outlives_a_server_and_then_its_zone(servers):
    written = run_example("write", servers)
    assert written.stdout == "wrote 3000 keys\n", written.stderr

    holders = defaultdict(list)
    for member, server in servers.items():
        with redis.Redis(*server.address, decode_responses=True) as client:
            for key in client.scan_iter(count=1000):
                holders[key].append(member)
    ring = Ring(list(servers))
    assert len(holders) == 3000
    for key, members in holders.items():
        assert {member.name for member in members} == set(ring.replicas(key, 2))
        assert len({member.zone for member in members}) == 2

    first, second, third, *_ = servers
    for member in (first, second):
        servers[member].kill()
        read = run_example("read", servers)
        assert (read.returncode, read.stdout) == (0, "read 3000 of 3000 keys\n"), read.stderr
        assert f"{member.name} is down" in read.stderr

    servers[third].kill()
    left = sum(not {first, second, third}.issuperset(members) for members in holders.values())
    read = run_example("read", servers)
    assert (read.returncode, read.stdout) == (1, f"read {left} of 3000 keys\n")


def test_a_batch_is_one_pipeline_for_each_member(servers, random, monkeypatch):
    executed = []
    execute = redis.client.Pipeline.execute

    def record(pipeline):
        executed.append(len(pipeline))
        return execute(pipeline)

    monkeypatch.setattr(redis.client.Pipeline, "execute", record)
    values = values_for(draw_keys(random, 300))
    with closing(runpy.run_path(EXAMPLE)["ReplicatedRedis"](Ring(list(servers)))) as shards:
        shards.set_many(values)
        assert (len(executed), sum(executed)) == (6, 600)
        executed.clear()
        assert shards.get_many(list(values)) == values
        assert (len(executed), sum(executed)) == (6, 300)
