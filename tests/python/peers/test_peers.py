"""The package beside PyTorch and ONNX Runtime. It needs the environment of the peers."""

import gc

import numpy as np
import onnxruntime
import pytest
import tenon
import torch
from project.shell import DIGITS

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
    with pytest.raises(BufferError, match="conjugate"):
        tenon.asarray(torch.ones(2, dtype=torch.complex64).conj())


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
