"""Makes a test folder for each operator with each element type that its schema allows.

A folder is an official case of that operator, or a sample, with the inputs of one type variable
moved to the element type. Its expected outputs come from onnx.reference, computed in f64.
"""

import json
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import onnx
from cli.models import write_data_set
from cli.official import official_data
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from schemas import samples
from schemas.corrections import CORRECTIONS
from schemas.elements import (
    allowed_elements,
    code_of,
    dtype_of,
    is_integer,
    narrowed,
    retyped,
    tolerances,
    widened,
)

OPSETS = {"": onnx.defs.onnx_opset_version(), "ai.onnx.ml": 5, "ai.onnx.preview": 1}
# The attributes that choose the type of an output.
TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype")
TYPED_TENSORS = ("value", "nodes_splits", "leaf_weights", "membership_values")
# For these, the width of a float is part of the meaning.
NEVER_WIDENED = re.compile("BitCast|Cast|Quantize|QLinear|FlexAttention")
DIVIDES = {"Div", "Mod", "Pow"}
# onnx's own type inference refuses types that these schemas allow.
WRONGLY_INFERRED = {"RMSNormalization", "SplitToSequence"}
# onnx.reference computes with the elements of this input, so it gets their positions instead.
PICKS_ELEMENTS = {"OneHot": 2, "Resize": 0}
CASES_PER_PAIR = 2


@dataclass
class Call:
    model: onnx.ModelProto
    inputs: list
    oracle: onnx.ModelProto | None = None


def schemas():
    return [
        schema
        for schema in onnx.defs.get_all_schemas()
        if schema.domain in OPSETS and not schema.deprecated and schema.name != "ImageDecoder"
    ]


def official_calls():
    """For each operator, its cases that are one node of the newest version on plain tensors."""
    calls = defaultdict(list)
    for path in sorted(official_data().glob("node/*/model.onnx")):
        model = onnx.load(path)
        graph = model.graph
        values = [*graph.input, *graph.output]
        if (
            len(graph.node) != 1
            or "training_dropout" in path.parent.name
            or not all(value.type.HasField("tensor_type") for value in values)
        ):
            continue
        node = graph.node[0]
        version = {entry.domain: entry.version for entry in model.opset_import}[node.domain]
        if (
            node.domain in OPSETS
            and version >= onnx.defs.get_schema(node.op_type, node.domain).since_version
        ):
            files = [
                path.parent / "test_data_set_0" / f"input_{index}.pb"
                for index in range(len(graph.input))
            ]
            calls[node.op_type].append(
                Call(model, [numpy_helper.to_array(onnx.load_tensor(file)) for file in files])
            )
    for text, inputs in samples.CALLS:
        node = onnx.parser.parse_node(text)
        calls[node.op_type].append(
            Call(
                model_of([node], [name for name in node.input if name], inputs, node.output), inputs
            )
        )
    return calls


def model_of(nodes, names, inputs, outputs):
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in zip(names, inputs, strict=True)
    ]
    graph = helper.make_graph(
        nodes, "graph", declared, [onnx.ValueInfoProto(name=name) for name in outputs]
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid(*entry) for entry in OPSETS.items()]
    )


def sample_call(name, element):
    inputs = [retyped(samples.X, element)]

    def parsed(text):
        body = re.sub(r"\bT\b", element, text).replace("CODE", str(code_of(element)))
        return model_of(
            onnx.parser.parse_graph(f"g() => () {{ {body} }}").node, ["x"], inputs, ["y"]
        )

    stand_in = samples.STAND_INS.get(name)
    return Call(parsed(samples.SAMPLES[name]), inputs, stand_in and parsed(stand_in))


def set_attribute(node, name, value):
    kept = [attribute for attribute in node.attribute if attribute.name != name]
    del node.attribute[:]
    node.attribute.extend(kept if value is None else [*kept, helper.make_attribute(name, value)])


