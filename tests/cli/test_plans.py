"""`distribute` and its plan files."""

import json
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
        ('"format": 1', '"format": 2', "upgrade mobius-ring"),
        ('"format": 1', '"format": "1"', "'format' of the document must be an integer"),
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
