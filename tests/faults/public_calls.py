"""Every public call, with arguments that reach its different paths, for tests to run in turn."""

import copy
import itertools
import pickle
import tracemalloc
import uuid

from mobius import (
    Balancer,
    EmptyRingError,
    Jump,
    Member,
    Rendezvous,
    Ring,
    SlotMap,
    SlotRing,
    _native,
    allocate,
    analysis,
    distribute,
    joined,
    jump_hash,
    leaders,
)

SCHEMES = {
    "ring": lambda members: Ring(members, weight_multiplier=8),
    "probes": lambda members: Ring(members, weight_multiplier=8, probes=4, hash_tag="{}"),
    "ketama": lambda members: Ring(members, layout="uhashring-ketama", weight_multiplier=2),
    "rendezvous": Rendezvous,
    "jump": lambda members: Jump([getattr(member, "name", member) for member in members]),
    "slot-ring": lambda members: SlotRing(members, slots=256),
    "slot-map": lambda members: SlotMap(
        list(getattr(members, "values", members.copy)()) * 2, layout="md5"
    ),
}
WITHOUT_ORDER = ("jump", "slot-map")

_numbers = itertools.count(10**6)


class Index:
    def __index__(self):
        return 10**30


KEYS = [
    f"key-{next(_numbers)}",
    "é" * 9000,
    b"%d" % next(_numbers),
    bytearray(b"array"),
    memoryview(b"a view with a stride")[::2],
    next(_numbers),
    -(10**40),
    Index(),
    uuid.UUID(int=7),
]
SIZES = list(range(len(KEYS)))
LABELS = [(number % 3,) for number in SIZES]
WITH_NULL = [*KEYS, None]
JOINED = joined(WITH_NULL, range(len(WITH_NULL)))


def new_name():
    return f"member-{next(_numbers)}"


def fill_name_cache():
    """Without the GIL a thread keeps copies of 4,096 names, and memory is flat only after that."""
    tracemalloc.start()  # or else the copies that take their place would count as growth
    Ring([new_name() for _ in range(4096)], weight_multiplier=1).ordered("key")


class Scene:
    """A ring that is built afresh, with these nine names or else with ones never used before."""

    def __init__(self, scheme, names=None):
        self.names = names or [new_name() for _ in range(9)]
        *present, self.new = self.names
        self.build = SCHEMES[scheme]
        self.members = [Member(name, zone=f"zone-{i % 3}") for i, name in enumerate(present)]
        self.ring = self.build(self.members)
        self.borrowing = Ring([Member(present[0], key=self.new)], weight_multiplier=2)
        self.last = self.members[-1].name
        self.down = frozenset(present[:2])
        self.balancer = None if scheme in WITHOUT_ORDER else Balancer(self.ring, factor=1)

    def state(self):
        """A copy works its fingerprint out afresh."""
        loads = self.balancer and self.balancer.loads
        return self.ring.copy().fingerprint(), self.ring.get_many(range(50)), loads


def _add_to_shared_table(scene):
    snapshot = scene.ring.copy()
    return scene.ring.add(scene.new) and snapshot


def _choose_leaders(scene):
    """Two members hold some keys, and the first of them led all."""
    keys = tuple(distribute(scene.ring, KEYS, replicas=4)[scene.last])
    return _native.leaders(keys * 3, (len(keys), len(keys), len(keys), 0))


# These avoid tuple(iterator), closures and list displays where they can. Some releases of CPython
# leak when those run out of memory, which would hide any leak of ours.
ON_EVERY_SCHEME = {
    "constructor": lambda s: s.build({member.name: member for member in s.members}),
    "replace": lambda s: s.ring.replace(s.last, s.new),
    "get": lambda s: list(map(s.ring.get, KEYS)),
    "owner": lambda s: s.ring.owner(KEYS[1]),
    "position": lambda s: s.ring.position(KEYS[1]),
    "get_many": lambda s: s.ring.get_many(KEYS),
    "get_many of an iterator": lambda s: s.ring.get_many(iter(["key"] * 600)),
    "group": lambda s: s.ring.group(KEYS),
    "assign": lambda s: s.ring.assign(WITH_NULL).codes.tolist(),
    "assign a range": lambda s: s.ring.assign(range(-50, 50)).codes.tolist(),
    "tolist": lambda s: s.ring.assign(WITH_NULL).tolist(),
    "joined": lambda s: s.ring.assign(JOINED).tolist(),
    "counts": lambda s: s.ring.assign(KEYS)[1:].counts(),
    "Arrow out and in": lambda s: s.ring.assign(s.ring.assign(WITH_NULL)).codes.tolist(),
    "shares": lambda s: s.ring.shares(),
    "names": lambda s: (s.ring._names(), len(s.ring), s.last in s.ring),
    "copy": lambda s: s.ring.copy(),
    "jump_hash": lambda s: jump_hash(2**63, 10**6),
}

