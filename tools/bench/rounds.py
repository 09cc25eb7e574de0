"""Measures one row: checks that the engines agree, then lets them take turns."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import compare
import contenders
import engines
import machine
from contenders import Contender
from figures import COLD, GROWTH, MEMORY, TENON, WARM, Figures, Row
from models import Workload
from peers import PEERS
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
    one_node = {
        each.name: contenders.one_node_bytes(settings.program, each.name) for each in entrants
    }
    for name, report in reports:
        # The tenon program cannot be asked without a model, so one node stands for none.
        idle = one_node[name] if name == TENON else report["idle_rss_bytes"]
        row.add(COLD, name, report["load_ms"] + report["first_ms"])
        row.add(MEMORY, name, (report["peak_rss_bytes"] - idle) / 2**20)
        row.add(GROWTH, name, (report["peak_rss_bytes"] - one_node[name]) / 2**20)


def fill_file_cache(models: set[Path], settings: Settings) -> None:
    """With the engines' libraries, the models, and the external weights named after them."""
    for name in [TENON, *settings.peers]:
        contenders.one_node_bytes(settings.program, name)
    for path in (path for model in models for path in model.parent.glob(f"{model.name}*")):
        with path.open("rb") as file:
            while file.read(2**20):
                pass


@dataclass(frozen=True)
class Trial:
    """One case with its models and inputs made."""

    workload: Workload
    baseline: Workload
    tolerance: float
    settings: Settings

    def agreeing_peers(self, row: Row, stack: ExitStack) -> Iterator[contenders.Peer]:
        """Those within the tolerance of tenon, or of a peer that is: rounding errors add up."""
        agreed = [engines.tenon_outputs(self.settings.program, self.workload, row.threads)]
        for name in self.settings.peers:
            try:
                peer = stack.enter_context(contenders.peer_on(name, self.baseline, row.threads))
            except PeerError as error:
                row.failures[name] = str(error)
                continue
            theirs = peer.outputs()
            errors = [compare.greatest_error(outputs, theirs) for outputs in agreed]
            row.differences[name] = errors[0]
            if any(error <= self.tolerance for error in errors):
                agreed.append(theirs)
                yield peer
            else:
                row.disagreeing.append(name)

    def measure(self, row: Row, figures: Figures) -> None:
        with ExitStack() as stack:
            peers = list(self.agreeing_peers(row, stack))
            for peer in peers:
                figures.peers[peer.name] = f"{PEERS[peer.name].title} {peer.report['version']}"
            program = self.settings.program
            tenon = stack.enter_context(contenders.tenon_on(program, self.workload, row.threads))
            row.operations = tenon.report.get("operations", 0)
            row.weight_bytes = machine.weight_bytes(self.workload.model)
            time_warm(row, [tenon, *peers], self.settings)
            if self.settings.cold_rounds:
                time_cold(row, [tenon, *peers], self.settings)
        figures.rows.append(row)


def measure(suite: Suite, case: Case, settings: Settings, figures: Figures) -> None:
    """Adds a row to `figures` for each count of threads."""
    workload = case.make()
    baseline = case.make_baseline() if case.make_baseline else workload
    if settings.cold_rounds:
        fill_file_cache({workload.model, baseline.model}, settings)
    trial = Trial(workload, baseline, suite.tolerance, settings)
    for threads in settings.threads:
        trial.measure(Row(suite.name, case.name, threads), figures)
