"""The arrays that the operations are timed on. Every engine makes the same ones for itself."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# NumPy has no bf16, so its bits are kept in the one dtype that is not otherwise used.
STORED = {
    "f16": "float16",
    "bf16": "uint16",
    "f32": "float32",
    "f64": "float64",
    "i8": "int8",
    "i32": "int32",
    "i64": "int64",
    "bool": "bool",
    "c64": "complex64",
    "c128": "complex128",
}
NEAR = "in L2"
FAR = "beyond the cache"
# Of the largest operand or result.
BYTES = {NEAR: 2**18, FAR: 2**27}
COLUMNS = {NEAR: 256, FAR: 4096}


def itemsize(dtype: str) -> int:
    return np.dtype(STORED[dtype]).itemsize


def noise(dtype: str, count: int) -> Array:
    """Positive numbers, which every function takes."""
    random = np.random.default_rng(7)
    if dtype == "bool":
        return random.random(count) < 0.5
    if dtype.startswith("i"):
        return random.integers(1, 100 if dtype == "i8" else 2**30, count).astype(STORED[dtype])
    if dtype.startswith("c"):
        return random.uniform(0.125, 4, 2 * count).view(np.complex128).astype(STORED[dtype])
    values = random.uniform(0.125, 4, count)
    if dtype == "bf16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values.astype(STORED[dtype])


@functools.lru_cache(maxsize=3)
def pool(dtype: str, size: str) -> Array:
    """Room for one plain and one stepped operand."""
    count = 3 * max(BYTES[size], 2**20) // itemsize(dtype)
    return np.resize(noise(dtype, min(count, 2**22 + 1)), count)


@dataclass
class Maker:
    """Cuts one row's operands from the pool, each after the one before."""

    dtype: str
    layout: str
    size: str
    # The elements of an operand.
    count: int
    used: int = 0

    @property
    def is_far(self) -> bool:
        return self.size == FAR

    @property
    def shape(self) -> tuple[int, int]:
        columns = 3 if self.layout.startswith("short") else COLUMNS[self.size]
        return self.count // columns, columns

    def dense(self, *shape: int) -> Array:
        first = self.used
        self.used += math.prod(shape) + -math.prod(shape) % 64
        return pool(self.dtype, self.size)[first:][: math.prod(shape)].reshape(shape)

    def plain(self) -> Array:
        return self.dense(*self.shape)

    def other(self, dtype: str) -> Array:
        return Maker(dtype, self.layout, self.size, self.count).plain()

    def laid_out(self) -> Array:
        rows, columns = self.shape
        if self.layout == "transposed":
            return self.dense(columns, rows).T
        if self.layout == "stepped":
            return self.dense(rows, 2 * columns)[:, ::2]
        if self.layout == "short, with gaps":
            return self.dense(rows, 4)[:, :3]
        return self.plain()

    def partner(self) -> Array:
        """The second operand of an elementwise function."""
        rows, columns = self.shape
        if self.layout in ["broadcast", "short"]:
            return self.dense(columns)
        if self.layout in ["broadcast column", "short, by a column"]:
            return self.dense(rows, 1)
        return self.laid_out()

    def indices(self, limit: int, *shape: int) -> Array:
        drawn = np.random.default_rng(8).integers(0, limit, min(math.prod(shape), 2**22 + 1))
        return np.resize(drawn, shape)
