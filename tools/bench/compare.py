"""Checks that tenon's outputs for real models match those of ONNX Runtime."""

import functools
import sys

import engines
import numpy as np
from scenarios import Arrays, all_scenarios

# As a share of the largest value of each output.
TOLERANCE = 1e-4


def greatest_error(ours: Arrays, theirs: Arrays) -> float:
    """Integers, such as chosen tokens, must be equal."""
    if [(array.shape, array.dtype) for array in ours] != [
        (array.shape, array.dtype) for array in theirs
    ]:
        return np.inf
    errors = [0.0]
    for actual, expected in zip(ours, theirs, strict=True):
        if not np.array_equal(actual, expected):
            is_float = expected.dtype.kind == "f"
            errors.append(
                np.abs(actual - expected).max() / np.abs(expected).max() if is_float else np.inf
            )
    return float(np.max(errors))


def main() -> int:
    parser = engines.argument_parser(__doc__)
    parser.add_argument("--only", default="", help="only the scenarios with this in their names")
    arguments = parser.parse_args()
    all_match = True
    for name, scenario in all_scenarios().items():
        if arguments.only not in name:
            continue
        theirs = scenario(engines.peer_outputs)
        error = greatest_error(
            scenario(functools.partial(engines.tenon_outputs, arguments.tenon)), theirs
        )
        all_match &= error <= TOLERANCE
        print(
            f"{name:32} {error:.1e} of the largest  {'ok' if error <= TOLERANCE else 'DIFFERS'}",
            flush=True,
        )
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
