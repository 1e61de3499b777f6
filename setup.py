"""Builds the extension. Everything else is in pyproject.toml."""

import os
import re
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

sys.path.insert(0, str(Path(__file__).parent / "build_support"))
import xxhash_header

# Placement must not depend on fused multiply-add, so contraction is off.
GCC_FLAGS = ["-std=c11", "-O3", "-ffp-contract=off", "-fvisibility=hidden"]
MSVC_FLAGS = ["/std:c11", "/experimental:c11atomics", "/O2", "/fp:precise"]


class BuildExtension(build_ext):
    def build_extension(self, ext: Extension) -> None:
        ext.include_dirs = ["csrc", *xxhash_header.include_dirs()]
        is_msvc = self.compiler.compiler_type == "msvc"
        # Python's own flags ask for debugging symbols, which are seven eighths of the file.
        wants_symbols = self.debug or re.search(r"(^|\s)-g", os.environ.get("CFLAGS", ""))
        gcc_flags = GCC_FLAGS if wants_symbols else [*GCC_FLAGS, "-g0"]
        if sys.platform == "linux":  # calls into CPython then skip a jump
            gcc_flags = [*gcc_flags, "-fno-plt"]
        ext.extra_compile_args = MSVC_FLAGS if is_msvc else gcc_flags
        super().build_extension(ext)


class BuildPackage(build_py):
    """Removes what an earlier build left in build/, which setuptools would put in the wheel.

    After an upgrade in the same checkout, an old extension there would hide the new one.
    """

    def run(self) -> None:
        for built in list(Path(self.build_lib, "mobius").rglob("*")):
            if built.is_file() and not built.relative_to(self.build_lib).exists():
                built.unlink()
        super().run()


def c_files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").glob(pattern))


setup(
    ext_modules=[
        Extension(
            "_mobius",
            c_files("**/*.c"),
            depends=c_files("**/*.h"),
            define_macros=[("MB_OWN_HOST", None)],
        )
    ],
    cmdclass={"build_ext": BuildExtension, "build_py": BuildPackage},
)
