"""Every public call is quick whatever it is given, or else takes turns and stops on a signal.

Progress is measured in the user CPU time of the calling thread, so a busy machine changes nothing.
"""

import ctypes
import functools
import inspect
import itertools
import os
import pickle
import signal
import sys
import threading
import time

import pytest
from isolation import isolated

import mobius
from mobius import Jump, Member, Rendezvous, Ring, SlotMap, SlotRing, allocate, analysis, distribute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's timers")


def names(count):
    return [f"m{number}" for number in range(count)]


def slow_keys():
    """A scheme for which each key takes microseconds."""
    return Rendezvous(names(5000), layout="pymemcache")


def ketama():
    return Ring(names(12_000), layout="twemproxy")


def finely_split():
    return SlotMap(names(8)).split(2**18)


def lone_member():
    return Ring(["a", "b"], layout="uhashring", weight_multiplier=10**5)


def one_light_zone():
    members = [Member(name, weight=w, zone=name) for name, w in {"a": 9, "b": 9, "c": 1}.items()]
    return Ring(members, layout="uhashring", weight_multiplier=10**6)


MANY = range(400_000)
ENDLESS = itertools.count

# The public name, how to make what the call is made on, and the call.
LONG = [
    ("Ring", list, lambda _: Ring(names(100_000))),
    ("Ring", list, lambda _: Ring({"a": 20_000}, layout="tooz", weight_multiplier=160)),
    ("Ring", list, lambda _: Ring(ENDLESS())),
    ("SlotRing", list, lambda _: SlotRing(names(1000), slots=2**23)),
    ("Rendezvous", list, lambda _: Rendezvous(itertools.repeat("a"))),
    ("Jump", lambda: names(1_000_000), Jump),
    ("SlotMap", list, lambda _: SlotMap(itertools.repeat("a"))),
    ("add", ketama, lambda ring: ring.add("new")),
    ("add", lone_member, lambda ring: ring.add("new", weight=30)),
    ("add", lambda: SlotRing(["a", "b"], slots=2**24), lambda ring: ring.add("new", weight=3)),
    ("remove", ketama, lambda ring: ring.remove("m1")),
    ("replace", ketama, lambda ring: ring.replace("m1", "new")),
    ("set_weight", lone_member, lambda ring: ring.set_weight("a", 30)),
    ("set_members", Ring, lambda ring: ring.set_members(names(100_000))),
    ("set_owners", lambda: SlotMap(["a"]), lambda ring: ring.set_owners(itertools.repeat("b"))),
    ("rebalanced", finely_split, lambda ring: ring.rebalanced(names(9))),
    ("split", finely_split, lambda ring: ring.split(2)),
    ("ranges", finely_split, lambda ring: ring.ranges()),
    ("from_ranges", list, lambda _: SlotMap.from_ranges({"a": enumerate(ENDLESS())})),
    ("slot_owners", lambda: SlotMap(names(8)).split(2**21), lambda ring: ring.slot_owners()),
    ("shares", lambda: Ring(names(30_000), probes=8), lambda ring: ring.shares()),
    ("points", lambda: Ring(names(20_000)), lambda ring: ring.points()),
    ("Jump", lambda: Jump([str(n * 7919 % 1_000_003) for n in range(10**6)]), list),
    ("members", lambda: Jump(names(400_000)), lambda ring: ring.members),
    ("fingerprint", lambda: Jump(names(200_000)), lambda ring: ring.fingerprint()),
    ("to_json", lambda: Jump(names(100_000)), lambda ring: ring.to_json()),
    ("from_json", lambda: ketama().to_json(), Ring.from_json),
    ("from_json", lambda: pickle.dumps(ketama()), pickle.loads),
    ("get", slow_keys, lambda ring: ring.get(1, exclude=itertools.repeat("m1"))),
    ("owner", slow_keys, lambda ring: ring.owner(1, exclude=itertools.repeat("m1"))),
    ("ordered", slow_keys, lambda ring: ring.ordered(1, exclude=itertools.repeat("m1"))),
    ("replicas", slow_keys, lambda ring: ring.replicas(1, 2, exclude=itertools.repeat("m1"))),
    ("replicas", one_light_zone, lambda ring: ring.replicas(1, 3)),
    ("get_many", slow_keys, lambda ring: ring.get_many(ENDLESS())),
    ("get_many", slow_keys, lambda ring: ring.get_many([7] * len(MANY))),
    ("group", slow_keys, lambda ring: ring.group(ENDLESS())),
    ("group", slow_keys, lambda ring: ring.group(MANY, exclude=["m1"])),
    ("assign", slow_keys, lambda ring: ring.assign(MANY, threads=1)),
    ("assign", slow_keys, lambda ring: ring.assign(ENDLESS())),
    ("assign_slots", SlotRing, lambda ring: ring.assign_slots(ENDLESS())),
    ("joined", slow_keys, lambda ring: ring.assign(mobius.joined(MANY, MANY), threads=1)),
    ("allocate", slow_keys, lambda ring: allocate(ring, ENDLESS())),
    ("allocate", slow_keys, lambda ring: allocate(ring, MANY)),
    ("distribute", slow_keys, lambda ring: distribute(ring, ENDLESS())),
    ("distribute", slow_keys, lambda ring: distribute(ring, MANY)),
    ("leaders", list, lambda _: mobius.leaders({"a": ENDLESS()})),
    ("balance", one_light_zone, lambda ring: analysis.balance(ring, [1], replicas=3)),
    ("balance", slow_keys, lambda ring: analysis.balance(ring, MANY)),
    ("balance", lambda: Ring(names(30_000)), lambda ring: analysis.balance(ring, replicas=3)),
    (
        "balance",
        lambda: SlotRing(names(500), slots=2**22),
        lambda r: analysis.balance(r, replicas=3),
    ),
    ("diff", slow_keys, lambda ring: analysis.diff(ring, Ring(["a"]))),
    ("failures", slow_keys, lambda ring: analysis.failures(ring, MANY)),
    ("failures", lambda: Ring(names(30), weight_multiplier=10**5 * 3), analysis.failures),
    ("failures", lambda: SlotRing(names(500), slots=2**22), analysis.failures),
    ("sweep", list, lambda _: analysis.sweep(30_000)),
    (
        "recommend",
        list,
        lambda _: analysis.recommend({n: 1 + len(n) / int(n[1:] + "1") for n in names(3000)}),
    ),
]

