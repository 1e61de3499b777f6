"""Seeded keys and fleets."""

import functools
import random
import uuid
from collections.abc import Callable
from typing import Any

import fastring
import uhashring

KEY_COUNT = 20_000
"""Too many for the branch predictor to learn."""


def _url(draw: random.Random) -> str:
    parts = (f"{draw.getrandbits(draw.randrange(8, 64)):x}" for _ in range(draw.randrange(1, 9)))
    return "https://example.org/" + "/".join(parts)


def _usual_key(draw: random.Random) -> str:
    """Half are short ids, and the rest are sessions, keys of several parts, and URLs."""
    number = draw.randrange(10 ** draw.randrange(4, 10))
    return draw.choice(
        [
            f"user:{number}",
            f"user:{number}",
            f"order:{number}",
            f"session:{draw.getrandbits(128):032x}",
            f"tenant:{number % 1000}:cart:{number}",
            f"https://example.org/products/{number}",
        ]
    )


_MAKERS: dict[str, Callable[[random.Random], Any]] = {
    "usual": _usual_key,
    "20 characters": lambda draw: f"user:{draw.getrandbits(60):015x}",
    "bytes": lambda draw: b"user:%015x" % draw.getrandbits(60),
    "integers": lambda draw: draw.getrandbits(40),
    "UUIDs": lambda draw: uuid.UUID(int=draw.getrandbits(128)),
    "accented text": lambda draw: f"café:{draw.getrandbits(60):015x}",
    "CJK text": lambda draw: "".join(chr(draw.randrange(0x4E00, 0x9FFF)) for _ in range(8)),
    "200 characters": lambda draw: f"{draw.getrandbits(800):0200x}",
    "mixed lengths": lambda draw: f"{draw.getrandbits(256):064x}"[: draw.randrange(2, 48)],
    "URLs": _url,
}
OTHER_KINDS = list(_MAKERS)[1:]


def keys_of(kind: str = "usual", count: int = KEY_COUNT) -> list[Any]:
    """Return distinct keys."""
    draw, keys = random.Random(kind), {}
    while len(keys) < count:
        keys[_MAKERS[kind](draw)] = None
    return list(keys)


def names(count: int) -> list[str]:
    return [f"10.0.{number // 250}.{number % 250}:6379" for number in range(count)]


def build_fastring(members: list[str]) -> Any:
    ring = fastring.HashRing()
    for name in members:
        ring.add_node(name)
    return ring


@functools.cache
def fastring_of(count: int) -> Any:
    return build_fastring(names(count))


@functools.cache
def uhashring_of(count: int, hash_fn: str | None = None) -> Any:
    return uhashring.HashRing(names(count), hash_fn=hash_fn)
