"""The norms, GELUs and fused products of com.microsoft, against NumPy in f64."""

import math

import ml_dtypes
import numpy as np
import pytest
from cli.runtime_cases import call
from numpy.lib.stride_tricks import sliding_window_view

TOLERANCES = {np.float64: 1e-7, np.float32: 1e-5, np.float16: 4e-3, ml_dtypes.bfloat16: 3e-2}


class Bench:
    """Makes operands of one dtype, and checks results in it."""

    def __init__(self, dtype, folder):
        self.dtype = dtype
        self.folder = folder
        self.random = np.random.default_rng(0)

    def normal(self, *shape):
        """In f64, with values that every float holds."""
        return np.round(self.random.standard_normal(shape) * 16) / 32

    def narrowed(self, arrays):
        return [x.astype(self.dtype) if x is not None and x.dtype == float else x for x in arrays]

    def check(self, node, *outputs):
        node.inputs = self.narrowed(node.inputs)
        tolerance = TOLERANCES[self.dtype]
        if any(y is not None and y.dtype == np.float32 for y in outputs):
            tolerance = max(tolerance, TOLERANCES[np.float32])
        node.gives(self.folder, *self.narrowed(outputs), tolerance=tolerance)


@pytest.fixture(params=TOLERANCES, ids=lambda dtype: dtype.__name__)
def floats(request, tmp_path):
    return Bench(request.param, tmp_path)


@pytest.fixture
def single(tmp_path):
    return Bench(np.float32, tmp_path)


def inverse_root(x, epsilon, axis=-1):
    return 1 / np.sqrt((x * x).mean(axis, keepdims=True) + epsilon)


