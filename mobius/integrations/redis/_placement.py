"""Finds a Redis key's owner before and after a change."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from mobius.integrations.redis._errors import ShardingError
from mobius.typing import Scheme

Text: TypeAlias = str | bytes
"""What a key is placed by: its text, or its bytes if they are not UTF-8."""

Route: TypeAlias = tuple[str, str]
"""A key's owner under `previous` and under `ring`. With no change they are the same."""


def text_of(stored: bytes) -> Text:
    try:
        return stored.decode()
    except UnicodeDecodeError:
        return stored


def texts_of(stored: Sequence[bytes]) -> Sequence[Text]:
    try:
        return list(map(bytes.decode, stored))
    except UnicodeDecodeError:
        return list(map(text_of, stored))


def _integer(text: Text) -> int:
    try:
        return int(text)
    except ValueError:
        raise ShardingError(f"the layout 'integer' cannot place the key {text!r}") from None


class TextRing:
    """A private copy of a ring, which places text whatever its layout is."""

    def __init__(self, ring: Scheme, argument: str) -> None:
        if not isinstance(ring, Scheme):
            raise TypeError(
                f"{argument} must be a ring, such as mobius.Ring(names), not {type(ring).__name__}"
            )
        self._ring = ring = ring.copy()
        if ring.get(0) is None:
            raise ValueError(f"{argument} has no member that can own a key")
        self.names = list(ring.members)
        self.fingerprint = ring.fingerprint()
        self._takes_integers = ring._rules.takes_only_integers
        self.owner: Callable[[Text], str] = (
            (lambda text: ring.owner(_integer(text))) if self._takes_integers else ring.owner
        )

    def owners(self, texts: Sequence[Text]) -> list[Any]:
        return self._ring.get_many(map(_integer, texts) if self._takes_integers else texts)

    def owners_or_none(self, texts: Sequence[Text]) -> list[str | None]:
        """For keys found on a server, which another program may have written."""
        if not self._takes_integers:
            return self.owners(texts)
        owners: list[str | None] = [None] * len(texts)
        for index, text in enumerate(texts):
            with suppress(ShardingError, ValueError, OverflowError):
                owners[index] = self.owner(text)
        return owners

    def position(self, text: Text) -> object:
        if self._takes_integers:
            return _integer(text)
        try:
            return self._ring.position(text), self.owner(text)
        except ValueError:  # the layout hashes a key together with each member
            return text


class Placement:
    """The ring and the one before it. With no change they are one object."""

    def __init__(self, ring: Scheme, previous: Scheme | None) -> None:
        self.new = TextRing(ring, "ring")
        self.old = self.new if previous is None else TextRing(previous, "previous")
        self.is_changing = previous is not None
        self.names = list(dict.fromkeys(self.new.names + self.old.names))

    def routes(self, texts: Sequence[Text]) -> list[Route]:
        new = self.new.owners(texts)
        return list(zip(self.old.owners(texts) if self.is_changing else new, new, strict=True))

    def shared_route(self, texts: Sequence[Text]) -> Route:
        """Return the route of keys that one command or transaction uses."""
        first, *others = dict.fromkeys(texts)
        for ring, argument in (self.new, "ring"), (self.old, "previous"):
            for other in others:
                if ring.position(other) != ring.position(first):
                    raise ShardingError(
                        f"the keys {first!r} and {other!r} cannot share a command or transaction, "
                        f"since {argument} may place them apart. Use a ring with hash_tag='{{}}' "
                        "and give them one tag, as in '{user:1}:cart'. For separate commands, use "
                        "pipeline(transaction=False)"
                    )
        return self.old.owner(first), self.new.owner(first)
