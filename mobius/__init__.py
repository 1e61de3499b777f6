"""Consistent hashing: map keys to the members of a cluster, so that few move when it changes.

>>> from mobius import Ring
>>> ring = Ring(["cache-1", "cache-2", "cache-3"])
>>> ring.get("user:42") in ring
True
"""

from mobius._keys.assignment import Assignment, SlotNumbers
from mobius._keys.columns import joined
from mobius._native import EmptyRingError, jump_hash
from mobius._rings.jump import Jump
from mobius._rings.member import Member
from mobius._rings.rendezvous import Rendezvous
from mobius._rings.ring import DEFAULT_WEIGHT_MULTIPLIER, Ring
from mobius._rings.slot_map import SlotMap
from mobius._rings.slot_ring import SlotRing
from mobius._work.balancer import Balancer
from mobius._work.distribute import allocate, distribute, leaders

__version__ = "0.3.0"

__all__ = [
    "DEFAULT_WEIGHT_MULTIPLIER",
    "Assignment",
    "Balancer",
    "EmptyRingError",
    "Jump",
    "Member",
    "Rendezvous",
    "Ring",
    "SlotMap",
    "SlotNumbers",
    "SlotRing",
    "allocate",
    "distribute",
    "joined",
    "jump_hash",
    "leaders",
]

# Pickles name classes and functions by module, and must open wherever the definitions move.
for _name in __all__:
    if getattr(globals()[_name], "__module__", "").startswith("mobius._"):
        globals()[_name].__module__ = __name__
