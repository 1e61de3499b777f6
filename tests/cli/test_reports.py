"""`balance`, `diff`, `failures` and `recommend`."""

import json
import os
import sys

import pytest
from support import KEYS, peak_memory

from mobius import Ring, analysis
from mobius._util import progress_bar
from mobius.cli import main

from .shared import RING, make_log, report_of


def test_reports_are_the_librarys(run):
    after = Ring({"a": 1, "b": 2, "c": 1, "d": 1})
    for command, result in {
        "balance --replicas 2": analysis.balance(RING, replicas=2),
        "balance --keys keys.txt": analysis.balance(RING, KEYS),
        "diff --add d": analysis.diff(RING, after),
        "diff --add d --keys keys.txt": analysis.diff(RING, after, KEYS),
        "failures": analysis.failures(RING),
        "failures --keys keys.txt": analysis.failures(RING, KEYS),
        "recommend --peak 1.2 --grow-to 9": analysis.recommend(RING, 1.2, grow_to=9),
    }.items():
        expected = f"{result}\n" if command.startswith("recommend") else report_of(result)
        assert run(f"{command} --ring ring.json") == expected
        assert (
            json.loads(run(f"{command} --ring ring.json --json")).items() > result.figures().items()
        )


@pytest.mark.parametrize("command", ["balance", "diff --add d", "failures"])
def test_a_report_names_its_class_and_layout(command, run):
    command = f"{command} --members a,b --layout pymemcache --samples 100"
    assert run(command).endswith("\nKeys are placed by a Rendezvous with layout pymemcache.\n")
    report = json.loads(run(f"{command} --json"))
    assert (report["class"], report["layout"]) == ("Rendezvous", "pymemcache")


def test_a_change_of_class_names_both(run):
    command = "diff --ring ring.json --to-ring map.json --samples 100"
    assert "xxh3, and afterwards by a SlotMap with layout crc32." in run(command)
    assert json.loads(run(f"{command} --json"))["to_class"] == "SlotMap"


def test_json_has_the_details(run):
    report = json.loads(
        run("balance --ring ring.json --keys - --sizes --json", b"x\t5\ny\tz\t1.5\nx\t2")
    )
    assert [(row["key"], row["load"]) for row in report["hottest"]] == [("x", 7), ("y\tz", 1.5)]
    worst = json.loads(run("failures --ring ring.json --json"))["failures"][0]
    assert worst["heirs"] == analysis.failures(RING).worst.heirs
    ranges = json.loads(run("diff --ring ring.json --remove b --ranges --json"))["ranges"]
    assert [int(row["last"]) for row in ranges] == analysis.diff(RING, Ring(["a", "c"])).ranges[
        "last"
    ]


def test_copies_drive_a_migration(run):
    after = Ring({"a": 1, "c": 1, "d": 1})
    holders = {key: set(RING.replicas(key, 2)) for key in KEYS}
    command = "diff --ring ring.json --remove b --add d --replicas 2 --keys keys.txt --copies"
    for key, source, target in map(str.split, run(command).splitlines()):
        holders[key].remove(source)
        holders[key].add(target)
    assert holders == {key: set(after.replicas(key, 2)) for key in KEYS}


@pytest.mark.parametrize("command", ["balance", "diff --add d", "failures", "recommend --peak 1.3"])
def test_plot(command, run, tmp_path):
    pytest.importorskip("matplotlib")
    run(f"{command} --ring ring.json --plot out.png")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("command", ["balance --keys keys.txt", "failures --probes 2", "recommend"])
def test_progress_shows_only_on_a_terminal(command, run, monkeypatch, capfd):
    monkeypatch.setattr(progress_bar, "QUIET_SECONDS", 0)
    quiet = run(f"{command} --count 3")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    main([*command.split(), "--count", "3"])
    out, err = capfd.readouterr()
    assert out == quiet
    assert err.startswith("\r[")
    assert err.endswith("  \r")


@pytest.mark.parametrize("command", ["balance --replicas 2", "diff --add d", "failures"])
def test_samples(command, run):
    assert "sampled over 500 keys" in run(f"{command} --count 3 --probes 2 --samples 500")


def test_failures_as_json_hold_one_row_at_a_time(monkeypatch):
    def memory(count):
        with open(os.devnull, "w") as stdout:
            monkeypatch.setattr(sys, "stdout", stdout)
            command = f"failures --count {count} --scheme rendezvous --json"
            return peak_memory(lambda: main(command.split()))

    assert memory(50) * 5 > memory(200)


def test_distinct_counts_and_lists_each_key_once(run):
    users, sizes = make_log(20_000)
    stdin = "".join(f"{user}\t{size}\n" for user, size in zip(users, sizes, strict=True)).encode()
    after = Ring({"a": 1, "b": 2, "c": 1, "d": 1})
    moving = {key: size for key, size in zip(users, sizes, strict=True) if after.get(key) == "d"}
    command = "diff --ring ring.json --add d --keys - --sizes --distinct"
    report = json.loads(run(f"{command} --json", stdin))
    assert (report["moved_rows"], report["moved_size"]) == (len(moving), sum(moving.values()))
    copies = run(f"{command} --copies", stdin)
    assert copies == "".join(f"{key}\t{RING.get(key)}\td\n" for key in moving)
