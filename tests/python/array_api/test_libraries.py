"""Other people's libraries compute on tenon's tensors, and give what they do on NumPy's arrays."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import BUILD


@pytest.mark.parametrize("library", ["scipy", "sklearn", "einops", "opt_einsum"])
def test_library(library):
    # SciPy reads the variable when it is first imported.
    environment = os.environ | {"SCIPY_ARRAY_API": "1", "PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, Path(__file__).with_name("jobs.py"), library]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