WITH_MEMBERS_THAT_CHANGE = {
    "add": lambda s: s.ring.add(s.new),
    "add to a shared table": _add_to_shared_table,
    "remove": lambda s: s.ring.remove(s.last),
    "set_members": lambda s: s.ring.set_members(s.names),
    "set_members to few": lambda s: s.ring.set_members(s.names[:1]),
}

WITH_SLOTS = {
    "slot": lambda s: list(map(s.ring.slot, KEYS)),
    "slot_owners": lambda s: s.ring.slot_owners(),
    "assign_slots": lambda s: s.ring.assign_slots(WITH_NULL).tolist(),
}

WITH_A_GIVEN_TABLE = {
    "set_owners": lambda s: s.ring.set_owners(s.names),
}

WITH_WEIGHTS_AND_ORDER = {
    "add a name that is borrowed": lambda s: s.borrowing.copy().add(s.new),
    "set a name that is borrowed": lambda s: s.borrowing.copy().set_members(s.names),
    "distribute": lambda s: distribute(s.ring, KEYS),
    "distribute copies": lambda s: distribute(s.ring, KEYS, replicas=2, exclude=s.down),
    "distribute by label": lambda s: distribute(s.ring, KEYS, spread_by=LABELS),
    "distribute sized copies": lambda s: distribute(s.ring, KEYS, sizes=SIZES, replicas=2),
    "leaders in C": _choose_leaders,
    "add with all fields": lambda s: s.ring.add(s.new, KEYS[2], 40, zone=KEYS[0]),
    "set_weight": lambda s: s.ring.set_weight(s.last, 2),
    "get with exclude": lambda s: s.ring.get(KEYS[1], exclude=iter(s.names[1:])),
    "get with Members excluded": lambda s: s.ring.get(KEYS[0], exclude={Member(s.names[0])}),
    "exclude a set": lambda s: s.ring.replicas(KEYS[0], 2, exclude=s.down),
    "get_many with exclude": lambda s: s.ring.get_many(KEYS, exclude=s.names[1:]),
    "ordered": lambda s: s.ring.ordered(KEYS[1]),
    "first few": lambda s: (s.ring.ordered(KEYS[0], 3), s.ring.replicas(KEYS[0], 2)),
    "replicas": lambda s: s.ring.replicas(KEYS[1], 5, exclude=s.names[4:]),
    "points": lambda s: isinstance(s.ring, Ring) and s.ring.points()[:3],
    "allocate": lambda s: allocate(s.ring, KEYS, 1),
    "Balancer": lambda s: Balancer(s.ring).loads,
    "acquire": lambda s: s.balancer.acquire(KEYS[1], exclude=s.down),
    "acquire with a set": lambda s: s.balancer.acquire(KEYS[0], exclude={*s.down}),
    "lease": lambda s: s.balancer.lease(KEYS[1], cost=3).__enter__(),
}

# Python over the calls above. Their allocations are not failed in turn, since CPython 3.13.0
# crashes after it has failed to make a generator expression, sorted() leaks before 3.13, and 3.11
# leaks the arguments of a function that fails to make its closure.
IN_PYTHON = {
    "balance": lambda s: analysis.balance(s.ring, WITH_NULL, sizes=range(len(WITH_NULL))).peak,
    "diff": lambda s: analysis.diff(s.ring, s.build(s.members[:-1]), samples=100).moved,
    "diff of keys": lambda s: (
        analysis.diff(s.ring, s.build(s.members[:-1]), s.ring.assign(KEYS)).moved
    ),
    "failures": lambda s: len(repr(analysis.failures(s.ring, samples=100))),
    "failures of traffic": lambda s: list(
        analysis.failures(s.ring, WITH_NULL, sizes=range(len(WITH_NULL))).records()
    ),
    "distinct diff": lambda s: (
        analysis.diff(s.ring, s.build(s.members[:-1]), KEYS * 2, distinct=True).moved_rows
    ),
    "distribute again": lambda s: distribute(
        Ring(s.names), KEYS, sizes=range(len(KEYS)), previous={s.last: KEYS}
    ),
    "leaders": lambda s: leaders(s.ring.group(KEYS), previous={s.last: KEYS}),
    "from_ranges": lambda s: SlotMap.from_ranges({**SlotMap(s.names).split(5).ranges(), "e": []}),
    "rebalanced": lambda s: SlotMap(s.names).split(5).rebalanced(s.names[2:], range(200)).ranges(),
    "members": lambda s: (dict(s.ring.members), list(s.ring)),
    "copy and compare": lambda s: copy.copy(s.ring) == s.ring,
    "fingerprint": lambda s: s.ring.fingerprint(),
    "repr": lambda s: repr(s.ring),
    "JSON": lambda s: type(s.ring).from_json(s.ring.to_json()),
    "pickle": lambda s: pickle.loads(pickle.dumps((s.ring, s.ring.assign(KEYS)))),
}

