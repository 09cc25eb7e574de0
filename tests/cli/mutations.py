"""Faulty models, made from the official cases by seeded changes."""

import math
import random
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from cli.official import official_data
from onnx import TensorProto, helper, numpy_helper

INTEGERS = [0, 1, -1, 2, -2, 3, 7, -7, 65, 2**31 - 1, 2**31, -(2**31), 2**32, 2**40]
INTEGERS += [2**57, 2**62, -(2**62), 2**63 - 1, -(2**63)]
FLOATS = [0.0, -1.0, 0.5, 1e-30, 3e9, 1e18, 1e30, -1e30, np.inf, -np.inf, np.nan]
DTYPES = [np.bool_, np.int8, np.uint8, np.int32, np.int64, np.uint64, np.float16, np.float32]
DTYPES += [np.float64, np.complex64, object]
DTYPES += map(helper.tensor_dtype_to_np_dtype, (TensorProto.INT4, TensorProto.FLOAT8E5M2))
# It would clear a terminal, if it were printed as it is.
CONTROL_TEXT = "\x1b[2J"


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    # An array for a tensor, and the bytes of its file for any other value.
    inputs: dict
    changes: list = field(default_factory=list)

    def write(self, folder, constants):
        """No outputs are expected, and any shape is accepted."""
        data = folder / "test_data_set_0"
        data.mkdir(parents=True)
        graph = self.model.graph
        declared = {value.name: value for value in graph.input}
        del graph.input[:]
        for name, value in self.inputs.items():
            if isinstance(value, bytes):
                (data / f"input_{len(graph.input)}.pb").write_bytes(value)
                graph.input.append(declared[name])
                continue
            tensor = numpy_helper.from_array(value, name)
            if name in constants:
                graph.initializer.append(tensor)
            else:
                (data / f"input_{len(graph.input)}.pb").write_bytes(tensor.SerializeToString())
                graph.input.append(
                    helper.make_tensor_value_info(name, tensor.data_type, value.shape)
                )
        for output in graph.output:
            output.ClearField("type")
        (folder / "model.onnx").write_bytes(self.model.SerializeToString())


def official_cases():
    """Those that have few nodes and small inputs."""
    for path in sorted(official_data().glob("*/*/model.onnx")):
        files = list(path.parent.glob("test_data_set_0/input_*.pb"))
        if sum(file.stat().st_size for file in [path, *files]) > 20_000:
            continue
        model = onnx.load(path)
        if len(model.graph.node) > 4 or not list(path.parent.glob("test_data_set_0")):
            continue
        inputs = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        fed = [value for value in model.graph.input if value.name not in inputs]
        del model.graph.initializer[:]
        for index, value in enumerate(fed):
            content = (path.parent / "test_data_set_0" / f"input_{index}.pb").read_bytes()
            if value.type.HasField("tensor_type"):
                content = numpy_helper.to_array(TensorProto.FromString(content))
            inputs[value.name] = content
        yield Case(path.parent.name, model, inputs)


def unofficial_cases():
    header = '<ir_version: 10, opset_import: ["": 22, "ai.onnx.ml": 3, "com.microsoft": 1]> graph ('
    for text in Path(__file__).with_name("unofficial_cases.txt").read_text().split("\n(")[1:]:
        model = onnx.parser.parse_model(header + text)
        inputs = {}
        for value in model.graph.input:
            tensor = value.type.tensor_type
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            shape = [size.dim_value for size in tensor.shape.dim]
            inputs[value.name] = np.resize(np.array([0, 1, 1, 2, 2], dtype), shape)
        yield Case(model.graph.node[-1].op_type, model, inputs)


def cases_by_operator():
    found = {}
    for case in [*official_cases(), *unofficial_cases()]:
        for operator in sorted({node.op_type for node in case.model.graph.node}):
            found.setdefault(operator, []).append(case)
    return found


