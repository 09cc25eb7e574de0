"""What products take in: the padding before them, and the scales, sums and activations after."""

import numpy as np
import pytest
from cli.models import f32, make_model, node, save_model, write_data_set
from cli.patterns import check_pattern, steps_of
from cli.program import assert_all_pass

NORM = "BatchNormalization(a, gamma, beta, centre, spread)"
EPILOGUES = [
    ("a = MatMul(x, w) b = Add(bias, a) c = Add(b, z) y = Relu(c)", "MatMul+Add+Add+Relu"),
    (
        "a = MatMul(x, z) b = Add(a, mask) c = Add(b, z) y = Clip(c, zero, one)",
        "MatMul+Add+Add+Clip",
    ),
    ("a = Gemm<beta = 2.0>(rows, w, gain) b = Add(a, rows) y = Relu(b)", "Gemm+Add+Relu"),
    ("a = Gemm<alpha = 2.0>(rows, w) b = Add(a, rows) y = Relu(b)", "Gemm+Add+Relu"),
    ("a = Conv(x, filter) b = Sum(z, a) y = Clip(b, zero, six)", "Conv+Sum+Clip"),
    ("a = Conv(x, filter) b = Sigmoid(a) y = Mul(a, b)", "Conv+Silu"),
    ("a = Conv(x, filter) b = Transpose(a) y = Clip(b, zero)", "Conv+Transpose+Clip"),
    (
        "a = Conv(x, filter) b = Transpose<perm = [0, 1, 3, 2]>(a) y = Add(b, z)",
        "Conv Transpose Add",
    ),
    ("a = Gemm(rows, w, bias) b = Reshape(a, as_image) y = Tanh(b)", "Gemm+Reshape+Tanh"),
    ("a = Gemm(rows, w, bias) b = Reshape(a, as_image) y = Add(x, b)", "Gemm+Reshape+Add"),
    (
        "a = MatMul(rows, w) b = Reshape(a, as_image) c = Add(b, bias) d = Add(c, mask) "
        "y = Relu(d)",
        "MatMul+Reshape+Add+Add+Relu",
    ),
    (
        "a = Gemm<transA = 1>(rows, rows) b = Reshape(a, as_rows) y = Add(b, bias)",
        "Gemm+Reshape+Add",
    ),
]
SCALES = [
    (f"a = Conv(x, filter) y = {NORM}", "Conv+BatchNormalization"),
    (
        f"a = Conv<pads = [1, 1, 1, 1]>(x, window, beta) b = {NORM} c = Mul(b, plane) "
        "d = Add(c, shift) e = Add(d, z) y = Relu(e)",
        "Conv+BatchNormalization+Mul+Add+Add+Relu",
    ),
    ("a = Conv<group = 4>(x, depthwise) b = Sub(shift, a) y = Div(b, plane)", "Conv+Sub+Div"),
    ("a = Conv(x, filter) y = Add(a, shift)", "Conv+Add"),
    (f"a = ConvTranspose(x, window, gamma) y = {NORM}", "ConvTranspose+BatchNormalization"),
    ("a = MatMul(x, w) b = Add(a, bias) y = Mul(b, half)", "MatMul+Add+Mul"),
    ("a = MatMul(x, w) b = Mul(gain, a) c = Add(b, z) y = Relu(c)", "MatMul+Mul+Add+Relu"),
    ("a = MatMul(x, w) y = Div(a, zero)", "MatMul Div"),
    ("a = Gemm<alpha = 2.0, beta = 3.0>(rows, w, bias) y = Mul(a, gain)", "Gemm+Mul"),
    ("a = Gemm<transB = 1>(rows, narrow) b = Add(a, two) y = Div(b, triple)", "Gemm+Add+Div"),
    (f"a = MatMul(x, w) y = {NORM}", "MatMul BatchNormalization"),
    (
        f"a = Softmax(x) b = {NORM} c = Mul(b, plane) y = Add(shift, c)",
        "Softmax BatchNormalization+Mul+Add",
    ),
    (f"a = Abs(x) b = {NORM} c = Mul(b, two) d = Add(c, plane) y = Relu(d)", "Elementwise"),
    (f"a = Relu(x) b = {NORM} y = Relu(b)", "Elementwise"),
]
PADS = [
    ("a = Pad(x, border) y = Conv<pads = [0, 1, 1, 0], strides = [2, 1]>(a, window)", "Conv"),
    (f"p = Pad(x, border, zero) a = Conv(p, window) y = {NORM}", "Conv+BatchNormalization"),
    ('a = Pad<mode = "edge">(x, border) y = Conv(a, window)', "Pad Conv"),
    ('a = Pad(x, border) y = Conv<auto_pad = "SAME_UPPER">(a, window)', "Pad Conv"),
]


@pytest.mark.parametrize(("text", "steps"), EPILOGUES + SCALES + PADS, ids=lambda text: text[-20:])
def test_a_pattern_fuses_and_its_near_misses_stay_right(text, steps, tmp_path):
    check_pattern(tmp_path, text, steps)


def test_each_group_of_a_transposed_convolution_gets_its_own_scales(tmp_path):
    random = np.random.default_rng(0)
    x, w, scale = (f32(random.integers(1, 9, shape)) for shape in ((1, 4, 5), (4, 3, 1), (6, 1)))
    y = np.einsum("gip,gio->gop", x.reshape(2, 2, 5), w.reshape(2, 2, 3)).reshape(1, 6, 5) * scale
    nodes = [node("ConvTranspose", "x,w", "a", group=2), node("Mul", "a,scale")]
    write_data_set(tmp_path / "test_data_set_0", [x], [y])
    model = make_model(nodes, ["x"], constants={"w": w, "scale": scale})
    assert steps_of(save_model(model, tmp_path / "model.onnx")) == ["ConvTranspose+Mul"]
    assert_all_pass(tmp_path)
