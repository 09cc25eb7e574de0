"""Lets the engines take turns at a row, and compares their results."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from figures import TENON
from stopped import StoppedProcess

from ops.catalogue import DECOMPOSITION, OPERATIONS
from ops.operands import FAR, NEAR
from ops.results import Row

PEERS = ["NumPy", "PyTorch"]
# Those two are on MKL. This is NumPy on OpenBLAS, which takes part in the decompositions.
OPENBLAS = "OpenBLAS"
TURNS = {NEAR: 5, FAR: 2}
# A peer that takes this many times as long as the other in L2 is not timed beyond the cache. There
# NumPy gains on PyTorch, since its results lie in huge pages.
HOPELESS = {"NumPy": 10, "PyTorch": 3}
# A call gets no more turns once it has had this many seconds of them, and none if its first
# took ten times that.
PATIENCE = 0.15
# Of the largest sample.
TOLERANCES = {"f16": 1e-2, "bf16": 3e-2, "f32": 1e-3, "c64": 1e-3}


def thread_settings(threads: int) -> dict[str, str]:
    return dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], str(threads))


def start(name: str, threads: int, library: Path, python: Path | str) -> StoppedProcess:
    return StoppedProcess(
        [str(python), "-W", "ignore", "-m", "ops.worker", name, str(threads), str(library)],
        thread_settings(threads) | {"PYTHONPATH": str(Path(__file__).parents[1])},
    )


def agree(ours: list[float], theirs: list[float], tolerance: float) -> bool:
    scale = np.abs(np.nan_to_num(theirs, posinf=0)).max()
    return bool(np.allclose(ours, theirs, rtol=0, atol=tolerance * scale))


class Contest:
    """The engines, with one count of threads."""

    def __init__(self, threads: int, library: Path, openblas: Path) -> None:
        self.engines = {
            name: start(name, threads, library, sys.executable) for name in [TENON, *PEERS]
        }
        self.engines[OPENBLAS] = start(OPENBLAS, threads, library, openblas)
        self.in_l2: dict[str, dict[str, float]] = {}

    def close(self) -> None:
        for engine in self.engines.values():
            engine.close()

    def entrants(self, row: Row) -> list[str]:
        earlier = self.in_l2.get(replace(row, size=NEAR).label)
        if row.family == DECOMPOSITION:
            return list(self.engines)
        if earlier is None:
            return [TENON, *PEERS]
        best = min(earlier[peer] for peer in PEERS if peer in earlier)
        return [
            TENON,
            *(peer for peer in PEERS if earlier.get(peer, np.inf) < HOPELESS[peer] * best),
        ]

    def measure(self, number: int, row: Row) -> None:
        request = {"number": number, "dtype": row.dtype, "layout": row.layout, "size": row.size}
        answers = {name: self.engines[name].ask(**request) for name in self.entrants(row)}
        firsts = {name: answer for name, answer in answers.items() if answer}
        row.seconds = {name: first["seconds"] for name, first in firsts.items()}
        row.nbytes, row.operations = firsts[TENON]["bytes"], firsts[TENON]["operations"]
        for turns_so_far in range(TURNS[row.size]):
            for name, best in row.seconds.items():
                if best * turns_so_far < PATIENCE and best < 10 * PATIENCE:
                    row.seconds[name] = min(best, self.engines[name].ask()["seconds"])
        row.agrees = self.agrees(number, row, firsts)
        if row.size == NEAR and len(firsts) > 1:
            self.in_l2[row.label] = row.seconds

    @staticmethod
    def agrees(number: int, row: Row, firsts: dict[str, dict[str, Any]]) -> bool:
        """Beyond the cache, peers' own sums lose too much to judge by."""
        operation = OPERATIONS[number]
        is_long_sum = row.size == FAR and operation.function in ["sum", "cumsum", "softmax"]
        if operation.family == "random" or is_long_sum:
            return True
        ours = firsts[TENON]["sample"]
        samples = [first["sample"] for name, first in firsts.items() if name != TENON]
        return any(agree(ours, theirs, TOLERANCES.get(row.dtype, 1e-9)) for theirs in samples)
