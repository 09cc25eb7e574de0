"""Products with, and slices of, weights that stay quantized."""

import itertools
import json

import ml_dtypes
import numpy as np
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model, write_data_set
from cli.patterns import steps_of
from cli.program import assert_all_pass, verdicts
from onnx import helper

MICROSOFT = "com.microsoft"
FLOATS = [np.float32, np.float16, ml_dtypes.bfloat16]


@pytest.fixture
def random():
    return np.random.default_rng(6)


@pytest.fixture
def case(tmp_path):
    """Writes a test folder, whose floats may be off by that share of the greatest."""
    numbers = itertools.count()

    def write(nodes, given, constants, expected, share=1e-5):
        folder = tmp_path / str(next(numbers))
        for number in range(2):
            write_data_set(folder / f"test_data_set_{number}", given.values(), [expected])
        if share != 0:
            share = max(share, float(ml_dtypes.finfo(expected.dtype).eps))
        greatest = float(np.abs(f32(expected)).max(initial=0))
        (folder / "data.json").write_text(json.dumps({"rtol": 0, "atol": share * greatest}))
        declared = [declare(name, array.dtype, array.shape) for name, array in given.items()]
        model = make_model(nodes, declared, constants=constants, opset=25)
        model.opset_import.append(helper.make_opsetid(MICROSOFT, 1))
        return save_model(model, folder / "model.onnx")

    return write


def in_bytes(codes, bits):
    """Packs the last axis, the first code in the lowest bits."""
    per_byte = 8 // bits
    padded = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % per_byte)])
    grouped = padded.reshape(*codes.shape[:-1], -1, per_byte)
    return np.uint8((grouped << (bits * np.arange(per_byte))).sum(-1))


def values_of(codes, scales, zeros, axis, block):
    def spread(parameter):
        repeated = np.repeat(np.broadcast_to(f32(parameter), scales.shape), block, axis)
        return repeated.take(range(codes.shape[axis]), axis)

    return (f32(codes) - spread(zeros)) * spread(scales)


