import ml_dtypes
import numpy as np
import pytest
import scipy.signal
import scipy.special
import tenon

from differential.arrays import assert_matches, is_inexact, sample, wide
from differential.dtypes import ARITHMETIC, FLOATS, INTEGERS

SOME = ["uint8", "bfloat16", "float32", "float64", "complex128"]
# Those of the second are enough to be fused.
SHAPES = [(3, 5), (70, 90)]


def inexact(dtype):
    return dtype if is_inexact(dtype) else "float64"


def as_floats(x):
    return wide(x) * 1.0


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_diff(random, dtype):
    for shape, n, axis in [(s, n, axis) for s in SHAPES for n in [0, 1, 4] for axis in [0, 1]]:
        x = sample(random, dtype, shape)
        assert_matches(tenon.diff(x, n, axis), np.diff(wide(x), n, axis), dtype, scale=64)
    ends = {"prepend": x[0, 0], "append": x[:, :2]}
    expected = np.diff(wide(x), **{key: wide(np.asarray(end)) for key, end in ends.items()})
    assert_matches(tenon.diff(x, **ends), expected, dtype, scale=8)


@pytest.mark.parametrize("dtype", SOME)
@pytest.mark.parametrize("shape", SHAPES)
def test_gradient_and_trapezoid(random, dtype, shape):
    y = sample(random, dtype, shape)
    rows, columns = (1e6 + random.uniform(1, 2, size).cumsum() for size in shape)
    for spacings, order in [((), 1), ((0.5,), 2), ((rows, 2), 1), ((rows, columns), 2)]:
        expected = np.gradient(as_floats(y), *spacings, edge_order=order)
        actual = tenon.gradient(y, *spacings, edge_order=order)
        assert_matches(actual, expected, inexact(dtype), scale=32)
    for options in [{}, {"dx": 0.3, "axis": 0}, {"x": columns}, {"x": np.add.outer(rows, columns)}]:
        expected = np.trapezoid(as_floats(y), **options)
        assert_matches(tenon.trapezoid(y, **options), expected, inexact(dtype), scale=200)
    assert tenon.trapezoid(y[:1], axis=0).tolist() == [0] * shape[1]


def test_coordinates_may_be_large_integers_or_even():
    assert tenon.trapezoid([1.0, 2, 4], 17 * 10**17 + np.array([0, 100, 200])) == 450
    assert_matches(tenon.gradient([1, np.nan, 4, 5], [0, 1, 2, 3]), [np.nan, 1.5, np.nan, 1])


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize("options", [{}, {"period": 4, "axis": 0}, {"discont": 7}])
def test_unwrap(random, dtype, options):
    for shape in SHAPES:
        x = sample(random, dtype, shape, -9, 9)
        expected = np.unwrap(as_floats(x), **options)
        assert_matches(tenon.unwrap(x, **options), expected, inexact(dtype), ulps=16, scale=200)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_interp(random, dtype):
    xp = np.sort(np.r_[random.normal(size=300) ** 5, 0.25, 0.25]).astype("float32")
    fp = sample(random, dtype, xp.shape)
    x = np.r_[xp, random.normal(size=3000), np.inf, -np.inf, np.nan].astype("float32")
    for ends in [(), (7, -7)]:
        assert_matches(tenon.interp(x, xp, fp, *ends), np.interp(x, xp, fp, *ends), dtype, scale=8)
    assert tenon.interp([0, 1], [-np.inf, 2], [1, 2]).tolist() == [2, 2]
    assert tenon.interp([0, 1, 2], [1], [5]).tolist() == [5, 5, 5]
    assert tenon.interp([0, 0.5, 1.5], [0, 1, 2], [1, np.inf, 1]).tolist() == [1, np.inf, np.inf]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "complex128"])
@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_sliding_products(random, dtype, name, mode):
    for sizes in [(1, 1), (9, 4), (4, 9), (5, 5), (6, 6), (3, 700), (2500, 2503), (5000, 1100)]:
        a, b = (sample(random, dtype, (size,)) for size in sizes)
        own = "int32" if dtype == "int8" else dtype
        expected = getattr(np, name)(wide(a.astype(own)), wide(b), mode)
        assert_matches(getattr(tenon, name)(a, b, mode), expected, own, scale=8 * min(sizes))


def test_a_tap_that_is_not_finite_reaches_only_its_own_results():
    taps = np.r_[np.nan, np.ones(20), np.inf]
    assert_matches(tenon.convolve(np.ones(50), taps), np.convolve(np.ones(50), taps))


