"""Writes the benchmark's figures as Markdown."""

from statistics import geometric_mean, median

from figures import TENON
from tables import number, table, threads_text

from ops.catalogue import DECOMPOSITION
from ops.operands import FAR, STORED
from ops.results import Results, Row

LEAST_SPEED = 0.9
LEAST_SHARE = 0.85


def mean_speed(rows: list[Row]) -> float:
    return geometric_mean(row.speed for row in rows)


def grid(rows: list[Row]) -> dict[str, dict[str, float]]:
    """The mean speed by family, and then by dtype."""
    groups: dict[str, dict[str, list[Row]]] = {}
    for row in rows:
        groups.setdefault(row.family, {}).setdefault(row.dtype, []).append(row)
    return {
        family: {dtype: mean_speed(group) for dtype, group in by_dtype.items()}
        for family, by_dtype in groups.items()
    }


def row_table(results: Results, rows: list[Row]) -> str:
    heads = ["Operation", "Threads", "tenon, us", "Better peer, us", "Speed", "Of peak"]
    lines = [
        [
            row.label,
            str(row.threads),
            number(row.seconds[TENON] * 1e6),
            f"{number(row.seconds[row.peer] * 1e6)} ({row.peer})",
            f"{row.speed:.2f}",
            f"{results.share_of_peak(row):.0%}",
        ]
        for row in rows
    ]
    return table(heads, lines)


def grid_table(rows: list[Row]) -> str:
    lines = [
        [family, *(f"{speeds[dtype]:.2f}" if dtype in speeds else "" for dtype in STORED)]
        for family, speeds in grid(rows).items()
    ]
    return table(["Family", *STORED], lines)


def summary_table(rows: list[Row]) -> str:
    large = [row for row in rows if row.operation == "matmul, square" and row.size == FAR]
    sets = {
        "All": rows,
        "f32": [row for row in rows if row.dtype == "f32"],
        "Decompositions": [row for row in rows if row.family == DECOMPOSITION],
        "Large matmul in f32, f64, c64 and c128": [
            row for row in large if row.dtype in ["f32", "f64", "c64", "c128"]
        ],
    }
    for row in rows:
        for name in [row.size.capitalize(), f"With {threads_text(row.threads)}"]:
            sets.setdefault(name, []).append(row)
    lines = [
        [
            name,
            str(len(members)),
            f"{mean_speed(members):.2f}",
            f"{min(row.speed for row in members):.2f}",
            str(sum(row.speed < LEAST_SPEED for row in members)),
        ]
        for name, members in sets.items()
        if members
    ]
    return table(["Rows", "Count", "Geometric mean", "Worst", f"Under {LEAST_SPEED}"], lines)


def notes(results: Results) -> list[str]:
    lines = [
        f"Peak with {threads_text(peak.threads)}: {peak.gflops:.0f} GFLOP/s in f32, and "
        f"{peak.read_gb_per_s:.1f} GB/s read."
        for peak in results.peaks
    ]
    shares = [
        results.share_of_peak(row)
        for row in results.rows
        if row.streams and row.size == FAR and row.layout == "contiguous"
    ]
    if shares:
        lines.append(
            f"Of {len(shares)} contiguous rows that memory limits, "
            f"{sum(share >= LEAST_SHARE for share in shares)} reach {LEAST_SHARE:.0%} of that "
            f"rate. The median is {median(shares):.0%}, and the least {min(shares):.0%}."
        )
    return lines + [f"No peer AGREES on {row.label}." for row in results.rows if not row.agrees]


def markdown(results: Results) -> str:
    versions = " and ".join(f"{name} {version}" for name, version in results.versions.items())
    rows = results.rows
    losing = sorted((row for row in rows if row.speed < LEAST_SPEED), key=lambda row: row.speed)
    parts = [f"On {results.processor}, beside {versions}. Speed is the better's time over tenon's."]
    parts += ["### Every row", row_table(results, rows)]
    parts += [f"### Rows under {LEAST_SPEED}", row_table(results, losing)] if losing else []
    parts += ["### By family and dtype", grid_table(rows), "### Summary", summary_table(rows)]
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in notes(results))])
