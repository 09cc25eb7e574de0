"""Fetches or exports the real models, and makes real inputs for them."""

from dataclasses import dataclass
from pathlib import Path

import exports
import numpy as np
import untrained
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from peers import Feed

MINILM = "Xenova/all-MiniLM-L6-v2"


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
    # For tenon alone.
    precision: str | None = None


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


def photographs(batch: int, side: int = 224) -> NDArray[np.float32]:
    """Square crops of the two photographs that come with scikit-learn, scaled as for ImageNet."""
    from sklearn.datasets import load_sample_images

    photos = load_sample_images().images
    crops = [photos[row % 2][100:, 200 + 16 * row :][:side, :side] for row in range(batch)]
    pixels = (np.stack(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)


def resnet(batch: int, depth: int = 18, exporter: str = "script") -> Workload:
    feed = {"image": photographs(batch)}
    return Workload(f"ResNet-{depth} {batch}x224x224", exports.resnet(depth, exporter), feed)


def classifier(architecture: str) -> Workload:
    image = photographs(1)
    return Workload(architecture, untrained.classifier(architecture, image), {"image": image})


def mobilenet() -> Workload:
    return Workload("MobileNetV3-Large 1x224x224", exports.mobilenet(), {"image": photographs(1)})


def distilgpt2(new: int, old: int) -> Workload:
    """`new` tokens, after `old` ones in the cache."""
    random = np.random.default_rng(0)
    past = random.standard_normal((exports.GPT_LAYERS, 2, 1, 12, old, 64), np.float32)
    feed: Feed = {"tokens": random.integers(0, 50257, (1, new)), "past": past}
    return Workload(f"distilgpt2 {new} after {old}", exports.distilgpt2("script"), feed)
