"""Quantized graphs, which run on their bytes. With scales that are powers of two they are exact."""

import re

import numpy as np
import onnx
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model, write_data_set
from cli.patterns import steps_of
from cli.program import assert_all_pass, refusal, tenon, tenon_json
from onnx.reference import ReferenceEvaluator

INPUTS = {"x": (2, 4, 5, 5), "z": (2, 4, 5, 5), "rows": (7, 5)}
WEIGHTS = {"window": (4, 4, 3, 3), "filter": (4, 4, 1, 1), "single": (4, 1, 3, 3), "w": (5, 5)}
SAME = "pads = [1, 1, 1, 1]"
IMAGE = "xd = DQ(x, fine, at)"
FILTER = "fd = DQ<axis = 0>(filter, four, four_at)"
MATRICES = "rd = DQ(rows, fine, at) wd = DQ<axis = 1>(w, five, five_at)"
CONV = f"{IMAGE} {FILTER} a = Conv(xd, fd)"
DYNAMIC = "q, s, p = DynamicQuantizeLinear(real) k = Mul(s, five)"
PATTERNS = [
    (
        f"{IMAGE} wd = DQ<axis = 0>(window, four, four_at) b = DQ<axis = 0>(sums, four) "
        f"a = Conv<{SAME}>(xd, wd, b) r = Relu(a) y = Q(r, coarse, low)",
        "ConvInteger+Relu+Q",
    ),
    (
        f"{IMAGE} wd = DQ(single, fine) a = Conv<group = 4, {SAME}>(xd, wd, gains) "
        "r = Clip(a, zero, six) y = Q(r, coarse, at)",
        "ConvInteger+Clip+Q",
    ),
    (
        f"{CONV} b = Q(a, coarse, low) c = DQ(b, coarse, low) d = Add(xd, c) r = Relu(d) "
        "y = Q(r, wide, at)",
        "ConvInteger+Q+DQ+Add+Relu+Q",
    ),
    (
        f"{CONV} zd = DQ(z, fine, low) e = Conv(zd, fd) b = Q(a, coarse, low) f = Q(e, coarse, at) "
        "c = DQ(b, coarse, low) g = DQ(f, coarse, at) d = Add(c, g) y = Q(d, wide, at)",
        "ConvInteger+Q ConvInteger+Q+DQ+Add+Q",
    ),
    (
        f"{CONV} b = Q(a, coarse, low) c = DQ(b, coarse, low) r = Relu(c) y = Q(r, wide, at)",
        "ConvInteger+Q+DQ+Relu+Q",
    ),
    (f"{CONV} b = Add(a, real) y = Relu(b)", "ConvInteger+Add+Relu"),
    (f"{IMAGE} fd = DQ<axis = 1>(filter, four) y = Conv(xd, fd)", "DQ Conv"),
    (f"{MATRICES} a = MatMul(rd, wd) y = Q(a, coarse)", "MatMulInteger+Q"),
    (f"{MATRICES} a = MatMul(rd, wd) b = Add(a, bias) y = Relu(b)", "MatMulInteger+Add+Relu"),
    (f"{IMAGE} zd = DQ(z, fine, low) a = MatMul(xd, zd) y = Q(a, wide, at)", "MatMulInteger+Q"),
    (
        "rd = DQ(rows, fine, at) wd = DQ<axis = 0>(w, five, five_at) "
        "a = Gemm<transB = 1, alpha = 2.0, beta = 0.5>(rd, wd, bias) y = Q(a, coarse, at)",
        "GemmInteger+Q",
    ),
    ("rd = DQ(rows, fine, at) y = Gemm<transA = 1>(rd, rd, square)", "GemmInteger"),
    (f"{IMAGE} a = MaxPool<kernel_shape = [3, 3], {SAME}>(xd) y = Q(a, fine, at)", "MaxPool"),
    (f"{IMAGE} a = Transpose(xd) y = Q(a, fine, at)", "Transpose"),
    (f"{IMAGE} a = Reshape(xd, flat) y = Q(a, fine, at)", "Reshape"),
    (f"{IMAGE} zd = DQ(z, fine, at) a = Concat<axis = 1>(xd, zd) y = Q(a, fine, at)", "Concat"),
    (f"{IMAGE} a = Q(xd, fine, at) y = Transpose(a)", "Transpose"),
    (f"{IMAGE} zd = DQ(z, fine, low) a = Mul(xd, zd) y = Q(a, coarse, low)", "Mul+Q"),
    (f"{IMAGE} zd = DQ(z, coarse, low) a = Add(xd, zd) y = Q(a, coarse, low)", "Add+Q"),
    (f"{IMAGE} zd = DQ(z, coarse, low) a = Add(xd, zd) y = Q(a, wide, at)", "Elementwise"),
    (f"{IMAGE} zd = DQ(z, fine, low) a = Sub(xd, zd) y = Q(a, coarse, at)", "Elementwise"),
    (f"{IMAGE} y = Q(xd, coarse, low)", "Lookup"),
    (
        f"{IMAGE} a = Clip(xd, zero, six) b = Q(a, coarse, low) c = DQ(b, coarse, low) "
        "d = Mul(xd, c) e = Add(d, six) y = Q(e, wide)",
        "Lookup",
    ),
    (f"{IMAGE} a = PRelu(xd, slope) y = Q(a, coarse, at)", "Lookup"),
    (f"{IMAGE} a = Add(xd, plane) y = Q(a, coarse, at)", "Elementwise"),
    (
        "t = Transpose(x) a = DQ(t, fine, at) b = Relu(a) y = Q(b, fine, low)",
        "Transpose Lookup",
    ),
    (
        f"{DYNAMIC} a = MatMulInteger(q, w, p, five_at) b = Cast<to = 1>(a) c = Mul(b, k) "
        "d = Add(bias, c) e = Add(d, real) y = Relu(e)",
        "DynamicQ Mul MatMulInteger+Cast+Mul+Add+Add+Relu",
    ),
    (
        f"{DYNAMIC} a = MatMulInteger(q, w, p) b = Cast<to = 1>(a) c = Mul(k, b) "
        "d = MatMulInteger(q, x, p, at) e = Cast<to = 1>(d) f = Mul(e, s) "
        "y = Concat<axis = 0>(c, f)",
        "DynamicQ Mul MatMulInteger+Cast+Mul MatMulInteger+Cast+Mul Concat",
    ),
    (
        f"a = ConvInteger<{SAME}>(x, window, at) b = Cast<to = 1>(a) c = Mul(b, fine) "
        "y = Add(c, plane)",
        "ConvInteger+Cast+Mul+Add",
    ),
    (
        "a = MatMulInteger(x, five_at, at) b = Cast<to = 1>(a) y = Mul(b, five)",
        "MatMulInteger+Cast+Mul",
    ),
]
# Changes that a pass must notice.
MISSES = [
    (r"\b(fine|coarse)\b", "wide"),
    (r"\bat\b", "low"),
    (r"\bAdd\b", "Sub"),
    (r"\bRelu\b", "Neg"),
    (r"axis = 0", "axis = 1"),
    (r"\b(bias|plane|k)\b(?! =)", "square"),
    (r"\b(fine|coarse|wide)\b", "given"),
]


