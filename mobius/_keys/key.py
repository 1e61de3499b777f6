"""What a key is, and what to say about an object that is not one."""

from typing import SupportsIndex, TypeAlias, TypeVar
from uuid import UUID

from mobius._keys.columns import is_null
from mobius._keys.refusals import PANDAS_FLOAT_ADVICE
from mobius._native import HELPERS

Key: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex | UUID
KeyT = TypeVar("KeyT", bound=Key)


def key_advice(key: object) -> str:
    """Return the way out for a caller whose key was refused."""
    if is_null(key):
        return "It is a missing value, which only assign() takes"
    if isinstance(key, float):
        return f"Pass int(key) if it is whole. {PANDAS_FLOAT_ADVICE}"
    if is_truth_value(key):
        return "Pass int(key) or str(key), whichever you mean"
    if isinstance(key, tuple):
        return (
            "Join its parts into one string (mobius.joined does so for columns), "
            "or pass many keys to get_many()"
        )
    if str(type(key).__module__).startswith("pyarrow."):
        return "Pass an Arrow column to assign(), and a scalar's .as_py() here"
    if hasattr(type(key), "__len__"):
        return "For many keys, use get_many() or assign()"
    return "Pass the text that stands for it"


def is_truth_value(key: object) -> bool:
    """Whether it is Python's bool or NumPy's, both of which can pass for an integer."""
    return isinstance(key, bool) or getattr(getattr(key, "dtype", None), "kind", None) == "b"


HELPERS.update(key_advice=key_advice, is_truth_value=is_truth_value)
