"""What happens to a file after it was loaded reaches nobody, and saving spares a protected file."""

import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
import tenon
from checkout import BUILD
from cli.models import declare, f32, i64, make_model, node
from ml_dtypes import bfloat16

VALUES = np.arange(100_000.0)
FORMATS = {
    "npy": (tenon.save_npy, tenon.load_npy),
    "npz": (lambda path, x: tenon.save_npz(path, {"x": x}), lambda path: tenon.load_npz(path)["x"]),
    "safetensors": (
        lambda path, x: tenon.save_safetensors(path, {"x": x}),
        lambda path, **options: tenon.load_safetensors(path, **options)["x"],
    ),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_a_tensor_is_its_own(kind, tmp_path):
    save, load = FORMATS[kind]
    save(tmp_path / "x", VALUES)
    x = load(tmp_path / "x")
    (tmp_path / "x").write_bytes(b"")
    x += 1
    assert (x.numpy() == VALUES + 1).all()


def test_numpy_may_save_a_tensor_over_its_file(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, VALUES)
    np.save(path, tenon.load_npy(path).numpy())
    assert (np.load(path) == VALUES).all()


@pytest.mark.parametrize("kind", ["npy", "safetensors"])
def test_mapping_is_an_option(kind, tmp_path):
    save, load = FORMATS[kind]
    save(tmp_path / "x", VALUES)
    x = load(tmp_path / "x", mmap_mode="r").numpy()
    with open(tmp_path / "x", "r+b") as file:
        file.seek(-8, os.SEEK_END)
        file.write(np.float64(-1).tobytes())
    assert x[-1] == -1 and not x.flags.writeable
    with pytest.raises(ValueError, match="mmap_mode"):
        load(tmp_path / "x", mmap_mode="r+")


@pytest.mark.parametrize("is_external", [False, True])
@pytest.mark.parametrize("may_override", [False, True])
def test_a_session_keeps_its_weights(is_external, may_override, tmp_path):
    inputs = [declare("x", np.int64)] + ([declare("k", shape=[])] if may_override else [])
    constants = {"w": np.ones((1000, 64), np.float32), "k": f32(2)}
    model = make_model([node("Gather", "w,x", "a"), node("Mul", "a,k")], inputs, ["y"], constants)
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=is_external, location="data")
    session = tenon.InferenceSession(tmp_path / "model.onnx")
    for file in tmp_path.iterdir():
        file.write_bytes(b"")
    assert (session.run(None, {"x": i64([999])})[0] == 2).all()
    if may_override:
        assert (session.run(None, {"x": i64([999]), "k": f32(3)})[0] == 3).all()


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(301, 1003), (2, 70_001), (70_001, 2), (9000, 1), (1, 9000)])
@pytest.mark.parametrize("transposes", [0, 1])
def test_weights_pack_from_a_file_as_from_memory(dtype, shape, transposes, tmp_path):
    random = np.random.default_rng(0)
    weights = {"w": random.normal(size=shape).astype(dtype)}
    feed = {"x": random.normal(size=(3, shape[transposes])).astype(dtype)}
    product = node("Gemm", "x,w", transB=transposes)
    model = make_model([product], [declare("x", dtype)], ["y"], weights)
    onnx.save(model, tmp_path / "model.onnx")
    results = [
        tenon.InferenceSession(source, tenon.SessionOptions(intra_op_num_threads=3)).run(None, feed)
        for source in (tmp_path / "model.onnx", model.SerializeToString())
    ]
    np.testing.assert_equal(*results)


def saved_table(folder, value):
    (folder / "data").unlink(missing_ok=True)
    table = {"w": np.full((1000, 64), value, np.float32)}
    model = make_model([node("Gather", "w,x")], [declare("x", np.int64)], ["y"], table)
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="data")
    return folder / "model.onnx"


def test_a_session_may_map_its_weights(tmp_path):
    session = tenon.InferenceSession(saved_table(tmp_path, 1), tenon.SessionOptions(mmap=True))
    with open(tmp_path / "data", "r+b") as file:
        file.write(f32(7).tobytes())
    assert session.run(None, {"x": i64([0])})[0][0, :2].tolist() == [7, 1]


def test_a_pickle_never_becomes_another_model(tmp_path):
    path = saved_table(tmp_path, 1)
    late = tenon.InferenceSession(path)
    stored = pickle.dumps(tenon.InferenceSession(path))
    saved_table(tmp_path, 2)
    with pytest.raises(tenon.InvalidFile, match="data' has changed since the session was pickled"):
        pickle.loads(stored)
    with pytest.raises(tenon.InvalidFile, match="has changed since it loaded"):
        pickle.dumps(late)
    saved_table(tmp_path, 1)
    assert (pickle.loads(stored).run(None, {"x": i64([0])})[0] == 1).all()


PROTECTED = """
import os, sys, tenon
x = tenon.ones(3)
os.seteuid(os.geteuid() or 65534)  # Root may write to anything.
try:
    getattr(tenon, sys.argv[1])("kept", x if sys.argv[1] == "save_npy" else {"x": x})
except OSError as error:
    print(error)
"""


@pytest.mark.parametrize("kind", FORMATS)
def test_a_write_protected_file_is_not_replaced(kind, tmp_path):
    tmp_path.chmod(0o777)
    (tmp_path / "kept").write_text("old")
    (tmp_path / "kept").chmod(0o444)
    command = [sys.executable, "-c", PROTECTED, f"save_{kind}"]
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    message = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert "Permission denied" in message
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
