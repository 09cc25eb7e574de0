"""Draws the ratios of a benchmark's first set of models, with a panel for each measure."""

from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib
from figures import MEASURES, Figures, Measure, Row
from matplotlib.figure import Figure

# The page shows through, so each colour has a contrast of about 4 with both white and black.
INK = "#767e88"
COLOURS = {"onnxruntime": "#2f7fe0", "openvino": "#c96a12"}
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "xtick.color": INK,
    "ytick.color": INK,
    # Text stays text, and ids do not change from one drawing to the next.
    "svg.fonttype": "none",
    "svg.hashsalt": "tenon",
}
NO_METADATA = {
    ".svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    ".png": {"Software": None},
}
MEAN = "Geometric mean"
LINE_FILL = 0.8


def bars(rows: list[Row], measure: Measure, peer: str) -> dict[str, float]:
    """Each model's geometric mean over the counts of threads, and then that of all the rows."""
    ratios: dict[str, list[float]] = {}
    for row in rows:
        for name in [row.model, MEAN]:
            ratios.setdefault(name, []).append(row.ratio(measure, peer).middle)
    return {name: geometric_mean(values) for name, values in ratios.items()}


def draw_panel(axes: Any, figures: Figures, measure: Measure, names: list[str]) -> None:
    """Bars grow from 1 on a scale of logarithms, so that twice and half look alike."""
    height = LINE_FILL / len(figures.peers)
    extremes = [1.0]
    for number, (peer, title) in enumerate(figures.peers.items()):
        ratios = bars(figures.rows_with(figures.suites()[0], measure, peer), measure, peer)
        offset = (number + 0.5) * height - LINE_FILL / 2
        places = [names.index(name) + offset for name in ratios]
        widths = [ratio - 1 for ratio in ratios.values()]
        colour = COLOURS[peer]
        axes.barh(places, widths, 0.85 * height, left=1, color=colour, label=f"against {title}")
        for place, (name, ratio) in zip(places, ratios.items(), strict=True):
            axes.annotate(
                f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}",
                (ratio, place),
                xytext=(3 if ratio >= 1 else -3, 0),
                textcoords="offset points",
                ha="left" if ratio >= 1 else "right",
                va="center_baseline",
                color=colour,
                size=8,
                weight="bold" if name == MEAN else "normal",
            )
        extremes += ratios.values()
    frame_panel(axes, measure, min(extremes), max(extremes))
    axes.axhline(len(names) - 1.5, color=INK, linewidth=0.4)


def frame_panel(axes: Any, measure: Measure, least: float, most: float) -> None:
    room_for_text = max(most / least, 1.2) ** 0.3
    axes.set_xscale("log")
    axes.set_xlim(least / room_for_text, most * room_for_text)
    axes.xaxis.set_visible(False)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    meaning = "times as fast" if measure.is_time else "as a share of theirs"
    axes.set_title(f"{measure.title},\n{meaning}", size=9, color=INK)


def draw(figures: Figures, path: Path) -> None:
    suite = figures.suites()[0]
    measures = [measure for measure in MEASURES if figures.rows_with(suite, measure)]
    names = [*dict.fromkeys(row.model for row in figures.rows if row.suite == suite), MEAN]
    with matplotlib.rc_context(STYLE):
        size = (1.7 + 2.2 * len(measures), 1 + 0.32 * len(names))
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
        for axes, measure in zip(panels, measures, strict=True):
            draw_panel(axes, figures, measure, names)
        panels[0].set_yticks(range(len(names)), names)
        panels[0].set_ylim(len(names) - 0.5, -0.5)
        panels[0].get_yticklabels()[-1].set_weight("bold")
        entries = panels[0].get_legend_handles_labels()
        note = "Bars start at 1, on a logarithmic scale for each panel"
        figure.legend(*entries, title=note, loc="outside lower center", ncols=2, frameon=False)
        figure.savefig(path, transparent=True, dpi=150, metadata=NO_METADATA[path.suffix])
