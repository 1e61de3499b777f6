"""What moves when one ring takes the place of another."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from mobius import _native
from mobius._keys.assignment import assignment_of
from mobius._keys.traffic import DEFAULT_SAMPLES, Traffic, sample, traffic_of
from mobius._rings.base import Scheme
from mobius._util.text import counted
from mobius.analysis._fleet import Fleet, unhashed_keys
from mobius.analysis._formulas import Fractions, exact_transfers
from mobius.analysis._loads import Tally, tally
from mobius.analysis._result import (
    COUNT,
    FRACTION,
    NUMBER,
    POSITION,
    TEXT,
    Columns,
    Kind,
    RowT,
    Table,
    basis,
    in_order,
    percent,
    with_replicas,
)
from mobius.analysis._rows import MovedRange, MovedRow, MovedSlot, TransferRow
from mobius.analysis._transfers import Transfers


class Diff(Table[TransferRow]):
    """One row for each member that gives copies to another, the largest transfer first.

    moved: the copies to make, as a fraction of all that there are afterwards.
    minimum: the least that any placement could move to give the members their new loads.
    ideal: what the weights and zones alone call for, were both rings perfectly even.
    transfers: `moved` split by (source, target).
    ranges: a Table of the positions that move, from `first` to `last` inclusive, with `source` and
        `target`. None unless each key has one position, the same in both rings.
    slots: a Table of the `slot`, `source` and `target` of each slot that moves, numbered as in the
        finer table. None unless the two rings share their slots.
    exact: False if the figures come from `samples` random keys.

    With keys there is more, and without them each of these is None:

    moved_rows: the number of copies to make.
    moved_size, total_size: with sizes, their size, and that of all the copies afterwards.
    rows: a Table of the `row`, `source` and `target` of each copy to make. None for Batches.
    counted, nulls: the rows that were counted, and those without a key.
    repeats: with `distinct`, the rows that were left out because their key came again.
    """

    _row = TransferRow

    def __init__(
        self,
        before: Fleet,
        after: Fleet,
        replicas: int,
        found: Tally | Fractions,
        samples: int | None = None,
    ) -> None:
        self._names = before.names, after.names
        self._notes = _notes_without_keys(before, after)
        self.replicas = after.copies(replicas)
        self.exact = samples is None
        self.samples = samples
        self.ranges: Table[MovedRange] | None = None
        self.slots: Table[MovedSlot] | None = None
        self.rows: Table[MovedRow] | None = None
        self.moved_rows: int | None = None
        self.moved_size: float | None = None
        self.total_size: float | None = None
        self.counted: int | None = None
        self.nulls: int | None = None
        self.repeats: int | None = None
        self._tallied: Transfers | None = None
        if isinstance(found, Tally):
            self._tallied = found.transfers
            self._whole = math.fsum(found.after) or 1.0
            self.moved = min(math.fsum(found.transfers.amounts) / self._whole, 1.0)
            gained = self._gained(found.before, found.after) / self._whole
        else:
            self.transfers = found
            self.moved = math.fsum(found.values())
            gained = self._gained(before.shares, after.shares)
        # These are summed in different orders, so rounding could put `minimum` above `moved`.
        self.minimum = min(gained, self.moved)
        scale = before.copies(replicas) / self.replicas
        held = [fair * scale for fair in before.fair_of_copies(replicas)]
        self.ideal = self._gained(held, after.fair_of_copies(replicas))

    def _add_traffic(self, found: Tally, traffic: Traffic, *, distinct: bool) -> None:
        self.rows = _moves(found, MovedRow, row=COUNT)
        self.moved_rows = sum(found.transfers.rows)
        if traffic.has_sizes:
            self.moved_size = math.fsum(found.transfers.amounts)
            self.total_size = math.fsum(found.after)
        self.counted, self.nulls = found.totals.counted, found.totals.nulls
        if distinct:
            self.repeats = self.counted - found.distinct_keys
            self.counted = found.distinct_keys

    def _gained(self, before: Sequence[float], after: Sequence[float]) -> float:
        old = dict(zip(self._names[0], before, strict=True))
        pairs = zip(self._names[1], after, strict=True)
        return math.fsum([max(load - old.get(name, 0), 0) for name, load in pairs])

    def _pairs(self) -> tuple[list[str], list[str], list[float]]:
        """Return the sources, targets and fractions, sorted by the two names."""
        if self._tallied is None:
            pairs = sorted(self.transfers)
            fractions = [self.transfers[pair] for pair in pairs]
            return [pair[0] for pair in pairs], [pair[1] for pair in pairs], fractions
        old, new = self._names
        return (
            [old[rank] for rank in self._tallied.sources],
            [new[rank] for rank in self._tallied.targets],
            [amount / self._whole for amount in self._tallied.amounts],
        )

    @cached_property
    def transfers(self) -> Fractions:
        """The fraction of all copies that each source gives to each target."""
        rows = zip(*self._pairs(), strict=True)
        return {(source, target): fraction for source, target, fraction in rows}

    def _make_columns(self) -> Columns:
        sources, targets, fractions = self._pairs()
        columns: dict[str, Any] = {
            "source": (TEXT, sources),
            "target": (TEXT, targets),
            "fraction": (FRACTION, fractions),
        }
        if self._tallied and self.moved_rows is not None:
            columns["rows"] = COUNT, self._tallied.rows
        if self._tallied and self.moved_size is not None:
            columns["size"] = NUMBER, self._tallied.amounts
        return in_order(columns, falling=fractions)

    def _summary(self) -> list[str]:
        old, new = map(len, self._names)
        figures = (
            f"{name} {percent(getattr(self, name))}" for name in ("moved", "minimum", "ideal")
        )
        lines = [
            f"Change from {old:,} to {counted(new, 'member')}{with_replicas(self.replicas)}, "
            + basis(self.samples, self.counted, self.nulls),
            "  ".join(figures),
        ]
        if self.moved_rows is None:
            return lines + self._notes
        moving = f"copies to make: {self.moved_rows:,}"
        if self.moved_size is not None:
            moving += f", with a size of {NUMBER.show(self.moved_size)}"
            moving += f" out of {NUMBER.show(self.total_size)}"
        if self.repeats:
            moving += f" ({counted(self.repeats, 'repeat')} left out)"
        return [*lines, moving]

    def figures(self) -> dict[str, Any]:
        figures = self._attributes("moved", "minimum", "ideal", "replicas", "exact", "samples")
        if self.counted is not None:
            figures |= self._attributes("counted", "nulls", "repeats")
            figures |= self._attributes("moved_rows", "moved_size", "total_size")
        return figures


def _notes_without_keys(before: Fleet, after: Fleet) -> list[str]:
    notes = unhashed_keys(before.rules, after.rules)
    if before.rules.hashes_str != after.rules.hashes_str:
        notes.append(
            "This is for text keys. One layout hashes bytes differently: pass yours as keys."
        )
    return notes


def _tag_rule(fleet: Fleet) -> str:
    if fleet.rules.has_own_tag_rule:
        return f"the {fleet.rules.name} layout's own rule"
    return repr(fleet.ring._options()["hash_tag"])


def _moves(found: Tally, declared: type[RowT], /, **places: Kind) -> Table[RowT] | None:
    """`places` are the one or two columns that say which keys move."""
    if found.moves is None:
        return None
    *numbers, sources, targets = found.moves
    named = zip(places.items(), numbers, strict=False)
    return Table(
        {name: (kind, values) for (name, kind), values in named}
        | {"source": (TEXT, assignment_of(sources)), "target": (TEXT, assignment_of(targets))},
        declared,
    )


def copies_to_make(before: Fleet, after: Fleet, replicas: int, keys: Any) -> Table[MovedRow]:
    """Return `diff(...).rows` alone, for a caller that comes again with more keys."""
    rows = _moves(
        tally(before, after, replicas, Traffic(keys, None), keep_moves=True), MovedRow, row=COUNT
    )
    assert rows is not None
    return rows


def _estimate(before: Fleet, after: Fleet, replicas: int, samples: int) -> Diff:
    """For rings that share neither positions nor slots: by a formula, or else from a sample."""
    if before.copies(replicas) == after.copies(replicas) == 1:
        fractions = exact_transfers(before, after)
        if fractions is not None:
            return Diff(before, after, replicas, fractions)
    return Diff(before, after, replicas, tally(before, after, replicas, sample(samples)), samples)


def diff(
    before: Scheme,
    after: Scheme,
    keys: Any = None,
    *,
    sizes: Any = None,
    replicas: int = 1,
    distinct: bool = False,
    samples: int = DEFAULT_SAMPLES,
) -> Diff:
    """Work out which copies move, from whom and to whom, if `after` takes the place of `before`.

    The rings may differ in anything, even their class, but different hash tags need `keys`.
    `keys`, `sizes`, `replicas` and `samples` are as in `balance`, but sizes need keys.

    distinct: count each key once, at its last size, as a migration would copy it.
    """
    old, new = Fleet(before, "before"), Fleet(after, "after")
    traffic = traffic_of(keys, sizes)
    if traffic is None and distinct:
        raise TypeError("distinct counts each of your keys once: pass keys too")
    if traffic is None and _tag_rule(old) != _tag_rule(new):
        raise ValueError(
            f"hash_tag changes from {_tag_rule(old)} to {_tag_rule(new)}, so what moves depends on "
            "the tags in your keys: pass keys"
        )
    shared = _native.what_is_shared(old.ring, new.ring)
    exact = tally(old, new, replicas, None, keep_moves=True) if shared else None
    if traffic is not None:
        keep_moves = not traffic.is_streamed
        found = tally(old, new, replicas, traffic, keep_moves=keep_moves, distinct=distinct)
        change = Diff(old, new, replicas, found)
        change._add_traffic(found, traffic, distinct=distinct)
    else:
        change = (
            Diff(old, new, replicas, exact) if exact else _estimate(old, new, replicas, samples)
        )
    if exact and shared == "positions":
        change.ranges = _moves(exact, MovedRange, first=POSITION, last=POSITION)
    elif exact:
        change.slots = _moves(exact, MovedSlot, slot=COUNT)
    return change
