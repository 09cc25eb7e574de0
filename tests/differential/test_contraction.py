"""Products. tests/ops/contraction_options_test.cpp has the options that only C++ takes."""

import functools

import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches, is_inexact, sample, wide
from differential.dtypes import ARITHMETIC

SIZES = dict(zip("ijklmnAB", (3, 4, 2, 5, 1, 20, 2, 3), strict=True))
SUBSCRIPTS = [
    *["", "i", "ji", "ii", "ii->i", "iji->j", "ij->", "iAjB", "nl->l", "jn->j", "ij->ji"],
    *[",", ",ij", "i,i", "i,j", "ij,j", "n,nl", "ij,ij->ij", "ij,jk", "ij,kl->", "nl,nl->n"],
    *["Aij,Ajk->kAi", "iij,jkk->ik", "imj,jm->mi", " i j , j k -> k i ", "ij,ik,il->jkl"],
    *["ij,jk,kl,li", "i,j,k->kij", "ij,jk,kl,lA,AB,Bi,ik,jl,n,A->An"],
]
BROADCASTS = [
    ("...", [(2, 3)]),
    ("...ii", [(2, 3, 3)]),
    ("i...i->...i", [(3, 2, 4, 3)]),
    ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
    ("i...,...j->j...i", [(3, 2, 1), (4, 5)]),
    ("ij,j->...i", [(3, 4), (4,)]),
    ("ij,jk", [(3, 1), (4, 2)]),
    ("ij,ij->ij", [(1, 4), (3, 1)]),
    ("ij,jk", [(3, 0), (0, 2)]),
    ("ij,jk", [(3, 1), (0, 2)]),
    ("ij,jk", [(0, 3), (3, 2)]),
]


def check(actual, function, operands):
    """Compares a sum of products with `function`, which is NumPy's."""
    dtype = np.dtype("int32") if operands[0].dtype in ("int8", "uint8") else operands[0].dtype
    widened = [wide(operand.astype(dtype)) for operand in operands]
    if not is_inexact(dtype):
        assert_matches(actual, function(*widened), dtype)
    elif dtype.itemsize == 2:
        # Only the last rounding is that of a half.
        assert_matches(actual, function(*widened), dtype, 1, largest(function, widened) / 2**10)
    else:
        assert_matches(actual, function(*widened), dtype, 4, largest(function, widened))


def largest(function, operands):
    return np.max(np.abs(function(*map(np.abs, operands))), initial=0)


def check_einsum(random, dtype, subscripts, shapes):
    bound = 1 if is_inexact(dtype) else 4
    operands = [sample(random, dtype, shape, -bound, bound) for shape in shapes]
    check(tenon.einsum(subscripts, *operands), functools.partial(np.einsum, subscripts), operands)


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_einsum_matches(random, dtype):
    for subscripts in SUBSCRIPTS:
        terms = subscripts.replace(" ", "").split("->")[0].split(",")
        check_einsum(random, dtype, subscripts, [[SIZES[c] for c in term] for term in terms])
    for subscripts, shapes in BROADCASTS:
        check_einsum(random, dtype, subscripts, shapes)


def letters(labels):
    return "".join("abcdefg"[label] for label in labels)


def test_random_networks_match(random):
    for _ in range(400):
        sizes = random.integers(1, 4, 7)
        terms = [random.integers(7, size=random.integers(4)) for _ in range(random.integers(1, 12))]
        operands = [sample(random, "int64", sizes[term]) for term in terms]
        inputs = [term.tolist() for term in terms]
        arguments = [item for pair in zip(operands, inputs, strict=True) for item in pair]
        output = random.permutation(np.unique(np.concatenate(terms)))[: random.integers(5)].tolist()
        implicit = ",".join(map(letters, inputs))
        explicit = f"{implicit}->{letters(output)}"
        assert_matches(tenon.einsum(explicit, *operands), np.einsum(*arguments, output))
        assert_matches(tenon.einsum(implicit, *operands), np.einsum(*arguments))


def test_einsum_refuses_what_numpy_does(random):
    tokens = ["i", "i", "j", "j", "K", "...", "...", ",", "->", " ", ".", "-", "1"]
    accepted = 0
    for _ in range(4000):
        subscripts = "".join(random.choice(tokens, random.integers(6)))
        shapes = [random.integers(1, 4, random.integers(4)) for _ in subscripts.split(",")]
        operands = [np.arange(shape.prod()).reshape(shape) for shape in shapes]
        try:
            expected = np.einsum(subscripts, *operands)
        except ValueError:
            with pytest.raises(tenon.Error, match=r"^einsum: "):
                tenon.einsum(subscripts, *operands)
        else:
            assert_matches(tenon.einsum(subscripts, *operands), expected)
            accepted += 1
    assert accepted > 200


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_products_match(random, dtype):
    def pair(*shapes):
        return [sample(random, dtype, shape) for shape in shapes]

    for shapes in [
        ((5,), (5,)),
        ((2, 30, 40), (40,)),
        ((9000,), (2, 9000, 3)),
        ((2, 1, 3, 4), (5, 4, 6)),
        ((5, 20, 3), (5, 3, 1)),
        ((3, 0), (0, 1)),
    ]:
        x = pair(*shapes)
        check(tenon.matmul(*x), np.matmul, x)
        check(tenon.dot(*x), np.dot, x)
    x = pair((), (2, 3))
    check(tenon.dot(*x), np.dot, x)
    x = pair((2, 3, 4), (3, 4, 2))
    check(tenon.outer(*x), np.outer, x)
    for count in (0, 2):
        check(tenon.tensordot(*x, count), lambda a, b, count=count: np.tensordot(a, b, count), x)
    axes = ((-1, 0), (1, 2))
    check(tenon.tensordot(*x, axes), lambda a, b: np.tensordot(a, b, axes), x)
    for axis, *shapes in [
        (-1, (3, 1, 50), (4, 50)),
        (0, (300, 70), (300, 1)),
        (-2, (0, 2), (0, 2)),
    ]:
        x = pair(*shapes)
        check(tenon.vecdot(*x, axis=axis), lambda a, b, axis=axis: np.vecdot(a, b, axis=axis), x)


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize("columns", [1, 5])
def test_dot_general_matches(random, dtype, columns):
    x = [sample(random, dtype, shape) for shape in [(3, 2, 4, 6), (6, columns, 3, 2)]]
    actual = tenon.dot_general(*x, contracting=((3, 0), (0, 2)), batch=((1,), (3,)))
    check(actual, functools.partial(np.einsum, "ibjk,klib->bjl"), x)


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_trace_matches(random, dtype):
    x = sample(random, dtype, (4, 2, 5))
    kept = np.trace(x).dtype
    for offset, axes in [(0, (-2, -1)), (2, (0, 2)), (-1, (2, 0)), (7, (0, 1))]:
        assert_matches(tenon.trace(x, offset, *axes), np.trace(wide(x), offset, *axes), kept, 2, 4)


@pytest.mark.parametrize("dtype", ARITHMETIC)
@pytest.mark.parametrize("shape", [(8, 64), (13, 77), (300, 131), (9, 4200)])
def test_a_vector_times_the_rows_of_a_wide_matrix(random, dtype, shape):
    matrix = np.ascontiguousarray(sample(random, dtype, shape))
    vector = sample(random, dtype, shape[:1])
    for operands in [(vector, matrix), (matrix.T, vector), (vector, np.stack([matrix] * 2))]:
        check(tenon.matmul(*operands), np.matmul, operands)
