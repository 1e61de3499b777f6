"""`distribute` and its plan files."""

import json
from collections import Counter
from pathlib import Path

import pytest

from mobius import distribute

from .shared import RING


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


def plan():
    return json.loads(Path("plan.json").read_text())


def test_keys_come_as_arguments_a_count_or_lines(run):
    expected = distribute(RING, range(12))
    printed = run("distribute --ring ring.json --key-count 12")
    assert {(int(key), member) for key, member in rows(printed)} == {
        (key, member) for member, keys in expected.items() for key in keys
    }
    keys = list(map(str, range(12)))
    assert run(f"distribute --ring ring.json {' '.join(keys)}") == printed
    assert run("distribute --ring ring.json", "\n".join(keys).encode()) == printed


def test_the_order_of_the_arguments_does_not_change_the_file(run):
    assert run("distribute --members a,b x y z -o -") == run("distribute --members b,a z x y -o -")


@pytest.mark.parametrize("change", ["--count 19", "--count 20 --exclude member-20"])
def test_one_key_moves_when_one_of_twenty_workers_dies(change, run):
    before = dict(rows(run("distribute --count 20 --key-count 20 -o plan.json")))
    [[key, source, target]] = rows(run(f"distribute {change} --previous plan.json -o plan.json"))
    assert before[key] == source == "member-20"
    assert key in plan()["members"][target]
    assert run(f"distribute {change} --previous plan.json") == ""


def test_the_moves_turn_the_old_plan_into_the_new(run):
    run("distribute --members a,b,c,d --key-count 30 --replicas 2 -o plan.json")
    held = {(key, member) for member, keys in plan()["members"].items() for key in keys}
    stdin = "\n".join(map(str, range(5, 40))).encode()
    command = "distribute --members a,b,c,e --previous plan.json --keys - --json -o plan.json"
    for move in map(json.loads, run(command, stdin).splitlines()):
        if move["source"]:
            held.remove((move["key"], move["source"]))
        if move["target"]:
            held.add((move["key"], move["target"]))
    assert held == {(key, member) for member, keys in plan()["members"].items() for key in keys}
    assert len(held) == 70


def test_a_plan_keeps_its_sizes(run):
    sizes = {f"job-{number}": number % 17 + 0.5 for number in range(200)}
    stdin = "".join(f"{key}\t{size}\n" for key, size in sizes.items()).encode()
    run("distribute --count 3 --sizes -o plan.json", stdin)
    run("distribute --count 4 --previous plan.json -o plan.json")
    loads = [sum(map(sizes.get, keys)) for keys in plan()["members"].values()]
    assert plan()["sizes"] == sizes
    assert max(loads) < 1.02 * sum(loads) / 4


FORMAT_1 = '{"format": 1, "kind": "plan", "replicas": 1, "members": {"a": ["x"], "b": ["y"]}}\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_format_1_is_read_and_written(encoding, run):
    Path("plan.json").write_text(FORMAT_1, encoding)
    assert run("distribute --members a,b --previous plan.json -o -") == FORMAT_1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3', "upgrade mobius-ring"),
        ('"format": 1', '"format": "1"', "'format' must be 1 or 2"),
        ('"format": 1', '"format": 0', "'format' must be 1"),
        ('"plan"', '"ring"', "not a plan"),
        ("}}", "}", "not valid JSON"),
        ('"replicas": 1', '"replicas": 0', "'replicas' must be"),
        ('"replicas"', '"copies": 1, "replicas"', "unknown field 'copies'"),
        ('"b"', '"a"', "given twice"),
        ('["x"]', '"x"', "array of strings"),
        ('["x"]', '["x", "x"]', "a key twice"),
        ("}}", '}, "sizes": {"x": 1}}', "each key must have one size"),
        ("}}", '}, "sizes": {"x": 1, "y": "2"}}', "object of numbers"),
    ],
)
def test_a_damaged_plan_is_refused(old, new, message, run):
    Path("plan.json").write_text(FORMAT_1.replace(old, new))
    error = run("distribute --members a,b --previous plan.json", status=1)
    assert error.startswith("mobius: error: plan.json: ")
    assert message in error


