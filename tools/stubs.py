"""Prints python/tenon/_core.pyi, from the module that was built."""

import importlib
import re
import subprocess
from pathlib import Path

from nanobind.stubgen import StubGen

HEADER = """# tools/dev docs generates this file.
# Tensors compare elementwise and have no hash, as arrays do.
# mypy: disable-error-code="override, assignment, misc"
import builtins
from numpy.typing import NDArray
from tenon.typing import DTypeLike, Integers, Number, Output, TensorLike
"""
REWRITES = {
    # The module has a dtype called bool, and Tensor a method called numpy.
    r"(: |-> |\| |\[)bool\b": r"\1builtins.bool",
    r"numpy\.typing\.NDArray": "NDArray",
    r"\btenon\.(?=Tensor|DType)": "",
    # nanobind leaves these two open.
    r"os\.PathLike\b": "os.PathLike[str]",
    r"(\*\w+)(?=[,)])": r"\1: TensorLike",
}


def stubs() -> str:
    module = importlib.import_module("tenon._core")
    generator = StubGen(module, include_private=True, quiet=True)
    generator.put(module)
    text: str = generator.get()
    for pattern, replacement in REWRITES.items():
        text = re.sub(pattern, replacement, text)
    return f"{HEADER}{text}\n__version__: str\n"


def tidied(text: str) -> str:
    for action in (["check", "--fix", "--select", "I,F401,UP"], ["format"]):
        command = ["ruff", *action, "--quiet", "--stdin-filename", "python/tenon/_core.pyi"]
        text = subprocess.check_output(
            command, input=text, text=True, cwd=Path(__file__).parent.parent
        )
    return text


if __name__ == "__main__":
    print(tidied(stubs()), end="")
