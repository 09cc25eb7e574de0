"""Reductions, normalisation, products, losses, signals and random numbers."""

import itertools

import numpy as np
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model, write_case, write_data_set
from cli.program import assert_all_pass, refusal, tenon, tenon_json
from onnx import TensorProto

IMAGES = f32(np.random.default_rng(0).normal(1, 2, (3, 4, 5)))


def f16(values):
    return np.array(values, np.float16)


def i32(values):
    return np.array(values, np.int32)


def parts(numbers, dtype=np.float32):
    return np.stack([numbers.real, numbers.imag], -1).astype(dtype)


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Cases:
    """Cases of one node, whose output y is compared."""

    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()

    def add(self, op, inputs, expected, opset=23, outputs="y", **attributes):
        names = ["" if value is None else f"x{index}" for index, value in enumerate(inputs)]
        present = {name: value for name, value in zip(names, inputs, strict=True) if name}
        nodes = [node(op, ",".join(names), outputs, **attributes)]
        write_case(self.folder / f"{next(self.numbers)}_{op}", nodes, present, expected, opset)

    def verify(self):
        assert_all_pass(self.folder)


@pytest.fixture
def cases(tmp_path):
    return Cases(tmp_path / "cases")


def test_reductions(cases):
    x = f32([[1, -2], [3, 4]])
    for op, expected in [("L1", abs(x)), ("L2", abs(x)), ("SumSquare", x * x), ("LogSumExp", x)]:
        cases.add(f"Reduce{op}", [x], expected, noop_with_empty_axes=1)
        cases.add(f"Reduce{op}", [f16(x[0, 1])], f16(expected[0, 1]))
    cases.add("ReduceL1", [i64([2**60, -1])], i64([2**60 + 1]), 1, axes=[0])
    cases.add(
        "ReduceL2",
        [i32([[3, 4], [-119_000, 120_000]])],
        i32([5, 169_000]),
        11,
        axes=[1],
        keepdims=0,
    )
    cases.add("ReduceSumSquare", [i64([2**31, 1])], i64([2**62 + 1]))
    cases.add("ReduceSumSquare", [f16(np.full((4096, 2), 2**-13)), i64([0])], f16([[2**-14] * 2]))
    cases.add("ReduceSumSquare", [f16(np.ones((0, 2))), i64([0])], f16([[0, 0]]))
    cases.add("ReduceLogSum", [f16([60000, 60000])], f16([np.log(120000)]))
    cases.add("ReduceLogSumExp", [f32([1000, 1000])], f32([1000 + np.log(2)]))
    cases.add("ReduceMax", [np.ones(0, bool)], np.array([False]))
    cases.add("ReduceLogSum", [np.ones(0, np.uint64)], np.uint64([0]))
    for opset, p in [(1, 1.5), (2, 3)]:
        norms = (abs(IMAGES) ** p).sum(2, keepdims=True) ** (1 / p)
        cases.add("GlobalLpPool", [IMAGES], norms, opset, p=p)
    cases.add("CumProd", [x, i32([-1])], f32([[-2, 1], [4, 1]]), 26, exclusive=1, reverse=1)
    cases.verify()


def test_normalisation(cases):
    ties = f32([[[1, 7], [7, 0]]])
    cases.add("Hardmax", [ties], f32([[[0, 1], [0, 0]]]), 11)
    cases.add("Hardmax", [ties], f32([[[0, 1], [1, 0]]]), 13, axis=1)
    cases.add("Hardmax", [ties[:, :0]], ties[:, :0], axis=1)
    scale = f32([2, 3])
    grouped = standardised(IMAGES.reshape(3, 2, 10), 2) * scale[:, None] + scale[:, None]
    cases.add(
        "GroupNormalization", [IMAGES, scale, scale], grouped.reshape(3, 4, 5), 18, num_groups=2
    )
    for size in (1, 2, 3, 2**62):
        near = [IMAGES[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] for c in range(4)]
        energy = np.stack([(part**2).sum(1) for part in near], 1)
        cases.add("LRN", [IMAGES], IMAGES / (1 + energy) ** 0.75, size=size, alpha=float(size))
    cases.add("LpNormalization", [f16([[0, 0], [45000, 60000]])], f16([[0, 0], [0.6, 0.8]]))
    cases.add(
        "MeanVarianceNormalization", [f32([[5, 5], [1, 3]])], f32([[0, 0], [-1, 1]]), axes=[1]
    )
    cases.add("RMSNormalization", [f16([300, -300]), scale], f32([2, -3]))
    cases.add("RMSNormalization", [f32([300, -300]), f16(scale)], f16([2, -3]))
    cases.verify()


