"""The marker by which each server says which ring is in force. docs/redis.md has its format."""

import enum
from collections.abc import Iterable, Mapping
from time import monotonic

from mobius.integrations.redis._errors import RingMismatchError, shown
from mobius.integrations.redis._placement import Placement
from mobius.integrations.redis._steps import Steps, ask_each, raw

OUR_PREFIX = b"__mobius__:"
MARKER = OUR_PREFIX + b"ring"
GET_MARKER = raw("GET", MARKER)

TRUST_SECONDS = 1.0
"""How long a client goes by a marker that it has read."""
WAIT_SECONDS = 2.0
"""How long a change waits for every client to notice. The excess is for commands under way."""

# A server that is full is the usual reason for a change, so it must still take a marker.
_REPLACE = """#!lua flags=allow-oom
local marker = redis.call('GET', KEYS[1]) or ''
if marker ~= ARGV[1] then return marker end
redis.call('SET', KEYS[1], ARGV[2])
return ARGV[2]
"""


class Stage(enum.Enum):
    """Where a server is in the client's change, and so where the keys that leave it are."""

    BEFORE = "they are all on the old owner"
    MOVING = "each is on the old owner, which takes no commands for it, or else on the new one"
    AFTER = "they are all on the new owner"


def words_of(marker: bytes | None) -> tuple[str, ...]:
    """Return a marker's state and fingerprints, without the token that makes it unique."""
    return tuple((marker or b"").decode(errors="replace").split()[:-1])


def read_markers(members: Iterable[str]) -> Steps[dict[str, bytes | None]]:
    replies = yield from ask_each({member: [GET_MARKER] for member in members})
    return {member: marker for member, (marker,) in replies.items()}


def replace_markers(expected: Mapping[str, bytes | None], new: bytes) -> Steps[dict[str, bytes]]:
    """Write a marker wherever the expected one is still there. Return what each member has now."""
    replies = yield from ask_each(
        {
            name: [raw("EVAL", _REPLACE, 1, MARKER, old or b"", new)]
            for name, old in expected.items()
        }
    )
    return {member: marker for member, (marker,) in replies.items()}


class Markers:
    """What one client knows of the servers' markers."""

    def __init__(self, placement: Placement) -> None:
        old, new = placement.old.fingerprint, placement.new.fingerprint
        self._placement = placement
        self.starting, self.moving = ("starting", old, new), ("moving", old, new)
        self.settled = ("settled", new)
        self._fitting: dict[tuple[str, ...], Stage] = {(): Stage.BEFORE}
        if placement.is_changing:
            self._fitting["settled", old] = self._fitting[self.starting] = Stage.BEFORE
            self._fitting[self.moving] = Stage.MOVING
        self._fitting[self.settled] = Stage.AFTER
        self._seen: dict[str, tuple[float, Stage]] = {}

    def trusted_stage(self, member: str) -> Stage | None:
        until, stage = self._seen.get(member, (0, None))
        return stage if monotonic() < until else None

    def stages(self, members: Iterable[str]) -> Steps[dict[str, Stage | None]]:
        """Return each member's stage, and read its marker if that is due."""
        stages = {member: self.trusted_stage(member) for member in members}
        if due := [member for member, stage in stages.items() if stage is None]:
            asked_at = monotonic()
            for member, marker in (yield from read_markers(due)).items():
                stages[member] = self.note(member, marker, asked_at)
        return stages

    def note(self, member: str, marker: bytes | None, asked_at: float) -> Stage:
        stage = self.stage_of(member, marker)
        self._seen[member] = asked_at + TRUST_SECONDS, stage
        return stage

    def forget(self) -> None:
        self._seen.clear()

    def stage_of(self, member: str, marker: bytes | None) -> Stage:
        """Raise RingMismatchError if the client does not fit the marker."""
        words = words_of(marker)
        if words in self._fitting:
            return self._fitting[words]
        self._seen.pop(member, None)
        raise self.mismatch(member, words)

    def mismatch(self, member: str, words: tuple[str, ...]) -> RingMismatchError:
        ours = f"the ring {self._placement.new.fingerprint:.8}"
        if self._placement.is_changing:
            ours += f" with previous {self._placement.old.fingerprint:.8}"
        match words:
            case "settled", ring:
                theirs = f"is settled on the ring {ring:.8}"
                advice = (
                    "Use the ring with that fingerprint. To change it, pass it as previous and "
                    "call move_keys(), or call adopt() if no key needs to move"
                )
            case "starting" | "moving", old, new:
                theirs = f"is moving from the ring {old:.8} to {new:.8}"
                advice = (
                    "Until move_keys() has finished, use ShardedRedis(new, previous=old) with the "
                    "rings that have those fingerprints"
                )
            case _:
                theirs = f"has no marker that this release can read in {MARKER.decode()}"
                advice = "Upgrade mobius, or call adopt() to write a new one"
        return RingMismatchError(f"{shown(member)} {theirs}, but this client has {ours}. {advice}")
