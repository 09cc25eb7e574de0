"""The constants and the queries of the array API standard."""

from math import e, inf, nan, pi
from typing import Any

from tenon import _core
from tenon._core import DType
from tenon.errors import InvalidArgument
from tenon.typing import Device, DTypeLike

__all__ = ["e", "inf", "isdtype", "nan", "newaxis", "pi"]

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
newaxis = None

# The standard's names, and the kinds of `DType` that each covers.
KINDS = {
    "bool": ["bool"],
    "signed integer": ["signed"],
    "unsigned integer": ["unsigned"],
    "integral": ["signed", "unsigned"],
    "real floating": ["float"],
    "complex floating": ["complex"],
    "numeric": ["signed", "unsigned", "float", "complex"],
}
STANDARD_DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float32", "float64", "complex64", "complex128"),
)


def isdtype(dtype: DTypeLike, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether it is that dtype, of a kind such as "real floating", or any in a tuple."""
    dtype = _core.result_type(dtype)
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return dtype == kind
    if kind not in KINDS:
        raise InvalidArgument(f"unknown kind {kind!r}; choose from {', '.join(KINDS)}")
    return dtype.kind in KINDS[kind]


class Info:
    """What `tenon.__array_namespace_info__()` gives."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        return "cpu"

    def devices(self) -> tuple[Device, ...]:
        return ("cpu",)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        """Those that Python's numbers get. `zeros`, `ones`, `empty` and `eye` give f32."""
        numbers = {"real floating": 0.0, "complex floating": 0j, "integral": 0, "indexing": 0}
        return {kind: _core.asarray(each, device=device).dtype for kind, each in numbers.items()}

    def dtypes(
        self, *, device: Device | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        found = {name: _core.empty(0, name, device=device).dtype for name in STANDARD_DTYPES}
        return {name: each for name, each in found.items() if kind is None or isdtype(each, kind)}
