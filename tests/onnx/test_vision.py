"""Convolution, pooling, resampling and detection, beyond the official cases."""

import itertools

import numpy as np
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model, write_case
from cli.program import assert_all_pass, tenon_json, verdicts
from onnx.reference import ReferenceEvaluator

RANDOM = np.random.default_rng(5)
LINE = f32([[[1, 2, 3]]])


def noise(*shape, low=0.5, high=1.5):
    return f32(RANDOM.uniform(low, high, shape))


def reference(op, inputs, outputs="y", **attributes):
    named = dict(zip("abcde", inputs, strict=False))
    return ReferenceEvaluator(node(op, ",".join(named), outputs, **attributes)).run(None, named)[-1]


@pytest.fixture
def expect(tmp_path):
    """Adds a case of one node. With `channels_last`, its first input lies that way in memory."""
    numbers = itertools.count()

    def add(op, inputs, expected, opset=22, outputs="y", channels_last=False, **attributes):
        named = dict(zip("abcde", inputs, strict=False))
        wiring = ["" if value is None else name for name, value in named.items()]
        nodes = []
        if channels_last:
            last = named["a"].ndim - 1
            named["a"] = np.moveaxis(named["a"], 1, last).copy()
            nodes.append(node("Transpose", "a", "image", perm=[0, last, *range(1, last)]))
            wiring[0] = "image"
        nodes.append(node(op, ",".join(wiring), outputs, **attributes))
        present = {name: value for name, value in named.items() if value is not None}
        write_case(tmp_path / f"{next(numbers)}_{op}", nodes, present, expected, opset)

    return add


def test_conv_transpose_implies_its_pads(expect, tmp_path):
    ones, bias = np.ones((1, 1, 2), np.float32), f32([10])
    for attributes, expected in [
        ({"output_shape": [5]}, [11, 12, 12, 13, 13]),
        ({"output_shape": [5], "auto_pad": "SAME_UPPER"}, [11, 11, 12, 12, 13]),
        ({"output_shape": [1, 1, 7]}, [11, 11, 12, 12, 13, 13, 10]),
        ({"output_shape": [8]}, [10, 11, 11, 12, 12, 13, 13, 10]),
        ({"output_shape": [6], "output_padding": [1]}, [11, 12, 12, 13, 13, 10]),
        ({"auto_pad": "VALID"}, [11, 11, 12, 12, 13, 13]),
    ]:
        expect("ConvTranspose", [LINE, ones, bias], f32([[expected]]), strides=[2], **attributes)
    for auto_pad, stride in itertools.product(["SAME_UPPER", "SAME_LOWER"], [1, 2, 3, 4, 5]):
        inputs = [noise(2, 3, 4, 3), noise(3, 2, 2, 3), noise(2)]
        attributes = {"auto_pad": auto_pad, "strides": [stride, 2]}
        expected = reference("ConvTranspose", inputs, **attributes)
        expect("ConvTranspose", inputs, expected, 11, **attributes)
    assert_all_pass(tmp_path)


def test_max_pool_indices(expect, tmp_path):
    x = f32(RANDOM.integers(0, 4, (2, 70, 4, 6)))
    x[1, 3, 2, 3] = np.nan
    for order, channels_last in itertools.product([0, 1], [False, True]):
        numbers = np.arange(x.size).reshape(2, 70, *((6, 4) if order else (4, 6)))
        values, places = (
            np.lib.stride_tricks.sliding_window_view(array, (2, 3), (2, 3)).reshape(2, 70, 3, 4, 6)
            for array in (x, numbers.mT if order else numbers)
        )
        expected = np.take_along_axis(places, values.argmax(-1, keepdims=True), -1)[..., 0]
        attributes = {"kernel_shape": [2, 3], "storage_order": order}
        expect("MaxPool", [x], expected, 12, "z,y", channels_last, **attributes)
    lowest = np.full((1, 1, 2), -128, np.int8)
    expect("MaxPool", [lowest], i64([[[-1, 0, 0]]]), 12, "z,y", kernel_shape=[2], pads=[2, 0])
    assert_all_pass(tmp_path)


def test_lp_pool(expect, tmp_path):
    x = f32([[[3, -4, 12]]])
    expect("LpPool", [x], f32([[[5, 12]]]), kernel_shape=[2], strides=[2], ceil_mode=1)
    expect("LpPool", [x], f32([[[3, 7, 16]]]), 2, kernel_shape=[2], pads=[1, 0], p=1)
    expect("LpPool", [f32([[[4, -9]]])], f32([[[25]]]), 1, kernel_shape=[2], p=0.5)
    expect("LpPool", [np.float16(x * 100)], np.float16([[[1300]]]), kernel_shape=[3])
    assert_all_pass(tmp_path)


