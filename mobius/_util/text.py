"""Counts, escapes, shortens and sorts names and keys for messages, tables and pictures."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

# Splits a name into words. A long word is split again, so that a short label can keep part of it.
_WORD = re.compile(r"[\W_]?[^\W_]{1,12}|.")
_NUMBER = re.compile(r"([0-9]+)")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def natural_order(name: str) -> tuple[list[tuple[int, str]], str]:
    """Return a sort key that puts `cache-2` before `cache-10`."""
    # Text and numbers alternate. Numbers are compared by length first: int() refuses long ones.
    parts = [
        (len(part.lstrip("0")), part.lstrip("0")) if place % 2 else (0, part)
        for place, part in enumerate(_NUMBER.split(name))
    ]
    return parts, name


def printable(text: str) -> str:
    """Escape the characters that would break a line, move the cursor or reverse the text."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def display_width(text: str) -> int:
    """Return the number of cells that printable text takes in a terminal."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in text
        if unicodedata.category(letter) not in ("Mn", "Me")
    )


def shortened(text: str, most: int) -> str:
    """Return printable text with its middle left out, since names tend to differ at the ends."""
    text = printable(text)
    if len(text) <= most:
        return text
    return f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


def shortened_apart(names: Iterable[str], among: Iterable[str], most: int) -> dict[str, str]:
    """Return a distinct short form of each name, without the words that most of `among` share."""
    sharers = Counter(word for name in among for word in _placed_words(name))
    forms: dict[str, str] = {}
    taken = set()
    for name in dict.fromkeys(names):
        form, repeats = _without_shared(name, sharers, most), 1
        while form in taken:
            repeats += 1
            mark = f" ({repeats})"
            form = _without_shared(name, sharers, most - len(mark)) + mark
        taken.add(form)
        forms[name] = form
    return forms


def _placed_words(name: str) -> list[tuple[int, str]]:
    return list(enumerate(_WORD.findall(printable(name))))


def _without_shared(name: str, sharers: Counter[tuple[int, str]], most: int) -> str:
    words = _placed_words(name)
    # Of words that are equally common, drop the last first: a host name starts with its role.
    expendable = sorted(words, key=lambda word: (sharers[word], word), reverse=True)

    def without(count: int) -> str:
        runs = groupby(words, set(expendable[:count]).__contains__)
        return "".join("…" if cut else "".join(text for _, text in run) for cut, run in runs)

    return without(bisect_left(range(len(words)), True, key=lambda n: len(without(n)) <= most))
