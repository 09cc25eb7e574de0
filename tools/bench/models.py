"""Fetches or exports the real models, and makes real inputs for them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

Feed = dict[str, NDArray[Any]]

MINILM = "Xenova/all-MiniLM-L6-v2"
RESNET = "timm/resnet18.a1_in1k"

SENTENCES = [
    "A tenon is the tongue that fits into a mortise.",
    "The ferry leaves at dawn, unless the fog is thick.",
    "Why do cats knock things off tables?",
    "Interest rates rose by a quarter of a point in March.",
    "She tuned the cello twice before the rehearsal began.",
    "Rain.",
    "Preheat the oven, then fold the egg whites gently into the batter until no streaks remain.",
    "The telescope found water vapour in the atmosphere of a distant planet.",
]


@dataclass(frozen=True)
class Workload:
    """A model with one set of inputs."""

    name: str
    model: Path
    feed: Feed


def minilm(batch: int, tokens: int) -> Workload:
    """MiniLM-L6 on `batch` texts, each cut or padded to `tokens` tokens."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_truncation(tokens)
    tokenizer.enable_padding(length=tokens)
    # Rows differ in length, so that some are padded and some are cut.
    prose = SENTENCES * 8
    texts = [" ".join(prose[row : row + 1 + tokens // (8 + 4 * row)]) for row in range(batch)]
    rows = tokenizer.encode_batch(texts)
    feed = {
        "input_ids": np.array([row.ids for row in rows], np.int64),
        "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
        "token_type_ids": np.array([row.type_ids for row in rows], np.int64),
    }
    model = Path(hf_hub_download(MINILM, "onnx/model.onnx"))
    return Workload(f"MiniLM-L6 {batch}x{tokens}", model, feed)


def export_resnet() -> Path:
    """Exports ResNet-18 with a dynamic batch size, once."""
    path = Path(os.environ["TENON_CACHE"]) / "models" / "resnet18.onnx"
    if not path.exists():
        import timm
        import torch

        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        torch.onnx.export(
            timm.create_model(f"hf-hub:{RESNET}", pretrained=True).eval(),
            (torch.zeros(1, 3, 224, 224),),
            partial,
            input_names=["image"],
            output_names=["logits"],
            dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
        partial.rename(path)
    return path


def resnet(batch: int) -> Workload:
    """ResNet-18 on crops of the two photographs that come with scikit-learn."""
    from sklearn.datasets import load_sample_images

    photos = load_sample_images().images
    crops = [photos[row % 2][100:324, 200 + 16 * row : 424 + 16 * row] for row in range(batch)]
    pixels = (np.stack(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    image = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)
    return Workload(f"ResNet-18 {batch}x224x224", export_resnet(), {"image": image})
