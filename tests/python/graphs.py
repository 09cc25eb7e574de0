"""Runs graphs in ONNX's text syntax, in this process."""

import numpy as np
import onnx
import tenon
from cli.models import declare, make_model


def model_of(text, feed, constants=None, opset=18, shapes=None):
    """Its outputs are the values whose names begin with y. `shapes` overrides those of the feed."""
    nodes = onnx.parser.parse_graph(f"g() => () {{ {text} }}").node
    shapes = {name: array.shape for name, array in feed.items()} | (shapes or {})
    inputs = [declare(name, array.dtype, shapes[name]) for name, array in feed.items()]
    outputs = [name for node in nodes for name in node.output if name.startswith("y")]
    arrays = {name: np.asarray(value) for name, value in (constants or {}).items()}
    model = make_model(nodes, inputs, outputs, arrays, opset)
    model.opset_import.add(domain="com.microsoft", version=1)
    return model.SerializeToString()


def session_of(model, optimize=True):
    levels = tenon.GraphOptimizationLevel
    level = levels.ORT_ENABLE_ALL if optimize else levels.ORT_DISABLE_ALL
    return tenon.InferenceSession(model, tenon.SessionOptions(graph_optimization_level=level))


def results_of(model, feed, optimize=True):
    """A warm run must give what the first does."""
    session = session_of(model, optimize)
    first = session.run(None, feed)
    np.testing.assert_equal(session.run(None, feed), first)
    return first


def run(text, feed, constants=None, **options):
    """The first output, with the passes on."""
    return results_of(model_of(text, feed, constants, **options), feed)[0]


def assert_passes_keep(text, feed, constants=None, **options):
    model = model_of(text, feed, constants, **options)
    for fused, plain in zip(results_of(model, feed), results_of(model, feed, False), strict=True):
        np.testing.assert_allclose(fused, plain, rtol=1e-4, atol=1e-30, strict=True)
