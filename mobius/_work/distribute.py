"""Shares out a known set of keys: `distribute`, `leaders` and `allocate`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import chain
from typing import SupportsFloat

from mobius import _native
from mobius._keys.key import Key, KeyT
from mobius._rings.base import OrderedScheme
from mobius._rings.member import Member
from mobius._util.numbers import whole_number
from mobius._work.arguments import (
    MOST_COPIES,
    check_count,
    check_ring,
    checked_factor,
    expected_length,
    holdings_in,
    one_for_each,
)


def distribute(
    ring: OrderedScheme,
    keys: Iterable[KeyT],
    *,
    sizes: Iterable[SupportsFloat] | Mapping[KeyT, SupportsFloat] | None = None,
    replicas: int = 1,
    previous: Mapping[str, Iterable[Key]] | None = None,
    exclude: Iterable[str | Member] = (),
    spread_by: Iterable[Hashable] | Mapping[KeyT, Hashable] | None = None,
) -> dict[str, list[KeyT]]:
    """Share distinct keys out evenly by weight, and return each member's keys.

    With `sizes`, by position or as a mapping by key, it levels their sum instead of the count.
    With `replicas`, each key goes to that many members, spread over zones. With `spread_by`, a
    label for each key that is given as sizes are, each member also gets its share of each label.
    With `previous`, an earlier result, it moves few keys. The order of the arguments never
    matters. Raise EmptyRingError if there are keys and nobody can have them.

    With both `sizes` and `replicas`, a key always keeps one of its earlier members. If that leaves
    the loads uneven, feeding the result back as `previous` levels them further.
    """
    check_ring(ring)
    replicas = whole_number(replicas, "replicas")
    if spread_by is not None and (sizes is not None or replicas != 1):
        other = "replicas" if sizes is None else "sizes"
        raise ValueError(
            f"spread_by cannot be given with {other}, since it levels the count of single copies: "
            "leave one of them out"
        )
    count = expected_length(keys)
    check_count(count, "keys")
    if count * replicas > MOST_COPIES:  # but there may be fewer members than replicas
        exclude = list(exclude) if isinstance(exclude, Iterator) else exclude
        copies = len(ring.ordered("key", min(replicas, len(ring)), exclude=exclude))
        check_count(count * copies, "keys times replicas")
    holdings = () if previous is None else holdings_in(previous, "previous")
    in_order = labels = None
    if sizes is not None:
        keys = _native.list_keys(ring, keys)
        in_order = one_for_each(keys, sizes, "sizes", "size")
    if spread_by is not None:
        keys = _native.list_keys(ring, keys)
        labels = one_for_each(keys, spread_by, "spread_by", "label")
    return _native.distribute(ring, keys, in_order, labels, replicas, holdings, exclude)


def leaders(
    plan: Mapping[str, Iterable[KeyT]], *, previous: Mapping[str, Iterable[Key]] | None = None
) -> dict[str, list[KeyT]]:
    """Choose one of each key's holders to lead it, and return the keys that each member leads.

    `plan` is what `distribute` returns with `replicas`. Each member leads its number of keys over
    `replicas`, rounded down or up. With `previous`, an earlier result, few leaders change. The
    order of the arguments never matters.
    """
    held = dict(holdings_in(plan, "plan"))
    led = {} if previous is None else dict(holdings_in(previous, "previous"))
    names = sorted(held)
    parts = [_native.collect(keys.get(name, ())) for keys in (held, led) for name in names]
    lists = _native.leaders(tuple(_native.collect(chain(*parts))), tuple(map(len, parts)))
    return dict(zip(names, lists, strict=True))


def allocate(
    ring: OrderedScheme, keys: Iterable[KeyT], factor: float = 1.25
) -> dict[str, list[KeyT]]:
    """Give each key to its owner, unless that has `factor` times its fair number, rounded up.

    This only caps the busiest member, and may leave others idle: to share out work, use
    `distribute`. The cap is worked out in floats, so it can be one more than in decimal. The result
    does not depend on the order of the keys. A member that gets none is left out. Raise
    EmptyRingError if a key has no owner.
    """
    checked = checked_factor(ring, factor)
    check_count(expected_length(keys), "keys")
    return _native.allocate(ring, keys, checked)
