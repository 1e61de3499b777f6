"""Logs as they come: other formats, folders, missing sizes, totals and whole records."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from mobius import analysis
from mobius.cli import main
from mobius.cli._keys import read_rows
from mobius.cli._parser import parse

from .shared import RING, lines_of, log_text, make_log, report_of

pa = pytest.importorskip("pyarrow")
feather = pytest.importorskip("pyarrow.feather")
parquet = pytest.importorskip("pyarrow.parquet")
_tables = pytest.importorskip("mobius.cli._tables")

USERS, SIZES = make_log(400)
ROWS = list(zip(USERS, SIZES, strict=True))
LOG = log_text(USERS, SIZES)
TRUTH = report_of(analysis.balance(RING, USERS, sizes=SIZES))
COLUMNS = "--key-column user --size-column bytes"
BALANCE = f"balance --ring ring.json {COLUMNS} --keys"
GET = "get --ring ring.json --key-column user --keys"

JSON_LINES = "".join(f'{{"user": "{user}", "bytes": {size}}}\n' for user, size in ROWS)
TRACE = "".join(f"{at},{user},{size},1,get,0\n" for at, (user, size) in enumerate(ROWS))
ACCESS_LOG = "".join(
    f'{user} - - [10/Oct/2024:13:55:36 +0000] "GET /a{" b" * (size % 2)} HTTP/1.1" 200 {size} '
    '"-" "Mozilla/5.0 (X11; Linux, like Gecko)"\n'
    for user, size in ROWS
)


def save(form, users, sizes, name="log"):
    """Save the rows in this format, and return the options that read them."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    rows = list(zip(users, sizes, strict=True))
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    if form == "lines":
        Path(name).write_text("".join(f"{user}\t{size}\n" for user, size in cells))
        return f"--ring ring.json --keys {name} --sizes"
    if form == "csv":
        Path(name).write_text("user,bytes\n" + "".join(f"{user},{size}\n" for user, size in cells))
    elif form == "json":
        Path(name).write_text("\n".join(json.dumps({"user": u, "bytes": s}) for u, s in rows))
    else:
        write = parquet.write_table if form == "parquet" else feather.write_feather
        write(pa.table({"user": users, "bytes": sizes}), name)
    return f"--ring ring.json --keys {name} {COLUMNS}"


every_format = pytest.mark.parametrize("form", ["lines", "csv", "json", "parquet", "feather"])


@every_format
def test_a_file_a_pipe_and_a_folder(form, run):
    options = save(form, USERS, SIZES)
    assert run(f"balance {options}") == TRUTH
    assert run(f"balance {options.replace(' log', ' -')}", Path("log").read_bytes()) == TRUTH
    save(form, USERS[:99], SIZES[:99], "logs/a")
    save(form, USERS[99:], SIZES[99:], "logs/more/b")
    assert run(f"balance {options.replace(' log', ' logs')}") == TRUTH


@pytest.mark.parametrize(
    ("text", "advice", "options"),
    [
        (JSON_LINES, "--key-column", COLUMNS),
        (LOG, "--key-column", COLUMNS),
        (LOG.replace(",", "|"), "--key-column", COLUMNS),
        (TRACE, "--columns", f"{COLUMNS} --columns time,user,bytes"),
        (ACCESS_LOG, "awk", None),
        ("".join(f"2024-02-01T10:00:00Z {user} {size}\n" for user, size in ROWS), "awk", None),
    ],
    ids=["JSON Lines", "CSV", "bars", "trace", "access log", "timed lines"],
)
@pytest.mark.parametrize("name", ["log.csv.1", "-"])
def test_whole_records_are_refused(text, advice, options, name, run):
    Path("log.csv.1").write_text(text)
    command, stdin = f"balance --ring ring.json --keys {name}", text.encode()
    assert advice in run(command, stdin, status=1)
    assert run(f"{command} --verbatim", stdin) == report_of(
        analysis.balance(RING, text.splitlines())
    )
    if options:
        assert run(f"{command} {options}", stdin) == TRUTH


