"""Every operator with every element type that its schema allows. See schemas/matrix.py.

TENON_OPERATORS=Pad,Tile limits it to those operators.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest
from cli.program import tenon_json
from schemas.matrix import OPSETS, write_matrix

CHOSEN = set(os.environ.get("TENON_OPERATORS", "").split(",")) - {""}


# onnx.reference neither sums strings nor quantizes a product to 8-bit floats.
WITHOUT_ORACLE = {"Col2Im_T_string"} | {
    f"QLinearMatMul_T3_float8{name}" for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")
}


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matrix")
    return folder, write_matrix(folder, CHOSEN)


# Of the default domain, but with no schema in ONNX.
RUNTIME_ONLY = {"SimplifiedLayerNormalization", "ImageScaler", "Affine", "Crop"}
RUNTIME_ONLY |= {"Scale", "ScaledTanh", "ParametricSoftplus"}


def test_every_pair_has_a_case(matrix):
    missing = [
        f"{pair}: {reason[:200]}"
        for pair, reason in matrix[1].items()
        if pair not in WITHOUT_ORACLE
    ]
    assert not missing, "\n".join(missing)
    assert CHOSEN or set(matrix[1]) == WITHOUT_ORACLE


@pytest.mark.parametrize("flags", [[], ["--no-optimize"]], ids=["optimized", "plain"])
def test_every_pair_passes(matrix, flags):
    cases = tenon_json("verify", matrix[0], *flags, status=None)["cases"]
    wrong = [f"{case['folder']}: {case['problem']}" for case in cases if case["status"] != "passed"]
    assert not wrong, "\n".join(wrong)


def test_check_predicts_the_copies(matrix):
    def is_predicted(case):
        report = tenon_json("check", Path(case["folder"]) / "model.onnx", status=None)
        return (
            bool(report["totals"]["fallback_copy"]) == bool(case["copies"])
            and not report["warnings"]
        )

    cases = [
        case
        for case in tenon_json("verify", matrix[0], status=None)["cases"]
        if case["status"] == "passed"
    ]
    with ThreadPoolExecutor(2) as pool:
        wrong = [
            case["folder"]
            for case, right in zip(cases, pool.map(is_predicted, cases), strict=True)
            if not right
        ]
    assert not wrong, "\n".join(wrong)


def test_every_operator_is_listed_from_its_first_opset():
    """But for those of ONNX Runtime and the wires, which have no schema here."""
    first = {}
    for schema in onnx.defs.get_all_schemas_with_history():
        key = (schema.domain, schema.name)
        if schema.domain in OPSETS and schema.name != "ImageDecoder":
            first[key] = min(first.get(key, schema.since_version), schema.since_version)
    # ONNX Runtime's optimizer writes it into models of any opset.
    first["", "LayerNormalization"] = 1
    listed = {
        (entry["domain"], entry["op"]): entry["first_opset"]
        for entry in tenon_json("caps", "--onnx")["operators"]
        if entry["domain"] not in ("com.microsoft", "tenon.wire")
        and entry["op"] not in RUNTIME_ONLY
    }
    wrong = [key for key in first | listed if first.get(key) != listed.get(key)]
    assert [key for key in wrong if not CHOSEN or key[1] in CHOSEN] == []
