"""Drives each engine, in a process of its own, through the same few measurements."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import engines
import numpy as np
import peers
import synthetic
from figures import TENON
from models import Workload
from scenarios import Arrays
from stopped import StoppedProcess

# What a fresh process says of loading a model and running it twice, as `tenon bench --json` does.
Report = dict[str, Any]


def tenon_report(program: Path, arguments: list[str], runs: int) -> Report:
    command = [str(program), "bench", *arguments, "--runs", str(runs), "--json"]
    return dict(json.loads(subprocess.check_output(command)))


class Tenon:
    """Each turn is one `tenon bench`, which leaves its loading out of the time."""

    def __init__(self, name: str, program: Path, arguments: list[str]) -> None:
        self.name = name
        self.program = program
        self.arguments = arguments
        self.report = self.fresh_report()

    def median_ms(self, runs: int) -> float:
        return float(tenon_report(self.program, self.arguments, runs)["median_ms"])

    def fresh_report(self) -> Report:
        return tenon_report(self.program, self.arguments, 1)


class Peer(StoppedProcess):
    """Keeps its model between turns."""

    def __init__(self, name: str, folder: Path, arguments: list[str]) -> None:
        self.name = name
        self.folder = folder
        self.arguments = arguments
        # NumPy's BLAS is not used, and would start threads that spin.
        command = [sys.executable, peers.__file__, name, *arguments]
        super().__init__(command, {"OPENBLAS_NUM_THREADS": "1"})

    def outputs(self) -> Arrays:
        file = self.folder / "outputs.npz"
        self.ask(save=str(file))
        with np.load(file) as arrays:
            return list(arrays.values())

    def median_ms(self, runs: int) -> float:
        return float(self.ask(runs=runs)["median_ms"])

    def fresh_report(self) -> Report:
        fresh = Peer(self.name, self.folder, self.arguments)
        fresh.close()
        return fresh.report


Contender = Tenon | Peer


@contextmanager
def tenon_on(program: Path, workload: Workload, threads: int, name: str = TENON) -> Iterator[Tenon]:
    with engines.saved_inputs(workload) as (_, arguments):
        yield Tenon(name, program, [*arguments, "--threads", str(threads)])


@contextmanager
def peer_on(name: str, workload: Workload, threads: int) -> Iterator[Peer]:
    with engines.saved_inputs(workload) as (folder, arguments):
        peer = Peer(name, folder, [*arguments, "--threads", str(threads)])
        try:
            yield peer
        finally:
            peer.close()


def one_node_bytes(program: Path, name: str) -> int:
    """An engine's peak memory on a model of one node. It holds only for a while, since it changes
    by up to a third with how the file cache holds the engine's libraries."""
    workload = synthetic.one_node()
    with tenon_on(program, workload, 1) if name == TENON else peer_on(name, workload, 1) as engine:
        return int(engine.report["peak_rss_bytes"])
