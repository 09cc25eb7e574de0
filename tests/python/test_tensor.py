"""Operators and subscripts, against NumPy."""

import operator
import random

import numpy as np
import pytest
import tenon

ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and_",
    "or_",
    "xor",
    "lshift",
    "rshift",
]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
LEFT = np.array([[5, -7], [3, 2]], np.int32)
RIGHT = np.array([[2, 3], [3, 1]], np.int32)


def assert_same(tensor, array):
    assert isinstance(tensor, tenon.Tensor)
    np.testing.assert_array_equal(tensor.numpy(), np.asarray(array), strict=True)


@pytest.mark.parametrize("name", [*ARITHMETIC, *COMPARISONS, "matmul"])
def test_binary_operators(name):
    apply = getattr(operator, name)
    left, right = tenon.asarray(LEFT), tenon.asarray(RIGHT)
    for pair in [(left, right), (left, RIGHT), (LEFT, right)]:
        assert_same(apply(*pair), apply(LEFT, RIGHT))
    if name != "matmul":
        assert_same(apply(left, 2), apply(LEFT, 2))
        assert_same(apply(2, right), apply(2, RIGHT))


@pytest.mark.parametrize("name", [*ARITHMETIC, "matmul"])
def test_operators_in_place(name):
    apply = getattr(operator, "i" + name.rstrip("_"))
    array = LEFT.astype(float if name == "truediv" else np.int32)
    expected = apply(array.copy(), RIGHT)
    tensor = tenon.asarray(array)
    assert apply(tensor, RIGHT) is tensor
    np.testing.assert_array_equal(array, expected)


@pytest.mark.parametrize("apply", [operator.neg, operator.pos, abs, operator.invert])
def test_unary_operators(apply):
    assert_same(apply(tenon.asarray(LEFT)), apply(LEFT))


def test_only_pythons_numbers_take_the_tensors_dtype():
    half = tenon.ones(2, tenon.bf16)
    assert (half * 0.5).dtype == tenon.bf16
    assert (half * np.float64(0.5)).dtype == tenon.f64


def test_other_objects_are_no_operands():
    assert operator.eq(tenon.ones(2), None) is False
    with pytest.raises(TypeError, match="unsupported operand"):
        tenon.ones(2) + object()
    with pytest.raises(TypeError, match="unhashable"):
        hash(tenon.ones(2))


def test_a_tensor_as_a_number_or_a_sequence():
    one = tenon.tensor(3)
    assert (bool(one), int(one), float(one), complex(one), "abcd"[one]) == (True, 3, 3.0, 3, "d")
    x = tenon.asarray(LEFT)
    assert (len(x), [row.tolist() for row in x]) == (2, LEFT.tolist())
    assert repr(x[0]) == "i32[2]\n" + str(x[0])
    with pytest.raises(ValueError, match="not one number"):
        bool(x)
    with pytest.raises(TypeError, match="no axes"):
        iter(one)


def test_members():
    array = np.arange(6.0).reshape(1, 2, 3) * (1 + 2j)
    x = tenon.asarray(array)
    assert (x.ndim, x.size, x.nbytes, x.T.strides) == (3, 6, 96, (1, 3, 6))
    for take in [
        lambda x: x.T,
        lambda x: x.mT,
        lambda x: x.real,
        lambda x: x.imag,
        lambda x: x.reshape(3, -1),
        lambda x: x.reshape((6,)),
        lambda x: x.transpose(),
        lambda x: x.transpose(1, 0, 2),
        lambda x: x.astype("complex64").copy().view(np.float32),
    ]:
        assert_same(take(x), take(array))


def random_key(rng, shape):
    def entry(axis):
        size = shape[min(axis, len(shape) - 1)]
        bound = [None, *range(-size - 1, size + 2)]
        indices = np.array([rng.randrange(-size, size) for _ in range(2)])
        mask = np.array(
            [rng.random() < 0.4 for _ in range(np.prod(shape[axis : axis + 2], dtype=int))]
        )
        return rng.choice(
            [
                rng.randrange(-size, size + 1),
                slice(rng.choice(bound), rng.choice(bound), rng.choice([None, 2, -1, -3])),
                slice(None),
                None,
                ...,
                indices.tolist(),
                indices.reshape(2, 1).astype(np.int8),
                np.int64(0),
                [],
                np.arange(size) < 2,
                mask.reshape(shape[axis : axis + 2] or (1,)),
            ]
        )

    return tuple(entry(axis) for axis in range(rng.randrange(5)))


@pytest.mark.parametrize("seed", range(4))
def test_subscripts_follow_numpy(seed):
    rng = random.Random(seed)
    accepted = 0
    for _ in range(1000):
        array = np.arange(120).reshape(3, 4, 5, 2)
        tensor = tenon.tensor(array)
        key = random_key(rng, array.shape)
        try:
            expected = array[key]
        except IndexError:
            with pytest.raises(IndexError):
                tensor[key]
            continue
        if expected.size == 0:
            # NumPy checks no index when it has nothing to pick.
            continue
        accepted += 1
        assert tensor[key].tolist() == expected.tolist(), key
        # An element that is picked twice gets the same value twice.
        array[key] = tensor[key] = rng.choice([-expected, 7, np.full(expected.shape[-1:], 9.0)])
        assert tensor.tolist() == array.tolist(), key
    assert accepted > 200


def test_masks_and_views():
    x = tenon.arange(6).reshape(2, 3)
    x[x > 3] = 0
    x[0][1:] += 10
    assert x.tolist() == [[0, 11, 12], [3, 0, 0]]
    assert x[x > 3].tolist() == x[tenon.nonzero(x > 3)].tolist() == [11, 12]
    assert x[None].shape == (1, 2, 3)
    with pytest.raises(IndexError, match="neither indices nor a mask"):
        x[0.5]
    with pytest.raises(ValueError, match="broadcast"):
        x[0] = [1, 2]


@pytest.mark.filterwarnings("ignore:nanobind")
def test_a_tensor_that_was_never_made_is_refused():
    with pytest.raises(TypeError, match="make tensors with"):
        tenon.exp(tenon.Tensor.__new__(tenon.Tensor))


def test_an_empty_mask_selects_nothing():
    x = tenon.ones((2, 3, 4))
    mask = tenon.zeros((2, 0), dtype=tenon.bool)
    assert x[mask].shape == (0, 4)
    x[mask] = 5
    assert x.max() == 1
