"""What a benchmark measured, its form as JSON, and the ratios that follow from it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median, quantiles

VERSION = 1
TENON = "tenon"
# tenon on the f32 model from which a narrow one was made.
TENON_F32 = "tenon-f32"
NARROW = "Narrow types"


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    unit: str
    # A ratio of times is the peer's over tenon's, and one of sizes is tenon's over the peer's.
    is_time: bool = True


WARM = Measure("warm_ms", "Warm latency", "ms")
COLD = Measure("cold_ms", "Load plus first run", "ms")
MEMORY = Measure("memory_mib", "Peak memory", "MiB", is_time=False)
MEASURES = [WARM, COLD, MEMORY]


@dataclass(frozen=True)
class Ratio:
    """The median and the quartiles, over the rounds, of the ratio within a round."""

    middle: float
    low: float
    high: float


@dataclass
class Row:
    suite: str
    model: str
    threads: int
    # Of one run, where they are known.
    operations: int = 0
    weight_bytes: int = 0
    # By measure and then by engine, one for each round.
    samples: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    # By peer. A difference is from tenon's outputs. Those that disagree or fail are not timed.
    differences: dict[str, float] = field(default_factory=dict)
    disagreeing: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    # Of a narrow model: each engine's distance from the f32 model, and how many nodes take a copy.
    errors: dict[str, float] = field(default_factory=dict)
    copies: int = 0

    def add(self, measure: Measure, engine: str, value: float) -> None:
        self.samples.setdefault(measure.key, {}).setdefault(engine, []).append(value)

    def has(self, measure: Measure, engine: str) -> bool:
        return engine in self.samples.get(measure.key, {})

    def has_ratio(self, measure: Measure, peer: str) -> bool:
        """A size is a difference of two peaks, so noise can leave nothing to compare."""
        samples = self.samples[measure.key]
        return min(samples[TENON] + samples[peer]) > 0

    def median(self, measure: Measure, engine: str) -> float:
        return median(self.samples[measure.key][engine])

    def ratio(self, measure: Measure, peer: str) -> Ratio:
        pairs = zip(self.samples[measure.key][TENON], self.samples[measure.key][peer], strict=True)
        ratios = [theirs / ours if measure.is_time else ours / theirs for ours, theirs in pairs]
        if len(ratios) == 1:
            return Ratio(ratios[0], ratios[0], ratios[0])
        low, middle, high = quantiles(ratios, method="inclusive")
        return Ratio(middle, low, high)


@dataclass(frozen=True)
class Peak:
    threads: int
    gflops: float
    read_gb_per_s: float


@dataclass
class Figures:
    processor: str
    # The title and the version of each, by its name.
    peers: dict[str, str] = field(default_factory=dict)
    peaks: list[Peak] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    def suites(self) -> list[str]:
        return list(dict.fromkeys(row.suite for row in self.rows))

    def rows_with(self, suite: str, measure: Measure, engine: str = TENON) -> list[Row]:
        return [row for row in self.rows if row.suite == suite and row.has(measure, engine)]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"version": VERSION} | asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Figures":
        saved = json.loads(path.read_text())
        if saved.get("version") != VERSION:
            raise SystemExit(f"{path} has version {saved.get('version')}, and not {VERSION}")
        peaks = [Peak(**peak) for peak in saved["peaks"]]
        rows = [Row(**row) for row in saved["rows"]]
        return Figures(saved["processor"], saved["peers"], peaks, rows)