def test_the_line_of_awk_reads_an_access_log(run):
    error = run("balance --ring ring.json --keys -", ACCESS_LOG.encode(), status=1)
    awk, options = re.search(r"(awk .*') and pass (.*?)\.", error).groups()
    assert awk in (Path(__file__).parents[2] / "docs/cli.md").read_text()
    sized = subprocess.check_output(shlex.split(awk), input=ACCESS_LOG.encode())
    assert run(f"balance --ring ring.json {options}", sized) == TRUTH


@pytest.mark.parametrize(
    "keys",
    [
        ["{user:1}:cart", "{user:2}:cart"],
        ["tenant|1", "tenant|2"],
        ["New York", "Rio de Janeiro"],
        ["/a?ids=1,2", "/b", "/c"],
        ["2024-02-01 10:00:00", "2024-02-01 11:00:00"],
        ["a,b"],
    ],
)
def test_keys_that_only_resemble_records(keys, run):
    assert run("get --ring ring.json", "\n".join(keys).encode()) == lines_of(RING, keys)


def test_only_a_tab_makes_records_of_lines_with_sizes(run):
    keys = ["Smith, Ann", "51.5,-0.1"]
    assert run(f"get {save('lines', keys, [1, 2])}") == lines_of(RING, keys)
    assert "--columns" in run("get --count 2 --sizes", b"0\tx\t1\n1\ty\t2\n", status=1)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("header", ["", "time,user,bytes,client,call,ttl\n"])
def test_columns_names_the_leading_columns(separator, header, run):
    Path("trace").write_text((header + TRACE).replace(",", separator))
    assert run(f"{BALANCE} trace --columns time,user,bytes") == TRUTH
    if not header:
        assert run(f"{GET} trace --columns ,user") == lines_of(RING, USERS)


@pytest.mark.parametrize("options", ["--key-column ip", "--key-column ip --columns ip"])
def test_an_access_log_is_not_a_table(options, run):
    assert "awk" in run(f"balance --count 2 --keys - {options}", ACCESS_LOG.encode(), status=1)


def test_columns_does_not_guess_between_separators(run):
    command = f"{BALANCE} - --columns user,bytes"
    expected = report_of(analysis.balance(RING, ["x", "y"], sizes=[1.5, 2.5]))
    assert run(command, b"x\t1,5\ny\t2,5\n") == expected
    assert "put a header on its first line" in run(command, b"x;1,5\ny;2,5\n", status=1)
    assert run(command, b"User;Bytes\nx;1,5\ny;2,5\n") == expected


@pytest.mark.parametrize("header", ["time,user", '"time","user"'])
@pytest.mark.parametrize("again", ["time,user", '"time","user"', 'time,"user"'])
def test_a_repeated_header_is_no_key_however_it_is_quoted(header, again, run):
    assert run(f"{GET} -", f"{header}\n1,x\n{again}\n2,y\n".encode()) == lines_of(RING, "xy")


def test_keys_that_start_like_their_column_are_left_to_arrow(run, monkeypatch):
    monkeypatch.delattr("mobius.cli._csv._data_rows")
    assert run(f"{GET} - --columns ,user", TRACE.encode()) == lines_of(RING, USERS)


@pytest.fixture(params=[100, 1 << 20], ids=["many blocks", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(_tables, "BLOCK_SIZE", request.param)


@pytest.mark.parametrize(
    "keys",
    [
        ["2024-02-01", "2024-02-01T10:00:00"],
        ["007", "1e3", ""],
        [1, -1, 2**64 - 1, 10**30],
        [*[None] * 200, "late"],
    ],
)
def test_a_key_in_json_is_as_it_was_written(keys, blocks, run):
    save("json", keys, [1] * len(keys))
    assert run(f"{GET} log") == lines_of(RING, [key for key in keys if key is not None])


def test_json_with_nested_fields_and_others_of_mixed_types(blocks, run):
    records = (
        {
            "note": [at] if at % 2 else "x",
            "request": {"user": user},
            "bytes": size / 1 if at > 9 else size,
        }
        for at, (user, size) in enumerate(ROWS)
    )
    Path("log").write_text("\r\n\r\n".join(map(json.dumps, records)), "utf-8-sig")
    assert run(f"{BALANCE.replace('user', 'request.user')} log") == TRUTH


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"user": 7, "bytes": 1}', "data row 401 of log has 7 in 'user', where another row has"),
        ('{"user": "x", "bytes": "1"}', "write the field as one type"),
        ('{"user": true, "bytes": 1}', "needs text or a number"),
        ('{"user": {"id": 1}, "bytes": 1}', "needs text or a number"),
        ('{"user": "x", "by', "data row 401 of log is not one JSON object"),
        pytest.param("null\n" * 200_000, "is not one JSON object", id="null"),
        ("[1]", "not one JSON object"),
        ('{"user": "\\ud800", "bytes": 1}', "not UTF-8"),
    ],
)
def test_a_bad_line_of_json(line, message, blocks, run):
    Path("log").write_text(JSON_LINES + line)
    assert message in run(f"{BALANCE} log", status=1)


