"""Runs a workload on the tenon program and on ONNX Runtime."""

import argparse
import functools
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnx
import onnxruntime
from models import Workload
from numpy.typing import NDArray


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tenon", type=Path, required=True, help="the tenon program")
    return parser


@contextmanager
def tenon_inputs(workload: Workload) -> Iterator[tuple[Path, list[str]]]:
    """A temporary folder that holds the inputs, and the arguments that name them and the model."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arguments = [str(workload.model)]
        for index, (input_name, array) in enumerate(workload.feed.items()):
            np.save(folder / f"{index}.npy", array)
            arguments += ["--input", f"{input_name}={folder / f'{index}.npy'}"]
        yield folder, arguments


def tenon_outputs(program: Path, workload: Workload) -> list[NDArray[Any]]:
    with tenon_inputs(workload) as (folder, arguments):
        command = [str(program), "run", *arguments, "--output", str(folder), "--format", "pb"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        count = len(list(folder.glob("output_*.pb")))
        files = [folder / f"output_{index}.pb" for index in range(count)]
        return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def tenon_median_ms(program: Path, workload: Workload, threads: int, runs: int) -> float:
    with tenon_inputs(workload) as (_, arguments):
        options = ["--threads", str(threads), "--runs", str(runs), "--json"]
        report = subprocess.check_output([str(program), "bench", *arguments, *options])
    return float(json.loads(report)["median_ms"])


def peer_session(model: Path, threads: int) -> Any:
    """ONNX Runtime with its default options, which turn on every graph optimisation."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


@functools.lru_cache(maxsize=1)
def kept_session(model: Path) -> Any:
    return peer_session(model, 1)


def peer_outputs(workload: Workload) -> list[NDArray[Any]]:
    return list(kept_session(workload.model).run(None, workload.feed))


def peer_median_ms(workload: Workload, threads: int, runs: int) -> float:
    """As `tenon bench` does it: a new session, one run that is not counted, then the others."""
    session = peer_session(workload.model, threads)
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        session.run(None, workload.feed)
        times.append((time.perf_counter() - start) * 1000)
    return median(times[1:])
