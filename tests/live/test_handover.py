"""The handover example, as processes that join, leave, are killed and are paused."""

import itertools
import json
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest

pytest.importorskip("redis")

EXAMPLE = Path(__file__).parents[2] / "examples" / "handover.py"
PARTITIONS = 64
LEASE_SECONDS = 1
PATIENCE_SECONDS = 60  # it takes about one lease, but the machine may be busy


class Group:
    def __init__(self, loopback, folder):
        self.running, self.logs = [], {}
        self._loopback, self._folder = loopback, folder
        self._url = f"redis://{loopback.redis().address.name}"

    def join(self):
        path = self._folder / f"{len(self.logs)}.log"
        options = ["--partitions", str(PARTITIONS), "--lease", str(LEASE_SECONDS)]
        with path.open("w") as log:
            worker = subprocess.Popen([sys.executable, EXAMPLE, self._url, *options], stdout=log)
        self._loopback.enter_context(worker)
        self._loopback.callback(worker.kill)
        self.logs[worker] = path
        self.running.append(worker)

    def stop_oldest(self, how):
        worker = self.running.pop(0)
        worker.send_signal(how)
        return worker

    def lines_of(self, worker):
        return self.logs[worker].read_text().split("\n")[:-1]  # the last may be half written

    def wait_until_level(self):
        """Wait until the running workers have every partition, in equal shares."""
        start = time.monotonic()
        while time.monotonic() < start + PATIENCE_SECONDS:
            assert all(worker.poll() is None for worker in self.running)
            last = [json.loads(line) for w in self.running for line in self.lines_of(w)[-1:]]
            shares = [report["owned"] for report in last if report["time"] > start]
            counts = sorted(map(len, shares))
            is_whole = len(shares) == len(self.running) and len(set().union(*shares)) == PARTITIONS
            if is_whole and counts[-1] - counts[0] <= 1:
                return
            time.sleep(0.05)
        pytest.fail(f"the workers still have {counts} partitions")

    def tenures(self):
        """For each partition: when each owner first and last had it, and by which plan."""
        times = defaultdict(lambda: defaultdict(list))
        for worker in self.logs:
            for report in map(json.loads, self.lines_of(worker)):
                for partition, number in report["owned"].items():
                    times[partition][worker, number].append(report["time"])
        return [
            sorted((min(seen), max(seen), number) for (_, number), seen in by_owner.items())
            for by_owner in times.values()
        ]


def test_no_partition_ever_has_two_owners_and_each_soon_has_one_again(loopback, tmp_path):
    group = Group(loopback, tmp_path)
    for newcomers in (1, 3):
        for _ in range(newcomers):
            group.join()
        group.wait_until_level()

    leaver = group.stop_oldest(signal.SIGTERM)
    group.wait_until_level()
    assert leaver.wait(PATIENCE_SECONDS) == 0

    group.stop_oldest(signal.SIGKILL)
    group.join()
    group.wait_until_level()

    paused = group.stop_oldest(signal.SIGSTOP)
    group.wait_until_level()
    paused.send_signal(signal.SIGCONT)
    group.running.append(paused)
    group.wait_until_level()

    tenures = group.tenures()
    assert len(tenures) == PARTITIONS
    for of_partition in tenures:
        assert len(of_partition) >= 2
        for (_, end, number), (start, _, next_number) in itertools.pairwise(of_partition):
            assert end < start
            assert number < next_number