def draw_bytes(random, shape, dtype):
    limits = np.iinfo(dtype)
    return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def values_for(text, dtype, scale=1.0):
    """The inputs and the constants that the text names. `dtype` is that of the activations."""
    random = np.random.default_rng(len(text))
    feed = {name: draw_bytes(random, shape, dtype) for name, shape in INPUTS.items()}
    # Its range is 255 steps of a quarter.
    feed["real"] = f32(random.integers(-100, 155, INPUTS["x"]) / 4)
    feed["real"][0, 0, 0, :2] = -25, 38.75
    feed["given"] = f32(2**-5)
    constants = {name: draw_bytes(random, shape, np.int8) for name, shape in WEIGHTS.items()}
    lowest = np.iinfo(dtype).min
    constants |= {
        "fine": f32(2**-6 * scale),
        "coarse": f32(2**-4 * scale**3),
        "wide": f32(2**-3 / scale),
        "at": dtype(lowest + 117),
        "low": dtype(lowest + 30),
        "four": f32(2.0 ** np.array([-7, -8, -9, -7]) * scale),
        "five": f32(2.0 ** np.array([-7, -8, -9, -7, -6]) * scale),
        "four_at": np.int8([0, 3, -7, 1]),
        "five_at": np.int8([0, 3, -7, 1, 9]),
        "sums": np.int32([90, -200, 0, 7]),
        "gains": f32([1, -0.5, 2, 0]),
        "bias": f32([1, -0.5, 2, 0, 3]),
        "plane": f32([1, 2, 3, 4]).reshape(4, 1, 1),
        "square": f32(np.arange(25).reshape(5, 5) / 4),
        "slope": f32([[[0.25]]]),
        "zero": f32(0),
        "six": f32(6),
        "flat": i64([-1, 10]),
    }
    words = set(re.findall(r"\w+", text))
    return [
        {name: np.asarray(group[name]) for name in group if name in words}
        for group in (feed, constants)
    ]


