"""Has C tally the members' loads in one ring, and what moves to a second."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from typing import NamedTuple

from mobius import _native
from mobius._keys.traffic import Batch, Totals
from mobius.analysis._fleet import Fleet
from mobius.analysis._transfers import Transfers


class HotKey(NamedTuple):
    key: bytes
    is_binary: bool
    owner: str
    size: float
    uncounted: float


class Tally(NamedTuple):
    totals: Totals
    before: list[float]
    """Each member's load in the first ring."""
    after: list[float]
    transfers: Transfers
    moves: tuple[bytes, bytes, _native.Codes, _native.Codes] | None
    """Rows, slots or first positions; last positions; sources; targets."""
    hottest: list[HotKey]
    forgotten: float
    """The most that a key can have had if the search for the hottest lost track of it."""
    distinct_keys: int


def tally(
    before: Fleet,
    after: Fleet | None,
    replicas: int,
    source: Iterable[Batch] | memoryview[float] | None,
    *,
    most_hot_keys: int = 0,
    keep_moves: bool = False,
    distinct: bool = False,
) -> Tally:
    """Tally batches of keys, a load for each slot or, with None, every position or slot."""
    copies = max(fleet.copies(replicas) for fleet in (before, after) if fleet)
    second = after.ring if after else None
    totals, old, new, transfers, moves, hottest, *rest = _native.tally_loads(
        before.ring, second, copies, source, most_hot_keys, keep_moves, distinct
    )
    Totals(*totals).check_finite(copies)
    return Tally(
        Totals(*totals),
        array("d", old).tolist(),
        array("d", new).tolist(),
        Transfers(transfers),
        moves,
        [HotKey(*entry) for entry in hottest],
        *rest,
    )
