"""The calls of ONNX Runtime that concern the whole process. Only `set_seed` changes anything."""

import enum
from dataclasses import dataclass
from typing import Any

from tenon._core import __version__

__all__ = [
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtMemType",
    "OrtMemoryInfo",
    "create_and_register_allocator",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_ep_devices",
    "get_version_string",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]

PROVIDER = "CPUExecutionProvider"
# The release of ONNX Runtime whose interface this is.
INTERFACE_VERSION = "1.32.0"

seed: int | None = None


def set_seed(value: int, /) -> None:
    """Seeds the random operators of later sessions, where neither they nor the options have one."""
    global seed
    seed = value


def get_available_providers() -> list[str]:
    return [PROVIDER]


def get_all_providers() -> list[str]:
    return [PROVIDER]


def get_ep_devices() -> list[Any]:
    """Only providers that are plugged in have any."""
    return []


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return INTERFACE_VERSION


def get_build_info() -> str:
    return f"tenon {__version__}, with the interface of ONNX Runtime {INTERFACE_VERSION}"


def set_default_logger_severity(severity: int) -> None:
    """tenon logs nothing."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """tenon logs nothing."""


def enable_telemetry_events() -> None:
    """tenon has no telemetry."""


def disable_telemetry_events() -> None:
    """tenon has no telemetry."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """tenon needs none of them."""


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """Each session has its own threads."""


class OrtAllocatorType(enum.IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(enum.IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


@dataclass(frozen=True)
class OrtMemoryInfo:
    name: str
    allocator_type: OrtAllocatorType
    device_id: int
    mem_type: OrtMemType


class OrtArenaCfg:
    def __init__(self, *settings: Any) -> None:
        self.settings = settings


def create_and_register_allocator(memory: OrtMemoryInfo, arena: OrtArenaCfg | None) -> None:
    """Each session plans its own memory."""
