"""A model that cannot run gives an error that names the node or value."""

import numpy as np
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model
from cli.program import refusal, tenon_json
from onnx import TensorProto, helper

CONSTANTS = {
    "three": f32([1, 2, 3]),
    "row": f32([[1, 2, 3]]),
    "cube": f32([[[1, 2], [3, 4]]]),
    "index": i64([5]),
    "zero": i64([0]),
    "negative": i64([-2]),
    "nested": i64([[4]]),
    "vast": i64([2**55]),
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", f32([[1, 2], [3, 4]]))


def saved(*nodes, outputs=("y",), opset=21):
    return save_model(make_model(nodes, ["x"], outputs, CONSTANTS, opset))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("Neg", "x", "z")], 'output "y": nothing produces it'),
        ([node("Neg", "w", name="n")], 'node "n" (Neg, opset 21): nothing produces its input "w"'),
        ([node("Neg"), node("Abs")], '(Abs, opset 21): its output "y" is already defined'),
        ([node("Neg", "z"), node("Neg", "y", "z")], '"y" (Neg, opset 21): it depends on a cycle'),
        ([node("Add", "x,")], '"y" (Add, opset 21): its input 1 is missing'),
        ([helper.make_node("ConstantOfShape", [""], ["y"])], "its input 0 is missing"),
        ([node("Neg", "x,x")], '"y" (Neg, opset 21): it has 2 inputs, and takes 1 at most'),
        ([node("Neg", "x", "y,z")], '"y" (Neg, opset 21): it has 2 outputs'),
        ([node("Add", "x,index")], '"y" (Add, opset 21): its inputs must have one dtype'),
        ([node("Gather", "x,x")], '"y" (Gather, opset 21): its input 1 must hold integers'),
        ([node("Concat")], '"y" (Concat, opset 21): the attribute axis is missing'),
        ([node("Softmax", axis=1.0)], "(Softmax, opset 21): the attribute axis has the wrong type"),
    ],
)
def test_an_invalid_graph(nodes, message):
    assert message in refusal("check", saved(*nodes))
    assert message in refusal("run", "model.onnx", "--input", "x.npy")


@pytest.mark.parametrize(
    "culprit",
    [
        node("Add", "x,three"),
        node("MatMul", "x,row"),
        node("Gemm", "x,x,three"),
        node("Gemm", "x,x,cube"),
        node("Gemm", "x,three", transB=1),
        node("Gather", "x,index"),
        node("Div", "index,zero"),
        node("Reshape", "x,index"),
        node("Reshape", "x,nested"),
        node("Expand", "x,negative"),
        node("ConstantOfShape", "negative"),
        node("Squeeze", "x,zero"),
        node("Unsqueeze", "x,index"),
        node("Slice", "x,zero,index,zero,zero"),
        node("Slice", "x,zero"),
        node("Transpose", perm=[0, 0]),
        node("Transpose", perm=[0]),
        node("Flatten", axis=3),
        node("Concat", "x,row", axis=0),
        node("Softmax", axis=2),
        node("ReduceSum", "x,index"),
        node("LayerNormalization", "x,three"),
        node("BatchNormalization", "x,three,three,three,three"),
        node("Conv", "x,cube"),
        node("Conv", "cube,cube", group=0),
        node("Conv", "cube,three"),
        node("Conv", "cube,cube,three"),
        node("MaxPool", "cube", kernel_shape=[4]),
        node("MaxPool", "cube", kernel_shape=[1], strides=[0], auto_pad="SAME_UPPER"),
    ],
    ids=lambda culprit: f"{culprit.op_type}({','.join(culprit.input)})",
)
def test_a_failing_kernel(culprit):
    for flags in ([], ["--no-optimize"]):
        message = refusal("run", saved(culprit), "--input", "x.npy", *flags)
        assert message.startswith(f'error: node "y" ({culprit.op_type}, opset 21): ')


def test_a_value_too_large_for_memory():
    fill = node(
        "ConstantOfShape", "vast", "t", value=helper.make_tensor("", TensorProto.INT64, [1], [1])
    )
    assert 'output "t": ' in refusal("run", saved(fill, outputs=["t"]), "--input", "x.npy")
    for reader in (node("Reshape", "x,t"), node("Neg", "t")):
        assert 'node "y" (' in refusal("run", saved(fill, reader), "--input", "x.npy")


def test_an_output_of_another_dtype_than_declared():
    model = saved(node("Neg"), outputs=[declare("y", np.int32)])
    assert 'output "y" is declared as i32[...], but the graph gives f32[...]' in refusal(
        "check", model
    )


@pytest.mark.parametrize(
    ("culprit", "opset", "message"),
    [
        (node("Frobnicate"), 21, "(Frobnicate, opset 21): unknown operator Frobnicate"),
        (node("Neg", domain="com.example"), 21, "unknown operator com.example.Neg"),
        (node("Cos"), 6, "opset 6 is not supported"),
        (node("Neg"), 999, "opset 999 is not supported"),
        (node("Softmax", "index"), 21, "i64"),
    ],
)
def test_an_unsupported_node(culprit, opset, message):
    model = saved(culprit, opset=opset)
    [blocker] = tenon_json("check", model, status=3)["blockers"]
    assert blocker.startswith('node "y" (') and message in blocker
    assert refusal("run", model, "--input", "x.npy", status=3) == f"error: {blocker}\n"


def test_check_gives_every_blocker_and_blames_no_other_node():
    model = saved(node("Locate", "x", "a"), node("Gather", "x,a", "b"), node("Polish", "b"))
    report = tenon_json("check", model, status=3)
    assert [blocker.split('"')[1] for blocker in report["blockers"]] == ["a", "y"]
    assert report["nodes"][1]["reason"].startswith("not checked")
