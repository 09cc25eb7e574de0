"""What the machine can do at best, and how much of it a model asks for."""

import functools
import json
import math
import platform
import re
import subprocess
from pathlib import Path

import onnx
from figures import Peak


def processor() -> str:
    found = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def peak(program: Path, threads: int, earlier: Peak | None = None) -> Peak:
    """The better of now and `earlier`, since other work on the machine can only lower it."""
    rates = json.loads(subprocess.check_output([program.resolve(), str(threads)]))
    earlier = earlier or Peak(threads, 0, 0)
    return Peak(
        threads,
        max(rates["gflops"], earlier.gflops),
        max(rates["read_gb_per_s"], earlier.read_gb_per_s),
    )


@functools.cache
def weight_bytes(model: Path) -> int:
    """The weights of the main graph that a run reads whole, so not the tables of embeddings."""
    graph = onnx.load(model, load_external_data=False).graph
    read = {name for node in graph.node if node.op_type != "Gather" for name in node.input}
    return sum(
        math.prod(weight.dims) * onnx.helper.tensor_dtype_to_np_dtype(weight.data_type).itemsize
        for weight in graph.initializer
        if weight.name in read
    )
