"""The operators of ai.onnx.ml, and those on strings."""

import itertools
import json
from statistics import NormalDist

import numpy as np
import onnx
import pytest
from cli.models import declare, f32, i64, make_model, node, save_model
from cli.program import assert_all_pass, tenon_json, verdicts
from onnx import helper, numpy_helper

FEATURES = [np.float32, np.float64, np.int32, np.int64]
GRID = np.array([[1, -2, 3], [0, 0, 0], [-4, 2, 1], [2, 2, -1]])
SIGNS = f32([[-1], [1]])
STUMP = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [0, 0, 0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_values": [0.0, 0.0, 0.0],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
}
REGRESSOR = STUMP | {
    "target_treeids": [0, 0],
    "target_nodeids": [1, 2],
    "target_ids": [0, 0],
    "target_weights": [1.0, 0.0],
    "n_targets": 1,
}
TESTS = {
    "LEQ": np.less_equal,
    "LT": np.less,
    "GTE": np.greater_equal,
    "GT": np.greater,
    "EQ": np.equal,
    "NEQ": np.not_equal,
}
GRAMS = {
    "pool_strings": ["a", "b", "a", "b", "a", "a"],
    "ngram_counts": [0, 2],
    "ngram_indexes": [3, 0, 1, 2],
    "weights": [2.0, 3.0, 5.0, 7.0],
    "min_gram_length": 1,
    "max_gram_length": 2,
    "max_skip_count": 1,
    "mode": "TF",
}


def words(values):
    return np.array(values, object)


def floats(values):
    return f32(values).ravel().tolist()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def message_of(value):
    """A tuple of keys and values is a map, and a list a sequence of maps."""
    if isinstance(value, list):
        return helper.make_sequence("", onnx.SequenceProto.MAP, [*map(message_of, value)])
    if isinstance(value, np.ndarray):
        return numpy_helper.from_array(value)
    keys, items = value
    listed = [key.encode() if isinstance(key, str) else key for key in keys.tolist()]
    scalars = numpy_helper.from_list([np.array(item, items.dtype) for item in items])
    return helper.make_map("", helper.np_dtype_to_tensor_dtype(keys.dtype), listed, scalars)


def declaration(name, value):
    if isinstance(value, np.ndarray):
        return declare(name, value.dtype, ["batch", *value.shape[1:]] if value.ndim else [])
    key, item = (helper.np_dtype_to_tensor_dtype(part.dtype) for part in value)
    items = helper.make_tensor_type_proto(item, [])
    return helper.make_value_info(name, helper.make_map_type_proto(key, items))


def write(folder, op, inputs, outputs, opset=3, **attributes):
    """The data set is there twice, since the second run is replayed."""
    names, results = "abc"[: len(inputs)], "yz"[: max(len(outputs), 1)]
    domain = "" if onnx.defs.has(op) else "ai.onnx.ml"
    only = node(op, ",".join(names), ",".join(results), domain=domain, **attributes)
    model = make_model([only], [*map(declaration, names, inputs)], results)
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", opset))
    for number in range(2):
        data = folder / f"test_data_set_{number}"
        data.mkdir(parents=True)
        for stem, values in (("input", inputs), ("output", outputs)):
            for index, value in enumerate(values):
                (data / f"{stem}_{index}.pb").write_bytes(message_of(value).SerializeToString())
    save_model(model, folder / "model.onnx")


@pytest.fixture
def expect(tmp_path):
    numbers = itertools.count()

    def add(op, inputs, *outputs, **attributes):
        folder = tmp_path / f"{next(numbers)}_{op}"
        write(folder, op, inputs, outputs, **attributes)
        return folder

    return add


def assert_pass_without_copies(folder):
    assert_all_pass(folder)
    assert not any(case["copies"] for case in tenon_json("verify", folder)["cases"])


