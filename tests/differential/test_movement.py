import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches, sample, wide
from differential.dtypes import ARITHMETIC, COMPLEXES, INTEGERS

PAD_MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]
REDUCTIONS = [
    ("none", None),
    ("sum", np.add),
    ("prod", np.multiply),
    ("max", np.maximum),
    ("min", np.minimum),
]
SHAPES = [(), (0,), (5,), (1, 2), (3, 0), (3, 1, 4)]

every_dtype = pytest.mark.parametrize("dtype", ARITHMETIC)


def assert_same(actual, expected):
    if isinstance(expected, list | tuple):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs)
    else:
        assert_matches(actual, expected, ulps=0)


def compare(name, *arguments):
    assert_same(getattr(tenon, name)(*arguments), getattr(np, name)(*arguments))


def axes_of(x):
    return range(-x.ndim, x.ndim, 2) if x.ndim else []


@every_dtype
def test_joining_and_splitting_match(random, dtype):
    for shape in SHAPES:
        parts = [sample(random, dtype, shape) for _ in range(3)]
        compare("hstack", parts)
        compare("vstack", parts)
        compare("stack", parts, -1)
        for axis in axes_of(parts[0]):
            compare("concatenate", parts, axis)
            compare("stack", parts, axis)
            compare("array_split", parts[0], 3, axis)
            compare("split", np.concatenate(parts, axis), 3, axis)
            cuts = [2, -1, 1, 9]
            compare("split", parts[0], cuts, axis)


@every_dtype
def test_repeating_and_rolling_match(random, dtype):
    for shape in SHAPES:
        x = sample(random, dtype, shape)
        for repetitions in [(), (0,), (3,), (2, 1, 3, 2)]:
            compare("tile", x, repetitions)
        for axis in [None, *axes_of(x)]:
            size = x.size if axis is None else x.shape[axis]
            for counts in [0, 3, np.array([2]), random.integers(0, 7, size)]:
                compare("repeat", x, counts, axis)
            compare("roll", x, (-7,), axis)
        if x.ndim:
            compare("roll", x, (1, 2, -9), (0, -1, 0))
            compare("roll", x, (1,), (0, -1))


@every_dtype
def test_padding_matches(random, dtype):
    for shape in [(1,), (2,), (5,), (3, 1, 4)]:
        x = sample(random, dtype, shape)
        widths = random.integers(0, 14, (x.ndim, 2)).tolist()
        for mode in PAD_MODES:
            compare("pad", x, widths, mode)
    value = np.ones((), dtype)
    for x in [sample(random, dtype, shape) for shape in SHAPES[1:]]:
        actual = tenon.pad(x, [(1, 2)], constant_values=value)
        assert_same(actual, np.pad(x, (1, 2), constant_values=value))


@every_dtype
def test_triangles_and_diagonals_match(random, dtype):
    for offset in [-9, -2, 0, 1, 9]:
        for shape in [(0, 2), (3, 5), (2, 4, 3)]:
            compare("tril", sample(random, dtype, shape), offset)
            compare("triu", sample(random, dtype, shape), offset)
        for shape in [(0,), (3,), (3, 5), (0, 2)]:
            compare("diag", sample(random, dtype, shape), offset)


@every_dtype
def test_indexing_matches(random, dtype):
    x = sample(random, dtype, (4, 1, 5))
    for shape in SHAPES:
        for axis in [None, 0, -1]:
            compare("take", x, random.integers(-4, 4, shape), axis)
    for shape in [(1, 3, 7), (4, 1, 0), (4, 2, 2)]:
        indices = random.integers(-5, 5, shape)
        compare("take_along_axis", x, indices, 2)
        values = sample(random, dtype, shape[1:])
        expected = x.copy()
        np.put_along_axis(expected, indices, values, 2)
        assert_same(tenon.put_along_axis(x, indices, values, 2), expected)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_indices_and_counts_of_any_integer_match(random, dtype):
    x = sample(random, "float32", (6, 5))
    indices = sample(random, dtype, (6, 5))
    assert_same(tenon.take(x, indices, 1), np.take(x, indices.astype(int), 1))
    counts = sample(random, dtype, (6,), low=0)
    assert_same(tenon.repeat(x, counts, 0), np.repeat(x, counts.astype(int), 0))


@every_dtype
def test_coordinates_match_advanced_indexing(random, dtype):
    x = sample(random, dtype, (3, 3, 4))
    for depth in (1, 2, 3):
        indices = random.integers(-3, 3, (2, 3, depth))
        subscript = tuple(np.moveaxis(indices, -1, 0))
        assert_same(tenon.gather_nd(x, indices), x[subscript])
        updates = sample(random, dtype, x[subscript].shape)
        for name, reduction in REDUCTIONS[: 3 if dtype in COMPLEXES else None]:
            expected = wide(x).copy()
            if reduction is None:
                expected[subscript] = updates
            else:
                reduction.at(expected, subscript, wide(updates))
            actual = tenon.scatter_nd(x, indices, updates, name)
            assert_matches(
                actual, expected, dtype, ulps=4 if name in ("sum", "prod") else 0, scale=4
            )


@every_dtype
def test_masks_match(random, dtype):
    for shape in SHAPES:
        x = sample(random, dtype, shape, -2, 2)
        compare("argwhere", x)
        if x.ndim:
            compare("nonzero", x)
        for axis in [None, *axes_of(x)]:
            size = x.size if axis is None else x.shape[axis]
            compare("compress", sample(random, dtype, (max(size - 1, 0),), -2, 2), x, axis)
        for rank in range(x.ndim + 1):
            mask = sample(random, "bool", shape[:rank])
            assert_same(tenon.masked_select(x, mask), x[mask])
            for values in [sample(random, dtype, x[mask].shape), sample(random, dtype, ())]:
                expected = x.copy()
                expected[mask] = values
                assert_same(tenon.masked_assign(x, mask, values), expected)
        mask = sample(random, "bool", shape[1:])
        assert_same(tenon.masked_fill(x, mask, True), np.where(mask, np.ones_like(x), x))


@pytest.mark.parametrize("shape", [(3, 40001), (40001, 3)])
def test_tensors_of_many_tiles_match(random, shape):
    strided = sample(random, "int32", shape, -1000, 1000)
    for x in [strided, strided.copy()]:
        compare("roll", x, (50000,), None)
        compare("tril", x, (shape[1] - shape[0]) // 2)
        compare("triu", x, (shape[1] - shape[0]) // 2)
        compare("argwhere", x > 900)
        for axis, size in enumerate(shape):
            compare("take", x, random.integers(-size, size, size), axis)
            compare("take_along_axis", x, random.integers(-size, size, shape), axis)
            compare("repeat", x, random.integers(0, 3, size), axis)
        mask = np.arange(shape[0]) % 3 != 1
        assert_same(tenon.masked_select(x, mask), x[mask])
        rows = random.integers(0, shape[0], shape[0])
        expected = x.copy()
        np.add.at(expected, rows, x)
        assert_same(tenon.scatter_nd(x, rows[:, None], x, "sum"), expected)


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_copy_and_concat_match(random, dtype):
    x, y = sample(random, dtype, (3, 70)), sample(random, dtype, (70,))
    assert_matches(tenon.copy(x), np.copy(x), ulps=0)
    assert_matches(
        tenon.concat([x, y[None], x[:0]], -2), np.concat([x, y[None], x[:0]], -2), ulps=0
    )
    expected = x.copy()
    np.copyto(expected[1:], y)
    tenon.copy(y, out=x[1:])
    assert_matches(x, expected, ulps=0)
