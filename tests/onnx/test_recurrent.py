"""Recurrent layers and attention, against their equations worked in f64."""

import itertools
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model, write_data_set
from cli.program import assert_all_pass, tenon_json
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
RANDOM = np.random.default_rng(0)


def draw(*shape, dtype=np.float32):
    return RANDOM.uniform(-1, 1, shape).astype(dtype)


def model_of(op, inputs, wanted, opset=27, given=None, **attributes):
    """Inputs that are None are omitted, as are outputs that are not `wanted`."""
    names = ["" if value is None else f"x{index}" for index, value in enumerate(inputs)]
    present = [(name, value) for name, value in zip(names, inputs, strict=True) if name]
    given = len(present) if given is None else given
    outputs = [f"y{index}" if is_wanted else "" for index, is_wanted in enumerate(wanted)]
    domain = "ai.onnx.preview" if op == "FlexAttention" else ""
    model = make_model(
        [helper.make_node(op, names, outputs, domain=domain, **attributes)],
        [declare(name, value.dtype) for name, value in present[:given]],
        [name for name in outputs if name],
        dict(present[given:]),
        opset,
    )
    model.opset_import.append(helper.make_opsetid("ai.onnx.preview", 1))
    return model, [value for _, value in present[:given]]


@pytest.fixture
def expect(tmp_path):
    """Adds a case, to be run twice: with its weights given, and with them constant."""
    numbers = itertools.count()

    def add(op, inputs, outputs, **attributes):
        wanted = [output is not None for output in outputs]
        for given in (1, None):
            folder = tmp_path / f"{next(numbers)}_{op}_{inputs[0].dtype}"
            model, fed = model_of(op, inputs, wanted, given=given, **attributes)
            for run in range(2):
                expected = itertools.compress(outputs, wanted)
                write_data_set(folder / f"test_data_set_{run}", fed, expected)
            save_model(model, folder / "model.onnx")

    return add


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(op, x, weights, state, functions, attributes):
    """One step of one sequence. Weights and biases have an axis for their gates."""
    w, r, (w_bias, r_bias), peepholes = weights
    hidden, memory = state
    limit = attributes.get("clip", np.inf)
    f, g = (lambda x, which=which: functions[which](x.clip(-limit, limit)) for which in (0, 1))
    fed, recalled = w @ x + w_bias, r @ hidden + r_bias
    sums = fed + recalled
    if op == "RNN":
        return f(sums[0]), memory
    if op == "GRU":
        update, reset = f(sums[:2])
        is_late = attributes.get("linear_before_reset")
        carried = reset * recalled[2] if is_late else r[2] @ (reset * hidden) + r_bias[2]
        return (1 - update) * g(fed[2] + carried) + update * hidden, memory
    opened = f(sums[0] + peepholes[0] * memory)
    forget = 1 - opened if attributes.get("input_forget") else f(sums[2] + peepholes[2] * memory)
    memory = forget * memory + opened * g(sums[3])
    return f(sums[1] + peepholes[1] * memory) * functions[2](memory), memory


def layer(op, dtype=np.float32, lengths=None, omit=(), functions=None, steps=5, **attributes):
    """The inputs and outputs of a layer with a batch of 3, 2 features and 4 hidden units."""
    direction = attributes.get("direction", "forward")
    count, gates = 1 + (direction == "bidirectional"), GATES[op]
    shapes = [(steps, 3, 2), (count, gates * 4, 2), (count, gates * 4, 4), (count, gates * 8)]
    shapes += [(3,), (count, 3, 4), (count, 3, 4), (count, 12)]
    inputs = [draw(*shape, dtype=dtype) for shape in shapes]
    x, w, r, bias, _, *states, peepholes = (
        value.astype(np.float64) * (index not in omit) for index, value in enumerate(inputs)
    )
    usual = [np.tanh] if op == "RNN" else [sigmoid, np.tanh, np.tanh]
    outputs = [np.zeros((steps, count, 3, 4)), np.zeros((count, 3, 4)), np.zeros((count, 3, 4))]
    for way, row in itertools.product(range(count), range(3)):
        weights = [w[way].reshape(gates, 4, 2), r[way].reshape(gates, 4, 4)]
        weights += [bias[way].reshape(2, gates, 4), peepholes[way].reshape(3, 4)]
        state = [initial[way, row] for initial in states]
        times = range(lengths[row] if lengths else steps)
        for time in reversed(times) if way or direction == "reverse" else times:
            chosen = functions[way] if functions else usual
            state = step(op, x[time, row], weights, state, chosen, attributes)
            outputs[0][time, way, row] = state[0]
            outputs[1][way, row], outputs[2][way, row] = state
    inputs[4] = lengths and np.int32(lengths)
    if attributes.get("layout"):
        for index in (0, 5, 6):
            inputs[index] = inputs[index].swapaxes(0, 1)
        outputs = [np.moveaxis(output, -2, 0) for output in outputs]
    inputs = [None if index in omit else value for index, value in enumerate(inputs)]
    outputs = [output.astype(dtype) for output in outputs]
    return (inputs, outputs) if op == "LSTM" else (inputs[:6], outputs[:2])


