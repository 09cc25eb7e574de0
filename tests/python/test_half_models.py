"""In an f16 model, values between nodes stay in f32."""

import numpy as np
import pytest
import tenon
from cli.models import i64
from python.graphs import model_of, results_of, run


def f16(values):
    return np.array(values, np.float16)


X = {"x": f16(np.full((1, 768), 10))}
SQUARES = "a = Mul(x, x) b = ReduceSum(a, last) "
LAST = {"last": i64([-1])}


@pytest.mark.parametrize(
    "root",
    [
        "c = Sqrt(b)",
        "t = Transpose(b) u = Concat<axis = 0>(t, t) v = ReduceMax(u) c = Sqrt(v)",
        "w = Cast<to = 1>(b) r = Sqrt(w) c = Cast<to = 10>(r)",
        "p = Greater(b, b) c = If(p) <then_branch = t() => (e) { e = Neg(b) }, "
        "else_branch = f() => (g) { g = Sqrt(b) }>",
    ],
)
def test_a_sum_past_the_range_of_f16_is_not_lost(root):
    y = run(SQUARES + root + " y = Div(x, c)", X, LAST)
    assert y.dtype == np.float16 and (y == f16(768**-0.5)).all()


def test_an_output_is_narrow_while_its_readers_see_it_wide():
    model = model_of("a = Mul(x, x) y = ReduceSum(a, last) y2 = Sqrt(y)", X, LAST)
    assert [y.item() for y in results_of(model, X)] == [np.inf, f16(76800**0.5)]


@pytest.mark.parametrize("cast", ["Cast<to = 10>(w)", "CastLike(w, a)"])
def test_a_cast_rounds(cast):
    assert np.isinf(run(SQUARES + f"w = Cast<to = 1>(b) c = {cast} y = Sqrt(c)", X, LAST)).all()


@pytest.mark.parametrize(
    ("product", "image", "weights"),
    [
        ("MatMul(x, w)", (3, 64), (64, 70)),
        ("MatMul(x, w)", (40, 64), (64, 70)),
        ("MatMul(w, x)", (64, 3), (70, 64)),
        ("Gemm<transB = 1>(x, w)", (3, 64), (70, 64)),
        ('Einsum<equation = "ij,jk">(x, w)', (3, 64), (64, 70)),
        ("Conv(x, w)", (1, 64, 5, 5), (70, 64, 1, 1)),
        ("Conv(x, w)", (1, 16, 20, 20), (32, 16, 3, 3)),
        ("Conv<group = 20>(x, w)", (1, 20, 9, 9), (20, 1, 5, 5)),
        ("Conv<group = 20, dilations = [2, 2]>(x, w)", (1, 20, 9, 9), (20, 1, 4, 4)),
        ("ConvTranspose<strides = [2, 2]>(x, w)", (1, 64, 5, 5), (64, 20, 3, 3)),
        ("ConvTranspose<group = 20>(x, w)", (1, 20, 5, 5), (20, 1, 3, 3)),
    ],
)
def test_narrow_weights_give_wide_products(product, image, weights):
    random = np.random.default_rng(0)
    feed = {"x": f16(random.uniform(100, 900, image))}
    constants = {"w": f16(random.uniform(10, 900, weights))}
    text = f"p = {product} q = Relu(p) y = Sqrt(q)"
    wide = [{name: np.float32(a) for name, a in group.items()} for group in (feed, constants)]
    expected = run(text, *wide)
    assert expected.max() ** 2 > 65504
    np.testing.assert_allclose(run(text, feed, constants), expected, rtol=1e-3)


def test_weights_and_caches_take_no_wide_copy():
    """In f32, either the weights or the cache would be past the limit."""
    feed = {"x": f16(np.ones((1, 1024))), "past": f16(np.zeros((2000, 1024)))}
    text = (
        "k = MatMul(x, w) y2 = Concat<axis = 0>(past, k) t = Transpose(y2) u = Mul(t, tiny) "
        "s = MatMul(k, u) p = Softmax(s) y = MatMul(p, y2)"
    )
    model = model_of(text, feed, {"w": f16(np.eye(1024)), "tiny": f16(0.5)})
    options = tenon.SessionOptions(max_bytes=7 << 20, intra_op_num_threads=1)
    assert (tenon.InferenceSession(model, options).run(["y"], feed)[0] == 1).all()


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("norm", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_a_skip_norm_does_not_overflow_inside(norm, optimize):
    feed = {"x": f16([[[40000, -40000]]])}
    model = model_of(f"y = com.microsoft.{norm}(x, x, gamma)", feed, {"gamma": f16([1, 1])})
    assert results_of(model, feed, optimize)[0].tolist() == [[[1, -1]]]


def test_an_embedding_norm_does_not_overflow_inside():
    feed = {"ids": np.zeros((1, 1), np.int32)}
    constants = {"table": f16([[40000, -40000]]), "gamma": f16([1, 1]), "beta": f16([0, 0])}
    norm = 'com.microsoft.EmbedLayerNormalization(ids, "", table, table, "", gamma, beta)'
    assert run(f"y = {norm}", feed, constants).tolist() == [[[1, -1]]]
    assert run(f"n = {norm} y = Neg(n)", feed, constants).tolist() == [[[-1, 1]]]


@pytest.mark.parametrize("outputs", ["y", "y, y_present"])
def test_attention_projects_its_queries_in_f32(outputs):
    weights = {"w": f16([[300, 0, 1e-3, 0, 1, 0], [0, 300, 0, 2e-3, 0, 1]]), "b": f16([0] * 6)}
    text = f"{outputs} = com.microsoft.Attention<num_heads = 1>(x, w, b)"
    feed = {"x": f16([[[300, 300], [1, 2]]])}
    results = results_of(model_of(text, feed, weights), feed)
    assert (results[0] == 300).all() and all(each.dtype == np.float16 for each in results)


def test_a_query_stays_wide_beside_a_narrow_cache():
    text = """b = Mul(q, q) y, y_key, y_value =
        com.microsoft.MultiHeadAttention<num_heads = 1>(b, k, v, "", "", "", pk, pv)"""
    feed = {"q": f16([[[300, 300]]]), "k": f16([[[0, 2e-3]]]), "v": f16([[[3, 4]]])}
    feed |= {"pk": f16([[[[1e-3, 0]]]]), "pv": f16([[[[1, 2]]]])}
    y, _, values = results_of(model_of(text, feed), feed)
    assert y.tolist() == [[[3, 4]]] and y.dtype == values.dtype == np.float16
