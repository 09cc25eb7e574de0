"""Holds a language model in one engine, and times a prompt and the tokens after it on request."""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import peers
from numpy.typing import NDArray

MOST_TOKENS = 512


class OnnxGenerator:
    """Its caches have a fixed length, as that of llama.cpp does, and are filled where they lie."""

    def __init__(self, engine: str, model: Path, threads: int) -> None:
        library = peers.ENGINES[engine]()
        assert isinstance(library, peers.OnnxRuntime)
        self.version = library.version
        self.session = library.session(model, threads)
        self.binding = self.session.io_binding()
        logits, *presents = self.session.get_outputs()
        self.logits = logits.name
        self.binding.bind_output(self.logits)
        # The binding of ONNX Runtime does not keep their arrays alive.
        self.caches = []
        for past, present in zip(self.session.get_inputs()[2:], presents, strict=True):
            zeros = np.zeros((1, past.shape[1], MOST_TOKENS, past.shape[3]), np.float32)
            cache = library.library.OrtValue.ortvalue_from_numpy(zeros)
            self.caches.append(cache)
            self.binding.bind_ortvalue_input(past.name, cache)
            self.binding.bind_ortvalue_output(present.name, cache)
        self.reset()

    def reset(self) -> None:
        self.length = 0

    def read(self, tokens: list[int]) -> NDArray[np.float32]:
        """Gives the logits after the last."""
        is_prompt = self.length == 0
        self.length += len(tokens)
        mask = np.arange(self.length if is_prompt else MOST_TOKENS) < self.length
        self.binding.bind_cpu_input("input_ids", np.array([tokens]))
        self.binding.bind_cpu_input("attention_mask", mask[None].astype(np.int64))
        self.binding.bind_output(self.logits)
        self.session.run_with_iobinding(self.binding)
        return np.asarray(self.binding.get_outputs()[0].numpy()[0, -1])


class LlamaCpp:
    def __init__(self, model: Path, threads: int) -> None:
        import llama_cpp

        self.version = llama_cpp.__version__
        self.model = llama_cpp.Llama(
            str(model), n_threads=threads, n_threads_batch=threads, verbose=False
        )
        self.logits = functools.partial(llama_cpp.llama_get_logits_ith, self.model.ctx, -1)

    def reset(self) -> None:
        self.model.reset()

    def read(self, tokens: list[int]) -> NDArray[np.float32]:
        self.model.eval(tokens)
        return np.ctypeslib.as_array(self.logits(), (self.model.n_vocab(),))


def answer(generator: OnnxGenerator | LlamaCpp, request: dict[str, Any]) -> dict[str, Any]:
    """Every engine is given the same tokens, whatever it would have chosen."""
    generator.reset()
    times, logits = [], []
    for tokens in [request["prompt"], *([token] for token in request["after"])]:
        start = time.perf_counter()
        found = generator.read(tokens)
        times.append((time.perf_counter() - start) * 1000)
        logits.append(found.copy())
    if "save" in request:
        np.save(request["save"], logits)
    return {"prompt_ms": times[0], "token_ms": median(times[1:])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine")
    parser.add_argument("model", type=Path)
    parser.add_argument("threads", type=int)
    arguments = parser.parse_args()

    def begin() -> tuple[dict[str, Any], Callable[[Any], dict[str, Any]]]:
        generator = (
            LlamaCpp(arguments.model, arguments.threads)
            if arguments.engine == "llama.cpp"
            else OnnxGenerator(arguments.engine, arguments.model, arguments.threads)
        )
        return {"version": generator.version}, functools.partial(answer, generator)

    peers.serve(begin)


if __name__ == "__main__":
    main()
