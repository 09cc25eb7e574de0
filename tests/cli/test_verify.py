"""tenon verify."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model, write_data_set
from cli.program import refusal, tenon


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def case(actual, expected, folder="case", op="Identity"):
    write_data_set(Path(folder, "test_data_set_0"), [actual], [expected])
    save_model(make_model([node(op)], [declare("x", actual.dtype)]), f"{folder}/model.onnx")
    return folder


@pytest.mark.parametrize(
    ("dtype", "actual", "expected", "agrees"),
    [
        (np.float32, 1000.9, 1000, True),
        (np.float32, 1001.1, 1000, False),
        (np.float32, 9e-8, 0, True),
        (np.float32, 2e-7, 0, False),
        (np.float32, np.nan, np.nan, True),
        (np.float32, np.nan, 1, False),
        (np.float32, 1, np.nan, False),
        (np.float32, np.inf, np.inf, True),
        (np.float32, -np.inf, np.inf, False),
        (np.float32, 1, np.inf, False),
        (np.float16, 1026, 1024, True),
        (np.float16, 1028, 1024, False),
        (ml_dtypes.bfloat16, 129, 128, True),
        (ml_dtypes.bfloat16, 132, 128, False),
        (np.complex64, 1 + 1j, 1 - 1j, False),
        (np.int64, 2**62 + 1, 2**62, False),
        (np.uint64, 2**64 - 1, 2**64 - 2, False),
        (np.bool_, True, False, False),
    ],
)
def test_how_values_compare(dtype, actual, expected, agrees):
    folder = case(np.array([0, actual], dtype), np.array([0, expected], dtype))
    output = tenon("verify", folder, status=0 if agrees else 1).stdout
    assert ('output "y": 1 of 2 values differ; the first, at 1,' in output) != agrees


@pytest.mark.parametrize("expected", [f32([[1]]), i64([1])])
def test_dtype_and_shape_must_match(expected):
    assert (
        "it is f32[1] and should be" in tenon("verify", case(f32([1]), expected), status=1).stdout
    )


def test_flags_come_before_data_json_which_comes_before_the_defaults():
    folder = case(f32([1.1]), f32([1]))
    tenon("verify", folder, status=1)
    tenon("verify", folder, "--rtol", 0.2)
    tenon("verify", folder, "--atol", 0.2, "--threads", 1)
    for key in ("rtol", "atol"):
        Path(folder, "data.json").write_text(f'{{"{key}": 0.2}}')
        tenon("verify", folder)
        tenon("verify", folder, f"--{key}", 0, status=1)
    Path(folder, "data.json").write_text('{"rtol": "wide"}')
    assert "data.json" in refusal("verify", folder)


def test_every_data_set_counts():
    folder = case(f32([1]), f32([1]))
    write_data_set(Path(folder, "test_data_set_1"), [f32([2])], [f32([1])])
    assert "test_data_set_1" in tenon("verify", folder, status=1).stdout


def test_the_status_is_that_of_the_worst_case():
    one = f32([1])
    case(one, one, "all/deep/passes")
    Path("all/deep/loop").symlink_to("..")
    assert tenon("verify", "all").stdout.startswith("pass all/deep/passes\n1 passed")
    case(one, one, "all/unsupported", op="ImageDecoder")
    tenon("verify", "all", status=3)
    Path(case(one, one, "all/incomplete"), "test_data_set_0/output_0.pb").unlink()
    assert "holds 0 outputs, but the model gives 1" in refusal("verify", "all")
    case(one, -one, "all/differs")
    totals = tenon("verify", "all", status=1).stdout.splitlines()[-1]
    assert totals == "1 passed, 1 failed, 1 could not be read or run, 1 unsupported"


def test_nothing_to_compare_is_an_error():
    assert "not a folder" in refusal("verify", "absent")
    assert "no model.onnx" in refusal("verify", ".")
    save_model(make_model([node("Neg")], ["x"]))
    assert "no test_data_set_" in refusal("verify", ".")
