"""Puts a new ring in force: `move_keys`, with the checks that come first, and `adopt`."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import compress

import redis

from mobius._util.progress_bar import ProgressBar
from mobius.integrations.redis import _marker
from mobius.integrations.redis._errors import RingMismatchError, ShardingError, shown
from mobius.integrations.redis._marker import (
    OUR_PREFIX,
    Markers,
    Stage,
    read_markers,
    replace_markers,
    words_of,
)
from mobius.integrations.redis._placement import Placement, Route, texts_of
from mobius.integrations.redis._steps import Round, Sleep, Steps, ask_each, raw
from mobius.integrations.redis._transfer import transfer

KEYS_IN_A_PAGE = 2000
_KEYS_TO_SAMPLE_ROUTES = 10_000

# One string is many times quicker for redis-py to read than a list of keys.
_SCAN = """#!lua flags=no-writes
local page = redis.call('SCAN', ARGV[1], 'COUNT', ARGV[2])
return {page[1], #page[2], table.concat(page[2], ARGV[3])}
"""

_SIGN = """#!lua flags=allow-oom
redis.call('RPUSH', KEYS[1], ARGV[1])
redis.call('PEXPIRE', KEYS[1], 600000)
return redis.call('DUMP', KEYS[1])
"""

_TRY_RESTORE = """#!lua flags=allow-oom
redis.call('RESTORE', KEYS[1], 0, ARGV[1])
redis.call('DEL', KEYS[1])
"""


class _Scan:
    """Goes through the keys of several members side by side, a page at a time."""

    def __init__(self, members: Iterable[str], bar: ProgressBar) -> None:
        self.cursors = dict.fromkeys(members, b"0")
        self._bar = bar
        self._separator = secrets.token_bytes(16)
        self._seen = 0
        self._total: int | None = None

    def next_pages(self) -> Steps[dict[str, list[bytes]]]:
        if self._total is None:
            sizes = yield from ask_each({member: [raw("DBSIZE")] for member in self.cursors})
            self._total = sum(size for (size,) in sizes.values())
        replies = yield from ask_each(
            {
                member: [raw("EVAL", _SCAN, 0, cursor, KEYS_IN_A_PAGE, self._separator)]
                for member, cursor in self.cursors.items()
            }
        )
        pages = {}
        for member, ((cursor, count, joined),) in replies.items():
            self.cursors[member] = cursor
            if cursor == b"0":
                del self.cursors[member]
            keys = joined.split(self._separator) if count else []
            if OUR_PREFIX in joined:
                keys = [key for key in keys if not key.startswith(OUR_PREFIX)]
            pages[member] = keys
            self._seen += count
        self._bar.update(self._seen, self._total)
        return pages


def move_keys(placement: Placement, markers: Markers, ignore_strays: bool) -> Steps[int]:
    if not placement.is_changing:
        raise ShardingError(
            "move_keys() needs the ring that the keys are placed by now: "
            "call it on ShardedRedis(new, previous=old)"
        )
    found = yield from read_markers(placement.names)
    if all(words_of(marker) == markers.settled for marker in found.values()):
        return 0
    has_begun = _has_begun(placement, markers, found)
    # This comes first, since the survey would take one twin's keys for strays on the other.
    dumps = yield from _refuse_twins(placement.names)
    try:
        # Once keys have begun to move, they are rightly on either owner.
        routes = set() if has_begun else (yield from _survey(placement, ignore_strays))
    except ShardingError:
        if not _has_begun(placement, markers, (yield from read_markers(placement.names))):
            raise
        # Those were no strays: another process has been moving them.
        return (yield from move_keys(placement, markers, ignore_strays))
    yield from _try_restoring(routes, dumps)

    # Clients that have only the old ring stop at "starting". Keys move only from "moving" on.
    order = [markers.starting, markers.moving, markers.settled]
    found |= yield from _advance(markers, found, order, skip=order if has_begun else order[:2])
    if any(words_of(marker) == markers.starting for marker in found.values()):
        yield Sleep(_marker.WAIT_SECONDS)
        found |= yield from _advance(markers, found, order[1:], skip=order[1:])
    moved = yield from _drain(placement, markers)
    yield from _advance(markers, found, order[2:], skip=order[2:])
    return moved


def adopt(placement: Placement, markers: Markers) -> Steps[None]:
    found = yield from read_markers(placement.new.names)
    for member in placement.old.names:
        if member not in found:
            with suppress(redis.ConnectionError, redis.TimeoutError):  # it may be dead
                found |= yield from read_markers([member])
    for member, marker in found.items():
        state, *rings = words_of(marker) or [""]
        if state == "moving" and not (placement.is_changing and placement.old.fingerprint in rings):
            raise RingMismatchError(
                f"{shown(member)} is in the middle of a move, so adopt() would lose keys. Finish "
                "with move_keys(). To give those keys up, pass either ring of that move as previous"
            )
    if (yield from _advance(markers, found, [markers.settled], skip=[markers.settled])):
        yield Sleep(_marker.WAIT_SECONDS)


def _has_begun(placement: Placement, markers: Markers, found: Mapping[str, bytes | None]) -> bool:
    """Return whether any key may have moved. Raise if the markers rule this change out."""
    for member, marker in found.items():
        # A member that joins may still be settled on a ring that it was once in.
        if words_of(marker)[:1] != ("settled",):
            markers.stage_of(member, marker)
    stages = {markers.stage_of(member, found[member]): member for member in placement.old.names}
    is_moving = markers.moving in map(words_of, found.values())
    if Stage.AFTER in stages and Stage.BEFORE in stages and not is_moving:
        raise RingMismatchError(
            f"the ring is in force already, but {shown(stages[Stage.BEFORE])} missed that, so its "
            "keys may be stale. Call adopt() to mark it too"
        )
    return set(stages) != {Stage.BEFORE}


def _advance(
    markers: Markers,
    found: Mapping[str, bytes | None],
    wanted: list[tuple[str, ...]],
    skip: list[tuple[str, ...]],
) -> Steps[dict[str, bytes]]:
    """Write the first of the `wanted` markers, except over those to `skip`. Return what changed.

    Another process may be making the same change, so any of the wanted markers will do.
    """
    marker = " ".join([*wanted[0], secrets.token_hex(8)]).encode()
    behind = {member: old for member, old in found.items() if words_of(old) not in skip}
    written: dict[str, bytes] = {}
    while behind:
        now = yield from replace_markers(behind, marker)
        markers.forget()
        written |= now
        behind = {member: new for member, new in now.items() if words_of(new) not in wanted}
        for member, new in behind.items():
            if words_of(new) not in (markers.starting, markers.moving):
                raise RingMismatchError(
                    f"another process has changed the marker of {shown(member)}. "
                    "Make one change at a time"
                )
    return written


def _survey(placement: Placement, ignore_strays: bool) -> Steps[set[Route]]:
    """Return the routes that keys will take. Raise if some are not where `previous` puts them."""
    # The made-up keys stand for those that will be written before the move starts.
    routes = set(placement.routes([str(number) for number in range(_KEYS_TO_SAMPLE_ROUTES)]))
    strays, example = 0, ""
    with ProgressBar("keys checked") as bar:
        scan = _Scan(placement.names, bar)
        while scan.cursors:
            for member, keys in (yield from scan.next_pages()).items():
                texts = texts_of(keys)
                old, new = placement.old.owners_or_none(texts), placement.new.owners_or_none(texts)
                targets = set(new)
                if old.count(member) < len(keys) or None in targets:
                    fits = [a == member and b is not None for a, b in zip(old, new, strict=True)]
                    strays += fits.count(False)
                    example = f"{texts[fits.index(False)]!r} on {shown(member)}"
                    targets = set(compress(new, fits))
                routes |= {(member, target) for target in targets if target is not None}
    if strays and not ignore_strays:
        raise ShardingError(
            f"{strays:,} of the keys are not on their owner under previous, such as {example}. "
            "Either previous is not the ring that placed them, or another program uses the "
            "database, or adopt() left them behind. Correct previous, delete them, or pass "
            "ignore_strays=True to leave them where they are"
        )
    return {route for route in routes if route[0] != route[1]}


def _probe_key() -> bytes:
    return OUR_PREFIX + b"probe:" + secrets.token_hex(8).encode()


def _refuse_twins(names: list[str]) -> Steps[dict[str, bytes]]:
    """Raise if two names lead to one database. Return a sample of each member's DUMP."""
    probe = _probe_key()
    dumps = yield from ask_each(
        {member: [raw("EVAL", _SIGN, 1, probe, number)] for number, member in enumerate(names)}
    )
    read_and_delete = [raw("LRANGE", probe, 0, -1), raw("DEL", probe)]
    for numbers, _ in (yield from ask_each(dict.fromkeys(names, read_and_delete))).values():
        twins = [shown(names[int(number)]) for number in sorted(set(numbers))]
        if len(twins) > 1:
            raise ShardingError(
                f"{twins[0]} and {twins[1]} lead to one database, so a move between them would "
                "delete keys. To rename a member, use ring.replace(old, new) and adopt()"
            )
    return {member: dump for member, (dump,) in dumps.items()}


def _try_restoring(routes: set[Route], dumps: Mapping[str, bytes]) -> Steps[None]:
    probe = _probe_key()
    sources = defaultdict(list)
    for source, target in sorted(routes):
        sources[target].append(source)
    tries = yield Round(
        {
            target: [raw("EVAL", _TRY_RESTORE, 1, probe, dumps[source]) for source in its]
            for target, its in sources.items()
        }
    )
    for target, replies in tries.items():
        for source, reply in zip(sources[target], replies, strict=True):
            if isinstance(reply, redis.ResponseError):
                raise ShardingError(
                    f"{shown(target)} cannot restore keys from {shown(source)}. It must allow "
                    f"RESTORE, and run a release of Redis that is no older. It said: {reply}"
                )


def _drain(placement: Placement, markers: Markers) -> Steps[int]:
    """One pass is enough, since no key that is leaving can be written to its old owner now."""
    moved = 0
    with ProgressBar("keys moved or kept") as bar:
        scan = _Scan(placement.old.names, bar)
        while scan.cursors:
            for member, keys in (yield from scan.next_pages()).items():
                texts = texts_of(keys)
                new = placement.new.owners_or_none(texts)
                elsewhere = [at for at, owner in enumerate(new) if owner != member]
                old = placement.old.owners_or_none([texts[at] for at in elsewhere])
                leaving = defaultdict(list)
                for at, owner in zip(elsewhere, old, strict=True):
                    if owner == member and (target := new[at]) is not None:
                        leaving[target].append(keys[at])
                for target, its_keys in leaving.items():
                    moved += yield from transfer(markers, (member, target), its_keys)
    return moved
