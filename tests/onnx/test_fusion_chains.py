"""Equal values are merged, and elementwise nodes join in chains that keep their meaning."""

import numpy as np
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model, write_data_set
from cli.patterns import check_pattern, steps_of
from cli.program import assert_all_pass, tenon

GRAPHS = [
    ("a = Sub(x, z) b = Abs(a) c = Mul(a, b) y = Max(c, mask, half)", "Elementwise"),
    ("a = Exp(mask) b = Add(a, one) c = Div(x, b) y = PRelu(c, plane)", "Elementwise"),
    ("a = Greater(x, z) b = And(a, seen) c = Elu(x) y = Where(b, c, zero)", "Elementwise"),
    ("a = Mul(x, six) b = Cast<to = 6>(a) c = Cast<to = 1>(b) y = Sub(a, c)", "Elementwise"),
    ("a = Cast<to = 10>(x) b = Cast<to = 1>(a) c = Sub(x, b) y = Div(c, tiny)", "Elementwise"),
    ("a = Abs(x) b = Softmax(a) c = Neg(a) y = Add(b, c)", "Abs Softmax Elementwise"),
    ("s = Shape(x) a = Add(s, s) b = Sub(a, s) y = Reshape(z, b)", "Shape Add Sub Reshape"),
    ("a = Softmax(x) b = Softmax(x) y = Add(a, b)", "Softmax Add"),
    ("a = Softmax<axis = 1>(x) b = Softmax<axis = 3>(x) y = Add(a, b)", "Softmax Softmax Add"),
    (
        "k = Constant<value = float {0.5}>() a = Add(x, k) b = Add(x, half) y = MatMul(a, b)",
        "Add MatMul",
    ),
    ("a = Mul(x, one) b = Identity(a) c = Dropout(b) y = Softmax(c)", "Softmax"),
]


@pytest.mark.parametrize(("text", "steps"), GRAPHS, ids=range(len(GRAPHS)))
def test_a_graph_is_simplified_and_its_variants_stay_right(text, steps, tmp_path):
    check_pattern(tmp_path, text, steps)


def test_random_nodes_are_never_merged(tmp_path):
    nodes = [node("RandomUniformLike", "x", name) for name in "ab"] + [node("Sub", "a,b")]
    model = save_model(make_model(nodes, ["x"]), tmp_path / "model.onnx")
    assert steps_of(model) == ["RandomUniformLike", "RandomUniformLike", "Sub"]


def test_subgraphs_read_and_give_merged_values(model):
    branches = model("""g(bool c, float[2] x) => (float[2] y) {
        a = Neg(x) b = Neg(x) i = Identity(b) d = Softmax(a)
        r = If(c) <then_branch = t() => (float[2] u) { j = Identity(i) k = Abs(j) u = Add(k, b) },
                   else_branch = e() => (float[2] v) { v = Identity(b) }>
        y = Add(r, d) }""")
    x = f32([-2, -2])
    branches.gives(([np.array(True), x], [f32([4.5, 4.5])]), ([np.array(False), x], [0.5 - x]))


def test_a_chain_still_refuses_a_zero_divisor_and_shapes_that_differ(model):
    text = "g(int64[n] x, int64[m] z) => (int64[n] y) { a = Neg(z) b = Div(x, a) y = Abs(b) }"
    assert "zero" in model(text).run_refusal(i64([1, 2]), i64([1, 0]))
    assert 'in "b": div: cannot broadcast' in model(text).run_refusal(i64([1, 2]), i64([1, 2, 3]))


UNARY = ["Abs", "Neg", "Sign", "Relu"]
BINARY = ["Add", "Sub", "Mul", "Min", "Max"]
FLOAT_UNARY = ["Floor", "Sin", "Softsign", "Selu", "HardSigmoid", "Mish", "Sqrt", "Erf", "Shrink"]
COMPARISONS = ["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"]
# By their codes in ONNX.
DTYPES = {1: np.float32, 3: np.int8, 6: np.int32, 7: np.int64, 10: np.float16, 11: np.float64}
SHAPES = {"x": (3, 4, 37), "z": (4, 1), "u": (37,), "v": ()}


def random_chain(random, code, length):
    """Each value has the dtype of that code, and most are read by the next."""
    is_float = np.dtype(DTYPES[code]).kind == "f"
    names = list(SHAPES)
    for number in range(length):
        last = names[-1] if random.random() < 0.8 else random.choice(names)
        other, result, inner = random.choice(names), f"n{number}", f"t{number}"
        kind = random.integers(6)
        if kind == 0:
            yield node(random.choice(COMPARISONS), f"{last},{other}", inner)
            yield node("Where", f"{inner},{random.choice(names)},{last}", result)
        elif kind == 1:
            yield node("Cast", last, inner, to=int(random.choice([9, 16, *DTYPES])))
            yield node("Cast", inner, result, to=code)
        elif kind == 2:
            yield node(random.choice(UNARY + FLOAT_UNARY * is_float), last, result)
        else:
            yield node(random.choice(BINARY), f"{other},{last}", result)
        names.append(result)


# With the passes on, only a Cast rounds to f16.
@pytest.mark.parametrize("code", [code for code, dtype in DTYPES.items() if dtype != np.float16])
def test_random_chains_give_the_same_numbers_as_their_nodes(code, tmp_path):
    for seed in range(12):
        random = np.random.default_rng([code, seed])
        folder = tmp_path / str(seed)
        length = random.integers(3, 60)
        outputs = sorted({f"n{length - 1}", f"n{random.integers(length)}"})
        inputs = [declare(name, DTYPES[code]) for name in SHAPES]
        feed = [
            np.array(random.uniform(-5, 5, shape)).astype(DTYPES[code]) for shape in SHAPES.values()
        ]
        write_data_set(folder / "given", feed)
        nodes = list(random_chain(random, code, length))
        model = save_model(make_model(nodes, inputs, outputs), folder / "model.onnx")
        for name, flags in (("joined", []), ("apart", ["--no-optimize"])):
            tenon("run", model, "--input", folder / "given", "--output", folder / name, *flags)
        for name in outputs:
            joined, apart = (np.load(folder / way / f"{name}.npy") for way in ("joined", "apart"))
            np.testing.assert_array_equal(joined, apart, strict=True)


def test_a_chain_of_any_length_is_split_as_needed(tmp_path):
    nodes = [node("Add", f"c{index},{index}", str(index + 1)) for index in range(500)]
    constants = {f"c{index}": f32([index]) for index in range(500)}
    model = save_model(make_model(nodes, ["0"], ["500"], constants), tmp_path / "model.onnx")
    write_data_set(tmp_path / "test_data_set_0", [f32([0, 1])], [f32([124750, 124751])])
    assert steps_of(model) == ["Elementwise"] * 21
    assert_all_pass(tmp_path)
