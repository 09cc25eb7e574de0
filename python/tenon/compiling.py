"""Functions of tensors that run fused."""

import functools
import gc
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from tenon import _core
from tenon.functions import Function

__all__ = ["compile"]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


# Of the objects that are searched for arrays.
MOST_OBJECTS = 200
OPAQUE = (_core.Tensor, Function, NoneType, ModuleType, float, int, str, type)
BUFFERS = (bytearray, memoryview)


def viewed(argument: Any) -> Any:
    """NumPy's own operators could not be fused. What tenon would have to convert stays as it is."""
    can_view = (
        type(argument) in (np.ndarray, np.memmap)
        and argument.dtype.char in "?bBhHiIlLqQefdFD"
        and argument.dtype.isnative
        and argument.flags.aligned
        and not any(stride % argument.itemsize for stride in argument.strides)
    )
    return _core.asarray(argument) if can_view else argument


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> frozenset[str]:
    inner = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return frozenset(code.co_names).union(*inner)


def may_reach_array(*roots: object) -> bool:
    """Whether they hold or name another library's array, which could share a tensor's memory."""
    seen: set[int] = set()
    waiting = list(roots)
    while waiting:
        each = waiting.pop()
        if isinstance(each, OPAQUE) or id(each) in seen:
            continue
        seen.add(id(each))
        is_array = hasattr(type(each), "__dlpack__") or isinstance(each, BUFFERS)
        if is_array or len(seen) + len(waiting) > MOST_OBJECTS:
            return True
        if isinstance(each, FunctionType):
            waiting += map(each.__globals__.get, names_in(each.__code__))
            waiting += [each.__closure__, each.__defaults__, each.__kwdefaults__]
        else:
            waiting += gc.get_referents(each)
    return False


def compile(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A function that gives the same results, with its elementwise chains fused.

    A chain, with the views in it and a reduction after it, takes one pass and no whole temporary.
    `function` itself runs on every call, so it sees every change to what it captures. It gets
    tensors that view any arguments that are NumPy arrays. If it captures or names an array of
    another library, calls on tensors that share memory with any array run at once, unfused.
    """
    fuser = _core._Fuser()

    @functools.wraps(function)
    def compiled(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        named = {name: viewed(value) for name, value in keywords.items()}
        call = functools.partial(function, *map(viewed, arguments), **named)
        has_foreign_access = may_reach_array(function, *call.args, *named.values())
        return cast("Result", fuser.call(call, has_foreign_access))

    return compiled
