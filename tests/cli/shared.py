"""What the tests of the command line have in common."""

import random
import sys

from mobius import Ring

MOBIUS = [sys.executable, "-m", "mobius"]
RING = Ring({"a": 1, "b": 2, "c": 1})


def lines_of(ring, keys, **options):
    return "".join(f"{key}\t{ring.get(key, **options)}\n" for key in keys)


def report_of(result):
    """Return what the command prints for an analysis of a Ring."""
    return f"{result}\n\nKeys are placed by a Ring with layout xxh3.\n"


def make_log(rows):
    """Return the users and sizes of some requests, in which a few users make most."""
    generator = random.Random(0)
    users = [f"user:{int(300 * generator.random() ** 3)}" for _ in range(rows)]
    return users, [generator.randrange(100, 9000) for _ in users]


def log_text(users, sizes):
    rows = (
        f"{time},{user},{size}\n"
        for time, (user, size) in enumerate(zip(users, sizes, strict=True))
    )
    return "time,user,bytes\n" + "".join(rows)
