"""What opsets 28 and 29 changed, beyond the official cases."""

import itertools

import numpy as np
import pytest
from cli.models import f32, i64, node, write_case
from cli.program import assert_all_pass, refusal, tenon_json
from onnx import helper
from onnx.reference import ReferenceEvaluator


def normal(*shape):
    return f32(np.random.default_rng(shape).normal(size=shape))


@pytest.fixture
def expect(tmp_path):
    """Adds a case of some nodes. Unless it is given, the result is that of onnx.reference."""
    numbers = itertools.count()

    def add(nodes, result=None, **inputs):
        if result is None:
            graph = helper.make_graph(nodes, "graph", [], [helper.ValueInfoProto(name="y")])
            [result] = ReferenceEvaluator(graph, opsets={"": 29}).run(None, inputs)
        folder = tmp_path / f"{next(numbers)}_{nodes[-1].op_type}"
        write_case(folder, nodes, inputs, result, 29)
        for model in folder.iterdir():
            (model / "data.json").write_text('{"atol": 1e-5}')
        return folder

    return add


@pytest.mark.parametrize("shape", [(6,), (6, 6), (5, 6, 6), (2, 5, 6, 6)])
@pytest.mark.parametrize("transposes", [0, 1])
def test_gemm_of_any_rank_is_fused_as_a_matrix_is(expect, tmp_path, shape, transposes):
    x, codes = normal(*shape), (normal(5, 6) * 30).astype(np.int8)
    gemm = node("Gemm", "x,w,c", "p", transA=transposes, transB=1)
    given = {"x": x, "w": f32(codes) / 32, "c": normal(5)}
    rest = normal(*shape[:-1], 5)
    expect([gemm, node("Add", "p,r", "q"), node("Relu", "q")], **given, r=rest)
    expect([gemm, node("Mul", "p,g")], **given, g=normal(5) + 3)
    flat = [gemm, node("Reshape", "p,flat", "q"), node("Add", "q,r")]
    expect(flat, **given, flat=i64([-1]), r=rest.ravel())
    if len(shape) == 3:
        # Its channels are the second axis, which has as many elements as the last.
        square = {
            "x": normal(2, 5, 5),
            "w": normal(5, 5),
            "c": normal(5),
            "g": f32([1, 2, 3, 4, 5]),
        }
        expect([gemm, node("BatchNormalization", "p,g,c,c,g")], **square)
    weights = node("DequantizeLinear", "codes,s", "w")
    quantized = {"codes": codes, "s": f32(1 / 32), "c": rest}
    expect([weights, gemm, node("Identity", "p")], x=x, **quantized)
    both = [node("DequantizeLinear", "bytes,s", "x"), weights, gemm, node("Identity", "p")]
    expect(both, bytes=(x * 30).astype(np.int8), **quantized)
    assert_all_pass(tmp_path)


def test_gemm_took_only_matrices_before(model):
    text = "g (float[2, 3, 4] x, float[4, 4] w) => (y) { y = Gemm(x, w) }"
    assert "must be matrices" in model(text, 28).run_refusal(normal(2, 3, 4), normal(4, 4))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
