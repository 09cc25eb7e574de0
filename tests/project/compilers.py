"""Compiles C++ text against the public headers, as a user's build would."""

import functools
import os
import shlex
import subprocess

from checkout import ROOT

PUBLIC_FOLDERS = [ROOT / "include", ROOT / "capabilities"]
DEFAULT = shlex.split(os.environ.get("CXX", "c++"))
CLANG = ["clang++"]


@functools.cache
def public_flags():
    flags = subprocess.check_output(["pkg-config", "--cflags", "fmt", "eigen3"], text=True).split()
    system_flags = [flag.replace("-I", "-isystem", 1) for flag in flags]
    return [*(f"-I{folder}" for folder in PUBLIC_FOLDERS), *system_flags]


def compile_text(compiler, text, folder, *flags):
    """Checks `text` without generating code. Later flags override earlier ones."""
    (folder / "unit.cpp").write_text(text)
    command = [*compiler, "-std=c++20", *public_flags(), *flags, "-fsyntax-only", "unit.cpp"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)
