"""MoE, QMoE and MatMulBnb4, against NumPy."""

import itertools
from statistics import NormalDist

import numpy as np
import pytest
from cli.models import f32
from cli.runtime_cases import call

FEATURES, INNER, EXPERTS = 32, 48, 5


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def swiglu(gate, up, alpha=1, beta=0, limit=np.inf):
    gate = np.minimum(gate, limit)
    return gate * sigmoid(alpha * gate) * (np.clip(up, -limit, limit) + beta)


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "identity": lambda x: x,
    "silu": lambda x: x * sigmoid(x),
    "gelu": lambda x: x * sigmoid(np.sqrt(8 / np.pi) * (x + 0.044715 * x**3)),
    "swiglu": lambda x: swiglu(x[0::2], x[1::2]),
}


def mixture(x, logits, layers, activation, chosen=2, normalises=True, shares=None):
    """`layers` holds the weights and bias of each of the two. The last of equal logits wins."""
    (first, first_bias), (second, second_bias) = layers
    rows = x.reshape(-1, x.shape[-1]).astype(float)
    if shares is None:
        shares = np.exp(logits.astype(float))
        shares /= shares.sum(1, keepdims=True)
    result = np.zeros_like(rows)
    for token, row in enumerate(rows):
        experts = np.argsort(logits[token], kind="stable")[-chosen:]
        weights = shares[token, experts] / (shares[token, experts].sum() if normalises else 1)
        for expert, weight in zip(experts, weights, strict=True):
            inner = activation(first[expert] @ row + first_bias[expert])
            result[token] += weight * (second[expert] @ inner + second_bias[expert])
    return f32(result.reshape(x.shape))


@pytest.fixture
def normal():
    random = np.random.default_rng(0)
    return lambda *shape: f32(random.standard_normal(shape))


def float_layers(normal, gates):
    shapes = [(EXPERTS, gates * INNER, FEATURES), (EXPERTS, FEATURES, INNER)]
    return [(normal(*shape) / 6, normal(*shape[:2])) for shape in shapes]


@pytest.mark.parametrize("normalises", [0, 1])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_every_activation(tmp_path, normal, name, normalises):
    x, logits = normal(2, 7, FEATURES), normal(14, EXPERTS)
    logits[0] = 1
    layers = float_layers(normal, 2 if name == "swiglu" else 1)
    attributes = {"k": 2, "normalize_routing_weights": normalises, "swiglu_fusion": 1}
    node = call("MoE", x, logits, *layers[0], *layers[1], activation_type=name, **attributes)
    node.gives(
        tmp_path, mixture(x, logits, layers, ACTIVATIONS[name], 2, normalises), tolerance=2e-5
    )


@pytest.mark.parametrize("tokens", [0, 1, 5, 400])
def test_any_number_of_tokens_with_a_clamped_gate(tmp_path, normal, tokens):
    x, logits, layers = normal(tokens, FEATURES), normal(tokens, EXPERTS), float_layers(normal, 2)
    logits[:, 0] += 10
    logits[:, 1] -= 10
    layers[0][0][1] = np.nan
    attributes = {"activation_alpha": 1.7, "activation_beta": 1.0, "swiglu_limit": 1.5}
    node = call("MoE", x, logits, *layers[0], *layers[1], k=3, activation_type="swiglu")
    node.attributes |= attributes | {"swiglu_fusion": 2}

    def activation(sums):
        return swiglu(sums[:INNER], sums[INNER:], *attributes.values())

    node.gives(tmp_path, mixture(x, logits, layers, activation, 3, False), tolerance=1e-4)


def packed(codes, bits):
    count = 8 // bits
    padded = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % count)])
    groups = padded.reshape(*codes.shape[:-1], -1, count)
    return (groups << bits * np.arange(count)).sum(-1).astype(np.uint8)


