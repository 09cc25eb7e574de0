"""The passes keep a model's results, whatever its constants, masks and sizes."""

import itertools

import numpy as np
import pytest
from cli.models import f32, i64
from python.graphs import assert_passes_keep, model_of, results_of, run

LOWEST = np.finfo(np.float32).min


@pytest.mark.parametrize("channels", [4, 129, 1000])
@pytest.mark.parametrize(
    ("weight", "factors"),
    [
        (1, [LOWEST]),
        (1, [np.inf]),
        (1, [1e15, 1e15, 1e15, 1e-15]),
        (1, [1e-15, 1e-15, 1e-15, 1e15]),
        (1e30, [1e9]),
        (1e-30, [1e-14]),
    ],
)
def test_factors_are_folded_only_where_nothing_is_lost(channels, weight, factors):
    constants = {"w": np.tile(f32([[2], [-1.5]]) * f32(weight), channels)}
    text = "p0 = MatMul(x, w) "
    for index, factor in enumerate(factors):
        constants[f"k{index}"] = np.ones(channels, np.float32)
        constants[f"k{index}"][1] = factor
        text += f"p{index + 1} = Mul(p{index}, k{index}) "
    text += f"y = Neg(p{len(factors)})"
    assert_passes_keep(text, {"x": f32([[1, 1]]) / f32(weight)}, constants)


def test_a_batch_norm_of_a_vast_gain_is_not_folded():
    ones = np.ones(2, np.float32)
    constants = {"w": f32([[2, 1], [-1.5, 1]]), "gain": f32([LOWEST, 1]), "o": ones, "z": 0 * ones}
    text = "p = Gemm(x, w) y = BatchNormalization(p, gain, z, z, o)"
    assert_passes_keep(text, {"x": f32([[1, 1]])}, constants)


WEIGH = " p = Softmax(c) y = MatMul(p, v)"


@pytest.mark.parametrize("queries", [1, 20])
@pytest.mark.parametrize("poison", [np.inf, np.nan, 3e38])
@pytest.mark.parametrize(
    "masks",
    [
        "b = Add(a, bias) c = Where(seen, b, fill)",
        "b = Where(seen, a, fill) c = Add(b, bias)",
        "b = Where(seen, a, fill) c = Where(all, b, fill)",
    ],
)
def test_a_hidden_key_reaches_no_output(masks, poison, queries):
    random = np.random.default_rng(0)
    shapes = {"q": (queries, 8), "k": (8, 300), "v": (300, 8), "bias": (queries, 300)}
    feed = {name: f32(random.normal(size=shape)) for name, shape in shapes.items()}
    feed |= {"seen": np.arange(300) % 7 != 0, "all": np.ones(300, bool)}
    for fill in (-np.inf, LOWEST, -1e4):
        clean = run("a = MatMul(q, k) " + masks + WEIGH, feed, {"fill": f32(fill)})
        poisoned = feed | {"k": np.where(feed["seen"], feed["k"], f32(poison))}
        result = run("a = MatMul(q, k) " + masks + WEIGH, poisoned, {"fill": f32(fill)})
        assert np.isfinite(clean).all() and np.array_equal(result, clean)


def test_a_value_whose_weight_is_zeroed_does_not_leak():
    text = (
        "a = MatMul(q, q) b = Add(a, causal) c = Where(pad, lowest, b) p = Softmax(c) "
        "g = Where(pad, zero, p) y = MatMul(g, v)"
    )
    feed = {"q": np.zeros((2, 2), np.float32), "v": f32([[100], [1]])}
    feed |= {"pad": np.array([True, False]), "causal": f32([[0, -np.inf], [0, 0]])}
    assert run(text, feed, {"lowest": LOWEST, "zero": f32(0)}).tolist() == [[0], [1]]


