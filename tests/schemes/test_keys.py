"""What a key may be, and which keys are the same key."""

import array
import datetime
import decimal
import enum
import sys
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HASH_STR_OF_KEY, every_kind, make

from mobius import Balancer, Ring, allocate

xxhash = pytest.importorskip("xxhash")
RING = Ring(["a", "b", "c"])


class Colour(str, enum.Enum):  # noqa: UP042 - str() of this kind of Enum is not its value
    RED = "red"


class Number(int, enum.Enum):
    ONE = 1


class Text(str):
    def __str__(self):
        return "something else"


class Binary(bytes):
    pass


class Indexable:
    def __index__(self):
        return 42


class Identifier(uuid.UUID):
    pass


def is_hashed_as(key, data):
    return RING.position(key) == xxhash.xxh3_64_intdigest(data)


@given(st.text())
def test_text_is_hashed_as_utf8(text):
    assert is_hashed_as(text, text.encode())


@pytest.mark.parametrize("character", ["a", "\x00", "\x7f", "\x80", "ÿ", "߿", "ࠀ", "\uffff", "😀"])
def test_text_of_every_width_and_length(character):
    for length in [*range(70), 255, 256, 1023, 1024, 4097, 100_000]:
        for text in (character * length, "x" * length + character, character + "x" * length):
            assert is_hashed_as(text, text.encode())


@given(st.binary())
def test_bytes_in_any_container(data):
    for key in (data, Binary(data), bytearray(data), memoryview(data)):
        assert is_hashed_as(key, data)
    assert is_hashed_as(memoryview(data)[::-2], data[::-2])


def test_integers_are_hashed_as_decimal_text():
    edges = [base**power for base, most in [(10, 42), (2, 130)] for power in range(most)]
    for number in (
        sign * (edge + step) for edge in edges for step in (-1, 0, 1) for sign in (1, -1)
    ):
        assert is_hashed_as(number, b"%d" % number), number


@given(st.uuids())
def test_uuids_are_hashed_as_canonical_text(key):
    assert is_hashed_as(key, str(key).encode())
    assert is_hashed_as(Identifier(int=key.int), str(key).encode())


@pytest.mark.parametrize(
    ("key", "data"),
    [(Colour.RED, b"red"), (Number.ONE, b"1"), (Text("abc"), b"abc"), (Indexable(), b"42")],
)
def test_subclasses_are_hashed_by_value(key, data):
    assert is_hashed_as(key, data)


def test_numpy_scalars():
    np = pytest.importorskip("numpy")
    for key in (np.int8(42), np.uint16(42), np.int64(42), np.str_("42"), np.bytes_(b"42")):
        assert is_hashed_as(key, b"42")
    assert is_hashed_as(np.uint64(2**64 - 1), b"18446744073709551615")


@every_kind
def test_only_layouts_that_copy_str_tell_bytes_from_text(kind):
    ring = make(kind, 20)
    numbers = range(200)
    as_text = ring.get_many(map(str, numbers))
    as_bytes = ring.get_many(b"%d" % number for number in numbers)
    assert ring.get_many(numbers) == as_text
    assert (as_bytes != as_text) == (kind in HASH_STR_OF_KEY)


@pytest.mark.parametrize("kind", sorted(HASH_STR_OF_KEY))
def test_those_layouts_hash_str_of_the_key(kind):
    ring = make(kind, 200)
    awkward = [b"'", b'"', b"'\"", b"\\", b"", *(bytes([byte, 65]) for byte in range(256))]
    keys = [
        *awkward,
        *map(bytearray, awkward),
        *enum.Enum("Blob", {f"B{n}": b"%d" % n for n in range(9)}, type=bytes),
        Number.ONE,
        uuid.UUID(int=7),
    ]
    assert ring.get_many(keys) == list(map(ring.get, keys)) == ring.get_many(map(str, keys))
    texts = [Colour.RED, Text("abc")]
    spell = str.__str__ if kind == "hashring" else str  # which encodes the value itself
    assert ring.get_many(texts) == list(map(ring.get, texts)) == ring.get_many(map(spell, texts))


