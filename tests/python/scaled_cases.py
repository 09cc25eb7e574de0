"""Scales small cases of each operator up to a few MB, and measures the memory that a run takes.

As a program it prints the measurements as JSON, for the operators that are named, or for all.
"""

import copy
import ctypes
import json
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
import tenon
from cli import mutations
from onnx import helper, numpy_helper
from schemas import matrix, samples

# Of the largest operand or result.
SIZE = 6 << 20
# For tiles and for the trace. It is less than a copy of that tensor at half its width.
WORKSPACE = 5 << 19
CASES_PER_OPERATOR = 3
FLOATS = {"f32": np.float32, "f16": np.float16}


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict
    # The other inputs are constant, as weights are.
    fed: tuple = ()

    def serialized(self):
        model = copy.deepcopy(self.model)
        graph = model.graph
        del graph.input[:], graph.value_info[:]
        for name, array in self.inputs.items():
            if self.fed and name not in self.fed:
                graph.initializer.append(numpy_helper.from_array(array, name))
            else:
                code = helper.np_dtype_to_tensor_dtype(array.dtype)
                graph.input.append(helper.make_tensor_value_info(name, code, array.shape))
        bodies = [field.g for node in graph.node for field in node.attribute]
        for value in [
            *graph.output,
            *(end for body in bodies for end in [*body.input, *body.output]),
        ]:
            value.ClearField("type")
        return model.SerializeToString()

    def feed(self):
        return {name: self.inputs[name] for name in self.fed or self.inputs}

    def largest_bytes(self):
        """0 if it does not run, or has values that are not numbers."""
        try:
            results = arrays_in(tenon.InferenceSession(self.serialized()).run(None, self.feed()))
        except tenon.Error:
            return 0
        if not all(isinstance(array, np.ndarray) and array.dtype != object for array in results):
            return 0
        return max((array.nbytes for array in [*results, *self.feed().values()]), default=0)


def arrays_in(value):
    if isinstance(value, list):
        return [array for item in value for array in arrays_in(item)]
    return [] if value is None else [value]


def full_name(node):
    return f"{node.domain}.{node.op_type}".lstrip(".")


def cases_by_operator():
    """Those of one node, and else the samples, which make and join sequences around it."""
    found = defaultdict(list)
    for case in [*mutations.official_cases(), *mutations.unofficial_cases()]:
        nodes = [node for node in case.model.graph.node if node.op_type != "Constant"]
        values = case.inputs.values()
        is_numeric = all(isinstance(x, np.ndarray) and x.dtype != object for x in values)
        has_body = any(field.HasField("g") for node in nodes for field in node.attribute)
        if len(nodes) == 1 and is_numeric and not has_body and "expanded" not in case.name:
            found[full_name(nodes[0])].append(Case(case.name, case.model, case.inputs))
    for name, calls in matrix.official_calls().items():
        for call in calls if not any(known.split(".")[-1] == name for known in found) else []:
            names = [value.name for value in call.model.graph.input]
            inputs = dict(zip(names, call.inputs, strict=True))
            if name not in samples.SAMPLES and all(x.dtype != object for x in call.inputs):
                found[full_name(call.model.graph.node[0])].append(Case(name, call.model, inputs))
    for name in samples.SAMPLES.keys() - found.keys() | {"OptionalHasElement"}:
        for element, dtype in (("float", np.float32), ("float16", np.float16)):
            model = matrix.sample_call(name, element).model
            found[name].append(Case(name, model, {"x": samples.X.astype(dtype)}))
    # Only with small steps does f16 have a long range.
    steps = (np.array(number, np.float32) for number in (0, 2**-6, 2**-14))
    found["Range"] = [
        replace(case, inputs=dict(zip(case.inputs, steps, strict=True)))
        for case in found["Range"][:1]
    ]
    return found


def in_dtype(case, dtype):
    """With its floats in that dtype: all of them, or those that are more than a setting.

    A case without floats takes it as the dtype of its first inputs, or of what it makes.
    """
    first = next(iter(case.inputs.values()), np.float32(0))
    floats = [name for name, array in case.inputs.items() if array.dtype.kind == "f"]
    names = floats or [name for name, array in case.inputs.items() if array.dtype == first.dtype]
    for chosen in (names, [name for name in names if case.inputs[name].ndim > 1], names[:1]):
        made = replace(
            case, inputs=case.inputs | {name: case.inputs[name].astype(dtype) for name in chosen}
        )
        if chosen and made.largest_bytes():
            return made
    made = replace(case, model=copy.deepcopy(case.model))
    node = made.model.graph.node[0]
    for name in ("dtype", "output_datatype", "value") if not floats else ():
        if not node.domain and name in onnx.defs.get_schema(node.op_type).attributes:
            code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            one = numpy_helper.from_array(np.ones(1, dtype))
            matrix.set_attribute(node, name, one if name == "value" else code)
    is_retyped = made.model != case.model
    return made if (is_retyped or dtype == np.float32) and made.largest_bytes() else None


