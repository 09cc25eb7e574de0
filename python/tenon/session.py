"""Running ONNX models, through the interface of ONNX Runtime."""

import copy
import inspect
import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Never

from tenon._core import NodeArg, Report, _Model, _Session
from tenon.model_files import ModelFiles
from tenon.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    check_names,
)

# Stored pickles look for the options and their enums in this module.
__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "RunOptions",
    "SessionOptions",
    "check",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]

PROVIDER = "CPUExecutionProvider"
ModelSource = str | os.PathLike[str] | bytes


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    custom_metadata_map: dict[str, str]


def load(source: ModelSource, mmap: bool = False) -> _Model:
    return _Model.from_bytes(source) if isinstance(source, bytes) else _Model.load(source, mmap)


def check(model: ModelSource, options: SessionOptions | None = None) -> Report:
    """Says what is native, copied or unsupported, without reading large weights."""
    return load(model).check((options or SessionOptions())._native())


class InferenceSession:
    """A model that is ready to run. Many threads may run it at once.

    A pickle holds the options and the bytes, or the path and a digest of each file.
    """

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        # These two tune ONNX Runtime, and change nothing here.
        disabled_optimizers: Collection[str] | None = None,
        enable_fallback: bool = True,
        **unknown: Never,
    ) -> None:
        if unknown:
            check_names(
                unknown, list(inspect.signature(InferenceSession).parameters)[:-1], TypeError
            )
        for provider in providers or []:
            name = provider if isinstance(provider, str) else provider[0]
            if name != PROVIDER:
                warnings.warn(f"tenon has no {name!r}, and runs on the CPU", stacklevel=2)
        self._options = copy.deepcopy(sess_options) or SessionOptions()
        model = load(path_or_bytes, self._options.mmap)
        self._files = ModelFiles(model.files)
        is_bytes = isinstance(path_or_bytes, bytes)
        self._source = path_or_bytes if is_bytes else os.path.abspath(path_or_bytes)
        self._session = _Session(model, self._options._native(), self._options.max_bytes)
        self._overridable = model.optional_inputs
        self._metadata = ModelMetadata(model.producer, model.graph_name, model.metadata)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source, self._options), {"digests": self._files.digests}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._files.expect(state["digests"])

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Computes the named outputs, or all. Inputs are read in place, and never changed."""
        return self._session.run(output_names or (), dict(input_feed), run_options)

    def get_inputs(self) -> list[NodeArg]:
        return self._session.inputs

    def get_outputs(self) -> list[NodeArg]:
        return self._session.outputs

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._overridable)

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_session_options(self) -> SessionOptions:
        return copy.deepcopy(self._options)


def get_available_providers() -> list[str]:
    return [PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Changes nothing, since tenon logs nothing at any severity."""