REFUSED = {
    "float key": (TypeError, lambda s: s.ring.get(1.5)),
    "surrogate": (UnicodeEncodeError, lambda s: s.ring.get(KEYS[1] + "\ud800")),
    "bad key in a list": (TypeError, lambda s: s.ring.get_many([*KEYS, 1.5])),
    "bad key in a group": (TypeError, lambda s: s.ring.group(iter([*KEYS, None]))),
    "bad key in a column": (TypeError, lambda s: s.ring.assign([*KEYS, ()])),
    "iterator that raises": (ZeroDivisionError, lambda s: s.ring.get_many(1 // n for n in (1, 0))),
    "bad name in exclude": (TypeError, lambda s: s.ring.get(KEYS[1], exclude=[s.last, 1])),
    "bytes in exclude": (
        TypeError,
        lambda s: Ring(s.names).ordered(1, exclude={*s.names[1:], s.names[0].encode()}),
    ),
    "bad count": (ValueError, lambda s: Ring(s.names).ordered(KEYS[1], -1)),
    "unknown keyword": (TypeError, lambda s: s.ring.get(KEYS[0], **{s.new: 1})),
    "bad weight": (ValueError, lambda s: Ring(s.names[:1]).add(s.new, KEYS[0], 1e18)),
    "name twice": (ValueError, lambda s: Ring(s.names).set_members([s.new, s.last, s.new])),
    "surrogate name": (UnicodeEncodeError, lambda s: s.build([s.new, "\ud800"])),
    "unknown member": (KeyError, lambda s: s.ring.replace(s.new, new_name())),
    "name taken": (ValueError, lambda s: s.ring.replace(s.last, s.members[0].name)),
    "unknown layout": (ValueError, lambda s: Ring(s.members, layout=s.new)),
    "set up twice": (TypeError, lambda s: s.ring.__init__([s.new])),
    "no owner": (EmptyRingError, lambda s: s.build([]).group(KEYS)),
    "no owner for a column": (EmptyRingError, lambda s: s.build([]).assign(KEYS)),
    "bad key in a survey": (TypeError, lambda s: analysis.balance(s.ring, [*KEYS, 1.5])),
    "too few sizes": (ValueError, lambda s: analysis.balance(s.ring, KEYS, sizes=[1])),
    "no lease": (ValueError, lambda s: Balancer(Ring(s.members)).release(s.new)),
    "damaged JSON": (ValueError, lambda s: s.ring.from_json(s.ring.to_json().replace("m", "n"))),
}


def calls_on(scheme):
    calls = dict(ON_EVERY_SCHEME)
    calls |= WITH_A_GIVEN_TABLE if scheme == "slot-map" else WITH_MEMBERS_THAT_CHANGE
    calls |= {} if scheme in WITHOUT_ORDER else WITH_WEIGHTS_AND_ORDER
    return calls | (WITH_SLOTS if scheme in ("jump", "slot-ring", "slot-map") else {})


def column_calls():
    """Return calls that read or write NumPy and Arrow. The two must be installed."""
    import numpy as np
    import pyarrow as pa

    class Stream:
        def __arrow_c_stream__(self, requested_schema=None):
            return chunked.__arrow_c_stream__()

    chunked = pa.chunked_array([pa.array(["a", None, "b"]).dictionary_encode()] * 4)
    columns = {
        "integers on threads": np.arange(300_000),
        "long text": np.array([KEYS[1], "b"]),
        "objects": np.array(KEYS[:3], dtype=object),
        "Arrow array": pa.array(["a", None]),
        "Arrow stream": Stream(),
    }
    return {
        name: lambda s, column=column: s.ring.assign(column, threads=2).counts()
        for name, column in columns.items()
    }
