"""Builds the ring that the options describe."""

from __future__ import annotations

import re
from argparse import Namespace
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeGuard

from mobius import Jump, Member, SlotMap
from mobius._rings.base import OrderedScheme, Scheme
from mobius._rings.classes import CLASSES, any_from_json
from mobius._rings.layouts import Layout, all_layouts
from mobius._rings.slot_table import MOST_SLOTS
from mobius.cli._input import stored_bytes
from mobius.cli._terminal import UsageError
from mobius.cli._values import Listed

SCHEMES = {
    "ring": "Ring",
    "slot-ring": "SlotRing",
    "rendezvous": "Rendezvous",
    "jump": "Jump",
    "slot-map": "SlotMap",
}
"""The class that each value of --scheme names."""
RING_OPTIONS = ("weight_multiplier", "seed", "probes", "slots", "hash_tag")


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


# Names of the Python API that the library's advice may use, and the option for each.
_OPTION_FOR = {
    "spread_by": "--spread-by",
    **{name: flag(name) for name in ("weight_multiplier", "hash_tag", "grow_to")},
    "split": "--split N",
    "replace": "--replace OLD=NEW",
    "SlotRing": "--scheme slot-ring",
    "Rendezvous": "--scheme rendezvous",
}


@contextmanager
def in_command_terms() -> Iterator[None]:
    """Add to an error of the library the options for the Python names that it uses."""
    try:
        yield
    except ValueError as error:
        words = re.findall(r"[\w/-]+(?:\.\w+)*", str(error))  # a path is one word
        terms = [f"{name} is {option}" for name, option in _OPTION_FOR.items() if name in words]
        if not terms or any(word.startswith("--") for word in words):  # it names options already
            raise
        raise ValueError(f"{error} (in this command, {', and '.join(terms)})") from None


def read_stored(path: str) -> Scheme:
    with stored_bytes(path) as data:
        return any_from_json(data)


def check_members(members: Scheme | dict[str, float], option: str, given: Iterable[str]) -> None:
    for name in given:
        if name not in members:
            raise ValueError(f"{option} names {name!r}, which is not a member")


def has_given_table(ring: Scheme) -> TypeGuard[SlotMap]:
    """Whether its members change only through a new table of owners."""
    return ring._rules.has_given_table


def with_order(ring: Scheme, what: str) -> OrderedScheme:
    if not isinstance(ring, OrderedScheme):
        raise ValueError(
            f"{ring._family} has no order of fallbacks, and {what} needs one: "
            "only --scheme ring, slot-ring and rendezvous have one, and they place keys differently"
        )
    return ring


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
    lists = ("--members", "--exclude", "--zone")
    words = arguments[: arguments.index("--")] if "--" in arguments else arguments
    words = [
        part
        for word in words
        for part in (word.split("=", 1) if word.partition("=")[0] in lists else [word])
    ]
    for flag, value, word, then in zip(
        words, words[1:], words[2:], [*words[3:], "-"], strict=False
    ):
        if flag not in lists or word.startswith("-"):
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


def numbered(numbers: range) -> Listed:
    return [(f"member-{number}", None) for number in numbers]


def weights_by_name(option: str, listed: Listed) -> dict[str, float]:
    """Members go to the library by name, and not as Members, so that all its checks apply."""
    weights: dict[str, float] = {}
    for name, weight in listed:
        if name in weights:
            raise ValueError(f"{name!r} is given twice in {option}")
        weights[name] = 1 if weight is None else weight
    return weights


def listed_members(options: Namespace) -> Listed:
    if options.count is not None:
        return numbered(range(1, options.count + 1))
    check_sole_name("--members", options.members)
    return list(options.members)


def _scheme_name(layout: Layout) -> str:
    return next(name for name, family in SCHEMES.items() if family == layout.family)


def _choose_layout(scheme: str | None, name: str | None, given: Iterable[str]) -> Layout:
    """Without --scheme, the layout's name settles the class, or else --slots does."""
    layouts = [its for its in all_layouts() if scheme is None or its.family == SCHEMES[scheme]]
    named = [its for its in layouts if its.name == (name or "xxh3")]
    if not named:
        choices = ", ".join(dict.fromkeys(its.name for its in layouts))
        whose = "there is" if scheme is None else f"--scheme {scheme} has"
        raise ValueError(f"{whose} no layout {name!r}: choose from {choices}")
    if len(named) > 1 and not named[0].is_native:
        choices = " or ".join(map(_scheme_name, named))
        raise ValueError(f"--layout {name} needs --scheme {choices}")
    return next((its for its in named if its.takes_slots and "slots" in given), named[0])


