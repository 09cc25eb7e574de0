"""Writes the figures of the models in narrow types as Markdown."""

from collections.abc import Iterator

from figures import MEMORY, TENON, TENON_F32, WARM, Figures, Row
from tables import label, number, spread, table


def peer_cells(row: Row, peer: str) -> list[str]:
    if not row.has(WARM, peer):
        return ["refuses" if peer in row.failures else "", ""]
    return [spread(row.ratio(WARM, peer)), f"{row.errors[peer]:.2e}"]


def cells(row: Row, peers: list[str]) -> list[str]:
    own = [
        row.model,
        str(row.threads),
        number(row.median(WARM, TENON)),
        spread(row.ratio(WARM, TENON_F32)),
        f"{row.ratio(MEMORY, TENON_F32).middle:.2f} ({number(row.median(MEMORY, TENON))} MiB)",
        str(row.copies),
        f"{row.errors[TENON]:.2e}",
    ]
    return own + [cell for peer in peers for cell in peer_cells(row, peer)]


def notes(figures: Figures) -> Iterator[str]:
    for row in figures.rows:
        for peer, reason in row.failures.items():
            yield f"{figures.peers[peer]} refuses {row.model}: {reason}"
        for peer in row.disagreeing:
            ratio = row.errors[TENON] / row.errors[peer]
            yield f"tenon's ERROR on {label(row)} is {ratio:.2f} times {figures.peers[peer]}'s."


def markdown(figures: Figures) -> str:
    introduction = (
        f"On {figures.processor}. Speed is the other's time over tenon's: the median of the "
        "rounds, with the quartiles. Memory is the peak above that of the idle process. An "
        "error is the distance of the first output from the f32 model's, relative to its length."
    )
    heads = ["Model", "Threads", "tenon, ms", "Speed against f32", "Share of f32's memory"]
    heads += ["Fallback copies", "Error"]
    for title in figures.peers.values():
        heads += [f"Speed against {title}", "Its error"]
    rows = table(heads, [cells(row, list(figures.peers)) for row in figures.rows])
    listed = "\n".join(f"- {note}" for note in dict.fromkeys(notes(figures)))
    return "\n\n".join([introduction, rows, listed])
