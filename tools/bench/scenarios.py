"""Real uses of real models. Each takes an engine, and gives all that the engine computed.

Where a model has a state, the engine gets back its own, so that errors can build up.
"""

import functools
import importlib.util
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import engines
import exports
import models
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from models import Workload
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]
Engine = Callable[[Workload], Arrays]
Scenario = Callable[[Engine], Arrays]

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# "The ferry leaves at dawn."
PHONEMES = "ðə fˈɛɹi lˈiːvz æt dˈɔːn."  # noqa: RUF001
WHISPER = "Xenova/whisper-tiny"
# Start of transcript, English, transcribe, no timestamps.
WHISPER_PROMPT = [50258, 50259, 50359, 50363]
WHISPER_END = 50257
SILENT_STATE = np.zeros((2, 1, 128), np.float32)


def once(make: Callable[..., Workload], *arguments: Any) -> Scenario:
    return lambda engine: engine(make(*arguments))


def piper() -> Workload:
    """With both noise scales at 0, so that it is repeatable."""
    settings = Path(hf_hub_download("rhasspy/piper-voices", VOICE + ".json"))
    numbers = json.loads(settings.read_text())["phoneme_id_map"]
    ids = [numbers[symbol][0] for symbol in "_".join(f"^{PHONEMES}$")]
    feed = {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([0, 1, 0], np.float32),
    }
    return Workload("Piper", Path(hf_hub_download("rhasspy/piper-voices", VOICE)), feed)


@functools.cache
def speech() -> NDArray[np.float32]:
    """What the peer makes Piper say, at 16 kHz."""
    from scipy.signal import resample_poly

    return np.asarray(resample_poly(engines.peer_outputs(piper())[0].ravel(), 320, 441), np.float32)


def generate_text(exporter: str, engine: Engine) -> Arrays:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download("distilbert/distilgpt2", "tokenizer.json"))
    tokens = np.array([tokenizer.encode("The ferry leaves at dawn, and the captain").ids])
    past = np.zeros((exports.GPT_LAYERS, 2, 1, 12, 0, 64), np.float32)
    results = []
    for _ in range(32):
        logits, past = engine(
            Workload("distilgpt2", exports.distilgpt2(exporter), {"tokens": tokens, "past": past})
        )
        tokens = logits[:, -1:].argmax(-1)
        results += [logits, tokens]
    return [*results, past]


def whisper_encoder(exporter: str | None) -> Workload:
    """With no exporter, the file from the model hub."""
    from transformers import WhisperFeatureExtractor

    features = WhisperFeatureExtractor()(speech(), sampling_rate=16000, return_tensors="np")
    model = (
        exports.whisper_encoder(exporter)
        if exporter
        else Path(hf_hub_download(WHISPER, "onnx/encoder_model.onnx"))
    )
    return Workload("whisper-tiny encoder", model, {"input_features": features.input_features})


def transcribe(engine: Engine) -> Arrays:
    """The decoder is one If, between a first step and a step with a cache."""
    decoder = Path(hf_hub_download(WHISPER, "onnx/decoder_model_merged.onnx"))
    outputs = [
        output.name.replace("present", "past_key_values")
        for output in onnx.load(decoder).graph.output
    ]
    names = [name for name in outputs if name.startswith("past_key_values")]
    results = engine(whisper_encoder(None))
    feed = dict.fromkeys(names, np.zeros((1, 6, 0, 64), np.float32)) | {
        "encoder_hidden_states": results[0]
    }
    tokens = np.array([WHISPER_PROMPT])
    for step in range(20):
        feed |= {"input_ids": tokens, "use_cache_branch": np.array([step > 0])}
        given = dict(
            zip(outputs, engine(Workload("whisper-tiny decoder", decoder, feed)), strict=True)
        )
        feed |= {name: given[name] for name in names if step == 0 or "decoder" in name}
        logits = given["logits"]
        tokens = logits[:, -1:].argmax(-1)
        results += [logits, tokens]
        if tokens.item() == WHISPER_END:
            break
    return results


def silero(chunk: NDArray[np.float32], state: NDArray[np.float32] = SILENT_STATE) -> Workload:
    package = importlib.util.find_spec("silero_vad")
    assert package and package.origin
    model = Path(package.origin).parent / "data" / "silero_vad.onnx"
    return Workload(
        "Silero VAD", model, {"input": chunk[None], "state": state, "sr": np.array(16000)}
    )


def detect_voice(engine: Engine) -> Arrays:
    audio = np.pad(speech(), 4000)
    state = SILENT_STATE
    probabilities = []
    # Each chunk of 512 samples comes with the 64 before it.
    for start in range(0, len(audio) - 576, 512):
        probability, state = engine(silero(audio[start : start + 576], state))
        probabilities.append(probability)
    return [np.concatenate(probabilities), state]


def all_scenarios() -> dict[str, Scenario]:
    sizes = [(1, 7), (1, 128), (3, 33), (8, 64), (2, 256)]
    scenarios = {
        f"MiniLM-L6 {batch}x{tokens}": once(models.minilm, batch, tokens) for batch, tokens in sizes
    }
    scenarios |= {f"ResNet-18 batch {batch}": once(models.resnet, batch) for batch in [1, 3]}
    scenarios["MobileNetV3-Large"] = once(models.mobilenet)
    for exporter in exports.EXPORTERS:
        scenarios[f"ResNet-50, {exporter}"] = once(models.resnet, 2, 50, exporter)
        scenarios[f"distilgpt2 32 tokens, {exporter}"] = functools.partial(generate_text, exporter)
        scenarios[f"whisper-tiny encoder, {exporter}"] = once(whisper_encoder, exporter)
    return scenarios | {
        "whisper-tiny transcribing": transcribe,
        "Silero VAD streaming": detect_voice,
        "Piper": once(piper),
    }
