"""Runs each Catch2 test case in a process of its own."""

import json
import re
import subprocess

import pytest
from checkout import BUILD, SANITIZER

PROGRAMS = ["tenon-tests"] + ([] if SANITIZER == "thread" else ["tenon-heap-tests"])


def case_names(program):
    listing = subprocess.check_output([program, "--list-tests", "--reporter", "json"])
    return sorted(case["name"] for case in json.loads(listing)["listings"]["tests"])


PROGRAM_OF = {
    name: path for path in (BUILD / "tests" / p for p in PROGRAMS) for name in case_names(path)
}


@pytest.mark.parametrize("name", PROGRAM_OF)
def test_case(name, tmp_path):
    literal = re.sub(r"([\\,\[\]*~\"])", r"\\\1", name)
    command = [PROGRAM_OF[name], literal, "--warn", "NoAssertions", "--abortx", "10"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
