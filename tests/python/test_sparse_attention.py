"""SparseAttention against attention on whole texts, with a mask."""

import numpy as np
import pytest
import tenon
from python.graphs import model_of, session_of

HEADS, KEY_HEADS, LAYOUTS, SIZE, BLOCK, BLOCKS = 4, 2, 2, 8, 16, 40
NODE = (
    "y, y_keys, y_values = com.microsoft.SparseAttention"
    f"<num_heads={HEADS}, kv_num_heads={KEY_HEADS}, sparse_block_size={BLOCK}>"
    "(q, k, v, keys, values, rows, columns, total, lengths)"
)


def sparse_rows(seen):
    columns = np.full((LAYOUTS, seen.sum((1, 2)).max()), -1, np.int32)
    for own, layout in zip(columns, seen, strict=True):
        own[: layout.sum()] = layout.nonzero()[1]
    starts = np.pad(seen.sum(2).cumsum(1), [(0, 0), (1, 0)])
    return {"rows": starts.astype(np.int32), "columns": columns}


def by_formula(query, key, value, seen):
    batch, tokens, _ = query.shape
    query, key, value = (x.reshape(batch, tokens, -1, SIZE) for x in (query, key, value))
    key, value = (x.repeat(HEADS // KEY_HEADS, 2) for x in (key, value))
    mask = np.tril(seen.repeat(BLOCK, 1).repeat(BLOCK, 2))[np.arange(HEADS) % LAYOUTS]
    weights = np.exp(np.einsum("bqhf,bkhf->bhqk", query, key) / np.sqrt(SIZE))
    weights *= mask[:, :tokens, :tokens]
    weights /= weights.sum(3, keepdims=True)
    return np.einsum("bhqk,bkhf->bqhf", weights, value).reshape(batch, tokens, -1)


class Text:
    """A prompt, and the tokens after it."""

    def __init__(self, prompt):
        random = np.random.default_rng(0)
        self.seen = np.tril(random.random((LAYOUTS, BLOCKS, BLOCKS)) < 0.4)
        self.seen |= np.eye(BLOCKS, dtype=bool)
        self.operands = {
            name: random.standard_normal((2, prompt + 3, heads * SIZE), np.float32)
            for name, heads in {"q": HEADS, "k": KEY_HEADS, "v": KEY_HEADS}.items()
        }
        self.steps = [(0, prompt), *((token, token + 1) for token in range(prompt, prompt + 3))]

    def feed(self, first, end, keys, values):
        counts = {"total": np.array(end, np.int32), "lengths": np.full(2, end, np.int32)}
        fresh = {name: x[:, first:end].copy() for name, x in self.operands.items()}
        return fresh | counts | {"keys": keys, "values": values}

    def model(self, cache):
        feed = self.feed(0, 1, cache, cache)
        shapes = {name: [None] * x.ndim for name, x in feed.items()}
        return model_of(NODE, feed, sparse_rows(self.seen), shapes=shapes)


@pytest.mark.parametrize(("prompt", "room"), [(31, 0), (31, 64), (600, 640)])
def test_a_prompt_and_the_tokens_after_it(prompt, room):
    text = Text(prompt)
    expected = by_formula(*text.operands.values(), text.seen)
    caches = [np.zeros((2, KEY_HEADS, room, SIZE), np.float32)] * 2
    session = session_of(text.model(caches[0]))
    for first, end in text.steps:
        result, *caches = session.run(None, text.feed(first, end, *caches))
        np.testing.assert_allclose(result, expected[:, first:end], atol=5e-6)


def test_a_text_that_outgrows_the_layouts_is_refused():
    text = Text(BLOCK * BLOCKS)
    cache = np.zeros((2, KEY_HEADS, 0, SIZE), np.float32)
    with pytest.raises(tenon.InvalidArgument, match=r"is 641, but .* layouts for 640"):
        session_of(text.model(cache)).run(None, text.feed(0, 641, cache, cache))
