"""Tensors to and from NumPy and DLPack."""

import gc
import pickle
import weakref

import ml_dtypes
import numpy as np
import pytest
import tenon

SHARED = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]
SHARED += ["complex64", "complex128"]
NARROW = [
    "bfloat16",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float6_e2m3fn",
    "float6_e3m2fn",
]
PACKED = ["float4_e2m1fn", "int4", "uint4", "int2", "uint2"]


@pytest.mark.parametrize("name", SHARED + NARROW)
def test_an_array_is_shared_in_both_directions(name):
    array = (np.arange(24) % 4 + 1).astype(name).reshape(2, 3, 4).transpose(2, 0, 1)[::-2]
    tensor = tenon.asarray(array)
    assert (tensor.dtype, tensor.shape) == (getattr(tenon, name), array.shape)
    for back in (tensor.numpy(), np.asarray(tensor)):
        assert (back.dtype, back.strides) == (array.dtype, array.strides)
        assert back.ctypes.data == array.ctypes.data
    tensor[0, 1, 2] = 1
    assert array[0, 1, 2] == 1


@pytest.mark.parametrize("name", SHARED)
def test_dlpack_shares_memory(name):
    array = np.ones((3, 4), name).T
    assert np.from_dlpack(tenon.from_dlpack(array)).ctypes.data == array.ctypes.data


def test_bf16_goes_through_dlpack_old_and_new():
    class Old:
        def __dlpack__(self):
            return tensor.__dlpack__()

    tensor = tenon.zeros(2, "bf16")
    tenon.from_dlpack(tensor)[0] = 1.5
    tenon.asarray(Old())[1] = 2.5
    assert tensor.tolist() == [1.5, 2.5]


def test_six_bit_floats_go_through_dlpack_as_padded():
    tensor = tenon.zeros(3, "f6e3m2")
    tenon.from_dlpack(tensor)[1] = -28
    assert tensor.numpy().view(np.uint8).tolist() == [0, 63, 0]
    with pytest.raises(BufferError, match="padded to a byte, which needs DLPack 1"):
        tensor.__dlpack__()


@pytest.mark.parametrize("name", PACKED)
def test_packed_dtypes_are_copied(name):
    array = np.array([0, 1, 1, 0, 1]).astype(name)
    tensor = tenon.asarray(array)
    assert tensor.nbytes < 5
    assert (tensor.numpy().dtype, tensor.tolist()) == (array.dtype, [0, 1, 1, 0, 1])


@pytest.mark.parametrize(
    "array",
    [
        np.arange(3, dtype=">f4"),
        np.array([(9, 0), (9, 1), (9, 2)], "i1, f4")["f1"],
        np.frombuffer(b"?" + np.arange(3, dtype="f4").tobytes(), "f4", offset=1),
    ],
    ids=["big-endian", "odd strides", "unaligned"],
)
def test_an_array_that_cannot_be_shared_is_read_but_never_written(array):
    assert tenon.asarray(array).tolist() == [0, 1, 2]
    with pytest.raises(tenon.InvalidArgument, match="read-only"):
        tenon.add(array, 1, out=array)


def test_read_only_stays_read_only():
    array = np.broadcast_to(np.float32(1), (2, 2))
    tensor = tenon.asarray(array)
    assert not tensor.is_writable
    assert not tensor.numpy().flags.writeable
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()


