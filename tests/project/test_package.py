"""What `import mobius` costs and offers."""

import doctest
import inspect
import pydoc
import sys
import typing
from importlib import resources

import pytest
from support import run_python

import mobius
from mobius import Balancer, Jump, Member, Rendezvous, Ring

PUBLIC = {name: getattr(mobius, name) for name in mobius.__all__ if not name.isupper()}
ATTRIBUTES = {
    f"{name}.{attribute}": getattr(cls, attribute)
    for name, cls in PUBLIC.items()
    if inspect.isclass(cls) and not issubclass(cls, Exception)
    for attribute in dir(cls)
    if not attribute.startswith("_")
}


def test_import_loads_only_the_standard_library():
    loaded = run_python("""
        before = set(sys.modules)
        import mobius
        print(*{name.partition(".")[0] for name in set(sys.modules) - before})
    """).split()
    assert set(loaded) - sys.stdlib_module_names == {"mobius", "_mobius"}


def test_no_first_call_imports_anything():
    """An import holds a lock, on which a forked child or a signal handler could wait for ever."""
    imported = run_python("""
        import copy, pickle, uuid
        from mobius import *

        imported = []
        sys.addaudithook(lambda event, details: event == "import" and imported.append(details[0]))
        names = ["a", "b", Member("c")]
        for cls in (Ring, SlotRing, Rendezvous, Jump, SlotMap):
            ring = cls(names)
            ring.get(uuid.UUID(int=1)), ring.get_many([1]), ring.group([b"k"]), ring.shares()
            ring.fingerprint(), repr(ring), ring.members, list(ring), ring.replace("b", "d")
            cls.from_json(ring.to_json()), pickle.loads(pickle.dumps(ring)), copy.copy(ring) == ring
            rows = ring.assign(joined([1, None], ["k", "l"]))
            list(rows), rows.counts(), repr(rows), pickle.dumps(rows)
            try:
                ring.get(1.5)
            except TypeError:
                pass
        ring = SlotMap.from_ranges(ring.split(101).ranges())
        ring.rebalanced(["a", "e"]), ring.rebalanced(["a", "e"], range(999), sizes=range(999))
        ring.set_owners(["a"]), ring.assign_slots([1]).count(0)
        ring = Ring(names)
        ring.set_members({"a": 2, "e": 1}), ring.replicas(1, 2, exclude={Member("a")})
        distribute(ring, "abc".split(), sizes=[1]), allocate(ring, [1]), Balancer(ring).acquire(1)
        leaders(distribute(ring, range(9), replicas=2)), distribute(ring, [1], spread_by=[1])
        print(imported)
    """)
    assert imported == "[]"


@pytest.mark.parametrize("name", [*PUBLIC, *ATTRIBUTES])
def test_everything_public_is_documented(name):
    thing = (PUBLIC | ATTRIBUTES)[name]
    assert thing.__doc__
    if inspect.isroutine(thing):
        assert inspect.signature(thing).parameters


@pytest.mark.parametrize(
    ("thing", "signature"),
    [
        (Member, "(name, key=None, weight=1, zone=None)"),
        (
            Ring,
            "(members=(), *, weight_multiplier=0, layout='xxh3', seed=0, probes=1, hash_tag=None)",
        ),
        (Rendezvous, "(members=(), *, layout='xxh3', seed=0)"),
        (Jump, "(members, *, layout='xxh3', seed=0)"),
        (mobius.SlotRing, "(members=(), *, slots=262144, seed=0, hash_tag=None)"),
        (mobius.SlotMap, "(owners, *, layout='xxh3', seed=0, hash_tag=None)"),
        (mobius.SlotMap(["a"]).rebalanced, "(members, keys=None, *, sizes=None)"),
        (mobius.SlotRing().assign_slots, "(column, *, threads=None)"),
        (
            mobius.distribute,
            "(ring, keys, *, sizes=None, replicas=1, previous=None, exclude=(), spread_by=None)",
        ),
        (mobius.leaders, "(plan, *, previous=None)"),
        (mobius.joined, "(*columns, separator=':')"),
        (Ring().owner, "(key, *, exclude=())"),
        (Balancer, "(ring, factor=1.25, *, min_cap=0)"),
        (mobius.allocate, "(ring, keys, factor=1.25)"),
        (mobius.jump_hash, "(key, buckets)"),
        (Ring().add, "(member, key=None, weight=1, *, zone=None)"),
        (Ring().get, "(key, *, exclude=())"),
        (Ring().ordered, "(key, n=None, *, exclude=())"),
        (Ring().replicas, "(key, n, *, exclude=())"),
        (Ring().get_many, "(keys, *, exclude=())"),
        (Ring().group, "(keys, *, exclude=())"),
        (Ring().assign, "(column, *, threads=None)"),
        (Balancer(Ring()).acquire, "(key, *, exclude=())"),
        (Balancer(Ring()).lease, "(key, *, cost=1, exclude=())"),
        (Balancer(Ring()).release, "(member)"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_signatures(thing, signature):
    parameters = inspect.signature(thing).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    assert str(inspect.Signature(bare)) == signature


@pytest.mark.parametrize("name", [*PUBLIC, *ATTRIBUTES])
def test_hints_resolve(name):
    """DuckDB, Pydantic and others read a function's hints when they are given it."""
    if name == "Assignment.to_pandas":
        pytest.importorskip("pandas")
    thing = (PUBLIC | ATTRIBUTES)[name]
    for part in (
        thing,
        getattr(thing, "__init__", None),
        getattr(thing, "__new__", None),
        getattr(thing, "fget", None),
    ):
        if inspect.isfunction(part) or inspect.ismethod(part) or inspect.isclass(part):
            assert not any(isinstance(hint, str) for hint in typing.get_type_hints(part).values())


def test_help_shows_the_methods_written_in_c():
    assert "get(self, /, key, *, exclude=())" in pydoc.plaintext.document(Ring)


def test_public_names_belong_to_the_package():
    assert {thing.__module__ for thing in PUBLIC.values()} <= {"mobius", "_mobius"}


def test_the_package_docstring_runs():
    assert doctest.testmod(mobius) == (0, 3)


def test_types_are_shipped():
    assert {"py.typed", "_native.pyi"} <= {file.name for file in resources.files(mobius).iterdir()}
