"""Times models on a shape that is new in every call, beside the same shape again."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from statistics import median

import contenders
import further
import models
import numpy as np
import rounds
from driver import unwind_on_sigterm
from figures import TENON
from models import Workload
from peers import ENGINES, PEERS
from tables import number, table


def reranker(exporter: str) -> Workload:
    """On the first 48 tokens of the longest sequence of its batch."""
    workload = further.padded_classifier(exporter)
    return replace(workload, feed={name: x[-1:, :48].copy() for name, x in workload.feed.items()})


# The last axis of every input is cut to each of the lengths, once.
SERIES: dict[str, tuple[Callable[[], Workload], range]] = {
    "MiniLM-L6, 3 to 23 tokens": (partial(models.minilm, 1, 24), range(3, 24)),
    "MiniLM-L6, 24 to 124 tokens": (partial(models.minilm, 1, 128), range(24, 128, 4)),
    "Reranker, 3 to 47 tokens": (partial(reranker, "script"), range(3, 48, 2)),
    "The same from dynamo": (partial(reranker, "dynamo"), range(3, 48, 2)),
}


def cells(workload: Workload, lengths: range, threads: int) -> list[str]:
    """Ratios are the medians over the lengths."""
    new: dict[str, list[float]] = {name: [] for name in [TENON, *PEERS]}
    repeated = []
    with ExitStack() as stack:
        entrants = [
            stack.enter_context(contenders.started(name, workload, threads, "--open"))
            for name in new
        ]
        for entrant in rounds.turns(entrants, len(lengths)):
            times = entrant.ask(length=lengths[len(new[entrant.name])])
            new[entrant.name].append(times["new_ms"])
            if entrant.name == TENON:
                repeated.append(times["repeated_ms"])
    ratios = [
        np.divide(new[TENON], repeated),
        *(np.divide(new[peer], new[TENON]) for peer in PEERS),
    ]
    return [number(median(new[TENON])), *(f"{np.median(ratio):.2f}" for ratio in ratios)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    unwind_on_sigterm()
    heads = ["Series", "Threads", "tenon, ms", "Over a repeated shape"]
    heads += [f"Speed against {ENGINES[peer].title}" for peer in PEERS]
    rows = [
        [name, str(threads), *cells(make(), lengths, threads)]
        for name, (make, lengths) in SERIES.items()
        for threads in arguments.threads
    ]
    print(table(heads, rows))


if __name__ == "__main__":
    main()