# These take at most one quick pass over the members or over a result, or only read what is there.
QUICK = """
    copy layout seed probes slots hash_tag weight_multiplier position slot jump_hash
    Member name key weight zone EmptyRingError DEFAULT_WEIGHT_MULTIPLIER
    Balancer ring factor min_cap loads acquire release lease
    Assignment SlotNumbers names codes counts count index tolist to_pandas
    Balance Batches Diff Failure Failures Recommendation Sweep Table
"""


def test_every_public_call_is_listed():
    classes = [each for name in mobius.__all__ if inspect.isclass(each := getattr(mobius, name))]
    attributes = {name for cls in classes if not issubclass(cls, Exception) for name in dir(cls)}
    public = {*mobius.__all__, *analysis.__all__, *(n for n in attributes if n[0] != "_")}
    assert public == {*QUICK.split(), *(name for name, _, _ in LONG)}


class Stop(BaseException):
    pass


# A call is stopped after this many CPU seconds, and may ignore others for this many.
ENOUGH, LONGEST_SILENCE = 0.25, 0.12
HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()


def user_time_of_this_thread():
    """Return a clock that any thread can read. It leaves out the kernel's time, since a virtual
    machine can take half a second over the first touch of a few hundred megabytes."""
    kind_bits, user_only = 3, 1  # Linux's CPUCLOCK_CLOCK_MASK and CPUCLOCK_VIRT
    whole = time.pthread_getcpuclockid(threading.get_ident())
    return functools.partial(time.clock_gettime, whole & ~kind_bits | user_only)


def longest_silences(call):
    """Return the CPU seconds that passed without a signal handler, and another thread, running."""
    clock = user_time_of_this_thread()
    start = clock()
    handled, woken, finished = [start], [start], threading.Event()

    def handle(*_):
        handled.append(clock())
        if handled[-1] - start > ENOUGH and not finished.is_set():
            finished.set()
            raise Stop

    def wake():
        while not finished.wait(0.001):
            woken.append(clock())

    thread = threading.Thread(target=wake)
    thread.start()
    signal.signal(signal.SIGPROF, handle)
    signal.setitimer(signal.ITIMER_PROF, 0.004, 0.004)
    try:
        result = call()
        finished.set()
        handled.append(clock())
        del result
    except Stop:
        pass
    finally:
        finished.set()
        signal.setitimer(signal.ITIMER_PROF, 0)
        thread.join()
    # Without the GIL, only the kernel decides when the other thread runs.
    turns = [handled, sorted([*woken, handled[-1]])] if HAS_GIL else [handled]
    return [max(later - earlier for earlier, later in itertools.pairwise(each)) for each in turns]


