"""The benchmark of the tensor API, beside NumPy and PyTorch."""
