"""Fuzzes `from_json` with atheris: any text is a ValueError, or a ring that stores and places."""

import json
import sys

import atheris

with atheris.instrument_imports(include=["mobius"]):
    from mobius import Jump, Member, Rendezvous, Ring, SlotMap, SlotRing

MEMBERS = ["a", Member("b", "key", 2, "zone"), Member("é:11211", b"\xff", 0)]
SOUND = [
    Ring(MEMBERS, weight_multiplier=3, seed=5, probes=2, hash_tag="{}"),
    *(Ring(MEMBERS, layout=layout) for layout in ("nginx", "twemproxy", "uhashring-ketama")),
    Rendezvous(MEMBERS),
    Rendezvous(["a", "b"], layout="pymemcache"),
    Jump(["a", "b"]),
    SlotRing(MEMBERS, slots=256, hash_tag="{}"),
    SlotMap([*MEMBERS, "a", "a"], layout="kafka"),
    SlotMap(MEMBERS, layout="integer"),
    SlotMap.from_ranges({"a": [(0, 2)], "empty": []}),
]
ODD_VALUES = [
    *(None, True, [], {}, [[]], [{}], {"name": "a", "weight": 1}),
    *("", "a", "\ud800", "\0", "ff", "-1", "9" * 20, "\N{SUPERSCRIPT TWO}", "$$", "éé"),
    *("Ring", "Rendezvous", "Jump", "xxh3", "pymemcache", "go-mobius", "libmemcached-ketama"),
    *("SlotRing", "SlotMap", "integer", "redis-cluster", "django-redis", [0, 1], [[0, 2**40]]),
    *(-1, 0, 1, 2, 3, 64, 65, 2**31, 2**32, 2**64, 10**400),
    *(-0.0, 0.5, 5e-324, 1e18, float("inf"), float("nan")),
]
# A larger ring may be valid, but takes seconds to build. tests/faults covers the limit.
SLOW_NUMBERS = (300, 2**26)


def places(node):
    """Yield each container in a document, with each of its keys."""
    if isinstance(node, (dict, list)):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def damage(document, choices):
    node, key = choices.PickValueInList(list(places(document)))
    kind = choices.ConsumeIntInRange(0, 5)
    if kind == 0:
        del node[key]
    elif kind == 1:
        node[key] = choices.ConsumeUnicode(8)
    else:
        node[key] = json.loads(json.dumps(choices.PickValueInList(ODD_VALUES)))


def is_slow(text):
    numbers = []
    try:
        json.loads(text, parse_int=numbers.append, parse_float=numbers.append)
    except (ValueError, RecursionError):
        return False
    return any(SLOW_NUMBERS[0] < float(number) <= SLOW_NUMBERS[1] for number in numbers)


def check(data):
    choices = atheris.FuzzedDataProvider(data)
    sound = choices.PickValueInList(SOUND)
    document = json.loads(sound.to_json())
    fingerprinted = choices.ConsumeIntInRange(0, 3) == 3
    fingerprint = document.pop("fingerprint")
    for _ in range(choices.ConsumeIntInRange(0, 3)):
        damage(document, choices)
    text = bytearray(json.dumps(document).encode())
    if fingerprinted:
        text[-1:] = b', "fingerprint": "%b"}' % fingerprint.encode()
    if choices.ConsumeIntInRange(0, 3) == 3:
        start = choices.ConsumeIntInRange(0, len(text))
        end = start + choices.ConsumeIntInRange(0, 8)
        text[start:end] = choices.ConsumeBytes(choices.ConsumeIntInRange(0, 16))
    if is_slow(text):
        return
    try:
        ring = type(sound).from_json(bytes(text))
    except ValueError:
        return
    assert not fingerprinted or ring == sound
    again = type(sound).from_json(ring.to_json())
    assert again == ring
    assert again.get_many(range(20)) == [ring.get(key) for key in range(20)]


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
