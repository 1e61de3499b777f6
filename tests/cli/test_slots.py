"""Slot rings, slot maps and the integer layouts, and `rebalance`."""

import json
import random
import zlib
from collections import Counter
from pathlib import Path

import pytest
from support import KEYS, names

from mobius import Jump, Member, Ring, SlotMap, SlotRing, analysis

from .shared import make_log


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--members a,b=2 --scheme slot-ring", lambda: SlotRing({"a": 1, "b": 2})),
        ("--members a,b --slots 256 --seed 3", lambda: SlotRing(["a", "b"], slots=256, seed=3)),
        ("--members a,b,a --layout kafka", lambda: SlotMap(["a", "b", "a"], layout="kafka")),
        (
            "--members a,b --scheme jump --layout integer",
            lambda: Jump(["a", "b"], layout="integer"),
        ),
        (
            "--members a=2,a,b --scheme slot-map --hash-tag {} --zone x=b",
            lambda: SlotMap([Member("a", weight=2)] * 2 + [Member("b", zone="x")], hash_tag="{}"),
        ),
        (
            "--members a,b=3 --layout crc32 --slots 8",
            lambda: SlotMap(["a"] * 2 + [Member("b", weight=3)] * 6, layout="crc32"),
        ),
        (
            "--members a,b --layout redis-cluster",
            lambda: SlotMap(["a"] * 8192 + ["b"] * 8192, layout="redis-cluster"),
        ),
        ("--members a,b --layout md5 --replace a=c", lambda: SlotMap(["c", "b"], layout="md5")),
        (
            "--members a,b --layout crc32 --split 7 --remove a --add c,d",
            lambda: SlotMap(["a", "b"], layout="crc32").split(7).rebalanced(["b", "c", "d"]),
        ),
    ],
)
def test_new(arguments, expected, run):
    assert type(expected()).from_json(run(f"new {arguments}")) == expected()


def test_slot_prints_the_slot_and_its_owner(run):
    slots = [zlib.crc32(key.encode()) % 2 for key in KEYS]
    printed = run("slot --ring map.json --keys keys.txt").splitlines()
    assert printed == [f"{key}\t{at}\tmember-{at + 1}" for key, at in zip(KEYS, slots, strict=True)]
    record = json.loads(run("slot --count 5 --scheme slot-map --layout integer --json 42"))
    assert record == {"key": "42", "slot": 2, "member": "member-3"}


@pytest.mark.parametrize(
    "ring",
    [
        "--slots 1024",
        "--scheme slot-map --slots 64",
        "--scheme slot-map --layout integer --slots 64",
        "--scheme jump --layout integer",
    ],
)
def test_the_subcommands_agree_on_the_owners(ring, run):
    ring, stdin = f"--count 4 {ring}", "\n".join(map(str, range(500))).encode()
    before = dict(map(str.split, run(f"get {ring}", stdin).splitlines()))
    assert [line.split()[2] for line in run(f"slot {ring}", stdin).splitlines()] == [
        *before.values()
    ]
    report = json.loads(run(f"balance {ring} --keys - --json", stdin))
    assert {row["member"]: row["load"] for row in report["members"]} == Counter(before.values())
    run(f"new {ring} --add 1 -o next.json")
    copies = run(f"diff {ring} --add 1 --keys - --copies", stdin)
    before.update((key, target) for key, _, target in map(str.split, copies.splitlines()))
    assert before == dict(map(str.split, run("get --ring next.json", stdin).splitlines()))
    assert json.loads(run(f"diff {ring} --add 1 --json"))["moved"] == pytest.approx(0.2, abs=0.04)


def test_diff_lists_the_slots_that_move(run):
    old, new = (
        SlotRing(members, slots=256).slot_owners() for members in (["a", "b"], ["a", "b", "c"])
    )
    moves = [(at, old[at], new[at]) for at in range(256) if old[at] != new[at]]
    command = "diff --members a,b --slots 256 --add c --moved-slots"
    assert run(command) == "".join(f"{at}\t{a}\t{b}\n" for at, a, b in moves)
    assert [tuple(row.values()) for row in json.loads(run(f"{command} --json"))["slots"]] == moves


def test_rebalance_to_new_members(run):
    report = json.loads(run("rebalance --ring map.json --split 9 --add 1 -o next.json --json"))
    assert (report["slots"], report["moved_slots"]) == (18, 6)
    assert report["peak"] == pytest.approx(1)
    assert Path("next.json").read_text() == run("new --ring map.json --split 9 --add 1")
    assert "6 of 18 slots move" in run("rebalance --ring map.json --split 9 --add 1")


@pytest.mark.parametrize("ring", ["--layout crc32 --split 101", "--slots 1024"])
def test_rebalance_on_traffic_reports_what_really_moves(ring, run):
    users, sizes = make_log(5000)
    Path("log").write_text("".join(f"{u}\t{s}\n" for u, s in zip(users, sizes, strict=True)))
    run(f"new --count 4 {ring} -o before.json")
    report = json.loads(run("rebalance --ring before.json --keys log --sizes -o after.json --json"))
    old, new = (
        dict(map(str.split, run(f"get --ring {name}.json --keys log --sizes").splitlines()))
        for name in ("before", "after")
    )
    last_sizes = dict(zip(users, sizes, strict=True))
    assert report["moved_size"] == sum(
        size for key, size in last_sizes.items() if old[key] != new[key]
    )
    for owners, peak in ((old, "peak_before"), (new, "peak")):
        loads = Counter()
        for user, size in zip(users, sizes, strict=True):
            loads[owners[user]] += size
        assert report[peak] == pytest.approx(4 * max(loads.values()) / sum(sizes))
    assert report["peak"] < 1.03 < 1.1 < report["peak_before"]


