"""SessionOptions.precision: products that round their operands to bf16 or int8."""

import pickle

import numpy as np
import onnx
import pytest
import tenon
from python.graphs import model_of

# Of one product of normal numbers, relative to the length of each row of its result.
BOUNDS = {"bf16": 0.005, "int8": 0.016}
each_precision = pytest.mark.parametrize("precision", BOUNDS)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def lowered(model, precision):
    report = tenon.check(model, tenon.SessionOptions(precision=precision))
    return [(step.op, step.dtype) for step in report.lowered]


def is_offered(precision):
    return lowered(
        model_of("y = MatMul(x, w)", {"x": normal(1, 64)}, {"w": normal(64, 64)}), precision
    )


def run(model, feed, precision=None, threads=1):
    options = tenon.SessionOptions(precision=precision, intra_op_num_threads=threads)
    session = tenon.InferenceSession(model, options)
    first = session.run(None, feed)[0]
    np.testing.assert_array_equal(session.run(None, feed)[0], first)
    return first


def errors(found, exact, axis=-1):
    found, exact = found.astype(np.float64), exact.astype(np.float64)
    return np.linalg.norm(found - exact, axis=axis) / np.linalg.norm(exact, axis=axis)


def assert_rounds(model, feed, precision, axis=-1, slack=1):
    """The error shows that the operands were rounded, and is no more than that explains."""
    if not is_offered(precision):
        pytest.skip(f"this CPU gains nothing by {precision}")
    assert lowered(model, precision)
    found = run(model, feed, precision)
    assert found.dtype == np.float32
    error = errors(found, run(model, feed), axis)
    assert BOUNDS[precision] / 20 < error.max() < BOUNDS[precision] * slack
    for threads in (2, 5):
        np.testing.assert_array_equal(run(model, feed, precision, threads), found)


@each_precision
@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(1, 64, 64), (3, 5000, 70), (7, 129, 47), (50, 333, 200), (700, 1600, 65), (13, 33, 300)],
)
def test_matmul(precision, rows, depth, columns):
    feed = {"x": normal(rows, depth)}
    model = model_of("y = MatMul(x, w)", feed, {"w": normal(depth, columns)})
    assert_rounds(model, feed, precision)


@each_precision
@pytest.mark.parametrize(
    "text",
    [
        "p = MatMul(x, w) q = Add(p, b) r = Add(q, z) y = Relu(r)",
        "p = MatMul(x, w) q = Add(p, b) y = Tanh(q)",
        "p = MatMul(x, w) q = Mul(p, b) y = Add(q, b)",
        "y = Gemm <transB = 1, alpha = 0.5, beta = 2.0> (x, wt, b)",
        "y = Gemm <transA = 1> (xt, w, z)",
        "c = Constant <value = bool {1}> ()"
        " y = If <then_branch = a () => (p) { p = MatMul(x, w) },"
        " else_branch = e () => (q) { q = Neg(z) }> (c)",
    ],
)
def test_epilogues_and_subgraphs(precision, text):
    feed = {"x": normal(20, 200), "xt": normal(200, 20), "z": normal(20, 150)}
    constants = {"w": normal(200, 150) / 16, "wt": normal(150, 200) / 16, "b": normal(150)}
    assert_rounds(model_of(text, feed, constants), feed, precision)


@each_precision
@pytest.mark.parametrize(
    ("image", "kernel", "attributes"),
    [
        ((2, 64, 9, 11), (1, 1), "strides = [1, 1]"),
        ((3, 96, 9, 11), (1, 1), "strides = [2, 3]"),
        ((2, 64, 5, 5), (1, 1), "pads = [1, 0, 0, 2]"),
        ((2, 141, 7, 7), (3, 3), "pads = [1, 1, 1, 1]"),
        ((9, 300, 24, 23), (3, 2), "strides = [2, 2], dilations = [1, 2], pads = [0, 1, 2, 1]"),
        ((2, 80, 50), (3,), "strides = [2], pads = [1, 1]"),
        ((1, 33, 4, 5, 6), (2, 2, 2), "pads = [1, 0, 1, 0, 1, 0]"),
    ],
)
def test_convolution(precision, image, kernel, attributes):
    feed = {"x": np.maximum(normal(*image), 0)}
    constants = {"w": normal(72, image[1], *kernel), "b": normal(72)}
    model = model_of(f"y = Conv <{attributes}> (x, w, b)", feed, constants)
    assert_rounds(model, feed, precision, axis=1)


