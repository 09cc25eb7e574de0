"""Runs the jobs of the library that its argument names, on tensors and on arrays."""

import sys

import numpy as np
import tenon

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 4))
Y = X @ [1, 2, 0, -1] + RANDOM.normal(size=60)
LABELS = (Y > 0).astype(int)


def scipy_jobs(x, y, labels):
    from scipy import cluster, fft, integrate, signal, special, stats

    yield fft.irfft(fft.rfft(y))
    yield special.logsumexp(x, axis=0)
    yield special.softmax(x, axis=1)
    yield stats.zscore(x)
    yield stats.skew(x)
    yield stats.ttest_ind(x[:, 0], y).pvalue
    yield stats.pearsonr(x[:, 0], y).statistic
    yield cluster.vq.whiten(x)
    yield integrate.trapezoid(y)
    yield signal.fftconvolve(y, x[:9, 0])


def sklearn_jobs(x, y, labels):
    import sklearn
    from sklearn import decomposition, linear_model, metrics, model_selection, preprocessing
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.naive_bayes import GaussianNB

    sklearn.set_config(array_api_dispatch=True)
    yield preprocessing.StandardScaler().fit_transform(x)
    yield preprocessing.MinMaxScaler().fit_transform(x)
    yield decomposition.PCA(2, svd_solver="full").fit_transform(x)
    yield linear_model.Ridge(solver="svd").fit(x, y).predict(x)
    yield linear_model.LogisticRegression().fit(x, labels).predict_proba(x)
    yield LinearDiscriminantAnalysis().fit(x, labels).predict(x)
    yield GaussianNB().fit(x, labels).predict_proba(x)
    yield metrics.pairwise.rbf_kernel(x)
    yield metrics.roc_curve(labels, x[:, 0])[1]
    yield metrics.confusion_matrix(labels, labels[::-1])
    yield model_selection.train_test_split(x, random_state=0)[0]


def einops_jobs(x, y, labels):
    from einops import array_api

    yield array_api.rearrange(x, "(a b) c -> b (c a)", a=3)
    yield array_api.reduce(x, "(a b) c -> a c", "max", b=5)
    yield array_api.repeat(y, "a -> a b", b=2)
    yield array_api.pack([x, y], "a *")[0]


def opt_einsum_jobs(x, y, labels):
    from opt_einsum import contract

    yield contract("ij,ik,k,l->jl", x, x, x[0], y)
    yield contract("ij,kj,k->i", x, x, y)


if __name__ == "__main__":
    jobs = globals()[f"{sys.argv[1]}_jobs"]
    on_tensors = jobs(*map(tenon.tensor, (X, Y, LABELS)))
    for number, (ours, theirs) in enumerate(zip(on_tensors, jobs(X, Y, LABELS), strict=True)):
        assert isinstance(ours, tenon.Tensor), (number, type(ours))
        np.testing.assert_allclose(ours.numpy(), theirs, 1e-7, 1e-9, err_msg=f"job {number}")
