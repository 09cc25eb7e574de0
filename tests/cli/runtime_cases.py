"""Cases for the operators of ONNX Runtime, whose expected outputs the tests work out."""

import json
from dataclasses import dataclass

import numpy as np
from cli.models import declare, make_model, save_model, write_data_set
from cli.program import assert_all_pass, tenon_json, verdicts
from onnx import helper


@dataclass
class Call:
    """One node. An input or an output that is None is omitted."""

    op: str
    inputs: list
    attributes: dict

    def write(self, folder, outputs, given):
        """The first `given` inputs come at run time, and the rest are constant."""
        named = {f"x{index}": x for index, x in enumerate(self.inputs) if x is not None}
        wanted = {f"y{index}": y for index, y in enumerate(outputs) if y is not None}
        node = helper.make_node(
            self.op,
            ["" if x is None else f"x{index}" for index, x in enumerate(self.inputs)],
            ["" if y is None else f"y{index}" for index, y in enumerate(outputs)],
            domain="" if self.op == "SimplifiedLayerNormalization" else "com.microsoft",
            **self.attributes,
        )
        fed = dict(list(named.items())[:given])
        constants = {name: np.asarray(x) for name, x in named.items() if name not in fed}
        declared = [declare(name, x.dtype, x.shape) for name, x in fed.items()]
        model = make_model([node], declared, list(wanted), constants)
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        for number in range(2):
            write_data_set(folder / f"test_data_set_{number}", fed.values(), wanted.values())
        return save_model(model, folder / "model.onnx")

    def gives(self, folder, *outputs, tolerance=0.0):
        """Also without a fallback copy, and with the shapes that planning infers."""
        for given in {1, len(self.inputs)}:
            model = self.write(folder / f"given_{given}", outputs, given)
            limits = {"rtol": tolerance, "atol": tolerance}
            model.with_name("data.json").write_text(json.dumps(limits))
        assert_all_pass(folder)
        assert not any(case["copies"] for case in tenon_json("verify", folder)["cases"])
        report = tenon_json("check", model)
        assert not report["warnings"]
        inferred = [value["type"].partition("[")[2] for value in report["nodes"][0]["outputs"]]
        assert inferred == [str(list(y.shape))[1:] for y in outputs if y is not None]

    def refusal(self, folder):
        self.write(folder, [np.zeros(1)], 1)
        ((label, line),) = verdicts(folder).values()
        assert label in ["ERROR", "UNSUPPORTED"]
        return line


def call(op, *inputs, **attributes):
    return Call(op, list(inputs), attributes)
