"""The QLinear operators of com.microsoft that are no products, and QAttention, against NumPy."""

from dataclasses import dataclass

import numpy as np
import pytest
from cli.runtime_cases import call
from numpy.lib.stride_tricks import sliding_window_view


@dataclass
class Grid:
    scale: np.ndarray
    zero_point: np.ndarray

    def __iter__(self):
        return iter([self.scale, self.zero_point])

    def real(self, codes):
        return (codes.astype(float) - self.zero_point) * float(self.scale)

    def codes(self, real):
        """The operands must leave no result so near a tie that f32 could round it either way."""
        steps = real / float(self.scale)
        assert (abs(steps % 1 - 0.5) > 3e-5).all()
        limits = np.iinfo(self.zero_point.dtype)
        return (np.round(steps) + self.zero_point).clip(limits.min, limits.max).astype(limits.dtype)


class Bytes:
    def __init__(self, dtype):
        self.dtype = dtype
        self.lowest = np.iinfo(dtype).min
        self.random = np.random.default_rng(0)
        self.first = self.grid(0.0317291, 120)
        self.second = self.grid(0.0213577, 97)
        self.result = self.grid(0.0271183, 131)

    def grid(self, scale, above_lowest):
        return Grid(np.array(scale, np.float32), np.array(self.lowest + above_lowest, self.dtype))

    def codes(self, *shape):
        return (self.random.integers(0, 256, shape) + self.lowest).astype(self.dtype)

    def all_codes(self):
        return (np.arange(256 + 19) % 256 + self.lowest).astype(self.dtype)


@pytest.fixture(params=[np.uint8, np.int8], ids=["u8", "i8"])
def q(request):
    return Bytes(request.param)


@pytest.mark.parametrize(("op", "function"), [("QLinearAdd", np.add), ("QLinearMul", np.multiply)])
@pytest.mark.parametrize(
    ("left", "right"), [((3, 101), (3, 101)), ((2, 3, 70), (3, 1)), ((), (70,)), ((0, 3), (3,))]
)
def test_sums_and_products(q, op, function, left, right, tmp_path):
    a, b = q.codes(*left), q.codes(*right)
    expected = q.result.codes(function(q.first.real(a), q.second.real(b)))
    call(op, a, *q.first, b, *q.second, *q.result).gives(tmp_path, expected)


@pytest.mark.parametrize("shape", [(40000,), (1,), (200, 1), (200,)])
def test_a_sum_of_many_tiles(q, shape, tmp_path):
    unit = q.grid(1, 128)
    a, b = q.codes(*(shape if shape == (40000,) else (200, 200))), q.codes(*shape)
    expected = unit.codes(unit.real(a) + unit.real(b))
    call("QLinearAdd", a, *unit, b, *unit, *unit).gives(tmp_path, expected)


def test_a_sum_rounds_ties_to_even_after_its_zero_point(tmp_path):
    one, two = np.array(1, np.float32), np.array(2, np.float32)
    a, b = np.uint8([0, 1, 2, 255]), np.uint8([1, 2, 3, 255])
    node = call("QLinearAdd", a, one, None, b, one, None, two, np.array(1, np.uint8))
    node.gives(tmp_path, np.uint8([2, 2, 4, 255]))


def test_sigmoid(q, tmp_path):
    x, result = q.all_codes(), q.grid(1 / 255.3, 0)
    expected = result.codes(1 / (1 + np.exp(-q.first.real(x))))
    call("QLinearSigmoid", x, *q.first, *result).gives(tmp_path, expected)


def test_leaky_relu(q, tmp_path):
    x = q.all_codes()
    real = q.first.real(x)
    expected = q.result.codes(np.where(real < 0, real / 4, real))
    call("QLinearLeakyRelu", x, *q.first, *q.result, alpha=0.25).gives(tmp_path, expected)


@pytest.mark.parametrize(("opset", "axis", "axes"), [(13, -1, -1), (13, 1, 1), (11, 1, (1, 2))])
def test_softmax(q, opset, axis, axes, tmp_path):
    x, result = q.codes(2, 3, 9), q.grid(1 / 256, 0)
    powers = np.exp(q.first.real(x))
    expected = result.codes(powers / powers.sum(axes, keepdims=True))
    call("QLinearSoftmax", x, *q.first, *result, opset=opset, axis=axis).gives(tmp_path, expected)


def with_channels(image, are_last):
    return np.ascontiguousarray(np.moveaxis(image, 1, -1)) if are_last else image


@pytest.mark.parametrize("channels_last", [0, 1])
def test_global_average_pool(q, channels_last, tmp_path):
    x = q.codes(2, 19, 5, 7)
    expected = q.result.codes(q.first.real(x).mean((2, 3), keepdims=True))
    inputs = [with_channels(x, channels_last), *q.first, *q.result]
    node = call("QLinearGlobalAveragePool", *inputs, channels_last=channels_last)
    node.gives(tmp_path, with_channels(expected, channels_last))


