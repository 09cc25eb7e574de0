"""Prints python/tenon/_core.pyi, from the module that was built."""

import importlib
import re
import subprocess
from pathlib import Path

from nanobind.stubgen import StubGen
from tenon.functions import METHODS, Function

HEADER = """# tools/dev docs generates this file.
# Tensors compare elementwise and have no hash, as arrays do.
# mypy: disable-error-code="override, assignment, misc"
import builtins
from numpy.typing import NDArray
from types import ModuleType
from tenon.typing import Device, DTypeLike, Integers, Number, Output, TensorLike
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


ARRAY_METHODS = """\
    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType: ...
    def to_device(self, device: Device, /, *, stream: None = None) -> Tensor: ...
"""


def methods_of(text: str) -> str:
    """Those that tenon.functions adds, from the functions that they are."""
    pattern = rf"^def ({'|'.join(METHODS)})\(\w+: TensorLike"
    found = re.findall(pattern + r"(.*?):(?: \.\.\.)?$", text, re.MULTILINE)
    return ARRAY_METHODS + "".join(f"    def {name}(self{rest}: ...\n" for name, rest in found)


def stubs() -> str:
    module = importlib.import_module("tenon._core")
    for name in [*METHODS, "__array_function__", "__array_namespace__", "to_device"]:
        delattr(module.Tensor, name)
    for owner in (module, module.Tensor, module.Generator):
        for name in vars(owner).copy():
            if isinstance(value := getattr(owner, name), Function):
                setattr(owner, name, value.func)
    generator = StubGen(module, include_private=True, quiet=True)
    generator.put(module)
    text: str = generator.get()
    for pattern, replacement in REWRITES.items():
        text = re.sub(pattern, replacement, text)
    text = text.replace("    def __len__(", methods_of(text) + "    def __len__(")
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