def test_batch_normalisation(cases):
    op = "BatchNormalization"
    ones, twos = np.ones(4, np.float32), np.full(4, 2, np.float32)
    inputs = [IMAGES, twos, ones, ones, twos]
    trained = standardised(IMAGES, (0, 2)) * 2 + 1
    cases.add(op, inputs, trained, 6)
    cases.add(op, inputs, trained, 9, "y,mean")
    cases.add(op, inputs, 1 + IMAGES.var((0, 2)) / 2, 9, "z,,y", momentum=0.5)
    cases.add(op, inputs, IMAGES.mean((0, 2)), 9, "z,,,y")
    cases.add(op, inputs, IMAGES.var((0, 2)), 9, "z,,,,y")
    each = abs(IMAGES[0])
    inputs = [IMAGES, each, each, each, each]
    cases.add(op, inputs, (IMAGES - each) / np.sqrt(each + 1e-5) * each + each, 7, spatial=0)
    cases.add(op, inputs, IMAGES.mean(0), 7, "z,,,y", spatial=0)
    cases.add(op, [f16([2, 4]), f16([1]), f16([1]), f32([2]), f32([4])], f16([1, 2]))
    cases.verify()


def test_products(cases):
    big, one = i64([[2**60 + 1]]), i64([[1]])
    cases.add("Gemm", [big, one, one], big * 2 - 3, alpha=2.0, beta=-3.0)
    cases.add("Gemm", [big, one], big, beta=0.5)
    cases.add(
        "Gemm", [i32([[3], [-8]]), i32([[1]]), i32([1])], i32([[2], [-3]]), alpha=0.5, beta=0.5
    )
    cases.add("Einsum", [np.int8([100, 100]), np.int8([2, 1])], np.int8(44), equation="i,i")
    cases.verify()


def test_a_determinant_that_is_not_finite_spares_its_batch(cases):
    if not tenon_json("check", save_model(make_model([node("Det")], ["x"])), status=None)[
        "runnable"
    ]:
        pytest.skip("this build lacks LAPACK")
    cases.add("Det", [f32([[[1, 2], [3, 4]], [[np.nan, 0], [0, 1]]])], f32([-2, np.nan]))
    cases.add("Det", [f32(np.ones((0, 0)))], f32(1))
    cases.verify()


def test_losses(cases):
    op = "NegativeLogLikelihoodLoss"
    scores = f32([[-np.inf, -1], [-2, -3]])
    cases.add(op, [scores, i32([-1, 1])], f32(3), ignore_index=-1)
    cases.add(op, [scores, i32([1, 1]), f32([1, 2])], f32(2), ignore_index=2**40)
    cases.add(op, [scores, i32([0, 0])], f32(np.nan), ignore_index=0)
    cases.add(op, [scores[:0], i32([])], f32(0), reduction="sum")
    cases.add(op, [f16(np.full((4, 1), -60000)), i64([0] * 4)], f16(60000))
    cases.verify()


def test_signals(cases):
    signal = IMAGES[..., :2]
    numbers = signal[..., 0] + 1j * signal[..., 1]
    cases.add("DFT", [signal, i32(7)], parts(np.fft.fft(numbers, 7, 0)), 17, axis=-3)
    cases.add("DFT", [signal, None, i64(0)], parts(np.fft.ifft(numbers, axis=0)), inverse=1)
    cases.add(
        "DFT", [signal, i64(5)], f32(np.fft.irfft(numbers, 5))[..., None], inverse=1, onesided=1
    )
    window = f32([1, 2, 3])
    frames = np.stack([numbers[:, :3], numbers[:, 1:]], 1)
    cases.add("STFT", [signal, i64(1), window], parts(np.fft.fft(frames * window)), onesided=0)
    cases.add("STFT", [f32(numbers.real), i64(9)], parts(np.fft.rfft(numbers.real[:, None])))
    cases.add("HannWindow", [i64(0)], f32([]))
    cases.add(
        "BlackmanWindow", [i32(3)], i32([0, 1, 0]), periodic=0, output_datatype=TensorProto.INT32
    )
    cases.verify()


def test_dropout_keeps_everything_unless_it_trains(cases):
    cases.add("Dropout", [IMAGES], IMAGES, 6, is_test=1)
    cases.add("Dropout", [IMAGES], np.ones_like(IMAGES), 7, "z,y")
    cases.add("Dropout", [IMAGES], np.ones_like(IMAGES, bool), 10, "z,y")
    cases.add("Dropout", [IMAGES, f32(7), np.array(False)], IMAGES)
    cases.verify()


def drawn(op, *constants, **attributes):
    named = {f"x{index}": value for index, value in enumerate(constants)}
    model = make_model([node(op, ",".join(named), **attributes)], [], constants=named)
    tenon("run", save_model(model), "--output", "out")
    return np.load("out/y.npy")


