"""Each fusion happens where it should, never on a near miss, and changes results by rounding."""

import json
import re

import numpy as np
import onnx
import pytest
from cli.models import declare, f32, make_model, node, save_model, write_data_set
from cli.program import assert_all_pass, tenon, tenon_json
from onnx.reference import ReferenceEvaluator

NUMBERS = {
    "half": 0.5,
    "one": 1,
    "two": 2,
    "three": 3,
    "root": 2**0.5,
    "inverse": 2**-0.5,
    "tiny": 1e-5,
    "cubic": 0.044715,
    "slope": (2 / np.pi) ** 0.5,
    "six": 6,
    "zero": 0,
}
SHAPES = {
    "x": (2, 3, 5, 5),
    "z": (2, 3, 5, 5),
    "mask": (2, 1, 1, 5),
    "wider": (4, 1, 1, 1, 5),
    "rows": (4, 5),
}
WEIGHTS = {"w": (5, 5), "gain": (5,), "bias": (5,), "filter": (3, 3, 1, 1)}

GATE = "a = Div(x, root) b = Erf(a) c = Add(b, one) "
NORM = (
    "m = ReduceMean<axes = [-1]>(x) d = Sub(x, m) s = Pow(d, two) v = ReduceMean<axes = [-1]>(s) "
    "e = Add(v, tiny) r = Sqrt(e) q = Div(d, r) g = Mul(q, gain) y = Add(g, bias)"
)
SCORES = (
    "a = MatMul(x, z) b = Div(a, root) c = Add(b, mask) p = Softmax<axis = 3>(c) y = MatMul(p, z)"
)

# A graph, and the one step that it becomes.
PATTERNS = [
    (GATE + "d = Mul(x, c) y = Mul(d, half)", "Gelu"),
    (GATE + "d = Mul(half, x) y = Mul(c, d)", "Gelu"),
    ("a = Mul(inverse, x) b = Erf(a) c = Add(one, b) d = Mul(half, c) y = Mul(x, d)", "Gelu"),
    (
        "a = Pow(x, three) b = Mul(a, cubic) c = Add(x, b) d = Mul(c, slope) t = Tanh(d) "
        "g = Add(t, one) "
        "h = Mul(x, half) y = Mul(h, g)",
        "Gelu",
    ),
    ("a = Sigmoid(x) y = Mul(x, a)", "Silu"),
    (NORM, "LayerNormalization"),
    (NORM.replace("bias", "wider"), "LayerNormalization"),
    (SCORES, "Attention"),
    (SCORES.replace("mask", "wider").replace("axis = 3", "axis = -1"), "Attention"),
    ("a = MatMul(x, w) p = Softmax(a) y = MatMul(p, z)", "Attention"),
    ("a = MatMul(x, w) b = Add(bias, a) c = Add(b, z) y = Relu(c)", "MatMul+Add+Add+Relu"),
    (
        "a = MatMul(x, z) b = Add(a, mask) c = Add(b, z) y = Clip(c, zero, one)",
        "MatMul+Add+Add+Clip",
    ),
    ("a = MatMul(x, w) b = Add(a, wider) y = Relu(b)", "MatMul+Add+Relu"),
    ("a = Gemm<beta = 2.0>(rows, w, gain) b = Add(a, rows) y = Relu(b)", "Gemm+Add+Relu"),
    ("a = Gemm<alpha = 2.0>(rows, w) b = Add(a, bias) y = Relu(b)", "Gemm+Add+Relu"),
    ("a = Conv(x, filter) b = Add(z, a) y = Clip(b, zero, six)", "Conv+Add+Clip"),
]
# Changes that keep a graph valid.
MISSES = [
    (r"\b(half|one|two|three|root|inverse|cubic|slope)\b", "six"),
    (r"\bx\b", "z"),
    (r"\b(Div|Sub|Pow)\((\w+), (\w+)\)", r"\1(\3, \2)"),
    (r"\bAdd\b", "Sub"),
    (r"\[-1\]", "[-2]"),
    (r"axis = 3", "axis = 2"),
    (r"\bzero\b", "tiny"),
]


def write(folder, text, outputs=("y",), poison=None):
    random = np.random.default_rng(len(text))
    feed = {name: f32(random.uniform(-2, 2, shape)) for name, shape in SHAPES.items()}
    if poison:
        feed[poison[0]][0] = poison[1]
    constants = {name: f32(number) for name, number in NUMBERS.items()}
    constants |= {name: f32(random.uniform(-1, 1, shape)) for name, shape in WEIGHTS.items()}
    nodes = onnx.parser.parse_graph(f"g() => () {{ {text} }}").node
    inputs = [declare(name, shape=shape) for name, shape in SHAPES.items()]
    model = make_model(nodes, inputs, outputs, constants, opset=13)
    with np.errstate(all="ignore"):
        expected = [f32(result) for result in ReferenceEvaluator(model).run(None, feed)]
    for number in range(2):
        write_data_set(folder / f"test_data_set_{number}", feed.values(), expected)
    (folder / "data.json").write_text(json.dumps({"rtol": 1e-4, "atol": 1e-5}))
    return save_model(model, folder / "model.onnx")


def steps_of(model, *flags):
    return [step["op"] for step in tenon_json("check", model, "--plan", *flags)["steps"]]


@pytest.mark.parametrize(("text", "fused"), PATTERNS, ids=[fused for _, fused in PATTERNS])
def test_a_pattern_fuses_and_its_near_misses_stay_right(text, fused, tmp_path):
    model = write(tmp_path / "whole", text)
    assert steps_of(model) == [fused]
    between = re.findall(r"(\w+) = [A-Z]", text)[:-1]
    assert len(steps_of(model, "--no-optimize")) == len(between) + 1
    for name in between:
        assert len(steps_of(write(tmp_path / f"gives_{name}", text, ("y", name)))) > 1
    for kind, (pattern, replacement) in enumerate(MISSES):
        for match in re.finditer(pattern, text):
            changed = text[: match.start()] + match.expand(replacement) + text[match.end() :]
            write(tmp_path / f"miss_{kind}_{match.start()}", changed)
    write(tmp_path / "nan", text, poison=("x", np.nan))
    write(tmp_path / "blind", text, poison=("mask", -np.inf))
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("form", ["none", "tanh"])
def test_gelu_gives_no_subnormal_numbers(form, tmp_path):
    x = f32(np.linspace(-20, -8, 1000))
    np.save(tmp_path / "x.npy", x)
    model = save_model(make_model([node("Gelu", approximate=form)], ["x"]), tmp_path / "model.onnx")
    tenon("run", model, "--input", tmp_path / "x.npy", "--output", tmp_path)
    y = np.load(tmp_path / "y.npy")
    assert ((y == 0) | (y < -np.finfo(np.float32).tiny)).all()
    assert (y[x < -9] == 0).all()
