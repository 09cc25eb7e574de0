"""Each operator answers faulty models with a result or a clear error."""

import json
import re
import subprocess

import pytest
from checkout import PROGRAM
from cli.mutations import cases_by_operator, write_mutation
from cli.program import limited

SEEDS = range(24)
# A huge count is valid for these, and only makes them run that long.
UNBOUNDED = {"Loop", "Scan"}
BARE_EXCEPTION = re.compile(r"bad[_ ](alloc|optional|variant|array)|std::|_M_|vector::|\x1b")
NAMES_THE_CAUSE = re.compile(r'(node|input|output|tensor|value) "|outputs, but the model gives')


def faults_in(folders):
    """For each folder that has one. A batch that crashes is halved until one folder is left."""
    result = limited("verify", "--json", "--max-bytes=1GB", *folders, status=None, seconds=30)
    if 0 <= result.returncode <= 3:
        problems = {case["folder"]: case["problem"] for case in json.loads(result.stdout)["cases"]}
        return {
            folder: problem
            for folder, problem in problems.items()
            if BARE_EXCEPTION.search(problem) or (problem and not NAMES_THE_CAUSE.search(problem))
        }
    if len(folders) == 1:
        return {folders[0]: f"the exit status is {result.returncode}"}
    half = len(folders) // 2
    return faults_in(folders[:half]) or faults_in(folders[half:])


@pytest.fixture(scope="module")
def cases():
    return cases_by_operator()


def test_every_operator_has_a_case(cases):
    listing = subprocess.check_output([PROGRAM, "caps", "--onnx"], text=True).splitlines()[1:]
    names = {line.split()[0].split(".")[-1] for line in listing if line}
    # The wires have the kernel of Identity.
    assert names - {"Send", "Recv"} <= set(cases)


def test_faulty_models_get_clear_errors(cases, tmp_path):
    changes = {}
    for operator in cases:
        for seed in SEEDS:
            folder = tmp_path / f"{operator}_{seed}"
            change = write_mutation(cases, operator, seed, folder)
            if not (may_iterate(folder) and re.search(r"\d{10}", change)):
                changes[str(folder)] = change
    faults = faults_in(list(changes))
    assert not faults, "\n".join(f"{path}: {faults[path]} ({changes[path]})" for path in faults)


def may_iterate(folder):
    content = (folder / "model.onnx").read_bytes()
    return any(operator.encode() in content for operator in UNBOUNDED)
