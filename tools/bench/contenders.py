"""Drives each engine, in a process of its own, through the same few measurements."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import engines
import numpy as np
import peers
from models import Workload
from scenarios import Arrays
from stopped import StoppedProcess

# NumPy's BLAS is not used, and would start threads that spin.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}


class Contender(StoppedProcess):
    """Keeps its model between turns."""

    def __init__(self, name: str, folder: Path, arguments: list[str]) -> None:
        self.name = name
        self.folder = folder
        self.arguments = arguments
        super().__init__([sys.executable, peers.__file__, *arguments], ENVIRONMENT)

    def outputs(self) -> Arrays:
        file = self.folder / "outputs.npz"
        self.ask(save=str(file))
        with np.load(file) as arrays:
            return list(arrays.values())

    def median_ms(self, runs: int) -> float:
        return float(self.ask(runs=runs)["median_ms"])

    def fresh_report(self) -> dict[str, Any]:
        """What a new process says of loading the model and running it twice."""
        fresh = Contender(self.name, self.folder, self.arguments)
        fresh.close()
        return fresh.report


@contextmanager
def started(
    engine: str, workload: Workload, threads: int, *options: str, name: str | None = None
) -> Iterator[Contender]:
    with engines.saved_inputs(workload) as (folder, arguments):
        arguments = [engine, *arguments, "--threads", str(threads), *options]
        contender = Contender(name or engine, folder, arguments)
        try:
            yield contender
        finally:
            contender.close()


def used_mib(report: dict[str, Any]) -> float:
    """The peak, less that of the process before it opened the model."""
    return float(report["peak_rss_bytes"] - report["idle_rss_bytes"]) / 2**20
