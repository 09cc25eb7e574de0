"""Libraries give on tenon what they give on ONNX Runtime. They need the environment beside this."""

import os
import subprocess
import sys

import numpy as np
import pytest
from checkout import BUILD, ROOT
from python.libraries import uses

# Shares of the largest result.
TOLERANCES = {"piper-tts": 1e-3, "offline-tools": 0}


def run(*arguments):
    environment = os.environ | {"PYTHONPATH": f"{BUILD}/python:{ROOT}/tools/bench"}
    subprocess.run([sys.executable, *arguments], check=True, env=environment)


def result_of(engine, use, folder):
    run(uses.__file__, engine, use, folder)
    return np.load(folder / f"{use}-{engine}.npy")


@pytest.mark.parametrize("use", uses.USES)
def test_a_library_gives_the_same(use, tmp_path):
    expected = result_of("onnxruntime", use, tmp_path)
    tolerance = TOLERANCES.get(use, 1e-4) * np.abs(expected).max()
    is_alone_too = use in ("fastembed", "optimum-classification")
    for engine in ["tenon", "tenon-alone"] if is_alone_too else ["tenon"]:
        found = result_of(engine, use, tmp_path)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, strict=True)


def test_tenon_loads_after_onnx_runtime():
    run("-c", "import onnxruntime, tenon; assert tenon.ones(2).sum() == 2")
