"""`Balancer`: its caps, its books, and leases that never leak."""

import asyncio
import copy
import gc
import math
import random
import signal
import weakref
from collections import Counter, deque
from contextlib import ExitStack
from fractions import Fraction

import pytest
from support import KEYS, every_walk, make, names, run_python

from mobius import Balancer, EmptyRingError, Ring, allocate


@every_walk
@pytest.mark.parametrize("factor", [1, 1.25])
def test_zipf_traffic_never_puts_a_member_over_its_cap(kind, factor):
    popularity = [rank**-1.1 for rank in range(1, len(KEYS) + 1)]
    traffic = random.Random(1).choices(KEYS, popularity, k=20_000)
    ring = make(kind, 100)
    assert max(ring.assign(traffic).counts().values()) > 10 * len(traffic) / 100

    balancer, leases, loads = Balancer(ring, factor), deque(), Counter()
    for key in traffic:
        leases.append(name := balancer.acquire(key))
        loads[name] += 1
        assert loads[name] <= math.ceil(factor * len(leases) / 100)
        if len(leases) > 1000:
            balancer.release(oldest := leases.popleft())
            loads[oldest] -= 1
    assert Counter(balancer.loads) == loads


def test_a_hot_key_spills_in_order():
    ring = make()
    balancer = Balancer(ring, 1)
    assert [balancer.acquire("hot") for _ in range(14)] == ring.ordered("hot") * 2


@pytest.mark.parametrize("exclude", [(), {"c"}])
def test_load_on_a_drained_member_loosens_no_cap(exclude):
    ring = Ring(["a", "b", "c"])
    balancer = Balancer(ring)
    with balancer.lease("key", cost=100, exclude={"a", "b"}):
        ring.set_weight("c", 0)
        counts = Counter(balancer.acquire("hot", exclude=exclude) for _ in range(40))
        assert sorted(counts.values()) == [15, 25]
    for name in counts.elements():
        balancer.release(name)
    ring.set_weight("c", 1)
    assert max(Counter(balancer.acquire("hot") for _ in range(60)).values()) == 25


@pytest.mark.parametrize("seed", range(5))
def test_a_set_that_is_given_again_is_as_good_as_one_read_anew(seed):
    """One Balancer gets the same sets again and again, and its twin gets a list each time."""
    draw, ring = random.Random(seed), make(members=70)
    balancer, twin, held = Balancer(ring), Balancer(ring), []
    down, frozen = set(names(30)), frozenset(names(70)[50:])
    for _ in range(3000):
        exclude = draw.choices([down, frozen, set(), ["cache-1"]], [20, 5, 1, 1])[0]
        key = draw.choice(KEYS[:5])
        held.append(balancer.acquire(key, exclude=exclude))
        assert held[-1] == twin.acquire(key, exclude=list(exclude))
        if len(held) > 200:
            name = held.pop(draw.randrange(len(held)))
            balancer.release(name)
            twin.release(name)
        if draw.random() < 0.03:
            down.remove(draw.choice(sorted(down)))
            down.add(draw.choice(sorted(set(names(70)) - down)))
        if draw.random() < 0.01:
            ring.set_weight(draw.choice(names(70)), draw.choice([0, 1, 2]))


def test_a_lease_is_released_even_after_an_error():
    balancer = Balancer(Ring(["a"]))
    lease = balancer.lease("key")
    assert balancer.loads == {"a": 0}
    with lease as name, balancer.lease("other"):
        assert balancer.loads == {name: 2}
    with pytest.raises(ZeroDivisionError), lease:
        _ = 1 / 0
    assert balancer.loads == {"a": 0}


def test_it_follows_its_ring_and_remembers_leases_on_removed_members():
    ring = Ring(["a"])
    balancer = Balancer(ring)
    assert [balancer.acquire(key) for key in range(2)] == ["a", "a"]
    ring.set_members(["b"])
    assert balancer.acquire(0) == "b"
    balancer.release("a")
    assert balancer.loads == {"a": 1, "b": 1}
    ring.add("a")
    assert balancer.loads == {"a": 1, "b": 1}
    ring.remove("a")
    balancer.release("a")
    assert balancer.loads == {"b": 1}


@pytest.mark.parametrize("name", ["a", "stranger"])
def test_a_release_needs_an_acquire(name):
    balancer = Balancer(Ring(["a"]))
    balancer.release(balancer.acquire("key"))
    with pytest.raises(ValueError, match="no lease"):
        balancer.release(name)
    assert balancer.loads == {"a": 0}


def test_leases_cannot_be_copied():
    with pytest.raises(TypeError):
        copy.copy(Balancer(make()))


