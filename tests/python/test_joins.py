"""A layer whose result only a Concat reads writes it in its place."""

import numpy as np
import pytest
import tenon
from cli.models import f32
from python.graphs import model_of, session_of

LAYERS = {
    "product": "Conv(h, point)",
    "Winograd": "Conv<pads = [1, 1, 1, 1]>(h, window)",
    "depthwise": "Conv<group = 16, pads = [1, 1, 1, 1]>(h, own)",
    "transposed": "ConvTranspose(h, point)",
    "pool": "MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(h)",
    "average": "AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(h)",
    **{
        mode: f'Resize<mode = "{mode}">(small, "", twice)'
        for mode in ["nearest", "linear", "cubic"]
    },
}


def check(text, sides=(40, 36, 8)):
    """Gives the kernels of a run at the first side."""
    random = np.random.default_rng(0)
    shapes = {"point": (16, 16, 1, 1), "window": (16, 16, 3, 3), "own": (16, 1, 3, 3)}
    constants = {name: f32(random.normal(size=shape) / 4) for name, shape in shapes.items()}
    constants["twice"] = f32([1, 1, 2, 2])
    text = "h = Conv(x, point) small = Conv<strides = [2, 2]>(x, point) " + text
    feeds = [{"x": f32(random.normal(size=(2, 16, side, side)))} for side in sides]
    model = model_of(text, feeds[0], constants, shapes={"x": [2, 16, "side", "side"]})
    session, plain = session_of(model), session_of(model, False)
    for feed in feeds * 2:
        for result, expected in zip(session.run(None, feed), plain.run(None, feed), strict=True):
            np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4, strict=True)
    with tenon.CopyGuard(allow_fallback=False), tenon.KernelLog() as log:
        session.run(None, feeds[0])
    return [str(use.op) for use in log.kernels]


@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
@pytest.mark.parametrize("parts", ["a, b", "h, a, x, b"])
def test_parts_are_written_in_place(layer, parts):
    text = f"a = {layer} c = Conv<pads = [1, 1, 1, 1]>(x, window) b = Relu(c) "
    assert "concat" not in check(text + f"j = Concat<axis = 1>({parts}) y = Neg(j)")


@pytest.mark.parametrize(
    "text",
    [
        "a = Conv(h, point) j = Concat<axis = 1>(a, a) y = Neg(j)",
        "a = Conv(h, point) j = Concat<axis = 1>(a, x) y = Neg(j) y1 = Neg(a)",
        "a = Conv(h, point) j = Concat<axis = 2>(a, x) y = Neg(j)",
        "a = Conv(h, point) y = Concat<axis = 1>(a, x)",
    ],
)
def test_a_part_that_others_see_is_copied(text):
    assert "concat" in check(text)