@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize("counts_padding", [0, 1])
def test_average_pool(q, channels_last, counts_padding, tmp_path):
    x = q.codes(2, 9, 5, 6)
    widths = [(0, 0), (0, 0), (1, 1), (0, 1)]
    padded = np.pad(q.first.real(x), widths, constant_values=0 if counts_padding else np.nan)
    means = np.nanmean(sliding_window_view(padded, (3, 2), (2, 3))[:, :, ::2], (4, 5))
    node = call("QLinearAveragePool", with_channels(x, channels_last), *q.first, *q.result)
    node.attributes = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
    node.attributes |= {"channels_last": channels_last, "count_include_pad": counts_padding}
    node.gives(tmp_path, with_channels(q.result.codes(means), channels_last))


def test_concat(q, tmp_path):
    parts = [(q.codes(2, 40), q.first), (q.codes(2, 3), q.result), (q.codes(2, 1), q.second)]
    expected = q.result.codes(np.concatenate([grid.real(x) for x, grid in parts], -1))
    inputs = [entry for x, grid in parts for entry in (x, *grid)]
    call("QLinearConcat", *q.result, *inputs, axis=-1).gives(tmp_path, expected)


@pytest.mark.parametrize("other", ["second", "result"])
def test_where(q, other, tmp_path):
    condition, x, y, grid = q.codes(2, 1, 20) % 2 == 0, q.codes(3, 20), q.codes(), getattr(q, other)
    expected = q.result.codes(np.where(condition, q.first.real(x), grid.real(y)))
    call("QLinearWhere", condition, x, *q.first, y, *grid, *q.result).gives(tmp_path, expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_quantize_and_dequantize(dtype, tmp_path):
    scale, zero_point = np.float32([0.5, 0.25]), np.array([3, 100], dtype)
    real, codes = np.float32([[1, -1.5], [2, -0.25]]), np.array([[5, 0], [108, 99]], dtype)
    call("QuantizeLinear", real, scale, zero_point, axis=0).gives(tmp_path / "to", codes)
    call("DequantizeLinear", codes, scale, zero_point, axis=0).gives(tmp_path / "from", real)


@pytest.mark.parametrize("past_tokens", [0, 2])
def test_quantized_attention(q, past_tokens, tmp_path):
    x, weight, weights = q.codes(2, 3, 5), q.codes(5, 24), q.grid(0.002, 128)
    bias = q.random.standard_normal(24, np.float32)
    past = q.random.standard_normal((2, 2, 2, past_tokens, 4), np.float32)
    projected = q.first.real(x) @ weights.real(weight) + bias
    query, *fresh = projected.reshape(2, 3, 3, 2, 4).transpose(2, 0, 3, 1, 4)
    present = np.concatenate([past, fresh], 3)
    lengths = np.int32([3, 2]) + past_tokens
    keys = np.arange(past_tokens + 3)
    sees = (keys < lengths[:, None, None, None]) & (keys <= keys[past_tokens:, None])
    powers = np.exp(query @ present[0].swapaxes(2, 3) / 2) * sees
    attended = (powers / powers.sum(-1, keepdims=True) @ present[1]).swapaxes(1, 2)
    inputs = [x, weight, bias, q.first.scale, weights.scale, lengths]
    inputs += [q.first.zero_point, weights.zero_point, past if past_tokens else None]
    node = call("QAttention", *inputs, num_heads=2, unidirectional=1)
    node.gives(tmp_path, np.float32(attended.reshape(2, 3, 8)), np.float32(present), tolerance=1e-5)


CODES, SCALE, ZERO = np.uint8([[1, 2]]), np.array(1, np.float32), np.array(0, np.uint8)


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (call("QLinearSigmoid", CODES, np.float32([1, 2]), ZERO, SCALE), "must be a scalar"),
        (call("QLinearSigmoid", CODES, SCALE, np.array(0, np.int8), SCALE), "must be u8, not i8"),
        (call("QLinearAdd", CODES, SCALE, ZERO, CODES, SCALE), "input 6 is missing"),
        (call("QLinearGlobalAveragePool", CODES, SCALE, ZERO, SCALE, ZERO), "a spatial axis"),
        (call("QLinearConcat", SCALE, ZERO, CODES, SCALE, ZERO, CODES, axis=0), "each tensor"),
    ],
    ids=lambda value: getattr(value, "op", ""),
)
def test_a_bad_node_gets_a_clear_error(node, words, tmp_path):
    assert words in node.refusal(tmp_path)
