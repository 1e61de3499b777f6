"""The Member class, and the checks of the members that callers pass."""

import math
from collections.abc import Iterable, Mapping
from typing import SupportsFloat, TypeAlias

from mobius._native import HELPERS, Placement, collect
from mobius._util.numbers import real_number

Record: TypeAlias = tuple[str, str | bytes | None, float, str | None]
"""A member as C takes it: name, placement key, weight and zone."""
Spec: TypeAlias = str | tuple[str, float, str | None] | Record
"""A bare name; a name with the weight and zone given beside it; or a whole member."""


class Member:
    """An immutable description of one member.

    `key` is the value that is hashed to place the member, and None means its name. `weight`
    scales its share of the keys. Members in one `zone` may fail together, so `replicas` keeps
    copies apart.
    """

    __slots__ = ("_record",)
    __match_args__ = ("name", "key", "weight", "zone")
    _record: Record

    def __new__(
        cls,
        name: str,
        key: str | bytes | None = None,
        weight: SupportsFloat = 1,
        zone: str | None = None,
    ) -> "Member":
        return member_from_record(make_record(name, key, weight, zone), cls)

    @property
    def name(self) -> str:
        """What lookups return."""
        return self._record[0]

    @property
    def key(self) -> str | bytes | None:
        """The placement key, or None if the name places the member."""
        return self._record[1]

    @property
    def weight(self) -> float:
        """The weight, as an int if it is whole."""
        weight = self._record[2]
        return int(weight) if weight.is_integer() and weight < 2**53 else weight

    @property
    def zone(self) -> str | None:
        """The zone, or None if the member is a zone of its own."""
        return self._record[3]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Member is immutable: make a new one")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return self._record == other._record if isinstance(other, Member) else NotImplemented

    def __hash__(self) -> int:
        # As its name, so that a lookup which asks a set in `exclude` for a name finds a Member too.
        return hash(self._record[0])

    def __reduce__(self) -> tuple[type["Member"], Record]:
        return type(self), self._record

    def __repr__(self) -> str:
        defaults = {"key": None, "weight": 1, "zone": None}
        given = "".join(
            f", {field}={getattr(self, field)!r}"
            for field, default in defaults.items()
            if getattr(self, field) != default
        )
        return f"{type(self).__name__}({self.name!r}{given})"


Members: TypeAlias = Iterable[str | Member] | Mapping[str, SupportsFloat | Member]


def member_from_record(record: Record, cls: type[Member] = Member) -> Member:
    member = object.__new__(cls)
    object.__setattr__(member, "_record", record)
    return member


def _exact_text(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    # str() would call a subclass's own __str__, which for an Enum is not its value.
    return str.__str__(text)


def name_of(member: object) -> str:
    if type(member) is str:
        return member
    return member.name if isinstance(member, Member) else _exact_text(member, "a member's name")


def _exact_key(key: object) -> str | bytes:
    if isinstance(key, bytes):
        return bytes.__bytes__(key)
    if isinstance(key, str):
        return str.__str__(key)
    hint = ". For a weight, pass weight=" if hasattr(key, "__float__") else ""
    raise TypeError(f"a placement key must be str, bytes or None, not {type(key).__name__}{hint}")


def make_record(name: object, key: object, weight: object, zone: object) -> Record:
    exact_name = name if type(name) is str else _exact_text(name, "a member's name")
    exact_weight = real_number(weight, "a weight")
    if not 0 <= exact_weight < math.inf:
        raise ValueError(f"the weight of {name!r} must be finite and 0 or more, not {exact_weight}")
    return (
        exact_name,
        None if key is None else _exact_key(key),
        exact_weight,
        None if zone is None else _exact_text(zone, "a zone"),
    )


def listed_member(member: object) -> str | Record:
    if isinstance(member, Member):
        return member._record
    if isinstance(member, str):
        return name_of(member)
    raise not_a_member(
        member,
        'For weights, in a layout that has them, pass a dict {"name": weight} or '
        'Member("name", weight=weight)',
    )


def not_a_member(given: object, about_weights: str) -> TypeError:
    advice = about_weights
    if hasattr(given, "__index__"):
        advice = f"For numbered members, pass map(str, numbers). {advice}"
    elif isinstance(given, tuple):
        advice = f'For an address, pass "host:port". {advice}'
    return TypeError(f"a member must be a name or a Member, not {type(given).__name__}. {advice}")


def by_name(name: object, weight: object, zone: object = None) -> Spec:
    """Describe a member whose placement key is left for the ring to settle."""
    exact_name, _, exact_weight, exact_zone = make_record(name, None, weight, zone)
    return exact_name, exact_weight, exact_zone


def _mapped(name: object, value: object) -> Spec:
    if not isinstance(value, Member):
        return by_name(name, value)
    if value.name != name:
        raise ValueError(f"{value!r} is listed under another name, {name!r}")
    return value._record


def check_collection(members: object, what: str) -> None:
    """Refuse what is plainly not a collection of members."""
    if isinstance(members, Placement):
        raise TypeError(
            f"{what} cannot be another ring. For the same placement, use its copy(). For its "
            "members without its layout and options, pass its .members"
        )
    if isinstance(members, (str, bytes, bytearray, Member)):
        raise TypeError(
            f"{what} must be a collection, not a bare {type(members).__name__}: put it in a list"
        )
    if not hasattr(members, "__iter__") and not hasattr(members, "__getitem__"):
        raise TypeError(f"{what} must be a collection, not {type(members).__name__}")
    if hasattr(type(members), "columns"):
        raise TypeError(f"{what} must be one column, not a whole {type(members).__name__}")
    if hasattr(members, "readline"):
        raise TypeError(f"{what} cannot be a file, whose lines have ends: pass file.read().split()")


def read_members(members: Members) -> tuple[Spec, ...]:
    """Describe each member for C, in the order given. A set is sorted."""
    check_collection(members, "members")
    # A pandas Series has items() too, but it is a column of names.
    if hasattr(members, "items") and not hasattr(members, "dtype"):
        return tuple([_mapped(name, value) for name, value in members.items()])
    listed = tuple(collect(members))
    are_names = set(map(type, listed)) == {str}
    if not are_names:
        listed = tuple([listed_member(member) for member in listed])
    if is_unordered(members):
        return tuple(sorted(listed, key=None if are_names else name_in))
    return listed


def is_unordered(members: object) -> bool:
    """Whether it is a set, whose order differs between processes."""
    return isinstance(members, (set, frozenset))


def name_in(entry: Spec) -> str:
    return entry if isinstance(entry, str) else entry[0]


def _names_of(excluded: tuple[object, ...]) -> tuple[str, ...]:
    return tuple([name_of(member) for member in excluded])


HELPERS.update(names_of=_names_of, Member=Member)
