"""Doing as an error says makes the command work. The tests of files follow the advice on files."""

import json
from pathlib import Path

import pytest

from mobius import Ring, SlotMap

SMALL = "new --members a=0.01,b=0.01,c=0.01"
WEIGHTED = "new --members a=2,b --layout"


@pytest.mark.parametrize(
    ("command", "advice", "old", "new"),
    [
        (SMALL, "--weight-multiplier", "new", "new --weight-multiplier 100"),
        (SMALL, "--scheme slot-ring", "new", "new --scheme slot-ring"),
        ("new --ring map.json --add c", "--split N", "--add", "--split 1009 --add"),
        ("new --count 2 --layout integer", "--scheme jump", "new", "new --scheme jump"),
        ("new --count 2 --layout integer", "slot-map", "new", "new --scheme slot-map"),
        (
            "new --count 2 --scheme jump --remove member-1",
            "--replace",
            "remove member-1",
            "replace member-1=x",
        ),
        ("new --count 2 --layout nginx --seed 1", "leave it out", "--seed 1", ""),
        ("new --count 3 --layout redis-cluster --slots 3", "leave out --slots", "--slots 3", ""),
        ("new --ring ring.json --seed 1", "leave out --seed", "--seed 1", ""),
        (f"{WEIGHTED} crc32", "a=2,a,b", "a=2,b", "a=2,a,b"),
        (f"{WEIGHTED} crc32", "pass --slots", "new", "new --slots 30"),
        (f"{WEIGHTED} libmemcached", "leave them out", "a=2", "a"),
        ("get --members a b c k", "put -- before the keys", "a b", "a -- b"),
        ("get --members a b c k", "with commas", "a b c", "a,b,c"),
        ("get --members 'a b' k", "write 'a b=1'", "a b", "a b=1"),
        ("get --members 'a\tb,c' k", "use --json", "get", "get --json"),
        ("distribute --count 2 'a\tb' c", "use --json", "--count", "--json --count"),
        ("distribute --count 2", "--key-count", "--count", "--key-count 4 --count"),
        ("ordered --count 2 --scheme jump k", "rendezvous", "jump", "rendezvous"),
        ("balance --count 2 --scheme jump --replicas 2", "slot-ring", "jump", "slot-ring"),
        ("slot --count 2 k", "--scheme slot-ring", "slot", "slot --scheme slot-ring"),
        ("failures --ring map.json", "diff with --remove", "failures", "diff --remove member-1"),
        ("diff --count 2 --add 1 --distinct", "--keys FILE", "diff", "diff --keys keys.txt"),
        ("diff --count 2 --add 1 --copies", "--keys FILE", "diff", "diff --keys keys.txt"),
        ("diff --count 2 --to-ring tagged.json", "--keys FILE", "diff", "diff --keys keys.txt"),
        ("diff --count 2 --add 1 --slots 256 --ranges", "--moved-slots", "ranges", "moved-slots"),
        (
            "diff --count 2 --add 1 --moved-slots",
            "--copies",
            "moved-slots",
            "copies --keys keys.txt",
        ),
        ("recommend --count 9 --grow-to 2", "--grow-to", "-to 2", "-to 9"),
    ],
)
def test_following_the_advice(command, advice, old, new, run):
    Path("tagged.json").write_text(Ring(["a"], hash_tag="{}").to_json())
    assert advice in run(command, status=(1, 2))
    assert run(command.replace(old, new, 1))


@pytest.mark.parametrize("layout", ["python-memcached", "twemproxy"])
def test_a_client_that_repeats_its_servers_is_not_told_to_share_out_slots(layout, run):
    command = f"{WEIGHTED} {layout} --scheme slot-map"
    assert "--slots" not in run(command, status=1)
    table = SlotMap.from_json(run(command.replace("a=2,b", "a=2,a,b")))
    assert list(table.slot_owners()) == ["a", "a", "b"]


def test_a_client_that_ignores_weights_is_not_told_to_repeat_a_server(run):
    assert "a=2,a,b" not in run(f"{WEIGHTED} libmemcached", status=1)


def test_an_edited_ring_opens_without_its_fingerprint(run):
    stored = json.loads(Path("ring.json").read_text())
    stored["members"].pop()
    Path("ring.json").write_text(json.dumps(stored))
    assert "'fingerprint' field" in run("new --ring ring.json", status=1)
    del stored["fingerprint"]
    Path("ring.json").write_text(json.dumps(stored))
    assert len(Ring.from_json(run("new --ring ring.json"))) == 2
