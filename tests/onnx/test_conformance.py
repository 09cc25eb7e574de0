"""The official cases that ship in the onnx package."""

import re
import shutil
from pathlib import Path

import onnx
import pytest
from checkout import ROOT
from cli.program import assert_all_pass, tenon, verdicts

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
SUITES = [DATA / name for name in ("node", "pytorch-converted", "pytorch-operator", "simple")]


def labelled(found, *labels):
    return {Path(folder) for folder, (label, _) in found.items() if label in labels}


def implemented_operators():
    """Each operator's first opset."""
    text = "".join(path.read_text() for path in (ROOT / "src/onnx/operators").glob("*.cpp"))
    return dict(re.findall(r'^    \{"(\w+)", (\d+), ', text, re.MULTILINE))


@pytest.fixture(scope="module")
def official():
    return verdicts(*SUITES)


@pytest.fixture(scope="module")
def passing(official):
    return labelled(official, "pass")


def test_every_case_passes_or_is_unsupported(official, passing):
    assert [line for label, line in official.values() if label in ("FAIL", "ERROR")] == []
    assert len(passing) >= 949


def test_the_same_cases_pass_without_passes(passing):
    assert labelled(verdicts(*SUITES, "--no-optimize"), "pass") == passing


def test_check_predicts_what_is_refused(official, passing):
    forbidding = verdicts(*passing, "--fallback", "forbid")
    copying = labelled(forbidding, "UNSUPPORTED")
    assert labelled(forbidding, "pass") == passing - copying
    for folder in map(Path, official):
        model = folder / "model.onnx"
        report = tenon("check", model, status=0 if folder in passing else 3).stdout
        if folder in passing:
            assert (" 0 with a fallback copy" not in report) == (folder in copying), folder


def test_every_operator_has_a_passing_case(passing):
    graphs = (onnx.load(folder / "model.onnx").graph for folder in passing)
    assert {node.op_type for graph in graphs for node in graph.node} == set(implemented_operators())


def test_the_manual_lists_the_operators():
    section = (ROOT / "docs/onnx.md").read_text().split("## Operators")[1].split("\n## ")[0]
    rows = "".join(line for line in section.splitlines() if line.startswith("|"))
    listed = {name: since or "1" for name, since in re.findall(r"`(\w+)`(?: \((\d+)\))?", rows)}
    assert listed == implemented_operators()


@pytest.mark.parametrize("given", [None, 1, 0], ids=["replayed", "packed", "folded"])
def test_cases_pass_twice_with_constant_inputs(passing, given, tmp_path):
    """The first `given` inputs stay inputs, and the others become initializers."""
    for folder in passing:
        model = onnx.load(folder / "model.onnx")
        initialized = {tensor.name for tensor in model.graph.initializer}
        names = [value.name for value in model.graph.input if value.name not in initialized]
        case = tmp_path / folder.parent.name / folder.name
        data = shutil.copytree(folder / "test_data_set_0", case / "test_data_set_0")
        (case / "test_data_set_1").symlink_to(data)
        for index in range(len(names) if given is None else given, len(names)):
            tensor = onnx.load_tensor(data / f"input_{index}.pb")
            tensor.name = names[index]
            model.graph.initializer.append(tensor)
            (data / f"input_{index}.pb").unlink()
        onnx.save(model, case / "model.onnx")
    assert_all_pass(tmp_path)
