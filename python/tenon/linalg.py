"""Linear algebra, under the names that it has in numpy.linalg and scipy.linalg."""

from tenon import _core
from tenon._core import (
    Tensor,
    cholesky,
    cholesky_ex,
    cholesky_solve,
    cond,
    cross,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    expm,
    inv,
    inv_ex,
    lstsq,
    lu,
    matmul,
    matrix_norm,
    matrix_power,
    matrix_rank,
    matrix_transpose,
    norm,
    outer,
    pinv,
    qr,
    slogdet,
    solve,
    solve_ex,
    solve_triangular,
    svdvals,
    tensordot,
    trace,
    vecdot,
    vector_norm,
)
from tenon.typing import TensorLike

__all__ = [
    "cholesky",
    "cholesky_ex",
    "cholesky_solve",
    "cond",
    "cross",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "inv_ex",
    "lstsq",
    "lu",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def svd(
    x: TensorLike, full_matrices: bool = True, *, overwrite: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """As `tenon.svd`, but full by default, as NumPy's is."""
    return _core.svd(x, full_matrices, overwrite=overwrite)
