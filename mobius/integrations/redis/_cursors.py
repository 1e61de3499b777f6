"""Keeps HSCAN, SSCAN and ZSCAN from missing elements when their key moves in mid-scan.

A cursor means something only to the server that gave it. So those from a key's old owner are
flagged, and the new owner starts such a scan again. Redis allows a scan to repeat elements.
"""

from typing import Any

from mobius.integrations.redis._commands import word
from mobius.integrations.redis._steps import Command

_SCANS = {"HSCAN", "SSCAN", "ZSCAN"}
_FLAG = 1 << 64  # no server's cursor is this large


def for_old_owner(command: Command) -> Command:
    return _with_cursor(command, cursor - _FLAG) if (cursor := _flagged(command)) else command


def for_new_owner(command: Command) -> Command:
    return _with_cursor(command, 0) if _flagged(command) else command


def from_old_owner(command: Command, result: Any) -> Any:
    if isinstance(result, tuple) and word(command[0][0]) in _SCANS and result[0]:
        return result[0] + _FLAG, result[1]
    return result


def _flagged(command: Command) -> int | None:
    """Return the command's cursor, if it has one that is flagged."""
    args = command[0]
    if len(args) > 2 and word(args[0]) in _SCANS and (text := word(args[2])).isdecimal():
        return cursor if (cursor := int(text)) >= _FLAG else None
    return None


def _with_cursor(command: Command, cursor: int) -> Command:
    (name, key, _, *rest), options = command
    return (name, key, cursor, *rest), options