def test_every_direction_layout_and_length(expect, tmp_path):
    for op, direction, layout, lengths in itertools.product(
        GATES, ("forward", "reverse", "bidirectional"), (0, 1), (None, [4, 0, 2], [5, 1, 3])
    ):
        attributes = {"direction": direction, "layout": layout}
        expect(op, *layer(op, lengths=lengths, **attributes), **attributes)
    assert_all_pass(tmp_path)


def test_the_variants_of_each_cell_round_once_in_every_dtype(expect, tmp_path):
    variants = [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1})]
    variants += [("LSTM", {}), ("LSTM", {"input_forget": 1})]
    for (op, variant), dtype, omit in itertools.product(variants, FLOATS, ((), (3, 5, 6, 7))):
        attributes = {"direction": "bidirectional", "clip": 0.75, **variant}
        expect(op, *layer(op, dtype, omit=omit, **attributes), hidden_size=4, **attributes)
    assert_all_pass(tmp_path)
    assert not any(case["copies"] for case in tenon_json("verify", tmp_path)["cases"])


def test_old_opsets_omitted_outputs_and_no_steps(expect, tmp_path):
    for op in GATES:
        inputs, outputs = layer(op)
        expect(op, inputs, [None, *outputs[1:]], opset=1, output_sequence=0)
        expect(op, inputs, outputs[:1], opset=7)
        expect(op, *layer(op, lengths=[0, 0, 0]))
        expect(op, *layer(op, steps=0))
    endless = [draw(2**40, 0, 2), draw(1, 4, 2), draw(1, 4, 4)]
    expect("RNN", endless, [None, draw(1, 0, 4)])
    assert_all_pass(tmp_path)


def test_activations_use_up_only_the_parameters_that_they_have(expect, tmp_path):
    for name, with_defaults, with_parameters in [
        ("Relu", lambda x: x.clip(0), None),
        ("softsign", lambda x: x / (1 + abs(x)), None),
        ("Softplus", lambda x: np.log1p(np.exp(x)), None),
        ("Affine", lambda x: x, lambda x: x / 2 + 0.25),
        ("ScaledTanh", np.tanh, lambda x: np.tanh(x / 4) / 2),
        ("LeakyRelu", lambda x: np.maximum(x, x / 100), lambda x: np.maximum(x, x / 2)),
        ("ThresholdedRelu", lambda x: x * (x >= 1), lambda x: x * (x >= 0.5)),
        ("HardSigmoid", lambda x: (x / 5 + 0.5).clip(0, 1), lambda x: (x / 2 + 0.25).clip(0, 1)),
        (
            "Elu",
            lambda x: np.where(x < 0, np.expm1(x), x),
            lambda x: np.where(x < 0, np.expm1(x) / 2, x),
        ),
    ]:
        expect("RNN", *layer("RNN", functions=[[with_defaults]]), activations=[name])
        functions = [[sigmoid, np.tanh], [sigmoid, with_parameters or with_defaults]]
        expect(
            "GRU",
            *layer("GRU", functions=functions, direction="bidirectional"),
            direction="bidirectional",
            activations=["Sigmoid", "Tanh", "Sigmoid", name],
            activation_alpha=[0.5],
            activation_beta=[0.25],
        )
    assert_all_pass(tmp_path)


