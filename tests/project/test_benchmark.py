"""The benchmark's ratios and means, on figures whose answers are known."""

import importlib

import numpy as np
import pytest
from checkout import ROOT


@pytest.fixture
def figures(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools" / "bench")
    module = importlib.import_module("figures")
    times = {
        "small": {"tenon": [1, 2, 1], "peer": [8, 16, 4]},
        "large": {"tenon": [10], "peer": [5]},
    }
    rows = [
        module.Row("Set", model, 1, 10**8, samples={"warm_ms": samples, "memory_mib": samples})
        for model, samples in times.items()
    ]
    rows.append(module.Row("Set", "odd", 1, samples={"warm_ms": {"tenon": [1]}}))
    rows[-1].differences["peer"] = 0.5
    rows[-1].disagreeing.append("peer")
    return module.Figures("a CPU", {"peer": "Peer"}, [module.Peak(1, 200, 10)], rows)


def markdown(figures):
    return importlib.import_module("tables").markdown(figures)


def test_a_row_has_its_ratio_spread_and_share_of_the_peak(figures):
    assert "| small | 1 | 1 | 8 | 8.00 (6.00 to 8.00) | 50% |" in markdown(figures)


def test_the_worst_row_is_the_slowest_or_the_largest(figures):
    text = markdown(figures)
    assert "| Warm latency | Peer | 2 | 2.00 | 0.50 without small | 0.50: large, 1 thread |" in text
    assert "| Peak memory | Peer | 2 | 0.50 | 2.00 without small | 2.00: large, 1 thread |" in text


@pytest.mark.parametrize(("ours", "theirs"), [(5, -2), (5, 0), (-1, 7)])
def test_a_mean_leaves_out_a_row_with_no_growth(figures, ours, theirs):
    figures.rows[0].samples["memory_mib"] = {"tenon": [ours], "peer": [theirs]}
    figures.rows[1].samples["memory_mib"] = {"tenon": [1], "peer": [4]}
    assert "| Peak memory | Peer | 1 | 0.25 |" in importlib.import_module("tables").summary_table(
        figures
    )


def test_a_disagreement_is_shown(figures):
    assert "| odd | 1 | 1 | differs |" in markdown(figures)
    assert "Peer DIFFERS on odd, 1 thread, by 5.0e-01" in markdown(figures)


def test_saved_figures_come_back(figures, tmp_path):
    figures.save(tmp_path / "figures.json")
    assert figures.load(tmp_path / "figures.json") == figures


def test_an_operation_is_compared_with_the_better_peer(figures, tmp_path):
    results = importlib.import_module("ops.results")

    def row(dtype, **seconds):
        label = ("arithmetic", "add", dtype, "contiguous", "beyond the cache")
        return results.Row(*label, 1, streams=True, nbytes=10**10, seconds=seconds)

    rows = [row("f32", tenon=1, NumPy=8, PyTorch=9), row("i8", tenon=2, NumPy=3, PyTorch=1)]
    results.Results("a CPU", {}, figures.peaks, rows).save(tmp_path / "rows.json")
    loaded = results.Results.load(tmp_path / "rows.json")
    text = importlib.import_module("ops.report").markdown(loaded)
    assert "(PyTorch) | 0.50 | 50% |" in text
    assert "| All | 2 | 2.00 | 0.50 | 1 |" in text
    assert "| f32 | 1 | 8.00 | 8.00 | 0 |" in text
    assert "Of 2 contiguous rows that memory limits, 1 reach 85%" in text


def test_numpy_shows_bf16_as_numbers(figures):
    bits = np.array([0x3FC0, 0xC000], np.uint16)
    sample = importlib.import_module("ops.engines").NumPy().result(bits).sample
    assert set(sample) == {1.5, -2}
