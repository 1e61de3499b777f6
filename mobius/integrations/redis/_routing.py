"""Decides where each command runs, for both clients. It does no I/O.

A key that stays with its owner needs only a marker that fits. For a key that changes owner, the old
owner's stage decides:

- BEFORE: the command runs on the old owner, and counts only if the marker has not changed by then.
- MOVING: the key is moved first, and the command runs on the new owner.
- AFTER: the command runs on the new owner.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

from redis.client import EMPTY_RESPONSE, NEVER_DECODE
from redis.exceptions import NoScriptError, RedisError, ResponseError, WatchError

from mobius.integrations.redis._commands import CommandTable, Effect, Usage, word
from mobius.integrations.redis._cursors import for_new_owner, for_old_owner, from_old_owner
from mobius.integrations.redis._errors import ShardingError
from mobius.integrations.redis._marker import GET_MARKER, MARKER, OUR_PREFIX, Markers, Stage
from mobius.integrations.redis._placement import Placement, Route, Text, text_of, texts_of
from mobius.integrations.redis._steps import (
    EXEC,
    MULTI,
    UNWATCH,
    Call,
    Command,
    Round,
    Steps,
    ask,
    ask_each,
    checked,
    raw,
)
from mobius.integrations.redis._transfer import transfer

# The commands that are split by owner, with the number of arguments for each key.
_SPLIT = {"MGET": 1, "MSET": 2, "DEL": 1, "UNLINK": 1, "EXISTS": 1, "TOUCH": 1}
_EVAL_FOR = {"EVALSHA": "EVAL", "EVALSHA_RO": "EVAL_RO"}
# By SHA-1. Clients share them, since a script outlives the client that a change replaces.
_SCRIPTS: dict[str, bytes] = {}

Piece = tuple[Route, Command, Sequence[Any], Effect]
"""A command, or the part of one, with its keys, which have one route."""
Merge = Callable[[list[Any]], Any]


class Watch(NamedTuple):
    """The keys that a caller watches, and where."""

    member: str
    keys: Sequence[Any]


def no_key(name: object) -> ShardingError:
    return ShardingError(
        f"{name} has no key, so it belongs to no one member. Call it on each of clients.values(), "
        "or on clients[name]"
    )


class Router:
    """`any_client` returns a member's client, whose settings say how to encode and to parse."""

    def __init__(self, placement: Placement, any_client: Callable[[], Any]) -> None:
        self.placement = placement
        self.markers = Markers(placement)
        self._any_client = any_client
        self._table = CommandTable(placement.old.names)

    def shortcut(self, args: Sequence[Any]) -> str | None:
        """Return the member for a command on one key, if nothing has to be done first."""
        if len(args) < 2 or args[0] not in self._table.with_one_key:
            return None
        text, placement = self._text(args[1]), self.placement
        member = placement.new.owner(text)
        if placement.is_changing and placement.old.owner(text) != member:
            return None
        return member if self.markers.trusted_stage(member) else None

    def command(self, command: Command) -> Steps[Any]:
        pieces, merge = yield from self._pieces(command)
        if merge:
            return checked(merge((yield from self._run(pieces))))
        ((route, _, keys, effect),) = pieces
        if (yield from self._prepare({route: keys})):
            (reply,) = yield from self._run([(route, self._by_text(command), keys, effect)])
            return checked(reply)
        try:
            return (yield Call(route[1], for_new_owner(command)))
        except NoScriptError:
            if (by_text := self._by_text(command)) is command:
                raise
        return (yield Call(route[1], by_text))

    def pipeline(self, commands: Sequence[Command]) -> Steps[list[Any]]:
        """Return each command's result or error."""
        simple = self._table.with_one_key
        if all(len(args) > 1 and args[0] in simple for args, _ in commands):
            routes = self.placement.routes(self._texts([args[1] for args, _ in commands]))
            pieces: list[Piece] = [
                (route, command, command[0][1:2], simple[command[0][0]])
                for route, command in zip(routes, commands, strict=True)
            ]
            return (yield from self._run(pieces))
        pieces = []
        spans: list[tuple[int, int, Merge | None]] = []
        for command in commands:
            more, merge = yield from self._pieces(self._by_text(command))
            spans.append((len(pieces), len(pieces) + len(more), merge))
            pieces += more
        replies = yield from self._run(pieces)
        return [merge(replies[at:end]) if merge else replies[at] for at, end, merge in spans]

    def watch(self, keys: Sequence[Any], earlier: Watch | None) -> Steps[Watch]:
        if not keys:
            raise no_key("WATCH")
        keys = [*earlier.keys, *keys] if earlier else keys
        route = self.placement.shared_route(self._texts(keys))
        if earlier:
            # If they have moved since, the marker has changed too, and the transaction will fail.
            yield from self._prepare({route: keys})
        member = earlier.member if earlier else (yield from self._enter(route, keys, True))
        yield from ask(member, raw("WATCH", *keys), for_caller=True)
        return Watch(member, keys)

    def transaction(self, commands: Sequence[Command], watch: Watch | None) -> Steps[list[Any]]:
        """Return each command's result or error, or raise if none of them ran."""
        sent = [self._by_text(each) for each in commands if EMPTY_RESPONSE not in (each[1] or ())]
        keys = [*watch.keys] if watch else []
        for args, _ in sent:
            keys += (yield from self._usage(args)).keys
        results = iter((yield from self._atomically(sent, keys, watch)) if keys else [])
        return [
            options[EMPTY_RESPONSE] if options and EMPTY_RESPONSE in options else next(results)
            for _, options in commands
        ]

    def remember_script(self, script: Any) -> str:
        """Return a script's SHA-1. A member is sent the script when it first needs it."""
        encoded = self._encode(script)
        sha = hashlib.sha1(encoded, usedforsecurity=False).hexdigest()
        _SCRIPTS[sha.upper()] = encoded
        return sha

    def refuse_scan_during_change(self) -> Steps[None]:
        stages = yield from self.markers.stages(
            self.placement.names if self.placement.is_changing else ()
        )
        if set(stages.values()) - {Stage.AFTER}:
            raise ShardingError(
                "scan_iter could miss keys during a change. Call it once move_keys() has finished"
            )

    def scanned(self, member: str, keys: Sequence[Any]) -> Steps[list[Any]]:
        """Return those of a member's keys that a command can reach, unless a change has begun."""
        yield from self.markers.stages([member])
        keys = [key for key in keys if not self._encode(key).startswith(OUR_PREFIX)]
        owners = self.placement.new.owners_or_none(self._texts(keys))
        return [key for key, owner in zip(keys, owners, strict=True) if owner == member]

    def _encode(self, value: Any) -> bytes:
        if type(value) is bytes:
            return value
        return bytes(self._any_client().get_encoder().encode(value))

    def _text(self, key: Any) -> Text:
        return key if type(key) is str and key.isascii() else text_of(self._encode(key))

    def _texts(self, keys: Sequence[Any]) -> Sequence[Text]:
        types = set(map(type, keys))
        if types == {str} and "".join(keys).isascii():
            return keys
        return texts_of(keys if types == {bytes} else list(map(self._encode, keys)))

    def _by_text(self, command: Command) -> Command:
        """Replace a script's SHA-1 by its text, for when there can be no second try."""
        args, options = command
        if args[0] in _EVAL_FOR and (script := _SCRIPTS.get(word(args[1]))):
            return (_EVAL_FOR[args[0]], script, *args[2:]), options
        return command

    def _usage(self, args: Sequence[Any]) -> Steps[Usage]:
        usage = yield from self._table.usage(args, self._likely_owner(args))
        if not usage.keys:
            raise no_key(word(args[0]))
        return usage

    def _likely_owner(self, args: Sequence[Any]) -> Iterator[str]:
        with suppress(IndexError, RedisError):
            yield self.placement.old.owner(self._text(args[1]))

    def _pieces(self, command: Command) -> Steps[tuple[list[Piece], Merge | None]]:
        args, options = command
        name = word(args[0])
        step = _SPLIT.get(name)
        if step is None:
            keys, effect = yield from self._usage(args)
            return [(self.placement.shared_route(self._texts(keys)), command, keys, effect)], None
        effect = Effect.READS if name in ("MGET", "EXISTS") else Effect.WRITES
        keys = args[1::step]
        groups = defaultdict(list)
        for index, route in enumerate(self.placement.routes(self._texts(keys))):
            groups[route].append(index)
        if len(groups) < 2 or len(keys) * step != len(args) - 1:
            # If arguments are missing, any member gives the answer that redis-py expects.
            anywhere = self.placement.old.names[0]
            route = next(iter(groups), (anywhere, anywhere))
            return [(route, command, keys, effect)], None
        pieces: list[Piece] = []
        for route, indexes in groups.items():
            its_keys = rest = [keys[index] for index in indexes]
            if step == 2:
                rest = [part for index in indexes for part in args[2 * index + 1 : 2 * index + 3]]
            pieces.append((route, ((args[0], *rest), options), its_keys, effect))
        return pieces, partial(_merge, name, list(groups.values()))

    def _prepare(self, keys: Mapping[Route, Sequence[Any]]) -> Steps[set[Route]]:
        """Check the markers, and move what is due. Return the routes that are at stage BEFORE."""
        stages = yield from self.markers.stages({old for old, _ in keys})
        leaving = [route for route in keys if route[0] != route[1]]
        early = {route for route in leaving if stages[route[0]] is Stage.BEFORE}
        yield from self.markers.stages({route[1] for route in leaving if route not in early})
        moving = defaultdict(list)
        for route in leaving:
            if stages[route[0]] is Stage.MOVING:
                moving[route[0]].append(route)
        counts = yield from ask_each(
            {old: [raw("EXISTS", *keys[route]) for route in its] for old, its in moving.items()}
        )
        for old, routes in moving.items():
            for route, count in zip(routes, counts[old], strict=True):
                if count:
                    yield from transfer(self.markers, route, keys[route])
        return early

    def _run(self, pieces: Sequence[Piece]) -> Steps[list[Any]]:
        """Return each piece's result or error. The pieces of one route run in order."""
        replies: dict[int, Any] = {}
        pending = dict(enumerate(pieces))
        while True:
            keys: dict[Route, list[Any]] = defaultdict(list)
            for route, _, its_keys, _ in pending.values():
                keys[route] += its_keys
            early = yield from self._prepare(keys)
            if not early:
                break
            groups: dict[str, dict[int, Piece]] = defaultdict(dict)
            for at, piece in pending.items():
                if piece[0] in early:
                    groups[piece[0][0]][at] = piece
            for at, result in (yield from self._run_early(groups)).items():
                replies[at] = from_old_owner(pending[at][1], result)
            pending = {at: piece for at, piece in pending.items() if at not in replies}

        batches = defaultdict(list)
        for (old, new), command, _, _ in pending.values():
            batches[new].append(command if old == new else for_new_owner(command))
        answers = {member: iter(its) for member, its in (yield Round(batches)).items()}
        return [
            next(answers[piece[0][1]]) if at in pending else replies[at]
            for at, piece in enumerate(pieces)
        ]

    def _run_early(self, groups: Mapping[str, Mapping[int, Piece]]) -> Steps[dict[int, Any]]:
        """Run pieces on their old owners. Leave out those that were too late, or did not run."""
        effects = {each: keys for its in groups.values() for _, _, keys, each in its.values()}
        if Effect.BLOCKS in effects:
            raise ShardingError(
                f"a command cannot block on {effects[Effect.BLOCKS][0]!r}, which is about to move. "
                "Use the form that does not block, or try again once move_keys() has started"
            )
        results: dict[int, Any] = {}
        if Effect.WRITES not in effects:
            # A read does no harm, so it needs no transaction, which a full server would refuse.
            asked_at = monotonic()
            replies = yield Round({m: [*_commands(its), GET_MARKER] for m, its in groups.items()})
            for member, (*answers, marker) in replies.items():
                if self.markers.note(member, checked(marker), asked_at) is Stage.BEFORE:
                    results.update(zip(groups[member], answers, strict=True))
            return results
        guarded = yield from self._guard(list(groups))
        replies = yield Round({member: _in_multi(_commands(groups[member])) for member in guarded})
        for member, (_, *queued, outcome) in replies.items():
            group = groups[member]
            if isinstance(outcome, ResponseError):
                # The commands that were not at fault are tried again, as if each had stood alone.
                answers = zip(group, queued, strict=True)
                refused = {at: reply for at, reply in answers if isinstance(reply, ResponseError)}
                results |= refused or dict.fromkeys(group, outcome)
            elif outcome is not None:
                results.update(zip(group, map(self._parse, _commands(group), outcome), strict=True))
        return results

    def _guard(self, members: Sequence[str], for_caller: bool = False) -> Steps[list[str]]:
        """Return the members that are still at stage BEFORE, each with its marker watched."""
        asked_at = monotonic()
        look = [raw("WATCH", MARKER), GET_MARKER]
        replies = yield from ask_each(dict.fromkeys(members, look), for_caller)
        late = [m for m in members if self.markers.note(m, replies[m][1], asked_at) != Stage.BEFORE]
        yield from ask_each({member: [UNWATCH] for member in late})
        return [member for member in members if member not in late]

    def _enter(self, route: Route, keys: Sequence[Any], for_caller: bool) -> Steps[str]:
        """Return the member on which a transaction may use the keys."""
        while (yield from self._prepare({route: keys})):
            if (yield from self._guard([route[0]], for_caller)):
                return route[0]
        return route[1]

    def _atomically(
        self, commands: Sequence[Command], keys: Sequence[Any], watch: Watch | None
    ) -> Steps[list[Any]]:
        route = self.placement.shared_route(self._texts(keys))
        while True:
            if watch is None:
                member = yield from self._enter(route, keys, False)
            else:
                member = route[0 if (yield from self._prepare({route: keys})) else 1]
                if member != watch.member:
                    raise WatchError("The watched keys have moved to another member.")
            is_early = member != route[1]
            sent = list(map(for_old_owner if is_early else for_new_owner, commands))
            if (outcome := (yield from ask(member, *_in_multi(sent)))) is not None:
                results = map(self._parse, sent, outcome)
                return list(map(from_old_owner, sent, results) if is_early else results)
            if watch:
                raise WatchError("Watched variable changed.")

    def _parse(self, command: Command, reply: Any) -> Any:
        """Do for one of EXEC's raw replies what redis-py does for a command by itself."""
        args, options = command[0], dict(command[1] or {})
        if isinstance(reply, ResponseError):
            return options.get(EMPTY_RESPONSE, reply)
        client = self._any_client()
        if NEVER_DECODE not in options and (encoder := client.get_encoder()).decode_responses:
            reply = _decoded(reply, encoder.decode)
        for option in NEVER_DECODE, EMPTY_RESPONSE, "keys":
            options.pop(option, None)
        callback = client.response_callbacks.get(args[0])
        return callback(reply, **options) if callback else reply


def _commands(group: Mapping[int, Piece]) -> list[Command]:
    return [for_old_owner(command) for _, command, _, _ in group.values()]


def _in_multi(commands: Sequence[Command]) -> list[Command]:
    return [MULTI, *(raw(*args) for args, _ in commands), EXEC]


def _decoded(reply: Any, decode: Callable[[Any], Any]) -> Any:
    if isinstance(reply, list):
        return [_decoded(item, decode) for item in reply]
    if isinstance(reply, dict):
        return {decode(key): _decoded(value, decode) for key, value in reply.items()}
    return decode(reply)


def _merge(name: str, groups: list[list[int]], replies: list[Any]) -> Any:
    """Join the replies to a split command. `groups` has the places of each reply's keys."""
    for reply in replies:
        if isinstance(reply, ResponseError):
            return reply
    if name != "MGET":
        return replies[0] if name == "MSET" else sum(replies)
    values = [None] * sum(map(len, groups))
    for indexes, reply in zip(groups, replies, strict=True):
        for index, value in zip(indexes, reply, strict=True):
            values[index] = value
    return values
