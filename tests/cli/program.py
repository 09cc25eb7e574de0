"""Runs the tenon program."""

import json
import os
import resource
import subprocess

from checkout import BUILD, PROGRAM, SANITIZER

SIMULATED = BUILD / "tests" / "tenon-simulated"


def tenon(*arguments, status=0):
    """Checks the exit status, unless that is None."""
    result = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    assert status in (None, result.returncode), result.stdout + result.stderr
    return result


def limited(*arguments, status=0, seconds=5):
    """What it prints with 1 GB of memory and little time. A sanitizer needs more of both."""

    def set_limits():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds * (20 if SANITIZER else 1),) * 2)
        if not SANITIZER:
            resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    threads = ["--threads", "1"] if arguments[0] in ("run", "bench", "verify") else []
    command = [PROGRAM, *map(str, arguments), *threads]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=set_limits)
    if status is None:
        return result
    assert result.returncode == status, result.stderr[:1000]
    return result.stderr if status else result.stdout


def tenon_json(*arguments, status=0):
    return json.loads(tenon(*arguments, "--json", status=status).stdout)


def refusal(*arguments, status=2):
    """The message of a command that must fail."""
    message = tenon(*arguments, status=status).stderr
    assert message
    return message


def verdicts(*arguments):
    """For each folder that `verify` finds, its label and its whole line."""
    result = tenon("verify", *arguments, status=None)
    assert 0 <= result.returncode <= 3, result.stderr
    lines = result.stdout.splitlines()[:-1] + result.stderr.splitlines()
    return {line.split(" ", 1)[1].split(": ")[0]: (line.split()[0], line) for line in lines}


def values_in(line):
    """From the words of --meson-options."""
    return dict(word.removeprefix("-Dtenon:").split("=") for word in line.split())


def run_as_if(values, *command):
    """As a build with those options would. See capabilities/simulated_selection.cpp."""
    variables = {f"TENON_{name.upper()}": values.get(name, "") for name in ("dtypes", "families")}
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def assert_runs_with_its_options(case):
    values = values_in(tenon("check", f"{case}/model.onnx", "--meson-options").stdout)
    result = run_as_if(values, SIMULATED, "verify", case)
    assert "-Dtenon" not in result.stdout + result.stderr


def assert_all_pass(folder):
    """With passes on and off, and some in a build of just what they need."""
    for flags in ([], ["--no-optimize"]):
        found = verdicts(folder, *flags)
        assert found
        problems = [line for label, line in found.values() if label != "pass"]
        assert not problems, "\n".join([*flags, *problems])
    for case in list(found)[:: len(found) // 8 + 1]:
        assert_runs_with_its_options(case)
