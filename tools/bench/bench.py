"""Times tenon beside ONNX Runtime, in alternating rounds, and prints a Markdown table."""

from statistics import median

import engines
import models
import onnxruntime


def main() -> None:
    parser = engines.argument_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each engine takes")
    parser.add_argument("--runs", type=int, default=20, help="timed runs in a turn")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()

    print(f"| Model | Threads | tenon, ms | ONNX Runtime {onnxruntime.__version__}, ms | Speed |")
    print("|---|---|---|---|---|")
    for workload in [
        models.minilm(1, 16),
        models.minilm(1, 128),
        models.minilm(8, 64),
        models.resnet(1),
    ]:
        for threads in arguments.threads:
            ours, theirs = [], []
            for _ in range(arguments.rounds):
                ours.append(
                    engines.tenon_median_ms(arguments.tenon, workload, threads, arguments.runs)
                )
                theirs.append(engines.peer_median_ms(workload, threads, arguments.runs))
            cells = (
                f"{median(ours):.2f} | {median(theirs):.2f} | {median(theirs) / median(ours):.2f}x"
            )
            print(f"| {workload.name} | {threads} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
