"""Levelling a SlotMap, and the memory that a log's distinct keys take."""

import sys
import tempfile
from collections.abc import Iterator

import numpy as np
import polars as pl
from command_line import MOBIUS, ROWS, make_log, peak_megabytes, running
from harness import Row, race, timed
from inputs import names

from mobius import SlotMap

MEMBERS = 16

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


def distinct_keys() -> Iterator[Row]:
    skewed = make_log(ROWS)
    logs = {
        "skewed": skewed,
        "all distinct": skewed.with_columns(user="user:" + pl.int_range(ROWS).cast(pl.String)),
    }
    fleet = [f"--count={MEMBERS}", "--layout=crc32", "--split=1009", "--add=1"]
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/log.parquet"
        keys = ["--keys", path, "--key-column=user", "--size-column=bytes"]
        script = [sys.executable, "-c", DISTINCT_SCRIPT, path]
        for title, log in logs.items():
            log.write_parquet(path)
            theirs = peak_megabytes(script)
            for command in "rebalance", "diff --distinct":
                ours = [*MOBIUS, *command.split(), *fleet, *keys]
                call = f"`mobius {command}`, 10 million rows, {title}"
                peer = "Polars, grouping by key"
                yield Row(f"{call}: memory", MEMBERS, peak_megabytes(ours), peer, theirs, unit="MB")
                if title == "skewed" and command == "rebalance":
                    yield race(call, MEMBERS, running(ours), peer, running(script))


SECTIONS = {"Rebalancing": [levelling, distinct_keys]}
