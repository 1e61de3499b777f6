"""Members, options and changes: what is accepted, what is refused, and what reads back."""

import copy
import decimal
import enum
import fractions
import pickle
import weakref
from collections import Counter

import pytest
from support import FOLLOW_LIST, FOREIGN_RING_LAYOUTS, KEYS, every_kind, every_scheme, make, names

import mobius
from mobius import DEFAULT_WEIGHT_MULTIPLIER, Jump, Member, Rendezvous, Ring


def vnodes(ring):
    return Counter(name for _, name in ring.points())


def test_member_is_an_immutable_record():
    member = Member("a", b"k", 2.5, "east")
    assert (member.name, member.key, member.weight, member.zone) == ("a", b"k", 2.5, "east")
    assert eval(repr(member)) == pickle.loads(pickle.dumps(member)) == copy.copy(member) == member
    assert {Member("a"), Member("a", None, 1.0, None)} == {Member(name="a", weight=1)}
    assert Member("a") not in ["a", Member("a", ""), Member("a", weight=2), Member("a", zone="")]
    with pytest.raises(AttributeError, match="immutable"):
        member.weight = 3
    with pytest.raises(AttributeError, match="immutable"):
        del member.zone


def test_every_way_to_list_members():
    plain = Ring(["a", "b"])
    for members in [("a", "b"), {"a", "b"}, iter("ab"), {"a": 1, "b": 1.0}, ["a", Member("b")]]:
        assert Ring(members) == plain
    weighted = Ring([Member("a", weight=2), Member("b", "k", zone="east")])
    assert Ring({"a": 2, "b": Member("b", "k", zone="east")}) == weighted
    assert Ring(weighted.members) == Ring(weighted.members.values()) == weighted


@pytest.mark.parametrize(
    ("library", "column"),
    [("numpy", "array"), ("pandas", "Series"), ("pandas", "Index"), ("polars", "Series")],
)
def test_a_column_of_names(library, column):
    ring = Ring(getattr(pytest.importorskip(library), column)(["a", "b"]))
    assert ring == Ring(["a", "b"])
    assert type(ring.get("key")) is str


def test_an_enum_names_a_member_by_its_value():
    shard = enum.Enum("Shard", {"EAST": "east"}, type=str).EAST
    ring = Ring([shard])
    assert not ring.add(shard)
    assert list(ring) == ["east"]
    assert shard in ring
    assert ring.get("key", exclude=[shard]) is None
    assert ring.remove(shard)


