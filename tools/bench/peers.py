"""Holds one model in one engine, in a process that has nothing else in it, and times it on request.

Every engine is called alike: from Python, with arrays by name, for arrays. The process reports on
its start, and then answers each line of JSON on its input with one on its output.
"""

import argparse
import functools
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Feed = dict[str, NDArray[Any]]
Run = Callable[[Feed], Sequence[NDArray[Any]]]


class OnnxRuntime:
    """With its default options, which turn on every graph optimisation."""

    title = "ONNX Runtime"
    settings: ClassVar[dict[str, str]] = {}
    # Only tenon has this option.
    precision: str | None = None

    def __init__(self) -> None:
        import onnxruntime

        self.library = onnxruntime
        self.version = onnxruntime.__version__

    def session(self, model: Path, threads: int) -> Any:
        options = self.library.SessionOptions()
        options.intra_op_num_threads = threads
        if self.precision:
            options.precision = self.precision
        for key, value in self.settings.items():
            options.add_session_config_entry(key, value)
        return self.library.InferenceSession(model, options, ["CPUExecutionProvider"])

    def load(self, model: Path, threads: int, _fixed: Feed | None = None) -> Run:
        return functools.partial(self.session(model, threads).run, None)


class ExactOnnxRuntime(OnnxRuntime):
    """Its default int8 products saturate on a CPU without VNNI. These do not."""

    title = "ONNX Runtime with x64quantprecision"
    settings: ClassVar[dict[str, str]] = {"session.x64quantprecision": "1"}


class Tenon(OnnxRuntime):
    title = "tenon"

    def __init__(self) -> None:
        import tenon

        self.library = tenon
        self.version = tenon.__version__


class OpenVino:
    """Held to f32, tuned for latency, and told any fixed shapes, as its manual advises."""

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

    def load(self, model: Path, threads: int, fixed: Feed | None = None) -> Run:
        graph = self.core.read_model(model)
        if fixed:
            graph.reshape(
                {name: self.library.PartialShape(list(fixed[name].shape)) for name in fixed}
            )
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
        }
        request = self.core.compile_model(graph, "CPU", settings).create_infer_request()
        return lambda feed: request.infer(feed, share_inputs=True, share_outputs=True).to_tuple()


class Tl2cgen:
    """Runs a classifier of two classes that was compiled beforehand, and lies beside the model."""

    title = "TL2cgen"

    def __init__(self) -> None:
        import tl2cgen

        self.library = tl2cgen
        self.version = tl2cgen.__version__

    def load(self, model: Path, threads: int, _fixed: Feed | None = None) -> Run:
        predictor = self.library.Predictor(model.with_suffix(".so"), nthread=threads)

        def run(feed: Feed) -> list[NDArray[Any]]:
            rows = self.library.DMatrix(feed["X"].astype(predictor.threshold_type, copy=False))
            second = predictor.predict(rows)[:, 0, -1].astype(np.float32)
            return [(second > 0.5).astype(np.int64), np.stack([1 - second, second], 1)]

        return run


Engine = OnnxRuntime | OpenVino | Tl2cgen
PEERS: dict[str, type[Engine]] = {"onnxruntime": OnnxRuntime, "openvino": OpenVino}
# With those that only some models are timed against.
ENGINES = PEERS | {"onnxruntime-exact": ExactOnnxRuntime, "tl2cgen": Tl2cgen, "tenon": Tenon}


def peak_resident_bytes() -> int:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) * 1024


def median_ms(run: Run, feed: Feed, runs: int) -> float:
    clock = time.perf_counter
    times = []
    for _ in range(runs):
        start = clock()
        run(feed)
        times.append(clock() - start)
    return median(times) * 1000


def read_array(file: Path) -> NDArray[Any]:
    """A .npy file holds bf16 only as raw bytes."""
    array: NDArray[Any] = np.load(file.with_suffix(".npy"))
    if array.dtype.kind != "V":
        return array
    import ml_dtypes

    return array.view(ml_dtypes.bfloat16)


def start(arguments: argparse.Namespace) -> tuple[Run, Feed, dict[str, Any]]:
    engine = ENGINES[arguments.engine]()
    if isinstance(engine, Tenon):
        engine.precision = arguments.precision
    files = (given.rpartition("=") for given in arguments.input)
    feed = {name: read_array(Path(file)) for name, _, file in files}
    idle = peak_resident_bytes()
    opened = time.perf_counter()
    run = engine.load(arguments.model, arguments.threads, None if arguments.open else feed)
    report = {
        "load_ms": (time.perf_counter() - opened) * 1000,
        "first_ms": median_ms(run, feed, 1),
        "median_ms": median_ms(run, feed, 1),
        "peak_rss_bytes": peak_resident_bytes(),
        "idle_rss_bytes": idle,
        "version": engine.version,
    }
    return run, feed, report


def answer(run: Run, feed: Feed, request: dict[str, Any]) -> dict[str, Any]:
    if "save" in request:
        np.savez(request["save"], *run(feed))
        return {}
    if "length" in request:
        cut = {name: array[..., : request["length"]].copy() for name, array in feed.items()}
        # The first run wakes the threads, on a shape that is known.
        run(feed)
        return {"new_ms": median_ms(run, cut, 1), "repeated_ms": median_ms(run, cut, 1)}
    # One run that is not counted fills the caches and wakes the threads.
    run(feed)
    return {"median_ms": median_ms(run, feed, request["runs"])}


def serve(begin: Callable[[], tuple[dict[str, Any], Callable[[Any], dict[str, Any]]]]) -> None:
    """`begin` gives the report, and what answers requests."""
    # Whatever a library prints must not be taken for an answer.
    with os.fdopen(os.dup(1), "w", buffering=1) as answers:
        os.dup2(2, 1)
        try:
            report, respond = begin()
        except Exception as error:  # The engines' errors share no narrower class.
            print(json.dumps({"error": " ".join(str(error).split())}), file=answers)
            return
        print(json.dumps(report), file=answers)
        for line in sys.stdin:
            print(json.dumps(respond(json.loads(line))), file=answers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("model", type=Path)
    parser.add_argument("--input", action="append", default=[], help="NAME=FILE.npy")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--precision", help="of tenon's products")
    parser.add_argument("--open", action="store_true", help="the shapes will change")
    arguments = parser.parse_args()

    def begin() -> tuple[dict[str, Any], Callable[[Any], dict[str, Any]]]:
        run, feed, report = start(arguments)
        return report, functools.partial(answer, run, feed)

    serve(begin)


if __name__ == "__main__":
    main()
