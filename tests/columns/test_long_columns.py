"""Large columns: threads, Ctrl-C, memory, and the vector paths against the portable one."""

import os
from pathlib import Path

import pytest
from sample_keys import string_dtype
from support import make, peak_memory, run_python

from mobius import _native
from mobius._keys import columns

np = pytest.importorskip("numpy")
ROWS = 600_001
NO_LIMITS = dict.fromkeys(["PYTHON_CPU_COUNT", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT"], "")


def endless(rows=20_000_000):
    """A call that takes many seconds, and a column that takes no memory."""
    return make("rendezvous", 5000), np.broadcast_to(np.int64(7), rows)


@pytest.mark.parametrize("kind", ["xxh3", "probes", "twemproxy-md5"])
def test_any_number_of_threads_gives_the_same(kind):
    ring = make(kind)
    column = np.ma.array(np.arange(ROWS), mask=np.arange(ROWS) % 1001 == 5)
    alone = ring.assign(column, threads=1)
    assert list(alone[::1001]) == ring.get_many(range(0, ROWS, 1001))
    assert sum(alone.counts().values()) == column.count()
    for threads in (None, 3, 10**30):
        assert ring.assign(column, threads=threads).codes.tobytes() == alone.codes.tobytes()


def test_threads_share_out_uneven_chunks():
    pa = pytest.importorskip("pyarrow")
    column = pa.array(np.arange(ROWS) % 5000).cast("string")
    expected = make().assign(np.arange(ROWS) % 5000, threads=1).codes.tobytes()
    for whole in (column, column.dictionary_encode()):
        cuts = [whole[:1], whole[1:1], whole[1:32768], whole[32768:400_003], whole[400_003:]]
        assert make().assign(pa.chunked_array(cuts), threads=4).codes.tobytes() == expected


@pytest.mark.parametrize(
    ("threads", "error"), [(0, ValueError), (-1, ValueError), (1.0, TypeError), (True, TypeError)]
)
def test_bad_threads(threads, error):
    with pytest.raises(error, match="threads"):
        make().assign(["a"], threads=threads)


INTERRUPT = """
    import itertools, os, signal
    from support import make
    from columns.test_long_columns import endless

    def count_threads():
        return len(os.listdir("/proc/self/task"))

    def interrupt(*_):
        print(count_threads() - idle, flush=True)
        signal.default_int_handler(signal.SIGINT, None)

    ring, column = endless()
    keys = [7] * 2_000_000
    {set_up}
    idle = count_threads()
    signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
    # The kernel ends the process if the call goes on using the CPU instead. This timer also counts
    # page faults, which can take seconds in a busy virtual machine.
    signal.setitimer(signal.ITIMER_PROF, 15)
    try:
        {call}
    except KeyboardInterrupt:
        signal.setitimer(signal.ITIMER_PROF, 0)
        assert ring.add("still usable")
    else:
        sys.exit("the call was not interrupted")
"""


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads in /proc")
@pytest.mark.parametrize(
    ("set_up", "call", "helpers"),
    [
        ("", "ring.assign(column, threads=1)", 0),
        ("", "ring.assign(column, threads=3)", 2),
        ("", "ring.assign(column)", None),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", "ring.assign(column)", 0),
        ("os.environ['PYTHON_CPU_COUNT'] = '1'", "ring.assign(column)", 0),
        ("os.environ['OMP_NUM_THREADS'] = '1'", "ring.assign(column)", 0),
        ("os.environ['OMP_NUM_THREADS'] = '1'", "ring.assign(column, threads=2)", 1),
        ("", "ring.assign(keys, threads=1)", 0),
        ("", "make().assign(itertools.count())", 0),
        ("", "make().group(itertools.count())", 0),
        ("from mobius import joined", "ring.assign(joined(column, column), threads=2)", 1),
        ("from mobius import joined", "ring.assign(joined(itertools.count()))", 0),
        ("", "ring.get_many(column)", 0),
        ("", "ring.get_many(itertools.repeat(7))", 0),
        ("", "ring.group(keys, exclude=['cache-1'])", 0),
        ("from mobius import allocate", "allocate(ring, keys)", 0),
    ],
)
def test_ctrl_c_stops_a_long_call_and_its_helper_threads(set_up, call, helpers):
    if helpers is None:
        helpers = min(len(os.sched_getaffinity(0)), 256) - 1
    assert run_python(INTERRUPT.format(set_up=set_up, call=call), **NO_LIMITS) == str(helpers)


@pytest.mark.parametrize("name", NO_LIMITS)
def test_limits_on_threads_in_the_environment(name, monkeypatch):
    for other in NO_LIMITS:
        monkeypatch.delenv(other, raising=False)
    every_cpu = columns.usable_cpus()
    for setting, cpus in {
        "1": 1,
        " 1,4": 1,
        "9999": every_cpu,
        "0": every_cpu,
        "default": every_cpu,
    }.items():
        monkeypatch.setenv(name, setting)
        assert columns.usable_cpus() == cpus


@pytest.mark.parametrize("call", ["assign", "get_many", "group"])
@pytest.mark.parametrize("endless_keys", [False, True])
def test_other_threads_run_while_objects_are_read(call, endless_keys):
    """The call can end only by the signal that the other thread sends."""
    run_python(f"""
        import itertools, signal, threading
        from support import make

        ring = make("rendezvous", 50_000)
        keys = itertools.repeat(7) if {endless_keys} else [7] * 3_000_000
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_PROF, 3)
        try:
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            ring.{call}(keys)
        except KeyboardInterrupt:
            pass
        else:
            sys.exit("the call was not interrupted")
    """)


def test_other_threads_run_during_a_call_and_their_changes_do_not_reach_it():
    run_python("""
        import threading
        from columns.test_long_columns import endless

        sys.setswitchinterval(1000)  # so a thread gets the GIL only if another gives it up
        ring, column = endless(30_000)
        owner, results = ring.get(7), []
        started, changed = threading.Event(), threading.Event()

        def work():
            started.set()
            # Any one call may end before the kernel next runs the main thread.
            for _ in range(100):
                results.append(ring.assign(column, threads=1))
                if changed.is_set():
                    break

        worker = threading.Thread(target=work)
        worker.start()
        started.wait()
        ring.remove(owner)
        changed.set()
        worker.join()
        assert len(results) < 100, "no call let the main thread run"
        assert all(len(set(result)) == 1 for result in results)
    """)


def memory_forms():
    numbers = np.arange(200_000)
    yield "integers", lambda: numbers
    yield "U", lambda: np.char.add("é", numbers.astype("U6"))
    yield "objects", lambda: numbers.astype(object)
    yield "list", numbers.tolist
    yield "masked", lambda: np.ma.array(numbers, mask=numbers % 2)
    yield "StringDType", lambda: numbers.astype(string_dtype())
    yield "pyarrow", lambda: pytest.importorskip("pyarrow").array(numbers).cast("string")
    yield "polars", lambda: pytest.importorskip("polars").Series(numbers).cast(str)
    for dtype in ("string", "Int64", "category"):
        yield (
            dtype,
            lambda dtype=dtype: pytest.importorskip("pandas").array(numbers % 99).astype(dtype),
        )


@pytest.mark.parametrize("form", [pytest.param(form, id=name) for name, form in memory_forms()])
def test_four_bytes_and_a_bit_a_row(form):
    ring, column = make(), form()
    assert (
        4 * len(column) <= peak_memory(lambda: ring.assign(column)) < 4.125 * len(column) + 50_000
    )


@pytest.mark.skipif(_native.CPU_PATH == "portable", reason="there is no vector code here")
def test_the_vector_path_agrees_with_the_portable_one():
    pytest.importorskip("pyarrow")
    code = """
        import hashlib
        import numpy as np
        import pyarrow as pa
        from sample_keys import integers, texts
        from support import KEYS, KINDS, make, names
        from mobius import Rendezvous, _native

        print(_native.CPU_PATH)
        text = texts(1500) + KEYS
        columns = [text, np.array(text), np.array(KEYS, "S"), np.array(integers("int64"))]
        columns += [pa.array(text), pa.array(text, pa.string_view())]
        rings = [make(kind, count) for kind in KINDS for count in (1, 7, 9, 100)]
        rings += [Rendezvous({name: len(name) ** 6 for name in names(n)}) for n in (11, 33, 101)]
        for ring in rings:
            answers = [list(ring.assign(column)) for column in columns]
            answers += [ring.get_many(text[:count]) for count in range(40)]
            answers += map(ring.get, text)
            print(hashlib.sha256(repr(answers).encode()).hexdigest())
    """
    path, *answers = run_python(code).split()
    portable_path, *portable_answers = run_python(code, MOBIUS_PORTABLE="1").split()
    assert (path, portable_path) == (_native.CPU_PATH, "portable")
    assert answers == portable_answers
