"""Sums traffic by slot, for a SlotMap to rebalance on."""

from __future__ import annotations

from array import array
from typing import Any

from mobius import _native
from mobius._keys.traffic import Totals, traffic_of
from mobius._rings.base import Scheme


def slot_loads(scheme: Scheme, keys: Any, sizes: Any = None) -> list[float]:
    """Return the rows, or summed sizes, of each slot. `keys` and `sizes` are as in `balance`."""
    if not scheme._rules.has_slots:
        raise TypeError(f"a {scheme._rules.family} has no slots: use SlotRing, SlotMap or Jump")
    traffic = traffic_of(keys, sizes)
    if traffic is None:
        raise TypeError("keys must be a column or Batches, not None")
    totals, loads = _native.tally_slots(scheme, traffic)
    Totals(*totals).check_finite()
    return array("d", loads).tolist()
