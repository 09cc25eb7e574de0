"""The functions that are built on the factorisations."""

import numpy as np
import pytest
import tenon

from differential.test_factorisations import adjoint, draw

pytestmark = pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])

SHAPES = [
    (1, 1),
    (6, 3),
    (3, 6),
    (5, 4, 4),
    (90, 30),
    (30, 90),
    (40, 40),
    (20000, 7),
    (3, 0),
    (0, 3),
]


def check(found, expected, dtype, ulps=200):
    expected = np.asarray(expected)
    tolerance = ulps * np.finfo(dtype).eps * np.abs(expected).max(initial=0)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, 0, tolerance)


def of_rank(random, dtype, shape, rank):
    """With singular values from 1 to 2, and zeros."""
    u, _, vh = np.linalg.svd(
        draw(random, dtype, shape).astype(complex if "complex" in dtype else float),
        full_matrices=False,
    )
    x = u[..., :rank] * np.linspace(2, 1, rank) @ vh[..., :rank, :]
    inverse = adjoint(vh[..., :rank, :]) / np.linspace(2, 1, rank) @ adjoint(u[..., :rank])
    return x.astype(dtype), inverse


@pytest.mark.parametrize("lost", [0, 1, 3])
def test_least_squares_give_the_shortest_solution(random, dtype, lost):
    for shape in SHAPES:
        rank = max(min(shape[-2:]) - lost, 0)
        x, inverse = of_rank(random, dtype, shape, rank)
        check(tenon.pinv(x), inverse, dtype)
        assert np.all(tenon.matrix_rank(x).numpy() == rank)
        for right in [shape[-2:-1], (shape[-2], 2), (2, 1, shape[-2], 20)]:
            b = draw(random, dtype, right)
            solution, residuals, ranks, values = tenon.lstsq(x, b)
            assert solution.numpy().dtype == dtype
            check(solution, inverse @ b, dtype, 1000)
            columns = b if b.ndim > 1 else b[:, None]
            squares = np.abs(x @ (inverse @ columns) - columns) ** 2
            np.testing.assert_allclose(residuals, squares.sum(-2), 1e-4, 1e-6)
            assert np.all(ranks.numpy() == rank)
            assert np.allclose(values.numpy()[..., :rank], np.linspace(2, 1, rank), 1e-4)


def test_a_tolerance_settles_the_rank(dtype):
    x = np.diag([1, 1e-2, 1e-4]).astype(dtype)
    assert tenon.matrix_rank(x, rtol=1e-3).item() == 2
    check(tenon.pinv(x, rtol=1e-3), np.diag([1, 100, 0]), dtype)
    check(tenon.lstsq(x, np.ones(3, dtype), 1e-3)[0], [1, 100, 0], dtype)
    # The second is -0 in f32.
    for negative in (-1, -1e-60):
        with pytest.raises(ValueError, match="pinv: rtol must be 0 or more"):
            tenon.pinv(x, rtol=negative)


