"""Help, and the errors of every subcommand."""

import typing

import pytest
from support import run_python

from mobius import Ring
from mobius.cli import main
from mobius.cli._parser import COMMANDS

from .shared import log_text, make_log


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_help_run(command, run, capfd, tmp_path):
    (tmp_path / "next.json").write_text(Ring(["a"]).to_json())
    (tmp_path / "requests.tsv").write_text("x\t1\n")
    (tmp_path / "trace.csv").write_text("0,x,1\n")
    (tmp_path / "log.csv").write_text(log_text(*make_log(500)))
    with pytest.raises(SystemExit):
        main([command, "--help"])
    examples = capfd.readouterr().out.partition("examples:")[2].split("  mobius ")[1:]
    assert len(examples) >= 2
    for example in examples:
        if "--plot" in example:
            pytest.importorskip("matplotlib")
        if "--key-column" in example:
            pytest.importorskip("pyarrow")
        assert run(example.partition("<")[0], b"key\n") or " -o " in example


@pytest.mark.parametrize(
    ("command", "stdin", "status", "message"),
    [
        ("", b"", 2, "required: COMMAND"),
        ("get --count 2 k --jsno k", b"", 2, "unrecognized arguments: --jsno"),
        ("balance --members a k", b"", 2, "unrecognized arguments: k"),
        ("get k", b"", 2, "--members"),
        ("get --members a=x k", b"", 2, "NAME=WEIGHT"),
        ("get --members a=-1 k", b"", 2, "0 or more"),
        ("get --members a,a k", b"", 1, "given twice"),
        ("get --members a=0,b=0 k", b"", 1, "no member can own"),
        ("new --members a --replace b=c", b"", 1, "--replace names 'b'"),
        ("new --members a,b --replace a=b", b"", 1, "'b' is a member already"),
        ("new --members a --replace a", b"", 2, "OLD=NEW"),
        ("get --members a --exclude a", b"", 1, "no member can own"),
        ("get --members a,c --exclude b k", b"", 1, "not a member"),
        ("get --members a --seed -1 k", b"", 1, "seed"),
        ("get --members a --layout x k", b"", 1, "choose from"),
        ("get --members a,b --scheme jump --probes 2 k", b"", 1, "has no --probes"),
        ("get --members 'a\tb,c' k", b"", 1, "use --json"),
        ("get --members a,b 'two\nlines'", b"", 1, "use --json"),
        ("get --members a \udcff", b"", 1, "not UTF-8"),
        ("get --ring ring.json --seed 1 k", b"", 1, "leave out --seed"),
        ("get --ring 'no\nsuch' k", b"", 1, r"no\nsuch: No such file"),
        ("get --ring keys.txt k", b"", 1, "keys.txt: the stored ring is damaged"),
        pytest.param(
            "get --members a", b"k\n" * 70_000 + b"\xe9\n", 1, "line 70001 of", id="latin"
        ),
        pytest.param("get --members a", b"k" * 2**25, 1, "over 16 MiB", id="endless"),
        ("ordered --members a --scheme jump", b"", 1, "Jump has no order"),
        ("new --members a --zone x=a --zone y=a", b"", 1, "two zones"),
        ("new --members a --zone x=b", b"", 1, "not a member"),
        ("balance --members a --sizes", b"", 2, "--keys"),
        ("balance --members a --keys -", b"\n", 1, "no traffic"),
        ("balance --members a --keys - --sizes", b"a\t1\n\nb\t1,500\n", 1, "line 3 of"),
        ("diff --members a", b"", 2, "name a change"),
        ("diff --members a --add a", b"", 1, "--set-weight"),
        ("diff --members a --remove b", b"", 1, "not a member"),
        ("diff --members a --add b --copies", b"", 2, "--keys"),
        ("diff --members a --add b --scheme jump --ranges", b"", 1, "--copies"),
        ("gte", b"", 2, "invalid choice"),
        ("get --members a b c key", b"", 2, "separate names with commas"),
        ("get --members=a b key", b"", 2, "put -- before the keys"),
        ("ordered --members a, b, c key", b"", 2, "separate names with commas"),
        ("slot --slots 256 --members a,b , c key", b"", 2, "separate names with commas"),
        ("distribute --members a=1 b=2 key", b"", 2, "separate names with commas"),
        ("get --members a,b,c --exclude a b key", b"", 2, "'b' after --exclude a"),
        ("get --members a,b,c --zone x=a b key", b"", 2, "'b' after --zone x=a"),
        ("balance --members a b c", b"", 2, "Separate names with commas"),
        ("balance --members 'a b c'", b"", 2, "separate names with commas"),
        ("diff --count 2 --add 1000001", b"", 2, "at most"),
        ("diff --count 2 --add x,x", b"", 1, "given twice in --add"),
        ("diff --count 2 --add x --distinct", b"", 2, "--keys"),
        ("diff --count 2 --add x --moved-slots", b"", 1, "two slot rings or slot maps"),
        ("new --members a,b --set-weight a", b"", 1, "write a=2"),
        ("new --members a,b --hash-tag x", b"", 1, "--hash-tag"),
        ("new --members a,b --weight-multiplier -1", b"", 1, "--weight-multiplier"),
        ("new --members hash_tag=0.5 --layout nginx", b"", 1, "weight of 'hash_tag'"),
        ("new --count 2 --layout nginx --seed 1", b"", 1, "has no --seed"),
        ("new --count 2 --layout integer", b"", 1, "needs --scheme"),
        ("new --count 2 --scheme ring --slots 256", b"", 1, "has no --slots"),
        ("new --count 3 --layout crc32 --slots 2", b"", 1, "--slots must be at least"),
        ("new --count 3 --layout crc32 --slots 16777217", b"", 1, "at most 16,777,216"),
        ("new --members a=2,b --layout python-memcached", b"", 1, "a=2,a,b"),
        ("new --ring map.json --add c", b"", 1, "split is --split N"),
        ("new --ring map.json --split 99999999", b"", 1, "at most"),
        ("new --ring ring.json --split 3", b"", 1, "needs --scheme slot-map"),
        ("rebalance --ring ring.json", b"", 1, "needs --scheme slot-map"),
        ("distribute --ring map.json a b", b"", 1, "SlotMap has no order"),
        ("get --ring map.json --exclude member-1 k", b"", 1, "--exclude needs one"),
        ("balance --ring map.json --replicas 2", b"", 1, "--scheme ring"),
        ("failures --ring map.json", b"", 1, "diff with --remove"),
        ("slot --ring ring.json k", b"", 1, "has no slots"),
        ("get --count 2 --scheme jump --layout integer", b"1\n\nid\n", 1, "key 'id'"),
        ("slot --count 2 --scheme slot-map --layout integer 1 2.0", b"", 1, "key '2.0'"),
        ("get --count 2 k --keys keys.txt", b"", 2, "in one way"),
        ("get --count 2 --key-column user k", b"", 2, "describes a file"),
        ("balance --count 2 --keys - --sizes --key-column user", b"", 2, "--size-column"),
        ("balance --count 2 --keys - --sizes", b"a\t1\nb\n", 1, "must be a key, a tab"),
        ("balance --count 2 --keys - --sizes", b"a\t1\nb \t2\n", 1, "--trim"),
        ("get --count 2 --encoding hex", b"", 2, "not an encoding"),
        ("get --count 2 --encoding ascii", b"\xe9", 1, "is not ascii"),
        ("distribute --count 2", b"", 1, "no keys"),
        ("distribute --count 2 a b a", b"", 1, "'a'"),
        ("distribute --count 2 'a\tb' c", b"", 1, "use --json"),
        ("recommend --count 100 --peak 1.0001", b"", 1, "out of reach"),
    ],
)
def test_an_error_is_one_line(command, stdin, status, message, run):
    assert message in run(command, stdin, status=status)


def test_the_help_lists_every_subcommand(capfd):
    with pytest.raises(SystemExit):
        main(["--help"])
    assert set(COMMANDS) < set(capfd.readouterr().out.partition("examples:")[0].split())


def test_type_hints_resolve():
    assert typing.get_type_hints(main)["return"] is int


def test_lines_need_no_pyarrow(tmp_path):
    (tmp_path / "log").write_text("é\t5\n", "utf-16")
    code = f"""
        sys.modules["pyarrow"] = None
        from mobius.cli import main
        path = {str(tmp_path / "log")!r}
        main(["balance", "--count=2", "--sizes", "--encoding=utf-16", "--keys", path])
    """
    assert "over 1 of your keys" in run_python(code)


def test_without_pyarrow_the_error_names_the_extra(tmp_path):
    (tmp_path / "log.csv").write_text("user\nx\n")
    code = f"""
        sys.modules["pyarrow"], sys.stderr = None, sys.stdout
        from mobius.cli import main
        main(["get", "--count=2", "--keys", {str(tmp_path / "log.csv")!r}, "--key-column=user"])
    """
    assert "mobius-ring[tables]" in run_python(code)
