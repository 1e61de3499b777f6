"""`mobius balance`, `diff`, `failures` and `recommend`, which print an analysis."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mobius import analysis
from mobius._keys.traffic import DEFAULT_SAMPLES
from mobius._rings.base import Scheme
from mobius._util.progress import reporting_to
from mobius._util.progress_bar import ProgressBar
from mobius.analysis._diff import copies_to_make
from mobius.analysis._fleet import Fleet
from mobius.analysis._result import MOST_ROWS_SHOWN, Table
from mobius.cli._changes import asks_for_change, make_change
from mobius.cli._keys import has_sizes, read_columns, read_texts
from mobius.cli._output import (
    check_fields,
    missing_sizes_note,
    print_lines,
    print_object,
    print_records,
)
from mobius.cli._rings import (
    in_command_terms,
    listed_members,
    make_ring,
    weights_by_name,
    with_order,
)
from mobius.cli._terminal import UsageError

_TRIALS_IN_PLOT = 20
_MOST_VNODES_IN_PLOT = 1 << 21


@contextmanager
def working(options: Namespace, unit: str = "samples") -> Iterator[None]:
    if options.plot is not None:
        from mobius.cli._pictures import check_format

        check_format(options.plot)  # now, and not after the work
    with ProgressBar(unit) as bar, reporting_to(bar.update), in_command_terms():
        yield


def traffic(options: Namespace) -> analysis.Batches | None:
    """Return the keys of --keys, for one pass."""
    return analysis.Batches(read_columns(options)) if options.key_files else None


def _samples(options: Namespace) -> int:
    return options.samples or DEFAULT_SAMPLES


def records(table: Table) -> Iterator[dict[str, Any]]:
    return (row._asdict() for row in table)


def report_fields(options: Namespace, *rings: Scheme) -> dict[str, Any]:
    """Return what a report was made from: the ring, or those before and after, and the sizes."""
    fields: dict[str, Any] = {}
    for prefix, ring in zip(("", "to_"), rings, strict=False):
        fields |= {f"{prefix}class": ring._family, f"{prefix}layout": ring._rules.name}
    if has_sizes(options):
        fields["missing_sizes"] = options.missing_sizes
    return fields


def print_table(
    options: Namespace, result: Table, *rings: Scheme, **lists: Iterator[dict[str, Any]]
) -> None:
    """Print a result for these rings as text, or as JSON with its figures and lists of rows."""
    if options.json:
        print_object(result.figures() | report_fields(options, *rings) | lists)
        return
    print(result.to_text(None if options.all else MOST_ROWS_SHOWN))
    notes = [missing_sizes_note(options.missing_sizes)] if options.missing_sizes else []
    if rings:
        kinds = dict.fromkeys(f"a {ring._family} with layout {ring._rules.name}" for ring in rings)
        notes.append(f"Keys are placed by {', and afterwards by '.join(kinds)}.")
    if notes:
        print_lines(["", *notes])


def _spelt_keys(hottest: Table) -> Iterator[dict[str, Any]]:
    """JSON has no bytes, so a binary key goes in hexadecimal."""
    for row in records(hottest):
        yield {"key_hex": row.pop("key").hex(), **row} if isinstance(row["key"], bytes) else row


def _check_replicas(options: Namespace, *rings: Scheme) -> None:
    for ring in rings if options.replicas > 1 else ():
        with_order(ring, "--replicas")


def balance(options: Namespace) -> None:
    ring = make_ring(options)
    _check_replicas(options, ring)
    with working(options):
        result = analysis.balance(
            ring, traffic(options), replicas=options.replicas, samples=_samples(options)
        )
    if options.plot is not None:
        from mobius.cli._pictures import plot, save

        save(options.plot, plot.balance, result)
    hottest = {} if result.hottest is None else {"hottest": _spelt_keys(result.hottest)}
    print_table(options, result, ring, members=records(result), **hottest)


def _list_copies(options: Namespace, before: Scheme, after: Scheme) -> None:
    if not options.key_files or options.plot is not None:
        raise UsageError("--copies needs --keys FILE, and draws no --plot")
    old, new = Fleet(before, "before"), Fleet(after, "after")
    if not options.json:
        check_fields(old.names + new.names, "member")
    listed: set[str] = set()
    for keys, _ in read_texts(options):
        if options.distinct:
            keys = [key for key in dict.fromkeys(keys) if key not in listed]
        copies = [
            (keys[row], a, b) for row, a, b in copies_to_make(old, new, options.replicas, keys)
        ]
        if options.distinct:
            listed.update(key for key, _, _ in copies)
        if options.json:
            print_records({"key": key, "source": a, "target": b} for key, a, b in copies)
        else:
            check_fields((key for key, _, _ in copies), "key", "\n\r")
            print_lines(f"{key}\t{source}\t{target}" for key, source, target in copies)


def _spelt_positions(ranges: Table) -> Iterator[dict[str, Any]]:
    """Many JSON tools round a 64-bit number, so positions go as text."""
    return (row | {"first": str(row["first"]), "last": str(row["last"])} for row in records(ranges))


def print_moved_slots(slots: Table) -> None:
    columns = slots.to_dict()
    check_fields({*columns["source"], *columns["target"]}, "member")
    print_lines(f"{slot}\t{a}\t{b}" for slot, a, b in zip(*columns.values(), strict=True))


def diff(options: Namespace) -> None:
    if not asks_for_change(options):
        raise UsageError(
            "name a change: --add, --remove, --set-weight, --replace, --to-members or --to-ring"
        )
    if options.distinct and not options.key_files:
        raise UsageError("--distinct counts each of --keys once: pass --keys FILE too")
    before, after = make_change(options)
    _check_replicas(options, before, after)
    if options.copies:
        _list_copies(options, before, after)
        return
    if not options.key_files and before._options()["hash_tag"] != after._options()["hash_tag"]:
        raise ValueError(
            "the hash tag changes, so what moves depends on the tags in your keys: pass --keys FILE"
        )
    with working(options):
        result = analysis.diff(
            before,
            after,
            traffic(options),
            replicas=options.replicas,
            distinct=options.distinct,
            samples=_samples(options),
        )
    ranges = result.ranges if options.ranges else None
    slots = result.slots if options.moved_slots else None
    if options.ranges and ranges is None:
        raise ValueError(
            "--ranges needs two rings with one probe and the same key hash, seed and tag: "
            "in its place, use --keys FILE --copies, or for slots --moved-slots"
        )
    if options.moved_slots and slots is None:
        raise ValueError(
            "--moved-slots needs two slot rings or slot maps with the same key hash, seed and tag, "
            "where one count of slots divides the other: in its place, use --keys FILE --copies"
        )
    if options.plot is not None:
        from mobius.cli._pictures import plot, save

        save(options.plot, plot.diff, result)
    lists = {"transfers": records(result)}
    if options.json:
        lists |= {} if ranges is None else {"ranges": _spelt_positions(ranges)}
        lists |= {} if slots is None else {"slots": records(slots)}
    elif ranges is not None:
        return print(ranges.to_text())
    elif slots is not None:
        return print_moved_slots(slots)
    print_table(options, result, before, after, **lists)


def failures(options: Namespace) -> None:
    ring = make_ring(options)
    if ring._rules.has_given_table:
        raise ValueError(
            f"a {ring._family} has no fallbacks, so nobody inherits the keys of a member that is "
            "down: to see what moves if it leaves for good, run mobius diff with --remove NAME"
        )
    with working(options):
        result = analysis.failures(ring, traffic(options), samples=_samples(options))
    if options.plot is not None:
        from mobius.cli._pictures import plot, save

        save(options.plot, plot.failures, result)
    print_table(options, result, ring, failures=result.records())


def recommend(options: Namespace) -> None:
    members = (
        make_ring(options)
        if options.ring is not None
        else weights_by_name("--members", listed_members(options))
    )
    with working(options, "steps"):
        result = analysis.recommend(
            members, options.peak, grow_to=options.grow_to, probes=options.fixed_probes
        )
        if options.plot is not None:
            from mobius.cli._pictures import plot, save

            # Theory's curve needs no more points than these, and larger rings take minutes.
            chosen = result.weight_multiplier
            most = max(1, min(chosen, chosen * _MOST_VNODES_IN_PLOT // result.vnodes))
            multipliers = sorted({max(1, most // 4**step) for step in range(6)})
            probes = sorted({1, result.probes})
            save(
                options.plot,
                plot.sweep,
                analysis.sweep(members, multipliers, probes, _TRIALS_IN_PLOT),
            )
    print_table(options, result, choices=records(result))
