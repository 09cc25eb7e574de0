"""The example that generates tokens, on a tiny language model."""

import subprocess

import numpy as np
import pytest
from checkout import BUILD
from cli.models import declare, i64, make_model, node, save_model
from onnx import helper

WORDS, HEADS, FEATURES = 50, 2, 8
WIDTH = HEADS * FEATURES
RANDOM = np.random.default_rng(3)
WEIGHTS = {
    "words": RANDOM.normal(size=(WORDS, 3 * WIDTH)).astype(np.float32),
    "places": RANDOM.normal(size=(64, 3 * WIDTH)).astype(np.float32),
    "readout": RANDOM.normal(size=(WIDTH, WORDS)).astype(np.float32),
    # These turn by no angle, so that both layers give the same text.
    "cosines": np.ones((64, FEATURES // 2), np.float32),
    "sines": np.zeros((64, FEATURES // 2), np.float32),
}
PAST = "past_key_values.0.key,past_key_values.0.value"
RESULTS = "heard,present.0.key,present.0.value"
LAYERS = {
    "Attention": [
        node("Split", "x", "q,k,v", axis=2, num_outputs=3),
        node("Attention", f"q,k,v,,{PAST}", RESULTS, q_num_heads=2, kv_num_heads=2, is_causal=1),
    ],
    "GroupQueryAttention": [
        node("ReduceSum", "attention_mask", "length", keepdims=0),
        node("Sub", "length,one", "last"),
        node("Shape", "attention_mask", "longest", start=1),
        node(
            "GroupQueryAttention",
            f"x,,,{PAST},last,longest,cosines,sines",
            RESULTS,
            domain="com.microsoft",
            num_heads=HEADS,
            kv_num_heads=HEADS,
            do_rotary=1,
        ),
    ],
}


def language_model(layer):
    nodes = [
        node("Gather", "words,input_ids", "meanings"),
        node("Gather", "places,position_ids", "positions"),
        node("Add", "meanings,positions", "x"),
        *layer,
        node("MatMul", "heard,readout", "logits"),
    ]
    inputs = [declare(name, np.int64) for name in ("input_ids", "position_ids", "attention_mask")]
    inputs += [declare(name, shape=["batch", HEADS, "past", FEATURES]) for name in PAST.split(",")]
    outputs = ["logits", *RESULTS.split(",")[1:]]
    model = make_model(nodes, inputs, outputs, WEIGHTS | {"one": i64([1])}, opset=23)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def next_token(text):
    """Reads the whole text again, with no cache."""
    x = WEIGHTS["words"][text] + WEIGHTS["places"][: len(text)]
    query, key, value = x.astype(float).reshape(-1, 3, HEADS, FEATURES).transpose(1, 2, 0, 3)
    weights = np.exp(query[:, -1:] @ key.swapaxes(1, 2) / np.sqrt(FEATURES))
    heard = weights @ value / weights.sum(-1, keepdims=True)
    return int(np.argmax(heard.ravel() @ WEIGHTS["readout"]))


@pytest.mark.parametrize("layer", LAYERS)
def test_the_example_generates_greedily(tmp_path, layer):
    path = save_model(language_model(LAYERS[layer]), tmp_path / "model.onnx")
    text = [7, 1, 30]
    command = [BUILD / "generate-tokens", path, "50", *map(str, text)]
    for _ in range(50):
        text.append(next_token(text))
    assert len(set(text)) > 10
    assert [int(token) for token in subprocess.check_output(command).split()] == text[3:]
