"""Models in f16 and bf16 fuse as those in f32 do, with no fallback copy."""

import re

import ml_dtypes
import numpy as np
import pytest
from cli.patterns import steps_of, write
from cli.program import assert_all_pass, tenon

SCORES = "a = MatMul(x, z) b = Div(a, two) "
WEIGHING = "p = Softmax(c) y = MatMul(p, z)"
PATTERNS = [
    ("a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)", "Gelu"),
    (
        "a = Pow(x, three) b = Mul(a, cubic) c = Add(x, b) d = Mul(c, slope) t = Tanh(d) "
        "g = Add(t, one) h = Mul(x, half) y = Mul(h, g)",
        "Gelu",
    ),
    ("a = Add(x, three) b = Clip(a, zero, six) c = Mul(b, sixth) y = Mul(c, x)", "HardSwish"),
    (
        "m = ReduceMean<axes = [-1]>(x) d = Sub(x, m) s = Pow(d, two) "
        "v = ReduceMean<axes = [-1]>(s) e = Add(v, tiny) r = Sqrt(e) q = Div(d, r) "
        "g = Mul(q, gain) y = Add(g, bias)",
        "LayerNormalization",
    ),
    (SCORES + "c = Add(b, mask) " + WEIGHING, "Attention"),
    (SCORES + "c = Where(seen, b, low) " + WEIGHING, "Attention"),
    ("a = MatMul(x, w) b = Add(a, bias) c = Add(b, z) y = Tanh(c)", "MatMul+Add+Add+Tanh"),
    ("a = MatMul(x, z) b = Add(a, wider) y = Relu(b)", "MatMul+Add+Relu"),
    ("a = Conv(x, filter, beta) b = Add(a, z) y = Relu(b)", "Conv+Add+Relu"),
    ("a = Conv<group = 4>(x, depthwise, beta) y = HardSwish(a)", "Conv+HardSwish"),
    ("a = ConvTranspose<strides = [2, 2]>(x, window) y = LeakyRelu(a)", "ConvTranspose+LeakyRelu"),
]


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(("text", "step"), PATTERNS, ids=[step for _, step in PATTERNS])
def test_a_pattern_fuses_in_halves(text, step, half, tmp_path):
    between = []
    if half == np.float16:
        # It computes in f32, between Casts of its inputs and outputs that could join a chain.
        between = ["Cast", "Softmax"]
        text = re.sub(r"\b([xy])\b", r"inner_\1", text)
        text = f"inner_x = Softmax(x) {text} y = Softmax(inner_y)"
    steps = steps_of(write(tmp_path, text, half=half))
    assert [name for name in steps if name not in between] == [step]
    tenon("verify", tmp_path, "--fallback", "forbid")


def test_a_number_that_a_half_tells_apart_is_not_gelus(tmp_path):
    text = "a = Mul(x, slope) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)"
    assert steps_of(write(tmp_path, text, half=ml_dtypes.bfloat16)) == ["Elementwise"]
    assert_all_pass(tmp_path)
