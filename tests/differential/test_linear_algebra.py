import ml_dtypes
import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches, is_inexact, sample
from differential.dtypes import ARITHMETIC

pytestmark = pytest.mark.parametrize("dtype", ARITHMETIC)

# Past a side of 32, the factorisations work in blocks.
SQUARES = [(1, 1), (2, 3, 4, 4), (70, 70), (2, 0, 0), (0, 3, 3)]
RECTANGLES = [*SQUARES, (2, 5, 3), (2, 3, 5), (90, 35), (35, 90), (3, 0), (0, 3)]


def exact(x):
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def adjoint(x):
    return np.conj(np.swapaxes(x, -1, -2))


def result_dtypes(dtype):
    """Of vectors, and of values that are always real."""
    vectors = np.dtype(dtype if is_inexact(dtype) else "float64")
    return vectors, ml_dtypes.finfo(vectors).dtype


def check(actual, expected, dtype, amplification=1):
    """Halves are rounded once from f32; the others may lose what the problem amplifies."""
    scale = np.max(np.abs(expected), initial=0)
    ulps = 1 if dtype.itemsize == 2 else 16 * amplification
    assert_matches(actual, expected, dtype, ulps, scale)


def check_product(left, right, expected):
    epsilon = float(ml_dtypes.finfo(left.dtype).eps)
    steps = 2 if left.dtype.itemsize == 2 else 64
    tolerance = steps * epsilon * max(np.max(np.abs(expected), initial=0), 1)
    np.testing.assert_allclose(exact(left) @ right, expected, 0, tolerance)


def check_orthonormal(columns):
    side = columns.shape[-1]
    identity = np.broadcast_to(np.eye(side), (*columns.shape[:-2], side, side))
    check_product(np.swapaxes(columns, -1, -2), np.conj(exact(columns)), identity)


def regular(random, dtype, shape):
    """Matrices, and their greatest condition number."""
    for _ in range(10000):
        x = sample(random, dtype, shape)
        condition = np.max(np.linalg.cond(exact(x))) if x.size else 1
        if condition < 1000:
            return x, condition
    raise AssertionError("no regular matrix was drawn")


def test_elimination_matches(random, dtype):
    vectors, values = result_dtypes(dtype)
    for shape in SQUARES:
        x, condition = regular(random, dtype, shape)
        side = shape[-1]
        check(tenon.inv(x), np.linalg.inv(exact(x)), vectors, condition)
        for right_shape in [(side,), (side, 3), (5, 1, 1, side, 2), (side, 0)]:
            b = sample(random, dtype, right_shape)
            check(tenon.solve(x, b), np.linalg.solve(exact(x), exact(b)), vectors, condition)
        sign, logarithm = tenon.slogdet(x)
        expected = np.linalg.slogdet(exact(x))
        check(sign, expected.sign, vectors, condition)
        assert_matches(logarithm, expected.logabsdet, values, 16, 1)
        if side < 5:
            check(tenon.det(x), np.linalg.det(exact(x)), vectors, condition)


@pytest.mark.parametrize("upper", [False, True])
def test_hermitian_decompositions_match(random, dtype, upper):
    vectors, values = result_dtypes(dtype)
    for shape in SQUARES:
        x = sample(random, dtype, shape, -1, 2)
        expected = np.linalg.eigvalsh(exact(x), "U" if upper else "L")
        check(tenon.eigvalsh(x, upper=upper), expected, values, 4)
        eigenvalues, eigenvectors = map(np.asarray, tenon.eigh(x, upper=upper))
        check(eigenvalues, expected, values, 4)
        assert (eigenvectors.dtype, eigenvectors.shape) == (vectors, shape)
        check_orthonormal(eigenvectors)
        half = np.triu(exact(x), 1) if upper else np.tril(exact(x), -1)
        identity = np.eye(shape[-1])
        whole = half + adjoint(half) + exact(x).real * identity
        check_product(eigenvectors, expected[..., None] * adjoint(exact(eigenvectors)), whole)

        definite = (half * (dtype != "bool") + 120 * identity).astype(dtype)
        expected = np.linalg.cholesky(exact(definite), upper=upper)
        check(tenon.cholesky(definite, upper=upper), expected, vectors)


def test_qr_matches(random, dtype):
    vectors, _ = result_dtypes(dtype)
    for shape in RECTANGLES:
        x = sample(random, dtype, shape)
        for mode in ["reduced", "complete"]:
            q, r = map(np.asarray, tenon.qr(x, mode))
            expected = np.linalg.qr(exact(x), mode)
            assert (q.dtype, q.shape) == (vectors, expected.Q.shape)
            assert (r.dtype, r.shape) == (vectors, expected.R.shape)
            assert not np.tril(exact(r), -1).any()
            check_orthonormal(q)
            check_product(q, exact(r), exact(x))


def test_svd_matches(random, dtype):
    vectors, values = result_dtypes(dtype)
    for shape in RECTANGLES:
        x = sample(random, dtype, shape)
        expected = np.linalg.svd(exact(x), full_matrices=False)
        check(tenon.svdvals(x), expected.S, values)
        u, s, vh = map(np.asarray, tenon.svd(x))
        check(s, expected.S, values)
        assert (u.dtype, u.shape) == (vectors, expected.U.shape)
        assert (vh.dtype, vh.shape) == (vectors, expected.Vh.shape)
        check_orthonormal(u)
        check_orthonormal(np.swapaxes(vh, -1, -2))
        check_product(u, expected.S[..., None] * exact(vh), exact(x))
