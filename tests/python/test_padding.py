"""The padded tokens of a batch are left out where no output sees them."""

import numpy as np
import pytest
import tenon
from cli.models import f32, i64
from python.graphs import model_of, session_of

LOWEST = np.finfo(np.float32).min
MASKS = {
    "added": ("f = Sub(one, m) g = Mul(f, lowest) b = Unsqueeze(g, middle)", "Add({s}, b)"),
    "hides": ("f = Equal(m, zero) b = Unsqueeze(f, middle)", "Where(b, lowest, {s})"),
    "shows": ("f = Greater(m, zero) b = Unsqueeze(f, middle)", "Where(b, {s}, lowest)"),
}
# Each # stands for the number of the layer.
KEYS = {
    "turned": "kt# = Transpose<perm = [0, 2, 3, 1]>(kh#)",
    "stacked": "ka# = Transpose<perm = [0, 2, 1, 3]>(kh#) kb# = Shape<start = 2>(ka#) "
    "kc# = Concat<axis = 0>(rest, kb#) kd# = Reshape(ka#, kc#) "
    "ke# = Transpose<perm = [0, 2, 1]>(kd#) kf# = Shape<end = 2>(ka#) kg# = Shape<start = 1>(ke#) "
    "ki# = Concat<axis = 0>(kf#, kg#) kt# = Reshape(ke#, ki#)",
}
LAYER = """
    size# = Shape({x}) lead# = Slice(size#, at0, at2) heads# = Concat<axis = 0>(lead#, split)
    q# = MatMul({x}, wq) k# = MatMul({x}, wk) v# = MatMul({x}, wv)
    qh# = Reshape(q#, heads#) kh# = Reshape(k#, heads#) vh# = Reshape(v#, heads#)
    qt# = Transpose<perm = [0, 2, 1, 3]>(qh#) vt# = Transpose<perm = [0, 2, 1, 3]>(vh#) {keys}
    s# = MatMul(qt#, kt#) t# = {mask} p# = Softmax(t#) o# = MatMul(p#, vt#)
    ot# = Transpose<perm = [0, 2, 1, 3]>(o#) oj# = Reshape(ot#, size#)
    d# = MatMul(oj#, wo) r# = Add(d#, {x}) n# = LayerNormalization(r#, gain)
    u# = MatMul(n#, wu) a# = Tanh(u#) z# = Add(a#, n#) h# = LayerNormalization(z#, gain)
"""
FIRST = "y = Gather<axis = 1>(h2, first)"
POOLED = "e = Unsqueeze(m, at2) w = Mul(h2, e) y = ReduceSum(w, at1)"


def encoder(ending, mask="added", keys="turned", lowest=LOWEST, change=("", "")):
    text, masking = MASKS[mask]
    for number, x in enumerate(["x", "h0", "h1"]):
        layer = LAYER.format(x=x, keys=KEYS[keys], mask=masking.format(s="s#"))
        text += layer.replace(*change).replace("#", str(number))
    text += ending
    random = np.random.default_rng(0)
    constants = {f"w{name}": f32(random.normal(size=(16, 16)) / 4) for name in "qkvou"}
    constants |= {"one": f32(1), "zero": f32(0), "lowest": f32(lowest), "gain": f32(np.ones(16))}
    constants["causal"] = f32(np.triu(np.full((20, 20), -np.inf), 1))
    lists = {"middle": [1, 2], "split": [2, 8], "rest": [-1], "first": 0, "last": -1}
    lists |= {"five": [1, 2, 2, 20, 8], "four": [2, 2, 20, 8]}
    constants |= {name: i64(value) for name, value in lists.items()}
    constants |= {f"at{index}": i64([index]) for index in range(3)}
    constants = {name: value for name, value in constants.items() if name in text}
    shapes = {"x": ["batch", "tokens", 16], "m": ["batch", "tokens"]}
    return model_of(text, batch([1]), constants, shapes=shapes)


def batch(lengths, tokens=20, seed=1):
    x = np.random.default_rng(seed).normal(size=(len(lengths), tokens, 16))
    return {"x": f32(x), "m": f32(np.arange(tokens) < np.array(lengths)[:, None])}


