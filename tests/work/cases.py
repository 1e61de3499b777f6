"""Seeded jobs for `distribute`, and ways to measure its plans."""

import heapq
import math
from collections import Counter, defaultdict
from fractions import Fraction

from support import KINDS, WITHOUT_ORDER, WITHOUT_WEIGHTS, make, names

from mobius import Member, distribute

WITH_ORDER = [kind for kind in KINDS if kind not in WITHOUT_ORDER]
WITH_FRACTIONS = {"xxh3", "seeded", "probes", "tagged", "rendezvous", "slot-ring"}
SIZES = {
    "uniform": lambda random: random.random(),
    "exponential": lambda random: random.expovariate(1),
    "lognormal": lambda random: random.lognormvariate(0, 1),
    "pareto": lambda random: random.paretovariate(1.2),
    "narrow": lambda random: random.uniform(1, 2),
    "few values": lambda random: random.choice([0, 0, 1, 2, 3]),
    "far apart": lambda random: random.choice([5e-324, 1e-9, 1, 1e300]),
}


def draw_ring(random, kind=None, most=12):
    """A ring that may have weights and zones, and members that joined and left in any order."""
    kind = kind or random.choice(["xxh3", "xxh3", "rendezvous", "slot-ring"])
    weights = random.choice([[1], [1], [0, 1, 2, 3], [1, 1, 1, 20]])
    if kind in WITH_FRACTIONS and random.random() < 0.25:
        weights = [0.001, 0.1, 0.3, 1, 1 / 3, 2.5]
    zones = random.choice([[None], "xyz", "xxxy", ["x", "x", "y", None]])
    members = [
        Member(
            name,
            weight=1 if number == 0 or kind in WITHOUT_WEIGHTS else random.choice(weights),
            zone=random.choice(zones),
        )
        for number, name in enumerate(names(random.randint(1, most)))
    ]
    ring = make(kind, ["leaver", *random.sample(members, len(members))])
    ring.remove("leaver")
    return ring


def draw_keys(random, most=80):
    numbers = random.sample(range(2 * most), random.randint(1, random.choice([4, most, most])))
    return [[n, f"é{n}", f"{{{n % 2}}}:{n}", b"\xff%d" % n][n % 4] for n in numbers]


def draw_exclusions(random, ring):
    """All but one member may be excluded, and so may a stranger."""
    spared = ring.get("key")
    return [
        name for name in [*sorted(ring), "stranger"] if name != spared and random.random() < 0.15
    ]


def draw_stale_plan(random, ring, keys, copies=1):
    """An uneven plan that lacks some keys, and has keys and members that are not there now."""
    holders = random.sample([*sorted(ring), "stranger"], random.randint(1, len(ring) + 1))
    plan = defaultdict(list)
    for key in [*keys, "gone", -1]:
        if random.random() < 0.9:
            for name in random.sample(holders, min(copies, len(holders))):
                plan[name].append(key)
    return dict(plan)


def shares_of(ring, plan, total):
    """Exact shares by the weights as they are written, so that 0.1 is a tenth."""
    weights = {name: Fraction(ring.members[name].weight).limit_denominator(1000) for name in plan}
    return {name: total * weight / sum(weights.values()) for name, weight in weights.items()}


def holders_of(plan):
    holders = defaultdict(list)
    for name, keys in plan.items():
        for key in keys:
            holders[key].append(name)
    return holders


def moves(before, after):
    """The keys that a member has after and did not have before."""
    return [key for name in after for key in set(after[name]).difference(before.get(name, ()))]


def largest_first_peak(shares, sizes):
    """The greatest load over share, if each size in falling order goes to the least loaded."""
    heap = sorted((0, -share) for share in shares)
    for size in sorted(sizes, reverse=True):
        ratio, negative_share = heap[0]
        heapq.heapreplace(heap, (ratio - Fraction(size) / negative_share, negative_share))
    return max(heap)[0]


def lost_keys(before, after):
    """The keys that had holders among the members of `after`, and are now with none of them."""
    had = holders_of({name: keys for name, keys in before.items() if name in after})
    return [key for key, now in holders_of(after).items() if had[key] and not {*now} & {*had[key]}]


def settled(ring, keys, previous, **options):
    """The plan after feeding each result back until nothing moves. No step may lose a key."""
    for _ in range(12):
        plan = distribute(ring, keys, previous=previous, **options)
        if plan == previous:
            return plan
        assert not lost_keys(previous or {}, plan)
        previous = plan
    raise AssertionError("keys never stopped moving")


def assert_level(ring, plan, total):
    for name, share in shares_of(ring, plan, total).items():
        assert math.floor(share) <= len(plan[name]) <= math.ceil(share)


def spread_of(ring, holders):
    """How many of the holders are in each zone, in rising order."""
    members = ring.members
    return sorted(Counter(members[name].zone or name for name in holders).values())


def shuffled(random, items):
    return random.sample(list(items), len(items))


def shuffled_plan(random, plan):
    return {name: shuffled(random, plan[name]) for name in shuffled(random, plan)}
