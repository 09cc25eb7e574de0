"""One engine's process. Its arguments are the engine, the threads and tenon's library."""

import json
import sys
import time
from statistics import median
from typing import Any

from ops import catalogue
from ops.engines import Call, NumPy, PyTorch, Tenon

# A turn of a short call is at least this long.
TURN_SECONDS = 0.002


def turn(call: Call) -> float:
    """The median of the calls. Each includes allocating its result, and letting go of it."""
    times: list[float] = []
    total = 0.0
    while total < TURN_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return median(times)


class Worker:
    def __init__(self, name: str, threads: int, library: str) -> None:
        self.engine: Tenon | NumPy | PyTorch
        if name == "tenon":
            self.engine = Tenon(threads, library)
        else:
            self.engine = PyTorch(threads) if name == "PyTorch" else NumPy()
        self.call: Call | None = None

    def begin(self, number: int, dtype: str, layout: str, size: str) -> dict[str, Any]:
        """Makes the first call of a row. The answer is empty if the engine lacks the operation."""
        operation = catalogue.OPERATIONS[number]
        operands = operation.make(dtype, layout, size)
        self.call = self.engine.prepare(operation, operands)
        if self.call is None:
            return {}
        start = time.perf_counter()
        try:
            value = self.call()
        except (NotImplementedError, RuntimeError):
            return {}
        seconds = time.perf_counter() - start
        result = self.engine.result(value)
        return {
            "seconds": seconds,
            "sample": result.sample.view(float).tolist(),
            "bytes": result.nbytes + sum(operand.nbytes for operand in operands),
            "operations": catalogue.arithmetic_of(operation, dtype, operands),
        }

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if request:
            return self.begin(**request)
        assert self.call
        return {"seconds": turn(self.call)}


def main() -> None:
    worker = Worker(sys.argv[1], int(sys.argv[2]), sys.argv[3])
    print(json.dumps({"version": worker.engine.version}), flush=True)
    for line in sys.stdin:
        print(json.dumps(worker.answer(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
