"""Each library's way to make a call of a workload. An engine's process imports only its own."""

import ctypes
import importlib
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from ops.catalogue import Operation
from ops.engines import Call
from ops.operands import Array

from ops import engines
from programs.workload import Library, Workload


def under_numpys_names(module: Any, **own: Any) -> Library:
    thin_svd = partial(module.linalg.svd, full_matrices=False)
    library = ModuleType(module.__name__)
    vars(library).update(vars(module) | {"svd": thin_svd} | own)
    return library


class Engine:
    """`compiles` says whether the workload is a formula."""

    version = ""

    def prepare(self, workload: Workload, operands: list[Array], compiles: bool) -> Call | None:
        raise NotImplementedError

    def sample(self, value: Any) -> Array:
        return engines.NumPy().result(value[0] if isinstance(value, tuple) else value).sample


class TenonCpp(Engine):
    def __init__(self, threads: int, library: str) -> None:
        self.tenon = engines.Tenon(threads, library)

    def prepare(self, workload: Workload, operands: list[Array], compiles: bool) -> Call:
        return self.tenon.prepare(Operation("program", workload.name, ()), operands)

    def sample(self, value: Any) -> Array:
        return self.tenon.result(value).sample


class TenonPython(Engine):
    def __init__(self, threads: int) -> None:
        tenon = self.tenon = importlib.import_module("tenon")
        tenon.set_threads(threads)
        windows = partial(tenon.sliding_window_view, axis=0)
        self.xp = under_numpys_names(tenon, amax=tenon.max, windows=windows)

    def prepare(self, workload: Workload, operands: list[Array], compiles: bool) -> Call:
        function = self.tenon.compile(workload.function) if compiles else workload.function
        return partial(function, self.xp, *map(self.tenon.asarray, operands))


class NumPy(Engine):
    version = np.__version__

    def __init__(self) -> None:
        self.xp = under_numpys_names(
            np,
            erf=importlib.import_module("scipy.special").erf,
            rfft=np.fft.rfft,
            windows=np.lib.stride_tricks.sliding_window_view,
        )

    def prepare(self, workload: Workload, operands: list[Array], compiles: bool) -> Call:
        return partial(workload.function, self.xp, *operands)


class PyTorch(Engine):
    def __init__(self, threads: int, uses_compiler: bool) -> None:
        torch = self.torch = engines.PyTorch(threads).torch
        self.version = torch.__version__
        self.uses_compiler = uses_compiler
        self.xp = under_numpys_names(
            torch,
            astype=torch.Tensor.to,
            copy=torch.clone,
            rfft=torch.fft.rfft,
            windows=lambda signal, length: signal.unfold(0, length, 1),
        )

    def prepare(self, workload: Workload, operands: list[Array], compiles: bool) -> Call:
        tensors = map(self.torch.from_numpy, operands)
        if self.uses_compiler:
            return partial(
                self.torch.compile(workload.function, dynamic=False), self.torch, *tensors
            )
        return partial(workload.function, self.xp, *tensors)


class NumExpr(Engine):
    def __init__(self, threads: int) -> None:
        self.numexpr = importlib.import_module("numexpr")
        self.numexpr.set_num_threads(threads)
        self.version = self.numexpr.__version__

    def prepare(self, workload: Workload, operands: list[Array], compiles: bool) -> Call | None:
        return workload.by_numexpr and partial(
            workload.by_numexpr, self.numexpr.evaluate, *operands
        )


class Eigen(Engine):
    """It has one thread, and writes into memory that it has used before."""

    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(library)
        self.library.version.restype = ctypes.c_char_p
        self.version = self.library.version().decode()
        self.numpy = NumPy()

    def prepare(self, workload: Workload, operands: list[Array], compiles: bool) -> Call:
        like = self.numpy.prepare(workload, operands, compiles)()
        self.results = [np.zeros_like(x) for x in (like if isinstance(like, tuple) else [like])]
        self.arrays = [*operands, *self.results]
        pointers = (ctypes.c_void_p * len(self.arrays))(*(x.ctypes.data for x in self.arrays))
        return partial(getattr(self.library, workload.name), pointers, len(operands[0]))

    def sample(self, value: Any) -> Array:
        return super().sample(self.results[0])
