"""Reports an error as one line on standard error."""

import sys

from mobius._util.text import printable


class UsageError(Exception):
    """The arguments do not make a command, or could mean two things."""


def print_error(message: object) -> None:
    print(f"mobius: error: {printable(str(message))}", file=sys.stderr)