@pytest.mark.parametrize("dtype", FEATURES)
@pytest.mark.parametrize("rows", [4, 0])
def test_preprocessing(expect, tmp_path, dtype, rows):
    x = GRID[:rows].astype(dtype)
    expect("Scaler", [x], f32((x - [1, 2, 3]) / 2), offset=[1.0, 2.0, 3.0], scale=[0.5])
    expect("Binarizer", [x], (x > -0.5).astype(dtype), threshold=-0.5)
    norms = {"MAX": x.max(1), "L1": abs(x).sum(1), "L2": np.linalg.norm(x, axis=1)}
    for norm, sizes in norms.items():
        expect("Normalizer", [x], f32(x / np.where(sizes, sizes, 1)[:, None]), norm=norm)
    imputed = {"imputed_value_int64s": [7, 8, 9], "replaced_value_int64": 2}
    if x.dtype.kind == "f":
        imputed = {"imputed_value_floats": [7.0, 8.0, 9.0], "replaced_value_float": 2.0}
    expect("Imputer", [x], np.where(x == 2, [7, 8, 9], x).astype(dtype), **imputed)
    joined = f32(np.hstack([x[:, :2], x, np.zeros((rows, 1))]))
    expect("FeatureVectorizer", [x, x], joined, inputdimensions=[2, 4])
    expect("ArrayFeatureExtractor", [x, i64([[2], [0]])], x[:, [2, 0]])
    expect("OneHotEncoder", [x], f32(x[..., None] == [2, -4, 0]), cats_int64s=[2, -4, 0])
    assert_pass_without_copies(tmp_path)


def test_preprocessing_of_special_values(expect, tmp_path):
    expect("Binarizer", [i64([2**60, 2**60 + 1])], i64([0, 1]), threshold=2.0**60)
    extremes = i64([-(2**63), 2**63 - 1])
    for threshold, result in [(-1e30, 1), (1e30, 0), (np.nan, 0)]:
        expect("Binarizer", [extremes], i64([result] * 2), threshold=threshold)
    gap = f32([np.nan, 1.5])
    expect("Imputer", [gap], f32([4, 1.5]), imputed_value_floats=[4.0], replaced_value_float=np.nan)
    expect("OneHotEncoder", [gap], f32([[0, 0], [0, 1]]), cats_int64s=[0, 1])
    expect("OneHotEncoder", [words("b")], f32([0, 1]), cats_strings=["a", "b"], zeros=0)
    expect("ArrayFeatureExtractor", [words(["a", "b"]), i64([1])], words([["b"]]))
    expect("FeatureVectorizer", [f32([1, 2]), f32([3])], f32([[1, 2, 3]]))
    assert_all_pass(tmp_path)


def test_labels_are_looked_up(expect, tmp_path):
    classes = {"opset": 1, "classes_strings": ["a", "b"]}
    expect("LabelEncoder", [words(["b", "?"])], i64([1, -1]), **classes)
    expect("LabelEncoder", [i64([1, 2, -1])], words(["b", "_Unused", "_Unused"]), **classes)
    pairs = {"cats_strings": ["a", "b"], "cats_int64s": [2**60 + 1, 2**60]}
    expect("CategoryMapper", [words([["b", ""]])], i64([[2**60, 5]]), default_int64=5, **pairs)
    expect("CategoryMapper", [i64([2**60, 0])], words(["b", "?"]), default_string="?", **pairs)
    x = f32([np.nan, 1, 0, 2, np.inf, -np.inf])
    repeated = {"keys_floats": [1.0, np.nan, -0.0, 1.0], "values_int64s": [1, 2, 3, 4]}
    expect("LabelEncoder", [x], i64([2, 4, 3, -1, -1, -1]), opset=4, **repeated)
    expect("LabelEncoder", [x[:2]], i64([-1, 7]), keys_floats=[1.0], values_int64s=[7])
    for keys, values in itertools.product([*FEATURES, np.int16], repeat=2):
        tensors = {
            "keys_tensor": message_of(np.array([3, 1], keys)),
            "values_tensor": message_of(np.array([5, 6], values)),
            "default_tensor": message_of(np.array([9], values)),
        }
        x = np.array([0, 1, 3], keys)
        expect("LabelEncoder", [x], np.array([9, 6, 5], values), opset=4, **tensors)
    assert_pass_without_copies(tmp_path)


