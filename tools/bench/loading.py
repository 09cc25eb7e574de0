"""Shows how the time to load a model grows with its graph."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import engines
import numpy as np
import onnx
from onnx import helper, numpy_helper

Nodes = list[onnx.NodeProto]


def chain(count: int) -> Nodes:
    """Each node reads the one before it, and a weight of its own."""
    return [
        helper.make_node("Add", [f"v{index}", f"w{index}"], [f"v{index + 1}"])
        for index in range(count)
    ]


def reversed_chain(count: int) -> Nodes:
    return chain(count)[::-1]


def fan(count: int, op_type: str, **attributes: Any) -> Nodes:
    """All the nodes read the input, and one reads them all."""
    nodes = [
        helper.make_node("Mul", ["v0", f"w{index}"], [f"v{index + 1}"])
        for index in range(count - 1)
    ]
    terms = [node.output[0] for node in nodes]
    return [*nodes, helper.make_node(op_type, terms, [f"v{count}"], **attributes)]


def fan_into_concat(count: int) -> Nodes:
    return fan(count, "Concat", axis=0)


def fan_into_sum(count: int) -> Nodes:
    return fan(count, "Sum")


def load_ms(program: Path, make: Callable[[int], Nodes], count: int) -> float:
    # Equal weights would be merged, and the nodes of a fan with them.
    weights = [
        numpy_helper.from_array(np.full(4, index + 2, np.float32), f"w{index}")
        for index in range(count)
    ]
    given = helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, ["batch", 4])
    graph = helper.make_graph(
        make(count), "graph", [given], [onnx.ValueInfoProto(name=f"v{count}")], weights
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(helper.make_model(graph), path)
        command = [str(program), "bench", str(path), "--runs", "1", "--threads", "1", "--json"]
        return min(float(json.loads(subprocess.check_output(command))["load_ms"]) for _ in range(3))


def main() -> None:
    program = engines.argument_parser(__doc__).parse_args().tenon
    print("| Graph | 10,000 nodes, ms | 100,000 nodes, ms | Ratio |\n|---|---|---|---|")
    for make in [chain, reversed_chain, fan_into_concat, fan_into_sum]:
        small, large = (load_ms(program, make, count) for count in [10_000, 100_000])
        name = make.__name__.replace("_", " ")
        print(f"| {name} | {small:.0f} | {large:.0f} | {large / small:.1f} |")


if __name__ == "__main__":
    main()
