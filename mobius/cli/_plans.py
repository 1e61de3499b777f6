"""`mobius distribute`, which shares keys out evenly, and its plan files."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import mobius
from mobius._rings.stored import check_fields as check_json_fields
from mobius._rings.stored import load_object
from mobius.cli._files import write_file
from mobius.cli._input import check_stored_size, stored_bytes
from mobius.cli._keys import has_sizes, read_texts
from mobius.cli._output import check_fields, missing_sizes_note, print_lines, print_records
from mobius.cli._rings import check_members, in_command_terms, make_ring, with_order

FORMAT = 1
_KIND = "plan"
_FIELDS = {"format": (int,), "kind": (str,), "replicas": (int,), "members": (dict,)}


class Plan(NamedTuple):
    members: dict[str, list[str]]
    replicas: int
    sizes: dict[str, float] | None


def _holders(keys_by_member: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    """Return each key's members, in the order of their names."""
    holders: dict[str, tuple[str, ...]] = {}
    for member in sorted(keys_by_member):
        alone = (member,)
        for key in keys_by_member[member]:
            holders[key] = holders.get(key, ()) + alone
    return holders


def _stored_form(plan: Plan) -> bytes:
    """Everything is sorted, so that equal plans are equal files."""
    members = {member: sorted(plan.members[member]) for member in sorted(plan.members)}
    stored = {"format": FORMAT, "kind": _KIND, "replicas": plan.replicas, "members": members}
    if plan.sizes is not None:
        stored["sizes"] = dict(sorted(plan.sizes.items()))
    return f"{json.dumps(stored)}\n".encode()


def _checked_plan(stored: dict[str, Any]) -> Plan:
    def require(holds: object, what: str) -> None:
        if not holds:
            raise ValueError(what)

    check_json_fields(stored, "the document", _FIELDS, {"sizes": (dict, type(None))})
    plan = Plan(stored["members"], stored["replicas"], stored.get("sizes"))
    require(stored["format"] == FORMAT, f"'format' must be {FORMAT}")
    require(plan.replicas > 0, "'replicas' must be a whole number from 1")
    for member, keys in plan.members.items():
        are_keys = isinstance(keys, list) and set(map(type, keys)) <= {str}
        require(are_keys, f"the keys of {member!r} must be an array of strings")
        require(len(set(keys)) == len(keys), f"{member!r} has a key twice")
    if (sizes := plan.sizes) is not None:
        are_numbers = set(map(type, sizes.values())) <= {int, float}
        require(are_numbers, "'sizes' must be an object of numbers")
        require(sizes.keys() == set().union(*plan.members.values()), "each key must have one size")
    return plan


def _parse_plan(data: bytes) -> Plan:
    try:
        stored = load_object(data)
    except ValueError as error:
        raise ValueError(f"{error}: write a plan with distribute -o") from None
    if stored.get("kind") != _KIND:
        raise ValueError("it is not a plan: write one with distribute -o")
    if type(version := stored.get("format")) is int and version > FORMAT:
        raise ValueError(
            f"the plan has format version {version}, which is newer than this release reads "
            f"({FORMAT}): upgrade mobius-ring"
        )
    try:
        return _checked_plan(stored)
    except ValueError as error:
        raise ValueError(f"the plan is damaged: {error}") from None


def _read_keys(options: Namespace, previous: Plan | None) -> tuple[list[str], list[float] | None]:
    if options.key_count is not None:
        return list(map(str, range(options.key_count))), None
    sized = has_sizes(options)
    if previous and not (options.listed_keys or options.key_files or options.key_columns or sized):
        keys = list(dict.fromkeys(chain(*previous.members.values())))
        return keys, None if previous.sizes is None else [previous.sizes[key] for key in keys]
    keys = []
    sizes: list[float] = []
    for more_keys, more_sizes in read_texts(options):
        keys += more_keys
        sizes += more_sizes or ()
    return keys, sizes if sized else None


def _moves(before: Plan, after: Plan) -> Iterator[tuple[str, str | None, str | None]]:
    """Yield key, source and target. A new key has no source, and one that has gone no target."""
    lost, gained = {}, {}
    for member in before.members.keys() | after.members.keys():
        old, new = (set(plan.members.get(member, ())) for plan in (before, after))
        lost[member], gained[member] = old - new, new - old
    sources, targets = _holders(lost), _holders(gained)
    for key in sorted(sources.keys() | targets.keys()):
        for source, target in zip_longest(sources.get(key, ()), targets.get(key, ())):
            yield key, source, target


def _print_moves(options: Namespace, before: Plan, after: Plan) -> None:
    moves = _moves(before, after)
    if options.json:
        print_records({"key": key, "source": a, "target": b} for key, a, b in moves)
    else:
        print_lines(f"{key}\t{source or ''}\t{target or ''}" for key, source, target in moves)


def _print_holders(options: Namespace, keys: list[str], plan: Plan) -> None:
    holders = _holders(plan.members)
    if options.json:
        print_records({"key": key, "members": holders[key]} for key in keys)
    else:
        print_lines("\t".join((key, *holders[key])) for key in keys)


def distribute(options: Namespace) -> None:
    ring = with_order(make_ring(options), "distribute")
    check_members(ring, "--exclude", options.exclude)
    previous = None
    if options.previous is not None:
        with stored_bytes(options.previous) as data:
            previous = _parse_plan(data)
    keys, sizes = _read_keys(options, previous)
    if not keys:
        raise ValueError("there are no keys to share out: list them, or pass --keys or --key-count")
    replicas = options.replicas or (previous.replicas if previous else 1)
    with in_command_terms():
        members = mobius.distribute(
            ring,
            keys,
            sizes=sizes,
            replicas=replicas,
            previous=previous.members if previous else None,
            exclude=options.exclude,
        )
    plan = Plan(members, replicas, None if sizes is None else dict(zip(keys, sizes, strict=True)))
    if not (options.json or options.output == "-"):
        for each in filter(None, (plan, previous)):
            check_fields(each.members, "member")
            for its_keys in each.members.values():
                check_fields(its_keys, "key")
    # The file comes first, so that nobody acts on moves whose plan was not saved.
    if options.output is not None:
        stored = _stored_form(plan)
        check_stored_size(options.output, len(stored))  # or --previous could not read it
        write_file(options.output, stored)
    if options.missing_sizes:
        print(f"mobius: {missing_sizes_note(options.missing_sizes)}", file=sys.stderr)
    if options.output == "-":
        return
    if previous:
        _print_moves(options, previous, plan)
    else:
        _print_holders(options, keys, plan)