def standardised(x, epsilon=1e-12):
    deviation = x - x.mean(-1, keepdims=True)
    return deviation * inverse_root(deviation, epsilon)


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def tanh_gelu(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("skip_shape", [(2, 3, 37), (1, 3, 37), (3, 37)])
def test_skip_layer_norm(floats, skip_shape):
    x, skip = floats.normal(2, 3, 37), floats.normal(*skip_shape)
    gamma, beta, bias = floats.normal(3, 37)
    node = call("SkipLayerNormalization", x, skip, gamma, beta, bias, epsilon=0.125)
    total = x + skip + bias
    floats.check(node, standardised(total, 0.125) * gamma + beta, None, None, total)


def test_skip_layer_norm_gives_its_statistics(single):
    x, skip = single.normal(2, 1, 4, 9)
    gamma = single.normal(9)
    mean = (x + skip).mean(-1, keepdims=True)
    node = call("SkipLayerNormalization", x, skip, gamma)
    single.check(node, standardised(x + skip) * gamma, mean, inverse_root(x + skip - mean, 1e-12))


@pytest.mark.parametrize("has_bias", [False, True])
def test_skip_rms_norm(floats, has_bias):
    x, skip = floats.normal(2, 5, 70)
    gamma, bias = floats.normal(2, 70)
    total = x + skip + bias * has_bias
    node = call("SkipSimplifiedLayerNormalization", x, skip, gamma, bias if has_bias else None)
    floats.check(node, total * inverse_root(total, 1e-12) * gamma, None, None, total)


def test_simplified_layer_norm(floats):
    x, scale = floats.normal(2, 3, 8), floats.normal(3, 8)
    factor = inverse_root(x, 1e-5, (1, 2))
    node = call("SimplifiedLayerNormalization", x, scale, axis=1)
    floats.check(node, x * factor * scale, factor.astype(np.float32))


@pytest.mark.parametrize("positions", [None, [[4, 0, 1]], [[4, 0, 1], [2, 2, 3]]])
def test_embed_layer_norm(floats, positions):
    words, places, segments = floats.normal(3, 5, 20)
    gamma, beta = floats.normal(2, 20)
    ids, kinds, mask = np.int32([[[4, 1, 0], [2, 2, 3]], [[0, 0, 1]] * 2, [[1, 1, 1], [1, 0, 0]]])
    position_ids = positions and np.int32(positions)
    total = words[ids] + segments[kinds] + places[np.array(positions or [0, 1, 2])]
    inputs = [ids, kinds, words, places, segments, gamma, beta, mask, position_ids]
    node = call("EmbedLayerNormalization", *inputs)
    floats.check(node, standardised(total) * gamma + beta, np.int32([3, 1]), total)


def test_embed_layer_norm_needs_no_segments_or_mask(single):
    words, places = single.normal(2, 5, 20)
    gamma, beta = single.normal(2, 20)
    ids = np.int32([[4, 1]])
    node = call("EmbedLayerNormalization", ids, None, words, places, None, gamma, beta)
    single.check(node, standardised(words[ids] + places[:2]) * gamma + beta, np.int32([0]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantized_embed_layer_norm(dtype, tmp_path):
    random = np.random.default_rng(0)
    codes = [random.integers(0, 128, shape).astype(dtype) for shape in [(5, 20)] * 3 + [20] * 2]
    scales = [np.array(scale, np.float32) for scale in [0.03, 0.02, 0.01, 0.015, 0.005]]
    zeros = [np.array(zero, dtype) for zero in [60, 70, 50, 3, 64]]
    words, places, segments, gamma, beta = (
        (x.astype(float) - zero) * scale
        for x, scale, zero in zip(codes, scales, zeros, strict=True)
    )
    ids, kinds, mask = np.int32([[[4, 1, 0]], [[0, 0, 1]], [[1, 1, 0]]])
    expected = standardised(words[ids] + places[:3] + segments[kinds]) * gamma + beta
    node = call("QEmbedLayerNormalization", ids, kinds, *codes, mask, *scales, *zeros)
    node.gives(tmp_path, np.float32(expected), np.int32([2]), tolerance=1e-5)


def test_layer_norm_runs_in_the_opsets_before_it_was_standard(model):
    text = "g (float[2] x, float[2] w) => (y) { y = LayerNormalization <epsilon = 0.0> (x, w) }"
    model(text, 11).gives(([np.float32([1, 5]), np.float32([2, 3])], [np.float32([-2, 3])]))


@pytest.mark.parametrize(
    ("op", "count", "attributes", "formula"),
    [
        ("Gelu", 1, {}, gelu),
        ("FastGelu", 1, {}, tanh_gelu),
        ("FastGelu", 2, {}, lambda x, bias: tanh_gelu(x + bias)),
        ("BiasGelu", 2, {}, lambda x, bias: gelu(x + bias)),
        ("QuickGelu", 1, {}, lambda x: x * sigmoid(1.702 * x)),
        ("QuickGelu", 1, {"alpha": 1.0}, lambda x: x * sigmoid(x)),
        ("BiasAdd", 3, {}, lambda x, bias, skip: x + bias + skip),
        ("BiasSplitGelu", 2, {}, lambda x, bias: (x + bias)[..., :19] * gelu(x + bias)[..., 19:]),
    ],
)
def test_elementwise(floats, op, count, attributes, formula):
    inputs = [floats.normal(2, 3, 38) * 4, floats.normal(38), floats.normal(2, 3, 38)][:count]
    floats.check(call(op, *inputs, **attributes), formula(*inputs))


@pytest.mark.parametrize(
    ("left", "right", "flags", "equation"),
    [
        ((2, 5, 7), (7, 20), "", "bik,kj->bij"),
        ((2, 5, 7), (20, 7), "transB", "bik,jk->bij"),
        ((2, 7, 5), (2, 4, 7), "transA transB", "bki,bjk->bij"),
        ((5, 2, 3, 7), (4, 2, 3, 7), "transBatchA transBatchB transB", "iabk,jabk->abij"),
        ((7, 2, 5), (7, 2, 4), "transA transBatchA transBatchB", "kbi,kbj->bij"),
        ((7,), (4, 7), "transA transB", "k,jk->j"),
        ((5, 7), (7,), "transB", "ik,k->i"),
    ],
)
def test_fused_matmul(floats, left, right, flags, equation):
    a, b = floats.normal(*left), floats.normal(*right)
    node = call("FusedMatMul", a, b, alpha=0.25, **dict.fromkeys(flags.split(), 1))
    floats.check(node, np.einsum(equation, a, b) / 4)


ACTIVATIONS = {
    "Relu": ([], lambda x: np.maximum(x, 0)),
    "Tanh": ([], np.tanh),
    "Sigmoid": ([], sigmoid),
    "LeakyRelu": ([0.25], lambda x: np.where(x < 0, x / 4, x)),
    "HardSigmoid": ([0.5, 0.25], lambda x: np.clip(x / 2 + 0.25, 0, 1)),
}
CONV_ACTIVATIONS = ACTIVATIONS | {
    "": ([], lambda x: x),
    "Clip": ([-0.5, 1.0], lambda x: np.clip(x, -0.5, 1)),
    "Silu": ([], lambda x: x * sigmoid(x)),
}
GEMM_ACTIVATIONS = ACTIVATIONS | {
    "Elu": ([2.0], lambda x: np.where(x < 0, 2 * np.expm1(x), x)),
    "ParametricSoftplus": ([2.0, 0.5], lambda x: 2 * np.logaddexp(0, x / 2)),
    "ScaledTanh": ([2.0, 0.5], lambda x: 2 * np.tanh(x / 2)),
    "Softsign": ([], lambda x: x / (1 + abs(x))),
    "ThresholdedRelu": ([0.3], lambda x: np.where(x > 0.3, x, 0)),
}


def check_gemm(bench, name):
    parameters, formula = GEMM_ACTIVATIONS[name]
    named = dict(zip(["activation_alpha", "activation_beta"], parameters, strict=False))
    a, b, c = bench.normal(5, 7), bench.normal(20, 7), bench.normal(20)
    node = call("FusedGemm", a, b, c, transB=1, beta=2.0, activation=name, **named)
    bench.check(node, formula(a @ b.T + 2 * c))


def check_conv(bench, name, has_sum):
    parameters, formula = CONV_ACTIVATIONS[name]
    named = {"activation": name} if name else {}
    named |= {"activation_params": parameters} if parameters else {}
    x, weight, bias = bench.normal(1, 3, 5, 6), bench.normal(20, 3, 2, 2), bench.normal(20)
    z = bench.normal(1, 20, 4, 5)
    product = np.einsum("bcyxij,ocij->boyx", sliding_window_view(x, (2, 2), (2, 3)), weight)
    node = call("FusedConv", x, weight, bias, z if has_sum else None, **named)
    bench.check(node, formula(product + bias[:, None, None] + z * has_sum))


@pytest.mark.parametrize("name", GEMM_ACTIVATIONS)
def test_fused_gemm_has_each_activation(single, name):
    check_gemm(single, name)


@pytest.mark.parametrize("name", CONV_ACTIVATIONS)
def test_fused_conv_has_each_activation(single, name):
    check_conv(single, name, has_sum=name < "M")


@pytest.mark.parametrize("name", ["LeakyRelu", "Sigmoid", "HardSigmoid"])
def test_fused_products_take_each_float(floats, name):
    folder = floats.folder
    floats.folder = folder / "gemm"
    check_gemm(floats, name)
    floats.folder = folder / "conv"
    check_conv(floats, name, has_sum=True)


def ones(*shape):
    return np.ones(shape, np.float32)


def embedding(ids, positions=4):
    tables = [ones(3, 2), ones(positions, 2), None, ones(2), ones(2)]
    return call("EmbedLayerNormalization", np.int32(ids), None, *tables)


IMAGE = ones(1, 1, 2, 2)


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (call("SkipLayerNormalization", ones(2, 3), ones(4, 2, 3), ones(3)), "skip has the shape"),
        (call("SkipLayerNormalization", ones(2, 3), ones(2, 3), ones(1)), "gamma must have"),
        (embedding([[0, 1, 2]], positions=2), "3 tokens"),
        (embedding([[0, 3]]), "out of range"),
        (call("BiasGelu", ones(2, 3), ones(2, 1)), "its bias must have the shape [3]"),
        (call("BiasSplitGelu", ones(1, 2, 3), ones(3)), "even size"),
        (call("FusedMatMul", ones(2, 2), ones(2, 2), transBatchA=1), "3 axes"),
        (call("FusedGemm", ones(2, 2), ones(2, 2), activation="Softmax"), "unknown activation"),
        (call("FusedConv", IMAGE, IMAGE, activation="Clip"), "must have 2 entries"),
        (call("FusedConv", IMAGE, IMAGE, None, ones(1)), "Z must have the shape"),
    ],
    ids=lambda value: getattr(value, "op", ""),
)
def test_a_bad_node_gets_a_clear_error(node, words, tmp_path):
    assert words in node.refusal(tmp_path)