def test_max_unpool_undoes_the_pooling_of_an_odd_size(expect, tmp_path):
    x = noise(2, 3, 5, 7)
    peaks = np.zeros_like(x)
    peaks[:, :, 1::2, :6:2] = x[:, :, 1::2, :6:2]
    indices = np.flatnonzero(peaks).reshape(2, 3, 2, 3)
    attributes = {"kernel_shape": [2, 2], "strides": [2, 2]}
    expect("MaxUnpool", [x.flat[indices], indices, i64(x.shape)], peaks, 9, **attributes)
    attributes = {"kernel_shape": [2], "strides": [2], "pads": [1, 1]}
    expect("MaxUnpool", [LINE, i64([[[0, 2, 3]]])], f32([[[1, 0, 2, 3]]]), **attributes)
    assert_all_pass(tmp_path)


def test_old_resizing(expect, tmp_path):
    x = f32([[[[1, 2, 3, 4], [5, 6, 7, 8]]]])
    expect("Resize", [x, f32([1, 1, 1.5, 0.6])], f32([[[[1, 3], [1, 3], [5, 7]]]]), 10)
    expect("Upsample", [x], x.repeat(2, 2).repeat(3, 3), 1, height_scale=2.0, width_scale=3.0)
    doubled = f32([[[1, 1.5, 2, 2.5, 3, 3]]])
    expect("Upsample", [LINE], doubled, 7, scales=[1.0, 1.0, 2.0], mode="linear")
    expect("Upsample", [LINE, f32([1, 1, 2])], doubled, 9, mode="linear")
    mode = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    expect("Resize", [LINE, f32([]), f32([]), i64([1, 1, 2])], f32([[[1, 3]]]), 11, **mode)
    assert_all_pass(tmp_path)


