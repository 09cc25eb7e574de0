"""A model's own functions."""

import numpy as np
import pytest
from cli.models import f32, i64

X = f32([-4, 2])
YES, NO = np.array(True), np.array(False)
LOCAL = '<domain: "local", opset_import: ["": 21, "local": 1]>'


def test_attributes_pass_through_calls_and_fall_back_to_defaults(model):
    model(f"""g (float[2] x) => (a, b, c) {{
        a = local.Outer<slope = 0.5>(x)
        b = local.Outer(x)
        c = local.Bare(x)
    }}
    {LOCAL} Outer <slope> (x) => (y) {{ y = local.Inner<alpha: float = @slope>(x) }}
    {LOCAL} Inner <alpha: float = 0.25> (x) => (y) {{ y = local.Bare<a: float = @alpha>(x) }}
    {LOCAL} Bare <a> (x) => (y) {{ y = LeakyRelu<alpha: float = @a>(x) }}
    """).gives(([X], [f32([-2, 2]), f32([-1, 2]), f32([-0.04, 2])]))


def test_overloads_are_separate_functions(model):
    model(f"""g (float[2] x) => (a, b) {{ a = local.F(x)  b = local.F:twice(x) }}
    {LOCAL} F (x) => (y) {{ y = Neg(x) }}
    <domain: "local", overload: "twice", opset_import: ["": 21, "local": 1]>
    F (x) => (y) {{ n = local.F(x)  y = Add(n, n) }}
    """).gives(([X], [-X, -2 * X]))


def test_arguments_and_results_may_be_omitted(model):
    model(f"""g (float[2] x) => (a, b, c) <float one = {{1}}> {{
        a = local.Outer(x)
        "", b = local.Outer(x, "", one)
        c = local.Outer(x, one)
    }}
    {LOCAL} Outer (x, low, high) => (y, z) {{ y = local.Inner(x, low, high)  z = Neg(y) }}
    {LOCAL} Inner (x, low, high) => (y) {{ y = Clip(x, low, high) }}
    """).gives(([X], [X, f32([4, -1]), f32([1, 2])]))


def test_a_function_returns_an_input_or_one_value_twice(model):
    model(f"""g (float[2] x, seq(float[]) s) => (a, b, c, d) {{ a, b, c, d = local.F(x, s) }}
    {LOCAL} F (b, list) => (b, a, a, list) {{ a = Neg(b) }}
    """).gives(([X, [X]], [X, -X, -X, [X]]))


def test_subgraphs_in_a_function_see_its_values_and_attributes(model):
    model(f"""g (int64 n, float[2] x) => (y) {{
        y = Loop(n, "", x) <body = b (i, go, v) => (go, r) {{ r = local.Scale<by = 3.0>(i, v) }}>
    }}
    {LOCAL} Scale <by> (n, x) => (y) {{
        y = Loop(n, "", x) <body = b (i, go, v) => (go, r) {{
            factor = Constant<value_float: float = @by>()
            r = local.Affine(v, factor, x)
        }}>
    }}
    {LOCAL} Affine (x, a, b) => (y) {{ r = Mul(x, a)  y = Add(r, b) }}
    """).gives(([i64(3), X], [52 * X]), ([i64(2), X], [4 * X]))


CHOOSE = f"""{LOCAL} Choose <branch> (p, x) => (y) {{
    y = If(p) <then_branch: graph = @branch, else_branch = e () => (x) {{}}>
}}"""


def test_a_graph_in_an_attribute_reads_the_names_where_it_is_written(model):
    model(f"""g (bool p, float[2] x) => (a, b, c) {{
        n = Neg(x)
        a = local.Outer<branch = t () => (r) {{ r = Add(x, x) }}>(p, n)
        b = local.Outer(p, n)
        c = local.Choose<branch = t () => (r) {{
            r = local.Choose<branch = t () => (x) {{}}>(p, n)
        }}>(p, n)
    }}
    {LOCAL} Outer <branch: graph = t () => (r) {{ r = Mul(x, own) }}> (p, x) => (y) {{
        own = Abs(x)
        y = local.Choose<branch: graph = @branch>(p, own)
    }}
    {CHOOSE}""").gives(([YES, X], [2 * X, -X * abs(X), X]), ([NO, X], [abs(X), abs(X), -X]))