def attend(query, key, value, bias=0, softcap=None):
    """The result, and the scores at each of their four stages."""
    group = query.shape[1] // key.shape[1]
    key, value = (x.astype(np.float64).repeat(group, 1) for x in (key, value))
    scaled = query.astype(np.float64) @ key.swapaxes(2, 3) / np.sqrt(query.shape[3])
    capped = softcap * np.tanh(scaled / softcap) if softcap else scaled
    powers = np.exp(capped + bias)
    weights = powers / powers.sum(3, keepdims=True).clip(1e-300)
    return [
        x.astype(query.dtype) for x in (weights @ value, scaled, capped, capped + bias, weights)
    ]


def hidden_unless(visible):
    return np.where(visible, 0, -np.inf)


def merged(x):
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1)


def test_attention_shows_its_scores_at_each_stage(expect, tmp_path):
    mask = np.array([[0, 0, 0, 0], [1, 0, 1, 1], [1, 1, 0, 1]], bool)
    bias = hidden_unless(np.pad(mask, ((0, 0), (0, 1))) & np.tri(3, 5, 2, bool))
    attributes = {"q_num_heads": 4, "kv_num_heads": 2, "softcap": 0.5, "is_causal": 1}
    for mode, dtype in itertools.product(range(4), FLOATS):
        query, key = draw(2, 4, 3, 8, dtype=dtype), draw(2, 2, 5, 8, dtype=dtype)
        value = draw(2, 2, 5, 6, dtype=FLOATS[mode])
        result, *stages = attend(query, key, value, bias, 0.5)
        inputs = [merged(query), merged(key[:, :, 2:]), merged(value[:, :, 2:]), mask]
        inputs += [key[:, :, :2], value[:, :, :2]]
        outputs = [merged(result), key, value, stages[mode]]
        expect("Attention", inputs, outputs, qk_matmul_output_mode=mode, **attributes)
    assert_all_pass(tmp_path)
    # Only the scores of halves are copied.
    for case in tenon_json("verify", tmp_path)["cases"]:
        assert (case["copies"] > 0) == ("float16" in Path(case["folder"]).name)


def test_attention_takes_every_kind_of_mask(expect, tmp_path):
    heads = [draw(2, 2, 3, 4), draw(2, 1, 5, 4), draw(2, 1, 5, 4)]
    lengths = i64([4, 0])
    padding = hidden_unless(np.arange(5) < lengths[:, None, None, None])
    expect("Attention", [*heads, None, None, None, lengths], attend(*heads, padding)[:1])
    for dtype in (bool, np.uint8, np.int64, np.float16, np.float64):
        mask = RANDOM.integers(0, 3, (3, 4)).astype(dtype)
        bias = hidden_unless(mask) if dtype is bool else mask.astype(np.float64)
        bias = np.pad(bias, ((0, 0), (0, 1)), constant_values=-np.inf)
        expect("Attention", [*heads, mask], attend(*heads, bias)[:1])
        expect("Attention", [*heads, mask, None, None, lengths], attend(*heads, bias + padding)[:1])
    column = np.ones((3, 1), bool)
    expect("Attention", [*heads, column], attend(*heads)[:1], opset=23)
    expect("Attention", [*heads, column], attend(*heads, hidden_unless(np.arange(5) < 1))[:1])
    no_keys = [heads[0], draw(2, 1, 0, 4), draw(2, 1, 0, 4)]
    result, *stages = attend(*no_keys)
    expect("Attention", no_keys, [result, None, None, stages[3]], qk_matmul_output_mode=3)
    assert_all_pass(tmp_path)


def test_a_causal_query_is_the_last_of_the_valid_tokens(expect, tmp_path):
    value = f32([10, 20, 30, 40]).reshape(1, 1, 4, 1)
    inputs = [0 * value[:, :, :1], 0 * value, value, None, None, None, i64([3])]
    expect("Attention", inputs, [f32([[[[20]]]])], is_causal=1)
    for queries, keys in [(1, 6), (3, 6), (70, 300)]:
        # Lengths below the number of queries leave the first of those with no key.
        lengths = i64([keys, keys - 2, queries, queries - 1, 0])
        heads = [draw(5, 4, queries, 8), draw(5, 2, keys, 8), np.abs(draw(5, 2, keys, 8))]
        last_seen = np.arange(queries)[:, None] + lengths[:, None, None, None] - queries
        for mask in (None, RANDOM.random((queries, keys)) < 0.8):
            visible = (np.arange(keys) <= last_seen) & (True if mask is None else mask)
            result, *stages = attend(*heads, hidden_unless(visible))
            inputs, outputs = [*heads, mask, None, None, lengths], [result, None, None, stages[3]]
            expect("Attention", inputs, outputs, is_causal=1, qk_matmul_output_mode=3)
    assert_all_pass(tmp_path)


