"""What the benchmark measured, and its form as JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from figures import TENON, Peak

VERSION = 1


@dataclass
class Row:
    family: str
    operation: str
    dtype: str
    layout: str
    size: str
    threads: int
    # Whether memory, and not arithmetic, should set its pace.
    streams: bool = False
    # Of the operands and the result.
    nbytes: int = 0
    operations: float = 0
    # The best turn of each engine that was timed.
    seconds: dict[str, float] = field(default_factory=dict)
    # Whether tenon's result is that of a peer.
    agrees: bool = True

    @property
    def label(self) -> str:
        return f"{self.operation}; {self.dtype}; {self.layout}; {self.size}"

    @property
    def peer(self) -> str:
        """The better one."""
        return min(self.seconds.keys() - {TENON}, key=self.seconds.__getitem__)

    @property
    def speed(self) -> float:
        return self.seconds[self.peer] / self.seconds[TENON]


@dataclass
class Results:
    processor: str
    versions: dict[str, str] = field(default_factory=dict)
    peaks: list[Peak] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    def share_of_peak(self, row: Row) -> float:
        """Of the rate of f32 arithmetic for a product, and otherwise of that of reading memory."""
        peak = next(peak for peak in self.peaks if peak.threads == row.threads)
        nanoseconds = row.seconds[TENON] * 1e9
        if not row.operations:
            return row.nbytes / nanoseconds / peak.read_gb_per_s
        in_f32 = row.operations * (2 if row.dtype in ["f64", "c128", "i64"] else 1)
        return in_f32 / nanoseconds / peak.gflops

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"version": VERSION} | asdict(self)) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        saved = json.loads(path.read_text())
        if saved.get("version") != VERSION or "versions" not in saved:
            raise SystemExit(f"{path} does not hold figures of operations in version {VERSION}")
        peaks = [Peak(**peak) for peak in saved["peaks"]]
        rows = [Row(**row) for row in saved["rows"]]
        return Results(saved["processor"], saved["versions"], peaks, rows)
