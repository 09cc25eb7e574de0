"""What the official cases leave out: old opsets, omitted inputs, and numeric traps."""

import itertools

import ml_dtypes
import numpy as np
import onnx
import pytest
from cli.models import f32, i64, node, write_case
from cli.program import assert_all_pass
from onnx import TensorProto

FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
LOWEST, HIGHEST = -(2**63), 2**63 - 1
GRID = f32(np.arange(24).reshape(2, 3, 4) / 8)


@pytest.fixture
def expect(tmp_path):
    """Adds a case of one node or several, whose inputs are a, b, c, ... and whose output is y."""
    numbers = itertools.count()

    def add(op, inputs, expected, opset=21, **attributes):
        named = dict(zip("abcde", inputs, strict=False))
        wiring = ",".join("" if value is None else name for name, value in named.items())
        nodes = [node(op, wiring, **attributes)] if isinstance(op, str) else op
        present = {name: value for name, value in named.items() if value is not None}
        folder = tmp_path / f"{next(numbers)}_{nodes[-1].op_type}_{expected.dtype}"
        write_case(folder, nodes, present, expected, opset)

    return add


def test_softmax_flattens_before_opset_13(expect, tmp_path):
    for opset, attributes, axes in [
        (1, {}, (1, 2)),
        (11, {"axis": 0}, (0, 1, 2)),
        (12, {"axis": -2}, (1, 2)),
        (13, {"axis": 1}, 1),
        (13, {}, 2),
    ]:
        softmax = np.exp(GRID) / np.exp(GRID).sum(axes, keepdims=True)
        expect("Softmax", [GRID], softmax, opset, **attributes)
        expect("LogSoftmax", [GRID], np.log(softmax), opset, **attributes)
    assert_all_pass(tmp_path)


def test_old_opsets_take_attributes_for_inputs(expect, tmp_path):
    expect("Clip", [GRID], GRID.clip(1, 2), 6, min=1.0, max=2.0)
    expect("Clip", [GRID], GRID.clip(None, 2), 10, max=2.0)
    expect("Slice", [GRID], GRID[:, :, 1:-1], 9, starts=[1], ends=[-1], axes=[2])
    expect("Squeeze", [GRID[:1, :1]], GRID[0, :1], 11, axes=[-3])
    expect("Unsqueeze", [GRID], GRID[None, ..., None], 11, axes=[-1, 0])
    expect("ReduceSum", [GRID], GRID.sum((0, 2)), 11, axes=[0, -1], keepdims=0)
    expect("ReduceMean", [GRID], GRID.mean(1, keepdims=True), 17, axes=[1])
    assert_all_pass(tmp_path)


def test_a_saturating_cast_of_infinity_depends_on_the_opset(expect, tmp_path):
    x = f32([np.inf, -np.inf, 1e9])
    for code, top in ((TensorProto.FLOAT8E4M3FNUZ, 240), (TensorProto.FLOAT8E5M2FNUZ, 57344)):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(code)
        expect("Cast", [x], f32([np.nan, np.nan, top]).astype(dtype), 23, to=code)
        expect("Cast", [x], f32([top, -top, top]).astype(dtype), 24, to=code)
    assert_all_pass(tmp_path)


def test_omitted_inputs_and_outputs_keep_their_position(expect, tmp_path):
    expect("Clip", [GRID, None, f32(1)], GRID.clip(None, 1))
    expect("Clip", [GRID, None, None], GRID)
    expect("Slice", [GRID, i64([-1]), i64([LOWEST]), None, i64([-1])], GRID[::-1])
    expect("Squeeze", [GRID[:1], None], GRID[0])
    expect("ReduceSum", [GRID, None], GRID.sum(keepdims=True))
    expect("Gemm", [GRID[0], GRID[1], None], GRID[0] @ GRID[1].T, transB=1)
    expect("Conv", [GRID, np.ones((1, 3, 1), np.float32), None], GRID.sum(1, keepdims=True))
    inverse = 1 / np.sqrt(GRID.var(-1, keepdims=True) + f32(1e-5))
    expect([node("LayerNormalization", "a,b,", "t,,y")], [GRID, f32([1] * 4)], inverse)
    ones, zeros = f32([1] * 3), f32([0] * 3)
    batch_norm = node("BatchNormalization", "a,b,c,c,b", "y,,", epsilon=3.0)
    expect([batch_norm], [GRID, ones, zeros], GRID / 2)
    assert_all_pass(tmp_path)


