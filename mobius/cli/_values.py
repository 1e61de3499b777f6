"""Parses the values of options: lists of names, weights, zones, counts and encodings."""

from __future__ import annotations

from argparse import ArgumentTypeError

Listed = list[tuple[str, float | None]]
"""Names, each with its weight if one was written."""

MOST_NUMBERED = 1_000_000


def names(text: str) -> list[str]:
    """Names are separated by commas or line breaks, so that "$(cat hosts)" works."""
    listed = ",".join(text.removeprefix("\ufeff").splitlines()).split(",")
    return [name for name in map(str.strip, listed) if name]


def weighted_names(text: str) -> Listed:
    return [_weighted(item) if "=" in item else (item, None) for item in names(text)]


def _weighted(item: str) -> tuple[str, float]:
    name, _, weight = item.rpartition("=")
    try:
        if name and 0 <= float(weight) < float("inf"):
            return name.strip(), float(weight)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{item!r} must be NAME=WEIGHT, with a finite weight of 0 or more")


def positive(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError(f"{text!r} must be a whole number from 1")
    return int(text)


def count(text: str) -> int:
    if positive(text) > MOST_NUMBERED:
        raise ArgumentTypeError(f"the most is {MOST_NUMBERED:,}")
    return int(text)


def zone(text: str) -> tuple[str, list[str]]:
    name, _, members = text.partition("=")
    if not (name.strip() and names(members)):
        raise ArgumentTypeError(f"{text!r} must be ZONE=NAME,NAME")
    return name.strip(), names(members)


def renaming(text: str) -> tuple[str, str]:
    sides = [names(side) for side in text.split("=")]
    if list(map(len, sides)) != [1, 1]:
        raise ArgumentTypeError(f"{text!r} must be OLD=NEW")
    return sides[0][0], sides[1][0]


def column_names(text: str) -> list[str]:
    """A name may be empty, for a column that is not wanted."""
    if not text.strip(", "):
        raise ArgumentTypeError("give the names in order, as in time,key,size")
    return [name.strip() for name in text.split(",")]


def encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is not an encoding, such as cp1252 or utf-16") from None
    return name
