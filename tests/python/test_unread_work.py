"""A session leaves out the outputs and the rows that nothing reads."""

import numpy as np
import pytest
import tenon
from cli.models import f32, i64, save_model
from cli.program import tenon_json
from onnx import load_from_string
from python.graphs import model_of, results_of, session_of

WEIGHTS = {"w": (8, 8), "v": (8, 8), "gain": (8,), "bias": (8,), "by_token": (5, 8)}
INDICES = {"first": 0, "last": -1, "far": 7, "one": [1], "minus": [-1], "end": [99], "three": [3]}
LAYER = (
    "a = MatMul(x, w) b = Add(a, bias) c = Add(b, z) n = LayerNormalization(c, gain, bias) "
    "d = MatMul(n, v) e = Sigmoid(d) f = Mul(d, e) r = Add(f, n) "
)
PICKS = [
    "y = Gather<axis = 1>(r, first)",
    "y = Gather<axis = -2>(r, last)",
    "y = Gather<axis = 1>(r, minus)",
    "y = Gather(r, last)",
    "y = Slice(r, minus, end, one)",
    "y = Slice(r, one, three, one)",
    "y = Slice(r, end, one, one, minus)",
    "y = Slice(r, three, one, one)",
]


def operands(text, x=(2, 5, 8), z=(2, 5, 8)):
    random = np.random.default_rng(0)
    constants = {name: f32(random.normal(size=shape)) for name, shape in WEIGHTS.items()}
    constants |= {name: i64(index) for name, index in INDICES.items()}
    feed = {"x": f32(random.normal(size=x)), "z": f32(random.normal(size=z))}
    return feed, {name: value for name, value in constants.items() if name in text}


def open_model(text, feed, constants):
    shapes = {name: [None] * (array.ndim - 1) + [8] for name, array in feed.items()}
    return model_of(text, feed, constants, shapes=shapes)


def assert_keeps(model, feed, tolerance=1e-5):
    for pushed, plain in zip(results_of(model, feed), results_of(model, feed, False), strict=True):
        np.testing.assert_allclose(pushed, plain, rtol=tolerance, atol=tolerance, strict=True)


def steps_of(model, folder):
    path = save_model(load_from_string(model), folder / "model.onnx")
    return [step["op"] for step in tenon_json("check", path, "--plan")["steps"]]


@pytest.mark.parametrize("pick", PICKS)
def test_rows_are_picked_before_the_products(pick, tmp_path):
    text = LAYER + pick
    for shapes in [{}, {"z": (2, 1, 8)}, {"z": (5, 8)}, {"x": (1, 1, 8)}, {"z": (8,)}]:
        feed, constants = operands(text, **shapes)
        assert_keeps(model_of(text, feed, constants), feed)
        assert_keeps(open_model(text, feed, constants), feed)
    feed, constants = operands(text)
    for model in (model_of(text, feed, constants), open_model(text, feed, constants)):
        assert steps_of(model, tmp_path)[0] in ("GatherRows", "SliceRows")


@pytest.mark.parametrize("pick", PICKS)
def test_rows_of_halves_are_picked(pick):
    feed, constants = (
        {name: x if x.dtype == np.int64 else x.astype(np.float16) for name, x in group.items()}
        for group in operands(LAYER + pick)
    )
    assert_keeps(open_model(LAYER + pick, feed, constants), feed, tolerance=0.02)


@pytest.mark.parametrize(
    "text",
    [
        LAYER + "y = Gather<axis = 2>(r, first)",
        LAYER + "y = Gather<axis = 1>(r, first) y2 = Neg(d)",
        LAYER + "y = Gather<axis = 1>(r, first) y2 = Gather<axis = 1>(r, last)",
        LAYER + "s = Softmax<axis = 1>(r) y = Gather<axis = 1>(s, first)",
        LAYER + "s = ReduceMean(r, one) t = Sub(r, s) y = Gather<axis = 1>(t, first)",
        LAYER + "s = LayerNormalization<axis = 1>(r, by_token) y = Gather<axis = 1>(s, first)",
        LAYER + "s = LayerNormalization(r, by_token) y = Gather<axis = 1>(s, first)",
        LAYER + "s = CumSum(r, first) y = Gather(s, last)",
    ],
    ids=lambda text: text.removeprefix(LAYER),
)
def test_rows_that_are_read_stay(text, tmp_path):
    feed, constants = operands(text)
    model = open_model(text, feed, constants)
    assert_keeps(model, feed)
    assert not any(step.endswith("Rows") for step in steps_of(model, tmp_path))


