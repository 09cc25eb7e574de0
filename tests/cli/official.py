"""The official cases of the onnx package as test folders. Run it to print where they are.

The package has its node cases only as Python code, so they are written once into the build folder.
"""

import fcntl
import functools
import json
import shutil
import warnings
from pathlib import Path

import onnx
from checkout import BUILD
from onnx import numpy_helper

SHIPPED = Path(onnx.__file__).parent / "backend" / "test" / "data"
# A case that states no tolerance has this one, and is left to the defaults of `tenon verify`.
USUAL_TOLERANCE = {"rtol": 1e-3, "atol": 1e-7}
ENCODERS = {
    "tensor_type": numpy_helper.from_array,
    "sequence_type": numpy_helper.from_list,
    "optional_type": numpy_helper.from_optional,
    "map_type": numpy_helper.from_dict,
}


def write_values(folder, stem, values, declarations):
    for index, (value, declared) in enumerate(zip(values, declarations, strict=False)):
        is_encoded = isinstance(value, onnx.TensorProto)
        encode = ENCODERS[declared.type.WhichOneof("value")]
        message = value if is_encoded else encode(value, declared.name)
        (folder / f"{stem}_{index}.pb").write_bytes(message.SerializeToString())


def write_node_case(folder, case):
    folder.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(case.model.SerializeToString())
    stated = {name: getattr(case, name) for name in USUAL_TOLERANCE}
    if own := dict(stated.items() - USUAL_TOLERANCE.items()):
        (folder / "data.json").write_text(json.dumps(own))
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        write_values(data, "input", inputs, case.model.graph.input)
        write_values(data, "output", outputs, case.model.graph.output)


def write_suites(folder):
    from onnx.backend.test.loader import load_model_tests

    shutil.rmtree(folder, ignore_errors=True)
    for suite in ("light", "simple"):
        shutil.copytree(SHIPPED / suite, folder / suite)
    # Some cases overflow or divide by zero on purpose.
    with warnings.catch_warnings(action="ignore"):
        for case in load_model_tests(kind="node"):
            write_node_case(folder / "node" / case.name, case)


@functools.cache
def official_data():
    """The folder that holds the suites node, simple and light."""
    folder = BUILD / f"onnx-{onnx.__version__}"
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(BUILD / "onnx.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            unfinished = BUILD / "onnx-unfinished"
            write_suites(unfinished)
            unfinished.rename(folder)
    return folder


if __name__ == "__main__":
    print(official_data())
