"""Tree ensembles that scikit-learn trains on seeded data, and skl2onnx converts."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from models import Workload

TRAINING_ROWS = 20_000
FEATURES = 30


def untrained(kind: str) -> Any:
    from sklearn import ensemble

    if kind == "boosted":
        return ensemble.GradientBoostingClassifier(
            n_estimators=200, max_depth=None, max_leaf_nodes=31, max_features="sqrt", random_state=0
        )
    # With an even number, rounding would break ties, and differently in each engine.
    return ensemble.RandomForestClassifier(101, random_state=0, n_jobs=-1)


def compile_for_tl2cgen(model: Any, library: Path) -> None:
    import tl2cgen
    import treelite

    trees = treelite.sklearn.import_model(model)
    tl2cgen.export_lib(trees, "gcc", library, {"parallel_comp": 16, "quantize": 1})


def ensemble(kind: str, rows: int) -> Workload:
    """200 trees of 31 leaves if `kind` is "boosted", and otherwise 101 that are fully grown."""
    from skl2onnx import to_onnx
    from sklearn.datasets import make_classification

    features, labels = make_classification(
        2 * TRAINING_ROWS, FEATURES, n_informative=15, random_state=0
    )
    training, unseen = np.split(features.astype(np.float32), 2)
    path = Path(os.environ["TENON_CACHE"]) / "models" / f"{kind}-trees.onnx"
    if not path.with_suffix(".so").exists():
        model = untrained(kind).fit(training, labels[:TRAINING_ROWS])
        converted = to_onnx(model, training[:1], options={"zipmap": False})
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(converted.SerializeToString())
        compile_for_tl2cgen(model, path.with_suffix(".so"))
    return Workload(f"{kind} trees", path, {"X": unseen[:rows]})
