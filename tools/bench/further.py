"""Models of other families than the main set's, which show whether speed there is general."""

from dataclasses import replace
from pathlib import Path

import exports
import models
import numpy as np
import scenarios
import untrained
import variants
from huggingface_hub import hf_hub_download
from models import Workload
from peers import Feed
from steady_spectrum import hold_spectrum_steady

KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"


def segmenter() -> Workload:
    image = models.photographs(1, 320)
    return Workload("Segmenter", untrained.network("segmenter", image), {"image": image})


def text_reader() -> Workload:
    line = models.photographs(1, 256)[:, :1, 100:132].copy()
    return Workload("CRNN", untrained.network("text_reader", line), {"line": line})


def frame_tagger() -> Workload:
    frames = np.random.default_rng(0).standard_normal((1, 100, 80), np.float32)
    return Workload("GRU", untrained.network("frame_tagger", frames), {"frames": frames})


def wav2vec2() -> Workload:
    """On two seconds of speech."""
    audio = np.resize(scenarios.speech(), (1, 32000))
    normalised = (audio - audio.mean()) / audio.std()
    return Workload("wav2vec2-base", exports.wav2vec2(audio.size), {"audio": normalised})


def t5_encoder(count: int) -> Workload:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(exports.T5, "tokenizer.json"))
    tokens = np.array([tokenizer.encode(" ".join(models.SENTENCES)).ids[:count]], np.int64)
    feed = {"tokens": tokens, "mask": np.ones_like(tokens)}
    return Workload("T5-small encoder", exports.t5_encoder(count), feed)


def padded_classifier(exporter: str = "script") -> Workload:
    """A question beside passages of one to eight sentences."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(exports.RERANKER, "tokenizer.json"))
    tokenizer.enable_truncation(96)
    tokenizer.enable_padding(length=96)
    passages = [" ".join(models.SENTENCES[:count]) for count in range(1, 9)]
    rows = tokenizer.encode_batch([("What is a tenon?", passage) for passage in passages])
    feed = {
        "tokens": np.array([row.ids for row in rows], np.int64),
        "mask": np.array([row.attention_mask for row in rows], np.int64),
        "types": np.array([row.type_ids for row in rows], np.int64),
    }
    return Workload("Padded classifier", exports.classifier(exporter), feed)


def kokoro() -> Workload:
    """On 25 seeded phonemes in a seeded voice, which make about two seconds."""
    random = np.random.default_rng(0)
    feed: Feed = {
        "input_ids": np.pad(random.integers(43, 69, (1, 25)), [(0, 0), (1, 1)]),
        "style": random.normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }
    return Workload("Kokoro", Path(hf_hub_download(KOKORO, "onnx/model.onnx")), feed)


def steady_kokoro() -> Workload:
    def write(target: Path) -> None:
        hold_spectrum_steady(kokoro().model, target)

    return replace(kokoro(), model=variants.cached("kokoro-steady", write))