@pytest.mark.parametrize(("size", "scaled"), [(12, 25), (10, 7), (10, 6), (20, 14)])
def test_a_scale_that_was_rounded_to_f32_gives_its_size(expect, tmp_path, size, scaled):
    x, scales = f32([[np.arange(size)]]), f32([1, 1, scaled / size])
    floored = f32([[np.arange(scaled) * size // scaled]])
    asymmetric = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    expect("Resize", [x, None, scales], floored, **asymmetric)
    corners = f32([[np.linspace(0, size - 1, scaled)]])
    for coordinates in ("align_corners", "tf_crop_and_resize"):
        inputs = [x, f32([0, 0, 0, 1, 1, 1]), scales]
        expect("Resize", inputs, corners, mode="linear", coordinate_transformation_mode=coordinates)
    if scaled > size:
        expect("Resize", [x, scales], floored, 10)
        expect("Upsample", [x, scales], floored, 9)
        expect("Upsample", [x], floored, 7, scales=scales.tolist())
    assert_all_pass(tmp_path)
    for path in tmp_path.glob("*/given_0/model.onnx"):
        assert tenon_json("check", path)["outputs"][0]["shape"] == [1, 1, scaled]


def test_resize_of_other_elements(expect, tmp_path):
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    for dtype, mode, x, expected in [
        (np.complex64, "linear", [1j, 2], [1j, 1 + 0.5j, 2, 7]),
        (bool, "nearest", [True, False], [True, True, False, True]),
        (object, "nearest", ["a", "b"], ["a", "a", "b", ""]),
        (np.int64, "nearest", [2**62 + 1, 1], [2**62 + 1, 2**62 + 1, 1, 7]),
    ]:
        inputs = [np.array(x, dtype), f32([0, 1.5]), None, i64([4])]
        expect("Resize", inputs, np.array(expected, dtype), mode=mode, **crop)
    assert_all_pass(tmp_path)


def test_grid_sample_in_every_mode(expect, tmp_path):
    for mode, padding, corners, spatial in itertools.product(
        ["linear", "nearest", "cubic"], ["zeros", "border", "reflection"], [0, 1], [[5], [2, 3, 2]]
    ):
        if (mode, padding) == ("cubic", "border"):
            continue
        points = [3, 2, 1] if len(spatial) == 3 else [16]
        inputs = [noise(2, 1, *spatial), noise(2, *points, len(spatial), low=-3.5, high=3.5)]
        attributes = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        expect("GridSample", inputs, reference("GridSample", inputs, **attributes), **attributes)
    # The border pads the taps, as in PyTorch. onnx.reference moves the position instead.
    attributes = {"mode": "cubic", "padding_mode": "border", "align_corners": 1}
    inputs = [LINE, f32([[[-2.5], [-1.5], [0], [1.5]]])]
    expect("GridSample", inputs, f32([[[1, 0.90625, 2, 3.09375]]]), **attributes)
    assert_all_pass(tmp_path)


def test_grid_sample_across_tiles(expect, tmp_path):
    x, grid = noise(2, 1, 4, 5), noise(2, 9, 9, 2, low=-1, high=1)
    gains = noise(1, 277, 1, 1)
    for mode in ["linear", "nearest"]:
        expected = reference("GridSample", [x, grid], mode=mode) * gains
        for channels_last in [False, True]:
            expect(
                "GridSample", [x * gains, grid], expected, mode=mode, channels_last=channels_last
            )
    assert_all_pass(tmp_path)


def test_grid_sample_at_the_extremes(expect, tmp_path):
    wild = f32([np.nan, np.inf, -np.inf, 2.0**100]).reshape(1, 4, 1)
    for mode in ["bilinear", "nearest", "bicubic"]:
        expect("GridSample", [LINE, wild], f32([[[0, 0, 0, 0]]]), 16, mode=mode)
        expect(
            "GridSample", [LINE, wild], f32([[[0, 3, 1, 3]]]), 16, mode=mode, padding_mode="border"
        )
        reflected = {"mode": mode, "padding_mode": "reflection", "align_corners": 1}
        expect("GridSample", [LINE[..., :1], f32([[[9]]])], f32([[[1]]]), 16, **reflected)
    large = i64([[[2**62 + 1, 5]]])
    expect("GridSample", [large, f32([[[-0.5], [4]]])], i64([[[2**62 + 1, 0]]]), mode="nearest")
    expect("GridSample", [np.int8([[[-1, -4]]]), f32([[[0]]])], np.int8([[[-2]]]))
    flat = np.full((1, 1, 13, 13), 255, np.uint8)
    for mode in ["linear", "cubic"]:
        inputs = [flat, noise(1, 13, 13, 2, low=-1, high=1)]
        expect("GridSample", inputs, flat, mode=mode, padding_mode="border")
    expect("GridSample", [LINE, wild[:, :0]], LINE[..., :0])
    assert_all_pass(tmp_path)


def test_affine_grid_with_a_single_row(expect, tmp_path):
    inputs = [f32([[[2, 0, 1], [0, 5, 3]]]), i64([1, 4, 1, 3])]
    expect("AffineGrid", inputs, f32([[[[-1, 3], [1, 3], [3, 3]]]]), align_corners=1)
    assert_all_pass(tmp_path)


def test_deform_conv(expect, tmp_path):
    inputs = [noise(2, 4, 5, 4), noise(4, 2, 2, 3), noise(2, 24, 3, 3, low=-2), noise(4)]
    inputs.append(noise(2, 12, 3, 3))
    attributes = {"group": 2, "offset_group": 2, "strides": [2, 1], "dilations": [2, 1]}
    attributes["pads"] = [1, 0, 1, 1]
    expected = reference("DeformConv", inputs, **attributes)
    for channels_last in [False, True]:
        expect("DeformConv", inputs, expected, 19, channels_last=channels_last, **attributes)
    x, weight = noise(1, 2, 3, 4, 4), noise(3, 2, 2, 2, 2)
    offsets = np.zeros((1, 24, 2, 3, 3), np.float32)
    offsets[:, 1::3] = 1
    shifted = np.pad(x[:, :, :, 1:], [(0, 0), (0, 0), (0, 0), (0, 1), (0, 0)])
    expect("DeformConv", [x, weight, offsets], reference("Conv", [shifted, weight]))
    assert_all_pass(tmp_path)


def test_roi_align(expect, tmp_path):
    regions = f32([[1, 2, 9, 7], [-8, -6, 5, 30], [4, 4, 4, 4], [6, 6, 2, 1], [0, 0, 60, 50]])
    for mode, ratio, opset in itertools.product(["avg", "max"], [0, 2], [10, 16]):
        x = noise(2, 2, 14, 16) * (-1 if mode == "max" else 1)
        inputs = [x, regions, i64([0, 1, 1, 0, 1])]
        attributes = {
            "mode": mode,
            "sampling_ratio": ratio,
            "spatial_scale": 0.5,
            "output_width": 2,
        }
        coordinates = "half_pixel" if opset == 16 else "output_half_pixel"
        expected = reference(
            "RoiAlign", inputs, coordinate_transformation_mode=coordinates, **attributes
        )
        expect("RoiAlign", inputs, expected, opset, channels_last=ratio == 2, **attributes)
    vast = f32([[-1e6, -1e6, 1e6, 1e6], [0, 0, np.inf, 1], [np.nan, 0, 1, 1]])
    peak = f32([[[[5]]]])
    expect("RoiAlign", [peak, vast, i64([0, 0, 0])], f32([5, 0, 0]).reshape(3, 1, 1, 1), mode="max")
    expect("RoiAlign", [peak, vast[:0], i64([])], peak[:0])
    assert_all_pass(tmp_path)


def test_max_roi_pool(expect, tmp_path):
    x = -f32(np.arange(40).reshape(2, 1, 4, 5))
    regions = f32([[1, 0, 0, 8, 6], [0, 5, 1, 16, 2], [0, 4, 4, 0, 0]])
    expected = -f32([[[[20, 22], [30, 32]]], [[[8, 0], [8, 0]]], [[[12, 12], [12, 12]]]])
    expect("MaxRoiPool", [x, regions], expected, 1, pooled_shape=[2, 2], spatial_scale=0.5)
    assert_all_pass(tmp_path)


def test_non_max_suppression(expect, tmp_path):
    boxes, scores = noise(2, 40, 4, low=0, high=4), f32(RANDOM.integers(0, 9, (2, 3, 40)))
    for centres, most in itertools.product([0, 1], [3, 2**62]):
        inputs = [boxes, scores, i64([most]), f32([0.2]), f32([2])]
        expected = reference("NonMaxSuppression", inputs, center_point_box=centres)
        expect("NonMaxSuppression", inputs, expected, 10, center_point_box=centres)
    expect("NonMaxSuppression", [boxes, scores], np.zeros((0, 3), np.int64))
    twins = np.broadcast_to(f32([0, 0, 1, 1]), (1, 2, 4))
    expect("NonMaxSuppression", [twins, f32([[[-2, -1]]]), i64(5)], i64([[0, 0, 1]]))
    assert_all_pass(tmp_path)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("RoiAlign", [noise(1, 1, 2, 2), noise(1, 4), i64([1])], {}, "batch index 1"),
        ("MaxRoiPool", [noise(1, 1, 2, 2), -noise(1, 5)], {"pooled_shape": [1, 1]}, "batch index"),
        ("GridSample", [LINE, noise(1, 2, 2)], {}, "the grid [1, 2, 2]"),
        ("DeformConv", [LINE, noise(1, 1, 2), noise(1, 2, 3)], {}, "offset must have the shape"),
        ("MaxUnpool", [LINE, i64([[[0, 1, 9]]])], {"kernel_shape": [2]}, "9"),
        ("Resize", [LINE, None, f32([2])], {}, "do not match"),
        ("AffineGrid", [noise(1, 2, 2), i64([1, 1, 2, 2])], {}, "theta must have the shape"),
        ("NonMaxSuppression", [noise(1, 2, 4), LINE], {}, "boxes must have the shape"),
        ("ConvTranspose", [LINE, LINE], {"output_shape": [1, 2]}, "output_shape [1, 2]"),
    ],
)
def test_bad_inputs_are_refused(expect, tmp_path, op, inputs, attributes, message):
    expect(op, inputs, LINE, **attributes)
    found = verdicts(tmp_path)
    assert found
    assert all(label != "pass" and message in line for label, line in found.values()), found


def test_shapes_stay_symbolic(tmp_path):
    nodes = [
        node("ConvTranspose", "x,w", "large", strides=[2, 2]),
        node("MaxPool", "large", "small", kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
        node("Conv", "large,w", "same", strides=[2, 2], auto_pad="SAME_UPPER"),
        node("Resize", "same,,scales", "y"),
    ]
    image = declare("x", shape=["batch", 3, "height", 8])
    constants = {"w": noise(3, 3, 2, 2), "scales": f32([1, 1, 3, 0.5])}
    model = save_model(make_model(nodes, [image], ["small", "y"], constants), tmp_path / "m.onnx")
    shapes = {
        output["name"]: output["shape"]
        for entry in tenon_json("check", model)["nodes"]
        for output in entry["outputs"]
    }
    assert shapes == {
        "large": ["batch", 3, "2*height", 16],
        "small": ["batch", 3, "height", 8],
        "same": ["batch", 3, "height", 8],
        "y": ["batch", 3, "3*height", 4],
    }
