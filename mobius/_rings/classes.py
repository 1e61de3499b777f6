"""The classes that place keys, by the name that stored rings and the table of layouts use."""

from __future__ import annotations

from mobius._rings import stored as _stored
from mobius._rings.base import Scheme
from mobius._rings.jump import Jump
from mobius._rings.rendezvous import Rendezvous
from mobius._rings.ring import Ring
from mobius._rings.slot_map import SlotMap
from mobius._rings.slot_ring import SlotRing

CLASSES: dict[str, type[Scheme]] = {
    cls._family: cls for cls in (Ring, SlotRing, Rendezvous, Jump, SlotMap)
}


def any_from_json(text: str | bytes) -> Scheme:
    """Rebuild a stored ring as whichever class it was."""
    stored = _stored.parse_json(text)
    cls = CLASSES.get(str(stored.get("class")), Ring)
    scheme = cls.__new__(cls)
    _stored.restore(scheme, cls._family, stored)
    return scheme
