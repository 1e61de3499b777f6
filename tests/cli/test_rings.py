"""The options that describe a ring or a change, through `new`."""

import os

import pytest
from support import peak_memory

from mobius import Jump, Member, Rendezvous, Ring, SlotMap
from mobius._rings.slot_table import MOST_SLOTS
from mobius.cli import _input

from .shared import RING


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--members 'a, b=2,c,'", RING),
        ("--members a --layout pymemcache", Rendezvous(["a"], layout="pymemcache")),
        ("--count 2 --scheme jump --seed 7", Jump(["member-1", "member-2"], seed=7)),
        (
            "--members a --scheme rendezvous --layout pymemcache",
            Rendezvous(["a"], layout="pymemcache"),
        ),
        (
            "--members x=y=0.5 --weight-multiplier 9 --probes 3 --hash-tag {}",
            Ring({"x=y": 0.5}, weight_multiplier=9, probes=3, hash_tag="{}"),
        ),
        (
            "--ring ring.json --remove a --add d=3 --set-weight c=0 --zone z=b,d",
            Ring([Member("b", None, 2, "z"), Member("c", weight=0), Member("d", None, 3, "z")]),
        ),
        ("--ring ring.json --to-members b,c=5,e", Ring({"b": 1, "c": 5, "e": 1})),
        ("--members '\ufeffa\r\nb=2\r\n\r\nc\r'", RING),
        (
            "--members a,b --replace b=d --zone 'east =a' --zone east=d",
            Ring([Member("a", zone="east"), Member("d", key="b", zone="east")]),
        ),
        ("--scheme jump --members a,b,c --replace b=x", Jump(["a", "x", "c"])),
    ],
)
def test_new(arguments, expected, run, tmp_path):
    assert type(expected).from_json(run(f"new {arguments}")) == expected
    assert run(f"new {arguments} -o out.json") == ""
    assert type(expected).from_json((tmp_path / "out.json").read_text()) == expected


def test_many_changes_at_once_are_the_same_as_one_by_one(run, tmp_path):
    ring = Ring([Member("a", "slot", 2, "east"), "b", "c"], layout="twemproxy")
    (tmp_path / "ring.json").write_text(ring.to_json())
    ring.remove("b")
    ring.add("e", weight=2)
    ring.add("d")
    ring.set_weight("a", 5)
    ring.set_weight("d", 3)
    stored = run("new --ring ring.json --remove b --add e=2,d --set-weight a=5,d=3")
    assert stored.strip() == ring.to_json().strip()


@pytest.mark.parametrize("change", ["--add 4", "--to-members 16"])
def test_a_number_counts_numbered_members(change, run):
    assert run(f"new --count 12 {change}") == run("new --count 16")


def test_a_number_is_a_name_among_numbers_or_with_a_weight(run):
    assert run("new --members 1,2,3 --add 4") == run("new --members 1,2,3,4")
    assert run("new --count 1 --add 4=1") == run("new --members member-1,4")


@pytest.mark.parametrize(
    "change", ["--add a", "--add a=2", "--to-members b,c,a", "--to-members b,c,a=2"]
)
def test_a_reused_name_takes_no_members_place(change, run):
    run("new --members a,b --replace a=c -o ring.json")
    ring = Ring.from_json(run(f"new --ring ring.json {change}"))
    assert (ring.members["c"].key, ring.members["a"].key) == ("a", "a#2")
    assert min(ring.shares().values()) > 0.15


@pytest.mark.parametrize("change", ["--set-weight c=2", "--to-members b,c=2"])
def test_a_weight_changes_the_weight_alone(change, run):
    run("new --members a,b --replace a=c --zone east=c -o ring.json")
    ring = Ring.from_json(run(f"new --ring ring.json {change}"))
    assert ring.members["c"] == Member("c", "a", 2, "east")


@pytest.mark.parametrize("option", ["--ring", "--count 2 --to-ring", "--count 2 --previous"])
def test_a_huge_file_is_refused_unread(option, run):
    with open("huge.json", "wb") as file:
        file.truncate(5 << 30)
    command = f"{'distribute' if 'previous' in option else 'new'} {option} huge.json"
    errors = []
    assert peak_memory(lambda: errors.append(run(command, status=1))) < 10**7
    assert "huge.json: a stored ring or plan can be at most 1 GiB" in errors[0]


def test_an_endless_stream_is_refused_and_so_is_a_plan_too_large_to_read(run, monkeypatch):
    monkeypatch.setattr(_input, "LARGEST_STORED", 1000)
    assert "at most" in run("new --ring /dev/zero", status=1)
    assert "at most" in run("distribute --count 2 --key-count 1000 -o plan.json", status=1)
    assert not os.path.exists("plan.json")


def test_zones_keep_a_member_that_has_no_slots(run, tmp_path):
    ranges = {"a": [(0, 1)], "b": [(2, 2)], "c": []}
    (tmp_path / "map.json").write_text(SlotMap.from_ranges(ranges, layout="crc32").to_json())
    zoned = SlotMap.from_json(run("new --ring map.json --zone east=a,c"))
    assert (zoned.ranges(), zoned.members["c"].zone) == (ranges, "east")


def test_the_limit_admits_the_largest_slot_map():
    def stored_size(slots):
        return len(SlotMap([f"m{slot % 2000}" for slot in range(slots)]).to_json())

    each_slot = (stored_size(8000) - stored_size(4000)) / 4000
    assert 4 * each_slot * MOST_SLOTS < _input.LARGEST_STORED


@pytest.mark.parametrize("count", [1, 2, 5, 5000, 16_383, 16_384])
def test_every_master_of_a_redis_cluster_has_one_range(count, run):
    table = SlotMap.from_json(run(f"new --layout redis-cluster --count {count}"))
    assert list(map(len, table.ranges().values())) == [1] * count
