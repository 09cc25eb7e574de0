"""Times whole programs and compiled formulas beside their peers, and prints Markdown tables.

The exit status is 1 if a result of tenon's is not NumPy's.
"""

import argparse
import re
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import machine
from driver import unwind_on_sigterm
from ops.measure import agree, thread_settings
from programs.formulas import FORMULAS
from programs.programs import PROGRAMS
from stopped import StoppedProcess
from tables import number, table

OURS = ["C++", "Python"]
EAGER = ["NumPy", "PyTorch"]
COMPILERS = ["Eigen", "numexpr", "torch.compile"]
SIDES = [300, 2000]
TURNS = 7
# Of the largest sample. Several programs are in f32.
TOLERANCE = 1e-3


@dataclass
class Row:
    label: str
    threads: int
    # The best turn of each engine.
    seconds: dict[str, float]
    agrees: bool

    def speed(self, ours: str, peers: list[str]) -> float:
        return (
            min(self.seconds[peer] for peer in peers if peer in self.seconds) / self.seconds[ours]
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, help="the folder with tenon's modules and Eigen's")
    add("--openblas", type=Path, required=True, help="the Python whose NumPy is on OpenBLAS")
    add("--only", type=re.compile, default="", metavar="REGEX", help="such as 'heat|stencil'")
    add("--without", nargs="+", default=[], choices=COMPILERS, help="compilers to leave out")
    add("--threads", type=int, nargs="+", choices=range(1, 1025), default=[1, 2], metavar="N")
    return parser.parse_args()


def start(name: str, threads: int, arguments: argparse.Namespace) -> StoppedProcess:
    build = arguments.build.resolve()
    python = str(arguments.openblas) if name in ["NumPy", "numexpr", "Eigen"] else sys.executable
    library = build / ("libeigen-formulas.so" if name == "Eigen" else "libtenon-ops.so")
    settings = {"PYTHONPATH": f"{Path(__file__).parent}:{build / 'python'}"}
    if name == "torch.compile":
        # conda's PyTorch does not link its code to SLEEF, and then falls back to scalar loops.
        settings["LD_PRELOAD"] = f"{sys.prefix}/lib/libsleef.so"
    return StoppedProcess(
        [python, "-W", "ignore", "-m", "programs.worker", name, str(threads), str(library)],
        thread_settings(threads) | settings,
    )


def contest(engines: dict[str, StoppedProcess], name: str, side: int, threads: int) -> Row:
    print(f"{name}, threads: {threads}", file=sys.stderr)
    answers = {engine: process.ask(name=name, side=side) for engine, process in engines.items()}
    samples = {engine: answer["sample"] for engine, answer in answers.items() if answer}
    turns = [{engine: engines[engine].ask()["seconds"] for engine in samples} for _ in range(TURNS)]
    return Row(
        f"{name}, {side} square" if side else name,
        threads,
        {engine: min(turn[engine] for turn in turns) for engine in samples},
        all(agree(sample, samples["NumPy"], TOLERANCE) for sample in samples.values()),
    )


def measure(
    work: list[tuple[str, int]], peers: list[str], arguments: argparse.Namespace
) -> list[Row]:
    rows = []
    work = [(name, side) for name, side in work if arguments.only.search(name)]
    for threads in arguments.threads if work else []:
        with ExitStack() as stack:
            engines = {
                name: stack.enter_context(closing(start(name, threads, arguments)))
                for name in OURS + peers
            }
            rows += [contest(engines, name, side, threads) for name, side in work]
    return rows


def report(title: str, rows: list[Row], groups: dict[str, list[str]]) -> str:
    engines = OURS + [peer for peers in groups.values() for peer in peers]
    ratios = [(ours, group) for group in groups for ours in OURS]
    speeds = [[row.speed(ours, groups[group]) for row in rows] for ours, group in ratios]
    lines = [
        [
            row.label,
            str(row.threads),
            *(number(row.seconds[name] * 1e3) if name in row.seconds else "" for name in engines),
            *(f"{column[index]:.2f}" for column in speeds),
        ]
        for index, row in enumerate(rows)
    ]
    blanks = [""] * (1 + len(engines))
    lines.append(["Geometric mean", *blanks, *(f"{geometric_mean(own):.2f}" for own in speeds)])
    lines.append(["Worst", *blanks, *(f"{min(own):.2f}" for own in speeds)])
    heads = [f"{name}, ms" for name in engines] + [
        f"{ours} against {group}" for ours, group in ratios
    ]
    notes = [f"\n\nThe engines do not AGREE on {row.label}." for row in rows if not row.agrees]
    return f"\n### {title}\n\n" + table([title, "Threads", *heads], lines) + "".join(notes)


def main() -> int:
    arguments = parse_arguments()
    unwind_on_sigterm()
    compilers = [name for name in COMPILERS if name not in arguments.without]
    print(f"On {machine.processor()}. A speed is the best peer's time over tenon's.")
    programs = measure([(each.name, 0) for each in PROGRAMS], EAGER, arguments)
    if programs:
        print(report("Programs", programs, {"both": EAGER}))
    work = [(each.name, side) for each in FORMULAS for side in SIDES]
    formulas = measure(work, EAGER + compilers, arguments)
    if formulas:
        print(
            report(
                "Formulas",
                formulas,
                {"both": EAGER} | ({"compilers": compilers} if compilers else {}),
            )
        )
    return 0 if all(row.agrees for row in programs + formulas) else 1


if __name__ == "__main__":
    sys.exit(main())
