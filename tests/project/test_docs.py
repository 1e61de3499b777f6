"""Runs the examples in the README and the docs.

A page's fenced blocks run in order, in one process and one scratch folder. `python` blocks are
executed and `pycon` blocks are doctests. In a `console` block the shell runs each `$ ` line, which
a backslash continues, and it must succeed unless the output shown has the word "error". In output,
`...` matches anything and all runs of white space are alike. Each address such as
`redis-1.example:6379` is replaced by that of a real server, which the test starts.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
import textwrap
import types
from pathlib import Path
from random import Random

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A page that fails for want of one of these is skipped.
OPTIONAL = """
    aiohttp aiokafka dask django django_redis duckdb kafka matplotlib nanoarrow numpy pandas polars
    pyarrow pymemcache pyspark redis uhashring xxhash
"""
NOT_RUN = {"c", "sh", "text", "json", "yaml", "nginx"}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
FENCE = re.compile(r"^( *```+)(\S*)[^\n]*\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
REDIS_ADDRESS = re.compile(r"redis-\d+\.example:6379")


def run_python(code, page, line, namespace):
    exec(compile("\n" * line + code, page, "exec"), namespace)


def run_pycon(code, page, line, namespace):
    test = doctest.DocTestParser().get_doctest(code, {}, page, page, line)
    test.globs = namespace
    failed, tried = doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False)
    if failed or not tried:
        sys.exit(f"{page}:{line}: {failed} of {tried} examples failed")


def run_console(code, page, line, namespace):
    before, *parts = COMMAND.split(code)
    if before or not parts:
        sys.exit(f"{page}:{line}: a console block starts with '$ '")
    for command, shown in zip(parts[::2], parts[1::2], strict=True):
        done = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        matches = doctest.OutputChecker().check_output(shown, done.stdout, FLAGS)
        if not matches or (done.returncode and "error" not in shown.lower()):
            sys.exit(
                f"{page}:{line}: $ {command}\nExpected:\n{shown}"
                f"Got, with exit status {done.returncode}:\n{done.stdout}"
            )


RUNNERS = {"python": run_python, "pycon": run_pycon, "console": run_console}


def run_blocks(page):
    text = Path(page).read_text("utf-8")
    # A real module, so that what the examples define can be pickled.
    module = sys.modules["example"] = types.ModuleType("example")
    for block in FENCE.finditer(text):
        _, language, code = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        if language in RUNNERS:
            RUNNERS[language](textwrap.dedent(code), page, line, vars(module))
        elif language not in NOT_RUN:
            sys.exit(f"{page}:{line}: label the block as one of {sorted({*RUNNERS, *NOT_RUN})}")


def run_page(page, folder):
    """Run a page in a new process, where `python` and `mobius` mean this interpreter."""
    commands, scratch = folder / "bin", folder / "scratch"
    commands.mkdir()
    scratch.mkdir()
    for name, arguments in {"python": "", "mobius": "-m mobius"}.items():
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n'
        (commands / name).write_text(script)
        (commands / name).chmod(0o755)
    return subprocess.run(
        [sys.executable, __file__, page],
        cwd=scratch,
        env={**os.environ, "PATH": f"{commands}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )


def run_page_with_servers(page, folder):
    # Not at the top, since this file also runs as a script, which cannot see the other tests.
    from live.servers import Loopback, UnavailableError

    text = page.read_text("utf-8")
    if not (names := sorted(set(REDIS_ADDRESS.findall(text)))):
        return run_page(page, folder)
    try:
        with Loopback(Random(page.name)) as loopback:
            real = {name: loopback.redis().address.name for name in names}
            copy = folder / page.name
            copy.write_text(REDIS_ADDRESS.sub(lambda match: real[match[0]], text), "utf-8")
            return run_page(copy, folder)
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    done = run_page_with_servers(page, tmp_path)
    if done.returncode:
        for library in OPTIONAL.split():
            if library in done.stdout.lower():
                pytest.importorskip(library)
        pytest.fail(done.stdout, pytrace=False)


@pytest.mark.parametrize(
    ("language", "code", "complaint"),
    [
        ("python", "assert answer == 41", "AssertionError"),
        ("pycon", ">>> answer\n41", "1 of 1 examples failed"),
        ("console", "$ echo \\\n  42\n41", "exit status 0:\n42"),
        ("console", "$ python -c 'exit(3)'\n...", "exit status 3"),
        ("py", "answer", "label the block"),
    ],
)
def test_a_wrong_example_fails(language, code, complaint, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\nanswer = 42\n```\n\n```{language}\n{code}\n```\n")
    done = run_page(page, tmp_path)
    assert done.returncode
    assert complaint in done.stdout


if __name__ == "__main__":
    run_blocks(sys.argv[1])
