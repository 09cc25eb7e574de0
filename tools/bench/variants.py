"""Makes variants of an f32 model in narrow types, once, by ONNX Runtime's converters if it can."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from peers import Feed

# Reads the model at the first path, and writes its variant to the second.
Converter = Callable[[Path, Path], None]

# The first in which Conv and the pools take bf16.
BF16_OPSET = 22
GREATEST_BF16 = float.fromhex("0x1.fep127")


def cached(name: str, write: Callable[[Path], None], suffix: str = ".onnx") -> Path:
    """The model of this name, which `write` makes if the cache lacks it."""
    folder = Path(os.environ["TENON_CACHE"]) / "models" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent))
        write(partial / f"model{suffix}")
        partial.rename(folder)
    return folder / f"model{suffix}"


def to_f16(source: Path, target: Path, kept: bool | list[str] = True) -> None:
    """The inputs and outputs that are `kept` stay f32."""
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(onnx.load(source))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=kept)
    model.topological_sort()
    onnx.save(model.model, target)


def narrow_to_bf16(tensor: TensorProto) -> None:
    """Finite values stay finite: a mask multiplies the lowest f32 by zero."""
    if tensor.data_type == TensorProto.FLOAT:
        values = numpy_helper.to_array(tensor)
        values = np.where(np.isfinite(values), values.clip(-GREATEST_BF16, GREATEST_BF16), values)
        tensor.CopyFrom(numpy_helper.from_array(values.astype(ml_dtypes.bfloat16), tensor.name))


def cast_at_the_ends(graph: onnx.GraphProto) -> None:
    """So that a graph that computes in bf16 still takes and gives f32."""
    inputs, outputs = (
        [value.name for value in values if value.type.tensor_type.elem_type == TensorProto.FLOAT]
        for values in [graph.input, graph.output]
    )
    inner = {name: f"{name}_bf16" for name in inputs + outputs}
    for node in graph.node:
        node.input[:] = [inner.get(name, name) for name in node.input]
        node.output[:] = [inner.get(name, name) for name in node.output]
    for name in inputs:
        graph.node.insert(
            0, helper.make_node("Cast", [name], [inner[name]], to=TensorProto.BFLOAT16)
        )
    for name in outputs:
        graph.node.append(helper.make_node("Cast", [inner[name]], [name], to=TensorProto.FLOAT))


def to_bf16(source: Path, target: Path) -> None:
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    # Without ranks, the converter would wrap each Softmax in a Flatten and a Reshape.
    ranked = SymbolicShapeInference.infer_shapes(onnx.load(source), auto_merge=True)
    model = onnx.version_converter.convert_version(ranked, BF16_OPSET)
    model.ir_version = helper.find_min_ir_version_for(model.opset_import)
    del model.graph.value_info[:]
    for weight in model.graph.initializer:
        narrow_to_bf16(weight)
    for node in model.graph.node:
        for attribute in node.attribute:
            narrow_to_bf16(attribute.t)
            if node.op_type == "Cast" and (attribute.name, attribute.i) == (
                "to",
                TensorProto.FLOAT,
            ):
                attribute.i = TensorProto.BFLOAT16
    cast_at_the_ends(model.graph)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, target)


def to_dynamic_int8(source: Path, target: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(onnx.load(source), target)


def to_static_int8(source: Path, target: Path, examples: list[Feed]) -> None:
    """Pairs of QuantizeLinear and DequantizeLinear, with a scale for each channel of a weight."""
    from onnxruntime.quantization import quantize_static

    remaining = iter(examples)
    reader = SimpleNamespace(get_next=lambda: next(remaining, None))
    quantize_static(onnx.load(source), target, reader, per_channel=True)


def to_4_bits(source: Path, target: Path, accuracy_level: int) -> None:
    """Every MatMul by a weight becomes a MatMulNBits with symmetric blocks of 32."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        onnx.load(source), block_size=32, is_symmetric=True, accuracy_level=accuracy_level
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))
