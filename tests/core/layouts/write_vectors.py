"""Prints the recorded placements as words that test_vectors.c reads, so that it needs no JSON."""

import hashlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))
import recorded
from recorded import Fleet

# The vectors of tests/schemes/vectors.md for the two schemes that no other system has.
KEYS = ["", "user:1", "user:2", "é", "-42", "x" * 300]
ORDERS = [
    ["abc".index(name) for name in order] for order in ("abc", "bac", "acb", "cba", "abc", "cba")
]
LARGE = [0, -1, 7, 2**64, -(10**30), 10**50 + 3]


def equals(names):
    return [(name, None, 1) for name in names]


def modulo_seven(layout, keys, numbers):
    owners, table = [number % 7 for number in numbers], [[index, 1] for index in range(7)]
    return Fleet("", "SlotMap", {"layout": layout}, equals("abcdefg"), keys, owners, table=table)


def specified():
    members = [("a", None, 1), ("b", None, 1.5), ("c", "", 1)]
    yield Fleet(
        "", "Rendezvous", {"seed": 7}, members, KEYS, [order[0] for order in ORDERS], ORDERS
    )
    members = [(f"m{number}", None, number / 4) for number in range(10)]
    owners = list("6965884667263895798837987728952779884973977529593893979869986894")
    yield Fleet("", "Rendezvous", {}, members, list(range(64)), owners)
    owners = ["abcdefg".index(name) for name in "cgcdbe"]
    yield Fleet("", "Jump", {"seed": 7}, equals("abcdefg"), KEYS, owners)
    buckets, keys, owners = next(each for each in recorded.jump_buckets() if 5 < each[0] < 1000)
    yield Fleet("", "Jump", {"layout": "integer"}, equals(map(str, range(buckets))), keys, owners)
    yield modulo_seven("integer", LARGE, LARGE)
    yield modulo_seven(
        "md5", KEYS, [int(hashlib.md5(key.encode()).hexdigest(), 16) for key in KEYS]
    )
    # The slots of a SlotRing are the low bits of the same hash.
    ring = next(fleet for fleet in recorded.fleets() if fleet.family == "SlotRing")
    owners = [slot // 2**16 for slot in ring.slots]
    table = [[index, 2**16] for index in range(4)]
    yield Fleet("", "SlotMap", {}, equals("abcd"), ring.keys, owners, table=table)


def text(value):
    if value is None:
        return "-"
    return "x" + (value if isinstance(value, bytes) else str(value).encode()).hex()


def write_fleet(fleet):
    options = fleet.options
    numbers = [options.get(name, 0) for name in ("weight_multiplier", "seed", "probes", "slots")]
    print(fleet.family, options.get("layout", "xxh3"), *numbers, text(options.get("hash_tag")))
    print(int(isinstance(fleet.keys[0], bytes)), len(fleet.members))
    for name, key, weight in fleet.members:
        print(text(name), text(key), weight)
    print(len(fleet.table), *(number for run in fleet.table for number in run))
    print(len(fleet.keys))
    for row, (key, owner) in enumerate(zip(fleet.keys, fleet.owners, strict=True)):
        order = fleet.ordered[row] if row < len(fleet.ordered) else []
        print(text(key), owner, len(order), *order)


def main():
    for fleet in (*recorded.fleets(), *specified()):
        write_fleet(fleet)
    for buckets, keys, answers in recorded.jump_buckets():
        for key, bucket in zip(keys, answers, strict=True):
            print("jump_hash", key, buckets, bucket)
    print("end")


if __name__ == "__main__":
    main()
