"""The matcher names operands, backtracks where a match is refused, and takes bounded time."""

import numpy as np
import pytest
from cli.fusions import BATCH_NORM, NORM, PRODUCT, WEIGH
from cli.patterns import check_pattern, steps_of, write
from cli.program import assert_all_pass, tenon_json

OPERANDS = [
    (NORM, {"input": ["x"], "gain": ["gain"], "bias": ["bias"], "epsilon": ["tiny"]}),
    (
        PRODUCT + "b = Div(a, root) d = Add(mask, b) c = Add(d, w)" + WEIGH,
        {"query": ["x"], "keys": ["z"], "values": ["z"], "scale": ["root"], "mask": ["mask", "w"]},
    ),
    (
        "a = Conv(x, filter, beta) b = Sigmoid(a) y = Mul(a, b)",
        {"input": ["x"], "weights": ["filter"], "bias": ["beta"]},
    ),
    (
        "a = Conv(x, filter) b = Mul(a, plane) y = Add(b, z)",
        {"input": ["x"], "weights": ["filter"], "parameter": ["plane"], "addend": ["z"]},
    ),
    ("a = Abs(x) y = Sub(a, z)", {"input": ["x", "z"]}),
    ("y = Abs(x)", None),
]


def planned_steps(model):
    return tenon_json("check", model, "--plan")["steps"]


@pytest.mark.parametrize(("text", "operands"), OPERANDS, ids=range(len(OPERANDS)))
def test_a_fused_step_names_its_operands(text, operands, tmp_path):
    (step,) = planned_steps(write(tmp_path / "case", text))
    assert step.get("operands") == operands


@pytest.mark.parametrize(
    ("text", "attributes"),
    [
        (NORM, {"axes": [-1], "epsilon": pytest.approx(0.01)}),
        ("a = Abs(x) y = Sub(a, z)", {"stages": ["Abs", "Sub"]}),
    ],
)
def test_a_fused_step_has_its_parameters_as_attributes(text, attributes, tmp_path):
    (step,) = planned_steps(write(tmp_path / "case", text))
    assert step["attributes"] == attributes


def test_a_widened_operand_goes_by_its_name_in_the_model(tmp_path):
    steps = planned_steps(write(tmp_path / "case", NORM, half=np.float16))
    (norm,) = [step for step in steps if step["op"] == "LayerNormalization"]
    assert norm["operands"] == OPERANDS[0][1]


@pytest.mark.parametrize("terms", ["a, b", "b, a"])
def test_a_sum_of_two_products_goes_to_the_first(terms, tmp_path):
    model = write(tmp_path / "case", f"a = MatMul(x, w) b = MatMul(z, w) y = Add({terms})")
    assert [step["name"] for step in planned_steps(model)] == ["b", "a+y"]


@pytest.mark.parametrize(
    ("text", "output", "steps"),
    [
        (NORM, "g", "LayerNormalization Add"),
        (NORM, "d", "ReduceMean Sub RMSNormalization"),
        (f"a = Conv(x, filter) b = {BATCH_NORM} y = Relu(b)", "b", "Conv+BatchNormalization Relu"),
    ],
)
def test_a_shorter_match_serves_where_an_intermediate_is_used(text, output, steps, tmp_path):
    assert steps_of(write(tmp_path / "case", text, ("y", output))) == steps.split()
    assert_all_pass(tmp_path)


def test_a_fill_may_also_be_a_mask(tmp_path):
    text = PRODUCT + "b = Add(a, two) s = Shape(b) e = Expand(seen, s) c = Where(e, two, b)" + WEIGH
    check_pattern(tmp_path, text, "Attention")


def test_a_graph_with_countless_ways_to_match_is_planned(tmp_path):
    text = "a0 = MatMul(x, z) "
    text += "".join(f"a{index + 1} = Add(a{index}, a{index}) " for index in range(9))
    text += "p0 = Softmax(a9) "
    for index in range(9):
        text += f"n{index} = IsNaN(p{index}) p{index + 1} = Where(n{index}, zero, p{index}) "
    assert "Attention" not in steps_of(write(tmp_path / "case", text + "y = MatMul(p9, z)"))
