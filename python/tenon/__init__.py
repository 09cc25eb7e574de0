"""Tensors with run-time dtypes, and an ONNX executor with the interface of ONNX Runtime."""

from tenon import array_api as array_api
from tenon import capi as capi
from tenon import fft as fft
from tenon import linalg as linalg
from tenon import results as results
from tenon._core import *  # noqa: F403
from tenon._core import __version__ as __version__
from tenon.array_api import *  # noqa: F403
from tenon.compiling import compile as compile
from tenon.environment import *  # noqa: F403
from tenon.errors import *  # noqa: F403
from tenon.io_binding import IOBinding as IOBinding
from tenon.ort_value import OrtValue as OrtValue
from tenon.replacement import replace_onnxruntime as replace_onnxruntime
from tenon.session import *  # noqa: F403

__array_api_version__ = array_api.VERSIONS[-1]
__array_namespace_info__ = array_api.Info