def _redis_cli_owners(masters: list[str], slots: int) -> list[str]:
    """Return the table of `redis-cli --cluster create`, which adds up shares in 32-bit floats."""

    def single(number: float) -> float:
        return array("f", [number])[0]

    owners: list[str] = []
    share, total = single(slots / len(masters)), 0.0
    for later, name in zip(reversed(range(len(masters))), masters, strict=True):
        total = single(total + share)
        # Among thousands of masters the sum drifts, and must still leave a slot for each.
        end = min(int(total + 0.5), slots - later) if later else slots
        owners += [name] * max(1, end - len(owners))
    return owners


def _advice_on_weights(layout: Layout) -> str:
    if layout.name == "libmemcached":
        return "libmemcached ignores weights too, so leave them out"
    repeat = "list a name once for each unit of weight, as in a=2,a,b"
    if layout.name in ("python-memcached", "twemproxy"):
        return f"to match {layout.name}, {repeat}"
    return f"{repeat}, or pass --slots to have them shared out"


def _make_slot_map(layout: Layout, listed: Listed, slots: int, given: dict[str, object]) -> Scheme:
    make: Callable[..., SlotMap] = SlotMap
    slots = slots or layout.fixed_slots
    if layout.fixed_slots not in (0, slots):
        raise ValueError(
            f"layout {layout.name} always has {layout.fixed_slots:,} slots: leave out --slots"
        )
    if slots and slots != len(listed):
        members = weights_by_name("--members", listed)
        if not len(members) <= slots <= MOST_SLOTS:
            raise ValueError(
                f"--slots must be at least the number of members, and at most {MOST_SLOTS:,}"
            )
        if layout.name == "redis-cluster" and set(members.values()) == {1}:
            return make(_redis_cli_owners(list(members), slots), **given)
        return make([name for name, _ in listed[:1]] * slots, **given).rebalanced(members)
    counts = Counter(name for name, _ in listed)
    weights = weights_by_name("--members", list({item for item in listed if item[1] is not None}))
    if weights and len({weights.get(name, 1) / count for name, count in counts.items()}) > 1:
        raise ValueError(
            "each name in --members is one slot of a slot map, whatever its weight: "
            + _advice_on_weights(layout)
        )
    return make([Member(name, weight=weights.get(name, 1)) for name, _ in listed], **given)


def _make_from_members(options: Namespace, given: dict[str, object]) -> Scheme:
    layout = _choose_layout(options.scheme, options.layout, given)
    for name in given:
        # A slot map takes --slots here, to lay its table out.
        if not (vars(layout)[f"takes_{name}"] or (name == "slots" and layout.has_given_table)):
            raise ValueError(
                f"--scheme {_scheme_name(layout)} with layout {layout.name} has no {flag(name)}: "
                "leave it out"
            )
    if layout.name != "xxh3":
        given["layout"] = layout.name
    listed = listed_members(options)
    with in_command_terms():
        if layout.has_given_table:
            given.pop("slots", None)
            return _make_slot_map(layout, listed, options.slots, given)
        make: Callable[..., Scheme] = CLASSES[layout.family]
        return make(weights_by_name("--members", listed), **given)


def set_zones(ring: Scheme, zones: list[tuple[str, list[str]]]) -> None:
    if not zones:
        return
    members = dict(ring.members)
    for zone, listed in zones:
        check_members(ring, "--zone", listed)
        for name in listed:
            if members[name].zone not in (None, zone):
                raise ValueError(f"--zone puts {name!r} in two zones")
            members[name] = Member(name, members[name].key, members[name].weight, zone)
    if has_given_table(ring):
        ranges = {members[name]: its for name, its in ring.ranges().items()}
        settings = {name: ring._options()[name] for name in ("layout", "seed", "hash_tag")}
        ring.set_owners(SlotMap.from_ranges(ranges, **settings))
    elif isinstance(ring, OrderedScheme | Jump):
        ring.set_members(members)


def make_ring_without_zones(options: Namespace) -> Scheme:
    values = vars(options)
    given = {name: values[name] for name in RING_OPTIONS if values[name] is not None}
    if options.ring is None:
        return _make_from_members(options, given)
    for name in ("scheme", "layout", *RING_OPTIONS):
        if values[name] is not None:
            raise ValueError(f"a stored ring has its own options: leave out {flag(name)}")
    return read_stored(options.ring)


def make_ring(options: Namespace) -> Scheme:
    ring = make_ring_without_zones(options)
    if options.listed_keys:
        check_words_after_lists(options.arguments, ring)
    set_zones(ring, options.zones)
    return ring
