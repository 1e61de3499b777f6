"""The `mobius` command. docs/cli.md is its manual."""

from __future__ import annotations

import errno
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from mobius import EmptyRingError
from mobius.cli._files import check_destination
from mobius.cli._parser import parse
from mobius.cli._terminal import UsageError, print_error

__all__ = ["main"]

FAILED, MISUSED = 1, 2
# What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED, PIPE_CLOSED = 130, 141
_CLOSED_PIPE_ERRNOS = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    if sys.stdout is None:
        return _fail("standard output is closed", FAILED)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    try:
        _run(parse(list(sys.argv[1:] if arguments is None else arguments)))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except UsageError as error:
        return _fail(error, MISUSED)
    except OSError as error:
        if error.filename is None:
            _drop_output()
            closed = error.errno in _CLOSED_PIPE_ERRNOS
            return PIPE_CLOSED if closed else _fail(error.strerror or error, FAILED)
        return _fail(f"{error.filename}: {error.strerror}", FAILED)
    except MemoryError:
        return _fail("out of memory", FAILED)
    except (ValueError, EmptyRingError, ImportError) as error:
        return _fail(error, FAILED)
    return 0


def _run(options: Namespace) -> None:
    """Import only the subcommand that was asked for, so that `get` starts quickly."""
    for path in (options.output, options.plot):
        if path is not None:
            check_destination(path)
    match options.command:
        case "get":
            from mobius.cli._lookups import get as run
        case "ordered":
            from mobius.cli._lookups import ordered as run
        case "slot":
            from mobius.cli._lookups import slot as run
        case "new":
            from mobius.cli._changes import new as run
        case "distribute":
            from mobius.cli._plans import distribute as run
        case "balance":
            from mobius.cli._reports import balance as run
        case "diff":
            from mobius.cli._reports import diff as run
        case "failures":
            from mobius.cli._reports import failures as run
        case "recommend":
            from mobius.cli._reports import recommend as run
        case "rebalance":
            from mobius.cli._rebalance import rebalance as run
    run(options)


def _drop_output() -> None:
    """Keep the flush at exit from failing as the last write did."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


def _fail(error: object, status: int) -> int:
    print_error(error)
    return status