@pytest.mark.parametrize(("left", "right"), [(1, -1), (-1, 0), (2, 1)])
def test_a_window_lies_around_the_position_of_the_query(expect, tmp_path, left, right):
    query, key, value = draw(2, 2, 3, 4), draw(2, 1, 7, 4), np.abs(draw(2, 1, 7, 4))
    lengths = i64([7, 5])
    past = [query, key[:, :, 4:], value[:, :, 4:], None, key[:, :, :4], value[:, :, :4]]
    padded = [query, key, value, None, None, None, lengths]
    valid = lengths[:, None, None, None]
    caches = [([query, key, value], 0, 7), (past, 4, 7), (padded, valid - 3, valid)]
    for (inputs, offset, length), is_causal in itertools.product(caches, [0, 1]):
        ahead = np.arange(7) - np.arange(3)[:, None] - offset
        visible = (np.arange(7) < length) & ((ahead <= 0) | (not is_causal))
        visible = visible & ((left < 0) | (ahead >= -left)) & ((right < 0) | (ahead <= right))
        window = {"left_window_size": left, "right_window_size": right}
        result = attend(query, key, value, hidden_unless(visible))[:1]
        expect("Attention", inputs, result, is_causal=is_causal, **window)
    assert_all_pass(tmp_path)


def test_a_softmax_in_f64_tells_close_scores_apart(expect, tmp_path):
    query, key = f32([[[[1, 1]]]]), f32([[[[2**25, 1], [2**25, 0]]]])
    for op in ("Attention", "FlexAttention"):
        inputs, result = [query, key, f32([[[[1], [0]]]])], f32([[[[sigmoid(1)]]]])
        expect(op, inputs, [result], scale=1.0, softmax_precision=TensorProto.DOUBLE)
    assert_all_pass(tmp_path)


def modifier(op, inputs="s", dtype=np.float32, **attributes):
    nodes = [node(op, inputs, "t", **attributes)]
    return helper.make_graph(nodes, op, [declare("s", dtype)], [declare("t", dtype)])


def test_flex_attention_runs_its_subgraphs_in_the_precision_of_the_softmax(expect, tmp_path):
    for dtype in FLOATS:
        wide = np.float64 if dtype is np.float64 else np.float32
        query, key, value = (draw(2, heads, 3, 4, dtype=dtype) for heads in (4, 2, 2))
        bodies = {
            "score_mod": modifier("Tanh", dtype=wide),
            "prob_mod": modifier("Neg", dtype=wide),
        }
        result = attend(query, key, -value, softcap=1)[0]
        expect("FlexAttention", [query, key, value], [result], **bodies)
    assert_all_pass(tmp_path)


def test_the_other_layers_round_once(expect, tmp_path):
    def compare(op, inputs, count, **attributes):
        wide = [f32(x) if x is not None and x.dtype != np.int64 else x for x in inputs]
        model, fed = model_of(op, wide, [True] * count, **attributes)
        feeds = {value.name: x for value, x in zip(model.graph.input, fed, strict=True)}
        outputs = ReferenceEvaluator(model).run(None, feeds)
        expect(op, inputs, [output.astype(inputs[0].dtype) for output in outputs], **attributes)

    def operands(dtype, *shapes):
        return [shape and draw(*shape, dtype=dtype) for shape in shapes]

    for dtype in FLOATS[:3]:
        for interleaved in (0, 1):
            inputs = [*operands(dtype, (2, 3, 12), (9, 2), (9, 2)), i64([[8, 0, 3]])]
            attributes = {"num_heads": 2, "rotary_embedding_dim": 4, "interleaved": interleaved}
            compare("RotaryEmbedding", inputs, 1, **attributes)
        for activation, length, past in (("silu", 1, (2, 3, 3)), ("none", 5, None)):
            inputs = operands(dtype, (2, 3, length), (3, 1, 4), (3,), past)
            compare("CausalConvWithState", inputs, 2, activation=activation)
        for rule, tokens, past, decay, rate in [
            ("linear", 4, None, None, None),
            ("gated", 4, (2, 2, 3, 5), (2, 4, 2), None),
            ("gated_delta", 4, None, (2, 4, 6), (2, 4, 1)),
            ("delta", 0, (2, 2, 3, 5), None, (2, 0, 2)),
        ]:
            shapes = [(2, tokens, width) for width in (12, 6, 10)]
            inputs = operands(dtype, *shapes, past, decay, rate)
            compare("LinearAttention", inputs, 2, update_rule=rule, q_num_heads=4, kv_num_heads=2)
    past = draw(2, 3, 3)
    expect("CausalConvWithState", [draw(2, 3, 0), draw(3, 1, 4), None, past], [draw(2, 3, 0), past])
    assert_all_pass(tmp_path)


