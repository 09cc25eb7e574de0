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
    with pytest.raises(ValueError, match="pinv: rtol must be 0 or more"):
        tenon.pinv(x, rtol=-1)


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
