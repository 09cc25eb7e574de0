"""Models that compute next to nothing, and so show what an engine itself costs."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from models import Workload
from numpy.typing import NDArray
from onnx import helper, numpy_helper

CHAIN_NODES = 1000
WIDTH = 16
# No two neighbours can be fused, and none is a view. Softmax keeps rounding errors from growing.
CYCLE = ["MatMul", "Softmax", "Add", "Gather", "LayerNormalization"]


def constants_of(operator: str, random: np.random.Generator) -> list[NDArray[Any]]:
    match operator:
        case "MatMul":
            return [random.standard_normal((WIDTH, WIDTH), np.float32) / 4]
        case "Add":
            return [random.standard_normal(WIDTH, np.float32)]
        case "Gather":
            return [random.permutation(WIDTH)]
        case "LayerNormalization":
            return list(random.standard_normal((2, WIDTH), np.float32))
    return []


def chain_of(operators: list[str]) -> Workload:
    random = np.random.default_rng(0)
    nodes = []
    weights: list[onnx.TensorProto] = []
    for index, operator in enumerate(operators):
        arrays = constants_of(operator, random)
        names = [f"w{index}_{number}" for number in range(len(arrays))]
        weights += map(numpy_helper.from_array, arrays, names)
        axis: dict[str, Any] = {"axis": 1} if operator == "Gather" else {}
        nodes.append(helper.make_node(operator, [f"v{index}", *names], [f"v{index + 1}"], **axis))
    first, last = (
        helper.make_tensor_value_info(f"v{index}", onnx.TensorProto.FLOAT, [1, WIDTH])
        for index in [0, len(nodes)]
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    path = Path(os.environ["TENON_CACHE"]) / "models" / f"chain-{len(nodes)}.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return Workload(path.stem, path, {"v0": np.linspace(-1, 1, WIDTH, dtype=np.float32)[None]})


def one_node() -> Workload:
    return chain_of(["Relu"])


def chain() -> Workload:
    return chain_of([CYCLE[index % len(CYCLE)] for index in range(CHAIN_NODES)])


def tenon_steps(program: Path, model: Path) -> int:
    report = subprocess.check_output([str(program), "check", "--plan", "--json", str(model)])
    return len(json.loads(report)["steps"])


def onnxruntime_steps(model: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = f"{folder}/optimised.onnx"
        # It warns that the saved model suits this CPU alone.
        options.log_severity_level = 3
        onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        return len(onnx.load(options.optimized_model_filepath).graph.node)


def check_chain_is_unfused(program: Path) -> None:
    model = chain().model
    steps = {"tenon": tenon_steps(program, model), "ONNX Runtime": onnxruntime_steps(model)}
    for engine, count in steps.items():
        if count != CHAIN_NODES:
            raise SystemExit(f"{engine} runs the chain of {CHAIN_NODES} nodes in {count} steps")
