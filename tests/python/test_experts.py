"""A mixture of experts in a session: in halves, on many threads, and replayed."""

import numpy as np
import pytest
import tenon
from cli.models import declare, make_model, node

RANDOM = np.random.default_rng(0)


def halves(*shape):
    return RANDOM.standard_normal(shape).astype(np.float16)


WEIGHTS = {
    "MoE": {"up": halves(6, 256, 128) / 8, "": None, "down": halves(6, 128, 128) / 8},
    "QMoE": {
        "up": RANDOM.integers(0, 256, (6, 256, 64), np.uint8),
        "up_scales": halves(6, 256) / 32,
        "": None,
        "down": RANDOM.integers(0, 256, (6, 128, 64), np.uint8),
        "down_scales": halves(6, 128) / 32,
    },
}


def session_of(op, dtype, threads=1, has_reader=False):
    """With a reader after it, the passes run the node of an f16 model in f32."""
    constants = {
        name: x.astype(dtype) if x.dtype.kind == "f" else x
        for name, x in WEIGHTS[op].items()
        if name
    }
    attributes = {
        "k": 2,
        "activation_type": "swiglu",
        "swiglu_fusion": 1,
        "domain": "com.microsoft",
    }
    nodes = [node(op, ",".join(["x", "logits", *WEIGHTS[op]]), **attributes), node("Abs", "y", "z")]
    inputs = [declare(name, dtype) for name in ("x", "logits")]
    model = make_model(nodes[: 1 + has_reader], inputs, ["z" if has_reader else "y"], constants)
    options = tenon.SessionOptions()
    options.intra_op_num_threads = threads
    return tenon.InferenceSession(model.SerializeToString(), options)


@pytest.mark.parametrize("op", WEIGHTS)
@pytest.mark.parametrize("has_reader", [False, True])
def test_halves_are_computed_in_f32(op, has_reader):
    narrow, wide = (session_of(op, dtype, 1, has_reader) for dtype in (np.float16, np.float32))
    for tokens in (1, 150):
        feed = {"x": halves(tokens, 128), "logits": halves(tokens, 6)}
        (expected,) = wide.run(None, {name: x.astype(np.float32) for name, x in feed.items()})
        np.testing.assert_allclose(narrow.run(None, feed)[0], expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("op", WEIGHTS)
def test_a_replay_on_many_threads_follows_new_routes(op):
    replayed = session_of(op, np.float32, threads=3)
    for _ in range(3):
        feed = {"x": halves(90, 128).astype(np.float32), "logits": halves(90, 6).astype(np.float32)}
        assert np.array_equal(replayed.run(None, feed), session_of(op, np.float32).run(None, feed))
