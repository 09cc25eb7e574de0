"""Each engine's way to make a call of an operation, and to show a sample of its result."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ops.catalogue import DECOMPOSITION, Operation
from ops.everyday import EVERYDAY
from ops.operands import STORED, Array

Call = Callable[[], Any]
DTYPE_NAMES = {stored: name for name, stored in STORED.items()} | {"uint8": "u8"}
TOP = 10
SAMPLES = 64


@dataclass
class Result:
    nbytes: int
    # Elements at even distances, in row-major order.
    sample: Array


def places(count: int) -> Array:
    return np.arange(SAMPLES) * (count - 1) // (SAMPLES - 1)


class Tenon:
    """Calls go through ctypes, so that tenon pays for Python as the peers do."""

    version = ""

    def __init__(self, threads: int, library: str) -> None:
        self.library = ctypes.CDLL(library)
        self.library.use_threads(threads)
        self.library.sample.restype = ctypes.c_int64

    def prepare(self, operation: Operation, operands: list[Array]) -> Call:
        axis = -1 if operation.axis is None else operation.axis
        self.library.choose(operation.function.encode(), axis, operation.text.encode())
        for array in operands:
            strides = [stride // array.itemsize for stride in array.strides]
            sizes = (ctypes.c_int64 * (2 * array.ndim))(*array.shape, *strides)
            dtype = DTYPE_NAMES[array.dtype.name].encode()
            self.library.add_operand(dtype, ctypes.c_void_p(array.ctypes.data), array.ndim, sizes)
        self.operands = operands
        call: Call = self.library.call
        return call

    def result(self, _: Any) -> Result:
        sample = np.empty(SAMPLES, np.complex128)
        return Result(self.library.sample(ctypes.c_void_p(sample.ctypes.data), SAMPLES), sample)


def numpy_topk(x: Array, axis: int) -> Array:
    indices = np.argpartition(x, -TOP, axis)[:, -TOP:]
    order = np.argsort(np.take_along_axis(x, indices, axis), axis)[:, ::-1]
    return np.take_along_axis(x, np.take_along_axis(indices, order, axis), axis)


def decomposition(xp: Any, function: str, operands: list[Any]) -> Call:
    """It computes all the results, and gives one that is unique."""
    call = partial(getattr(xp.linalg, function), *operands)
    special: dict[str, Call] = {
        "slogdet": lambda: call()[1],
        "qr": lambda: call()[1],
        "svd": lambda: call(full_matrices=False)[1],
        "eigh": lambda: call()[0],
        "eig": lambda: xp.amax(abs(call()[0]), -1),
        "lstsq": lambda: call()[0],
    }
    return special.get(function, call)


class NumPy:
    """Its BLAS takes the count of threads from the environment. It gives row-major results."""

    version = np.__version__

    def prepare(self, operation: Operation, operands: list[Array]) -> Call | None:
        x, axis, text = operands[0], operation.axis, operation.text
        if "bf16" in [DTYPE_NAMES[operands[-1].dtype.name], text]:
            return None
        if operation.family == DECOMPOSITION:
            return decomposition(np, operation.function, operands)
        if each := EVERYDAY.get(operation.function):
            return partial(each.numpy, np, *operands) if each.numpy else None
        random = np.random.default_rng(1)
        draws = x.dtype in [np.float32, np.float64]
        special: dict[str, Call | None] = {
            "convert": partial(x.astype, STORED.get(text, ""), order="C"),
            "copy": x.copy,
            "sum": partial(x.sum, axis),
            "cumsum": partial(x.cumsum, axis or 0),
            "softmax": None,
            "rsqrt": None,
            "erf": None,
            "concat": partial(np.concatenate, operands, axis),
            "argsort": partial(np.argsort, x, axis, "stable"),
            "topk": partial(numpy_topk, x, axis or 0),
            "einsum": partial(np.einsum, text, *operands, optimize=True),
            "fft": partial(np.fft.fft, x, axis=axis or 0),
            "rfft": partial(np.fft.rfft, x, axis=axis or 0),
            "uniform": partial(random.random, x.shape, x.dtype) if draws else None,
            "normal": partial(random.standard_normal, x.shape, x.dtype) if draws else None,
            "integers": partial(random.integers, 0, 100, x.shape, x.dtype),
            "bernoulli": lambda: random.random(x.shape, np.float32) < 0.3,
        }
        # Its own products of bytes wrap, and without BLAS it takes minutes over large ones.
        if operation.function in ["matmul", "einsum"] and x.dtype in [np.int8, np.float16]:
            return None
        if operation.function in special:
            return special[operation.function]
        along = {} if axis is None else {"axis": axis}
        function = getattr(np, operation.function)
        if isinstance(function, np.ufunc):
            return partial(function, *operands, order="C")
        return partial(function, *operands, **along)

    def result(self, value: Any) -> Result:
        array = np.asarray(value)
        sample = array.flat[places(array.size)]
        if sample.dtype == STORED["bf16"]:
            sample = (sample.astype(np.uint32) << 16).view(np.float32)
        return Result(array.nbytes, sample.astype(np.complex128))


class PyTorch:
    def __init__(self, threads: int) -> None:
        import torch

        self.torch = torch
        self.version = torch.__version__
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)

    def dtype(self, name: str) -> Any:
        return self.torch.bfloat16 if name == "bf16" else getattr(self.torch, STORED[name])

    def prepare(self, operation: Operation, arrays: list[Array]) -> Call | None:
        torch, axis, text = self.torch, operation.axis, operation.text
        operands = [torch.from_numpy(a).view(self.dtype(DTYPE_NAMES[a.dtype.name])) for a in arrays]
        if operation.family == DECOMPOSITION:
            return decomposition(torch, operation.function, operands)
        if each := EVERYDAY.get(operation.function):
            return partial(each.torch, torch, *operands) if each.torch else None
        x, last = operands[0], operands[-1]
        is_byte_matrix = x.dtype == torch.int8
        special: dict[str, Call] = {
            "equal": partial(torch.eq, *operands),
            "convert": partial(
                x.to,
                self.dtype(text if text in STORED else "f32"),
                memory_format=torch.contiguous_format,
            ),
            "copy": partial(x.clone, memory_format=torch.contiguous_format),
            "sum": partial(torch.sum, x, axis),
            "max": x.max if axis is None else partial(torch.amax, x, axis),
            "concat": partial(torch.cat, operands, axis),
            "take": partial(torch.index_select, x, axis, last),
            "take_along_axis": partial(torch.gather, x, axis, last),
            "sort": lambda: torch.sort(x, axis).values,
            "argsort": partial(torch.argsort, x, dim=axis, stable=True),
            "topk": lambda: torch.topk(x, TOP, axis).values,
            "matmul": self.byte_product(x, last) if is_byte_matrix else partial(x.matmul, last),
            "einsum": partial(torch.einsum, text, *operands),
            "fft": partial(torch.fft.fft, x, dim=axis),
            "rfft": partial(torch.fft.rfft, x, dim=axis),
            "uniform": partial(torch.rand, x.shape, dtype=x.dtype),
            "normal": partial(torch.randn, x.shape, dtype=x.dtype),
            "integers": partial(torch.randint, 0, 100, x.shape, dtype=x.dtype),
            "bernoulli": lambda: torch.empty_like(x).bernoulli_(0.3),
        }
        if operation.function in special:
            return special[operation.function]
        along = [] if axis is None else [axis]
        call = partial(getattr(torch, operation.function), *operands, *along)
        if operation.family == "math" and not x.is_contiguous():
            return lambda: call(out=torch.empty(x.shape, dtype=x.dtype))
        return call

    def byte_product(self, left: Any, right: Any) -> Call:
        """Exact in i32, as tenon's is."""
        if left.ndim == 2:
            return partial(self.torch._int_mm, left, right)
        return lambda: left.int() @ right.int()

    def result(self, value: Any) -> Result:
        sample = value.resolve_conj().take(self.torch.from_numpy(places(value.numel())))
        return Result(value.nbytes, sample.to(self.torch.complex128).numpy())
