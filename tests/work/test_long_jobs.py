"""A long `allocate`, `distribute` or `leaders` lets other threads run, and stops on a signal."""

import signal

import pytest
from support import run_python

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs SIGALRM")

# The signal comes from another thread, so it is only sent if that gets a turn. Each call takes many
# seconds or never ends, and has left Python's code by the time that the thread wakes.
SCRIPT = """
    import itertools, signal, threading, time
    from mobius import *

    fleet = Rendezvous(map(str, range(30_000)))
    slots = SlotRing(map(str, range(30_000)))
    keys = list(range(300_000))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for call in {calls!r}:
        start = time.process_time()
        try:
            threading.Timer(0.1, signal.setitimer, [signal.ITIMER_REAL, 1e-3]).start()
            eval(compile(call, "call", "eval"))
        except KeyboardInterrupt:
            print("stopped" if time.process_time() - start < 3 else "late")
"""


def test_each_stops():
    calls = [
        "allocate(fleet, itertools.count())",
        "allocate(fleet, keys, 1)",
        "distribute(fleet, itertools.count())",
        "distribute(fleet, [1], previous={'1': itertools.count()})",
        "distribute(fleet, keys)",
        "distribute(fleet, keys, spread_by=keys)",
        "distribute(slots, keys, sizes=keys)",
        "distribute(slots, keys, replicas=8)",
        "distribute(slots, keys, sizes=keys, replicas=3)",
        "leaders({'1': itertools.count()})",
    ]
    assert run_python(SCRIPT.format(calls=calls)).split() == ["stopped"] * len(calls)
