"""Models to cut into parts."""

import numpy as np
from cli.models import declare, f32, make_model, node, save_model
from onnx import helper


def wire(value, received):
    token = f"{value} on its way"
    return [
        node("Send", value, token, domain="tenon.wire"),
        node("Recv", token, received, domain="tenon.wire"),
    ]


def save_wired(path, nodes, inputs=None, outputs=("y",), constants=None):
    model = make_model(nodes, inputs or [declare("x", shape=[3])], outputs, constants)
    model.opset_import.append(helper.make_opsetid("tenon.wire", 1))
    return save_model(model, path)


def layers(path, count=8, width=32, seed=0):
    """Even layers with residuals. One skips them all, and an early value is an output too."""
    random = np.random.default_rng(seed)
    constants = {"half": f32(0.5)}
    nodes = [node("Mul", "x,half", "h0"), node("Neg", "half", "minus")]
    for layer in range(count):
        constants[f"w{layer}"] = f32(random.normal(size=(width, width)) / width**0.5)
        nodes += [
            node("Transpose", f"w{layer}", f"t{layer}"),
            node("MatMul", f"h{layer},t{layer}", f"p{layer}"),
            node("Max", f"p{layer},minus", f"r{layer}"),
            node("Add", f"r{layer},h{layer}", f"h{layer + 1}"),
        ]
    nodes.append(node("Add", f"h{count},x"))
    inputs = [declare("x", shape=["batch", width])]
    return save_model(make_model(nodes, inputs, ("y", "h3", "x", "half"), constants), path)
