"""What old exporters wrote against the specification, and ONNX Runtime runs."""

import numpy as np
import pytest
from cli.models import f32, i64

IMAGE = f32(np.linspace(-2, 2, 60).reshape(1, 2, 5, 6))


def test_the_domain_of_onnx_runtime_needs_no_import(model):
    case = model("g (float[2] x) => (y) { y = com.microsoft.QuickGelu <alpha = 0.0> (x) }")
    case.gives(([f32([2, 4])], [f32([1, 2])]))
    other = model("g (float[2] x) => (y) { y = ai.onnx.ml.Binarizer (x) }")
    assert "does not import ai.onnx.ml" in other.load_refusal()


def test_an_initializer_may_be_repeated(model):
    text = """g (float[2] x) => (y, s) <float[2] w = {1, 2}, float[2] w = {1, 2},
        string[1] t = {"a"}, string[1] t = {"a"}> { y = Add (x, w) s = Identity (t) }"""
    model(text).gives(([f32([1, 1])], [f32([2, 3]), np.array(["a"], object)]))


@pytest.mark.parametrize(
    "other", ["float[2] w = {0, 3}", "float[1, 2] w = {0, 0}", "int32[2] w = {0, 0}"]
)
def test_two_initializers_of_one_name_may_not_differ(model, other):
    case = model(f"g (float[2] x) => (y) <float[2] w = {{0, 0}}, {other}> {{ y = Add (x, w) }}")
    assert 'two initializers that differ are named "w"' in case.load_refusal()


def test_concat_passes_over_an_operand_that_adds_nothing(model):
    text = """g (float[n, 5] a, float[m, k] b) => (y, s) {
        y = Concat <axis = 0> (a, b) s = Shape <start = 1> (y) }"""
    empty, rows, wide = f32(np.ones((0, 5))), f32(np.ones((2, 3))), f32(np.ones((2, 5)))
    model(text).gives(
        ([empty, rows], [rows, i64([3])]),
        ([wide, rows[:0]], [wide, i64([5])]),
        ([empty, rows[:0]], [empty, i64([5])]),
    )
    assert "[2, 3]" in model(text).run_refusal(wide, rows)


@pytest.mark.parametrize(
    ("shapes", "inferred"),
    [(["0, 5", "2, 3"], "2, 3"), (["2, 3", "0, 5"], "2, 3"), (["0, 5", "0, 3"], "0, 5")],
)
def test_the_inferred_shape_of_such_a_concat(model, shapes, inferred):
    inputs = f"float[{shapes[0]}] a, float[{shapes[1]}] b"
    case = model(f"g ({inputs}) => (y) {{ y = Concat <axis = 0> (a, b) }}")
    assert case.inferred()["y"] == f"f32[{inferred}]"
    assert not case.report()["warnings"]


@pytest.mark.parametrize(
    ("call", "opset"), [("Squeeze (x, none)", 13), ("Squeeze <axes: ints = []> (x)", 11)]
)
def test_squeeze_takes_no_axes_for_all(model, call, opset):
    case = model(f"g (float[1, 2, 1] x) => (y) <int64[0] none = {{}}> {{ y = {call} }}", opset)
    case.gives(([f32([[[1], [2]]])], [f32([1, 2])]))
    assert case.inferred()["y"] == "f32[2]"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("Affine <alpha = 2.0, beta = 3.0>", 2 * IMAGE + 3),
        ("Scale <scale = 2.0>", 2 * IMAGE),
        ("ScaledTanh <alpha = 2.0, beta = 3.0>", 2 * np.tanh(3 * IMAGE)),
        ("ParametricSoftplus <alpha = 2.0, beta = 3.0>", 2 * np.log1p(np.exp(3 * IMAGE))),
        ("ImageScaler <scale = 2.0, bias = [1.0, 5.0]>", 2 * IMAGE + f32([[[1]], [[5]]])),
        ("Crop <border = [1, 2, 3, 0]>", IMAGE[..., 2:, 1:3]),
        ("Crop <border = [1, 2, 0, 0], scale = [2, 4]>", IMAGE[..., 2:4, 1:5]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_experimental_operators(model, call, expected):
    case = model(f"g (float[1, 2, 5, 6] x) => (y) {{ y = {call} (x) }}", 8)
    case.gives(([IMAGE], [expected]))
    assert case.inferred()["y"] == f"f32{list(expected.shape)}"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ImageScaler <bias = [1.0]>", "it has 1 biases"),
        ("ScaledTanh <alpha = 2.0>", "beta is missing"),
        ("Crop <border = [1, 2]>", "border must hold 4 sizes"),
        ("Crop <border = [4, 0, 3, 0]>", "needs a size of 7 along axis 3"),
        ("Crop <border = [0, 2, 0, 0], scale = [4, 1]>", "needs a size of 6 along axis 2"),
    ],
)
def test_bad_experimental_operators(model, call, message):
    case = model(f"g (float[1, 2, 5, 6] x) => (y) {{ y = {call} (x) }}", 8)
    assert message in case.run_refusal(IMAGE)


@pytest.mark.parametrize(
    "op", ["com.microsoft.nchwc.Conv", "com.ms.internal.nhwc.Conv", "com.microsoft.NhwcMaxPool"]
)
def test_a_layout_for_one_machine_names_the_cure(model, op):
    report = model(f"g (float[2] x) => (y) {{ y = {op} (x) }}").report(status=3)
    assert "ORT_ENABLE_EXTENDED" in str(report["blockers"])
