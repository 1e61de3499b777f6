"""The stored form, and the identity behind `==` and `fingerprint`, as docs/storage.md has them."""

from __future__ import annotations

import hashlib
import json
import struct
import sys
from array import array
from collections.abc import Mapping
from typing import Any

from mobius._native import Placement, count_slots, slot_ranks, table_from_runs, table_to_runs
from mobius._rings.layouts import Layout, Options, layout_named
from mobius._rings.member import Record, make_record, member_from_record
from mobius._rings.slot_table import table_of

Identity = tuple[Options, list[tuple[str, bytes, float, str | None]], bytes | None]

NEWEST_FORMAT = 3
_RUNS_AT_ONCE = 4096

_NONE = type(None)
_DOCUMENT = {"format": (int,), "class": (str,), "options": (dict,), "members": (list,)}
# In the order in which the fingerprint takes them.
_OPTIONS: dict[str, tuple[type, ...]] = {
    "layout": (str,),
    "weight_multiplier": (int,),
    "seed": (str,),
    "probes": (int,),
    "hash_tag": (str, _NONE),
}
_OPTIONS_WITH_SLOTS = {**_OPTIONS, "slots": (int,)}
_OPTIONS_BY_FORMAT = {1: _OPTIONS, 2: _OPTIONS_WITH_SLOTS, 3: _OPTIONS_WITH_SLOTS}
_MEMBER = {"name": (str,), "weight": (int, float)}
_MEMBER_EXTRAS = {"key": (str,), "key_hex": (str,), "zone": (str,)}
_JSON_NAMES = {
    dict: "an object",
    list: "an array",
    str: "a string",
    int: "an integer",
    float: "a fraction",
    bool: "a boolean",
    _NONE: "null",
}


def _rules_of(options: Options) -> Layout:
    return layout_named(options["class"], options["layout"])


def _format_of(rules: Layout, has_empty_member: bool = False) -> int:
    """Return the lowest version that holds it, so that older releases read all that they know."""
    if rules.has_given_table and has_empty_member:
        return 3
    return 2 if rules.has_slot_table else 1


def _snapshot(scheme: Placement) -> Placement:
    """Return one membership, to be asked several questions."""
    snapshot = Placement()
    snapshot._share(scheme)
    return snapshot


def _stored_options(snapshot: Placement) -> Options:
    options = {**snapshot._options(), "slots": count_slots(snapshot)}
    return {
        name: options[name]
        for name in ("class", *_OPTIONS_BY_FORMAT[_format_of(_rules_of(options))])
    }


def identity(scheme: Placement) -> Identity:
    """Return all that places keys or copies, and nothing about how it was spelt."""
    snapshot = _snapshot(scheme)
    options = _stored_options(snapshot)
    rules = _rules_of(options)
    members = [
        (name, label, weight, zone) for (name, _, weight, zone), label in snapshot._records()
    ]
    table = slot_ranks(snapshot) if rules.has_given_table else None
    return options, members if rules.follows_listing else sorted(members), table


def _netstring(field: object) -> bytes:
    if field is None:
        return b"-,"
    data = field if isinstance(field, bytes) else str(field).encode()
    return b"%d:%b," % (len(data), data)


def fingerprint(scheme: Placement) -> str:
    options, members, table = identity(scheme)
    parts = [_netstring(field) for field in ("mobius", *options.values())]
    pack = struct.Struct(">d").pack
    for name, label, weight, zone in members:  # four netstrings in one step, which is much faster
        text = name.encode()
        fields = len(text), text, len(label), label, pack(weight), _netstring(zone)
        parts.append(b"%d:%b,%d:%b,8:%b,%b" % fields)
    if table is not None:
        ranks = array("I", table)
        if sys.byteorder == "little":
            ranks.byteswap()
        parts.append(_netstring(ranks.tobytes()))
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _member_entry(record: Record) -> dict[str, object]:
    member = member_from_record(record)
    entry: dict[str, object] = {"name": member.name, "weight": member.weight}
    if isinstance(member.key, bytes):
        entry["key_hex"] = member.key.hex()
    elif member.key is not None:
        entry["key"] = member.key
    if member.zone is not None:
        entry["zone"] = member.zone
    return entry


def _has_empty_member(runs: list[Any], members: int) -> bool:
    seen: set[int] = set()
    for start in range(0, len(runs), _RUNS_AT_ONCE):  # a split table soon shows every member
        seen.update(dict(runs[start : start + _RUNS_AT_ONCE]))
        if len(seen) == members:
            return False
    return len(seen) < members


def document(scheme: Placement) -> dict[str, Any]:
    snapshot = _snapshot(scheme)
    options = _stored_options(snapshot)
    rules = _rules_of(options)
    records = [record for record, _ in snapshot._records()]
    stored = {
        "format": _format_of(rules),
        "class": options.pop("class"),
        # Many JSON tools round a 64-bit number, which would move every key.
        "options": {**options, "seed": str(options["seed"])},
        "members": [_member_entry(record) for record in records],
    }
    if rules.has_given_table:
        runs = stored["table"] = table_to_runs(table_of(snapshot)[1])
        stored["format"] = _format_of(rules, _has_empty_member(runs, len(records)))
    return {**stored, "fingerprint": fingerprint(snapshot)}


def to_json(scheme: Placement) -> str:
    return json.dumps(document(scheme), check_circular=False)


