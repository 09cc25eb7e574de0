"""Functions of tensors that run fused."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from tenon import _core

__all__ = ["compile"]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def viewed(argument: Any) -> Any:
    """NumPy's own operators could not be fused."""
    is_array = isinstance(argument, np.ndarray) and argument.dtype.kind in "biufc"
    return _core.asarray(argument) if is_array else argument


def compile(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A function that gives the same results, with its elementwise chains fused.

    A chain, with the views in it and a reduction after it, takes one pass and no whole temporary.
    `function` itself runs on every call, so it sees every change to what it captures. It gets
    tensors that view any arguments that are NumPy arrays.
    """
    fuser = _core._Fuser()

    @functools.wraps(function)
    def compiled(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        named = {name: viewed(value) for name, value in keywords.items()}
        call = functools.partial(function, *map(viewed, arguments), **named)
        return cast("Result", fuser.call(call))

    return compiled
