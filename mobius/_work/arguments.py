"""Checks the arguments of the calls that share out work."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import islice
from operator import getitem, length_hint
from typing import Any

from mobius import _native
from mobius._rings.base import OrderedScheme
from mobius._util.numbers import real_number

MOST_COPIES = 2**30


def check_ring(ring: object) -> None:
    if not isinstance(ring, OrderedScheme):
        raise TypeError(
            "sharing out work needs an order of fallbacks for each key: "
            f"use a Ring, SlotRing or Rendezvous, not {type(ring).__name__}"
        )


def checked_factor(ring: object, factor: float) -> float:
    check_ring(ring)
    checked = real_number(factor, "factor")
    if not 1 <= checked < float("inf"):
        raise ValueError(f"factor must be finite and 1 or more, not {checked}")
    return checked


def expected_length(items: object) -> int:
    """How many items there will be, or 0 if only reading them would tell."""
    try:
        return length_hint(items)
    except OverflowError:  # a range can be longer than `len` can say
        return 2**63


def check_count(count: int, what: str) -> None:
    """Refuse a job that is too large before any memory is spent on it."""
    if count > MOST_COPIES:
        raise ValueError(f"there can be at most 2^30 {what}: share the work out in parts")


def one_for_each(keys: list[Any], given: Any, name: str, noun: str) -> tuple[Any, ...]:
    """The argument `name`, which is a mapping by key or a column, in the order of the keys."""
    if isinstance(given, (str, bytes, set, frozenset)) or not hasattr(given, "__iter__"):
        raise TypeError(
            f"{name} must be a mapping by key, or {noun}s in the order of the keys, "
            f"not {type(given).__name__}"
        )
    if getattr(given, "ndim", 1) != 1:
        raise TypeError(f"{name} must be one column, not have {given.ndim} dimensions")
    if hasattr(given, "iloc"):
        _check_index(list(given.keys()), keys, name)
    elif hasattr(given, "keys"):
        try:
            return tuple(_native.collect(map(partial(getitem, given), keys)))
        except KeyError as error:
            raise ValueError(f"{name} has no {noun} for key {error}: give every key one") from None
    elif hasattr(given, "to_pylist"):  # iterating gives Arrow's scalars, which hide nulls
        given = given[: len(keys) + 1].to_pylist()
    values = _native.collect(islice(given, len(keys) + 1))  # it may never end
    if len(values) != len(keys):
        found = len(values) if len(values) < len(keys) else "more"
        raise ValueError(
            f"there must be one {noun} for each key, not {found} for {len(keys)}: give them in "
            "the order of the keys, or as a mapping by key"
        )
    return tuple(values)


def _check_index(index: list[Any], keys: list[Any], name: str) -> None:
    """A pandas Series counts by position, which is surely a mistake if its index has the keys."""
    # Row numbers may equal some keys by chance, but text does not.
    texts = {label for label in index if isinstance(label, str)}
    if index != keys and (set(index) == set(keys) or not texts.isdisjoint(keys)):
        raise ValueError(
            f"the index of {name} has the keys in another order: pass {name}.to_dict() to match "
            f"them by key, or {name}.to_numpy() to match them by position"
        )


def holdings_in(plan: Any, name: str) -> tuple[tuple[str, Iterable[Any]], ...]:
    """Each member's name and keys, from the argument `name`."""
    expected = f"{name} must map each member's name to its keys, as distribute's result does"
    if not hasattr(plan, "items"):
        raise TypeError(f"{expected}, not be a {type(plan).__name__}")
    holdings = tuple(_native.collect(plan.items()))
    count = 0
    for member, keys in holdings:
        if type(member) is str and type(keys) is list:
            count += len(keys)
            continue
        is_text = isinstance(keys, (str, bytes, bytearray, memoryview))
        if is_text or not hasattr(keys, "__iter__") or not isinstance(member, str):
            raise TypeError(f"{expected}, but it maps {member!r} to a {type(keys).__name__}")
        count += expected_length(keys)
    check_count(count, f"keys in {name}")
    return holdings
