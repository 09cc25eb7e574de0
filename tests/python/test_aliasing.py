"""A result shares memory with an argument only where NumPy's does."""

import numpy as np
import pytest
import tenon

# Each has nothing to do, and so could give back what it was given.
CALLS = [
    "xp.astype(x, x.dtype)",
    "x.astype(x.dtype)",
    "x.copy()",
    "+x",
    "x ** 1",
    "x[1, 2]",
    "x[1][2]",
    "x[xp.asarray(1)]",
    "x[:, np.array(1)]",
    "x[[0, 1]]",
    "x[x == x]",
    "next(iter(x[0]))",
    "xp.meshgrid(x[0], x[1])[0]",
    "xp.meshgrid(x[0])[0]",
    *(f"xp.{name}(x)" for name in ["copy", "positive", "conj", "abs", "floor", "round", "imag"]),
    *(f"xp.{name}([x])" for name in ["concat", "stack", "hstack", "vstack"]),
    *(f"xp.{name}(x, axis=())" for name in ["sum", "prod", "max", "min", "mean"]),
    *(f"xp.{name}(x[:1], axis=0)" for name in ["sort", "cumsum", "cumprod", "sum"]),
    "xp.clip(x, None, None)",
    "xp.tile(x, 1)",
    "xp.repeat(x, 1, axis=0)",
    "xp.roll(x, 0)",
    "xp.pad(x, 0)",
    "xp.take(x, 1, axis=0)",
    "xp.triu(x, -5)",
    "xp.where(True, x, x)",
    "xp.compress([True, True], x, axis=0)",
    "xp.unique(x[0, :1])",
    # These are views.
    "xp.astype(x, x.dtype, copy=False)",
    "x.astype(x.dtype, copy=False)",
    "xp.meshgrid(x[0], x[1], copy=False)[0]",
    "x[1]",
    "x[np.int64(1)]",
    "x[1, 2, ...]",
    "xp.ravel(x)",
]


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize("call", CALLS)
def test_a_result_is_a_view_or_a_copy_as_in_numpy(call, dtype):
    array = np.arange(6, dtype=dtype).reshape(2, 3)
    expected = eval(call, {"np": np, "xp": np, "x": array})
    actual = eval(call, {"np": np, "xp": tenon, "x": tenon.asarray(array)})
    assert actual.tolist() == expected.tolist()
    assert np.shares_memory(actual.numpy(), array) == np.shares_memory(expected, array)


def test_a_copy_of_a_read_only_tensor_is_writable():
    x = tenon.broadcast_to(tenon.ones(1), (2, 2))
    assert all(y.is_writable for y in (x.astype(x.dtype), *tenon.meshgrid(x[0], x[1])))


def test_no_write_to_one_element_is_lost():
    x = tenon.tensor([1, 2], np.uint8)
    x[0], x[1] = x[1], x[0]
    x[0] += 5
    assert x.tolist() == [7, 1]
    with pytest.raises(tenon.InvalidArgument, match="read-only"):
        tenon.add(1, x[1], out=x[0])
    with pytest.raises(tenon.InvalidArgument, match="300 does not fit u8"):
        x[0] = 300


def test_elements_can_be_swapped():
    x = tenon.arange(3)
    x[0], x[2] = x[2], x[0]
    x[1] += 4
    assert x.tolist() == [2, 5, 0]
