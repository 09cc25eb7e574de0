"""--backend, and the example that adds one."""

import subprocess

import numpy as np
from checkout import BUILD, ROOT
from cli.models import declare, f32, make_model, node, save_model
from cli.program import refusal, tenon, tenon_json

DIGITS = ROOT / "examples" / "digits"


def test_the_reference_agrees_on_a_whole_network(tmp_path):
    model = DIGITS / "digits.onnx"
    assert len(tenon_json("check", model, "--backend", "reference")["subgraphs"]) == 1
    results = []
    for backend in ["cpu", "reference"]:
        folder = tmp_path / backend
        flags = ["--input", DIGITS / "digit.npy", "--output", folder, "--backend", backend]
        assert tenon("run", model, *flags).stderr == ""
        results.append(np.load(next(folder.iterdir())))
    np.testing.assert_allclose(*results, atol=1e-5 * np.abs(results[0]).max())


def test_the_reference_rounds_a_sum_once(tmp_path):
    model = make_model([node("ReduceSum")], [declare("x", shape=[3])])
    np.save(tmp_path / "x.npy", f32([2**30, 1, -(2**30)]))
    flags = ["--input", tmp_path / "x.npy", "--backend", "reference", "--output", tmp_path]
    tenon("run", save_model(model, tmp_path / "model.onnx"), *flags)
    assert np.load(tmp_path / "y.npy") == 1


def test_what_is_left_to_the_cpu_is_told(tmp_path):
    nodes = [node("Neg", "x", "a"), node("Det", "a")]
    model = save_model(make_model(nodes, [declare("x", shape=[2, 2])]), tmp_path / "model.onnx")
    report = tenon_json("check", model, "--backend", "reference", "--plan")
    assert [each["backend"] for each in report["nodes"]] == ["reference", "cpu"]
    assert [step["op"] for step in report["steps"]] == ["CopyTo", "Subgraph", "CopyFrom", "Det"]
    [reason] = report["nodes"][1]["declined"]
    assert reason in tenon("check", model, "--backend", "reference").stdout
    np.save(tmp_path / "x.npy", f32(np.eye(2)))
    result = tenon("run", model, "--input", tmp_path / "x.npy", "--backend", "reference")
    assert "1 of 2 nodes are left to cpu" in result.stderr


def test_caps_prints_the_table_of_a_backend():
    flags = ["--backend", "reference", "--op", "dot_general", "--dtype", "f32"]
    [row] = tenon_json("caps", *flags)["capabilities"]
    assert (row["backend"], row["engine"], row["result"]) == ("reference", "scalar", "native")
    assert "choose from cpu, reference" in refusal("caps", "--backend", "gpu")


def test_the_example_adds_a_backend_and_an_operator():
    lines = subprocess.check_output([BUILD / "extend"], text=True).splitlines()
    assert lines[:2] == ["sum runs on abacus", "product runs on abacus"]
    assert lines[3:] == ["y runs on cpu, not abacus: it does not broadcast", "y = [9, 65, 28]"]
