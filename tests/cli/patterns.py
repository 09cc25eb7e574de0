"""Small graphs in ONNX's text syntax over a fixed set of names, for the tests of the passes."""

import json
import re

import ml_dtypes
import numpy as np
import onnx
from cli.models import declare, f32, i64, make_model, save_model, write_data_set
from cli.program import assert_all_pass, tenon_json
from onnx.reference import ReferenceEvaluator

NUMBERS = {
    "zero": 0,
    "half": 0.5,
    "one": 1,
    "two": 2,
    "three": 3,
    "six": 6,
    "sixth": 1 / 6,
    "minus_half": -0.5,
    "root": 2**0.5,
    "inverse": 2**-0.5,
    "tiny": 0.01,
    "cubic": 0.044715,
    "slope": (2 / np.pi) ** 0.5,
    "low": -1e9,
    "lowest": np.finfo(np.float32).min,
    "bottom": -np.inf,
}
LISTS = {
    "last": [-1],
    "end": [9],
    "as_image": [2, 4, 5, 5],
    "as_heads": [8, 5, 5],
    "as_windows": [2, 2, 2, 5, 5],
    "as_groups": [0, 2, -1],
    "as_rows": [-1, 5],
    "as_line": [-1],
    "margin": [0, 0, 1, 1, 0, 0, 1, 1],
    "border": [0, 0, 1, 0, 0, 0, 2, 1],
    "more_images": [1, 0, 1, 0, 0, 0, 2, 1],
    "crop": [0, 0, -1, 0, 0, 0, 2, 1],
}
INPUTS = {
    "x": (2, 4, 5, 5),
    "z": (2, 4, 5, 5),
    "mask": (2, 1, 1, 5),
    "wider": (3, 1, 1, 1, 5),
    "rows": (40, 5),
    "heads": (8, 5, 5),
}
WEIGHTS = {
    "w": (5, 5),
    "narrow": (3, 5),
    "gain": (5,),
    "bias": (5,),
    "triple": (3,),
    "filter": (4, 4, 1, 1),
    "window": (4, 4, 3, 3),
    "depthwise": (4, 1, 3, 3),
    "plane": (4, 1, 1),
    "shift": (1, 4, 1, 1),
    "by_window": (2, 1, 5, 5),
    "pair": (2,),
    "twin": (2,),
    "gamma": (4,),
    "beta": (4,),
    "centre": (4,),
    "spread": (4,),
}
# Changes that a pass must notice.
MISSES = [
    (r"\b(half|one|two|three|root|inverse|cubic|slope|sixth|low|lowest|bottom)\b", "six"),
    (r"\b(six|zero)\b", "half"),
    (r"\bx\b", "z"),
    (r"\b(Div|Sub|Pow)\((\w+), (\w+)\)", r"\1(\3, \2)"),
    (r"\bWhere\((\w+), (\w+), (\w+)\)", r"Where(\1, \3, \2)"),
    (r"\bAdd\b", "Sub"),
    (r"\bMul\b", "Add"),
    (r"\[-1\]", "[-2]"),
    (r"axis = 3", "axis = 2"),
    (r"\b(plane|shift)\b", "gain"),
    (r"\b(mask|bias)\b", "wider"),
    (r"\bseen\b", "other"),
    (r"\bborder\b", "more_images"),
    (r"\bborder\b", "crop"),
]


def values_for(text):
    """The inputs and the constants that the text names."""
    random = np.random.default_rng(len(text))
    feed = {name: f32(random.uniform(-2, 2, shape)) for name, shape in INPUTS.items()}
    for name in ("seen", "other"):
        feed[name] = random.random((2, 1, 5, 5)) < 0.6
        feed[name][0, 0, :2] = [[True], [False]]
    constants = {name: f32(number) for name, number in NUMBERS.items()}
    constants |= {name: i64(numbers) for name, numbers in LISTS.items()}
    for name, shape in WEIGHTS.items():
        signs = 1 if name == "spread" else random.choice([-1, 1], shape)
        constants[name] = f32(random.uniform(0.3, 1, shape) * signs)
    words = set(re.findall(r"\w+", text))
    return [{name: group[name] for name in group if name in words} for group in (feed, constants)]


def with_floats_as(dtype, arrays):
    with np.errstate(over="ignore"):
        return {
            name: array if array.dtype.kind in "bi" else array.astype(dtype)
            for name, array in arrays.items()
        }


def write(folder, text, outputs=("y",), poison=None, is_open=False, half=None):
    """Writes a test folder, with the results of the reference. An open model names its sizes.

    A model in the dtype `half` is expected to give what f32 does, within that dtype's rounding.
    """
    feed, constants = values_for(text)
    if poison:
        name, where, number = poison
        feed[name][where] = number
    nodes = onnx.parser.parse_graph(f"g() => () {{ {text} }}").node

    def model_of(feed, constants):
        inputs = [
            declare(name, array.dtype, [f"n{size}" if is_open else size for size in array.shape])
            for name, array in feed.items()
        ]
        return make_model(nodes, inputs, outputs, constants, opset=15)

    dtype = half or np.float32
    feed, constants = (with_floats_as(dtype, group) for group in (feed, constants))
    wide_feed, wide_constants = (with_floats_as(np.float32, group) for group in (feed, constants))
    with np.errstate(all="ignore"):
        results = ReferenceEvaluator(model_of(wide_feed, wide_constants)).run(None, wide_feed)
    expected = list(with_floats_as(half, dict(enumerate(results))).values()) if half else results
    for number in range(2):
        write_data_set(folder / f"test_data_set_{number}", feed.values(), expected)
    rounding = 2 * float(ml_dtypes.finfo(dtype).eps)
    tolerance = {"rtol": max(1e-3, rounding), "atol": max(2e-5, rounding)}
    (folder / "data.json").write_text(json.dumps(tolerance))
    return save_model(model_of(feed, constants), folder / "model.onnx")


def steps_of(model, *flags):
    return [step["op"] for step in tenon_json("check", model, "--plan", *flags)["steps"]]


def write_near_misses(folder, text):
    for kind, (pattern, replacement) in enumerate(MISSES):
        for match in re.finditer(pattern, text):
            changed = text[: match.start()] + match.expand(replacement) + text[match.end() :]
            try:
                write(folder / f"miss_{kind}_{match.start()}", changed)
            except (TypeError, ValueError):
                continue  # Its shapes no longer fit.


def check_pattern(folder, text, steps):
    """The graph becomes those steps, and it and its variants are right with passes on and off."""
    assert steps_of(write(folder / "whole", text)) == steps.split()
    write(folder / "open", text, is_open=True)
    for name in re.findall(r"(\w+) = [A-Z]", text)[:-1]:
        write(folder / f"gives_{name}", text, ("y", name))
    write_near_misses(folder, text)
    feed, _ = values_for(text)
    for poison in (("x", (0, 0, 0), np.nan), ("mask", 0, -np.inf)):
        if poison[0] in feed:
            write(folder / f"poisoned_{poison[0]}", text, poison=poison)
    assert_all_pass(folder)
