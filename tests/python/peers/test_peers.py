"""The package beside PyTorch and ONNX Runtime. It needs the environment of the peers."""

import gc
import itertools

import numpy as np
import onnxruntime
import pytest
import tenon
import torch
from cli.models import declare, f32, i64, make_model, node
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema
from project.shell import DIGITS
from schemas.attributes import CONSTANT_FORMS, differences

DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
complex64 complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"""


@pytest.mark.parametrize("name", DTYPES.split())
def test_a_tensor_is_shared_in_both_directions(name):
    theirs = (2 ** (torch.arange(24) % 4)).to(getattr(torch, name)).reshape(2, 3, 4)
    theirs = theirs.permute(2, 0, 1)[1::2]
    ours = tenon.asarray(theirs)
    assert (ours.dtype, ours.tolist()) == (getattr(tenon, name), theirs.tolist())
    back = torch.from_dlpack(ours)
    assert (back.dtype, back.stride()) == (theirs.dtype, theirs.stride())
    assert back.data_ptr() == theirs.data_ptr()
    ours[1, 1, 2] = 1
    assert theirs[1, 1, 2].item() == 1


def test_a_result_outlives_its_tensor():
    x = torch.tensor([[1.5, 2], [3, 4]], dtype=torch.bfloat16)
    product = torch.from_dlpack(tenon.matmul(x, x.T))
    gc.collect()
    tenon.zeros((2, 2), torch.bfloat16)
    assert torch.equal(product, x @ x.T)


def test_tensors_that_pytorch_does_not_share_are_refused():
    with pytest.raises(BufferError, match="require gradient"):
        tenon.asarray(torch.ones(2, requires_grad=True))


@pytest.mark.parametrize("take", [tenon.asarray, tenon.from_dlpack, tenon.tensor, tenon.positive])
def test_a_lazy_sign_is_applied(take):
    conjugated = torch.tensor([[1 + 2j, 3 - 4j], [5j, 6]]).T.conj()
    assert conjugated.is_conj() and conjugated.imag.is_neg()
    for lazy in (conjugated, conjugated.imag):
        assert take(lazy).tolist() == lazy.tolist()
        with pytest.raises(tenon.InvalidArgument, match="read-only"):
            tenon.add(lazy, 1, out=lazy)


@pytest.mark.parametrize(
    "take",
    [
        torch.from_dlpack,
        torch.as_tensor,
        lambda x: torch.from_dlpack(x, device="cpu"),
        lambda x: torch.from_dlpack(x, copy=True),
        lambda x: torch.from_dlpack(x.__dlpack__(max_version=(1, 0))),
    ],
)
def test_pytorch_gets_a_copy_of_a_view_that_it_would_misuse(take):
    array = np.arange(6.0).reshape(2, 3)
    read_only = np.frombuffer(array.tobytes())
    for view in (array[::-1], array[:, ::-2], read_only, np.broadcast_to(array, (2, 2, 3))):
        before = view.copy()
        assert take(tenon.asarray(view)).add_(1).tolist() == (before + 1).tolist()
        assert view.tolist() == before.tolist()
        with pytest.raises(BufferError, match="allow a copy"):
            torch.from_dlpack(tenon.asarray(view), device="cpu", copy=False)
    assert take(tenon.asarray(array)[:1][::-1]).tolist() == array[:1].tolist()


def test_dtypes_equal_those_of_pytorch():
    assert (tenon.bf16 == torch.bfloat16, tenon.bf16 == torch.float16) == (True, False)


def test_a_session_behaves_as_that_of_onnx_runtime():
    def described(session):
        values = session.get_inputs() + session.get_outputs()
        return [(value.name, value.type, value.shape) for value in values]

    ours = tenon.InferenceSession(str(DIGITS[0]))
    theirs = onnxruntime.InferenceSession(str(DIGITS[0]))
    assert described(ours) == described(theirs)
    name, digit = ours.get_inputs()[0].name, np.load(DIGITS[1])
    (expected,) = theirs.run(None, {name: digit})
    for given in (digit, torch.from_numpy(digit)):
        (actual,) = ours.run(None, {name: given})
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-6, strict=True)


def test_every_operator_takes_the_attributes_that_onnx_runtime_does():
    assert differences(get_all_operator_schema()) == {
        "Constant": CONSTANT_FORMS,
        "LayerNormalization": None,
        "SimplifiedLayerNormalization": None,
        # These came with opset 29, which it lacks.
        "CausalConvWithState": {"dilation"},
        "HammingWindow": {"alpha", "beta"},
        "LinearAttention": {"v_num_heads"},
        "MeanVarianceNormalization": {"epsilon"},
    }


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_every_option_of_onnx_runtime_takes_its_default(kind):
    ours, theirs = getattr(tenon, kind)(), getattr(onnxruntime, kind)()
    names = [name for name, member in vars(type(theirs)).items() if isinstance(member, property)]
    assert "logid" in names
    for name in names:
        default = getattr(theirs, name)
        assert getattr(ours, name) == getattr(default, "value", default), name
        setattr(ours, name, default)


def results_of_both(one_node, feed, opset):
    inputs = [declare(name, value.dtype) for name, value in feed.items()]
    model = make_model([one_node], inputs, opset=opset)
    model.ir_version = 10
    sessions = [each.InferenceSession(model.SerializeToString()) for each in (tenon, onnxruntime)]
    return [session.run(None, feed)[0] for session in sessions]


def test_resize_gives_the_sizes_of_onnx_runtime():
    for size, scaled in itertools.product(range(1, 50, 3), range(1, 50, 2)):
        feed = {"x": np.ones(size, np.float32), "scales": f32([scaled / size])}
        ours, theirs = results_of_both(node("Resize", "x,,scales"), feed, 19)
        assert ours.shape == theirs.shape, (size, scaled)


@pytest.mark.parametrize(
    "attributes",
    [{"is_causal": 1}, {"is_causal": 1, "left_window_size": 1}, {"right_window_size": 1}],
)
def test_attention_aligns_its_queries_as_onnx_runtime_does(attributes):
    random = np.random.default_rng(0)
    feed = {name: f32(random.random((3, 2, 3 if name == "q" else 6, 4))) for name in "qkv"}
    attention = node("Attention", "q,k,v,,,,lengths", **attributes)
    ours, theirs = results_of_both(attention, feed | {"lengths": i64([6, 4, 2])}, 25)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)
