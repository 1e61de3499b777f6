"""Mistakes as a user would make them, for test_types.py. It is checked by mypy, and never run.

Each has the error that mypy must find. With --strict, a comment that hides no error is an error.
"""

from mobius import (
    Balancer,
    Jump,
    Member,
    Rendezvous,
    Ring,
    SlotMap,
    SlotRing,
    allocate,
    analysis,
    distribute,
)
from mobius.integrations.pymemcache import hasher
from mobius.typing import OrderedScheme, Scheme

names = ["a", "b"]
ring, slot_ring, jump, slot_map = Ring(names), SlotRing(names), Jump(names), SlotMap(names)

slot_map.add("c")  # type: ignore[attr-defined]
slot_map.set_members(names)  # type: ignore[attr-defined]
slot_map.ordered("key")  # type: ignore[attr-defined]
slot_map.get("key", exclude={"a"})  # type: ignore[call-arg]
jump.replicas("key", 2)  # type: ignore[attr-defined]
jump.set_weight("a", 2)  # type: ignore[attr-defined]
jump.add("c", weight=2)  # type: ignore[call-arg]
jump.group(["key"], exclude=["a"])  # type: ignore[call-arg]
ring.slot("key")  # type: ignore[attr-defined]
slot_ring.points()  # type: ignore[attr-defined]

Ring(names, layout="ketama")  # type: ignore[arg-type]
Ring(names, layout="kafka")  # type: ignore[arg-type]
SlotMap(names, layout="nginx")  # type: ignore[arg-type]
Jump(names, layout="crc32")  # type: ignore[arg-type]
Rendezvous(names, layout="twemproxy")  # type: ignore[arg-type]
hasher(layout="redis-cluster")  # type: ignore[arg-type]

Balancer(slot_map)  # type: ignore[arg-type]
distribute(jump, range(4))  # type: ignore[arg-type]
allocate(slot_map, range(4))  # type: ignore[arg-type]

ring.get(1.5)  # type: ignore[arg-type]
ring.get("key").upper()  # type: ignore[union-attr]

for row in analysis.balance(ring):
    print(row.member, row.ratoi)  # type: ignore[attr-defined]


def needs_fallbacks(any_ring: Scheme) -> None:
    any_ring.ordered("key")  # type: ignore[attr-defined]


def all_of_this_is_right(ordered: OrderedScheme) -> str:
    ordered.add("c", weight=2)
    Balancer(slot_ring).acquire(7, exclude=[Member("a")])
    distribute(Rendezvous(names, layout="pymemcache"), range(4), exclude={Member("a")})
    Ring(names, layout="twemproxy", hash_tag="{}").replicas(b"key", 2, exclude={"a"})
    slot_map.replace("a", "c")
    jump.add("c")
    return ordered.owner(slot_ring.slot("key") + jump.slot("key"), exclude={"a"})
