"""What the routing asks for. It does no I/O: it yields requests and is sent their results."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from redis import ResponseError

T = TypeVar("T")

Command: TypeAlias = tuple[tuple[Any, ...], dict[str, Any] | None]
"""The arguments, and redis-py's options for parsing the reply. With None the reply stays raw."""


class Call(NamedTuple):
    """Run one command through a member's own client."""

    member: str
    command: Command


class Round(NamedTuple):
    """Send each member its commands, and then read each member's list of replies.

    An error reply takes its place in the list. After WATCH a member's commands stay on one
    connection until EXEC or UNWATCH, and are never sent twice.
    """

    batches: Mapping[str, Sequence[Command]]
    for_caller: bool = False
    """Whether a WATCH is the caller's own, which outlasts the call."""

    def starts_own_watch(self) -> bool:
        return not self.for_caller and any(its[0][0][0] == "WATCH" for its in self.batches.values())


class Sleep(NamedTuple):
    seconds: float


Steps: TypeAlias = Generator[Call | Round | Sleep, Any, T]


def raw(*args: Any) -> Command:
    return args, None


MULTI, EXEC, UNWATCH = raw("MULTI"), raw("EXEC"), raw("UNWATCH")


def checked(reply: Any) -> Any:
    if isinstance(reply, ResponseError):
        raise reply
    return reply


def ask_each(
    batches: Mapping[str, Sequence[Command]], for_caller: bool = False
) -> Steps[dict[str, list[Any]]]:
    """Make a round, and raise the first error among its replies."""
    replies = (yield Round(batches, for_caller)) if batches else {}
    return {member: list(map(checked, its)) for member, its in replies.items()}


def ask(member: str, *commands: Command, for_caller: bool = False) -> Steps[Any]:
    """Return the reply to the last of the commands."""
    return (yield from ask_each({member: commands}, for_caller))[member][-1]
