"""Finding a wrong number: run --value, run --check-finite and diff."""

from pathlib import Path

import numpy as np
import pytest
from checkout import ROOT
from cli.models import declare, f32, i64, make_model, node, save_model, write_data_set
from cli.program import refusal, tenon, tenon_json

DIGITS = ROOT / "examples" / "digits" / "digits.onnx"
ODD = "../in\x1b[2Jner"
X = f32([1, -4, 9])
GIVEN = ["model.onnx", "--input", "x.npy"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = [node("Abs", "x", ODD, name="size"), node("Sqrt", ODD, "root"), node("Neg", "root")]
    save_model(make_model(nodes, [declare("x", shape=[3])]))
    np.save("x.npy", X)


def test_values_are_printed_and_saved_as_outputs_are():
    printed = tenon("run", *GIVEN, "--value", ODD, "--value", "x", "--output", "out").stdout
    assert "../in\\x1b[2Jner: f32[3]\n" in printed
    assert "\x1b" not in printed
    saved = {path.name: np.load(path).tolist() for path in Path("out").iterdir()}
    assert saved == {"y.npy": [-1, -2, -3], "_.._in__2Jner.npy": [1, 4, 9], "x.npy": [1, -4, 9]}


def test_a_name_that_is_no_value():
    assert 'did you mean "root"?' in refusal("run", *GIVEN, "--value", "roto")
    assert 'name of a node; did you mean "../in' in refusal("run", *GIVEN, "--value", "size")


def test_check_finite_has_its_own_status():
    assert tenon("run", *GIVEN, "--check-finite").stdout == tenon("run", *GIVEN).stdout
    assert "run on cpu" in refusal(
        "run", *GIVEN, "--check-finite", "--backend", "reference", status=3
    )
    save_model(make_model([node("Log", "x", ODD), node("Neg", ODD)], ["x"]))
    message = refusal("run", *GIVEN, "--check-finite", status=1)
    assert 'output "../in\\x1b[2Jner" holds NaN at [1] (1 of 3 elements)' in message
    assert "missing" in refusal("run", "model.onnx", "--check-finite", status=2)


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--threads", "1", "--timeout", "100"], ["default", "--no-optimize"]),
        (["--backend", "reference"], ["default", "--backend reference"]),
        (["--baseline", "--no-optimize"], ["--no-optimize", "default"]),
        (
            ["--baseline=--backend reference --threads 1", "--no-optimize"],
            ["--backend reference --threads 1", "--no-optimize"],
        ),
    ],
)
def test_the_two_ways_agree_on_a_network(flags, names):
    report = tenon_json("diff", DIGITS, *flags)
    assert (report["version"], report["agree"], report["first_difference"]) == (1, True, None)
    assert [way["name"] for way in report["ways"]] == names
    assert all(way["median_ms"] > 0 for way in report["ways"])
    assert report["inputs"][0]["made_up"]
    assert report["outputs"][0]["relative_error"] < 1e-5


def test_the_baseline_takes_only_the_options_of_a_session():
    for words in ["--json", "--timeout 1", "--fallback never"]:
        assert "--baseline takes" in refusal("diff", "model.onnx", f"--baseline={words}")


def test_a_difference_that_only_a_fusion_makes_is_found():
    """A spelled-out atan2 is NaN at the origin, unless it is fused."""
    nodes = [
        node("Relu", "x", "a"),
        node("Transpose", "a", "p"),
        node("Softmax", "x", "early"),
        node("Div", "p,a", "quotient"),
        node("Atan", "quotient", "angle"),
        node("Greater", "p,zero", "above"),
        node("Add", "angle,pi", "plus"),
        node("Sub", "angle,pi", "minus"),
        node("Where", "above,plus,minus", "turned"),
        node("Less", "a,zero", "left"),
        node("Where", "left,turned,angle", "phase"),
        node("MatMul", "phase,early"),
    ]
    constants = {"zero": f32(0), "pi": f32(np.pi)}
    save_model(make_model(nodes, [declare("x", shape=[3])], constants=constants))
    report = tenon_json("diff", *GIVEN, status=1)
    assert "angle" in report["first_difference"]["node"]
    assert report["outputs"][0]["max_abs_error"] is None
    tenon("run", *GIVEN, "--check-finite")
    assert '"quotient" (Div' in refusal("run", *GIVEN, "--check-finite", "--no-optimize", status=1)


