# tools/dev docs generates this file.
# Tensors compare elementwise and have no hash, as arrays do.
# mypy: disable-error-code="override, assignment, misc"
import builtins
import os
import pathlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, overload

from numpy.typing import NDArray

import tenon
import tenon.results
from tenon.typing import Device, DTypeLike, Integers, Number, Output, TensorLike

class DType:
    """The type of a tensor's elements, such as tenon.bf16."""

    @property
    def name(self) -> str: ...
    @property
    def bits(self) -> int: ...
    @property
    def kind(self) -> str: ...
    def __eq__(self, arg: object, /) -> builtins.bool: ...
    def __hash__(self) -> int: ...
    def __str__(self) -> str: ...
    def __repr__(self) -> str: ...
    def __reduce__(self) -> str: ...

bool: DType = ...

i8: DType = ...

int8: DType = ...

i16: DType = ...

int16: DType = ...

i32: DType = ...

int32: DType = ...

i64: DType = ...

int64: DType = ...

u8: DType = ...

uint8: DType = ...

u16: DType = ...

uint16: DType = ...

u32: DType = ...

uint32: DType = ...

u64: DType = ...

uint64: DType = ...

f16: DType = ...

float16: DType = ...

bf16: DType = ...

bfloat16: DType = ...

f32: DType = ...

float32: DType = ...

f64: DType = ...

float64: DType = ...

c64: DType = ...

complex64: DType = ...

c128: DType = ...

complex128: DType = ...

bool32: DType = ...

f8e4m3fn: DType = ...

float8_e4m3fn: DType = ...

f8e4m3fnuz: DType = ...

float8_e4m3fnuz: DType = ...

f8e5m2: DType = ...

float8_e5m2: DType = ...

f8e5m2fnuz: DType = ...

float8_e5m2fnuz: DType = ...

f8e8m0: DType = ...

float8_e8m0fnu: DType = ...

f4e2m1: DType = ...

float4_e2m1fn: DType = ...

i4: DType = ...

int4: DType = ...

u4: DType = ...

uint4: DType = ...

i2: DType = ...

int2: DType = ...

u2: DType = ...

uint2: DType = ...

f6e2m3: DType = ...

float6_e2m3fn: DType = ...

f6e3m2: DType = ...

float6_e3m2fn: DType = ...

def promote_types(first: DTypeLike, second: DTypeLike) -> DType | None: ...

class FloatInfo:
    @property
    def dtype(self) -> DType: ...
    @property
    def bits(self) -> int: ...
    @property
    def eps(self) -> float: ...
    @property
    def min(self) -> float: ...
    @property
    def max(self) -> float: ...
    @property
    def smallest_normal(self) -> float: ...
    @property
    def tiny(self) -> float: ...
    @property
    def smallest_subnormal(self) -> float: ...
    def __repr__(self) -> str: ...

class IntegerInfo:
    @property
    def dtype(self) -> DType: ...
    @property
    def bits(self) -> int: ...
    @property
    def min(self) -> int: ...
    @property
    def max(self) -> int: ...
    def __repr__(self) -> str: ...

def finfo(type: object) -> FloatInfo: ...
def iinfo(type: object) -> IntegerInfo: ...
def can_cast(from_: object, to: DTypeLike) -> builtins.bool: ...
def result_type(*arrays_and_dtypes: TensorLike | DTypeLike) -> DType: ...

class Capability:
    """A row of the table. A level is native, fallback_copy or unsupported."""

    @property
    def backend(self) -> str: ...
    @property
    def op(self) -> str: ...
    @property
    def dtype(self) -> DType: ...
    @property
    def output(self) -> DType: ...
    @property
    def engine(self) -> str: ...
    @property
    def via(self) -> DType | None: ...
    def __repr__(self) -> str: ...
    @property
    def result(self) -> str: ...
    @property
    def read_inputs(self) -> str: ...
    @property
    def write_output(self) -> str: ...
    @property
    def strided_output(self) -> str: ...
    @property
    def accumulation(self) -> str: ...

class KernelUse:
    """One run of a kernel. The usual one of a row has no name."""

    @property
    def op(self) -> str: ...
    @property
    def dtype(self) -> DType: ...
    @property
    def engine(self) -> str: ...
    @property
    def name(self) -> str: ...
    def __repr__(self) -> str: ...

class KernelLog:
    """After a with block, lists the kernels that its thread ran in it."""

    def __init__(self) -> None: ...
    def __enter__(self) -> KernelLog: ...
    def __exit__(self, *args: TensorLike) -> None: ...
    @property
    def kernels(self) -> list[KernelUse]: ...

class CopyGuard:
    """
    Forbids the fallback copies of its thread in a with block, or then counts them.
    """

    def __init__(self, *, allow_fallback: builtins.bool = True) -> None: ...
    def __enter__(self) -> CopyGuard: ...
    def __exit__(self, *args: TensorLike) -> None: ...
    @property
    def copies(self) -> int: ...
    @property
    def bytes(self) -> int: ...

def capability(
    op: str,
    dtype: DTypeLike,
    second: DTypeLike | None = None,
    *,
    output: DTypeLike | None = None,
    backend: str = "cpu",
) -> Capability:
    """
    The row for operands of one dtype or of two, and perhaps for an output of another.
    """

def capabilities(*, backend: str = "cpu") -> list[Capability]:
    """Every row, unsupported ones too."""

def require(op: str, dtype: DTypeLike, mode: str = "result", *, backend: str = "cpu") -> None:
    """Raises Unsupported unless the mode is native or has a fallback."""

def dtype_usage(dtype: DTypeLike) -> list[str]:
    """Which of storage, arithmetic and accelerated hold on this CPU."""

class CpuInfo:
    @property
    def simd_target(self) -> str: ...
    @property
    def blis_configuration(self) -> str: ...

def cpu_info() -> CpuInfo: ...

