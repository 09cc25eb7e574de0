"""Times this build beside another build of the tenon program, in alternating processes."""

import json
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import engines
import narrow
from models import Workload
from suites import CHAIN, FURTHER, MAIN

# The warm runs of one process take about this long.
WARM_MS = 150


def narrow_workload(case: narrow.Case) -> Workload:
    return case.make().narrow


WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{case.name: case.make for case in MAIN.cases + FURTHER.cases + CHAIN.cases},
    **{name: partial(narrow_workload, case) for name, case in narrow.CASES.items()},
}


def report(program: Path, arguments: list[str], runs: int) -> Any:
    command = [str(program), "bench", *arguments, "--json", "--runs", str(runs)]
    return json.loads(subprocess.check_output(command))


def time_ratios(programs: list[Path], arguments: list[str], rounds: int) -> tuple[float, float]:
    """The medians of our time over the other's: warm, and for loading and the first run."""
    runs = max(3, round(WARM_MS / report(programs[1], arguments, 1)["median_ms"]))
    warm, cold = [], []
    for turn in range(rounds):
        order = -1 if turn % 2 else 1
        ours, other = [report(program, arguments, runs) for program in programs[::order]][::order]
        warm.append(ours["median_ms"] / other["median_ms"])
        cold.append((ours["load_ms"] + ours["first_ms"]) / (other["load_ms"] + other["first_ms"]))
    return statistics.median(warm), statistics.median(cold)


def main() -> None:
    parser = engines.argument_parser(__doc__)
    parser.add_argument("other", type=Path, help="the other program")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names of rows")
    parser.add_argument("--threads", nargs="+", default=["1", "2"])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print("| Time over the other's |", *(f"Warm, {n} | Cold, {n} |" for n in options.threads))
    print("|---|" + "--:|--:|" * len(options.threads))
    for name, make in WORKLOADS.items():
        if not any(part in name for part in options.only):
            continue
        with engines.saved_inputs(make()) as (_, arguments):
            ratios = [
                ratio
                for threads in options.threads
                for ratio in time_ratios(
                    [options.tenon, options.other],
                    [*arguments, "--threads", threads],
                    options.rounds,
                )
            ]
        print(f"| {name} |", *(f"{ratio:.2f} |" for ratio in ratios), flush=True)


if __name__ == "__main__":
    main()
