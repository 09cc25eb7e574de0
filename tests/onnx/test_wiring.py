"""Values that reach a node by unusual ways."""

import numpy as np
from cli.program import assert_all_pass, refusal
from onnx import numpy_helper

DIFFERENCE = "g (float[1] w, float[1] x) => (y) <float[1] w = {3}> { y = Sub(x, w) }"


def test_a_cycle_through_a_function_without_nodes_is_refused(model):
    text = """g (float[1] x) => (y) { y = local.f(y) }
              <domain: "local", opset_import: ["": 21]> f (a) => (a) {}"""
    assert 'node "y" (local.f, opset 1): it depends on a cycle' in model(text).load_refusal()


def test_named_files_of_a_folder_override_initializers(model):
    text_model = model(DIFFERENCE)
    folder = text_model.write(0, [], [np.float32([9])])
    for index, (name, value) in enumerate({"w": 1, "x": 10}.items()):
        tensor = numpy_helper.from_array(np.float32([value]), name)
        (folder / f"input_{index}.pb").write_bytes(tensor.SerializeToString())
    assert_all_pass(text_model.folder)


def test_further_files_without_names_are_refused(model):
    text_model = model(DIFFERENCE)
    text_model.write(0, [np.float32([1])] * 2)
    assert "holds 2 inputs, but the model takes 1" in refusal("verify", text_model.folder)
