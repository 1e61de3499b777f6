"""Keys and sizes from the columns of CSV, TSV and Parquet files, as people save them."""

import csv
import datetime
import decimal
import io
import json
import lzma
import subprocess
import sys
import uuid
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import peak_memory

from mobius import analysis
from mobius._util import progress_bar
from mobius.cli import main

from .shared import RING, lines_of, log_text, make_log, report_of

pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")
_csv = pytest.importorskip("mobius.cli._csv")
_tables = pytest.importorskip("mobius.cli._tables")

USERS, SIZES = make_log(400)
LOG = log_text(USERS, SIZES)
BALANCE = "balance --ring ring.json --key-column user --size-column bytes --keys"
TRUTH = report_of(analysis.balance(RING, USERS, sizes=SIZES))


@pytest.fixture(params=[200, 1 << 20], ids=["many blocks", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(_tables, "BLOCK_SIZE", request.param)


def save(name, text):
    Path(name).write_bytes(text.encode(errors="surrogateescape"))


def save_parquet(name="log.parquet", **columns):
    table = pa.table(columns or {"time": range(len(USERS)), "user": USERS, "bytes": SIZES})
    parquet.write_table(table, name, row_group_size=150)


def each_line(change):
    return "".join(f"{change(line)}\n" for line in LOG.splitlines())


def in_middle(text):
    return LOG.replace("\n200,", f"\n{text}200,")


def with_sizes(spell, separator=","):
    rows = [f"{user}{separator}{spell(size)}\n" for user, size in zip(USERS, SIZES, strict=True)]
    return f"user{separator}bytes\n" + "".join(rows)


SAVED = {
    "clean": LOG,
    "semicolons": LOG.replace(",", ";"),
    "tabs": LOG.replace(",", "\t"),
    "bars": LOG.replace(",", "|"),
    "byte-order mark": "\ufeff" + with_sizes(str),
    "CRLF": LOG.replace("\n", "\r\n"),
    "CR": LOG.replace("\n", "\r"),
    "CR CR LF": LOG.replace("\n", "\r\r\n"),
    "no last line end": LOG.rstrip(),
    "empty rows": in_middle("\n,,\n") + ",,\n\n",
    "rows of spaces": in_middle("  \n , ,\n"),
    "title": f'Requests, by "user"\n\n# user,bytes,,\nUser\n{LOG}',
    "separator line": "sep=;\n" + LOG.replace(",", ";"),
    "letter case": LOG.replace("time,user,bytes", "Time,USER ,Bytes"),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces after separators": LOG.replace(",", ", "),
    "spaces before quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "separator at the end": each_line(lambda line: f"{line},"),
    "separator at the end of rows": LOG.replace("\n", ",\n").replace(",\n", "\n", 1),
    "line breaks in cells": each_line(lambda line: f'"a ""b"",\nc",{line}'),
    "quotes inside cells": each_line(lambda line: f'5" disk,{line}'),
    "Latin-1 in another column": each_line(lambda line: f"caf\udce9,{line}"),
    "joined files": in_middle("\ufefftime,user,bytes\n"),
    "sizes with points": with_sizes(lambda size: f"{size}.0"),
    "sizes with exponents": with_sizes(lambda size: f"{size:e}"),
    "decimal commas": with_sizes(lambda size: f"{size:,},00".replace(",", ".", size > 999), ";"),
    "plain decimal commas": with_sizes(lambda size: f"{size},0", ";"),
    "thousands commas": with_sizes(lambda size: f'"{size:,}.0"'),
    "thousands spaces": with_sizes(lambda size: f"{size:,}".replace(",", "\xa0")),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(form, blocks, run):
    save("log.csv", SAVED[form])
    assert run(f"{BALANCE} log.csv") == TRUTH
    keys = run("get --ring ring.json --keys log.csv --key-column user")
    assert keys == lines_of(RING, USERS)


@pytest.mark.parametrize("form", ["empty rows", "rows of spaces", "joined files"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_stray_rows_are_dropped_without_reading_each_row(form, line_end, blocks, monkeypatch, run):
    monkeypatch.delattr(_csv, "_data_rows")
    save("log.csv", SAVED[form].replace("\n7,", '\n"7",').replace("\n", line_end))
    assert run(f"{BALANCE} log.csv") == TRUTH


@pytest.mark.parametrize("key", ["a\n,\nb", "a\r \rb", "a\nuser,n\nb", "a\n\nb"])
def test_a_quoted_key_keeps_what_looks_like_a_stray_row(key, run):
    save("log.csv", f'user,n\n,\n"{key}",1\nuser,n\nc,2\n')
    printed = run("get --ring ring.json --keys log.csv --key-column user --json")
    assert [json.loads(line)["key"] for line in printed.splitlines()] == [key, "c"]


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
@pytest.mark.parametrize("extension", ["gz", "bz2", "zst", "lz4", "xz"])
def test_compressed(name, extension, run):
    save("log.csv", LOG)
    save_parquet()
    packed = Path(f"{name}.{extension}")
    with lzma.open(packed, "w") if extension == "xz" else pa.output_stream(packed) as file:
        file.write(Path(name).read_bytes())
    assert run(f"{BALANCE} {packed}") == run(f"{BALANCE} -", packed.read_bytes()) == TRUTH
    packed.write_bytes(packed.read_bytes()[:-20])
    assert f"{packed} cannot be read" in run(f"{BALANCE} {packed}", status=1)


def test_missing_sizes_and_partitions_do_not_load_pandas():
    Path("logs/day=1").mkdir(parents=True)
    save("logs/day=1/log.csv", "user, bytes\na, -\n , 1\nb, 2\n")
    program = "import sys, mobius.cli; sys.exit(mobius.cli.main() or 'pandas' in sys.modules)"
    command = "balance --count 3 --keys logs --key-column user --key-column day --size-column bytes"
    subprocess.run([sys.executable, "-c", program, *command.split()], check=True)


def test_standard_input_and_folders(run):
    assert run(f"{BALANCE} -", LOG.encode()) == TRUTH
    save_parquet()
    assert run(f"{BALANCE} -", Path("log.parquet").read_bytes()) == TRUTH
    Path("parts/_temporary").mkdir(parents=True)
    save_parquet("parts/_temporary/0.parquet")
    save_parquet("parts/0.parquet", user=USERS[:99], bytes=SIZES[:99])
    save_parquet("parts/1.parquet", bytes=SIZES[99:], User=USERS[99:])
    assert run(f"{BALANCE} parts") == TRUTH


@pytest.mark.parametrize("name", ["log.csv", "LOG.TSV", "log.csv.gz", "log.parquet"])
@pytest.mark.parametrize("command", ["balance", "diff --add d", "failures", "distribute", "get"])
def test_a_table_with_no_key_column_lists_its_columns(command, name, run):
    with pa.output_stream(name) as file:
        file.write(("My log, today\n" + LOG.replace(",", "\t" if "TSV" in name else ",")).encode())
    save_parquet()
    error = run(f"{command} --count 12 --keys {name}", status=1)
    assert "--key-column. Its columns are 'time', 'user', 'bytes'" in error


def test_every_subcommand_reads_a_table_as_it_reads_lines(run):
    sizes = dict(zip(USERS, SIZES, strict=True))
    save("log.tsv", "".join(f"{user}\t{size}\n" for user, size in sizes.items()))
    save("log.csv", log_text(sizes, sizes.values()))
    save_parquet(user=list(sizes), bytes=list(sizes.values()))
    commands = "get", "ordered", "slot", "distribute", "balance", "failures", "rebalance"
    for command in (*commands, "diff --add d --distinct", "diff --add d --copies"):
        command = f"{command} --count 3 --slots 256 --keys"
        expected = run(f"{command} log.tsv --sizes")
        for name in ("log.csv", "log.parquet"):
            assert run(f"{command} {name} --key-column user --size-column bytes") == expected


def test_a_key_is_the_cells_text_and_an_empty_cell_is_null(blocks, run):
    keys = ["007", "NA", "null", "1e3", "1.0", "a b", "é"] * 20
    save("log.csv", log_text([*keys, "", '""'], [1] * len(keys) + ["", 5]) + ",,\n")
    assert run("get --ring ring.json --keys log.csv --key-column user") == lines_of(RING, keys)
    report = json.loads(run(f"{BALANCE} log.csv --json"))
    assert (report["counted"], report["nulls"]) == (len(keys), 2)


def test_several_columns_make_one_key(run):
    tenants, users = [1, 2, None, 1], ["x", "y", "z", "x"]
    save("log.csv", "user,tenant\nx,1\ny,2\nz,\nx,1\n")
    save_parquet(tenant=tenants, user=users)
    for name in ("log.csv", "log.parquet"):
        options = f"--ring ring.json --keys {name} --key-column tenant --key-column user"
        assert run(f"balance {options}") == report_of(
            analysis.balance(RING, ["1:x", "2:y", None, "1:x"])
        )
        assert run(f"get {options} --join-with /") == lines_of(RING, ["1/x", "2/y", "1/x"])


IDS = [uuid.UUID(int=number * 3**70) for number in range(50)]


@pytest.mark.parametrize(
    ("make_column", "keys"),
    [
        (lambda: pa.array([id.bytes for id in IDS], pa.binary(16)).cast(pa.uuid()), IDS),
        (lambda: pa.array([-1, None, 2**62]), [-1, 2**62]),
        (lambda: pa.array(["x", "y", "x"]).dictionary_encode(), ["x", "y", "x"]),
        (lambda: pa.array([decimal.Decimal(10**20)]), [10**20]),
        (lambda: pa.array([datetime.date(2024, 2, 1)]), ["2024-02-01"]),
    ],
)
def test_parquet_types(make_column, keys, run):
    # With no Arrow schema in it, the file is as other engines write it.
    parquet.write_table(
        pa.table({"id": make_column()}), "log.parquet", store_schema=keys is not IDS
    )
    options = "--ring ring.json --keys log.parquet --key-column id"
    assert run(f"get {options}") == lines_of(RING, keys)
    loads = {
        row["member"]: row["load"]
        for row in json.loads(run(f"balance {options} --json"))["members"]
    }
    assert +Counter(loads) == Counter(map(RING.get, keys))


def test_binary_keys_are_hexadecimal_in_json(run):
    save_parquet(user=[b"\xff\0"], bytes=[1])
    assert json.loads(run(f"{BALANCE} log.parquet --json"))["hottest"][0]["key_hex"] == "ff00"


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"user": [1.5], "bytes": [1]}, "column 'user' of log.parquet holds double"),
        ({"user": ["x"], "bytes": [True]}, "column 'bytes' of log.parquet holds bool"),
        ({"user": ["x", "y"], "bytes": [1, -1]}, "data row 2 of log.parquet has the size '-1'"),
        ({"user": ["x"], "bytes": [float("nan")]}, "has the size 'nan'"),
        ({"user": ["x"]}, "no column 'bytes'. Its columns are 'user'"),
    ],
)
def test_a_bad_parquet_column(columns, message, run):
    save_parquet(**columns)
    assert message in run(f"{BALANCE} log.parquet", status=1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('1,x,"1,234"', "'1,234', whose mark may group thousands"),
        ("1,x,-1", "the size '-1'"),
        ("1,x,NaN", "the size 'NaN'"),
        ("1,x,inf", "the size 'inf'"),
        ("1,x,12 kB", "the size '12 kB'"),
        ("1, x,1", "(' x') has a space"),
        ("1,x\0,1", "NUL"),
        ("1,caf\udce9,1", "not UTF-8"),
        ("1,x,1\udce9", "not UTF-8"),
    ],
)
def test_a_bad_cell_is_named_with_its_row(row, message, blocks, run):
    save("log.csv", "Title\n" + in_middle(f"{row}\n").replace("\n7,", '\n\n"two\nlines",'))
    error = run(f"{BALANCE} log.csv", status=1)
    assert "data row 201 of log.csv " in error
    assert message in error


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,x,1,234", "4 cells, where the columns on line 2 need 3"),
        ("1,x", "2 cells"),
        ('1,"x,1', "closing quote"),
        ('1,x,"1', "closing quote"),
        ('"1,x,1\n2,y,2\n"3,z,3', "closing quote"),
    ],
)
def test_a_bad_row_is_quoted(rows, message, blocks, run):
    save("log.csv", "Title\n" + in_middle(f"{rows}\n"))
    error = run(f"{BALANCE} log.csv", status=1)
    assert f"the row {rows.splitlines()[0]!r} of log.csv " in error
    assert message in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nuser,bytes,user\nx,1,y\n", "log.csv names columns 1 and 3 'user'"),
        ("User,bytes,USER\nx,1,y\n", "names columns 1 and 3"),
        ("id;size\nx;1\n", "no column 'user'. Its columns are 'id', 'size'"),
        ("user;bytes\nx;1.234\n", "--decimal"),
        ("user\tbytes\nx\t1.234\ny\t567\n", "--decimal"),
        ("user\tbytes\nx\t2.5\ny\t1.000.000\n", "pass --decimal ,"),
        ("user,bytes\n7.0,1\n,1\n12.0,1\n", "'7.0' of log.csv seems to be an id saved as a float"),
        ("user,bytes\n7,1\n1.23457E+15,1\n", "a long id that was rounded"),
        ('bytes,user\n1,x\n2,"y\n', """the row '2,"y' of log.csv has a quoted cell"""),
        ('user\tbytes\n"a" b\t1\n', "--no-quotes"),
        ("user,bytes\n", "no traffic"),
        ("\n", "is empty"),
        (LOG.encode("utf-16").decode(errors="surrogateescape"), "not UTF-8"),
        (LOG.encode("utf-16-le").decode(), "not UTF-8"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_an_ambiguous_table(text, message, run):
    save("log.csv", text)
    assert message in run(f"{BALANCE} log.csv", status=1)


@pytest.mark.parametrize(
    ("text", "option", "key", "size"),
    [
        ("user;bytes\nx;1.234\n", "--decimal ,", "x", 1234),
        ("user;bytes\nx;1.234\n", "--decimal .", "x", 1.234),
        ('user,bytes\nx,"1,234"\n', "--decimal .", "x", 1234),
        ("user;bytes\nx;1.234\nx;0,5\n", "", "x", 1234.5),
        ("user,bytes\nx,1.234\n", "", "x", 1.234),
        ("user\tbytes\nx\t1.250\nx\t0.250\n", "", "x", 1.5),
        ("user,bytes\n x ,1\n", "--trim", "x", 1),
        ("user,bytes\n x ,1\n", "--verbatim", " x ", 1),
        ('user\tbytes\n"a" b\t1\n', "--no-quotes", '"a" b', 1),
        ("Shard Id,user,bytes\n1,x,1\n", "--key-column shard_id", "x:1", 1),
        ("User,user,bytes\nx,y,1\n", "", "y", 1),
        ("user,bytes\n7.0,1\n", "--verbatim", "7.0", 1),
        ('user\tbytes\n"a"\t1\t\n', "--no-quotes", '"a"', 1),
        ("user,bytes\nall,1\n", "", "all", 1),
    ],
)
def test_the_ways_out(text, option, key, size, run):
    save("log.csv", text)
    [hottest] = json.loads(run(f"{BALANCE} log.csv --json {option}"))["hottest"]
    assert (hottest["key"], hottest["load"]) == (key, size)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(*[st.text('ab,"\n\r é', max_size=6)] * 2), max_size=30),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(20, 60),
)
def test_blocks_are_cut_only_between_rows(run, monkeypatch, rows, quoting, block_size):
    monkeypatch.setattr(_tables, "BLOCK_SIZE", block_size)
    text = io.StringIO(newline="")
    csv.writer(text, quoting=quoting).writerows((f"k{key}", note) for key, note in rows)
    save("log.csv", "key,note\r\n" + text.getvalue())
    printed = run("get --count 2 --keys log.csv --key-column key --verbatim --json")
    assert [json.loads(line)["key"] for line in printed.splitlines()] == [
        f"k{key}" for key, _ in rows
    ]


