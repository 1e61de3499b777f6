import enum
import random
from bisect import bisect_right
from collections import Counter, defaultdict

import pytest
from support import KEYS, every_kind, make, names

from mobius import EmptyRingError, Jump, Member, Rendezvous, Ring, SlotMap, joined
from mobius.analysis import Batches, diff

from .cases import (
    ARC_KINDS,
    assert_agrees,
    awkward,
    changed,
    copies_to_make,
    count_moves,
    every_arc_kind,
    every_kind_with_order,
    many_keys,
)

# The labels of vnodes, which in most foreign layouts hit those vnodes exactly.
EXACT_HITS = [
    f"{name}{mark}{index}" for name in [*names(7), "new"] for mark in "-:" for index in range(40)
]


@every_kind
def test_transfers_agree_with_a_count_of_millions(kind):
    before = awkward(kind)
    after = changed(before)
    result = diff(before, after, samples=200_000)
    counted = diff(before, after, many_keys())
    counts = {pair: part * counted.counted for pair, part in counted.transfers.items()}
    assert result.exact == (kind != "probes")
    assert (result.ranges is not None) == (kind in ARC_KINDS)
    assert_agrees(result.transfers, counts, counted.counted, also_sampled=result.samples or 1e99)
    assert result.moved == pytest.approx(sum(result.transfers.values()))
    assert result.minimum == pytest.approx(counted.minimum, abs=0.005)

    some = many_keys()[:20_000]
    expected = {pair: n / len(some) for pair, n in count_moves(before, after, some).items()}
    assert diff(before, after, some).transfers == pytest.approx(expected)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (Jump(names(9)), Jump(names(4))),
        (Jump(names(4)), Jump(["cache-3", "x", "cache-2", "cache-0", "y", "cache-1"])),
        (Rendezvous(["a", "b"]), Rendezvous(["c", "d", "e"])),
        (Rendezvous({"a": 1, "b": 5, "c": 2, "d": 1}), Rendezvous({"a": 4, "b": 1, "c": 3})),
        (Rendezvous(["a", "b", "c"]), Rendezvous([Member("x", key="a", weight=2), "b", "c"])),
    ],
)
def test_formulas_agree_with_a_count(before, after):
    result, keys = diff(before, after), many_keys()[:300_000]
    assert result.exact
    assert_agrees(result.transfers, count_moves(before, after, keys), len(keys))


def moves_by_ranges(ranges):
    """Return a function from a position to the moves that cover it."""
    edges = sorted({0, *ranges["first"], *(last + 1 for last in ranges["last"])})
    covering = defaultdict(list)
    for first, last, source, target in ranges:
        for stretch in range(bisect_right(edges, first), bisect_right(edges, last) + 1):
            covering[stretch].append((source, target))
    return lambda position: covering[bisect_right(edges, position)]


@every_arc_kind
@pytest.mark.parametrize("replicas", [1, 3, 7])
def test_ranges_turn_the_old_holders_into_the_new(kind, replicas):
    before = awkward(kind)
    after = changed(before)
    result = diff(before, after, replicas=replicas)
    assert result.ranges["first"] == sorted(result.ranges["first"])
    moves_at = moves_by_ranges(result.ranges)
    for key in KEYS + EXACT_HITS:
        expected = copies_to_make(before, after, key, replicas)
        assert sorted(moves_at(before.position(key))) == sorted(expected)
    size = (
        2**64
        if kind in ("xxh3", "seeded", "tagged", "uhashring", "tooz", "django-redis")
        else 2**32
    )
    length = sum(row.last - row.first + 1 for row in result.ranges)
    assert result.moved == pytest.approx(length / size / result.replicas)


@pytest.mark.parametrize(("layout", "size"), [("xxh3", 2**64), ("uhashring-ketama", 2**32)])
def test_one_range_can_be_the_whole_ring(layout, size):
    result = diff(*(Ring([name], layout=layout, weight_multiplier=1) for name in "ab"))
    assert list(result.ranges) == [(0, size - 1, "a", "b")]
    assert result.moved == pytest.approx(1)


def test_layouts_with_one_key_hash_are_compared_exactly():
    before, after = make("go-mobius"), make("nginx")
    moves_at = moves_by_ranges(diff(before, after).ranges)
    for key in KEYS:
        assert moves_at(before.position(key)) == copies_to_make(before, after, key, 1)


@pytest.mark.parametrize("kind", ["seeded", "probes", "nginx", "rendezvous", "jump"])
def test_rings_without_common_positions_are_sampled(kind):
    before, after, keys = make(), make(kind), many_keys()[:50_000]
    result = diff(before, after, samples=50_000)
    assert (result.exact, result.ranges) == (False, None)
    assert "sampled over 50,000 keys" in str(result)
    assert_agrees(result.transfers, count_moves(before, after, keys), 50_000, also_sampled=50_000)


