"""Writes a language model of the Llama family as ONNX, in the form in which such are published.

That form has one GroupQueryAttention for each layer, which also rotates, and residual sums joined
with the norms that follow them.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

MICROSOFT = "com.microsoft"
PARTS = ["key", "value"]


class Builder:
    def __init__(self, repository: str) -> None:
        # The weights may be bf16, which NumPy knows because onnx has imported ml_dtypes.
        from safetensors.numpy import load_file

        self.config = json.loads(Path(hf_hub_download(repository, "config.json")).read_text())
        self.weights = load_file(hf_hub_download(repository, "model.safetensors"))
        self.head_size = self.config["hidden_size"] // self.config["num_attention_heads"]
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def constant(self, name: str, values: NDArray[Any], dtype: type = np.float32) -> str:
        self.initializers.append(numpy_helper.from_array(values.astype(dtype, order="C"), name))
        return name

    def weight(self, module: str) -> str:
        return self.constant(f"{module}.weight", self.weights[f"{module}.weight"])

    def node(
        self, operator: str, inputs: list[str], outputs: list[str] | None = None, **attributes: Any
    ) -> str:
        """Gives the name of the first output."""
        name = f"{operator}_{len(self.nodes)}"
        outputs = outputs or [f"{name}_output"]
        self.nodes.append(helper.make_node(operator, inputs, outputs, name, **attributes))
        return outputs[0]

    def project(self, source: str, *modules: str, output: str | None = None) -> str:
        """By the weights of all the modules, side by side."""
        matrix = np.concatenate([self.weights[f"{module}.weight"] for module in modules]).T
        weight = self.constant(f"{modules[0]}.MatMul.weight", matrix)
        return self.node("MatMul", [source, weight], [output] if output else None)

    def normalize(self, residual: str, update: str | None, module: str) -> tuple[str, str]:
        """Gives the sum of `residual` and `update`, and its norm."""
        gain = self.weight(module)
        epsilon = self.config["rms_norm_eps"]
        if update is None:
            operator = "SimplifiedLayerNormalization"
            return residual, self.node(operator, [residual, gain], axis=-1, epsilon=epsilon)
        outputs = [f"{module}.output", "", "", f"{module}.sum"]
        inputs = [residual, update, gain]
        operator = "SkipSimplifiedLayerNormalization"
        self.node(operator, inputs, outputs, domain=MICROSOFT, epsilon=epsilon)
        return outputs[3], outputs[0]

    def add_positions(self) -> None:
        """The lengths that the mask implies, and the tables of rotations."""
        axes = self.constant("axes", np.array([1]), np.int64)
        one = self.constant("one", np.array(1), np.int64)
        lengths = self.node("ReduceSum", ["attention_mask", axes])
        self.node("Cast", [self.node("Sub", [lengths, axes])], ["seqlens_k"], to=TensorProto.INT32)
        total = self.node("Gather", [self.node("Shape", ["attention_mask"]), one])
        self.node("Cast", [total], ["total_length"], to=TensorProto.INT32)
        rates = self.config["rope_theta"] ** -(np.arange(0, self.head_size, 2) / self.head_size)
        angles = np.outer(np.arange(self.config["max_position_embeddings"]), rates)
        self.constant("cos_cache", np.cos(angles))
        self.constant("sin_cache", np.sin(angles))

    def attend(self, source: str, layer: int) -> str:
        module = f"model.layers.{layer}.self_attn"
        packed = self.project(source, *(f"{module}.{part}_proj" for part in "qkv"))
        past = [f"past_key_values.{layer}.{part}" for part in PARTS]
        attended = self.node(
            "GroupQueryAttention",
            [packed, "", "", *past, "seqlens_k", "total_length", "cos_cache", "sin_cache"],
            [f"{module}.output", *(f"present.{layer}.{part}" for part in PARTS)],
            domain=MICROSOFT,
            num_heads=self.config["num_attention_heads"],
            kv_num_heads=self.config["num_key_value_heads"],
            scale=self.head_size**-0.5,
            do_rotary=1,
            rotary_interleaved=0,
        )
        return self.project(attended, f"{module}.o_proj")

    def feed_forward(self, source: str, layer: int) -> str:
        module = f"model.layers.{layer}.mlp"
        gate = self.project(source, f"{module}.gate_proj")
        up = self.project(source, f"{module}.up_proj")
        activated = self.node("Mul", [gate, self.node("Sigmoid", [gate])])
        return self.project(self.node("Mul", [activated, up]), f"{module}.down_proj")

    def add_layers(self) -> None:
        residual = self.node("Gather", [self.weight("model.embed_tokens"), "input_ids"])
        update = None
        for layer in range(self.config["num_hidden_layers"]):
            module = f"model.layers.{layer}"
            residual, normal = self.normalize(residual, update, f"{module}.input_layernorm")
            update = self.attend(normal, layer)
            residual, normal = self.normalize(
                residual, update, f"{module}.post_attention_layernorm"
            )
            update = self.feed_forward(normal, layer)
        _, normal = self.normalize(residual, update, "model.norm")
        head = "model.embed_tokens" if self.config["tie_word_embeddings"] else "lm_head"
        self.project(normal, head, output="logits")

    def cache(self, prefix: str, length: str) -> list[onnx.ValueInfoProto]:
        shape = ["batch_size", self.config["num_key_value_heads"], length, self.head_size]
        return [
            helper.make_tensor_value_info(f"{prefix}.{layer}.{part}", TensorProto.FLOAT, shape)
            for layer in range(self.config["num_hidden_layers"])
            for part in PARTS
        ]

    def model(self) -> onnx.ModelProto:
        self.add_positions()
        self.add_layers()
        declare = helper.make_tensor_value_info
        tokens = ["batch_size", "sequence_length"]
        inputs = [
            declare("input_ids", TensorProto.INT64, tokens),
            declare("attention_mask", TensorProto.INT64, ["batch_size", "total_sequence_length"]),
            *self.cache("past_key_values", "past_sequence_length"),
        ]
        outputs = [
            declare("logits", TensorProto.FLOAT, [*tokens, self.config["vocab_size"]]),
            *self.cache("present", "total_sequence_length"),
        ]
        graph = helper.make_graph(self.nodes, "llama", inputs, outputs, self.initializers)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def write(repository: str, target: Path) -> None:
    onnx.save(Builder(repository).model(), target)