@each_precision
def test_rows_columns_and_blocks_have_scales_of_their_own(precision):
    x = normal(30, 256) * np.logspace(-15, 15, 30, dtype=np.float32)[:, None]
    w = normal(256, 64)
    x[:, :128] *= 1000
    w[:128] /= 1000
    assert_rounds(model_of("y = MatMul(x, w)", {"x": x}, {"w": w}), {"x": x}, precision)
    feed = {"x": normal(64, 256)}
    w = normal(256, 64) * np.logspace(-15, 15, 64, dtype=np.float32)
    assert_rounds(model_of("y = MatMul(x, w)", feed, {"w": w}), feed, precision, axis=0)


@each_precision
@pytest.mark.parametrize("value", [0, 1e-42, 1e30, np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    ("text", "shape", "weights"),
    [
        ("y = MatMul(x, w)", (3, 5, 200), (200, 64)),
        ("y = Conv <pads = [1, 1, 1, 1]> (x, w)", (3, 64, 5, 5), (64, 64, 3, 3)),
    ],
)
def test_a_sample_changes_only_its_own_result(precision, value, text, shape, weights):
    x = normal(*shape)
    model = model_of(text, {"x": x}, {"w": normal(*weights)})
    before = run(model, {"x": x}, precision)
    x[1] = 0
    x[1].flat[7] = value
    found, exact = run(model, {"x": x}, precision), run(model, {"x": x})
    np.testing.assert_array_equal(found[::2], before[::2])
    np.testing.assert_array_equal(np.isfinite(found), np.isfinite(exact))
    assert np.isnan(found[np.isnan(exact)]).all()
    assert not found[exact == 0].any()


@each_precision
@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_special_weight_changes_only_its_column(precision, value):
    feed, w = {"x": normal(4, 64)}, normal(64, 64)
    w[:, 3] = 0
    w[5, 3] = value
    found = run(model_of("y = MatMul(x, w)", feed, {"w": w}), feed, precision)
    assert errors(np.delete(found, 3, 1), feed["x"] @ np.delete(w, 3, 1)).max() < BOUNDS[precision]
    assert not (found[:, 3] if value == 0 else np.isfinite(found[:, 3])).any()


@each_precision
@pytest.mark.parametrize("shape", [(0, 64), (64,), (2, 0, 64)])
def test_vectors_and_empty_operands(precision, shape):
    feed, w = {"x": normal(*shape)}, normal(64, 64)
    found = run(model_of("y = MatMul(x, w)", feed, {"w": w}), feed, precision)
    np.testing.assert_allclose(found, feed["x"] @ w, atol=0.3, strict=True)


@each_precision
@pytest.mark.parametrize("shape", [(0, 64, 3, 3), (2, 64, 0, 3)])
def test_an_empty_image(precision, shape):
    feed = {"x": normal(*shape)}
    constants = {"w": normal(64, 64, 2, 2), "b": normal(64)}
    model = model_of("y = Conv <pads = [1, 1, 1, 1]> (x, w, b)", feed, constants)
    np.testing.assert_array_equal(run(model, feed, precision), run(model, feed), strict=True)


SPELLED_OUT = (
    "t = Transpose <perm = [0, 1, 3, 2]> (k) s = MatMul(q, t) u = Mul(s, scale) m = Add(u, mask)"
    " p = Softmax(m) y = MatMul(p, v)"
)


@pytest.mark.parametrize("text", [SPELLED_OUT, "y = Attention <is_causal = 1> (q, k, v)"])
@pytest.mark.parametrize(
    ("queries", "keys", "features", "width"),
    [(70, 70, 64, 64), (301, 601, 32, 75), (9, 33, 10, 40)],
)
def test_attention_takes_out_what_keys_share(text, queries, keys, features, width):
    feed = {
        "q": normal(1, 2, queries, features),
        "k": normal(2, 1, keys, features).reshape(1, 2, keys, features) + 100,
        "v": normal(1, 2, keys * width).reshape(1, 2, keys, width),
        "mask": np.where(np.arange(keys) % 5 == 4, -np.inf, 0).astype(np.float32),
    }
    model = model_of(text, feed, {"scale": np.float32(features**-0.5)}, opset=23)
    assert_rounds(model, feed, "bf16", slack=6)
    feed["q"][0, 0, 3, 1] = np.nan
    is_nan = np.isnan(run(model, feed, "int8"))
    assert is_nan[0, 0, 3].all()
    assert is_nan.sum() == width


def test_attention_with_a_select_mask():
    feed = {"q": normal(2, 40, 16), "k": normal(2, 16, 51), "v": normal(2, 51, 16)}
    feed["shown"] = np.arange(51) % 3 != 0
    feed["k"][:, :, 3] = np.nan
    text = (
        "s = MatMul(q, k) m = Where(shown, s, low) p = Softmax(m) z = Where(shown, p, zero)"
        " y = MatMul(z, v)"
    )
    model = model_of(text, feed, {"low": np.float32(3), "zero": np.float32(0)})
    assert_rounds(model, feed, "bf16", slack=8)


def test_the_values_of_attention_get_the_next_better_precision():
    feed = {"x": normal(1, 1, 40, 64), "mask": normal(40)}
    constants = {"a": normal(64, 64), "b": normal(64, 64) * 2, "c": normal(64, 64) * 3}
    text = "q = MatMul(x, a) k = MatMul(x, b) v = MatMul(x, c) " + SPELLED_OUT
    model = model_of(text, feed, constants | {"scale": np.float32(0.1)})
    expected = [("MatMul", tenon.i8)] * 2 if is_offered("int8") else []
    expected += [("MatMul", tenon.bf16), ("Attention", tenon.bf16)] if is_offered("bf16") else []
    assert lowered(model, "int8") == expected
    expected = ["MatMul", "MatMul", "Attention"] if is_offered("bf16") else []
    assert lowered(model, "bf16") == [(op, tenon.bf16) for op in expected]


@each_precision
@pytest.mark.parametrize(
    ("text", "x", "w"),
    [
        ("y = MatMul(x, w)", normal(9, 16), normal(16, 16)),
        ("y = MatMul(x, x)", normal(64, 64), normal(1)),
        ("y = MatMul(x, w)", normal(9, 64).astype(float), normal(64, 64).astype(float)),
        ("y = Conv(x, w)", normal(1, 3, 16, 16), normal(64, 3, 7, 7)),
        ("y = Conv <group = 512> (x, w)", normal(1, 512, 6, 6), normal(512, 1, 3, 3)),
    ],
)
def test_other_products_stay_exact(precision, text, x, w):
    model = model_of(text, {"x": x}, {"w": w})
    assert lowered(model, precision) == []
    np.testing.assert_array_equal(run(model, {"x": x}, precision), run(model, {"x": x}))


FEED = {"x": normal(8, 64)}
MODEL = model_of("y = MatMul(x, w)", FEED, {"w": normal(64, 64)})


@each_precision
def test_weights_that_a_run_overrides_are_used(precision):
    model = onnx.load_from_string(MODEL)
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", 1, [64, 64]))
    found = run(model.SerializeToString(), FEED | {"w": np.eye(64, dtype=np.float32)}, precision)
    np.testing.assert_array_equal(found, FEED["x"])


@pytest.mark.parametrize(
    ("spelling", "meant"),
    [("f32", None), (tenon.f32, None), (tenon.bf16, "bf16"), (tenon.i8, "int8"), (np.int8, "int8")],
)
def test_a_dtype_names_a_precision(spelling, meant):
    np.testing.assert_array_equal(run(MODEL, FEED, spelling), run(MODEL, FEED, meant))


@pytest.mark.parametrize("value", ["f16", "int4", "fast", "", 8, True, tenon.u8])
def test_a_bad_value_raises_when_it_is_set(value):
    with pytest.raises(tenon.InvalidArgument, match="precision must be"):
        tenon.SessionOptions().precision = value
    with pytest.raises(tenon.InvalidArgument, match="precision must be"):
        tenon.SessionOptions(precision=value)


def test_it_is_refused_without_the_passes():
    level = tenon.GraphOptimizationLevel.ORT_DISABLE_ALL
    options = tenon.SessionOptions(precision="int8", graph_optimization_level=level)
    with pytest.raises(tenon.InvalidArgument, match="needs optimization"):
        tenon.InferenceSession(MODEL, options)


def test_a_pickle_keeps_it():
    session = tenon.InferenceSession(MODEL, tenon.SessionOptions(precision=tenon.i8))
    copy = pickle.loads(pickle.dumps(session))
    np.testing.assert_array_equal(copy.run(None, FEED)[0], run(MODEL, FEED, "int8"))