@pytest.mark.parametrize("domain", ["", "ai.onnx"])
def test_a_function_has_its_own_opsets(model, domain):
    model(f"""g (float[2] x) => (y) {{ c = local.Old(x)  y = ai.onnx.Neg(c) }}
    <domain: "local", opset_import: ["{domain}": 6]>
    Old (x) => (y) {{ a = Clip<min = -1.0>(x)  y = ai.onnx.Clip<max = 1.0>(a) }}
    """).gives(([X], [f32([1, -1])]))


def test_check_names_the_call_of_a_blocker(model):
    report = model(f"""g (float[2] x) => (b) {{ a = local.F(x)  b = local.F(a) }}
    {LOCAL} F (x) => (y) {{ y = local.Missing(x) }}""").report(status=3)
    assert [line.split('"')[1:4:2] for line in report["blockers"]] == [["a", "y"], ["b", "y"]]


def chain(length, body):
    """F calls F1, and so on. In `body`, NEXT is the next function."""
    names = ["F", *(f"F{number}" for number in range(1, length + 1))]
    texts = [body.replace("NEXT", f"local.{name}") for name in names[1:]] + ["y = Neg(x)"]
    return LOCAL.join(
        f"{name} (x) => (y) {{ {text} }}" for name, text in zip(names, texts, strict=True)
    )


def nested_arguments(depth):
    """Each level runs its argument in both branches, so no function need call another."""
    text = "y = Neg(x)"
    for _ in range(depth):
        text = f"y = local.Both<branch = t () => (y) {{ {text} }}>(x)"
    return f"""F (x) => (y) {{ {text} }} {LOCAL} Both <branch> (x) => (y) {{
        y = If(x) <then_branch: graph = @branch, else_branch: graph = @branch> }}"""


REFUSED = {
    "direct": ("F (x) => (y) { y = local.F(x) }", 'the function "F" calls itself'),
    "mutual": (
        f"F (x) => (y) {{ y = local.G(x) }} {LOCAL} G (x) => (y) {{ y = local.F(x) }}",
        "calls itself",
    ),
    "in_an_argument": (
        f"""F (x) => (y) {{ y = local.Choose<branch = t () => (r) {{ r = local.F(x) }}>(x, x) }}
        {CHOOSE}""",
        "calls itself",
    ),
    "in_a_default": (
        """F <b: graph = t () => (r) { r = If(x) <then_branch: graph = @b> }> (x) => (y) {
            y = If(x) <then_branch: graph = @b> }""",
        "nest deeper than 100",
    ),
    "deep": (chain(200, "y = NEXT(x)"), "nest deeper than 100"),
    "doubling_calls": (chain(60, "t = NEXT(x)  y = NEXT(t)"), "its functions expand to over"),
    "doubling_graphs": (nested_arguments(28), "its functions expand to over"),
    "twice": (f"F (x) => (x) {{}} {LOCAL} F (x) => (x) {{}}", 'two functions are named "F"'),
    "arguments": ("F () => (y) { y = Constant<value_int = 1>() }", "takes 0 inputs"),
    "no_result": ("F (x) => (y) { z = Neg(x) }", 'nothing produces its output "y"'),
    "callers_name": ("F (v) => (y) { y = Neg(x) }", 'nothing produces its input "x"'),
}


@pytest.mark.parametrize(("functions", "message"), REFUSED.values(), ids=REFUSED)
def test_bad_functions_are_refused(model, functions, message):
    case = model(f"g (float[2] x) => (y) {{ y = local.F(x) }} {LOCAL} {functions}")
    assert message in case.load_refusal()
