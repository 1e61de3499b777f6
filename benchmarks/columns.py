"""Whole columns. Times are for one row."""

import functools
import tracemalloc
from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from harness import Row, Timer, race, timed
from inputs import fastring_of, keys_of, names

from mobius import Jump, Ring, SlotMap, SlotRing, joined
from mobius.typing import Scheme

SIZES = (10, 100, 1_000)
MILLION = 1_000_000
million_keys = functools.cache(functools.partial(keys_of, count=MILLION))


def assign(ring: Scheme, column: object, threads: int = 1) -> Timer:
    code = "ring.assign(column, threads=threads)"
    return timed(code, each=len(column), ring=ring, column=column, threads=threads)


def fastring_batch(size: int, keys: list[str]) -> Timer:
    return timed("ring.get_node_batch(keys)", each=len(keys), ring=fastring_of(size), keys=keys)


def arrow_column(rows: int) -> pa.Array:
    return pa.concat_arrays([pa.array(million_keys()[:rows])] * max(rows // MILLION, 1))


def string_columns() -> Iterator[Row]:
    """fastring gets a ready list of at most a million of the same keys."""
    for rows, floor in {1_000: 7, MILLION: 12, 10 * MILLION: 12}.items():
        arrow = arrow_column(rows)
        forms = {
            "Arrow": arrow,
            "pandas": pd.Series(arrow, dtype="str"),
            "Polars": pl.Series(arrow),
        }
        for size in SIZES:
            theirs = fastring_batch(size, million_keys()[:rows])
            for library, column in forms.items():
                ours = assign(Ring(names(size)), column)
                yield race(
                    f"{library} strings, {rows:,} rows", size, ours, "fastring batch", theirs, floor
                )


def other_columns() -> Iterator[Row]:
    """A million rows."""
    keys, arrow = million_keys(), arrow_column(MILLION)
    draw = np.random.default_rng(0)
    forms = {
        "int64 below 10^7": draw.integers(0, 10**7, MILLION),
        "int64, any size": draw.integers(-(2**63), 2**63, MILLION),
        "NumPy `S`": np.array(keys, dtype="S"),
        "NumPy `U`": np.array(keys),
    }
    for size in SIZES:
        ring = Ring(names(size))
        strings = assign(ring, arrow)
        for title, column in forms.items():
            yield race(title, size, assign(ring, column), "our Arrow strings", strings, 1 / 4)
    ring = Ring(names(100))
    strings = assign(ring, arrow)
    others = {
        "Arrow strings, a tenth null": pa.array(keys, mask=draw.random(MILLION) < 0.1),
        "Arrow UUIDs": pa.array([key.bytes for key in million_keys("UUIDs")], pa.uuid()),
        "pandas category": pd.Series(keys[:1_000] * 1_000, dtype="category"),
        "pandas `RangeIndex`": pd.RangeIndex(MILLION),
        "pandas object": pd.Series(keys, dtype=object),
        "NumPy `StringDType`": np.array(keys, dtype="T"),
    }
    for title, column in others.items():
        yield race(title, 100, assign(ring, column), "our Arrow strings", strings)
    for kind in ("mixed lengths", "URLs", "CJK text"):
        texts = million_keys(kind)
        ours = assign(ring, pl.Series(texts))
        yield race(
            f"Polars strings, {kind}", 100, ours, "fastring batch", fastring_batch(100, texts), 2
        )


def without_a_ring() -> Iterator[Row]:
    for kind in ("usual", "20 characters"):
        column = pl.Series(million_keys(kind))
        for size in SIZES:
            theirs = timed("column.hash() % size", each=MILLION, column=column, size=size)
            ours = timed("ring.assign(column)", each=MILLION, ring=Ring(names(size)), column=column)
            yield race(
                f"Polars strings, {kind}, default threads",
                size,
                ours,
                "Polars `hash() % n`",
                theirs,
                1,
            )


def slot_columns() -> Iterator[Row]:
    """A million rows, on one thread."""
    for kind, floor in {"usual": 1, "20 characters": 0.8, "mixed lengths": 1, "URLs": None}.items():
        column = pl.Series(million_keys(kind))
        for size in SIZES:
            theirs = timed("column.hash() % size", each=MILLION, column=column, size=size)
            ours = assign(SlotRing(names(size)), column)
            title = f"`SlotRing`, Polars strings, {kind}"
            yield race(title, size, ours, "Polars `hash() % n`", theirs, floor)


def integer_slots() -> Iterator[Row]:
    """A million rows, on one thread."""
    draw = np.random.default_rng(0)
    ids = draw.integers(0, 2**60, MILLION)
    forms = {
        "int64": ids,
        "int64, either sign": ids - 2**59,
        "int32": draw.integers(0, 2**31, MILLION, np.int32),
    }
    code = "ring.assign_slots(ids, threads=1)"
    for size in SIZES:
        ring = SlotMap(names(size), layout="integer")
        for form, column in forms.items():
            ours = timed(code, each=MILLION, ring=ring, ids=column)
            theirs = timed("ids % size", each=MILLION, ids=column, size=size)
            title = f"`assign_slots`, `integer` layout, {form}"
            yield race(title, size, ours, "NumPy `ids % n`", theirs, 0.5)
    ours, hashed = (assign(Jump(names(100), layout=name), ids) for name in ("integer", "xxh3"))
    yield race("`Jump`, `integer` layout", 100, ours, "our `xxh3` layout", hashed)


def joined_columns() -> Iterator[Row]:
    """Both use the default threads."""
    tenants = np.random.default_rng(0).integers(0, 10**6, MILLION)
    whole = pl.DataFrame({"tenant": tenants, "user": million_keys()})
    concat = pl.concat_str("tenant", "user", separator=":")
    for rows, size in [(1_000, 100), *((MILLION, size) for size in SIZES)]:
        given = {"each": rows, "ring": Ring(names(size)), "table": whole[:rows]}
        ours = timed("ring.assign(joined(table['tenant'], table['user']))", joined=joined, **given)
        theirs = timed("ring.assign(table.select(concat).to_series())", concat=concat, **given)
        title = f"`joined` integers and strings, {rows:,} rows"
        yield race(title, size, ours, "Polars `concat_str`, then `assign`", theirs, 2)


def lists_of_owners() -> Iterator[Row]:
    ring = Ring(names(100))
    for rows in (1_000, MILLION):
        keys = million_keys()[:rows]
        theirs = timed("ring.get_many(keys)", each=rows, ring=ring, keys=keys)
        for title, code, floor in [
            ("`Assignment.tolist()`", "owners.tolist()", 1),
            ("a loop over an `Assignment`", "for owner in owners: pass", None),
            ("`get_many` on pandas strings", "ring.get_many(series)", None),
        ]:
            series = pd.Series(keys, dtype="str")
            ours = timed(code, each=rows, ring=ring, owners=ring.assign(keys), series=series)
            yield race(f"{title}, {rows:,} rows", 100, ours, "our `get_many`", theirs, floor)


def column_threads() -> Iterator[Row]:
    column = arrow_column(10 * MILLION)
    for size in SIZES:
        ring = Ring(names(size))
        two, one = assign(ring, column, threads=2), assign(ring, column)
        yield race("Arrow strings, two threads", size, two, "our one thread", one, 1.6)


def column_memory() -> Iterator[Row]:
    ring = Ring(names(1_000))
    distinct = arrow_column(MILLION).dictionary_encode()
    for title, column, allowed, most in [
        ("a row", arrow_column(10 * MILLION), "4 bytes and a bit", 4.125),
        ("a row with its own dictionary value", distinct, "that and 4 bytes", 8.125),
    ]:
        tracemalloc.start()
        ring.assign(column)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Row(f"peak extra memory {title}", 1_000, peak / len(column), allowed, most, 1, "B")


SECTIONS = {
    "`assign`, for each row": [
        string_columns,
        other_columns,
        without_a_ring,
        slot_columns,
        integer_slots,
        joined_columns,
        lists_of_owners,
        column_threads,
        column_memory,
    ]
}
