"""The values that an IOBinding takes and gives."""

import enum
import functools
import threading
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tenon import _core
from tenon._core import DType, Tensor
from tenon.errors import InvalidArgument, Unsupported
from tenon.typing import DTypeLike

__all__ = ["OrtValue"]

# A dtype, or its number in TensorProto.
ElementType = DTypeLike | int
STRING = 8


def check_device(device_type: str) -> None:
    if device_type != "cpu":
        raise Unsupported(f"tenon has only the device 'cpu', not {device_type!r}")


@functools.cache
def dtype_of(element_type: ElementType) -> DType:
    if isinstance(element_type, int):
        return _core._dtype_of_code(element_type)
    return _core.empty((0,), element_type).dtype


def is_text(content: object) -> bool:
    return isinstance(content, np.ndarray) and content.dtype.kind in "OUST"


class Room(enum.Enum):
    """What a run may do about a KV cache that extends a value."""

    # The caller made the value, so it is unlikely to be one.
    NONE = enum.auto()
    # A run made it, and the next may reserve room for what extends it.
    WANTED = enum.auto()
    # It lies in such memory, as the caches before and after it may. It is copied before it is seen.
    RESERVED = enum.auto()


class OrtValue:
    """A tensor, or another output of a run: an array of strings, a list, a dict or None."""

    def __init__(self, content: Any, *, room: Room = Room.NONE) -> None:
        self._content = content
        self._room = room
        # The first run that takes this lock may append to the tensor. It is never released.
        self._appending = threading.Lock()

    @classmethod
    def ortvalue_from_numpy(
        cls,
        numpy_obj: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> Self:
        """Shares the array's memory."""
        check_device(device_type)
        return cls(numpy_obj if is_text(numpy_obj) else _core.asarray(numpy_obj))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> Self:
        """Reads the array's bits as another dtype of the same size."""
        dtype = _core.empty((0,), dtype_of(onnx_element_type)).numpy().dtype
        return cls.ortvalue_from_numpy(data.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: ElementType,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> Self:
        """Holds zeros."""
        check_device(device_type)
        return cls(_core.zeros(tuple(shape), dtype_of(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Self:
        return cls(_core.asarray(data))

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, Tensor | np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list)

    def is_sparse_tensor(self) -> bool:
        return False

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        self._expect_tensor()
        return list(self._content.shape)

    def data_type(self) -> str:
        """As `NodeArg.type`, such as "tensor(float)"."""
        self._expect_tensor()
        return "tensor(string)" if is_text(self._content) else _core._type_name(self._content.dtype)

    def element_type(self) -> int:
        """The number of its dtype in TensorProto."""
        self._expect_tensor()
        return STRING if is_text(self._content) else _core._code_of(self._content.dtype)

    def tensor_size_in_bytes(self) -> int:
        self._expect_tensor()
        return int(self._content.nbytes)

    def numpy(self) -> NDArray[Any]:
        """A view of its elements."""
        return np.asarray(self._exposed())

    def data_ptr(self) -> int:
        return int(self.numpy().ctypes.data)

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        source, target = np.asarray(data), self.numpy()
        if (source.dtype, source.size) != (target.dtype, target.size):
            raise InvalidArgument(
                f"update_inplace: the value is {target.dtype}{list(target.shape)}, "
                f"but was given {source.dtype}{list(source.shape)}"
            )
        self._exposed()[...] = source.reshape(target.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._exposed().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._exposed().__dlpack_device__()

    def _expect_tensor(self) -> None:
        if not self.is_tensor():
            raise InvalidArgument(f"the value is a {type(self._content).__name__}, not a tensor")

    def _exposed(self) -> Any:
        """Its tensor, in memory that no other value of a run shares."""
        self._expect_tensor()
        if self._room is Room.RESERVED:
            self._content, self._room = _core.tensor(self._content), Room.WANTED
        return self._content

    def _take_room(self) -> bool:
        return self._room is not Room.NONE and self._appending.acquire(blocking=False)

    def _copy(self) -> Any:
        return np.array(self._content, order="C") if self.is_tensor() else self._content
