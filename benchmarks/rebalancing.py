"""Levelling a SlotMap, and the memory that a log's distinct keys take."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl
from command_line import MOBIUS, ROWS, make_log, peak_megabytes, running
from harness import Row, race, timed
from inputs import names

from mobius import SlotMap

MEMBERS = 16
PEER = "Polars, only grouping by key"

DISTINCT_SCRIPT = """
import sys, polars as pl
log = pl.read_parquet(sys.argv[1], columns=["user", "bytes"])
print(log.group_by("user").agg(pl.col("bytes").last(), total=pl.col("bytes").sum()).height)
"""


def levelling() -> Iterator[Row]:
    """No peer does this, so the yardstick is building a map with the same table."""
    for slots in (2**14, 2**24):
        table = SlotMap(names(MEMBERS)).split(slots // MEMBERS)
        loads = np.random.default_rng(0).pareto(1.1, slots)
        given = {"table": table, "grown": names(MEMBERS + 1), "loads": loads}
        rebuilding = timed("table.split(1)", table=table)
        calls = {"count": "grown", "load": "table.members, sizes=loads"}
        for kind, arguments in calls.items():
            ours = timed(f"table.rebalanced({arguments})", **given)
            call = f"`rebalanced` by {kind}, {slots:,} slots"
            yield race(call, MEMBERS, ours, "our `split(1)`", rebuilding)


@contextmanager
def commands_on(log: pl.DataFrame) -> Iterator[tuple[dict[str, list[str]], list[str]]]:
    """Yield our commands by name, and a script that only groups the log by key."""
    fleet = [f"--count={MEMBERS}", "--layout=crc32", "--split=1009", "--add=1"]
    with tempfile.TemporaryDirectory() as folder:
        log.write_parquet(path := f"{folder}/log.parquet")
        given = [*fleet, "--keys", path, "--key-column=user", "--size-column=bytes"]
        ours = {name: [*MOBIUS, *name.split(), *given] for name in ("rebalance", "diff --distinct")}
        yield ours, [sys.executable, "-c", DISTINCT_SCRIPT, path]


def rebalance_command() -> Iterator[Row]:
    with commands_on(make_log(ROWS)) as (ours, script):
        call = "`mobius rebalance`, 10 million rows"
        yield race(call, MEMBERS, running(ours["rebalance"]), PEER, running(script))
        memory = peak_megabytes(ours["rebalance"])
        yield Row(f"{call}: memory", MEMBERS, memory, PEER, peak_megabytes(script), unit="MB")


def distinct_keys() -> Iterator[Row]:
    log = make_log(ROWS).with_columns(user="user:" + pl.int_range(ROWS).cast(pl.String))
    with commands_on(log) as (ours, script):
        theirs = peak_megabytes(script)
        for name, command in ours.items():
            call = f"`mobius {name}`, 10 million distinct keys: memory"
            yield Row(call, MEMBERS, peak_megabytes(command), PEER, theirs, unit="MB")


SECTIONS = {"Rebalancing": [levelling, rebalance_command, distinct_keys]}
