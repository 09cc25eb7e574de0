"""SessionOptions.values, and check_finite."""

import re

import numpy as np
import onnx
import pytest
import tenon
from cli.models import f32
from python.graphs import model_of

INF = np.inf
X = f32([[1, -2], [3, 4]])
LOWEST = np.finfo(np.float32).min
LOOP = """y = Loop<body = body(int64 i, bool go, float[2, 2] s) => (bool on, float[2, 2] next) {
    on = Identity(go)
    next = %s
}>(count, , x)"""


def session_of(model, **options):
    return tenon.InferenceSession(model, tenon.SessionOptions(**options))


def with_function(calls):
    """Its body is not standard throughout, so several calls share it."""
    model = onnx.load_from_string(model_of(calls, {"x": X}))
    model.opset_import.add(domain="own", version=1)
    function = """<domain: "own", opset_import: ["": 18, "com.microsoft": 1]>
        Root(a) => (b) { inner = Sqrt(a)  b = com.microsoft.Gelu(inner) }"""
    model.functions.append(onnx.parser.parse_function(function))
    return model.SerializeToString()


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_values_that_the_passes_would_remove(dtype):
    text = """w = Neg(v)  product = MatMul(x, w)  same = Identity(product)
              sum = Add(same, b)  y = Relu(sum)  dead = Abs(x)"""
    x, v, b = X.astype(dtype), X.T.astype(dtype), np.array([1, 30], dtype)
    model = model_of(text, {"x": x}, {"v": v, "b": b})
    wanted = {"sum": x @ -v + b, "w": -v, "product": x @ -v, "same": x @ -v, "dead": abs(x)}
    wanted |= {"v": v, "b": b, "x": x}
    for names in [[name] for name in wanted] + [list(wanted)]:
        session = session_of(model, values=[*names, "y", names[0]])
        assert [output.name for output in session.get_outputs()] == ["y", *names]
        for _ in range(2):
            y, *values = session.run(None, {"x": x})
            np.testing.assert_array_equal(y, np.maximum(wanted["sum"], 0), strict=True)
            for name, value in zip(names, values, strict=True):
                np.testing.assert_array_equal(value, wanted[name], strict=True)


def test_an_inner_name_is_no_output_until_it_is_asked_for():
    model = model_of("hidden = Neg(x)  y = Abs(hidden)", {"x": X})
    with pytest.raises(tenon.InvalidArgument, match=r"no such output.*add it to `values`"):
        session_of(model).run(["hidden"], {"x": X})
    with pytest.raises(tenon.InvalidArgument, match=r'no such output.*did you mean "hidden"'):
        session_of(model).run(["hiden"], {"x": X})
    with pytest.raises(tenon.InvalidArgument, match=r'no such value; did you mean "hidden"'):
        session_of(model, values=["hiden"])
    [hidden] = session_of(model, values=["hidden"]).run(["hidden"], {"x": X})
    np.testing.assert_array_equal(hidden, -X)


def test_values_inside_subgraphs_and_functions():
    loop = model_of(LOOP % "Neg(s)", {"x": X}, {"count": 2})
    with pytest.raises(tenon.InvalidArgument, match=r'inside the body of node "y" \(Loop'):
        session_of(loop, values=["next"])
    with pytest.raises(tenon.InvalidArgument, match='"Root"; ask for an output of a call'):
        session_of(with_function("t = own.Root(x)  y = own.Root(t)"), values=["inner"])
    inlined = with_function("y = own.Root(x)")
    with pytest.raises(tenon.InvalidArgument, match='"Root"; did you mean "y/inner"'):
        session_of(inlined, values=["inner"])
    inner = session_of(inlined, values=["y/inner"]).run(None, {"x": X * X})[1]
    np.testing.assert_array_equal(inner, abs(X))


