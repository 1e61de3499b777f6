"""`mobius distribute`, which shares keys out evenly, and its plan files."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import mobius
from mobius._rings.base import OrderedScheme
from mobius._rings.stored import check_fields as check_json_fields
from mobius._rings.stored import load_object
from mobius.cli._files import write_file
from mobius.cli._input import check_stored_size, stored_bytes
from mobius.cli._keys import has_sizes, read_rows
from mobius.cli._output import check_fields, missing_sizes_note, print_lines, print_records
from mobius.cli._rings import check_members, in_command_terms, make_ring, with_order

NEWEST_FORMAT = 2
_KIND = "plan"
_FIELDS = {"format": (int,), "kind": (str,), "replicas": (int,), "members": (dict,)}
# A plan has the lowest version that holds it, so that older releases read all that they know.
_EXTRAS_BY_FORMAT: dict[int, dict[str, tuple[type, ...]]] = {1: {"sizes": (dict, type(None))}}
_EXTRAS_BY_FORMAT[2] = _EXTRAS_BY_FORMAT[1] | {"labels": (dict,), "leaders": (dict,)}


class Plan(NamedTuple):
    members: dict[str, list[str]]
    replicas: int
    sizes: dict[str, float] | None
    labels: dict[str, str] | None
    leaders: dict[str, list[str]] | None


class _Work(NamedTuple):
    """The keys to share out, with a size or a label for each."""

    keys: list[str]
    sizes: list[float] | None = None
    labels: list[str] | None = None


def _holders(keys_by_member: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    """Return each key's members, in the order of their names."""
    holders: dict[str, tuple[str, ...]] = {}
    for member in sorted(keys_by_member):
        alone = (member,)
        for key in keys_by_member[member]:
            holders[key] = holders.get(key, ()) + alone
    return holders


def _sorted(keys_by_member: dict[str, list[str]]) -> dict[str, list[str]]:
    return {member: sorted(keys_by_member[member]) for member in sorted(keys_by_member)}


def _stored_form(plan: Plan) -> bytes:
    """Everything is sorted, so that equal plans are equal files."""
    version = 1 if plan.labels is None and plan.leaders is None else 2
    stored: dict[str, object] = {"format": version, "kind": _KIND, "replicas": plan.replicas}
    stored["members"] = _sorted(plan.members)
    if plan.sizes is not None:
        stored["sizes"] = dict(sorted(plan.sizes.items()))
    if plan.labels is not None:
        stored["labels"] = dict(sorted(plan.labels.items()))
    if plan.leaders is not None:
        stored["leaders"] = _sorted(plan.leaders)
    return f"{json.dumps(stored)}\n".encode()


def _checked_plan(stored: dict[str, Any]) -> Plan:
    def require(holds: object, what: str) -> None:
        if not holds:
            raise ValueError(what)

    version = stored.get("format")
    require(type(version) is int and version in _EXTRAS_BY_FORMAT, "'format' must be 1 or 2")
    check_json_fields(stored, "the document", _FIELDS, _EXTRAS_BY_FORMAT[stored["format"]])
    plan = Plan._make(map(stored.get, Plan._fields))
    require(plan.replicas > 0, "'replicas' must be a whole number from 1")
    for member, keys in chain(plan.members.items(), (plan.leaders or {}).items()):
        are_keys = isinstance(keys, list) and set(map(type, keys)) <= {str}
        require(are_keys, f"the keys of {member!r} must be an array of strings")
        require(len(set(keys)) == len(keys), f"{member!r} has a key twice")
    for by_key, noun, types, kind in (
        (plan.sizes, "size", {int, float}, "numbers"),
        (plan.labels, "label", {str}, "strings"),
    ):
        if by_key is not None:
            require(
                set(map(type, by_key.values())) <= types, f"'{noun}s' must be an object of {kind}"
            )
            has_each = by_key.keys() == set().union(*plan.members.values())
            require(has_each, f"each key must have one {noun}")
    return plan


def _parse_plan(data: bytes) -> Plan:
    try:
        stored = load_object(data)
    except ValueError as error:
        raise ValueError(f"{error}: write a plan with distribute -o") from None
    if stored.get("kind") != _KIND:
        raise ValueError("it is not a plan: write one with distribute -o")
    if type(version := stored.get("format")) is int and version > NEWEST_FORMAT:
        raise ValueError(
            f"the plan has format version {version}, which is newer than this release reads "
            f"({NEWEST_FORMAT}): upgrade mobius-ring"
        )
    try:
        return _checked_plan(stored)
    except ValueError as error:
        raise ValueError(f"the plan is damaged: {error}") from None


def _work_of(plan: Plan) -> _Work:
    # Labels and sizes have every key, in sorted order, which makes the next plan quicker to store.
    keys = list(plan.labels or plan.sizes or dict.fromkeys(chain(*plan.members.values())))
    sizes = None if plan.sizes is None else [plan.sizes[key] for key in keys]
    return _Work(keys, sizes, None if plan.labels is None else [plan.labels[key] for key in keys])


