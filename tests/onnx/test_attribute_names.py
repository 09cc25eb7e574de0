"""An attribute that would be ignored is refused, with what may be meant."""

import pytest
from cli.models import f32

X = f32([[-1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("call", "opset", "message"),
    [
        ("ReduceSum<axis = 1>(x)", 11, '"axis"; did you mean axes?\n'),
        ("ReduceSum<axis = 1>(x)", 13, '"axis"; did you mean axes? axes is an input from opset 13'),
        ("ReduceSum<axes = [1]>(x)", 13, '"axes"; axes is an input from opset 13'),
        ("ReduceMax<keep_dims = 0>(x)", 21, '"keep_dims"; did you mean keepdims?'),
        ("Shape<start = 1>(x)", 14, '"start"; start is an attribute only from opset 15'),
        ("Add<axis = 0>(x, x)", 7, '"axis"; axis is an attribute only up to opset 6'),
        ("Softmax<dim = 0>(x)", 21, '"dim"; it takes axis'),
        ("Relu<alpha = 0.5>(x)", 21, '"alpha"; it takes none'),
    ],
)
def test_an_unknown_attribute(model, call, opset, message):
    case = model(f"g (float[2, 2] x) => (y) {{ y = {call} }}", opset)
    assert f"opset {opset}): the operator has no attribute {message}" in case.load_refusal()
    assert message in case.run_refusal(X)


@pytest.mark.parametrize(
    "text",
    [
        """g (float[2] x, bool c) => (y) {
            y = If(c) <then_branch = t () => (a) { a = Softmax<axes = 0>(x) },
                       else_branch = e () => (x) {}>
        }""",
        """g (float[2] x) => (y) { y = local.f<along = 0>(x) }
        <domain: "local", opset_import: ["": 21]> f <along> (a) => (b) {
            b = Softmax<axes: int = @along>(a)
        }""",
        "g (float[2] x) => (x) { unused = Softmax<axes = 0>(x) }",
    ],
    ids=["subgraph", "function", "dead node"],
)
def test_an_unknown_attribute_is_found_anywhere(model, text):
    assert 'no attribute "axes"; did you mean axis?' in model(text).load_refusal()


@pytest.mark.parametrize("op", ["Softmax", "local.f"])
def test_a_repeated_attribute(model, op):
    text = f"""g (float[2, 2] x) => (y) {{ y = {op}<axis = 0, axis = 1>(x) }}
        <domain: "local", opset_import: ["": 21]> f <axis> (a) => (b) {{
            b = Softmax<axis: int = @axis>(a)
        }}"""
    assert 'the attribute "axis" is given twice' in model(text).load_refusal()


def test_a_call_that_misspells_an_attribute(model):
    text = """g (float[2, 2] x) => (y) { y = local.f<axes = 0>(x) }
        <domain: "local", opset_import: ["": 21]> f <axis> (a) => (b) {
            b = Softmax<axis: int = @axis>(a)
        }"""
    assert 'no attribute "axes"; did you mean "axis"?' in model(text).load_refusal()


@pytest.mark.parametrize(("attribute", "opset"), [("consumed_inputs = [0]", 5), ("__note = 1", 21)])
def test_attributes_that_mean_nothing_but_are_valid(model, attribute, opset):
    text = f"g (float[2, 2] x) => (y) {{ y = Relu<{attribute}>(x) }}"
    model(text, opset).gives(([X], [X.clip(0)]))


def test_an_attribute_of_a_newer_opset_leaves_the_model_unsupported(model):
    report = model("g (float[2] x) => (y) { y = Relu<novel = 1>(x) }", 99).report(status=3)
    assert "opset 99 is not supported" in report["blockers"][0]
