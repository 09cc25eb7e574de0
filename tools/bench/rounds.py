"""Measures one row: checks that the engines agree, then lets them take turns."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import compare
import contenders
import engines
import machine
import synthetic
from contenders import Contender
from figures import COLD, MEMORY, TENON, WARM, Figures, Row
from models import Workload
from peers import ENGINES
from scenarios import Arrays
from stopped import PeerError
from suites import Case, Suite

# So that a turn's median can leave out one disturbed run.
FEWEST_RUNS = 3


@dataclass(frozen=True)
class Settings:
    program: Path
    peers: list[str]
    threads: list[int]
    # A measure with no rounds is not taken.
    warm_rounds: int
    cold_rounds: int
    turn_seconds: float


def turns(entrants: list[Contender], rounds: int) -> Iterator[Contender]:
    """Each round begins with the next engine, so that none always runs first."""
    for number in range(rounds):
        first = number % len(entrants)
        yield from entrants[first:] + entrants[:first]


def time_warm(row: Row, entrants: list[Contender], settings: Settings) -> None:
    latest_ms = {entrant.name: entrant.report["median_ms"] for entrant in entrants}
    for entrant in turns(entrants, settings.warm_rounds):
        runs = max(FEWEST_RUNS, round(settings.turn_seconds * 1000 / latest_ms[entrant.name]))
        latest_ms[entrant.name] = entrant.median_ms(runs)
        row.add(WARM, entrant.name, latest_ms[entrant.name])


def time_cold(row: Row, entrants: list[Contender], settings: Settings) -> None:
    """The entrants' own starts are the first round."""
    reports = [(entrant.name, entrant.report) for entrant in entrants]
    for entrant in turns(entrants, settings.cold_rounds - 1):
        reports.append((entrant.name, entrant.fresh_report()))
    for name, report in reports:
        row.add(COLD, name, report["load_ms"] + report["first_ms"])
        row.add(MEMORY, name, contenders.used_mib(report))


def fill_file_cache(model: Path, settings: Settings) -> None:
    """With the engines' libraries, the model, and the external weights named after it."""
    for name in {TENON, *settings.peers} - {"tl2cgen"}:
        with contenders.started(name, synthetic.one_node(), 1):
            pass
    for path in model.parent.glob(f"{model.name}*"):
        with path.open("rb") as file:
            while file.read(2**20):
                pass


@dataclass(frozen=True)
class Trial:
    """One case with its models and inputs made."""

    workload: Workload
    # What the engines must agree on, if not the same.
    checked: Workload | None
    tolerance: float
    settings: Settings

    def outputs(self, entrant: Contender, threads: int) -> Arrays:
        if self.checked is None:
            return entrant.outputs()
        with contenders.started(entrant.name, self.checked, threads) as other:
            return other.outputs()

    def agreeing_peers(self, row: Row, tenon: Contender, stack: ExitStack) -> Iterator[Contender]:
        """Those within the tolerance of tenon, or of a peer that is: rounding errors add up."""
        agreed = [self.outputs(tenon, row.threads)]
        for name in self.settings.peers:
            try:
                peer = stack.enter_context(contenders.started(name, self.workload, row.threads))
                theirs = self.outputs(peer, row.threads)
            except PeerError as error:
                row.failures[name] = str(error)
                continue
            errors = [compare.greatest_error(outputs, theirs) for outputs in agreed]
            row.differences[name] = errors[0]
            if any(error <= self.tolerance for error in errors):
                agreed.append(theirs)
                yield peer
            else:
                row.disagreeing.append(name)

    def measure(self, row: Row, figures: Figures) -> None:
        with ExitStack() as stack:
            tenon = stack.enter_context(contenders.started(TENON, self.workload, row.threads))
            peers = list(self.agreeing_peers(row, tenon, stack))
            for peer in peers:
                figures.peers[peer.name] = f"{ENGINES[peer.name].title} {peer.report['version']}"
            time_warm(row, [tenon, *peers], self.settings)
            if self.settings.cold_rounds:
                time_cold(row, [tenon, *peers], self.settings)
        figures.rows.append(row)


def measure(suite: Suite, case: Case, settings: Settings, figures: Figures) -> None:
    """Adds a row to `figures` for each count of threads."""
    workload = case.make()
    if settings.cold_rounds:
        fill_file_cache(workload.model, settings)
    checked = case.make_checked() if case.make_checked else None
    trial = Trial(workload, checked, suite.tolerance, settings)
    sizes = engines.operations(settings.program, workload), machine.weight_bytes(workload.model)
    for threads in settings.threads:
        trial.measure(Row(suite.name, case.name, threads, *sizes), figures)