def _read_work(options: Namespace, previous: Plan | None) -> _Work:
    if options.key_count is not None:
        return _Work(list(map(str, range(options.key_count))))
    sized = has_sizes(options)
    if previous and not (options.listed_keys or options.key_files or options.key_columns or sized):
        return _work_of(previous)
    keys: list[str] = []
    sizes: list[float] = []
    labels: list[Any] = []
    for more_keys, more_sizes, more_labels in read_rows(options):
        keys += more_keys
        sizes += more_sizes or ()
        labels += more_labels or ()
    if None in labels:
        raise ValueError(
            f"key {keys[labels.index(None)]!r} has no value in the column "
            f"{options.label_column!r}: give every key one"
        )
    return _Work(keys, sizes if sized else None, None if options.label_column is None else labels)


def _prefixes(keys: list[str], separator: str) -> list[str]:
    if not separator:
        raise ValueError("--spread-by-prefix needs the text that ends a prefix, such as :")
    for key in keys:
        if separator not in key:
            raise ValueError(
                f"key {key!r} has no {separator!r}, so --spread-by-prefix finds no label"
            )
    return [key.rpartition(separator)[0] for key in keys]


def _moves(
    before: dict[str, list[str]], after: dict[str, list[str]]
) -> Iterator[tuple[str, str | None, str | None]]:
    """Yield key, source and target. A new key has no source, and one that has gone no target."""
    lost, gained = {}, {}
    for member in before.keys() | after.keys():
        old, new = (set(plan.get(member, ())) for plan in (before, after))
        lost[member], gained[member] = old - new, new - old
    sources, targets = _holders(lost), _holders(gained)
    for key in sorted(sources.keys() | targets.keys()):
        for source, target in zip_longest(sources.get(key, ()), targets.get(key, ())):
            yield key, source, target


def _print_moves(options: Namespace, before: Plan, after: Plan) -> None:
    """Copies come first, since a new leader may need its copy."""
    copies = _moves(before.members, after.members)
    leads = _moves(before.leaders or {}, after.leaders or {})
    if options.json:
        print_records({"key": key, "source": a, "target": b} for key, a, b in copies)
        print_records({"key": key, "old_leader": a, "leader": b} for key, a, b in leads)
    else:
        print_lines(f"{key}\t{a or ''}\t{b or ''}" for key, a, b in copies)
        print_lines(f"{key}\t{a or ''}\t{b or ''}\tleader" for key, a, b in leads)


def _print_holders(options: Namespace, keys: list[str], plan: Plan) -> None:
    holders = _holders(plan.members)
    for leader, its_keys in (plan.leaders or {}).items():
        for key in its_keys:
            holders[key] = (leader, *(member for member in holders[key] if member != leader))
    if not options.json:
        print_lines("\t".join((key, *holders[key])) for key in keys)
    elif plan.leaders is None:
        print_records({"key": key, "members": holders[key]} for key in keys)
    else:
        print_records(
            {"key": key, "members": holders[key], "leader": holders[key][0]} for key in keys
        )


def _check_inherited(work: _Work, replicas: int, options: Namespace) -> None:
    """Labels go with neither sizes nor replicas, and what --previous gave cannot be left out."""
    if replicas > 1 and not options.replicas:
        raise ValueError(
            f"the previous plan has {replicas} replicas, and keys that are spread by label can "
            "have only one: pass --replicas 1"
        )
    has_old_labels = options.label_column is None and options.spread_by_prefix is None
    if has_old_labels and replicas > 1:
        raise ValueError(
            "the previous plan spreads keys by label, which allows only one replica: leave out "
            "--replicas, or give the keys again without labels"
        )
    if work.sizes is not None and not has_sizes(options):
        raise ValueError(
            "the previous plan has sizes, and keys that are spread by label can have none: give "
            "the keys again without sizes"
        )


def _make_plan(ring: OrderedScheme, work: _Work, previous: Plan | None, options: Namespace) -> Plan:
    keys, sizes, labels = work
    if not keys:
        raise ValueError("there are no keys to share out: list them, or pass --keys or --key-count")
    if options.spread_by_prefix is not None:
        labels = _prefixes(keys, options.spread_by_prefix)
    earlier = previous or Plan({}, 1, None, None, None)
    replicas = options.replicas or earlier.replicas
    if labels is not None and previous:
        _check_inherited(work, replicas, options)
    with in_command_terms():
        members = mobius.distribute(
            ring,
            keys,
            sizes=sizes,
            replicas=replicas,
            previous=previous.members if previous else None,
            exclude=options.exclude,
            spread_by=labels,
        )
        is_led = options.leaders or earlier.leaders is not None
        leaders = mobius.leaders(members, previous=earlier.leaders) if is_led else None
    return Plan(
        members,
        replicas,
        None if sizes is None else dict(zip(keys, sizes, strict=True)),
        None if labels is None else dict(zip(keys, labels, strict=True)),
        leaders,
    )


def distribute(options: Namespace) -> None:
    ring = with_order(make_ring(options), "distribute")
    check_members(ring, "--exclude", options.exclude)
    previous = None
    if options.previous is not None:
        with stored_bytes(options.previous) as data:
            previous = _parse_plan(data)
    work = _read_work(options, previous)
    plan = _make_plan(ring, work, previous, options)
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
        _print_holders(options, work.keys, plan)