CALLS = {
    "get": lambda ring, key: ring.get(key),
    "ordered": lambda ring, key: ring.ordered(key),
    "replicas": lambda ring, key: ring.replicas(key, 2),
    "position": lambda ring, key: ring.position(key),
    "get_many": lambda ring, key: ring.get_many(["a", key]),
    "group": lambda ring, key: ring.group(["a", key]),
    "assign": lambda ring, key: ring.assign(["a", key]),
    "allocate": lambda ring, key: allocate(ring, ["a", key]),
    "acquire": lambda ring, key: Balancer(ring).acquire(key),
}
NOT_KEYS = [
    1.0,
    True,
    ("a", 1),
    ["a"],
    {"a": 1},
    object(),
    1j,
    decimal.Decimal(1),
    datetime.date(2020, 1, 1),
    array.array("B", b"abc"),
    memoryview(array.array("i", [1])),
    memoryview(b"abcd").cast("B", (2, 2)),
]


@pytest.mark.parametrize("call", CALLS)
def test_anything_else_is_refused_even_by_an_empty_ring(call):
    for ring in (RING, Ring(), make("uhashring"), make("pymemcache")):
        for key in NOT_KEYS + [None] * (call != "assign"):
            with pytest.raises(TypeError, match="must be"):
                CALLS[call](ring, key)


@pytest.mark.parametrize(
    ("key", "message"),
    [(1.0, "not float.*Int64"), (True, r"not bool.*int\(key\)"), (["a"], "not list.*get_many")],
)
def test_a_refusal_names_the_way_out(key, message):
    with pytest.raises(TypeError, match=message):
        RING.get(key)


def test_arrays_and_other_numpy_scalars_are_refused():
    np = pytest.importorskip("numpy")
    scalars = [
        np.float32(1),
        np.float64(1),
        np.True_,
        np.datetime64(1, "s"),
        np.timedelta64(1, "s"),
    ]
    for key in [*scalars, np.array(1), np.array([1]), np.zeros(4, "uint8"), np.void(b"ab")]:
        with pytest.raises(TypeError):
            RING.get(key)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_series_is_not_a_key(library):
    with pytest.raises(TypeError, match="assign"):
        RING.get(pytest.importorskip(library).Series([1]))


@pytest.mark.parametrize("call", CALLS)
def test_a_lone_surrogate_is_an_encoding_error(call):
    for key in ("\ud800", "abc\udfff", "😀\ud83d"):
        with pytest.raises(UnicodeEncodeError):
            CALLS[call](RING, key)


def test_errors_from_a_key_pass_through():
    class Broken:
        def __index__(self):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        RING.get(Broken())
    with memoryview(b"abc") as released:
        pass
    with pytest.raises(ValueError, match="released"):
        RING.get(released)


@pytest.mark.parametrize("call", CALLS)
def test_no_utf8_copy_is_left_inside_the_callers_string(call):
    key = "".join(["é"] * 20)
    size = sys.getsizeof(key)
    CALLS[call](RING, key)
    assert sys.getsizeof(key) == size


@pytest.mark.parametrize(
    ("tag", "key", "part"),
    [
        ("{}", "user:{42}:cart", "42"),
        ("{}", "{a}{b}", "a"),
        ("{}", "{{a}}", "{a"),
        ("{}", "}{a}", "a"),
        ("{}", "{é}", "é"),
        ("{}", "{}{a}", "{}{a}"),
        ("{}", "{a", "{a"),
        ("{}", "a}", "a}"),
        ("{}", "", ""),
        ("$$", "x$a$b$", "a"),
        ("$$", "x$a", "x$a"),
        ("$$", "$$a$", "$$a$"),
        ("\x00\x00", "x\x00a\x00", "a"),
        ("13", 91234, "2"),
        ("--", uuid.UUID("12345678-abcd-5678-1234-567812345678"), "abcd"),
    ],
)
def test_hash_tag(tag, key, part):
    assert Ring(hash_tag=tag).position(key) == RING.position(part)


def test_an_int_flag_is_an_integer_though_it_has_a_length():
    access = enum.IntFlag("Access", ["READ", "WRITE"])
    assert Ring().position(access.READ | access.WRITE) == Ring().position("3")
