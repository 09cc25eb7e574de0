"""Checks that scikit-learn pipelines, converted by skl2onnx, give ONNX Runtime's outputs."""

import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import engines
import numpy as np
import onnx
from numpy.typing import NDArray
from peers import OnnxRuntime
from skl2onnx import to_onnx
from skl2onnx.common import data_types
from sklearn import datasets, ensemble, linear_model, preprocessing, svm
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

# As a share of each value, and of the largest value of any output but the labels.
TOLERANCE = 1e-4


@dataclass
class Data:
    features: NDArray[Any]
    targets: NDArray[Any]


@dataclass
class Case:
    name: str
    data: Data
    steps: list[Any]
    options: dict[str, Any] = field(default_factory=dict)


def load(loader: Any, dtype: type = np.float32) -> Data:
    features, targets = loader(return_X_y=True)
    return Data(features.astype(dtype), targets)


def with_names(data: Data) -> Data:
    return Data(data.features, np.array([f"class {target}" for target in data.targets]))


def with_gaps(data: Data) -> Data:
    is_missing = np.random.default_rng(0).random(data.features.shape) < 0.1
    return Data(np.where(is_missing, np.nan, data.features), data.targets)


def in_bands(data: Data) -> Data:
    bands = (data.features[..., None] > np.quantile(data.features, [0.3, 0.7], axis=0).T).sum(-1)
    return Data(np.array(["low", "middle", "high"], object)[bands], data.targets)


def as_records(data: Data) -> Data:
    records = [
        {f"pixel {index}": float(value) for index, value in enumerate(row) if value != 0}
        for row in data.features
    ]
    return Data(np.array(records), data.targets)


IRIS = load(datasets.load_iris)
WINE = load(datasets.load_wine)
CANCER = load(datasets.load_breast_cancer)
DIGITS = load(datasets.load_digits)
DIABETES = load(datasets.load_diabetes)


def preprocessed_cases() -> Iterator[Case]:
    scale, logistic = preprocessing.StandardScaler, linear_model.LogisticRegression
    yield Case("logistic, binary", CANCER, [scale(), logistic()])
    yield Case("logistic, names", with_names(WINE), [SelectKBest(k=5), scale(), logistic()])
    precise = load(datasets.load_wine, np.float64)
    yield Case("logistic, f64", precise, [scale(), logistic()], {"zipmap": False})
    yield Case("imputer", with_gaps(DIABETES), [SimpleImputer(), scale(), linear_model.Ridge()])
    yield Case("one-hot strings", in_bands(IRIS), [preprocessing.OneHotEncoder(), logistic()])
    yield Case("ordinals", in_bands(WINE), [preprocessing.OrdinalEncoder(), MultinomialNB()])
    yield Case("records", as_records(DIGITS), [DictVectorizer(sparse=False), logistic()])
    columns = [
        ("one_hot", preprocessing.OneHotEncoder(handle_unknown="ignore"), [20, 21]),
        ("robust", preprocessing.RobustScaler(), [26, 28, 42]),
        ("binary", preprocessing.Binarizer(threshold=8), [34, 43, 44]),
        ("unit", preprocessing.Normalizer("l1"), [10, 11, 12, 13]),
    ]
    yield Case("columns", DIGITS, [ColumnTransformer(columns), logistic()])
    yield Case("neighbours", WINE, [scale(), PCA(4), KNeighborsClassifier()])
    yield Case("perceptron", DIGITS, [preprocessing.MinMaxScaler(), MLPClassifier(max_iter=20)])
    yield Case("naive Bayes", with_names(IRIS), [preprocessing.Normalizer(), GaussianNB()])


def svm_cases() -> Iterator[Case]:
    scale = preprocessing.StandardScaler
    yield Case("linear SVM", CANCER, [svm.LinearSVC()])
    yield Case("SVM, binary", CANCER, [svm.SVC()])
    yield Case("SVM, votes", DIGITS, [svm.SVC(kernel="poly")])
    yield Case("SVM, probabilities", with_names(WINE), [scale(), svm.SVC(probability=True)])
    sigmoid = svm.NuSVC(kernel="sigmoid", probability=True)
    yield Case("SVM, binary probabilities", CANCER, [scale(), sigmoid])
    yield Case("SVM, regression", DIABETES, [svm.SVR(C=100)])
    yield Case("SVM, one class", IRIS, [svm.OneClassSVM()])