def test_a_bad_first_line_of_json(run):
    Path("log.jsonl").write_text(f"# exported today\n{JSON_LINES}")
    assert "it starts '# exported today'" in run(f"{BALANCE} log.jsonl", status=1)


@pytest.mark.parametrize("form", ["csv", "json", "parquet", "feather"])
def test_a_hive_partition_is_a_column(form, run):
    for folder in (
        "day=1/_shop=a%2Fb",
        "day=007/_shop=c",
        "day=__HIVE_DEFAULT_PARTITION__/_shop=c",
    ):
        save(form, ["x", "y"], [1, 2], f"logs/{folder}/part")
    command = "get --ring ring.json --keys logs --key-column"
    assert run(f"{command} day") == lines_of(RING, ["007", "007", "1", "1"])
    assert run(f"{command} _shop --key-column user") == lines_of(
        RING, ["c:x", "c:y", "a/b:x", "a/b:y", "c:x", "c:y"]
    )


def test_every_file_in_a_folder_is_read_or_refused(run):
    names = ["logs/a.parquet", "logs/000000_0", "logs/x.parq", "logs/P.PARQUET", "elsewhere/b"]
    for at, name in enumerate(names):
        save("parquet", USERS[at::5], SIZES[at::5], name)
    Path("logs/linked").symlink_to("../elsewhere")
    for hidden in ("_SUCCESS", ".a.parquet.crc"):
        Path("logs", hidden).write_text("not a table")
    Path("logs/empty").touch()
    assert run(f"{BALANCE} logs") == TRUTH
    Path("logs/notes.txt").write_text("not a table")
    assert "logs/notes.txt has no column 'user'" in run(f"{BALANCE} logs", status=1)


@pytest.mark.parametrize("target", [".", "day", "day/part"])
def test_a_link_does_not_make_rows_count_twice(target, run):
    save("csv", USERS, SIZES, "logs/day/part")
    Path("logs/latest").symlink_to(target)
    assert "would count twice" in run(f"{BALANCE} logs", status=1)


@every_format
@pytest.mark.parametrize("sizes", [[5, None, None, 7, None], ["5", "-", "", "7", "null"]])
def test_a_missing_size_counts_as_0_and_is_reported(form, sizes, run, capfd):
    options = save(form, ["a", "b", "c", "d", None], sizes)
    report = json.loads(run(f"balance {options} --json"))
    assert (report["counted"], report["missing_sizes"]) == (4, 2)
    assert sum(row["load"] for row in report["members"]) == 12
    for command in ("balance", "failures", "diff --add d", "rebalance --split 101"):
        ring = options.replace("ring.json", "map.json") if "split" in command else options
        assert "\n2 rows had no size, and counted as 0.\n" in run(f"{command} {ring}")
    assert main(f"distribute {options} -o -".split()) == 0
    plan, note = capfd.readouterr()
    assert json.loads(plan)["sizes"] == {"a": 5, "b": 0, "c": 0, "d": 7}
    assert "2 rows had no size" in note


SIX = list(zip("abcdef", [100, 2000, 300, 4000, 500, 6000], strict=True))


@every_format
@pytest.mark.parametrize(
    "rows",
    [
        [*SIX, ("Sum", 12_900)],
        [*SIX, ("Total (6)", 12_905)],
        [("Sum", 12_900), *SIX],
        [*SIX, ("Sum", 12_900), ("Average", 2150), ("Exported today", None)],
    ],
)
def test_a_row_of_totals_is_refused_and_never_dropped(form, rows, run):
    options = save(form, *zip(*rows, strict=True))
    total = max(rows, key=lambda row: row[1] or 0)[0]
    assert f"the row {total!r} of log seems to be a total" in run(f"balance {options}", status=1)
    assert json.loads(run(f"balance {options} --verbatim --json"))["counted"] == len(rows)