@pytest.mark.parametrize(
    "array",
    [np.arange(3.0)[::-1], np.broadcast_to(np.arange(3.0), (2, 3))],
    ids=["reversed", "read-only"],
)
def test_only_a_consumer_that_asks_as_numpy_does_gets_an_awkward_view(array):
    class Asking:
        """Asks as PyTorch does."""

        def __init__(self, **keywords):
            self.keywords = keywords

        def __dlpack__(self, **_):
            return tensor.__dlpack__(max_version=(1, 0), **self.keywords)

    tensor = tenon.asarray(array)
    for shared in (
        np.from_dlpack(tensor),
        np.from_dlpack(tensor, copy=False),
        tenon.from_dlpack(tensor).numpy(),
    ):
        assert (shared.ctypes.data, shared.strides) == (array.ctypes.data, array.strides)
        assert shared.flags.writeable == array.flags.writeable
    for copied in (np.from_dlpack(Asking()), np.from_dlpack(tensor, copy=True)):
        assert copied.tolist() == array.tolist()
        assert min(copied.strides) > 0
        assert not np.shares_memory(copied, array)
    with pytest.raises(BufferError, match="allow a copy"):
        np.from_dlpack(Asking(copy=False))


@pytest.mark.parametrize("name", SHARED + NARROW + PACKED)
def test_a_dtype_equals_its_other_spellings(name):
    ours, theirs = getattr(tenon, name), np.dtype(name)
    for same in (ours, theirs, theirs.type, name, ours.name):
        assert (ours == same, same == ours, ours != same) == (True, True, False)
    others = [np.dtype(other) for other in SHARED + NARROW + PACKED if other != name]
    for other in (*others, tenon.bool32, None, "unknown", str, 1, theirs.type(1), object()):
        assert (ours == other, ours != other) == (False, True)
    assert {theirs: 1}[ours] == {ours: 1}[theirs] == 1


@pytest.mark.parametrize("view", [tenon.asarray, tenon.from_dlpack])
def test_memory_lives_as_long_as_its_last_view(view):
    array = np.arange(4.0)
    watched = weakref.ref(array)
    back = view(array)[1:].numpy()
    view(array).__dlpack__(max_version=(1, 0))
    del array
    gc.collect()
    assert watched() is not None
    assert back.tolist() == [1, 2, 3]
    del back
    assert watched() is None


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_scalars_and_empty_tensors_go_both_ways(shape):
    assert tenon.asarray(np.ones(shape, ml_dtypes.bfloat16)).numpy().shape == shape
    assert tenon.ones(shape).numpy().shape == shape


@pytest.mark.parametrize("dtype", [tenon.f32, tenon.bf16, tenon.i4, tenon.bool32])
def test_a_pickle_gives_a_copy(dtype):
    tensor = tenon.tensor([[1, 0], [1, 1]], dtype)
    back = pickle.loads(pickle.dumps(tensor))
    assert (back.dtype, back.tolist(), back.is_writable) == (dtype, tensor.tolist(), True)


def test_lists_and_numbers():
    assert tenon.tensor([1, 2]).dtype == tenon.i64
    assert tenon.tensor([2**64 - 1, 1], "u64").tolist() == [2**64 - 1, 1]
    assert tenon.tensor(0.5, np.float16).item() == 0.5
    array = np.zeros(2)
    assert not np.shares_memory(tenon.tensor(array).numpy(), array)
    with pytest.raises(OverflowError):
        tenon.tensor([300], tenon.u8)
    with pytest.raises(TypeError, match="no dtype for NumPy's str"):
        tenon.exp(["one"])
    with pytest.raises(ValueError, match="did you mean float32"):
        tenon.zeros(1, "flaot32")


def test_files(tmp_path):
    tensors = {"a": tenon.arange(3), "b": np.eye(2)}
    for kind in ("npz", "safetensors"):
        getattr(tenon, f"save_{kind}")(tmp_path / kind, tensors)
        back = getattr(tenon, f"load_{kind}")(tmp_path / kind)
        assert {name: x.tolist() for name, x in back.items()} == {
            "a": [0, 1, 2],
            "b": [[1, 0], [0, 1]],
        }
    tenon.save_npy(tmp_path / "x.npy", tensors["a"])
    assert (
        np.load(tmp_path / "x.npy").tolist()
        == tenon.load_npy(tmp_path / "x.npy").tolist()
        == [0, 1, 2]
    )
    with pytest.raises(OSError, match="absent"):
        tenon.load_npy(tmp_path / "absent")
