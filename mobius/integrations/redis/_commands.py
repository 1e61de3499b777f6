"""Learns from the servers which arguments of a command are keys."""

import enum
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import redis

from mobius.integrations.redis._errors import ShardingError
from mobius.integrations.redis._steps import Command, Steps, ask, raw


class Effect(enum.Enum):
    READS = enum.auto()
    WRITES = enum.auto()
    BLOCKS = enum.auto()


class Usage(NamedTuple):
    """What one command does, and to which keys."""

    keys: Sequence[Any]
    effect: Effect


class _Entry(NamedTuple):
    flags: set[bytes]
    key_specs: list[dict[bytes, Any]]
    """An empty one stands for keys that only the server can find."""
    subcommands: dict[str, "_Entry"]
    has_one_key: bool
    """Whether the first argument is the only key."""


def word(argument: Any) -> str:
    """Return an argument in capitals, to compare with a keyword."""
    return (argument.decode("latin-1") if isinstance(argument, bytes) else str(argument)).upper()


def _as_dict(reply: Any) -> dict[bytes, Any]:
    """RESP2 sends a map as a flat list."""
    return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2], strict=True))


def _read_entry(reply: list[Any]) -> _Entry:
    if len(reply) < 10:
        raise ShardingError("the servers must run Redis 7.0 or later")
    specs: list[dict[bytes, Any]] = []
    for spec in map(_as_dict, reply[8]):
        begin, find = _as_dict(spec[b"begin_search"]), _as_dict(spec[b"find_keys"])
        is_known = b"unknown" not in (begin[b"type"], find[b"type"])
        if not is_known or b"incomplete" in spec[b"flags"]:
            specs.append({})
        elif b"not_key" not in spec[b"flags"]:
            specs.append(_as_dict(begin[b"spec"]) | _as_dict(find[b"spec"]))
    flags = set(reply[2])
    subcommands = {word(each[0]).partition("|")[2]: _read_entry(each) for each in reply[9]}
    has_one_key = bool(specs) and reply[3:5] == [1, 1] and b"movablekeys" not in flags
    return _Entry(flags, specs, subcommands, has_one_key)


def _keys_by_spec(spec: dict[bytes, Any], words: Sequence[Any]) -> Sequence[Any]:
    """Follow one of Redis's key specifications."""
    first = spec.get(b"index")
    if first is None:
        keyword, places = word(spec[b"keyword"]), range(spec[b"startfrom"], len(words))
        first = next((at + 1 for at in places if word(words[at]) == keyword), len(words))
    step = spec[b"keystep"]
    if b"keynumidx" in spec:
        try:
            count = int(words[first + spec[b"keynumidx"]])
        except (IndexError, TypeError, ValueError):
            return []
        return words[first + spec[b"firstkey"] :: step][: max(count, 0)]
    last = spec[b"lastkey"]
    if last < 0:
        last += (len(words) - first) // (spec[b"limit"] or 1)
    return words[first : first + last + 1 : step]


def _refuse_patterns(words: Sequence[Any]) -> None:
    for option, value in zip(map(word, words[2:]), map(word, words[3:]), strict=False):
        if option in ("BY", "GET") and "*" in value:
            raise ShardingError(
                f"SORT with a {option} pattern reads keys that may be on other members. "
                "Fetch them with mget"
            )


class CommandTable:
    """Asks about each command at its first use, so that a module's commands work too."""

    def __init__(self, members: Sequence[str]) -> None:
        self._members = members
        self._entries: dict[str, _Entry] = {}
        self.with_one_key: dict[Any, Effect] = {}
        """The commands whose first argument is their only key, as the caller spells them."""

    def usage(self, args: Sequence[Any], likely_owner: Iterable[str]) -> Steps[Usage]:
        if len(args) > 1 and args[0] in self.with_one_key:
            return Usage(args[1:2], self.with_one_key[args[0]])
        words = [*word(args[0]).split(), *args[1:]]
        name = words[0]
        entry = self._entries.get(name)
        if entry is None:
            (reply,) = yield from self._ask_any(likely_owner, raw("COMMAND", "INFO", name))
            if reply is None:
                raise redis.ResponseError(f"unknown command {name!r}")
            entry = self._entries[name] = _read_entry(reply)
        if entry.subcommands and len(words) > 1:
            entry = entry.subcommands.get(word(words[1]), entry)
        if name in ("SORT", "SORT_RO"):
            _refuse_patterns(words)
        if name == "WATCH":
            raise ShardingError("WATCH needs a connection of its own: use pipeline().watch")

        if all(entry.key_specs) and (entry.key_specs or b"movablekeys" not in entry.flags):
            keys = [key for spec in entry.key_specs for key in _keys_by_spec(spec, words)]
        else:
            keys = yield from self._ask_any(likely_owner, raw("COMMAND", "GETKEYS", *words))
        effect = Effect.READS if b"readonly" in entry.flags else Effect.WRITES
        if b"blocking" in entry.flags and (
            not name.startswith("XREAD") or "BLOCK" in map(word, words[: -2 * len(keys)])
        ):
            effect = Effect.BLOCKS
        if entry.has_one_key and len(words) == len(args):
            self.with_one_key[args[0]] = effect
        return Usage(keys, effect)

    def _ask_any(self, preferred: Iterable[str], command: Command) -> Steps[Any]:
        """Any member can answer, so one that is down must not fail the keys of the others."""
        *members, last = dict.fromkeys([*preferred, *self._members])
        for member in members:
            try:
                return (yield from ask(member, command))
            except (redis.ConnectionError, redis.TimeoutError):
                continue
        return (yield from ask(last, command))