def test_distributions():
    count = 20_000
    normal = drawn("RandomNormal", shape=[count], mean=3.0, scale=2.0, seed=1.0)
    assert (normal.mean(), normal.std()) == pytest.approx((3, 2), abs=0.05)
    uniform = drawn("RandomUniformLike", f16(np.zeros(count)), low=2.0, high=4.0, seed=1.0)
    assert (uniform.dtype, uniform.min(), uniform.max()) == (np.float16, 2, 4 - 2**-9)
    assert drawn("RandomUniform", shape=[2], low=1.0).tolist() == [1, 1]
    coins = drawn("Bernoulli", f32([[0, 0.3, 1]] * count), dtype=TensorProto.BOOL, seed=1.0)
    assert coins.mean(0) == pytest.approx([0, 0.3, 1], rel=0.05)
    logits = f32([[-np.inf, 1000, 1000 + np.log(3)], [0, -np.inf, -np.inf]])
    classes = drawn("Multinomial", logits, sample_size=count, seed=1.0)
    assert np.bincount(classes[0]) / count == pytest.approx([0, 0.25, 0.75], rel=0.05)
    assert not classes[1].any()
    kept = drawn("Dropout", f32(np.ones(count)), f32(0.75), np.array(True), seed=1)
    assert set(kept) == {0, 4}
    assert kept.mean() == pytest.approx(1, abs=0.05)


def test_a_seed_repeats_sessions_but_not_runs(tmp_path):
    assert (drawn("RandomNormal", shape=[8]) != drawn("RandomNormal", shape=[8])).any()
    other = drawn("RandomNormal", shape=[8], seed=0.25)
    first = drawn("RandomNormal", shape=[8], seed=0.5)
    assert (first != other).any()
    write_data_set(tmp_path / "test_data_set_0", [], [first])
    tenon("verify", tmp_path)
    write_data_set(tmp_path / "test_data_set_1", [], [first])
    assert "test_data_set_1" in tenon("verify", tmp_path, status=1).stdout


CONSTANTS = {
    "one": i64(1),
    "four": i64(4),
    "minus": i64(-1),
    "labels": i64([0, -1]),
    "matrix": f32([[1, 2], [3, 4]]),
    "impossible": f32([[-np.inf]]),
    "whole": f32(1),
    "yes": np.array(True),
}


@pytest.mark.parametrize(
    ("last", "shape"),
    [
        (node("ReduceL2", "x,one", keepdims=0), ["n", 2]),
        (node("ReduceSum", "x,axes", keepdims=0), [None, None]),
        (node("ArgMax", axis=-1), ["n", "t", 1]),
        (node("MatMul", "x,matrix"), ["n", "t", 2]),
        (node("Einsum", "x,matrix", equation="a...i,ij->j...a"), [2, "t", "n"]),
        (node("LayerNormalization", "x,whole", "z,y", axis=1), ["n", 1, 1]),
        (node("DFT", "x,four", onesided=1), ["n", 3, 2]),
        (node("STFT", "x,one", onesided=0), ["n", 1, "t", 2]),
    ],
)
def test_named_sizes_are_kept(last, shape):
    inputs = [declare("x", shape=["n", "t", 2]), declare("axes", np.int64, [1])]
    report = tenon_json("check", save_model(make_model([last], inputs, constants=CONSTANTS)))
    assert report["nodes"][-1]["outputs"][-1]["shape"] == shape


@pytest.mark.parametrize(
    ("culprit", "message"),
    [
        (node("Einsum", "matrix", equation="ij->k"), "no operand has the output's label 'k'"),
        (node("Einsum", "matrix", equation="ij,jk"), "for 2 operands, not 1"),
        (node("LRN", "matrix", size=0), "size must be positive"),
        (node("GlobalLpPool", "matrix", p=0), "p must be positive"),
        (node("CumSum", "matrix,four"), "axis 4 is out of range"),
        (node("NegativeLogLikelihoodLoss", "matrix,labels"), "the label -1 is out of range"),
        (node("SoftmaxCrossEntropyLoss", "matrix,one"), "labels must have the shape [2]"),
        (node("DFT", "matrix,,minus"), "holds the parts"),
        (node("STFT", "matrix,minus"), "must be at least 1"),
        (node("STFT", "matrix,one,,four"), "longer than the signal"),
        (node("HannWindow", "minus"), "must be at least 0"),
        (node("Multinomial", "impossible"), "must be finite"),
        (node("Dropout", "matrix,whole,yes"), "its ratio must be in [0, 1)"),
        (node("RandomNormalLike", "labels"), "it cannot draw i64"),
    ],
)
def test_errors(culprit, message):
    assert message in refusal("run", save_model(make_model([culprit], [], constants=CONSTANTS)))


@pytest.mark.parametrize(("size", "beta"), [(5, 0.75), (4, 0.5), (11, 0.75)])
def test_local_response_norm_of_an_image_with_its_channels_last(size, beta, model):
    x = np.random.default_rng(size).uniform(-2, 2, (2, 3, 14)).astype(np.float32)
    around = [x[..., max(c - (size - 1) // 2, 0) : c + size // 2 + 1] for c in range(14)]
    energy = np.stack([np.square(window).sum(-1) for window in around], 1)
    model(f"""g(float[2, 3, 14] x) => (float[2, 14, 3] y) {{
        t = Transpose<perm = [0, 2, 1]>(x)
        y = LRN<size = {size}, alpha = {float(size)}, beta = {beta}>(t) }}""").gives(
        ([x], [x.transpose(0, 2, 1) / (1 + energy) ** beta])
    )
