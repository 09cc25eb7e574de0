"""Times tenon beside its peers, in alternating rounds, and prints Markdown tables.

The exit status is 1 if a peer's outputs differ from tenon's, or if with --narrow tenon's error is
over 1.5 times a peer's.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import engines
import machine
import narrow
import narrow_table
import rounds
import suites
import synthetic
import tables
from driver import check_files, unwind_on_sigterm
from figures import NARROW, Figures
from peers import ENGINES, PEERS
from rounds import Settings
from suites import Case, Suite

MEASURES = ["warm", "cold", "chain"]


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = engines.argument_parser(__doc__)
    add = parser.add_argument
    add("--peak", type=Path, help="the program that measures the machine's peak")
    sets = parser.add_mutually_exclusive_group().add_argument
    sets("--further", action="store_true", help="time the further models, and not the main ones")
    sets("--trees", action="store_true", help="time tree ensembles, and not the main models")
    sets("--narrow", action="store_true", help="time f16, bf16, int8 and 4 bits against f32")
    add("--only", nargs="+", default=[""], help="only the models with one of these in their names")
    add("--measures", nargs="+", choices=MEASURES, default=MEASURES, help="cold includes memory")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    add("--threads", type=count, nargs="+", default=[1, 2])
    add("--rounds", type=count, help="warm turns of each engine: 7, or 5 with --narrow")
    add("--cold-rounds", type=count, help="fresh starts of each; by default half of --rounds")
    add("--seconds", type=float, default=0.1, help="about how long a warm turn is timed")
    add("--save", type=Path, metavar="FILE", help="write the figures as JSON")
    add("--load", type=Path, metavar="FILE", help="show saved figures, and measure nothing")
    add("--chart", type=Path, metavar="FILE", help="draw the figures as .svg or .png")
    arguments = parser.parse_args()
    arguments.rounds = arguments.rounds or (5 if arguments.narrow else 7)
    if arguments.narrow and arguments.chart:
        parser.error("--narrow has no chart")
    if arguments.trees:
        # OpenVINO has no such operators.
        arguments.peers = ["onnxruntime", "tl2cgen"]
    check_files(parser, arguments)
    return arguments


def settings_of(arguments: argparse.Namespace) -> Settings:
    cold_rounds = arguments.cold_rounds or max(1, arguments.rounds // 2)
    return Settings(
        program=arguments.tenon.resolve(),
        peers=[name for name in ENGINES if name in arguments.peers],
        threads=arguments.threads,
        warm_rounds=arguments.rounds if "warm" in arguments.measures else 0,
        cold_rounds=cold_rounds if "cold" in arguments.measures else 0,
        turn_seconds=arguments.seconds,
    )


def chosen_suites(arguments: argparse.Namespace) -> Iterator[tuple[Suite, Settings]]:
    settings = settings_of(arguments)
    if arguments.trees:
        yield suites.TREES, settings
        return
    if settings.warm_rounds or settings.cold_rounds:
        yield suites.FURTHER if arguments.further else suites.MAIN, settings
    if "chain" in arguments.measures:
        yield suites.CHAIN, replace(settings, warm_rounds=arguments.rounds, cold_rounds=0)


def chosen_names(arguments: argparse.Namespace, offered: list[str]) -> list[str]:
    words = [word.lower() for word in arguments.only]
    chosen = [name for name in offered if any(word in name.lower() for word in words)]
    if not chosen:
        sys.exit(f"--only matches none of: {'; '.join(offered)}")
    return chosen


def chosen_cases(arguments: argparse.Namespace) -> list[tuple[Suite, Case, Settings]]:
    offered = [
        (suite, case, settings)
        for suite, settings in chosen_suites(arguments)
        for case in suite.cases
    ]
    names = chosen_names(arguments, [case.name for _, case, _ in offered])
    return [entry for entry in offered if entry[1].name in names]


@contextmanager
def progress(name: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    print(f"{name}: measured in {time.monotonic() - started:.0f} s", file=sys.stderr)


def measure_narrow(arguments: argparse.Namespace) -> Figures:
    figures = Figures(machine.processor())
    settings = replace(settings_of(arguments), warm_rounds=arguments.rounds)
    for name in chosen_names(arguments, list(narrow.CASES)):
        with progress(name):
            narrow.measure(name, settings, figures)
    return figures


def measure(arguments: argparse.Namespace) -> Figures:
    if arguments.narrow:
        return measure_narrow(arguments)
    cases = chosen_cases(arguments)
    if any(suite is suites.CHAIN for suite, _, _ in cases):
        synthetic.check_chain_is_unfused(arguments.tenon.resolve())
    figures = Figures(machine.processor(), {name: ENGINES[name].title for name in arguments.peers})
    wants_peak = arguments.peak and any(settings.warm_rounds for _, _, settings in cases)
    before = [machine.peak(arguments.peak, threads) for threads in arguments.threads if wants_peak]
    for suite, case, settings in cases:
        with progress(case.name):
            rounds.measure(suite, case, settings, figures)
    figures.peaks = [machine.peak(arguments.peak, peak.threads, peak) for peak in before]
    return figures


def main() -> int:
    arguments = parse_arguments()
    unwind_on_sigterm()
    figures = Figures.load(arguments.load) if arguments.load else measure(arguments)
    if arguments.save:
        figures.save(arguments.save)
    is_narrow = figures.suites() == [NARROW]
    print(narrow_table.markdown(figures) if is_narrow else tables.markdown(figures))
    if arguments.chart and is_narrow:
        sys.exit("the figures of --narrow have no chart")
    if arguments.chart:
        import chart

        chart.draw(figures, arguments.chart)
    return 1 if any(row.disagreeing for row in figures.rows) else 0


if __name__ == "__main__":
    sys.exit(main())