def nodes_in(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_in(attribute.g)


def changed_list(rng, items, extremes):
    items = list(items) or [1]
    place = rng.randrange(len(items))
    one_extreme = [*items[:place], rng.choice(extremes), *items[place + 1 :]]
    all_extreme = [rng.choice(extremes)] * len(items)
    return rng.choice([[], items[1:], items * 2, items * 70, all_extreme, *[one_extreme] * 4])


def filled(array, shape):
    if array.size:
        return np.resize(array, shape)
    return np.full(shape, "" if array.dtype == object else 0, array.dtype)


def change_attribute(rng, case, node):
    """Also sets those that the schema has and the node lacks."""
    kinds = {attribute.name: attribute.type for attribute in node.attribute}
    if onnx.defs.has(node.op_type, node.domain):
        schema = onnx.defs.get_schema(node.op_type, domain=node.domain)
        kinds |= {name: int(attribute.type) for name, attribute in schema.attributes.items()}
    if not kinds:
        return change_values(rng, case, node)
    name = rng.choice(sorted(kinds))
    old = next((attribute for attribute in node.attribute if attribute.name == name), None)
    if old is not None:
        node.attribute.remove(old)
        if rng.random() < 0.1:
            return f"no {name}"
    old = old or onnx.AttributeProto()
    new = node.attribute.add(name=name, type=kinds[name])
    if rng.random() < 0.1:
        new.type = rng.randint(1, 10)
    if new.type == new.INT:
        new.i = rng.choice(INTEGERS)
    elif new.type == new.FLOAT:
        new.f = rng.choice(FLOATS)
    elif new.type == new.STRING:
        new.s = rng.choice([b"", old.s[1:], old.s * 2, CONTROL_TEXT.encode()])
    elif new.type == new.INTS:
        new.ints.extend(changed_list(rng, old.ints or [1] * rng.choice([1, 2, 4]), INTEGERS))
    elif new.type == new.FLOATS:
        new.floats.extend(changed_list(rng, old.floats, FLOATS))
    elif new.type == new.STRINGS:
        new.strings.extend(changed_list(rng, old.strings or [b"a"], [b"", CONTROL_TEXT.encode()]))
    elif new.type == new.TENSOR and old.HasField("t"):
        change = rng.choice([with_other_shape, with_other_dtype, with_extreme_values])
        new.t.CopyFrom(numpy_helper.from_array(change(rng, numpy_helper.to_array(old.t))))
    elif new.type == new.GRAPH and old.HasField("g"):
        new.g.CopyFrom(old.g)
        if values := rng.choice([new.g.input, new.g.output]):
            values.pop(rng.randrange(len(values)))
    return " ".join(str(new).split())[:200]


def with_other_shape(rng, array):
    shape = list(array.shape) or [1]
    axis = rng.randrange(len(shape))
    size = rng.choice([0, 0, 1, 2, shape[axis] + 1, max(shape[axis] - 1, 0)])
    resized = [*shape[:axis], size, *shape[axis + 1 :]]
    others = [[], [0], shape[1:], shape[:-1], [1, *shape], [*shape, 2], [0] * len(shape)]
    return filled(array, rng.choice(others + [resized] * 7))


def with_other_dtype(rng, array):
    dtype = rng.choice(DTYPES)
    return np.full(array.shape, CONTROL_TEXT if dtype is object else 1, dtype)


def with_extreme_values(rng, array):
    array = array.copy()
    if array.dtype == object:
        value = rng.choice(["", CONTROL_TEXT, "9" * 400])
    else:
        with np.errstate(all="ignore"):
            value = np.array(rng.choice(INTEGERS if array.dtype.kind in "iub" else FLOATS))
            value = value.astype(array.dtype)
    if array.size:
        array.reshape(-1)[rng.choice([slice(None), rng.randrange(array.size)])] = value
    return array


def tensor_names(case):
    return [name for name, value in case.inputs.items() if not isinstance(value, bytes)]


def change_tensor(rng, case, change):
    if not (names := tensor_names(case)):
        return "nothing"
    # Small inputs give shapes, axes, counts and indices.
    (name,) = rng.choices(names, [4 if case.inputs[name].size < 9 else 1 for name in names])
    array = case.inputs[name] = change(rng, case.inputs[name])
    return f"{name} = {array.dtype}{list(array.shape)} {array.ravel()[:8].tolist()}"


def change_values(rng, case, _):
    return change_tensor(rng, case, with_extreme_values)


def change_shape(rng, case, _):
    return change_tensor(rng, case, with_other_shape)


def change_dtype(rng, case, _):
    return change_tensor(rng, case, with_other_dtype)


def change_size_everywhere(rng, case, _):
    """The inputs still fit each other, so the kernel is reached."""
    names = tensor_names(case)
    sizes = [size for name in names for size in case.inputs[name].shape]
    old, new = rng.choice(sizes or [1]), rng.choice([0, 0, 1])
    for name in names:
        array = case.inputs[name]
        case.inputs[name] = filled(array, [new if size == old else size for size in array.shape])
    return f"every size {old} is {new}"


def change_to_vast_and_empty(rng, case, _):
    """Such a tensor takes no memory, but a table or a loop for one of its axes would not end."""
    names = tensor_names(case)
    shapes = [list(case.inputs[name].shape) for name in names]
    places = [(shape, axis) for shape in shapes for axis in range(len(shape))]
    if len(places) < 2:
        return "nothing"
    chosen = rng.sample(places, 2)
    olds = [shape[axis] for shape, axis in chosen]
    news = [0, rng.choice([2**30, 2**40])]
    if olds[0] == olds[1] or rng.random() < 0.3:
        for shape in shapes:
            for (_, axis), old, new in zip(chosen, olds, news, strict=True):
                if shape[axis : axis + 1] == [old]:
                    shape[axis] = new
    else:
        shapes = [[dict(zip(olds, news, strict=True)).get(n, n) for n in shape] for shape in shapes]
    for name, shape in zip(names, shapes, strict=True):
        if 0 in shape and math.prod(filter(None, shape)) < 2**56:
            case.inputs[name] = np.empty(shape, case.inputs[name].dtype)
    return f"shapes {[case.inputs[name].shape for name in names]}"


def change_kind(rng, case, node):
    if not node.input:
        return "nothing"
    index = rng.randrange(len(node.input))
    wrapper = rng.choice(["SequenceConstruct", "Optional", "SequenceEmpty"])
    operands = [] if wrapper == "SequenceEmpty" else [node.input[index]]
    node.input[index] = f"wrapped{len(case.changes)}"
    case.model.graph.node.append(helper.make_node(wrapper, operands, [node.input[index]]))
    return f"input {index} is from {wrapper}"


def change_operands(rng, case, node):
    inputs = changed_list(rng, node.input or [""], ["", "", *case.inputs])
    node.input[:] = rng.choice([inputs, node.input[:-1], [*node.input, *inputs[:1]]])
    return f"inputs {node.input[:12]}"


def change_results(rng, case, node):
    old, extra = list(node.output), f"extra{len(case.changes)}"
    node.output[:] = rng.choice([[], old[:-1], ["", *old[1:]], [*old, extra], [*old, "", extra]])
    graph = case.model.graph
    del graph.output[:]
    for name in filter(None, graph.node[-1].output):
        graph.output.add(name=name)
    return f"outputs {node.output}"


def change_opset(rng, case, node):
    version = rng.randint(1, 5 if node.domain else 29)
    for opset in case.model.opset_import:
        if opset.domain == node.domain:
            opset.version = version
    return f"opset {version}"


def change_names(rng, case, node):
    node.name = CONTROL_TEXT
    node.attribute.add(name=CONTROL_TEXT, type=onnx.AttributeProto.INT)
    return "control characters in names"


CHANGES = {
    change_attribute: 10,
    change_values: 6,
    change_shape: 8,
    change_size_everywhere: 4,
    change_dtype: 2,
    change_kind: 1,
    change_operands: 2,
    change_results: 2,
    change_opset: 2,
    change_names: 0.5,
}


def write_mutation(cases, operator, seed, folder):
    """Returns what was changed."""
    rng = random.Random(f"{operator} {seed}")
    original = rng.choice(cases[operator])
    case = Case(original.name, onnx.ModelProto(), dict(original.inputs))
    case.model.CopyFrom(original.model)
    for change in rng.choices(list(CHANGES), list(CHANGES.values()), k=rng.choice([1, 1, 2, 3])):
        nodes = list(nodes_in(case.model.graph))
        (node,) = rng.choices(nodes, [3 if node.op_type == operator else 1 for node in nodes])
        case.changes.append(change(rng, case, node))
    if rng.random() < 0.2:
        case.changes.append(change_to_vast_and_empty(rng, case, None))
    constants = list(case.inputs)[rng.choice([0, 1, len(case.inputs)]) :]
    case.write(folder, constants)
    return f"{case.name}, with constants {constants}: {'; '.join(case.changes)}"