def settle_attributes(node, schema, variable, element):
    """Makes the attributes that have or name a type agree with the element type."""
    is_of_output = variable == schema.outputs[0].type_str
    for attribute in node.attribute:
        if is_of_output and attribute.name in TYPED_TENSORS:
            attribute.t.CopyFrom(
                numpy_helper.from_array(retyped(numpy_helper.to_array(attribute.t), element))
            )
    for name in TYPE_ATTRIBUTES:
        if name in schema.attributes and (is_of_output or schema.name == "BitCast"):
            set_attribute(node, name, code_of(element))
    if schema.name == "LayerNormalization" and variable == "U":
        set_attribute(node, "stash_type", code_of(element))
    if schema.name == "DequantizeLinear" and element == "float8e8m0":
        set_attribute(node, "output_dtype", code_of("float"))
    if schema.name == "TfIdfVectorizer" and element == "string":
        pool = np.array(helper.get_node_attr_value(node, "pool_int64s"))
        set_attribute(node, "pool_strings", retyped(pool, element).tolist())
        set_attribute(node, "pool_int64s", None)


def retyped_call(schema, call, variable, element):
    """None if the case has nothing of that type variable."""
    node = onnx.NodeProto()
    node.CopyFrom(call.model.graph.node[0])
    formals = [
        schema.inputs[min(index, len(schema.inputs) - 1)] for index in range(len(node.input))
    ]
    chosen = {
        name
        for name, formal in zip(node.input, formals, strict=True)
        if name and formal.type_str == variable
    }
    names = [value.name for value in call.model.graph.input]
    inputs = [
        retyped(array, element, schema.name in DIVIDES) if name in chosen else array
        for name, array in zip(names, call.inputs, strict=True)
    ]
    if not chosen and any(formal.type_str == variable for formal in schema.inputs):
        return None
    if (
        schema.name == "Resize"
        and element in ("bool", "string")
        and any(
            attribute.s in (b"linear", b"cubic", b"tf_crop_and_resize")
            for attribute in node.attribute
        )
    ):
        return None
    # ONNX gives complex numbers no order, although onnx.reference borrows that of NumPy.
    if "complex" in element and any(field.s in (b"max", b"min") for field in node.attribute):
        return None
    settle_attributes(node, schema, variable, element)
    if schema.name == "BitCast":
        inputs = [retyped(inputs[0], element)]
    return Call(
        model_of([node], names, inputs, [value.name for value in call.model.graph.output]), inputs
    )


def output_codes(schema, call, element):
    """Raises if the call is not valid ONNX."""
    if schema.name in WRONGLY_INFERRED:
        is_of_scale = schema.name == "RMSNormalization"
        return [
            helper.np_dtype_to_tensor_dtype(call.inputs[-1].dtype)
            if is_of_scale
            else code_of(element)
        ]
    typed = onnx.shape_inference.infer_shapes(
        call.oracle or call.model, check_type=True, strict_mode=True
    )
    return [value.type.tensor_type.elem_type or code_of(element) for value in typed.graph.output]


def evaluated(call, inputs):
    model = onnx.ModelProto()
    model.CopyFrom(call.oracle or call.model)
    if model.graph.node[0].op_type == "DequantizeLinear":
        # onnx.reference lacks this attribute, and gives the dtype of the scale.
        set_attribute(model.graph.node[0], "output_dtype", None)
        inputs = [inputs[0], inputs[1].astype(np.float32), *inputs[2:]]
    set_attribute(model.graph.node[0], "stash_type", None)
    if model.graph.node[0].op_type in ("RNN", "GRU"):
        # It lacks sequence_lens too, which is given only with whole lengths.
        del model.graph.node[0].input[4:]
    feed = dict(zip((value.name for value in model.graph.input), inputs, strict=True))
    with warnings.catch_warnings(action="ignore"):
        return ReferenceEvaluator(model).run(None, feed)


