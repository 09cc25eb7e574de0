"""Running ONNX models, through the interface of ONNX Runtime."""

import copy
import functools
import inspect
import os
import warnings
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Never

from tenon._core import NodeArg, Report, _Model, _Session
from tenon.environment import PROVIDER
from tenon.io_binding import IOBinding
from tenon.model_files import ModelFiles
from tenon.options import (
    DATA_FOLDER,
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    check_names,
)
from tenon.ort_value import OrtValue
from tenon.profiling import Profile

# Stored pickles look for the options and their enums in this module.
__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "check",
]

ModelSource = str | os.PathLike[str] | bytes
Providers = Sequence[str | tuple[str, Mapping[str, Any]]]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    custom_metadata_map: dict[str, str]
    description: str = ""
    graph_description: str = ""
    domain: str = ""
    version: int = 0


def load(source: ModelSource, options: SessionOptions) -> _Model:
    folder = options.config_entries.get(DATA_FOLDER, "")
    if isinstance(source, bytes):
        return _Model.from_bytes(source, options.mmap, folder)
    return _Model.load(source, options.mmap, folder)


def warn_of_other_providers(providers: Providers | None) -> None:
    for provider in providers or []:
        name = provider if isinstance(provider, str) else provider[0]
        if name != PROVIDER:
            warnings.warn(f"tenon has no {name!r}, and runs on the CPU", stacklevel=3)


def check(model: ModelSource, options: SessionOptions | None = None) -> Report:
    """Says what is native, copied or unsupported, without reading large weights."""
    options = options or SessionOptions()
    return load(model, options).check(options._native())


class InferenceSession:
    """A model that is ready to run. Many threads may run it at once.

    A pickle holds the options and the bytes, or the path and a digest of each file.
    """

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        # These three tune ONNX Runtime, and change nothing here.
        disabled_optimizers: Collection[str] | None = None,
        enable_fallback: bool = True,
        read_config_from_model: bool = False,
        **unknown: Never,
    ) -> None:
        if unknown:
            check_names(
                unknown, list(inspect.signature(InferenceSession).parameters)[:-1], TypeError
            )
        warn_of_other_providers(providers)
        self._sess_options = options = copy.deepcopy(sess_options) or SessionOptions()
        if folder := options.config_entries.get(DATA_FOLDER):
            options.config_entries[DATA_FOLDER] = os.path.abspath(folder)
        model = load(path_or_bytes, options)
        self._files = ModelFiles(model.files)
        self._source: str | bytes
        if isinstance(path_or_bytes, bytes):
            self._source = path_or_bytes
        else:
            self._source = os.path.abspath(path_or_bytes)
        # Libraries read these four.
        self._providers = [PROVIDER]
        self._provider_options: dict[str, dict[str, str]] = {PROVIDER: {}}
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._profile = Profile(options.profile_file_prefix) if options.enable_profiling else None
        self._session = _Session(model, options._native(), options.max_bytes)
        self._overridable = model.optional_inputs
        self._metadata = ModelMetadata(*model.metadata)
        if self._profile:
            self._session.on_profile = self._profile.add_run
            self._write_profile = weakref.finalize(self, self._profile.write)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "source": self._source,
            "options": self._sess_options,
            "digests": self._files.digests,
        }

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        InferenceSession.__init__(self, state["source"], state["options"])
        self._files.expect(state["digests"])

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Computes the named outputs, or all. Inputs are read in place, and never changed."""
        return self._session.run(output_names or (), dict(input_feed), run_options)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(outputs, user_data, error)`.

        The error is a message, or empty.
        """

        def report(run: Future[list[Any]]) -> None:
            error = run.exception()
            callback([] if error else run.result(), user_data, str(error or ""))

        feed = dict(input_feed)
        self._worker.submit(self.run, output_names, feed, run_options).add_done_callback(report)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        binding = self.io_binding()
        for name, value in input_dict_ort_values.items():
            binding.bind_ortvalue_input(name, value)
        names = output_names or [output.name for output in self.get_outputs()]
        for name in names:
            binding.bind_output(name)
        self.run_with_iobinding(binding, run_options)
        return [binding._results[name] for name in names]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self._session, run_options)

    def end_profiling(self) -> str:
        """Writes the profile, and returns its path. That is empty if there is none to write."""
        self._session.on_profile = None
        return (self._write_profile() or "") if self._profile else ""

    def get_profiling_start_time_ns(self) -> int:
        return self._profile.start_ns if self._profile else 0

    def get_inputs(self) -> list[NodeArg]:
        return self._session.inputs

    def get_outputs(self) -> list[NodeArg]:
        return self._session.outputs

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._overridable)

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_session_options(self) -> SessionOptions:
        return copy.deepcopy(self._sess_options)

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return copy.deepcopy(self._provider_options)

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        warn_of_other_providers(providers)

    def enable_fallback(self) -> None:
        """There is no other provider to fall back on."""

    def disable_fallback(self) -> None:
        """There is no other provider to fall back on."""

    @functools.cached_property
    def _worker(self) -> ThreadPoolExecutor:
        # Each run has all the session's threads. A second lets a callback wait for another run.
        return ThreadPoolExecutor(2, "tenon")
