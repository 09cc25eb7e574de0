"""Exports models from PyTorch to ONNX, once, with either of its exporters."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

EXPORTERS = ["script", "dynamo"]
GPT_LAYERS = 6
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
T5 = "google-t5/t5-small"


@dataclass(frozen=True)
class Export:
    module: Any
    example: dict[str, Any]
    outputs: list[str]
    # For each input, the names of its open axes.
    open_axes: dict[str, dict[int, str]]


def exported(name: str, exporter: str, make: Callable[[], Export]) -> Path:
    folder = Path(os.environ["TENON_CACHE"]) / "models" / f"{name}-{exporter}"
    if not folder.exists():
        import torch

        export = make()
        sizes = {"dynamic_axes": export.open_axes, "opset_version": 17}
        if exporter == "dynamo":
            open_size = torch.export.Dim.DYNAMIC
            shapes = [
                dict.fromkeys(export.open_axes.get(key, {}), open_size) for key in export.example
            ]
            sizes = {"dynamic_shapes": shapes}
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent))
        torch.onnx.export(
            export.module.eval(),
            tuple(export.example.values()),
            partial / "model.onnx",
            input_names=list(export.example),
            output_names=export.outputs,
            dynamo=exporter == "dynamo",
            verbose=False,
            **sizes,
        )
        partial.rename(folder)
    return folder / "model.onnx"


def wrapped(model: Any, forward: Callable[..., Any]) -> Any:
    """A module that owns the weights of `model`, and has another forward."""
    import torch

    return type("Wrapped", (torch.nn.Sequential,), {"forward": staticmethod(forward)})(model)


def resnet(depth: int, exporter: str) -> Path:
    def make() -> Export:
        import timm
        import torch

        model = timm.create_model(f"hf-hub:timm/resnet{depth}.a1_in1k", pretrained=True)
        return Export(
            model, {"image": torch.zeros(2, 3, 224, 224)}, ["logits"], {"image": {0: "batch"}}
        )

    return exported(f"resnet{depth}", exporter, make)


def mobilenet() -> Path:
    """With seeded random weights, which take as long as trained ones."""

    def make() -> Export:
        import timm
        import torch

        torch.manual_seed(0)
        model = timm.create_model("mobilenetv3_large_100")
        return Export(model, {"image": torch.zeros(1, 3, 224, 224)}, ["logits"], {})

    return exported("mobilenetv3-large", "script", make)


def distilgpt2(exporter: str) -> Path:
    """Its cache is one tensor: [layers, keys and values, batch, heads, tokens, 64]."""

    def make() -> Export:
        import torch
        from transformers import AutoModelForCausalLM, DynamicCache

        model = AutoModelForCausalLM.from_pretrained(
            "distilbert/distilgpt2", attn_implementation="eager"
        )

        def forward(tokens: Any, past: Any) -> tuple[Any, Any]:
            cache = DynamicCache([(past[layer, 0], past[layer, 1]) for layer in range(GPT_LAYERS)])
            everything = torch.arange(past.shape[4] + tokens.shape[1])
            positions = everything[past.shape[4] :]
            mask = torch.where(everything <= positions[:, None], 0.0, -1e30)[None, None]
            logits = model(tokens, cache, attention_mask=mask, position_ids=positions[None]).logits
            return logits, torch.stack(
                [torch.stack([layer.keys, layer.values]) for layer in cache.layers]
            )

        example = {
            "tokens": torch.ones(1, 3, dtype=torch.int64),
            "past": torch.zeros(GPT_LAYERS, 2, 1, 12, 5, 64),
        }
        open_axes = {"tokens": {1: "new"}, "past": {4: "old"}}
        return Export(wrapped(model, forward), example, ["logits", "present"], open_axes)

    return exported("distilgpt2", exporter, make)


def whisper_encoder(exporter: str) -> Path:
    def make() -> Export:
        import torch
        from transformers import WhisperModel

        encoder = WhisperModel.from_pretrained("openai/whisper-tiny").encoder

        def forward(input_features: Any) -> Any:
            return encoder(input_features).last_hidden_state

        return Export(
            wrapped(encoder, forward), {"input_features": torch.zeros(1, 80, 3000)}, ["hidden"], {}
        )

    return exported("whisper-encoder", exporter, make)


def wav2vec2(samples: int) -> Path:
    def make() -> Export:
        import torch
        from transformers import Wav2Vec2ForCTC

        model = Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h")
        module = wrapped(model, lambda audio: model(audio).logits)
        return Export(module, {"audio": torch.zeros(1, samples)}, ["logits"], {})

    return exported(f"wav2vec2-base-{samples}", "script", make)


def t5_encoder(count: int) -> Path:
    def make() -> Export:
        import torch
        from transformers import T5EncoderModel

        model = T5EncoderModel.from_pretrained(T5, attn_implementation="eager")

        def forward(tokens: Any, mask: Any) -> Any:
            bias = (1.0 - mask[:, None, None].float()) * torch.finfo(torch.float32).min
            return model(tokens, attention_mask=bias).last_hidden_state

        example = {name: torch.ones(1, count, dtype=torch.int64) for name in ["tokens", "mask"]}
        return Export(wrapped(model, forward), example, ["hidden"], {})

    return exported(f"t5-small-encoder-{count}", "script", make)


def classifier(exporter: str) -> Path:
    """A reranker, which scores a question with a passage by their first token."""

    def make() -> Export:
        import torch
        from transformers import AutoModelForSequenceClassification

        model = AutoModelForSequenceClassification.from_pretrained(RERANKER)

        def forward(tokens: Any, mask: Any, types: Any) -> Any:
            return model(tokens, attention_mask=mask, token_type_ids=types).logits

        names = ["tokens", "mask", "types"]
        example = {name: torch.tril(torch.ones(2, 9, dtype=torch.int64), 5) for name in names}
        axes = {name: {0: "batch", 1: "length"} for name in names}
        return Export(wrapped(model, forward), example, ["logits"], axes)

    return exported("reranker", exporter, make)
