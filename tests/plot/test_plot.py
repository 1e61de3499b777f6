import io
import itertools
import re
import typing

import pytest
from support import KEYS, KINDS, make, names

from mobius import EmptyRingError, Member, Ring, SlotMap, SlotRing, analysis

pytest.importorskip("matplotlib")
import numpy as np
from matplotlib import style
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from mobius import plot
from mobius._util.text import natural_order
from mobius.plot._colours import PALETTE

LONG = "prod-sessions-cache-{}.abc123.use1.cache.amazonaws.com:11211"
HOT = KEYS + ["hot"] * 500

PICTURES = {
    "ring": lambda ring, ax: plot.ring(ring, r"$\key$", ax=ax),
    "balance": lambda ring, ax: plot.balance(analysis.balance(ring, KEYS), ax=ax),
    "failures": lambda ring, ax: plot.failures(ring, ax=ax),
    "diff": lambda ring, ax: plot.diff(analysis.diff(ring, make("xxh3", 2)), ax=ax),
    "sweep": lambda ring, ax: plot.sweep(analysis.sweep(ring, (1, 10), (1, 4), 3), ax=ax),
}


def new_axes(width=8, height=5):
    return Figure(figsize=(width, height), layout="constrained").add_subplot()


@pytest.fixture
def ax():
    return new_axes()


def texts(ax):
    legend = ax.get_legend()
    ticks = ax.get_yticklabels() if ax.axison and ax.get_yscale() == "linear" else []
    return [
        text for text in (*ax.texts, *ticks, *(legend.texts if legend else ())) if text.get_text()
    ]


def row_names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def legend_colours(ax):
    legend = ax.get_legend()
    entries = zip(legend.texts, legend.get_patches(), strict=True)
    return {text.get_text().split()[0]: to_hex(patch.get_facecolor()) for text, patch in entries}


def bar_colours(ax):
    bars = zip(row_names(ax), ax.containers[0], strict=False)
    return {name: to_hex(bar.get_facecolor()) for name, bar in bars}


def contrast(first, second):
    """The contrast ratio of WCAG."""

    def luminance(colour):
        rgb = np.array(to_rgb(colour))
        linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return linear @ (0.2126, 0.7152, 0.0722) + 0.05

    return max(luminance(first) / luminance(second), luminance(second) / luminance(first))


@pytest.mark.parametrize(
    ("members", "pattern", "size"),
    [(3, "cache-{}", (8, 5)), (30, LONG, (8, 5)), (300, LONG, (6, 4))],
)
@pytest.mark.parametrize("picture", PICTURES)
def test_labels_fit_and_do_not_overlap(picture, members, pattern, size):
    ax = new_axes(*size)
    assert PICTURES[picture](Ring(map(pattern.format, range(members))), ax) is ax
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in texts(ax)]
    assert len(boxes) >= 3
    assert all(ax.figure.bbox.contains(x, y) for box in boxes for x, y in box.corners())
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("picture", ["ring", "balance", "failures", "diff"])
def test_names_are_not_typeset(picture, ax):
    PICTURES[picture](Ring([r"_$\nosuchsymbol$", "a\nb"]), ax)
    ax.figure.savefig(io.BytesIO(), format="svg")
    shown = " ".join(text.get_text() for text in texts(ax))
    assert r"_\$\nosuchsymbol\$" in shown
    assert r"a\nb" in shown


@pytest.mark.parametrize("kind", ["seeded", "probes", "nginx", "uhashring", "django-redis"])
def test_the_walk_meets_members_in_order(kind, ax):
    ring = make(kind)
    plot.ring(ring, "cache-0-0", n=4, ax=ax)
    shown = {text.get_text(): text.get_position()[0] for text in ax.texts}
    for number, name in enumerate(ring.ordered("cache-0-0", 4), 1):
        assert f"{number}. {name}" in shown
    assert shown["1"] < shown["2"] < shown["3"] < shown["4"]


