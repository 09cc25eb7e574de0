"""Uses a library as its manual does, on one engine, and saves what it gives.

usage: uses.py ENGINE USE FOLDER
"""

import functools
import importlib
import sys
from pathlib import Path

import numpy as np

SENTENCES = ["A tenon fits into a mortise.", "It rains.", "What a dull and tiresome film that was!"]
MINILM = "Xenova/all-MiniLM-L6-v2"


def fastembed(folder):
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(MINILM, PoolingType.MEAN, True, ModelSource(hf=MINILM), 384)
    return list(TextEmbedding(MINILM, cache_dir=str(folder / "fastembed")).embed(SENTENCES))


def sentence_transformers(folder):
    from sentence_transformers import SentenceTransformer

    options = {"file_name": "onnx/model.onnx"}
    return SentenceTransformer(MINILM, backend="onnx", model_kwargs=options).encode(SENTENCES)


def optimum_models(kind, name, folder):
    """The model without an IOBinding, and with one. The first use exports it."""
    loader = getattr(importlib.import_module("optimum.onnxruntime"), kind)
    saved = folder / kind
    if not saved.exists():
        loader.from_pretrained(name, export=True).save_pretrained(saved)
    model = loader.from_pretrained(saved)
    for model.use_io_binding in (False, True):
        yield model


def tokens_of(name, text, **options):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)(text, return_tensors="pt", **options)


def logits_of(model, inputs):
    options = {"max_new_tokens": 6, "output_logits": True, "return_dict_in_generate": True}
    return np.stack(model.generate(**inputs, **options)["logits"])


def optimum_classification(folder):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    inputs = tokens_of(name, SENTENCES, padding=True)
    models = optimum_models("ORTModelForSequenceClassification", name, folder)
    return [model(**inputs).logits.numpy() for model in models]


def optimum_generation(kind, name, folder):
    inputs = tokens_of(name, f"translate English to German: {SENTENCES[2]}")
    return [logits_of(model, inputs) for model in optimum_models(kind, name, folder)]


def optimum_speech(folder):
    from transformers import AutoProcessor

    name = "openai/whisper-tiny"
    chirp = np.sin(np.linspace(0, 60, 32_000) ** 2)
    inputs = AutoProcessor.from_pretrained(name)(chirp, sampling_rate=16_000, return_tensors="pt")
    models = optimum_models("ORTModelForSpeechSeq2Seq", name, folder)
    return [logits_of(model, inputs) for model in models]


def piper(folder):
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    paths = [hf_hub_download("rhasspy/piper-voices", voice + end) for end in ("", ".json")]
    without_noise = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    chunks = PiperVoice.load(*paths).synthesize(SENTENCES[0], without_noise)
    return np.concatenate([chunk.audio_float_array for chunk in chunks])


def kokoro(folder):
    from huggingface_hub import hf_hub_download
    from kokoro_onnx import Kokoro
    from steady_spectrum import hold_spectrum_steady

    published = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    hold_spectrum_steady(published, model := folder / "kokoro.onnx")
    style = np.random.default_rng(0).normal(0, 0.1, (510, 1, 256)).astype(np.float32)
    np.savez(voices := folder / "voices.npz", seeded=style)
    return Kokoro(str(model), str(voices)).create(SENTENCES[0], "seeded", trim=False)[0]


def offline_tools(folder):
    """Gives the sizes of the models that they write."""
    import onnx
    from huggingface_hub import hf_hub_download
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    from onnxruntime.transformers.optimizer import optimize_model

    source = hf_hub_download(MINILM, "onnx/model.onnx")
    quantize_dynamic(onnx.load(source), quantized := folder / "quantized.onnx")
    quantizer = MatMulNBitsQuantizer(onnx.load(source))
    quantizer.process()
    fused = optimize_model(source, "bert", opt_level=0)
    return [quantized.stat().st_size, quantizer.model.model.ByteSize(), len(fused.model.graph.node)]


USES = {
    "fastembed": fastembed,
    "sentence-transformers": sentence_transformers,
    "optimum-classification": optimum_classification,
    "optimum-causal": functools.partial(
        optimum_generation, "ORTModelForCausalLM", "distilbert/distilgpt2"
    ),
    "optimum-seq2seq": functools.partial(
        optimum_generation, "ORTModelForSeq2SeqLM", "google-t5/t5-small"
    ),
    "optimum-speech": optimum_speech,
    "piper-tts": piper,
    "kokoro-onnx": kokoro,
    "offline-tools": offline_tools,
}


def hide_onnx_runtime():
    """Only while tenon looks for it."""
    paths = sys.path
    sys.path = [path for path in paths if not (Path(path) / "onnxruntime").exists()]
    return paths


def main(engine, use, folder):
    if engine != "onnxruntime":
        import tenon

        paths = hide_onnx_runtime() if engine == "tenon-alone" else sys.path
        tenon.replace_onnxruntime()
        sys.path = paths
    result = USES[use](Path(folder))
    assert (engine == "onnxruntime") != (
        sys.modules["onnxruntime"].InferenceSession.__module__ == "tenon.session"
    )
    np.save(Path(folder) / f"{use}-{engine}.npy", np.asarray(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
