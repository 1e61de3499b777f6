"""What several test files need."""

import os
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import pytest

from mobius import Jump, Rendezvous, Ring, SlotMap, SlotRing

FOREIGN_RING_LAYOUTS = [
    "go-mobius",
    "libmemcached-weighted",
    "libmemcached-ketama",
    "twemproxy",
    "twemproxy-md5",
    "nginx",
    "uhashring",
    "uhashring-ketama",
    "libmemcached-ketama-md5",
    "hashring",
    "tooz",
    "django-redis",
]

# A class and its options, for each way of placing keys.
KINDS = {
    "xxh3": (Ring, {}),
    "seeded": (Ring, {"seed": 2**64 - 1, "weight_multiplier": 7}),
    "probes": (Ring, {"probes": 5, "weight_multiplier": 10, "seed": 3}),
    "tagged": (Ring, {"hash_tag": "{}"}),
    **{layout: (Ring, {"layout": layout}) for layout in FOREIGN_RING_LAYOUTS},
    "rendezvous": (Rendezvous, {"seed": 9}),
    "pymemcache": (Rendezvous, {"layout": "pymemcache"}),
    "jump": (Jump, {"seed": 5}),
    "slot-ring": (SlotRing, {"slots": 2**12}),
    "slot-map": (SlotMap, {"layout": "kafka"}),
}
HASH_STR_OF_KEY = {"uhashring", "uhashring-ketama", "hashring", "pymemcache"}
WITHOUT_WEIGHTS = {"django-redis", "pymemcache", "jump"}
FOLLOW_LIST = {"jump", *FOREIGN_RING_LAYOUTS} - {"go-mobius", "twemproxy", "twemproxy-md5"}
WITHOUT_ORDER = {"jump", "slot-map"}
KEYS = [f"user:{number}" for number in range(2000)]

every_kind = pytest.mark.parametrize("kind", KINDS)
every_scheme = pytest.mark.parametrize(
    "kind", ["xxh3", "probes", "rendezvous", "jump", "slot-ring"]
)
every_walk = pytest.mark.parametrize("kind", ["xxh3", "probes", "rendezvous", "slot-ring"])


def names(count):
    return [f"cache-{number}" for number in range(count)]


def make(kind="xxh3", members=7):
    """`members` may be a number of them."""
    cls, options = KINDS[kind]
    return cls(names(members) if isinstance(members, int) else members, **options)


def peak_memory(call):
    """The most bytes that the call held at once. The C core's allocations are traced too."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_python(code, **environment):
    """Return what the code prints in a new interpreter, which can import this folder's modules."""
    preamble = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", preamble + textwrap.dedent(code)],
        env={**os.environ, **environment},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
