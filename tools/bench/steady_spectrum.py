"""Kokoro takes the phases of a spectrum, which jump by a whole turn where rounding changes the
sign of a zero. Here that spectrum is seeded numbers from 1 to 2."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray


def hold_spectrum_steady(source: str | Path, target: Path) -> None:
    model = onnx.load(source)
    nodes = model.graph.node
    place = [node.op_type for node in nodes].index("STFT")
    spectrum, nodes[place].output[0] = nodes[place].output[0], "spectrum"
    bins = np.random.default_rng(0).uniform(1, 2, (1, 50_000, 11, 2)).astype(np.float32)
    constants: dict[str, NDArray[Any]] = {"bins": bins, "corner": np.zeros(4, np.int64)}
    for name, array in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    make = onnx.helper.make_node
    nodes.insert(place + 1, make("Shape", ["spectrum"], ["extent"]))
    nodes.insert(place + 2, make("Slice", ["bins", "corner", "extent"], [spectrum]))
    onnx.save(model, target)
