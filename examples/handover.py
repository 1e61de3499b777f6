"""A worker that shares partitions with others through Redis. Start and stop as many as you like.

    python examples/handover.py redis://localhost:6379

Redis has a heartbeat for each worker, and one record with a numbered plan and the partitions that
each worker holds. Any worker may change the record, by compare-and-swap. A worker takes a partition
only when the plan gives it that partition and no live worker holds it. docs/work.md says what this
assumes about pauses.
"""

import argparse
import contextlib
import json
import signal
import time
import uuid
from collections.abc import Iterable
from typing import Any

import redis

from mobius import Ring, distribute

RECORD = "mobius-example:plan"
HEARTBEAT = "mobius-example:alive:"


class Worker:
    """Call `step` several times in each lease. Between steps, work on what `owned` gives."""

    def __init__(self, client: redis.Redis, partitions: Iterable[str], lease: float) -> None:
        self.name = ""
        self._client = client
        self._partitions = list(partitions)
        self._lease = lease
        self._owned: dict[str, int] = {}
        self._safe_until = 0.0

    def owned(self) -> dict[str, int]:
        """Each partition that may be worked on now, with the number of the plan that gave it.

        Ask before each piece of work. A later owner always has a higher number, so a store that
        refuses lower numbers is safe even from a worker that was paused in the middle of a piece.
        """
        return dict(self._owned) if time.monotonic() < self._safe_until else {}

    def step(self) -> None:
        self._beat()
        # If another worker changed the record first, the next step will read that.
        with contextlib.suppress(redis.WatchError):
            self._follow_plan()

    def leave(self) -> None:
        """Give everything up, so that the others need not wait for the lease to end."""
        self._owned = {}
        self._client.delete(HEARTBEAT + self.name)

    def _beat(self) -> None:
        sent = time.monotonic()
        milliseconds = round(1000 * self._lease)
        if not self._client.set(HEARTBEAT + self.name, 1, px=milliseconds, xx=True):
            # The others may have seen us dead, so that name must never come back to life.
            self._owned = {}
            self.name = uuid.uuid4().hex
            self._client.set(HEARTBEAT + self.name, 1, px=milliseconds)
        # The other half of the lease is for finishing the last piece of work.
        self._safe_until = sent + self._lease / 2

    def _follow_plan(self) -> None:
        with self._client.pipeline() as swap:
            swap.watch(RECORD)
            stored: Any = swap.get(RECORD)
            old = json.loads(stored) if stored else {"number": 0, "plan": {}, "held": {}}
            others = [name for name in old["plan"] if name != self.name]
            beats: Any = swap.mget([HEARTBEAT + name for name in others]) if others else []
            alive = [name for name, beat in zip(others, beats, strict=True) if beat]

            plan = distribute(Ring([self.name, *alive]), self._partitions, previous=old["plan"])
            number = old["number"] + (plan != old["plan"])
            held = {name: old["held"].get(name, []) for name in alive}
            taken = set().union(*held.values())
            mine = held[self.name] = [key for key in plan[self.name] if key not in taken]

            # Give up before the others can hear of it, and take only once they have.
            self._owned = {key: self._owned[key] for key in mine if key in self._owned}
            new = {"number": number, "plan": plan, "held": held}
            if new != old:
                swap.multi()
                swap.set(RECORD, json.dumps(new))
                swap.execute()
            self._owned = {key: self._owned.get(key, number) for key in mine}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("url", help="of the Redis server")
    parser.add_argument("--partitions", type=int, default=12, help="the same for every worker")
    parser.add_argument("--lease", type=float, default=10, help="seconds until a worker is dead")
    arguments = parser.parse_args()

    client = redis.Redis.from_url(arguments.url, socket_timeout=arguments.lease)
    partitions = [f"events:{number}" for number in range(arguments.partitions)]
    worker = Worker(client, partitions, arguments.lease)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while True:
            worker.step()
            for _ in range(4):  # real work goes here, and this only says what it would work on
                print(json.dumps({"time": time.monotonic(), "owned": worker.owned()}), flush=True)
                time.sleep(arguments.lease / 50)
    except KeyboardInterrupt:
        client.connection_pool.disconnect()  # the signal may have cut a command short
        worker.leave()


if __name__ == "__main__":
    main()
