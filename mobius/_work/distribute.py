"""Shares out work that any member can do: `distribute`, `allocate` and `Balancer`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, SupportsFloat

from mobius import _native
from mobius._keys.key import Key, KeyT
from mobius._native import Ledger, bind_methods
from mobius._rings.base import OrderedScheme
from mobius._rings.member import Member
from mobius._util.numbers import real_number, whole_number

# No load or number of vnodes reaches this, so a larger factor or min_cap would do the same.
_NO_LIMIT = 2**63


def _check_ring(ring: object) -> None:
    if not isinstance(ring, OrderedScheme):
        raise TypeError(
            "sharing out work needs an order of fallbacks for each key: "
            f"use a Ring, SlotRing or Rendezvous, not {type(ring).__name__}"
        )


def _checked_factor(ring: object, factor: float) -> float:
    _check_ring(ring)
    checked = real_number(factor, "factor")
    if not 1 <= checked < float("inf"):
        raise ValueError(f"factor must be finite and 1 or more, not {checked}")
    return checked


def _as_fraction(factor: float) -> tuple[int, int]:
    """The number that `repr` shows, which is what the caller wrote: 1.1 is 11 / 10."""
    if factor >= 1e16:  # from here a float is a whole number, and is shown with an exponent
        return min(int(factor), _NO_LIMIT), 1
    whole, decimals = repr(factor).split(".")
    return int(whole + decimals), 10 ** len(decimals)


class Balancer(Ledger):
    """Leases members to keys, and sends a key on along its order when its owner is too busy.

    A member has room while its load is under `factor` times its fair load, rounded up, or under
    `min_cap`. It is thread-safe, and follows changes to its ring.
    """

    __slots__ = ("__weakref__", "_factor", "_min_cap", "_ring")

    def __init__(self, ring: OrderedScheme, factor: float = 1.25, *, min_cap: int = 0) -> None:
        factor = _checked_factor(ring, factor)
        min_cap = whole_number(min_cap, "min_cap", least=0)
        self._set_up(ring, *_as_fraction(factor), min(min_cap, _NO_LIMIT))
        self._ring = ring
        self._factor = factor
        self._min_cap = min_cap

    @property
    def ring(self) -> OrderedScheme:
        """The ring that it follows."""
        return self._ring

    @property
    def factor(self) -> float:
        """How far above its fair load a member may go."""
        return self._factor

    @property
    def min_cap(self) -> int:
        """The load below which a member always has room."""
        return self._min_cap

    @property
    def loads(self) -> dict[str, int]:
        """The sum of the costs on each member, and on each removed member that has leases."""
        return dict(sorted(self._loads().items()))

    def __repr__(self) -> str:
        min_cap = f", min_cap={self._min_cap}" if self._min_cap else ""
        return f"{type(self).__name__}({self._ring!r}, factor={self._factor}{min_cap})"


bind_methods(Balancer)


def allocate(
    ring: OrderedScheme, keys: Iterable[KeyT], factor: float = 1.25
) -> dict[str, list[KeyT]]:
    """Give each key to its owner, unless that has `factor` times its fair number, rounded up.

    This only caps the busiest member, and may leave others idle: to share out work, use
    `distribute`. The cap is worked out in floats, so it can be one more than in decimal. The result
    does not depend on the order of the keys. A member that gets none is left out. Raise
    EmptyRingError if a key has no owner.
    """
    checked = _checked_factor(ring, factor)
    return _native.allocate(ring, keys, checked)


def _sizes_in_order(keys: list[Any], sizes: Any) -> list[Any]:
    if isinstance(sizes, (str, bytes, set, frozenset)) or not hasattr(sizes, "__iter__"):
        raise TypeError(
            "sizes must be a mapping by key, or numbers in the order of the keys, "
            f"not {type(sizes).__name__}"
        )
    if getattr(sizes, "ndim", 1) != 1:
        raise TypeError(f"sizes must be one column, not have {sizes.ndim} dimensions")
    if not hasattr(sizes, "keys"):
        return _native.collect(sizes)
    if hasattr(sizes, "iloc"):
        labels = list(sizes.keys())
        # Row numbers may equal some keys by chance, but text does not.
        texts = {label for label in labels if isinstance(label, str)}
        if labels != keys and (set(labels) == set(keys) or not texts.isdisjoint(keys)):
            raise ValueError(
                "the index of sizes has the keys in another order: pass sizes.to_dict() to match "
                "them by key, or sizes.to_numpy() to match them by position"
            )
        return _native.collect(sizes)
    try:
        return [sizes[key] for key in keys]
    except KeyError as error:
        raise ValueError(f"sizes has no size for key {error}: give every key one") from None


def _holdings(previous: Any) -> tuple[tuple[str, Iterable[Key]], ...]:
    if previous is None:
        return ()
    expected = "previous must map each member's name to its keys, as distribute's result does"
    if not hasattr(previous, "items"):
        raise TypeError(f"{expected}, not be a {type(previous).__name__}")
    holdings = tuple(_native.collect(previous.items()))
    for name, keys in holdings:
        if type(name) is not str or type(keys) is not list:
            is_collection = hasattr(keys, "__iter__") and not isinstance(keys, (str, bytes))
            if not (isinstance(name, str) and is_collection):
                raise TypeError(f"{expected}, but it maps {name!r} to a {type(keys).__name__}")
    return holdings


def distribute(
    ring: OrderedScheme,
    keys: Iterable[KeyT],
    *,
    sizes: Iterable[SupportsFloat] | Mapping[KeyT, SupportsFloat] | None = None,
    replicas: int = 1,
    previous: Mapping[str, Iterable[Key]] | None = None,
    exclude: Iterable[str | Member] = (),
) -> dict[str, list[KeyT]]:
    """Share distinct keys out evenly by weight, and return each member's keys.

    With `sizes`, by position or as a mapping by key, it levels their sum instead of the count.
    With `replicas`, each key goes to that many members, spread over zones. With `previous`, an
    earlier result, it moves few keys. The order of the arguments never matters, so workers can
    each compute the plan alone. Raise EmptyRingError if there are keys and nobody can have them.
    """
    _check_ring(ring)
    replicas = whole_number(replicas, "replicas")
    in_order = None
    if sizes is not None:
        keys = _native.list_keys(ring, keys)
        in_order = tuple(_sizes_in_order(keys, sizes))
    return _native.distribute(ring, keys, in_order, replicas, _holdings(previous), exclude)
