"""Cuts real models into parts, and measures their agreement, memory and throughput on MPI."""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import engines
import models
import numpy as np
import onnx
from models import Workload
from onnx import helper, numpy_helper
from tables import table

ROUNDS = 5


class Runner:
    def __init__(self, program: Path, mpiexec: str, folder: Path) -> None:
        self.program = program
        self.mpiexec = mpiexec
        self.folder = folder

    def cut(self, workload: Workload, count: int, balance: str) -> Workload:
        parts = self.folder / f"{workload.name} {count} {balance}"
        flags = ["--parts", str(count), "--balance", balance, "--output", str(parts)]
        subprocess.check_output([str(self.program), "partition", str(workload.model), *flags])
        return Workload(workload.name, parts, workload.feed)

    def command(self, ranks: int, *words: str) -> list[str]:
        launcher = [self.mpiexec, "-n", str(ranks)] if ranks > 1 else []
        return [*launcher, str(self.program), *words, "--threads", "1"]

    def bench(self, workload: Workload, ranks: int, runs: int) -> Any:
        with engines.saved_inputs(workload) as (_, arguments):
            words = self.command(ranks, "bench", *arguments, "--runs", str(runs), "--json")
            return json.loads(subprocess.check_output(words))

    def difference(self, workload: Workload, ranks: int) -> float:
        """From the single process, over the largest value of the output."""
        with engines.saved_inputs(self.cut(workload, ranks, "memory")) as (folder, arguments):
            flags = ["--output", str(folder), "--format", "pb"]
            subprocess.check_output(self.command(ranks, "run", *arguments, *flags))
            return max(
                float(
                    np.abs(read(folder / f"output_{index}.pb") - whole).max() / np.abs(whole).max()
                )
                for index, whole in enumerate(engines.tenon_outputs(self.program, workload))
            )


def read(path: Path) -> Any:
    return numpy_helper.to_array(onnx.load_tensor(path))


def even_layers(folder: Path, count: int = 16, width: int = 2048) -> Workload:
    random = np.random.default_rng(0)
    nodes = []
    weights = []
    for layer in range(count):
        weight = random.standard_normal((width, width), np.float32) / np.float32(width**0.5)
        weights.append(numpy_helper.from_array(weight, f"w{layer}"))
        nodes.append(helper.make_node("MatMul", [f"h{layer}", f"w{layer}"], [f"p{layer}"]))
        nodes.append(helper.make_node("Tanh", [f"p{layer}"], [f"h{layer + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"h{layer}", onnx.TensorProto.FLOAT, [8, width])
        for layer in [0, count]
    )
    graph = helper.make_graph(nodes, "layers", [first], [last], weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), folder / "even.onnx"
    )
    return Workload(
        f"{count} layers of {width}", folder / "even.onnx", {"h0": np.ones((8, width), np.float32)}
    )


def memory_row(runner: Runner) -> list[str]:
    workload = even_layers(runner.folder)
    whole = runner.bench(workload, 1, 2)["peak_rss_bytes"]
    rank = max(runner.bench(runner.cut(workload, 4, "memory"), 4, 2)["rank_peak_rss_bytes"])
    figure = f"{rank / whole:.0%} ({rank / 2**20:.0f} of {whole / 2**20:.0f} MiB)"
    return [f"{workload.name} in 4 parts: peak memory of the largest rank", figure]


def throughput_row(runner: Runner, workload: Workload) -> list[str]:
    halves = runner.cut(workload, 2, "compute")
    gains = [
        runner.bench(workload, 1, 20)["median_ms"]
        / 1000
        * runner.bench(halves, 2, 60)["requests_per_second"]
        for _ in range(ROUNDS)
    ]
    figure = f"{median(gains):.2f} ({min(gains):.2f} to {max(gains):.2f})"
    return [f"{workload.name}: throughput of 2 ranks over that of 1", figure]


def main() -> None:
    parser = engines.argument_parser(__doc__)
    parser.add_argument("--mpiexec", default="mpiexec")
    arguments = parser.parse_args()
    resnet = models.resnet(1, 50)
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(arguments.tenon, arguments.mpiexec, Path(folder))
        rows = [
            [
                f"{workload.name} in {ranks} parts: difference",
                f"{runner.difference(workload, ranks):.1e}",
            ]
            for workload in [resnet, models.minilm(1, 128)]
            for ranks in [2, 4]
        ]
        rows += [memory_row(runner), throughput_row(runner, resnet)]
    print(table(["Measure", "Figure"], rows))


if __name__ == "__main__":
    main()
