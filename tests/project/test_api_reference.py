"""docs/api.md names all that is public and nothing else, and the docs' links lead somewhere."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

import mobius

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)
NEEDS = {
    "mobius.plot": "matplotlib",
    "mobius.integrations.django_redis": "django_redis",
    "mobius.integrations.redis": "redis",
}


def prose_of(page):
    return FENCED.sub("", page.read_text("utf-8"))


def sections():
    _, *parts = re.split(r"^## `(.+)`$", prose_of(ROOT / "docs/api.md"), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def public_modules():
    package = Path(mobius.__file__).parent
    for path in package.rglob("*.py"):
        if re.search(r"^__all__ =", path.read_text("utf-8"), re.MULTILINE):
            parts = path.relative_to(package.parent).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if "._" not in name and name != "mobius.cli":  # whose interface is the command
                yield name


def public_objects(module_name):
    """Return everything that has each public name. The main module's methods count too."""
    if module_name in NEEDS:
        pytest.importorskip(NEEDS[module_name])
    module = importlib.import_module(module_name)
    found = {name: [getattr(module, name)] for name in module.__all__}
    for (each,) in list(found.values()) if module is mobius else ():
        if isinstance(each, type) and not issubclass(each, Exception):
            for name in dir(each):
                if not name.startswith("_"):
                    found.setdefault(name, []).append(getattr(each, name))
    return found


def spelt(function):
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    shown = str(inspect.Signature(plain)).replace(", /", "")
    return re.sub(r"<class 'mobius\.(\w+)'>", r"\1", shown)


def test_each_public_module_has_a_section():
    assert sorted(sections()) == sorted(public_modules())


@pytest.mark.parametrize("module_name", sections())
def test_a_section_has_every_public_name(module_name):
    named = set(re.findall(r"`(\w+)[`(]", sections()[module_name]))
    assert public_objects(module_name).keys() <= named


@pytest.mark.parametrize("module_name", sections())
def test_the_signatures_are_true(module_name):
    objects = public_objects(module_name)
    for name, shown in re.findall(r"`(\w+)(\([^`]*\))`", sections()[module_name]):
        if name in {"len", "iter", "hash", "HashClient", "count", "index"}:
            continue
        ast.parse(f"def {name}{shown}: ...")
        assert name in objects
        assert shown in {spelt(each) for each in objects[name]}, name


def anchors_in(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    readme = prose_of(ROOT / "README.md")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []
