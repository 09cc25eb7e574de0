"""The rows of the benchmark: each operation, with its dtypes, layouts and operands."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ops.everyday import EVERYDAY
from ops.operands import BYTES, FAR, NEAR, STORED, Array, Maker, itemsize

FLOATS = ("f16", "bf16", "f32", "f64")
WIDE = ("f32", "f64")
INTEGERS = ("i8", "i32", "i64")
COMPLEXES = ("c64", "c128")
INEXACT = (*FLOATS, *COMPLEXES)
ORDERED = (*FLOATS, *INTEGERS, "bool")
NUMBERS = (*FLOATS, *INTEGERS, *COMPLEXES)
ALL = tuple(STORED)

PLAIN = ("contiguous",)
OF_PAIRS = ("contiguous", "broadcast", "transposed", "stepped", "short")
OF_MAPS = ("contiguous", "transposed", "stepped", "short, with gaps")
OF_ROWS = ("contiguous", "transposed", "stepped", "short")
DECOMPOSITION = "decomposition"
Shapes = list[tuple[int, ...]]
AXES = {"inner": 1, "outer": 0, "all": None}


def one(make: Maker) -> list[Array]:
    return [make.laid_out()]


def two(make: Maker) -> list[Array]:
    return [make.plain(), make.partner()]


@dataclass(frozen=True)
class Operation:
    family: str
    # Each engine has a function of this name.
    function: str
    dtypes: tuple[str, ...]
    layouts: tuple[str, ...] = PLAIN
    operands: Callable[[Maker], list[Array]] = one
    # What tells it from other uses of the function.
    variant: str = ""
    axis: int | None = None
    # The dtype to convert to, or the subscripts of einsum.
    text: str = ""
    # The least size of an element of the largest operand or result.
    widest: int = 1
    # Whether it reads each operand once, and has too little arithmetic for that to be the limit.
    streams: bool = False
    sizes: tuple[str, ...] = (NEAR, FAR)

    @property
    def name(self) -> str:
        return f"{self.function}, {self.variant}" if self.variant else self.function

    def make(self, dtype: str, layout: str, size: str) -> list[Array]:
        widest = max(itemsize(dtype), self.widest)
        if self.function == "cumsum" and dtype not in INEXACT:
            widest = itemsize("i64")
        return self.operands(Maker(dtype, layout, size, BYTES[size] // widest))


def along(operation: Operation, *names: str) -> list[Operation]:
    return [replace(operation, variant=name, axis=AXES[name]) for name in names]


def elementwise() -> Iterator[Operation]:
    pairwise = partial(Operation, operands=two, streams=True)
    yield pairwise("arithmetic", "add", ALL, OF_PAIRS)
    yield pairwise(
        "arithmetic", "multiply", ALL, (*PLAIN, "broadcast column", "short, by a column")
    )
    yield pairwise("arithmetic", "divide", INEXACT, streams=False)
    yield pairwise("arithmetic", "floor_divide", INTEGERS, streams=False)
    yield pairwise("comparison", "less", ORDERED, OF_PAIRS)
    yield pairwise("comparison", "equal", COMPLEXES, OF_PAIRS)
    yield pairwise("select", "where", ALL, OF_PAIRS, operands=lambda m: [m.other("bool"), *two(m)])
    yield Operation("math", "exp", INEXACT, OF_MAPS)
    for function in ["log", "sin", "tanh", "sqrt"]:
        yield Operation("math", function, INEXACT)
    others = "expm1 log1p log2 log10 rsqrt reciprocal erf cos tan atan sinh cosh asinh"
    for function in others.split():
        yield Operation("more math", function, WIDE, sizes=(NEAR,))
    for function in ["asin", "acos", "atanh"]:
        yield Operation(
            "more math", function, WIDE, PLAIN, lambda m: [m.plain() / 5], sizes=(NEAR,)
        )
    yield Operation("more math", "acosh", WIDE, PLAIN, lambda m: [m.plain() + 1], sizes=(NEAR,))
    for function in ["pow", "atan2", "hypot", "logaddexp"]:
        yield Operation("more math", function, WIDE, PLAIN, two, sizes=(NEAR,))


def conversions() -> Iterator[Operation]:
    convert = partial(Operation, "conversion", "convert", streams=True)
    others = tuple(dtype for dtype in ORDERED if dtype != "f32")
    yield convert(others, OF_MAPS, variant="to f32", text="f32", widest=4)
    yield convert(("c64",), OF_MAPS, variant="to c128", text="c128", widest=16)
    yield convert(("c128",), OF_MAPS, variant="to c64", text="c64")
    for target in [*others, "c64"]:
        layouts = OF_MAPS if target == "f16" else PLAIN
        yield convert(
            ("f32",), layouts, variant=f"to {target}", text=target, widest=itemsize(target)
        )


def reductions() -> Iterator[Operation]:
    yield from along(Operation("reduction", "sum", ALL, OF_ROWS, streams=True), *AXES)
    yield from along(Operation("reduction", "max", ORDERED, streams=True), *AXES)
    yield from along(Operation("argmax", "argmax", ORDERED, OF_ROWS, streams=True), *AXES)
    yield from along(Operation("cumulative sum", "cumsum", ALL, OF_ROWS), "inner", "outer")
    yield from along(Operation("softmax", "softmax", FLOATS, OF_ROWS), "inner", "outer")


def halves(make: Maker) -> list[Array]:
    make.count //= 2
    return [make.plain(), make.laid_out()]


def with_list(axis: int, make: Maker) -> list[Array]:
    return [make.laid_out(), make.indices(make.shape[axis], make.shape[axis])]


def with_index_matrix(make: Maker) -> list[Array]:
    return [make.laid_out(), make.indices(make.shape[1], *make.shape)]


def movement() -> Iterator[Operation]:
    yield Operation("copy", "copy", ALL, (*OF_MAPS, "short, transposed"), transposed, streams=True)
    layouts = ("contiguous", "transposed", "short")
    concat = Operation("concat", "concat", ALL, layouts, halves, streams=True)
    yield from along(concat, "inner")
    yield from along(replace(concat, layouts=PLAIN), "outer")
    take = partial(Operation, "gather", "take", ALL)
    yield take(("contiguous", "short"), partial(with_list, 0), "rows", axis=0, widest=4)
    yield take(PLAIN, partial(with_list, 1), "columns", axis=1)
    yield Operation("gather", "take_along_axis", ALL, PLAIN, with_index_matrix, axis=1, widest=8)


def transposed(make: Maker) -> list[Array]:
    return [make.plain().T] if make.layout == "short, transposed" else one(make)


def sorting() -> Iterator[Operation]:
    yield Operation("sort", "sort", ORDERED, ("contiguous", "transposed", "short"), axis=1)
    yield Operation("sort", "sort", ORDERED, PLAIN, lambda m: [m.dense(m.count)], "one row", 0)
    yield Operation("sort", "argsort", ORDERED, axis=1, widest=8)
    yield Operation("top-k", "topk", ORDERED, ("contiguous", "transposed"), axis=1)


def square(near: int, far: int, make: Maker) -> list[Array]:
    side = far if make.is_far else near
    right = make.dense(side, side)
    return [make.dense(side, side), right.T if make.layout == "transposed" else right]


def skinny(rows: int, make: Maker) -> list[Array]:
    return [make.dense(rows, make.shape[0]), make.laid_out()]


def batches(side: int, make: Maker) -> list[Array]:
    # A product in i32 takes four times the room of its bytes.
    count = make.count // side**2 // (4 if make.dtype == "i8" else 1)
    return [make.dense(count, side, side) for _ in range(2)]


def permuted(make: Maker) -> list[Array]:
    side = 10 if make.is_far else 5
    return [make.dense(*[side] * 6), make.dense(*[side] * 6)]


def heads(make: Maker) -> list[Array]:
    return [make.dense(*((8, 512, 8, 64) if make.is_far else (1, 64, 4, 32))) for _ in range(2)]


def products() -> Iterator[Operation]:
    matmul = partial(Operation, "matmul", "matmul", NUMBERS)
    both = ("contiguous", "transposed")
    yield matmul(PLAIN, partial(square, 32, 32), "small", sizes=(NEAR,))
    yield matmul(both, partial(skinny, 1), "one row")
    yield matmul(PLAIN, partial(skinny, 8), "8 rows")
    yield matmul(PLAIN, partial(batches, 16), "batched")
    yield matmul(both, partial(square, 128, 1024), "square")
    einsum = partial(Operation, "einsum", "einsum", INEXACT, PLAIN)
    yield einsum(permuted, "permuted", text="adbecf,gfhdie->ibgcha")
    yield einsum(heads, "attention", text="bqhd,bkhd->bhqk")


def signals(length: int, make: Maker) -> list[Array]:
    return [make.dense(make.count // length, length)]


def fourier() -> Iterator[Operation]:
    fft = partial(Operation, "FFT", "fft", COMPLEXES)
    yield from along(fft(), "inner", "outer")
    yield fft(PLAIN, partial(signals, 1000), "of 1000", axis=1)
    yield fft(PLAIN, lambda m: [m.dense(m.count)], "one row", axis=0)
    yield Operation("FFT", "rfft", ("f32", "f64"), axis=1)


def system(function: str, shape: tuple[int, ...], make: Maker) -> list[Array]:
    random = np.random.default_rng(9)
    x = random.normal(size=(*shape, 2)) @ ([1, 1j] if make.dtype in COMPLEXES else [1, 0])
    if function in ["cholesky", "eigh"]:
        x = x + x.conj().mT
    if function in ["cholesky", "inv", "solve"]:
        # Well conditioned, so that f32 results agree. Elimination must still exchange rows.
        x += 6 * math.sqrt(shape[-1] + 4) * np.roll(np.eye(shape[-1]), function != "cholesky", 0)
    right = [random.normal(size=(*shape[:-1], 1))] if function in ["solve", "lstsq"] else []
    return [array.astype(STORED[make.dtype]) for array in [x, *right]]


def decompositions() -> Iterator[Operation]:
    batches: Shapes = [(20000, 3, 3), (2000, 8, 8), (200, 32, 32)]
    squares: Shapes = [(128, 128), (512, 512), (2000, 2000)]
    tall: Shapes = [(20000, 32), (4000, 500)]
    shapes = dict.fromkeys(["inv", "solve", "slogdet", "cholesky", "eigh"], batches + squares)
    shapes |= dict.fromkeys(["qr", "svd"], batches + squares + tall)
    shapes |= {"svdvals": squares[:2] + tall, "lstsq": tall, "eig": batches[1:] + squares[:2]}
    for function, own in shapes.items():
        for shape in own:
            is_large = min(shape[-2:]) > 200
            yield Operation(
                DECOMPOSITION,
                function,
                ("f64",) if shape == squares[-1] else ("f32", "f64", "c128"),
                operands=partial(system, function, shape),
                variant="x".join(map(str, shape)),
                sizes=(FAR if is_large else NEAR,),
            )


def random_numbers() -> Iterator[Operation]:
    """Their operand gives only the shape and the dtype."""
    yield Operation("random", "uniform", FLOATS)
    yield Operation("random", "normal", INEXACT)
    yield Operation("random", "integers", INTEGERS)
    yield Operation("random", "bernoulli", ("bool",))


def everyday() -> Iterator[Operation]:
    """Beyond the cache, only the widest dtype is timed."""
    for name, each in EVERYDAY.items():
        yield Operation(each.family, name, each.dtypes, PLAIN, each.operands, sizes=(NEAR,))
        yield Operation(each.family, name, each.dtypes[-1:], PLAIN, each.operands, sizes=(FAR,))


GROUPS = [
    elementwise,
    conversions,
    reductions,
    movement,
    sorting,
    products,
    fourier,
    decompositions,
    random_numbers,
    everyday,
]
OPERATIONS = [operation for group in GROUPS for operation in group()]


def arithmetic_of(operation: Operation, dtype: str, operands: list[Array]) -> float:
    """The real multiplications and additions of a matrix product, and 0 for other operations."""
    if operation.function != "matmul":
        return 0
    left, right = operands
    return (8 if dtype in COMPLEXES else 2) * math.prod(left.shape) * int(right.shape[-1])
