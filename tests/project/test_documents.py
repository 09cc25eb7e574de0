"""The samples in the README and docs/ compile, and the generated page is current.

The `cpp` blocks of a page make one program. Their `#include` lines go to the top. A block that
defines `main` stays at file scope. The others go in one function, each in a scope inside the one
before, so a block may use the names of earlier blocks or declare them again.
"""

import re
import subprocess
import sys

import pytest
from checkout import PROGRAM, ROOT
from project.compilers import DEFAULT, compile_text

BLOCK = re.compile(r"^ *```cpp\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^ *#include.*$", re.MULTILINE)
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


def program_of(page):
    text = page.read_text()
    includes, programs, fragments = [], [], []
    for block in BLOCK.finditer(text):
        includes += INCLUDE.findall(block[1])
        line = text.count("\n", 0, block.start(1)) + 1
        code = f'#line {line} "{page.name}"\n{INCLUDE.sub("", block[1])}'
        (programs if "int main(" in code else fragments).append(code)
    scopes = "".join("{\n" + code for code in fragments) + "}" * len(fragments)
    return "\n".join([*includes, "void samples() {", scopes, "}", *programs])


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_samples_compile(page, tmp_path):
    result = compile_text(DEFAULT, program_of(page), tmp_path)
    assert result.returncode == 0, result.stderr


def test_a_wrong_sample_is_reported_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```cpp\nint known = 1;\n```\n\n```cpp\nknown = unknown;\n```\n")
    result = compile_text(DEFAULT, program_of(page), tmp_path)
    assert re.findall(r"(page\.md:\d+):\d+: error", result.stderr) == ["page.md:6"]


def test_the_capability_page_is_current():
    generated = subprocess.check_output([PROGRAM, "caps", "--markdown"], text=True)
    assert (ROOT / "docs" / "capabilities.md").read_text() == generated, "run tools/dev docs"


def test_the_reference_is_current():
    generated = subprocess.check_output([sys.executable, ROOT / "tools/reference.py"], text=True)
    assert (ROOT / "docs" / "reference.md").read_text() == generated, "run tools/dev docs"


def test_the_numpy_page_names_only_what_exists():
    listed = (ROOT / "docs/numpy.md").read_text().split("## The same name")[1].split("##")[0]
    reference = (ROOT / "docs/reference.md").read_text()
    names = re.findall(r"`([a-z]\w+)`", listed)
    assert names
    assert [name for name in names if not re.search(rf"\b{name}\(", reference)] == []


def test_the_operator_page_is_current():
    generated = subprocess.check_output([PROGRAM, "caps", "--onnx", "--markdown"], text=True)
    assert (ROOT / "docs" / "operators.md").read_text() == generated, "run tools/dev docs"
