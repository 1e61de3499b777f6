"""Ring: the classic ring of weighted vnodes."""

from mobius._keys.key import Key
from mobius._native import bind_methods, probe
from mobius._rings.base import OrderedScheme, TaggedScheme
from mobius._rings.layouts import RingLayout
from mobius._rings.member import Members, read_members

DEFAULT_WEIGHT_MULTIPLIER = 100


class Ring(OrderedScheme, TaggedScheme):
    """A ring of weighted vnodes: a key belongs to the first vnode clockwise from its position.

    members: names, Members, or a mapping from name to weight or Member.
    weight_multiplier: vnodes for each unit of weight; 0 means the layout's default.
    layout: "xxh3", or the name of another system whose placement to match.
    seed: gives another, unrelated placement.
    probes: positions for each key; more give tighter balance and slower lookups.
    hash_tag: two characters, such as "{}"; the part of a key between them is hashed alone.
    """

    __slots__ = ()
    _family = "Ring"

    def __init__(
        self,
        members: Members = (),
        *,
        weight_multiplier: int = 0,
        layout: RingLayout = "xxh3",
        seed: int = 0,
        probes: int = 1,
        hash_tag: str | None = None,
    ) -> None:
        options = {
            "class": self._family,
            "layout": layout,
            "weight_multiplier": weight_multiplier,
            "seed": seed,
            "probes": probes,
            "hash_tag": hash_tag,
        }
        self._set_up(options, read_members(members))

    @property
    def weight_multiplier(self) -> int:
        """Vnodes for each unit of weight, or 0 if the layout has no such option."""
        return int(self._options()["weight_multiplier"])

    @property
    def probes(self) -> int:
        """The number of positions that each key has."""
        return int(self._options()["probes"])

    def points(self) -> list[tuple[int, str]]:
        """Return each vnode's position and member, in the order that keys pass them.

        That is by rising position, except in the django-redis layout. The winner of a tie is first.
        """
        return self._points()

    def _probes(self, key: Key) -> list[int]:
        """Return each of the key's positions."""
        first = self.position(key)
        return [first, *(probe(first, number, self.seed) for number in range(1, self.probes))]


bind_methods(Ring)
