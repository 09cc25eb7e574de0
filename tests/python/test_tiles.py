"""Operators that take a large input a tile at a time give what they give for its small parts."""

import numpy as np
import pytest
import tenon
from onnx import helper, numpy_helper

RANDOM = np.random.default_rng(0)


def noise(*shape, dtype=np.float32):
    return RANDOM.uniform(-1, 1, shape).astype(dtype)


def run(op, inputs, outputs=1, constants=(), **attributes):
    """An input that is None is omitted."""
    domain, _, op = op.rpartition(".")
    names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
    results = [f"y{index}" for index in range(outputs)]
    fixed = [numpy_helper.from_array(inputs[index], names[index]) for index in constants]
    feed = {
        name: x
        for at, (name, x) in enumerate(zip(names, inputs, strict=True))
        if name and at not in constants
    }
    graph = helper.make_graph(
        [helper.make_node(op, names, results, domain=domain, **attributes)],
        "graph",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        fixed,
    )
    opsets = [
        helper.make_opsetid(*entry) for entry in (("", 27), ("com.microsoft", 1), ("ai.onnx.ml", 3))
    ]
    session = tenon.InferenceSession(
        helper.make_model(graph, opset_imports=opsets).SerializeToString()
    )
    session.run(None, feed)
    return session.run(None, feed)


