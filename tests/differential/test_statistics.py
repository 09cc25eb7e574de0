import numpy as np
import pytest
import scipy.spatial.distance
import tenon

from differential.arrays import assert_matches, is_inexact, sample, wide
from differential.dtypes import ARITHMETIC, FLOATS, INTEGERS, ORDERED

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
AXES = [None, 0, -1, (2, 0)]
# Those of the second are enough to be fused.
SHAPES = [(3, 4, 5), (9, 31, 40)]


def inexact(dtype):
    return dtype if is_inexact(dtype) else "float64"


def with_nans(random, dtype, shape):
    x = sample(random, dtype, shape)
    if is_inexact(dtype):
        x[random.random(shape) < 0.2] = np.nan
        x[0, 1] = np.nan
    return x


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
def test_quantiles(random, dtype, method):
    for shape, axis in zip(SHAPES * 2, AXES, strict=True):
        for name, x in [
            ("", sample(random, dtype, shape)),
            ("nan", with_nans(random, dtype, shape)),
        ]:
            for q, keepdims in [(0.3, True), ([1, 0, 0.5, 0.77], False)]:
                options = {"axis": axis, "method": method, "keepdims": keepdims}
                expected = getattr(np, f"{name}quantile")(x.astype(float), q, **options)
                actual = getattr(tenon, f"{name}quantile")(x, q, **options)
                assert_matches(actual, expected, inexact(dtype), scale=4)


def test_medians_of_special_values():
    x = np.array([[1, np.nan, 3], [np.inf, np.inf, 0], [-np.inf, 1e308, 1.7e308]])
    assert_matches(tenon.median(x, 1), [np.nan, np.inf, 1e308])
    assert_matches(tenon.nanmedian(x, 1), [2, np.inf, 1e308])
    assert_matches(tenon.median([[-1.7e308, 1.7e308], [-np.inf, 1]], 1), [0, -np.inf])
    assert tenon.median(3).item() == 3


def patterns(random, count):
    ramp = np.arange(count)
    few = random.integers(0, 3, count)
    return [random.permutation(ramp), ramp, ramp[::-1], few, ramp % 157, np.ones(count, int)]


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64", "float64"])
def test_partitions_of_long_rows(random, dtype):
    for values in patterns(random, 30_011):
        x = values.astype(dtype)
        if is_inexact(dtype):
            x[random.integers(0, len(x), 9)] = [np.nan, -np.nan, -0.0] * 3
        for kth in [[0], [-1], [15_000], [7, 29_000, 8, 7]]:
            actual = tenon.partition(x, kth).numpy()
            assert sorted(actual.view(f"u{x.itemsize}")) == sorted(x.view(f"u{x.itemsize}"))
            assert actual.tobytes() == tenon.partition(x, kth).numpy().tobytes()
            for k in kth:
                head = np.sort(actual[: k % len(x)])
                np.testing.assert_array_equal([*head, actual[k]], np.sort(x)[: len(head) + 1])
        assert_matches(tenon.nanmedian(x), np.nanmedian(x.astype(float)), inexact(dtype))


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32", "float64"])
def test_histograms(random, dtype):
    x = sample(random, dtype, (300, 200), high=100)
    weights = sample(random, "float32", x.shape, low=0)
    uneven = [-np.inf, 0, 1e-9, 2e-9, 3, 3, 50, 99]
    for bins, limits in [(10, None), (257, (1, 7.5)), (uneven, None), ([0, np.inf], None)]:
        for options in [{}, {"weights": weights}, {"density": True}]:
            counts, edges = tenon.histogram(x, bins, limits, **options)
            assert_matches(
                edges, np.histogram(wide(x), bins, limits)[1], edges.numpy().dtype, scale=9
            )
            theirs = {key: wide(np.asarray(value)) for key, value in options.items()}
            assert_matches(
                counts, np.histogram(wide(x), wide(edges.numpy()), **theirs)[0], ulps=1e5
            )
    for constant in [x[:0], np.ones(3, dtype)]:
        assert_matches(tenon.histogram(constant).counts, np.histogram(wide(constant))[0])


def test_every_edge_is_in_its_own_bin(random):
    for bins in random.integers(1, 500, 50):
        limits = tuple(np.sort(random.normal(size=2) * 10.0 ** random.integers(-300, 300)))
        edges = tenon.histogram([], int(bins), limits).edges
        assert tenon.histogram(edges, int(bins), limits).counts.tolist() == [1] * (bins - 1) + [2]


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_bincount(random, dtype):
    x = sample(random, dtype, (70_000,), low=0, high=120)
    weights = sample(random, "float32", x.shape, low=0)
    assert_matches(tenon.bincount(x), np.bincount(x.astype(int)))
    assert_matches(
        tenon.bincount(x, weights, 200), np.bincount(x.astype(int), weights, 200), ulps=99
    )
    assert tenon.bincount(x[:0], minlength=2).tolist() == [0, 0]


