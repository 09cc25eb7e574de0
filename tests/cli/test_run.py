"""tenon run, the options that the commands share, and the demo."""

import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from checkout import BUILD, ROOT
from cli.models import declare, f32, i64, make_model, node, save_model, write_data_set
from cli.program import refusal, tenon, tenon_json
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

DIGITS = ROOT / "examples" / "digits"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = [declare(name, np.int64, ["batch", 2]) for name in ("a", "a=b")]
    save_model(make_model([node("Sub", "a,a=b")], inputs))
    np.save("a.npy", i64([[5, 7]]))
    np.save("b=1.npy", i64([[1, 2]]))


def with_inputs(*values):
    return ["run", "model.onnx", *(part for value in values for part in ("--input", value))]


def test_inputs_by_name_by_folder_and_by_the_name_in_a_file():
    write_data_set(Path("set"), [i64([[5, 7]]), i64([[1, 2]])])
    onnx.save_tensor(numpy_helper.from_array(i64([[1, 2]]), "a=b"), "named.PB")
    for values in (["a=b=b=1.npy", "a=a.npy"], ["set"], ["named.PB", "a=set/input_0.pb"]):
        assert tenon(*with_inputs(*values)).stdout == "y: i64[1, 2]\n[[4, 5]]\n"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a=a.npy"], 'input "a=b" is missing: the model takes i64[batch, 2]'),
        (["a=a.npy", "a=a.npy"], 'input "a" is given twice'),
        (["c=a.npy"], 'input "c": the model has no such input; it takes ["a", "a=b"]'),
        (["a.npy"], 'say which one "a.npy" is'),
        (["a=absent.npy"], 'cannot open "absent.npy"'),
        (["."], 'the folder "." has no input_0.pb'),
    ],
)
def test_a_wrong_set_of_inputs(values, message):
    assert message in refusal(*with_inputs(*values))


@pytest.mark.parametrize(
    ("array", "held"),
    [(f32([[1, 2]]), "f32[1, 2]"), (i64([1, 2]), "i64[2]"), (i64([[1]]), "i64[1, 1]")],
)
def test_a_wrong_dtype_or_shape_names_the_input_and_the_file(array, held):
    save_model(make_model([], [declare("a", np.int64, ["batch", 2])], ["a"]))
    np.save("ids.npy", array)
    write_data_set(Path("set"), [array])
    for value, file in (
        ("a=ids.npy", "ids.npy"),
        ("ids.npy", "ids.npy"),
        ("set", "set/input_0.pb"),
    ):
        expected = f'error: input "a": the model takes i64[batch, 2], {file} holds {held}\n'
        assert refusal(*with_inputs(value)) == expected


def test_a_large_output_is_summed_up():
    save_model(make_model([], [], constants={"y": np.arange(100, dtype=np.uint8)}))
    expected = "y: u8[100]\n  min 0, max 99, mean 49.5\n  first values [0, 1, 2, 3, 4, 5]\n"
    assert tenon("run", "model.onnx").stdout == expected


def test_a_folder_that_cannot_be_made():
    arguments = with_inputs("a=a.npy", "a=b=a.npy")
    assert 'cannot make the folder "a.npy/out"' in refusal(*arguments, "--output", "a.npy/out")


def test_fallback_copies_may_be_forbidden():
    constants = {"x": np.ones(1, ml_dtypes.float8_e5m2)}
    model = save_model(make_model([node("Neg")], [], constants=constants))
    assert "[-1]" in tenon("run", model, "--fallback", "allow", "--threads", 1).stdout
    for command in ("run", "bench"):
        assert "forbidden" in refusal(command, model, "--fallback", "forbid", status=3)
    [report] = tenon_json("check", model, "--fallback", "forbid", status=3)["nodes"]
    assert (report["support"], report["via"]) == ("fallback_copy", "f32")


@pytest.mark.parametrize(
    "line",
    [
        "",
        "fly",
        "run",
        "check model.onnx --colour",
        "check model.onnx --fallback maybe",
        "bench model.onnx --threads -1",
        "bench model.onnx --runs 0",
        "run model.onnx --input a=a.npy --input a=b=a.npy --format pb",
        "run model.onnx --input a=a.npy --input a=b=a.npy --output out --format csv",
    ],
)
def test_bad_usage(line):
    result = tenon(*line.split(), status=2)
    assert result.stderr and not result.stdout


def test_help_and_version():
    assert tenon("--version").stdout.startswith("tenon 0.")
    for command in ("run", "check", "caps", "bench", "verify"):
        assert command in tenon("--help").stdout
        assert f"tenon {command}" in tenon(command, "--help").stdout


def test_hostile_names_stay_text():
    names = ["../up", "/root", "..", "-x", "a/b", "A_B", '\x1b[2J\n"{}\\\x9b', "nul\0", "n" * 999]
    nodes = [onnx.helper.make_node("Neg", [names[6] + "x"], [name]) for name in names]
    model = make_model(nodes, [declare(names[6] + "x", shape=[names[6]])], names)
    save_model(model)
    np.save("x.npy", f32([1]))
    texts = [
        tenon("run", "model.onnx", "--input", "x.npy", "--output", "deep/out").stdout,
        tenon("check", "model.onnx").stdout,
        tenon("bench", "model.onnx").stdout,
        refusal("run", "model.onnx"),
    ]
    written = [path for path in Path("deep").rglob("*") if path.is_file()]
    assert {path.parent for path in written} == {Path("deep/out")}
    assert len({path.name.lower() for path in written}) == len(names)
    assert all(path.name[0] not in ".-" and path.name.isprintable() for path in written)
    assert [entry["name"] for entry in tenon_json("check", "model.onnx")["nodes"]] == names

    model.graph.node[0].op_type = names[6] + "MARK"
    Path("model.onnx").write_bytes(model.SerializeToString().replace(b"MARK", b"\xff" * 4))
    texts += [tenon("check", "model.onnx", status=3).stdout, refusal("run", "model.onnx", status=3)]
    assert tenon_json("check", "model.onnx", status=3)["nodes"][0]["op"].endswith("\ufffd")
    for text in texts:
        assert "[2J\\n" in text and text.replace("\n", "").isprintable()


def test_the_demo_reads_a_seven():
    command = [BUILD / "classify-digit", DIGITS / "digits.onnx", DIGITS / "digit.npy"]
    assert "The digit is 7 " in subprocess.check_output(command, text=True)
    assert (DIGITS / "digits.onnx").stat().st_size < 200_000


def test_the_demo_model_agrees_with_the_reference():
    images = np.random.default_rng(1).random((5, 1, 8, 8), np.float32)
    np.save("images.npy", images)
    tenon("run", DIGITS / "digits.onnx", "--input", "images.npy", "--output", "out")
    [expected] = ReferenceEvaluator(str(DIGITS / "digits.onnx")).run(None, {"image": images})
    np.testing.assert_allclose(np.load("out/logits.npy"), expected, atol=1e-4)
