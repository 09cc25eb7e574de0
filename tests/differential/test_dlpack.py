"""Tensors pass from NumPy to tenon and back without a copy."""

import ctypes
import weakref

import numpy as np
import pytest

from differential.arrays import assert_matches, sample
from differential.bridge import ARITHMETIC, tenon

VERSIONED, OLD = b"dltensor_versioned", b"dltensor"
# A capsule keeps a pointer to its name.
USED = {name: b"used_" + name for name in (VERSIONED, OLD)}


def python_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def consume(capsule, name):
    """The address in a capsule, whose tensor is then the caller's to delete."""
    get = python_function(
        "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
    )
    address = get(capsule, name)
    python_function("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
        capsule, USED[name]
    )
    return address


class Transposed:
    """What tenon exports after it has imported an array and transposed it."""

    def __init__(self, array):
        self.address = int(
            tenon.through_dlpack(consume(array.__dlpack__(max_version=(1, 0)), VERSIONED))
        )

    def __dlpack__(self, **_):
        new = python_function(
            "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        )
        return new(self.address, VERSIONED, None)


@pytest.mark.parametrize("dtype", [dtype for dtype in ARITHMETIC if dtype != "bfloat16"])
def test_a_round_trip_shares_memory_and_frees_it_last(random, dtype):
    array = sample(random, dtype, (3, 4, 2))
    array.flags.writeable = bool(random.integers(2))
    back = np.from_dlpack(Transposed(array))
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
    assert_matches(tenon.from_old_dlpack(consume(array.__dlpack__(), OLD)), array)
