"""Models in ONNX's text syntax, in which subgraphs and functions are easiest to read."""

import onnx
import onnx.parser
from cli.program import assert_all_pass, refusal, tenon_json
from onnx import numpy_helper


class TextModel:
    """A test folder. `text` is a graph, and then any functions."""

    def __init__(self, folder, text, opset=21):
        self.folder = folder
        self.path = folder / "model.onnx"
        header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
        folder.mkdir()
        onnx.save(onnx.parser.parse_model(header + text), self.path)

    def write(self, number, inputs, outputs=()):
        """A value is an array, or a list of arrays for a sequence."""
        folder = self.folder / f"test_data_set_{number:03}"
        folder.mkdir(exist_ok=True)
        for stem, values in (("input", inputs), ("output", outputs)):
            for index, value in enumerate(values):
                is_list = isinstance(value, list)
                proto = numpy_helper.from_list(value) if is_list else numpy_helper.from_array(value)
                (folder / f"{stem}_{index}.pb").write_bytes(proto.SerializeToString())
        return folder

    def gives(self, *runs):
        """Each run is its inputs and its outputs. One session makes each twice, in order."""
        for number, run in enumerate(run for run in runs for _ in range(2)):
            self.write(number, *run)
        assert_all_pass(self.folder)

    def run_refusal(self, *inputs):
        self.write(0, inputs)
        return refusal("verify", self.folder)

    def load_refusal(self):
        return refusal("check", self.path)

    def report(self, status=0):
        return tenon_json("check", self.path, status=status)

    def inferred(self):
        """The type of each value that a node gives."""
        nodes = self.report()["nodes"]
        return {value["name"]: value["type"] for node in nodes for value in node["outputs"]}
