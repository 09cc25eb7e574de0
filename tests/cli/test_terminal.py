"""What a person at a terminal gets: help, suggestions, colour and progress."""

import contextlib
import os
import pty
import re
import shlex
import subprocess

import numpy as np
import pytest
from checkout import PROGRAM
from cli.models import declare, f32, make_model, node, save_model, write_data_set
from cli.program import refusal, tenon

COMMANDS = ["run", "check", "caps", "bench", "verify", "partition"]
COLOUR = re.compile(r"\x1b\[\d+m")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(make_model([node("Relu")], [declare("x", shape=[2])]))
    write_data_set(tmp_path / "test_data_set_0", [f32([-1, 2])], [f32([0, 2])])


def on_terminal(*arguments, until=None, **variables):
    """Both streams. It is ended once they match `until`."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    text = b""
    with subprocess.Popen(
        [PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=environment
    ) as child:
        os.close(theirs)
        # Linux reports the end of a terminal as an error.
        with contextlib.suppress(OSError):
            while not (until and re.search(until, text)):
                text += os.read(ours, 1 << 16)
            child.kill()
    os.close(ours)
    return text.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_with_real_options(command):
    before, examples = tenon(command, "--help").stdout.split("EXAMPLES:\n")
    lines = [shlex.split(line) for line in examples.splitlines() if f"  tenon {command} " in line]
    assert lines
    for option in {word for line in lines for word in line if word.startswith("--")}:
        assert re.search(rf"{option}\b", before)


def test_the_version_names_the_kernels():
    pattern = r"tenon \d+\.\d+\.\d+\nSIMD target: (\w+)\nBLIS configuration: (\w+)\n"
    target, blis = re.fullmatch(pattern, tenon("--version").stdout).groups()
    assert f"SIMD target {target}, BLIS configuration {blis}" in tenon("caps").stdout


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("caps --op sigmiod", "sigmoid"),
        ("caps --op ReduceSum", "reduce_sum"),
        ("caps --op matmul", "dot_general"),
        ("caps --op pool", "max_pool or average_pool or roi_max_pool"),
        ("caps --dtype flaot32", "float32"),
        ("caps --dtype fp16", "f16"),
        ("caps --onnx --dtype BF16", "bf16"),
        ("caps --onnx --op matmul", "MatMul"),
        ("chekc model.onnx", "check"),
    ],
)
def test_a_misspelt_name_gets_a_suggestion(arguments, meant):
    assert refusal(*arguments.split()).endswith(f"; did you mean {meant}?\n")


def test_a_name_like_none_gets_the_list():
    assert "choose from bool, i8" in refusal("caps", "--dtype", "quaternion")
    assert "\x1b" not in refusal("caps", "--op", "\x1b[2J" + "x" * 100_000)


@pytest.mark.parametrize("arguments", ["caps", "check model.onnx", "verify .", "run absent.onnx"])
def test_colour_is_for_terminals_and_moves_nothing(arguments):
    piped = tenon(*arguments.split(), status=None)
    plain = piped.stdout + piped.stderr
    coloured = on_terminal(*arguments.split())
    assert "\x1b" not in plain
    assert coloured != plain
    assert COLOUR.sub("", coloured) == plain
    assert on_terminal(*arguments.split(), NO_COLOR="1") == plain
    assert on_terminal(*arguments.split(), TERM="dumb") == plain


def test_json_has_no_colour():
    assert "\x1b" not in on_terminal("check", "model.onnx", "--json")


def test_a_long_bench_shows_progress_on_a_terminal_alone():
    save_model(make_model([node("Exp")], [declare("x", shape=[100_000])]))
    arguments = ["bench", "model.onnx", "--runs", "1000000"]
    assert "of 1000000 runs" in on_terminal(*arguments, until=rb"\r\d+ of 1000000 runs")
    assert re.fullmatch(
        r"error: [^\r]*deadline has passed\n", refusal(*arguments, "--timeout", "1")
    )


def test_a_long_verify_shows_progress(tmp_path):
    steps = [node("Identity", "go", "again"), node("Neg", "state", "next")]
    taken = [declare("i", np.int64), declare("go", bool), "state"]
    endless = node("Loop", ",,x", body=make_model(steps, taken, ["again", "next"]).graph)
    save_model(make_model([endless], ["x"]))
    text = on_terminal("verify", tmp_path, "--timeout", "0.7", "--no-optimize")
    assert "\r1 of 1 models\r\x1b[K" in text


def test_the_operators_are_listed_for_no_other_backend():
    assert "excludes" in tenon("caps", "--onnx", "--backend", "reference", status=2).stderr
