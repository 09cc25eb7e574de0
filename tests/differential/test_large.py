"""Sizes at which kernels cut other tiles, or write past the caches."""

import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches

COLUMNS = 2053


@pytest.fixture(params=["uint8", "int32", "float64"])
def large(request, random):
    """A little over 24 MiB, of whole numbers."""
    dtype = np.dtype(request.param)
    rows = (25 << 20) // dtype.itemsize // COLUMNS
    return random.integers(0, 100, (rows, COLUMNS), np.uint8).astype(dtype)


def test_elementwise_results_match(large):
    crossed = large.reshape(large.shape[::-1]).T
    for other in [large[::-1], large[0], large[:, :1], crossed, large]:
        assert np.array_equal(tenon.add(large, other), large + other)


def test_joined_and_gathered_results_match(random, large):
    assert np.array_equal(tenon.concatenate([large, large[:5]], 0), np.vstack([large, large[:5]]))
    assert np.array_equal(tenon.concatenate([large, large], 1), np.hstack([large, large]))
    for axis, size in enumerate(large.shape):
        indices = random.integers(-size, size, size)
        assert np.array_equal(tenon.take(large, indices, axis), large.take(indices, axis))


def test_searches_find_the_first_of_equals(large):
    for x in [large, large.T, large[:, :3]]:
        for axis in [0, 1, None]:
            assert_matches(tenon.argmax(x, axis), x.argmax(axis))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32"])
def test_a_whole_transposed_tensor_is_searched_in_its_own_order(random, dtype):
    x = (random.integers(0, 900, (70, 3, 130)) == 0).astype(dtype).T
    for view in [x, x[::-1], np.zeros_like(x)]:
        assert_matches(tenon.argmax(view, None), view.argmax())
    if x.dtype.kind == "f":
        x[100, 1, 5] = x[90, 2, 60] = np.nan
        assert_matches(tenon.argmax(x, None), x.argmax())


def test_long_rows_and_many_short_ones_are_folded_whole(large):
    flat = large.ravel()[:300_009]
    for x, axis in [(flat, 0), (flat.reshape(3, -1), 1), (flat.reshape(-1, 3), 0)]:
        for name in ["sum", "max", "cumsum", "argmin"]:
            expected = getattr(np, name)(x, axis)
            assert np.array_equal(getattr(tenon, name)(x, axis), expected), (name, x.shape)
    rows = large.ravel()[: 70 * 20_001].reshape(70, -1)
    assert_matches(tenon.argmax(rows, 1), rows.argmax(1))


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_integers_divide_and_convert_on_both_sides_of_what_f64_holds(dtype):
    edges = [2**bits + step for bits in [1, 24, 50, 51, 52, 53, 62] for step in [-1, 0, 1]]
    edges += [2**50 + 2**26 + 1, *(-edge for edge in edges if dtype == "int64")]
    # Whole vectors of one number, since its neighbours choose the path too.
    x = np.array(edges, dtype).repeat(16)
    assert np.array_equal(tenon.astype(x, "f32"), x.astype("float32"))
    for divisor in edges:
        y = np.full_like(x, divisor)
        assert np.array_equal(tenon.floor_divide(x, y), x // y)
        assert np.array_equal(tenon.mod(x, y), x % y)


@pytest.mark.parametrize("lead", [0, 8, 64])
def test_a_long_copy_is_whole_wherever_it_lies_in_a_page(random, lead):
    memory = random.integers(0, 256, 3 << 14, np.uint8)
    source, destination = memory[:9001], memory[(1 << 14) + lead :][:9001]
    tenon.copy(source, out=destination)
    assert np.array_equal(source, destination)
