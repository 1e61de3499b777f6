"""The redis-cluster layout, against a Redis Cluster of real redis-server processes."""

import re
import subprocess
import time
from itertools import combinations, pairwise

import pytest

from mobius import SlotMap
from mobius.cli import main

from .fleets import draw_keys, draw_tagged_keys
from .servers import find_program

redis = pytest.importorskip("redis")

SLOTS = 16_384


def wait_until(is_ready):
    deadline = time.monotonic() + 60
    while not is_ready():
        assert time.monotonic() < deadline, "the nodes did not form a cluster"
        time.sleep(0.05)


def start_cluster(loopback, random):
    """Start a few nodes, each with several ranges of slots. Return a client of each, by name."""
    buses = dict(loopback.redis_cluster_node() for _ in range(random.randint(3, 5)))
    nodes = {address: loopback.enter_context(redis.Redis(*address)) for address in buses}
    cuts = [0, 1, *sorted(random.sample(range(2, SLOTS), 20)), SLOTS]
    for number, (first, end) in enumerate(pairwise(cuts)):
        node = list(nodes.values())[number % len(nodes)]
        node.execute_command("CLUSTER ADDSLOTSRANGE", first, end - 1)
    for one, other in combinations(nodes, 2):
        nodes[one].execute_command("CLUSTER", "MEET", *other, buses[other].port)
    wait_until(lambda: all(n.cluster("INFO")["cluster_state"] == "ok" for n in nodes.values()))
    return {address.name: node for address, node in nodes.items()}


def read_map(cluster):
    """The recipe in docs/switching.md."""
    ranges = {
        address: [(int(run[0]), int(run[-1])) for run in node["slots"]]
        for address, node in cluster.cluster_nodes().items()
        if node["slots"] or {"master", "fail"} & set(node["flags"].split(",")) == {"master"}
    }
    return SlotMap.from_ranges(ranges, layout="redis-cluster")


def test_keys_are_where_the_map_says(loopback, random):
    nodes = start_cluster(loopback, random)
    cluster = loopback.enter_context(redis.RedisCluster.from_url(f"redis://{min(nodes)}"))
    slot_map = read_map(cluster)
    assert sorted(slot_map) == sorted(nodes)

    texts = ["", *draw_keys(random), *draw_tagged_keys(random, [*"{}{}\n\0", "a", "user", "é"])]
    keys = [*texts, *(random.randbytes(size) for size in range(200)), *range(-20, 20)]
    sent = list(map(cluster.get_encoder().encode, keys))
    writes, questions = cluster.pipeline(), nodes[min(nodes)].pipeline(transaction=False)
    for key in keys:
        writes.set(key, 1)
        questions.execute_command("CLUSTER KEYSLOT", key)
    writes.execute()
    assert list(map(slot_map.slot, keys)) == questions.execute()

    holders = {key: name for name, node in nodes.items() for key in node.keys()}  # noqa: SIM118
    owners = [holders[key] for key in sent]
    assert list(map(slot_map.get, keys)) == slot_map.get_many(keys) == owners
    assert list(slot_map.assign(texts)) == owners[: len(texts)]


def test_an_empty_master_is_a_member_and_a_replica_is_not(loopback):
    buses = dict(loopback.redis_cluster_node() for _ in range(4))
    clients = [loopback.enter_context(redis.Redis(*address)) for address in buses]
    full, empty, no_failover, replica = clients
    names = [address.name for address in buses]
    full.execute_command("CLUSTER ADDSLOTSRANGE", 0, SLOTS - 1)
    no_failover.config_set("cluster-replica-no-failover", "yes")  # which adds a flag
    for address in list(buses)[1:]:
        full.execute_command("CLUSTER", "MEET", *address, buses[address].port)

    def flags_seen_by(client):
        return {name: node["flags"] for name, node in client.cluster("NODES").items()}

    wait_until(lambda: flags_seen_by(replica).get(names[0]) == "master")
    replica.execute_command("CLUSTER", "REPLICATE", full.cluster("MYID"))
    wanted = dict(
        zip(names, ["myself,master", "master", "master,nofailover", "slave"], strict=True)
    )
    wait_until(lambda: flags_seen_by(full) == wanted)
    # A slot that is on its way is still its old master's.
    full.execute_command("CLUSTER", "SETSLOT", 7, "MIGRATING", empty.cluster("MYID"))

    cluster = loopback.enter_context(redis.RedisCluster.from_url(f"redis://{names[0]}"))
    assert read_map(cluster).ranges() == {names[0]: [(0, SLOTS - 1)], names[1]: [], names[2]: []}


def table_of_command(capfd, *members):
    assert main(["new", "--layout", "redis-cluster", *members]) == 0
    return SlotMap.from_json(capfd.readouterr().out)


def create_cluster(names, answer):
    """redis-cli prints its table, and then asks whether to apply it."""
    command = [find_program("redis-cli", "redis-tools"), "--cluster", "create", *names]
    return subprocess.run(command, input=answer, capture_output=True, text=True, timeout=120).stdout


def test_the_command_proposes_what_redis_cli_does(loopback, capfd):
    node, _ = loopback.redis_cluster_node()
    for count in (*range(3, 20), 64, 100, 199, 333, 500):
        printed = create_cluster([node.name] * count, "no\n")
        theirs = [[(int(a), int(b))] for a, b in re.findall(r"Slots (\d+) - (\d+)", printed)]
        ours = table_of_command(capfd, "--count", str(count)).ranges()
        assert [ours[f"member-{number}"] for number in range(1, count + 1)] == theirs


def test_the_command_matches_a_cluster_that_redis_cli_made(loopback, capfd):
    names = [loopback.redis_cluster_node()[0].name for _ in range(5)]
    assert "All 16384 slots covered" in create_cluster(names, "yes\n")
    cluster = loopback.enter_context(redis.RedisCluster.from_url(f"redis://{names[0]}"))
    assert table_of_command(capfd, "--members", ",".join(names)) == read_map(cluster)