TOPICS = [f"{topic}:{number}" for topic in ("big", "eu:small", "tiny") for number in range(6)]


def counts_by_topic():
    return {
        count
        for keys in plan()["members"].values()
        for count in Counter(key.rpartition(":")[0] for key in keys).values()
    }


def test_topics_are_spread_by_a_column_or_a_prefix_and_stay_so(run):
    table = "topic,partition\n" + "\n".join(",".join(key.rsplit(":", 1)) for key in TOPICS)
    Path("topics.csv").write_text(table)
    columns = "--keys topics.csv --key-column topic --key-column partition --spread-by topic"
    by_column = run(f"distribute --members a,b,c {columns} -o plan.json")
    assert run(f"distribute --members a,b,c --spread-by-prefix : {' '.join(TOPICS)}") == by_column
    assert (plan()["format"], counts_by_topic()) == (2, {2})
    moves = rows(run("distribute --members a,b --previous plan.json -o plan.json"))
    assert ([source for _, source, _ in moves], counts_by_topic()) == (["c"] * 6, {3})


def test_leaders_come_first_and_change_only_with_their_member(run):
    printed = rows(run("distribute --count 4 --key-count 12 --replicas 2 --leaders -o plan.json"))
    before = plan()
    assert all(key in before["leaders"][first] for key, first, _ in printed)
    assert [len(keys) for keys in before["leaders"].values()] == [3] * 4
    assert run("distribute --count 4 --previous plan.json") == ""
    changes = run("distribute --count 3 --previous plan.json -o plan.json --json").splitlines()
    new = {
        change["key"]: change["leader"] for change in map(json.loads, changes) if "leader" in change
    }
    assert new.keys() >= set(before["leaders"]["member-4"])
    assert all(key in plan()["leaders"][leader] for key, leader in new.items())
    assert [len(keys) for keys in plan()["leaders"].values()] == [4] * 3


def test_sizes_go_with_replicas(run):
    run("distribute --members a,b,c --sizes --replicas 2 -o plan.json", b"x\t1\ny\t2\nz\t3\n")
    sizes = plan()["sizes"]
    assert sorted(sum(map(sizes.get, keys)) for keys in plan()["members"].values()) == [3, 4, 5]


@pytest.mark.parametrize(
    ("options", "stdin", "complaint"),
    [
        ("--spread-by topic x y", b"", "--spread-by-prefix"),
        ("--spread-by-prefix : x:0 y", b"", "'y' has no ':'"),
        ("--spread-by-prefix '' x:0", b"", "ends a prefix"),
        ("--spread-by-prefix : --replicas 2 x:0", b"", "spread_by is --spread-by"),
        ("--key-column k --spread-by t", b"k,t\nx,big\ny,\n", "'y' has no value in the column 't'"),
    ],
)
def test_labels_that_cannot_be_used_are_refused(options, stdin, complaint, run):
    assert complaint in run(f"distribute --members a,b {options}", stdin, status=(1, 2))


@pytest.mark.parametrize(
    ("first", "second", "advice", "followed"),
    [
        ("--replicas 2", "--spread-by-prefix :", "pass --replicas 1", "--replicas 1"),
        ("--spread-by-prefix :", "--replicas 2", "again without labels", "t:0 t:1"),
        ("--sizes", "--spread-by-prefix :", "again without sizes", "t:0 t:1"),
    ],
)
def test_a_clash_with_the_previous_plan_has_a_way_out(first, second, advice, followed, run):
    lines = b"t:0\t1\nt:1\t2\n" if first == "--sizes" else b"t:0\nt:1\n"
    run(f"distribute --members a,b {first} -o plan.json", lines)
    command = f"distribute --members a,b --previous plan.json {second}"
    assert advice in run(command, status=(1, 2))
    run(f"{command} {followed}")


def test_a_plan_from_release_0_2_0_opens_and_is_written_again_as_it_was(run):
    stored = Path(__file__).parents[1] / "stored" / "command.plan"
    again = run(f"distribute --members a,b=2,c --previous {stored} -o -")
    assert again == stored.read_text()
