"""The `mobius` command, run as a process beside the scripts that it replaces."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import Row, Timer, race, timed
from inputs import names

ROWS = 10_000_000
USERS = 1_000_000
MEMBERS = ",".join(names(100))
MOST_MEGABYTES = 300
MOBIUS = [sys.executable, "-m", "mobius"]

FASTRING_SCRIPT = """
import sys, fastring
ring = fastring.HashRing()
for name in sys.argv[1].split(","):
    ring.add_node(name)
while lines := sys.stdin.readlines(1 << 16):
    keys = [line.rstrip("\\n") for line in lines]
    sys.stdout.write("".join([f"{k}\\t{m}\\n" for k, m in zip(keys, ring.get_node_batch(keys))]))
"""

POLARS_SCRIPT = """
import sys, polars as pl
path = sys.argv[1]
if path.endswith(".ndjson"):
    log = pl.scan_ndjson(path).select("user", "bytes").collect()
else:
    read = pl.read_csv if path.endswith(".csv") else pl.read_parquet
    log = read(path, columns=["user", "bytes"])
print(log.group_by(pl.col("user").hash() % 100).agg(pl.col("bytes").sum()))
print(log.group_by("user").agg(pl.col("bytes").sum()).top_k(10, by="bytes"))
"""

# A child's peak starts at its parent's, so a small process in between does the measuring.
PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def make_log(rows: int) -> pl.DataFrame:
    """Requests by a million users. The user of rank n makes about 1/n as many as the first."""
    generator = np.random.default_rng(0)
    columns = {
        "time": 1_700_000_000 + np.arange(rows) // 100,
        "user": (USERS ** generator.random(rows)).astype(np.int64),
        "bytes": generator.integers(100, 100_000, rows),
    }
    return pl.DataFrame(columns).with_columns(user="user:" + pl.col("user").cast(pl.String))


def running(command: list[str], stdin: str | Path = os.devnull) -> Timer:
    code = "with open(stdin) as lines: run(command, stdin=lines, stdout=DEVNULL, check=True)"
    return timed(code, run=subprocess.run, DEVNULL=subprocess.DEVNULL, stdin=stdin, command=command)


def peak_megabytes(command: list[str]) -> float:
    return int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT, *command])) / 1024


def get_lines() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "keys.txt")
        path.write_text("".join(f"user:{number}\n" for number in range(USERS)) * (ROWS // USERS))
        ours = running([*MOBIUS, "get", "--members", MEMBERS], path)
        theirs = running([sys.executable, "-c", FASTRING_SCRIPT, MEMBERS], path)
        yield race("`mobius get`, 10 million lines", 100, ours, "a script over fastring", theirs, 3)


def balance_table(kind: str, polars_name: str, floor: float) -> Iterator[Row]:
    log = make_log(ROWS)
    balance = [*MOBIUS, "balance", "--members", MEMBERS, "--key-column=user", "--size-column=bytes"]
    with tempfile.TemporaryDirectory() as folder:
        whole, part = (f"{folder}/{name}.{polars_name}" for name in ("whole", "part"))
        for rows, path in (log, whole), (log.head(ROWS // 5), part):
            getattr(rows, f"write_{polars_name}")(path)
        call = f"`mobius balance`, 10 million rows of {kind}"
        ours, script = [*balance, "--keys", whole], [sys.executable, "-c", POLARS_SCRIPT, whole]
        yield race(call, 100, running(ours), "a Polars script", running(script), floor)
        memory, call = peak_megabytes(ours), f"{call}: memory"
        smaller = peak_megabytes([*balance, "--keys", part])
        yield Row(call, 100, memory, "our limit", MOST_MEGABYTES, 1, "MB")
        yield Row(call, 100, memory, "ours on 2 million", smaller, 0.8, "MB")
        yield Row(call, 100, memory, "a Polars script", peak_megabytes(script), unit="MB")


def balance_csv() -> Iterator[Row]:
    return balance_table("CSV", "csv", 1.5)


def balance_parquet() -> Iterator[Row]:
    return balance_table("Parquet", "parquet", 1.5)


def balance_json_lines() -> Iterator[Row]:
    return balance_table("JSON Lines", "ndjson", 1)


SECTIONS = {"The command line": [get_lines, balance_csv, balance_parquet, balance_json_lines]}
