"""The attention operators of com.microsoft, against their equations worked in f64."""

import itertools
import json

import ml_dtypes
import numpy as np
import pytest
from cli.models import declare, make_model, save_model, write_data_set
from cli.program import assert_all_pass, refusal, tenon_json, verdicts
from onnx import helper

TOLERANCES = {np.float32: 2e-5, np.float16: 4e-3, ml_dtypes.bfloat16: 3e-2}
RANDOM = np.random.default_rng(0)
GROUP_INPUTS = (
    *("query", "key", "value", "past_key", "past_value", "last", "longest", "cos", "sin"),
    *("positions", "bias", "sinks", "key_scale", "value_scale", "query_gain", "key_gain", "new"),
)
MULTI_HEAD_INPUTS = (
    *("query", "key", "value", "bias", "mask", "score_bias", "past_key", "past_value"),
    *("past_length", "indirection"),
)
INPUTS = {
    "GroupQueryAttention": GROUP_INPUTS,
    "MultiHeadAttention": MULTI_HEAD_INPUTS,
    "Attention": ("x", "weights", "bias", "mask", "past", "score_bias", "past_length"),
    "RotaryEmbedding": ("x", "positions", "cos", "sin"),
}


def draw(*shape):
    """Numbers that every float dtype holds exactly."""
    return RANDOM.integers(-64, 65, shape) / 64


def i32(values):
    return np.array(values, np.int32)


def write_node(folder, op, given, outputs, dtype=np.float32, **attributes):
    def narrowed(array):
        return array.astype(dtype) if array.dtype == np.float64 else array

    last = max(INPUTS[op].index(name) for name in given)
    names = [name if name in given else "" for name in INPUTS[op][: last + 1]]
    inputs = {name: narrowed(given[name]) for name in names if name}
    constants = {name: inputs.pop(name) for name in ("weights", "cos", "sin") if name in inputs}
    results = [f"y{index}" for index in range(len(outputs))]
    model = make_model(
        [helper.make_node(op, names, results, domain="com.microsoft", **attributes)],
        [declare(name, value.dtype, value.shape) for name, value in inputs.items()],
        results,
        constants,
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    for run in range(2):
        write_data_set(folder / f"test_data_set_{run}", inputs.values(), map(narrowed, outputs))
    tolerance = TOLERANCES[dtype]
    (folder / "data.json").write_text(json.dumps({"rtol": tolerance, "atol": tolerance}))
    return save_model(model, folder / "model.onnx")


@pytest.fixture
def expect(tmp_path):
    """Adds a case in each dtype. They must all pass, and copy only for a bias or half scores."""
    numbers = itertools.count()
    copying = set()

    def add(op, given, outputs, **attributes):
        number = next(numbers)
        for dtype in TOLERANCES:
            folder = tmp_path / f"{number}_{np.dtype(dtype)}"
            write_node(folder, op, given, outputs, dtype, **attributes)
            shows_halves = len(outputs) == 4 and dtype != np.float32
            if op == "MultiHeadAttention" and (shows_halves or "bias" in given):
                copying.add(str(folder))

    yield add
    assert_all_pass(tmp_path)
    cases = tenon_json("verify", tmp_path)["cases"]
    assert {case["folder"] for case in cases if case["copies"]} == copying


def split(x, heads):
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def merge(x):
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1)


def rotate(x, cos, sin, positions, interleaved):
    pairs = cos.shape[1]
    first = np.arange(pairs) * (2 if interleaved else 1)
    second = first + (1 if interleaved else pairs)
    cos, sin = cos[positions][:, None], sin[positions][:, None]
    turned = x.copy()
    turned[..., first] = x[..., first] * cos - x[..., second] * sin
    turned[..., second] = x[..., first] * sin + x[..., second] * cos
    return turned


