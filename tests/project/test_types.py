"""`dir`, `help` and type checkers show only what works."""

import abc
import pydoc
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import mobius.typing
from mobius import Jump, SlotMap
from mobius._rings.layouts import all_layouts

LACKING = [
    *((SlotMap, name, "rebalanced") for name in ("add", "remove", "set_weight", "set_members")),
    *((cls, name, "use a Ring") for cls in (SlotMap, Jump) for name in ("ordered", "replicas")),
    (Jump, "set_weight", "use a Ring"),
]


@pytest.mark.parametrize(("cls", "name", "advice"), LACKING)
def test_a_method_that_cannot_work_is_hidden_and_says_what_to_use(cls, name, advice):
    instance = cls(["a"])
    assert name not in {*dir(cls), *dir(instance)}
    assert f" {name}(" not in pydoc.plaintext.document(cls)
    with pytest.raises(AttributeError, match=advice):
        getattr(instance, name)


@pytest.mark.parametrize("cls", [SlotMap, Jump])
def test_help_offers_no_exclude_where_there_are_no_fallbacks(cls):
    assert "get(self, /, key)" in pydoc.plaintext.document(cls)
    assert "exclude" not in pydoc.plaintext.document(cls)


def test_a_subclass_may_have_such_a_method_of_its_own():
    class Growing(SlotMap, abc.ABC):
        def add(self, name):
            self.set_owners(self.rebalanced([*self, name]))

    growing = Growing(["a", "a"])
    growing.add("b")
    assert (list(growing), "add" in dir(growing)) == (["a", "b"], True)


@pytest.mark.parametrize("family", ["Ring", "Rendezvous", "Jump", "SlotMap"])
def test_the_literals_are_the_layouts(family):
    listed = typing.get_args(getattr(mobius.typing, f"{family}Layout"))
    assert set(listed) == {layout.name for layout in all_layouts() if layout.family == family}


def test_mypy_finds_each_mistake_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    mistakes = Path(__file__).with_name("mistakes.py")
    copy = tmp_path / mistakes.name
    copy.write_bytes(mistakes.read_bytes())
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", copy.name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
