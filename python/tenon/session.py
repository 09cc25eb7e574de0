"""Running ONNX models, through the interface of ONNX Runtime."""

import copy
import enum
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tenon._core import NodeArg, Report, RunOptions, _Model, _Options, _Session

__all__ = [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "SessionOptions",
    "check",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]

PROVIDER = "CPUExecutionProvider"
ModelSource = str | os.PathLike[str] | bytes


class GraphOptimizationLevel(enum.IntEnum):
    """Every level but the first runs all the passes."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Nodes run one after another in both."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    # These three are tenon's own.
    allow_fallback: bool = True
    max_bytes: int = 0
    dimensions: dict[str, int] = field(default_factory=dict)
    # These tune ONNX Runtime, and change nothing here.
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    log_severity_level: int = -1
    config_entries: dict[str, str] = field(default_factory=dict)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.dimensions[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        self.config_entries[key] = value

    def _native(self) -> _Options:
        optimize = self.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL
        return _Options(self.intra_op_num_threads, self.allow_fallback, optimize, self.dimensions)


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    custom_metadata_map: dict[str, str]


def load(source: ModelSource) -> _Model:
    return _Model.from_bytes(source) if isinstance(source, bytes) else _Model.load(source)


def check(model: ModelSource, options: SessionOptions | None = None) -> Report:
    """Says what is native, copied or unsupported, without reading large weights."""
    return load(model).check((options or SessionOptions())._native())


class InferenceSession:
    """A model that is ready to run. Many threads may run it at once.

    A pickle holds the options and the path, or the bytes if it was made from those.
    """

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        for provider in providers or []:
            name = provider if isinstance(provider, str) else provider[0]
            if name != PROVIDER:
                warnings.warn(f"tenon has no {name!r}, and runs on the CPU", stacklevel=2)
        model = load(path_or_bytes)
        is_bytes = isinstance(path_or_bytes, bytes)
        self._source = path_or_bytes if is_bytes else os.path.abspath(path_or_bytes)
        self._options = copy.deepcopy(sess_options) or SessionOptions()
        self._session = _Session(model, self._options._native(), self._options.max_bytes)
        self._overridable = model.optional_inputs
        self._metadata = ModelMetadata(model.producer, model.graph_name, model.metadata)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source, self._options)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The outputs of those names, or all. Inputs are read where they lie, and never changed."""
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
