"""The base classes of all that places keys. Each class takes only those whose methods it has."""

from __future__ import annotations

import copy
import copyreg
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Self, SupportsFloat

from mobius import _native
from mobius._keys import columns
from mobius._keys.assignment import Assignment, SlotNumbers, assignment_of
from mobius._native import Codes, OrderedPlacement, Placement, SlottedPlacement
from mobius._rings import stored
from mobius._rings.layouts import Layout, layout_named
from mobius._rings.member import (
    Member,
    Members,
    Record,
    make_record,
    member_from_record,
    name_of,
    read_members,
)
from mobius._util.numbers import whole_number

_MOST_MEMBERS_IN_REPR = 20


class _Default(int):
    """A default that can be told from the same number given by the caller."""


_UNSAID = _Default(1)
_NUMBERS = (int, float, _Default)


class Scheme(Placement):
    """A set of members, and a rule that maps each key to one of them."""

    __slots__ = ("__weakref__", "_last_fingerprint", "_last_members")
    # Each answer is kept with the version that it is for. No two memberships have one version.
    _last_fingerprint: tuple[int, str]
    _last_members: tuple[int, Mapping[str, Member]]
    _family: ClassVar[str]
    """The class's name in the table of layouts and in the stored form."""

    def replace(self, old: str, new: str) -> None:
        """Let a new name take over the placement key, weight and zone of a member.

        Raise KeyError if `old` is not there, and ValueError if `new` is.
        """
        if isinstance(new, Member):
            raise TypeError("new must be a name: it takes its key, weight and zone from old")
        self._replace(name_of(old), name_of(new))

    def assign(self, column: Any, *, threads: int | None = None) -> Assignment:
        """Place a whole column: a list, NumPy array, pandas or Polars Series, or Arrow column.

        Null rows stay null. `threads` is the most to use, by default one for each usable CPU.
        Raise EmptyRingError if a key has no owner.
        """
        return assignment_of(self._codes(column, threads, False))

    def _codes(self, column: Any, threads: int | None, slots: bool) -> Codes:
        limit = columns.usable_cpus if threads is None else whole_number(threads, "threads")
        return self._assign(columns.reader(column), limit, slots)

    @property
    def members(self) -> Mapping[str, Member]:
        """A read-only snapshot of the members by name, in the order listed."""
        version = self._version()
        last = getattr(self, "_last_members", None)
        if last is None or last[0] != version:
            members = {record[0]: member_from_record(record) for record in self._describe()}
            last = self._last_members = version, MappingProxyType(members)
        return last[1]

    def _describe(self) -> list[Record]:
        """Describe the members so that any ring that is given them places them as this one does.

        One whose name is another's placement key must say that it shares the key, or it would be
        refused or given a new one.
        """
        records = self._records()
        given = {label for record, label in records if record[1] is not None}
        if not given or not self._rules.is_native:
            return [record for record, _ in records]
        return [
            (name, name if key is None and label in given else key, weight, zone)
            for (name, key, weight, zone), label in records
        ]

    @property
    def layout(self) -> str:
        """The name of the rule that places members and keys."""
        layout: str = self._options()["layout"]
        return layout

    @property
    def seed(self) -> int:
        """The seed of the hash."""
        return int(self._options()["seed"])

    def _contains_other(self, item: object) -> bool:
        """Answer `in` for what is not a str."""
        return isinstance(item, Member) and item.name in self

    def __iter__(self) -> Iterator[str]:
        # Where the order of the list places keys, a ring built from this one's names must have it.
        rules = self._rules
        order_counts = rules.follows_listing or rules.has_given_table
        return iter(self.members if order_counts else self._names())

    def __repr__(self) -> str:
        records = self._describe()
        shown = [member_from_record(record) for record in records[:_MOST_MEMBERS_IN_REPR]]
        members = [repr(each.name if each == Member(each.name) else each) for each in shown]
        if len(records) > len(shown):
            members.append(f"<{len(records) - len(shown)} more>")
        return f"{type(self).__name__}([{', '.join(members)}]{self._chosen_options()})"

    def _chosen_options(self) -> str:
        """Spell the options that differ from the defaults, as further arguments."""
        defaults = {**self._rules.defaults, "layout": "xxh3"}
        options = self._options().items()
        return "".join(f", {name}={value!r}" for name, value in options if value != defaults[name])

    @property
    def _rules(self) -> Layout:
        """What this ring's layout and scheme can do."""
        options = self._options()
        return layout_named(options["class"], options["layout"], options["probes"])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Scheme):
            return NotImplemented
        if self is other or self._version() == other._version():
            return True
        if Placement.__len__(self) != Placement.__len__(other):
            return False
        return stored.identity(self) == stored.identity(other)

    def fingerprint(self) -> str:
        """Return 64 hexadecimal digits that are the same for rings that compare equal."""
        version = self._version()
        last = getattr(self, "_last_fingerprint", None)
        if last is None or last[0] != version:
            last = self._last_fingerprint = version, stored.fingerprint(self)
        return last[1]

    def copy(self) -> Self:
        """Return an independent ring. The two share one table until either changes."""
        duplicate = type(self).__new__(type(self))
        duplicate._share(self)
        self._give_attributes_to(duplicate)
        return duplicate

    def _give_attributes_to(self, other: Scheme) -> None:
        _restore_attributes(other, _own_attributes(self))

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # Not through the stored form, which leaves out the members that the ring remembers.
        duplicate = memo[id(self)] = type(self).__new__(type(self))
        duplicate._share(self)
        _restore_attributes(duplicate, copy.deepcopy(_own_attributes(self), memo))
        return duplicate

    def to_json(self) -> str:
        """Return the stored form: a format version, the options and the members."""
        return stored.to_json(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Rebuild what `to_json` stored. Raise ValueError if it is damaged or too new."""
        scheme = cls.__new__(cls)
        stored.restore(scheme, cls._family, stored.parse_json(text))
        return scheme

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __getstate__(self) -> tuple[dict[str, Any], object]:
        return stored.document(self), _own_attributes(self)

    def __setstate__(self, state: tuple[dict[str, Any], object]) -> None:
        stored.restore(self, self._family, state[0])
        _restore_attributes(self, state[1])


class OrderedScheme(Scheme, OrderedPlacement):
    """A scheme in which any member may come or go, and each key has an order of fallbacks."""

    __slots__ = ()

    def add(
        self,
        member: str | Member,
        key: str | bytes | None = None,
        weight: SupportsFloat = _UNSAID,
        *,
        zone: str | None = None,
    ) -> bool:
        """Add a member. Return False, and change nothing, if the name is there already.

        `key` is the value that is hashed to place it, and None means its name, unless that is
        another member's key. One that `set_members` dropped gets back whatever is not given.
        """
        if weight is _UNSAID and key is None and zone is None and type(member) is str:
            return self._add(member)
        if not isinstance(member, Member):
            record = make_record(member, key, weight, zone)
            if key is not None:
                return self._add(record)
            return self._add((record[0], None if weight is _UNSAID else record[2], record[3]))
        is_plain = key is None and zone is None and type(weight) in _NUMBERS and weight == 1
        if not is_plain:
            raise TypeError("a Member has its own key, weight and zone: do not pass them again")
        return self._add(member._record)

    def remove(self, member: str | Member) -> bool:
        """Remove a member and forget it. Return False if it is not there."""
        return self._remove(name_of(member))

    def set_weight(self, member: str | Member, weight: SupportsFloat) -> None:
        """Change a member's weight. Raise KeyError if it is not there."""
        self._set_weight(make_record(name_of(member), None, weight, None))

    def set_members(self, members: Members) -> bool:
        """Change to exactly these members in one atomic step. Return whether anything changed.

        A member that is there already keeps whatever is not said: a bare name says nothing, a name
        mapped to a weight says only that, and a Member says everything. So does one that an
        earlier list of names or weights dropped. A list that keeps no present member is checked as
        the constructor's is.
        """
        return self._set_members(read_members(members))


class SlottedScheme(Scheme, SlottedPlacement):
    """A scheme in which each key falls in a numbered slot, and each slot has an owner."""

    __slots__ = ()

    @property
    def slots(self) -> int:
        """How many slots there are."""
        return _native.count_slots(self)

    def slot_owners(self) -> list[str]:
        """Return the name of each slot's owner. Raise EmptyRingError if the slots have none."""
        return _native.slot_owners(self)

    def assign_slots(self, column: Any, *, threads: int | None = None) -> SlotNumbers:
        """Return the slot of each row of a column, as int32 for NumPy or Arrow to share.

        It takes what `assign` takes, and null rows stay null.
        """
        return SlotNumbers._of(self._codes(column, threads, True))


class TaggedScheme(Scheme):
    """A scheme that has the option `hash_tag`."""

    __slots__ = ()

    @property
    def hash_tag(self) -> str | None:
        """The two characters that mark the part of a key to hash, if any."""
        tag: str | None = self._options()["hash_tag"]
        return tag


def _own_attributes(scheme: Scheme) -> object:
    """Return what an instance of a subclass has beside its ring."""
    state: Any = object.__getstate__(scheme)
    if isinstance(state, tuple):
        state[1].pop("_last_fingerprint", None)
        state[1].pop("_last_members", None)
        return state if state[1] else state[0]
    return state


def _restore_attributes(scheme: Scheme, state: Any) -> None:
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        vars(scheme).update(attributes)
    for name, value in (slots or {}).items():
        setattr(scheme, name, value)
