"""Equality, fingerprints, JSON and pickle."""

import codecs
import copy
import hashlib
import json
import pickle
import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import KEYS, KINDS, every_kind, make, peak_memory

from mobius import Jump, Member, Rendezvous, Ring, SlotMap, SlotRing

# Written by the release that first had each. Never regenerate them: later releases must open them.
FOLDER = Path(__file__).parents[1] / "stored"
MEMBERS = [Member("d", b"\xff\x00", 2.5, "east"), Member("é", "key"), "a", Member("0", weight=0)]
SAMPLES = {
    "ring": Ring(MEMBERS, weight_multiplier=30, seed=2**64 - 1, probes=3, hash_tag="{}"),
    "ring-ketama": Ring({"c:11211": 1, "a": 2, "b:11212": 1}, layout="libmemcached-weighted"),
    "rendezvous": Rendezvous(MEMBERS, seed=7),
    "jump": Jump(["c", "a", "b"], seed=7),
    "slot-ring": SlotRing(MEMBERS, slots=2**10, seed=7, hash_tag="{}"),
    "slot-map": SlotMap([*MEMBERS, "a", "a", "d"], layout="kafka"),
    "slot-map-empty-member": SlotMap.from_ranges({"c": [], "a": [(0, 1)], "b": [(2, 4)]}),
}
OWNERS = json.loads((FOLDER / "owners.json").read_text("utf-8"))
STORED = SAMPLES["ring"].to_json()


class Labelled(Ring):
    __slots__ = ("__dict__", "in_a_slot")

    def __init__(self, label):
        super().__init__(["a", "b"])
        self.label, self.in_a_slot = label, [label]


def assert_same(twin, ring):
    assert type(twin) is type(ring)
    assert twin == ring
    assert list(twin.members.values()) == list(ring.members.values())
    assert twin.get_many(KEYS) == ring.get_many(KEYS)


@pytest.mark.parametrize("sample", SAMPLES)
def test_stored_samples_still_open(sample):
    ring, text = SAMPLES[sample], (FOLDER / f"{sample}.json").read_bytes()
    assert_same(type(ring).from_json(text), ring)
    assert_same(pickle.loads((FOLDER / f"{sample}.pickle").read_bytes()), ring)
    assert json.loads(ring.to_json()) == json.loads(text)
    assert "".join(name[0] for name in ring.get_many(range(64))) == OWNERS[sample]


def test_stored_members_and_assignments_still_open():
    member, assignment = pickle.loads((FOLDER / "records.pickle").read_bytes())
    assert member == MEMBERS[0]
    assert list(assignment) == [*SAMPLES["jump"].get_many(range(8)), None]


@every_kind
@pytest.mark.parametrize("count", [0, 5])
def test_every_way_to_duplicate(kind, count):
    ring = make(kind, max(count, kind == "slot-map"))
    twins = [
        ring.copy(),
        copy.copy(ring),
        copy.deepcopy(ring),
        type(ring).from_json(ring.to_json()),
    ]
    twins += [pickle.loads(pickle.dumps(ring, p)) for p in range(pickle.HIGHEST_PROTOCOL + 1)]
    for twin in twins:
        assert_same(twin, ring)
        assert twin.set_owners(["new"]) if kind == "slot-map" else twin.add("new")
    assert "new" not in ring


ANY_MEMBER = st.builds(
    Member,
    st.text(),
    st.none() | st.text() | st.binary(),
    st.floats(0, 50) | st.just(-0.0),
    st.none() | st.text(),
)


@given(st.lists(ANY_MEMBER, max_size=5, unique_by=lambda member: member.name))
def test_any_members_survive_json(members):
    ring = Ring(weight_multiplier=100)
    for member in members:
        ring.add(member)
    assert_same(Ring.from_json(ring.to_json()), ring)


def test_a_subclass_keeps_its_attributes():
    ring = Labelled("x")
    for twin in (ring.copy(), copy.deepcopy(ring), pickle.loads(pickle.dumps(ring))):
        assert_same(twin, ring)
        assert (twin.label, twin.in_a_slot) == ("x", ["x"])


def test_the_table_is_not_stored():
    assert len(pickle.dumps(Ring({"a": 1000}))) < 400


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Ring({"a": 1}), Ring({"a": 1.0})),
        (Ring({"a": 0}), Ring({"a": -0.0})),
        (Ring(["a", "b"]), Ring(["b", "a"], weight_multiplier=100)),
        (Ring([Member("a", "k")]), Ring([Member("a", b"k")])),
        (Ring(["a"]), Ring([Member("a", "a")])),
        (make("twemproxy", ["a:11211"]), make("twemproxy", [Member("a:11211", "a")])),
        (Ring(["a", "b"]), Labelled("x")),
    ],
)
def test_spelling_does_not_count(first, second):
    assert first == second
    assert first.fingerprint() == second.fingerprint()
    assert first.copy().set_members(second.members) is False


