"""Long formulas, for the compilers. formulas.cpp and eigen.cpp have the same ones."""

from collections.abc import Callable

from ops.operands import Array

from programs.workload import Library, Noise, Value, Workload

Evaluate = Callable[..., Value]
F32 = "float32"


def polynomial(xp: Library, x: Value) -> Value:
    return ((((((0.1 * x + 0.2) * x - 0.3) * x + 0.4) * x - 0.5) * x + 0.6) * x - 0.7) * x + 0.8


def black_scholes(xp: Library, spot: Value, strike: Value, years: Value) -> Value:
    spread = 0.3 * xp.sqrt(years)
    upper = (xp.log(spot / strike) + 0.065 * years) / spread
    above = 0.5 + 0.5 * xp.erf(upper * 0.7071067811865476)
    below = 0.5 + 0.5 * xp.erf((upper - spread) * 0.7071067811865476)
    return spot * above - strike * xp.exp(-0.02 * years) * below


def options(noise: Noise, side: int) -> list[Array]:
    return [noise.uniform(low, high, side, side) for low, high in [(10, 50), (10, 50), (1, 2)]]


def haversine(xp: Library, north: Value, east: Value) -> Value:
    chord = xp.sin((north - 0.7) / 2) ** 2 + 0.76 * xp.cos(north) * xp.sin((east - 0.2) / 2) ** 2
    return 12742 * xp.arcsin(xp.sqrt(chord))


def stencil(xp: Library, u: Value) -> Value:
    around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
    return u[1:-1, 1:-1] + 0.2 * (around - 4 * u[1:-1, 1:-1])


def stencil_by_numexpr(evaluate: Evaluate, u: Value) -> Value:
    parts = {"n": u[2:, 1:-1], "s": u[:-2, 1:-1], "e": u[1:-1, 2:], "w": u[1:-1, :-2]}
    return evaluate("c + 0.2 * (n + s + e + w - 4 * c)", parts | {"c": u[1:-1, 1:-1]})


def density(xp: Library, x: Value, centres: Value) -> Value:
    return xp.sum(xp.exp(-(x - centres) * (x - centres)), axis=-1)


def gelu(xp: Library, x: Value, bias: Value) -> Value:
    y = x + bias
    return 0.5 * y * (1 + xp.tanh(0.7978845608 * (y + 0.044715 * y * y * y)))


def adam(xp: Library, weights: Value, gradient: Value, mean: Value, square: Value) -> Value:
    mean = 0.9 * mean + 0.1 * gradient
    square = 0.999 * square + 0.001 * gradient * gradient
    return weights - 0.01 * mean / (xp.sqrt(square) + 1e-8), mean, square


def adam_by_numexpr(evaluate: Evaluate, w: Value, g: Value, m: Value, v: Value) -> Value:
    m = evaluate("0.9 * m + 0.1 * g", {"m": m, "g": g})
    v = evaluate("0.999 * v + 0.001 * g * g", {"v": v, "g": g})
    return evaluate("w - 0.01 * m / (sqrt(v) + 1e-8)", {"w": w, "m": m, "v": v}), m, v


def julia(xp: Library, z: Value, c: Value) -> Value:
    for _ in range(3):
        z = z * z + c
    return z


def blend(xp: Library, front: Value, back: Value, cover: Value) -> Value:
    mixed = (front * cover + back * (1 - cover)) / 255
    return xp.where(mixed > 0.5, 1 - 2 * (1 - mixed) * (1 - mixed), 2 * mixed * mixed)


def text(formula: str, *names: str) -> Callable[..., Value]:
    return lambda evaluate, *operands: evaluate(formula, dict(zip(names, operands, strict=True)))


def complexes(noise: Noise, side: int) -> Array:
    return noise.uniform(-0.7, 0.7, side, 2 * side).view("complex128")


MIXED = "((f * c + b * (1 - c)) / 255)"
FORMULAS = [
    Workload(
        polynomial,
        lambda n, side: [n.normal(side, side)],
        text("((((((0.1*x + 0.2)*x - 0.3)*x + 0.4)*x - 0.5)*x + 0.6)*x - 0.7)*x + 0.8", "x"),
    ),
    Workload(black_scholes, options),
    Workload(
        haversine,
        lambda n, side: [n.uniform(-1, 1, side, side) for _ in range(2)],
        text(
            "12742 * arcsin(sqrt(sin((n - 0.7)/2)**2 + 0.76*cos(n)*sin((e - 0.2)/2)**2))", "n", "e"
        ),
    ),
    Workload(stencil, lambda n, side: [n.normal(side, side)], stencil_by_numexpr),
    Workload(
        density,
        lambda n, side: [n.normal(side, side, dtype=F32), n.normal(side, dtype=F32)],
        text("sum(exp(-(x - c) * (x - c)), axis=1)", "x", "c"),
    ),
    Workload(
        gelu,
        lambda n, side: [n.normal(side, side, dtype=F32), n.normal(side, dtype=F32)],
        text(
            "0.5 * (x + b) * (1 + tanh(0.7978845608 * ((x + b) + 0.044715 * (x + b)**3)))", "x", "b"
        ),
    ),
    Workload(
        adam,
        lambda n, side: [n.uniform(0.1, 1, side, side, dtype=F32) for _ in range(4)],
        adam_by_numexpr,
    ),
    Workload(
        julia,
        lambda n, side: [complexes(n, side), complexes(n, side)],
        text("((z*z + c)**2 + c)**2 + c", "z", "c"),
    ),
    Workload(
        blend,
        lambda n, side: [
            *(n.uniform(0, 256, side, side, dtype="uint8") for _ in range(2)),
            n.uniform(0, 1, side, side, dtype=F32),
        ],
        text(f"where({MIXED} > 0.5, 1 - 2 * (1 - {MIXED})**2, 2 * {MIXED}**2)", "f", "b", "c"),
    ),
]
