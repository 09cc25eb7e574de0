"""Runs each Catch2 test case in a process of its own."""

import json
import re
import subprocess

import pytest
from checkout import BUILD

TESTS = BUILD / "tests" / "tenon-tests"


def case_names():
    listing = subprocess.check_output([TESTS, "--list-tests", "--reporter", "json"])
    return sorted(case["name"] for case in json.loads(listing)["listings"]["tests"])


@pytest.mark.parametrize("name", case_names())
def test_case(name, tmp_path):
    literal = re.sub(r"([\\,\[\]*~\"])", r"\\\1", name)
    command = [TESTS, literal, "--warn", "NoAssertions", "--abortx", "10"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
