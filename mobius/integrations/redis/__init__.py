"""A redis-py client that shards keys by a ring, and moves them to a new ring while it serves."""

from mobius.integrations.redis._client import AsyncShardedRedis, ShardedRedis
from mobius.integrations.redis._errors import RingMismatchError, ShardingError

__all__ = ["AsyncShardedRedis", "RingMismatchError", "ShardedRedis", "ShardingError"]
