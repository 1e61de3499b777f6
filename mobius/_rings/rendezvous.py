"""Rendezvous: each key goes to the member that draws the best number for it."""

from mobius._native import bind_methods
from mobius._rings.base import OrderedScheme
from mobius._rings.layouts import RendezvousLayout
from mobius._rings.member import Members, read_members


class Rendezvous(OrderedScheme):
    """Highest-random-weight hashing: perfect balance and no table, but every member is asked.

    members: names, Members, or a mapping from name to weight or Member.
    layout: "xxh3", or "pymemcache" to match that client.
    seed: gives another, unrelated placement.
    """

    __slots__ = ()
    _family = "Rendezvous"

    def __init__(
        self, members: Members = (), *, layout: RendezvousLayout = "xxh3", seed: int = 0
    ) -> None:
        self._set_up({"class": self._family, "layout": layout, "seed": seed}, read_members(members))


bind_methods(Rendezvous)
