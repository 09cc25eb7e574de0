"""Times tenon beside ONNX Runtime, in alternating rounds, and prints a Markdown table."""

from collections.abc import Iterator
from statistics import geometric_mean, median

import engines
import models
import onnxruntime
import scenarios


def workloads() -> Iterator[models.Workload]:
    yield from (models.resnet(1, depth) for depth in [18, 50])
    yield models.mobilenet()
    yield from (models.minilm(*size) for size in [(1, 16), (1, 128), (8, 64)])
    yield from (models.distilgpt2(*size) for size in [(64, 0), (1, 64)])
    yield scenarios.whisper_encoder("script")
    yield scenarios.silero(scenarios.speech()[8000:8576])


def main() -> None:
    parser = engines.argument_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each engine takes")
    parser.add_argument("--seconds", type=float, default=0.4, help="about how long a turn is timed")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", default="", help="only the models with this in their names")
    arguments = parser.parse_args()

    peer = f"ONNX Runtime {onnxruntime.__version__}"
    print(f"| Model | Threads | tenon, ms | {peer}, ms | Speed | Over the rounds |")
    print("|---|---|---|---|---|---|")
    speeds = []
    for workload in workloads():
        if arguments.only not in workload.name:
            continue
        runs = max(3, round(arguments.seconds * 1000 / engines.peer_median_ms(workload, 1, 1)))
        for threads in arguments.threads:
            ours, theirs = [], []
            for _ in range(arguments.rounds):
                ours.append(engines.tenon_median_ms(arguments.tenon, workload, threads, runs))
                theirs.append(engines.peer_median_ms(workload, threads, runs))
            speeds.append(median(theirs) / median(ours))
            ratios = [other / own for own, other in zip(ours, theirs, strict=True)]
            times = f"{median(ours):.3g} | {median(theirs):.3g}"
            speed = f"{speeds[-1]:.2f}x | {min(ratios):.2f} to {max(ratios):.2f}"
            print(f"| {workload.name} | {threads} | {times} | {speed} |", flush=True)
    print(f"\nGeometric mean: {geometric_mean(speeds):.2f}x")


if __name__ == "__main__":
    main()
