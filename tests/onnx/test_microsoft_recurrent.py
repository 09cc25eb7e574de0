"""DynamicQuantizeLSTM, linear attention and the layers around that, against NumPy."""

import numpy as np
import pytest
from cli.models import f32, i64
from cli.runtime_cases import call


@pytest.fixture
def normal():
    random = np.random.default_rng(0)
    return lambda *shape: f32(random.standard_normal(shape))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def rounded_to_bytes(x):
    low, high = min(x.min(), 0), max(x.max(), 0)
    scale = (high - low) / 255 or 1
    zero = np.rint(-low / scale)
    return (np.clip(np.rint(x / scale) + zero, 0, 255) - zero) * scale


def lstm_direction(x, weights, recurrence, bias, hidden, lengths, times, clip):
    fed = rounded_to_bytes(x) @ weights + bias.reshape(2, -1).sum(0)
    memory = np.zeros_like(hidden)
    history = np.zeros((len(x), *hidden.shape))
    for time in times:
        sums = np.clip(fed[time] + rounded_to_bytes(hidden) @ recurrence, -clip, clip)
        entry, output, forget, candidate = np.split(sums, 4, 1)
        is_live = (time < lengths)[:, None]
        fresh = sigmoid(forget) * memory + sigmoid(entry) * np.tanh(candidate)
        memory = np.where(is_live, fresh, memory)
        hidden = np.where(is_live, sigmoid(output) * np.tanh(memory), hidden)
        history[time] = hidden * is_live
    return history, hidden, memory


def quantized_lstm(normal, dtype=np.int8, by_column=False, lengths=(4, 4), clip=np.inf):
    random = np.random.default_rng(1)
    size, limits, lengths = 6, np.iinfo(dtype), np.array(lengths, np.int32)
    parameters = (2, 4 * size) if by_column else (2,)
    stored, real = [], []
    for depth in (5, size):
        codes = random.integers(limits.min, limits.max + 1, (2, depth, 4 * size))
        scales = f32(random.uniform(0.002, 0.006, parameters))
        zeros = limits.min + random.integers(120, 136, parameters)
        stored.append([codes.astype(dtype), scales, zeros.astype(dtype)])
        real.append((codes - zeros.reshape(2, 1, -1)) * scales.reshape(2, 1, -1))
    x, bias, hidden = normal(4, len(lengths), 5), normal(2, 8 * size), normal(2, len(lengths), size)
    inputs = [x, stored[0][0], stored[1][0], bias, lengths, hidden, None, None]
    node = call("DynamicQuantizeLSTM", *inputs, *stored[0][1:], *stored[1][1:], hidden_size=size)
    node.attributes |= {"direction": "bidirectional"} | ({} if np.isinf(clip) else {"clip": clip})
    walks = [
        lstm_direction(x, real[0][way], real[1][way], bias[way], hidden[way], lengths, times, clip)
        for way, times in enumerate([range(4), range(3, -1, -1)])
    ]
    history, hidden, memory = map(f32, zip(*walks, strict=True))
    return node, (history.swapaxes(0, 1), hidden, memory)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize(
    "form",
    [{"lengths": [4]}, {"lengths": [2, 4, 3]}, {"lengths": [4] * 50}, {"clip": 0.8}],
    ids=["one", "ragged", "many", "clipped"],
)
def test_an_lstm_quantizes_its_input_once_and_each_state(tmp_path, normal, dtype, by_column, form):
    node, outputs = quantized_lstm(normal, dtype, by_column, **form)
    node.gives(tmp_path, *outputs, tolerance=1e-5)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (8, f32([1]), "of W must have the shape [2] or [2, 24], not [1]"),
        (11, None, "must have a scale and a zero point"),
        (9, np.zeros(2, np.uint8), "input 9 cannot be u8"),
        (2, np.zeros((2, 24, 6), np.int8), "R must have the shape [2, 6, 24]"),
    ],
)
def test_what_a_quantized_lstm_refuses(tmp_path, normal, place, value, message):
    node, _ = quantized_lstm(normal)
    node.inputs[place] = value
    assert message in node.refusal(tmp_path)


def linear_attention(query, key, value, state, decay, rate):
    """All have a head for each state, and the query may have more."""
    state = state.astype(float)
    group = query.shape[2] // state.shape[1]
    result = np.zeros((*query.shape[:3], state.shape[3]))
    for token in range(query.shape[1]):
        state = state * np.exp(decay[:, token, ..., None])
        fresh = value[:, token]
        if rate is not None:
            recalled = np.einsum("bhk,bhkv->bhv", key[:, token], state)
            fresh = (fresh - recalled) * rate[:, token, :, None]
        state = state + key[:, token, ..., None] * fresh[:, :, None]
        result[:, token] = np.einsum("bhk,bhkv->bhv", query[:, token], state.repeat(group, 1))
    return f32(result.reshape(*query.shape[:2], -1)), f32(state)


