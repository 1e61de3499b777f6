"""The types of rows declare exactly the columns that results can have."""

import pickle
import typing
from collections import defaultdict

from support import KEYS, names

from mobius import Member, Ring, SlotMap, analysis


def every_table():
    ring = Ring([Member("a", zone="east"), "b"])
    sizes = range(len(KEYS))
    weighed, change = (
        analysis.balance(ring, KEYS),
        analysis.diff(ring, Ring(["c"]), KEYS, sizes=sizes),
    )
    forgetful = analysis.balance(ring, analysis.Batches([([0] * 9999 + [*range(99_999)], None)]))
    yield from (weighed, weighed.hottest, forgetful.hottest, change, change.rows, change.ranges)
    yield analysis.balance(SlotMap(names(2)), sizes=[1, 2]).hottest
    yield analysis.diff(SlotMap(["a"]), SlotMap(["b"])).slots
    yield analysis.failures(ring, KEYS)
    yield analysis.recommend(5, probes=1)
    yield analysis.sweep(3, 10, 1, 2)


def test_each_declared_field_is_a_column_of_that_type():
    columns = defaultdict(set)
    for table in every_table():
        row, declared = table[0], type(table[0]).__bases__[-1]
        columns[declared] |= set(table.columns)
        hints = typing.get_type_hints(declared)
        assert all(isinstance(value, hints[name]) for name, value in row._asdict().items())
        assert isinstance(pickle.loads(pickle.dumps(row)), declared)
    assert len(columns) == 9
    for declared, found in columns.items():
        assert {name for name in typing.get_type_hints(declared) if name[0] != "_"} == found