def test_maps(expect, tmp_path):
    numbers, texts = (i64([2, 0]), f32([1.5, -3])), (i64([2, 0]), words(["12", "-3"]))
    expect("CastMap", [numbers], f32([[-3, 1.5]]))
    expect(
        "CastMap", [numbers], i64([[-3, 0, 1]]), cast_to="TO_INT64", map_form="SPARSE", max_map=3
    )
    expect("CastMap", [numbers], words([["-3.000000", "1.500000"]]), cast_to="TO_STRING")
    expect("CastMap", [texts], f32([[-3, 12]]))
    expect("CastMap", [texts], i64([[-3, 12]]), cast_to="TO_INT64")
    expect("DictVectorizer", [texts], words([["", "12", "12"]]), int64_vocabulary=[1, 2, 2])
    for dtype in FEATURES:
        record = (words(["c", "?", "a"]), np.array([8, 1, 4], dtype))
        vector = np.array([[4, 8, 0]], dtype)
        expect("DictVectorizer", [record], vector, string_vocabulary=["a", "c", "b"])
        expect("DictVectorizer", [(i64([]), vector[0, :0])], vector * 0, int64_vocabulary=[1, 2, 3])
    x = f32(GRID)
    maps = [(i64([1, 3, 5]), np.roll(row, -1)) for row in x]
    expect("ZipMap", [x], maps, classlabels_int64s=[5, 1, 3])
    expect("ZipMap", [x[0]], [(words(["a", "b"]), x[0, 1:])], classlabels_strings=["b", "a", "b"])
    expect("ZipMap", [x[:0]], [], classlabels_int64s=[5, 1, 3])
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("dtype", FEATURES)
def test_linear_models(expect, tmp_path, dtype):
    weights = np.random.default_rng(0).normal(size=(3, 3))
    for x in (GRID.astype(dtype), GRID[0].astype(dtype), GRID[:0].astype(dtype)):
        scores = f32(np.atleast_2d(x) @ weights.T + 0.5)
        model = {"coefficients": floats(weights), "intercepts": [0.5] * 3}
        expect("LinearRegressor", [x], scores, targets=3, **model)
        labels = words(["a", "b", "c"])[scores.argmax(1)]
        expect("LinearClassifier", [x], labels, scores, classlabels_strings=[*"abc"], **model)
        plain = {"coefficients": floats(weights), "rho": [0.5], "classlabels_strings": [*"abc"]}
        expect("SVMClassifier", [x], labels, scores, **plain)
        expect("SVMRegressor", [x], scores[:, :1], coefficients=floats(weights[0]), rho=[0.5])
    assert_pass_without_copies(tmp_path)


def test_post_transforms(expect, tmp_path):
    x = f32([[0.2, 0, 0.7]])
    powers = np.exp(x)
    probits = [[NormalDist().inv_cdf(0.2), -np.inf, NormalDist().inv_cdf(0.7)]]
    for transform, result in {
        "SOFTMAX": powers / powers.sum(),
        "SOFTMAX_ZERO": f32(powers * [1, 0, 1] / (powers.sum() - 1)),
        "LOGISTIC": sigmoid(x),
        "PROBIT": f32(probits),
    }.items():
        identity = {"coefficients": floats(np.eye(3)), "targets": 3}
        expect("LinearRegressor", [x], result, post_transform=transform, **identity)
    assert_all_pass(tmp_path)


def test_binary_classifiers_make_two_columns_of_one_score(expect, tmp_path):
    labels = i64([5, 7])
    line = {"coefficients": [2.0], "classlabels_ints": [5, 7], "post_transform": "LOGISTIC"}
    expect("LinearClassifier", [SIGNS], labels, sigmoid(f32([[2, -2], [-2, 2]])), **line)
    expect("LinearClassifier", [SIGNS], labels, intercepts=[0.0], **line)
    tree = STUMP | {"class_treeids": [0, 0], "class_nodeids": [1, 2], "classlabels_int64s": [5, 7]}
    for ids, weights, attributes, scores in [
        ([0, 0], [0.2, 0.7], {}, [[0.8, 0.2], [0.3, 0.7]]),
        ([0, 0], [-0.2, 0.3], {"base_values": [0.1]}, [[0.1, -0.1], [-0.4, 0.4]]),
        ([0, 0], [-1.0, 1.0], {"post_transform": "LOGISTIC"}, sigmoid(f32([[1, -1], [-1, 1]]))),
        ([1, 1], [0.2, 0.7], {}, [[0, 0.2], [0, 0.7]]),
        ([0, 1], [0.2, 0.3], {}, [[0.2, 0], [0, 0.3]]),
    ]:
        votes = {"class_ids": ids, "class_weights": weights}
        expect(
            "TreeEnsembleClassifier", [SIGNS], labels, f32(scores), **tree, **votes, **attributes
        )
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("dtype", FEATURES)
def test_support_vector_kernels(expect, tmp_path, dtype):
    generator = np.random.default_rng(1)
    vectors, weights = f32(generator.normal(size=(4, 3))), f32(generator.normal(size=(2, 4)))
    products = GRID @ vectors.T
    for kernel, similar in {
        "LINEAR": products,
        "POLY": (products / 4 + 1) ** 3,
        "SIGMOID": np.tanh(products / 4 + 1),
        "RBF": np.exp(-((GRID[:, None] - vectors) ** 2).sum(2) / 4),
    }.items():
        x = [GRID.astype(dtype)]
        common = {"kernel_type": kernel, "kernel_params": [0.25, 1.0, 3.0]}
        common["support_vectors"] = floats(vectors)
        machine = common | {"coefficients": floats(weights[0]), "rho": [0.1], "n_supports": 4}
        score = f32(similar @ weights[:1].T + 0.1)
        expect("SVMRegressor", x, score, **machine)
        expect("SVMRegressor", x, np.sign(score), one_class=1, **machine)
        expect("SVMRegressor", [x[0][:0]], score[:0], **machine)
        # The classes have the vectors [0], [1, 2] and [3].
        first, second = weights
        pairs = [[*first[:3], 0], [second[0], 0, 0, first[3]], [0, *second[1:]]]
        scores = f32(similar @ np.transpose(pairs) + [0.1, 0.2, 0.3])
        winners = np.where(scores > 0, [0, 0, 1], [1, 2, 2])
        labels = i64([np.bincount(row).argmax() for row in winners])
        machines = common | {"coefficients": floats(weights), "rho": [0.1, 0.2, 0.3]}
        machines |= {"vectors_per_class": [1, 2, 1], "classlabels_ints": [0, 1, 2]}
        expect("SVMClassifier", x, labels, scores, **machines)
    assert_pass_without_copies(tmp_path)


