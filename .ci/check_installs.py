"""Installs mobius in each way that a user can, in new environments, and routes keys with it."""

import os
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# From tests/schemes/vectors.md.
MAIN_JOB = """
import mobius
ring = mobius.Ring(["a", mobius.Member("b", weight=1.5)], weight_multiplier=2, seed=7)
assert ring.get_many(["", "user:1"]) == ["b", "a"]
assert ring.position("x" * 300) == 0x65AFA05E0F083A41
print(mobius.__file__)
"""


def run(*command, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    finished = subprocess.run(
        command,
        cwd=folder,
        env=environment | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout
    return finished.stdout


def check_contents(wheel, sdist):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    for ending in ("mobius/py.typed", "mobius/_native.pyi", "licenses/LICENSES/xxHash.txt"):
        assert any(name.endswith(ending) for name in names), f"the wheel lacks {ending}"
    for source in (ROOT / "mobius").rglob("*.py"):
        assert source.relative_to(ROOT).as_posix() in names, f"the wheel lacks {source}"
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if name.endswith((".so", ".pyc"))]


def new_environment(folder):
    venv.create(folder / "env", with_pip=True)
    return folder / "env/bin"


def check_routing(programs, *, folder, package_in):
    """Start Python and the command in `folder`. The package must come from under `package_in`."""
    imported = run(programs / "python", "-c", MAIN_JOB, folder=folder)
    assert Path(imported.strip()).is_relative_to(package_in), imported
    for command in ([programs / "mobius"], [programs / "python", "-m", "mobius"]):
        routed = run(*command, "get", "--members", "only", "key", folder=folder)
        assert routed == "key\tonly\n", routed


def check_without_xxhash(archive, folder):
    programs = new_environment(folder)
    # Searched before the system's folders, but after one that the build names.
    (folder / "xxhash.h").write_text("#error this machine has no xxhash.h\n")
    install = (programs / "pip", "install", "--verbose", "--no-cache-dir", archive)
    log = run(*install, folder=folder, C_INCLUDE_PATH=str(folder))
    assert "this machine has no xxhash.h" not in log, "the probe's error would alarm a user"
    assert archive.suffix == ".whl" or "pyarrow" in log, log
    assert "pyarrow" not in run(programs / "pip", "list", folder=folder)
    check_routing(programs, folder=folder, package_in=folder / "env")
    print(f"installed and ran {archive.name} without a system xxHash")


def check_clone(repository, folder):
    programs, clone = new_environment(folder), folder / "clone"
    run("git", "clone", repository, clone, folder=folder)
    pip_install = (programs / "pip", "install", "--verbose")

    # What a build of 0.1.0 leaves in the checkout. If installed, it would hide mobius/_native.py.
    built = f"build/lib.{sysconfig.get_platform()}-{sys.implementation.cache_tag}"
    (clone / built / "mobius").mkdir(parents=True)
    (clone / built / "mobius/_native.so").write_text("an old extension")

    log = run(*pip_install, ".", folder=clone)
    assert "pyarrow" not in log, "the build should use the system's xxHash"
    assert (clone / built / "mobius/__init__.py").exists(), "setuptools now builds elsewhere"
    check_routing(programs, folder=folder, package_in=folder / "env")
    check_routing(programs, folder=clone, package_in=clone)
    print("installed a clone, and ran it from outside and inside")

    run(*pip_install, "--editable", ".", folder=clone)
    check_routing(programs, folder=folder, package_in=clone)
    check_routing(programs, folder=clone, package_in=clone)
    assert not run("git", "status", "--porcelain", folder=clone), ".gitignore lacks a build product"
    print("installed the clone as editable, and ran it from outside and inside")


def main():
    dist = Path(sys.argv[1]).resolve()
    (wheel,), (sdist,) = dist.glob("*.whl"), dist.glob("*.tar.gz")
    check_contents(wheel, sdist)
    checks = [(check_without_xxhash, wheel), (check_without_xxhash, sdist), (check_clone, ROOT)]
    for check, source in checks:
        with tempfile.TemporaryDirectory() as scratch:
            check(source, Path(scratch).resolve())


if __name__ == "__main__":
    main()
