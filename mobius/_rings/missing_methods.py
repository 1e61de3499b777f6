"""Lets a class say what to use in place of a method that it lacks, without listing that method.

`__getattr__` would be simpler, but on CPython 3.11 it slows every method call of its class.
"""

from abc import ABCMeta
from collections import ChainMap
from collections.abc import Iterable
from typing import NoReturn

NO_FALLBACKS = "it has no order of fallbacks: use a Ring, SlotRing or Rendezvous"


class _Missing:
    def __init__(self, message: str) -> None:
        self._message = message

    def __get__(self, instance: object, cls: type | None = None) -> NoReturn:
        raise AttributeError(self._message)


def explain_missing(cls: type, methods: Iterable[str], reason: str) -> None:
    for method in methods:
        setattr(cls, method, _Missing(f"{cls.__name__} has no {method}, because {reason}"))


def _present(cls: type, names: Iterable[str]) -> list[str]:
    nearest = ChainMap(*(dict(vars(base)) for base in cls.__mro__))
    return [name for name in names if not isinstance(nearest.get(name), _Missing)]


# It derives from ABCMeta so that a user's subclass may also derive from an abstract class.
class _HidingType(ABCMeta):
    def __dir__(cls) -> list[str]:
        return _present(cls, super().__dir__())


class HidesMissing(metaclass=_HidingType):
    """Keeps the methods given to `explain_missing` out of `dir` and `help`."""

    __slots__ = ()

    def __dir__(self) -> list[str]:
        return _present(type(self), super().__dir__())
