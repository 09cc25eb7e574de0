"""Activations and norms fuse where they should, never on a near miss, and change by rounding."""

import numpy as np
import pytest
from cli.models import f32, make_model, node, save_model
from cli.patterns import check_pattern
from cli.program import tenon

GATE = "a = Div(x, root) b = Erf(a) c = Add(b, one) "
TANH_GATE = "t = Tanh(d) g = Add(t, one) h = Mul(x, half) y = Mul(h, g)"
CUBIC = "b = Mul(a, cubic) c = Add(x, b) d = Mul(c, slope) " + TANH_GATE
RAMP = "a = Add(x, three) b = Clip(a, zero, six) "
ACTIVATIONS = [
    (GATE + "d = Mul(x, c) y = Mul(d, half)", "Gelu"),
    (GATE + "d = Mul(half, x) y = Mul(c, d)", "Gelu"),
    (GATE + "d = Identity(c) e = Mul(x, d) f = Dropout(e) y = Div(f, two)", "Gelu"),
    ("a = Mul(inverse, x) b = Erf(a) c = Add(one, b) d = Mul(half, c) y = Mul(x, d)", "Gelu"),
    ("a = Pow(x, three) " + CUBIC, "Gelu"),
    ("s = Mul(x, x) a = Mul(x, s) " + CUBIC, "Gelu"),
    (
        "a = Mul(x, slope) b = Mul(x, cubic) c = Mul(b, x) e = Add(c, one) d = Mul(a, e) "
        + TANH_GATE,
        "Gelu",
    ),
    ("a = Sigmoid(x) y = Mul(x, a)", "Silu"),
    (RAMP + "c = Mul(x, b) y = Div(c, six)", "HardSwish"),
    (RAMP + "c = Mul(b, sixth) y = Mul(c, x)", "HardSwish"),
    ("a = HardSigmoid<alpha = 0.16666667>(x) y = Mul(x, a)", "HardSwish"),
    ("a = HardSigmoid(x) y = Mul(x, a)", "Elementwise"),
]

CENTRE = "m = ReduceMean<axes = [-1]>(x) d = Sub(x, m) "
VARIANCE = "v = ReduceMean<axes = [-1]>(s) e = Add(v, tiny) "
ROOT = CENTRE + "s = Pow(d, two) " + VARIANCE + "r = Sqrt(e) "
INVERSE = CENTRE + "s = Mul(d, d) " + VARIANCE + "r = Sqrt(e) i = Reciprocal(r) "
NORM = ROOT + "q = Div(d, r) g = Mul(q, gain) y = Add(g, bias)"
GROUPS = "a = Reshape(x, as_groups) b = InstanceNormalization(a, pair, twin) "
NORMS = [
    (NORM, "LayerNormalization"),
    (
        NORM.replace("[-1]", "[1]").replace("gain", "plane").replace("bias", "shift"),
        "LayerNormalization",
    ),
    (NORM.replace("ReduceMean<axes = [-1]>", "GlobalAveragePool"), "LayerNormalization"),
    (ROOT + "y = Div(d, r)", "LayerNormalization"),
    (ROOT + "q = Div(d, r) y = Add(q, z)", "LayerNormalization Add"),
    (INVERSE + "q = Mul(i, d) y = Mul(gain, q)", "LayerNormalization"),
    (
        INVERSE + "f = Mul(i, gain) a = Mul(x, f) b = Mul(m, f) c = Sub(bias, b) y = Add(a, c)",
        "LayerNormalization",
    ),
    (
        "c = Cast<to = 1>(x) s = Pow(c, two) " + VARIANCE + "r = Sqrt(e) i = Div(one, r) "
        "q = Mul(x, i) k = Cast<to = 1>(q) y = Mul(gain, k)",
        "RMSNormalization",
    ),
    ("s = Mul(x, x) " + VARIANCE + "i = Pow(e, minus_half) y = Mul(x, i)", "RMSNormalization"),
    (
        GROUPS + "s = Shape(x) c = Reshape(b, s) d = Mul(c, plane) y = Add(d, shift)",
        "Shape GroupNormalization",
    ),
    (GROUPS + "y = Reshape(b, as_heads)", "GroupNormalization"),
]


@pytest.mark.parametrize(("text", "steps"), ACTIVATIONS + NORMS, ids=lambda text: text[-20:])
def test_a_pattern_fuses_and_its_near_misses_stay_right(text, steps, tmp_path):
    check_pattern(tmp_path, text, steps)


@pytest.mark.parametrize("form", ["none", "tanh"])
def test_gelu_gives_no_subnormal_numbers(form, tmp_path):
    x = f32(np.linspace(-20, -8, 1000))
    np.save(tmp_path / "x.npy", x)
    model = save_model(make_model([node("Gelu", approximate=form)], ["x"]), tmp_path / "model.onnx")
    tenon("run", model, "--input", tmp_path / "x.npy", "--output", tmp_path)
    y = np.load(tmp_path / "y.npy")
    assert ((y == 0) | (y < -np.finfo(np.float32).tiny)).all()
    assert (y[x < -9] == 0).all()