def n_bits_operands(random, bits, block, zeros, dtype=np.float32):
    """The constants of a product of [..., 70] by [70, 37], and that matrix."""
    blocks = -(-70 // block)
    codes = random.integers(0, 2**bits, (37, blocks * block))
    scales = random.uniform(-1, 1, (37, blocks)).astype(dtype)
    constants = {"b": in_bytes(codes, bits).reshape(37, blocks, -1), "s": scales}
    points = random.integers(0, 2**bits, scales.shape) if zeros else 2 ** (bits - 1)
    if zeros == "packed":
        constants["z"] = in_bytes(points, bits)
    elif zeros:
        points = constants["z"] = (points + (0.25 if zeros == "fractions" else 0)).astype(dtype)
    return constants, values_of(codes, scales, points, 1, block)[:, :70].T


def n_bits(inputs="x,b,s", outputs="y", **attributes):
    attributes = {"K": 70, "N": 37, "block_size": 32} | attributes
    return node("MatMulNBits", inputs, outputs, domain=MICROSOFT, **attributes)


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_matmul_n_bits(bits, case, random, tmp_path):
    kinds = itertools.product([None, "packed", "whole", "fractions"], FLOATS, [0, 4])
    for zeros, dtype, level in kinds:
        block = int(random.choice([16, 32, 128, 512]))
        constants, matrix = n_bits_operands(random, bits, block, zeros, dtype)
        constants["c"] = random.normal(size=37).astype(dtype)
        inputs = f"x,b,s,{'z' if zeros else ''},,c"
        nodes = [n_bits(inputs, bits=bits, block_size=block, accuracy_level=level)]
        for shape in ([70], [2, 3, 70]):
            x = random.normal(size=shape).astype(dtype)
            expected = (f32(x) @ matrix + f32(constants["c"])).astype(dtype)
            case(nodes, {"x": x}, constants, expected, 2e-2 if level == 4 else 1e-5)
    assert_all_pass(tmp_path)


def test_only_level_4_rounds_the_left_operand(case, random, tmp_path):
    constants, matrix = n_bits_operands(random, 4, 32, None)
    x = f32(random.normal(size=(1, 96)))
    x[:, 70:] = 0
    blocks = x.reshape(3, 32)
    steps = np.abs(blocks).max(1, keepdims=True) / 127
    rounded = (np.rint(blocks / steps) * steps).reshape(x.shape)
    for level, left in enumerate([x, x, x, x, rounded]):
        case([n_bits(accuracy_level=level)], {"x": x[:, :70]}, constants, left[:, :70] @ matrix)
    assert [label for label, _ in verdicts(tmp_path).values()] == ["pass"] * 5


def test_matmul_n_bits_with_weights_in_other_forms(case, random, tmp_path):
    constants, matrix = n_bits_operands(random, 4, 32, "packed")
    x = f32(random.normal(size=(3, 70)))
    nodes = [n_bits("x,b,s,z")]
    case(nodes, {"x": x} | constants, {}, x @ matrix)
    case(nodes, {"x": x, "s": constants["s"]}, {name: constants[name] for name in "bz"}, x @ matrix)
    vectors = {name: constants[name].ravel() for name in "sz"}
    case(nodes, {"x": x}, constants | vectors, x @ matrix)
    case(nodes, {"x": x[:0]}, constants, x[:0] @ matrix)
    case(nodes, {"x": x}, constants | {"b": constants["b"][:0]}, np.zeros((3, 37), np.float32))
    residual = f32(random.normal(size=(3, 37)))
    tail = [n_bits("x,b,s,z", "p"), node("Add", "p,r", "q"), node("Relu", "q")]
    model = case(tail, {"x": x, "r": residual}, constants, np.maximum(x @ matrix + residual, 0))
    assert len(steps_of(model)) == 1
    assert_all_pass(tmp_path)


@pytest.mark.parametrize(
    ("bad", "changes", "message"),
    [
        (n_bits(block_size=24), {}, "power of two"),
        (n_bits(bits=3), {}, "bits must be 2, 4 or 8"),
        (n_bits(N=36), {}, "weights must have the shape [36, 3, 16]"),
        (n_bits(K=71), {}, "K is 71"),
        (n_bits(), {"s": np.ones((3, 37), np.float32)}, "scales must have the shape [37, 3]"),
        (n_bits("x,b,s,z"), {"z": np.ones((37, 3), np.uint8)}, "must have the shape [37, 2]"),
        (n_bits("x,b,s,,g"), {"g": np.zeros(70, np.int32)}, "g_idx"),
        (n_bits("x,b,s,,,c"), {"c": f32([1])}, "bias must have the shape [37]"),
    ],
)
def test_matmul_n_bits_refuses(bad, changes, message, case, random, tmp_path):
    constants, matrix = n_bits_operands(random, 4, 32, None)
    case([bad], {"x": matrix[:, 0]}, constants | changes, matrix[0])
    [(_, line)] = verdicts(tmp_path).values()
    assert message in line


def gather(inputs, **attributes):
    return [node("GatherBlockQuantized", inputs, domain=MICROSOFT, block_size=16, **attributes)]


def test_gather_block_quantized(case, random, tmp_path):
    indices = i64([[0, -1, 2], [2, 1, -3]])
    for bits, dtype in zip([2, 4, 8], FLOATS, strict=True):
        codes = random.integers(0, 2**bits, (5, 2, 40))
        scales = random.uniform(-1, 1, (5, 2, 3)).astype(dtype)
        points = random.integers(0, 2**bits, scales.shape)
        constants = {"t": in_bytes(codes, bits), "s": scales, "z": in_bytes(points, bits)}
        for inputs, zeros in (("t,i,s", 2 ** (bits - 1)), ("t,i,s,z", points)):
            expected = values_of(codes, scales, zeros, 2, 16)[indices].astype(dtype)
            case(gather(inputs, bits=bits, quantize_axis=2), {"i": indices}, constants, expected, 0)
    for kind, along, axis in itertools.product([ml_dtypes.int4, ml_dtypes.uint4], [0, 1], [0, -1]):
        codes = random.integers(-8, 8, (19, 35)).astype(kind)
        scales = f32(random.uniform(-1, 1, (19, 3) if along else (2, 35)))
        zeros = random.integers(-8, 8, scales.shape).astype(kind)
        expected = values_of(codes, scales, zeros, along, 16).take(indices, axis)
        nodes = gather("t,i,s,z", quantize_axis=along, gather_axis=axis)
        case(nodes, {"i": np.int32(indices)}, {"t": codes, "s": scales, "z": zeros}, expected, 0)
    table = {"t": np.array([[1, 2], [3, 4]], ml_dtypes.float8_e4m3fn), "s": f32([[0.5]])}
    case(gather("t,i,s"), {"i": i64([1, 2, -3])}, table, f32([[1.5, 2], [0, 0], [0, 0]]), 0)
    assert_all_pass(tmp_path)


def test_gather_block_quantized_refuses_wrong_scales(case, tmp_path):
    table = {"t": np.zeros((4, 20), np.uint8), "s": np.ones((4, 2), np.float32)}
    case(gather("t,i,s"), {"i": i64([1])}, table, f32([0]))
    [(_, line)] = verdicts(tmp_path).values()
    assert "scales must have the shape [4, 3]" in line


def dequantized(random, kind, axis, block, dtype=np.float32):
    """A node that gives the matrix "w" of [40, 23], its constants, and that matrix."""
    lowest = 2 if np.issubdtype(kind, np.unsignedinteger) else -2
    codes = random.integers(0, 2, (40, 23)) + random.choice([lowest, 0, 4], (40, 23))
    shape = [
        -(-size // block) if block and at == axis else size for at, size in enumerate([40, 23])
    ]
    if not block:
        shape[1 - axis] = 1
    scales = random.uniform(0.5, 1, shape).astype(dtype)
    codes, zeros = codes.astype(kind), random.integers(0, 2, shape).astype(kind)
    matrix = values_of(codes, scales, zeros, axis, block or 1)
    if not block:
        scales, zeros = scales.ravel(), zeros.ravel()
    source = node("DequantizeLinear", "q,s,z", "w", axis=axis, block_size=block)
    return source, {"q": codes, "s": scales, "z": zeros}, matrix


@pytest.mark.parametrize(
    "kind", [ml_dtypes.int4, ml_dtypes.uint2, np.int8, np.uint16, ml_dtypes.float8_e4m3fn]
)
def test_dequantized_constants_are_not_expanded(kind, case, random, tmp_path):
    for axis, block in itertools.product([0, 1], [0, 7, 16]):
        dtype = FLOATS[random.integers(2)]
        source, constants, w = dequantized(random, kind, axis, block, dtype)
        x = random.normal(size=(40, 3)).astype(dtype)
        bias = constants["c"] = random.normal(size=23).astype(dtype)
        product = f32(x).T @ w
        readers = [
            ([node("MatMul", "x,w")], x[:, 0], product[0]),
            ([node("Gemm", "x,w,c", transA=1)], x, product + f32(bias)),
            ([node("Gemm", "x,w", transB=1)], x.T[:, :23], f32(x).T[:, :23] @ w.T),
            ([node("Transpose", "w", "t"), node("MatMul", "x,t")], bias, w @ f32(bias)),
            (
                [node("MatMul", "x,w", "p"), node("Add", "p,c", "a"), node("Relu", "a")],
                x.T,
                np.maximum(product + f32(bias), 0),
            ),
            ([node("Gather", "w,x")], i64([[3, -1]]), w[[[3, -1]]]),
        ]
        for nodes, given, expected in readers:
            share = 1e-5 if dtype == np.float32 else 4e-3
            model = case([source, *nodes], {"x": given}, constants, expected.astype(dtype), share)
            if (axis, block) == (0, 16):
                [step] = steps_of(model)
                assert step.startswith("DequantizeLinear+")
    assert_all_pass(tmp_path)


def test_a_tied_table_serves_both_its_readers(case, random, tmp_path):
    source, constants, w = dequantized(random, ml_dtypes.int4, 1, 16)
    nodes = [source, node("Gather", "w,x", "e"), node("Gemm", "e,w", transB=1)]
    model = case(nodes, {"x": i64([5, 39])}, constants, w[[5, 39]] @ w.T)
    assert steps_of(model) == ["DequantizeLinear+Gather", "DequantizeLinear+Gemm"]
    assert_all_pass(tmp_path)
    case(nodes, {"x": i64([5, 40])}, constants, w[:2] @ w.T)
    assert any("index 40 is out of range" in line for _, line in verdicts(tmp_path).values())
