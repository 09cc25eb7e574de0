"""Activations and norms fuse where they should, never on a near miss, and change by rounding."""

import numpy as np
import pytest
from cli.fusions import ACTIVATIONS, NORMS
from cli.models import f32, make_model, node, save_model
from cli.patterns import check_pattern
from cli.program import tenon


@pytest.mark.parametrize(("text", "steps"), ACTIVATIONS + NORMS, ids=lambda text: text[-20:])
def test_a_pattern_fuses_and_its_near_misses_stay_right(text, steps, tmp_path):
    check_pattern(tmp_path, text, steps)


@pytest.mark.parametrize("form", ["none", "tanh"])
def test_gelu_gives_no_subnormal_numbers(form, tmp_path):
    x = f32(np.linspace(-20, -8, 1000))
    np.save(tmp_path / "x.npy", x)
    model = save_model(make_model([node("Gelu", approximate=form)], ["x"]), tmp_path / "model.onnx")
    tenon("run", model, "--input", tmp_path / "x.npy", "--output", tmp_path)
    y = np.load(tmp_path / "y.npy")
    assert ((y == 0) | (y < -np.finfo(np.float32).tiny)).all()
    assert (y[x < -9] == 0).all()