class Tensor:
    """A handle to memory, with a dtype, a shape and strides. Views alias."""

    @property
    def dtype(self) -> DType: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""

    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def is_contiguous(self) -> builtins.bool: ...
    @property
    def is_writable(self) -> builtins.bool: ...
    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType: ...
    def to_device(self, device: Device, /, *, stream: None = None) -> Tensor: ...
    def conj(self, *, out: Output | None = None) -> Tensor: ...
    def clip(
        self,
        min: TensorLike | None = None,
        max: TensorLike | None = None,
        *,
        out: Output | None = None,
    ) -> Tensor: ...
    def round(self, decimals: int = 0, *, out: Output | None = None) -> Tensor: ...
    def sum(
        self,
        axis: Integers | None = None,
        *,
        keepdims: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def prod(
        self,
        axis: Integers | None = None,
        *,
        keepdims: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def mean(
        self,
        axis: Integers | None = None,
        *,
        keepdims: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def max(
        self,
        axis: Integers | None = None,
        *,
        keepdims: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def min(
        self,
        axis: Integers | None = None,
        *,
        keepdims: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def argmax(
        self,
        axis: Integers | None = None,
        *,
        keepdims: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def argmin(
        self,
        axis: Integers | None = None,
        *,
        keepdims: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def any(
        self,
        axis: Integers | None = None,
        *,
        keepdims: builtins.bool = False,
        out: Output | None = None,
    ) -> Tensor: ...
    def all(
        self,
        axis: Integers | None = None,
        *,
        keepdims: builtins.bool = False,
        out: Output | None = None,
    ) -> Tensor: ...
    def var(
        self,
        axis: Integers | None = None,
        *,
        correction: float = 0.0,
        ddof: float = 0.0,
        keepdims: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def std(
        self,
        axis: Integers | None = None,
        *,
        correction: float = 0.0,
        ddof: float = 0.0,
        keepdims: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def cumsum(
        self,
        axis: Integers | None = None,
        *,
        dtype: DTypeLike | None = None,
        include_initial: builtins.bool = False,
        exclusive: builtins.bool = False,
        reverse: builtins.bool = False,
        out: Output | None = None,
    ) -> Tensor: ...
    def cumprod(
        self,
        axis: Integers | None = None,
        *,
        dtype: DTypeLike | None = None,
        include_initial: builtins.bool = False,
        exclusive: builtins.bool = False,
        reverse: builtins.bool = False,
        out: Output | None = None,
    ) -> Tensor: ...
    def argsort(
        self,
        axis: int = -1,
        *,
        descending: builtins.bool = False,
        stable: builtins.bool | None = True,
        out: Output | None = None,
    ) -> Tensor: ...
    def ravel(self) -> Tensor: ...
    def swapaxes(self, axis1: int, axis2: int) -> Tensor: ...
    def squeeze(self, axis: Integers | None = None) -> Tensor: ...
    def diagonal(self, offset: int = 0, axis1: int = -2, axis2: int = -1) -> Tensor: ...
    def repeat(
        self, repeats: TensorLike, axis: int | None = None, *, out: Output | None = None
    ) -> Tensor: ...
    def take(
        self, indices: TensorLike, axis: int | None = None, *, out: Output | None = None
    ) -> Tensor: ...
    def nonzero(self) -> tuple[Tensor, ...]: ...
    def dot(self, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
    def trace(
        self,
        offset: int = 0,
        axis1: int = -2,
        axis2: int = -1,
        dtype: DTypeLike | None = None,
        *,
        out: Output | None = None,
    ) -> Tensor: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Tensor]: ...
    def __str__(self) -> str: ...
    def __repr__(self) -> str: ...
    def numpy(self) -> NDArray[Any]:
        """A view, but for bool32 and the packed dtypes."""

    def __array__(self, dtype: Any = None, copy: builtins.bool | None = None) -> NDArray[Any]: ...
    def __dlpack__(
        self,
        *,
        stream: object | None = None,
        max_version: object | None = None,
        dl_device: object | None = Ellipsis,
        copy: object | None = Ellipsis,
    ) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __reduce__(self) -> tuple[Any, ...]: ...
    @property
    def device(self) -> str: ...

    __array_priority__: int = 1000

    def item(self) -> Any: ...
    def tolist(self) -> Any: ...
    def __bool__(self) -> builtins.bool: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    def __round__(self, ndigits: int | None = None) -> Any: ...
    def __index__(self) -> int: ...
    @property
    def T(self) -> Tensor: ...
    @property
    def mT(self) -> Tensor: ...
    @property
    def real(self) -> Tensor: ...
    @property
    def imag(self) -> Tensor: ...
    def astype(self, dtype: DTypeLike, *, copy: builtins.bool = True) -> Tensor:
        """A copy. With copy=False, a view if it has that dtype."""

    def copy(self) -> Tensor: ...
    def contiguous(self) -> Tensor: ...
    def view(self, dtype: DTypeLike) -> Tensor: ...
    def flatten(self) -> Tensor: ...
    def reshape(self, *shape: Integers) -> Tensor: ...
    def transpose(self, *axes: Integers) -> Tensor: ...
    def __getitem__(self, key: object | None) -> Tensor: ...
    def __setitem__(self, key: object | None, value: TensorLike) -> None: ...
    def __add__(self, other: TensorLike, /) -> Tensor: ...
    def __radd__(self, other: TensorLike, /) -> Tensor: ...
    def __iadd__(self, other: TensorLike, /) -> Tensor: ...
    def __sub__(self, other: TensorLike, /) -> Tensor: ...
    def __rsub__(self, other: TensorLike, /) -> Tensor: ...
    def __isub__(self, other: TensorLike, /) -> Tensor: ...
    def __mul__(self, other: TensorLike, /) -> Tensor: ...
    def __rmul__(self, other: TensorLike, /) -> Tensor: ...
    def __imul__(self, other: TensorLike, /) -> Tensor: ...
    def __truediv__(self, other: TensorLike, /) -> Tensor: ...
    def __rtruediv__(self, other: TensorLike, /) -> Tensor: ...
    def __itruediv__(self, other: TensorLike, /) -> Tensor: ...
    def __floordiv__(self, other: TensorLike, /) -> Tensor: ...
    def __rfloordiv__(self, other: TensorLike, /) -> Tensor: ...
    def __ifloordiv__(self, other: TensorLike, /) -> Tensor: ...
    def __mod__(self, other: TensorLike, /) -> Tensor: ...
    def __rmod__(self, other: TensorLike, /) -> Tensor: ...
    def __imod__(self, other: TensorLike, /) -> Tensor: ...
    def __pow__(self, other: TensorLike, /) -> Tensor: ...
    def __rpow__(self, other: TensorLike, /) -> Tensor: ...
    def __ipow__(self, other: TensorLike, /) -> Tensor: ...
    def __matmul__(self, other: TensorLike, /) -> Tensor: ...
    def __rmatmul__(self, other: TensorLike, /) -> Tensor: ...
    def __imatmul__(self, other: TensorLike, /) -> Tensor: ...
    def __and__(self, other: TensorLike, /) -> Tensor: ...
    def __rand__(self, other: TensorLike, /) -> Tensor: ...
    def __iand__(self, other: TensorLike, /) -> Tensor: ...
    def __or__(self, other: TensorLike, /) -> Tensor: ...
    def __ror__(self, other: TensorLike, /) -> Tensor: ...
    def __ior__(self, other: TensorLike, /) -> Tensor: ...
    def __xor__(self, other: TensorLike, /) -> Tensor: ...
    def __rxor__(self, other: TensorLike, /) -> Tensor: ...
    def __ixor__(self, other: TensorLike, /) -> Tensor: ...
    def __lshift__(self, other: TensorLike, /) -> Tensor: ...
    def __rlshift__(self, other: TensorLike, /) -> Tensor: ...
    def __ilshift__(self, other: TensorLike, /) -> Tensor: ...
    def __rshift__(self, other: TensorLike, /) -> Tensor: ...
    def __rrshift__(self, other: TensorLike, /) -> Tensor: ...
    def __irshift__(self, other: TensorLike, /) -> Tensor: ...
    def __eq__(self, other: TensorLike, /) -> Tensor: ...
    def __ne__(self, other: TensorLike, /) -> Tensor: ...
    def __lt__(self, other: TensorLike, /) -> Tensor: ...
    def __le__(self, other: TensorLike, /) -> Tensor: ...
    def __gt__(self, other: TensorLike, /) -> Tensor: ...
    def __ge__(self, other: TensorLike, /) -> Tensor: ...
    def __neg__(self) -> Tensor: ...
    def __pos__(self) -> Tensor: ...
    def __abs__(self) -> Tensor: ...
    def __invert__(self) -> Tensor: ...

    __hash__: None = None

def asarray(
    source: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
    copy: builtins.bool | None = None,
) -> Tensor:
    """
    A view of an array of NumPy, PyTorch or the like, unless it must convert; or a new tensor.
    """

def tensor(source: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """As asarray, but always a copy."""

def astype(
    x: TensorLike, dtype: DTypeLike, *, copy: builtins.bool = True, device: Device | None = None
) -> Tensor: ...
def from_dlpack(
    source: object, *, device: Device | None = None, copy: builtins.bool | None = None
) -> Tensor: ...

class Accumulator:
    pass

def accumulate_into(target: object | None) -> Accumulator:
    """As `out`, has the result added to what the target holds."""

def empty(
    shape: Integers, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Tensor: ...
def zeros(
    shape: Integers, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Tensor: ...
def ones(
    shape: Integers, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Tensor: ...
def full(
    shape: Integers,
    fill_value: Number,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Tensor: ...
def empty_like(
    x: TensorLike, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Tensor: ...
def zeros_like(
    x: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
    out: Output | None = None,
) -> Tensor: ...
def ones_like(
    x: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
    out: Output | None = None,
) -> Tensor: ...
def full_like(
    x: TensorLike,
    fill_value: Number,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
    out: Output | None = None,
) -> Tensor: ...
def arange(
    start: Number,
    stop: Number | None = None,
    step: Number = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
    out: Output | None = None,
) -> Tensor: ...
def linspace(
    start: Number,
    stop: Number,
    num: int,
    *,
    endpoint: builtins.bool = True,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    out: Output | None = None,
) -> Tensor: ...
def logspace(
    start: float,
    stop: float,
    num: int,
    *,
    endpoint: builtins.bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def eye(
    rows: int,
    columns: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
    out: Output | None = None,
) -> Tensor: ...
def identity(size: int, dtype: DTypeLike | None = None, *, out: Output | None = None) -> Tensor: ...
def fftfreq(
    n: int,
    d: float = 1.0,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    out: Output | None = None,
) -> Tensor: ...
def rfftfreq(
    n: int,
    d: float = 1.0,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    out: Output | None = None,
) -> Tensor: ...

class Generator:
    """
    A stream of random numbers, for one thread at a time. It is not NumPy's.
    """

    def __init__(self, seed: int = 0, stream: int = 0) -> None: ...
    def save(self) -> bytes:
        """The state, which every later release can restore."""

    def restore(self, state: bytes) -> None: ...
    def shuffle(self, x: Output, axis: int = 0) -> None: ...
    def __getstate__(self) -> bytes: ...
    def __setstate__(self, arg: bytes, /) -> None: ...
    def uniform(
        self,
        shape: Integers,
        *,
        low: float = 0.0,
        high: float = 1.0,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def normal(
        self,
        shape: Integers,
        *,
        mean: float = 0.0,
        stddev: float = 1.0,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def integers(
        self,
        low: Number,
        high: Number,
        shape: Integers,
        *,
        endpoint: builtins.bool = False,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def bernoulli(
        self,
        probability: TensorLike,
        shape: Integers,
        *,
        dtype: DTypeLike | None = None,
        out: Output | None = None,
    ) -> Tensor: ...
    def permutation(self, x: TensorLike, axis: int = 0, *, out: Output | None = None) -> Tensor: ...
    def choice(
        self,
        x: TensorLike,
        size: Integers | None = None,
        replace: builtins.bool = True,
        p: TensorLike | None = None,
        axis: int = 0,
        *,
        out: Output | None = None,
    ) -> Tensor: ...

def neg(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def negative(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def positive(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def square(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def reciprocal(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def conj(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def conjugate(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def abs(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def absolute(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def sign(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def floor(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def ceil(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def trunc(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def rint(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def bitwise_invert(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def bitwise_not(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def invert(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def logical_not(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def isnan(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def isinf(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def isfinite(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def signbit(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def exp(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def expm1(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def log(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def log1p(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def log2(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def log10(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def sqrt(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def rsqrt(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def erf(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def sin(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def cos(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def tan(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def asin(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def acos(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def atan(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def arcsin(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def arccos(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def arctan(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def sinh(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def cosh(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def tanh(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def asinh(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def acosh(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def atanh(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def arcsinh(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def arccosh(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def arctanh(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def angle(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def relu(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def sigmoid(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def silu(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def softplus(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def exp2(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def cbrt(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def erfc(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def erfinv(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def lgamma(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def sinc(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def add(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def sub(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def subtract(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def mul(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def multiply(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def div(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def rem(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def fmod(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def divide(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def true_divide(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def floor_divide(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def mod(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def remainder(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def pow(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def power(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def copysign(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def nextafter(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def bitwise_and(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def bitwise_or(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def bitwise_xor(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def bitwise_left_shift(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def left_shift(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def bitwise_right_shift(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def right_shift(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def logical_and(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def logical_or(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def logical_xor(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def equal(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def not_equal(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def less(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def less_equal(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def greater(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def greater_equal(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def maximum(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def minimum(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def logaddexp(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def hypot(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def atan2(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def arctan2(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def fmax(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def fmin(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def make_complex(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def clip(
    x: TensorLike,
    min: TensorLike | None = None,
    max: TensorLike | None = None,
    *,
    out: Output | None = None,
) -> Tensor: ...
def clamp(
    x: TensorLike,
    min: TensorLike | None = None,
    max: TensorLike | None = None,
    *,
    out: Output | None = None,
) -> Tensor: ...
@overload
def where(
    condition: TensorLike, a: TensorLike, b: TensorLike, *, out: Output | None = None
) -> Tensor: ...
@overload
def where(condition: TensorLike) -> tuple[Tensor, ...]:
    """Alone, it is `nonzero`."""

def leaky_relu(
    x: TensorLike, negative_slope: float = 0.01, *, out: Output | None = None
) -> Tensor: ...
def gelu(x: TensorLike, approximate: str = "none", *, out: Output | None = None) -> Tensor: ...
def round(x: TensorLike, decimals: int = 0, *, out: Output | None = None) -> Tensor: ...
def fma(a: TensorLike, b: TensorLike, c: TensorLike, *, out: Output | None = None) -> Tensor: ...
def nan_to_num(
    x: TensorLike,
    *,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    out: Output | None = None,
) -> Tensor: ...
def array_equal(
    a: TensorLike, b: TensorLike, equal_nan: builtins.bool = False
) -> builtins.bool: ...
def isclose(
    a: TensorLike,
    b: TensorLike,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: builtins.bool = False,
    *,
    out: Output | None = None,
) -> Tensor: ...
def allclose(
    a: TensorLike,
    b: TensorLike,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: builtins.bool = False,
) -> builtins.bool: ...
def sum(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def prod(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def mean(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def max(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def min(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def argmax(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def argmin(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def logsumexp(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def nansum(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def nanprod(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def nanmean(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def nanmax(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def nanmin(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def nanargmax(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def nanargmin(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def any(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def all(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def count_nonzero(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def var(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0.0,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def std(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0.0,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def nanvar(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0.0,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def nanstd(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    correction: float = 0.0,
    ddof: float = 0.0,
    keepdims: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def vector_norm(
    x: TensorLike,
    *,
    axis: Integers | None = None,
    ord: float = 2.0,
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def norm(
    x: TensorLike,
    ord: float | str | None = None,
    axis: Integers | None = None,
    keepdims: builtins.bool = False,
    *,
    out: Output | None = None,
) -> Tensor: ...
def cumulative_sum(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: builtins.bool = False,
    exclusive: builtins.bool = False,
    reverse: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def cumulative_prod(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: builtins.bool = False,
    exclusive: builtins.bool = False,
    reverse: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def cumsum(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: builtins.bool = False,
    exclusive: builtins.bool = False,
    reverse: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def cumprod(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: builtins.bool = False,
    exclusive: builtins.bool = False,
    reverse: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def logcumsumexp(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: builtins.bool = False,
    exclusive: builtins.bool = False,
    reverse: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def sort(
    x: TensorLike,
    axis: int = -1,
    *,
    descending: builtins.bool = False,
    stable: builtins.bool | None = True,
    out: Output | None = None,
) -> Tensor: ...
def argsort(
    x: TensorLike,
    axis: int = -1,
    *,
    descending: builtins.bool = False,
    stable: builtins.bool | None = True,
    out: Output | None = None,
) -> Tensor: ...
def topk(
    x: TensorLike,
    k: int,
    axis: int = -1,
    *,
    largest: builtins.bool = True,
    out: Output | None = None,
) -> tenon.results.TopkResult: ...
def searchsorted(
    sorted: TensorLike,
    values: TensorLike,
    side: str = "left",
    sorter: TensorLike | None = None,
    *,
    out: Output | None = None,
) -> Tensor: ...
def partition(
    x: TensorLike, kth: Integers, axis: int = -1, *, out: Output | None = None
) -> Tensor: ...
def lexsort(keys: Iterable[TensorLike], axis: int = -1, *, out: Output | None = None) -> Tensor: ...
def isin(
    x: TensorLike, members: TensorLike, *, invert: builtins.bool = False, out: Output | None = None
) -> Tensor: ...
def digitize(
    x: TensorLike, bins: TensorLike, right: builtins.bool = False, *, out: Output | None = None
) -> Tensor: ...
def unique(
    x: TensorLike,
    *,
    axis: int | None = None,
    sorted: builtins.bool = True,
    equal_nan: builtins.bool | None = None,
    out: Output | None = None,
) -> Tensor: ...
def unique_values(
    x: TensorLike,
    *,
    axis: int | None = None,
    sorted: builtins.bool = True,
    equal_nan: builtins.bool | None = None,
    out: Output | None = None,
) -> Tensor: ...
def unique_counts(
    x: TensorLike,
    *,
    axis: int | None = None,
    sorted: builtins.bool = True,
    equal_nan: builtins.bool | None = None,
    out: Output | None = None,
) -> tenon.results.UniqueCountsResult: ...
def unique_inverse(
    x: TensorLike,
    *,
    axis: int | None = None,
    sorted: builtins.bool = True,
    equal_nan: builtins.bool | None = None,
    out: Output | None = None,
) -> tenon.results.UniqueInverseResult: ...
def unique_all(
    x: TensorLike,
    *,
    axis: int | None = None,
    sorted: builtins.bool = True,
    equal_nan: builtins.bool | None = None,
    out: Output | None = None,
) -> tenon.results.UniqueAllResult: ...
def quantile(
    x: TensorLike,
    q: TensorLike,
    axis: Integers | None = None,
    *,
    method: str = "linear",
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def nanquantile(
    x: TensorLike,
    q: TensorLike,
    axis: Integers | None = None,
    *,
    method: str = "linear",
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def median(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def nanmedian(
    x: TensorLike,
    axis: Integers | None = None,
    *,
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def average(
    x: TensorLike,
    axis: Integers | None = None,
    weights: TensorLike | None = None,
    *,
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def cov(
    x: TensorLike,
    y: TensorLike | None = None,
    rowvar: builtins.bool = True,
    bias: builtins.bool = False,
    ddof: float | None = None,
    *,
    out: Output | None = None,
) -> Tensor: ...
def corrcoef(
    x: TensorLike,
    y: TensorLike | None = None,
    rowvar: builtins.bool = True,
    *,
    out: Output | None = None,
) -> Tensor: ...
def histogram(
    x: TensorLike,
    bins: TensorLike = 10,
    range: tuple[float, float] | None = None,
    density: builtins.bool = False,
    weights: TensorLike | None = None,
    *,
    out: Output | None = None,
) -> tenon.results.HistogramResult: ...
def bincount(
    x: TensorLike,
    weights: TensorLike | None = None,
    minlength: int = 0,
    *,
    out: Output | None = None,
) -> Tensor: ...
def cdist(a: TensorLike, b: TensorLike, p: float = 2.0, *, out: Output | None = None) -> Tensor: ...
def diff(
    x: TensorLike,
    n: int = 1,
    axis: int = -1,
    prepend: TensorLike | None = None,
    append: TensorLike | None = None,
    *,
    out: Output | None = None,
) -> Tensor: ...
def gradient(
    x: TensorLike, *spacings: TensorLike, axis: Integers | None = None, edge_order: int = 1
) -> Any: ...
def trapezoid(
    y: TensorLike,
    x: TensorLike | None = None,
    dx: float = 1.0,
    axis: int = -1,
    *,
    out: Output | None = None,
) -> Tensor: ...
def unwrap(
    x: TensorLike,
    discont: float | None = None,
    axis: int = -1,
    *,
    period: float = 6.283185307179586,
    out: Output | None = None,
) -> Tensor: ...
def interp(
    x: TensorLike,
    xp: TensorLike,
    fp: TensorLike,
    left: Number | None = None,
    right: Number | None = None,
    *,
    out: Output | None = None,
) -> Tensor: ...
def convolve(
    a: TensorLike, v: TensorLike, mode: str = "full", *, out: Output | None = None
) -> Tensor: ...
def correlate(
    a: TensorLike, v: TensorLike, mode: str = "valid", *, out: Output | None = None
) -> Tensor: ...
def hanning(
    size: int,
    *,
    periodic: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def hamming(
    size: int,
    *,
    periodic: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def blackman(
    size: int,
    *,
    periodic: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def bartlett(
    size: int,
    *,
    periodic: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def kaiser(
    size: int,
    beta: float,
    *,
    periodic: builtins.bool = False,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
) -> Tensor: ...
def _fft(
    x: TensorLike,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def ifft(
    x: TensorLike,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def rfft(
    x: TensorLike,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def irfft(
    x: TensorLike,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def hfft(
    x: TensorLike,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def ihfft(
    x: TensorLike,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def fftn(
    x: TensorLike,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def ifftn(
    x: TensorLike,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def rfftn(
    x: TensorLike,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def irfftn(
    x: TensorLike,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def fft2(
    x: TensorLike,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def ifft2(
    x: TensorLike,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def rfft2(
    x: TensorLike,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def irfft2(
    x: TensorLike,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: str = "backward",
    *,
    out: Output | None = None,
) -> Tensor: ...
def stft(
    x: TensorLike,
    n_fft: int,
    hop_length: int | None = None,
    *,
    window: TensorLike | None = None,
    center: builtins.bool = True,
    norm: str = "backward",
    out: Output | None = None,
) -> Tensor: ...
def fftshift(
    x: TensorLike, axes: Integers | None = None, *, out: Output | None = None
) -> Tensor: ...
def ifftshift(
    x: TensorLike, axes: Integers | None = None, *, out: Output | None = None
) -> Tensor: ...
def reshape(x: TensorLike, shape: Integers, *, copy: builtins.bool | None = None) -> Tensor: ...
def ravel(x: TensorLike) -> Tensor: ...
def transpose(x: TensorLike, axes: Integers | None = None) -> Tensor: ...
def permute_dims(x: TensorLike, axes: Integers) -> Tensor: ...
def swapaxes(x: TensorLike, axis1: int, axis2: int) -> Tensor: ...
def moveaxis(x: TensorLike, source: Integers, destination: Integers) -> Tensor: ...
def matrix_transpose(x: TensorLike) -> Tensor: ...
def flip(x: TensorLike, axis: Integers | None = None) -> Tensor: ...
def broadcast_to(x: TensorLike, shape: Integers) -> Tensor: ...
def squeeze(x: TensorLike, axis: Integers | None = None) -> Tensor: ...
def expand_dims(x: TensorLike, axis: Integers = 0) -> Tensor: ...
def real(x: TensorLike) -> Tensor: ...
def imag(x: TensorLike) -> Tensor: ...
def diagonal(x: TensorLike, offset: int = 0, axis1: int = -2, axis2: int = -1) -> Tensor: ...
def sliding_window_view(
    x: TensorLike, window_shape: Integers, axis: Integers | None = None
) -> Tensor: ...
def broadcast_shapes(*shapes: Integers) -> tuple[int, ...]: ...
def unstack(x: TensorLike, axis: int = 0) -> tuple[Tensor, ...]: ...
def array_split(x: TensorLike, sections: int, axis: int = 0) -> list[Tensor]: ...
def split(x: TensorLike, sections_or_cuts: int | Sequence[int], axis: int = 0) -> list[Tensor]: ...
def broadcast_arrays(*args: TensorLike) -> tuple[Tensor, ...]: ...
def meshgrid(
    *vectors: TensorLike, indexing: str = "xy", copy: builtins.bool = True
) -> tuple[Tensor, ...]: ...
def concat(
    tensors: Iterable[TensorLike], axis: int | None = 0, *, out: Output | None = None
) -> Tensor: ...
def concatenate(
    tensors: Iterable[TensorLike], axis: int | None = 0, *, out: Output | None = None
) -> Tensor: ...
def stack(tensors: Iterable[TensorLike], axis: int = 0, *, out: Output | None = None) -> Tensor: ...
def tril(x: TensorLike, k: int = 0, *, out: Output | None = None) -> Tensor: ...
def triu(x: TensorLike, k: int = 0, *, out: Output | None = None) -> Tensor: ...
def diag(x: TensorLike, k: int = 0, *, out: Output | None = None) -> Tensor: ...
def hstack(tensors: Iterable[TensorLike], *, out: Output | None = None) -> Tensor: ...
def vstack(tensors: Iterable[TensorLike], *, out: Output | None = None) -> Tensor: ...
def copy(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def tile(x: TensorLike, reps: Integers, *, out: Output | None = None) -> Tensor: ...
def repeat(
    x: TensorLike, repeats: TensorLike, axis: int | None = None, *, out: Output | None = None
) -> Tensor: ...
def roll(
    x: TensorLike, shift: Integers, axis: Integers | None = None, *, out: Output | None = None
) -> Tensor: ...
def pad(
    x: TensorLike,
    pad_width: int | tuple[int, int] | Sequence[tuple[int, int]],
    mode: str = "constant",
    *,
    constant_values: TensorLike = False,
    out: Output | None = None,
) -> Tensor: ...
def take(
    x: TensorLike, indices: TensorLike, axis: int | None = None, *, out: Output | None = None
) -> Tensor: ...
def take_along_axis(
    x: TensorLike, indices: TensorLike, axis: int = -1, *, out: Output | None = None
) -> Tensor: ...
def gather(
    x: TensorLike, indices: TensorLike, axis: int, *, out: Output | None = None
) -> Tensor: ...
def gather_nd(
    x: TensorLike, indices: TensorLike, batch_dims: int = 0, *, out: Output | None = None
) -> Tensor: ...
def scatter(
    x: TensorLike,
    indices: TensorLike,
    updates: TensorLike,
    axis: int,
    reduction: str = "none",
    *,
    out: Output | None = None,
) -> Tensor: ...
def scatter_nd(
    x: TensorLike,
    indices: TensorLike,
    updates: TensorLike,
    reduction: str = "none",
    *,
    out: Output | None = None,
) -> Tensor: ...
def put_along_axis(
    x: TensorLike, indices: TensorLike, values: TensorLike, axis: int, *, out: Output | None = None
) -> Tensor: ...
def masked_select(x: TensorLike, mask: TensorLike, *, out: Output | None = None) -> Tensor: ...
def masked_fill(
    x: TensorLike, mask: TensorLike, values: TensorLike, *, out: Output | None = None
) -> Tensor: ...
def masked_assign(
    x: TensorLike, mask: TensorLike, values: TensorLike, *, out: Output | None = None
) -> Tensor: ...
def compress(
    condition: TensorLike, x: TensorLike, axis: int | None = None, *, out: Output | None = None
) -> Tensor: ...
def argwhere(x: TensorLike, *, out: Output | None = None) -> Tensor: ...
def nonzero(x: TensorLike) -> tuple[Tensor, ...]: ...
def unravel_index(indices: TensorLike, shape: Integers) -> tuple[Tensor, ...]: ...
def matmul(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def dot(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def outer(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def vdot(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def kron(a: TensorLike, b: TensorLike, *, out: Output | None = None) -> Tensor: ...
def cross(a: TensorLike, b: TensorLike, *, axis: int = -1, out: Output | None = None) -> Tensor: ...
def vecdot(
    a: TensorLike, b: TensorLike, *, axis: int = -1, out: Output | None = None
) -> Tensor: ...
def tensordot(
    a: TensorLike,
    b: TensorLike,
    axes: int | tuple[int | Sequence[int], int | Sequence[int]] = 2,
    *,
    out: Output | None = None,
) -> Tensor: ...
def dot_general(
    a: TensorLike,
    b: TensorLike,
    contracting: tuple[int | Sequence[int], int | Sequence[int]],
    batch: tuple[int | Sequence[int], int | Sequence[int]] = ((), ()),
    *,
    alpha: Number = 1,
    beta: Number = 0,
    out: Output | None = None,
) -> Tensor: ...
def trace(
    x: TensorLike,
    offset: int = 0,
    axis1: int = -2,
    axis2: int = -1,
    dtype: DTypeLike | None = None,
    *,
    out: Output | None = None,
) -> Tensor: ...
def einsum(subscripts: str, *operands: TensorLike, out: Output | None = None) -> Tensor: ...
def inv(
    x: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> Tensor: ...
def det(
    x: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> Tensor: ...
def svdvals(
    x: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> Tensor: ...
def eigvals(
    x: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> Tensor: ...
def inv_ex(
    x: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> tenon.results.CheckedResult: ...
def slogdet(
    x: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> tenon.results.SlogdetResult: ...
def lu(
    x: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> tenon.results.LUResult: ...
def eig(
    x: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> tenon.results.EigResult: ...
def cholesky(
    x: TensorLike,
    *,
    upper: builtins.bool = False,
    overwrite: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def cholesky_ex(
    x: TensorLike,
    *,
    upper: builtins.bool = False,
    overwrite: builtins.bool = False,
    out: Output | None = None,
) -> tenon.results.CheckedResult: ...
def eigh(
    x: TensorLike,
    *,
    upper: builtins.bool = False,
    overwrite: builtins.bool = False,
    out: Output | None = None,
) -> tenon.results.EighResult: ...
def eigvalsh(
    x: TensorLike,
    *,
    upper: builtins.bool = False,
    overwrite: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def solve(
    a: TensorLike, b: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> Tensor: ...
def solve_ex(
    a: TensorLike, b: TensorLike, *, overwrite: builtins.bool = False, out: Output | None = None
) -> tenon.results.CheckedResult: ...
def solve_triangular(
    a: TensorLike,
    b: TensorLike,
    *,
    upper: builtins.bool = False,
    unit_diagonal: builtins.bool = False,
    overwrite: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def qr(
    x: TensorLike,
    mode: str = "reduced",
    *,
    overwrite: builtins.bool = False,
    out: Output | None = None,
) -> tenon.results.QRResult: ...
def svd(
    x: TensorLike,
    full_matrices: builtins.bool = False,
    *,
    overwrite: builtins.bool = False,
    out: Output | None = None,
) -> tenon.results.SVDResult: ...
def cholesky_solve(
    factor: TensorLike, b: TensorLike, *, upper: builtins.bool = False, out: Output | None = None
) -> Tensor: ...
def lstsq(
    a: TensorLike, b: TensorLike, rcond: TensorLike | None = None, *, out: Output | None = None
) -> tenon.results.LstsqResult: ...
def pinv(x: TensorLike, *, rtol: TensorLike | None = None, out: Output | None = None) -> Tensor: ...
def matrix_rank(
    x: TensorLike, *, rtol: TensorLike | None = None, out: Output | None = None
) -> Tensor: ...
def matrix_norm(
    x: TensorLike,
    ord: float | str = "fro",
    *,
    keepdims: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def cond(x: TensorLike, p: float | str | None = None, *, out: Output | None = None) -> Tensor: ...
def matrix_power(x: TensorLike, n: int, *, out: Output | None = None) -> Tensor: ...
def expm(x: TensorLike, *, out: Output | None = None) -> Tensor: ...

class _Fuser:
    def __init__(self) -> None: ...
    def call(self, function: object, has_foreign_access: builtins.bool) -> object: ...

def linear(
    x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, *, out: Output | None = None
) -> Tensor: ...
def softmax(x: TensorLike, axis: Integers = -1, *, out: Output | None = None) -> Tensor: ...
def log_softmax(x: TensorLike, axis: Integers = -1, *, out: Output | None = None) -> Tensor: ...
def layer_norm(
    x: TensorLike,
    axis: Integers = -1,
    *,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    epsilon: float = 1e-05,
    out: Output | None = None,
) -> Tensor: ...
def rms_norm(
    x: TensorLike,
    axis: Integers = -1,
    *,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    epsilon: float = 1e-05,
    out: Output | None = None,
) -> Tensor: ...
def group_norm(
    x: TensorLike,
    groups: int,
    *,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    epsilon: float = 1e-05,
    out: Output | None = None,
) -> Tensor: ...
def batch_norm(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    *,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    epsilon: float = 1e-05,
    out: Output | None = None,
) -> Tensor: ...
def conv(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    *,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: int = 1,
    out: Output | None = None,
) -> Tensor: ...
def conv_transpose(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    *,
    stride: Integers = 1,
    padding: Integers = 0,
    output_padding: Integers = 0,
    dilation: Integers = 1,
    groups: int = 1,
    out: Output | None = None,
) -> Tensor: ...
def max_pool(
    x: TensorLike,
    kernel: Integers,
    *,
    stride: Integers = (),
    padding: Integers = 0,
    dilation: Integers = 1,
    ceil_mode: builtins.bool = False,
    count_include_pad: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def average_pool(
    x: TensorLike,
    kernel: Integers,
    *,
    stride: Integers = (),
    padding: Integers = 0,
    dilation: Integers = 1,
    ceil_mode: builtins.bool = False,
    count_include_pad: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def resize(
    x: TensorLike,
    sizes: Integers = (),
    *,
    scales: Sequence[float] = (),
    axes: Integers | None = None,
    mode: str = "nearest",
    coordinates: str = "half_pixel",
    rounding: str = "half_down",
    antialias: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...

class QuantizedTensor:
    """Each code stands for (code - zero point) * scale."""

    def __init__(
        self,
        codes: TensorLike,
        scales: TensorLike,
        zero_points: TensorLike | None = None,
        *,
        axis: int | None = None,
        block_size: int = 0,
    ) -> None: ...
    @property
    def codes(self) -> Tensor: ...
    @property
    def scales(self) -> Tensor: ...
    @property
    def zero_points(self) -> Tensor | None: ...
    @property
    def nbytes(self) -> int: ...

def quantize(
    x: TensorLike,
    dtype: DTypeLike,
    *,
    axis: int | None = None,
    block_size: int = 0,
    zero_points: builtins.bool = False,
    scale_dtype: DTypeLike = ...,
) -> QuantizedTensor: ...
def dequantize(
    x: QuantizedTensor, dtype: DTypeLike | None = None, *, out: Output | None = None
) -> Tensor: ...
def quantized_matmul(
    a: TensorLike,
    b: QuantizedTensor,
    *,
    transposed: builtins.bool = False,
    out: Output | None = None,
) -> Tensor: ...
def attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    *,
    mask: TensorLike | None = None,
    causal: builtins.bool = False,
    causal_offset: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    out: Output | None = None,
) -> Tensor: ...
def load_npy(path: str | os.PathLike[str], mmap_mode: str | None = None) -> Tensor: ...
def save_npy(path: str | os.PathLike[str], x: TensorLike) -> None: ...
def load_npz(path: str | os.PathLike[str]) -> dict[str, Tensor]: ...
def save_npz(
    path: str | os.PathLike[str],
    tensors: Mapping[str, TensorLike],
    *,
    compress: builtins.bool = False,
) -> None: ...
def load_safetensors(
    path: str | os.PathLike[str], mmap_mode: str | None = None
) -> dict[str, Tensor]: ...
def save_safetensors(
    path: str | os.PathLike[str],
    tensors: Mapping[str, TensorLike],
    metadata: Mapping[str, str] = {},
) -> None: ...
def _tensor_at(address: int, dtype: DTypeLike, shape: Integers) -> Tensor: ...
def _code_of(dtype: DTypeLike) -> int: ...
def _dtype_of_code(code: int) -> DType: ...
def _type_name(dtype: DTypeLike) -> str: ...

class NodeArg:
    """An input or output, as ONNX Runtime describes it."""

    @property
    def name(self) -> str: ...
    @property
    def type(self) -> str: ...
    @property
    def shape(self) -> list[int | str | None]: ...
    def __repr__(self) -> str: ...

class NodeReport:
    @property
    def name(self) -> str: ...
    @property
    def op(self) -> str: ...
    @property
    def dtype(self) -> DType | None: ...
    @property
    def support(self) -> str: ...
    @property
    def via(self) -> DType | None: ...
    @property
    def reason(self) -> str: ...
    @property
    def outputs(self) -> list[NodeArg]: ...
    def __repr__(self) -> str: ...

class LoweredStep:
    """A step whose products round their f32 operands."""

    @property
    def name(self) -> str: ...
    @property
    def op(self) -> str: ...
    @property
    def dtype(self) -> DType: ...
    def __repr__(self) -> str: ...

class Report:
    """What a session would do with a model."""

    @property
    def is_runnable(self) -> builtins.bool: ...
    @property
    def inputs(self) -> list[NodeArg]: ...
    @property
    def outputs(self) -> list[NodeArg]: ...
    @property
    def nodes(self) -> list[NodeReport]: ...
    @property
    def lowered(self) -> list[LoweredStep]: ...
    @property
    def blockers(self) -> list[str]: ...
    @property
    def warnings(self) -> list[str]: ...
    def __repr__(self) -> str: ...

class _Options:
    def __init__(
        self,
        threads: int,
        allow_fallback: builtins.bool,
        optimize: builtins.bool,
        dimensions: Mapping[str, int],
        seed: int | None,
        precision: DTypeLike,
        values: Sequence[str],
        check_finite: builtins.bool,
    ) -> None: ...

class _RunOptions:
    def __init__(self) -> None: ...
    @property
    def terminate(self) -> builtins.bool:
        """Any thread may set it, to end the runs that have these options."""

    @terminate.setter
    def terminate(self, arg: builtins.bool, /) -> None: ...
    @property
    def timeout(self) -> float | None:
        """Seconds, for each run."""

    @timeout.setter
    def timeout(self, seconds: float | None) -> None: ...

class _Model:
    @staticmethod
    def load(
        path: str | os.PathLike[str], mmap: builtins.bool, data_folder: str | os.PathLike[str]
    ) -> _Model: ...
    @staticmethod
    def from_bytes(
        contents: bytes, mmap: builtins.bool, data_folder: str | os.PathLike[str]
    ) -> _Model: ...
    @property
    def files(self) -> list[pathlib.Path]: ...
    @property
    def optional_inputs(self) -> list[NodeArg]: ...
    @property
    def metadata(self) -> tuple[str, str, dict[str, str], str, str, str, int]: ...
    def check(self, options: _Options) -> Report: ...

class _Session:
    def __init__(self, model: _Model, options: _Options, max_bytes: int) -> None: ...
    @property
    def inputs(self) -> list[NodeArg]: ...
    @property
    def outputs(self) -> list[NodeArg]: ...
    @property
    def on_profile(self) -> object: ...
    @on_profile.setter
    def on_profile(self, report: object | None) -> None: ...
    def run_into(
        self,
        names: Sequence[str],
        feed: dict[str, Any],
        options: _RunOptions | None,
        into: dict[str, Tensor],
        extensible: Sequence[str],
    ) -> list[Any]: ...
    def run(
        self, names: Sequence[str], feed: dict[str, Any], options: _RunOptions | None
    ) -> list[Any]: ...

def set_threads(count: int) -> None:
    """Sets the threads of tensor functions; 0 is one for each CPU."""

def threads() -> int: ...
def set_cache_limit(bytes: int) -> None: ...
def trim_cache(bytes: int = 0) -> None:
    """Gives the memory of dead tensors back to the system."""

def _run_program(arguments: Sequence[bytes]) -> int: ...
def _bind(function: object, instance: object | None, owner: object | None) -> object: ...

__version__: str
