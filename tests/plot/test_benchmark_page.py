"""Runs benchmarks/run.py on made-up cases, and checks the page that it writes."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("matplotlib")
if sys.platform != "linux":
    pytest.skip("the benchmarks need Linux", allow_module_level=True)

ROOT = Path(__file__).parents[2]
CASES = """
from pathlib import Path
from harness import Row

def by_class():
    yield Row("`A`: speed", 100, 2e-8, "peer", 9e-8)
    yield Row("`A`: skew", 100, 0.0, "peer", 0.25, unit="%")

def changing():
    yield Row("changing", 10, float(Path("seconds").read_text()), "peer", 2, floor=1.5)

def steady():
    yield Row("against ourselves", 10, 2, "our other call", 1)

SECTIONS = {"Classes": [by_class], "Others": [changing, steady]}
"""


def test_a_case_that_fails_or_misses_can_run_again_alone(tmp_path):
    for name in ["benchmarks/run.py", "benchmarks/page.py", "benchmarks/harness.py"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "benchmarks/cases.py").write_text(CASES)
    (tmp_path / "docs/images").mkdir(parents=True)
    page = Path(shutil.copy(ROOT / "docs/performance.md", tmp_path / "docs"))
    pages = [page, tmp_path / "benchmarks/results.md"]

    def run(*arguments):
        command = [sys.executable, "-X", "utf8", "benchmarks/run.py", "--write", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        return done.returncode, done.stdout, "".join(each.read_text("utf-8") for each in pages)

    status, shown, text = run()
    assert status == 1
    assert "cases.changing failed: FileNotFoundError" in shown
    assert "rows are missing: `cases.changing`" in text
    assert "| `A` | 20.0 ns | 0.0% |\n| peer | 90.0 ns | 25.0% |" in text
    assert (tmp_path / "docs/images/classes.png").exists()

    (tmp_path / "seconds").write_text("4")
    status, shown, text = run("--again")
    assert status == 0
    assert "against ourselves" not in shown
    assert "1 floors missed\n  cases.changing" in shown
    assert "rows are missing" not in text
    assert "| changing | 10 | peer | 0.50× |" in text
    assert "| changing | 10 | 4.0 s | peer | 2.0 s | 0.50× | 1.5× **missed** |" in text
    assert text.count("| against ourselves |") == 1

    (tmp_path / "seconds").write_text("1")
    text = run("changing")[2]
    assert "| changing | 10 | peer |" not in text
    assert "1 of the 1 floors hold" in text
    assert "## Method" in text