def test_the_first_node_is_found_among_many_and_inside_a_backend():
    """Large terms cancel, and only the reference rounds their sum once."""
    nodes = [node("Identity", "x", "v0")]
    nodes += [node("Transpose", f"v{index}", f"v{index + 1}") for index in range(40)]
    nodes += [node("MatMul", "v40,ones", "sum", name="adding"), node("Gather", "sum,first")]
    constants = {"ones": np.ones((201, 8), np.float32), "first": i64(0)}
    save_model(make_model(nodes, [declare("x", shape=[201])], constants=constants))
    terms = f32(np.random.default_rng(0).uniform(2**29, 2**30, 100))
    np.save("x.npy", f32([1, *terms, *-np.sort(terms)]))
    flags = [*GIVEN, "--backend", "reference"]
    first = tenon_json("diff", *flags, status=1)["first_difference"]
    assert (first["node"], first["op"]) == ("adding", "MatMul")
    assert first["value"]["name"] == "sum"
    assert 'first differ at node "adding" (MatMul)' in tenon("diff", *flags, status=1).stdout
    assert tenon("diff", *flags, "--atol", 2**20).stdout.endswith("they agree\n")


def test_random_operators_draw_the_same_numbers():
    save_model(make_model([node("RandomNormalLike", "x", "r"), node("Add", "x,r")], ["x"]))
    assert tenon_json("diff", *GIVEN)["outputs"][0]["max_abs_error"] == 0


def test_the_errors_against_expected_outputs():
    np.save("y.npy", f32([-1, -2, -2]))
    report = tenon_json("diff", *GIVEN, "--expected", "y.npy", status=1)
    [output] = report["outputs"]
    assert (output["max_abs_error"], output["relative_error"]) == (1, pytest.approx(1 / 3))
    assert report["ways"][0] == {"name": "expected", "median_ms": None}
    assert tenon_json("diff", *GIVEN, "--expected", "y=y.npy", "--rtol", 0.3)["agree"]
    np.save("y.npy", i64([1]))
    printed = tenon("diff", *GIVEN, "--expected", "y.npy", status=1).stdout
    assert "it is f32[3] and should be i64[1]" in printed


def test_a_mask_hides_no_error_beside_it():
    save_model(make_model([node("Identity")], ["x"]))
    lowest = np.finfo(np.float32).min
    np.save("x.npy", f32([1, lowest, -np.inf]))
    np.save("y.npy", f32([2, lowest, -np.inf]))
    report = tenon_json("diff", *GIVEN, "--expected", "y.npy", status=1)
    assert report["outputs"][0]["relative_error"] == 0.5


def test_expected_inner_values():
    np.savez("all.npz", y=f32([0, 0, 0]), root=f32([1, 2, 4]), x=X)
    report = tenon_json("diff", *GIVEN, "--expected", "all.npz", status=1)
    agreements = {output["name"]: output["agrees"] for output in report["outputs"]}
    assert agreements == {"y": False, "root": False, "x": True}
    assert report["first_difference"]["op"] == "Sqrt"
    assert 'did you mean "root"' in refusal("diff", *GIVEN, "--expected", "roto=x.npy")
    printed = tenon("diff", *GIVEN, "--expected", f"{ODD}=x.npy", status=1).stdout
    assert 'node "size"' in printed
    assert "\x1b" not in printed


def test_folders_of_expected_values():
    write_data_set(Path("set"), [X], [f32([-1, -2, -3])])
    assert tenon_json("diff", "model.onnx", "--input", "set", "--expected", "set")["agree"]
    tenon("run", *GIVEN, "--value", "root", "--output", "saved", "--format", "pb")
    report = tenon_json("diff", *GIVEN, "--expected", "saved")
    assert [output["name"] for output in report["outputs"]] == ["y", "root"]
    assert "has no output_0.pb" in refusal("diff", *GIVEN, "--expected", ".")


@pytest.mark.parametrize("command", ["bench", "diff"])
def test_made_up_inputs_that_fail_are_shown(command):
    inputs = [declare("x", shape=["length"])]
    save_model(make_model([node("Reshape", "x,shape")], inputs, constants={"shape": i64([2, -1])}))
    message = refusal(command, "model.onnx")
    assert all(part in message for part in ["x: f32[1]", "--dim length=SIZE", "--input"])
    assert "made up" not in refusal(command, *GIVEN)
    tenon(command, "model.onnx", "--dim", "length=4")


def test_two_precisions_part_at_the_first_heavy_product():
    weights = np.random.default_rng(0).standard_normal((128, 128), np.float32)
    nodes = [node("Abs", "x", "size"), node("MatMul", "size,w", name="product")]
    save_model(make_model(nodes, [declare("x", shape=[32, 128])], ["y"], {"w": weights}))
    report = tenon_json("diff", "model.onnx", "--precision", "int8", status=1)
    assert [way["name"] for way in report["ways"]] == ["default", "--precision int8"]
    assert report["first_difference"]["node"] == "product"
    assert 1e-3 < report["outputs"][0]["relative_error"] < 0.05
    assert "takes no precision" in refusal("run", *GIVEN, "--precision", "int8", "--check-finite")