@every_kind_with_order
@pytest.mark.parametrize("replicas", [1, 3, 7])
def test_rows_are_every_copy_to_make(kind, replicas):
    before = awkward(kind)
    after = changed(before)
    keys = [None, *KEYS[:300], b"raw\xff", "é", 7, None, *KEYS[:9]]
    sizes = range(len(keys))
    expected = [
        (row, *move)
        for row, key in enumerate(keys)
        if key is not None
        for move in copies_to_make(before, after, key, replicas)
    ]
    result = diff(before, after, keys, sizes=sizes, replicas=replicas)
    assert list(result.rows) == expected
    assert result.nulls == 2
    total = sum(row for row, key in enumerate(keys) if key is not None) * result.replicas
    assert result.moved == pytest.approx(sum(row for row, _, _ in expected) / total)


def test_each_ring_spells_a_key_its_own_way():
    before, after, keys = make("uhashring"), make("pymemcache"), [b"a", "é日本", b"\xff" * 9000] * 9
    keys += [key.encode() for key in KEYS[:99]]
    moving = [row for row, key in enumerate(keys) if before.get(key) != after.get(key)]
    assert diff(before, after, keys).rows["row"] == moving


def test_minimum_and_ideal():
    before, after = make("xxh3", 10), make("xxh3", 11)
    grown = diff(before, after)
    assert grown.moved == pytest.approx(after.shares()["cache-10"])
    assert grown.minimum == pytest.approx(grown.moved)
    assert grown.ideal == pytest.approx(1 / 11)

    reseeded = Ring(names(10), seed=1)
    gaps = [abs(reseeded.shares()[name] - share) for name, share in before.shares().items()]
    result = diff(before, reseeded)
    assert result.minimum == pytest.approx(sum(gaps) / 2, abs=0.003)
    assert (round(result.moved, 1), result.ideal) == (0.9, 0)


def test_many_pairs_of_members_are_summed():
    before, after, keys = make("xxh3", 150), make("seeded", 150), many_keys()[:200_000]
    transfers = diff(before, after, keys).transfers
    counts = Counter({pair: round(part * len(keys)) for pair, part in transfers.items()})
    assert counts == count_moves(before, after, keys)


@every_kind
def test_nothing_moves_between_equal_rings(kind):
    for keys in (None, [], KEYS):
        result = diff(awkward(kind), awkward(kind), keys, samples=1000)
        assert (result.moved, result.transfers, len(result)) == (0, {}, 0)


def test_batches_give_the_same_transfers_and_keep_no_rows():
    before, after = make("xxh3", 3), make("xxh3", 4)
    result = diff(before, after, Batches([(KEYS[:700], None), ([], None), (KEYS[700:], None)]))
    assert result.transfers == diff(before, after, KEYS).transfers
    assert result.rows is None


def test_an_empty_ring_is_named():
    with pytest.raises(EmptyRingError, match="after has no member"):
        diff(make(), Ring())


def test_keys_with_a_str_of_their_own_move_as_get_says():
    colour = enum.Enum("Colour", {f"C{number}": f"c{number}" for number in range(100)}, type=str)
    keys = [*colour, *(bytearray(b"key%d" % number) for number in range(100))]
    before = Ring(names(3), layout="uhashring")
    after = Ring(names(5), layout="uhashring-ketama")
    moves = Counter(zip(before.get_many(keys), after.get_many(keys), strict=True))
    expected = {pair: count / len(keys) for pair, count in moves.items() if pair[0] != pair[1]}
    assert dict(diff(before, after, keys).transfers) == pytest.approx(expected)
    with pytest.raises(TypeError, match="one layout hashes a Colour as str"):
        diff(before, Ring(names(3)), keys)


def test_the_ideal_allows_one_copy_of_a_key_for_each_member():
    result = diff(Ring({"a": 10, "b": 1, "c": 1}), Ring(["b", "c", "d"]), replicas=3)
    assert [result.moved, result.ideal] == pytest.approx([1 / 3, 1 / 3])


def test_a_change_of_hash_tag_needs_keys():
    before, after = Ring(names(5)), Ring(names(5), hash_tag="{}")
    with pytest.raises(ValueError, match=r"hash_tag changes.*pass keys"):
        diff(before, after)
    keys = [f"{{{key}}}:cart" for key in KEYS]
    result = diff(before, after, keys)
    assert result.ranges is None
    assert len(result.rows) == sum(count_moves(before, after, keys).values()) > 0


def test_a_diff_without_keys_says_when_bytes_would_move_differently():
    before, after = (Ring(names(3), layout=each) for each in ("uhashring-ketama", "twemproxy-md5"))
    assert "for text keys" in str(diff(before, after, samples=1000))
    with_keys = diff(before, after, [key.encode() for key in KEYS])
    assert with_keys.moved > 0.5
    assert "for text keys" not in str(with_keys)
    assert "for text keys" not in str(diff(before, before))


