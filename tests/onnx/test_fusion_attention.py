"""Attention fuses in the forms that exporters write, and means what its nodes mean."""

import numpy as np
import pytest
from cli.fusions import ATTENTIONS, GUARD, ROOTS, WEIGH
from cli.patterns import check_pattern, write
from cli.program import assert_all_pass


@pytest.mark.parametrize("text", ATTENTIONS, ids=range(len(ATTENTIONS)))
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
