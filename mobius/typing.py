"""Names for the annotations of code that uses mobius."""

from mobius._keys.key import Key
from mobius._rings.base import OrderedScheme, Scheme, SlottedScheme
from mobius._rings.layouts import JumpLayout, RendezvousLayout, RingLayout, SlotMapLayout
from mobius._rings.member import Members

__all__ = [
    "JumpLayout",
    "Key",
    "Members",
    "OrderedScheme",
    "RendezvousLayout",
    "RingLayout",
    "Scheme",
    "SlotMapLayout",
    "SlottedScheme",
]