def test_the_ideal_respects_zones():
    before = Ring(Member(zone, zone=zone) for zone in "abc")
    after = before.copy()
    after.add("second", zone="a")
    result = diff(before, after, replicas=3)
    assert result.ideal == pytest.approx(1 / 6)
    assert result.moved == pytest.approx(1 / 6, abs=0.03)


def request_log():
    draw = random.Random(3)
    keys = [None if row % 99 == 0 else int(draw.paretovariate(0.2)) for row in range(4000)]
    return keys, [draw.randrange(1000) for _ in keys]


@pytest.mark.parametrize("kind", ["xxh3", "uhashring", "rendezvous", "slot-ring"])
@pytest.mark.parametrize("replicas", [1, 3])
@pytest.mark.parametrize("distinct", [False, True])
def test_a_migration_is_sized_in_rows_and_bytes(kind, replicas, distinct):
    before = awkward(kind)
    after, (keys, sizes) = changed(before), request_log()
    rows = [row for row, key in enumerate(keys) if key is not None]
    with_keys = len(rows)
    if distinct:
        rows = sorted({keys[row]: row for row in rows}.values())
    moves = [(r, *move) for r in rows for move in copies_to_make(before, after, keys[r], replicas)]
    counts, amounts = Counter(), Counter()
    for row, *pair in moves:
        counts[*pair] += 1
        amounts[*pair] += sizes[row]

    options = {"replicas": replicas, "distinct": distinct}
    result = diff(before, after, keys, sizes=sizes, **options)
    assert list(result.rows) == moves
    assert {row[:2]: (row.rows, row.size) for row in result} == {
        pair: (count, amounts[pair]) for pair, count in counts.items()
    }
    assert (result.moved_rows, result.moved_size) == (len(moves), amounts.total())
    assert result.total_size == replicas * sum(sizes[row] for row in rows)
    assert result.moved == pytest.approx(result.moved_size / result.total_size)
    assert (result.counted, result.nulls) == (len(rows), len(keys) - with_keys)
    assert result.repeats == (with_keys - len(rows) if distinct else None)

    batches = Batches((keys[i : i + 700], sizes[i : i + 700]) for i in range(0, len(keys), 700))
    streamed = diff(before, after, batches, **options)
    assert (streamed.figures(), list(streamed)) == (result.figures(), list(result))
    plain = diff(before, after, keys, **options)
    assert (plain.moved_rows, plain.moved_size, plain.columns[-1]) == (len(moves), None, "rows")


def test_keys_are_distinct_if_either_layout_tells_them_apart():
    keys = [7, "7", b"7", "", ""]
    assert diff(make(), make(), keys, distinct=True).counted == 2
    assert diff(make(), make("uhashring"), keys, distinct=True).counted == 3
    with pytest.raises(TypeError, match="pass keys"):
        diff(make(), make(), distinct=True)


@pytest.mark.parametrize(
    "tagged", [make("django-redis"), SlotMap(["a"] * 16384, layout="redis-cluster")]
)
def test_a_layouts_own_tag_rule_counts_as_a_tag(tagged):
    with pytest.raises(ValueError, match=r"hash_tag changes.*pass keys"):
        diff(make(), tagged)
    assert diff(tagged, tagged).moved == 0


def test_distinct_keys_of_any_length_are_told_apart():
    keys = ["x" * length for length in [*range(300), 8191, 8192, 70_000]] + [*range(5000)]
    before, after = Ring(["a", "b"]), Ring(["a", "b", "c"])
    sizes = range(2 * len(keys))
    change = diff(before, after, keys + keys[::-1], sizes=sizes, distinct=True)
    once = diff(before, after, keys[::-1], sizes=sizes[len(keys) :])
    assert (change.counted, change.repeats) == (len(keys), len(keys))
    assert change.moved_size == once.moved_size
    assert change.rows["row"] == [row + len(keys) for row in once.rows["row"]]


@pytest.mark.parametrize("other", ["xxh3", "hashring"])
def test_a_subclass_that_prints_as_bytes_is_a_key_of_bytes(other):
    before, after = Ring(names(5), layout="uhashring"), Ring(names(5), layout=other)
    keys = [b"k%d" % number for number in range(300)]
    for kind in (pytest.importorskip("numpy").bytes_, type("Blob", (bytes,), {})):
        assert diff(before, after, list(map(kind, keys))).moved == diff(before, after, keys).moved


def test_uhashring_and_hashring_disagree_only_on_a_text_enum():
    before, after = Ring(names(5), layout="uhashring"), Ring(names(5), layout="hashring")
    blobs = [b"k%d" % number for number in range(300)]
    for keys in (
        joined(pytest.importorskip("numpy").array(blobs), range(300)),
        list(map(bytearray, blobs)),
    ):
        pairs = zip(before.assign(keys), after.assign(keys), strict=True)
        assert diff(before, after, keys).moved_rows == sum(old != new for old, new in pairs)
    with pytest.raises(TypeError, match="by its value"):
        diff(before, after, list(enum.Enum("Colour", {"RED": "red"}, type=str)))
