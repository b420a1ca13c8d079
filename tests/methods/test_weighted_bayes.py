import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

from app.methods import WeightedBayes
from tests.methods.real_tables import real_table

X, Y = load_wine(return_X_y=True)


def test_uniform_weights_are_gaussian_naive_bayes():
    priors = (np.bincount(Y) + 1) / (len(Y) + 3)
    naive = GaussianNB(priors=priors, var_smoothing=0).fit(X, Y)
    ours = WeightedBayes("uniform", shrinkage=0).fit(X, Y)
    np.testing.assert_allclose(ours.predict_proba(X), naive.predict_proba(X), atol=1e-7)


def test_given_weights_and_shrinkage_follow_the_formula():
    rows, y = np.array([[0.0, 1], [2, 5], [4, 0], [9, 7]]), [0, 0, 0, 1]
    # Squared deviations are (8, 14) in the first class and 0 in the second; pooled, (2, 3.5) a row.
    variances = np.array([[(8 + 4) / 5, (14 + 7) / 5], [4 / 3, 7 / 3]])
    likelihood = norm.logpdf([6, 4], [[2, 2], [9, 7]], np.sqrt(variances))
    wanted = softmax(np.log([4 / 6, 2 / 6]) + likelihood @ [0.3, 0.7])
    fitted = WeightedBayes([0.3, 0.7]).fit(rows, y)
    np.testing.assert_allclose(fitted.predict_proba([[6, 4]])[0], wanted, rtol=1e-6)
    report = fitted.report(["a", "b"])
    assert report["means"]["a"] == pytest.approx([2, 9])
    assert report["deviations"]["b"] == pytest.approx(np.sqrt(variances[:, 1]))


def test_pca_weights_on_real_outbursts():
    weights = WeightedBayes().fit(*real_table("outburst_risk")).report(list("abcde"))["weights"]
    assert list(weights.values()) == pytest.approx([0.249, 0.173, 0.258, 0.152, 0.168], abs=5e-4)


@pytest.mark.parametrize("weights", ["pca", "uniform"])
def test_a_constant_column_has_no_say(weights):
    fitted = WeightedBayes(weights).fit(np.column_stack([X, np.full(len(X), 0.1)]), Y)
    assert fitted.weights_[-1] == 0
    moved = np.column_stack([X, np.full(len(X), 99.0)])
    np.testing.assert_allclose(fitted.predict_proba(moved), WeightedBayes(weights).fit(X, Y).predict_proba(X))


def test_weights_must_match_the_features():
    with pytest.raises(ValueError, match="2 numbers, but there are 13 features"):
        WeightedBayes([1, 2]).fit(X, Y)
