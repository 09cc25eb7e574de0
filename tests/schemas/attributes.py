"""The attributes that tenon lets each operator have, to set beside the schemas of others."""

import collections

import tenon
from cli.program import tenon_json
from onnx import helper

STRAY = "qqqqqqqq"


def model_with(domain, op, opset, names):
    """Its node has no inputs: the names of attributes are checked before anything else."""
    node = helper.make_node(op, [], ["y"], domain=domain, **dict.fromkeys(names, 1))
    graph = helper.make_graph([node], "graph", [], [helper.make_empty_tensor_value_info("y")])
    opsets = [helper.make_opsetid(domain, opset)]
    return helper.make_model(graph, opset_imports=opsets).SerializeToString()


def name_refusal(*node):
    try:
        tenon.check(model_with(*node))
    except tenon.InvalidFile as error:
        return str(error).partition("the operator has no attribute ")[2]
    return ""


def attributes_taken(domain, op, opset):
    """None if any is."""
    refusal = name_refusal(domain, op, opset, [STRAY])
    if not refusal:
        return None
    names = set(refusal.partition("it takes ")[2].split(", ")) - {"none"}
    assert not name_refusal(domain, op, opset, names)
    return names


def with_schemas(schemas):
    """Each domain, operator and opset that tenon runs, with the schema that holds there if any."""
    history = collections.defaultdict(list)
    for schema in sorted(schemas, key=lambda schema: schema.since_version):
        history[schema.domain, schema.name].append(schema)
    for entry in tenon_json("caps", "--onnx")["operators"]:
        key = entry["domain"], entry["op"]
        for opset in range(entry["first_opset"], entry["last_opset"] + 1):
            older = [schema for schema in history[key] if schema.since_version <= opset]
            if older:
                yield (*key, opset), older[-1]


def differences(schemas):
    """By operator, the names that tenon takes beyond the schemas, or None if it takes any."""
    found = {}
    for node, schema in with_schemas(schemas):
        taken = attributes_taken(*node)
        if taken is None:
            found[node[1]] = None
        elif taken != set(schema.attributes):
            assert taken > set(schema.attributes), node
            found.setdefault(node[1], set()).update(taken - set(schema.attributes))
    return found


# ONNX Runtime takes these in every opset.
CONSTANT_FORMS = {
    "sparse_value",
    *(f"value_{kind}{plural}" for kind in ("float", "int", "string") for plural in ("", "s")),
}
