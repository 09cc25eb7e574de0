"""Each function reaches the right C++ function, with its arguments in the right places.

tests/differential has the numerics.
"""

import pickle
import re

import numpy as np
import pytest
import tenon
from checkout import ROOT

RANDOM = np.random.default_rng(1)
X = RANDOM.uniform(0.1, 0.9, (3, 4))
Y = RANDOM.uniform(-2, 2, (3, 4))
K = np.array([[2, 0, 2, 1], [1, 1, 0, 2], [0, 2, 1, 1]])
S = X @ X.T + np.eye(3)
IMAGE = RANDOM.uniform(-1, 1, (1, 2, 4, 4))


def each(names, *arguments, **keywords):
    return [(name, arguments, keywords) for name in names.split()]


LIKE_NUMPY = [
    *each("pinv matrix_rank matrix_norm cond", X),
    *each("matrix_power", S, 3),
    *each("kron vdot", X, Y),
    *each("cross", X, Y, axis=0),
    *each("negative positive square reciprocal conj conjugate abs absolute sign floor ceil", Y),
    *each("trunc round rint isnan isinf isfinite signbit exp expm1 angle real imag copy", Y),
    *each("log log1p log2 log10 sqrt sin cos tan asin acos atan arcsin arccos arctan", X),
    *each("sinh cosh tanh asinh atanh arcsinh arctanh ravel matrix_transpose svdvals", X),
    *each("acosh arccosh", X + 1),
    *each("bitwise_invert bitwise_not invert logical_not zeros_like ones_like nonzero", K),
    *each("argwhere unique unique_counts unique_inverse unique_all", K),
    *each("add subtract multiply divide true_divide floor_divide mod remainder fmod pow", X, Y),
    *each(
        "power copysign nextafter maximum minimum logaddexp hypot atan2 arctan2 outer", X[0], Y[0]
    ),
    *each("equal not_equal less less_equal greater greater_equal logical_and logical_or", K, 1),
    *each("logical_xor bitwise_and bitwise_or bitwise_xor left_shift right_shift", K, K[0]),
    *each("bitwise_left_shift bitwise_right_shift full_like", K, 3),
    *each("isclose allclose", X, X + 0.1, rtol=0.05, atol=0.07),
    *each("clip", Y, max=X),
    *each("clip", Y, -1, 1),
    *each("where", K > 0, X, 5),
    *each("sum prod mean max min argmax argmin var std", Y, axis=1, keepdims=True),
    *each("sum cumsum cumprod", K, dtype="float32"),
    *each("any all count_nonzero", K, axis=(0,), keepdims=True),
    *each("var std", Y, correction=1),
    *each("vector_norm norm", Y, axis=0, ord=1, keepdims=True),
    *each("cumulative_sum cumulative_prod", Y, axis=1, include_initial=True),
    *each("sort argsort flip expand_dims unstack", Y, axis=0),
    *each("unique", K.T, axis=0),
    *each("searchsorted", [3, 1, 2], K, side="right", sorter=[1, 2, 0]),
    *each("zeros ones", (2, 3), "int8"),
    *each("full", 2, 1.5),
    *each("arange", 4),
    *each("arange", 1, 2, 0.25, dtype="float32"),
    *each("linspace", 0, 1, 4, endpoint=False),
    *each("eye", 2, 3, k=1, dtype=int),
    *each("identity", 2, bool),
    *each("fftfreq rfftfreq", 6, d=0.5),
    *each("astype", Y, np.int32),
    *each("reshape", X, (2, -1)),
    *each("transpose permute_dims", IMAGE, (1, 3, 0, 2)),
    *each("swapaxes moveaxis", IMAGE, 0, 2),
    *each("broadcast_to tile", X, (2, 3, 4)),
    *each("squeeze", IMAGE),
    *each("diagonal trace", IMAGE, offset=1, axis1=3, axis2=1),
    *each("sliding_window_view array_split split repeat roll", X, 2, axis=1),
    *each("split repeat take", X, [1, 1, 2], axis=0),
    *each("take", X, K),
    *each("broadcast_arrays", X, Y[0]),
    *each("meshgrid", X[0], Y[:, 0], indexing="ij"),
    *each("concat concatenate stack", [X, Y], axis=1),
    *each("hstack vstack", (X, Y)),
    *each("tril triu diag", X, k=1),
    *each("pad", X, 1, constant_values=2),
    *each("pad", X, (1, 2), "reflect"),
    *each("pad", X, [(0, 1), (2, 0)], mode="wrap"),
    *each("take_along_axis", X, K, axis=0),
    *each("compress", [True, False, True], X, axis=0),
    *each("matmul dot solve", S, Y),
    *each("vecdot", X, Y, axis=0),
    *each("tensordot", X, Y),
    *each("tensordot", X, Y.T, ([0], 1)),
    *each("einsum", "ij,kj->ki", X, Y),
    *each("inv det slogdet eigvalsh", S),
    *each("cholesky", S, upper=True),
    *each("qr", X.T, mode="complete"),
    *each("exp2 cbrt sinc nan_to_num cov corrcoef unwrap lexsort", Y),
    *each("fmax fmin array_equal", X, Y),
    *each("round partition diff", Y, 1),
    *each("median nanmedian nansum nanprod nanmean nanmax nanmin nanvar nanstd", Y, axis=0),
    *each("nanargmax nanargmin gradient trapezoid", Y, axis=1),
    *each("quantile nanquantile", Y, [0.2, 0.9], 1, method="lower", keepdims=True),
    *each("histogram", Y, 3, (-1, 1), weights=X),
    *each("bincount", K[0], X[0], 5),
    *each("digitize isin", K, [0, 2]),
    *each("average", Y, 1, X[0]),
    *each("interp", Y, [0, 1], [2, 5], left=-1),
    *each("convolve correlate", X[0], Y[0, 1:], "same"),
    *each("hanning hamming blackman bartlett", 5),
    *each("kaiser", 5, 3.0),
    *each("logspace", 0, 2, 4, base=3, endpoint=False),
    *each("unravel_index broadcast_shapes", (2, 1), (2, 2)),
    *each("can_cast", "int8", "float16"),
    *each("fft ifft rfft irfft hfft ihfft", X, n=6, axis=0, norm="ortho"),
    *each("fftn ifftn rfftn irfftn fft2 ifft2 rfft2 irfft2", X, (2, 6), (1, 0), "forward"),
    *each("fftshift ifftshift", X, axes=0),
]