def test_slices_clamp_as_onnx_says(expect, tmp_path):
    x = i64([0, 1, 2])
    for bounds, expected in [
        ((-9, LOWEST, -1), [0]),
        ((HIGHEST, LOWEST, LOWEST), [2]),
        ((LOWEST, HIGHEST, HIGHEST), [0]),
        ((2, 1, 1), []),
    ]:
        start, end, step = (i64([bound]) for bound in bounds)
        expect("Slice", [x, start, end, i64([0]), step], i64(expected))
    assert_all_pass(tmp_path)


def test_integers_never_pass_through_a_float(expect, tmp_path):
    big = 2**62 + 1
    expect("Div", [i64([big, -7, LOWEST]), i64([1, 2, -1])], i64([big, -3, LOWEST]))
    expect("Pow", [i64([3, -1]), i64([39, big])], i64([3**39, -1]))
    expect("Pow", [i64([3]), np.array([39], np.uint8)], i64([3**39]))
    expect("Pow", [np.array([-1], np.float16), i64([4097])], np.array([-1], np.float16))
    for op, expected in (("ReduceSum", big + 2), ("ReduceMax", big), ("ReduceMean", big // 2 + 1)):
        expect(op, [i64([big, 2])], i64([expected]))
    for op in ("MatMul", "Gemm"):
        expect(op, [i64([[big, 1]]), i64([[1], [2]])], i64([[big + 2]]))
    expect("Clip", [i64([0, HIGHEST]), i64(big), i64(big + 2)], i64([big, big + 2]))
    expect("Equal", [i64([big]), i64([big - 1])], np.array([False]))
    for dtype, fmod in itertools.product([np.int8, np.int16, np.int32, np.int64], [0, 1]):
        operands = np.array([[np.iinfo(dtype).min, -7], [-1, 3]], dtype)
        expect("Mod", operands, np.array([0, -1 if fmod else 2], dtype), fmod=fmod)
    assert_all_pass(tmp_path)


def test_a_chain_of_casts_rounds_at_each_step(expect, tmp_path):
    x = f32([0, 1.75, -2.5, 100.01])
    for dtype in (np.int32, np.bool_, np.float16, ml_dtypes.bfloat16):
        there = node("Cast", "a", "t", to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
        nodes = [there, node("Cast", "t", "u", to=TensorProto.FLOAT), node("Sub", "u,a")]
        expect(nodes, [x], x.astype(dtype).astype(np.float32) - x)
    assert_all_pass(tmp_path)


def test_halves_accumulate_wide(expect, tmp_path):
    for dtype in FLOATS[:2]:
        ones = np.ones((1, 1, 8192), dtype)
        total, one = np.full((1, 1, 1), 8192, dtype), ones[..., :1]
        expect("ReduceSum", [ones], total)
        expect("MatMul", [ones, ones[0].T], total)
        expect("Conv", [ones, ones], total)
        expect("GlobalAveragePool", [ones * dtype(16)], one * dtype(16))
        expect("AveragePool", [ones], one, 22, kernel_shape=[8192])
        expect("Softmax", [ones], np.full_like(ones, 1 / 8192))
    assert_all_pass(tmp_path)


def test_nan_propagates(expect, tmp_path):
    for dtype, position in itertools.product(FLOATS, [0, 36]):
        x = np.ones((1, 1, 37), dtype)
        x[..., position] = np.nan
        nan = np.full((1, 1, 1), np.nan, dtype)
        for op in ("ReduceMax", "ReduceMin", "GlobalMaxPool"):
            expect(op, [x], nan)
        expect("MaxPool", [x], nan, kernel_shape=[37])
        expect("Relu", [x], x)
        expect("Max", [np.zeros_like(x), x], x)
        expect("Clip", [x, np.array(0, dtype), np.array(2, dtype)], x)
    assert_all_pass(tmp_path)


def test_a_search_finds_the_first_nan(expect, tmp_path):
    for op, dtype, position in itertools.product(["ArgMax", "ArgMin"], FLOATS, [0, 36]):
        x = np.ones(37, dtype)
        x[position] = np.nan
        expect(op, [x], i64([position]))
    assert_all_pass(tmp_path)


def test_empty_tensors_give_identities(expect, tmp_path):
    for dtype in (np.float16, np.float32, np.float64, np.int32):
        empty = np.zeros((2, 0), dtype)
        lowest = np.iinfo(dtype).min if dtype == np.int32 else -np.inf
        for op, identity in (("ReduceSum", 0), ("ReduceProd", 1), ("ReduceMax", lowest)):
            expect(op, [empty, i64([-1])], np.full((2, 1), identity, dtype))
        addend = np.array([1, 2], dtype)
        expect("Gemm", [empty, empty.T, addend], np.array([[3, 6]] * 2, dtype), beta=3.0)
        expect("MatMul", [empty, empty.T], np.zeros((2, 2), dtype))
        expect("MatMul", [empty.T, np.ones((2, 3), dtype)], np.zeros((0, 3), dtype))
    expect("Softmax", [GRID[..., :0]], GRID[..., :0])
    expect("Conv", [GRID[:0], GRID], np.zeros((0, 2, 1), np.float32))
    expect("Gather", [GRID, i64([])], GRID[:0])
    expect("Concat", [GRID[:0], GRID], GRID, axis=0)
    assert_all_pass(tmp_path)


def test_normalising_survives_a_large_mean(expect, tmp_path):
    x = f32([[1e6 - 1, 1e6 + 1] * 32])
    unit = f32([[-1, 1] * 32])
    expect("LayerNormalization", [x, f32([1] * 64)], unit)
    expect("BatchNormalization", [x[None], f32([1]), f32([0]), f32([1e6]), f32([1])], unit[None])
    expect("Softmax", [x], np.exp(unit) / np.exp(unit).sum())
    assert_all_pass(tmp_path)


def test_windows_at_the_edges(expect, tmp_path):
    x = f32([[[1, 2, 3, 4, 5]]])
    ceil = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1}
    expect("AveragePool", [x], f32([[[1.5, 3.5, 5]]]), count_include_pad=1, **ceil)
    expect("AveragePool", [x], f32([[[1, 2.5, 4.5]]]), pads=[1, 1], **ceil)
    expect("MaxPool", [-x], f32([[[-1, -2, -4]]]), pads=[1, 1], **ceil)
    dilated = {"kernel_shape": [2], "dilations": [3]}
    ones = f32([[[1, 1]]])
    expect("Conv", [x, ones], f32([[[3, 5, 7, 3, 4]]]), auto_pad="SAME_UPPER", **dilated)
    expect("Conv", [x, ones], f32([[[2, 3, 5, 7, 3]]]), auto_pad="SAME_LOWER", **dilated)
    expect("MaxPool", [x], f32([[[3, 4, 5, 3, 4]]]), auto_pad="SAME_UPPER", **dilated)
    assert_all_pass(tmp_path)


def test_products_take_any_rank_and_layout(expect, tmp_path):
    generator = np.random.default_rng(1)
    shapes = [(5,), (5, 5), (1, 5, 5), (3, 5, 5), (2, 1, 5, 5)]
    for dtype, left, right in itertools.product(FLOATS[::2], shapes, shapes):
        a, b = (generator.integers(-4, 5, shape).astype(dtype) for shape in (left, right))
        expect("MatMul", [a, b], np.asarray(a @ b))
    a, b = GRID[0], GRID[1]
    expect([node("Transpose", "b", "t"), node("MatMul", "a,t")], [a, b], a @ b.T)
    expanded = [node("Expand", "b,c", "t"), node("MatMul", "a,t")]
    expect(expanded, [a, f32(2), i64([4, 2])], a @ np.full((4, 2), 2, np.float32))
    shared = [node("Gemm", "a,b", "t", transB=1), node("MatMul", "t,b", "u"), node("Add", "u,b")]
    expect(shared, [a, b], a @ b.T @ b + b)
    assert_all_pass(tmp_path)
