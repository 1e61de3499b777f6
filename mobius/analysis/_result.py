"""Table, the base of every result: it prints, shows in a notebook and converts to data frames."""

from __future__ import annotations

import math
import operator
import sys
from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, SupportsIndex, TypeVar, overload

from mobius import Assignment
from mobius._util.text import display_width, shortened
from mobius.analysis._rows import Row

if TYPE_CHECKING:
    from pandas import DataFrame as PandasFrame
    from polars import DataFrame as PolarsFrame
    from pyarrow import Table as ArrowTable  # type: ignore[import-untyped]
else:  # so that typing.get_type_hints works without these libraries
    PandasFrame = PolarsFrame = ArrowTable = Any

MOST_ROWS_SHOWN = 30
_LONGEST_TEXT = 60

if TYPE_CHECKING:  # so that a bare `Table` is a valid annotation
    from typing_extensions import TypeVar as TypeVarWithDefault

    RowT = TypeVarWithDefault("RowT", bound=Row, covariant=True, default=Any)
else:
    RowT = TypeVar("RowT", bound=Row, covariant=True)


class Kind(NamedTuple):
    """How a column's values are shown, and their type by its name in Arrow and in Polars."""

    show: Callable[[Any], str]
    arrow: str
    polars: str


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2g}%" if 0 < fraction < 0.001 else f"{fraction:.2%}"


def basis(samples: int | None, counted: int | None = None, nulls: int | None = None) -> str:
    """Say where the figures come from: the caller's keys, a sample or neither."""
    if counted is not None:
        return f"over {counted:,} of your keys" + (f", leaving out {nulls:,} null" if nulls else "")
    return "exact" if samples is None else f"sampled over {samples:,} keys"


def with_noise(peak: float, noise: float | None) -> str:
    return f"{peak:.3f}" if noise is None else f"{peak:.3f} +/- {noise:.3f}"


def with_replicas(replicas: int) -> str:
    return f" with {replicas} replicas" if replicas > 1 else ""


def _growth(fraction: float) -> str:
    return "from 0" if fraction == math.inf else f"+{percent(fraction)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e18 else f"{value:.6g}"


def _text(value: str | bytes) -> str:
    return shortened(value if isinstance(value, str) else repr(value), _LONGEST_TEXT)


TEXT = Kind(_text, "string", "String")
BINARY = Kind(_text, "binary", "Binary")
COUNT = Kind("{:,}".format, "int64", "Int64")
POSITION = Kind(str, "uint64", "UInt64")
NUMBER = Kind(_number, "float64", "Float64")
RATIO = Kind("{:.3f}".format, "float64", "Float64")
FRACTION = Kind(percent, "float64", "Float64")
GROWTH = Kind(_growth, "float64", "Float64")

Columns = Mapping[str, tuple[Kind, Any]]
"""Each column's values are a list, bytes of 64-bit integers, or an Assignment."""


def in_order(columns: Columns, *, falling: Sequence[float | None]) -> Columns:
    """Sort the rows by a list of numbers, with None last."""
    keys = [-math.inf if number is None else number for number in falling]
    order = sorted(range(len(keys)), key=keys.__getitem__, reverse=True)
    return {name: (kind, [its[row] for row in order]) for name, (kind, its) in columns.items()}


@cache
def _row_type(columns: tuple[str, ...], declared: type[Row]) -> Any:
    def reduce(row: Any) -> tuple[Any, ...]:
        """Pickle cannot find by name a class that is made at run time."""
        return _make_row, (columns, tuple(row), declared)

    bases = namedtuple("Row", columns), declared
    return type("Row", bases, {"__slots__": (), "__reduce__": reduce})


def _make_row(columns: tuple[str, ...], values: tuple[Any, ...], declared: type[Row] = Row) -> Any:
    return _row_type(columns, declared)(*values)


