"""The results of `assign` and `assign_slots`, and their ways out to other libraries."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import countOf
from types import SimpleNamespace
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Never,
    NoReturn,
    Self,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    overload,
)

from mobius._native import Codes
from mobius._util.text import counted

_Value = TypeVar("_Value", bound=str | int)

if TYPE_CHECKING:
    import pandas
    from numpy.typing import DTypeLike, NDArray

    Categorical: TypeAlias = pandas.Categorical[str]

    class _Rows(Sequence[_Value | None]): ...

else:
    Categorical = Any  # so that the annotation resolves without pandas

    class _Rows(Generic[_Value]):
        """Not a real Sequence, since Polars would read that row by row, and not as Arrow."""

        __slots__ = ()


_MOST_ROWS_IN_REPR = 6
_ROWS_IN_A_LIST = 4096
_new = object.__new__


class _Coded(_Rows[_Value]):
    """A read-only sequence that is held as one int32 code a row, with -1 for a null."""

    __slots__ = ("_codes",)
    _codes: Codes
    _MADE_BY: str
    # Makes `series == result` ask us, so that it raises too.
    __pandas_priority__ = 5000

    def __init__(self, *_: Never) -> None:
        raise TypeError(f"{type(self).__name__}() cannot be called: use {self._MADE_BY}(column)")

    @classmethod
    def _of(cls, codes: Codes) -> Self:
        result = _new(cls)
        result._codes = codes
        return result

    def index(self, value: _Value | None, start: int = 0, stop: int | None = None) -> int:
        """Return the first row that has this value. Raise ValueError if there is none."""
        for row, found in enumerate(self[start:stop], slice(start, stop).indices(len(self))[0]):
            if found == value:
                return row
        raise ValueError(f"no row is assigned to {value!r}")

    def tolist(self) -> list[_Value | None]:
        """Return a list with each row's value, or None for a null key."""
        return self._codes.tolist(0, sys.maxsize)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._codes.to_arrow()

    def __arrow_array__(self, type: object = None) -> object:
        # Without this method, `pyarrow.array(result, type)` fails: PyArrow cannot cast a capsule.
        capsules = SimpleNamespace(__arrow_c_array__=self.__arrow_c_array__)
        column = sys.modules["pyarrow"].array(capsules)
        return column if type is None else column.cast(type)

    def __len__(self) -> int:
        return len(memoryview(self._codes))

    def __iter__(self) -> Iterator[_Value | None]:
        starts = range(0, len(self), _ROWS_IN_A_LIST)
        return chain.from_iterable(self._codes.tolist(row, row + _ROWS_IN_A_LIST) for row in starts)

    def __reversed__(self) -> Iterator[_Value | None]:
        return iter(self[::-1])

    @overload
    def __getitem__(self, row: SupportsIndex) -> _Value | None: ...
    @overload
    def __getitem__(self, row: slice) -> Self: ...
    def __getitem__(self, row: SupportsIndex | slice) -> _Value | Self | None:
        if isinstance(row, slice):
            return self._of(Codes(memoryview(self._codes)[row].tobytes(), self._codes.names))
        index = self._checked(row)
        value: _Value | None = self._codes.tolist(index, index + 1)[0]
        return value

    def _checked(self, row: SupportsIndex) -> int:
        try:
            return range(len(self))[row]
        except IndexError:
            raise IndexError(f"there is no row {row} among {counted(len(self), 'row')}") from None
        except TypeError:
            raise TypeError(
                f"a row must be an int or a slice, not {type(row).__name__}. "
                "For a mask or a list of rows, index numpy.asarray(result)"
            ) from None

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError(
            f"the result of {self._MADE_BY} cannot be compared: use mobius.analysis.diff(before, "
            "after, keys) to see which rows move, or compare its .tolist()"
        )

    __ne__ = __eq__
    __hash__ = None  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        # An array pickles with its byte order.
        codes = array("i")
        codes.frombytes(memoryview(self._codes).cast("B") if len(self) else b"")
        return object.__new__, (type(self),), (codes, self._codes.names)

    def __setstate__(self, state: tuple[Any, tuple[str, ...] | None]) -> None:
        self._codes = Codes(state[0].tobytes(), state[1])

    def _describe(self, size: str) -> str:
        rows = [repr(value) for value in self[:_MOST_ROWS_IN_REPR]]
        if len(self) > len(rows):
            rows.append("...")
        return f"<{type(self).__name__} of {size}{': ' if rows else ''}{', '.join(rows)}>"


class Assignment(_Coded[str]):
    """The owner of each row of a column: a sequence of names, with None for a null key.

    `pyarrow.array(assignment)` and `polars.Series(assignment)` give a dictionary-encoded column,
    `to_pandas()` a Categorical, and `numpy.asarray(assignment.codes)` the codes without a copy.
    """

    __slots__ = ()
    _MADE_BY = "assign"
    __array_ufunc__ = None  # so that `array == assignment` raises

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all the ring's members, sorted."""
        return self._codes.names or ()

    @property
    def codes(self) -> memoryview:
        """A read-only int32 buffer with each row's index into `names`, or -1 for a null key."""
        return memoryview(self._codes)

    def counts(self) -> dict[str, int]:
        """Return the number of rows that each member owns. Null rows are left out."""
        return self._codes.counts()

    def count(self, name: str | None) -> int:
        """Return the number of rows that one member owns, or with None the number of nulls."""
        counts = self.counts()
        return len(self) - sum(counts.values()) if name is None else counts.get(name, 0)

    def to_pandas(self) -> Categorical:
        """Return a Categorical. It has no index, so it cannot be misaligned."""
        import numpy as np
        import pandas as pd

        codes = np.array(self.codes, dtype=np.min_scalar_type(-len(self.names) - 2))
        return pd.Categorical.from_codes(codes, pd.Index(self.names, dtype=str))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        import numpy as np

        if copy is False:
            raise ValueError("an array of names needs a copy: use numpy.asarray(assignment.codes)")
        names: NDArray[Any] = np.array([*self.names, None], dtype=object)[np.asarray(self.codes)]
        return names if dtype is None else names.astype(dtype, copy=False)

    def __repr__(self) -> str:
        return self._describe(
            f"{counted(len(self), 'row')} to {counted(len(self.names), 'member')}"
        )


class SlotNumbers(_Coded[int]):
    """The slot of each row of a column: a sequence of ints, with None for a null key.

    `pyarrow.array(slots)` and `polars.Series(slots)` give int32 with nulls, and
    `numpy.asarray(slots)` gives int32 if there is no null. None of them copies the numbers.
    """

    __slots__ = ()
    _MADE_BY = "assign_slots"

    def count(self, slot: int | None) -> int:
        """Return the number of rows in one slot, or with None the number of nulls."""
        return countOf(self, slot)

    def to_pandas(self) -> Any:
        """Return an array of dtype Int32. It has no index, so it cannot be misaligned."""
        import numpy as np
        import pandas as pd

        numbers = np.array(self._codes)
        return pd.arrays.IntegerArray(numbers, numbers < 0)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        import numpy as np

        numbers = np.asarray(self._codes)
        if numbers.min(initial=0) < 0:
            raise ValueError(
                "some keys are null, and a NumPy array of slots cannot hold a null: use "
                ".to_pandas(), pyarrow.array(slots) or polars.Series(slots), or drop those rows"
            )
        if copy is None:  # NumPy 1 does not take copy=None
            return np.asarray(numbers, dtype)
        return np.array(numbers, dtype, copy=copy)

    def __repr__(self) -> str:
        return self._describe(counted(len(self), "row"))


assignment_of = Assignment._of
