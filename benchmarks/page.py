"""Writes every measured row to results.md, and the headlines and losses to docs/performance.md."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from harness import Row
from matplotlib.figure import Figure

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
RESULTS = Path(__file__).with_name("results.md")
CHART = "images/classes.png"
CLASSES_SECTION = "Classes"
"""The section that the chart and the short table show. Its calls read "class: measure"."""
COLUMNS = ("call", "members", "mobius", "beside", "takes", "ratio", "floor")

HEADLINES = {
    ("`get`", 100, "fastring"),
    ("`ordered(key, 3)`", 100, "fastring"),
    ("`get_many`", 100, "fastring batch"),
    ("Polars strings, 1,000,000 rows", 100, "fastring batch"),
    ("`mget` of 100", 8, "`RedisCluster.mget_nonatomic`"),
    ("a pipeline of 100", 8, "`RedisCluster`'s"),
    (
        "`distribute`, 1,024 partitions spread by 32 topics, one worker joins",
        120,
        "kafka-python, sticky",
    ),
    ("`mobius balance`, 10 million rows of CSV", 100, "a Polars script"),
    ("`mobius balance`, 10 million rows of Parquet", 100, "a Polars script"),
}
"""The call, members and peer of each row that the page shows."""

Figures = dict[str, dict[str, tuple[float, str]]]
"""A value and its unit, by class and then by measure."""


def rounded(value: float) -> str:
    return (
        f"{value:,.0f}" if value >= 99.5 else f"{value:.1f}" if value >= 0.995 else f"{value:.2f}"
    )


def quantity(value: float, unit: str) -> str:
    if unit == "%":
        return f"{value:.1%}"
    if unit == "s":
        scales = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
        scale, unit = next((scale for scale in scales if value >= scale[0]), (1e-9, "ns"))
        value /= scale
    return f"{rounded(value)} {unit}"


def cells(row: Row) -> list[str]:
    members = f"{row.members:,}" if row.members else ""
    ours, theirs = quantity(row.ours, row.unit), quantity(row.theirs, row.unit)
    ratio = f"{rounded(row.ratio)}×" if math.isfinite(row.ratio) else ""
    floor = "" if row.floor is None else f"{row.floor:,.4g}×" + " **missed**" * row.falls_short
    return [row.call, members, ours, row.peer, theirs, ratio, floor]


def line(its_cells: Iterable[str]) -> str:
    return f"| {' | '.join(its_cells)} |"


def table(header: Sequence[str], body: Iterable[Iterable[str]]) -> str:
    return "\n".join(map(line, [header, ["---"] * len(header), *body]))


def figures_by_class(rows: list[Row]) -> Figures:
    """The peer comes last, with its best figure of all the races."""
    ours: Figures = {}
    theirs: Figures = {}
    for row in rows:
        name, measure = row.call.split(": ")
        ours.setdefault(name, {})[measure] = row.ours, row.unit
        peer, figure = theirs.setdefault(row.peer, {}), (row.theirs, row.unit)
        peer[measure] = min(peer.get(measure, figure), figure)
    return ours | theirs


def short_table(figures: Figures) -> str:
    body = ([name, *(quantity(*each) for each in its.values())] for name, its in figures.items())
    return table(["class", *next(iter(figures.values()))], body)


def draw_chart(figures: Figures, members: int) -> Figure:
    names = [name.replace("`", "") for name in figures]
    colours = ["#2b7bba"] * (len(names) - 1) + ["#9aa3ab"]
    measures = list(next(iter(figures.values())))
    chart = Figure(figsize=(11, 3.1), dpi=110, layout="constrained")
    for ax, measure in zip(chart.subplots(1, len(measures), sharey=True), measures, strict=True):
        measured = [its[measure] for its in figures.values()]
        values = [value for value, _ in measured]
        bars = ax.barh(names, values, color=colours)
        ax.bar_label(bars, [quantity(*each) for each in measured], padding=3)
        ax.set(title=measure, xticks=[], xlim=(0, 1.35 * max(values)))
        ax.set_ylim(len(names) - 0.4, -0.6)
        ax.spines[["top", "right", "bottom"]].set_visible(False)
    chart.suptitle(f"{members:,} members. Shorter is better.")
    return chart


def headlines(rows: list[Row]) -> str:
    chosen = (row for row in rows if (row.call, row.members, row.peer) in HEADLINES)
    return table(COLUMNS[:-1], (cells(row)[:-1] for row in chosen))


def losses(rows: list[Row]) -> str:
    """Each call that loses has one line, for its worst size."""
    worst = {row.call: row for row in sorted(rows, key=lambda row: -row.ratio) if row.loses}
    body = (cells(row) for row in sorted(worst.values(), key=lambda row: row.call))
    return table(
        ["call", "members", "beside", "ratio"], ([*its[:2], its[3], its[5]] for its in body)
    )


def results(sections: Mapping[str, list[Row]], notes: list[str]) -> str:
    floors = [row for rows in sections.values() for row in rows if row.floor is not None]
    held = sum(not row.falls_short for row in floors)
    tables = (
        f"## {title}\n\n{table(COLUMNS, map(cells, rows))}"
        for title, rows in sections.items()
        if rows and title != CLASSES_SECTION
    )
    opening = [
        "# Every measured row",
        "[The method](../docs/performance.md#method) is in the manual.",
    ]
    return "\n\n".join([*opening, *notes, f"{held} of the {len(floors)} floors hold.", *tables])


def with_part(text: str, name: str, content: str) -> str:
    """Replace what lies between a part's two comments, and leave the prose around it alone."""
    start, end = f"<!-- make bench writes: {name} -->", "<!-- end -->"
    found = re.search(f"{start}.*?{end}", text, re.DOTALL)
    if not found:
        raise ValueError(f"the page has lost the comment {start}, or the {end} after it")
    return f"{text[: found.start()]}{start}\n\n{content}\n\n{end}{text[found.end() :]}"


def write(sections: Mapping[str, list[Row]], notes: list[str]) -> None:
    RESULTS.write_text(results(sections, notes) + "\n", "utf-8")
    every_row = [row for rows in sections.values() for row in rows]
    text = PAGE.read_text("utf-8")
    text = with_part(text, "headlines", headlines(every_row))
    text = with_part(text, "losses", losses(every_row))
    if rows := sections.get(CLASSES_SECTION):
        figures = figures_by_class(rows)
        text = with_part(text, "classes", short_table(figures))
        draw_chart(figures, rows[0].members).savefig(PAGE.parent / CHART)
    PAGE.write_text(text, "utf-8")
