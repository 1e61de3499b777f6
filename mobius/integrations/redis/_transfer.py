"""Moves keys from their old owner to their new one, while others may be doing the same.

Once the old owner's marker says "moving", no command runs there on a key that is leaving, and none
runs on the new owner until the old one has been seen without the key. So while the old owner has a
key, its copy is the true one, and a move that stops at any step can be made again.

1. The new owner watches the keys.
2. The old owner dumps them.
3. The new owner restores them, unless they have changed there since step 1. Without that, a slow
   mover would overwrite a newer value or bring back a deleted key.
4. The old owner deletes them, unless its marker has changed since step 2. By then a later change
   may have brought them back.
"""

from collections.abc import Sequence
from time import monotonic
from typing import Any

from mobius.integrations.redis._errors import RingMismatchError, shown
from mobius.integrations.redis._marker import MARKER, Markers, Stage
from mobius.integrations.redis._placement import Route
from mobius.integrations.redis._steps import (
    EXEC,
    MULTI,
    UNWATCH,
    Steps,
    ask,
    ask_each,
    checked,
    raw,
)

# The server's time for WATCH grows with the square of the number of keys.
MOST_KEYS = 256
MOST_BYTES = 4 << 20

_NOW = """
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
"""

# WATCH overlooks changes to a stream's consumer groups, so the contents are compared too.
_DIGEST = """
local digest = ''
if redis.call('EXISTS', unpack(KEYS)) > 0 then
    for _, key in ipairs(KEYS) do
        digest = redis.sha1hex(digest .. (redis.call('DUMP', key) or ''))
    end
end
"""

_LOOK = "#!lua flags=no-writes" + _NOW + _DIGEST + "return {now, digest}"

# The values travel as one string, which the client passes on without parsing it.
_DUMP = f"""#!lua flags=no-writes{_NOW}
local marker = redis.call('GET', table.remove(KEYS))
local entries, size, count = {{}}, 0, 0
while count < #KEYS and size < tonumber(ARGV[1]) do
    count = count + 1
    local value = redis.call('DUMP', KEYS[count])
    if value then
        entries[#entries + 1] = {{count, value, redis.call('PEXPIRETIME', KEYS[count])}}
        size = size + #value
    end
end
return {{marker, now, count, #entries > 0 and cmsgpack.pack(entries) or ''}}
"""

# A deadline is capped at the largest Lua number that Redis takes as an integer.
_RESTORE = f"""#!lua{_DIGEST}
if digest ~= ARGV[1] then return 0 end
for _, entry in ipairs(cmsgpack.unpack(ARGV[2])) do
    local deadline = '0'
    if entry[3] >= 0 then
        deadline = string.format('%.0f', math.min(entry[3] + ARGV[3], 2^63 - 1024))
    end
    redis.call('RESTORE', KEYS[entry[1]], deadline, entry[2], 'REPLACE', 'ABSTTL')
end
return 1
"""

_DELETE = """#!lua flags=allow-oom
local marker = redis.call('GET', table.remove(KEYS))
return {marker, marker == ARGV[1] and redis.call('UNLINK', unpack(KEYS)) or 0}
"""


def clock_offset(target_ms: int, source_ms: int, elapsed_ms: float) -> int:
    """Return how far the target's clock is ahead, given that it was read first.

    Of the offsets that the two readings allow, this is the smallest. So where the clocks agree, a
    key keeps its deadline exactly, however long its move takes.
    """
    least = target_ms - source_ms - 1
    most = least + int(elapsed_ms) + 3
    return min(max(0, least), most)


def transfer(markers: Markers, route: Route, keys: Sequence[Any]) -> Steps[int]:
    """See to it that the old owner has none of the keys. Return how many this call moved."""
    source, target = route
    moved, done, limit = 0, 0, MOST_KEYS
    while done < len(keys):
        batch = keys[done : done + limit]
        started = monotonic()
        look = [raw("WATCH", MARKER, *batch), raw("EVAL", _LOOK, len(batch), *batch)]
        # The source's WATCH only keeps its connection for the dump. To wait for that connection
        # while holding the target's could deadlock bounded pools.
        replies = yield from ask_each({target: look, source: [raw("WATCH", MARKER)]})
        target_ms, digest = replies[target][1]
        dump = raw("EVAL", _DUMP, len(batch) + 1, *batch, MARKER, MOST_BYTES)
        replies = yield from ask_each({source: [dump, UNWATCH]})
        marker, source_ms, count, values = replies[source][0]
        offset = clock_offset(target_ms, source_ms, (monotonic() - started) * 1000)
        if _has_finished(markers, source, marker):
            yield from ask(target, UNWATCH)
            break
        if not values:
            # They have moved already. If they are busy, a watched transaction would never succeed.
            yield from ask(target, UNWATCH)
            done, limit = done + count, min(2 * limit, MOST_KEYS)
            continue
        restore = raw("EVAL", _RESTORE, len(batch), *batch, digest, values, offset)
        outcome = yield from ask(target, MULTI, restore, EXEC)
        if outcome is None or not checked(outcome[0]):
            # Somebody else moved one of the keys. A smaller batch is less likely to meet that.
            limit = max(len(batch) // 2, 1)
            continue
        marker_now, deleted = yield from ask(
            source, raw("EVAL", _DELETE, count + 1, *batch[:count], MARKER, marker)
        )
        moved += deleted
        if marker_now == marker:
            done, limit = done + count, min(2 * limit, MOST_KEYS)
    return moved


def _has_finished(markers: Markers, source: str, marker: bytes | None) -> bool:
    stage = markers.stage_of(source, marker)
    if stage is Stage.BEFORE:
        markers.forget()
        raise RingMismatchError(
            f"{shown(source)} is no longer moving keys: adopt() was called, or its marker was lost"
        )
    return stage is Stage.AFTER
