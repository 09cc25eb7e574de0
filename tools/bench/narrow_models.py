"""Models in narrow types with their inputs, each beside the f32 model that it was made from."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import llama
import ml_dtypes
import models
import numpy as np
import onnx
import variants
from huggingface_hub import hf_hub_download
from models import Workload
from onnx import helper
from peers import Feed, OnnxRuntime

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT_TOKENS = 64
CALIBRATION_IMAGES = 12
# The logits of one token share most of their error, so a single token is a single sample of it.
SAMPLED_TOKENS = 64


@dataclass(frozen=True)
class Pair:
    original: Workload
    narrow: Workload
    # The input that holds the token of a decoder.
    token: str | None = None

    def samples(self, workload: Workload) -> list[Workload]:
        """The inputs over which an error is taken: the timed ones, and a decoder's other tokens."""
        if self.token is None:
            return [workload]
        others = np.random.default_rng(1).integers(0, 40000, (SAMPLED_TOKENS - 1, 1, 1))
        feeds = [workload.feed | {self.token: token} for token in others]
        return [workload, *(replace(workload, feed=feed) for feed in feeds)]


def converted(original: Workload, name: str, convert: variants.Converter) -> Pair:
    model = variants.cached(name, lambda target: convert(original.model, target))
    return Pair(original, replace(original, model=model))


def minilm(kind: str) -> Pair:
    converters: dict[str, variants.Converter] = {
        "f16": variants.to_f16,
        "bf16": variants.to_bf16,
        "int8": variants.to_dynamic_int8,
    }
    return converted(models.minilm(1, 128), f"minilm-{kind}", converters[kind])


def resnet(kind: str) -> Pair:
    examples: list[Feed] = [
        {"image": image[None]} for image in models.photographs(CALIBRATION_IMAGES)
    ]
    converters: dict[str, variants.Converter] = {
        "f16": variants.to_f16,
        "bf16": variants.to_bf16,
        "int8": functools.partial(variants.to_static_int8, examples=examples),
    }
    return converted(models.resnet(1, 50), f"resnet50-{kind}", converters[kind])


def at_precision(make: Callable[[], Workload], precision: str) -> Pair:
    """The f32 model itself, whose products tenon is told to round."""
    original = make()
    return Pair(original, replace(original, precision=precision))


def matmul(kind: str, size: int) -> Pair:
    """Both squares are inputs, so no engine can prepare either beforehand."""
    squares = np.random.default_rng(0).standard_normal((2, size, size), np.float32)

    def workload(dtype: np.dtype[Any]) -> Workload:
        code = helper.np_dtype_to_tensor_dtype(dtype)
        left, right, result = (
            helper.make_tensor_value_info(name, code, [size, size]) for name in "abc"
        )
        nodes = [helper.make_node("MatMul", ["a", "b"], ["c"])]
        graph = helper.make_graph(nodes, "matmul", [left, right], [result])
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
        path = variants.cached(f"matmul-{size}-{dtype}", functools.partial(onnx.save, model))
        return Workload("matmul", path, dict(zip("ab", squares.astype(dtype), strict=True)))

    narrow = np.float16 if kind == "f16" else ml_dtypes.bfloat16
    return Pair(workload(np.dtype(np.float32)), workload(np.dtype(narrow)))


def distilgpt2() -> Pair:
    """In f16, and so is its cache."""
    convert = functools.partial(variants.to_f16, kept=["logits"])
    pair = converted(models.distilgpt2(1, PROMPT_TOKENS), "distilgpt2-f16", convert)
    feed = pair.original.feed | {"past": pair.original.feed["past"].astype(np.float16)}
    return replace(pair, narrow=replace(pair.narrow, feed=feed), token="tokens")


def feed_after_prompt(model: Path) -> Feed:
    """One token of prose, with the cache that ONNX Runtime makes of those before it."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(SMOL, "tokenizer.json"))
    tokens = np.array([tokenizer.encode(" ".join(models.SENTENCES)).ids[: PROMPT_TOKENS + 1]])
    mask = np.ones_like(tokens)
    session = OnnxRuntime().session(model, 1)
    empty = {
        past.name: np.zeros((1, past.shape[1], 0, past.shape[3]), np.float32)
        for past in session.get_inputs()[2:]
    }
    prompt = {"input_ids": tokens[:, :-1], "attention_mask": mask[:, :-1]}
    _, *cache = session.run(None, prompt | empty)
    last = {"input_ids": tokens[:, -1:], "attention_mask": mask}
    return last | dict(zip(empty, cache, strict=True))


def smol() -> Workload:
    def write(target: Path) -> None:
        llama.write(SMOL, target)
        np.savez(target.with_name("feed.npz"), allow_pickle=False, **feed_after_prompt(target))

    model = variants.cached("smollm2-135m", write)
    with np.load(model.with_name("feed.npz")) as feed:
        return Workload("SmolLM2-135M", model, dict(feed))


def smol_in_4_bits(accuracy_level: int) -> Pair:
    convert = functools.partial(variants.to_4_bits, accuracy_level=accuracy_level)
    pair = converted(smol(), f"smollm2-135m-q4-level{accuracy_level}", convert)
    return replace(pair, token="input_ids")
