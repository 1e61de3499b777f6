"""Objects that are half made, made twice, subclassed, in cycles, or alive as interpreters end."""

import gc
import importlib
import pickle
import sys
import weakref

import pytest
from isolation import isolated, run_python
from public_calls import IN_PYTHON, Scene, calls_on

from mobius import Assignment, Balancer, Jump, Rendezvous, Ring, SlotRing

CLASSES = [Ring, Rendezvous, Jump]
NAMES = ["a", "b", "c"]


@isolated
def test_new_without_init_is_refused_by_every_call():
    ringless = {"constructor", "jump_hash", "Balancer", "acquire", "lease", "points", "rebalanced"}
    ringless |= {"from_ranges", "acquire with a set"}
    ringless |= {"distribute again", "add a name that is borrowed", "set a name that is borrowed"}
    for cls in (Ring, Rendezvous, SlotRing):
        scene = Scene("ring")
        scene.ring = cls.__new__(cls)
        for name, call in (calls_on("ring") | IN_PYTHON).items():
            if name not in ringless:
                with pytest.raises(TypeError, match="__init__"):
                    call(scene)
        scene.ring.__init__(NAMES)
        assert scene.ring == cls(NAMES)


@isolated
def test_other_objects_without_init_are_refused():
    blank_ring, balancer, assignment = (cls.__new__(cls) for cls in (Ring, Balancer, Assignment))
    for call in (
        blank_ring.points,
        lambda: Balancer(blank_ring).acquire("key"),
        lambda: balancer.acquire("key"),
        lambda: balancer.release("a"),
        lambda: balancer.loads,
    ):
        with pytest.raises(TypeError, match="__init__"):
            call()
    with pytest.raises(AttributeError):
        assignment.counts()


@isolated
def test_init_twice_is_refused_and_changes_nothing():
    for cls in CLASSES:
        ring = cls(NAMES)
        with pytest.raises(TypeError, match="already"):
            ring.__init__(["x"], seed=1)
        with pytest.raises(TypeError, match="already"):
            ring.__setstate__(cls(["x"]).__getstate__())
        assert ring == cls(NAMES)
    balancer = Balancer(Ring(NAMES))
    member = balancer.acquire("key")
    with pytest.raises(TypeError, match="already"):
        balancer.__init__(Ring(["x"]), 2)
    assert (balancer.loads[member], balancer.factor, list(balancer.ring)) == (1, 1.25, NAMES)


@isolated
def test_init_from_inside_init_keeps_the_inner_one():
    ring = Ring.__new__(Ring)

    def members():
        ring.__init__(["inner"])
        yield "outer"

    with pytest.raises(TypeError, match="already"):
        ring.__init__(members())
    assert ring.get("key") == "inner"


class Labelled:
    def __init__(self, label, *arguments):
        super().__init__(*arguments)
        self.label = label


class LowerCaseRing(Labelled, Ring):
    def get(self, key):
        return super().get(key.lower())


@isolated
def test_a_subclass_may_override_and_add():
    ring = LowerCaseRing("label", NAMES)
    keys = [f"KEY-{number}" for number in range(20)]
    for same in (ring, ring.copy(), pickle.loads(pickle.dumps(ring))):
        assert (type(same), same.label) == (LowerCaseRing, "label")
        assert [same.get(key) for key in keys] == Ring(NAMES).get_many(map(str.lower, keys))


@isolated
def test_a_change_of_class_keeps_the_placement():
    ring = Jump(NAMES)
    ring.__class__ = Ring
    assert ring.get_many(range(20)) == Jump(NAMES).get_many(range(20))
    assert ring.points() == []
    with pytest.raises(ValueError, match="Jump"):
        ring.ordered("key")
    with pytest.raises(ValueError, match="Jump"):
        Balancer(ring).acquire("key", exclude=["a"])


@isolated
def test_iteration_sees_the_members_that_it_began_with():
    ring = Ring(NAMES)
    members = ring.members
    seen = [name for name in ring if ring.remove(name) and ring.add(name * 2)]
    assert (seen, list(members), list(ring)) == (NAMES, NAMES, ["aa", "bb", "cc"])


