"""Names for annotations. Only type checkers import this, since `typing` is slow to load."""

from collections.abc import Iterable, Mapping
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias, TypeVar
from uuid import UUID

from mobius._rings.member import Member

Key: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex | UUID
KeyT = TypeVar("KeyT", bound=Key)
Members: TypeAlias = Iterable[str | Member] | Mapping[str, SupportsFloat | Member]

# What crosses into C.
Record: TypeAlias = tuple[str, str | bytes | None, float, str | None]
"""Name, placement key, weight and zone."""
Spec: TypeAlias = str | tuple[str, float, str | None] | Record
"""A bare name; a name with the weight and zone given beside it; or a whole member."""
Options: TypeAlias = dict[str, Any]
"""By name: class, layout, weight_multiplier, seed, probes, slots and hash_tag."""
Reader: TypeAlias = tuple[int, Any, Any]
"""A kind of reader from `mobius._keys.columns`, and what it reads."""
