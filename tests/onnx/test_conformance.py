"""The official cases of the onnx package.

TENON_OPERATORS=Pad,Tile limits them to the cases that use one of those operators.
"""

import fnmatch
import os
import shutil
from pathlib import Path

import onnx
import pytest
from cli.official import official_data
from cli.program import assert_all_pass, tenon_json

SUITES = ("node", "simple")
CHOSEN = set(os.environ.get("TENON_OPERATORS", "").split(",")) - {""}
LINES = Path(__file__).with_name("exceptions.txt").read_text().splitlines()
EXCEPTIONS = [line.split()[0] for line in LINES if not line.startswith("#")]
# Node by node, these round a sum near 1 and lose the result. They pass only as one fused step.
NEED_FUSION = [f"test_logsoftmax_small_log_probability_*_expanded{end}" for end in ("", "_ver18")]


def operators_in(graph):
    bodies = (attribute.g for node in graph.node for attribute in node.attribute)
    return {node.op_type for node in graph.node}.union(*map(operators_in, bodies))


def case_folders():
    return [
        path.parent for suite in SUITES for path in official_data().glob(f"{suite}/*/model.onnx")
    ]


def is_excepted(folder, is_fused):
    patterns = EXCEPTIONS if is_fused else EXCEPTIONS + NEED_FUSION
    return any(fnmatch.fnmatch(folder.name, pattern) for pattern in patterns)


def is_left_to_chance(model):
    """A few coins tossed without a seed sometimes fall as the case expects."""
    return any(
        node.op_type in ("Bernoulli", "RandomUniformLike")
        and all(attribute.name != "seed" for attribute in node.attribute)
        for node in model.graph.node
    )


def outcomes(folders, *flags):
    cases = tenon_json("verify", *folders, *flags, status=None)["cases"]
    return {Path(case["folder"]): case for case in cases}


@pytest.fixture(scope="module")
def models():
    found = {folder: onnx.load(folder / "model.onnx") for folder in case_folders()}
    return {
        folder: model
        for folder, model in found.items()
        if (not CHOSEN or CHOSEN & operators_in(model.graph)) and not is_left_to_chance(model)
    }


@pytest.fixture(scope="module")
def official(models):
    return outcomes(models)


@pytest.fixture(scope="module")
def passing(official):
    """Those that also pass where their nodes run one by one, as folded ones do."""
    return sorted(
        folder
        for folder, case in official.items()
        if case["status"] == "passed" and not is_excepted(folder, is_fused=False)
    )


@pytest.mark.parametrize("flags", [[], ["--no-optimize"]], ids=["optimized", "plain"])
def test_every_case_passes_but_the_exceptions(models, flags):
    wrong = [
        f"{folder.name}: {case['status']} {case['problem']}"
        for folder, case in outcomes(models, *flags).items()
        if (case["status"] == "passed") == is_excepted(folder, is_fused=not flags)
    ]
    assert not wrong, "\n".join(wrong)


def test_no_exception_is_stale():
    names = [folder.name for folder in case_folders()]
    assert [pattern for pattern in EXCEPTIONS if not fnmatch.filter(names, pattern)] == []


def test_the_light_models_run():
    for model in sorted(official_data().glob("light/*.onnx")):
        assert tenon_json("bench", model, "--runs", "1")["runs"] == 1


def test_check_predicts_refusals_and_copies(official):
    wrong = []
    for folder, case in official.items():
        report = tenon_json("check", folder / "model.onnx", status=None)
        if report["runnable"] != (case["status"] != "unsupported"):
            wrong.append(f"{folder.name}: the run is {case['status']}")
        elif report["runnable"] and bool(report["totals"]["fallback_copy"]) != bool(case["copies"]):
            wrong.append(f"{folder.name}: the run made {case['copies']} copies")
    assert not wrong, "\n".join(wrong)


def write_variant(folder, model, case, given):
    """The first `given` inputs stay inputs, and the other tensors become initializers."""
    variant = onnx.ModelProto()
    variant.CopyFrom(model)
    initialized = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in initialized]
    data = shutil.copytree(folder / "test_data_set_0", case / "test_data_set_0")
    (case / "test_data_set_1").symlink_to(data)
    if (folder / "data.json").exists():
        shutil.copy(folder / "data.json", case)
    for index in reversed(range(len(inputs) if given is None else given, len(inputs))):
        if not inputs[index].type.HasField("tensor_type"):
            break
        tensor = onnx.load_tensor(data / f"input_{index}.pb")
        tensor.name = inputs[index].name
        variant.graph.initializer.append(tensor)
        (data / f"input_{index}.pb").unlink()
    onnx.save(variant, case / "model.onnx")


@pytest.mark.parametrize("given", [None, 1, 0], ids=["replayed", "packed", "folded"])
def test_cases_pass_twice_with_constant_inputs(models, passing, given, tmp_path):
    for folder in passing:
        write_variant(folder, models[folder], tmp_path / folder.parent.name / folder.name, given)
    assert_all_pass(tmp_path)


# The shapes of their outputs depend on values that planning does not read.
OPEN_ENDED = {
    "Compress",
    "Loop",
    "NonMaxSuppression",
    "NonZero",
    "StringNormalizer",
    "StringSplit",
    "Unique",
    "If",
    "SequenceAt",
    "ConcatFromSequence",
    "OptionalGetElement",
}


def test_shapes_are_inferred_from_shapes_and_small_constants(models, passing, tmp_path):
    wrong = []
    for folder in passing:
        case = tmp_path / folder.parent.name / folder.name
        write_variant(folder, models[folder], case, 0)
        report = tenon_json("check", case / "model.onnx")
        inferred = {value["name"]: value for node in report["nodes"] for value in node["outputs"]}
        wrong += [f"{folder.name}: {warning}" for warning in report["warnings"]]
        for index, output in enumerate(models[folder].graph.output):
            if output.name not in inferred or not output.type.HasField("tensor_type"):
                continue
            actual = list(onnx.load_tensor(case / "test_data_set_0" / f"output_{index}.pb").dims)
            shape = inferred[output.name]["shape"]
            if OPEN_ENDED & operators_in(models[folder].graph):
                known = actual if shape is None else shape
                shape = [
                    theirs if ours is None else ours
                    for ours, theirs in zip(known, actual, strict=True)
                ]
            if shape != actual:
                wrong.append(f"{folder.name}: {output.name} is {actual}, not {shape}")
    assert not wrong, "\n".join(wrong)


def test_the_reference_backend_passes_what_the_cpu_does(passing):
    cases = outcomes(passing, "--backend", "reference")
    assert cases.keys() == set(passing)
    assert {folder.name: case["problem"] for folder, case in cases.items() if case["problem"]} == {}
