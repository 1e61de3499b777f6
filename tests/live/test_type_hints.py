"""The annotations of every public call in mobius.integrations can be read at run time."""

import inspect
import pkgutil
from typing import get_type_hints

import pytest

from mobius import integrations


def public_parts(cls):
    special = ("__init__", "__call__")
    return [part for name, part in vars(cls).items() if name[0] != "_" or name in special]


@pytest.mark.parametrize("name", [it.name for it in pkgutil.iter_modules(integrations.__path__)])
def test_hints_resolve(name):
    module = pytest.importorskip(f"mobius.integrations.{name}")
    for public in (getattr(module, name) for name in module.__all__):
        parts = public_parts(public) if inspect.isclass(public) else [public]
        calls = [getattr(part, "fget", getattr(part, "__func__", part)) for part in parts]
        hints = [get_type_hints(call) for call in calls if inspect.isfunction(call)]
        assert hints or issubclass(public, Exception)
        assert all("return" in each for each in hints)
