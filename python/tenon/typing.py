"""What the functions take, for annotations."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias

import numpy as np

from tenon._core import Accumulator, DType


class SupportsDLPack(Protocol):
    """A tensor of tenon, NumPy, PyTorch or the like."""

    def __dlpack__(self) -> object: ...


Device: TypeAlias = Literal["cpu"]
Number: TypeAlias = complex | np.generic
TensorLike: TypeAlias = SupportsDLPack | Number | Sequence[Any]
DTypeLike: TypeAlias = DType | str | type | np.dtype[Any]
Integers: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Output: TypeAlias = SupportsDLPack | Accumulator
