"""Calls the functions that the files in bindings/ name, on NumPy arrays: `tenon.add(a, b)`."""

import ctypes
import json

import ml_dtypes
import numpy as np
from checkout import BUILD

BOOLS = ["bool"]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", ml_dtypes.bfloat16.__name__, "float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
ORDERED = BOOLS + INTEGERS + FLOATS
ARITHMETIC = ORDERED + COMPLEXES


class TenonError(Exception):
    pass


def encode(value, held):
    if isinstance(value, np.dtype):
        return value.name
    if isinstance(value, list | tuple):
        return [encode(item, held) for item in value]
    if not isinstance(value, np.ndarray | np.generic | float | complex):
        return value
    array = np.asarray(value)
    held.append(array)
    return {
        "dtype": array.dtype.name,
        "address": array.ctypes.data,
        "shape": array.shape,
        "strides": [stride // array.itemsize for stride in array.strides],
        "is_number": type(value) in (float, complex),
    }


def decode(result):
    array = np.empty(result["shape"], result["dtype"])
    ctypes.memmove(array.ctypes.data, result["address"], array.nbytes)
    return array


class Library:
    def __init__(self):
        self.call = ctypes.CDLL(str(BUILD / "tests" / "differential" / "libbridge.so")).tenon_call
        self.call.restype = ctypes.c_char_p

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)

        def function(*arguments):
            held = []
            request = {"function": name, "arguments": encode(arguments, held)}
            reply = json.loads(self.call(json.dumps(request).encode()))
            assert "misuse" not in reply, f"{name}: {reply}"
            if "error" in reply:
                raise TenonError(reply["error"])
            results = [decode(result) for result in reply["results"]]
            return results[0] if len(results) == 1 else results

        return function


tenon = Library()