def test_rebalance_says_what_keeps_the_peak_high(run):
    command = "rebalance --ring map.json --keys log --sizes"
    Path("log").write_text("".join(f"{key}\t{1 + zlib.crc32(key.encode()) % 2}\n" for key in KEYS))
    assert "try a larger --split" in run(command)
    assert run(f"{command} --split 1009").startswith("peak 1.333 now, 1.0")
    assert "--split" not in run(f"{command} --split 1009")
    Path("log").write_text("".join(f"{key}\t1\n" for key in KEYS) + "hot\t6000")
    assert "The hottest key alone keeps it at 1.500" in run(f"{command} --split 101")


def test_a_newcomer_gets_its_share_of_keys_that_the_log_lacks(run):
    rebalance = "rebalance --ring map.json --split 5003 --add 1 --keys few.txt -o -"
    Path("few.txt").write_text("".join(f"user:{number}\n" for number in range(60)))
    after = SlotMap.from_json(run(rebalance))
    assert analysis.balance(after).trough > 0.99
    assert analysis.balance(after, Path("few.txt").read_text().split()).peak == pytest.approx(1)


def write_log(users):
    Path("log").write_text("".join(f"{user}\n" for user in users))


def popular(seed, rows, name="user"):
    draw = random.Random(seed)
    return [f"{name}:{int(2000 * draw.random() ** 4)}" for _ in range(rows)]


LEVEL = "rebalance --layout crc32 --count 4 --split 101"


@pytest.mark.parametrize("rows", [3001, 300_000])
def test_the_held_out_peak_is_of_the_last_third_of_a_pipe(rows, run):
    users, cut = popular(0, rows), 2 * rows // 3
    report = json.loads(run(f"{LEVEL} --keys - --json", "\n".join(users).encode()))
    before = SlotMap([f"member-{number}" for number in range(1, 5)], layout="crc32")
    fitted = before.split(101).rebalanced(list(before), users[:cut])
    loads = [Counter(table.get_many(users[cut:])) for table in (before, fitted)]
    peaks = [4 * max(counts.values()) / (rows - cut) for counts in loads]
    assert report["held_out"] == pytest.approx({"before": peaks[0], "after": peaks[1]})
    assert (report["worth_fitting"], report["warning"]) == (True, None)
    after = before.split(101).rebalanced(list(before), users)
    assert analysis.diff(before, after, users, distinct=True).figures().items() <= report.items()


def test_rebalance_says_when_the_move_is_not_worth_making(run):
    write_log(popular(0, 6000))
    assert "not worth" not in run(f"{LEVEL} --keys log")
    # The hot keys of the last third were cold before.
    write_log(popular(0, 4000) + popular(0, 2000, "late"))
    report = json.loads(run(f"{LEVEL} --keys log --json"))
    assert report["peak"] <= 1.02 < 1.2 < report["held_out"]["after"]
    assert report["worth_fitting"] is False
    first, _, verdict, *_ = run(f"{LEVEL} --keys log").splitlines()
    assert first.startswith("peak {before:.3f} now, {after:.3f}".format(**report["held_out"]))
    assert "This move is not worth making" in verdict


@pytest.mark.parametrize("text", ["a\t1\nb\t2\nc\t4", "a\t0\na\t0\nb\t1", "a\t1\na\t1\nb\t0"])
def test_nothing_is_held_out_without_repeats_and_traffic_in_both_parts(text, run):
    report = json.loads(run(f"{LEVEL} --keys - --sizes --json", text.encode()))
    assert (report["held_out"], report["worth_fitting"]) == (None, None)


def test_rebalance_from_a_ring_of_another_class(run):
    users = popular(0, 3000)
    write_log(users)
    run("new --count 4 --scheme slot-map --slots 512 -o slots.json")
    report = json.loads(
        run("rebalance --count 3 --to-ring slots.json --keys log -o next.json --json")
    )
    before = Ring([f"member-{number}" for number in range(1, 4)])
    after = SlotMap.from_json(Path("next.json").read_text())
    assert report["moved_rows"] == sum(before.get(key) != after.get(key) for key in set(users))
    assert report["held_out"]["before"] == analysis.balance(before, users[2000:]).peak


def test_rebalance_says_what_a_slot_ring_gives_up(run):
    assert "turns a SlotRing into a SlotMap" in run("rebalance --count 3 --slots 256")
    report = json.loads(run("rebalance --count 3 --slots 256 --json"))
    assert (report["class"], report["to_class"]) == ("SlotRing", "SlotMap")
    assert "replicas" in report["warning"]
    assert "turns a" not in run(LEVEL)


def test_a_slot_ring_keeps_members_that_won_no_slot(run):
    ring = SlotRing(names(250), slots=256)
    assert 0 in ring.shares().values()
    Path("unlucky.json").write_text(ring.to_json())
    run("rebalance --ring unlucky.json -o next.json")
    assert set(SlotMap.from_json(Path("next.json").read_text()).slot_owners()) == set(ring)
