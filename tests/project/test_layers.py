"""C includes and Python imports go in one direction, and CPython's private API is in one file."""

import ast
import graphlib
import re
import sys
from pathlib import Path, PurePosixPath

import pytest

CSRC = Path(__file__).parents[2] / "csrc"
PUBLIC_HEADER = "core/mobius.h"
PRIVATE_API = "binding/runtime/private_api.h"

# A folder may include these, and whatever they may include.
BUILDS_ON = {
    PUBLIC_HEADER: [],
    "core/util": [PUBLIC_HEADER],
    "core/hash": ["core/util"],
    "core/ring": ["core/hash"],
    "core/schemes": ["core/ring"],
    "core/layouts": ["core/schemes"],
    "core/work": ["core/ring"],
    "core/columns": ["core/ring"],
    "core/analysis": ["core/columns"],
    "core": ["core/layouts", "core/work", "core/analysis"],
    "binding/runtime": ["core"],
    "binding/convert": ["binding/runtime"],
    "binding/readers": ["binding/convert"],
    "binding/types": ["binding/readers"],
    "binding/functions": ["binding/types"],
    "binding": ["binding/functions"],
}

INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"(.+?)"|<((?:core/|binding/|Python\.h).*?)>)', re.M)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)


def layer_of(path):
    return path if path == PUBLIC_HEADER else str(PurePosixPath(path).parent)


def unit_of(path):
    """A .c file and its header are one unit, but everything builds on the public header."""
    return path if path == PUBLIC_HEADER else path[:-2]


def within_reach(layer):
    return {layer}.union(*map(within_reach, BUILDS_ON[layer]))


def faults_in(sources):
    """Yield a sentence for each broken rule. `sources` has each file's text by its path."""
    needs = {unit_of(path): set() for path in sources}
    for path, text in sources.items():
        code = COMMENT.sub("", text)
        if path != PRIVATE_API:
            for name in sorted(set(re.findall(r"\b_Py\w*", code))):
                yield f"{path} uses {name}, which belongs in {PRIVATE_API}"
        if layer_of(path) not in BUILDS_ON:
            yield f"{path} is in a new folder: add it to BUILDS_ON"
            continue
        for header in map("".join, INCLUDE.findall(code)):
            if header == "Python.h":
                if path.startswith("core/"):
                    yield f"{path} includes Python.h, but the core must build without Python"
            elif header not in sources:
                yield f"{path} includes {header}, which is not a path from csrc"
            elif layer_of(header) not in within_reach(layer_of(path)):
                yield f"{path} includes {header}, but its folder does not build on that one"
            elif unit_of(header) != unit_of(path):
                needs[unit_of(path)].add(unit_of(header))
    yield from circles_in(needs)


def circles_in(needs):
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        yield "these need each other in a circle: " + " -> ".join(reversed(error.args[1]))


def test_the_sources_keep_the_rules():
    paths = sorted(CSRC.rglob("*.[ch]"))
    sources = {path.relative_to(CSRC).as_posix(): path.read_text("utf-8") for path in paths}
    assert {PUBLIC_HEADER, PRIVATE_API} <= sources.keys()
    faults = list(faults_in(sources))
    assert not faults, "\n".join(faults)


SOUND_TREE = {
    PUBLIC_HEADER: "",
    PRIVATE_API: "#include <Python.h>\n#define look_up _PyType_Lookup",
    "core/mobius.c": '#include "core/layouts/registry.h"',
    "core/util/base.h": '#include "core/mobius.h"',
    "core/ring/table.h": '#include "core/util/base.h"',
    "core/ring/ring.h": '#include "core/ring/table.h"',
    "core/layouts/registry.h": '#include "core/ring/ring.h"',
}


@pytest.mark.parametrize(
    ("path", "line", "complaint"),
    [
        ("core/hash/md5.c", '#include "core/ring/ring.h"', "does not build on"),
        ("core/columns/new.c", "#include <core/layouts/registry.h>", "does not build on"),
        ("core/mobius.c", '#include "binding/runtime/private_api.h"', "does not build on"),
        ("core/mobius.h", '#include "core/util/base.h"', "does not build on"),
        ("core/ring/table.c", '#include "core/ring/ring.h"', "in a circle"),
        ("core/ring/ring.c", '#include "../layouts/registry.h"', "not a path from csrc"),
        ("core/ring/ring.c", "#include <Python.h>", "without Python"),
        ("core/extras/new.c", "", "new folder"),
        ("binding/module.c", "void *lookup = _PyType_Lookup;", "uses _PyType_Lookup"),
    ],
)
def test_a_broken_rule_is_reported(path, line, complaint):
    (fault,) = faults_in(SOUND_TREE | {path: line})
    assert complaint in fault


# Each part of the package may import from those before it. "" is mobius/__init__.py.
ROOMS = ["_native", "_util", "_keys", "_rings", "_work", "", "typing"]
ROOMS += ["analysis", "plot", "integrations", "cli", "__main__"]


def room_of(module):
    return [*module.split("."), ""][1]


def imports_in(tree, modules):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            whole = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else node.module for name in whole)


def faults_in_package(sources):
    """As `faults_in`, where `sources` has each module's text by its name."""
    needs = {}
    for module, text in sources.items():
        if room_of(module) not in ROOMS:
            yield f"{module} is in a new room: add it to ROOMS"
            continue
        tree, rank = ast.parse(text), ROOMS.index(room_of(module))
        needs[module] = {name for name in imports_in(tree, sources) if name in sources}
        for name in sorted(needs[module]):
            if ROOMS.index(room_of(name)) > rank:
                yield f"{module} imports {name}, but its room does not build on that one"
        functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
        for name in {name for function in functions for name in imports_in(function, sources)}:
            is_standard = name.partition(".")[0] in sys.stdlib_module_names
            if is_standard or (name in sources and rank < ROOMS.index("")):
                yield f"{module} imports {name} inside a function, which is unsafe across a fork"
    yield from circles_in(needs)


def test_the_package_keeps_the_rules():
    sources = {}
    for path in (CSRC.parent / "mobius").rglob("*.py"):
        module = ".".join(path.relative_to(CSRC.parent).with_suffix("").parts)
        sources[module.removesuffix(".__init__")] = path.read_text("utf-8")
    assert "mobius._rings.ring" in sources
    faults = list(faults_in_package(sources))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("module", "code", "complaint"),
    [
        ("mobius._keys.key", "from mobius._rings import base", "does not build on"),
        ("mobius._work.plans", "from mobius import Ring", "does not build on"),
        ("mobius._rings.base", "from mobius._rings.ring import Ring", "in a circle"),
        ("mobius._rings.base", "def store():\n import json", "inside a function"),
        ("mobius._extras", "", "new room"),
    ],
)
def test_a_broken_rule_of_the_package_is_reported(module, code, complaint):
    sound = {
        "mobius": "",
        "mobius._rings.base": "",
        "mobius._rings.ring": "import mobius._rings.base",
    }
    (fault,) = faults_in_package(sound | {module: code})
    assert complaint in fault
