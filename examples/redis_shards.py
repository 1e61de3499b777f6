"""Shard keys over Redis servers, with two copies of each key in different zones.

    python redis_shards.py write east=10.0.0.1:6379 east=10.0.0.2:6379 west=10.0.1.1:6379 ...
    python redis_shards.py read  east=10.0.0.1:6379 east=10.0.0.2:6379 west=10.0.1.1:6379 ...

Stop a server, or a whole zone, between the two: `read` still finds every key. For one copy of
each key, with every Redis command, use mobius.integrations.redis.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from mobius import Member, Ring
from mobius.typing import OrderedScheme

COPIES = 2
UNREACHABLE = (redis.ConnectionError, redis.TimeoutError)


class ReplicatedRedis:
    """One client for each member, and one pipeline for each member in a batch."""

    def __init__(self, ring: OrderedScheme) -> None:
        self.ring = ring
        # Another member has a copy, so asking that one is quicker than trying again.
        self.clients = {
            name: redis.Redis.from_url(
                f"redis://{name}", socket_timeout=5, retry=Retry(NoBackoff(), retries=0)
            )
            for name in self.ring
        }

    def set_many(self, values: Mapping[str, bytes]) -> None:
        """Write every copy of every key. Raise if a server is down, since it would go stale."""
        for member, keys in self._group_by_replica(values, slice(None)).items():
            pipeline = self.clients[member].pipeline(transaction=False)
            for key in keys:
                pipeline.set(key, values[key])
            pipeline.execute()

    def get_many(self, keys: list[str]) -> dict[str, bytes]:
        """Return the keys that some reachable replica has, asking each key's owner first."""
        found = self._read(self.ring.group(keys))
        for rank in range(1, COPIES):
            # Not group(exclude=...): the next member may be in the owner's zone, with no copy.
            missing = [key for key in keys if key not in found]
            found |= self._read(self._group_by_replica(missing, slice(rank, rank + 1)))
        return found

    def close(self) -> None:
        for client in self.clients.values():
            client.close()

    def _group_by_replica(self, keys: Iterable[str], ranks: slice) -> dict[str, list[str]]:
        batches = defaultdict(list)
        for key in keys:
            for member in self.ring.replicas(key, COPIES)[ranks]:
                batches[member].append(key)
        return batches

    def _read(self, batches: Mapping[str, list[str]]) -> dict[str, bytes]:
        found = {}
        for member, keys in batches.items():
            pipeline = self.clients[member].pipeline(transaction=False)
            for key in keys:
                pipeline.get(key)
            try:
                replies = zip(keys, pipeline.execute(), strict=True)
            except UNREACHABLE:
                print(f"{member} is down", file=sys.stderr)
            else:
                found.update({key: value for key, value in replies if value is not None})
        return found


def server(argument: str) -> Member:
    zone, address = argument.split("=")
    return Member(address, zone=zone)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["write", "read"])
    parser.add_argument("servers", nargs="+", type=server, metavar="ZONE=HOST:PORT")
    arguments = parser.parse_args()

    values = {f"mobius-example:{number}": b"value %d" % number for number in range(3000)}
    shards = ReplicatedRedis(Ring(arguments.servers))
    try:
        if arguments.action == "write":
            shards.set_many(values)
            print(f"wrote {len(values)} keys")
            return 0
        found = shards.get_many(list(values))
        print(f"read {len(found.items() & values.items())} of {len(values)} keys")
        return 0 if found == values else 1
    finally:
        shards.close()


if __name__ == "__main__":
    sys.exit(main())
