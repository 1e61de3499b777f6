"""examples/place_keys.c, built on the core alone, gives the same owners as Python."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import mobius
from mobius._rings.layouts import all_layouts

ROOT = Path(__file__).parents[2]
XXHASH = Path(os.environ.get("MOBIUS_XXHASH_INCLUDE", "/usr/include"))
NAMES = [f"10.0.0.{number}:{11211 + number % 2}" for number in range(7)]
NUMBERS = [str(number**3) for number in range(500)]
TEXTS = ["", "naïve", "東京", "{tag}rest", "x" * 5000, *(f"user:{number}" for number in NUMBERS)]

# A SlotMap is made from a table, which the example does not take.
LAYOUTS = [layout for layout in all_layouts() if layout.family != "SlotMap"]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Return a function that links a program to the core, which is compiled once."""
    if not shutil.which("cc") or not (XXHASH / "xxhash.h").exists():
        pytest.skip("needs a C compiler and xxhash.h")
    folder = tmp_path_factory.mktemp("example")
    flags = ["-ffp-contract=off", f"-I{ROOT / 'csrc'}", f"-I{XXHASH}"]
    core = folder / "core.o"
    subprocess.run(["cc", *flags, "-r", *ROOT.glob("csrc/core/**/*.c"), "-o", core], check=True)

    def link(compiler, source, *more_flags):
        program = folder / source.stem
        command = [compiler, *flags, *more_flags, source, core, "-lm", "-o", program]
        subprocess.run(command, check=True)
        return program

    return link


@pytest.fixture(scope="module")
def place_keys(build):
    program = build("cc", ROOT / "examples/place_keys.c")

    def run(*arguments, keys=("key",)):
        lines = "".join(f"{key}\n" for key in keys)
        command = [program, *arguments]
        return subprocess.run(command, input=lines, capture_output=True, encoding="utf-8")

    return run


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: f"{layout.family}-{layout.name}")
def test_the_owners_are_the_same(place_keys, layout):
    keys = NUMBERS if layout.name == "integer" else TEXTS
    options = {} if layout.name == "xxh3" else {"layout": layout.name}
    owners = getattr(mobius, layout.family)(NAMES, **options).get_many(keys)
    assert set(owners) == set(NAMES)
    done = place_keys(layout.family, layout.name, *NAMES, keys=keys)
    assert done.stdout.splitlines() == [f"{k}\t{o}" for k, o in zip(keys, owners, strict=True)]


@pytest.mark.parametrize("layout", ["xxh3", "nginx", "twemproxy"])
def test_weights(place_keys, layout):
    owners = mobius.Ring({"a": 1, "b": 5, "c": 2, "d": 0}, layout=layout).get_many(TEXTS)
    done = place_keys("Ring", layout, "a", "b=5", "c=2", "d=0", keys=TEXTS)
    assert [line.split("\t")[1] for line in done.stdout.splitlines()] == owners


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("Ring", "usage"),
        ("Ring ngnix a", "no layout 'ngnix'"),
        ("Ring xxh3 a=heavy", "a weight must"),
    ],
)
def test_mistakes_are_reported(place_keys, arguments, complaint):
    done = place_keys(*arguments.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert complaint in done.stderr


def test_the_core_links_from_cpp(build, tmp_path):
    if not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    source = tmp_path / "empty.cpp"
    source.write_text("""
        #include <cstdio>
        #include "core/mobius.h"
        int main() {
            mb_ring *ring;
            mb_bytes owner;
            if (mb_open(nullptr, &ring, nullptr) != MB_OK) return 1;
            std::puts(mb_status_text(mb_get(ring, mb_bytes{}, &owner)));
            mb_close(ring);
        }
    """)
    program = build("c++", source, "-Wall", "-Wpedantic", "-Werror")
    assert subprocess.check_output([program], text=True) == "no member can own the key\n"


def test_it_needs_only_the_public_header():
    for path, own_headers in [("examples/place_keys.c", 1), ("csrc/core/mobius.h", 0)]:
        assert (ROOT / path).read_text("utf-8").count('#include "') == own_headers
