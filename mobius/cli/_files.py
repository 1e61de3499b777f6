"""Writes an output file, so that a failure leaves the old one as it was."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# The owner or group is not ours to give, the folder is read-only, or the file is a mount.
_CANNOT_REPLACE = (errno.EPERM, errno.EINVAL, errno.EACCES, errno.EROFS, errno.EBUSY)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def check_destination(path: str) -> None:
    """Fail now, and not after long work, if `path` cannot name a file."""
    folder, name = os.path.split(path)
    with _naming(path):
        if name in ("", ".", "..") or os.path.isdir(path):
            raise OSError(errno.EISDIR, "this names a folder: give the name of a file")
        os.stat(os.path.join(folder, "."))


def _is_stream(path: str) -> bool:
    """/dev/stdout may lead to a log that the shell opened with >>. /dev/shm has ordinary files."""
    names = (os.path.abspath(path), os.readlink(path) if os.path.islink(path) else "")
    if any(name.startswith(("/dev/", "/proc/")) for name in names):
        return not names[0].startswith("/dev/shm/")
    return os.path.exists(path) and not os.path.isfile(path)


def write_file(path: str, data: bytes) -> None:
    """Make `data` the content of a file, or add it to a stream. "-" is standard output."""
    sys.stdout.flush()
    if path == "-":
        sys.stdout.buffer.write(data)
        return
    check_destination(path)
    with _naming(path):
        is_stream = _is_stream(path)
        if is_stream or not _replace(os.path.realpath(path), data):
            with open(path, "ab" if is_stream else "wb") as file:
                file.write(data)


def _replace(target: str, data: bytes) -> bool:
    """Put a new file in place in one step. Return False if none can stand in for the old one."""
    old = os.stat(target) if os.path.exists(target) else None
    if old and not os.access(target, os.W_OK):  # a rename would not notice
        return False
    sibling = os.path.join(os.path.dirname(target), f".mobius-{os.urandom(8).hex()}")
    mode = 0o600 if old else 0o666  # private until it has the old file's permissions
    try:
        with open(sibling, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            if old:
                if sys.platform != "win32":
                    os.chown(sibling, old.st_uid, old.st_gid)
                os.chmod(sibling, stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(sibling, target)
    except OSError as error:
        if error.errno not in _CANNOT_REPLACE:
            raise
        return False
    finally:
        with suppress(OSError):
            os.remove(sibling)
    return True