@pytest.mark.parametrize("right", [False, True])
def test_digitize(random, right):
    x = random.integers(-2, 12, (5, 30))
    for edges in [[0, 2, 2, 9], [9.5, 2, 2, 0], [3], []]:
        assert_matches(tenon.digitize(x, edges, right), np.digitize(x, edges, right))


@pytest.mark.parametrize("dtype", [*FLOATS, "complex64", "int16"])
@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "max", "min"])
def test_nan_reductions(random, dtype, name):
    if dtype == "complex64" and name in ["max", "min"]:
        return
    for shape, axis in [(shape, axis) for shape in SHAPES for axis in AXES]:
        x = with_nans(random, dtype, shape)
        if name == "prod":
            x = (1 + x / 400).astype(dtype)
        options = {"axis": axis, "keepdims": axis == 0} | ({"ddof": 1} if name == "var" else {})
        expected = getattr(np, f"nan{name}")(x.astype(np.result_type(wide(x), "g")), **options)
        own = getattr(tenon, name)(x).numpy().dtype
        terms = x.size / np.size(expected) if name == "sum" else 1
        ulps = 300 if name == "prod" and own.itemsize > 2 else 16
        assert_matches(getattr(tenon, f"nan{name}")(x, **options), expected, own, ulps, terms)


def test_nan_reductions_tell_infinities_from_nan():
    x = np.array([[np.nan, -np.inf], [np.inf, np.nan], [np.nan, np.nan]])
    assert_matches(tenon.nanmax(x, 1), [-np.inf, np.inf, np.nan])
    assert_matches(tenon.nanmin(x, 1), [-np.inf, np.inf, np.nan])
    assert_matches(tenon.nansum(x, 1), [-np.inf, np.inf, 0])
    assert tenon.nanargmax(x[:2], 1).tolist() == tenon.nanargmin(x[:2], 1).tolist() == [1, 0]


@pytest.mark.parametrize("name", ["nanargmax", "nanargmin"])
def test_nan_searches(random, name):
    x = with_nans(random, "float32", SHAPES[1])
    for axis in [None, 1]:
        assert_matches(getattr(tenon, name)(x, axis), getattr(np, name)(x, axis))


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_average(random, dtype):
    for shape, axis in [(shape, axis) for shape in SHAPES for axis in AXES]:
        x = sample(random, dtype, shape)
        for own in [shape, shape if axis is None else tuple(np.take(shape, np.ravel(axis)))]:
            weights = sample(random, "uint8", own, low=1)
            expected = np.average(wide(x), axis, weights.astype(float))
            assert_matches(tenon.average(x, axis, weights), expected, inexact(dtype), 8, scale=4)


