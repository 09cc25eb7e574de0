"""Groups of dtypes, by their names in NumPy."""

import ml_dtypes

BOOLS = ["bool"]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", ml_dtypes.bfloat16.__name__, "float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
ORDERED = BOOLS + INTEGERS + FLOATS
ARITHMETIC = ORDERED + COMPLEXES
