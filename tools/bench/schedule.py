"""Simulates the speed-up that the schedule allows on 16 and 64 threads."""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from suites import FURTHER, MAIN

USUAL = ["ResNet-50", "MiniLM-L6 8x64", "distilgpt2 decode 1"]
THREADS = ["16", "64"]


def main() -> None:
    cases = {case.name: case for case in MAIN.cases + FURTHER.cases}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", required=True)
    parser.add_argument("--only", nargs="+", default=USUAL, choices=cases, metavar="MODEL")
    arguments = parser.parse_args()
    titles = " | ".join(
        f"{name}, ms" for name in ("One thread", "All tasks", "Serial", "Simulated")
    )
    print(f"| Model | Threads | {titles} | Speed-up |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.only:
        workload = cases[name].make()
        with tempfile.TemporaryDirectory() as folder:
            inputs = Path(folder) / "inputs.npz"
            arrays: dict[str, Any] = dict(workload.feed)
            np.savez(inputs, **arrays)
            command = [arguments.program, workload.model, inputs, *THREADS]
            lines = subprocess.check_output(command, text=True).splitlines()
        for line in lines:
            threads, *times = line.split()
            one, simulated, serial, work = (1000 * float(time) for time in times)
            figures = (
                f"{one:.2f} | {work:.2f} | {serial:.3f} | {simulated:.2f} | {one / simulated:.1f}"
            )
            print(f"| {name} | {threads} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
