"""Times a prompt and the decoding after it with 4-bit weights, beside llama.cpp and ONNX Runtime.

The exit status is 1 if tenon's error is over 1.5 times a peer's.
"""

import argparse
import functools
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import generators
import gguf_files
import models
import narrow
import narrow_models
import numpy as np
import onnx
import variants
from contenders import ENVIRONMENT
from driver import unwind_on_sigterm
from figures import TENON
from huggingface_hub import hf_hub_download
from narrow_models import PROMPT_TOKENS, SMOL
from numpy.typing import NDArray
from stopped import StoppedProcess
from tables import number, table
from tokenizers import Tokenizer

DECODED_TOKENS = 32
PEERS = {"llama.cpp": "llama.cpp", "onnxruntime": "ONNX Runtime"}


def giving_last_logits(source: Path, target: Path) -> None:
    """As llama.cpp does unasked."""
    model = onnx.load(source)
    head = model.graph.node[-1]
    pick = onnx.helper.make_node("Gather", [head.input[0], "last"], ["picked"], axis=1)
    head.input[0] = "picked"
    model.graph.node.insert(len(model.graph.node) - 1, pick)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([-1]), "last"))
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = 1
    onnx.save(model, target)


def request() -> dict[str, list[int]]:
    tokenizer = Tokenizer.from_file(hf_hub_download(SMOL, "tokenizer.json"))
    tokens = tokenizer.encode(" ".join(models.SENTENCES * 2)).ids
    return {"prompt": tokens[:PROMPT_TOKENS], "after": tokens[PROMPT_TOKENS:][:DECODED_TOKENS]}


def generator(python: str, engine: str, model: Path, threads: int) -> closing[StoppedProcess]:
    command = [python, generators.__file__, engine, str(model), str(threads)]
    return closing(StoppedProcess(command, ENVIRONMENT))


def logits_of(process: StoppedProcess) -> NDArray[np.float32]:
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        process.ask(save=file.name, **request())
        return np.asarray(np.load(file.name))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", required=True, help="the Python that has it")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    unwind_on_sigterm()
    # At this level rows are rounded to int8, as llama.cpp rounds them.
    pair = narrow_models.smol_in_4_bits(4)
    model = variants.cached(
        "smollm2-135m-q4-last", functools.partial(giving_last_logits, pair.narrow.model)
    )
    gguf = variants.cached("smollm2-135m-gguf", functools.partial(gguf_files.write, SMOL), ".gguf")
    with generator(sys.executable, "onnxruntime", pair.original.model, 1) as original:
        exact = logits_of(original)
    setups = dict.fromkeys([TENON, "onnxruntime"], (sys.executable, model))
    setups["llama.cpp"] = (arguments.llama_cpp, gguf)
    rows, asked, is_accurate = [], request(), True
    for threads in arguments.threads:
        with ExitStack() as stack:
            entrants = {
                name: stack.enter_context(generator(python, name, file, threads))
                for name, (python, file) in setups.items()
            }
            errors = {
                name: narrow.relative_error([logits_of(process)], [exact])
                for name, process in entrants.items()
            }
            turns = [
                {name: process.ask(**asked) for name, process in entrants.items()}
                for _ in range(arguments.rounds)
            ]
        is_accurate &= errors[TENON] <= narrow.GREATEST_ERROR_RATIO * min(errors.values())
        for key, work in [("prompt_ms", f"Prompt of {PROMPT_TOKENS}"), ("token_ms", "One token")]:
            times = {name: np.array([turn[name][key] for turn in turns]) for name in entrants}
            speeds = [f"{np.median(times[peer] / times[TENON]):.2f}" for peer in PEERS]
            rows.append([work, str(threads), number(float(np.median(times[TENON]))), *speeds])
    print(
        table(
            ["Work", "Threads", "tenon, ms", *(f"Against {title}" for title in PEERS.values())],
            rows,
        )
    )
    print("\nErrors of the logits:", ", ".join(f"{name} {errors[name]:.2f}" for name in errors))
    return 0 if is_accurate else 1


if __name__ == "__main__":
    sys.exit(main())
