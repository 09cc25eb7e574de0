"""Draws the mean speed of each family in each dtype."""

import math
from pathlib import Path

import matplotlib
from chart import INK, NO_METADATA, STYLE
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ops.operands import STORED
from ops.report import grid
from ops.results import Results

# The speed, or its inverse, that gets the deepest colour.
DEEPEST = 16


def draw(results: Results, path: Path) -> None:
    speeds = grid(results.rows)
    colours = matplotlib.colormaps["RdBu"]
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(7, 0.9 + 0.27 * len(speeds)), layout="constrained")
        axes = figure.subplots()
        for line, by_dtype in enumerate(speeds.values()):
            for dtype, speed in by_dtype.items():
                column = list(STORED).index(dtype)
                depth = math.log(speed, DEEPEST)
                colour = colours(0.5 + max(-1, min(depth, 1)) / 2)
                axes.add_patch(Rectangle((column - 0.48, line - 0.46), 0.96, 0.92, color=colour))
                text = f"{speed:.1f}" if speed < 10 else f"{speed:.0f}"
                ink = "white" if abs(depth) > 0.55 else "black"
                axes.text(column, line, text, ha="center", va="center", color=ink)
        axes.set_xlim(-0.5, len(STORED) - 0.5)
        axes.set_ylim(len(speeds) - 0.5, -0.5)
        axes.set_xticks(range(len(STORED)), list(STORED))
        axes.set_yticks(range(len(speeds)), list(speeds))
        axes.xaxis.tick_top()
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        axes.set_title("Times as fast as the better of NumPy and PyTorch", size=9, color=INK)
        figure.savefig(path, transparent=True, dpi=150, metadata=NO_METADATA[path.suffix])