@pytest.mark.parametrize("order", ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_norms_and_condition_numbers(random, dtype, order):
    x, _ = of_rank(random, dtype, (3, 5, 5), 5)
    for keepdims in (False, True):
        expected = np.linalg.matrix_norm(x[..., :4], ord=order, keepdims=keepdims)
        check(tenon.matrix_norm(x[..., :4], ord=order, keepdims=keepdims), expected, dtype)
    check(tenon.cond(x, order), np.linalg.cond(x, order), dtype)
    assert tenon.cond(np.zeros((2, 2), dtype), order).item() == np.inf


@pytest.mark.parametrize("exponent", [0, 1, 2, 7, -1, -6])
def test_powers(random, dtype, exponent):
    x, _ = of_rank(random, dtype, (3, 5, 5), 5)
    power = tenon.matrix_power(x, exponent).numpy()
    check(power, np.linalg.matrix_power(x.astype(complex), exponent), dtype)
    assert not np.shares_memory(power, x)


def test_exponentials(random, dtype):
    for side in (1, 3, 30):
        x = draw(random, dtype, (5, side, side)) * np.float32([0, 1e-3, 0.3, 1, 3])[:, None, None]
        values, vectors = np.linalg.eig(x.astype(complex))
        expected = vectors * np.exp(values)[:, None] @ np.linalg.inv(vectors)
        for found, own in zip(tenon.expm(x).numpy(), expected, strict=True):
            check(found, own, dtype, 500)
    # Scaled by its norm, this would lose its diagonal.
    far = 1e3 if np.finfo(dtype).bits == 32 else 1e12
    found = tenon.expm(np.array([[1, far], [0, -1]], dtype))
    np.testing.assert_allclose(
        found, [[np.e, far * np.sinh(1)], [0, 1 / np.e]], 20 * np.finfo(dtype).eps
    )
    with pytest.raises(ValueError, match="expm: the matrix is not finite"):
        tenon.expm(np.full((2, 2), np.nan, dtype))


def test_the_exponential_of_a_stiff_triangular_matrix_keeps_its_slow_modes(dtype):
    limits = np.finfo(dtype)
    fast, top = 100 / float(limits.eps), float(limits.max) / 1.5
    upper = np.array([[-fast, fast], [0, 1]], dtype)
    x = np.stack([upper, upper.T, np.diag([-fast, -1]), [[0, 9], [-9, 0]], [[-top, 0], [top, -1]]])
    expected = [
        [[0, np.e], [0, np.e]],
        [[0, 0], [np.e, np.e]],
        [[0, 0], [0, 1 / np.e]],
        [[np.cos(9), np.sin(9)], [-np.sin(9), np.cos(9)]],
        [[0, 0], [1 / np.e, 1 / np.e]],
    ]
    np.testing.assert_allclose(tenon.expm(x.astype(dtype)), expected, 300 * limits.eps)


def test_a_missing_value_spoils_only_its_own_fit(dtype):
    sides = np.array([[1, np.nan], [2, 1], [3, 1]], dtype)
    solution = tenon.lstsq(np.eye(3, 2, dtype=dtype), sides)[0].numpy()
    check(solution[:, 0], np.array([1, 2], dtype), dtype)
    assert np.isnan(solution[0, 1])


def test_a_rank_is_not_judged_by_a_singular_value_that_overflows(dtype):
    with pytest.raises(ValueError, match=r"matrix_rank: .*overflows"):
        tenon.matrix_rank(np.full((4, 4), np.finfo(dtype).max / 2, dtype))


def test_a_graded_matrix_keeps_its_small_eigenvalues(dtype):
    large = float(np.finfo(dtype).eps) ** -2
    companion = np.array([[-large, -large, -1], [1, 0, 0], [0, 1, 0]], dtype)
    values = np.sort(tenon.eigvals(companion).numpy().real)
    np.testing.assert_allclose(values[:2], [-large, -1], 1e-5)


def test_products_of_vectors(random, dtype):
    for left, right in [
        ((3,), (4,)),
        ((2, 3), (4, 5)),
        ((2,), (3, 2, 2)),
        ((), (2, 2)),
        ((0, 2), (2, 2)),
    ]:
        a, b = draw(random, dtype, left), draw(random, dtype, right)
        check(tenon.kron(a, b), np.kron(a, b), dtype)
    a, b = draw(random, dtype, (50, 3, 3)), draw(random, dtype, (3, 3))
    check(tenon.cross(a, b), np.cross(a, b), dtype)
    check(tenon.cross(a, b, axis=-2), np.cross(a, b, axis=-2), dtype)
    check(tenon.vdot(a.T, a), np.vdot(a.T, a), dtype)
    with pytest.raises(ValueError, match=r"cross: axis -1 of .*\[2\] must have 3 elements"):
        tenon.cross(a[0, 0, :2], a[0, 0, :2])
