"""Runs mobius beside its peers in one process, and can write the results to results.md.

Each case's rows are kept under build/, so that a few cases can run again without the rest.
"""

import argparse
import dataclasses
import datetime
import functools
import gc
import json
import os
import platform
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

import page
from harness import Row

from mobius._native import CPU_PATH

FOLDER = Path(__file__).parent
KEPT = FOLDER.parent / "build" / "bench" / "rows.json"
# The page has these modules' sections in this order, and then those of any other module.
MODULE_ORDER = (
    "classes lookups slots changes growth columns fleets work layouts memcached_client laboratory "
    "command_line"
)
PEERS = (
    "fastring uhashring pymemcache jump-consistent-hash hashring tooz aiokafka kafka-python "
    "redis django-redis numpy polars pandas pyarrow"
)


class Case(NamedTuple):
    name: str
    """As module.function."""
    section: str
    rows: Callable[[], Iterable[Row]]

    def is_called(self, name: str) -> bool:
        return name in (self.name, *self.name.split("."))


class Outcome(NamedTuple):
    rows: list[Row]
    error: str | None
    machine: str
    seconds: float

    @property
    def is_good(self) -> bool:
        return not self.error and not any(row.falls_short for row in self.rows)


def cases_of(module: str, free_threaded: str | None) -> list[Case]:
    """Return what a module lists in its `SECTIONS`. If it cannot be imported, one case says why."""
    try:
        found = import_module(module)
    except Exception:
        return [Case(f"{module}.import", module, functools.partial(import_module, module))]
    sections = getattr(found, "SECTIONS", {})
    cases = [
        Case(f"{module}.{function.__name__}", title, function)
        for title, functions in sections.items()
        for function in functions
    ]
    if module == "fleets" and free_threaded:
        threads = functools.partial(found.free_threads, free_threaded)
        cases.append(Case("fleets.free_threads", cases[-1].section, threads))
    return cases


def all_cases(free_threaded: str | None) -> list[Case]:
    present = sorted(path.stem for path in FOLDER.glob("*.py"))
    modules = dict.fromkeys(name for name in MODULE_ORDER.split() + present if name in present)
    return [case for module in modules for case in cases_of(module, free_threaded)]


@functools.cache
def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = {each.name.lower().replace("_", "-"): each.version for each in distributions()}
    return (
        f"Measured on {datetime.date.today()}: {model[1] if model else platform.machine()}, "
        f"{os.cpu_count()} CPUs, `{CPU_PATH}` path, CPython {platform.python_version()}, "
        + ", ".join(f"{peer} {versions[peer]}" for peer in PEERS.split() if peer in versions)
        + "."
    )


def measure(case: Case) -> Outcome:
    """Run a case and print its rows. An error ends this case alone."""
    print(f"\n{case.name}", flush=True)
    gc.collect()
    rows, error, start = [], None, time.perf_counter()
    try:
        for row in case.rows():
            rows.append(row)
            print(page.line(page.cells(row)), flush=True)
    except (Exception, SystemExit) as raised:
        traceback.print_exc()
        error = repr(raised)
    return Outcome(rows, error, machine(), time.perf_counter() - start)


def load_outcomes() -> dict[str, Outcome]:
    kept = json.loads(KEPT.read_text("utf-8")) if KEPT.exists() else {}
    return {
        name: Outcome([Row(**row) for row in rows], *rest) for name, (rows, *rest) in kept.items()
    }


def save_outcomes(outcomes: dict[str, Outcome]) -> None:
    def plain(value: object) -> object:
        """A figure may be one of NumPy's numbers."""
        return dataclasses.asdict(value) if isinstance(value, Row) else value.item()

    KEPT.parent.mkdir(parents=True, exist_ok=True)
    draft = KEPT.with_suffix(".new")
    draft.write_text(json.dumps(outcomes, default=plain, indent=1), "utf-8")
    draft.replace(KEPT)


def write_page(cases: list[Case], outcomes: dict[str, Outcome]) -> None:
    sections: dict[str, list[Row]] = {}
    for case in cases:
        outcome = outcomes[case.name]
        sections.setdefault(case.section, []).extend([] if outcome.error else outcome.rows)
    notes = list(dict.fromkeys(outcomes[case.name].machine for case in cases))
    if failed := [f"`{case.name}`" for case in cases if outcomes[case.name].error]:
        notes.append(f"These cases failed, so their rows are missing: {', '.join(failed)}.")
    page.write(sections, notes)


def summarize(outcomes: dict[str, Outcome]) -> None:
    slowest = sorted(outcomes, key=lambda name: -outcomes[name].seconds)[:5]
    total = sum(outcome.seconds for outcome in outcomes.values())
    times = ", ".join(f"{name} {outcomes[name].seconds:.0f} s" for name in slowest)
    print(f"\n{len(outcomes)} cases took {total:.0f} s. The slowest: {times}")
    missed = [(name, row) for name, its in outcomes.items() for row in its.rows if row.falls_short]
    print(f"{len(missed)} floors missed")
    for name, row in missed:
        print(f"  {name} {page.line(page.cells(row))}")
    for name, outcome in outcomes.items():
        if outcome.error:
            print(f"{name} failed: {outcome.error}")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group().add_argument
    choice("cases", nargs="*", default=[], help="run only these functions or modules")
    choice("--again", action="store_true", help="run what failed, missed a floor or has not run")
    choice("--kept", action="store_true", help="run nothing, and use the rows that are kept")
    parser.add_argument(
        "--write", action="store_true", help="then rewrite results.md and docs/performance.md"
    )
    parser.add_argument("--free-threaded", metavar="PYTHON", help="one that has mobius installed")
    options = parser.parse_args(arguments)

    cases = all_cases(options.free_threaded)
    for name in options.cases:
        if not any(case.is_called(name) for case in cases):
            parser.error(f"no case is called {name}: choose from {' '.join(c.name for c in cases)}")
    outcomes = load_outcomes() if options.cases or options.again or options.kept else {}
    if options.cases:
        chosen = [case for case in cases if any(map(case.is_called, options.cases))]
    else:
        good = {name for name, outcome in outcomes.items() if outcome.is_good}
        chosen = [] if options.kept else [case for case in cases if case.name not in good]

    print(machine())
    for case in chosen:
        outcomes[case.name] = measure(case)
        save_outcomes(outcomes)

    reported = chosen if options.cases and not options.write else cases
    found = {case.name: outcomes[case.name] for case in reported if case.name in outcomes}
    summarize(found)
    if options.write:
        if missing := len(cases) - len(found):
            print(f"The page is unchanged, since {missing} cases have not run: use --again")
            return 1
        write_page(cases, outcomes)
    return int(any(outcome.error for outcome in found.values()))


if __name__ == "__main__":
    sys.exit(main())