def test_radial_kernel_is_accurate_far_from_the_origin(expect, tmp_path):
    x = f32(1e6 + np.arange(300)[:, None] / 4)
    vectors = f32(1e6 + np.arange(1000) / 8)
    score = f32(np.exp(-((x - vectors) ** 2)).sum(1, keepdims=True))
    machine = {"support_vectors": floats(vectors), "coefficients": [1.0] * 1000, "rho": [0.0]}
    kernel = {"kernel_type": "RBF", "kernel_params": [1.0, 0.0, 0.0], "n_supports": 1000}
    expect("SVMRegressor", [x], score, **machine, **kernel)
    assert_all_pass(tmp_path)


def test_consistent_pairs_couple_to_their_probabilities(expect, tmp_path):
    shares = f32([0.2, 0.5, 0.3])
    odds = [np.log(first / second) for first, second in itertools.combinations(shares, 2)]
    machines = {"support_vectors": [0.0] * 3, "coefficients": [0.0] * 6, "rho": floats(odds)}
    machines |= {"vectors_per_class": [1, 1, 1], "classlabels_ints": [0, 1, 2]}
    calibration = {"prob_a": [-1.0] * 3, "prob_b": [0.0] * 3}
    case = expect("SVMClassifier", [SIGNS[:1]], i64([1]), shares[None], **machines, **calibration)
    # The iteration stops once its gradient is level to within 0.005 / 3.
    (case / "data.json").write_text(json.dumps({"atol": 0.005}))
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("dtype", FEATURES)
def test_every_branch_mode(expect, tmp_path, dtype):
    x = np.array([[-1], [0], [1]] + [[np.nan]] * (np.dtype(dtype).kind == "f"), dtype)
    for (mode, test), missing in itertools.product(TESTS.items(), [0, 1]):
        tree = REGRESSOR | {"nodes_modes": [f"BRANCH_{mode}", "LEAF", "LEAF"]}
        tree["nodes_missing_value_tracks_true"] = [missing, 0, 0]
        expect("TreeEnsembleRegressor", [x], f32(np.where(x != x, missing, test(x, 0))), **tree)
    assert_pass_without_copies(tmp_path)


def test_trees_keep_precision_and_read_wide_rows(expect, tmp_path):
    wide = {"nodes_values": None, "nodes_values_as_tensor": message_of(np.array([0.1, 0, 0]))}
    expect("TreeEnsembleRegressor", [f32([[0.1]])], f32([[0]]), **REGRESSOR | wide)
    large = REGRESSOR | {"nodes_values": [2.0**24, 0.0, 0.0]}
    expect("TreeEnsembleRegressor", [i64([[2**24], [2**24 + 1]])], f32([[1], [0]]), **large)
    far = REGRESSOR | {"nodes_featureids": [199_999, 0, 0]}
    x = SIGNS.astype(np.int32).repeat(200_000, 1)
    expect("TreeEnsembleRegressor", [x], f32([[1], [0]]), **far)
    leaves = REGRESSOR | {"nodes_modes": ["LEAF"] * 3, "target_nodeids": [0, 0]}
    expect("TreeEnsembleRegressor", [SIGNS[:, :0]], f32([[1], [1]]), **leaves)
    assert_all_pass(tmp_path)


