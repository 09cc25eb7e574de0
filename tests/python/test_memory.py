"""The table is true for ONNX operators: a run takes no memory that `check` does not report.

TENON_OPERATORS=Pad,Tile limits the measurements to those operators.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import BUILD, ROOT, SANITIZER
from cli.program import tenon_json
from python.scaled_cases import FLOATS, WORKSPACE

pytestmark = pytest.mark.skipif(bool(SANITIZER), reason="sanitizers keep memory of their own")

UNSCALABLE = {
    "Constant": "it is read when the model loads, and never runs",
    "ai.onnx.ml.CastMap": "its input is a map, which Python's objects outweigh",
    "ai.onnx.ml.DictVectorizer": "its input is a map",
    "ai.onnx.ml.ZipMap": "its results are maps",
    "ai.onnx.ml.CategoryMapper": "its input or its result holds strings",
    "tenon.wire.Recv": "it runs only between the ranks of an MPI job",
    "tenon.wire.Send": "it runs only between the ranks of an MPI job",
}
CHOSEN = set(os.environ.get("TENON_OPERATORS", "").split(",")) - {""}
ELEMENTS = {
    f"{entry['domain']}.{entry['op']}".lstrip("."): entry["dtypes"]
    for entry in tenon_json("caps", "--onnx")["operators"]
}
OPERATORS = [
    name
    for name, elements in ELEMENTS.items()
    if name not in UNSCALABLE and elements != ["string"] and (name in CHOSEN or not CHOSEN)
]


def stated_workspaces():
    """For the operators that the manual lists: bytes for each element of the largest tensor."""
    section = (ROOT / "docs/onnx-semantics.md").read_text().split("## Workspace")[1].split("##")[0]
    rows = re.findall(r"^\| (.+?) \| .+ \| (\d+) \|$", section, re.MULTILINE)
    return {name: int(size) for names, size in rows for name in names.split(", ")}


@pytest.fixture(scope="module")
def measurements():
    # With a fixed threshold, malloc maps each large block afresh, and unmaps it when it is freed.
    settings = {
        "PYTHONPATH": f"{BUILD / 'python'}:{ROOT / 'tests'}",
        "MALLOC_MMAP_THRESHOLD_": "65536",
    }
    command = [sys.executable, "-P", Path(__file__).with_name("scaled_cases.py"), *CHOSEN]
    return json.loads(subprocess.check_output(command, env=os.environ | settings))


@pytest.mark.parametrize("operator", OPERATORS)
def test_a_run_takes_its_results_a_bounded_workspace_and_the_reported_copies(
    operator, measurements
):
    found = measurements[operator]
    for dtype in [dtype for dtype in FLOATS if dtype in ELEMENTS[operator]] or ["f32"]:
        assert found[dtype], f"no case in {dtype} could be scaled"
    runs = [run for dtype in FLOATS for run in found[dtype]]
    stated = stated_workspaces().get(operator, 0)
    assert [run for run in runs if run["excess"] > WORKSPACE + stated * run["elements"]] == []
    assert [run for run in runs if run["counted"] and not run["reported"]] == []
