import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.datasets import load_wine, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from app.methods import FactorForest
from app.methods.factors import factor, factor_count, spearman, varimax
from tests.methods.real_tables import real_table

WINE = load_wine().data[:, [0, 5, 6, 8, 9, 10, 11, 12]]
# From factor_analyzer on those columns, with its signs turned.
ROTATED = [
    [0.0925, 0.8948, -0.1647],
    [0.8093, 0.3142, 0.2726],
    [0.8143, 0.2683, 0.3996],
    [0.9058, 0.0243, -0.0430],
    [-0.0481, 0.5542, -0.7483],
    [0.2535, 0.0768, 0.8635],
    [0.6793, 0.0709, 0.5775],
    [0.2927, 0.8478, 0.1451],
]


def test_kmo_bartlett_and_varimax_equal_another_implementations():
    found = factor(WINE, min_kmo=0.6, min_variance=0.8)
    assert found.kmo == pytest.approx(0.789920795451358)
    assert found.bartlett == pytest.approx(
        {"chi_square": 936.65678, "df": 28, "p_value": 3.488504e-179}, abs=0, rel=1e-6
    )
    np.testing.assert_allclose(found.loadings, ROTATED, atol=1e-4)


def test_varimax_leaves_a_symmetric_start():
    rotated = varimax(np.array([[0.6, 0.6], [0.6, 0.6], [0.5, -0.5], [0.5, -0.5]]))
    np.testing.assert_allclose(
        rotated, np.sqrt(2) * np.array([[0.6, 0], [0.6, 0], [0, 0.5], [0, 0.5]]), atol=1e-9
    )


def test_spearman_equals_scipy_with_ties():
    X = WINE[:25].round()[:, :3]
    rho, p_values = spearman(X)
    np.testing.assert_allclose(rho, spearmanr(X).statistic)
    np.testing.assert_allclose(p_values, spearmanr(X).pvalue, atol=1e-12)


def test_factors_reach_both_the_elbow_and_the_variance():
    scree = np.array([3.0, 2.5, 0.2, 0.15, 0.1, 0.05])
    assert [factor_count(scree, share) for share in (0.3, 0.85, 0.97)] == [2, 2, 4]


def mine(rows=300):
    """Six features from two causes, two on their own, and a flag that follows the first cause."""
    rng = np.random.default_rng(0)
    first, other = rng.normal(size=(2, rows))
    second = 0.65 * first + 0.76 * other
    group = np.column_stack([first] * 4 + [second] * 2) + rng.normal(size=(rows, 6)) * 0.15
    X = np.column_stack([group * [1, 10, 100, 1, 1, 5] + 7, rng.normal(size=(rows, 2)), first > 0])
    return X, np.digitize(first + X[:, 6], [-1, 0, 1])


def test_the_correlated_group_becomes_standard_uncorrelated_factors():
    X, y = mine()
    fitted = FactorForest(30, random_state=0).fit(X, y)
    report = fitted.report(list("abcdefghi"))
    assert report["group"] == list("abcdef")
    assert report["inputs"] == ["F1", "F2", "g", "h", "i"]
    assert [np.argmax(loadings) for loadings in report["loadings"].values()] == [0, 0, 0, 0, 1, 1]
    assert sum(report["explained_variance"]) == pytest.approx(sum(report["scree"][:2]) / 6)
    scores = fitted.forest_.X[:, :2]
    np.testing.assert_allclose(np.cov(scores.T), np.eye(2), atol=1e-5)
    np.testing.assert_allclose(scores.mean(axis=0), 0, atol=1e-5)
    assert fitted.score(X, y) > 0.99


@pytest.mark.parametrize(
    ("columns", "options", "reason"),
    [
        ([0, 6, 7], {}, "fewer than three"),
        ([0, 0, 1, 2], {}, "collinear"),
        (range(9), {"min_kmo": 0.99}, "KMO is"),
        (range(9), {"min_variance": 1}, "as many factors"),
    ],
)
def test_what_cannot_be_factored_passes_through_with_the_reason(columns, options, reason):
    X, y = mine()
    names = [f"x{number}" for number in range(len(columns))]
    report = FactorForest(3, **options).fit(X[:, list(columns)], y).report(names)
    assert not report["factored"]
    assert reason in report["reason"]
    assert report["inputs"] == names


def test_the_forest_and_its_out_of_bag_error_match_scikit_learns():
    X, y = make_classification(
        1400, 6, n_informative=4, n_redundant=0, n_classes=3, flip_y=0.2, random_state=0
    )
    ours = FactorForest(100, random_state=0).fit(X[:400], y[:400])
    theirs = RandomForestClassifier(100, max_features=4, oob_score=True, random_state=0).fit(X[:400], y[:400])
    assert np.abs(ours.predict_proba(X[400:]) - theirs.predict_proba(X[400:])).mean() < 0.05
    curve = ours.report(list("abcdef"))["oob_error"]
    assert len(curve) == 100
    assert curve[0] > curve[-1] == pytest.approx(1 - theirs.oob_score_, abs=0.04)


def test_out_of_bag_error_keeps_more_factors_where_the_answer_is_in_a_small_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 1)) + 0.3 * rng.normal(size=(700, 5))
    y = X[:, 0] > X[:, 1]
    assert factor(X[:300], min_kmo=0.6, min_variance=0.85).loadings.shape[1] == 1
    fitted = [
        kind(100, random_state=0).fit(X[:300], y[:300]) for kind in (FactorForest, RandomForestClassifier)
    ]
    ours, plain = (log_loss(y[300:], one.predict_proba(X[300:]).clip(1e-3, 1 - 1e-3)) for one in fitted)
    assert ours < 1.1 * plain


def test_factoring_costs_little_on_a_small_real_table():
    X, y = real_table("water_inrush_source")
    factored, plain = (
        log_loss(y, cross_val_predict(model, X, y, cv=5, method="predict_proba"))
        for model in (FactorForest(100, random_state=0), FactorForest(100, min_kmo=1, random_state=0))
    )
    assert factored < 1.25 * plain


def test_a_wild_value_does_not_flatten_its_column():
    X = np.r_[np.linspace(1, 2, 60), 1e15][:, None]
    y = X[:, 0] > 1.5
    assert FactorForest(20, random_state=0).fit(X, y).score(X, y) == 1
