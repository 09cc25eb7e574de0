"""Writes a benchmark's figures as Markdown."""

from collections.abc import Iterator
from statistics import geometric_mean

from figures import MEASURES, TENON, WARM, Figures, Measure, Ratio, Row


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [heads, *rows]]
    lines.insert(1, "|" + "---|" * len(heads))
    return "\n".join(lines)


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def threads_text(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def label(row: Row) -> str:
    return f"{row.model}, {threads_text(row.threads)}"


def spread(ratio: Ratio) -> str:
    return f"{ratio.middle:.2f} ({ratio.low:.2f} to {ratio.high:.2f})"


def peer_cells(row: Row, measure: Measure, peer: str) -> list[str]:
    if not row.has(measure, peer):
        return ["differs" if peer in row.disagreeing else "fails", ""]
    return [number(row.median(measure, peer)), spread(row.ratio(measure, peer))]


def peak_cells(figures: Figures, row: Row) -> list[str]:
    """tenon's shares of the peak rates of arithmetic and of reading memory."""
    peak = next(peak for peak in figures.peaks if peak.threads == row.threads)
    nanoseconds = row.median(WARM, TENON) * 1e6
    amounts = [(row.operations, peak.gflops), (row.weight_bytes, peak.read_gb_per_s)]
    return [f"{amount / nanoseconds / rate:.0%}" if amount else "" for amount, rate in amounts]


def measure_table(figures: Figures, rows: list[Row], measure: Measure) -> str:
    heads = ["Model", "Threads", f"tenon, {measure.unit}"]
    for title in figures.peers.values():
        heads += [f"{title}, {measure.unit}", "Speed" if measure.is_time else "Share"]
    has_peaks = measure == WARM and bool(figures.peaks)
    heads += ["Of peak FLOP/s", "Of peak reading"] if has_peaks else []
    lines = []
    for row in rows:
        cells = [row.model, str(row.threads), number(row.median(measure, TENON))]
        for peer in figures.peers:
            cells += peer_cells(row, measure, peer)
        lines.append(cells + (peak_cells(figures, row) if has_peaks else []))
    return table(heads, lines)


def summary_cells(rows: list[Row], measure: Measure, peer: str) -> list[str]:
    """One model can carry a mean, so it is also given without the model of the best row."""

    def ratio(row: Row) -> float:
        return row.ratio(measure, peer).middle

    ranked = sorted(rows, key=ratio, reverse=not measure.is_time)
    worst, best = ranked[0], ranked[-1]
    others = [ratio(row) for row in rows if row.model != best.model]
    return [
        str(len(rows)),
        f"{geometric_mean(map(ratio, rows)):.2f}",
        f"{geometric_mean(others):.2f} without {best.model}" if others else "",
        f"{ratio(worst):.2f}: {label(worst)}",
    ]


def compared_rows(figures: Figures, suite: str, measure: Measure, peer: str) -> list[Row]:
    return [row for row in figures.rows_with(suite, measure, peer) if row.has_ratio(measure, peer)]


def summary_table(figures: Figures) -> str:
    lines = [
        [suite, measure.title, title, *summary_cells(rows, measure, peer)]
        for suite in figures.suites()
        for peer, title in figures.peers.items()
        for measure in MEASURES
        if (rows := compared_rows(figures, suite, measure, peer))
    ]
    heads = ["Set", "Measure", "Against", "Rows", "Geometric mean", "Less the best", "Worst row"]
    return table(heads, lines)


def notes(figures: Figures) -> Iterator[str]:
    for peak in figures.peaks:
        rates = f"{peak.gflops:.0f} GFLOP/s in f32, and {peak.read_gb_per_s:.1f} GB/s read"
        yield f"Peak with {threads_text(peak.threads)}: {rates}."
    for peer, title in figures.peers.items():
        agreed = [
            row.differences[peer]
            for row in figures.rows
            if peer in row.differences and peer not in row.disagreeing
        ]
        if agreed:
            yield f"Outputs of timed rows are within {max(agreed):.1e} of {title}'s largest."
        for row in figures.rows:
            if peer in row.disagreeing:
                yield f"{title} DIFFERS on {label(row)}, by {row.differences[peer]:.1e}."
            if peer in row.failures:
                yield f"{title} cannot run {label(row)}: {row.failures[peer]}"


def markdown(figures: Figures) -> str:
    parts = [
        f"On {figures.processor}. Speed is the peer's time over tenon's, and share is tenon's "
        "memory over the peer's: the median of the rounds, with the quartiles."
    ]
    for suite in figures.suites():
        for measure in MEASURES:
            if rows := figures.rows_with(suite, measure):
                parts += [f"### {suite}: {measure.title.lower()}"]
                parts += [measure_table(figures, rows, measure)]
    parts += ["### Summary", summary_table(figures)]
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in notes(figures))])
