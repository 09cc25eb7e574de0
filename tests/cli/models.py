"""Writes small models and ONNX test folders."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def f32(values):
    return np.array(values, np.float32)


def i64(values):
    return np.array(values, np.int64)


def node(op, inputs="x", outputs="y", **attributes):
    """Names are separated by commas, so "x,,high" omits an input."""
    return helper.make_node(
        op, inputs.split(",") if inputs else [], outputs.split(","), **attributes
    )


def declare(name, dtype=np.float32, shape=None):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def make_model(nodes, inputs, outputs=("y",), constants=None, opset=21):
    """An input or output is a declaration or a name. A named input is f32 of any shape."""
    graph = helper.make_graph(
        nodes,
        "graph",
        [declare(entry) if isinstance(entry, str) else entry for entry in inputs],
        [onnx.ValueInfoProto(name=entry) if isinstance(entry, str) else entry for entry in outputs],
        [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def save_model(model, path="model.onnx"):
    onnx.save(model, path)
    return path


def write_data_set(folder, inputs, outputs=()):
    folder.mkdir(parents=True)
    for stem, arrays in (("input", inputs), ("output", outputs)):
        for index, array in enumerate(arrays):
            tensor = numpy_helper.from_array(np.asarray(array))
            onnx.save_tensor(tensor, folder / f"{stem}_{index}.pb")


def write_case(folder, nodes, inputs, expected, opset=21):
    """Writes it with all, one and none of its inputs given at run time, and the rest constant.

    The data set is there twice, since a warm run takes another path than the first.
    """
    names = list(inputs)
    for count in {0, min(1, len(names)), len(names)}:
        case = folder / f"given_{count}"
        for number in range(2):
            given = [inputs[name] for name in names[:count]]
            write_data_set(case / f"test_data_set_{number}", given, [expected])
        declared = [declare(name, inputs[name].dtype) for name in names[:count]]
        constants = {name: inputs[name] for name in names[count:]}
        model = make_model(nodes, declared, constants=constants, opset=opset)
        save_model(model, case / "model.onnx")
