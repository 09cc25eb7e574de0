"""tenon.backend under onnx.backend.test, with the exceptions that tenon verify has."""

import fnmatch
import unittest

import numpy as np
import onnx.backend.test
import pytest
from checkout import ROOT
from cli.models import make_model, node
from tenon import backend

LINES = (ROOT / "tests" / "onnx" / "exceptions.txt").read_text().splitlines()
EXCEPTIONS = [line.split()[0] for line in LINES if not line.startswith("#")]
# tenon verify passes these. The runner of onnx cannot compare a sequence of scalars, and allows the
# zeros of a transform in f32 an error of only 1e-7.
EXCEPTIONS += ["test_loop16_seq_none", "test_dft", "test_dft_opset19", "test_dft_axis*"]
# The models of the suite called Real would be downloaded.
SUITES = ["Node", "Simple"]


@pytest.fixture(scope="module")
def suites():
    runner = onnx.backend.test.BackendTest(backend, __name__)
    return runner.test_cases


@pytest.mark.parametrize("suite", SUITES)
def test_official_cases(suites, suite):
    cases = suites[f"OnnxBackend{suite}ModelTest"]
    result = unittest.TestResult()
    for name in unittest.defaultTestLoader.getTestCaseNames(cases):
        stem, _, device = name.rpartition("_")
        if device == "cpu" and not any(fnmatch.fnmatch(stem, each) for each in EXCEPTIONS):
            cases(name).run(result)
    problems = result.errors + result.failures + result.skipped
    assert result.testsRun > 20
    assert not problems, "\n".join(f"{case}: {text[-600:]}" for case, text in problems)


def test_one_node():
    x = np.arange(3, dtype=np.int32)
    assert backend.run_node(node("Clip", "x,,high"), [x, x[1]])[0].tolist() == [0, 1, 1]


def test_what_it_cannot_run():
    assert not backend.supports_device("CUDA")
    assert not backend.is_compatible(make_model([node("Blur")], ["x"]))
