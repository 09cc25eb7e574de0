"""IOBinding and OrtValue."""

import ml_dtypes
import numpy as np
import pytest
import tenon
from cli.models import f32
from python.graphs import model_of, session_of
from tenon import OrtValue

HEADS = "num_heads=4, kv_num_heads=2"
DECODERS = {
    "concat": (
        "y_keys = Concat<axis=2>(keys, fresh) y_values = Concat<axis=2>(values, fresh) "
        "y = ReduceSum(y_keys)"
    ),
    "scaled": (
        "grown = Concat<axis=2>(keys, fresh) y_keys = Neg(grown) y_values = Identity(values) "
        "y = Neg(values)"
    ),
    "grouped": (
        "y, y_keys, y_values = "
        f'com.microsoft.GroupQueryAttention<{HEADS}>(x, "", "", keys, values, last, longest)'
    ),
}


def session_for(text, feed):
    open_sizes = {name: [None] * np.ndim(array) for name, array in feed.items()}
    return session_of(model_of(text, feed, shapes=open_sizes))


def bind_array(bind, name, array):
    bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)


def token(length, seed=0, longest=None):
    """The inputs for the token that follows so many."""
    random = np.random.default_rng([length, seed])
    return {
        "x": random.standard_normal((1, 1, 64), np.float32),
        "fresh": random.standard_normal((1, 2, 1, 8), np.float32),
        "last": np.array([length], np.int32),
        "longest": np.array(longest or length + 1, np.int32),
    }


class Decoder:
    def __init__(self, kind, length):
        self.first = np.random.default_rng(0).standard_normal((2, 1, 2, length, 8), np.float32)
        feed = token(0) | {"keys": self.first[0], "values": self.first[1]}
        self.session = session_for(DECODERS[kind], feed)
        self.names = ["y", "y_keys", "y_values"]

    def plain(self, inputs, keys, values):
        return self.session.run(self.names, inputs | {"keys": keys, "values": values})

    def bound(self, inputs, keys, values):
        feed = {name: OrtValue.ortvalue_from_numpy(array) for name, array in inputs.items()}
        return self.session.run_with_ort_values(self.names, feed | {"keys": keys, "values": values})


def address_of(value):
    """`data_ptr` would move a cache to memory of its own."""
    return np.asarray(value._content).ctypes.data


def test_outputs_are_made_or_written_in_the_order_of_binding():
    x = f32([1, -2])
    session = session_for("y1 = Neg(x) y2 = Abs(x) y3 = Exp(x)", {"x": x})
    binding = session.io_binding()
    given = np.zeros(2, np.float32)
    bind_array(binding.bind_input, "x", x)
    binding.bind_output("y2")
    bind_array(binding.bind_output, "y1", given)
    session.run_with_iobinding(binding)
    first = binding.get_outputs()
    x *= 2
    session.run_with_iobinding(binding)
    assert [value.numpy().tolist() for value in first] == [[1, 2], [-2, 4]]
    assert first[1].data_ptr() == given.ctypes.data
    copies = binding.copy_outputs_to_cpu()
    given[:] = 0
    assert [copy.tolist() for copy in copies] == [[2, 4], [-2, 4]]


@pytest.mark.parametrize("size", [3, 40_000])
@pytest.mark.parametrize(
    "text",
    [
        "ya = Neg(b) yb = Exp(a) y = Add(a, b)",
        "ya = Identity(b) yb = Identity(a) y = Identity(a)",
        "y = Neg(a) ya = Exp(b) yb = Abs(b)",
    ],
)
def test_an_output_may_be_bound_to_any_input(text, size):
    a, b = np.random.default_rng(0).standard_normal((2, size), np.float32)
    session = session_for(text, {"a": a, "b": b})
    binding = session.io_binding()
    for name, array in {"a": a, "b": b}.items():
        binding.bind_cpu_input(name, array)
        bind_array(binding.bind_output, f"y{name}", array)
    binding.bind_output("y")
    for _ in range(2):
        expected = session.run(["ya", "yb", "y"], {"a": a, "b": b})
        session.run_with_iobinding(binding)
        np.testing.assert_equal([a, b, binding.get_outputs()[2].numpy()], expected)


def test_an_output_may_have_gaps_or_overlap_part_of_an_input():
    memory = np.arange(8, dtype=np.float32)
    session = session_for("y = Neg(x)", {"x": memory})
    binding = session.io_binding()
    for source, target in [(memory[:4], memory[2:6]), (memory[:4], memory[::-2])]:
        expected = -source
        binding.bind_cpu_input("x", source)
        binding.bind_ortvalue_output("y", OrtValue.ortvalue_from_numpy(target))
        session.run_with_iobinding(binding)
        np.testing.assert_equal(target, expected)


