"""SlotRing: a ring of equal slots, which the members share by weight."""

from mobius._native import bind_methods
from mobius._rings.base import OrderedScheme, SlottedScheme, TaggedScheme
from mobius._rings.member import Members, read_members


class SlotRing(OrderedScheme, SlottedScheme, TaggedScheme):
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
        members: Members = (),
        *,
        slots: int = 2**18,
        seed: int = 0,
        hash_tag: str | None = None,
    ) -> None:
        options = {"class": self._family, "slots": slots, "seed": seed, "hash_tag": hash_tag}
        self._set_up(options, read_members(members))


bind_methods(SlotRing)
