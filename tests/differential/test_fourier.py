import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches, is_inexact, sample, wide
from differential.dtypes import ARITHMETIC

ALONG_AXIS = ["fft", "ifft", "rfft", "irfft"]


def result_dtype(name, dtype):
    real = np.empty(0, dtype).real.dtype if is_inexact(dtype) else np.dtype("float64")
    if name.startswith("irfft"):
        return real
    return "complex128" if real == np.float64 else "complex64"


def check(name, x, *arguments):
    if name.startswith("rfft") and x.dtype.kind == "c":
        return
    expected = getattr(np.fft, name)(wide(x), *arguments)
    typical = np.sqrt(np.mean(np.abs(expected) ** 2)) if expected.size else 0
    actual = getattr(tenon.fft, name)(x, *arguments)
    assert_matches(actual, expected, result_dtype(name, x.dtype), ulps=16, scale=typical)


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_options_match(random, dtype):
    x = sample(random, dtype, (5, 6, 9))
    for name in ALONG_AXIS:
        for arguments in [(), (4, 0, "ortho"), (13, -2, "forward"), (1,), (140, 1)]:
            check(name, x, *arguments)
        for arguments in [(), ((4, 11), (2, 0), "ortho"), ((-1, 8), (0, 1), "forward")]:
            check(name + "n", x, *arguments)
            check(name + "2", x, *arguments)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_every_kind_of_length_matches(random, dtype):
    smooth = [256, 400, 961, 1000, 1024, 2310, 4096, 3**7, 1 << 18, 5 << 17]
    awkward = [257, 1009, 2018, 37 * 64, 70001]
    for length in [*range(2, 70), 74, 127, 128, 130, *smooth, *awkward]:
        for lanes in [1, 9] if length < 5000 else [1]:
            x = sample(random, dtype, (lanes, length))
            for name in ALONG_AXIS[:2] if x.dtype.kind == "c" else ALONG_AXIS[2:]:
                check(name, x, length)


def test_empty_input_is_padded_with_zeros():
    x = np.zeros((3, 0))
    assert_matches(tenon.fft.fft(x, 4), np.zeros((3, 4), complex), ulps=0)
    assert_matches(tenon.irfft(x, 4), np.zeros((3, 4)), ulps=0)
    assert_matches(tenon.rfftn(x.T, (2, 4)), np.zeros((2, 3), complex), ulps=0)
    check("fft", x.T)


def test_a_nan_stays_in_its_lane(random):
    x = random.uniform(-1, 1, (9, 15))
    x[4, 3] = np.nan
    for name in ALONG_AXIS:
        spoiled = np.isnan(getattr(tenon.fft, name)(x).numpy()).any(axis=1)
        assert np.flatnonzero(spoiled).tolist() == [4]


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts_match(random, name):
    x = sample(random, "complex64", (5, 6, 1))
    for array, axes in [(x, None), (x, 0), (x, (-2, 0)), (x[:0], None)]:
        expected = getattr(np.fft, name)(array, axes)
        assert_matches(getattr(tenon.fft, name)(array, axes), expected, ulps=0)
    assert_matches(getattr(tenon.fft, name)(x[0, 0, 0]), x[0, 0, 0], ulps=0)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies_match(name):
    for n, spacing in [(1, 1.0), (2, 0.1), (7, -3.0), (100, 1 / 44100)]:
        assert_matches(
            getattr(tenon.fft, name)(n, spacing), getattr(np.fft, name)(n, spacing), ulps=0
        )
    for n, spacing in [(0, 1.0), (-(2**63), 1.0), (2**63 - 1, 1.0), (4, 0.0), (4, np.nan)]:
        with pytest.raises(tenon.Error, match=f"^{name}: "):
            getattr(tenon.fft, name)(n, spacing)
