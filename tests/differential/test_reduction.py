import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches, is_inexact, sample, wide
from differential.dtypes import ARITHMETIC, FLOATS, ORDERED

# NumPy warns of empty means, and of divisions by zero that both sides agree on.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

CASES = [
    ((), None),
    ((5, 3, 19), None),
    ((5, 3, 19), -1),
    ((5, 3, 19), (0, 2)),
    ((5, 3, 19), ()),
    ((41, 20), 0),
    ((0, 9), 1),
]
EMPTY = [((0,), None), ((0, 9), 0), ((3, 0), 1)]
# These cross tiles and segments, along rows and down columns.
LONG = [((150_000,), 0), ((3, 70_000), 1), ((2500, 70), 0), ((1100, 1100), 0), ((9000, 3), 1)]
ORDERS = [0, 1, 2, 3, 0.5, -1, np.inf, -np.inf]


def total_dtype(dtype):
    return dtype if is_inexact(dtype) else np.zeros(1, dtype).sum().dtype.name


def mean_dtype(dtype):
    return dtype if is_inexact(dtype) else "float64"


def spread_dtype(dtype):
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, mean_dtype(dtype))


def inexact(x):
    return wide(x) if is_inexact(x.dtype) else x.astype(np.float64)


def calls(random, dtype, cases, **bounds):
    for shape, axes in cases:
        yield sample(random, dtype, shape, **bounds), axes, bool(random.integers(2))


def factor_bounds(dtype):
    return {"low": 0.6, "high": 0.9} if is_inexact(dtype) else {}


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_sums_products_and_means_match(random, dtype):
    for x, axes, keep in calls(random, dtype, CASES + EMPTY):
        expected = np.sum(wide(x), axes, keepdims=keep)
        assert_matches(tenon.sum(x, axes, keepdims=keep), expected, total_dtype(dtype), scale=64)
        expected = np.mean(wide(x), axes, keepdims=keep)
        assert_matches(tenon.mean(x, axes, keepdims=keep), expected, mean_dtype(dtype), scale=4)
    for x, axes, keep in calls(random, dtype, CASES[2:] + EMPTY, **factor_bounds(dtype)):
        expected = np.prod(wide(x), axes, keepdims=keep)
        ulps = 2 if x.itemsize == 2 else 32
        assert_matches(tenon.prod(x, axes, keepdims=keep), expected, total_dtype(dtype), ulps)


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_extremes_match(random, dtype, name):
    one_axis = [(shape, axes) for shape, axes in CASES if not isinstance(axes, tuple)]
    is_search = name.startswith("arg")
    for x, axes, keep in calls(random, dtype, one_axis if is_search else CASES):
        if is_inexact(dtype) and x.size > 1:
            x.flat[random.integers(x.size)] = np.nan
        expected = getattr(np, name)(wide(x), axes, keepdims=keep)
        actual = getattr(tenon, name)(x, axes, keepdims=keep)
        assert_matches(actual, expected, "int64" if is_search else dtype, ulps=0)
    for x, axes, keep in calls(random, dtype, EMPTY):
        with pytest.raises(tenon.Error, match=f"^{name}: .* has no elements"):
            getattr(tenon, name)(x, axes, keepdims=keep)


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize("name", ["any", "all", "count_nonzero"])
def test_truths_match(random, dtype, name):
    for x, axes, keep in calls(random, dtype, CASES + EMPTY + LONG[1:3], low=1):
        x[random.random(x.shape) < random.choice([0.03, 0.97])] = 0
        expected = getattr(np, name)(wide(x), axes, keepdims=keep)
        assert_matches(getattr(tenon, name)(x, axes, keepdims=keep), expected)


def check_spreads(x, axes, keep, ulps):
    dtype = spread_dtype(x.dtype.name)
    for name, correction in [("var", 0), ("std", 1), ("var", 2.5)]:
        expected = getattr(np, name)(inexact(x), axes, ddof=correction, keepdims=keep)
        actual = getattr(tenon, name)(x, axes, keepdims=keep, correction=correction)
        assert_matches(actual, expected, dtype, ulps)


def check_norms(x, axes, keep, ulps):
    for order in ORDERS:
        expected = np.linalg.vector_norm(inexact(x), axis=axes, keepdims=keep, ord=order)
        actual = tenon.vector_norm(x, axis=axes, keepdims=keep, ord=order)
        assert_matches(actual, expected, spread_dtype(x.dtype.name), ulps)


def check_logsumexp(x, axes, keep, ulps):
    expected = np.log(np.sum(np.exp(inexact(x)), axes, keepdims=keep))
    assert_matches(
        tenon.logsumexp(x, axes, keepdims=keep), expected, mean_dtype(x.dtype.name), ulps, 4
    )


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_variances_and_norms_match(random, dtype):
    ulps = 1 if dtype in FLOATS[:2] else 16
    for x, axes, keep in calls(random, dtype, CASES + EMPTY):
        check_spreads(x, axes, keep, ulps)
    for x, axes, keep in calls(random, dtype, CASES[:-1]):
        check_norms(x, axes, keep, ulps)
    x = sample(random, dtype, (7, 9))
    for order in (1, -1, 2, np.inf):
        expected = np.linalg.norm(inexact(x), order)
        assert_matches(tenon.norm(x, order), expected, spread_dtype(dtype), ulps)


