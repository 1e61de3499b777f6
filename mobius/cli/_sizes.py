"""Reads sizes as people write them, and refuses one that could mean two things."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from contextlib import suppress

MISSING = ("", "-", "null", "NULL")
"""The ways to write that a row has no size."""

Complaint = Callable[[int, str], ValueError]
"""Makes the error for the size at this index, given what is wrong with it."""


def _number(text: str, decimal: str) -> float | None:
    """Return what `text` means with this decimal mark, or None if that makes it no number."""
    if not text.isdecimal():
        other = "," if decimal == "." else "."
        whole, mark, fraction = text.strip().partition(decimal)
        if re.fullmatch(rf"[1-9]\d{{0,2}}(?:[{other} '\xa0\u202f]\d{{3}})+", whole):
            whole = re.sub(r"\D", "", whole)
        if other in whole + fraction:
            return None
        text = f"{whole}.{fraction}" if mark else whole
    try:
        size = float(text)
    except ValueError:
        return None
    return size if 0 <= size <= sys.float_info.max else None


class Sizes:
    """Reads the sizes of one file, and learns from them whether it writes 12.5 or 12,5."""

    def __init__(self, decimal: str | None, *, points_may_group: bool) -> None:
        """`points_may_group` is for a table not separated by commas, where 1.234 may be 1234."""
        self.decimal = decimal
        self._points_may_group = points_may_group

    def takes_points(self) -> bool:
        """Note that some sizes had a point, and return whether it must be the decimal mark."""
        if self.decimal is None and not self._points_may_group:
            self.decimal = "."
        return self.decimal == "."

    def read(self, texts: list[str], complain: Complaint) -> list[float | None]:
        """Return None for each size that is missing."""
        if self.decimal is None:
            self._learn_decimal(texts, complain)
        with suppress(ValueError):  # the usual case, with no grouping and nothing wrong
            if self.decimal != ",":
                plain = list(map(float, texts))
                if min(plain) >= 0 and sum(plain) <= sys.float_info.max:
                    return [*plain]
        sizes = [_number(text, self.decimal or ".") for text in texts]
        for at, text in enumerate(texts):
            if sizes[at] is None and text.strip() not in MISSING:
                wanted = f"a number from 0, such as 1234{self.decimal or '.'}5"
                other = "." if self.decimal == "," else ","
                if _number(text, other) is not None:
                    wanted += f". If the decimal mark is {other!r}, pass --decimal {other}"
                raise complain(at, f"has the size {text[:60]!r}, where it needs {wanted}")
        return sizes

    def _learn_decimal(self, texts: list[str], complain: Complaint) -> None:
        if "".join(texts).isdecimal():
            return
        doubtful = []
        for at, text in enumerate(texts):
            if "," not in text and "." not in text:
                continue
            marks = [mark for mark in ".," if _number(text, mark) is not None]
            if len(marks) == 2 and ("," in text or self._points_may_group):
                doubtful.append(at)
            elif marks:
                self.decimal = marks[0]
                return
        if doubtful:
            raise complain(
                doubtful[0],
                f"has the size {texts[doubtful[0]]!r}, whose mark may group thousands or start a "
                "fraction: name the decimal mark, with --decimal . or --decimal ,",
            )