def scaled(case, axes, entries, factor):
    """Repeats inputs along `axes`, and multiplies `entries` of those that hold sizes."""
    inputs = dict(case.inputs)
    for name, axis in axes.items():
        inputs[name] = np.tile(
            inputs[name], [factor if at == axis else 1 for at in range(inputs[name].ndim)]
        )
    for name, entry in entries.items():
        inputs[name] = inputs[name].copy()
        inputs[name].flat[entry] *= factor
    model = copy.deepcopy(case.model)
    for field in model.graph.node[0].attribute:
        if field.name == "shape":
            field.ints[0] *= factor
    return Case(case.name, model, inputs, (*axes, *entries))


def scalings(case):
    """Pairs of axes and entries that may scale it. The outer axes come first, as batches do."""
    shapes = {name: array.shape for name, array in case.inputs.items() if array.ndim}
    lists = {
        name: x.tolist() for name, x in case.inputs.items() if x.ndim == 1 and x.dtype == np.int64
    }
    for axis in range(max(map(len, shapes.values()), default=0)):
        for leader, shape in shapes.items():
            if axis >= len(shape):
                continue
            size = shape[axis]
            alike = {name: axis for name in shapes if shapes[name][axis : axis + 1] == (size,)}
            peers = {name: axis for name in alike if len(shapes[name]) == len(shape)}
            anywhere = {name: shapes[name].index(size) for name in shapes if size in shapes[name]}
            matrices = {
                name: at for name, at in (anywhere | alike).items() if len(shapes[name]) > 1
            }
            sizes = {name: lists[name].index(size) for name in lists if size in lists[name]}
            for axes in (peers, alike, anywhere | alike, matrices, {leader: axis}):
                yield from [(axes, {}), (axes, sizes)] if axes else []
    for name, array in case.inputs.items():
        if array.size:
            yield {}, {name: 0}
    yield {}, {}


def grown(case):
    """The case at full size, in each way that makes it grow in proportion."""
    tried = []
    for scaling in scalings(case):
        if scaling in tried:
            continue
        tried.append(scaling)
        small, large = (scaled(case, *scaling, factor).largest_bytes() for factor in (32, 64))
        if 0 < 1.8 * small <= large <= 2.2 * small:
            yield scaled(case, *scaling, 64 * SIZE // large)


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(case):
    model = case.serialized()
    options = tenon.SessionOptions()
    options.intra_op_num_threads = 1
    session, feed = tenon.InferenceSession(model, options), case.feed()
    limit = tenon.RunOptions()
    limit.timeout = 10
    ctypes.CDLL(None).malloc_trim(0)
    # This sets the peak back to what is resident now.
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_bytes("VmRSS")
    with tenon.CopyGuard() as counter:
        results = session.run(None, feed, limit)
    taken = resident_bytes("VmHWM") - before
    return {
        "case": case.name,
        "inputs": {name: f"{array.dtype}{list(array.shape)}" for name, array in feed.items()},
        "excess": taken - sum(array.nbytes for array in arrays_in(results)) - counter.bytes,
        "elements": max(array.size for array in [*arrays_in(results), *feed.values()]),
        "counted": counter.bytes,
        "reported": any(node.support == "fallback_copy" for node in tenon.check(model).nodes),
    }


def measure_scaled(case):
    """None if it cannot be scaled."""
    for large in grown(case):
        try:
            first = measure(large)
            # A process pays once for the pages of its code and of its tiles.
            return first if first["excess"] <= WORKSPACE else measure(large)
        except tenon.Error:
            continue
    return None


def measure_operator(cases, dtype):
    """Cases of f32 come first, and of those the one with the most operands and settings."""

    def rank(case):
        node = case.model.graph.node[-1]
        has_floats = any(array.dtype == np.float32 for array in case.inputs.values())
        return not has_floats, -len(node.input) - len(node.output) - len(node.attribute)

    cases = sorted(cases, key=rank)
    stride = max(len(cases) // CASES_PER_OPERATOR, 1)
    found = []
    for start in range(stride):
        for case in cases[start::stride]:
            if len(found) < CASES_PER_OPERATOR and (typed := in_dtype(case, dtype)):
                found += filter(None, [measure_scaled(typed)])
    return found


if __name__ == "__main__":
    np.seterr(all="ignore")
    measurements = {
        name: {label: measure_operator(cases, dtype) for label, dtype in FLOATS.items()}
        for name, cases in cases_by_operator().items()
        if name in sys.argv[1:] or not sys.argv[1:]
    }
    print(json.dumps(measurements))