def expected_outputs(schema, call, element):
    codes = output_codes(schema, call, element)
    is_wide = not NEVER_WIDENED.search(schema.name) and schema.name not in samples.SAMPLES
    inputs = [widened(array) if is_wide else array for array in call.inputs]
    if element in ("bool", "string") and schema.name in PICKS_ELEMENTS:
        position = PICKS_ELEMENTS[schema.name]
        elements = inputs[position].ravel()
        inputs[position] = np.arange(elements.size, dtype=np.float64).reshape(
            inputs[position].shape
        )
        return [elements[evaluated(call, inputs)[0].astype(int)]]
    if schema.name == "Resize" and inputs[0].dtype.kind == "c":
        # onnx.reference drops the imaginary parts. The extrapolation value is real.
        real, imaginary, fill = (
            evaluated(call, [part, *inputs[1:]])[0]
            for part in (inputs[0].real, inputs[0].imag, np.zeros(inputs[0].shape))
        )
        return [narrowed(real + 1j * (imaginary - fill), codes[0])]
    if schema.name == "GridSample" and is_integer(inputs[0].dtype):
        # onnx.reference rounds its weights to the type of the image.
        limits = np.iinfo(inputs[0].dtype)
        [result] = evaluated(call, [inputs[0].astype(np.float64), inputs[1]])
        return [narrowed(result.clip(limits.min, limits.max), codes[0])]
    if (
        schema.name == "Attention"
        and len(inputs) > 3
        and is_integer(inputs[3].dtype)
        and call.model.graph.node[0].input[3]
    ):
        inputs[3] = inputs[3].astype(np.float64)
    if correction := CORRECTIONS.get(schema.name):
        results = correction(call.model.graph.node[0], inputs, lambda given: evaluated(call, given))
    else:
        results = evaluated(call, inputs)
    return [narrowed(result, code) for result, code in zip(results, codes, strict=True)]


def candidates(schema, calls, variable, element):
    """Cases of the same kind of number come first; each element type starts at another."""
    if schema.name in samples.SAMPLES:
        yield sample_call(schema.name, element)
        return
    turn = code_of(element) % max(len(calls), 1)
    wants_integers = is_integer(dtype_of(element))
    for call in sorted(
        calls[turn:] + calls[:turn],
        key=lambda call: bool(call.inputs) and is_integer(call.inputs[0].dtype) != wants_integers,
    ):
        if made := retyped_call(schema, call, variable, element):
            yield made


def write_pair(folder, schema, calls, variable, element):
    """Gives the reason if no case could be made."""
    reason = "there is no official case or sample"
    written = 0
    for call in candidates(schema, calls, variable, element):
        try:
            outputs = expected_outputs(schema, call, element)
        except Exception as error:
            reason = repr(error)
            continue
        case = folder / f"{schema.name}_{variable}_{element}_{written}"
        write_data_set(case / "test_data_set_0", call.inputs, outputs)
        onnx.save(call.model, case / "model.onnx")
        (case / "data.json").write_text(json.dumps(tolerances(outputs)))
        written += 1
        if written == CASES_PER_PAIR:
            break
    return None if written else reason


def write_matrix(folder, chosen):
    """Gives the reason for each operator, type variable and element type that has no case."""
    calls = official_calls()
    missing = {}
    for schema in schemas():
        # These have tests of their own, since their types follow from their attributes.
        is_by_attributes = schema.domain == "ai.onnx.ml" and (
            not calls[schema.name] or schema.name == "LabelEncoder"
        )
        if (chosen and schema.name not in chosen) or is_by_attributes:
            continue
        constraints = list(schema.type_constraints)
        if schema.name in samples.SAMPLES:
            first = [formal.type_str for formal in [*schema.inputs, *schema.outputs]]
            variables = [
                constraint for constraint in constraints if len(allowed_elements(constraint)) > 2
            ]
            constraints = [
                min(variables, key=lambda constraint: first.index(constraint.type_param_str))
            ]
        for constraint in constraints:
            for element in allowed_elements(constraint):
                variable = constraint.type_param_str
                if reason := write_pair(folder, schema, calls[schema.name], variable, element):
                    missing[f"{schema.name}_{variable}_{element}"] = reason
    return missing
