"""Tensors pass from NumPy to tenon and back without a copy."""

import weakref

import numpy as np
import pytest
import tenon

from differential.arrays import assert_matches, sample
from differential.dtypes import ARITHMETIC


class OldProducer:
    """Exports an array as libraries do that know no DLPack 1."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self):
        return self.array.__dlpack__()


@pytest.mark.parametrize("dtype", [dtype for dtype in ARITHMETIC if dtype != "bfloat16"])
def test_a_round_trip_shares_memory_and_frees_it_last(random, dtype):
    array = sample(random, dtype, (3, 4, 2))
    array.flags.writeable = bool(random.integers(2))
    back = np.from_dlpack(tenon.from_dlpack(array).transpose())
    assert_matches(back, array.T, ulps=0)
    assert (back.ctypes.data, back.strides) == (array.ctypes.data, array.T.strides)
    assert back.flags.writeable == array.flags.writeable

    source = weakref.ref(array)
    del array
    assert source() is not None
    del back
    assert source() is None


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_the_old_form_is_read(random, shape):
    array = sample(random, "float32", shape)
    assert_matches(tenon.from_dlpack(OldProducer(array)), array)
