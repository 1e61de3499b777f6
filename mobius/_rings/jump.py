"""Jump: jump consistent hashing over a list of names."""

from collections.abc import Iterable

from mobius._native import bind_methods
from mobius._rings.base import SlottedScheme
from mobius._rings.layouts import JumpLayout
from mobius._rings.member import Member, Spec, is_unordered, listed_member, name_of, read_members
from mobius._rings.missing_methods import NO_FALLBACKS, HidesMissing, explain_missing


class Jump(SlottedScheme, HidesMissing):
    """Jump consistent hashing over a list of names that grows and shrinks only at its end.

    Each name is one slot. It has no weights, zones or order of fallbacks.

    layout: "xxh3" hashes each key first, and "integer" gives the key itself to `jump_hash`.
    seed: gives another, unrelated placement.
    """

    __slots__ = ()
    _family = "Jump"

    def __init__(
        self, members: Iterable[str | Member], *, layout: JumpLayout = "xxh3", seed: int = 0
    ) -> None:
        self._set_up({"class": self._family, "layout": layout, "seed": seed}, _in_order(members))

    def add(self, member: str | Member) -> bool:
        """Add a member at the end. Return False, and change nothing, if the name is there."""
        return self._add(listed_member(member))

    def remove(self, member: str | Member) -> bool:
        """Remove the last member. Return False if the name is not there."""
        return self._remove(name_of(member))

    def set_members(self, members: Iterable[str | Member]) -> bool:
        """Grow or shrink to exactly this list in one atomic step. Return whether it changed."""
        return self._set_members(_in_order(members))


def _in_order(members: Iterable[str | Member]) -> tuple[Spec, ...]:
    if is_unordered(members):
        raise TypeError(
            "Jump places keys by the order of its members, and a set has none: pass a list whose "
            "order is the same in every process"
        )
    return read_members(members)


bind_methods(Jump)
explain_missing(Jump, ["ordered", "replicas"], NO_FALLBACKS)
explain_missing(Jump, ["set_weight"], "it has no weights: use a Ring, SlotRing or Rendezvous")