def test_a_row_that_never_ends_is_refused(run, monkeypatch):
    monkeypatch.setattr(_tables, "BLOCK_SIZE", 200)
    monkeypatch.setattr(_csv, "LONGEST_LINE", 1000)
    save("log.csv", in_middle('"'))
    assert "200,user:" in run(f"{BALANCE} log.csv", status=1)


def test_a_row_longer_than_a_block(run):
    save("log.csv", LOG.replace("\n7,", f'\n"{"long" * 700_000}\n{"cell" * 700_000}",'))
    assert run(f"{BALANCE} log.csv") == TRUTH


def test_memory_does_not_grow_with_the_rows(run, monkeypatch):
    monkeypatch.setattr(_tables, "BLOCK_SIZE", 1 << 14)

    def memory(repeats):
        save("log.csv", LOG + LOG.partition("\n")[2] * repeats)
        return peak_memory(lambda: run(f"{BALANCE} log.csv"))

    assert memory(100) * 1.2 > memory(1000)


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_progress(name, run, monkeypatch, capfd):
    save("log.csv", LOG)
    save_parquet()
    monkeypatch.setattr(progress_bar, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    main(f"{BALANCE} {name}".split())
    out, err = capfd.readouterr()
    assert out == TRUTH
    assert err.startswith("\r[")


def test_keys_that_only_resemble_floats(run):
    keys = ["1.0", "1.1", "2.0", "1e10", "10.0.0.0"]
    save("log.csv", "\n".join(["version", *keys]))
    assert run("get --ring ring.json --keys log.csv --key-column version") == lines_of(RING, keys)


def test_parquet_named_after_its_codec(run):
    table = pa.table({"user": USERS, "bytes": SIZES})
    parquet.write_table(table, "log.parquet.gz", compression="gzip")
    assert run(f"{BALANCE} log.parquet.gz") == TRUTH


def test_several_files_after_one_option(run):
    save("monday.csv", log_text(USERS[:100], SIZES[:100]))
    save("tuesday.csv", log_text(USERS[100:], SIZES[100:]))
    assert run(f"{BALANCE} monday.csv tuesday.csv") == TRUTH


def test_a_folder_lists_its_columns(run):
    Path("logs").mkdir()
    save_parquet("logs/part.parquet")
    assert "'time', 'user', 'bytes'" in run("balance --count 2 --keys logs", status=1)


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/0"])
def test_a_folder_that_keeps_old_versions_is_refused(log, run):
    Path("logs", log).parent.mkdir(parents=True)
    Path("logs", log).touch()
    save_parquet("logs/part.parquet")
    Path("logs/day=1").mkdir()
    save_parquet("logs/day=1/part.parquet")
    Path("linked").symlink_to("logs/day=1")
    for folder in ("logs", "logs/day=1", "linked"):
        assert "deleted or rewritten" in run(f"{BALANCE} {folder}", status=1)


def test_line_breaks_in_cells_need_no_tidying(blocks, run, monkeypatch):
    monkeypatch.delattr(_csv, "_data_rows")
    save("log.csv", LOG.replace("\n7,", '\n"two ""short""\r\nlines",'))
    assert run(f"{BALANCE} log.csv") == TRUTH