@pytest.mark.parametrize("kind", DECODERS)
def test_a_cache_that_is_fed_back_is_right_and_every_earlier_one_stays_so(kind):
    decoder = Decoder(kind, 3)
    plain = [[None, *decoder.first.copy()]]
    bound = [[None, *map(OrtValue.ortvalue_from_numpy, decoder.first)]]
    for length in range(3, 30):
        plain.append(decoder.plain(token(length), *plain[-1][1:]))
        bound.append(decoder.bound(token(length), *bound[-1][1:]))
    if kind != "scaled":
        assert len({address_of(keys) for _, keys, _ in bound}) <= 4
    # Other tokens follow an earlier cache, as in a beam search, and take back the last ones.
    for step, length in [(20, 23), (-1, 25)]:
        inputs = token(length, seed=1, longest=plain[step][1].shape[2] + 1)
        expected = decoder.plain(inputs, *plain[step][1:])[0]
        np.testing.assert_equal(decoder.bound(inputs, *bound[step][1:])[0].numpy(), expected)
    for values, arrays in reversed(list(zip(bound[1:], plain[1:], strict=True))):
        for value, array in zip(values, arrays, strict=True):
            assert value.numpy().flags.c_contiguous
            np.testing.assert_equal(value.numpy(), array)
            value.update_inplace(np.zeros_like(array))


def test_a_cache_of_fixed_length_is_filled_where_it_lies():
    decoder = Decoder("grouped", 16)
    keys, values = decoder.first
    binding = decoder.session.io_binding()
    binding.bind_output("y")
    for name, array in {"keys": keys, "values": values}.items():
        value = OrtValue.ortvalue_from_numpy(array)
        binding.bind_ortvalue_input(name, value)
        binding.bind_ortvalue_output(f"y_{name}", value)
    untouched = keys[:, :, 8:].copy()
    for length in range(8):
        expected = decoder.plain(token(length), keys, values)
        for name, array in token(length).items():
            binding.bind_cpu_input(name, array)
        decoder.session.run_with_iobinding(binding)
        np.testing.assert_equal(binding.get_outputs()[0].numpy(), expected[0])
        np.testing.assert_equal(keys[:, :, : length + 1], expected[1][:, :, : length + 1])
    # A copy would have zeros there.
    np.testing.assert_equal(keys[:, :, 8:], untouched)


def test_mistakes_are_named():
    x = f32([1, 2])
    session = session_for("y = Neg(x)", {"x": x})
    binding = tenon.IOBinding(session)
    with pytest.raises(ValueError, match="no such input"):
        binding.bind_cpu_input("z", x)
    with pytest.raises(ValueError, match="no such output"):
        binding.bind_output("z")
    with pytest.raises(tenon.Unsupported, match="only the device 'cpu', not 'cuda'"):
        binding.bind_output("y", "cuda")
    with pytest.raises(ValueError, match="no tensor of the shape"):
        binding.bind_input("x", "cpu", 0, np.float32, [2], 0)
    binding.bind_input("x", "cpu", 0, np.float32, [0], 0)
    with pytest.raises(ValueError, match="no output is bound"):
        session.run_with_iobinding(binding)
    binding.bind_cpu_input("x", x)
    for wrong in (np.full(3, 7, np.float32), np.full(2, 7.0)):
        bind_array(binding.bind_output, "y", wrong)
        with pytest.raises(ValueError, match=r'output "y": the model gives f32.*bound to f'):
            session.run_with_iobinding(binding)
        assert (wrong == 7).all()


def test_a_value_describes_and_shares_its_array():
    array = np.zeros((2, 3), np.float32)
    value = OrtValue.ortvalue_from_numpy(array)
    assert (value.shape(), value.data_type(), value.element_type()) == ([2, 3], "tensor(float)", 1)
    assert (value.device_name(), value.tensor_size_in_bytes()) == ("cpu", 24)
    value.update_inplace(np.ones((2, 3), np.float32))
    assert array.sum() == 6
    assert np.shares_memory(np.from_dlpack(OrtValue.from_dlpack(value)), array)
    with pytest.raises(ValueError, match=r"is float32\[2, 3\], but was given float64"):
        value.update_inplace(np.ones((2, 3)))
    bits = OrtValue.ortvalue_from_numpy_with_onnx_type(np.array([0x3F80], np.uint16), 16)
    assert bits.numpy().dtype == ml_dtypes.bfloat16 and bits.numpy()[0] == 1
    assert OrtValue.ortvalue_from_shape_and_type([2], 7).numpy().dtype == np.int64


def test_run_takes_values_and_a_binding_takes_strings():
    x = f32([1, 2])
    session = session_for("y = Cast<to=8>(x)", {"x": x})
    feed = {"x": OrtValue.ortvalue_from_numpy(x)}
    (text,) = session.run_with_ort_values(None, feed)
    assert text.data_type() == "tensor(string)"
    assert text.numpy().tolist() == session.run(None, feed)[0].tolist() == ["1", "2"]
    reader = session_for("y = Cast<to=1>(x)", {"x": text.numpy()})
    np.testing.assert_equal(reader.run_with_ort_values(None, {"x": text})[0].numpy(), x)
    np.testing.assert_equal(reader.run(None, {"x": text})[0], x)