def spelt_out(text):
    return re.sub(r"Q\b", "QuantizeLinear", re.sub(r"\bDQ\b", "DequantizeLinear", text))


def write(folder, text, dtype, outputs=("y",), scale=1.0):
    """Writes a test folder. Gives the model, and the results of the reference."""
    feed, constants = values_for(text, dtype, scale)
    nodes = onnx.parser.parse_graph(f"g() => () {{ {spelt_out(text)} }}").node
    inputs = [declare(name, array.dtype, array.shape) for name, array in feed.items()]
    model = make_model(nodes, inputs, outputs, constants)
    expected = ReferenceEvaluator(model).run(None, feed)
    for number in range(2):
        write_data_set(folder / f"test_data_set_{number}", feed.values(), expected)
    return save_model(model, folder / "model.onnx"), expected


@pytest.mark.parametrize(("text", "steps"), PATTERNS, ids=lambda text: text[-20:])
def test_a_pattern_fuses_and_its_near_misses_stay_right(text, steps, tmp_path):
    for dtype in (np.uint8, np.int8):
        model, _ = write(tmp_path / dtype.__name__, text, dtype)
        assert steps_of(model) == spelt_out(steps).split()
    for name in re.findall(r"(\w+) = [A-Z]", text)[:-1]:
        write(tmp_path / f"gives_{name}", text, np.int8, ("y", name))
    for kind, (pattern, replacement) in enumerate(MISSES):
        for match in re.finditer(pattern, text):
            changed = text[: match.start()] + replacement + text[match.end() :]
            try:
                write(tmp_path / f"miss_{kind}_{match.start()}", changed, np.uint8)
            except (IndexError, TypeError, ValueError):
                continue  # Its shapes no longer fit.
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("text", [text for text, steps in PATTERNS if steps.endswith("+Q")])
def test_with_any_scales_a_fused_result_is_within_one_step(text, tmp_path):
    model, (expected,) = write(tmp_path, text, np.int8, scale=0.83)
    tenon("run", model, "--input", tmp_path / "test_data_set_0", "--output", tmp_path / "out")
    assert len(np.unique(expected)) > 8
    assert np.abs(np.load(tmp_path / "out" / "y.npy").astype(int) - expected).max() <= 1


@pytest.mark.parametrize("terms", ["a,coarse,low,z,fine,at", "z,fine,at,a,coarse,low"])
def test_a_quantized_convolution_takes_the_sum_after_it(terms, tmp_path):
    text = "a = QLinearConv(x, fine, at, filter, four, four_at, coarse, low, sums)"
    _, (bytes_,) = write(tmp_path / "alone", text, np.uint8, ("a",))
    feed, constants = values_for(text, np.uint8)
    feed["z"] = feed["x"][:, ::-1].copy()
    constants["wide"] = f32(2**-3)
    real = (f32(bytes_) - 30) / 16 + (f32(feed["z"]) - 117) / 64
    total = np.clip(np.rint(real * 8 + 117), 0, 255)
    rectified = np.rint(np.where(total < 117, 0.5, 1) * (total - 117)) + 117
    nodes = [
        *onnx.parser.parse_graph(f"g() => () {{ {text} }}").node,
        node("QLinearAdd", f"{terms},wide,at", "b", domain="com.microsoft"),
        node("QLinearLeakyRelu", "b,wide,at,wide,at", alpha=0.5, domain="com.microsoft"),
    ]
    inputs = [declare(name, array.dtype, array.shape) for name, array in feed.items()]
    results = {"y": np.uint8(rectified), "b": np.uint8(total), "a": bytes_}
    for outputs in ("yb", "ya"):
        folder = tmp_path / outputs
        write_data_set(folder / "test_data_set_0", feed.values(), map(results.get, outputs))
        model = make_model(nodes, inputs, outputs, constants)
        model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
        save_model(model, folder / "model.onnx")
    assert steps_of(tmp_path / "yb" / "model.onnx") == ["QLinearConv+QLinearAdd", "Lookup"]
    assert_all_pass(tmp_path)


def test_sums_that_could_wrap_stay_in_floats(tmp_path):
    row = np.full((1, 40_000), 255, np.uint8)
    nodes = [
        node("DequantizeLinear", "x,one", "a"),
        node("DequantizeLinear", "w,one", "b"),
        node("MatMul", "a,b"),
    ]
    inputs = [declare("x", np.uint8, row.shape)]
    write_data_set(tmp_path / "test_data_set_0", [row], [f32([[255 * 255 * 40_000]])])
    model = make_model(nodes, inputs, constants={"w": row.T, "one": f32(1)})
    save_model(model, tmp_path / "model.onnx")
    assert_all_pass(tmp_path)