def test_a_fill_takes_the_weight_from_scores_that_are_lower_still():
    feed = {"q": f32([[-1e6]]), "k": f32([[1e6, 1]]), "v": f32([[1], [2]])}
    feed["seen"] = np.array([True, False])
    text = "a = MatMul(q, k) c = Where(seen, a, fill)" + WEIGH
    assert run(text, feed, {"fill": f32(-1e9)}).tolist() == [[2]]


@pytest.mark.parametrize(
    ("optional", "tail"),
    [
        *itertools.product(
            ["", ", points", ', "", "", bias', ', points, "", bias'],
            ["y = Add(p, bias)", "a = Add(p, bias) b = Add(a, z) y = Relu(b)", "y = Add(p, wider)"],
        )
    ],
)
def test_4_bit_weights_take_a_tail_whichever_inputs_they_have(optional, tail):
    random = np.random.default_rng(0)
    constants = {
        "codes": random.integers(0, 256, (16, 2, 16), np.uint8),
        "scales": f32(2.0 ** random.integers(-3, 0, (16, 2))),
        "points": random.integers(0, 256, (16, 1), np.uint8),
        "bias": f32(random.integers(-9, 9, 16)),
        "wider": f32(random.integers(-9, 9, (2, 1, 16))),
    }
    feed = {"x": f32(random.integers(-3, 3, (3, 64))), "z": f32(random.integers(-3, 3, (3, 16)))}
    node = "com.microsoft.MatMulNBits<K = 64, N = 16, bits = 4, block_size = 32>"
    assert_passes_keep(f"p = {node}(x, codes, scales{optional}) {tail}", feed, constants)


@pytest.mark.parametrize(
    ("right", "shapes"),
    [
        ("r = Slice(w, first, end, last)", {"w": [4, "n"]}),
        ("s = Shape(z) t = Concat<axis = 0>(s, last) r = Reshape(flat, t)", {"z": ["n"]}),
    ],
)
def test_a_step_relies_on_no_size_that_a_run_can_contradict(right, shapes):
    """The right operand is inferred to have 1 or 6 columns, and has none or 3."""
    feed = {"x": f32(np.arange(8).reshape(2, 4)), "w": f32(np.ones((4, 0))), "z": f32(np.ones(4))}
    feed["m"] = f32(np.arange(12).reshape(2, 6))
    constants = {"first": i64([0]), "end": i64([1]), "last": i64([-1]), "two": f32([2])}
    text = f"flat = Identity(m) {right} a = MatMul(x, r) b = Reshape(a, last) y = Add(b, two)"
    assert_passes_keep(text, feed, constants, shapes={"m": ["n", 6]} | shapes)


ATAN2 = (
    "s = Div(v, u) a = Atan(s) up = Greater(v, zero) b = Add(a, pi) c = Sub(a, pi) "
    "d = Where(up, b, c) back = Less(u, zero) y = Where(back, d, a)"
)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("more", ["", " y2 = Neg(s)"])
def test_a_spelled_out_atan2_has_its_value_at_the_origin(dtype, more):
    v = np.array([0, -0.0, 0, -0.0, 1, 1, -1, -2, np.nan], dtype)
    u = np.array([0, 0, -0.0, -0.0, 0, -1, -1, 1, 0], dtype)
    result = run(ATAN2 + more, {"v": v, "u": u}, {"zero": dtype(0), "pi": dtype(np.pi)})
    np.testing.assert_allclose(result, np.arctan2(v, u), rtol=4 * np.finfo(dtype).eps)
    assert np.signbit(result[:4]).tolist() == [False, True, False, True]


def test_a_plain_arctangent_of_zero_by_zero_stays_nan():
    feed = {"v": f32([0]), "u": f32([0])}
    assert np.isnan(results_of(model_of("s = Div(v, u) y = Atan(s)", feed), feed)[0]).all()


def test_an_arctangent_that_is_corrected_at_zero_keeps_its_nan():
    text = ATAN2.replace("Less(u", "LessOrEqual(u")
    assert np.isnan(run(text, {"v": f32([0]), "u": f32([0])}, {"zero": f32(0), "pi": f32(np.pi)}))
