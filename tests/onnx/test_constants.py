"""Weights stay where they lie in the file, aligned or not, until a node needs them aligned."""

import numpy as np
from cli.models import f32, i64, make_model, node, save_model, write_data_set
from cli.program import assert_all_pass
from onnx import numpy_helper

WEIGHT = f32(np.arange(400).reshape(20, 20) % 7)
X = f32(np.arange(400).reshape(20, 20) % 5)
LISTS = {"axis": i64([1]), "last": i64([-1]), "start": i64([-99]), "shape": i64([20, 20])}
# Each makes v from w.
VIEWS = [
    ([node("Identity", "w", "v")], WEIGHT),
    ([node("Transpose", "w", "v")], WEIGHT.T),
    ([node("Slice", "w,last,start,axis,last", "v")], WEIGHT[:, ::-1]),
    ([node("Unsqueeze", "w,axis", "u"), node("Squeeze", "u,axis", "v")], WEIGHT),
    (
        [
            node("Transpose", "w", "t"),
            node("Flatten", "t", "u", axis=0),
            node("Reshape", "u,shape", "v"),
        ],
        WEIGHT.T,
    ),
]


def test_views_of_weights_are_packed_read_and_returned_at_any_alignment(tmp_path):
    literal = node("Constant", "", "w", value=numpy_helper.from_array(WEIGHT))
    readers = [node("MatMul", "x,v", "product"), node("Sub", "x,v", "difference")]
    for number, (views, view) in enumerate(VIEWS):
        for shift in range(4):
            for form, (nodes, constants) in enumerate([([], {"w": WEIGHT}), ([literal], {})]):
                outputs = ["product", "difference", "v"]
                model = make_model(nodes + views + readers, ["x"], outputs, constants | LISTS)
                model.producer_name = "p" * (shift + 1)
                case = tmp_path / f"{number}_{shift}_{form}"
                write_data_set(case / "test_data_set_0", [X], [X @ view, X - view, view])
                save_model(model, case / "model.onnx")
    assert_all_pass(tmp_path)
