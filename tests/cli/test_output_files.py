"""`-o` and `--plot` lose nothing, and keep who may use the file."""

import errno
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from .shared import MOBIUS, RING


def test_a_failed_write_leaves_the_old_ring(run, tmp_path):
    resource = pytest.importorskip("resource")
    files = set(os.listdir(tmp_path))
    result = subprocess.run(
        [*MOBIUS, "new", "--ring", "ring.json", "--add", "d", "-o", "ring.json"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        capture_output=True,
        check=False,
    )
    assert (result.returncode, result.stderr) == (1, b"mobius: error: ring.json: File too large\n")
    assert (tmp_path / "ring.json").read_text() == RING.to_json()
    assert set(os.listdir(tmp_path)) == files


@pytest.mark.skipif(os.name != "posix", reason="needs modes, links and named pipes")
def test_new_writes_through_a_link_or_a_pipe_and_keeps_the_mode(run, tmp_path):
    stored = tmp_path / "ring.json"
    stored.chmod(0o640)
    os.symlink("ring.json", "link")
    run("new --members z -o link")
    assert stored.read_text() == run("new --members z")
    assert stored.stat().st_mode & 0o777 == 0o640
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        run("new --members z -o pipe")
        assert pipe.read() == stored.read_text()


WRITERS = [
    "new --count 2 -o",
    "distribute --count 2 --key-count 4 -o",
    "rebalance --ring map.json -o",
]


@pytest.mark.parametrize("command", [*WRITERS, "balance --count 2 --plot"])
@pytest.mark.parametrize(
    "path", ["new/", "new.png/", "new/x.png", ".", "ring.json/", "ring.json/."]
)
def test_a_folder_is_not_written_as_a_file(command, path, run, tmp_path):
    assert run(f"{command} {path}", status=1).startswith(f"mobius: error: {path}: ")
    assert sorted(os.listdir()) == ["keys.txt", "map.json", "ring.json", "stdin"]
    assert (tmp_path / "ring.json").read_text() == RING.to_json()


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
@pytest.mark.parametrize("redirection", ["/dev/stdout >> log", "/dev/fd/3 3>> log", "link 2>> log"])
def test_a_log_opened_by_the_shell_is_added_to(redirection, run, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    os.symlink("/dev/stderr", "link")
    subprocess.run(["sh", "-c", f'"$@" new --count 2 -o {redirection}', "sh", *MOBIUS], check=True)
    assert (tmp_path / "log").read_text() == "earlier\n" + run("new --count 2")


def test_a_plot_that_fails_leaves_the_old_picture(run, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")

    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "old.svg").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "old.svg: No space" in run("balance --count 2 --plot old.svg", status=1)
    assert (tmp_path / "old.svg").read_text() == "old"
    assert "old: --plot needs a name that ends in" in run("balance --count 2 --plot old", status=1)


@pytest.mark.skipif(os.name != "posix", reason="needs owners and groups")
@pytest.mark.parametrize("may_give_away", [True, False])
def test_the_owner_and_group_are_kept(may_give_away, run, tmp_path, monkeypatch):
    stored = tmp_path / "ring.json"
    if os.geteuid() == 0:
        os.chown(stored, 1234, 5678)
    else:
        os.chown(stored, -1, max(os.getgroups(), default=-1))
    stored.chmod(0o660)
    before = stored.stat()

    def refuse(*arguments):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    if not may_give_away:  # as for any user but root
        monkeypatch.setattr(os, "chown", refuse)
    for members in ("a,b,c,d,e", "z"):
        run(f"new --members {members} -o ring.json")
        assert stored.read_text() == run(f"new --members {members}")
        after = stored.stat()
        assert (after.st_uid, after.st_gid, after.st_mode) == (
            before.st_uid,
            before.st_gid,
            before.st_mode,
        )


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/shm")
def test_a_file_in_shared_memory_is_replaced_and_not_added_to(run):
    with tempfile.NamedTemporaryFile("w", dir="/dev/shm") as file:
        for _ in range(2):
            run(f"new --count 2 -o {file.name}")
        assert Path(file.name).read_text() == run("new --count 2")
