"""The specification's results, where onnx.reference departs from it.

Each function takes the node, its inputs, and a function that runs onnx.reference on inputs.
"""

import ml_dtypes
import numpy as np


def plain_text(number):
    if isinstance(number, str):
        return number
    if "int" in number.dtype.name or number.dtype == bool:
        return str(int(number))
    text = np.format_float_positional(
        number if number.dtype == np.float64 else np.float32(number), trim="-"
    )
    return "NaN" if text == "nan" else text.upper()


def cast(node, inputs, reference):
    """Text has no exponent, and an infinity saturates in f8e8m0."""
    x, [y] = inputs[0], reference(inputs)
    if y.dtype.kind in "OU":
        return [np.array([plain_text(number) for number in x.flat], object).reshape(x.shape)]
    saturates = all(attribute.i for attribute in node.attribute if attribute.name == "saturate")
    if y.dtype == ml_dtypes.float8_e8m0fnu and saturates:
        y[np.isinf(x.astype(np.float64))] = 2.0**127
    return [y]


def quantize_linear(_node, inputs, reference):
    """A zero point counts in 8-bit floats too, and an infinity saturates in integers."""
    x, scale, *zero_point = inputs
    if zero_point and "float8" in zero_point[0].dtype.name and zero_point[0].any():
        shifted = x / scale + zero_point[0].astype(np.float32)
        return reference([shifted, np.ones_like(scale), *zero_point])
    [y] = reference(inputs)
    if "int" in y.dtype.name:
        limits = ml_dtypes.iinfo(y.dtype)
        y[x == np.inf], y[x == -np.inf] = limits.max, limits.min
    return [y]


def qlinear_matmul(_node, inputs, reference):
    """The ratio of the scales is not rounded to a half."""
    scales = (1, 4, 6)
    return reference([x.astype(np.float32) if at in scales else x for at, x in enumerate(inputs)])


def attention(_node, inputs, reference):
    """A query that sees no key gives zeros, not NaN."""
    return [np.where(np.isnan(result), 0, result) for result in reference(inputs)]


def optional(_node, inputs, _reference):
    """What is put into an optional comes out as it was, without a new axis."""
    return inputs


def reduce_max(_node, inputs, reference):
    """The greatest of no bools is false."""
    [y] = reference(inputs)
    return [np.zeros_like(y) if inputs[0].dtype == bool and inputs[0].size == 0 else y]


def reduce_log(_node, inputs, reference):
    """For no elements it is -infinity, which saturates in an integer."""
    [y] = reference(inputs)
    is_saturated = inputs[0].size == 0 and inputs[0].dtype.kind in "iu"
    return [np.full(y.shape, np.iinfo(inputs[0].dtype).min, inputs[0].dtype) if is_saturated else y]


CORRECTIONS = {
    "Attention": attention,
    "Cast": cast,
    "CastLike": cast,
    "Optional": optional,
    "QLinearMatMul": qlinear_matmul,
    "QuantizeLinear": quantize_linear,
    "ReduceLogSum": reduce_log,
    "ReduceLogSumExp": reduce_log,
    "ReduceMax": reduce_max,
}
