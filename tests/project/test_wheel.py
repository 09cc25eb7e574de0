"""The Python package, installed by pip into a new environment."""

import os
import sys

import pytest
from checkout import ROOT
from project.shell import DIGITS, commit_checkout, output_of

pytestmark = pytest.mark.slow

SCRIPT = """
import sys, numpy, tenon
session = tenon.InferenceSession(sys.argv[1])
print(session.run(None, {session.get_inputs()[0].name: numpy.load(sys.argv[2])})[0].argmax())
print(tenon.det([[1.0, 2.0], [0.0, 3.0]]).item())
"""


def install_and_run(folder, *requirements):
    output_of(sys.executable, "-m", "venv", folder)
    programs = folder / "bin"
    output_of(programs / "pip", "install", *requirements)
    bare = {"cwd": folder, "env": {"PATH": os.defpath}}
    assert output_of(programs / "python", "-c", SCRIPT, *DIGITS, **bare) == "7\n3.0\n"
    assert "the model runs" in output_of(programs / "tenon", "check", DIGITS[0], **bare)
    (module,) = folder.glob("lib/*/site-packages/tenon/_core.*.so")
    assert module.with_name("_core.pyi").stat().st_size > 0
    return module


def test_the_wheel_carries_its_libraries(tmp_path):
    output_of(ROOT / "tools" / "dev", "wheel")
    wheel = max(ROOT.glob("dist/tenon_tensor-*.whl"), key=lambda path: path.stat().st_mtime)
    libraries = output_of("ldd", install_and_run(tmp_path, wheel))
    assert "libblis" in libraries
    assert sys.prefix not in libraries and "not found" not in libraries


def test_pip_builds_it_from_git(tmp_path):
    quick = ["-Csetup-args=-Dsimd=host", "-Csetup-args=-Doptimization=0", "-Ccompile-args=-j2"]
    install_and_run(tmp_path / "venv", f"git+{commit_checkout(tmp_path / 'repository')}", *quick)