def test_everything_else_counts():
    members = ["b", Member("a", ""), Member("a", zone=""), Member("a", zone="-"), Member("ab", "")]
    members += [Member("a", "b"), Member("a", weight=1 + 2**-52)]
    rings = [make(kind, ["a"]) for kind in KINDS] + [Ring([member]) for member in members]
    rings += [Rendezvous(["a"]), Jump(["a"]), Ring(), Ring(["a"], hash_tag="-,")]
    rings += [Ring(["a"], **{option: 2}) for option in ("seed", "probes", "weight_multiplier")]
    assert [rings.count(ring) for ring in rings] == [1] * len(rings)
    assert len({ring.fingerprint() for ring in rings}) == len(rings)
    assert Ring(["a"]) != ["a"]


@every_kind
def test_the_listing_counts_only_where_placement_depends_on_it(kind):
    counts = kind.startswith(
        ("jump", "libmemcached", "nginx", "uhashring", "hashring", "tooz", "django", "slot-map")
    )
    first, second = make(kind, ["a", "b"]), make(kind, ["b", "a"])
    assert (first != second) is (first.fingerprint() != second.fingerprint()) is counts


@pytest.mark.parametrize(
    "ring", [*SAMPLES.values(), Ring(["😀", "\uffff", ""]), make("pymemcache")]
)
def test_the_fingerprint_follows_its_specification(ring):
    pytest.importorskip("xxhash")
    pytest.importorskip("mmh3")
    import model

    options = {"layout": None, "weight_multiplier": 0, "seed": 0, "probes": 1, "hash_tag": None}
    fields = ["mobius", type(ring).__name__, *(getattr(ring, *item) for item in options.items())]
    if isinstance(ring, SlotRing | SlotMap):
        fields.append(ring.slots)
    for name, label, weight, zone in model.of(ring).identity():
        fields += [name, label, struct.pack(">d", weight), zone]
    if isinstance(ring, SlotMap):
        places = map(sorted(ring).index, ring.slot_owners())
        fields.append(b"".join(struct.pack(">I", place) for place in places))
    digest = hashlib.sha256()
    for field in fields:
        data = model.as_bytes(field)
        digest.update(b"-," if field is None else b"%d:%b," % (len(data), data))
    assert ring.fingerprint() == digest.hexdigest()


def test_json_as_people_save_it():
    tidy = json.dumps(json.loads(STORED), indent=2, sort_keys=True, ensure_ascii=False)
    edited = tidy.replace("\n", "\r\n") + "\r\n\r\n"
    for text in ["\ufeff" + edited, codecs.BOM_UTF8 + edited.encode(), edited.encode("utf-16")]:
        assert_same(Ring.from_json(text), SAMPLES["ring"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 4, "more": 1', "version 4.*upgrade"),
        ('"format": 1', '"format": 2', "no field 'slots'"),
        ('"format": 1', '"format": 1, "table": []', "unknown field 'table'"),
        ('"format": 1', '"format": 0', "no format version 0"),
        ('"format": 1', '"format": true', "'format'"),
        ('"format": 1, ', "", "no field 'format'"),
        ('"format": 1', '"format": 1, "format": 1', "'format' is given twice"),
        ('"Ring"', '"Jump"', "class 'Jump', not 'Ring'"),
        ('"Ring"', '"Maglev"', "needs a newer mobius-ring.*class 'Maglev'"),
        ('"xxh3"', '"envoy"', "needs a newer mobius-ring.*layout 'envoy'"),
        ('"format": 1', '"format": null', "'format' of the document must be an integer, not null"),
        ('"xxh3"', '"xxh4"', "layout"),
        ('"probes": 3', '"probes": 65', "probes"),
        ('"probes": 3', '"probes": 3, "probe": 3', "unknown field 'probe'"),
        ('"18446744073709551615"', "18446744073709552000", "'seed'"),
        ('"18446744073709551615"', '"18446744073709551616"', "seed"),
        ('"weight": 2.5', '"weight": 2.6', "do not match its fingerprint"),
        ('"weight": 2.5', '"weight": NaN', "finite"),
        ('"weight": 2.5', '"weight": 1e12', "limit"),
        ('"weight": 2.5', '"weight": "2.5"', "'weight' of member 1"),
        ('"ff00"', '"ff0"', "'key_hex' of member 1"),
        ('"ff00"', '"ff00", "key": "k"', "both"),
        ('"name": "a"', '"name": "d"', "'d' is given twice"),
        ('"name": "a"', '"name": "\\ud800"', "surrogate"),
        (STORED, "", "not valid JSON"),
        (STORED, "[]", "not a JSON object"),
        (STORED, "[" * 500_000, "nested too deeply|not valid JSON"),
    ],
    ids=lambda value: value[:24],
)
def test_damage_is_named(old, new, message):
    assert old in STORED
    with pytest.raises(ValueError, match=message):
        Ring.from_json(STORED.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 1', "unknown field 'slots'"),
        ('"slots": 7', '"slots": 8', "do not add up"),
        ('"table"', '"tables"', "unknown field 'tables'"),
        ("[[0, 1]", "[[4, 1]", "run 1 .* index"),
        ("[[0, 1]", "[[-1, 1]", "run 1 .* index"),
        ("[[0, 1]", "[[0, 0]", "run 1 .* count"),
        ("[[0, 1]", "[[0, 1.0]", "run 1 .* two integers"),
        ("[[0, 1]", "[[0, true]", "run 1 .* two integers"),
        ("[[0, 1]", "[0", "run 1 .* two integers"),
        ("[1, 1]", "[2, 1]", "no slot"),
        ("[[0, 1]", "[[1, 1]", "do not match its fingerprint"),
        ('"kafka"', '"redis-cluster"', "16384 slots"),
    ],
)
def test_damage_to_a_table_is_named(old, new, message):
    stored = SAMPLES["slot-map"].to_json()
    assert old in stored
    with pytest.raises(ValueError, match=message):
        SlotMap.from_json(stored.replace(old, new))


