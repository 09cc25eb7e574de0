"""Builds that leave kernels out. Most are simulated: see capabilities/simulated_selection.cpp."""

import json
import os
import subprocess
from collections import defaultdict

import pytest
from checkout import BUILD, ROOT
from cli.official import official_data
from cli.program import SIMULATED, refusal, run_as_if, tenon, tenon_json, values_in
from project.shell import DIGITS, output_of

CHOICES = {
    option["name"]: option.get("choices")
    for option in json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
}


@pytest.mark.parametrize(
    ("option", "name"),
    [("dtypes", name) for name in ["i8", "i16", "u64", "bf16", "f32", "f64", "c64", "f8e5m2"]]
    + [("families", name) for name in CHOICES["families"]],
)
def test_every_row_holds_with_one_alone(option, name):
    result = run_as_if({option: name}, BUILD / "tests" / "tenon-tests", "[table]", "--abortx", "5")
    assert result.returncode == 0, result.stdout + result.stderr


def test_large_operands_need_no_other_dtype():
    case = "results are right\\, and have the same bits\\, on any number of threads"
    result = run_as_if({"dtypes": "f32"}, BUILD / "tests" / "tenon-tests", case)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_options_offer_every_dtype_of_the_table():
    rows = tenon_json("caps", "--op", "add")["capabilities"]
    assert [row["dtype"] for row in rows] == CHOICES["dtypes"]


def test_each_official_case_runs_with_the_options_of_its_model():
    folders = [path.parent for path in official_data().glob("*/*/model.onnx")]
    cases = tenon_json("verify", *folders, status=None)["cases"]
    groups = defaultdict(list)
    for folder in (case["folder"] for case in cases if case["status"] == "passed"):
        values = values_in(tenon("check", f"{folder}/model.onnx", "--meson-options").stdout)
        groups[values["dtypes"], values["families"]].append(folder)
    assert len(groups) > 50
    refused = []
    for (dtypes, families), members in groups.items():
        values = {"dtypes": dtypes, "families": families}
        result = run_as_if(values, SIMULATED, "verify", *members, "--json")
        refused += [case for case in json.loads(result.stdout)["cases"] if "-Dtenon" in str(case)]
    assert refused == []


def test_a_refusal_names_the_option():
    result = run_as_if({"families": "products,pooling"}, SIMULATED, "check", DIGITS[0])
    assert result.returncode == 3
    assert "add convolution to -Dtenon:families" in result.stdout


def test_an_operator_lists_only_the_dtypes_that_are_built():
    result = run_as_if({"dtypes": "f32"}, SIMULATED, "caps", "--onnx", "--op", "Add", "--json")
    assert json.loads(result.stdout)["operators"][0]["dtypes"] == ["i64", "f32"]


def test_a_precision_needs_its_dtypes():
    line = tenon("check", DIGITS[0], "--meson-options", "--precision", "int8").stdout
    assert {"i8", "bf16"} <= set(values_in(line)["dtypes"].split(","))
    result = run_as_if({"dtypes": "f32"}, SIMULATED, "check", DIGITS[0], "--precision", "bf16")
    assert "add bf16 to -Dtenon:dtypes" in result.stderr


def test_a_model_that_does_not_run_has_no_options():
    model = next(official_data().glob("node/test_adam/model.onnx"))
    assert "unknown operator" in refusal("check", model, "--meson-options", status=3)


def test_the_demo_builds_what_its_model_needs():
    needed = values_in(tenon("check", DIGITS[0], "--meson-options").stdout)
    built = values_in((DIGITS[0].parent / "meson-options.txt").read_text())
    for option, names in needed.items():
        assert set(names.split(",")) <= set(built[option].split(","))


def configure(folder, *options):
    command = ["meson", "setup", folder, ROOT, "-Dauto_features=disabled", *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_an_unknown_operator_is_refused(tmp_path):
    result = configure(tmp_path, "-Doperators=Conv,com.microsoft.Gelu,RegexFullMatch,Conv2d")
    assert result.returncode != 0
    assert "operators: Conv2d is unknown" in result.stdout


def test_the_summary_says_what_is_lost(tmp_path):
    summary = (
        configure(tmp_path, "-Ddtypes=f32,i64").stdout.split("Kernels")[1].split("User defined")[0]
    )
    lines = {line.split()[0]: line for line in summary.splitlines() if line.strip()}
    assert "f32, i64" in lines["dtypes"]
    assert "NO" in lines["lapack"] and "svd" in lines["lapack"]
    assert "NO" in lines["blis"] and "own GEMM" in lines["blis"]


def test_the_files_of_features_that_are_off_compile(tmp_path):
    assert configure(tmp_path, "-Doptimization=0", "-Dwerror=true").returncode == 0
    units = [f"src/libtenon.a.p/meson-generated_.._{name}.cpp.o" for name in ("io", "kernels_gemm")]
    output_of("ninja", "-C", tmp_path, *units, "src/libtenon-regex.a")


@pytest.mark.slow
def test_a_real_build_for_one_model(tmp_path):
    options = tenon("check", DIGITS[0], "--meson-options").stdout.replace("tenon:", "").split()
    options += ["-Dprogram=enabled", "-Dtests=enabled", "-Dwerror=true"]
    assert configure(tmp_path, *options).returncode == 0
    output_of("ninja", "-C", tmp_path, "-j", str(os.cpu_count()), "tenon", "tests/tenon-tests")
    output_of(tmp_path / "tests" / "tenon-tests")
    run = ["run", DIGITS[0], "--input", DIGITS[1]]
    assert output_of(tmp_path / "tenon", *run) == tenon(*run).stdout
    other = official_data() / "node" / "test_abs" / "model.onnx"
    result = subprocess.run([tmp_path / "tenon", "check", other], capture_output=True, text=True)
    assert "add Abs to -Dtenon:operators" in result.stdout