@isolated
def test_a_key_may_empty_the_list_and_the_ring_that_are_being_read():
    class Vandal:
        def __index__(self):
            keys.clear()
            ring.set_members([])
            return 7

    for method in ("get_many", "assign", "group"):
        ring = Ring(NAMES)
        keys = [*(f"key-{number}" for number in range(300)), Vandal(), *map(str, range(300))]
        expected = ring.get_many([*keys[:300], 7])
        result = getattr(ring, method)(keys)
        if method == "group":
            assert set(result) == set(expected)
        else:
            assert list(result)[: len(expected)] == expected


@isolated
def test_cycles_are_collected():
    class Node(Ring):
        pass

    class Name(str):
        pass

    def through_an_attribute(ring):
        ring.itself = ring

    def through_a_balancer(ring):
        ring.balancer = Balancer(ring)
        ring.balancer.acquire("key")

    def through_a_name(ring):
        name = Name("name")
        name.ring = ring
        ring.add(name, name, zone=name)
        ring.replace("a", Name("successor"))
        list(ring)

    for tie in (through_an_attribute, through_a_balancer, through_a_name):
        ring = Node(NAMES)
        tie(ring)
        reference = weakref.ref(ring)
        del ring
        gc.collect()
        assert reference() is None, tie.__name__


@isolated
def test_results_outlive_their_ring_and_their_module():
    for name in [name for name in sys.modules if name.startswith("mobius")]:
        del sys.modules[name]
    second = importlib.import_module("mobius")
    assert second.Ring is not Ring
    ring = second.Ring(NAMES)
    codes, capsules = ring.assign(range(50)).codes, ring.assign(NAMES).__arrow_c_array__()
    del ring, second
    for name in [name for name in sys.modules if name.startswith("mobius")]:
        del sys.modules[name]
    gc.collect()
    assert [NAMES[code] for code in codes] == Ring(NAMES).get_many(range(50))
    del capsules


IN_SUBINTERPRETER = f"""
import sys; sys.path[:] = {sys.path!r}
import mobius
ring = mobius.Ring({NAMES!r}, probes=64)
balancer = mobius.Balancer(ring)
assert balancer.acquire("key") == ring.get("key")
column = ring.assign(range(10_000))
assert list(ring.assign(column, threads=2)) == ring.get_many(column)
"""


def test_subinterpreters_come_and_go():
    pytest.importorskip("_testcapi", reason="this CPython lacks its own test module")
    check_subinterpreters()


@isolated
def check_subinterpreters():
    import _testcapi

    ring = Ring(NAMES)
    expected = ring.get_many(range(50))
    for _ in range(3):
        assert _testcapi.run_in_subinterp(IN_SUBINTERPRETER) == 0
        if sys.version_info >= (3, 14):  # these have a GIL each
            from concurrent import interpreters

            interpreter = interpreters.create()
            interpreter.exec(IN_SUBINTERPRETER)
            interpreter.close()
        assert ring.get_many(range(50)) == expected


EXIT_WHILE_BUSY = """
import threading, time, mobius

ring = mobius.Rendezvous(map(str, range(2000)))
column = mobius.Ring(map(str, range(100_000)), weight_multiplier=1).assign(range(10))
working = threading.Semaphore(0)

def forever(call):
    working.release()
    while True:
        call()

def change():
    ring.add("extra")
    ring.remove("extra")

for call in (lambda: ring.assign(column, threads=3), change, lambda: ring.ordered("key")):
    threading.Thread(target=forever, args=[call], daemon=True).start()
    working.acquire()
time.sleep({pause})
print("leaving")
"""


@pytest.mark.parametrize("pause", [0, 0.03, 0.1])
def test_the_interpreter_exits_with_daemon_threads_inside_calls(pause):
    assert run_python(EXIT_WHILE_BUSY.format(pause=pause)) == "leaving\n"


def test_a_finalizer_may_use_a_ring_as_the_interpreter_exits():
    program = """
import os, uuid, mobius

class Last(mobius.Ring):
    def __del__(self, write=os.write, key=uuid.UUID(int=1)):
        write(1, self.get(key).encode() + self.ordered("é")[0].encode())

mobius._native.last = Last(["a"])
mobius._native.last.get(uuid.UUID(int=2))
mobius._native.last.itself = mobius._native.last
"""
    assert run_python(program) == "aa"
