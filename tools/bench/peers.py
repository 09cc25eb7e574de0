"""Holds one model in one peer, in a process that has nothing else in it, and times it on request.

It reports on its start as `tenon bench --runs 1` does. Then it answers each line of JSON on its
input with one on its output.
"""

import argparse
import functools
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Feed = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Loaded:
    """A model with its inputs bound, so that a run converts and copies nothing in Python."""

    run: Callable[[], object]
    outputs: Callable[[], list[NDArray[Any]]]


class OnnxRuntime:
    """With its default options, which turn on every graph optimisation."""

    title = "ONNX Runtime"
    settings: ClassVar[dict[str, str]] = {}

    def __init__(self) -> None:
        import onnxruntime

        self.library = onnxruntime
        self.version = onnxruntime.__version__

    def session(self, model: Path, threads: int) -> Any:
        options = self.library.SessionOptions()
        options.intra_op_num_threads = threads
        for key, value in self.settings.items():
            options.add_session_config_entry(key, value)
        return self.library.InferenceSession(model, options, ["CPUExecutionProvider"])

    def load(self, model: Path, feed: Feed, threads: int) -> Loaded:
        session = self.session(model, threads)
        binding = session.io_binding()
        for name, array in feed.items():
            binding.bind_cpu_input(name, array)
        for output in session.get_outputs():
            binding.bind_output(output.name)
        run = functools.partial(session.run_with_iobinding, binding)
        return Loaded(run, binding.copy_outputs_to_cpu)


class ExactOnnxRuntime(OnnxRuntime):
    """Its default int8 products saturate on a CPU without VNNI. These do not."""

    title = "ONNX Runtime with x64quantprecision"
    settings: ClassVar[dict[str, str]] = {"session.x64quantprecision": "1"}


class OpenVino:
    """Held to f32, tuned for latency, and told the shapes of the inputs, as its manual advises."""

    title = "OpenVINO"

    def __init__(self) -> None:
        # Importing its converter sends telemetry. The package does without one that cannot be had.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        import openvino

        self.library = openvino
        self.version = openvino.__version__.split("-")[0]
        self.core = openvino.Core()
        # The CPU plugin is part of the engine, but is loaded only when it is first asked something.
        self.core.get_property("CPU", "FULL_DEVICE_NAME")

    def load(self, model: Path, feed: Feed, threads: int) -> Loaded:
        graph = self.core.read_model(model)
        graph.reshape({name: self.library.PartialShape(list(feed[name].shape)) for name in feed})
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
        }
        request = self.core.compile_model(graph, "CPU", settings).create_infer_request()
        for name, array in feed.items():
            request.set_tensor(name, self.library.Tensor(array))
        run = functools.partial(request.infer, share_outputs=True)
        return Loaded(run, lambda: [tensor.data for tensor in request.output_tensors])


PEERS: dict[str, type[OnnxRuntime | OpenVino]] = {"onnxruntime": OnnxRuntime, "openvino": OpenVino}
# With those that only some models are timed against.
ALL_PEERS = PEERS | {"onnxruntime-exact": ExactOnnxRuntime}


def peak_resident_bytes() -> int:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) * 1024


def median_ms(run: Callable[[], object], runs: int) -> float:
    clock = time.perf_counter
    times = []
    for _ in range(runs):
        start = clock()
        run()
        times.append(clock() - start)
    return median(times) * 1000


def start(arguments: argparse.Namespace) -> tuple[Loaded, Feed, dict[str, Any]]:
    """The feed must outlive the model, which borrows it."""
    peer = ALL_PEERS[arguments.peer]()
    idle = peak_resident_bytes()
    files = (given.rpartition("=") for given in arguments.input)
    feed = {name: np.load(Path(file).with_suffix(".npy")) for name, _, file in files}
    opened = time.perf_counter()
    loaded = peer.load(arguments.model, feed, arguments.threads)
    report = {
        "load_ms": (time.perf_counter() - opened) * 1000,
        "first_ms": median_ms(loaded.run, 1),
        "median_ms": median_ms(loaded.run, 1),
        "peak_rss_bytes": peak_resident_bytes(),
        "idle_rss_bytes": idle,
        "version": peer.version,
    }
    return loaded, feed, report


def answer(loaded: Loaded, request: dict[str, Any]) -> dict[str, Any]:
    if "save" in request:
        np.savez(request["save"], *loaded.outputs())
        return {}
    # As in `tenon bench`, one run that is not counted fills the caches and wakes the threads.
    loaded.run()
    return {"median_ms": median_ms(loaded.run, request["runs"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=ALL_PEERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("--input", action="append", default=[], help="NAME=FILE.npy")
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()
    # Whatever a library prints must not be taken for an answer.
    with os.fdopen(os.dup(1), "w", buffering=1) as answers:
        os.dup2(2, 1)
        try:
            loaded, _feed, report = start(arguments)
        except Exception as error:  # The peers' errors share no narrower class.
            print(json.dumps({"error": " ".join(str(error).split())}), file=answers)
            return
        print(json.dumps(report), file=answers)
        for line in sys.stdin:
            print(json.dumps(answer(loaded, json.loads(line))), file=answers)


if __name__ == "__main__":
    main()
