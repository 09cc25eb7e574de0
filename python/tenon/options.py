"""The options of sessions and runs. One that would go unheeded raises when it is set."""

import difflib
import enum
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NoReturn, Self

from tenon import environment
from tenon._core import DType, _Options, _RunOptions, bf16, f32, i8
from tenon.errors import InvalidArgument, Unsupported
from tenon.typing import DTypeLike

DATA_FOLDER = "session.model_external_initializers_file_folder_path"
# The options and config entries by which ONNX Runtime promises a result, and why tenon cannot.
UNKEPT_PROMISES = {
    "optimized_model_filepath": "tenon writes no optimized model; see tenon check --plan",
    "ep.context_enable": "tenon writes no compiled model",
    "session.collect_node_memory_stats_to_file": "tenon writes no memory statistics",
    "session.debug_layout_transformation": "tenon writes no transformed model",
    "session.disable_cpu_ep_fallback": "tenon runs only on the CPU",
}


def check_names(names: Iterable[str], known: Collection[str], error: type[Exception]) -> None:
    """Raises for a name that is not known, with the nearest that is."""
    for name in names:
        if name in known:
            continue
        meant = difflib.get_close_matches(name, known, n=1)
        advice = f"did you mean {meant[0]}?" if meant else f"choose from {', '.join(known)}"
        raise error(f"unknown option {name!r}; {advice}")


def check_promise(name: str, value: object) -> None:
    # Some options are config entries too.
    reason = UNKEPT_PROMISES.get(name) or UNKEPT_PROMISES.get(name.removeprefix("session."))
    if reason and value and value != "0":
        raise Unsupported(f"{name} is not supported: {reason}")


def precision_dtype(precision: object) -> DType:
    """Raises unless it is None, or names f32, bf16 or int8 as any dtype may be named."""
    if precision is None:
        return f32
    for dtype in (f32, bf16, i8):
        if dtype.__eq__(precision) is True:
            return dtype
    raise InvalidArgument(f"precision must be None, 'f32', 'bf16' or 'int8', not {precision!r}")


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


class ExecutionOrder(enum.IntEnum):
    """Nodes run in the same order in all."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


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
    enable_mem_reuse: bool = True
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    enable_profiling: bool = False
    # This can only be off.
    optimized_model_filepath: str = ""
    # This is tenon's own: it maps the model's files, which must then stay as they are.
    mmap: bool = False
    # This too: it seeds the random operators that have no seed.
    seed: int | None = None
    # And this: "bf16" or "int8" has the heavy products of an f32 model round their operands.
    precision: DTypeLike | None = None
    # These two look inside the graph: values to give as further outputs, and a check of each node.
    values: Sequence[str] = ()
    check_finite: bool = False

    # A type checker that saw these would accept any name.
    if not TYPE_CHECKING:

        def __new__(cls, *values: object, **named: object) -> Self:
            check_names(named, cls._names(), TypeError)
            return super().__new__(cls)

        def __setattr__(self, name: str, value: object) -> None:
            check_names([name], self._names(), AttributeError)
            check_promise(name, value)
            if name == "precision":
                precision_dtype(value)
            super().__setattr__(name, value)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.dimensions[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Changes nothing: runs take any size there, and each size is prepared once."""

    def has_providers(self) -> bool:
        return False

    def add_initializer(self, name: str, value: object) -> NoReturn:
        raise Unsupported("add_initializer is not supported: save the weights with the model")

    def add_external_initializers(self, names: object, values: object) -> NoReturn:
        raise Unsupported(
            f"add_external_initializers is not supported: name their folder in {DATA_FOLDER}"
        )

    def register_custom_ops_library(self, path: str) -> NoReturn:
        raise Unsupported(f"tenon cannot load {path!r}: its own custom operators are in C++")

    def add_session_config_entry(self, key: str, value: str) -> None:
        if "." not in key:
            raise InvalidArgument(
                f"{key!r} is no config entry, whose keys are like session.disable_prepacking; "
                "set an option as an attribute"
            )
        check_promise(key, value)
        self.config_entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self.config_entries[key]

    @classmethod
    def _names(cls) -> list[str]:
        return [each.name for each in fields(cls)]

    def _native(self) -> _Options:
        optimize = self.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL
        seed = environment.seed if self.seed is None else self.seed
        return _Options(
            threads=self.intra_op_num_threads,
            allow_fallback=self.allow_fallback,
            optimize=optimize,
            dimensions=self.dimensions,
            seed=None if seed is None else seed % 2**64,
            precision=precision_dtype(self.precision),
            values=self.values,
            check_finite=self.check_finite,
        )


class RunOptions(_RunOptions):
    """`terminate` and `timeout` end a run. Each option is also a keyword."""

    # These tune ONNX Runtime, and change nothing here.
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    config_entries: dict[str, str]

    def __init__(self, **named: Any) -> None:
        super().__init__()
        check_names(named, self._names(), TypeError)
        self.config_entries = {}
        for name, value in named.items():
            setattr(self, name, value)

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            check_names([name], self._names(), AttributeError)
            super().__setattr__(name, value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self.config_entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self.config_entries[key]

    @staticmethod
    def _names() -> list[str]:
        return ["terminate", "timeout", *RunOptions.__annotations__]