@pytest.mark.parametrize("dtype", ["int32", "float16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(40,), (3, 50), (230, 40)])
def test_covariances(random, dtype, shape):
    x, y = (sample(random, dtype, shape, 100, 108) for _ in range(2))
    for name, options in [("cov", {}), ("cov", {"rowvar": False, "ddof": 0}), ("corrcoef", {})]:
        for operands in [(x,), (x, y)]:
            expected = getattr(np, name)(*map(wide, operands), **options)
            actual = getattr(tenon, name)(*operands, **options)
            assert_matches(actual, expected, inexact(dtype), ulps=16, scale=4)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@pytest.mark.parametrize("order", [1, 2, 3, np.inf])
def test_distances(random, dtype, order):
    for rows, columns, depth in [(1, 1, 1), (5, 131, 3), (130, 17, 300)]:
        a = sample(random, dtype, (2, rows, depth), 100, 104)
        b = sample(random, dtype, (columns, depth), 100, 104)
        b[0] = a[0, 0]
        metric = {"metric": "chebyshev"} if order == np.inf else {"metric": "minkowski", "p": order}
        expected = [scipy.spatial.distance.cdist(wide(each), wide(b), **metric) for each in a]
        assert_matches(tenon.cdist(a, b, order), expected, inexact(dtype), ulps=16)
    assert tenon.cdist(np.ones((1, 0)), np.ones((2, 0))).tolist() == [[0, 0]]


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_sets(random, dtype):
    x = with_nans(random, dtype, (30, 50))
    x[1, :2] = [0.0, -0.0]
    for members in [x[:0], x[:2], x[5:]]:
        assert_matches(tenon.isin(x, members, invert=True), ~np.isin(wide(x), wide(members)))
    assert tenon.array_equal(x, x.copy(), equal_nan=True)
    assert tenon.array_equal(x, x) != is_inexact(dtype)
    assert not tenon.array_equal(x[:, :1], x[:, 0])
    assert not tenon.array_equal(x[1:], x[:-1], equal_nan=True)


def test_numbers_that_a_dtype_cannot_hold_are_not_in_it():
    assert tenon.isin(np.uint8([0, 44]), 300).tolist() == [False, False]
    assert tenon.isin(2, [1, 2]).item()


def test_unique_complex_numbers(random):
    x = random.integers(-3, 3, (200, 2)) @ [1, 1j]
    for ours, theirs in zip(tenon.unique_all(x), np.unique(x, True, True, True), strict=True):
        assert_matches(ours, theirs)
    assert_matches(tenon.unique(x.reshape(-1, 2), axis=0), np.unique(x.reshape(-1, 2), axis=0))
    x[:2] = [complex(0, np.nan), complex(np.nan, 1)]
    assert tenon.isnan(tenon.unique(x)).tolist()[-2:] == [False, True]
    assert tenon.isnan(tenon.unique_values(x)).sum() == 2


def test_lexsort_and_unravel_index(random):
    keys = [random.integers(0, 3, (4, 900)).astype(dtype) for dtype in ["f4", "i8", "?"]]
    for axis in [0, 1]:
        assert_matches(tenon.lexsort(keys, axis), np.lexsort(keys, axis))
    for shape in [(7,), (3, 1, 2**40, 5)]:
        positions = random.integers(0, np.prod(shape), (50, 60))
        assert_matches(tenon.unravel_index(positions, shape), np.unravel_index(positions, shape))


@pytest.mark.parametrize("replace", [True, False])
def test_choice_draws_by_the_probabilities(replace):
    generator = tenon.Generator(1)
    for p in [None, [1, 0, 2, 5]]:
        firsts = [generator.choice(4, 2, replace, p)[0].item() for _ in range(4000)]
        shares = np.divide(p or [1] * 4, sum(p or [1] * 4))
        np.testing.assert_allclose(np.bincount(firsts) / 4000, shares, atol=0.03)


def test_choice_and_shuffle():
    generator = tenon.Generator(2)
    for count, size in [(10**15, 50), (20_000, 600), (9, 9)]:
        drawn = generator.choice(count, size, replace=False).tolist()
        assert len(set(drawn)) == size and max(drawn) in range(count // 2, count)
    x = np.arange(12).reshape(3, 4)
    assert generator.choice(x, (2, 5), axis=1).shape == (3, 2, 5)
    generator.shuffle(x, axis=1)
    assert x[0].tolist() != sorted(x[0]) == [0, 1, 2, 3]
    assert (x - x[0] == [[0], [4], [8]]).all()


def test_correlations_do_not_depend_on_scale():
    x = np.float32([[1, 2, 4], [3, 1, 0]])
    for scale in [1e20, 1e-24]:
        assert_matches(tenon.corrcoef(x * np.float32([[scale], [1]])), np.corrcoef(x), "float32")


def test_nan_reductions_in_a_narrow_dtype_total_in_f32():
    x = np.float32([300, -300, 0, 0, 0, 0, np.nan])
    assert_matches(tenon.nanvar(x, dtype="f16"), 30000, "float16")
    assert_matches(tenon.nanmean(np.tile(abs(x), 1000), dtype="f16"), 100, "float16")


def test_equal_bins_suit_narrow_floats():
    assert tenon.histogram(np.float16([0.1, 0.7]), 2, (0.1, 0.7)).counts.tolist() == [1, 1]
    assert tenon.histogram(np.float32([1, 2]), 2, (0, 1e300)).edges.tolist() == [0, 5e299, 1e300]
    assert tenon.histogram(np.float32([1e8]), 2, density=True).counts.tolist() == [0, 2]


X = np.arange(4.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tenon.quantile(X, 50), "q must be from 0 to 1, not 50"),
        (lambda: tenon.median(X[:0]), "have no elements"),
        (lambda: tenon.partition(X, 4), "position 4 is outside"),
        (lambda: tenon.histogram(X / 0), "not finite"),
        (lambda: tenon.histogram(X, [2, 1]), "1 follows 2"),
        (lambda: tenon.histogram(X, 0), "there must be a bin"),
        (lambda: tenon.histogram([1e300]), "too narrow for 10 bins"),
        (lambda: tenon.nanmean(X, dtype="i64"), "cannot be computed in i64"),
        (lambda: tenon.bincount([3, -1]), "-1 is negative"),
        (lambda: tenon.bincount([1], X), "weights"),
        (lambda: tenon.digitize(X, [1, 3, 2]), "neither ascend nor descend"),
        (lambda: tenon.average(X, weights=X - 1.5), "sum to 0"),
        (lambda: tenon.average(X, weights=X[1:]), "neither the shape"),
        (lambda: tenon.nanargmax([np.nan]), "only NaN"),
        (lambda: tenon.cov(X, X[1:]), "4 observations, but y has 3"),
        (lambda: tenon.cdist(X, X), "not matrices"),
        (lambda: tenon.lexsort([X, X[1:]]), "differ in shape"),
        (lambda: tenon.unravel_index([6], (2, 3)), "position 6 is outside"),
        (lambda: tenon.Generator().choice(3, 4, replace=False), "cannot draw 4 of 3"),
        (lambda: tenon.Generator().choice(4, 4, replace=False, p=X), "from 3 items"),
        (lambda: tenon.Generator().choice(4, p=X - 1), "may not be negative"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(tenon.InvalidArgument, match=message):
        call()
