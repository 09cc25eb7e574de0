"""tenon check, caps and bench."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from cli.models import declare, make_model, node, save_model
from cli.program import refusal, tenon, tenon_json

MODES = ["result", "read_inputs", "write_output", "strided_output", "accumulation"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = [declare("x", shape=["batch", 3]), declare("mask", shape=["batch", None])]
    save_model(make_model([node("Mul", "x,mask", name="masking")], inputs))
    np.save("x.npy", np.ones((4, 3), np.float32))


def test_check_as_json():
    masking = {"name": "masking", "op": "Mul", "dtype": "f32", "support": "native"}
    masking |= {"backend": "cpu", "declined": []}
    outputs = [{"name": "y", "dtype": "f32", "shape": ["batch", 3], "type": "f32[batch, 3]"}]
    assert tenon_json("check", "model.onnx") == {
        "version": 1,
        "runnable": True,
        "inputs": [
            {"name": "x", "dtype": "f32", "shape": ["batch", 3], "type": "f32[batch, 3]"},
            {"name": "mask", "dtype": "f32", "shape": ["batch", None], "type": "f32[batch, ?]"},
        ],
        "outputs": outputs,
        "nodes": [masking | {"via": None, "bytes": None, "reason": "", "outputs": outputs}],
        "subgraphs": [],
        "lowered": [],
        "warnings": [],
        "blockers": [],
        "totals": {"nodes": 1, "native": 1, "fallback_copy": 0, "unsupported": 0},
    }


def test_check_as_text():
    text = " ".join(tenon("check", "model.onnx").stdout.split())
    assert (
        "x f32[batch, 3] mask f32[batch, ?] outputs y f32[batch, 3] nodes 1 Mul f32 native" in text
    )


def test_caps_as_json():
    table = tenon_json("caps")
    rows = table["capabilities"]
    assert table["version"] == 1
    assert {tuple(row) for row in rows} == {
        ("backend", "op", "dtype", "output", "engine", "via", *MODES)
    }
    assert {row[mode] for row in rows for mode in MODES} == {
        "native",
        "fallback_copy",
        "unsupported",
    }
    for key, text, value in (("op", "abs", "abs"), ("dtype", "bfloat16", "bf16")):
        chosen = tenon_json("caps", f"--{key}", text)["capabilities"]
        assert chosen and chosen == [row for row in rows if row[key] == value]


def test_caps_as_a_grid_and_as_one_row():
    header, marks = tenon("caps", "--op", "maximum").stdout.splitlines()[:2]
    grid = dict(zip(header.split(), marks.split()[1:], strict=True))
    assert (grid["f32"], grid["c64"], grid["i4"]) == ("N", ".", "c")
    row = dict(map(str.split, tenon("caps", "--op", "abs", "--dtype", "c64").stdout.splitlines()))
    assert (row["output"], row["result"]) == ("f32", "native")


def test_caps_offers_the_names_that_it_knows():
    assert "dot_general" in refusal("caps", "--op", "matrix")
    assert "bf16" in refusal("caps", "--dtype", "real")


def test_bench_as_json_and_as_a_trace():
    report = tenon_json("bench", "model.onnx", "--runs", 3, "--profile", "trace.json")
    assert (report["version"], report["runs"]) == (1, 3)
    assert all(report[key] > 0 for key in ("load_ms", "first_ms", "median_ms", "min_ms"))
    assert report["min_ms"] <= report["median_ms"]
    assert report["peak_rss_bytes"] > 2**20
    [event] = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert (event["name"], event["cat"], event["ph"]) == ("masking", "Mul", "X")
    assert report["operations"] == event["args"]["operations"] == 0


def test_bench_counts_the_operations_of_products():
    weights = {"w": np.ones((5, 7), np.float32)}
    model = save_model(
        make_model([node("MatMul", "x,w")], [declare("x", shape=[3, 5])], "y", weights)
    )
    assert tenon_json("bench", model, "--profile", "trace.json")["operations"] == 2 * 3 * 5 * 7
    [event] = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert event["args"]["operations"] == 2 * 3 * 5 * 7
    assert re.search(r"MatMul +1 x .* ms +100.0% .* GFLOP/s", tenon("bench", model).stdout)


@pytest.mark.parametrize(
    ("flags", "batch", "is_made_up"),
    [([], 1, True), (["--dim", "batch=5"], 5, True), (["--input", "x=x.npy"], 4, False)],
)
def test_bench_makes_up_inputs_that_fit(flags, batch, is_made_up):
    assert tenon_json("bench", "model.onnx", *flags)["inputs"] == [
        {"name": "x", "dtype": "f32", "shape": [batch, 3], "made_up": is_made_up},
        {"name": "mask", "dtype": "f32", "shape": [batch, 1], "made_up": True},
    ]
    assert f"mask: f32[{batch}, 1], made up\n" in tenon("bench", "model.onnx", *flags).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--dim batch", "NAME=SIZE"),
        ("--dim batch=-1", "NAME=SIZE"),
        ("--dim batch=2x", "NAME=SIZE"),
        ("--dim tokens=2", 'no input has a size named "tokens"'),
        ("--dim =2", 'no input has a size named ""'),
        ("--dim batch=2 --input x=x.npy", 'it is 4 in the given input "x"'),
        ("--profile absent/trace.json", "cannot write"),
    ],
)
def test_bench_refuses_what_it_would_have_to_ignore(flags, message):
    assert message in refusal("bench", "model.onnx", *flags.split())


def test_bench_cannot_make_up_a_rank():
    model = save_model(make_model([node("Neg")], ["x"]))
    assert 'input "x" is not a tensor of numbers with a declared shape' in refusal("bench", model)


def test_the_plan_names_the_kernels_of_each_step():
    report = tenon_json("check", "model.onnx", "--plan", "--dim", "batch=4")
    [step] = report["steps"]
    assert step["kernels"] == [{"op": "mul", "dtype": "f32", "engine": "simd", "name": ""}]
    assert report["trace_error"] is None
    assert re.search("Mul +masking +mul f32 simd\n", tenon("check", "model.onnx", "--plan").stdout)


def test_the_plan_is_printed_for_a_model_that_cannot_be_traced():
    save_model(make_model([node("Neg", "x")], [declare("x", shape=None)]))
    report = tenon_json("check", "model.onnx", "--plan")
    assert [(step["op"], step["kernels"]) for step in report["steps"]] == [("Neg", None)]
    assert "--input" in report["trace_error"]
    assert report["trace_error"] in tenon("check", "model.onnx", "--plan").stdout
    assert "neg f32 simd" in tenon("check", "model.onnx", "--plan", "--input", "x.npy").stdout