def _damaged(cause: object) -> ValueError:
    return ValueError(f"the stored ring is damaged: {cause}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"field {name!r} is given twice")
        fields[name] = value
    return fields


def load_object(text: str | bytes) -> dict[str, Any]:
    """Parse a stored ring or plan. Raise ValueError unless it is one JSON object."""
    try:
        unmarked = text.removeprefix("\ufeff") if isinstance(text, str) else text
        stored = json.loads(unmarked, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    if not isinstance(stored, dict):
        raise ValueError("it is not a JSON object")
    return stored


def parse_json(text: str | bytes) -> dict[str, Any]:
    if not isinstance(text, (str, bytes, bytearray)):
        raise TypeError(
            f"a stored ring must be JSON as str or bytes, not {type(text).__name__}: "
            "pass path.read_bytes(), file.read() or json.dumps(document)"
        )
    try:
        return load_object(text)
    except ValueError as error:
        is_path = isinstance(text, str) and text.endswith(".json")
        hint = ". Pass the file's text, not its path" if is_path else ""
        raise _damaged(f"{error}{hint}") from None


def check_fields(
    entry: object,
    where: str,
    required: Mapping[str, tuple[type, ...]],
    optional: Mapping[str, tuple[type, ...]],
) -> None:
    if not isinstance(entry, dict):
        raise ValueError(f"{where} is not an object")
    for name in required:
        if name not in entry:
            raise ValueError(f"{where} has no field {name!r}")
    for name, value in entry.items():
        kinds = required.get(name) or optional.get(name)
        if kinds is None:
            raise ValueError(f"{where} has an unknown field {name!r}")
        if type(value) not in kinds:
            wanted = " or ".join(_JSON_NAMES[kind] for kind in kinds)
            found = _JSON_NAMES.get(type(value), type(value).__name__)
            raise ValueError(f"{name!r} of {where} must be {wanted}, not {found}")


def _read_member(number: int, entry: Any) -> Record:
    check_fields(entry, f"member {number}", _MEMBER, _MEMBER_EXTRAS)
    if "key" in entry and "key_hex" in entry:
        raise ValueError(f"member {number} has both 'key' and 'key_hex'")
    try:
        key = bytes.fromhex(entry["key_hex"]) if "key_hex" in entry else entry.get("key")
    except ValueError:
        raise ValueError(f"'key_hex' of member {number} is not pairs of hex digits") from None
    return make_record(entry["name"], key, entry["weight"], entry.get("zone"))


def _read_table(runs: list[Any], members: int, slots: int, version: int) -> bytes:
    table = table_from_runs(runs, members)
    if len(table) != slots * array("I").itemsize:
        raise ValueError("the counts in 'table' do not add up to 'slots'")
    if version < 3 and _has_empty_member(runs, members):
        raise ValueError("a member has no slot in 'table', which needs format version 3")
    return table


def _build(stored: dict[str, Any]) -> Placement:
    check_fields(stored, "the document", _DOCUMENT, {"fingerprint": (str,), "table": (list,)})
    version = stored["format"]
    if version not in _OPTIONS_BY_FORMAT:
        raise ValueError(f"there is no format version {version}")
    check_fields(stored["options"], "'options'", _OPTIONS_BY_FORMAT[version], {})
    seed = stored["options"]["seed"]
    if not (seed.isascii() and seed.isdigit()):
        raise ValueError("'seed' must be decimal digits")
    options = {**stored["options"], "class": stored["class"], "seed": int(seed)}
    rules = _rules_of(options)
    if version not in (_format_of(rules), _format_of(rules, has_empty_member=True)):
        raise ValueError(f"a {rules.family} has format version {_format_of(rules)}, not {version}")
    if rules.has_given_table != ("table" in stored):
        problem = "no field" if rules.has_given_table else "an unknown field"
        raise ValueError(f"the document has {problem} 'table'")
    members = tuple([_read_member(*entry) for entry in enumerate(stored["members"], start=1)])
    table = None
    if rules.has_given_table:
        table = _read_table(stored["table"], len(members), options.pop("slots"), version)
    built = Placement()
    built._set_up(options, members, table, True)  # as stored, so small weights are not refused
    if "fingerprint" in stored and stored["fingerprint"] != fingerprint(built):
        raise ValueError(
            "its options and members do not match its fingerprint. "
            "If you edited them on purpose, delete the 'fingerprint' field"
        )
    return built


def _refuse_newer(stored: dict[str, Any]) -> None:
    """A later release may add a class or a layout without a new format version."""
    version, family, options = map(stored.get, ("format", "class", "options"))
    if type(version) is int and version > NEWEST_FORMAT:
        raise ValueError(
            f"the stored ring has format version {version}, which is newer than this release "
            f"reads ({NEWEST_FORMAT}): upgrade mobius-ring"
        )
    layout = options.get("layout") if isinstance(options, dict) else None
    if isinstance(family, str) and isinstance(layout, str):
        try:
            layout_named(family, layout)
        except ValueError as error:
            raise ValueError(
                f"the stored ring is damaged, or needs a newer mobius-ring: {error}"
            ) from None


def restore(scheme: Placement, family: str, stored: dict[str, Any]) -> None:
    """Set up a new object of class `family` from a stored document."""
    _refuse_newer(stored)
    if isinstance(stored.get("class"), str) and stored["class"] != family:
        raise ValueError(
            f"the stored ring is of class {stored['class']!r}, not {family!r}: "
            f"open it with {stored['class']}.from_json"
        )
    try:
        built = _build(stored)
    except ValueError as error:
        raise _damaged(error) from None
    scheme._share(built)
