"""Refuses names that were separated by spaces, as in `--members a b c`, and not by commas."""

from __future__ import annotations

from collections.abc import Collection

from mobius.cli._terminal import UsageError
from mobius.cli._values import Listed

_LISTS = ("--members", "--exclude", "--zone")


def check_sole_name(flag: str, listed: Listed, members: Collection[str] = ()) -> None:
    """In `--members "a b c"` there would be one member, unless others have such names too."""
    if len(listed) == 1 and listed[0][1] is None:
        name = listed[0][0]
        if len(name.split()) > 1 and all(len(member.split()) == 1 for member in members):
            raise UsageError(
                f"{flag} {name!r} would be one member: separate names with commas. If it is one "
                f"name, write {name + '=1'!r}"
            )


def check_words_after_lists(arguments: list[str], members: Collection[str]) -> None:
    """In `--members a b c key`, the words after `a` would be keys."""
    words = arguments[: arguments.index("--")] if "--" in arguments else arguments
    words = [
        part
        for word in words
        for part in (word.split("=", 1) if word.partition("=")[0] in _LISTS else [word])
    ]
    for flag, value, word, then in zip(
        words, words[1:], words[2:], [*words[3:], "-"], strict=False
    ):
        if flag not in _LISTS or word.startswith("-"):
            continue
        if (
            value.endswith(",")
            or word.startswith(",")
            or (flag == "--members" and len(members) == 1 and not then.startswith("-"))
            or (flag != "--members" and word in members)
        ):
            raise UsageError(
                f"{word!r} after {flag} {value} would be a key: separate names with commas and no "
                "spaces, or put -- before the keys"
            )
