"""Random graphs that mix views, constants and shape arithmetic, against NumPy."""

import numpy as np
from cli.models import f32, i64, make_model, node, save_model, write_data_set
from cli.patterns import write
from cli.program import assert_all_pass

SIZE = 4
LISTS = {"first": i64([0]), "last": i64([-1]), "start": i64([-9]), "order": i64([2, 0, -1, 0])}

# Each takes two square matrices, a and b, and gives a third, y. Its own values are t and u.
PIECES = [
    ([("Add", "a,b", "y", {})], np.add),
    ([("Min", "a,b", "y", {})], np.minimum),
    ([("MatMul", "a,b", "y", {})], np.matmul),
    ([("Gemm", "a,b,a", "y", {"transA": 1, "transB": 1})], lambda a, b: a.T @ b.T + a),
    ([("Identity", "a", "y", {})], lambda a, b: a),
    ([("Transpose", "a", "y", {})], lambda a, b: a.T),
    ([("Slice", "a,last,start,last,last", "y", {})], lambda a, b: a[:, ::-1]),
    ([("Gather", "a,order", "y", {"axis": 1})], lambda a, b: a[:, [2, 0, -1, 0]]),
    ([("Less", "a,b", "t", {}), ("Where", "t,b,a", "y", {})], np.maximum),
    (
        [("Flatten", "a", "t", {"axis": 0}), ("Shape", "b", "u", {}), ("Reshape", "t,u", "y", {})],
        lambda a, b: a,
    ),
    (
        [("ReduceMax", "a,first", "t", {}), ("Shape", "b", "u", {}), ("Expand", "t,u", "y", {})],
        lambda a, b: np.broadcast_to(a.max(0), b.shape),
    ),
    (
        [("ArgMax", "b", "t", {"keepdims": 0}), ("Gather", "a,t", "y", {})],
        lambda a, b: a[b.argmax(0)],
    ),
    (
        [("Concat", "a,b", "t", {"axis": 0}), ("Gather", "t,order", "y", {})],
        lambda a, b: np.stack([a[2], a[0], b[-1], a[0]]),
    ),
]


def nodes_of(piece, first, second, result):
    names = {"a": first, "b": second, "y": result, "t": f"{result}t", "u": f"{result}u"}
    for op, inputs, output, attributes in piece:
        wiring = ",".join(names.get(name, name) for name in inputs.split(","))
        yield node(op, wiring, names[output], **attributes)


def write_random_case(folder, generator):
    def matrix():
        """Small whole numbers keep the arithmetic exact."""
        return f32(generator.integers(-1, 2, (SIZE, SIZE)))

    constants = {"v": matrix(), "w": matrix()}
    runs = [constants | {"x": matrix(), "z": matrix()} for _ in range(3)]
    nodes = []
    for number in range(10):
        piece, function = PIECES[generator.integers(len(PIECES))]
        first, second = generator.choice(list(runs[0]), 2).tolist()
        nodes += nodes_of(piece, first, second, str(number))
        for values in runs:
            values[str(number)] = function(values[first], values[second])
    outputs = generator.choice(list(runs[0]), 4, replace=False).tolist()
    for number, values in enumerate(runs):
        expected = [values[name] for name in outputs]
        write_data_set(folder / f"test_data_set_{number}", [values["x"], values["z"]], expected)
    save_model(make_model(nodes, ["x", "z"], outputs, constants | LISTS), folder / "model.onnx")


def test_random_graphs_agree_with_numpy_in_first_and_warm_runs(tmp_path):
    for seed in range(300):
        write_random_case(tmp_path / str(seed), np.random.default_rng(seed))
    assert_all_pass(tmp_path)


# Each takes two images, {a} and {b}, and gives a third, {y}. Its other values begin with that name.
LAYERS = [
    "{y} = Conv({a}, filter)",
    "{y}p = Pad({a}, margin) {y} = Conv<group = 4>({y}p, depthwise, beta)",
    "{y} = BatchNormalization({a}, gamma, beta, centre, spread)",
    "{y} = MatMul({a}, w)",
    "{y}r = Reshape({a}, as_rows) {y}g = Gemm({y}r, w, bias) {y} = Reshape({y}g, as_image)",
    "{y} = Mul({a}, plane)",
    "{y} = Sub(gain, {a})",
    "{y} = Div({a}, two)",
    "{y} = Add({a}, {b})",
    "{y} = Relu({a})",
    "{y} = Identity({a})",
    "{y} = Transpose<perm = [0, 1, 3, 2]>({a})",
    "{y}s = Sigmoid({a}) {y} = Mul({a}, {y}s)",
    "{y}s = MatMul({a}, {b}) {y}m = Add({y}s, mask) {y}p = Softmax({y}m) {y} = MatMul({y}p, {b})",
    "{y}s = Mul({a}, {a}) {y}m = ReduceMean<axes = [-1]>({y}s) {y}e = Add({y}m, half) "
    "{y}r = Sqrt({y}e) {y} = Div({a}, {y}r)",
]


def test_random_networks_agree_with_the_reference_however_their_layers_fuse(tmp_path):
    for seed in range(150):
        random = np.random.default_rng(seed)
        names, text = ["z", "x"], ""
        for number in range(7):
            first = names[-1] if random.random() < 0.85 else random.choice(names)
            text += random.choice(LAYERS).format(a=first, b=random.choice(names), y=f"n{number}")
            text += " "
            names.append(f"n{number}")
        outputs = sorted({names[-1], random.choice(names[2:])})
        write(tmp_path / str(seed), text, outputs, is_open=seed % 2 == 0)
    assert_all_pass(tmp_path)
