"""The sets of models that are timed. Each has geometric means of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import compare
import ensembles
import further
import models
import scenarios
import synthetic
from models import Workload


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[], Workload]
    # What the engines must agree on, if rounding alone changes the model's own results.
    make_checked: Callable[[], Workload] | None = None


@dataclass(frozen=True)
class Suite:
    name: str
    cases: list[Case]
    # How far outputs may differ, as a share of the largest.
    tolerance: float = compare.TOLERANCE


MAIN = Suite(
    "Models",
    [
        Case("ResNet-18", partial(models.resnet, 1, 18)),
        Case("ResNet-50", partial(models.resnet, 1, 50)),
        Case("MobileNetV3-Large", models.mobilenet),
        Case("MiniLM-L6 1x16", partial(models.minilm, 1, 16)),
        Case("MiniLM-L6 1x128", partial(models.minilm, 1, 128)),
        Case("MiniLM-L6 8x64", partial(models.minilm, 8, 64)),
        Case("distilgpt2 prefill 64", partial(models.distilgpt2, 64, 0)),
        Case("distilgpt2 decode 1", partial(models.distilgpt2, 1, 64)),
        Case("whisper-tiny encoder", partial(scenarios.whisper_encoder, "script")),
        Case("Silero VAD", lambda: scenarios.silero(scenarios.speech()[8000:8576])),
    ],
)

FURTHER = Suite(
    "Further models",
    [
        Case("EfficientNet-B0", partial(models.classifier, "efficientnet_b0")),
        Case("RegNetY-008", partial(models.classifier, "regnety_008")),
        Case("DenseNet-121", partial(models.classifier, "densenet121")),
        Case("ConvNeXt-tiny", partial(models.classifier, "convnext_tiny")),
        Case("ShuffleNetV2", partial(models.classifier, "shufflenet_v2_x1_0")),
        Case("DeiT-small", partial(models.classifier, "deit_small_patch16_224")),
        Case("U-Net segmenter", further.segmenter),
        Case("CRNN", further.text_reader),
        Case("GRU, 2 layers", further.frame_tagger),
        Case("wav2vec2-base 2 s", further.wav2vec2),
        Case("T5-small encoder 64", partial(further.t5_encoder, 64)),
        Case("Padded classifier 8x96", further.padded_classifier),
        Case("Piper", scenarios.piper),
        Case("Kokoro", further.kokoro, further.steady_kokoro),
    ],
)

TREES = Suite(
    "Tree ensembles",
    [
        Case(f"{kind.title()}, batch of {rows:,}", partial(ensembles.ensemble, kind, rows))
        for kind in ["boosted", "bagged"]
        for rows in [1, 100, 10_000]
    ],
)

CHAIN = Suite("Tiny nodes", [Case(f"Chain of {synthetic.CHAIN_NODES:,}", synthetic.chain)])
