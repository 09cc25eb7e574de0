"""Resizing against ONNX's reference, and attention and transposed convolution against NumPy."""

import itertools

import numpy as np
import pytest
import tenon
from onnx import helper
from onnx.reference import ReferenceEvaluator
from tenon import backend

from differential.arrays import assert_matches, sample, wide
from differential.dtypes import FLOATS

# ONNX's names, in the order of tenon's enums. ONNX no longer has the fourth convention.
MODES = ["nearest", "linear", "cubic"]
COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    None,
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
OWN_ROUNDINGS = ["half_down", "half_up", "floor", "ceil"]
FITS = ["stretch", "not_larger", "not_smaller"]


def resize_node(sizes, axes, choices):
    return helper.make_node(
        "Resize",
        ["x", "roi", "", "sizes"] if sizes else ["x", "roi", "scales"],
        ["y"],
        axes=axes,
        mode=MODES[choices[0]],
        coordinate_transformation_mode=COORDINATES[choices[1]],
        nearest_mode=ROUNDINGS[choices[2]],
        keep_aspect_ratio_policy=FITS[choices[3]],
        antialias=choices[4],
        exclude_outside=choices[5],
        extrapolation_value=7.0,
    )


def onnx_resize(node, inputs):
    evaluator = ReferenceEvaluator(node)
    # As an f32 attribute, it would make the reference compute its weights in f32.
    evaluator.rt_nodes_[0].cubic_coeff_a = -0.75
    return evaluator.run(None, dict(zip(filter(None, node.input), inputs, strict=True)))[0]


def check_resize(x, sizes, scales, axes, choices, region):
    node = resize_node(sizes, axes, choices)
    parameters = [np.array(region, float), np.array(sizes or scales)]
    mode, coordinates, rounding, fit, antialias, exclude_outside = choices
    if region or fit or exclude_outside:
        # Python reaches these options only through the operator.
        actual = backend.run_node(node, [x, *parameters])[0]
    else:
        actual = tenon.resize(
            x,
            sizes,
            scales=scales,
            axes=axes,
            mode=MODES[mode],
            coordinates=COORDINATES[coordinates],
            rounding=OWN_ROUNDINGS[rounding],
            antialias=bool(antialias),
        )
    expected = onnx_resize(node, [wide(x), *parameters])
    assert_matches(actual, expected, x.dtype, ulps=16, scale=4)


@pytest.mark.parametrize("coordinates", [0, 1, 2, 4, 5, 6])
def test_resize_conventions_match(random, coordinates):
    region = [0.1251, 1.1251, 1.2502, -0.2503] if coordinates == 6 else []
    filters = [(0, rounding, 0, 0) for rounding in range(4)]
    filters += itertools.product([1, 2], [0], [0, 1], [0, 1])
    # No position is whole by chance: the reference can miss such a one, and pick its neighbour.
    targets = [([], [0.5, 2.0], 0), ([], [0.71, 1.63], 0), ([4, 18], [], 0), ([16, 5], [], 2)]
    targets.append(([18, 14], [], 1))
    for (mode, rounding, *flags), (sizes, scales, fit) in itertools.product(filters, targets):
        x = sample(random, "float32", (2, 8, 9))
        check_resize(x, sizes, scales, [1, 2], [mode, coordinates, rounding, fit, *flags], region)


@pytest.mark.parametrize(
    ("shape", "axes", "sizes"),
    [
        ((2, 6, 5, 3), [1, 2], [12, 20]),
        ((1, 6, 40, 150), [1, 2], [3, 80]),
        ((3, 2100), [1], [4200]),
        ((3, 4400), [1], [550]),
        ((4, 4096), [0, 1], [8, 8]),
    ],
)
def test_resize_matches_across_tiles(random, shape, axes, sizes):
    x = random.uniform(-4, 4, shape).astype(np.float32)
    for mode in range(3):
        check_resize(x, sizes, [], axes, [mode, 0, 0, 0, int(mode != 0), 0], [])


def plain_attention(query, key, value, visible):
    key, value = (np.repeat(x, len(query) // len(x), 0) for x in (key, value))
    weights = np.exp(query @ key.mT / np.sqrt(query.shape[-1])) * visible
    return weights @ value / np.maximum(weights.sum(-1, keepdims=True), 1e-300)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("queries", "keys", "features", "value_features"),
    [(1, 600, 64, 64), (2, 300, 300, 70), (110, 530, 20, 130), (7, 9, 270, 1100), (3, 0, 4, 4)],
)
def test_attention_matches_across_tiles(random, dtype, queries, keys, features, value_features):
    query = sample(random, dtype, (4, queries, features), -2, 2)
    key = random.uniform(-2, 2, (2, keys, features)).astype(dtype)
    value = random.uniform(-4, 4, (2, keys, value_features)).astype(dtype)
    mask = sample(random, "bool", (queries, keys))
    mask[0, :290] = False
    offset = keys - queries
    causal = np.tri(queries, keys, offset)
    for options, visible in [
        ({}, 1),
        ({"mask": mask}, mask),
        ({"mask": mask, "causal": True, "causal_offset": offset}, mask * causal),
    ]:
        expected = plain_attention(wide(query), wide(key), wide(value), visible)
        assert_matches(tenon.attention(query, key, value, **options), expected, dtype, 16, scale=4)


def test_conv_transpose_matches_for_every_phase(random):
    x = sample(random, "float64", (2, 9, 5))
    bias = sample(random, "float64", (3,))
    for kernel, stride, dilation in itertools.product([1, 2, 5], [1, 2, 3, 4, 6], [1, 2, 3, 4]):
        weight = sample(random, "float64", (9, 3, kernel))
        before, after, extra = (int(size) for size in random.integers(0, 3, 3))
        full = np.zeros((2, 3, 4 * stride + (kernel - 1) * dilation + 1 + extra))
        for tap in range(kernel):
            full[..., tap * dilation :: stride][..., :5] += weight[..., tap].T @ x
        expected = full[..., before : full.shape[-1] - after] + bias[:, None]
        actual = tenon.conv_transpose(
            x,
            weight,
            bias,
            stride=[stride],
            padding=[before, after],
            output_padding=[extra],
            dilation=[dilation],
        )
        assert_matches(actual, expected, ulps=8, scale=64)
