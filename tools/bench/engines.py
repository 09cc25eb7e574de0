"""Runs a workload on the tenon program and on ONNX Runtime."""

import argparse
import functools
import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from models import Workload
from numpy.typing import NDArray
from peers import OnnxRuntime


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tenon", type=Path, required=True, help="the tenon program")
    return parser


@contextmanager
def saved_inputs(workload: Workload) -> Iterator[tuple[Path, list[str]]]:
    """A temporary folder that holds the inputs, and the arguments that name them and the model."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arguments = [str(workload.model)]
        for index, (input_name, array) in enumerate(workload.feed.items()):
            file = folder / f"{index}.npy"
            np.save(file, array)
            # A .npy file holds bf16 only as raw bytes, which tenon does not take.
            if array.dtype.kind == "V":
                file = file.with_suffix(".pb")
                onnx.save_tensor(onnx.numpy_helper.from_array(array), file)
            arguments += ["--input", f"{input_name}={file}"]
        if workload.precision:
            arguments += ["--precision", workload.precision]
        yield folder, arguments


def tenon_outputs(program: Path, workload: Workload, threads: int = 0) -> list[NDArray[Any]]:
    with saved_inputs(workload) as (folder, arguments):
        command = [str(program), "run", *arguments, "--output", str(folder), "--format", "pb"]
        subprocess.run([*command, "--threads", str(threads)], check=True, stdout=subprocess.DEVNULL)
        count = len(list(folder.glob("output_*.pb")))
        files = [folder / f"output_{index}.pb" for index in range(count)]
        return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def operations(program: Path, workload: Workload) -> int:
    """The arithmetic of one run."""
    with saved_inputs(workload) as (_, arguments):
        command = [str(program), "bench", *arguments, "--runs", "1", "--json"]
        return int(json.loads(subprocess.check_output(command)).get("operations", 0))


def fallback_copies(program: Path, model: Path) -> int:
    """How many nodes take one."""
    report = json.loads(subprocess.check_output([str(program), "check", "--json", str(model)]))
    return int(report["totals"]["fallback_copy"])


@functools.lru_cache(maxsize=1)
def kept_session(model: Path) -> Any:
    return OnnxRuntime().session(model, 1)


def peer_outputs(workload: Workload) -> list[NDArray[Any]]:
    return list(kept_session(workload.model).run(None, workload.feed))
