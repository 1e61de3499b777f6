"""`Balancer`, which levels requests that come and go."""

from __future__ import annotations

from mobius._native import Ledger, bind_methods
from mobius._rings.base import OrderedScheme
from mobius._util.numbers import whole_number
from mobius._work.arguments import checked_factor

# No load or number of vnodes reaches this, so a larger factor or min_cap would do the same.
_NO_LIMIT = 2**63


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
        factor = checked_factor(ring, factor)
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