@pytest.mark.parametrize(
    ("members", "error", "message"),
    [
        ("abc", TypeError, "bare str"),
        (b"abc", TypeError, "bare bytes"),
        (Member("x"), TypeError, "bare Member"),
        (Ring(["x"]), TypeError, "copy"),
        (None, TypeError, "NoneType"),
        (3, TypeError, "int"),
        (["x", ("y", 2)], TypeError, "not tuple.*weight"),
        (["x", 1], TypeError, "not int"),
        (["x", b"y"], TypeError, "not bytes"),
        ({1: 1}, TypeError, "name must be a str"),
        ({"x": "2"}, TypeError, "weight must be a real number"),
        ({"x": Member("y")}, ValueError, "another name"),
        (["x", "y", "x"], ValueError, "'x' is given twice"),
        (["a", Member("a", weight=2)], ValueError, "'a' is given twice"),
        (["x", "\ud800"], UnicodeEncodeError, "surrogate"),
        ([Member("x", "\ud800")], UnicodeEncodeError, "surrogate"),
        ([Member("x", zone="\ud800")], UnicodeEncodeError, "surrogate"),
        ({"x": 400_000, "y": 400_000}, ValueError, r"2\^26"),
        ({"x": 1e308}, ValueError, "limit"),
    ],
)
def test_bad_members_are_refused_and_change_nothing(members, error, message):
    with pytest.raises(error, match=message):
        Ring(members)
    ring = Ring(["a", "b"])
    with pytest.raises(error, match=message):
        ring.set_members(members)
    assert ring == Ring(["a", "b"])
    assert ring.points() == Ring(["a", "b"]).points()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda ring: ring.add("x", 2), TypeError, "weight="),
        (lambda ring: ring.add("x", bytearray(b"k")), TypeError, "placement key"),
        (lambda ring: ring.add("x", zone=1), TypeError, "zone must be a str"),
        (lambda ring: ring.add("x", weight=True), TypeError, "not bool"),
        (lambda ring: ring.add("x", weight="2"), TypeError, "not str"),
        (lambda ring: ring.add("x", weight=None), TypeError, "not NoneType"),
        (lambda ring: ring.add("x", weight=1j), TypeError, "not complex"),
        (lambda ring: ring.add("x", weight=-1), ValueError, "0 or more"),
        (lambda ring: ring.add("x", weight=float("nan")), ValueError, "finite"),
        (lambda ring: ring.add("x", weight=float("inf")), ValueError, "finite"),
        (lambda ring: ring.add("x", weight=10**400), ValueError, "finite"),
        (lambda ring: ring.add("x", weight=2**26 / 100), ValueError, r"2\^26"),
        (lambda ring: ring.add("a", weight=-1), ValueError, "0 or more"),
        (lambda ring: ring.add(Member("x"), weight=2), TypeError, "its own"),
        (lambda ring: ring.add(object()), TypeError, "not object"),
        (lambda ring: ring.add("\ud800"), UnicodeEncodeError, "surrogate"),
        (lambda ring: ring.remove(1), TypeError, "not int"),
        (lambda ring: ring.set_weight("x", 2), KeyError, "x"),
        (lambda ring: ring.set_weight("a", -1), ValueError, "0 or more"),
        (lambda ring: ring.set_weight("a", 1e9), ValueError, "limit"),
        (lambda ring: ring.replace("x", "y"), KeyError, "x"),
        (lambda ring: ring.replace("a", "b"), ValueError, "'b' is a member already"),
        (lambda ring: ring.replace("a", Member("x")), TypeError, "must be a name"),
        (lambda ring: ring.replace("a", "\ud800"), UnicodeEncodeError, "surrogate"),
        (lambda ring: ring.__init__(["x"]), TypeError, "already"),
    ],
)
def test_bad_changes_are_refused_and_change_nothing(change, error, message):
    ring = Ring(["a", "b"])
    with pytest.raises(error, match=message):
        change(ring)
    assert ring == Ring(["a", "b"])
    assert ring.points() == Ring(["a", "b"]).points()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"layout": "ketama"}, ValueError, "libmemcached-ketama"),
        ({"layout": "pymemcache"}, ValueError, "layout"),
        ({"layout": "xxh3\x00"}, ValueError, "layout"),
        ({"layout": None}, TypeError, "layout"),
        ({"weight_multiplier": -1}, ValueError, "weight_multiplier"),
        ({"weight_multiplier": 2**70}, ValueError, "weight_multiplier"),
        ({"weight_multiplier": 1.5}, TypeError, "weight_multiplier"),
        ({"seed": -1}, ValueError, "seed"),
        ({"seed": 2**64}, ValueError, "seed"),
        ({"seed": "1"}, TypeError, "seed"),
        ({"probes": 0}, ValueError, "probes"),
        ({"probes": 65}, ValueError, "64"),
        ({"probes": True}, TypeError, "probes"),
        ({"hash_tag": ""}, ValueError, "hash_tag"),
        ({"hash_tag": "{"}, ValueError, "hash_tag"),
        ({"hash_tag": "é"}, ValueError, "hash_tag"),
        ({"hash_tag": "«»"}, ValueError, "hash_tag"),
        ({"hash_tag": b"{}"}, TypeError, "hash_tag"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        Ring(["a"], **options)


def test_options_read_back_and_cannot_be_set():
    defaults = {
        "weight_multiplier": 100,
        "layout": "xxh3",
        "seed": 0,
        "probes": 1,
        "hash_tag": None,
    }
    chosen = {"weight_multiplier": 3, "seed": 2**64 - 1, "probes": 64, "hash_tag": "<>"}
    assert DEFAULT_WEIGHT_MULTIPLIER == 100
    for ring, expected in [(Ring(), defaults), (Ring(**chosen), chosen)]:
        for option, value in expected.items():
            assert getattr(ring, option) == value
            with pytest.raises(AttributeError):
                setattr(ring, option, value)
    multipliers = {layout: Ring(layout=layout).weight_multiplier for layout in FOREIGN_RING_LAYOUTS}
    having_one = {"go-mobius": 100, "uhashring": 160, "uhashring-ketama": 40}
    having_one |= {"hashring": 40, "tooz": 32}
    assert multipliers == dict.fromkeys(multipliers, 0) | having_one


@pytest.mark.parametrize(
    ("weight", "count"),
    [
        (0, 0),
        (-0.0, 0),
        (5e-324, 1),
        (0.0149, 1),
        (0.015, 2),
        (0.025, 3),
        (1.005, 100),  # 100.49999999999999 in doubles
        (fractions.Fraction(1, 3), 33),
        (decimal.Decimal("2.5"), 250),
    ],
)
def test_weight_becomes_vnodes(weight, count):
    assert vnodes(Ring({"a": weight, "b": 1000}))["a"] == count


def test_numpy_weights():
    np = pytest.importorskip("numpy")
    assert Ring({"a": np.float32(0.5), "b": np.int8(2)}) == Ring({"a": 0.5, "b": 2})
    for weight in (np.True_, np.array([1.0]), np.complex64(1), np.str_("1")):
        with pytest.raises(TypeError, match="real number"):
            Member("a", weight=weight)


def test_a_member_of_weight_0_is_present_and_owns_nothing():
    ring = Ring({"idle": 0, "busy": 1})
    assert list(ring) == ["busy", "idle"]
    assert ring.ordered("key") == ["busy"]
    assert ring.shares() == {"busy": 1, "idle": 0}
    assert ring.get("key", exclude=["busy"]) is None


def test_placement_keys():
    def positions(key):
        return [position for position, _ in Ring([Member("é", key)]).points()]

    assert positions(None) == positions("é") == positions("é".encode()) != positions(b"")
    assert positions(b"") == positions("")


def test_a_shared_placement_key_goes_to_more_vnodes_then_the_smaller_name():
    # UTF-16 would sort these two the other way.
    ring = Ring([Member("😀", "k"), Member("\uffff", "k")])
    assert ring.shares() == {"\uffff": 1, "😀": 0}
    ring.set_weight("😀", 1.01)
    assert ring.shares() == {"\uffff": 0, "😀": 1}


def test_adding_again_changes_nothing():
    ring = Ring(["a"])
    assert ring.add("a", "other", 5, zone="east") is False
    assert ring.members == {"a": Member("a")}


def test_set_members_keeps_what_a_bare_name_had():
    detailed = Member("a", "k", 3, "east")
    ring = Ring([detailed, "b"])
    assert ring.set_members(["b", "a"]) is False
    assert list(ring.members.values()) == [Member("b"), detailed]
    assert ring.set_members({"a": 2}) is True
    assert ring.members == {"a": Member("a", "k", 2, "east")}
    assert ring.set_members([Member("a", weight=2)]) is True
    assert ring.members == {"a": Member("a", weight=2)}


@every_scheme
def test_a_ring_is_a_collection_of_names(kind):
    ring = make(kind, ["b", "é", "", "a"])
    snapshot, iterator = ring.members, iter(ring)
    ring.add("c")
    assert list(iterator) == (["b", "é", "", "a"] if kind in FOLLOW_LIST else ["", "a", "b", "é"])
    assert list(snapshot) == ["b", "é", "", "a"]
    assert len(ring) == 5
    assert [name in ring for name in ("c", "", "x", "\ud800", b"c", 1)] == [True] * 2 + [False] * 4
    assert [item in ring for item in (Member("c", weight=9), Member("x"), ("c",))] == [
        True,
        False,
        False,
    ]
    with pytest.raises(TypeError):
        snapshot["x"] = Member("x")
    with pytest.raises(TypeError, match="unhashable"):
        hash(ring)
    assert weakref.ref(ring)() is ring


@every_kind
def test_repr_rebuilds_a_small_ring(kind):
    ring = make(kind, ["a", "it's"])
    assert eval(repr(ring), vars(mobius)) == ring


def test_repr_is_short():
    assert repr(Ring(["a", Member("b", weight=2)])) == "Ring(['a', Member('b', weight=2)])"
    assert repr(Rendezvous(seed=1)) == "Rendezvous([], seed=1)"
    assert repr(Jump(names(1000))).endswith("'cache-19', <980 more>])")


@pytest.mark.parametrize("kind", [*FOREIGN_RING_LAYOUTS, "pymemcache", "jump"])
def test_foreign_layouts_take_whole_weights_only(kind):
    with pytest.raises(ValueError, match="weight"):
        make(kind, {"a": 1.5})


@every_kind
def test_replace_moves_only_the_old_members_keys(kind):
    ring = make(kind, [f"10.0.0.{number}:11211" for number in range(5)])
    before = ring.get_many(KEYS)
    ring.replace("10.0.0.2:11211", "new:11211")
    ring.replace("new:11211", "newer")
    assert ring.get_many(KEYS) == [name.replace("10.0.0.2:11211", "newer") for name in before]
    assert "newer" in ring.get_many(KEYS)


def test_members_are_worked_out_once_for_each_membership():
    ring = Ring(["a", "b"])
    before = ring.members
    assert ring.members is before
    assert pickle.loads(pickle.dumps(ring)) == ring
    ring.set_members(["b", "a"])
    assert (list(before), list(ring.members)) == (["a", "b"], ["b", "a"])


def test_errors_point_to_the_call_that_was_meant():
    with pytest.raises(TypeError, match=r"map\(str, numbers\)"):
        Ring(range(4))
    with pytest.raises(ValueError, match="or use Rendezvous"):
        Ring(layout="pymemcache")