@pytest.mark.parametrize("slots", [2**24 + 1, 2**25, 2**32, 10**30])
def test_too_many_stored_slots_are_refused_before_any_is_made(slots):
    ring = SlotRing(["a"], slots=256).to_json().replace("256", str(slots), 1)
    table = SlotMap(["a"] * 256).to_json().replace("256", str(slots), 2)

    def refuse():
        for cls, text in ((SlotRing, ring), (SlotMap, table)):
            with pytest.raises(ValueError, match="slots"):
                cls.from_json(text)

    assert peak_memory(refuse) < 1_000_000


@every_kind
def test_only_slot_tables_need_the_second_format(kind):
    assert json.loads(make(kind).to_json())["format"] == 1 + kind.startswith("slot")


def test_only_a_member_with_no_slot_needs_the_third_format():
    table = SAMPLES["slot-map-empty-member"]
    assert json.loads(table.to_json())["format"] == 3
    assert json.loads(table.rebalanced(["a", "b", "c"]).to_json())["format"] == 2
    assert table.fingerprint() != SlotMap(table.slot_owners()).fingerprint()


def test_a_stored_fleet_that_the_constructor_would_refuse_still_opens():
    """These two files come from 0.1.0."""
    weights = {f"m{number}": 0.01 for number in range(10)}
    text = (FOLDER / "small-weights.json").read_text("utf-8")
    pickled = (FOLDER / "small-weights.pickle").read_bytes()
    unresolved = text.replace('"weight_multiplier": 100', '"weight_multiplier": 0')
    for ring in (Ring.from_json(text), pickle.loads(pickled), Ring.from_json(unresolved)):
        assert_same(ring, Ring(weights, weight_multiplier=100))
        assert ring.fingerprint() == json.loads(text)["fingerprint"]
        assert "".join(name[1] for name in ring.get_many(range(64))) == OWNERS["small-weights"]
        assert ring.add("more", weight=0.01)


@pytest.mark.parametrize("sample", ["ring", "slot-map"])
def test_no_cut_or_changed_byte_gives_another_ring(sample):
    ring = SAMPLES[sample]
    data = ring.to_json().encode()
    for place, byte in enumerate(data):
        for rest in (
            b"",
            data[place + 1 :],
            *(bytes([byte ^ b]) + data[place + 1 :] for b in (1, 128)),
        ):
            try:
                outcome = ring.from_json(data[:place] + rest)
            except ValueError as error:
                outcome = str(error)
            assert outcome == ring or outcome.startswith("the stored ring")


def test_any_value_in_any_field_is_a_ring_or_a_value_error():
    stored = json.loads(STORED)
    del stored["fingerprint"]
    refused = 0
    for entry in (stored, stored["options"], stored["members"][0]):
        for field, original in entry.items():
            for entry[field] in (
                None,
                True,
                -1,
                10**400,
                1e300,
                "",
                "\0",
                "9" * 5000,
                [],
                [[]],
                {},
            ):
                try:
                    assert Ring.from_json(json.dumps(stored)).layout == "xxh3"
                except ValueError:
                    refused += 1
            entry[field] = original
    assert refused > 100


def test_a_file_without_a_fingerprint_may_be_edited():
    stored = json.loads(Ring(["a"]).to_json())
    del stored["fingerprint"]
    stored["members"].append({"name": "b", "weight": 2})
    assert Ring.from_json(json.dumps(stored)) == Ring({"a": 1, "b": 2})


@pytest.mark.parametrize("path", [FOLDER / "ring.json", {"format": 1}])
def test_from_json_takes_text(path):
    with pytest.raises(TypeError, match="str"):
        Ring.from_json(path)


def test_the_fingerprint_and_equality_follow_each_change():
    ring = Ring(["a", "b"])
    earlier, first = ring.copy(), ring.fingerprint()
    ring.set_weight("b", 2)
    assert ring != earlier
    assert ring.fingerprint() == Ring({"a": 1, "b": 2}).fingerprint() != first
    assert pickle.dumps(ring) == pickle.dumps(Ring({"a": 1, "b": 2}))
    ring.set_weight("b", 1)
    assert ring == earlier
    assert ring.fingerprint() == first
