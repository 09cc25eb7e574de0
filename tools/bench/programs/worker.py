"""One engine's process. Its arguments are the engine, the threads and a library of C++."""

import json
import sys
from collections.abc import Callable

from ops.engines import Call
from ops.worker import turn

from programs import engines
from programs.formulas import FORMULAS
from programs.programs import PROGRAMS
from programs.workload import Noise

ENGINES: dict[str, Callable[[int, str], engines.Engine]] = {
    "C++": engines.TenonCpp,
    "Python": lambda threads, _: engines.TenonPython(threads),
    "NumPy": lambda *_: engines.NumPy(),
    "PyTorch": lambda threads, _: engines.PyTorch(threads, uses_compiler=False),
    "torch.compile": lambda threads, _: engines.PyTorch(threads, uses_compiler=True),
    "numexpr": lambda threads, _: engines.NumExpr(threads),
    "Eigen": lambda _, library: engines.Eigen(library),
}


def main() -> None:
    engine = ENGINES[sys.argv[1]](int(sys.argv[2]), sys.argv[3])
    workloads = {workload.name: workload for workload in [*PROGRAMS, *FORMULAS]}
    print(json.dumps({"version": engine.version}), flush=True)
    call: Call | None = None
    for line in sys.stdin:
        answer: dict[str, object] = {}
        if request := json.loads(line):
            workload = workloads[request["name"]]
            operands = workload.operands(Noise(), request["side"])
            if call := engine.prepare(workload, operands, workload in FORMULAS):
                answer["sample"] = engine.sample(call()).view(float).tolist()
        elif call:
            answer["seconds"] = turn(call)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