@pytest.mark.parametrize("size", [0, 1, 2, 7, 8, 9001])
@pytest.mark.parametrize("name", ["hanning", "hamming", "blackman", "bartlett", "kaiser"])
def test_windows(name, size):
    for beta in [(0,), (8.6,), (600,)] if name == "kaiser" else [()]:
        ours, theirs = getattr(tenon, name), getattr(np, name)
        assert_matches(ours(size, *beta), theirs(size, *beta), scale=2 + sum(beta))
        periodic = theirs(size + 1, *beta)[:-1] if size > 1 else np.ones(size)
        assert_matches(ours(size, *beta, periodic=True, dtype="f32"), periodic, "float32", scale=1)


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
@pytest.mark.parametrize("center", [False, True])
def test_stft(random, dtype, center):
    for length, n_fft, hop, taps in [(9, 8, 1, 8), (50, 15, 40, 6), (40_000, 256, 100, 200)]:
        x, window = sample(random, dtype, (2, length)), scipy.signal.get_window("hann", taps)
        padded = np.pad(wide(x), [(0, 0), (n_fft // 2 * center,) * 2], "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(padded, n_fft, 1)[:, ::hop]
        frames = frames * np.pad(window, [(n_fft - taps) // 2, (n_fft - taps + 1) // 2])
        expected = (np.fft.fft if x.dtype.kind == "c" else np.fft.rfft)(frames).mT
        actual = tenon.stft(x, n_fft, hop, window=window, center=center)
        assert_matches(actual, expected, "complex64" if dtype == "float32" else None, 16, n_fft)


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_hermitian_transforms(random, norm):
    for n, axis in [(None, -1), (7, 0), (1000, 1), (1, 0)]:
        x = sample(random, "complex128", (9, 30))
        assert_matches(tenon.hfft(x, n, axis, norm), np.fft.hfft(x, n, axis, norm), scale=400)
        x = x.real
        assert_matches(tenon.ihfft(x, n, axis, norm), np.fft.ihfft(x, n, axis, norm), scale=400)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["erfc", "erfinv", "gammaln", "exp2", "cbrt", "sinc"])
def test_special_functions(random, dtype, name):
    x = sample(random, dtype, (3000,), *((-1, 1) if name == "erfinv" else (-6, 12)))
    actual = getattr(tenon, "lgamma" if name == "gammaln" else name)(x)
    assert_matches(actual, getattr(scipy.special, name)(wide(x)), dtype, ulps=8, scale=1)


def test_exact_results_are_met():
    whole = np.arange(-200.0, 200)
    for dtype in ["float32", "float64"]:
        assert_matches(tenon.cbrt((whole**3).astype(dtype)), whole, dtype, ulps=0)
        assert_matches(tenon.exp2(whole.astype(dtype)), 2**whole, dtype, ulps=0)
        assert_matches(tenon.sinc(whole.astype(dtype)), whole == 0, dtype, ulps=0)
        assert tenon.lgamma(np.array([1, 2], dtype)).tolist() == [0, 0]
    assert tenon.fma(1 + 2.0**-30, 1 - 2.0**-30, -1.0).item() == -(2.0**-60)
    assert tenon.make_complex(1.0, np.inf).item() == complex(1, np.inf)
    assert tenon.logspace(0, 3, 4).tolist() == [1, 10, 100, 1000]


@pytest.mark.parametrize("dtype", [*INTEGERS, "float32", "float64", "complex64"])
def test_round_to_decimals(random, dtype):
    x = sample(random, dtype, (999,), -120, 120)
    for decimals in [-3, -2, -1, 0, 1, 3]:
        assert_matches(tenon.round(x, decimals), np.round(x, decimals), ulps=0)
    assert_matches(tenon.round(x, 400), x, ulps=0)
    assert not tenon.round(x, -400).any()


def test_round_keeps_every_digit_of_large_numbers():
    assert tenon.round(2**62 + 11, -1).item() == round(2**62 + 11, -1)
    assert tenon.round([1e308, np.inf], 5).tolist() == [1e308, np.inf]


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
def test_nan_to_num(dtype):
    x = np.array([np.nan, np.inf, -np.inf, 1.5], dtype)
    for options in [{}, {"nan": 1, "posinf": 2, "neginf": 3}]:
        assert_matches(tenon.nan_to_num(x, **options), np.nan_to_num(x, **options), ulps=0)


def test_the_limits_of_dtypes():
    narrow = [name for name in dir(ml_dtypes) if hasattr(tenon, name) and name[-1] != "o"]
    for name in {*ARITHMETIC[1:], *(name for name in narrow if "int" in name or "float" in name)}:
        fields = ["bits", "min", "max"]
        if "int" in name:
            ours, theirs = tenon.iinfo(name), ml_dtypes.iinfo(np.dtype(name))
        else:
            ours, theirs = tenon.finfo(name), ml_dtypes.finfo(np.dtype(name))
            fields += ["eps", "smallest_normal", "smallest_subnormal"]
        for field in fields:
            assert float(getattr(ours, field)) == float(getattr(theirs, field)), (name, field)


def test_can_cast_and_result_type():
    own = [name for name in ARITHMETIC if name != "bfloat16"]
    for first, second in [(first, second) for first in own for second in own]:
        assert tenon.can_cast(first, second) == np.can_cast(first, second), (first, second)
    assert not tenon.can_cast("f16", "bf16") and not tenon.can_cast("bf16", "f16")
    assert tenon.result_type("u64", "i8", np.ones(1, "f2"), 2.5) == tenon.f16
    assert tenon.result_type(tenon.f32, 1j) == tenon.c64
    assert tenon.result_type(True, 1) == tenon.i64


X = np.arange(4.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tenon.diff(X, -1), "n must be 0 or more"),
        (lambda: tenon.gradient(X[:2], edge_order=2), "needs 3 samples"),
        (lambda: tenon.gradient(X, X[1:]), "coordinates .* do not fit"),
        (lambda: tenon.interp(X, -X, X), "xp must ascend"),
        (lambda: tenon.interp(X, X, X, left=1j), "must be real"),
        (lambda: tenon.convolve(X, []), "vectors with elements"),
        (lambda: tenon.unwrap(X, period=0), "period must be positive"),
        (lambda: tenon.stft(X, 8, center=False), "too short"),
        (lambda: tenon.kaiser(3, 1e9), "beta must be within"),
        (lambda: tenon.linear(X, np.ones((4, 2))), "not .outputs, inputs"),
        (lambda: tenon.finfo("i8"), "i8 is not a float"),
        (lambda: tenon.result_type("u64", "i8"), "u64"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(tenon.InvalidArgument, match=message):
        call()