@pytest.mark.parametrize("kind", ["seeded", "nginx", "django-redis", "slot-map"])
def test_each_colour_covers_its_members_share(kind, ax):
    ring = make(kind, 3)
    arcs = plot.ring(ring, ax=ax).collections[0]
    areas = {}
    for path, colour in zip(arcs.get_paths(), map(tuple, arcs.get_facecolor()), strict=True):
        x, y = path.vertices.T
        areas[colour] = areas.get(colour, 0) + abs(x @ np.roll(y, 1) - y @ np.roll(x, 1))
    drawn = [areas[patch.get_facecolor()] for patch in ax.get_legend().get_patches()]
    assert np.divide(drawn, sum(drawn)) == pytest.approx(list(ring.shares().values()), rel=0.001)


def test_bars_are_the_ratios(ax):
    result = analysis.balance(Ring(names(5)))
    plot.balance(result, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == result["ratio"]
    assert row_names(ax) == result["member"]


def test_only_members_over_their_share_are_marked(ax):
    ranges = {"a": [(0, 3)], "b": [(4, 6)], "c": [(7, 8)], "d": [(9, 9)], "empty": []}
    colours = bar_colours(plot.balance(SlotMap.from_ranges(ranges), ax=ax))
    assert colours["a"] == colours["b"] == to_hex(ax.get_legend().get_patches()[0].get_facecolor())
    assert colours["c"] == colours["d"] == colours["empty"] != colours["a"]
    level = plot.balance(SlotMap(names(3)), ax=new_axes())
    assert set(bar_colours(level).values()) == {colours["c"]}


def test_loads_of_slots_and_a_member_with_none_are_drawn(ax):
    table = SlotMap.from_ranges({"a": [(0, 1)], "b": [(2, 3)], "empty": []})
    plot.balance(analysis.balance(table, sizes=[9, 1, 1, 1]), ax=ax)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([2.5, 0.5, 0])
    assert "hottest slot" in [text.get_text() for text in texts(ax)]
    assert "a" in legend_colours(plot.ring(table, ax=new_axes()))
    change = analysis.diff(table, table.rebalanced(list(table)))
    assert any("empty" in text.get_text() for text in plot.diff(change, ax=new_axes()).texts)


def test_a_sweep_shows_the_spread_of_its_trials(ax):
    result = analysis.sweep(5, 10, 1, 20)
    (row,) = result
    bars = plot.sweep(result, ax=ax).collections
    spans = [(low, high) for bar in bars for (_, low), (_, high) in bar.get_segments()]
    assert spans == [(row.cv_5, row.cv_95), (row.peak_5 - 1, row.peak_95 - 1)]
    assert ax.get_ylim()[0] <= row.cv_5 < row.peak_95 - 1 <= ax.get_ylim()[1]


def test_the_bars_of_a_sweep_do_not_hide_each_other(ax):
    bars = plot.sweep(analysis.sweep(5, 10, (1, 2, 8), 5), ax=ax).collections
    pixels = [
        bar.get_transform().transform(ends[0])[0] for bar in bars for ends in bar.get_segments()
    ]
    width = bars[0].get_linewidth()[0] * ax.figure.dpi / 72
    assert [right - left for left, right in itertools.pairwise(pixels)] == pytest.approx(
        [width] * 5
    )


def test_thirty_members_each_have_a_named_bar(ax):
    result = analysis.balance(make("xxh3", 30))
    assert row_names(plot.balance(result, ax=ax)) == result["member"]


def test_a_large_fleet_names_its_busiest_and_idlest_and_draws_the_rest(ax):
    result = analysis.balance(make("slot-ring", 300), HOT)
    *named, others = row_names(plot.balance(result, ax=ax))
    drawn = [result.ratios[name] for name in named]
    assert len(named) > 10
    assert drawn == pytest.approx(result["ratio"][: len(named) - 3] + result["ratio"][-3:])
    assert others == f"{300 - len(named)} others"
    banded = result["ratio"][len(named) - 3 : -3]
    everyone, over = (patch.get_data().values for patch in ax.patches[-2:])
    assert everyone == pytest.approx(banded)
    assert over == pytest.approx([ratio if ratio > 1 else 0 for ratio in banded])
    lines = {line.get_label(): line.get_xdata()[0] for line in ax.lines}
    assert lines["hottest key"] == result.least_peak


@pytest.mark.parametrize("keys", [None, HOT])
def test_a_failure_has_a_dot_at_each_survivors_growth(keys, ax):
    ring = make("xxh3", 5)
    result = analysis.failures(ring, keys)
    rows = row_names(plot.failures(result, ax=ax))
    member_of = {
        colour: name for name, colour in legend_colours(plot.ring(ring, ax=new_axes())).items()
    }
    dots = ax.collections[0]
    drawn = {name: {} for name in rows}
    for (x, y), colour in zip(dots.get_offsets(), dots.get_facecolor(), strict=True):
        drawn[rows[round(y)]][member_of[to_hex(colour)]] = x
    assert drawn == {name: failure.growths for name, failure in result.members.items()}
    assert result.members[rows[0]].growth == result.growth


def test_the_failure_with_the_worst_peak_is_named_though_it_grows_nobody_much(ax):
    result = analysis.failures(make("xxh3", 300))
    assert sum(each.growth > result.worst.growth for each in result.members.values()) > 30
    assert result.worst.name in row_names(plot.failures(result, ax=ax))


def test_failures_of_zones_and_of_a_fleet_with_idle_members(ax):
    ring = SlotRing([Member(name, zone=name[-1]) for name in ("a1", "b1", "c2", "d2")])
    plot.failures(analysis.failures(ring, ["only key"]), ax=ax)
    ax.figure.draw_without_rendering()
    assert {"zone 1", "zone 2"} < set(row_names(ax))
    assert any("was idle" in text.get_text() for text in ax.texts)


@pytest.mark.parametrize("members", [10, 20, 300])
def test_a_member_has_one_colour_in_separate_pictures_and_fleets(members):
    ring = make("xxh3", members)
    smaller = ring.copy()
    smaller.remove("cache-2")
    colours, other = (legend_colours(plot.ring(each, ax=new_axes())) for each in (ring, smaller))
    both = [name for name in smaller if name in colours and name in other]
    assert len(both) >= 5
    assert members > len(PALETTE) or len(set(colours.values())) == members
    assert all(colours[name] == other[name] for name in both)


def test_members_whose_names_prefer_one_colour_stay_apart_in_every_panel():
    fleet = ["cache-1", "cache-21", "cache-41"]
    left, middle, right = Figure(figsize=(15, 5)).subplots(1, 3)
    colours = legend_colours(plot.ring(Ring(fleet), ax=left))
    assert len(set(colours.values())) == 3
    assert legend_colours(plot.ring(Ring(fleet[1:]), ax=middle)).items() < colours.items()
    plot.diff(analysis.diff(Ring(fleet), Ring(fleet[1:])), ax=right)
    bars = [to_hex(bar.get_facecolor()[0]) for bar in right.collections[-3:]]
    assert bars == [colours[text.get_text().split()[0]] for text in right.texts]


def test_equal_members_are_in_natural_order(ax):
    assert list(legend_colours(plot.ring(make("xxh3", 12), ax=ax))) == names(12)
    for picture in plot.balance, plot.failures:
        assert row_names(picture(make("rendezvous", 12), ax=new_axes())) == names(12)
    in_order = ["10.0.0.9:1", "10.0.0.10:1", "a", "a02", "a2", "a10", "a" + "9" * 5000, "a²", "b"]
    assert sorted(in_order[4:] + in_order[3::-1], key=natural_order) == in_order


@pytest.mark.parametrize("name", ["default", "dark_background"])
@pytest.mark.parametrize("picture", PICTURES)
def test_lines_and_text_stand_out_from_the_background(picture, name):
    with style.context(name):
        ax = PICTURES[picture](make(), new_axes())
    paper = ax.figure.get_facecolor()
    assert all(contrast(each.get_color(), paper) > 4.5 for each in texts(ax))
    assert all(contrast(line.get_color(), paper) > 2 for line in ax.lines)
    assert all(contrast(colour, paper) > 2 for colour in PALETTE)


@pytest.mark.parametrize("kind", ["seeded", "nginx", "django-redis", "slot-ring", "slot-map"])
def test_the_key_is_marked_on_an_arc_of_its_owner(kind):
    ring = make(kind, 3)
    for key in KEYS[:3]:
        ax = plot.ring(ring, key, ax=new_axes())
        inner_end = ax.lines[0].get_xydata()[0]
        point = 0.92 * inner_end / np.hypot(*inner_end)
        arcs = ax.collections[0]
        wedges = zip(arcs.get_paths(), arcs.get_facecolor(), strict=True)
        under = [to_hex(colour) for path, colour in wedges if path.contains_point(point)]
        assert under == [legend_colours(ax)[ring.get(key)]]
        if kind in ("seeded", "nginx", "django-redis"):
            turn = ring.position(key) / 2 ** (32 if kind == "nginx" else 64)
            assert np.arctan2(*point) / (2 * np.pi) % 1 == pytest.approx(turn)


def test_a_small_table_numbers_its_slots(ax):
    table = SlotMap(names(4) * 5)
    shown = [text.get_text() for text in plot.ring(table, "key", ax=ax).texts]
    assert {*map(str, range(20)), f"is in slot {table.slot('key')}"} < set(shown)


@pytest.mark.parametrize("table", [SlotRing(names(8)), SlotMap(names(8)).split(2000)])
def test_a_sample_of_a_large_table_shows_every_member(table, ax):
    fills = [to_hex(fill) for fill in plot.ring(table, ax=ax).collections[0].get_facecolor()]
    assert "sample" in ax.get_title()
    for colour in legend_colours(ax).values():
        assert fills.count(colour) / len(fills) == pytest.approx(1 / 8, abs=0.04)


@pytest.mark.parametrize("kind", ["slot-ring", "slot-map", "jump", "rendezvous", "django-redis"])
def test_every_class_has_its_analyses_drawn(kind):
    ring = make(kind, 3)
    assert len(row_names(plot.balance(ring, ax=new_axes()))) == 3
    assert "moves" in plot.diff(analysis.diff(ring, make(kind, 4)), ax=new_axes()).get_title()
    if KINDS[kind][0] is not SlotMap:
        assert "cache-2" in row_names(plot.failures(ring, ax=new_axes()))


@pytest.mark.parametrize("name", plot.__all__)
def test_type_hints_resolve(name):
    assert {"ax", "return"} < typing.get_type_hints(getattr(plot, name)).keys()


def test_without_axes_it_makes_its_own():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    ax = plot.diff(analysis.diff(make(), make()))
    pyplot.close(ax.figure)
    assert ax.get_title() == "Nothing moves"


def test_what_cannot_be_drawn_is_explained(ax):
    with pytest.raises(TypeError, match="makes a circle, not Jump"):
        plot.ring(make("jump"), ax=ax)
    with pytest.raises(EmptyRingError):
        plot.ring(Ring(), ax=ax)
    with pytest.raises(TypeError, match=r"result of analysis\.diff"):
        plot.diff(make(), ax=ax)


@pytest.mark.parametrize("picture", ["ring", "balance", "failures", "diff"])
@pytest.mark.parametrize(
    "pattern",
    [
        "prod-sessions-cache-{}.abc123.use1.cache.amazonaws.com:11211",
        "memcached-{}.memcached.default.svc.cluster.local:11211",
        "a.very.long.shared.start.of.a.name.{}.and.a.long.shared.end",
        "x" * 40 + "{}" + "y" * 40,
    ],
)
def test_labels_keep_what_tells_members_apart(picture, pattern, ax):
    numbers = ["701", "710", "7011"]
    PICTURES[picture](Ring([*map(pattern.format, numbers), "localhost"]), ax)
    shown = [re.findall(r"(?<!\d)7[01]{2,3}(?!\d)", text.get_text()) for text in texts(ax)]
    assert set(itertools.chain(*shown)) == set(numbers)


def test_labels_are_distinct_even_if_no_few_words_tell_names_apart(ax):
    fleet = map("-".join, itertools.product(["a" * 12, "b" * 12], repeat=4))
    plot.balance(Ring(fleet), ax=ax)
    shown = set(row_names(ax))
    assert len(shown) == 16
    assert max(map(len, shown)) <= 24
