"""What products take in: the padding before them, and the scales, sums and activations after."""

import numpy as np
import pytest
from cli.fusions import EPILOGUES, PADS, SCALES
from cli.models import f32, make_model, node, save_model, write_data_set
from cli.patterns import check_pattern, steps_of
from cli.program import assert_all_pass


@pytest.mark.parametrize(("text", "steps"), EPILOGUES + SCALES + PADS, ids=lambda text: text[-20:])
def test_a_pattern_fuses_and_its_near_misses_stay_right(text, steps, tmp_path):
    check_pattern(tmp_path, text, steps)


def test_each_group_of_a_transposed_convolution_gets_its_own_scales(tmp_path):
    random = np.random.default_rng(0)
    x, w, scale = (f32(random.integers(1, 9, shape)) for shape in ((1, 4, 5), (4, 3, 1), (6, 1)))
    y = np.einsum("gip,gio->gop", x.reshape(2, 2, 5), w.reshape(2, 2, 3)).reshape(1, 6, 5) * scale
    nodes = [node("ConvTranspose", "x,w", "a", group=2), node("Mul", "a,scale")]
    write_data_set(tmp_path / "test_data_set_0", [x], [y])
    model = make_model(nodes, ["x"], constants={"w": w, "scale": scale})
    assert steps_of(save_model(model, tmp_path / "model.onnx")) == ["ConvTranspose+Mul"]
    assert_all_pass(tmp_path)
