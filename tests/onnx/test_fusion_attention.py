"""Attention fuses in the forms that exporters write, and means what its nodes mean."""

import numpy as np
import pytest
from cli.patterns import check_pattern, write
from cli.program import assert_all_pass

PRODUCT = "a = MatMul(x, z) "
WEIGH = " p = Softmax<axis = 3>(c) y = MatMul(p, z)"
GUARD = " p = Softmax(c) n = IsNaN(p) g = Where(n, zero, p) y = MatMul(g, z)"
ROOTS = (
    "s = Shape(x) d = Slice(s, last, end) f = Cast<to = 1>(d) r = Sqrt(f) i = Div(one, r) "
    "h = Sqrt(i) "
)
FORMS = [
    PRODUCT + "b = Div(a, root) c = Add(b, mask)" + WEIGH,
    PRODUCT + "b = Mul(half, a) d = Add(mask, b) c = Add(d, w)" + WEIGH,
    PRODUCT + "b = Add(a, mask) c = Div(b, root)" + WEIGH,
    "q = Mul(x, half) k = Div(z, root) c = MatMul(q, k)" + WEIGH,
    "c = MatMul(x, w) p = Softmax(c) k = Cast<to = 1>(p) d = Dropout(k) y = MatMul(d, w)",
    PRODUCT + "c = Where(seen, a, bottom)" + WEIGH,
    PRODUCT + "c = Where(seen, low, a)" + WEIGH,
    PRODUCT + "s = Shape(a) e = Expand(seen, s) c = Where(e, lowest, a)" + WEIGH,
    PRODUCT + "b = Where(seen, a, lowest) c = Add(b, mask)" + WEIGH,
    PRODUCT + "c = Add(a, mask)" + GUARD,
    PRODUCT + "c = Where(seen, a, bottom)" + GUARD,
    PRODUCT + "b = Add(a, w) c = Where(seen, bottom, b) p = Softmax(c) g = Where(seen, zero, p) "
    "y = MatMul(g, z)",
    "a = MatMul(heads, heads) b = Reshape(a, as_image) d = Add(b, mask) c = Reshape(d, as_heads) "
    "p = Softmax(c) y = MatMul(p, heads)",
    PRODUCT + "b = Add(a, plane) d = Reshape(b, as_windows) e = Add(d, by_window) "
    "c = Reshape(e, as_image)" + WEIGH,
    PRODUCT + "c = Reshape(a, as_rows) p = Softmax(c) g = Reshape(p, as_image) y = MatMul(g, z)",
]


@pytest.mark.parametrize("text", FORMS, ids=range(len(FORMS)))
def test_a_form_fuses_and_its_near_misses_stay_right(text, tmp_path):
    check_pattern(tmp_path, text, "Attention")


def test_a_scale_may_be_worked_out_from_shapes(tmp_path):
    text = ROOTS + "q = Mul(x, h) k = Mul(z, h) c = MatMul(q, k)" + WEIGH
    check_pattern(tmp_path, text, "Shape Slice Cast Sqrt Div Sqrt Attention")


def test_a_hidden_key_may_be_nan(tmp_path):
    text = "k = Transpose<perm = [0, 1, 3, 2]>(x) a = MatMul(z, k) c = Where(seen, a, low)" + WEIGH
    write(tmp_path / "case", text, poison=("x", (..., 2, 0), np.nan))
    assert_all_pass(tmp_path)


def test_the_guard_hides_no_nan_among_the_values(tmp_path):
    text = "a = MatMul(x, w) c = Where(seen, a, bottom)" + GUARD
    write(tmp_path / "case", text, poison=("z", (..., 2, 0), np.nan))
    assert_all_pass(tmp_path)