@pytest.mark.parametrize(("queries", "keys"), [(4, 4), (2, 2), (8, 1)])
@pytest.mark.parametrize(("rule", "decays"), [("gated_delta", 1), ("gated", 6)])
@pytest.mark.parametrize("width", [3, 70])
def test_states_share_heads(tmp_path, normal, queries, keys, rule, decays, width):
    query, key, value = normal(2, 5, queries, 6), normal(2, 5, keys, 6) / 3, normal(2, 5, 4, width)
    state, decay = normal(2, 4, 6, width), -abs(normal(2, 5, 4, decays))
    rate = sigmoid(normal(2, 5, 4)) if rule == "gated_delta" else None
    merged = [x.reshape(2, 5, -1) for x in (query, key, value, decay)]
    attributes = {"q_num_heads": queries, "kv_num_heads": 4, "scale": 1.0, "update_rule": rule}
    node = call("LinearAttention", *merged[:3], state, merged[3], rate, **attributes)
    spread = query.repeat(max(4 // queries, 1), 2), key.repeat(4 // keys, 2)
    node.gives(tmp_path, *linear_attention(*spread, value, state, decay, rate), tolerance=1e-5)


def test_causal_convolution(tmp_path, normal):
    x, weights, bias, past = normal(2, 3, 5), normal(3, 1, 4), normal(3), normal(2, 3, 3)
    joined = np.concatenate([past, x], 2)
    sums = sum(joined[..., tap : tap + 5] * weights[..., tap] for tap in range(4)) + bias[:, None]
    node = call("CausalConvWithState", x, weights, bias, past, activation="silu", ndim=1)
    node.gives(tmp_path / "good", sums * sigmoid(sums), joined[..., -3:], tolerance=1e-5)
    node.attributes["dilation"] = 2
    assert "dilation must be 1; 2 is not supported" in node.refusal(tmp_path / "bad")


def test_gates(tmp_path, normal):
    x, y, gate, scale = normal(2, 3, 8), normal(2, 3, 8), normal(2, 3, 1), normal(4)
    call("GatedAdd", x, y, gate).gives(tmp_path / "add", x + y * gate, tolerance=1e-6)
    groups = x.reshape(-1, 4)
    norm = (groups / np.sqrt((groups**2).mean(1, keepdims=True) + 0.1) * scale).reshape(x.shape)
    for name, opened in {"silu": y * sigmoid(y), "sigmoid": sigmoid(y)}.items():
        node = call("GatedRMSNorm", x, scale, y, epsilon=0.1, activation=name)
        node.gives(tmp_path / name, norm * opened, tolerance=1e-5)
    bias, factor = normal(8), normal(8)
    decay = factor * np.log1p(np.exp(x + bias))
    node = call("LinearAttentionGate", x, bias, factor, y)
    node.gives(tmp_path / "decay", decay, sigmoid(y), tolerance=1e-5)
    assert "groups of 3" in call("GatedRMSNorm", x, normal(3), y).refusal(tmp_path / "groups")
    assert "[2, 3, 1]" in call("GatedAdd", x, y, y).refusal(tmp_path / "rows")


@pytest.mark.parametrize(("layout", "owners"), [(0, [0, 0, 0, 1, 1, 2]), (1, [0, 1, 2, 0, 1, 0])])
def test_each_pair_turns_by_one_of_three_positions(tmp_path, normal, layout, owners):
    x, angles = normal(2, 3, 2, 16), normal(9, 6)
    positions = i64(np.random.default_rng(1).integers(0, 9, (3, 2, 3)))
    chosen = angles[positions[owners].transpose(1, 2, 0), np.arange(6)][:, :, None]
    turned = (x[..., :6] + 1j * x[..., 6:12]) * np.exp(1j * chosen)
    expected = np.concatenate([turned.real, turned.imag, x[..., 12:]], -1).reshape(2, 3, -1)
    node = call("MRotaryEmbedding", x.reshape(2, 3, -1), positions, np.cos(angles), np.sin(angles))
    node.attributes = {"mrope_section": [3, 2, 1], "mrope_layout": layout}
    node.attributes |= {"num_heads": 2, "rotary_embedding_dim": 12}
    node.gives(tmp_path / "good", f32(expected), tolerance=1e-5)
    node.inputs[1] = positions - 9
    assert "out of range" in node.refusal(tmp_path / "negative")
    node.attributes["mrope_section"] = [3, 2, 2]
    assert "adds up to 7, but it turns 6 pairs" in node.refusal(tmp_path / "sections")
