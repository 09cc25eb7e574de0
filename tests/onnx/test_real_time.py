"""Runs the C++ tests of bindings that count allocations and locks, Silero VAD's among them."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from checkout import BUILD

PROGRAM = BUILD / "tests" / "tenon-real-time-tests"
SILERO = "silero-vad==6.3"


def download_wheel(requirement, folder):
    """The wheel appears whole or not at all, whatever runs beside this."""
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as partial:
        options = ["--no-deps", "--only-binary", ":all:", "--dest", partial]
        command = [sys.executable, "-m", "pip", "download", requirement, *options]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            pytest.fail(f"pip cannot download {requirement}:\n{result.stderr}", pytrace=False)
        (wheel,) = Path(partial).glob("*.whl")
        wheel.replace(folder / wheel.name)


@pytest.fixture
def silero(tmp_path):
    """The model in the makers' wheel, which is kept in the build folder and never installed."""
    folder = BUILD / SILERO.replace("==", "-")
    if not any(folder.glob("*.whl")):
        download_wheel(SILERO, folder)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        return wheel.extract("silero_vad/data/silero_vad.onnx", tmp_path)


def assert_passes(*arguments, **variables):
    command = [PROGRAM, *arguments, "--warn", "NoAssertions"]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_built_models_run_in_real_time():
    assert_passes()


def test_silero_vad_streams_in_real_time(silero):
    assert_passes("[silero]", TENON_SILERO=silero)