def test_trees_read_views(expect, tmp_path):
    x = f32(GRID)
    tree = REGRESSOR | {"nodes_featureids": [2, 0, 0]}
    path = expect("TreeEnsembleRegressor", [x], f32(x.T[:, 2:3] <= 0), **tree) / "model.onnx"
    model = onnx.load(path)
    model.graph.node[0].input[0] = "view"
    model.graph.node.insert(0, node("Transpose", "a", "view"))
    save_model(model, path)
    assert_pass_without_copies(tmp_path)


def test_lists_may_be_empty(expect, tmp_path):
    nothing = message_of(i64([]))
    empty = {"keys_tensor": nothing, "values_tensor": nothing}
    expect("LabelEncoder", [i64([0])], i64([-1]), opset=4, **empty)
    machine = {"support_vectors": [1.0], "coefficients": [2.0], "rho": [0.0]}
    machine |= {"vectors_per_class": [0, 1], "classlabels_ints": [5, 7]}
    expect("SVMClassifier", [SIGNS], i64([7, 5]), f32([[2, -2], [-2, 2]]), **machine)
    machine |= {"prob_a": [-1.0], "prob_b": [0.0]}
    expect("SVMClassifier", [SIGNS[:0]], i64([]), f32(np.zeros((0, 2))), **machine)
    assert_all_pass(tmp_path)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_forests_aggregate_their_votes(expect, tmp_path, dtype):
    """Each tree is a chain of two tests, and no leaf votes for the last target."""
    generator = np.random.default_rng(2)
    trees = 11
    x = generator.integers(-4, 5, (301, 2)).astype(dtype)
    splits = generator.integers(-3, 4, (trees, 2)).astype(dtype)
    weights = generator.integers(-8, 9, (trees, 3)).astype(dtype)
    leaves = np.where(x[:, :1] <= splits[:, 0], 0, np.where(x[:, 1:] < splits[:, 1], 1, 2))
    votes = weights[np.arange(trees), leaves]
    forest = {
        "tree_roots": range(0, 2 * trees, 2),
        "nodes_modes": message_of(np.array([0, 1] * trees, np.uint8)),
        "nodes_featureids": [0, 1] * trees,
        "nodes_splits": message_of(splits.ravel()),
        "nodes_truenodeids": [3 * tree + leaf for tree in range(trees) for leaf in (0, 1)],
        "nodes_trueleafs": [1, 1] * trees,
        "nodes_falsenodeids": [at for tree in range(trees) for at in (2 * tree + 1, 3 * tree + 2)],
        "nodes_falseleafs": [0, 1] * trees,
        "leaf_targetids": [0] * 3 * trees,
        "leaf_weights": message_of(weights.ravel()),
        "n_targets": 2,
    }
    for number, aggregate in enumerate([np.mean, np.sum, np.min, np.max]):
        result = np.stack([aggregate(votes, 1), np.zeros(len(x), dtype)], 1)
        expect("TreeEnsemble", [x], result, opset=5, aggregate_function=number, **forest)
    assert_pass_without_copies(tmp_path)


def test_strings(expect, tmp_path):
    joined = words([["ax", "a"], ["éx", "é"]])
    expect("StringConcat", [words([["a"], ["é"]]), words(["x", ""])], joined)
    pieces = words([["a", "b \tc"], ["", ""]])
    expect("StringSplit", [words([" a\nb \tc ", " "])], pieces, i64([2, 0]), maxsplit=1)
    expect("StringSplit", [words("::a:::")], words(["", "a", ":"]), i64(3), delimiter="::")
    expect("StringSplit", [words(["a b"])], words([["a b"]]), maxsplit=0)
    x = words([["École", "Жук", ""]])
    expect("StringNormalizer", [x], words([["ÉCOLE", "ЖУК", ""]]), case_change_action="UPPER")
    expect("StringNormalizer", [x], x[:, 1:], stopwords=["éCOLE"])
    expect("StringNormalizer", [x], x, stopwords=["éCOLE"], is_case_sensitive=1)
    expect("RegexFullMatch", [x], np.array([[False, True, False]]), pattern=r"\p{Cyrillic}+")
    x = words(["a", "b", "a", "?"])
    for mode, result in {"TF": [1, 1, 1, 2], "IDF": [3, 5, 7, 2], "TFIDF": [3, 5, 7, 4]}.items():
        expect("TfIdfVectorizer", [x], f32(result), **GRAMS | {"mode": mode})
    expect("TfIdfVectorizer", [x[:0]], f32([0, 0, 0, 0]), **GRAMS)
    expect("TfIdfVectorizer", [x], f32([1, 1, 1, 2]), **GRAMS | {"max_skip_count": 2**63 - 1})
    assert_all_pass(tmp_path)