def save_one_node(folder, op, inputs, expected=(), given=1, **attributes):
    """The first `given` inputs are given at run time. None omits one."""
    named = {f"x{at}": np.asarray(value) for at, value in enumerate(inputs) if value is not None}
    names = ",".join(f"x{at}" if f"x{at}" in named else "" for at in range(len(inputs)))
    fed = dict(list(named.items())[:given])
    for number in range(2):
        write_data_set(folder / f"test_data_set_{number}", fed.values(), expected)
    model = make_model(
        [node(op, names, **attributes)],
        [declare(name, array.dtype, array.shape) for name, array in fed.items()],
        constants={name: array for name, array in named.items() if name not in fed},
    )
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return save_model(model, folder / "model.onnx")


def test_the_products_of_com_microsoft(tmp_path):
    random = np.random.default_rng(1)
    a, b = draw_bytes(random, (3, 9), np.uint8), draw_bytes(random, (9, 5), np.int8)
    scales, zeros, bias = f32(2.0 ** -np.arange(3, 8)), b[0], f32(np.arange(5))
    addend = np.int32(random.integers(-999, 999, (3, 5)))
    a[0, :2] = 0, 255
    quarter, at = f32(0.25), np.uint8(100)
    sums = (np.int32(a) - 100) @ (np.int32(b) - zeros)
    real = f32(sums * scales / 4)
    steps = np.int8(np.clip(np.rint((sums + addend[0]) * scales / 4 / 8) - 3, -128, 127))
    gemm = [a, quarter, at, b, scales, zeros]
    transposed = [a.T, quarter, at, b.T, scales, zeros]
    cases = [
        ("DynamicQuantizeMatMul", [(f32(a) - 100) / 4, b, scales, zeros, bias], real + bias, {}),
        ("MatMulIntegerToFloat", [a, b, quarter, scales, at, zeros, bias], real + bias, {}),
        ("MatMulIntegerToFloat", [a[None], b, quarter, quarter], (f32(a) @ b)[None] / 16, {}),
        (
            "MatMulIntegerToFloat",
            [a, b, np.float16(quarter), np.float16(scales), at, zeros],
            np.float16(real),
            {},
        ),
        ("QGemm", [*gemm, addend], f32((sums + addend) * scales / 2), {"alpha": 2.0}),
        ("QGemm", [*transposed, addend[0], f32(8), np.int8(-3)], steps, {"transA": 1, "transB": 1}),
    ]
    for number, (op, inputs, expected, attributes) in enumerate(cases):
        for given in (1, len(inputs)):
            folder = tmp_path / f"{number}_{given}"
            save_one_node(
                folder, op, inputs, [expected], given, domain="com.microsoft", **attributes
            )
    assert_all_pass(tmp_path)


MATRIX, ONE, NONE = np.ones((3, 3), np.uint8), f32(1), np.uint8(0)


@pytest.mark.parametrize(
    ("op", "inputs", "words"),
    [
        ("DynamicQuantizeMatMul", [f32(MATRIX), MATRIX, f32([1, 2])], "a scale or zero point"),
        ("MatMulIntegerToFloat", [MATRIX, MATRIX, ONE, ONE, None, None, f32([1])], "bias"),
        ("MatMulIntegerToFloat", [MATRIX, MATRIX[:2], ONE, ONE], "inner sizes differ"),
        ("QGemm", [MATRIX, ONE, NONE, MATRIX, ONE, NONE, None, ONE], "y_zero_point"),
        ("QGemm", [MATRIX[None], ONE, NONE, MATRIX, ONE, NONE], "must be matrices"),
        ("QGemm", [MATRIX, ONE, NONE, MATRIX, ONE, NONE, np.int32([1, 2])], "the addend"),
    ],
)
def test_a_bad_operand_is_named(op, inputs, words, tmp_path):
    model = save_one_node(tmp_path, op, inputs, domain="com.microsoft")
    assert words in refusal("run", model, "--input", tmp_path / "test_data_set_0")


def test_a_convolution_of_bytes_takes_no_copy(tmp_path):
    image = np.ones((1, 2, 3, 3), np.uint8)
    model = save_one_node(tmp_path, "ConvInteger", [image, image], [np.int32([[[[18]]]])])
    assert [entry["support"] for entry in tenon_json("check", model)["nodes"]] == ["native"]
    tenon("verify", tmp_path, "--fallback", "forbid")
