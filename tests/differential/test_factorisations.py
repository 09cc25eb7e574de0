"""Residuals and orthogonality on every path: in lanes, by leaves and blocks, and in place."""

import numpy as np
import pytest
import tenon

pytestmark = pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])

# One matrix takes the lanes up to a side of 4, four up to 16, and sixteen for some up to 32.
SQUARES = [
    (3, 3),
    (37, 1, 1),
    (37, 2, 2),
    (150, 3, 3),
    (21, 7, 7),
    (5, 16, 16),
    (2, 17, 17),
    (17, 32, 32),
    (70, 70),
]
RECTANGLES = [
    *SQUARES,
    (19, 5, 3),
    (19, 3, 5),
    (9, 16, 2),
    (18, 29, 20),
    (101, 37),
    (37, 101),
    (40, 31),
]
KINDS = ["random", "ill-conditioned", "graded", "huge", "tiny"]


def draw(random, dtype, shape, kind="random"):
    x = random.normal(size=shape) + (1j * random.normal(size=shape) if "complex" in dtype else 0)
    limits = np.finfo(dtype)
    if kind == "ill-conditioned":
        u, values, vh = np.linalg.svd(x, full_matrices=False)
        x = u * np.geomspace(1, 100 * limits.eps, values.shape[-1]) @ vh
    if kind == "graded":
        x *= np.geomspace(1, 1e-6, shape[-2])[:, None] * np.geomspace(1e-5, 1, shape[-1])
    if kind == "deficient" and x.size:
        x[..., -1] = x[..., 0] * (shape[-1] > 1)
        x[..., 0, :] = 0
    scale = {"huge": float(limits.max) ** 0.75, "tiny": float(limits.tiny) ** 0.75}.get(kind, 1)
    return (x * scale).astype(dtype)


def cases(random, dtype, shapes, kinds=KINDS):
    """Matrices in f64, and what to call on them: plainly, and on workspace of either order."""
    for shape in shapes:
        for kind in kinds:
            x = draw(random, dtype, shape, kind)
            yield x, lambda function, x, *more, **options: function(x, *more, **options)
        yield x, in_place
        yield (
            x,
            lambda function, x, *more, **options: in_place(
                function, x.mT.copy().mT, *more, **options
            ),
        )


def in_place(function, x, *more, **options):
    with tenon.CopyGuard() as counter:
        results = function(x.copy("K"), *more, overwrite=True, **options)
    assert counter.copies == 0
    return results


def wide(*tensors):
    return [np.asarray(x).astype(np.clongdouble) for x in tensors]


def adjoint(x):
    return np.conj(x).mT


def largest(x):
    return np.abs(x).max((-2, -1), keepdims=True, initial=0)


def check_close(found, expected, dtype, scale=None):
    scale = largest(expected) if scale is None else scale
    assert found.shape == expected.shape
    assert np.all(
        np.abs(found - expected) <= (20 + max(found.shape[-2:])) * np.finfo(dtype).eps * scale
    )


def check_orthonormal(columns, dtype):
    gram = adjoint(columns) @ columns
    check_close(gram, np.broadcast_to(np.eye(gram.shape[-1]), gram.shape), dtype)


def check_solution(a, x, b, dtype):
    a, x, b = wide(a, x, b)
    check_close(
        a @ x, np.broadcast_to(b, x.shape), dtype, largest(a) * np.abs(x).sum(-2, keepdims=True)
    )


def test_systems(random, dtype):
    for a, call in cases(random, dtype, SQUARES):
        check_solution(a, call(tenon.inv, a), np.eye(a.shape[-1]), dtype)
        for width in (1, 5, 20):
            b = draw(random, dtype, (*a.shape[:-1], width))
            check_solution(a, call(tenon.solve, a, b), b, dtype)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("unit", [False, True])
def test_triangular_systems(random, dtype, upper, unit):
    for x, call in cases(random, dtype, SQUARES, ["random"]):
        side = x.shape[-1]
        x = x / np.float32(side) + np.eye(side, dtype=dtype) * 2
        triangle = (np.triu if upper else np.tril)(x)
        triangle = np.where(np.eye(side) * unit, 1, triangle)
        for width in (1, 2, 9):
            b = draw(random, dtype, (*x.shape[:-1], width))
            given = np.where(triangle == 0, np.nan, x)
            solution = call(tenon.solve_triangular, given, b, upper=upper, unit_diagonal=unit)
            check_solution(triangle, solution, b, dtype)


def test_a_matrix_that_broadcasts(random, dtype):
    a, b = draw(random, dtype, (2, 1, 30, 30)), draw(random, dtype, (4, 1, 3, 30, 2))
    solution, info = tenon.solve_ex(a, b)
    check_solution(a, solution, b, dtype)
    np.testing.assert_array_equal(info, np.zeros((4, 2, 3), np.int32), strict=True)


def test_lu(random, dtype):
    for x, call in cases(random, dtype, RECTANGLES, [*KINDS, "deficient"]):
        p, lower, upper = wide(*call(tenon.lu, x))
        assert np.isin(p, (0, 1)).all()
        check_orthonormal(p, dtype)
        np.testing.assert_array_equal(
            np.triu(lower), np.broadcast_to(np.eye(*lower.shape[-2:]), lower.shape)
        )
        assert not np.tril(upper, -1).any()
        assert np.abs(lower).max() < 1.5
        check_close(p @ lower @ upper, x, dtype, largest(upper))


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky(random, dtype, upper):
    for x, call in cases(random, dtype, SQUARES, ["random"]):
        grades = np.geomspace(1e-9, 1e9, x.shape[-1])[:, None]
        definite = ((x @ adjoint(x) + np.eye(x.shape[-1])) * grades * grades.T).astype(dtype)
        given = (np.triu if upper else np.tril)(definite)
        factor = call(tenon.cholesky, np.where(given == 0, np.nan, given), upper=upper)
        (lower,) = wide(adjoint(factor.numpy()) if upper else factor)
        assert not np.triu(lower, 1).any()
        check_close(lower @ adjoint(lower) / grades / grades.T, definite / grades / grades.T, dtype)
        b = draw(random, dtype, (x.shape[-1], 2))
        check_solution(definite, tenon.cholesky_solve(factor, b, upper=upper), b, dtype)


