"""Pack, Unpack and DequantizePacked, against onnx.reference."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from cli.models import declare, i64, make_model, node, save_model, write_data_set
from cli.program import assert_all_pass, refusal, verdicts
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

# The elements and the bytes of a block.
FORMATS = {
    "q1_0": (128, 18),
    "q2_0": (64, 18),
    "q4_0": (32, 18),
    "q4_1": (32, 20),
    "q5_0": (32, 22),
    "q5_1": (32, 24),
    "q8_0": (32, 34),
    "q8_1": (32, 36),
    "q2_k": (256, 84),
    "q3_k": (256, 110),
    "q4_k": (256, 144),
    "q5_k": (256, 176),
    "q6_k": (256, 210),
    "q8_k": (256, 292),
    "iq4_nl": (32, 18),
    "iq4_xs": (256, 136),
    "tq1_0": (256, 54),
    "tq2_0": (256, 66),
    "mxfp4": (32, 17),
    "nvfp4": (64, 36),
}
PACKINGS = [{"bits": bits} for bits in range(1, 9)] + [
    {"radix": radix, "group_size": size}
    for radix, size in [(3, 5), (3, 1), (5, 3), (6, 12), (11, 10), (2, 62), (3, 39), (256, 7)]
]
BYTES = np.arange(18, dtype=np.uint8)


def model_of(step, inputs):
    declared = [declare(name, value.dtype) for name, value in zip(step.input, inputs, strict=True)]
    return make_model([step], declared, opset=29)


@pytest.fixture
def exactly(tmp_path):
    """Adds a case of one node that must give the reference's result, and returns that."""
    numbers = itertools.count()

    def add(step, *inputs):
        model = model_of(step, inputs)
        with np.errstate(all="ignore"):
            outputs = ReferenceEvaluator(model).run(
                None, dict(zip(step.input, inputs, strict=True))
            )
        case = tmp_path / f"{next(numbers)}_{step.op_type}"
        for run in range(2):
            write_data_set(case / f"test_data_set_{run}", inputs, outputs)
        save_model(model, case / "model.onnx")
        (case / "data.json").write_text('{"rtol": 0, "atol": 0}')
        return outputs[0]

    return add


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
def test_codes_of_every_width_go_there_and_back(exactly, tmp_path, word):
    random = np.random.default_rng(0)
    layouts = [
        ((1,), 0),
        ((3, 521), -1),
        ((67, 2, 3), 0),
        ((2, 64, 1), 1),
        ((2, 0), 1),
        ((0, 5), 1),
    ]
    for packing, (shape, axis) in itertools.product(PACKINGS, layouts):
        radix = packing.get("radix") or 2 ** packing["bits"]
        codes = random.integers(0, radix, shape).astype(np.uint8)
        words = exactly(node("Pack", axis=axis, output_type=word, **packing), codes)
        exactly(node("Unpack", "x,count", axis=axis, **packing), words, i64(shape[axis]))
    assert_all_pass(tmp_path)


def test_any_bytes_of_each_format(exactly, tmp_path):
    random = np.random.default_rng(0)
    for name, (elements, size) in FORMATS.items():
        for count in (1, 256):
            blocks = random.integers(0, 256, (count, size)).astype(np.uint8)
            # Every scale of one byte occurs.
            blocks[:, 0] = np.arange(count)
            step = node("DequantizePacked", format=f"gguf:{name}", shape=[count, elements])
            exactly(step, blocks.ravel())
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_many_blocks_are_computed_in_f32_and_converted_once(exactly, tmp_path, dtype):
    blocks = np.random.default_rng(0).integers(0, 256, 9000 * 20).astype(np.uint8)
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    step = node("DequantizePacked", format="gguf:q4_1", shape=[3, 1500, 64], output_dtype=code)
    exactly(step, blocks)
    assert_all_pass(tmp_path)


@pytest.mark.parametrize(
    ("step", "inputs", "cause"),
    [
        (node("Pack"), [BYTES], "either bits, or both radix and group_size"),
        (node("Pack", bits=2, radix=3), [BYTES], "either bits, or both radix and group_size"),
        (node("Pack", bits=9), [BYTES], "bits must be from 1 to 8, not 9"),
        (node("Pack", radix=1, group_size=2), [BYTES], "radix must be from 2 to 256, not 1"),
        (node("Pack", radix=2, group_size=63), [BYTES], "does not fit in an i64"),
        (node("Pack", bits=5, output_type=4), [BYTES], "output_type must be u8 or u32, not u16"),
        (node("Pack", bits=4), [BYTES], "its codes must be from 0 to 15"),
        (node("Unpack", "x,n", bits=3), [BYTES, i64(8)], "8 codes take 3 words of u8, not 18"),
        (node("Unpack", "x,n", bits=3), [BYTES, i64(-1)], "count cannot be -1"),
        (node("DequantizePacked", format="q4_0", shape=[32]), [BYTES], '"q4_0" is no format'),
        (node("DequantizePacked", format="gguf:q4_0", shape=[32, 1]), [BYTES], "multiple of 32"),
        (node("DequantizePacked", format="gguf:q4_0", shape=[64]), [BYTES], "[36], not [18]"),
    ],
)
def test_refusals_name_their_cause(tmp_path, step, inputs, cause):
    write_data_set(tmp_path / "test_data_set_0", inputs)
    save_model(model_of(step, inputs), tmp_path / "model.onnx")
    assert cause in refusal("verify", tmp_path)


def test_a_format_with_a_codebook_is_unsupported(tmp_path):
    step = node("DequantizePacked", format="gguf:iq1_s", shape=[256])
    write_data_set(tmp_path / "test_data_set_0", [np.zeros(50, np.uint8)])
    save_model(model_of(step, [BYTES]), tmp_path / "model.onnx")
    [(label, line)] = verdicts(tmp_path).values()
    assert label == "UNSUPPORTED"
    assert "gguf:iq1_s needs a codebook" in line
