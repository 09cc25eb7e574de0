"""Elementwise operators, casts and quantization: old opsets, exactness, sizes and errors."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model, write_case, write_data_set
from cli.program import assert_all_pass, refusal, tenon_json, verdicts
from onnx import TensorProto

GRID = f32(np.arange(24).reshape(2, 3, 4) / 8 - 1)
E8M0 = ml_dtypes.float8_e8m0fnu


@pytest.fixture
def expect(tmp_path):
    """Adds a case of one node."""
    numbers = itertools.count()

    def add(op, inputs, expected, opset=25, **attributes):
        named = {f"x{index}": np.asarray(value) for index, value in enumerate(inputs)}
        nodes = [node(op, ",".join(named), **attributes)]
        write_case(tmp_path / f"{next(numbers)}_{op}", nodes, named, expected, opset)

    return add


def texts(*values):
    return np.array(values, object)


def test_broadcasting_before_opset_7(expect, tmp_path):
    row = f32([1, 2, 3])
    expect("Add", [GRID, row], GRID + row[:, None], 6, broadcast=1, axis=1)
    expect("Sub", [GRID, GRID[:, :, 0]], GRID - GRID[:, :, :1], 1, broadcast=1, axis=0)
    expect("Mul", [GRID, GRID[0]], GRID * GRID[0], 6, broadcast=1)
    expect("Div", [GRID, f32([[2]])], GRID / 2, 6, broadcast=1, axis=2)
    expect("Pow", [GRID, row], GRID ** row[:, None], 1, broadcast=1, axis=1)
    expect("Less", [GRID, row[:2]], row[:2, None, None] > GRID, 1, broadcast=1, axis=0)
    expect("Xor", [GRID > 0, row > 1], (GRID > 0) ^ (row > 1)[:, None], 1, broadcast=1, axis=1)
    expect("PRelu", [GRID, row], np.where(GRID < 0, GRID * row[:, None], GRID), 6)
    assert_all_pass(tmp_path)


def test_defaults_and_attributes_of_old_opsets(expect, tmp_path):
    expect("Cast", [GRID], GRID.astype(np.int32), 1, to="INT32")
    expect("Clip", [f32([-np.inf, 5])], f32([np.finfo(np.float32).min, 1]), 6, max=1.0)
    assert_all_pass(tmp_path)


def test_a_sum_of_halves_is_rounded_once(expect, tmp_path):
    terms = [np.float16([2048, 60000])] + [np.float16([1, 60000])] * 31
    expect("Sum", terms, np.float16([2080, np.inf]))
    expect("Mean", terms, np.float16([65, 60000]))
    expect("Max", [i64([index, -index]) for index in range(40)], i64([39, 0]))
    assert_all_pass(tmp_path)


def test_powers_of_mixed_dtypes_lose_no_digit(expect, tmp_path):
    expect("Pow", [f32([-1, -1, -2, 0]), i64([2**60 + 1, 2**60, -3, 0])], f32([-1, 1, -0.125, 1]))
    expect("Pow", [np.float16([-1]), np.int16([2049])], np.float16([-1]))
    expect(
        "Pow", [i64([3, 2**60 + 1, 10, 2]), f32([39, 1, 0.5, -1])], i64([3**39, 2**60 + 1, 3, 0])
    )
    expect("Pow", [i64([-1, -3]), np.uint64([2**63 + 1, 39])], i64([-1, -(3**39)]))
    expect("Pow", [GRID, i64(3)], GRID**3)
    expect("Pow", [f32([1, 2]), f32([[2]])], f32([[1, 4]]))
    assert_all_pass(tmp_path)


def test_activations_on_integers_and_at_the_extremes(expect, tmp_path):
    x = i64([2**60 + 1, -(2**60) - 1, 2, -2, 1])
    expect("Shrink", [x], i64([2**60 - 1, 1 - 2**60, 0, 0, 0]), bias=1.5, lambd=1.5)
    expect("Shrink", [np.uint8([0, 1, 9])], np.uint8([0, 0, 7]), bias=2.0, lambd=1.0)
    expect("PRelu", [x, i64([3])], np.where(x < 0, 3 * x, x))
    expect("Erf", [np.int32([-9, 0, 1, 9])], np.int32([-1, 0, 0, 1]), 9)
    far = f32([-1e4, 1e4, np.nan])
    expect("Elu", [far], f32([-2, 1e4, np.nan]), alpha=2.0)
    expect("Celu", [f32([-1, 1])], f32([-2 * np.expm1(0.5), 1]), alpha=-2.0)
    expect("Mish", [far], f32([0, 1e4, np.nan]))
    expect("Swish", [far], f32([0, 1e4, np.nan]), alpha=2.0)
    expect("HardSwish", [far], f32([0, 1e4, np.nan]))
    expect("Softsign", [np.zeros((0, 2), np.float32)], np.zeros((0, 2), np.float32))
    expect("IsInf", [f32(np.inf)], np.array(False), detect_positive=0, detect_negative=0)
    assert_all_pass(tmp_path)


def test_casts_to_and_from_strings(expect, tmp_path):
    to_text = {"to": TensorProto.STRING}
    numbers = f32([0.1, -3, 1e-7, np.nan, -np.inf])
    expect("Cast", [numbers], texts("0.1", "-3", "0.0000001", "NaN", "-INF"), **to_text)
    expect("Cast", [np.uint64([2**64 - 1])], texts(str(2**64 - 1)), **to_text)
    written = texts("+inf", "-INF", "nAn", " 1E3", "1e999", "-0.01e-999", ".5")
    read = f32([np.inf, -np.inf, np.nan, 1000, np.inf, 0, 0.5])
    expect("Cast", [written], read, to=TensorProto.FLOAT)
    whole = texts(str(2**63 - 1), "-100.5", "1e2")
    expect("CastLike", [whole, i64([])], i64([2**63 - 1, -100, 100]))
    expect("Cast", [texts("1e9")], f32([448]).astype(ml_dtypes.float8_e4m3fn), to=17)
    expect("Where", [[True, False], texts("a"), texts("b", "c")], texts("a", "c"))
    assert_all_pass(tmp_path)


def test_rounding_to_powers_of_two(expect, tmp_path):
    x = np.array([1, 1 + 2.0**-40, 1.49, 1.5, 1.25 * 2.0**-127, 0, 2.0**-130, 1e39, np.inf, np.nan])
    exponents = {
        "up": [0, 1, 1, 1, -126],
        "down": [0, 0, 0, 0, -127],
        "nearest": [0, 0, 0, 1, -127],
    }
    for mode, inside in exponents.items():
        for saturate, outside in ((1, [0, 0, 254, 254, 255]), (0, [255] * 5)):
            codes = np.uint8([exponent + 127 for exponent in inside] + outside)
            expect("Cast", [x], codes.view(E8M0), to=24, round_mode=mode, saturate=saturate)
    expect("Cast", [np.array([3, 4], ml_dtypes.int4)], f32([4, 4]).astype(E8M0), to=24)
    assert_all_pass(tmp_path)


def integers(shape, dtype):
    limits = ml_dtypes.iinfo(dtype)
    drawn = np.random.default_rng(len(shape)).integers(limits.min, limits.max + 1, shape)
    return drawn.astype(dtype)


def test_blocks_of_every_dtype_with_a_short_last_one(expect, tmp_path):
    for dtype, axis in ((np.int8, 0), (np.uint16, 1), (ml_dtypes.int4, -1), (ml_dtypes.uint2, 1)):
        codes = integers((5, 7, 9), dtype)

        def spread(parameter, axis=axis, size=codes.shape[axis]):
            return f32(parameter).repeat(4, axis).take(range(size), axis)

        zero_point = np.flip(codes.take(range(0, codes.shape[axis], 4), axis))
        scale = f32(2.0 ** (np.arange(zero_point.size) % 5 - 2)).reshape(zero_point.shape)
        real = (f32(codes) - spread(zero_point)) * spread(scale)
        expect("DequantizeLinear", [codes, scale, zero_point], real, axis=axis, block_size=4)
        expect("QuantizeLinear", [real, scale, zero_point], codes, axis=axis, block_size=4)
    assert_all_pass(tmp_path)


def test_quantizing_rounds_and_then_saturates(expect, tmp_path):
    x = f32([0.5, 1.5, -np.inf, 1e30])
    expect("QuantizeLinear", [x, f32(1), np.int8(1)], np.int8([1, 3, -128, 127]), 10)
    expect("QuantizeLinear", [x, f32(1)], np.array([0, 1, -2, 1], ml_dtypes.int2), output_dtype=26)
    expect("QuantizeLinear", [f32([4, 4]), f32([1, 2])], np.uint8([4, 2]))
    # The quotient is 2050.67, where f16 has only even numbers.
    halves = [np.float16([6152]), np.float16(3), np.int16(0)]
    expect("QuantizeLinear", halves, np.int16([2050]))
    expect("QuantizeLinear", halves, np.int16([2051]), precision=TensorProto.FLOAT)
    expect("DequantizeLinear", [np.int32([2**30 + 1]), f32(2), np.int32(2**30)], f32([2]))
    expect("DynamicQuantizeLinear", [f32([0, 0])], np.uint8([0, 0]))
    expect("DynamicQuantizeLinear", [f32([])], np.uint8([]))
    assert_all_pass(tmp_path)


def test_integer_products_are_exact(expect, tmp_path):
    for left, right in itertools.product((np.int8, np.uint8), repeat=2):
        a, b = integers((2, 3, 700), left), integers((700, 3), right)
        rows, columns = a[..., :1], b[0]
        wide_a, wide_b = a.astype(np.int32), b.astype(np.int32)
        expect("MatMulInteger", [a, b, rows, columns], (wide_a - rows) @ (wide_b - columns))
        expect("MatMulInteger", [a[0], b, rows[0, :, 0]], (wide_a - rows)[0] @ wide_b)
        expect("MatMulInteger", [a, b[:, 0], a[0, 0, 0]], (wide_a - a[0, 0, 0]) @ wide_b[:, 0])
    depth = 40_001
    full = np.full((1, depth, 1), 255, np.uint8)
    expect("ConvInteger", [full, full], i64([[[255 * 255 * depth]]]).astype(np.int32))
    assert_all_pass(tmp_path)


def test_quantized_products_with_parameters_for_each_line(expect, tmp_path):
    def requantized(real):
        return np.clip(np.rint(real / 64) + 3, -128, 127).astype(np.int8)

    result = [f32(64), np.int8(3)]
    scales, zeros = f32([0.5, 0.25]), np.int8([-7, 9])
    a, b = integers((2, 5), np.int8), integers((3, 5, 2), np.int8)
    real = ((f32(a) - zeros[:, None]) * scales[:, None]) @ ((f32(b) - zeros) * scales)
    expect("QLinearMatMul", [a, scales, zeros, b, scales, zeros, *result], requantized(real))

    x, w, bias = integers((1, 2, 6), np.uint8), integers((2, 1, 3), np.int8), np.int32([900, -50])
    padded = np.pad(f32(x[0]) - 100, ((0, 0), (1, 1)))
    sums = [np.correlate(padded[at], f32(w[at, 0]) - zeros[at]) + bias[at] for at in range(2)]
    inputs = [x, f32(0.5), np.uint8(100), w, scales, zeros, *result, bias]
    expected = requantized(np.array([sums]) * 0.5 * scales[:, None])
    expect("QLinearConv", inputs, expected, group=2, pads=[1, 1])

    f8 = ml_dtypes.float8_e4m3fn
    unit = [f32(1), np.array(0, f8)]
    factors = [np.array([[1.5, 2], [448, 448]], f8), *unit, np.array([[0.5], [1]], f8), *unit]
    expect("QLinearMatMul", [*factors, *unit], np.array([[2.75], [448]], f8))
    assert_all_pass(tmp_path)


def test_sizes_are_followed_through_arithmetic(tmp_path):
    nodes = [
        node("Shape", "x", "shape"),
        node("Mul", "shape,factors", "product"),
        node("Div", "product,divisors", "quotient"),
        node("Add", "quotient,offsets", "sum"),
        node("Cast", "sum", "narrow", to=TensorProto.INT32),
        node("Cast", "narrow", "wanted", to=TensorProto.INT64),
        node("Equal", "wanted,open", "is_open"),
        node("Where", "is_open,one,wanted", "sizes"),
        node("ConstantOfShape", "sizes"),
    ]
    constants = {
        "factors": i64([4, 0, -1]),
        "divisors": i64(2),
        "offsets": i64([1, -1, 9]),
        "open": i64(-1),
        "one": i64([1]),
    }
    model = make_model(nodes, [declare("x", shape=["n", "m", 7])], constants=constants)
    report = tenon_json("check", save_model(model, tmp_path / "model.onnx"))
    assert report["outputs"][0]["shape"] == ["2*n + 1", 1, 6]


@pytest.mark.parametrize(
    ("op", "attributes", "message"),
    [
        ("BitCast", {"to": TensorProto.INT64}, "f32 has 32 bits, but i64 has 64"),
        ("Cast", {"to": 24, "round_mode": "even"}, "round_mode cannot be"),
        ("Gelu", {"approximate": "fast"}, "approximate cannot be"),
    ],
)
def test_bad_attributes_are_refused(tmp_path, op, attributes, message):
    model = make_model([node(op, **attributes)], ["x"], opset=26)
    assert message in refusal("check", save_model(model, tmp_path / "model.onnx"))


@pytest.mark.parametrize(
    ("bad", "inputs", "opset", "message"),
    [
        (node("Cast", "a", to=1), [texts("1.5x")], 21, '"1.5x" is not a number'),
        (node("Add", "a,b", broadcast=1, axis=2), [GRID, GRID[0]], 6, "has 1 from axis 2 on"),
        (node("PRelu", "a,b"), [GRID[0], GRID], 21, "cannot broadcast the slope"),
        (node("Clip", "a,b"), [GRID, GRID], 21, "a bound must be one number"),
        (node("QuantizeLinear", "a,b"), [GRID, f32([1, 2])], 21, "shape [3] for axis 1"),
        (node("QuantizeLinear", "a,b", block_size=2), [GRID, GRID], 21, "the shape [2, 2, 4]"),
        (node("MatMulInteger", "a,a,b"), [np.int8([[1]]), np.int8([1, 2])], 21, "zero point"),
        (node("ConvInteger", "a,a,,b"), [np.int8([[[1]]]), np.int8([1, 2])], 21, "each filter"),
        (node("Pow", "a,b"), [np.int32([0]), i64([-1])], 21, "0 raised to a negative power"),
    ],
)
def test_bad_inputs_are_refused(tmp_path, bad, inputs, opset, message):
    write_data_set(tmp_path / "test_data_set_0", inputs, [GRID])
    declared = [declare(name, value.dtype) for name, value in zip("ab", inputs, strict=False)]
    save_model(make_model([bad], declared, opset=opset), tmp_path / "model.onnx")
    [(_, line)] = verdicts(tmp_path).values()
    assert message in line