def leaves_out(session, model, feed, names=None):
    """Checks a first run and a warm one, and says whether they packed their rows."""
    expected = session_of(model, False).run(names, feed)
    for _ in range(2):
        with tenon.CopyGuard(allow_fallback=False), tenon.KernelLog() as log:
            results = session.run(names, feed)
        for result, plain in zip(results, expected, strict=True):
            np.testing.assert_allclose(result, plain, rtol=1e-4, atol=1e-4, strict=True)
    return any("sort" in repr(use) for use in log.kernels)


@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("ending", [FIRST, POOLED, "y = Gather<axis = 1>(h2, last)"])
def test_padding_that_no_output_sees_is_left_out(ending, mask, keys):
    model = encoder(ending, mask, keys)
    session = session_of(model)
    # A sequence with no token weighs all its padding alike.
    for lengths in [[3, 20, 7], [11, 2, 9], [0, 4, 1], [5, 9]]:
        assert leaves_out(session, model, batch(lengths))
    scattered = batch([20] * 4)
    scattered["m"] = f32(np.random.default_rng(2).random((4, 20)) < 0.4)
    assert leaves_out(session, model, scattered)
    assert not leaves_out(session, model, batch([20, 19, 20]))
    assert not leaves_out(session, model, batch([2], 5))


@pytest.mark.parametrize(
    "ending",
    [
        "y = Identity(h2)",
        FIRST + " y1 = Neg(a1)",
        "y = ReduceSum(h2, at1)",
        "y = Gather<axis = 2>(h2, first)",
        "w = Mul(h2, h2) y = ReduceSum(w, at1)",
        "e = Unsqueeze(m, at2) c = Sub(one, e) w = Mul(h2, c) y = ReduceSum(w, at1)",
        "e = Unsqueeze(m, at2) w = Add(h2, e) y = ReduceSum(w, at1)",
        "e = Transpose<perm = [1, 0, 2]>(h2) y = Gather<axis = 1>(e, first)",
        "c = Concat<axis = 0>(at2, rest, at2) e = Reshape(h2, c) y = Gather<axis = 1>(e, last)",
    ],
)
def test_padding_that_an_output_sees_is_computed(ending):
    model = encoder(ending)
    assert not leaves_out(session_of(model), model, batch([3, 12, 7, 5]))


def test_a_mask_that_only_lowers_scores_hides_nothing():
    model = encoder(FIRST, lowest=-10_000)
    assert not leaves_out(session_of(model), model, batch([3, 12, 7]))


def test_a_query_that_another_mask_blinds_sees_the_padding():
    change = ("t# = Add(s#, b)", "sc# = Add(s#, causal) t# = Add(sc#, b)")
    model = encoder("y = Gather<axis = 1>(h2, at2)", change=change)
    feed = batch([8, 12])
    assert not leaves_out(session_of(model), model, feed | {"m": feed["m"][:, ::-1]})


def test_rows_that_move_to_another_sequence_are_computed():
    mixing = """va# = Reshape(vt#, five) vb# = Transpose<perm = [0, 2, 1, 3, 4]>(va#)
        vc# = Reshape(vb#, four) o# = MatMul(p#, vc#)"""
    model = encoder(POOLED, change=("o# = MatMul(p#, vt#)", mixing))
    assert not leaves_out(session_of(model), model, batch([3, 12]))


def test_it_goes_by_the_outputs_that_are_asked_for():
    model = encoder(POOLED + " y1 = Identity(h2)")
    session = session_of(model)
    assert not leaves_out(session, model, batch([3, 12, 7]))
    assert leaves_out(session, model, batch([3, 12, 7]), ["y"])


def test_a_mask_for_the_whole_batch_serves_each_sequence():
    model = encoder(FIRST)
    feed = batch([9, 9, 9], 40)
    assert not leaves_out(session_of(model), model, feed | {"m": feed["m"][:1]})


def test_inputs_may_have_any_strides():
    model = encoder(FIRST)
    feed = {name: np.asfortranarray(array) for name, array in batch([3, 12, 7]).items()}
    assert leaves_out(session_of(model), model, feed)


def test_a_nan_stays_in_its_sequence():
    model = encoder(FIRST)
    feed = batch([3, 12, 7])
    feed["x"][0, 2, 5] = np.nan
    assert leaves_out(session_of(model), model, feed)