@pytest.mark.parametrize("dtype", ORDERED)
def test_logsumexp_matches(random, dtype):
    for x, axes, keep in calls(random, dtype, CASES + EMPTY):
        check_logsumexp(x, axes, keep, ulps=2)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(("shape", "axis"), LONG)
def test_long_statistics_match(random, dtype, shape, axis):
    x = np.ascontiguousarray(sample(random, dtype, shape))
    check_spreads(x, axis, False, ulps=16)
    check_norms(x, axis, False, ulps=16)
    if dtype == "float32":
        check_logsumexp(x, axis, False, ulps=2)


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize("kind", ["sum", "prod"])
def test_scans_match(random, dtype, kind):
    bounds, scale = ({}, 64) if kind == "sum" else (factor_bounds(dtype), 0)
    ulps = 32 if dtype in ("float64", "complex128") else 1
    for shape, axis in [((70,), 0), ((5, 3, 19), -1), ((41, 20), 0), ((0, 9), 0), ((0, 9), 1)]:
        x = sample(random, dtype, shape, **bounds)
        for initial in (False, True):
            name = f"cumulative_{kind}"
            expected = getattr(np, name)(wide(x), axis=axis, include_initial=initial)
            actual = getattr(tenon, name)(x, axis, include_initial=initial)
            assert_matches(actual, expected, total_dtype(dtype), ulps, scale)
    for shape in [(), (3, 4, 5), (2, 0)]:
        x = sample(random, dtype, shape, **bounds)
        expected = getattr(np, f"cum{kind}")(wide(x))
        actual = getattr(tenon, f"cum{kind}")(x)
        assert_matches(actual, expected, total_dtype(dtype), ulps, scale)


@pytest.mark.parametrize("dtype", ["int8", "int64", "float32", "complex64"])
@pytest.mark.parametrize(("shape", "axis"), LONG)
def test_long_sums_run_across_tiles(random, dtype, shape, axis):
    x = sample(random, dtype, shape, low=0)
    assert_matches(tenon.cumsum(x, axis), np.cumsum(wide(x), axis), total_dtype(dtype), ulps=1)


def test_a_given_dtype_is_the_one_computed_in(random):
    x = sample(random, "int8", (4, 50), 100, 127)
    for dtype in map(np.dtype, ["int32", "float32"]):
        assert_matches(tenon.sum(x, 1, dtype=dtype), np.sum(x, 1, dtype), ulps=0)
        assert_matches(tenon.cumsum(x, 1, dtype=dtype), np.cumsum(x, 1, dtype), ulps=0)


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(2, 18, 5, 7), (1, 18, 70, 60), (0, 18, 2, 2), (2, 18, 3, 0)])
@pytest.mark.parametrize("layout", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_layers_match_their_formulas(random, dtype, shape, layout):
    given = sample(random, dtype, shape).transpose(layout).copy().transpose(np.argsort(layout))
    parameters = [sample(random, dtype, (18,), low) for low in (-4, 1, -4, -4)]
    mean, variance, weight, bias = (wide(vector).reshape(-1, 1, 1) for vector in parameters)
    affine = {"weight": parameters[2], "bias": parameters[3]}
    broadcast = {name: vector.reshape(-1, 1, 1) for name, vector in affine.items()}
    # NumPy sums pairwise only along the axis that is innermost in memory.
    x = np.ascontiguousarray(wide(given))

    def check(actual, expected):
        assert_matches(actual, expected, dtype, ulps=1 if given.itemsize == 2 else 8, scale=4)

    for axes in [1, (1, 2, 3)]:
        shares = np.exp(x) / np.exp(x).sum(axes, keepdims=True)
        assert_matches(tenon.softmax(given, axes), shares, dtype, ulps=16)
        check(tenon.log_softmax(given, axes), np.log(shares))
        check(tenon.layer_norm(given, axes, **broadcast), standardised(x, axes) * weight + bias)
        root = np.sqrt((x * x).mean(axes, keepdims=True) + 1e-5)
        check(tenon.rms_norm(given, axes, **broadcast), x / root * weight + bias)
    for groups in (1, 3, 18):
        grouped = x.reshape(shape[0], groups, 18 // groups, *shape[2:])
        plain = standardised(grouped, (2, 3, 4)).reshape(shape)
        check(tenon.group_norm(given, groups, **affine), plain * weight + bias)
    expected = (x - mean) / np.sqrt(variance + 1e-5) * weight + bias
    check(tenon.batch_norm(given, *parameters[:2], **affine), expected)