@pytest.mark.parametrize("case", range(len(LONG)), ids=[name for name, _, _ in LONG])
@isolated(checked=False)
def test_a_long_call_takes_turns(case):
    _, prepare, call = LONG[case]
    for _ in range(3):  # the kernel may have kept the other thread waiting
        silences = longest_silences(functools.partial(call, prepare()))
        if max(silences) < LONGEST_SILENCE:
            return
    raise AssertionError(silences)


@isolated(checked=False)
def test_a_call_that_hogs_the_interpreter_is_caught():
    assert min(longest_silences(lambda: (b"a" * 10**8).replace(b"aa", b"b"))) > LONGEST_SILENCE


@pytest.mark.parametrize("call", ["get_many", "assign"])
@isolated(checked=False)
def test_a_signal_that_lands_on_another_thread_stops_a_long_call(call):
    """The kernel may give Ctrl-C to any thread, such as one of NumPy's, which runs no Python."""

    def stop(*_):
        raise Stop

    ring, keys, libc = slow_keys(), iter(range(2_000_000)), ctypes.CDLL(None)
    assert libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None) == 0
    signal.signal(signal.SIGPROF, stop)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPROF])
    signal.setitimer(signal.ITIMER_PROF, 0.05)
    with pytest.raises(Stop):
        getattr(ring, call)(keys)
    assert next(keys, None), "the handler ran only after the call"


def during_a_long_change(ring, action):
    """Add a member to a large ring, and have a signal handler run `action` meanwhile."""

    def handle(_, frame):
        if frame.f_code.co_filename == "<string>":  # the pause of a long call
            signal.setitimer(signal.ITIMER_PROF, 0)
            action()

    signal.signal(signal.SIGPROF, handle)
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    try:
        return ring.add("new")
    finally:
        assert signal.setitimer(signal.ITIMER_PROF, 0) == (0, 0), "the handler never ran"


def medium_ketama(*more):
    return Ring([*names(3000), *more], layout="twemproxy")


@isolated
def test_a_change_that_is_stopped_leaves_the_ring_as_it_was():
    def stop():
        raise Stop

    ring = medium_ketama()
    with pytest.raises(Stop):
        during_a_long_change(ring, stop)
    assert ring == medium_ketama()
    assert ring.get_many(range(999)) == medium_ketama().get_many(range(999))
    assert ring.add("new")


@isolated
def test_a_signal_handler_may_read_and_change_a_ring_that_is_being_changed():
    def meddle():
        assert "new" not in ring
        assert ring.add("meddler")

    ring = medium_ketama()
    assert during_a_long_change(ring, meddle)
    assert ring.get_many(range(9999)) == medium_ketama("meddler", "new").get_many(range(9999))


@pytest.mark.parametrize("changes", [False, True])
@isolated(checked=False)
def test_a_long_change_ends_though_a_timer_keeps_touching_the_ring(changes):
    import resource

    ring, added, sleeps = Ring(names(1000)), [], []

    def handle(*_):
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        assert len(added) < 200, "the change never ends"
        added.append(f"timer{len(added)}")
        assert ring.add(added[-1] if changes else "m0") == changes
        sleeps.append(resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before)
        signal.setitimer(signal.ITIMER_PROF, 0.004)

    signal.signal(signal.SIGPROF, handle)
    signal.setitimer(signal.ITIMER_PROF, 0.004)
    assert ring.add("new", weight=10_000)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPROF])
    assert 0 in sleeps, "the handler waits for the change that it interrupted"
    assert set(ring) == {*names(1000), "new", *(added if changes else ())}


@isolated
def test_a_child_may_change_a_ring_that_another_thread_was_changing():
    import warnings

    warnings.simplefilter("ignore", DeprecationWarning)
    ring, finished = medium_ketama(), threading.Event()

    def flap():
        while not finished.is_set():
            assert ring.add("flapping")
            assert ring.remove("flapping")

    thread = threading.Thread(target=flap)
    thread.start()
    time.sleep(0.02)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(not ring.add("child"))
    finished.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


@isolated
def test_long_changes_from_several_threads_all_count():
    ring = Ring(["a"], weight_multiplier=1)

    def add(prefix, weight, count):
        for number in range(count):
            assert ring.add(Member(f"{prefix}{number}", weight=weight))

    jobs = [("x", 300_000, 3), ("y", 300_000, 3), ("z", 1, 3000)]
    threads = [threading.Thread(target=add, args=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(ring) == 3007
    assert ring.shares() == Ring(ring.members, weight_multiplier=1).shares()
