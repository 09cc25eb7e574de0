"""Parts under mpiexec, with every rank on this machine."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from checkout import BUILD, PROGRAM
from cli.layered_models import layers, save_wired, wire
from cli.models import declare, f32, i64, node
from cli.program import refusal, tenon

pytestmark = pytest.mark.skipif(not (BUILD / "tenon-mpi").exists(), reason="built without MPI")


@pytest.fixture(autouse=True)
def without_the_faults_of_mpi(monkeypatch, tmp_path_factory):
    """It leaks, and in MPI_Init MPICH 5.0.2 reads past the end of an address."""
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    known = tmp_path_factory.mktemp("asan") / "suppressions"
    known.write_text("interceptor_via_fun:MPIDI_UCX_comm_addr_exchange\n")
    monkeypatch.setenv("ASAN_OPTIONS", f"{os.environ.get('ASAN_OPTIONS', '')}:suppressions={known}")


def command(ranks, *arguments, program=PROGRAM):
    return ["mpiexec", "-launcher", "fork", "-n", str(ranks), program, *map(str, arguments)]


def on_ranks(ranks, *arguments, status=0, program=PROGRAM):
    words = command(ranks, *arguments, program=program)
    result = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def parts_of(model, count=None):
    folder = model.with_suffix(".parts")
    tenon("partition", model, "--output", folder, *(["--parts", count] if count else []))
    return folder


def requests(folder, arrays):
    """The flags for a series."""
    for number, array in enumerate(arrays):
        np.save(folder / f"request_{number}.npy", array)
    return [word for n in range(len(arrays)) for word in ("--request", folder / f"request_{n}.npy")]


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_series_gives_what_one_process_does(count, tmp_path):
    """Its tensors go from empty to several messages long."""
    model = layers(tmp_path / "model.onnx")
    random = np.random.default_rng(2)
    batches = [3, 0, 20_000, 1, 9_000, 9_000, 9_000, 9_000, 2]
    flags = requests(tmp_path, [f32(random.normal(size=(batch, 32))) for batch in batches])
    tenon("run", model, *flags, "--output", tmp_path / "whole")
    on_ranks(count, "run", parts_of(model, count), *flags, "--output", tmp_path / "split")
    files = sorted((tmp_path / "whole").glob("*/*.npy"))
    assert len(files) == 4 * len(batches)
    for path in files:
        expected = np.load(path)
        actual = np.load(tmp_path / "split" / path.parent.name / path.name)
        np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max(initial=0))


@pytest.fixture
def lookup(tmp_path):
    """Three parts, of which the second fails for an index past 2."""
    nodes = [
        *wire("x", "index"),
        node("Gather", "table,index", "found"),
        *wire("found", "far"),
        node("Neg", "far"),
    ]
    inputs = [declare("x", np.int64, ["count"])]
    return parts_of(
        save_wired(tmp_path / "m.onnx", nodes, inputs, constants={"table": f32([4, 5, 6])})
    )


def test_one_request_is_written_as_a_single_process_would(lookup, tmp_path):
    np.save(tmp_path / "x.npy", i64([2, 0]))
    on_ranks(3, "run", lookup, "--input", tmp_path / "x.npy", "--output", tmp_path / "out")
    assert np.load(tmp_path / "out" / "y.npy").tolist() == [-6, -4]


def fails_everywhere(ranks, folder, flags, message):
    output = folder.parent / "out"
    errors = on_ranks(ranks, "run", folder, *flags, "--output", output, status=2).stderr
    assert errors.count(message) == ranks, errors
    assert not output.exists()


def test_an_error_on_one_rank_ends_all(lookup, tmp_path):
    long = np.zeros(400_000, np.int64)
    flags = requests(tmp_path, [long, long + 7, long, long, long])
    fails_everywhere(3, lookup, flags, 'rank 1: node "found"')
    fails_everywhere(3, lookup, [*flags, "--budget", "1MB"], "pass the budget of 1048576")
    fails_everywhere(3, lookup, requests(tmp_path, [long, f32([1])]), 'rank 0: input "x"')


def test_the_number_of_ranks_must_be_that_of_the_parts(lookup, tmp_path):
    flags = requests(tmp_path, [i64([1])])
    for ranks in [2, 4]:
        fails_everywhere(ranks, lookup, flags, "start it with mpiexec -n 3")
    assert "mpiexec -n 3" in refusal("run", lookup, *flags)


def test_the_parts_must_belong_together(tmp_path):
    ours, theirs = (parts_of(layers(tmp_path / f"{seed}.onnx", seed=seed), 3) for seed in range(2))
    flags = requests(tmp_path, [f32(np.ones((1, 32)))])
    shutil.copy(theirs / "part_2.onnx", ours)
    fails_everywhere(3, ours, flags, "parts 0 and 2 come from different models")
    shutil.copy(ours / "part_1.onnx", ours / "part_2.onnx")
    fails_everywhere(3, ours, flags, "it holds part 1")
    shutil.copy(tmp_path / "0.onnx", ours / "part_2.onnx")
    fails_everywhere(3, ours, flags, "it is not a part of a model")
    (ours / "part_2.onnx").unlink()
    fails_everywhere(3, ours, flags, "rank 2: ")


def descendants(process):
    children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    return [found for child in children for found in (int(child), *descendants(child))]


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except OSError:
        return False


def has_worked(process):
    """Whether it has had half a second of CPU, which starting does not take."""
    ticks = Path(f"/proc/{process}/stat").read_text().rsplit(")")[-1].split()[11]
    return int(ticks) > os.sysconf("SC_CLK_TCK") / 2


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_rank_ends_the_others(tmp_path):
    folder = parts_of(layers(tmp_path / "model.onnx", width=1024), 2)
    flags = requests(tmp_path, [f32(np.ones((4096, 1024)))]) * 100
    words = command(2, "run", folder, *flags, "--output", tmp_path / "out")
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as job:
        # The launcher has one helper, which starts the ranks.
        wait_until(lambda: len(descendants(job.pid)) == 3)
        ranks = descendants(job.pid)[1:]
        wait_until(lambda: has_worked(ranks[1]))
        os.kill(ranks[1], signal.SIGKILL)
        message = job.communicate(timeout=60)[0]
    assert job.returncode != 0
    assert "Killed" in message
    wait_until(lambda: not is_running(ranks[0]))
    assert not (tmp_path / "out").exists()


def test_a_stalled_rank_does_not_outlast_the_timeout(tmp_path):
    """The jobs mostly wait, so they all run at once."""
    folder = parts_of(layers(tmp_path / "model.onnx"), 2)
    flags = requests(tmp_path, [f32(np.ones((1, 32)))])
    run = ["run", folder, "--output", tmp_path / "out"]
    cases = [
        *((stage, 0, run) for stage in ["starting", "loading", "running", "shutting"]),
        *((stage, 1, [*run, *flags]) for stage in ["starting", "loading", "running", "shutting"]),
        ("running", 1, ["bench", folder]),
    ]
    jobs = []
    for stage, stalled_rank, arguments in cases:
        ranks = [[PROGRAM, *arguments, "--timeout", "1"]]
        ranks.insert(stalled_rank, [BUILD / "tests" / "mpi" / "stalling-rank", folder, stage])
        words = command(1, *ranks[0][1:], ":", "-n", 1, *ranks[1], program=ranks[0][0])
        jobs.append(
            subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
    try:
        for case, job in zip(cases, jobs, strict=True):
            assert "a rank has stalled" in job.communicate(timeout=60)[1], case
            assert job.returncode != 0, case
    finally:
        for job in jobs:
            job.terminate()
    assert not (tmp_path / "out").exists()


def test_a_timeout_that_is_not_reached_changes_nothing(lookup, tmp_path):
    flags = requests(tmp_path, [i64([2])])
    assert "-6" in on_ranks(3, "run", lookup, *flags, "--timeout", 1000).stdout


def test_bench_times_a_series(lookup):
    report = json.loads(on_ranks(3, "bench", lookup, "--runs", 5, "--json").stdout)
    assert report["requests_per_second"] > 0
    assert len(report["rank_peak_rss_bytes"]) == 3


def test_a_program_goes_on_after_a_failure(lookup, tmp_path):
    files = requests(tmp_path, [i64([9]), i64([1]), f32([0]), i64([2, 0])])[1::2]
    lines = on_ranks(3, lookup, *files, program=BUILD / "serve-parts").stdout.splitlines()
    assert lines[0].startswith('0: rank 1: node "found"')
    assert lines[2].startswith('2: rank 0: input "x"')
    assert lines[1::2] == ["1: [-5]", "3: [-6, -4]"]


def test_the_inputs_are_those_that_the_options_leave(lookup):
    result = on_ranks(3, lookup, program=BUILD / "tests" / "mpi" / "fixed-inputs")
    assert result.stdout.splitlines() == ["inputs: i64[2]", "inputs:"]


def test_the_program_and_its_libraries_link_no_mpi():
    needed = [
        subprocess.check_output(["ldd", path], text=True) for path in (PROGRAM, BUILD / "tenon-mpi")
    ]
    assert ["libmpi" in text for text in needed] == [False, True]
