import ml_dtypes
import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches, is_inexact, sample, wide
from differential.dtypes import ARITHMETIC, BOOLS, COMPLEXES, FLOATS, INTEGERS, ORDERED

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NUMBERS = INTEGERS + FLOATS + COMPLEXES
ANALYTIC = "acos acosh asin asinh atan atanh cos cosh exp log log10 log2 sin sinh sqrt tan tanh"
ARCS = "arccos arccosh arcsin arcsinh arctan arctanh"

# Each group has its names, the dtypes that they take, and the kind of their result.
UNARY = [
    (f"{ANALYTIC} {ARCS} expm1 log1p reciprocal", ARITHMETIC, "float"),
    ("angle", ARITHMETIC, "real float"),
    ("abs absolute", ARITHMETIC, "real"),
    ("conj conjugate rint round square", ARITHMETIC, "same"),
    ("negative positive sign", NUMBERS, "same"),
    ("ceil floor trunc", ORDERED, "same"),
    ("bitwise_invert bitwise_not invert", BOOLS + INTEGERS, "same"),
    ("isfinite isinf isnan logical_not", ARITHMETIC, "bool"),
    ("signbit", ORDERED, "bool"),
]
BINARY = [
    ("add multiply", ARITHMETIC, "same"),
    ("subtract pow power", NUMBERS, "same"),
    ("divide true_divide", ARITHMETIC, "float"),
    ("floor_divide fmod mod remainder", INTEGERS + FLOATS, "same"),
    ("arctan2 atan2 copysign hypot logaddexp", ORDERED, "float"),
    ("maximum minimum", ORDERED, "same"),
    ("bitwise_and bitwise_or bitwise_xor", BOOLS + INTEGERS, "same"),
    ("bitwise_left_shift bitwise_right_shift left_shift right_shift", INTEGERS, "same"),
    ("equal not_equal logical_and logical_or logical_xor", ARITHMETIC, "bool"),
    ("greater greater_equal less less_equal", ORDERED, "bool"),
]
SPECIAL = [
    sign * value for value in (0.0, 1e-3, 0.5, 1.0, 2.5, np.inf, np.nan) for sign in (1.0, -1.0)
]


def functions(groups):
    return [
        pytest.param(name, dtypes, kind, id=name)
        for names, dtypes, kind in groups
        for name in names.split()
    ]


def result_dtype(dtype, kind):
    if kind == "bool":
        return "bool"
    if "float" in kind and not is_inexact(dtype):
        return "float64"
    return np.empty(0, dtype).real.dtype if "real" in kind else dtype


def special_values(dtype):
    """Signed zeros, infinities and NaNs among others; for a complex dtype, in every pairing."""
    if dtype in FLOATS:
        return np.array(SPECIAL).astype(dtype)
    return np.array([complex(real, imag) for real in SPECIAL for imag in SPECIAL], dtype)


def check(name, kind, *operands, ulps=4, scale=0):
    widened = [
        x.astype(np.float64) if "float" in kind and x.dtype.kind in "biu" else wide(x)
        for x in operands
    ]
    expected = getattr(np, name)(*widened)
    actual = getattr(tenon, name)(*operands).numpy()
    assert_matches(actual, expected, result_dtype(operands[0].dtype, kind), ulps, scale)
    return wide(actual), expected


def assert_same_zeros(actual, expected):
    is_zero = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[is_zero]), np.signbit(expected[is_zero]))


@pytest.mark.parametrize(("name", "dtypes", "kind"), functions(UNARY))
def test_unary_functions_match(random, name, dtypes, kind):
    for dtype in dtypes:
        check(name, kind, sample(random, dtype, (7, 11)))
    for dtype in set(dtypes) & set(FLOATS):
        actual, expected = check(name, kind, special_values(dtype))
        # NumPy's sign of -0.0 is 0.0.
        if name != "sign":
            assert_same_zeros(actual, expected)
    for dtype in set(ARITHMETIC) - set(dtypes):
        with pytest.raises(tenon.Error, match="supported dtypes"):
            getattr(tenon, name)(np.ones(2, dtype))