@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr(random, dtype, mode):
    for x, call in cases(random, dtype, RECTANGLES, [*KINDS, "deficient"]):
        q, r = wide(*call(tenon.qr, x, mode))
        check_orthonormal(q, dtype)
        assert not np.tril(r, -1).any()
        check_close(q @ r, x, dtype, largest(r))


@pytest.mark.parametrize("full", [False, True])
def test_svd(random, dtype, full):
    for x, call in cases(random, dtype, [*RECTANGLES, (3, 0)], ["deficient", *KINDS]):
        u, values, vh = wide(*call(tenon.svd, x, full))
        side = min(x.shape[-2:])
        assert (u.shape[-1], vh.shape[-2]) == (x.shape[-2:] if full else (side, side))
        check_orthonormal(u, dtype)
        check_orthonormal(vh.mT, dtype)
        row = values.real[..., None, :]
        assert (np.diff(row) <= 0).all()
        check_close(u[..., :side] * row @ vh[..., :side, :], x, dtype, largest(row))
        check_close(wide(call(tenon.svdvals, x))[0][..., None, :], row, dtype, 4 * largest(row))


@pytest.mark.parametrize("upper", [False, True])
def test_eigh(random, dtype, upper):
    for x, call in cases(random, dtype, SQUARES, ["deficient", *KINDS]):
        x = x + adjoint(x)
        given = (np.triu if upper else np.tril)(x)
        values, vectors = wide(*call(tenon.eigh, given, upper=upper))
        check_orthonormal(vectors, dtype)
        row = values.real[..., None, :]
        assert (np.diff(row) >= 0).all()
        check_close(vectors * row @ adjoint(vectors), x, dtype, largest(row))
        check_close(wide(call(tenon.eigvalsh, given, upper=upper))[0][..., None, :], row, dtype)


def check_eig(x, values, vectors):
    assert values.numpy().dtype == vectors.numpy().dtype == np.result_type(x, np.complex64)
    values, vectors = (np.asarray(part, np.complex128) for part in (values, vectors))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=-2), 1, 50 * np.finfo(x.dtype).eps)
    norms = largest(x).astype(np.float64) * np.sqrt(x.shape[-1])
    check_close(x @ vectors, vectors * values[..., None, :], x.dtype, norms)


def test_eig(random, dtype):
    for x, call in cases(
        random,
        dtype,
        [*SQUARES, (64, 64), (230, 230)],
        ["deficient", "ill-conditioned", "huge", "tiny", "random"],
    ):
        check_eig(x, *call(tenon.eig, x))
    x = draw(random, dtype, (150, 150))
    distances = np.abs(tenon.eigvals(x).numpy()[:, None] - np.linalg.eigvals(x.astype(complex)))
    assert max(distances.min(0).max(), distances.min(1).max()) < 1e4 * np.finfo(dtype).eps


@pytest.mark.parametrize("side", [5, 100])
def test_eig_of_matrices_that_are_hard_for_it(random, dtype, side):
    identity = np.eye(side)
    cycle = np.roll(identity, 1, 0)
    jordan = identity + np.eye(side, k=1)
    skew = np.eye(side, k=1) - np.eye(side, k=-1)
    for x in (identity, 0 * identity, cycle, jordan, jordan.T, skew, np.ones((side, side))):
        check_eig(x.astype(dtype), *tenon.eig(x.astype(dtype)))
    # Only balancing finds the eigenvalues under such a similarity.
    x = draw(random, dtype, (side, side))
    grades = np.exp2(np.round(np.linspace(-20, 20, side)))
    values = tenon.eigvals((x * grades / grades[:, None]).astype(dtype)).numpy()
    assert np.abs(values[:, None] - np.linalg.eigvals(x)).min(0).max() < 1e4 * np.finfo(dtype).eps


@pytest.mark.parametrize("side", [3, 40])
def test_each_matrix_has_its_status(random, dtype, side):
    x = draw(random, dtype, (6, side, side))
    definite = x @ adjoint(x) + np.eye(side, dtype=dtype)
    x[4, :, 1] = 0
    definite[4, 1, 1] = -1
    for (result, info), plain in [
        (tenon.inv_ex(x), lambda: tenon.inv(x[:4])),
        (tenon.solve_ex(x, x[0]), lambda: tenon.solve(x[:4], x[0])),
        (tenon.cholesky_ex(definite), lambda: tenon.cholesky(definite[:4])),
    ]:
        assert info.tolist() == [0, 0, 0, 0, 2, 0]
        assert np.isnan(result[4]).all()
        np.testing.assert_array_equal(result[:4], plain())


def test_inverse_iteration_finds_an_eigenvector(random, dtype):
    x = draw(random, dtype, (30, 30))
    x += adjoint(x)
    values, vectors = np.linalg.eigh(x)
    found = tenon.solve(x - values[7] * np.eye(30, dtype=dtype), np.ones(30, dtype)).numpy()
    assert abs(np.vdot(vectors[:, 7], found)) / np.linalg.norm(found) > 0.999
