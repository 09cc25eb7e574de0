"""What tenon saves, the onnx package reads as the model that was loaded."""

import os
import subprocess

import numpy as np
import onnx
from checkout import BUILD
from cli.models import make_model, node
from cli.official import official_data
from onnx import helper, numpy_helper


def canonical(message):
    """Without what has several encodings: fields that are set to nothing, and elements by type."""
    if isinstance(message, onnx.TensorProto):
        array = numpy_helper.to_array(message)
        return message.name, array.dtype.name, array.shape, repr(array.tolist())
    fields = {}
    for field, value in message.ListFields():
        items = list(value) if field.is_repeated else [value]
        if field.message_type:
            items = [canonical(item) for item in items]
        if field.name in ("opset_import", "metadata_props"):
            items.sort(key=repr)
        nothing = [[0]] if field.name == "model_version" else [[""], [b""], [{}]]
        if field.is_repeated or field.name == "shape" or items not in nothing:
            fields[field.name] = repr(items)
    return fields


def save_again(targets, folder, external_data=False):
    """Saves each model at its target. Only C++ can, so a case in saving_test.cpp does it."""
    listing = folder / "paths.txt"
    listing.write_text("".join(f"{source}\n{target}\n" for source, target in targets.items()))
    tag = "[save-external]" if external_data else "[save-whole]"
    command = [BUILD / "tests" / "tenon-tests", tag, "--warn", "NoAssertions"]
    environment = os.environ | {"TENON_PATHS": str(listing)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def saved_again(source, folder, external_data=False):
    save_again({source: folder / "again.onnx"}, folder, external_data)
    return onnx.load(folder / "again.onnx")


def test_official_models_are_saved_as_they_were(tmp_path):
    paths = sorted(official_data().rglob("*.onnx"))
    assert paths
    targets = {path: tmp_path / f"{number}.onnx" for number, path in enumerate(paths)}
    save_again(targets, tmp_path)
    assert [
        path for path in paths if canonical(onnx.load(targets[path])) != canonical(onnx.load(path))
    ] == []


def test_functions_and_documentation_are_kept(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21, "own" : 1], doc_string: "About",
         metadata_props: ["key" : "value"], model_version: 7>
        graph (float[n] x) => (float[n] y) { y = own.Leak<slope = 0.5>(x) }
        <domain: "own", opset_import: ["" : 21]>
        Leak<slope, unused: ints = [1, 2]>(a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }
    """)
    model.graph.node[0].doc_string = "A note"
    onnx.save(model, tmp_path / "model.onnx")
    assert canonical(saved_again(tmp_path / "model.onnx", tmp_path)) == canonical(model)


def test_a_model_can_be_saved_over_itself_with_external_data(tmp_path):
    weights = {"w": np.arange(1001, dtype=np.float32), "v": np.arange(1001, dtype=np.float32) / 2}
    model = make_model([node("Sum", "x,w,v")], ["x"], constants=weights)
    onnx.save(model, tmp_path / "again.onnx")
    for _ in range(2):
        assert canonical(saved_again(tmp_path / "again.onnx", tmp_path, True)) == canonical(model)
        assert (tmp_path / "again.onnx").stat().st_size < 1000


def test_a_sparse_initializer_is_saved_dense(tmp_path):
    model = make_model([node("Identity", "w")], [])
    values = numpy_helper.from_array(np.array([5, 7], np.int16), "w")
    for indices in [[1, 5], [[0, 1], [1, 2]]]:
        sparse = helper.make_sparse_tensor(
            values, numpy_helper.from_array(np.array(indices)), [2, 3]
        )
        del model.graph.sparse_initializer[:]
        model.graph.sparse_initializer.append(sparse)
        onnx.save(model, tmp_path / "model.onnx")
        dense = saved_again(tmp_path / "model.onnx", tmp_path).graph.initializer[0]
        assert numpy_helper.to_array(dense).tolist() == [[0, 5, 0], [0, 0, 7]]
