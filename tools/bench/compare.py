"""Checks that tenon's outputs for real models match those of ONNX Runtime."""

import sys

import engines
import models
import numpy as np

# As a share of the largest output.
TOLERANCE = 1e-4


def main() -> int:
    arguments = engines.argument_parser(__doc__).parse_args()
    workloads = [models.minilm(*size) for size in [(1, 7), (1, 128), (3, 33), (8, 64), (2, 256)]]
    workloads += [models.resnet(batch) for batch in [1, 3]]
    all_match = True
    for workload in workloads:
        ours = engines.tenon_outputs(arguments.tenon, workload)
        for actual, expected in zip(ours, engines.peer_outputs(workload), strict=True):
            error = np.inf
            if (actual.shape, actual.dtype) == (expected.shape, expected.dtype):
                error = np.abs(actual - expected).max() / np.abs(expected).max()
            matches = bool(error <= TOLERANCE)
            all_match &= matches
            print(
                f"{workload.name:24} {error:.1e} of the largest  {'ok' if matches else 'DIFFERS'}"
            )
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
