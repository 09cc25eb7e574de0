import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches, sample
from differential.dtypes import ARITHMETIC, COMPLEXES, FLOATS, INTEGERS


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_arange_matches(dtype):
    for numbers in [(0, 100, 1), (3, 120, 7), (99, -1, -9), (5, 5, 1), (5, 0, 1), (2.0, 9.0, 3.0)]:
        assert_matches(tenon.arange(*numbers, dtype), np.arange(*numbers), dtype, ulps=0)


def test_fractional_arange_matches():
    for numbers in [(0, 1, 0.1), (1, 1.3, 0.1), (0, -300.0, -0.07), (0.5, 0, 1)]:
        assert_matches(tenon.arange(*numbers), np.arange(*numbers))


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS + COMPLEXES)
@pytest.mark.parametrize("endpoint", [True, False])
def test_linspace_matches(dtype, endpoint):
    ends = [(0.1, 99.7), (120.5, 3), (7, 7)]
    if dtype in COMPLEXES:
        ends.append((1 - 2j, 0.3j))
    if not dtype.startswith("u"):
        ends.append((-9.5, 3.25))
    for start, stop in ends:
        for count in [0, 1, 2, 7, 2500]:
            expected = np.linspace(start, stop, count, endpoint)
            if dtype in INTEGERS:
                expected = np.linspace(start, stop, count, endpoint, dtype=dtype)
            actual = tenon.linspace(start, stop, count, endpoint=endpoint, dtype=dtype)
            assert_matches(actual, expected, dtype, ulps=2 if dtype in COMPLEXES else 0, scale=100)


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_eye_matches(dtype):
    for rows, columns in [(0, 3), (1, None), (5, 1), (3, 1500), (70, 41)]:
        for offset in [0, 1, -2, 40, -69, 2000]:
            expected = np.eye(rows, columns, offset, dtype)
            assert_matches(tenon.eye(rows, columns, offset, dtype), expected, ulps=0)
    assert_matches(tenon.identity(4, dtype), np.identity(4, dtype), ulps=0)


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize("asked", [None, "int16"])
def test_like_forms_match(random, dtype, asked):
    x = sample(random, dtype, (3, 4))
    assert_matches(tenon.zeros_like(x, asked), np.zeros_like(x, asked), ulps=0)
    assert_matches(tenon.ones_like(x, asked), np.ones_like(x, asked), ulps=0)
    assert_matches(tenon.full_like(x, 2.5, asked), np.full_like(x, 2.5, asked), ulps=0)
    blank = tenon.empty_like(x, asked).numpy()
    assert (blank.shape, blank.dtype) == (x.shape, np.dtype(asked or dtype))


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (5, 67)])
def test_filled_tensors_match(shape, dtype):
    assert_matches(tenon.zeros(shape, dtype), np.zeros(shape, dtype), ulps=0)
    assert_matches(tenon.ones(shape, dtype), np.ones(shape, dtype), ulps=0)
    assert_matches(tenon.full(shape, 2.7, dtype), np.full(shape, 2.7, dtype), ulps=0)
    blank = tenon.empty(shape, dtype).numpy()
    assert (blank.shape, blank.dtype) == (shape, np.dtype(dtype))