def tree_cases() -> Iterator[Case]:
    yield Case("tree, integers", load(datasets.load_digits, np.int64), [DecisionTreeClassifier()])
    yield Case("tree, regression", DIABETES, [DecisionTreeRegressor()])
    yield Case("forest, binary", with_names(CANCER), [ensemble.RandomForestClassifier(10)])
    yield Case("forest", DIGITS, [ensemble.RandomForestClassifier(20)], {"zipmap": False})
    yield Case("forest, regression", DIABETES, [ensemble.ExtraTreesRegressor(20)])
    yield Case("boosting, binary", CANCER, [ensemble.GradientBoostingClassifier(n_estimators=20)])
    yield Case("boosting", WINE, [ensemble.GradientBoostingClassifier(n_estimators=20)])
    yield Case("boosting, regression", DIABETES, [ensemble.GradientBoostingRegressor()])
    yield Case("AdaBoost", IRIS, [ensemble.AdaBoostClassifier(n_estimators=5)])


def input_type(features: NDArray[Any]) -> Any:
    if features.ndim == 1:
        keys, values = data_types.StringTensorType([1]), data_types.FloatTensorType([1])
        return data_types.DictionaryType(keys, values)
    tensor_type = {
        "object": data_types.StringTensorType,
        "int64": data_types.Int64TensorType,
        "float32": data_types.FloatTensorType,
        "float64": data_types.DoubleTensorType,
    }[features.dtype.name]
    return tensor_type([None, features.shape[1]])


def convert(case: Case) -> Any:
    """Trains on every other example."""
    features = case.data.features
    pipeline = make_pipeline(*case.steps) if len(case.steps) > 1 else case.steps[0]
    pipeline.fit(features[::2], case.data.targets[::2])
    options = {id(case.steps[-1]): case.options} if case.options else None
    return to_onnx(pipeline, initial_types=[("X", input_type(features))], options=options)


def message_of(value: Any) -> Any:
    if isinstance(value, list):
        return onnx.helper.make_sequence("", onnx.SequenceProto.MAP, [*map(message_of, value)])
    if not isinstance(value, dict):
        return onnx.numpy_helper.from_array(value)
    keys = [key.encode() if isinstance(key, str) else key for key in value]
    key_type = onnx.TensorProto.STRING if isinstance(keys[0], bytes) else onnx.TensorProto.INT64
    scores = onnx.numpy_helper.from_list([np.array(item, np.float32) for item in value.values()])
    return onnx.helper.make_map("", key_type, keys, scores)


def largest(value: Any) -> float:
    if isinstance(value, list):
        return float(max(abs(score) for item in value for score in item.values()))
    return float(np.abs(value).max()) if value.dtype.kind == "f" else 0.0


def write_case(case: Case, folder: Path) -> None:
    """An ONNX test folder, with ONNX Runtime's outputs for examples that training did not see."""
    model = convert(case)
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    session = OnnxRuntime().session(folder / "model.onnx", 1)
    unseen = case.data.features[1::2]
    # The second batch has the shape of the first, so it is replayed.
    feeds = list(unseen[:3]) if unseen.ndim == 1 else [unseen, unseen[::-1].copy(), unseen[:1]]
    scale = 0.0
    for number, feed in enumerate(feeds):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        (data_set / "input_0.pb").write_bytes(message_of(feed).SerializeToString())
        for index, output in enumerate(session.run(None, {model.graph.input[0].name: feed})):
            (data_set / f"output_{index}.pb").write_bytes(message_of(output).SerializeToString())
            scale = max(scale, largest(output))
    (folder / "data.json").write_text(json.dumps({"rtol": TOLERANCE, "atol": TOLERANCE * scale}))


def main() -> int:
    arguments = engines.argument_parser(__doc__).parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", ".*`probability", FutureWarning)
    np.random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        for case in [*preprocessed_cases(), *svm_cases(), *tree_cases()]:
            write_case(case, Path(folder) / case.name)
        command = [str(arguments.tenon.resolve()), "verify", "."]
        return subprocess.run(command, cwd=folder, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
