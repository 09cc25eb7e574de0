"""GroupQueryAttention with a cache of the size of its window, against attention on whole texts."""

import numpy as np
import pytest
import tenon
from cli.models import declare, f32, make_model, node
from cli.runtime_cases import call

WINDOW, HEADS, SIZE = 4, 2, 8
ATTRIBUTES = {"num_heads": HEADS, "kv_num_heads": HEADS, "sliding_window_cache": 1}


def windowed_attention(query, key, value):
    """For [tokens, heads, features]."""
    age = np.subtract.outer(np.arange(len(query)), np.arange(len(key)))
    scores = np.exp(np.einsum("qhf,khf->hqk", query, key) / np.sqrt(SIZE))
    scores *= (age >= 0) & (age < WINDOW)
    return np.einsum("hqk,khf->qhf", scores / scores.sum(2, keepdims=True), value)


def resident(length, capacity):
    at_once = capacity - WINDOW + 1
    return length - at_once * max(-((capacity - length) // at_once), 0)


@pytest.mark.parametrize("capacity", [4, 5, 7])
@pytest.mark.parametrize(
    "steps",
    [[(1, 1)] * 12, [(9, 2), (1, 1), (0, 1), (3, 10), (1, 1), (2, 0), (1, 1)]],
    ids=["tokens", "ragged chunks"],
)
def test_any_steps_leave_the_latest_tokens(capacity, steps):
    texts = f32(np.random.default_rng(0).standard_normal((3, 2, 30, HEADS, SIZE)))
    expected = [windowed_attention(*texts[:, text]) for text in range(2)]
    names = "q,k,v,keys,values,last,longest" + "," * 10 + "new"
    attributes = ATTRIBUTES | {"local_window_size": WINDOW, "domain": "com.microsoft"}
    layer = node("GroupQueryAttention", names, "y,next_keys,next_values", **attributes)
    counts = [declare(name, np.int32) for name in ("last", "longest", "new")]
    model = make_model([layer], [*"qkv", "keys", "values", *counts], layer.output)
    session = tenon.InferenceSession(model.SerializeToString())
    caches = list(np.full((2, 2, HEADS, capacity, SIZE), np.nan, np.float32))
    ends = np.zeros(2, np.int32)
    for new in np.array(steps, np.int32):
        starts, ends = ends, ends + new
        chunk = [texts[:, text, start : start + new.max()] for text, start in enumerate(starts)]
        feed = dict(zip("qkv", np.stack(chunk, 1).reshape(3, 2, new.max(), -1), strict=True))
        feed |= {"last": ends - 1, "longest": ends.max(keepdims=True), "new": new}
        result, *caches = session.run(None, feed | {"keys": caches[0], "values": caches[1]})
        for text, (start, end) in enumerate(zip(starts, ends, strict=True)):
            wanted = expected[text][start:end].reshape(-1, HEADS * SIZE)
            np.testing.assert_allclose(result[text, : end - start], wanted, atol=1e-5)
            held = resident(end, capacity)
            for cache, whole in zip(caches, texts[1:, text], strict=True):
                assert np.array_equal(cache[text, :, :held], whole[end - held : end].swapaxes(0, 1))


@pytest.mark.parametrize(
    ("window", "message"),
    [(4, "room for the window of 4 tokens"), (-1, "needs a local_window_size")],
)
def test_the_cache_must_hold_a_window(tmp_path, window, message):
    x, past = f32(np.ones((1, 1, HEADS * SIZE))), f32(np.ones((1, HEADS, 3, SIZE)))
    inputs = [x, x, x, past, past, np.zeros(1, np.int32), np.ones(1, np.int32)]
    layer = call("GroupQueryAttention", *inputs, local_window_size=window, **ATTRIBUTES)
    assert message in layer.refusal(tmp_path)
