"""Results at the edges: no room for a window, no elements, and halves near their limits."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from cli.models import f32, i64, node, write_case
from cli.program import assert_all_pass

f16 = np.float16


@pytest.fixture
def expect(tmp_path):
    """Adds a case of one node, and checks its last output."""
    numbers = itertools.count()

    def add(op, inputs, expected, opset=22, outputs="y", **attributes):
        named = {f"x{index}": np.asarray(value) for index, value in enumerate(inputs)}
        nodes = [node(op, ",".join(named), outputs, **attributes)]
        write_case(tmp_path / f"{next(numbers)}_{op}", nodes, named, np.asarray(expected), opset)

    return add


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("width", "kernel", "attributes"),
    [
        (2, 3, {}),
        (1, 2, {"strides": [1, 2]}),
        (1, 3, {"strides": [1, 3], "dilations": [1, 2], "pads": [0, 1, 0, 0]}),
        (2, 3, {"auto_pad": "VALID"}),
        (0, 1, {}),
        (0, 3, {"auto_pad": "SAME_UPPER"}),
        (0, 3, {"auto_pad": "SAME_LOWER", "strides": [1, 2]}),
    ],
)
def test_an_axis_with_no_room_for_a_window_is_empty(expect, tmp_path, width, kernel, attributes):
    x, weights, y = ones(2, 3, 4, width), ones(5, 3, 1, kernel), ones(2, 5, 4, 0)
    pooling = attributes | {"kernel_shape": [1, kernel]}
    for op in ("AveragePool", "LpPool", "MaxPool"):
        expect(op, [x], y[:, :3], **pooling)
    expect("MaxPool", [x], i64(y[:, :3]), outputs="maxima,y", **pooling)
    expect("Conv", [x, weights, ones(5)], y, **attributes)
    if "auto_pad" not in attributes:
        expect("DeformConv", [x, weights, ones(2, 2 * kernel, 4, 0)], y, **attributes)
    x, weights, unit = np.uint8(x), np.uint8(weights), [f32(1), np.uint8(0)]
    expect("ConvInteger", [x, weights], np.int32(y), **attributes)
    expect("QLinearConv", [x, *unit, weights, *unit, *unit], np.uint8(y), **attributes)
    assert_all_pass(tmp_path)


def test_ceil_mode_makes_room_for_a_window(expect, tmp_path):
    pooling = {"strides": [2], "ceil_mode": 1}
    expect("MaxPool", [ones(1, 1, 1)], ones(1, 1, 1), kernel_shape=[2], **pooling)
    expect("MaxPool", [ones(1, 1, 1)], ones(1, 1, 0), kernel_shape=[3], **pooling)
    expect("MaxPool", [ones(1, 1, 1)], ones(1, 1, 0), kernel_shape=[4], **pooling)
    assert_all_pass(tmp_path)


def test_empty_axes(expect, tmp_path):
    for op, last in itertools.product(["ArgMax", "ArgMin"], [0, 1]):
        expect(op, [ones(2, 0, 0)], i64(ones(2, 0, 1)), axis=-1, select_last_index=last)
        expect(op, [ones(0, 2, 0)], i64(ones(2, 0)), keepdims=0, select_last_index=last)
    for inverse in (0, 1):
        expect("DFT", [ones(4, 0, 1)], ones(4, 0, 2), inverse=inverse)
    expect("DFT", [ones(4, 0, 1), i64(3)], 0 * ones(4, 3, 2))
    expect("Conv", [ones(1, 0, 3), ones(2, 0, 2), ones(2)], ones(1, 2, 2))
    expect("Conv", [ones(1, 2, 3), ones(0, 2, 2)], ones(1, 0, 2))
    expect("Conv", [ones(1, 1, 0), ones(1, 1, 1), ones(1)], ones(1, 1, 2), pads=[1, 1])
    expect("InstanceNormalization", [ones(2, 0, 3), ones(0), ones(0)], ones(2, 0, 3))
    expect("Einsum", [ones(2, 0), ones(0, 3)], 0 * ones(2, 3), equation="ij,jk")
    expect("Resize", [ones(0, 2), f32([]), f32([]), i64([0, 4])], ones(0, 4), mode="linear")
    expect("Resize", [ones(2, 1), f32([]), f32([1, 0.5])], ones(2, 0))
    expect("Multinomial", [ones(0, 3)], ones(0, 1, dtype=np.int32))
    expect("STFT", [ones(1, 3, 1), i64(2), ones(4)], ones(1, 0, 3, 2))
    expect("Unique", [ones(0, 2)], ones(0))
    assert_all_pass(tmp_path)


def test_halves_are_rounded_once_over_many_inputs(expect, tmp_path):
    expect("Mean", [f16([60000])] * 40, f16([60000]))
    expect("Sum", [f16([60000])] * 20 + [f16([-60000])] * 20, f16([0]))
    bf16 = ml_dtypes.bfloat16
    expect("Sum", [np.array([1024], bf16)] + [ones(1, dtype=bf16)] * 32, np.array([1056], bf16))
    assert_all_pass(tmp_path)


def test_halves_do_not_overflow_on_the_way(expect, tmp_path):
    big = np.full((1, 1, 4), 60000, f16)
    signs = f16([1, 1, -1, -1])
    expect("ReduceMean", [big], big[..., :1])
    expect("AveragePool", [big], big[..., :1], kernel_shape=[4])
    expect("ReduceL2", [big / 2], big[..., :1])
    expect("ReduceProd", [f16([1024, 1024, 2**-10, 2**-10])], f16([1]))
    expect("CumSum", [big * signs, i64(2)], f16([[[60000, np.inf, 60000, 0]]]))
    expect("Gemm", [big[0], ones(4, 1, dtype=f16)], f16([[60000]]), alpha=0.25)
    expect("Einsum", [big[0, 0], f16([2] * 4), signs], f16(0), equation="i,i,i->")
    expect("Einsum", [big[0], f16([0.125])], f16(30000), equation="ij,k->")
    expect("Softsign", [f16([65504])], f16([1]))
    expect("Pow", [f16([-1]), i64([2049])], f16([-1]))
    expect("DequantizeLinear", [np.int32([2**20]), f16(2**-10)], f16([1024]))
    expect("DequantizeLinear", [np.uint16([65535]), f16(2**-10)], f16([64]))
    expect("QuantizeLinear", [f16([2048]), f16(1), np.int16(1)], np.int16([2049]))
    assert_all_pass(tmp_path)


def test_the_ratio_of_half_scales_is_not_a_half(expect, tmp_path):
    zero = np.uint8(0)
    row = np.full((1, 1024), 255, np.uint8)
    scales = [f16(2**-13), zero]
    expect("QLinearMatMul", [row, *scales, row.T, *scales, f16(1), zero], np.uint8([[1]]))
    row = np.uint8([[0, 1]])
    expect(
        "QLinearMatMul",
        [row.T, f16(512), zero, row, f16(512), zero, f16(2048), zero],
        np.uint8([[0, 0], [0, 128]]),
    )
    assert_all_pass(tmp_path)