@pytest.mark.parametrize("call", [Balancer, lambda ring, factor: allocate(ring, ["key"], factor)])
@pytest.mark.parametrize(
    ("ring", "factor", "error", "message"),
    [
        (make(), 0.999, ValueError, "1 or more"),
        (make(), float("nan"), ValueError, "factor"),
        (make(), float("inf"), ValueError, "finite"),
        (make(), "2", TypeError, "factor"),
        (make("jump"), 2, TypeError, "Jump"),
        (["a"], 2, TypeError, "list"),
    ],
)
def test_bad_arguments(call, ring, factor, error, message):
    with pytest.raises(error, match=message):
        call(ring, factor)


@pytest.mark.parametrize("members", [{}, {"idle": 0}])
def test_nobody_to_own_a_key(members):
    with pytest.raises(EmptyRingError):
        Balancer(Ring(members)).acquire("key")


@pytest.mark.parametrize("factor", [1000, 1e308])
def test_with_room_everywhere_each_key_goes_to_its_owner(factor):
    ring = make()
    assert list(map(Balancer(ring, factor).acquire, KEYS)) == ring.get_many(KEYS)


@pytest.mark.parametrize("members", [10, 7])
def test_the_cap_is_exact_for_every_factor_written_in_decimal(members):
    ring = make("xxh3", members)
    for hundredths in range(100, 200):
        balancer, owner, load = Balancer(ring, hundredths / 100), ring.get("hot"), 0
        for leases in range(1, 301):
            load += balancer.acquire("hot") == owner
            assert load == -(-hundredths * leases // (100 * members))


def test_the_cap_sees_the_last_digit_of_the_factor():
    balancer = Balancer(make("xxh3", 2), 1.0000000000000002)
    assert balancer.acquire("hot") == balancer.acquire("hot")


@every_walk
@pytest.mark.parametrize(
    ("members", "factor", "min_cap"), [(5, 1.1, 0), (150, 1, 0), (150, 1.3, 3)]
)
def test_costs_exclusions_and_changes_follow_the_written_rule(kind, members, factor, min_cap):
    """With 150 members, the hot keys overflow far enough for their orders to be remembered."""
    draw = random.Random(members)
    weights = {name: draw.choice([0, 1, 1, 3]) for name in names(members)} | {"cache-0": 1}
    ring = make(kind, weights)
    balancer, loads, held = Balancer(ring, factor, min_cap=min_cap), Counter(), []
    for step in range(1500):
        key = draw.choice(["hot", "hot", "hot", "é", step])
        exclude = draw.sample(names(members)[1:], draw.choice([0, 0, 3]))
        present = [name for name in ring if name not in exclude]
        budget = Fraction(str(factor)) * (sum(loads[name] for name in present) + 1)
        budget /= sum(map(weights.get, present))
        expected = next(
            name
            for name in ring.ordered(key, exclude=exclude)
            if loads[name] < max(min_cap, math.ceil(budget * weights[name]))
        )
        cost = draw.choice([1, 1, 2, 9])
        stack = ExitStack()
        if cost == 1:
            assert balancer.acquire(key, exclude=exclude) == expected
            stack.callback(balancer.release, expected)
        else:
            assert stack.enter_context(balancer.lease(key, cost=cost, exclude=exclude)) == expected
        loads[expected] += cost
        stack.callback(loads.subtract, {expected: cost})
        held.append(stack)
        if len(held) > 2 * members:
            held.pop(draw.randrange(len(held))).close()
        if step % 500 == 499:
            staying = draw.sample(names(members)[1:], members * 2 // 3)
            ring.set_members({name: weights[name] for name in ["cache-0", *staying]})
            assert Counter(balancer.loads) == loads
    for stack in held:
        stack.close()
    assert balancer.loads == dict.fromkeys(ring, 0)


def test_retries_that_exclude_the_failed_member_all_succeed():
    balancer = Balancer(make("xxh3", 6))
    for key in KEYS[:900]:
        with balancer.lease(key) as first:
            pass
        with balancer.lease(key, exclude=[first]) as second:
            assert second == balancer.ring.ordered(key)[1]
    with pytest.raises(EmptyRingError), balancer.lease("key", exclude=balancer.ring):
        pass
    assert not any(balancer.loads.values())


@pytest.mark.parametrize("ending_together", [1, 4 * 64])
@pytest.mark.parametrize(("min_cap", "least", "most"), [(0, 0.1, 0.5), (16, 0, 0.01)])
def test_min_cap_keeps_keys_on_their_owners_under_light_load(ending_together, min_cap, least, most):
    balancer, held, misses = Balancer(make("xxh3", 64), min_cap=min_cap), deque(), 0
    for key in range(20_000):
        held.append(balancer.acquire(key))
        misses += held[-1] != balancer.ring.get(key)
        if len(held) == 4 * 64:
            for _ in range(ending_together):
                balancer.release(held.popleft())
    assert least <= misses / 20_000 < most


def test_release_cannot_end_a_lease_that_has_a_cost():
    balancer = Balancer(Ring(["a"]))
    with balancer.lease("key", cost=2**32):
        with pytest.raises(ValueError, match="no lease"):
            balancer.release("a")
        assert balancer.loads == {"a": 2**32}


def test_one_lease_can_be_entered_twice():
    balancer = Balancer(make("xxh3", 2), 1)
    lease = balancer.lease("key", cost=3)
    with lease as outer:
        with lease as inner:
            assert balancer.loads == {outer: 3, inner: 3}
        assert balancer.loads == {outer: 3, inner: 0}
    with pytest.raises(ValueError, match="not entered"):
        lease.__exit__(None, None, None)


def test_a_lease_that_is_dropped_ends():
    class Keeper(Balancer):
        pass

    balancer = Keeper(Ring(["a"]))
    assert balancer.lease("key").__enter__() == "a"
    assert balancer.loads == {"a": 0}
    balancer.kept = balancer.lease("key")
    balancer.kept.__enter__()
    reference = weakref.ref(balancer)
    del balancer
    gc.collect()
    assert reference() is None


def test_a_long_chain_of_leases_is_freed():
    code = """
        from mobius import Balancer, Ring
        balancer, lease = Balancer(Ring(["a"])), "key"
        for _ in range(500_000):
            lease = balancer.lease(lease)
        del lease
        print("freed")
    """
    assert run_python(code) == "freed"


def test_cancelled_tasks_and_timeouts_leak_nothing():
    balancer = Balancer(make())

    async def request(key):
        async with asyncio.timeout(0.01 if key % 2 else None):
            with balancer.lease(key, cost=2):
                await asyncio.Event().wait()

    async def main():
        tasks = [asyncio.create_task(request(key)) for key in range(100)]
        await asyncio.sleep(0)
        assert sum(balancer.loads.values()) == 200
        for task in tasks[::2]:
            task.cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    assert set(map(type, asyncio.run(main()))) == {asyncio.CancelledError, TimeoutError}
    assert not any(balancer.loads.values())


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs SIGALRM")
def test_an_exception_from_a_signal_handler_leaks_nothing():
    """The lease is kept, so that it cannot end merely by being dropped. Python 3.14 alone can skip
    `__exit__`, even for a threading.Lock, and there the lease does end by being dropped."""
    code = """
        import signal, sys
        from mobius import Balancer, Ring

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        balancer = Balancer(Ring(["a", "b"]))
        kept = []

        def lease_until_interrupted(seconds):
            signal.setitimer(signal.ITIMER_REAL, seconds)
            while True:
                with balancer.lease("key") as member:
                    len(member)
                if sys.version_info[:2] != (3, 14):
                    kept.append(balancer.lease("key"))
                    with kept[-1] as member:
                        len(member)

        for trial in range(2000):
            try:
                lease_until_interrupted(1e-5 + trial * 1e-8)
            except KeyboardInterrupt:
                assert balancer.loads == {"a": 0, "b": 0}, trial
                kept.clear()
        print("no leak")
    """
    assert run_python(code) == "no leak"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda balancer: balancer.lease("key", cost=0), ValueError, "cost must be from 1"),
        (lambda balancer: balancer.lease("key", cost=2**32 + 1), ValueError, "cost"),
        (lambda balancer: balancer.lease("key", cost=1.5), TypeError, "cost"),
        (lambda balancer: balancer.lease("key", 2), TypeError, "lease"),
        (lambda balancer: balancer.lease(1.5).__enter__(), TypeError, "float"),
        (lambda balancer: balancer.lease("key", exclude="cache-1"), TypeError, "exclude"),
        (lambda balancer: balancer.acquire("key", cost=2), TypeError, "cost"),
        (lambda balancer: Balancer(balancer.ring, min_cap=-1), ValueError, "min_cap"),
        (lambda balancer: Balancer(balancer.ring, min_cap=1.0), TypeError, "min_cap"),
    ],
)
def test_a_bad_request_takes_no_lease(call, error, message):
    balancer = Balancer(make())
    with pytest.raises(error, match=message):
        call(balancer)
    assert not any(balancer.loads.values())
