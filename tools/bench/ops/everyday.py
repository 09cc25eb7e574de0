"""The functions of statistics and signals: their operands, and how each peer spells them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ops.operands import Array, Maker

# It takes the peer's module and the operands.
Spelling = Callable[..., Any]
Operands = Callable[[Maker], list[Array]]


@dataclass(frozen=True)
class Everyday:
    family: str
    operands: Operands
    # None if the peer lacks it.
    numpy: Spelling | None
    torch: Spelling | None
    dtypes: tuple[str, ...] = ("f32", "f64")


def matrix(make: Maker) -> list[Array]:
    return [make.plain()]


def matrices(count: int) -> Operands:
    return lambda make: [make.plain() for _ in range(count)]


def vector(make: Maker) -> list[Array]:
    return [make.dense(make.count)]


def with_nans(make: Maker) -> list[Array]:
    x = make.plain()
    return [np.where(x < 0.3, np.nan, x)]


def with_points(make: Maker) -> list[Array]:
    return [make.dense(make.count), np.sort(make.dense(100)), make.dense(100)]


def with_taps(make: Maker) -> list[Array]:
    return [make.dense(make.count // 4), make.dense(64)]


def small_integers(make: Maker) -> list[Array]:
    return [make.dense(make.count // 4) % 1000, make.dense(200) % 1000]


def points(depth: int) -> Operands:
    return lambda make: [make.dense(2048 if make.is_far else 256, depth) for _ in range(2)]


def observations(make: Maker) -> list[Array]:
    return [make.dense(*((512, 8192) if make.is_far else (32, 1024)))]


def layer(make: Maker) -> list[Array]:
    side = 1024 if make.is_far else 128
    return [make.dense(side // 2, side), make.dense(side, side), make.dense(side)]


def quarter(make: Maker) -> list[Array]:
    return [make.dense(make.count // 4)]


def alike(family: str, name: str, operands: Operands, *arguments: Any) -> Everyday:
    def call(xp: Any, *x: Any) -> Any:
        return getattr(xp, name)(*x, *arguments)

    return Everyday(family, operands, call, call)


def numpy_only(family: str, name: str, operands: Operands, *arguments: Any) -> Everyday:
    return Everyday(family, operands, alike(family, name, operands, *arguments).numpy, None)


def torch_only(name: str, operands: Operands, family: str = "more math") -> Everyday:
    return Everyday(family, operands, None, alike(family, name, operands).torch)


def window(name: str, torch_name: str, *beta: float) -> Everyday:
    return Everyday(
        "signals",
        quarter,
        lambda xp, x: getattr(xp, name)(len(x), *beta),
        lambda xp, x: getattr(xp, torch_name)(len(x), False, *beta, dtype=x.dtype),
        ("f64",),
    )


def torch_filter(xp: Any, x: Any, taps: Any) -> Any:
    return xp.conv1d(x[None], taps[None, None])[0]


def bincount(xp: Any, x: Any, _: Any) -> Any:
    return xp.bincount(x)


def hfft(xp: Any, x: Any) -> Any:
    return xp.fft.hfft(x, 256)


def unravel(xp: Any, x: Any, _: Any) -> Any:
    return xp.unravel_index(x, (10, 10, 10))[1]


def numpy_complex(xp: Any, real: Array, imag: Array) -> Array:
    result = np.empty(real.shape, np.result_type(real, 1j))
    result.real, result.imag = real, imag
    return result


MATH, STATISTICS, SIGNALS, SETS = "more math", "statistics", "signals", "sets and indices"
INDICES = ("i64",)
EVERYDAY = {
    **{name: alike(MATH, name, matrix) for name in ["exp2", "sinc"]},
    **{name: torch_only(name, matrix) for name in ["erfc", "lgamma"]},
    "erfinv": torch_only("erfinv", lambda make: [make.plain() / 4.001]),
    "cbrt": numpy_only(MATH, "cbrt", matrix),
    "fma": Everyday(
        MATH, matrices(3), lambda _, a, b, c: a * b + c, lambda xp, a, b, c: xp.addcmul(c, a, b)
    ),
    "round": Everyday(MATH, matrix, lambda _, x: x.round(2), lambda _, x: x.round(decimals=2)),
    "complex": Everyday(MATH, matrices(2), numpy_complex, lambda xp, *x: xp.complex(*x)),
    **{name: alike(MATH, name, matrices(2)) for name in ["fmax", "fmin"]},
    "nan_to_num": alike(MATH, "nan_to_num", with_nans),
    "median": Everyday(
        STATISTICS, matrix, lambda xp, x: xp.median(x, 1), lambda xp, x: xp.quantile(x, 0.5, 1)
    ),
    "quantile": alike(STATISTICS, "quantile", quarter, 0.9),
    "nanquantile": alike(STATISTICS, "nanquantile", with_nans, 0.9, 1),
    "partition": Everyday(STATISTICS, matrix, lambda xp, x: xp.partition(x, 99)[:, 99], None),
    "histogram": Everyday(
        STATISTICS, vector, lambda xp, x: xp.histogram(x, 100)[0], lambda xp, x: xp.histc(x, 100)
    ),
    "bincount": Everyday(STATISTICS, small_integers, bincount, bincount, INDICES),
    "digitize": Everyday(
        STATISTICS,
        with_points,
        lambda xp, x, edges, _: xp.digitize(x, edges),
        lambda xp, x, edges, _: xp.bucketize(x, edges, right=True),
    ),
    "average": Everyday(
        STATISTICS,
        matrices(2),
        lambda xp, x, weights: xp.average(x, 1, weights),
        lambda _, x, weights: (x * weights).sum(1) / weights.sum(1),
    ),
    **{name: alike(STATISTICS, name, observations) for name in ["cov", "corrcoef"]},
    "cdist": torch_only("cdist", points(32), STATISTICS),
    **{name: alike(STATISTICS, name, with_nans, 1) for name in ["nansum", "nanmean"]},
    **{
        name: numpy_only(STATISTICS, name, with_nans, 1)
        for name in ["nanmax", "nanargmax", "nanvar"]
    },
    **{name: alike(SIGNALS, name, matrix) for name in ["diff", "trapezoid"]},
    "gradient": Everyday(
        SIGNALS, vector, lambda xp, x: xp.gradient(x), lambda xp, x: xp.gradient(x)[0]
    ),
    "unwrap": numpy_only(SIGNALS, "unwrap", matrix),
    "interp": numpy_only(SIGNALS, "interp", with_points),
    "correlate": Everyday(SIGNALS, with_taps, lambda xp, *x: xp.correlate(*x), torch_filter),
    "convolve": numpy_only(SIGNALS, "convolve", with_taps),
    "hanning": window("hanning", "hann_window"),
    "hamming": window("hamming", "hamming_window"),
    "blackman": window("blackman", "blackman_window"),
    "bartlett": window("bartlett", "bartlett_window"),
    "kaiser": window("kaiser", "kaiser_window", 8.0),
    "stft": Everyday(
        SIGNALS,
        lambda make: [*quarter(make), make.dense(512)],
        None,
        lambda xp, x, taper: xp.stft(x, 512, window=taper, return_complex=True).contiguous(),
    ),
    "hfft": Everyday(SIGNALS, matrix, hfft, hfft, ("c64", "c128")),
    "ihfft": Everyday(
        SIGNALS, matrix, lambda xp, x: xp.fft.ihfft(x), lambda xp, x: xp.fft.ihfft(x).resolve_conj()
    ),
    "logspace": Everyday(
        MATH,
        quarter,
        lambda xp, x: xp.logspace(0, 3, len(x)),
        lambda xp, x: xp.logspace(0, 3, len(x), dtype=x.dtype),
        ("f64",),
    ),
    "isin": Everyday(SETS, small_integers, lambda xp, *x: xp.isin(*x), None, INDICES),
    "lexsort": Everyday(
        SETS, lambda make: [*quarter(make), *quarter(make)], lambda xp, *x: xp.lexsort(x), None
    ),
    "unique": Everyday(SETS, quarter, lambda xp, x: xp.unique(x), None, ("c64", "c128")),
    "array_equal": Everyday(
        SETS,
        lambda make: [x := make.plain(), x.copy()],
        lambda xp, *x: xp.array_equal(*x),
        lambda xp, *x: xp.tensor(xp.equal(*x)),
    ),
    "unravel_index": Everyday(
        SETS,
        small_integers,
        unravel,
        unravel,
        INDICES,
    ),
    "linear": Everyday(
        "matmul",
        layer,
        lambda _, x, weight, bias: x @ weight.T + bias,
        lambda xp, *x: xp.nn.functional.linear(*x),
    ),
    "choice": Everyday(
        "random",
        with_points,
        lambda xp, x, _, p: xp.random.default_rng(1).choice(100, len(x), p=p / p.sum()),
        lambda xp, x, _, p: xp.multinomial(p, len(x), True),
        ("f64",),
    ),
    "permutation": Everyday(
        "random",
        quarter,
        lambda xp, x: xp.random.default_rng(1).permutation(x),
        lambda xp, x: x[xp.randperm(len(x))],
    ),
}
