"""`assign_slots`, and columns in the `integer` layouts."""

import pickle

import pytest
from sample_keys import INTEGER_TYPES, TEXTS, integers, with_nulls
from support import make, names

from mobius import EmptyRingError, Jump, SlotMap, SlotNumbers, SlotRing, analysis, jump_hash

np = pytest.importorskip("numpy")
pa = pytest.importorskip("pyarrow")
MODULO = SlotMap(names(7) * 13, layout="integer")
JUMP = Jump(names(91), layout="integer")
KEYS = with_nulls(TEXTS)
SLOTS = [None if key is None else make("slot-map").slot(key) for key in KEYS[:200]]


@pytest.fixture
def slots():
    return make("slot-map").assign_slots(KEYS[:200])


@pytest.mark.parametrize(
    "ring",
    [
        *map(make, ["slot-ring", "slot-map", "jump"]),
        SlotMap(names(8)),
        SlotMap(names(9)),
        SlotRing(names(300), slots=4096, hash_tag="{}"),
    ],
    ids=lambda ring: type(ring).__name__,
)
def test_each_row_gets_the_slot_of_its_key(ring):
    expected = [None if key is None else ring.slot(key) for key in KEYS]
    owners = [None if slot is None else ring.slot_owners()[slot] for slot in expected]
    arrow = pa.array(KEYS)
    for column in (KEYS, arrow, arrow.dictionary_encode(), pa.array(KEYS, pa.string_view())):
        assert ring.assign_slots(column).tolist() == expected
        assert ring.assign(column).tolist() == owners


@pytest.mark.parametrize("dtype", INTEGER_TYPES)
def test_integers_are_their_own_numbers(dtype):
    for ring, keys, slot_of in [
        (MODULO, integers(dtype), lambda key: key % 91),
        (JUMP, [key for key in integers(dtype) if key >= 0], lambda key: jump_hash(key, 91)),
    ]:
        keys = with_nulls(keys * 3)
        expected = [None if key is None else slot_of(key) for key in keys]
        arrow = pa.array(keys, dtype)
        for column in (keys, arrow, arrow.cast("string"), arrow.dictionary_encode()):
            assert ring.assign_slots(column).tolist() == expected
            assert list(ring.assign(column)) == [
                key if key is None else ring.get(key) for key in keys
            ]


def test_ranges_and_long_columns():
    assert list(MODULO.assign_slots(range(-900, 900, 7))) == [n % 91 for n in range(-900, 900, 7)]
    ids = np.random.default_rng(0).integers(-(2**63), 2**63, 300_000)[::-1]
    assert (np.asarray(MODULO.assign_slots(ids, threads=3)) == ids % 91).all()


def test_a_refused_key_names_the_first_row_that_has_one():
    ids = np.arange(200_000)
    ids[[70_001, 70_002, 150_000]] = -1
    texts = pa.array(ids).cast("string")
    for column in (ids, ids.tolist(), texts, texts.dictionary_encode()):
        for call in (JUMP.assign, JUMP.assign_slots, JUMP.get_many, JUMP.group):
            if call != JUMP.group or isinstance(column, list):
                with pytest.raises(ValueError, match=r"(?s)takes only integers.*row 70001$"):
                    call(column)
    with pytest.raises(ValueError, match=r"70,?001"):
        analysis.balance(JUMP, ids)


def test_only_keys_in_use_are_refused():
    assert list(JUMP.assign(np.ma.array([-1, 5], mask=[True, False]))) == [None, JUMP.get(5)]
    column = pa.DictionaryArray.from_arrays([1, None, 1], ["seven", "7"])
    assert list(MODULO.assign_slots(column)) == [7, None, 7]


def test_an_empty_ring():
    for column in (["a", None], pa.array(["a", None])):
        assert SlotRing().assign_slots(column).tolist() == [SlotRing().slot("a"), None]
    assert Jump([]).assign_slots([None]).tolist() == [None]
    with pytest.raises(EmptyRingError):
        Jump([]).assign_slots(np.arange(3))


def test_it_is_a_sequence(slots):
    assert list(slots) == slots.tolist() == [slots[row] for row in range(len(slots))] == SLOTS
    assert list(slots[::-3]) == SLOTS[::-3]
    assert (slots.count(None), slots.index(SLOTS[4])) == (SLOTS.count(None), SLOTS.index(SLOTS[4]))
    assert repr(MODULO.assign_slots([92, None])) == "<SlotNumbers of 2 rows: 1, None>"
    twin = pickle.loads(pickle.dumps(slots))
    assert (type(twin), list(twin)) == (SlotNumbers, SLOTS)
    with pytest.raises(TypeError, match="assign_slots"):
        SlotNumbers()


def test_numpy_and_arrow_share_its_memory():
    ring = SlotRing(["a", "b"])
    slots, expected = ring.assign_slots(range(100)), [ring.slot(key) for key in range(100)]
    numbers, arrow = np.asarray(slots), pa.array(slots)
    assert (numbers.dtype, numbers.flags.writeable) == (np.int32, False)
    assert numbers.tolist() == arrow.to_pylist() == expected
    assert arrow.buffers()[1].address == numbers.ctypes.data
    assert not np.shares_memory(np.array(slots), numbers)
    assert np.asarray(slots[:0]).tolist() == []


def test_arrow_keeps_the_nulls(slots):
    arrow = pa.array(slots)
    arrow.validate(full=True)
    assert (arrow.type, arrow.to_pylist()) == (pa.int32(), SLOTS)
    assert pa.array(slots, pa.int64()).type == pa.int64()


def test_numpy_is_refused_nulls_since_any_number_would_pass_for_an_index(slots):
    frame = pytest.importorskip("pandas").DataFrame(index=range(len(slots)))
    with pytest.raises(ValueError, match="to_pandas"):
        np.asarray(slots)
    with pytest.raises(ValueError, match="to_pandas"):
        frame["slot"] = slots
    frame["slot"] = slots.to_pandas()
    assert frame.slot.isna().sum() == SLOTS.count(None)


def test_pandas_and_polars_keep_the_nulls(slots):
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    assert (pl.Series(slots).dtype, pl.Series(slots).to_list()) == (pl.Int32, SLOTS)
    assert pd.Series(slots.to_pandas()).equals(pd.Series(SLOTS, dtype="Int32"))
