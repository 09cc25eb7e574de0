"""Putting tenon in the place of ONNX Runtime, for libraries that import that."""

import functools
import importlib.metadata
import importlib.util
import sys
import warnings
from collections.abc import Iterator, Mapping
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from tenon import _core, capi, environment

__all__ = ["replace_onnxruntime"]

NAME = "onnxruntime"
NATIVE = f"{NAME}.capi.onnxruntime_pybind11_state"


def replace_onnxruntime() -> None:
    """Makes `import onnxruntime` give tenon's interface, from now on in this process."""
    imported = sys.modules.get(NAME)
    if getattr(imported, "InferenceSession", None) is capi.InferenceSession:
        return
    if imported is not None:
        warnings.warn(
            "onnxruntime is already imported, and the modules that imported it keep it; "
            "call replace_onnxruntime first",
            stacklevel=2,
        )
    real = imported.__spec__ if imported is not None else importlib.util.find_spec(NAME)
    folders = list(real.submodule_search_locations or []) if real else []
    names = {name: value for name, value in vars(capi).items() if not name.startswith("__")}
    native = RealExtension([f"{folder}/capi" for folder in folders])
    root = install(NAME, names | {"__version__": environment.INTERFACE_VERSION}, folders)
    install(f"{NAME}.capi", {}, native.folders)
    for module in capi.MODULES:
        install(f"{NAME}.capi.{module}", names | {"__getattr__": native.attribute})
    if real is not None and real.origin is not None:
        root.__file__ = real.origin
        # The offline tools that were loaded are found through their new parent.
        for name, value in vars(imported or root).items():
            if isinstance(value, ModuleType) and name != "capi":
                setattr(root, name, value)
        return
    root.__file__ = capi.__file__
    install(f"{NAME}.transformers", {}, [])
    install(f"{NAME}.transformers.io_binding_helper", {"TypeHelper": TypeHelper})
    sys.meta_path.append(DistributionFinder())


def install(name: str, contents: Mapping[str, Any], folders: list[str] | None = None) -> ModuleType:
    """With folders it is a package, whose other modules load from those."""
    spec = ModuleSpec(name, None)
    spec.submodule_search_locations = folders
    module = ModuleType(name)
    vars(module).update(contents, __spec__=spec, __package__=spec.parent)
    if folders is not None:
        module.__path__ = folders
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


class RealExtension:
    """ONNX Runtime's compiled module. Its offline tools take quantizers and schemas from there."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = folders
        self._imported = sys.modules.get(NATIVE)

    def attribute(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(self._module, name):
            raise AttributeError(f"tenon's {NAME}.capi has no {name!r}")
        return getattr(self._module, name)

    @functools.cached_property
    def _module(self) -> ModuleType | None:
        spec = PathFinder.find_spec(NATIVE, self.folders)
        if self._imported is not None or spec is None or spec.loader is None:
            return self._imported
        # An extension module may enter itself under its name.
        ours = sys.modules.pop(NATIVE)
        try:
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        finally:
            sys.modules[NATIVE] = ours
        return module


class TypeHelper:
    """The part of the offline tools that optimum needs in order to run a model."""

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type[np.generic]:
        for dtype in (
            np.bool_,
            np.int8,
            np.uint8,
            np.int32,
            np.int64,
            np.half,
            np.single,
            np.double,
        ):
            if _core._type_name(dtype) == ort_type:
                return dtype
        raise ValueError(f"{ort_type} has no NumPy dtype")

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        torch = importlib.import_module("torch")
        if ort_type == "tensor(bfloat16)":
            return torch.bfloat16
        return getattr(torch, np.dtype(TypeHelper.ort_type_to_numpy_type(ort_type)).name)


class Distribution(importlib.metadata.Distribution):
    """Libraries take a package for missing if it has no metadata."""

    def read_text(self, filename: str) -> str | None:
        text = f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {environment.INTERFACE_VERSION}\n"
        return {"METADATA": text, "top_level.txt": NAME}.get(filename)

    def locate_file(self, path: Any) -> Path:
        return Path(__file__).parent / str(path)


class DistributionFinder(importlib.metadata.DistributionFinder):
    def find_spec(self, *arguments: Any, **options: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[Distribution]:
        if context is None or context.name in {None, NAME}:
            yield Distribution()
