"""What stored pickles call. These names and their arguments stay as they are."""

from tenon._core import Tensor, tensor
from tenon.typing import DTypeLike, TensorLike


def tensor_v1(array: TensorLike, dtype: DTypeLike) -> Tensor:
    return tensor(array, dtype)