def test_batch_sizes_stay_symbolic(expect):
    line = {"coefficients": [1.0, 2.0], "intercepts": [0.0, 0.0], "classlabels_ints": [0, 1]}
    for case, shapes in [
        (expect("LinearClassifier", [SIGNS], SIGNS, SIGNS, **line), [["batch"], ["batch", 2]]),
        (expect("TreeEnsembleRegressor", [SIGNS], **REGRESSOR), [["batch", 1]]),
        (expect("FeatureVectorizer", [SIGNS, SIGNS]), [["batch", 2]]),
        (expect("OneHotEncoder", [SIGNS], cats_int64s=[1, 2, 3]), [["batch", 1, 3]]),
        (expect("TfIdfVectorizer", [words([["a"]])], **GRAMS), [["batch", 4]]),
    ]:
        (only,) = tenon_json("check", case / "model.onnx")["nodes"]
        assert [output["shape"] for output in only["outputs"]] == shapes


def test_bad_models_and_inputs_are_refused(expect, tmp_path):
    messages = {}

    def refuse(message, op, x=SIGNS, **attributes):
        messages[str(expect(op, [x], **attributes))] = message

    for message, change in {
        "form a cycle": {"nodes_truenodeids": [0, 0, 0]},
        "has no node 9": {"nodes_truenodeids": [9, 0, 0]},
        "has node 1 twice": {"nodes_nodeids": [0, 1, 1]},
        "cannot test feature -1": {"nodes_featureids": [-1, 0, 0]},
        "tests 2 features": {"nodes_featureids": [1, 0, 0]},
        "refers to target 1": {"target_ids": [0, 1]},
        "nodes_values has 1 values": {"nodes_values": [0.0]},
        "2 base values": {"base_values": [0.0, 0.0]},
    }.items():
        refuse(message, "TreeEnsembleRegressor", **REGRESSOR | change)
    for message, change in {
        "ascending positions": {"ngram_counts": [0, 9]},
        "whole number": {"ngram_counts": [0, 1]},
        "2 ngram_indexes": {"ngram_indexes": [0, 1]},
        "positions in the output": {"ngram_indexes": [0, 1, 2, -1]},
    }.items():
        refuse(message, "TfIdfVectorizer", words(["a"]), **GRAMS | change)
    refuse("takes 2 features", "LinearRegressor", coefficients=[1.0, 2.0])
    refuse("do not make 0 rows", "LinearRegressor", coefficients=[1.0], targets=0)
    refuse("cannot hold -1", "SVMClassifier", classlabels_ints=[0, 1], vectors_per_class=[2, -1])
    refuse("values for 2 features", "Scaler", offset=[1.0, 2.0])
    refuse("unknown category", "OneHotEncoder", cats_int64s=[1], zeros=0)
    refuse("cannot look up f32", "LabelEncoder", keys_strings=["a"], values_int64s=[1])
    refuse("exactly one of", "ZipMap", classlabels_int64s=[1], classlabels_strings=["a"])
    refuse("has 2 labels", "ZipMap", classlabels_int64s=[1, 2])
    refuse("must be a map", "CastMap")
    refuse("key 1 is not", "CastMap", (i64([1]), f32([1])), map_form="SPARSE")
    refuse("is not a number", "CastMap", (i64([1]), words(["one"])))
    refuse("pattern is not valid", "RegexFullMatch", words(["a"]), pattern="(")
    for broken in (b"\xff", b"a\xc3"):
        refuse("is not UTF-8", "StringNormalizer", words(["a"]), stopwords=[broken])
    found = verdicts(tmp_path)
    assert not [found[case] for case, message in messages.items() if message not in found[case][1]]
