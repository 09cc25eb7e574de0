"""Random forests of every size of tree, against a walk in NumPy."""

import numpy as np
import pytest
import tenon
from cli.models import declare, f32, make_model, node
from onnx import helper, numpy_helper

TESTS = [np.less_equal, np.less, np.greater_equal, np.greater, np.equal, np.not_equal]
NUMBERS = f32([-np.inf, -2, -1e-45, 0, 1e-45, 0.5, 1, np.nextafter(f32(1), 2), np.inf, np.nan])
FEATURES, TARGETS = 5, 3


class Forest:
    def __init__(self, sizes, modes, thresholds, random):
        self.branches, self.leaves = [], []
        self.modes, self.thresholds, self.random = modes, thresholds, random
        self.roots = [self.grow(size)[0] for size in sizes]

    def grow(self, leaves):
        """Gives an index, and whether it is a leaf's."""
        random = self.random
        if leaves == 1:
            self.leaves.append((random.integers(TARGETS), random.normal() * random.integers(2)))
            return len(self.leaves) - 1, 1
        share = random.integers(1, leaves)
        test = [random.choice(self.modes), random.integers(FEATURES)]
        test += [random.choice(self.thresholds), random.integers(2)]
        self.branches.append((*test, *self.grow(share), *self.grow(leaves - share)))
        return len(self.branches) - 1, 0

    def session(self, threads):
        modes, features, splits, *columns = zip(*self.branches, strict=True)
        names = ["missing_value_tracks_true"]
        names += ["truenodeids", "trueleafs", "falsenodeids", "falseleafs"]
        targets, weights = zip(*self.leaves, strict=True)
        only = node(
            "TreeEnsemble",
            domain="ai.onnx.ml",
            tree_roots=self.roots,
            nodes_modes=numpy_helper.from_array(np.uint8(modes)),
            nodes_featureids=features,
            nodes_splits=numpy_helper.from_array(f32(splits)),
            leaf_targetids=targets,
            leaf_weights=numpy_helper.from_array(f32(weights)),
            n_targets=TARGETS,
            **{f"nodes_{name}": column for name, column in zip(names, columns, strict=True)},
        )
        model = make_model([only], [declare("x")])
        model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 5))
        options = tenon.SessionOptions(intra_op_num_threads=threads)
        return tenon.InferenceSession(model.SerializeToString(), options)

    def scores(self, x):
        scores = np.zeros((len(x), TARGETS))

        def descend(index, is_leaf, rows):
            if is_leaf:
                scores[rows, self.leaves[index][0]] += self.leaves[index][1]
                return
            mode, feature, threshold, missing, *links = self.branches[index]
            values = x[rows, feature]
            passes = np.where(np.isnan(values), bool(missing), TESTS[mode](values, threshold))
            descend(*links[:2], rows[passes])
            descend(*links[2:], rows[~passes])

        for root in self.roots:
            descend(root, False, np.arange(len(x)))
        return scores


@pytest.mark.parametrize("sizes", [[2, 16, 17, 32, 33, 64, 97], [300, 5, 256, 257, 31], [4] * 300])
@pytest.mark.parametrize("modes", [[0], [1], [0, 1, 2, 3], [0] * 20 + [4, 5]])
@pytest.mark.parametrize("thresholds", [NUMBERS[1:-1], NUMBERS])
def test_a_row_gets_the_same_scores_in_any_batch(sizes, modes, thresholds):
    random = np.random.default_rng(len(sizes))
    forest = Forest(sizes, modes, thresholds, random)
    x = random.choice(NUMBERS, (700, FEATURES))
    (whole,) = forest.session(2).run(None, {"x": x})
    np.testing.assert_allclose(whole, forest.scores(x), atol=1e-4)
    session = forest.session(1)
    for rows in (1, 3, 13, 64, 65, 300):
        np.testing.assert_array_equal(session.run(None, {"x": x[:rows]})[0], whole[:rows])


def test_the_log_tells_which_kernel_ran():
    session = Forest([8, 8], [0], [0], np.random.default_rng(0)).session(1)
    for rows, expected in ((1, "scalar"), (100, "simd quick_scorer")):
        with tenon.KernelLog() as log:
            session.run(None, {"x": np.ones((rows, FEATURES), np.float32)})
        assert [repr(use) for use in log.kernels] == [f"<tree_ensemble f32 {expected}>"]
