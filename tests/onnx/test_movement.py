"""Shapes, movement and indexing: old opsets, edges, replays, symbolic shapes and errors."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model, write_data_set
from cli.program import assert_all_pass, refusal, tenon_json
from onnx import TensorProto, helper

LOWEST, HIGHEST = -(2**63), 2**63 - 1
GRID = f32(np.arange(24).reshape(2, 3, 4))
LINE = f32([1, 2, 3, 4, 5])


def text(values):
    return np.array(values, object)


def write_runs(folder, op, runs, opset=25, **attributes):
    """One node, and for each run of one session its inputs and its outputs. None omits an input."""
    inputs, outputs = runs[0]
    given = {name: x for name, x in zip("abcde", inputs, strict=False) if x is not None}
    wiring = ",".join(name if name in given else "" for name in "abcde"[: len(inputs)])
    results = [f"y{index}" for index in range(len(outputs))]
    for number, (inputs, outputs) in enumerate(runs):
        present = [x for x in inputs if x is not None]
        write_data_set(folder / f"test_data_set_{number}", present, outputs)
    declared = [declare(name, x.dtype) for name, x in given.items()]
    nodes = [node(op, wiring, ",".join(results), **attributes)]
    save_model(make_model(nodes, declared, results, opset=opset), folder / "model.onnx")
    return folder


@pytest.fixture
def expect_runs(tmp_path):
    numbers = itertools.count()
    return lambda op, *rest, **attributes: write_runs(
        tmp_path / f"{next(numbers)}_{op}", op, *rest, **attributes
    )


@pytest.fixture
def expect(expect_runs):
    def add(op, inputs, expected, opset=25, **attributes):
        outputs = expected if isinstance(expected, list) else [expected]
        return expect_runs(op, [(inputs, outputs)] * 2, opset, **attributes)

    return add


def unique(x, axis=None):
    values, firsts, inverse, counts = np.unique(x, True, True, True, axis)
    return [values, firsts, inverse.ravel(), counts]


def test_the_oldest_opsets(expect, tmp_path):
    expect("Reshape", [GRID], GRID.reshape(2, 12), 1, shape=[0, -1])
    expect("Concat", [GRID, GRID], np.concatenate([GRID, GRID], 1), 1)
    expect("Tile", [GRID, f32(2), f32(1)], np.tile(GRID, (1, 2, 1)), 1)
    expect("Split", [LINE, f32([1, 4])], [LINE[:1], LINE[1:]], 1)
    expect("Split", [LINE], [LINE[:3], LINE[3:]], 2, split=[3, 2])
    expect("Split", [GRID], np.split(GRID, 2, -1), 11, axis=-1)
    expect("Pad", [LINE], f32([9, 1, 2, 3, 4, 5]), 1, paddings=[1, 0], value=9.0)
    expect("Pad", [np.float16(LINE)], np.float16([2, 3, 4, 5, 9]), 2, pads=[-1, 1], value=9.0)
    expect("TopK", [LINE], [f32([5, 4]), i64([4, 3])], 1, k=2)
    expect("Scatter", [LINE, i64([-1]), f32([0])], f32([1, 2, 3, 4, 0]), 9)
    expect("OneHot", [i64([-1, 1]), i64(2), f32([0, 1])], f32([[0, 0], [0, 1]]), 9)
    assert_all_pass(tmp_path)


def test_pads_crop_first_and_may_be_wider_than_the_axis(expect, tmp_path):
    for mode in ("constant", "edge", "reflect", "wrap"):
        expect("Pad", [LINE, i64([11, 7])], np.pad(LINE, (11, 7), mode), mode=mode)
        padded = np.pad(GRID[..., 1:], [(1, 0), (0, 0), (0, 4)], mode)
        expect("Pad", [GRID, i64([-1, 1, 4, 0]), None, i64([-1, 0])], padded, mode=mode)
    for pads in ([-7, 4], [4, -7], [LOWEST + 2, HIGHEST - 4]):
        expect("Pad", [LINE, i64(pads), f32(8)], f32([8, 8]))
    expect("Pad", [LINE, i64([-2, -3])], LINE[:0], mode="edge")
    expect("Pad", [f32(3), i64([])], f32(3))
    expect("CenterCropPad", [GRID[0], i64([6, 1])], np.pad(GRID[0, :, 1:2], [(1, 2), (0, 0)]))
    assert_all_pass(tmp_path)


def test_empty_tensors_and_scalars(expect, tmp_path):
    nothing = GRID[:0]
    expect("Reshape", [nothing, i64([0, -1])], nothing.reshape(0, 12))
    expect("Reshape", [nothing, i64([-1, 6])], nothing.reshape(0, 6))
    expect("Flatten", [f32(2)], f32([[2]]), axis=0)
    expect("Shape", [GRID], i64([]), start=2, end=-2)
    expect("Tile", [GRID, i64([0, 1, 1])], nothing)
    expect("Tile", [f32(2), i64([])], f32(2))
    expect("NonZero", [f32(2)], np.zeros((0, 1), np.int64))
    expect("NonZero", [nothing], np.zeros((3, 0), np.int64))
    expect("Unique", [nothing], unique(nothing))
    expect("Unique", [f32(2)], unique(f32(2)))
    expect("Unique", [nothing], [nothing[:, :1], i64([0]), i64([0] * 3), i64([3])], axis=1)
    expect("TopK", [LINE, i64([0])], [LINE[:0], i64([])])
    expect("OneHot", [i64([1]), i64(0), f32([0, 1])], f32([[]]))
    expect("OneHot", [i64(1), i64([2]), f32([0, 1])], f32([0, 1]))
    expect("Range", [f32(3), f32(1), f32(1)], f32([]))
    expect("Split", [LINE], [LINE[:2], LINE[2:4], LINE[4:], LINE[:0]], num_outputs=4)
    expect("ReverseSequence", [nothing, i64([0, 0, 0])], nothing)
    expect("TensorScatter", [GRID, GRID[:, :0]], GRID)
    expect("DepthToSpace", [f32(np.zeros((0, 4, 1, 3)))], f32(np.zeros((0, 1, 2, 6))), blocksize=2)
    expect("Col2Im", [nothing, i64([6]), i64([3])], f32(np.zeros((0, 1, 6))))
    assert_all_pass(tmp_path)


def test_extreme_integers(expect, tmp_path):
    expect("Range", [i64(LOWEST), i64(HIGHEST), i64(HIGHEST)], i64([LOWEST, -1, HIGHEST - 1]))
    for k in (LOWEST, HIGHEST):
        expect("Trilu", [GRID, i64(k)], GRID * (k < 0))
        expect("EyeLike", [GRID[0]], GRID[0] * 0, k=k)
    for indices in (i64([LOWEST, -3, 2]), np.uint64([2**64 - 1, 2, 2**63]), f32([-3, 2.5, 1e30])):
        expect("OneHot", [indices, f32(2.9), f32([7, 1])], f32([[7] * 3] * 2), axis=0)
    ring = [f32([[1, 2, 3]]), f32([[8, 9]]), i64([HIGHEST])]
    expect("TensorScatter", ring, f32([[1, 8, 9]]), axis=1, mode="circular")
    many = np.arange(300, dtype=np.float32)
    expect("Split", [many, i64([2] * 150)], np.split(many, 150))
    assert_all_pass(tmp_path)


def test_strings_and_complex_numbers(expect, tmp_path):
    words = text(["pear", "", "émile", "apple", "pear", "Zoe"])
    expect("Unique", [words], unique(words))
    rows = text([["b", "a"], ["a", "z"], ["b", "a"]])
    expect("Unique", [rows], [rows[[1, 0]], i64([1, 0]), i64([1, 0, 1]), i64([1, 2])], axis=-2)
    expect("Unique", [rows], text(["b", "a", "z"]), sorted=0)
    expect("NonZero", [words], i64([[0, 2, 3, 4, 5]]))
    expect("Pad", [words[:1], i64([1, 0])], text(["", "pear"]))
    expect("Trilu", [rows], text([["b", "a"], ["", "z"], ["", ""]]))
    updates = text(["b", "z", "c"])
    for reduction, merged in (("add", "pearbz"), ("max", "z"), ("min", "b")):
        expected = text([merged, "" if reduction == "min" else "c"])
        for op, at in (("ScatterElements", [0, -2, 1]), ("ScatterND", [[0], [-2], [1]])):
            expect(op, [words[:2], i64(at), updates], expected, reduction=reduction)
    spread = text([[["pear", "", "", "", "émile"]]])
    expect("Col2Im", [words[None, None, :3], i64([5]), i64([1])], spread, strides=[2])
    numbers = np.complex64([[2 + 1j, 1 + 5j, 2 + 1j], [2 - 1j, 1 + 5j, 2 - 1j]])
    expect("Unique", [numbers], unique(numbers))
    expect("Unique", [numbers], unique(numbers, 1), axis=-1)
    expect("Unique", [f32([np.nan, 1, np.nan])], unique(f32([np.nan, 1, np.nan])))
    assert_all_pass(tmp_path)


def fold(x, image, block, strides, dilations, pads):
    """Col2Im in two dimensions, one block at a time."""
    padded = np.zeros((len(x), x.shape[1] // np.prod(block), *np.add(image, pads[:2]) + pads[2:]))
    reach = (np.array(block) - 1) * dilations + 1
    starts = map(range, (0, 0), padded.shape[2:] - reach + 1, strides)
    for column, (top, left) in enumerate(itertools.product(*starts)):
        window = padded[..., top : top + reach[0], left : left + reach[1]]
        window[..., :: dilations[0], :: dilations[1]] += x[..., column].reshape(len(x), -1, *block)
    return f32(padded[..., pads[0] : pads[0] + image[0], pads[1] : pads[1] + image[1]])


def test_col2im_adds_blocks_wide(expect_runs, expect, tmp_path):
    generator = np.random.default_rng(1)
    attributes = {"strides": [2, 3], "dilations": [2, 1], "pads": [3, 4, 0, 1]}
    batches = f32(generator.integers(-9, 9, (3, 2, 12, 12)))
    runs = [
        ([x, i64([6, 7]), i64([3, 2])], [fold(x, (6, 7), (3, 2), **attributes)]) for x in batches
    ]
    expect_runs("Col2Im", runs, **attributes)
    ones = np.ones((1, 300, 300), ml_dtypes.bfloat16)
    total = np.full((1, 1, 1), 300, ones.dtype)
    expect("Col2Im", [ones, i64([1]), i64([300])], total, pads=[299, 299])
    assert_all_pass(tmp_path)


def reverse_sequence(x, lengths):
    result = x.copy()
    for sample, length in enumerate(lengths):
        result[:length, sample] = x[:length, sample][::-1]
    return result


def assigned(x, where, values, combine=None):
    result = x.copy()
    if combine:
        combine.at(result, where, values)
    else:
        result[where] = values
    return result


def test_a_session_follows_new_values_of_the_same_shapes(expect_runs, tmp_path):
    generator = np.random.default_rng(2)

    def draw(shape, low=0, high=3):
        return i64(generator.integers(low, high, shape))

    def check(op, make_inputs, oracle, **attributes):
        runs = [make_inputs(f32(draw((2, 3, 4)))) for _ in range(8)]
        results = [oracle(*inputs) for inputs in runs]
        results = [y if isinstance(y, list) else [y] for y in results]
        expect_runs(op, list(zip(runs, results, strict=True)), **attributes)

    def top(x, k):
        order = np.argsort(-x, kind="stable")[..., : k[0]]
        return [np.take_along_axis(x, order, -1), order]

    check("NonZero", lambda x: [x[0, 0]], lambda x: i64(np.nonzero(x)))
    check("NonZero", lambda x: [generator.permuted(GRID % 2)], lambda x: i64(np.nonzero(x)))
    check("Compress", lambda x: [x, draw(2) > 0], lambda x, c: np.compress(c, x, 2), axis=2)
    check("Unique", lambda x: [x[0, 0]], unique)
    check("Unique", lambda x: [x[0, 0]], np.unique)
    check("Unique", lambda x: [x[:, 0]], lambda x: unique(x, 1), axis=1)
    check("TopK", lambda x: [x, draw(1, 1)], top)
    check("Range", lambda x: [draw(()), i64(5), draw((), 1)], np.arange)
    check("Tile", lambda x: [x[0, 0], draw(1)], np.tile)
    check("Trilu", lambda x: [x, draw((), 0, 2)], np.triu)
    check(
        "Split",
        lambda x: [x, generator.permuted([1, 3])],
        lambda x, n: np.split(x, n[:1], 2),
        axis=2,
    )
    check(
        "Pad",
        lambda x: [x[0, 0], draw(2, 1), f32(draw(()))],
        lambda x, pads, value: np.pad(x, pads, constant_values=value),
    )
    check(
        "OneHot",
        lambda x: [draw(5, -3), i64(3), x[0, 0, :2]],
        lambda at, depth, values: values[np.eye(depth, dtype=int)[at]],
    )
    check("ReverseSequence", lambda x: [x, draw(3)], reverse_sequence)
    check("GatherND", lambda x: [x, draw((5, 2), -2, 2)], lambda x, at: x[tuple(at.T)])
    check(
        "GatherElements",
        lambda x: [x, draw((2, 5, 4), -3)],
        lambda x, at: np.take_along_axis(x, at, 1),
        axis=1,
    )
    check(
        "ScatterND",
        lambda x: [x, draw((3, 2), -2, 2), x[0] + 1],
        lambda x, at, updates: assigned(x, tuple(at.T), updates, np.add),
        reduction="add",
    )
    check(
        "TensorScatter",
        lambda x: [x, x[:, :1] + 5, draw(2)],
        lambda x, update, at: assigned(x, ([0, 1], at), update[:, 0]),
    )
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint2, ml_dtypes.float4_e2m1fn])
def test_check_knows_which_views_of_a_packed_dtype_are_copies(expect, dtype):
    x = (GRID % 4)[:1, :, 1:].astype(dtype)
    for copies, op, inputs, expected, attributes in [
        (False, "Reshape", [x, i64([-1])], x.ravel(), {}),
        (False, "Squeeze", [x], x[0], {}),
        (False, "Unsqueeze", [x, i64([2])], x[:, :, None], {}),
        (False, "Flatten", [x], x.reshape(1, 9), {}),
        (False, "Identity", [x], x, {}),
        (True, "Transpose", [x], x.T, {}),
        (True, "Transpose", [x], x.reshape(3, 1, 3), {"perm": [1, 0, 2]}),
        (True, "Expand", [x, i64([1])], x, {}),
        (True, "Slice", [x, i64([0]), i64([HIGHEST])], x, {}),
        (True, "Pad", [x, i64([0] * 6)], x, {}),
        (True, "Pad", [x[0, 0], i64([-1, 1]), x[0, 0, :1]], np.roll(x[0, 0], -1), {}),
        (True, "Split", [x], [x[:, :2], x[:, 2:]], {"axis": 1, "num_outputs": 2}),
        (True, "Tile", [x, i64([2, 1, 1])], np.tile(x, (2, 1, 1)), {}),
        (True, "Trilu", [x], np.triu(x), {}),
        (True, "NonZero", [x], i64(np.nonzero(x)), {}),
        (True, "Compress", [x, np.array([False, True])], x[0, 0, 1:2], {}),
        (True, "OneHot", [i64(0), i64(2), x[0, 0, :2]], x[0, 0, 1::-1], {}),
        (True, "EyeLike", [x[0]], np.eye(3).astype(dtype), {}),
        (True, "ScatterND", [x, i64([0]), x[0].T], x.swapaxes(1, 2), {}),
        (True, "ReverseSequence", [x, i64([1, 1, 0])], x, {}),
    ]:
        folder = expect(op, inputs, expected, **attributes)
        [case] = tenon_json("verify", folder)["cases"]
        predicted = tenon_json("check", folder / "model.onnx")["totals"]["fallback_copy"]
        assert (bool(predicted), bool(case["copies"])) == (copies, copies), op


def inferred_shapes(path, nodes, inputs, **constants):
    declared = [declare(name, shape=shape) for name, shape in inputs.items()]
    values = {name: i64(value) for name, value in constants.items()}
    model = make_model(nodes, declared, nodes[-1].output, values, 25)
    report = tenon_json("check", save_model(model, path / "model.onnx"))
    assert report["warnings"] == []
    return {value["name"]: value["shape"] for step in report["nodes"] for value in step["outputs"]}


def test_the_shape_arithmetic_of_a_transformer_stays_symbolic(tmp_path):
    nodes = [
        node("Shape", "x", "sizes"),
        node("Gather", "sizes,zero", "batch"),
        node("Unsqueeze", "batch,first", "batches"),
        node("Slice", "sizes,second,third", "lengths"),
        node("Concat", "batches,lengths,last,eight", "split_sizes", axis=0),
        node("Reshape", "x,split_sizes", "heads"),
        node("Reshape", "x,row_sizes", "rows"),
        node("Transpose", "heads", "keys", perm=[0, 2, 1, 3]),
        node("Slice", "keys,last,huge,third", "newest"),
        node("Concat", "cache,newest", "grown", axis=2),
        node("Reshape", "grown,merged_sizes", "merged"),
        node("Shape", "grown", "totals", start=2, end=3),
        node("Squeeze", "totals", "total"),
        node("Range", "zero,total,one", "positions"),
        node("Slice", "table,first,lengths", "embedded"),
        node("Split", "sizes", "a,b,c", num_outputs=3),
        node("Concat", "b,a", "swapped", axis=0),
        node("Expand", "one,swapped", "mask"),
        node("Tile", "mask,swapped", "tiled"),
        node("Pad", "x,swapped,,last", "padded"),
        node("Flatten", "x", "flat"),
    ]
    inputs = {"x": ["n", "tokens", 32], "cache": ["n", 4, "past", 8], "table": [512, 32]}
    lists = {"first": [0], "second": [1], "third": [2], "last": [-1], "eight": [8]}
    targets = {"row_sizes": [-1, 32], "merged_sizes": [0, 0, -1], "huge": [HIGHEST]}
    shapes = inferred_shapes(tmp_path, nodes, inputs, zero=0, one=1, **lists, **targets)
    expected = {
        "heads": ["n", "tokens", 4, 8],
        "rows": ["n*tokens", 32],
        "grown": ["n", 4, "past + 1", 8],
        "merged": ["n", 4, "8*past + 8"],
        "positions": ["past + 1"],
        "embedded": ["tokens", 32],
        "tiled": ["tokens*tokens", "n*n"],
        "padded": ["n", "tokens", "n + tokens + 32"],
        "flat": ["n", "32*tokens"],
    }
    assert {name: shapes[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("bounds", "size"),
    [
        ((0, HIGHEST, 1), "n"),
        ((0, 2**31 - 1, 1), "n"),
        ((-1, LOWEST, -1), "n"),
        ((1, -1, 1), "n - 2"),
        ((-512, HIGHEST, 1), None),
        ((0, 512, 1), None),
        ((-3, 5, 1), None),
        ((0, HIGHEST, 2), None),
        ((HIGHEST, HIGHEST, 1), 0),
    ],
)
def test_slices_of_a_named_size(tmp_path, bounds, size):
    start, end, step = ([bound] for bound in bounds)
    nodes = [node("Slice", "x,start,end,,step")]
    shapes = inferred_shapes(tmp_path, nodes, {"x": ["n", 3]}, start=start, end=end, step=step)
    assert shapes["y"] == [size, 3]


def test_the_rank_is_known_where_the_values_are_not(tmp_path):
    nodes = [
        node("Unique", "x", "values,,inverse"),
        node("NonZero", "x", "found"),
        node("Reshape", "found,flat", "list"),
        node("Slice", "x,list,list", "part"),
        node("Pad", "x,list", "padded"),
        node("Tile", "x,list", "tiled"),
    ]
    shapes = inferred_shapes(tmp_path, nodes, {"x": ["n", 3]}, flat=[-1])
    assert (shapes["values"], shapes["inverse"], shapes["found"]) == ([None], ["3*n"], [2, None])
    assert shapes["part"] == shapes["padded"] == shapes["tiled"] == [None, None]


def test_identity_takes_any_kind_of_value(tmp_path):
    item = helper.make_tensor_type_proto(TensorProto.STRING, None)
    sequence = helper.make_sequence_type_proto(item)
    for kind in (sequence, helper.make_optional_type_proto(sequence)):
        ends = [[helper.make_value_info(name, kind)] for name in "xy"]
        model = save_model(make_model([node("Identity")], *ends), tmp_path / "model.onnx")
        assert tenon_json("check", model)["runnable"]


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Reshape", [LINE, i64([5, 0])], {}, "copies the size of axis 1"),
        ("Reshape", [GRID[:0], i64([0, -1])], {"allowzero": 1}, "cannot give"),
        ("Split", [LINE, i64([4])], {}, "add up to 4"),
        ("Split", [LINE, i64([2, 3])], {}, "cannot have lengths"),
        ("Split", [LINE], {}, "either the input split"),
        ("Split", [LINE], {"num_outputs": 2}, "num_outputs differs"),
        ("Tile", [GRID, i64([2])], {}, "has 3 axes"),
        ("Tile", [LINE, i64([HIGHEST])], {}, "overflow"),
        ("Pad", [LINE, i64([1])], {}, "two pads"),
        ("Pad", [LINE, i64([-3, -3])], {}, "take more"),
        ("Pad", [LINE, i64([HIGHEST, 1])], {}, "overflow"),
        ("Pad", [LINE, i64([-5, 1])], {"mode": "edge"}, "is empty"),
        ("Pad", [LINE, i64([1, 1]), i64(0)], {}, "must be f32"),
        ("CenterCropPad", [LINE, i64([LOWEST])], {}, "negative"),
        ("Range", [i64(0), i64(1), i64(0)], {}, "step is 0"),
        ("Range", [f32(0), f32(np.inf), f32(1)], {}, "not finite"),
        ("OneHot", [LINE, i64(-1), LINE[:2]], {}, "negative"),
        ("OneHot", [LINE, i64(2), LINE], {}, "shape [2]"),
        ("EyeLike", [LINE], {}, "matrix"),
        ("TopK", [LINE, i64([6])], {}, "cannot take 6"),
        ("Compress", [LINE, np.ones(6, bool)], {}, "out of range"),
        ("ScatterElements", [LINE, i64([0, 1]), f32([1])], {}, "shape [2]"),
        ("ScatterND", [GRID, i64([[0]]), GRID[0]], {}, "shape [1, 3, 4]"),
        ("ScatterND", [text(["a"]), i64([0]), text("b")], {"reduction": "mul"}, "no product"),
        ("TensorScatter", [GRID, GRID[:, :2], i64([0, 2])], {}, "from 0 to 1"),
        ("TensorScatter", [GRID, GRID[:, :2], i64([0, -1])], {}, "from 0 to 1"),
        ("TensorScatter", [GRID[0], GRID[0]], {}, "that of the batch"),
        ("ReverseSequence", [GRID, i64([0, -1, 1])], {}, "from 0 to 2"),
        ("ReverseSequence", [GRID, i64([1, 1])], {"batch_axis": 0}, "one must be 0"),
        ("DepthToSpace", [GRID[None]], {"blocksize": 2}, "do not fill"),
        ("SpaceToDepth", [GRID[None]], {"blocksize": 2}, "do not tile"),
        ("SpaceToDepth", [GRID[None]], {"blocksize": 0}, "cannot be 0"),
        ("Col2Im", [GRID, i64([5]), i64([3])], {}, "does not hold"),
        ("Col2Im", [GRID, i64([6]), i64([3])], {"strides": [0]}, "at least 1"),
        ("Col2Im", [text([[["a", "b"]] * 2]), i64([3]), i64([2])], {}, "no sum"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, op, inputs, attributes, message):
    constants = dict(zip("abc", inputs, strict=False))
    model = make_model([node(op, ",".join(constants), **attributes)], [], ["y"], constants, 25)
    assert message in refusal("run", save_model(model, tmp_path / "model.onnx"), status=None)
