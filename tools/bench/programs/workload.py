"""A function of arrays, written once for every library, and the operands that it is timed on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from ops.operands import Array

# The functions of one library under NumPy's names, and one of its arrays.
Library = Any
Value = Any


class Noise:
    """Every engine draws the same operands for itself."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(5)

    def normal(self, *shape: int, dtype: str = "float64") -> Array:
        return self.random.normal(size=shape).astype(dtype)

    def uniform(self, low: float, high: float, *shape: int, dtype: str = "float64") -> Array:
        return self.random.uniform(low, high, shape).astype(dtype)


@dataclass(frozen=True)
class Workload:
    # It has the name of its twin in C++. Of several results, the first is compared.
    function: Callable[..., Value]
    # For a formula, they are squares of the side that is given.
    operands: Callable[[Noise, int], list[Array]]
    # The same formula for numexpr, if it can be had there.
    by_numexpr: Callable[..., Value] | None = None

    @property
    def name(self) -> str:
        return self.function.__name__