@pytest.mark.parametrize(("name", "dtypes", "kind"), functions(BINARY))
def test_binary_functions_match(random, name, dtypes, kind):
    is_power = name.startswith("pow")
    scale = 1 if name == "logaddexp" else 0
    for dtype in dtypes:
        a, b = sample(random, dtype, (7, 11)), sample(random, dtype, (11,))
        if dtype in INTEGERS:
            # The two differ over integer divisors of zero, and over negative integer exponents.
            b = np.abs(b) if is_power else np.where(b == 0, 1, b)
        # NumPy's own complex power loses some bits.
        check(name, kind, a, b, ulps=32 if is_power and dtype in COMPLEXES else 4, scale=scale)
    for dtype in set(dtypes) & set(FLOATS):
        values = special_values(dtype)
        actual, expected = check(name, kind, values[:, None], values, scale=scale)
        # Either of two equal zeros may be the greater.
        if name not in ("maximum", "minimum"):
            assert_same_zeros(actual, expected)


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize(
    "name",
    [*ANALYTIC.split(), "abs", "angle", "isfinite", "isinf", "isnan", "log1p", "round", "sign"],
)
def test_complex_special_values_and_branch_cuts_match(name, dtype):
    z = special_values(dtype)
    if name == "acosh":
        # Editions of C differ over the imaginary part of acosh(0 + NaN i).
        z = z[(z.real != 0) | ~np.isnan(z.imag)]
    actual, expected = getattr(tenon, name)(z).numpy(), getattr(np, name)(wide(z))
    if name in ("asin", "asinh"):
        # C leaves open the sign of the infinity that these give for an infinity beside a NaN.
        for result in (actual, expected):
            is_open = np.isinf(z) & np.isnan(z)
            result.real[is_open] = np.abs(result.real[is_open])
            result.imag[is_open] = np.abs(result.imag[is_open])
    # NumPy rounds 1 + z before its log1p.
    scale = 1 if name == "log1p" else 0
    is_finite = np.isfinite(expected)
    assert_matches(actual[is_finite], expected[is_finite], actual.dtype, scale=scale)
    for part in (np.real, np.imag):
        assert_matches(part(actual)[~is_finite], part(expected)[~is_finite], part(actual).dtype)
        if name not in ("log1p", "sign"):
            assert_same_zeros(part(actual)[np.isfinite(z)], part(expected)[np.isfinite(z)])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_shifts_match_for_any_count(random, dtype):
    limits = np.iinfo(dtype)
    x = random.integers(limits.min, limits.max, (9, 1), dtype)
    counts = np.append(np.arange(-3, 70).astype(dtype), np.array([limits.min, limits.max], dtype))
    check("left_shift", "same", x, counts)
    check("right_shift", "same", x, counts)


@pytest.mark.parametrize("dtype", FLOATS)
def test_nextafter_steps_in_the_precision_of_the_dtype(dtype):
    limits = ml_dtypes.finfo(dtype)
    ends = np.array([limits.max, limits.smallest_normal, limits.smallest_subnormal], dtype)
    x = np.concatenate([special_values(dtype), ends, -ends])
    assert_matches(tenon.nextafter(x[:, None], x), np.nextafter(x[:, None], x), ulps=0)


@pytest.mark.parametrize("dtype", ORDERED)
def test_clip_and_where_match(random, dtype):
    x, low, high = (sample(random, dtype, shape) for shape in [(7, 11), (11,), (7, 1)])
    for bounds in [(low, high), (low, None), (None, high)]:
        assert_matches(tenon.clip(x, *bounds), np.clip(x, *bounds), dtype, ulps=0)
    assert_matches(tenon.clip(x), x, ulps=0)
    assert_matches(tenon.where(x > low, x, high), np.where(x > low, x, high), ulps=0)


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_closeness_matches(random, dtype):
    a, b = sample(random, dtype, (7, 11)), sample(random, dtype, (11,))
    pairs = [(a, b), (a, a)]
    if is_inexact(dtype):
        pairs.append((special_values(dtype)[:, None], special_values(dtype)))
    for first, second in pairs:
        for options in [(0.3, 0.7, False), (0.0, 0.0, True)]:
            expected = np.isclose(wide(first), wide(second), *options)
            assert_matches(tenon.isclose(first, second, *options), expected)
        assert tenon.allclose(first, second) == np.allclose(wide(first), wide(second))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_clip_takes_bounds_that_hold_nothing_back(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, 1, 9, limits.max], dtype)
    low, high = -(2**63), 2**63 - 1
    for bounds in [(low, high), (low, 5), (5, high), (low, None), (None, high)]:
        assert_matches(tenon.clip(x, *bounds), np.clip(x, *bounds))
    if dtype != "int64":
        with pytest.raises(tenon.Error, match="does not fit"):
            tenon.clip(x, None, low)