def test_named_sizes_reach_the_outputs(tmp_path):
    shapes = {"x": ["batch", "tokens", 8], "past": ["batch", 2, 5, 4], "w": [1, 12, 8]}
    shapes["r"] = [1, 12, 4]
    heads = {"q_num_heads": 2, "kv_num_heads": 2}
    nodes = [
        node("GRU", "x,w,r", "a,b", layout=1),
        node("Attention", "x,x,x,,past,past", "c", **heads),
        node("LinearAttention", "x,x,x", "d,e", update_rule="linear", **heads),
    ]
    inputs = [declare(name, shape=shape) for name, shape in shapes.items()]
    path = save_model(make_model(nodes, inputs, "abcde", opset=27), tmp_path / "model.onnx")
    report = tenon_json("check", path)
    assert [value["shape"] for entry in report["nodes"] for value in entry["outputs"]] == [
        ["batch", "tokens", 1, 4],
        ["batch", 1, 4],
        ["batch", "tokens", 8],
        ["batch", "tokens", 8],
        ["batch", 2, 4, 4],
    ]


RNN = [draw(5, 1, 2), draw(1, 4, 2), draw(1, 4, 4)]
HEADS = [draw(1, 2, 3, 4)] * 3
MERGED = [draw(1, 3, 8)] * 3
TWO_HEADS = {"q_num_heads": 2, "kv_num_heads": 2}


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("RNN", [*RNN, None, np.int32([6])], {}, "between 0 and 5, but holds 6"),
        ("RNN", RNN, {"hidden_size": 3}, "R must have the shape [1, 3, 3]"),
        ("RNN", RNN, {"activations": ["Gelu"]}, "not an activation"),
        ("GRU", RNN, {}, "R must have the shape [1, 12, 4]"),
        ("LSTM", RNN, {"activations": ["Tanh"]}, "3 activations, not 1"),
        ("Attention", MERGED, {}, "number of heads"),
        ("Attention", [draw(1, 1, 3, 4), *HEADS[1:]], {}, "a multiple of key heads"),
        ("Attention", [*HEADS, draw(3, 4)], {}, "attn_mask"),
        ("Attention", [*HEADS, None, HEADS[0]], {}, "both past_key and past_value"),
        ("FlexAttention", HEADS, {"score_mod": modifier("Flatten")}, "result of score_mod"),
        ("RotaryEmbedding", [HEADS[0], draw(4, 2), draw(4, 2), i64([[0, 1, 4]])], {}, "position 4"),
        ("RotaryEmbedding", [HEADS[0], *MERGED[1:]], {}, "cos_cache must give"),
        ("LinearAttention", MERGED, TWO_HEADS, "needs the input decay"),
        ("CausalConvWithState", [MERGED[0], draw(3, 1, 0)], {}, "cannot have the size 0"),
    ],
)
def test_what_is_invalid_is_refused(tmp_path, op, inputs, attributes, message):
    for given in (1, None):
        folder = tmp_path / str(given)
        model, fed = model_of(op, inputs, [True], given=given, **attributes)
        write_data_set(folder / "test_data_set_0", fed, inputs[:1])
        save_model(model, folder / "model.onnx")
    for case in tenon_json("verify", tmp_path, status=None)["cases"]:
        assert op in case["problem"]
        assert message in case["problem"]
