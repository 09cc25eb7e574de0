"""The element types of ONNX, and arrays moved from one to another."""

import re

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper

HALVES = {"float16", "bfloat16"}


def dtype_of(name):
    """`name` is as the schemas spell it: "float", "int4"."""
    return helper.tensor_dtype_to_np_dtype(code_of(name))


def code_of(name):
    return TensorProto.DataType.Value(name.upper())


def allowed_elements(constraint):
    """The elements of the tensors that a type constraint allows, alone or inside other values."""
    found = (re.search(r"tensor\((\w+)\)", text) for text in constraint.allowed_type_strs)
    return sorted({match[1] for match in found if match})


def is_integer(dtype):
    return "int" in dtype.name


def as_numbers(array):
    if array.dtype.kind == "O":
        return np.unique(array, return_inverse=True)[1].reshape(array.shape).astype(np.float64)
    return array.real.astype(np.float64)


def retyped(array, name, avoid_zero=False):
    """Values like those of `array` that the element type holds."""
    dtype = dtype_of(name)
    if array.dtype == dtype:
        return array
    values = as_numbers(array)
    if name == "string":
        return np.array([f"{value:g}" for value in values.flat], object).reshape(array.shape)
    if name == "bool":
        return np.asarray(values > values.mean() if values.size else values, bool)
    if dtype.kind == "c":
        return np.asarray(values + 1j * np.flip(values), dtype)
    if is_integer(dtype):
        limits = ml_dtypes.iinfo(dtype)
        values = np.nan_to_num(values, posinf=100, neginf=-100)
        values = values if (values == values.round()).all() else (3 * values).round()
        values = np.clip(
            abs(values) if limits.min == 0 else values,
            max(limits.min, -(2**53)),
            min(limits.max, 2**53),
        )
        return np.asarray(np.where(values == 0, 1, values) if avoid_zero else values).astype(dtype)
    if dtype.itemsize == 1:
        largest = float(ml_dtypes.finfo(dtype).max)
        values = np.clip(np.nan_to_num(values), -largest, largest)
        values = abs(values) + 0.25 if name == "float8e8m0" else values
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(dtype)


def widened(array):
    is_float = array.dtype.name in HALVES | {"float32"}
    return array.astype(np.float64) if is_float else array


def narrowed(result, code):
    """onnx.reference fills with the number 0 where a tensor of strings has the empty string."""
    array = np.asarray(result).astype(helper.tensor_dtype_to_np_dtype(code))
    if code == TensorProto.STRING:
        array.flat = [item if isinstance(item, str) else "" for item in array.flat]
    return array


def tolerances(outputs):
    """Two units of the narrowest float among the outputs, of each value and of the largest."""
    names = {output.dtype.name for output in outputs}
    unit = 2**-7 if "bfloat16" in names else 2**-10 if "float16" in names else 1e-5
    inexact = [
        abs(array.astype(complex))
        for array in outputs
        if re.search("float|complex", array.dtype.name)
    ]
    largest = max((values[np.isfinite(values)].max(initial=0) for values in inexact), default=0)
    return {"rtol": 2 * unit, "atol": float(unit * largest + 1e-7)}
