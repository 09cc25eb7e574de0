"""The names that libraries take from `onnxruntime.capi`. Each of its modules is this one."""

import sys

from tenon import errors
from tenon.environment import *  # noqa: F403
from tenon.io_binding import IOBinding as IOBinding
from tenon.ort_value import OrtValue as OrtValue
from tenon.session import *  # noqa: F403

MODULES = ("_pybind_state", "onnxruntime_inference_collection", "onnxruntime_pybind11_state")

SessionIOBinding = IOBinding

# ONNX Runtime gives these two for failures of every kind, so they catch every error.
Fail = RuntimeException = errors.Error
InvalidArgument = errors.InvalidArgument
InvalidGraph = InvalidProtobuf = errors.InvalidFile
NoSuchFile = errors.IoError
NotImplemented = errors.Unsupported


class NeverRaised(errors.Error):
    """Stands for the errors of providers, devices and compiled models."""


DeviceReset = EngineError = EPFail = NoModel = NotFound = NeverRaised
ModelLoaded = ModelLoadCanceled = ModelRequiresCompilation = NeverRaised

_pybind_state = onnxruntime_inference_collection = sys.modules[__name__]
onnxruntime_pybind11_state = _pybind_state
sys.modules.update({f"{__name__}.{name}": _pybind_state for name in MODULES})
