"""Tensors with run-time dtypes, and an ONNX executor with the interface of ONNX Runtime."""

from tenon import linalg as linalg
from tenon._core import *  # noqa: F403
from tenon._core import __version__ as __version__
from tenon.compiling import compile as compile
from tenon.errors import *  # noqa: F403
from tenon.session import *  # noqa: F403
