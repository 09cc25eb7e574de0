"""--precision, in each command that takes it."""

from pathlib import Path

import numpy as np
import pytest
from cli.models import declare, make_model, node, save_model, write_data_set
from cli.program import refusal, tenon, tenon_json

X, W = np.random.default_rng(0).standard_normal((2, 96, 96), np.float32)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = [node("MatMul", "x,w", "p", name="product"), node("Relu", "p", name="relu")]
    save_model(make_model(nodes, [declare("x", shape=[96, 96])], constants={"w": W}))
    write_data_set(Path("test_data_set_0"), [X], [np.maximum(X @ W, 0)])
    np.save("x.npy", X)


def skip_unless_offered(precision):
    if not tenon_json("check", "model.onnx", "--precision", precision)["lowered"]:
        assert "none would gain" in tenon("check", "model.onnx", "--precision", precision).stdout
        pytest.skip(f"this CPU gains nothing by {precision}")


@pytest.mark.parametrize(
    ("precision", "dtype", "kernel"),
    [("bf16", "bf16", "gemm_bf16_dot"), ("int8", "i8", "gemm_scaled_int8")],
)
def test_check_names_the_steps_and_their_kernels(precision, dtype, kernel):
    skip_unless_offered(precision)
    report = tenon_json("check", "model.onnx", "--plan", "--precision", precision)
    assert report["lowered"] == [{"name": "product+relu", "op": "MatMul+Relu", "dtype": dtype}]
    assert report["steps"][0]["kernels"][0]["name"].startswith(kernel)
    text = tenon("check", "model.onnx", "--precision", precision).stdout
    assert f"steps in lower precision 1 MatMul+Relu {dtype}" in " ".join(text.split())


@pytest.mark.parametrize(("precision", "bound"), [("bf16", 0.003), ("int8", 0.01)])
def test_run_bench_and_verify(precision, bound):
    skip_unless_offered(precision)
    option = ["--precision", precision]
    tenon("run", "model.onnx", "--input", "x.npy", "--output", "out", *option)
    exact = np.maximum(X @ W, 0)
    assert bound / 10 < np.linalg.norm(np.load("out/y.npy") - exact) / np.linalg.norm(exact) < bound
    tenon("bench", "model.onnx", "--runs", 1, *option)
    tenon("verify", ".", "--atol", 1e-3, *option, status=1)
    tenon("verify", ".", "--atol", 50 * bound, *option)


def test_f32_is_the_default():
    assert (
        tenon("check", "model.onnx", "--precision", "f32").stdout
        == tenon("check", "model.onnx").stdout
    )
    tenon("verify", ".", "--atol", 1e-3, "--precision", "f32", "--no-optimize")


@pytest.mark.parametrize("command", ["run", "bench", "check"])
def test_refusals(command):
    given = [command, "model.onnx", "--input", "x.npy", "--precision"]
    assert "f16 not in" in refusal(*given, "f16")
    assert "needs optimization" in refusal(*given, "int8", "--no-optimize")
