"""The capability queries, the command, the stubs and the manual's samples."""

import os
import re
import subprocess
import sys

import pytest
import tenon
from checkout import BUILD, ROOT
from cli.program import tenon as program
from cli.program import tenon_json

ENVIRONMENT = os.environ | {"PYTHONPATH": str(BUILD / "python")}


def python(*arguments, **options):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, **options)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_the_rows_are_those_of_the_program(backend):
    listed = tenon_json("caps", "--backend", backend)["capabilities"]
    for row, fields in zip(tenon.capabilities(backend=backend), listed, strict=True):
        assert {key: getattr(row, key) and str(getattr(row, key)) for key in fields} == fields


def test_queries():
    assert tenon.capability("abs", "complex64").output == tenon.f32
    assert tenon.capability("convert", tenon.f32, tenon.i4).output == tenon.i4
    assert tenon.dtype_usage(tenon.i4)[0] == "storage"
    assert tenon.promote_types("u8", "i8") == tenon.i16
    assert tenon.cpu_info().simd_target in program("--version").stdout
    tenon.require("dot_general", tenon.f64, "accumulation")
    with pytest.raises(tenon.Unsupported, match="maximum"):
        tenon.require("maximum", tenon.c64)
    with pytest.raises(ValueError, match="did you mean dot_general"):
        tenon.capability("matmul", tenon.f32)


@pytest.mark.parametrize("arguments", [["--version"], ["caps", "--op", "abs"], ["check", "absent"]])
def test_the_command_is_the_program(arguments):
    ours, theirs = python("-m", "tenon", *arguments), program(*arguments, status=None)
    assert (ours.returncode, ours.stdout, ours.stderr) == (
        theirs.returncode,
        theirs.stdout,
        theirs.stderr,
    )


def test_the_stubs_are_current():
    generated = python(ROOT / "tools" / "stubs.py", check=True).stdout
    assert (ROOT / "python" / "tenon" / "_core.pyi").read_text() == generated, "run tools/dev docs"


def test_the_samples_run_and_have_the_right_types(tmp_path):
    pages = [(ROOT / name).read_text() for name in ("README.md", "docs/python.md")]
    samples = re.findall(r"^```python\n(.*?)^```$", "".join(pages), re.MULTILINE | re.DOTALL)
    assert samples
    (tmp_path / "samples.py").write_text("".join(samples))
    result = python(tmp_path / "samples.py", cwd=ROOT)
    assert result.returncode == 0, result.stderr
    (tmp_path / "wrong.py").write_text("import tenon\nsize: str = tenon.exp([1.0]).size\n")
    report = python("-m", "mypy", "--strict", "samples.py", "wrong.py", cwd=tmp_path).stdout
    assert re.findall(r"^(\S+): error", report, re.MULTILINE) == ["wrong.py:2"], report
