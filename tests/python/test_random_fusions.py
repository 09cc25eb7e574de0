"""Every fused pattern against its nodes, with extreme constants, many channels and odd ranks."""

import re

import numpy as np
import pytest
import tenon
from cli.fusions import ACTIVATIONS, ATTENTIONS, EPILOGUES, NORMS, PADS, SCALES
from cli.models import f32
from cli.patterns import INPUTS, WEIGHTS, values_for, with_floats_as
from python.graphs import model_of, results_of, session_of

TEXTS = [text for text, _ in ACTIVATIONS + NORMS + EPILOGUES + SCALES + PADS] + ATTENTIONS
EXTREMES = [0, 1e-30, 1e-12, 1e12, 1e30, -np.finfo(np.float32).max, -np.inf]
# The sizes of the patterns that stand for channels or features, and what widens them.
WIDE = {4: 132, 5: 131}


def widened(arrays, random):
    def fill(array):
        return random.choice(array.ravel(), [WIDE.get(size, size) for size in array.shape])

    return {name: fill(array) if array.ndim else array for name, array in arrays.items()}


def mutated(text, random):
    """Leaves out an optional input at times, and draws the values with a few oddities."""
    if random.random() < 0.3:
        text = re.sub(r"((?:Conv\w*|Gemm|Clip)(?:<.*?>)?\(\w+, \w+), \w+\)", r"\1)", text, count=1)
    feed, constants = values_for(text)
    floats = [name for name, array in constants.items() if array.dtype == np.float32]
    if random.random() < 0.15 and not re.search(r"as_|window|Pad|MatMul\(\w, z", text):
        feed = widened(feed, random)
        constants |= widened({name: constants[name] for name in floats}, random)
    for name in random.permutation(floats)[: random.integers(3)]:
        constant = constants[name] = constants[name].copy()
        chosen = random.random(constant.shape) < random.choice([0.1, 1])
        with np.errstate(all="ignore"):
            constant[chosen] *= f32(random.choice(EXTREMES))
    for group in (feed, constants):
        for name in group:
            is_operand = name in INPUTS or name in WEIGHTS or name in floats
            if is_operand and random.random() < 0.1:
                group[name] = group[name][(None,) * random.integers(1, 6)]
    return text, feed, constants


def outcome(model, feed, optimize):
    """Nothing for a run that fails. `check` must have known if the session does."""
    try:
        is_approved = tenon.check(model).is_runnable
    except tenon.Error:
        is_approved = False
    if not is_approved:
        with pytest.raises(tenon.Error):
            session_of(model, optimize)
        return None
    session = session_of(model, optimize)
    try:
        return session.run(None, feed)[0]
    except tenon.InvalidArgument:
        return None


def sensitivity(text, feed, constants, random):
    """The result in f64, and some that it moves to when the operands do by a hundred roundings."""

    def in_double(noise):
        groups = [with_floats_as(np.float64, group) for group in (feed, constants)]
        for group in groups:
            for name in group.keys() & (INPUTS | WEIGHTS).keys():
                group[name] = group[name] * (1 + noise * random.normal(size=group[name].shape))
        model = model_of(text.replace("to = 1>", "to = 11>"), *groups, opset=15)
        return results_of(model, groups[0], optimize=False)[0]

    return in_double(0), np.array([in_double(1e-5) for _ in range(4)])


@pytest.mark.parametrize("number", range(len(TEXTS)))
def test_the_passes_keep_the_results(number):
    compared = 0
    for seed in range(40):
        random = np.random.default_rng([number, seed])
        text, feed, constants = mutated(TEXTS[number], random)
        shapes = {name: ["n"] * array.ndim for name, array in feed.items() if seed % 3 == 0}
        model = model_of(text, feed, constants, opset=15, shapes=shapes)
        plain, fused = outcome(model, feed, False), outcome(model, feed, True)
        if plain is None:
            continue
        assert fused is not None and fused.shape == plain.shape, (seed, text)
        exact, moved = sensitivity(text, feed, constants, random)
        # A fused step may also be right where the nodes overflow or underflow in f32.
        with np.errstate(all="ignore"):
            slack = abs(moved - exact).max(0) + 1e-5 * abs(exact) + 1e-6
            is_kept = np.isclose(fused, plain, rtol=1e-5, atol=0, equal_nan=True)
            is_kept |= (abs(fused - plain) <= slack) | (abs(fused - exact) <= slack)
            is_kept |= (fused == f32(exact)) | (fused == f32(moved)).any(0)
            if "Sigmoid" in text:  # The step gives the limit of x * sigmoid(x) at minus infinity.
                is_kept |= np.isnan(plain) & (fused == 0)
        assert is_kept.all(), (seed, text, fused[~is_kept][:3], plain[~is_kept][:3])
        compared += 1
    assert compared >= 15


@pytest.mark.parametrize("gain", [(8, 1), (1, 8, 1), (), (2, 8, 1), (40,)])
def test_an_instance_norm_after_a_convolution_keeps_its_results(gain):
    random = np.random.default_rng(0)
    text = """a = Conv(x, w) m = ReduceMean<axes = [2]>(a) d = Sub(a, m) s = Mul(d, d)
        v = ReduceMean<axes = [2]>(s) e = Add(v, tiny) r = Sqrt(e) q = Div(d, r)
        g = Mul(q, gain) b = Add(g, gain) y = Conv(b, w)"""
    constants = {"w": f32(random.normal(size=(8, 8, 1))), "tiny": f32(1e-5)}
    constants["gain"] = f32(random.normal(size=gain))
    feed = {"x": f32(random.normal(size=(2, 8, 40)))}
    model = model_of(text, feed, constants, opset=15)
    np.testing.assert_allclose(results_of(model, feed), results_of(model, feed, False), atol=1e-4)
