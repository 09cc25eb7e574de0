"""The specification's results, where onnx.reference converts or quantizes differently.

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


CORRECTIONS = {
    "Cast": cast,
    "CastLike": cast,
    "QLinearMatMul": qlinear_matmul,
    "QuantizeLinear": quantize_linear,
}
