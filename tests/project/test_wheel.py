"""The Python package, installed by pip into new environments."""

import os
import sys
import zipfile

import pytest
from checkout import ROOT
from project.shell import DIGITS, commit_checkout, output_of

pytestmark = pytest.mark.slow

SCRIPT = """
import sys, numpy, tenon
session = tenon.InferenceSession(sys.argv[1])
print(session.run(None, {session.get_inputs()[0].name: numpy.load(sys.argv[2])})[0].argmax())
print(tenon.det([[1.0, 2.0], [0.0, 3.0]]).item())
print(tenon.linalg.svdvals(tenon.asarray([[3.0, 0.0], [4.0, 0.0]])).max().item())
"""


def install_and_run(folder, *requirements, python=sys.executable):
    output_of(python, "-m", "venv", folder)
    programs = folder / "bin"
    output_of(programs / "pip", "install", *requirements)
    bare = {"cwd": folder, "env": {"PATH": os.defpath}}
    assert output_of(programs / "python", "-c", SCRIPT, *DIGITS, **bare) == "7\n3.0\n5.0\n"
    assert "the model runs" in output_of(programs / "tenon", "check", DIGITS[0], **bare)
    (module,) = folder.glob("lib/*/site-packages/tenon/_core.*.so")
    assert module.with_name("_core.pyi").stat().st_size > 0
    return module


@pytest.fixture(scope="module")
def wheels():
    output_of(ROOT / "tools" / "dev", "wheel")
    return {tag: next(ROOT.glob(f"dist/*-{tag}-manylinux_2_28_*.whl")) for tag in ("cp311", "abi3")}


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
def test_a_wheel_carries_its_libraries(wheels, version, tmp_path):
    description = tmp_path / "python.yml"
    description.write_text(f"channels: [conda-forge, nodefaults]\ndependencies: [python={version}]")
    prefix = output_of(ROOT / "tools" / "dev", "environment", description).strip()
    wheel = wheels["cp311" if version == "3.11" else "abi3"]
    module = install_and_run(tmp_path / "venv", wheel, python=f"{prefix}/bin/python")
    libraries = output_of("ldd", module)
    assert "libblis" in libraries
    assert sys.prefix not in libraries and "not found" not in libraries


def test_the_wheels_carry_licence_texts(wheels):
    for wheel in wheels.values():
        names = zipfile.ZipFile(wheel).namelist()
        licensed = {name.split("/")[2] for name in names if ".dist-info/licenses/" in name}
        assert {"blis", "fmt", "libgfortran5", "libhwy", "liblapack", "nanobind", "re2"} <= licensed


def test_pip_builds_it_from_git(tmp_path):
    quick = ["-Csetup-args=-Dsimd=host", "-Csetup-args=-Doptimization=0", "-Ccompile-args=-j2"]
    install_and_run(tmp_path / "venv", f"git+{commit_checkout(tmp_path / 'repository')}", *quick)