def assert_close(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert one.dtype == other.dtype
        np.testing.assert_allclose(
            one, other, rtol=0, atol=8 * np.finfo(one.dtype).eps * abs(other).max()
        )


@pytest.mark.parametrize(
    ("op", "shape", "axis", "attributes"),
    [
        ("LRN", (1, 24, 90, 70), 2, {"size": 3, "alpha": 1.0}),
        ("LpNormalization", (2, 30, 3000), 2, {"axis": 1}),
        ("Hardmax", (3, 700, 90), 1, {}),
        ("LpPool", (2, 50, 40, 40), 1, {"kernel_shape": [2, 3]}),
        ("ai.onnx.ml.Normalizer", (40000, 4), 0, {"norm": "L1"}),
    ],
)
def test_an_operator_of_one_input(op, shape, axis, attributes):
    x = noise(*shape)
    parts = [run(op, [part], **attributes)[0] for part in np.array_split(x, 4, axis)]
    assert_close(run(op, [x], **attributes), [np.concatenate(parts, axis)])


def test_a_norm_with_its_statistics_and_its_sum():
    x, skip, gain = noise(2, 900, 96), noise(2, 900, 96), noise(96)
    op = "com.microsoft.SkipLayerNormalization"
    parts = [run(op, [x[at : at + 1], skip[at : at + 1], gain], 4) for at in range(2)]
    assert_close(run(op, [x, skip, gain], 4), map(np.concatenate, zip(*parts, strict=True)))


def test_a_loss():
    scores, labels, weights = noise(3, 5, 7000), RANDOM.integers(0, 5, (3, 7000)), noise(5) + 2
    wide = scores.astype(np.float64)
    logarithms = wide - np.log(np.exp(wide).sum(1, keepdims=True))
    counted = weights[labels].astype(np.float64) * (labels != 2)
    each = -np.take_along_axis(logarithms, labels[:, None], 1)[:, 0] * counted
    for reduction, loss in (
        ("none", each),
        ("sum", each.sum()),
        ("mean", each.sum() / counted.sum()),
    ):
        found = run(
            "SoftmaxCrossEntropyLoss",
            [scores, labels, weights],
            2,
            reduction=reduction,
            ignore_index=2,
        )
        assert_close(found, [np.float32(loss), np.float32(logarithms)])


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_causal_convolution(dtype):
    x, past, weights = (
        noise(*shape, dtype=dtype) for shape in ((2, 300, 500), (2, 300, 3), (300, 1, 4))
    )
    joined = np.concatenate([past, x], 2)
    windows = np.lib.stride_tricks.sliding_window_view(joined.astype(np.float64), 4, 2)
    sums = (windows * weights).sum(-1)
    found = run("CausalConvWithState", [x, weights, None, past], 2, [1], activation="silu")
    assert_close(found, [dtype(sums / (1 + np.exp(-sums))), joined[..., -3:]])


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
@pytest.mark.parametrize(("steps", "batch", "layout"), [(700, 3, 0), (700, 3, 1), (3, 1000, 0)])
def test_a_recurrent_layer(steps, batch, layout, dtype):
    """Lengths keep the sequences from being cut in time."""
    x, state = noise(steps, batch, 5, dtype=dtype), noise(2, batch, 8, dtype=dtype)
    weights = [noise(2, 32, features, dtype=dtype) / 4 for features in (5, 8)]

    def layer(x, state, lengths=None, layout=0):
        inputs = [x, *weights, None, lengths, state, state]
        return run(
            "LSTM", inputs, 3, [1, 2], hidden_size=8, direction="bidirectional", layout=layout
        )

    parts = [
        layer(x[:, own], state[:, own], np.full(len(own), steps, np.int32))
        for own in np.array_split(np.arange(batch), min(batch, 5))
    ]
    expected = [np.concatenate(results, -2) for results in zip(*parts, strict=True)]
    if layout:
        x, state, *expected = (np.moveaxis(array, -2, 0) for array in (x, state, *expected))
    assert_close(layer(x, state, layout=layout), expected)


@pytest.mark.parametrize("keepdims", [0, 1])
def test_the_logarithm_of_a_sum(keepdims):
    x = noise(400, 3, 500) + 2
    expected = np.log(x.astype(np.float64).sum(1, keepdims=bool(keepdims)))
    found = run("ReduceLogSum", [x, np.array([1])], constants=[1], keepdims=keepdims)
    assert_close(found, [np.float32(expected)])


def test_a_windowed_short_time_transform():
    signal, window = noise(2, 50000, 1), noise(64)
    frames = np.lib.stride_tricks.sliding_window_view(np.float64(signal[..., 0]), 64, 1)[:, ::16]
    spectra = np.fft.rfft(frames * window)
    expected = np.stack([spectra.real, spectra.imag], -1)
    assert_close(run("STFT", [signal, np.array(16), window]), [np.float32(expected)])


def test_a_long_window():
    found = run("BlackmanWindow", [np.array(100001)], periodic=0)
    assert_close(found, [np.float32(np.blackman(100001))])


@pytest.mark.parametrize("scale", [0.1, -0.1])
def test_a_quantized_softmax_of_long_lines(scale):
    x = RANDOM.integers(0, 256, (2, 150000), np.uint8)
    powers = np.exp(x * scale)
    step = np.float32(1e-6)
    expected = np.minimum(powers / powers.sum(1, keepdims=True) / step, 255)
    zero = np.array(0, np.uint8)
    inputs = [x, np.array(scale, np.float32), zero, np.array(step), zero]
    (found,) = run("com.microsoft.QLinearSoftmax", inputs, opset=13)
    assert expected.max() > 100
    np.testing.assert_allclose(found, expected, rtol=0, atol=0.501)


def test_a_deformable_convolution_of_one_long_line():
    x, weights = noise(1, 8, 3, 9000), noise(4, 8, 3, 3)
    shifts = np.zeros((1, 18, 1, 8998), np.float32)
    shifts[:, 1::2] = 1
    moved = np.pad(x[..., 1:], [(0, 0), (0, 0), (0, 0), (0, 1)])
    assert_close(run("DeformConv", [x, weights, shifts]), run("Conv", [moved, weights]))


@pytest.mark.parametrize("index", [0, 2, -1])
def test_a_gathered_slice_of_the_first_axis_is_a_result_of_its_own(index):
    x = noise(3, 4, 5)
    (found,) = run("Gather", [x, np.array(index)], constants=[1])
    np.testing.assert_array_equal(found, x[index])
    assert not np.shares_memory(found, x)
