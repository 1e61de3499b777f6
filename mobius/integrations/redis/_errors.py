"""The errors that sharding adds to redis-py's."""

import re

from redis import RedisError


class ShardingError(RedisError):
    """A command cannot be sent to one member, or a change of ring would not be safe."""


class RingMismatchError(ShardingError):
    """The client's rings are not the ones that a server's marker names."""


def shown(name: str) -> str:
    """Quote a member's name for a message, without the password that a URL may hold."""
    return repr(re.sub(r"(?<=://).*(?=@)|(?<=password=)[^&]*", "***", name))
