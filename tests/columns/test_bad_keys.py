"""Mistakes in what is passed as keys get an error with the way out, and with the row."""

import contextlib
import fileinput
import gzip
import io
import tempfile

import pytest
from support import make

from mobius import allocate, analysis, distribute, joined

RING = make()
CALLS = {
    "assign": RING.assign,
    "assign_slots": make("jump").assign_slots,
    "get_many": RING.get_many,
    "group": RING.group,
    "joined": lambda keys: RING.assign(joined(keys, keys)),
    "allocate": lambda keys: allocate(RING, keys),
    "distribute": lambda keys: distribute(RING, keys),
    "balance": lambda keys: analysis.balance(RING, keys),
    "diff": lambda keys: analysis.diff(RING, make(members=8), keys),
    "batches": lambda keys: analysis.balance(RING, analysis.Batches([(keys, None)])),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_file_is_refused_since_its_lines_have_ends(call, tmp_path):
    path = tmp_path / "keys.txt"
    path.write_bytes(b"a\r\nb\n")
    with contextlib.ExitStack() as stack:
        for file in (
            stack.enter_context(path.open()),
            stack.enter_context(path.open("rb")),
            stack.enter_context(gzip.open(path)),
            stack.enter_context(fileinput.FileInput(path)),
            stack.enter_context(tempfile.NamedTemporaryFile()),
            io.StringIO("a\n"),
        ):
            with pytest.raises(TypeError, match=r"not a file.*read\(\).splitlines\(\)"):
                CALLS[call](file)
    CALLS[call](path.read_text().splitlines())


@pytest.mark.parametrize("call", ["assign", "get_many", "joined", "balance"])
@pytest.mark.parametrize(("bad", "error"), [(1.5, TypeError), ("\ud800", UnicodeError)])
@pytest.mark.parametrize("rows", [1, 3, 1000])
def test_only_categories_in_use_count_and_errors_name_the_row(call, bad, error, rows):
    pd = pytest.importorskip("pandas")
    categories = pd.Index(["a", bad, "c"], dtype=object)
    column = pd.Categorical.from_codes([2] * rows + [1], categories)
    assert RING.assign(column[:rows]).tolist() == [RING.get("c")] * rows
    CALLS[call](column[:rows])
    with pytest.raises(error) as caught:
        CALLS[call](column)
    assert caught.value.__notes__ == [f"while reading row {rows}"]


@pytest.mark.parametrize("call", ["assign", "get_many", "joined", "balance"])
def test_a_bad_row_of_an_array_is_named(call):
    np = pytest.importorskip("numpy")
    column = np.array(["é"] * 100_000)
    column[[40_001, 99_999]] = "\ud800"
    with pytest.raises(UnicodeError) as caught:
        CALLS[call](column)
    assert caught.value.__notes__ == ["while reading row 40001"]


def test_rows_are_counted_across_batches():
    batches = analysis.Batches([(range(300), None), (["a"] * 200 + [1.5], None)])
    with pytest.raises(TypeError) as caught:
        analysis.balance(RING, batches)
    assert caught.value.__notes__ == ["while reading row 500"]


def test_get_many_names_a_null_row_of_a_column():
    pa = pytest.importorskip("pyarrow")
    with pytest.raises(TypeError, match=r"(?s)missing value.*assign.*row 700"):
        RING.get_many(pa.array(["a"] * 700 + [None]))


@pytest.mark.parametrize("call", ["group", "allocate", "distribute"])
@pytest.mark.parametrize("keys", [["a", "b", "c"], [b"a", b"b"], [1, 2, 3]])
def test_calls_that_give_keys_back_take_arrow_columns(call, keys):
    pa = pytest.importorskip("pyarrow")
    for column in (pa.array(keys), pa.chunked_array([keys[:1], keys[1:]])):
        assert CALLS[call](column) == CALLS[call](keys)


def test_an_empty_column_is_not_refused_for_its_default_dtype():
    np, pd = pytest.importorskip("numpy"), pytest.importorskip("pandas")
    for column in (np.array([]), np.ma.array([], mask=[]), pd.DataFrame({"id": []})["id"]):
        assert column.dtype == float
        assert RING.assign(column).tolist() == RING.assign(joined(column, [])).tolist() == []


def test_a_polars_expression_is_refused_with_the_way_out():
    with pytest.raises(TypeError, match="map_batches"):
        RING.assign(pytest.importorskip("polars").col("id"))
