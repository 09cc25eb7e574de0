"""Times models in narrow types against their f32 originals and ONNX Runtime, with their errors."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import contenders
import engines
import models
import narrow_models
import numpy as np
import rounds
import scenarios
from contenders import Contender
from figures import MEMORY, NARROW, TENON, TENON_F32, Figures, Row
from models import Workload
from narrow_models import Pair
from peers import ENGINES, OnnxRuntime
from rounds import Settings
from scenarios import Arrays
from stopped import PeerError

# How many times a peer's error tenon's may be.
GREATEST_ERROR_RATIO = 1.5
HALVES = ["f16", "bf16"]
INT8_PEERS = ("onnxruntime", "onnxruntime-exact")
F32_MODELS: dict[str, Callable[[], Workload]] = {
    "MiniLM-L6 1x128": partial(models.minilm, 1, 128),
    "ResNet-50": partial(models.resnet, 1, 50),
    "whisper-tiny encoder": partial(scenarios.whisper_encoder, "script"),
}


@dataclass(frozen=True)
class Case:
    make: Callable[[], Pair]
    peers: tuple[str, ...] = ("onnxruntime",)


CASES = {
    **{
        f"matmul {size} {kind}": Case(partial(narrow_models.matmul, kind, size))
        for kind in HALVES
        for size in [512, 1024]
    },
    **{f"MiniLM-L6 1x128 {kind}": Case(partial(narrow_models.minilm, kind)) for kind in HALVES},
    **{f"ResNet-50 {kind}": Case(partial(narrow_models.resnet, kind)) for kind in HALVES},
    "distilgpt2 decode f16": Case(narrow_models.distilgpt2),
    "MiniLM-L6 1x128 int8, dynamic": Case(partial(narrow_models.minilm, "int8"), INT8_PEERS),
    "ResNet-50 int8, QDQ": Case(partial(narrow_models.resnet, "int8"), INT8_PEERS),
    **{
        f"SmolLM2-135M decode 4-bit, level {level}": Case(
            partial(narrow_models.smol_in_4_bits, level)
        )
        for level in [0, 4]
    },
    **{
        f"{name}, precision {kind}": Case(partial(narrow_models.at_precision, make, kind), ())
        for name, make in F32_MODELS.items()
        for kind in ["bf16", "int8"]
    },
}


def relative_error(outputs: Arrays, exact: Arrays) -> float:
    """The length of the difference, over that of the exact values."""
    found, wanted = (np.stack(arrays).astype(np.float64) for arrays in [outputs, exact])
    return float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))


def peer_samples(name: str, samples: list[Workload]) -> Arrays:
    """The first output for each."""
    peer = ENGINES[name]()
    assert isinstance(peer, OnnxRuntime)
    session = peer.session(samples[0].model, 1)
    return [session.run(None, sample.feed)[0] for sample in samples]


@dataclass(frozen=True)
class Trial:
    pair: Pair
    peers: tuple[str, ...]
    # What ONNX Runtime gives for the samples of the f32 model.
    exact: Arrays
    settings: Settings

    def start_tenon(self, row: Row, stack: ExitStack) -> list[Contender]:
        program = self.settings.program
        samples = self.pair.samples(self.pair.narrow)
        outputs = [engines.tenon_outputs(program, sample, row.threads)[0] for sample in samples]
        row.errors[TENON] = relative_error(outputs, self.exact)
        entrants: list[Contender] = []
        for name, workload in [(TENON, self.pair.narrow), (TENON_F32, self.pair.original)]:
            tenon = stack.enter_context(contenders.started(TENON, workload, row.threads, name=name))
            row.add(MEMORY, name, contenders.used_mib(tenon.report))
            entrants.append(tenon)
        row.copies = engines.fallback_copies(program, self.pair.narrow.model)
        return entrants

    def start_peers(self, row: Row, stack: ExitStack) -> list[Contender]:
        entrants: list[Contender] = []
        for name in self.peers:
            try:
                peer = stack.enter_context(contenders.started(name, self.pair.narrow, row.threads))
            except PeerError as error:
                row.failures[name] = str(error)
                continue
            outputs = peer_samples(name, self.pair.samples(self.pair.narrow))
            row.errors[name] = relative_error(outputs, self.exact)
            if not row.errors[TENON] <= GREATEST_ERROR_RATIO * row.errors[name]:
                row.disagreeing.append(name)
            entrants.append(peer)
        return entrants


def measure(name: str, settings: Settings, figures: Figures) -> None:
    """Adds a row to `figures` for each count of threads."""
    case = CASES[name]
    pair = case.make()
    exact = peer_samples("onnxruntime", pair.samples(pair.original))
    trial = Trial(pair, case.peers, exact, settings)
    figures.peers |= {peer: ENGINES[peer].title for peer in case.peers}
    for threads in settings.threads:
        row = Row(NARROW, name, threads)
        with ExitStack() as stack:
            entrants = trial.start_tenon(row, stack) + trial.start_peers(row, stack)
            rounds.time_warm(row, entrants, settings)
        figures.rows.append(row)