@every_format
@pytest.mark.parametrize(
    "rows",
    [
        [("Shell", 10), ("BP", 20), ("Total", 7), ("Eni", 30)],
        [*SIX[:4], ("Sum", 6400)],
        [*SIX, ("Total", 12_950)],
    ],
)
def test_a_row_that_is_no_total_is_read(form, rows, run):
    keys, sizes = zip(*rows, strict=True)
    expected = report_of(analysis.balance(RING, keys, sizes=sizes))
    assert run(f"balance {save(form, keys, sizes)}") == expected


@pytest.mark.parametrize(
    ("title", "line"), [("Grouped by,user\nPeriod,March\n\n", 4), ("Grouped,by,user\n", 2)]
)
def test_a_title_that_could_be_the_header(title, line, run):
    Path("log").write_text(f"{title}user,bytes\nx,1\n")
    assert f"line 1 or line {line} of log could be the header" in run(f"{GET} log", status=1)
    assert run(f"{GET} log --size-column bytes") == lines_of(RING, ["x"])


def test_a_key_may_be_the_name_of_its_column(run):
    assert run(f"{GET} -", b"role,user\nuser,x\nadmin,user\n") == lines_of(RING, ["x", "user"])
    stdin = b"role,user\n\nuser,x\nadmin,y\n"
    assert "--verbatim if it is line 1" in run(f"{GET} -", stdin, status=1)
    assert run(f"{GET} - --verbatim", stdin) == lines_of(RING, ["x", "y"])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("café\r\nx\r\n", ""),
        ("user\tbytes\r\ncafé\t1\r\nx\t2\r\n", "--key-column user"),
        ('{"user": "café"}\n{"user": "x"}', "--key-column user"),
    ],
)
def test_another_encoding(encoding, text, options, run):
    command, stdin = f"get --ring ring.json {options}", text.encode(encoding)
    assert "--encoding" in run(command, stdin, status=1)
    assert run(f"{command} --encoding {encoding}", stdin) == lines_of(RING, ["café", "x"])


@pytest.mark.parametrize(("row", "message"), [('"a"x,1', "closing quote"), ("a,0x10", "'0x10'")])
@pytest.mark.parametrize("others", ["", "b,2\n", "b,2.5\n", '"b\nc",2\n', " , \nb,1 000\n"])
def test_an_answer_does_not_depend_on_the_other_rows(row, message, others, run):
    assert message in run(f"{BALANCE} -", f"user,bytes\n{row}\n{others}".encode(), status=1)


@every_format
def test_an_answer_does_not_depend_on_the_format(form, run):
    command = f"get {save(form, [' a', 'b'], [1, 2])}"
    assert "pass --trim" in run(command, status=1)
    assert run(f"{command} --trim") == run(f"{command} --trim --verbatim") == lines_of(RING, "ab")
    assert run(f"{command} --verbatim") == lines_of(RING, [" a", "b"])
    save(form, ["101.0"], [1])
    assert "an id saved as a float" in run(command, status=1)
    assert run(f"{command} --verbatim") == lines_of(RING, ["101.0"])


def test_plain_lines_of_floats_are_refused_too(run):
    assert "an id saved as a float" in run("balance --count 2 --keys -", b"101.0\n", status=1)


@pytest.mark.parametrize("text", ['user\tbytes\n"a"\t1\n7.0\t1\n', "user, bytes\na , 1\n7.0, 1\n"])
def test_verbatim_moves_no_key(text, run):
    expected = lines_of(RING, ["a", "7.0"])
    assert run(f"{GET} - --verbatim", text.encode()) == run(f"{GET} -", text.encode()) == expected


def test_a_column_of_labels_is_read_beside_the_keys(run):
    Path("log").write_text("user,bytes,topic\nx,1,a\n,2,b\ny,3,\n")
    options = parse(f"distribute --count 2 --keys log {COLUMNS}".split())
    options.label_column = "topic"
    assert list(read_rows(options)) == [(["x", "y"], [1, 3], ["a", None])]