@pytest.mark.parametrize(
    "text",
    [
        LAYER + "s = Add(r, by_token) y = Gather<axis = 1>(s, last)",
        LAYER + "y = Gather<axis = 1>(r, last) y2 = Neg(n)",
        LAYER + "s = Slice(r, one, three, one) t = MatMul(s, w) y = Gather(t, last)",
        LAYER + "s = LogSoftmax(r) t = ReduceSum(s, minus) y = Gather<axis = 1>(t, last)",
        LAYER + "s = Gather<axis = 1>(r, first) t = Gemm(s, w, bias) y = Gather(t, minus)",
    ],
    ids=lambda text: text.removeprefix(LAYER),
)
def test_a_pick_goes_back_as_far_as_it_can(text, tmp_path):
    feed, constants = operands(text)
    model = open_model(text, feed, constants)
    assert_keeps(model, feed)
    assert any(step.endswith("Rows") for step in steps_of(model, tmp_path))


@pytest.mark.parametrize(
    ("pick", "shapes", "message"),
    [
        ("y = Gather<axis = 1>(r, far)", {}, "7"),
        ("y = Gather<axis = 1>(r, first)", {"z": (2, 4, 8)}, "cannot broadcast"),
    ],
)
def test_picking_first_hides_no_mistake(pick, shapes, message):
    feed, constants = operands(LAYER + pick, **shapes)
    with pytest.raises(tenon.InvalidArgument, match=message):
        session_of(open_model(LAYER + pick, feed, constants)).run(None, feed)


def test_an_output_that_is_not_asked_for_is_not_computed():
    feed = {"x": i64([0, 2])}
    session = session_of(model_of("y = Neg(x) y2 = Div(y, x)", feed))
    first, second = session.run(["y", "y"], feed)
    assert first.tolist() == second.tolist() == [0, -2]
    assert not np.shares_memory(first, second)
    with pytest.raises(tenon.InvalidArgument, match="Div"):
        session.run(None, feed)


KEYS = np.arange(300)
SEEN = {
    "right": KEYS < 70,
    "left": KEYS > 200,
    "both": abs(KEYS - 150) < 9,
    "none": KEYS < 0,
    "causal": KEYS[:160, None] >= KEYS,
    "causal and left": (KEYS[:160, None] >= KEYS) & (KEYS > 40),
}


@pytest.mark.parametrize("seen", SEEN)
@pytest.mark.parametrize("fill", [-np.inf, np.finfo(np.float32).min, -1e4])
@pytest.mark.parametrize(
    ("name", "outlier"), [("k", 0), ("k", 1e6), ("k", np.nan), ("v", np.inf), ("q", -1e5)]
)
@pytest.mark.parametrize("masking", ["Add(a, bias)", "Where(seen, a, fill)"])
def test_masked_keys_count_wherever_they_would_in_the_formula(seen, fill, name, outlier, masking):
    random = np.random.default_rng(0)
    shapes = {"q": (160, 8), "k": (300, 8), "v": (300, 8)}
    feed = {each: f32(random.integers(-2, 3, shape)) for each, shape in shapes.items()}
    feed[name][[0, -1], 3] = outlier
    feed |= {"seen": SEEN[seen], "bias": f32(np.where(SEEN[seen], 0, fill))}
    text = f"t = Transpose(k) a = MatMul(q, t) b = {masking} p = Softmax(b) y = MatMul(p, v)"
    assert_keeps(model_of(text, feed, {"fill": f32(fill)}), feed, tolerance=1e-4)


@pytest.mark.parametrize(
    ("measured", "axes", "is_folded"),
    [
        ("b", "zero one", True),
        ("x", "zero one", True),
        ("z", "zero one", False),
        ("b", "one zero", False),
    ],
)
def test_a_reshape_that_keeps_sizes_does_not_work_them_out(measured, axes, is_folded, tmp_path):
    first, second = axes.split()
    text = f"""a = MatMul(x, w) b = Add(a, bias) s = Shape({measured})
        c = Gather(s, {first}) d = Gather(s, {second})
        e = Unsqueeze(c, front) f = Unsqueeze(d, front)
        g = Concat<axis = 0>(e, f, heads) y = Reshape(b, g) y1 = Neg(z)"""
    feed, constants = operands(text, z=(5, 2, 8))
    constants |= {"zero": i64(0), "one": i64(1), "front": i64([0]), "heads": i64([-1, 4])}
    model = open_model(text, feed, constants)
    assert ("Concat" not in steps_of(model, tmp_path)) == is_folded
    assert_keeps(model, feed)
    assert_keeps(model, {name: array[:, :0] for name, array in feed.items()} if is_folded else feed)
