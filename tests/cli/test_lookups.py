"""`get` and `ordered`, and keys that come one to a line."""

import json
import os
import subprocess
import sys

import pytest
from support import KEYS, every_kind, make, peak_memory, run_python

from mobius.cli import main

from .shared import MOBIUS, RING, lines_of


def test_get_takes_keys_as_arguments(run):
    assert run("get --members a,b=2,c user:1 é '' 42") == lines_of(RING, ["user:1", "é", "", 42])


@every_kind
def test_get_streams_as_the_library_places(kind, run, tmp_path):
    keys = [f"{key} {{é日本{key[-1]}}}\t\x0b\u2028" * 4 for key in KEYS] + ["x" * 200_000, "last"]
    (tmp_path / "ring.json").write_text(make(kind).to_json())
    assert run("get --ring ring.json --verbatim", "\n".join(keys).encode()) == lines_of(
        make(kind), keys
    )


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\n\n", "\n \t \n"])
def test_files_as_people_save_them(ending, run, tmp_path):
    keys = KEYS * 10
    saved = (ending.join(keys) + ending).encode("utf-8-sig")
    (tmp_path / "ring.json").write_bytes((RING.to_json() + ending).encode("utf-8-sig"))
    assert run("get --ring ring.json", saved) == lines_of(RING, keys)
    assert json.loads(run("balance --ring ring.json --keys - --json", saved))["counted"] == 20_000


def test_exclude_and_json(run):
    stdin = "\n".join(KEYS).encode()
    assert run("get --ring ring.json --exclude b", stdin) == lines_of(RING, KEYS, exclude=["b"])
    records = map(json.loads, run("get --ring ring.json --json", stdin).splitlines())
    assert list(records) == [{"key": key, "member": RING.get(key)} for key in KEYS]


def test_ordered(run):
    assert run("ordered --ring ring.json k").split() == ["k", *RING.ordered("k")]
    assert json.loads(run("ordered --ring ring.json -n 2 --json k"))["members"] == RING.ordered(
        "k", 2
    )
    zoned = run("ordered --members a,b,c --zone x=a,b --replicas 2", "\n".join(KEYS).encode())
    assert ["c" in line.split("\t") for line in zoned.splitlines()] == [True] * len(KEYS)


@pytest.mark.parametrize("command", ["get", "balance --keys -", "diff --add d --keys -"])
def test_memory_does_not_grow_with_the_keys(command, tmp_path, monkeypatch):
    def memory(count):
        (tmp_path / "keys").write_text("\n".join(map(str, range(10**6, 10**6 + count))))
        with open(tmp_path / "keys") as stdin, open(os.devnull, "w") as stdout:
            monkeypatch.setattr(sys, "stdin", stdin)
            monkeypatch.setattr(sys, "stdout", stdout)
            return peak_memory(lambda: main([*command.split(), "--count", "3"]))

    assert memory(80_000) * 1.2 > memory(400_000)


def start(*arguments):
    pipe = subprocess.PIPE
    return subprocess.Popen([*MOBIUS, *arguments], stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)


def test_get_answers_each_line_at_once_and_a_closed_pipe_is_quiet():
    with start("get", "--members", "a") as process:
        process.stdin.write(b"first\n")
        assert process.stdout.readline() == b"first\ta\n"
        process.stdout.close()
        process.stdin.write(b"second\n")
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_get_loads_no_analysis():
    code = """
        from mobius.cli import main
        main(["get", "--members", "a", "k"])
        print({"mobius.analysis", "numpy", "pyarrow"} & set(sys.modules))
    """
    assert run_python(code) == "k\ta\nset()"


def test_get_as_json_escapes_keys_and_names(run):
    expected = json.dumps({"key": 'é"\\\n', "member": 'a"\tb'})
    assert run("get --members 'a\"\tb=1' --json 'é\"\\\n'") == f"{expected}\n"


def test_joined_files_each_lose_their_byte_order_mark(run):
    joined = b"".join(text.encode("utf-8-sig") for text in ("a\n", "", "b\r\n", "c\ufeffd\n"))
    assert run("get --ring ring.json", joined) == lines_of(RING, ["a", "b", "c\ufeffd"])


def test_keys_may_stand_among_the_options(run):
    printed = run("get k1 --ring ring.json k2 --exclude b k3 -- -k4")
    assert printed == lines_of(RING, ["k1", "k2", "k3", "-k4"], exclude=["b"])


@pytest.mark.parametrize("key", ["k ", " k", "k\t", "k\xa0", "\u3000k"])
def test_a_stray_space_is_an_error_with_two_ways_out(key, run):
    keys = [*KEYS * 9, "in the\xa0middle", key, "last"]
    stdin = "\n".join(keys).encode()
    assert run("get --ring ring.json --verbatim", stdin) == lines_of(RING, keys)
    assert run("get --ring ring.json --trim", stdin) == lines_of(RING, [*keys[:-2], "k", "last"])
    assert "line 18002 of standard input has a space" in run("get --count 3", stdin, status=1)


@pytest.mark.parametrize("command", ["get", "balance --keys -", "failures --keys -", "distribute"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_no_mark_is_an_error(command, encoding, run):
    error = run(f"{command} --count 3", "a\nb\n".encode(encoding), status=1)
    assert "line 1 of" in error
    assert "UTF-16" in error


@pytest.mark.parametrize(("option", "line"), [("", b'"a ""b"""'), ("--sizes", b'"a ""b"""\t"5"')])
def test_a_key_in_quotes_is_an_error_with_two_ways_out(option, line, run):
    command = f"get --ring ring.json {option}"
    assert "line 2 of standard input has a key in quotes" in run(command, b"\n" + line, status=1)
    assert run(f"{command} --trim", line) == lines_of(RING, ['a "b"'])
    assert run(f"{command} --verbatim", line) == lines_of(RING, ['"a ""b"""'])


def test_an_empty_key_with_a_size_is_null(run):
    report = json.loads(run("balance --count 3 --keys - --sizes --json", b"a\t1\n\t2\n \t\n"))
    assert (report["counted"], report["nulls"]) == (1, 1)


def test_a_title_is_not_taken_for_a_key_with_no_size(run):
    command, stdin = "get --ring ring.json --sizes", b"Report\t\n\t\na\t1\n"
    assert "line 1 of standard input seems to be a title" in run(command, stdin, status=1)
    assert run(f"{command} --verbatim", stdin) == lines_of(RING, ["Report", "a"])


def test_a_nul_can_be_kept(run):
    assert run("get --ring ring.json --verbatim", b"a\0b") == lines_of(RING, ["a\0b"])


@pytest.mark.parametrize("command", ["get", "balance --keys -", "diff --add d --keys -"])
def test_sizes_without_the_option_are_an_error(command, run):
    stdin = b"a\tb\na\t100\n"
    error = run(f"{command} --count 3", stdin, status=1)
    assert "line 2 of" in error
    assert "--sizes" in error
    assert run(f"{command} --count 3 --verbatim", stdin)


def test_every_file_of_keys_is_read(run):
    assert run("get --ring ring.json --keys keys.txt --keys -", b"k") == lines_of(
        RING, [*KEYS, "k"]
    )
    assert run("get --ring ring.json --sizes", b"k\t5") == lines_of(RING, ["k"])


def test_one_member_can_still_have_keys(run):
    assert run("get --members a -- b c") == run("get b c --members a") == "b\ta\nc\ta\n"