def quantized_layer(columns, depth, bits, block, has_zero_points):
    """The codes, scales and zero points as the node takes them, and the weights."""
    random = np.random.default_rng(columns)
    codes = random.integers(0, 2**bits, (EXPERTS, columns, depth))
    blocks = (EXPERTS, columns, depth // (block or depth))
    scales = f32(random.uniform(0.2, 0.5, blocks) / 2**bits)
    zeros = random.integers(0, 2**bits, blocks) if has_zero_points else 2 ** (bits - 1)
    weights = (codes.reshape(*blocks, -1) - np.expand_dims(zeros, -1)) * scales[..., None]
    stored = blocks if block else blocks[:2]
    zero_points = packed(zeros.reshape(stored), bits) if has_zero_points else None
    return packed(codes, bits), scales.reshape(stored), zero_points, weights.reshape(codes.shape)


def quantized_call(normal, bits=4, block=16, has_zero_points=False, tokens=9):
    x, logits = normal(tokens, FEATURES), normal(tokens, EXPERTS)
    first = quantized_layer(2 * INNER, FEATURES, bits, block, has_zero_points)
    second = quantized_layer(FEATURES, INNER, bits, block, has_zero_points)
    bias = normal(EXPERTS, 2 * INNER)
    inputs = [x, logits, *first[:2], bias, *second[:2], *[None] * 4, first[2], second[2]]
    node = call("QMoE", *inputs, k=2, activation_type="swiglu", swiglu_fusion=1)
    node.attributes |= {"expert_weight_bits": bits} | ({"block_size": block} if block else {})
    layers = [(first[3], bias), (second[3], np.zeros(EXPERTS))]
    return node, (x, logits, layers, ACTIVATIONS["swiglu"])


@pytest.mark.parametrize(
    "form", list(itertools.product([2, 4, 8], [0, 16], [False, True])), ids=str
)
def test_quantized_experts(tmp_path, normal, form):
    node, operands = quantized_call(normal, *form)
    rounds_tokens = form[:2] == (8, 16)
    node.gives(tmp_path, mixture(*operands), tolerance=3e-2 if rounds_tokens else 2e-5)


def test_quantized_experts_with_rounded_tokens(tmp_path, normal):
    node, operands = quantized_call(normal, tokens=40)
    node.attributes["accuracy_level"] = 4
    node.gives(tmp_path, mixture(*operands), tolerance=3e-2)


@pytest.mark.parametrize("normalises", [0, 1])
def test_the_shares_may_come_apart_from_the_logits(tmp_path, normal, normalises):
    node, operands = quantized_call(normal)
    shares = sigmoid(normal(9, EXPERTS))
    node.inputs += [None, shares]
    node.attributes["normalize_routing_weights"] = normalises
    node.gives(tmp_path, mixture(*operands, 2, normalises, shares), tolerance=2e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 6}, "k is 6, but it has 5 experts"),
        ({"k": 0}, "k must be positive"),
        ({"use_sparse_mixer": 1}, "use_sparse_mixer is not supported"),
        ({"swiglu_fusion": 0}, "without swiglu_fusion is not supported"),
        ({"activation_type": "geglu"}, '"geglu" is not supported'),
        ({"activation_type": "relu"}, "must hold [5, 48, 32] weights, not [5, 96, 32]"),
        ({"quant_type": "fp4"}, '"fp4" is not supported'),
        ({"weights_prepacked": 1}, "a layout for a GPU"),
        ({"expert_weight_bits": 3}, "bits must be 2, 4 or 8"),
        ({"block_size": 32}, "fc1_scales must have the shape [5, 96, 1]"),
        ({1: f32([[1, 2]])}, "router_probs must have the shape [9, 5]"),
        ({4: f32([1])}, "fc1_experts_bias must have the shape [5, 96]"),
        ({8: np.zeros(1, np.uint8)}, "fc3"),
        ({11: np.zeros(1, np.uint8)}, "fc1_zero_points must have the shape [5, 96, 1]"),
        ({5: None}, "fc2_experts_weights is missing"),
    ],
)
def test_what_experts_refuse(tmp_path, normal, change, message):
    node, _ = quantized_call(normal)
    for key, value in change.items():
        (node.inputs if isinstance(key, int) else node.attributes)[key] = value
    assert message in node.refusal(tmp_path)


def normal_float_codebook():
    """Quantiles of the normal distribution: 7 below zero and 8 above."""
    edge = 1 - (1 / 32 + 1 / 30) / 2
    quantile = np.vectorize(NormalDist().inv_cdf)
    below, above = (quantile(np.linspace(edge, 0.5, count + 1)[:-1]) for count in (7, 8))
    return np.concatenate([-below, [0], above[::-1]]) / above[0]


FP4_SIZES = np.array([0, 0.0625, 8, 12, 4, 6, 2, 3]) / 12
CODEBOOKS = [np.concatenate([FP4_SIZES, -FP4_SIZES]), normal_float_codebook()]


def bnb4_call(x, columns, depth, kind=1, block=32, transposed=1):
    random = np.random.default_rng(1)
    count = columns * depth
    codes = random.integers(0, 16, count + count % 2)
    scales = f32(random.uniform(0.5, 1, -(-count // block)))
    weights = CODEBOOKS[kind][codes[:count]] * scales.repeat(block)[:count]
    attributes = {"K": depth, "N": columns, "block_size": block, "quant_type": kind}
    stored = (codes[0::2] * 16 + codes[1::2]).astype(np.uint8)
    node = call("MatMulBnb4", x, stored, scales, transB=transposed, **attributes)
    return node, weights.reshape(columns, depth)


@pytest.mark.parametrize("kind", [0, 1], ids=["fp4", "nf4"])
@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize(("columns", "depth"), [(70, 96), (21, 48), (5, 7), (1, 3)])
def test_bnb4_blocks_run_across_rows(tmp_path, normal, kind, rows, columns, depth):
    x = normal(1, rows, depth)
    node, weights = bnb4_call(x, columns, depth, kind)
    node.gives(tmp_path, f32(x @ weights.T), tolerance=2e-5)


def test_bnb4_without_transposing(tmp_path, normal):
    x = normal(3, 20)
    node, weights = bnb4_call(x, 20, 64, transposed=0)
    node.gives(tmp_path, f32(x @ weights), tolerance=2e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"N": 9}, "B must have the shape [288], not [256]"),
        ({"block_size": 16}, "absmax must have the shape [32], not [16]"),
        ({"quant_type": 2}, "quant_type must be 0 for FP4 or 1 for NF4"),
        ({"K": -1}, "K and N cannot be"),
    ],
)
def test_what_bnb4_refuses(tmp_path, normal, change, message):
    node, _ = bnb4_call(normal(2, 64), 8, 64)
    node.attributes |= change
    assert message in node.refusal(tmp_path)
