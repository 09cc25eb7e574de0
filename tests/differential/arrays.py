"""Seeded arrays in odd layouts, and comparison with a result that NumPy computed wide."""

import ml_dtypes
import numpy as np

from differential.dtypes import COMPLEXES, FLOATS


def is_inexact(dtype):
    return np.dtype(dtype).name in FLOATS + COMPLEXES


def sample(random, dtype, shape, low=-4, high=4):
    """A permuted, reversed or gapped view of values from `low` to `high`."""
    dtype = np.dtype(dtype)
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, -1, 2], len(shape))
    whole = [shape[axis] * abs(steps[axis]) for axis in order]
    values = random.uniform(max(low, 0) if dtype.kind == "u" else low, high, whole)
    if dtype.kind == "c":
        values = values + 1j * random.uniform(low, high, whole)
    if dtype.kind == "b":
        values = values > (low + high) / 2
    array = np.asarray(values).astype(dtype).transpose(np.argsort(order))
    return array[(*(slice(None, None, step) for step in steps), ...)]


def wide(array):
    """Floats as f64 and complex numbers as c128; the others as they are."""
    if not is_inexact(array.dtype):
        return array
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def assert_matches(actual, expected, dtype=None, ulps=4, scale=0):
    """`actual` has `dtype`, by default NumPy's, and is within `ulps` of the value or `scale`."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (np.dtype(dtype or expected.dtype), expected.shape)
    with np.errstate(all="ignore"):
        rounded = expected.astype(actual.dtype)
    if not is_inexact(actual.dtype) or ulps == 0:
        np.testing.assert_array_equal(wide(actual), wide(rounded))
        return
    limits = ml_dtypes.finfo(actual.dtype)
    relative = ulps * float(limits.eps)
    absolute = relative * max(scale, float(limits.smallest_normal))
    np.testing.assert_allclose(wide(actual), wide(rounded), relative, absolute)
