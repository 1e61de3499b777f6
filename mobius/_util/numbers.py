"""Checks the numbers that callers pass."""

import math
from typing import Any


def whole_number(number: Any, what: str, least: int = 1) -> int:
    """Convert any integer but a bool."""
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{what} must be an int, not {type(number).__name__}")
    whole: int = number.__index__()
    if whole < least:
        raise ValueError(f"{what} must be {least} or more, not {whole}")
    return whole


def real_number(number: Any, what: str) -> float:
    """Convert any real number, but not the text, bool or array that float() would also take."""
    kind = type(number)
    if kind is not int and kind is not float:
        is_real = getattr(getattr(number, "dtype", None), "kind", "f") in "iuf"
        if (
            kind is bool
            or not is_real
            or not hasattr(kind, "__float__")
            or hasattr(kind, "__len__")
        ):
            raise TypeError(f"{what} must be a real number, not {kind.__name__}")
    try:
        return float(number)
    except OverflowError:
        return math.inf
