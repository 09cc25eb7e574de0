"""Gives the compiled functions signatures that `inspect` can read, and tensors their methods."""

import functools
import importlib
import inspect
import operator
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

# The functions that are methods too.
METHODS = (
    *("all", "any", "argmax", "argmin", "argsort", "clip", "conj", "cumprod", "cumsum"),
    *("diagonal", "dot", "max", "mean", "min", "nonzero", "prod", "ravel", "repeat", "round"),
    *("squeeze", "std", "sum", "swapaxes", "take", "trace", "var"),
)


class Function(functools.partial[Any]):
    """A compiled function. No Python runs on the way to it."""

    def __init__(self, compiled: Callable[..., Any]) -> None:
        self.__name__ = self.__qualname__ = compiled.__name__.removeprefix("_")
        self.__module__ = "tenon"

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return self.func.__doc__

    @functools.cached_property
    def __signature__(self) -> inspect.Signature:
        # nanobind writes the default of number N as a backslash and N.
        text, _, defaults = self.func.__nb_signature__[0]  # type: ignore[attr-defined]
        header = re.sub(r"\\=?(\d+)", r"defaults[\1]", text)
        scope = {"defaults": defaults}
        exec(f"from __future__ import annotations\n{header}: ...", scope)
        return inspect.signature(scope[self.func.__name__])

    def __repr__(self) -> str:
        return f"<function tenon.{self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.func.__qualname__,)


# One that binds to an instance: `complete` gives it a compiled `__get__`.
class Method(Function):
    __doc__ = Function.__dict__["__doc__"]


def named(name: str) -> Any:
    return operator.attrgetter(name)(importlib.import_module("tenon._core"))


def array_namespace(self: object, /, *, api_version: str | None = None) -> ModuleType:
    package = importlib.import_module("tenon")
    if api_version is not None and api_version not in package.array_api.VERSIONS:
        raise package.InvalidArgument(f"tenon does not follow the array API of {api_version!r}")
    return package


def to_device(self: object, device: str, /, *, stream: None = None) -> Any:
    if stream is not None:
        raise ValueError("the CPU has no streams")
    return named("asarray")(self, device=device)


def array_function(self: Any, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
    """NumPy's functions get arrays. They would otherwise call the methods of a tensor."""
    views = [np.asarray(each) if isinstance(each, type(self)) else each for each in arguments]
    named_views = {
        key: np.asarray(each) if isinstance(each, type(self)) else each
        for key, each in keywords.items()
    }
    return np.empty(0).__array_function__(function, (), tuple(views), named_views)


def complete(core: ModuleType) -> None:
    """The extension module calls this, once it has defined all else."""
    Method.__get__ = core._bind  # type: ignore[attr-defined]
    compiled = type(core.add)
    for name, value in vars(core).copy().items():
        if isinstance(value, compiled):
            setattr(core, name, Function(value))
    # Python calls operators through slots, which a wrapper would only slow down.
    method = type(vars(core.Tensor)["item"])
    for owner in (core.Tensor, core.Generator):
        for name, value in vars(owner).copy().items():
            if isinstance(value, method) and (not name.startswith("__") or name == "__dlpack__"):
                setattr(owner, name, Method(value))
    for name in METHODS:
        setattr(core.Tensor, name, Method(getattr(core, name).func))
    core.Tensor.__array_namespace__ = array_namespace
    core.Tensor.__array_function__ = array_function
    core.Tensor.to_device = to_device
