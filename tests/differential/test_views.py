import numpy as np
import pytest
import tenon
from numpy.lib.stride_tricks import sliding_window_view

from differential.arrays import assert_matches, sample
from differential.dtypes import ARITHMETIC

CALLS = [
    ("broadcast_to", (2, 4, 3, 5)),
    ("diagonal", 0, 0, 2),
    ("diagonal", 2, -1, 0),
    ("diagonal", -1, 0, 2),
    ("diagonal", 9, 0, 2),
    ("expand_dims", (0, -1)),
    ("flip", None),
    ("flip", -1),
    ("imag",),
    ("matrix_transpose",),
    ("moveaxis", (0, 1), (-1, 0)),
    ("permute_dims", (2, 0, 1)),
    ("ravel",),
    ("real",),
    ("reshape", (2, -1, 5)),
    ("squeeze", None),
    ("swapaxes", 0, -1),
    ("transpose", None),
]


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_views_match(random, dtype):
    x = sample(random, dtype, (4, 1, 5))
    for name, *arguments in CALLS:
        assert_matches(
            getattr(tenon, name)(x, *arguments), getattr(np, name)(x, *arguments), ulps=0
        )
    for window, axes in [((2, 1, 3), None), ((2, 2), (2, 2)), ((0,), (0,))]:
        expected = sliding_window_view(x, window, axes)
        assert_matches(tenon.sliding_window_view(x, window, axes), expected, ulps=0)


def test_views_of_several_tensors_match(random):
    vectors = [sample(random, "int32", (size,)) for size in (2, 3, 4)]
    x = sample(random, "int32", (3, 1, 4))
    for ours, theirs in [
        (tenon.meshgrid(*vectors, copy=False), np.meshgrid(*vectors)),
        (tenon.meshgrid(*vectors, indexing="ij", copy=False), np.meshgrid(*vectors, indexing="ij")),
        (tenon.broadcast_arrays(x, vectors[2]), np.broadcast_arrays(x, vectors[2])),
        (tenon.unstack(x, -1), np.unstack(x, axis=-1)),
    ]:
        for actual, expected in zip(ours, theirs, strict=True):
            assert_matches(actual, expected)


def test_subscripts_match(random):
    x = sample(random, "int16", (4, 5, 6), high=1000)

    def bound():
        return None if random.integers(3) == 0 else int(random.integers(-7, 8))

    for _ in range(500):
        part = [bound(), bound(), bound() or None]
        position = int(random.integers(-5, 5))
        choices = [..., None, slice(*part), position]
        key = tuple(choices[choice] for choice in random.integers(4, size=random.integers(5)))
        try:
            expected = x[key]
        except IndexError:
            with pytest.raises(IndexError):
                tenon.asarray(x)[key]
        else:
            assert_matches(tenon.asarray(x)[key], expected)


def test_reinterpreting_matches(random):
    x = random.integers(0, 100, (3, 2, 16), np.uint8)[::-1, :1]
    for dtype in ["int8", "uint16", "int64", "float32", "complex128"]:
        assert_matches(tenon.asarray(x).view(dtype), x.view(dtype), ulps=0)
        assert_matches(tenon.asarray(x.view(dtype)).view("uint8"), x)
    for unfit, reason in [
        (x[..., ::2], "not contiguous"),
        (x[..., :3], "whole"),
        (x[..., 1:5], "aligned"),
    ]:
        with pytest.raises(tenon.Error, match=reason):
            tenon.asarray(unfit).view("float32")


@pytest.mark.parametrize("source", ARITHMETIC)
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_conversions_match(random, source):
    x = sample(random, source, (9, 11), low=0, high=100)
    for target in ARITHMETIC:
        assert_matches(tenon.astype(x, target), x.astype(target), ulps=0)


@pytest.mark.parametrize(
    "name",
    [
        "float8_e4m3fn",
        "float8_e4m3fnuz",
        "float8_e5m2",
        "float8_e5m2fnuz",
        "float8_e8m0fnu",
        "float6_e2m3fn",
        "float6_e3m2fn",
        "float4_e2m1fn",
    ],
)
def test_every_half_narrows_as_in_ml_dtypes(name):
    x = np.arange(65536, dtype=np.uint16).view(np.float16).astype(np.float32)
    x = x[~np.isnan(x)]
    actual = tenon.astype(x, name).astype("float32")
    with np.errstate(all="ignore"):
        assert_matches(actual, x.astype(name).astype(np.float32), ulps=0)