MASK = {"mask": f32([0, -INF])}
FAULTS = [
    (
        "a = Abs(x)  b = Sub(x, a)  c = Sqrt(b)  y = Relu(c)",
        {},
        'node "c" (Sqrt, opset 18): output "c" holds NaN at [0, 1] (1 of 4 elements); '
        "its inputs are finite",
    ),
    ("a = Relu(x)  b = Reciprocal(a)  y = Tanh(b)", {}, '"b" holds +inf at [0, 1]'),
    ("a = Add(x, mask)  b = Relu(x)  c = Log(b)  y = Add(a, c)", MASK, '"c" holds -inf at [0, 1]'),
    ("a = Sqrt(w)  y = Add(x, a)", {"w": f32(-1)}, 'node "a" (Sqrt'),
    ("y = MatMul(x, w)", {"w": f32([1, np.nan])}, 'initializer "w" holds NaN at [1]'),
    ("y = Add(x, w)", {"w": f32([1, INF])}, 'initializer "w" holds +inf at [1]'),
    (
        "t = Transpose(w)  y = MatMul(x, t)",
        {"w": f32([[1, -INF], [1, 1]])},
        'its input "t" is not finite: initializer "w" holds -inf at [0, 1]',
    ),
    ("a = Add(x, mask)  y = Softmax<axis = 0>(a)", MASK, 'node "y" (Softmax'),
    (
        "a = Add(w, mask)  b = Mul(x, s)  y = Add(a, b)",
        {"w": f32([-3e38, 0]), "s": f32(-5e37), **MASK},
        '"y" holds -inf at [0, 0] (2 of 4 elements)',
    ),
    ("a = Mul(x, w)  y = Cast<to = 10>(a)", {"w": f32(-3e4)}, 'node "y" (Cast'),
    (LOOP % "Exp(s)", {"count": 9}, 'node "y" (Loop, opset 18): node "next" (Exp'),
    (
        """y = If<then_branch = a() => (float[2, 2] root) { root = Sqrt(x) },
                  else_branch = b() => (float[2, 2] log) { log = Log(x) }>(truth)""",
        {"truth": False},
        'node "log" (Log',
    ),
]


@pytest.mark.parametrize("level", [0, 99])
@pytest.mark.parametrize(("text", "constants", "message"), FAULTS)
def test_the_first_fault_is_named(text, constants, message, level):
    model = model_of(text, {"x": X}, constants)
    with pytest.raises(tenon.InvalidArgument, match=re.escape(message)):
        session_of(model, check_finite=True, graph_optimization_level=level).run(None, {"x": X})


def test_a_fault_inside_a_shared_function():
    session = session_of(with_function("t = own.Root(x)  y = own.Root(t)"), check_finite=True)
    with pytest.raises(tenon.InvalidArgument, match=r'node "t" \(own.Root.*node "inner" \(Sqrt'):
        session.run(None, {"x": X})
    assert np.isfinite(session.run(None, {"x": abs(X)})).all()


@pytest.mark.parametrize(
    ("text", "constants"),
    [
        ("t = Transpose(mask)  a = Add(x, t)  s = Div(a, two)  y = Softmax(s)", MASK),
        ("y = Where(keep, x, low)", {"keep": [True, False], "low": f32(-INF)}),
        ("low = Neg(high)  y = Clip(x, low, high)", {"high": f32(INF)}),
        ("m = Log(ones)  a = Add(x, m)  y = LogSoftmax(a)", {"ones": f32([1, 0])}),
        ("a = Add(x, m)  b = Add(a, m)  y = Softmax(b)", {"m": f32([0, LOWEST])}),
        ("a = Add(x, m)  y = Cast<to = 10>(a)", {"m": f32([0, LOWEST])}),
        ("unread = Sqrt(x)  y = Neg(x)", {}),
        (LOOP % "Add(s, mask)", {"count": 3, **MASK}),
    ],
)
def test_a_healthy_model_passes(text, constants):
    model = model_of(text, {"x": X}, {"two": f32(2), **constants})
    checked = session_of(model, check_finite=True).run(None, {"x": X})
    np.testing.assert_allclose(checked, session_of(model).run(None, {"x": X}), rtol=1e-6)


def test_an_input_may_be_a_mask_but_no_more():
    feed = {"x": X, **MASK}
    attention = model_of("a = Add(x, mask)  y = Softmax(a)", feed)
    session = session_of(attention, check_finite=True, values=["a"])
    np.testing.assert_array_equal(session.run(None, feed)[0], [[1, 0], [1, 0]])
    for bad, kind in [(np.nan, "NaN"), (INF, r"\+inf")]:
        with pytest.raises(tenon.InvalidArgument, match=rf'^input "mask" holds {kind} at \[1\]'):
            session.run(None, {"x": X, "mask": f32([0, bad])})
    with pytest.raises(tenon.InvalidArgument, match=r'"mask" holds -inf.*reaches output "y"'):
        session_of(model_of("y = Add(x, mask)", feed), check_finite=True).run(None, feed)


def test_f16_overflows_where_it_does_without_the_check():
    feed = {"x": np.array([300], np.float16)}
    model = model_of("square = Mul(x, x)  y = Sqrt(square)", feed)
    assert session_of(model, check_finite=True).run(None, feed) == [300]
    with pytest.raises(tenon.InvalidArgument, match=r'node "square" \(Mul'):
        session_of(model, check_finite=True, graph_optimization_level=0).run(None, feed)
    with pytest.raises(tenon.InvalidArgument, match=r'node "y" \(Mul.*"y" holds \+inf'):
        session_of(model_of("a = Abs(x)  y = Mul(a, a)", feed), check_finite=True).run(None, feed)