def test_the_mean_of_scattered_integers_is_floored_and_cannot_overflow(expect, tmp_path, dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    x, updates = np.array([high, low, 5], dtype), np.array([high, low + 1, high - 1], dtype)
    means = np.array([high - 1, low, 5], dtype)
    places = i64([0, -2, 0])
    expect([node("ScatterElements", "x,i,u", reduction="mean")], means, x=x, i=places, u=updates)
    expect([node("ScatterND", "x,i,u", reduction="mean")], means, x=x, i=places[:, None], u=updates)
    assert_all_pass(tmp_path)


def test_the_mean_of_scattered_floats_does_not_overflow(expect, tmp_path):
    x = f32([3e38, np.inf, np.inf])
    step = node("ScatterElements", "x,i,u", reduction="mean")
    expect([step], f32([3e38, np.inf, np.nan]), x=x, i=i64([0, 1, 2]), u=f32([3e38, 1, -np.inf]))
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("op", ["SwiGLU", "GeGLU"])
def test_gated_units_join_chains_and_do_not_broadcast(expect, model, tmp_path, op):
    chain = [node("Neg", "x", "a"), node(op, "a,b", "g"), node("Abs", "g")]
    expect(chain, x=normal(1), b=f32([2]))
    folder = expect(chain, x=normal(3, 70), b=normal(3, 70))
    assert_all_pass(tmp_path)
    assert len(tenon_json("check", "--plan", folder / "given_2" / "model.onnx")["steps"]) == 1
    unequal = model(f"g (float[2, 3] x, float[3] b) => (y) {{ a = Neg(x) y = {op}(a, b) }}", 29)
    assert "one shape, not [2, 3] and [3]" in unequal.run_refusal(normal(2, 3), normal(3))


def test_one_session_follows_tokens_to_other_groups(model):
    text = "(float[?, 9] x, float[5, 7, 9] w, int32[?, 2] i, float[5, 7] b) => (y)"
    grouped = model(f"g {text} {{ y = GroupedMatMul<transB = 1>(x, w, i, b) }}", 29)
    random = np.random.default_rng(0)
    matrices, bias = normal(5, 7, 9).round(), normal(5, 7).round()
    runs = []
    for tokens, groups in [(1, 5), (1, 5), (1, 5), (40, 5), (40, 5), (1500, 2)]:
        x = normal(tokens, 9).round()
        chosen = random.integers(0, groups, (tokens, 2)).astype(np.int32)
        expected = np.einsum("mk,msnk->msn", x, matrices[chosen]) + bias[chosen]
        runs.append(([x, matrices, chosen, bias], [expected]))
    grouped.gives(*runs)
    for index in (-1, 5):
        cause = grouped.run_refusal(normal(1, 9), matrices, np.int32([[0, index]]), bias)
        assert f"the index {index} is out of range for 5 groups" in cause


def test_a_dilated_causal_convolution_over_several_tiles(expect, tmp_path):
    step = node("CausalConvWithState", "x,w,b,past", "y,present", dilation=3, activation="silu")
    expect([step], x=normal(2, 64, 1100), w=normal(64, 1, 4), b=normal(64), past=normal(2, 64, 9))
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_running_sums_of_exponentials(expect, tmp_path, dtype):
    x = (normal(2, 60000) + np.linspace(-900, 900, 60000)).astype(dtype)
    x[1, :3], x[1, 50000], x[1, 55000] = -np.inf, np.inf, np.nan
    with np.errstate(invalid="ignore"):
        totals = np.logaddexp.accumulate(x.astype(np.float64), axis=1).astype(dtype)
    expect([node("LogCumSumExp", axis=1)], totals, x=x)
    expect([node("LogCumSumExp")], totals.T, x=x.T)
    assert_all_pass(tmp_path)


@pytest.mark.parametrize(("length", "axis"), [(3, 1), (70000, 1), (40, 0)])
def test_log_softmax_keeps_a_result_near_zero(tmp_path, length, axis):
    x = np.full((20, length), -35.0)
    x[:, -2], x[0, 0], x[1, : length // 2] = 0, 0, -np.inf
    others = np.exp(x)
    others[:, -2] = 0
    expected = x - np.log1p(others.sum(1, keepdims=True))
    x, expected = (f32(each if axis else each.T) for each in (x, expected))
    write_case(tmp_path, [node("LogSoftmax", axis=axis)], {"x": x}, expected)
    cases = tenon_json("verify", tmp_path, "--atol", "0")["cases"]
    assert {case["status"] for case in cases} == {"passed"}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("y, s = CausalConvWithState<dilation = 0>(x, x)", "dilation must be positive, not 0"),
        (
            "y, s = LinearAttention<q_num_heads = 4, kv_num_heads = 2, v_num_heads = 4, "
            'update_rule = "linear">(x, x, x)',
            "which must equal q_num_heads",
        ),
        ('y = ScatterND<reduction = "mean">(b, i, b)', "takes integers and floats, not bool"),
    ],
)
def test_refusals_name_their_cause(model, call, cause):
    text = f"g (float[1, 1, 4] x, bool[1] b, int64[1, 1] i) => (y) {{ {call} }}"
    assert cause in refusal("check", model(text, 29).path)
