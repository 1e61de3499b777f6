"""Runs the command in this process, in a folder that has some files for it to read."""

import shlex
import sys

import pytest
from support import KEYS

from mobius import SlotMap
from mobius.cli import main

from .shared import RING


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Return what a command prints, or its error if `status`, or each of several, is not 0."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ring.json").write_text(RING.to_json())
    (tmp_path / "map.json").write_text(SlotMap(["member-1", "member-2"], layout="crc32").to_json())
    (tmp_path / "keys.txt").write_text("\n".join(KEYS))

    def run(command, stdin=b"", *, status=0):
        (tmp_path / "stdin").write_bytes(stdin)
        with open(tmp_path / "stdin") as file:
            monkeypatch.setattr(sys, "stdin", file)
            allowed = status if isinstance(status, tuple) else (status,)
            assert main(shlex.split(command)) in allowed, capfd.readouterr().err
        out, err = capfd.readouterr()
        assert len(err.splitlines()) == (status != 0)
        return err if status else out

    return run
