"""A SlotMap of a million slots: splitting, storing and opening it, beside plain lists and JSON."""

import json
import pickle
from collections.abc import Iterator

from harness import Row, race, timed
from inputs import names

from mobius import SlotMap

MEMBERS = 100
PARTS = 10_007


def large_slot_maps() -> Iterator[Row]:
    coarse = SlotMap(names(MEMBERS), layout="crc32")
    table = coarse.split(PARTS)
    owners = table.slot_owners()
    variables = {
        "SlotMap": SlotMap,
        "json": json,
        "pickle": pickle,
        "coarse": coarse,
        "table": table,
        "owners": owners,
        "text": table.to_json(),
        "listed_text": json.dumps(owners),
        "pickled": pickle.dumps(table),
        "ranges": table.ranges(),
    }
    from_list = "our build from a list", "SlotMap(owners)"
    for call, ours, (peer, theirs) in [
        ("split", f"coarse.split({PARTS})", from_list),
        ("fingerprint", "table.copy().fingerprint()", from_list),
        ("to_json", "table.to_json()", ("json, a list of names", "json.dumps(owners)")),
        (
            "from_json",
            "SlotMap.from_json(text)",
            ("json, a list of names", "json.loads(listed_text)"),
        ),
        ("pickle.dumps", "pickle.dumps(table)", from_list),
        ("pickle.loads", "pickle.loads(pickled)", from_list),
        ("ranges", "table.ranges()", from_list),
        ("from_ranges", "SlotMap.from_ranges(ranges)", from_list),
    ]:
        title = f"`SlotMap` of a million slots, `{call}`"
        yield race(title, MEMBERS, timed(ours, **variables), peer, timed(theirs, **variables))


SECTIONS = {"Large slot maps": [large_slot_maps]}
