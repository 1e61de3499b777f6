"""`mobius get`, `mobius ordered` and `mobius slot`, which print a line for each key."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from json.encoder import encode_basestring_ascii as quote

from mobius import _native
from mobius._rings.base import Scheme, SlottedScheme
from mobius.cli._input import open_input
from mobius.cli._keys import has_sizes, is_table, read_texts
from mobius.cli._lines import read_blocks
from mobius.cli._output import check_fields, print_lines, print_records
from mobius.cli._rings import check_members, make_ring, with_order

_MOST_NAMES_IN_BLOCK = 1 << 16


def _prepare(options: Namespace) -> Scheme:
    ring = make_ring(options)
    check_members(ring, "--exclude", options.exclude)
    if options.exclude:
        with_order(ring, "--exclude")
    _native.route_lines(ring, "", options.exclude)  # fails now if no key could have an owner
    if not options.json:
        check_fields(ring, "member")
    return ring


def _batches(options: Namespace) -> Iterator[list[str]]:
    for keys, _ in read_texts(options):
        if not options.json and (options.listed_keys or options.key_columns):
            check_fields(keys, "key", "\n\r")
        yield keys


@contextmanager
def _naming_the_key(ring: Scheme, keys: list[str] | str) -> Iterator[None]:
    """An integer layout refuses a whole batch, and does not say which key it was."""
    try:
        yield
    except ValueError:
        for key in filter(None, keys.split("\n")) if isinstance(keys, str) else keys:
            try:
                ring.get_many([key])
            except ValueError as error:
                raise ValueError(f"key {key[:60]!r}: {error}") from None
        raise


def get(options: Namespace) -> None:
    ring = _prepare(options)
    paths = options.key_files or ["-"]
    are_lines = not (has_sizes(options) or any(is_table(path, options) for path in paths))
    if are_lines and not (options.listed_keys or options.json):
        for path in paths:
            with open_input(path, streaming=True) as source:
                for lines in read_blocks(source, options):
                    with _naming_the_key(ring, lines):
                        sys.stdout.buffer.write(_native.route_lines(ring, lines, options.exclude))
                    sys.stdout.buffer.flush()
        return
    get_many: Callable[[list[str]], list[str | None]] = ring.get_many
    if options.exclude:
        get_many = partial(with_order(ring, "--exclude").get_many, exclude=options.exclude)
    for keys in _batches(options):
        with _naming_the_key(ring, keys):
            owners = zip(keys, get_many(keys), strict=True)
        if options.json:
            # Quoting the two strings is several times faster than encoding a dict for each key.
            print_lines([f'{{"key": {quote(k)}, "member": {quote(m or "")}}}' for k, m in owners])
        else:
            print_lines([f"{key}\t{owner}" for key, owner in owners])


def ordered(options: Namespace) -> None:
    ring = with_order(_prepare(options), "ordered")
    look_up = ring.replicas if options.replicas else ring.ordered
    count = options.replicas or options.n or len(ring)
    # A line can name every member, so fewer keys make a block of output.
    step = max(1, _MOST_NAMES_IN_BLOCK // min(count, len(ring)))
    for batch in _batches(options):
        for start in range(0, len(batch), step):
            keys = batch[start : start + step]
            orders = ((key, look_up(key, count, exclude=options.exclude)) for key in keys)
            if options.json:
                print_records({"key": key, "members": members} for key, members in orders)
            else:
                print_lines("\t".join([key, *members]) for key, members in orders)


def slot(options: Namespace) -> None:
    ring = _prepare(options)
    if not isinstance(ring, SlottedScheme):
        raise ValueError(
            f"a {ring._family} has no slots: only --scheme slot-ring, slot-map and jump have them"
        )
    for keys in _batches(options):
        with _naming_the_key(ring, keys):
            rows = zip(keys, map(ring.slot, keys), ring.get_many(keys), strict=True)
        if options.json:
            print_records({"key": key, "slot": at, "member": owner} for key, at, owner in rows)
        else:
            print_lines([f"{key}\t{at}\t{owner}" for key, at, owner in rows])
