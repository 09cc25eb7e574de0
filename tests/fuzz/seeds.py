"""The inputs from which each target starts."""

import io
import struct
import zlib

import numpy as np
import onnx
import safetensors.numpy
from cli.mutations import unofficial_cases
from cli.official import official_data
from onnx import helper, numpy_helper

LARGEST = 12_000
ARRAYS = [
    np.arange(6, dtype=">i4").reshape(2, 3).T,
    np.ones((0, 3), np.float16),
    np.array(True),
    np.ones((2, 1, 2), np.complex64),
    np.arange(3.0),
]


def as_case(model, values, fed):
    """Gives each input its value as an initializer. The first `fed` of them stay inputs."""
    case = onnx.ModelProto()
    case.CopyFrom(model)
    graph = case.graph
    del graph.input[:], graph.value_info[:]
    for declared, value in values:
        if isinstance(value, onnx.SequenceProto):
            names = [f"{declared.name}/{index}" for index in range(len(value.tensor_values))]
            graph.node.insert(0, helper.make_node("SequenceConstruct", names, [declared.name]))
            items = zip(names, value.tensor_values, strict=True)
        else:
            items = [(declared.name, value)]
            graph.input.extend([declared] if len(graph.input) < fed else [])
        for name, tensor in items:
            graph.initializer.append(tensor)
            graph.initializer[-1].name = name
    for output in graph.output:
        output.ClearField("type")
    return case


def read_folder(folder):
    """The model of an ONNX test folder and its first inputs, if they are small and plain."""
    data = min(folder.glob("test_data_set_*"), default=None)
    files = [folder / "model.onnx", *(data.glob("input_*.pb") if data else [])]
    if not data or sum(file.stat().st_size for file in files) > LARGEST:
        return None
    try:
        model = onnx.load(files[0], load_external_data=False)
        constants = {tensor.name for tensor in model.graph.initializer}
        values = []
        for index, declared in enumerate(v for v in model.graph.input if v.name not in constants):
            kinds = {"tensor_type": onnx.TensorProto, "sequence_type": onnx.SequenceProto}
            content = (data / f"input_{index}.pb").read_bytes()
            values.append((declared, kinds[declared.type.WhichOneof("value")].FromString(content)))
    except Exception:  # Tests write faulty folders too.
        return None
    return model, values


def examples(folders):
    """One for each combination of operators, attributes and dtypes."""
    found = [
        read_folder(path.parent)
        for f in [official_data(), *folders]
        for path in sorted(f.rglob("model.onnx"))
    ]
    for case in unofficial_cases():
        values = [numpy_helper.from_array(array) for array in case.inputs.values()]
        found.append((case.model, list(zip(case.model.graph.input, values, strict=True))))
    distinct = {}
    for model, values in filter(None, found):
        nodes = [(n.op_type, len(n.input), [a.name for a in n.attribute]) for n in model.graph.node]
        types = [declared.type.tensor_type.elem_type for declared, _ in values[:1]]
        distinct.setdefault(str((nodes, types)), (model, values))
    return list(distinct.values())


def vocabulary(models):
    """One node of each operator, with the attributes that the models or its schema give it."""
    seen = {}
    for node in (node for model in models for node in model.graph.node):
        # A name that is not UTF-8 comes as bytes, and cannot be set again.
        if not isinstance(node.op_type, str) or not isinstance(node.domain, str):
            continue
        attributes = seen.setdefault((node.op_type, node.domain), {})
        for attribute in node.attribute:
            if attribute.ByteSize() < 100 and not attribute.HasField("g"):
                attributes[attribute.SerializeToString()] = attribute
    nodes = []
    for (op, domain), attributes in seen.items():
        nodes.append(helper.make_node(op, [], [], domain=domain))
        nodes[-1].attribute.extend(attributes.values())
        if onnx.defs.has(op, domain):
            for name, declared in onnx.defs.get_schema(op, domain=domain).attributes.items():
                if declared.type != declared.type.GRAPH:
                    nodes[-1].attribute.add(name=name, type=int(declared.type))
    return helper.make_model(helper.make_graph(nodes, "vocabulary", [], [])).SerializeToString()


def with_function():
    text = """<ir_version: 10, opset_import: ["": 21, "own": 1, "tenon.wire": 1]>
    graph (float[n] x) => (y) {
        a = own.F<k = 2.0>(x)  b = tenon.wire.Send(a)  c = tenon.wire.Recv(b)  y = own.F(c)
    }
    <domain: "own", opset_import: ["": 21]>
    F <k> (x) => (y) { y = LeakyRelu<alpha: float = @k>(x) }"""
    return onnx.parser.parse_model(text)


def values():
    tensors = [
        numpy_helper.from_array(array.astype(array.dtype.newbyteorder("="))) for array in ARRAYS
    ]
    tensors.append(helper.make_tensor("listed", onnx.TensorProto.INT4, [3], [1, 2, 3]))
    tensors.append(helper.make_tensor("text", onnx.TensorProto.STRING, [2], [b"a", b"bc"]))
    mapping = numpy_helper.from_dict({1: np.array(1.0), 2: np.array(2.0)})
    others = [numpy_helper.from_list([[ARRAYS[4]]]), numpy_helper.from_optional(ARRAYS[4]), mapping]
    return [message.SerializeToString() for message in tensors + others]


def saved(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


def saved_states():
    generator = b"TENONRNG" + struct.pack("<IQQQ", 1, 7, 2**64 - 2, 3)
    backend = b"tenon backend state 1\nreference\n0 cbf29ce484222325\n"
    return [generator + struct.pack("<I", zlib.crc32(generator)), backend]


def all_seeds(folders):
    """Those of each target, and the vocabulary that the mutator reads."""
    found = examples(folders)
    cases = [
        as_case(model, inputs, [1, 99, 1, 0][n % 4]) for n, (model, inputs) in enumerate(found)
    ]
    models = [with_function(), *(model for model, _ in found[::4]), *cases[1::8]]
    tensors = {str(index): array for index, array in enumerate(ARRAYS[1:])}
    equations = [b"ij,jk->ik", b"...ii->...i", b"ab,bc,cd,da", b"i,...j, j->"]
    seeds = {
        "onnx": [model.SerializeToString() for model in models],
        "value": values(),
        "numpy": [saved(np.save, array) for array in ARRAYS]
        + [saved(save, *ARRAYS[:2]) for save in (np.savez, np.savez_compressed)],
        "safetensors": [safetensors.numpy.save(tensors, {"a": "b"}), safetensors.numpy.save({})],
        "wire": [
            bytes([n]) + b"TNWR" + struct.pack("<IiIQQqq", 1, 1, 2, 0, 24, 2, 3) for n in range(26)
        ],
        "state": saved_states(),
        "einsum": [bytes([choice, 11]) + equation for equation in equations for choice in (5, 70)],
        "graph": [case.SerializeToString() for case in cases],
    }
    return seeds, vocabulary([model for model, _ in found])