class Table(Generic[RowT]):
    """Rows with named fields. `table["name"]` is a column, and iterating gives named tuples."""

    _row: type[Row] = Row

    def __init__(self, columns: Columns, row: type[RowT] | None = None) -> None:
        self._given = columns
        self._row = row or self._row

    def _make_columns(self) -> Columns:
        return self._given

    def _summary(self) -> list[str]:
        """Return the lines that stand above the rows."""
        return []

    def _appendices(self) -> dict[str, Table]:
        """Return the tables that follow the rows, by title."""
        return {}

    def figures(self) -> dict[str, Any]:
        """Return the figures that sum the table up, as plain values that JSON can hold."""
        return {}

    def _attributes(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    @cached_property
    def _columns(self) -> Columns:
        return self._make_columns()

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns."""
        return tuple(self._columns)

    def _values(self, name: str) -> Any:
        kind, values = self._columns[name]
        if not isinstance(values, bytes):
            return values
        return memoryview(values).cast("Q") if kind == POSITION else memoryview(values).cast("q")

    def __len__(self) -> int:
        return len(self._values(self.columns[0]))

    def __iter__(self) -> Iterator[RowT]:
        return map(_row_type(self.columns, self._row), *map(self._values, self.columns))

    @overload
    def __getitem__(self, which: str) -> list[Any]: ...
    @overload
    def __getitem__(self, which: SupportsIndex) -> RowT: ...
    @overload
    def __getitem__(self, which: slice) -> list[RowT]: ...
    def __getitem__(self, which: str | SupportsIndex | slice) -> Any:
        if isinstance(which, slice):
            return [self[row] for row in range(len(self))[which]]
        if not isinstance(which, str):
            row = operator.index(which)
            values = tuple(self._values(name)[row] for name in self.columns)
            return _make_row(self.columns, values, self._row)
        if which not in self._columns:
            raise KeyError(f"there is no column {which!r}: choose from {', '.join(self.columns)}")
        return list(self._values(which))

    def to_dict(self) -> dict[str, list[Any]]:
        """Return each column as a list, by name."""
        return {name: self[name] for name in self.columns}

    def to_pandas(self) -> PandasFrame:
        """Return the rows as a pandas DataFrame."""
        import numpy as np
        import pandas as pd

        def convert(kind: Kind, values: Any) -> Any:
            if isinstance(values, Assignment):
                return values.to_pandas()
            return values if kind in (TEXT, BINARY) else np.array(values, dtype=kind.arrow)

        return pd.DataFrame(self._converted(convert))

    def to_polars(self) -> PolarsFrame:
        """Return the rows as a Polars DataFrame."""
        import polars as pl

        def convert(kind: Kind, values: Any) -> Any:
            if isinstance(values, Assignment):
                return pl.Series(values)
            return pl.Series(list(values), dtype=getattr(pl, kind.polars))

        return pl.DataFrame(self._converted(convert))

    def to_arrow(self) -> ArrowTable:
        """Return the rows as a PyArrow Table."""
        import pyarrow as pa

        def convert(kind: Kind, values: Any) -> Any:
            if isinstance(values, Assignment):
                return pa.array(values)
            dtype = pa.type_for_alias(kind.arrow)
            if isinstance(values, memoryview):
                return pa.Array.from_buffers(dtype, len(values), [None, pa.py_buffer(values)])
            return pa.array(values, dtype)

        return pa.table(self._converted(convert))

    def _converted(self, convert: Callable[[Kind, Any], Any]) -> dict[str, Any]:
        return {name: convert(self._columns[name][0], self._values(name)) for name in self.columns}

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # The caller may have Polars without PyArrow, so use whichever it has imported.
        frame = (
            self.to_polars()
            if sys.modules.get("polars") and not sys.modules.get("pyarrow")
            else self.to_arrow()
        )
        return frame.__arrow_c_stream__(requested_schema)

    def _cells(self, most_rows: int | None) -> list[list[str]]:
        """Return the header and rows as printable text. A long table loses its middle."""
        rows: list[int | None] = list(range(min(len(self), most_rows or len(self))))
        if len(rows) < len(self):
            tail = len(rows) // 3
            rows[len(rows) - tail :] = [None, *range(len(self) - tail, len(self))]

        def show(kind: Kind, values: Any) -> list[str]:
            return [
                "..." if row is None else "-" if values[row] is None else kind.show(values[row])
                for row in rows
            ]

        return [list(self.columns), *map(list, zip(*self._converted(show).values(), strict=True))]

    def _is_text(self) -> list[bool]:
        return [kind in (TEXT, BINARY) for kind, _ in self._columns.values()]

    def _footnote(self, most_rows: int | None) -> list[str]:
        return [f"({most_rows} of {len(self):,} rows)"] if 0 < (most_rows or 0) < len(self) else []

    def to_text(self, most_rows: int | None = None) -> str:
        """Return the printed form: with every row, unless `most_rows` is given."""
        cells = self._cells(most_rows)
        widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
        layout = list(zip(widths, self._is_text(), strict=True))
        rows = [_aligned(row, layout) for row in cells] + self._footnote(most_rows)
        parts = ["\n".join(self._summary()), "\n".join(rows)]
        parts += [
            f"{title}:\n{its.to_text(most_rows)}" for title, its in self._appendices().items()
        ]
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return self.to_text(MOST_ROWS_SHOWN)

    def _repr_html_(self) -> str:
        sides = ["left" if is_text else "right" for is_text in self._is_text()]
        header, *rows = self._cells(MOST_ROWS_SHOWN)
        body = "".join(_html_row("td", row, sides) for row in rows)
        parts = [
            _paragraph(self._summary()),
            f"<table><thead>{_html_row('th', header, sides)}</thead><tbody>{body}</tbody></table>",
            _paragraph(self._footnote(MOST_ROWS_SHOWN)),
            *(_paragraph([title]) + its._repr_html_() for title, its in self._appendices().items()),
        ]
        # Notebooks typeset whatever lies between two dollar signs, except inside these classes.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _aligned(row: list[str], layout: list[tuple[int, bool]]) -> str:
    cells = []
    for cell, (width, is_text) in zip(row, layout, strict=True):
        padding = " " * (width - display_width(cell))
        cells.append(cell + padding if is_text else padding + cell)
    return "  ".join(cells).rstrip()


def _html_row(tag: str, row: list[str], sides: list[str]) -> str:
    cells = (
        f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
        for cell, side in zip(row, sides, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _paragraph(lines: list[str]) -> str:
    return f"<p>{'<br>'.join(map(escape, lines))}</p>" if lines else ""
