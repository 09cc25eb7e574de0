import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches, is_inexact, sample, wide
from differential.dtypes import ORDERED


def with_ties(random, dtype, shape):
    x = sample(random, dtype, shape, low=-100, high=100)
    if is_inexact(dtype):
        is_special = random.random(shape) < 0.1
        specials = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]
        x[is_special] = random.choice(specials, is_special.sum())
    return x


def stable_order(x, axis, descending):
    if not descending:
        return np.argsort(wide(x), axis, stable=True)
    backwards = np.argsort(np.flip(wide(x), axis), axis, stable=True)
    return x.shape[axis] - 1 - np.flip(backwards, axis)


def assert_takes(actual, x, order, axis):
    actual, expected = actual.numpy(), np.take_along_axis(x, np.asarray(order), axis)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("descending", [False, True])
def test_sorting_matches(random, dtype, descending):
    for shape, axis in [((3, 5, 7), 1), ((1500, 3), 0), ((2, 4001), -1)]:
        x = with_ties(random, dtype, shape)
        order = stable_order(x, axis, descending)
        assert_matches(tenon.argsort(x, axis, descending=descending), order)
        assert_takes(tenon.sort(x, axis, descending=descending), x, order, axis)
        for k in [1, 5, shape[axis] // 8, shape[axis]]:
            values, indices = tenon.topk(x, k, axis, largest=descending)
            assert_matches(indices, order.take(range(k), axis))
            assert_takes(values, x, indices, axis)


@pytest.mark.parametrize("dtype", ORDERED)
def test_short_rows_are_sorted_with_and_without_special_values(random, dtype):
    for length in range(1, 11):
        for make in [sample, with_ties]:
            x = np.ascontiguousarray(make(random, dtype, (70, length)))
            for descending in [False, True]:
                assert_takes(
                    tenon.sort(x, 1, descending=descending), x, stable_order(x, 1, descending), 1
                )


def test_keys_that_differ_only_in_their_low_bits_are_ordered(random):
    x = random.choice([-(2**63), 0, 2**62], 5000) + random.integers(0, 3000, 5000)
    for descending in [False, True]:
        order = stable_order(x, 0, descending)
        assert_matches(tenon.argsort(x, 0, descending=descending), order)
        assert_matches(tenon.topk(x, 50, 0, largest=descending)[1], order[:50])


def test_topk_finds_the_end_of_a_rising_row():
    assert_matches(tenon.topk(np.arange(9001.0), 3, 0, largest=True)[1], [9000, 8999, 8998])


@pytest.fixture
def set_threads():
    before = tenon.threads()
    yield tenon.set_threads
    tenon.set_threads(before)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize("rows", [1, 3])
def test_long_rows_are_sorted_on_any_number_of_threads(random, set_threads, dtype, rows):
    x = with_ties(random, dtype, (rows, 270_001))
    order = stable_order(x, -1, False)
    for threads in [2, 5]:
        set_threads(threads)
        values, positions = tenon.sort(x), tenon.argsort(x)
        assert_matches(positions, order)
        assert_takes(values, x, order, -1)


def assert_groups_match(actual, expected, dtype):
    assert_matches(actual[0], expected[0], dtype, ulps=0)
    for ours, theirs in zip(actual[1:], expected[1:], strict=True):
        assert_matches(ours, theirs)


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("shape", [(0, 2), (1,), (20, 30)])
def test_unique_matches(random, dtype, shape):
    x = with_ties(random, dtype, shape)
    values, indices, inverse, counts = np.unique_all(wide(x))
    assert_matches(tenon.unique(x), np.unique(wide(x)), dtype, ulps=0)
    assert_matches(tenon.unique_values(x), values, dtype, ulps=0)
    assert_groups_match(tenon.unique_counts(x), [values, counts], dtype)
    assert_groups_match(tenon.unique_inverse(x), [values, inverse], dtype)
    assert_groups_match(tenon.unique_all(x), [values, indices, inverse, counts], dtype)


@pytest.mark.parametrize("dtype", ORDERED)
def test_unique_slices_match(random, dtype):
    for shape, axis in [((2, 60, 2), 1), ((3, 40), -1), ((30,), 0), ((3, 0), 0), ((0, 3), 0)]:
        x = random.integers(0, 2, shape).astype(dtype)
        values, indices, inverse, counts = np.unique(wide(x), True, True, True, axis)
        assert_matches(tenon.unique(x, axis=axis), values, dtype, ulps=0)
        expected = [values, indices, inverse, counts]
        assert_groups_match(tenon.unique_all(x, axis=axis), expected, dtype)
        met = np.argsort(indices)
        expected = [values.take(met, axis), indices[met], np.argsort(met)[inverse], counts[met]]
        assert_groups_match(tenon.unique_all(x, axis=axis, sorted=False), expected, dtype)


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_matches(random, dtype, side):
    x = with_ties(random, dtype, (333,))
    sorter = stable_order(x, 0, False)
    for values in [with_ties(random, dtype, (40, 30)), with_ties(random, "float64", (50,)), 0.5]:
        expected = np.searchsorted(wide(x), wide(np.asarray(values)), side, sorter)
        assert_matches(tenon.searchsorted(x[sorter], values, side), expected)
        assert_matches(tenon.searchsorted(x, values, side, sorter), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint64"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_takes_numbers_outside_the_dtype(dtype, side):
    x = np.array([np.iinfo(dtype).min, 3, np.iinfo(dtype).max], dtype)
    for value in [-1, -70000, 70000]:
        expected = np.searchsorted(x, value, side)
        assert_matches(tenon.searchsorted(x, value, side), expected)