def normalised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 0.5)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def changed(change):
    result = X.copy()
    change(result)
    return result


W = np.array([2.0, 3.0])
C = (slice(None), None, None)
WINDOWS = IMAGE.reshape(1, 2, 2, 2, 2, 2)
SIGMOID = 1 / (1 + np.exp(-Y))
OWN = [
    ("neg", (Y,), {}, -Y),
    ("sub", (X, Y), {}, X - Y),
    ("mul", (X, Y), {}, X * Y),
    ("div", (-K, 2), {}, -(K // 2)),
    ("rem", (-K, 2), {}, -(K % 2)),
    ("rsqrt", (X,), {}, X**-0.5),
    ("erf", (1.0,), {}, 0.8427007929497149),
    ("erfc", (1.0,), {}, 1 - 0.8427007929497149),
    ("erfinv", (0.8427007929497149,), {}, 1.0),
    ("lgamma", (4.0,), {}, np.log(6)),
    ("fma", (X, Y, 2), {}, X * Y + 2),
    ("make_complex", (X, Y), {}, X + 1j * Y),
    ("cdist", (X, Y), {"p": 1}, np.abs(X[:, None] - Y).sum(-1)),
    ("stft", (X[0], 2, 2), {"center": False}, np.fft.rfft(X[0].reshape(2, 2)).T),
    ("linear", (X, Y, S[0]), {}, X @ Y.T + S[0]),
    ("relu", (Y,), {}, Y.clip(0)),
    ("clamp", (Y, 0, 1), {}, Y.clip(0, 1)),
    ("sigmoid", (Y,), {}, SIGMOID),
    ("silu", (Y,), {}, Y * SIGMOID),
    ("softplus", (Y,), {}, np.log1p(np.exp(Y))),
    ("leaky_relu", (Y, 0.5), {}, np.maximum(Y, Y / 2)),
    ("gelu", (1.0,), {"approximate": "tanh"}, 0.8411919906082768),
    ("logcumsumexp", (Y, 0), {}, np.logaddexp.accumulate(Y, 0)),
    ("logsumexp", (Y, 0), {}, np.log(np.exp(Y).sum(0))),
    ("softmax", (Y, 0), {}, softmax(Y, 0)),
    ("log_softmax", (Y,), {}, np.log(softmax(Y))),
    ("cumsum", ([1, 2, 3],), {"exclusive": True, "reverse": True}, [5, 3, 0]),
    ("sort", ([1, 3, 2],), {"descending": True}, [3, 2, 1]),
    ("topk", ([5, 1, 3], 2), {"largest": False}, ([1, 3], [1, 2])),
    ("unique_values", ([3, 1, 3],), {"sorted": False}, [3, 1]),
    ("gather", (X, K, 0), {}, np.take_along_axis(X, K, 0)),
    ("gather_nd", (X, K[:, :1], 1), {}, X[[0, 1, 2], K[:, 0]]),
    ("scatter", ([1, 1], [1, 1], [2, 3], 0, "prod"), {}, [1, 6]),
    ("scatter_nd", ([1, 1], [[0], [0]], 2, "sum"), {}, [5, 1]),
    ("put_along_axis", (X, K[:1], 7, 0), {}, changed(lambda x: np.put_along_axis(x, K[:1], 7, 0))),
    ("masked_select", (X, K > 0), {}, X[K > 0]),
    ("masked_fill", (X, K > 0, Y), {}, np.where(K > 0, Y, X)),
    ("masked_assign", (X, K > 0, Y[K > 0]), {}, np.where(K > 0, Y, X)),
    ("dot_general", (X, Y, (1, 1), (0, 0)), {"alpha": 2}, 2 * (X * Y).sum(1)),
    ("eigvals", (np.diag([3.0, 2.0]),), {}, [3.0 + 0j, 2.0]),
    ("eig", (np.diag([3.0, 2.0]),), {}, ([3.0 + 0j, 2.0], np.eye(2, dtype=complex))),
    ("lstsq", ([[2.0], [0.0]], [4.0, 3.0]), {}, ([2.0], [9.0], 1, [2.0])),
    ("lu", (np.diag([3.0, 2.0]),), {}, (np.eye(2), np.eye(2), np.diag([3.0, 2.0]))),
    ("expm", (np.diag([1.0, 0.0]),), {}, np.diag([np.e, 1])),
    ("solve_triangular", (S, X), {"upper": True}, np.linalg.solve(np.triu(S), X)),
    ("cholesky_solve", (np.linalg.cholesky(S), X), {}, np.linalg.solve(S, X)),
    ("solve_ex", (S, X), {}, (np.linalg.solve(S, X), np.int32(0))),
    ("inv_ex", (S,), {}, (np.linalg.inv(S), np.int32(0))),
    ("cholesky_ex", (S,), {}, (np.linalg.cholesky(S), np.int32(0))),
    ("svd", (np.diag([3.0, 2.0]),), {}, (np.eye(2), [3.0, 2.0], np.eye(2))),
    ("eigh", ([[2.0, 0.0], [9.0, 3.0]],), {"upper": True}, ([2.0, 3.0], np.eye(2))),
    ("layer_norm", (Y, 0), {"weight": X, "bias": Y, "epsilon": 0.5}, normalised(Y, 0) * X + Y),
    ("rms_norm", (Y[0],), {"epsilon": 0.5}, Y[0] / np.sqrt((Y[0] ** 2).mean() + 0.5)),
    ("group_norm", (IMAGE, 2), {"bias": W, "epsilon": 0.5}, normalised(IMAGE, (2, 3)) + W[C]),
    ("batch_norm", (IMAGE, W, W * W), {"weight": W, "epsilon": 0}, IMAGE - W[C]),
    (
        "conv",
        (IMAGE, np.ones((2, 1, 2, 2)), W),
        {"stride": 2, "groups": 2},
        WINDOWS.sum((3, 5)) + W[C],
    ),
    ("conv", ([[[1.0, 2, 4]]], [[[1.0, 1]]]), {"padding": (1, 0), "dilation": 2}, [[[2.0, 5]]]),
    (
        "conv_transpose",
        ([[[1.0, 2]]], [[[1.0]]]),
        {"stride": 2, "output_padding": 1},
        [[[1.0, 0, 2, 0]]],
    ),
    ("max_pool", (IMAGE, 2), {}, WINDOWS.max((3, 5))),
    ("average_pool", ([[[2.0, 4]]], 2), {"padding": 1, "count_include_pad": True}, [[[1.0, 2]]]),
    ("resize", (X,), {"scales": [2], "axes": 0}, X.repeat(2, 0)),
    ("resize", (np.ones(10),), {"scales": [np.float32(0.7)]}, np.ones(7)),
    ("resize", (np.ones(100),), {"scales": [0.29]}, np.ones(29)),
    ("resize", ([0.0, 2], 3), {"mode": "linear", "coordinates": "align_corners"}, [0.0, 1, 2]),
    (
        "attention",
        (X[None], Y[None], X[None]),
        {"causal": True, "scale": 2},
        [softmax(np.where(np.tri(3), 2 * X @ Y.T, -np.inf)) @ X],
    ),
]


def assert_close(actual, expected):
    if isinstance(actual, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair)
    else:
        np.testing.assert_allclose(
            np.asarray(actual), np.asarray(expected), atol=1e-12, strict=True
        )


@pytest.mark.parametrize(("name", "arguments", "keywords"), LIKE_NUMPY)
def test_as_in_numpy(name, arguments, keywords):
    homes = [np.fft, np, np.linalg, np.lib.stride_tricks]
    theirs = next(getattr(home, name) for home in homes if hasattr(home, name))
    ours = tenon.fft.fft if name == "fft" else getattr(tenon, name)
    assert_close(ours(*arguments, **keywords), theirs(*arguments, **keywords))


@pytest.mark.parametrize(("name", "arguments", "keywords", "expected"), OWN)
def test_beyond_numpy(name, arguments, keywords, expected):
    assert_close(getattr(tenon, name)(*arguments, **keywords), expected)


def test_every_listed_function_is_there_and_is_tested():
    listed = (ROOT / "docs/numpy.md").read_text().split("## The same name")[1].split("##")[0]
    tested = {case[0] for case in LIKE_NUMPY + OWN}
    tested |= {
        "empty",
        "finfo",
        "iinfo",
        "result_type",
        "quantize",
        "dequantize",
        "quantized_matmul",
    }
    assert set(re.findall(r"`([a-z]\w+)`", listed)) - tested == set()


def test_empty():
    assert tenon.empty_like(tenon.empty((2, 3), "i8")).numpy().dtype == np.int8


def test_outputs():
    array = np.ones((4, 3))
    tenon.add(X, Y, out=array.T)
    tenon.mul(X, Y, out=tenon.accumulate_into(array.T))
    assert_close(array.T, X + Y + X * Y)
    with pytest.raises(TypeError, match="to write into, not list"):
        tenon.exp([1.0], out=[0.0])
    with pytest.raises(TypeError, match="to write into"):
        tenon.accumulate_into(None)


def test_quantized_tensors():
    weights = RANDOM.uniform(-1, 1, (64, 3)).astype(np.float32)
    small = tenon.quantize(weights, tenon.i4, axis=0, block_size=32)
    assert (small.codes.dtype, small.scales.shape, small.zero_points) == (tenon.i4, (2, 3), None)
    restored = tenon.dequantize(
        tenon.QuantizedTensor(small.codes, small.scales, axis=0, block_size=32)
    )
    np.testing.assert_allclose(restored, weights, atol=0.15)
    product = tenon.quantized_matmul(tenon.ones((1, 64)), small)
    np.testing.assert_allclose(product[0], tenon.sum(restored, 0), atol=1e-5)


def test_a_generator():
    generator = tenon.Generator(7)
    assert sorted(generator.permutation(5).tolist()) == [0, 1, 2, 3, 4]
    twin = pickle.loads(pickle.dumps(generator))
    drawn = generator.normal(1000, mean=5, stddev=0.1).numpy()
    assert drawn.tolist() == twin.normal(1000, mean=5, stddev=0.1).tolist()
    assert (round(drawn.mean()), round(float(drawn.std()), 1)) == (5, 0.1)
    assert set(generator.integers(1, 3, 100, endpoint=True).tolist()) == {1, 2, 3}
    assert set(generator.uniform(100, low=2, high=3).astype(int).tolist()) == {2}
    assert generator.bernoulli([0.0, 1.0], 2).tolist() == [False, True]


def test_errors_name_the_cause():
    with pytest.raises(tenon.InvalidArgument, match=r"inner sizes differ: \[3, 4\] x \[3, 4\]"):
        tenon.matmul(X, Y)
    with pytest.raises(tenon.Unsupported, match="c128"):
        tenon.maximum(X * 1j, 1)
    with pytest.raises(ValueError, match="did you mean reflect"):
        tenon.pad(X, 1, "relfect")
    with pytest.raises(TypeError, match="float"):
        tenon.sum(X, 0.5)
    with pytest.raises(MemoryError):
        tenon.zeros(2**50)


@pytest.mark.parametrize("order", [None, "fro", "nuc", 1, 2, -np.inf])
def test_norm_takes_the_orders_of_numpy(order):
    x = np.random.default_rng(0).normal(size=(3, 4, 5))
    for arguments in [(x[0], order), (x, order, (-1, 0)), (x, order, (0, 2), True)]:
        actual = tenon.norm(*arguments).numpy()
        np.testing.assert_allclose(actual, np.linalg.norm(*arguments), rtol=1e-13, strict=True)
