"""The table of attributes against onnx.defs. peers/ sets it against ONNX Runtime."""

import onnx.defs
from schemas.attributes import CONSTANT_FORMS, differences


def test_every_operator_takes_the_attributes_of_its_schema():
    assert differences(onnx.defs.get_all_schemas_with_history()) == {
        "Constant": CONSTANT_FORMS,
        "LayerNormalization": None,
    }
