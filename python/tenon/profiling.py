"""The profile that `enable_profiling` asks for: a Chrome trace, with ONNX Runtime's names."""

import json
import os
import threading
import time
from pathlib import Path
from typing import Any

MOST_EVENTS = 1_000_000


class Profile:
    def __init__(self, prefix: str) -> None:
        self.start_ns = time.time_ns()
        stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
        self._path = Path(f"{prefix}_{stamp}_{self.start_ns % 10**9:09}.json")
        self._folder = Path.cwd()
        self._events: list[dict[str, Any]] = []

    def add_run(self, run_ns: int, nodes: list[tuple[str, str, int, int]]) -> None:
        """The run has just ended. Each node has a name, an operator, a start and a duration."""
        if len(self._events) >= MOST_EVENTS:
            return
        began = time.time_ns() - run_ns - self.start_ns
        for name, op, start, duration in nodes:
            details = {"op_name": op, "provider": "CPUExecutionProvider"}
            self._add("Node", f"{name}_kernel_time", began + start, duration, details)
        self._add("Session", "model_run", began, run_ns, {})

    def write(self) -> str:
        (self._folder / self._path).write_text(json.dumps(self._events))
        return str(self._path if self._folder == Path.cwd() else self._folder / self._path)

    def _add(self, kind: str, name: str, start: int, duration: int, args: dict[str, str]) -> None:
        self._events.append(
            {
                "cat": kind,
                "name": name,
                "ph": "X",
                "pid": os.getpid(),
                "tid": threading.get_native_id(),
                "ts": start / 1000,
                "dur": duration / 1000,
                "args": args,
            }
        )
