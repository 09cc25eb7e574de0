"""Times the tensor API beside NumPy and PyTorch, and prints Markdown tables.

The exit status is 1 if a result of tenon's is that of neither peer.
"""

import argparse
import itertools
import re
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import machine
from driver import check_files, unwind_on_sigterm
from ops.catalogue import ALL, OPERATIONS
from ops.measure import PEERS, Contest
from ops.operands import FAR, NEAR
from ops.results import Results, Row

from ops import report


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--library", type=Path, required=True, help="the module that calls tenon")
    add("--peak", type=Path, required=True, help="the program that measures the machine's peak")
    add("--openblas", type=Path, required=True, help="the Python whose NumPy is on OpenBLAS")
    add("--only", type=re.compile, default="", metavar="REGEX", help="such as 'sum.*f32.*in L2'")
    add("--threads", type=int, nargs="+", choices=range(1, 1025), default=[1, 2], metavar="N")
    add("--save", type=Path, metavar="FILE", help="write the figures as JSON")
    add("--load", type=Path, metavar="FILE", help="show saved figures, and measure nothing")
    add("--chart", type=Path, metavar="FILE", help="draw a heat map as .svg or .png")
    arguments = parser.parse_args()
    check_files(parser, arguments)
    return arguments


def chosen_rows(pattern: re.Pattern[str], threads: int) -> Iterator[tuple[int, Row]]:
    """A dtype's rows come together, since they share their memory."""
    for dtype, size in itertools.product(ALL, [NEAR, FAR]):
        for number, each in enumerate(OPERATIONS):
            for layout in each.layouts if dtype in each.dtypes and size in each.sizes else []:
                row = Row(each.family, each.name, dtype, layout, size, threads, each.streams)
                if pattern.search(f"{row.family}: {row.label}"):
                    yield number, row


def measure(arguments: argparse.Namespace) -> Results:
    results = Results(machine.processor())
    measured: list[tuple[int, Row]] = []
    for threads in arguments.threads:
        rows = list(chosen_rows(arguments.only, threads))
        if not rows:
            sys.exit("--only matches no row")
        before = machine.peak(arguments.peak, threads)
        with closing(Contest(threads, arguments.library.resolve(), arguments.openblas)) as contest:
            results.versions = {peer: contest.engines[peer].report["version"] for peer in PEERS}
            for dtype, group in itertools.groupby(rows, lambda entry: entry[1].dtype):
                print(f"{dtype}, threads: {threads}", file=sys.stderr)
                for number, row in group:
                    contest.measure(number, row)
        results.peaks.append(machine.peak(arguments.peak, threads, before))
        measured += rows
    # A row that neither peer has cannot be compared.
    results.rows = [row for _, row in sorted(measured, key=lambda e: e[0]) if len(row.seconds) > 1]
    return results


def main() -> int:
    arguments = parse_arguments()
    unwind_on_sigterm()
    results = Results.load(arguments.load) if arguments.load else measure(arguments)
    if arguments.save:
        results.save(arguments.save)
    print(report.markdown(results))
    if arguments.chart:
        from ops import heat_map

        heat_map.draw(results, arguments.chart)
    return 0 if all(row.agrees for row in results.rows) else 1


if __name__ == "__main__":
    sys.exit(main())
