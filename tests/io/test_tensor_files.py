""".npy and .pb files as NumPy and onnx write and read them."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from cli.models import declare, make_model, save_model
from cli.program import refusal, tenon
from onnx import helper, numpy_helper

NUMPY_DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
OTHER_DTYPES = ["bfloat16", "float8_e4m3fn", "float8_e5m2fnuz", "float4_e2m1fn", "int4", "uint2"]
OTHER_DTYPES += ["float6_e2m3fn", "float6_e3m2fn"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def samples(dtype):
    values = np.random.default_rng(1).uniform(0, 3, (3, 5, 7)).round(1) // 0.5 / 2
    full = (values + 1j * values[::-1] if np.dtype(dtype).kind == "c" else values).astype(dtype)
    return [full, full[0, 0], full[0, 0, :1].reshape(()), full[:, :0]]


def pass_through(arrays, suffix):
    """Runs the files 0, 1, ... through a model whose outputs are its inputs."""
    inputs = [
        declare(
            str(index),
            array.dtype.newbyteorder("=") if array.dtype.byteorder == ">" else array.dtype,
        )
        for index, array in enumerate(arrays)
    ]
    model = save_model(make_model([], inputs, inputs))
    flags = [f"--input={value.name}={value.name}.{suffix}" for value in inputs]
    tenon("run", model, *flags, "--output", "out", "--format", suffix)


def assert_same(actual, expected):
    assert (actual.dtype.name, actual.shape) == (expected.dtype.name, expected.shape)
    assert actual.tolist() == expected.tolist()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_npy_in_any_order_of_axes_and_bytes(dtype, version):
    arrays = [
        sample.astype(byte_order + dtype, order=axis_order)
        for sample in samples(dtype)
        for byte_order in "<>"
        for axis_order in "CF"
    ]
    for index, array in enumerate(arrays):
        with open(f"{index}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
    pass_through(arrays, "npy")
    for index, array in enumerate(arrays):
        assert_same(np.load(f"out/{index}.npy"), array)


@pytest.mark.parametrize("is_raw", [True, False])
@pytest.mark.parametrize(
    "dtype", NUMPY_DTYPES + [getattr(ml_dtypes, name) for name in OTHER_DTYPES]
)
def test_pb_with_raw_or_listed_elements(dtype, is_raw):
    arrays = samples(dtype)
    for index, array in enumerate(arrays):
        tensor = numpy_helper.from_array(array)
        if not is_raw:
            tensor = helper.make_tensor("", tensor.data_type, array.shape, array.ravel())
        onnx.save_tensor(tensor, f"{index}.pb")
    pass_through(arrays, "pb")
    for index, array in enumerate(arrays):
        tensor = onnx.load_tensor(f"out/output_{index}.pb")
        assert tensor.name == str(index)
        assert_same(numpy_helper.to_array(tensor), array)


def refusal_of(path, status=2):
    message = refusal(
        "run", save_model(make_model([], ["x"], ["x"])), "--input", path, status=status
    )
    assert message.startswith(f'error: "{path}": ')
    return message


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}], object), "pickled"),
        (np.zeros(2, [("shape", "f4")]), "structured"),
        (np.array(["text"]), "no dtype for"),
        (np.zeros(2, "datetime64[s]"), "no dtype for"),
        (np.zeros(2, ml_dtypes.bfloat16), "raw bytes"),
    ],
)
def test_npy_of_a_dtype_that_tenon_lacks(array, message):
    np.save("x.npy", array)
    assert message in refusal_of("x.npy", status=3)


def test_a_file_cut_off_anywhere():
    array = np.ones(3, np.float32)
    np.save("x.npy", array)
    onnx.save_tensor(numpy_helper.from_array(array), "x.pb")
    for path in (Path("x.npy"), Path("x.pb")):
        whole = path.read_bytes()
        for size in range(len(whole)):
            path.write_bytes(whole[:size])
            refusal_of(path)


@pytest.mark.parametrize("shape", ["(-1,)", "(x,)", "(1,", f"({2**62}, 4)", f"({2**64},)"])
def test_npy_with_an_impossible_shape(shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    Path("x.npy").write_bytes(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + bytes(16))
    assert "shape" in refusal_of("x.npy")


def test_an_output_that_npy_cannot_hold():
    model = save_model(make_model([], [], constants={"y": np.ones(2, ml_dtypes.bfloat16)}))
    assert 'output "y": .npy has no dtype for bf16' in refusal(
        "run", model, "--output", "out", status=3
    )