def scores_of(query, key, scale=None):
    key = key.repeat(query.shape[1] // key.shape[1], 1)
    return query @ key.swapaxes(2, 3) * (scale or query.shape[3] ** -0.5)


def weigh(scores, value, sinks=-np.inf):
    peak = scores.max(-1, keepdims=True)
    weights = np.exp(scores - peak)
    weights /= weights.sum(-1, keepdims=True) + np.exp(sinks - peak)
    return merge(weights @ value.repeat(scores.shape[1] // value.shape[1], 1))


def group_heads(given, heads, key_heads):
    if "key" in given:
        keys = [split(given[name], key_heads) for name in ("key", "value")]
        return split(given["query"], heads), *keys
    return np.split(split(given["query"], heads + 2 * key_heads), [heads, heads + key_heads], 1)


def present_of(past, fresh, starts, length):
    present = np.zeros((*fresh.shape[:2], length, fresh.shape[3]))
    for text, start in enumerate(starts):
        present[text, :, :start] = past[text, :, :start]
        present[text, :, start : start + fresh.shape[2]] = fresh[text]
    return present


def group_query_attention(given, num_heads, kv_num_heads, **options):
    query, key, value = group_heads(given, num_heads, kv_num_heads)
    tokens, lengths = query.shape[2], given["last"].ravel() + 1
    starts = lengths - given.get("new", np.minimum(lengths, tokens))
    places = starts[:, None] + np.arange(tokens)
    if "query_gain" in given:
        query, key = (
            x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * given[gain]
            for x, gain in ((query, "query_gain"), (key, "key_gain"))
        )
    if options.get("do_rotary"):
        positions = given.get("positions", places)
        if "positions" in given and given["longest"] == tokens:
            positions = positions[0, 0] + places
        angles = given["cos"], given["sin"], positions, options.get("rotary_interleaved")
        query, key = rotate(query, *angles), rotate(key, *angles)
    pasts = [given.get(name, key[:, :, :0]) for name in ("past_key", "past_value")]
    length = max(pasts[0].shape[2], given["longest"].item())
    if key.shape[2]:
        pairs = zip(pasts, (key, value), strict=True)
        pasts = [present_of(past, fresh, starts, length) for past, fresh in pairs]
    scores = scores_of(query, pasts[0], options.get("scale"))
    if cap := options.get("softcap"):
        scores = cap * np.tanh(scores / cap)
    if "bias" in given:
        scores[..., : given["bias"].shape[3]] += given["bias"]
    keys, place = np.arange(length), places[:, None, :, None]
    seen = keys < lengths[:, None, None, None]
    if options.get("causal", 1):
        seen = seen & (keys <= place) & (keys > place - options.get("local_window_size", length))
    sinks = 0 if options.get("smooth_softmax") else -np.inf
    sinks = given["sinks"][:, None, None] if "sinks" in given else sinks
    return weigh(np.where(seen, scores, -np.inf), pasts[1], sinks), *pasts


def decoding(lengths, tokens, past, heads=(6, 2), features=16):
    """The inputs for texts that have these lengths once they have their new tokens."""
    batch = len(lengths)
    given = {"last": i32(lengths) - 1, "longest": i32(max(lengths))}
    for name, count in zip(("query", "key", "value"), (*heads, heads[1]), strict=True):
        given[name] = draw(batch, tokens, count * features)
    if past is not None:
        for name in ("past_key", "past_value"):
            given[name] = draw(batch, heads[1], past, features)
    return given


def tables(rows, pairs):
    return {"cos": draw(rows, pairs), "sin": draw(rows, pairs)}


@pytest.fixture
def expect_group(expect):
    def add(given, heads=(6, 2), **attributes):
        attributes |= {"num_heads": heads[0], "kv_num_heads": heads[1]}
        outputs = group_query_attention(given, **attributes)
        expect("GroupQueryAttention", given, outputs, **attributes)

    return add


# Prompts, later prompts and single tokens; in caches that are absent, grow, or have room.
STAGES = [
    ([5, 5], 5, None),
    ([5, 3], 5, 0),
    ([5], 5, 12),
    ([9], 4, 5),
    ([8, 3, 1], 1, 7),
    ([8, 3], 1, 20),
    ([600, 40], 1, 700),
    ([330], 30, 300),
]


def test_group_query_attention_fills_and_grows_its_cache(expect_group):
    for lengths, tokens, past in STAGES:
        expect_group(decoding(lengths, tokens, past))
        given = decoding(lengths, tokens, past) | tables(600, 8)
        given["query"] = np.concatenate([given.pop(name) for name in GROUP_INPUTS[:3]], 2)
        expect_group(given, do_rotary=1, rotary_interleaved=tokens % 2)


@pytest.mark.parametrize("stage", [([7, 7], 7, None), ([530, 290], 1, 540), ([310], 20, 290)])
def test_group_query_attention_options(expect_group, stage):
    lengths, tokens, _ = stage
    for window in (1, 3, 270):
        expect_group(decoding(*stage), local_window_size=window)
    expect_group(decoding(*stage), softcap=0.5, scale=2.0)
    expect_group(decoding(*stage), smooth_softmax=1)
    expect_group(decoding(*stage), causal=0)
    expect_group(decoding(*stage) | {"sinks": draw(6) * 8})
    expect_group(decoding(*stage) | {"query_gain": draw(16), "key_gain": draw(16)})
    for leading in ((1, 6), (len(lengths), 1)):
        bias = {"bias": draw(*leading, tokens, max(lengths)), "sinks": draw(6)}
        expect_group(decoding(*stage) | bias, local_window_size=5)
    positions = {"positions": RANDOM.integers(0, 500, (len(lengths), tokens))}
    expect_group(decoding(*stage) | tables(600, 8) | positions, do_rotary=1)


def test_group_query_attention_takes_heads_of_any_size(expect_group):
    for heads, features in (((1, 1), 3), ((8, 1), 80), ((9, 1), 40), ((2, 2), 272)):
        given = decoding([263], 1, 262, heads, features) | tables(263, features // 3)
        expect_group(given, heads, do_rotary=1, rotary_interleaved=heads[0] % 2)


def test_group_query_attention_with_padded_chunks_or_no_new_keys(expect_group):
    expect_group(decoding([9, 6], 4, 16) | {"new": i32([4, 2])} | tables(16, 8), do_rotary=1)
    expect_group(decoding([9], 2, 9) | {"key": draw(1, 0, 32), "value": draw(1, 0, 32)})


def padding_masks(queries, keys):
    """Each form of mask for a batch of 2, with the keys that it leaves."""
    index, ends, starts = np.arange(keys), i32([keys, 2]), i32([1, 0])
    before_end = (index < ends[:, None])[:, None]
    yield ends, before_end
    yield np.concatenate([ends, starts]), before_end & (index >= starts[:, None, None])
    yield np.concatenate([ends, i32([0, queries, 2 * queries, 0, keys, 2 * keys])]), before_end
    flags = i32(RANDOM.random((2, queries, keys)) < 0.6) | i32(index == 0)
    yield flags[:, 0], flags[:, :1] > 0
    yield flags, flags > 0


def causal(scores, past):
    queries, keys = scores.shape[2:]
    return np.where(np.arange(keys) <= past + np.arange(queries)[:, None], scores, -np.inf)


def test_multi_head_attention_forms(expect):
    def add(given, query, key, value):
        expect("MultiHeadAttention", given, [weigh(scores_of(query, key), value)], num_heads=2)

    packed = draw(2, 3, 2, 3, 8)
    query, key, value = packed.transpose(3, 0, 2, 1, 4)
    add({"query": packed}, query, key, value)
    add({"query": merge(query), "key": packed[:, :, :, 1:]}, query, key, value)
    key, value, bias = draw(2, 2, 5, 8), draw(2, 2, 5, 4), draw(40)
    biases = [part.reshape(2, 1, -1) for part in np.split(bias, [16, 32])]
    given = {"query": merge(query), "key": merge(key), "value": merge(value), "bias": bias}
    add(given, query + biases[0], key + biases[1], value + biases[2])
    key, value, bias = draw(2, 2, 5, 8), draw(2, 2, 5, 8), draw(48)
    given = {"query": merge(query), "key": key, "value": value, "bias": bias}
    add(given, query + bias[:16].reshape(2, 1, 8), key, value)


@pytest.mark.parametrize("tokens", [1, 3])
def test_multi_head_attention_with_a_past_and_masks(expect, tokens):
    query, key, value = draw(2, 2, tokens, 8), draw(2, 2, 4 + tokens, 8), draw(2, 2, 4 + tokens, 8)
    given = {"query": merge(query), "key": merge(key[:, :, 4:]), "value": merge(value[:, :, 4:])}
    given |= {"past_key": key[:, :, :4], "past_value": value[:, :, :4]}
    bias = draw(1, 2, tokens, 4 + tokens)
    for mask, seen in padding_masks(tokens, 4 + tokens):
        scores = scores_of(query, key, 0.5) + bias + np.where(seen, 0, -3)[:, None]
        masked = given | {"mask": mask, "score_bias": bias}
        options = {"num_heads": 2, "scale": 0.5, "mask_filter_value": -3.0}
        expect("MultiHeadAttention", masked, [weigh(scores, value), key, value, scores], **options)
    result = weigh(causal(scores_of(query, key), 4), value)
    expect("MultiHeadAttention", given, [result, key, value], num_heads=2, unidirectional=1)

    def buffer(x):
        return np.pad(x, [(0, 0), (0, 0), (0, 9 - x.shape[2]), (0, 0)])

    given |= {name: buffer(given[name]) for name in ("past_key", "past_value")}
    for mask in ({}, {"mask": np.ones((2, 4 + tokens), np.int32)}):
        shared = given | mask | {"past_length": i32([4])}
        outputs = [result, buffer(key), buffer(value)]
        expect("MultiHeadAttention", shared, outputs, num_heads=2, unidirectional=1)


def test_attention_projects_its_input(expect):
    given = {"x": draw(2, 3, 5), "weights": draw(5, 48) / 2, "bias": draw(48)}
    projected = given["x"] @ given["weights"] + given["bias"]
    query, key, value = np.split(split(projected, 6), 3, 1)
    for mask, seen in padding_masks(3, 3):
        result = weigh(scores_of(query, key) + np.where(seen, 0, -10000)[:, None], value)
        expect("Attention", given | {"mask": mask}, [result], num_heads=2)
    narrow = given | {"weights": given["weights"][:, :40], "bias": given["bias"][:40]}
    result = weigh(scores_of(query, key), split(projected[..., 32:40], 2))
    expect("Attention", narrow, [result], num_heads=2, qkv_hidden_sizes=[16, 16, 8])

    past = draw(2, 2, 2, 4, 8)
    present = np.concatenate([past, np.stack([key, value])], 3)
    outputs = [weigh(causal(scores_of(query, present[0]), 4), present[1]), present]
    expect("Attention", given | {"past": past}, outputs, num_heads=2, unidirectional=1)
    triangle = np.broadcast_to(np.tri(9, dtype=np.int32), (2, 1, 9, 9))
    expect("Attention", given | {"past": past, "mask": triangle}, outputs, num_heads=2)
    buffer = np.concatenate([past, np.zeros((2, 2, 2, 3, 8))], 3)
    shared = given | {"past": buffer, "past_length": i32([4])}
    expect("Attention", shared, outputs, num_heads=2, unidirectional=1, past_present_share_buffer=1)


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding(expect, interleaved):
    x, listed = draw(2, 3, 4, 40), RANDOM.integers(0, 9, (2, 4))
    cases = [(20, {}), (18, {"rotary_embedding_dim": 36, "num_heads": 3})]
    for (pairs, options), first in itertools.product(cases, (None, 2)):
        angles = tables(9, pairs)
        positions = listed if first is None else first + np.arange(4)[None]
        given = angles | {"positions": listed if first is None else np.array([first])}
        turned = rotate(x, *angles.values(), positions, interleaved)
        for form in (merge, np.asarray):
            inputs = given | {"x": form(x)}
            expect("RotaryEmbedding", inputs, [form(turned)], interleaved=interleaved, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"last": i32([8])}, "seqlens_k gives a text 9 tokens"),
        ({"last": i32([-2])}, "seqlens_k gives a text -1 tokens"),
        ({"last": i32([11]), "longest": i32(12)}, "11 of them past"),
        ({"last": i32([1, 1])}, "seqlens_k must have the shape [1]"),
        ({"new": i32([2])}, "query_seqlens must be from 0 to 1"),
        ({"past_value": draw(1, 2, 7, 16)}, "past_value must have the shape [1, 2, 8, 16]"),
        ({"bias": draw(1, 1, 1, 3)}, "there is room for 3"),
        (tables(4, 8), "the position 4 is outside cos_cache"),
        (tables(8, 9), "cannot turn 9 pairs"),
    ],
)
def test_bad_inputs_are_named(tmp_path, change, message):
    given = decoding([5], 1, 8) | tables(8, 8) | change
    options = {"num_heads": 6, "kv_num_heads": 2, "do_rotary": 1}
    write_node(tmp_path, "GroupQueryAttention", given, [draw(1)], **options)
    [(_, line)] = verdicts(tmp_path).values()
    assert message in line


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k_quant_type": "PER_TENSOR"}, "a quantized cache is not supported"),
    ],
)
def test_what_is_not_supported_is_refused_at_planning(tmp_path, options, message):
    options = options | {"num_heads": 6, "kv_num_heads": 2}
    model = write_node(tmp_path, "GroupQueryAttention", decoding([5], 1, 8), [draw(1)], **options)
    assert message in refusal("bench", model, status=3)
