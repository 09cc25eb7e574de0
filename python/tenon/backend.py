"""tenon as a backend of the onnx package, such as onnx.backend.test takes."""

from collections.abc import Mapping
from typing import Any

from onnx import ModelProto, NodeProto, defs, helper
from onnx.backend import base

from tenon.session import InferenceSession, RunOptions, SessionOptions, check


def session_options(keywords: Mapping[str, Any]) -> SessionOptions:
    """The test runner of onnx passes its own tolerances among the keywords."""
    return SessionOptions(
        **{name: value for name, value in keywords.items() if name not in ("rtol", "atol")}
    )


class Prepared(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The inputs are a dict, a list in graph order, or a lone array.

        Keywords are RunOptions.
        """
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [each.name for each in self.session.get_inputs()]
            inputs = dict(zip(names, values, strict=True))
        return tuple(self.session.run(None, inputs, RunOptions(**kwargs)))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        options = session_options(kwargs)
        return cls.supports_device(device) and check(model.SerializeToString(), options).is_runnable

    @classmethod
    def prepare(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> Prepared:
        """Keywords are SessionOptions."""
        if not cls.supports_device(device):
            raise ValueError(f"tenon runs on the CPU, not on {device!r}")
        return Prepared(InferenceSession(model.SerializeToString(), session_options(kwargs)))

    @classmethod
    def run_node(
        cls,
        node: NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """The inputs are arrays, one for each that the node names."""
        feed = dict(zip(filter(None, node.input), inputs, strict=True))
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = kwargs.pop("opset_version", defs.onnx_opset_version())
        model = helper.make_model(
            helper.make_graph([node], "node", declared, outputs),
            opset_imports=[helper.make_opsetid(node.domain, opset)],
        )
        return cls.prepare(model, device, **kwargs).run(feed)


# Backends are given to onnx as modules.
is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
