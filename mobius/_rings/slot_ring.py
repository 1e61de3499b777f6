"""SlotRing and Jump, and what they share with SlotMap: keys that fall in numbered slots."""

from __future__ import annotations

from mobius import _assign, _native
from mobius import _hints as hints
from mobius._rings.base import Scheme, Tagged
from mobius._rings.member import is_unordered, read_members

TYPE_CHECKING = False


class Slotted(Scheme):
    """A scheme in which each key falls in a numbered slot, and each slot has an owner."""

    __slots__ = ()

    @property
    def slots(self) -> int:
        """How many slots there are."""
        return _native.count_slots(self)

    def slot_owners(self) -> list[str]:
        """Return the name of each slot's owner. Raise EmptyRingError if the slots have none."""
        return _native.slot_owners(self)

    assign_slots = _assign.assign_slots

    if TYPE_CHECKING:

        def slot(self, key: hints.Key) -> int: ...


def bind_slot_methods(cls: type[Slotted]) -> None:
    _native.bind_methods(cls)
    cls.slot = _native.slot_method(cls)  # type: ignore[method-assign]


class SlotRing(Slotted, Tagged):
    """A ring cut into equal slots: far more even than Ring, for weights from 2**-10 to 2**20.

    members: names, Members, or a mapping from name to weight or Member.
    slots: a power of two from 2**8 to 2**24. Allow a few hundred for each member.
    seed: gives another, unrelated placement.
    hash_tag: two characters, such as "{}"; the part of a key between them is hashed alone.
    """

    __slots__ = ()
    _family = "SlotRing"

    def __init__(
        self,
        members: hints.Members = (),
        *,
        slots: int = 2**18,
        seed: int = 0,
        hash_tag: str | None = None,
    ) -> None:
        options = {"class": self._family, "slots": slots, "seed": seed, "hash_tag": hash_tag}
        self._set_up(options, read_members(members))


class Jump(Slotted):
    """Jump consistent hashing over a list of names that grows and shrinks only at its end.

    Each name is one slot. It has no weights, zones or order of fallbacks: `ordered`, `replicas`
    and `exclude` raise ValueError.

    layout: "xxh3" hashes each key first, and "integer" gives the key itself to `jump_hash`.
    seed: gives another, unrelated placement.
    """

    __slots__ = ()
    _family = "Jump"

    def __init__(self, members: hints.Members, *, layout: str = "xxh3", seed: int = 0) -> None:
        options = {"class": self._family, "layout": layout, "seed": seed}
        self._set_up(options, read_members(_in_order(members)))

    def set_members(self, members: hints.Members) -> bool:
        """Grow or shrink to exactly this list in one atomic step. Return whether it changed."""
        return super().set_members(_in_order(members))


def _in_order(members: hints.Members) -> hints.Members:
    if is_unordered(members):
        raise TypeError(
            "Jump places keys by the order of its members, and a set has none: pass a list"
        )
    return members


bind_slot_methods(SlotRing)
bind_slot_methods(Jump)
