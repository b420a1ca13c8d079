import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from app.methods import BoundaryEnsemble
from app.methods.base import thin_out
from app.methods.boundary_members import boundary_chance, matching_degree, nearest_opposite, two_means
from tests.methods.real_tables import real_table


def test_rows_near_a_boundary_pair_are_likelier_by_formula_1():
    Z = np.array([[0.0], [2], [1.2], [2.25], [-0.6], [4]])
    assert nearest_opposite(Z, np.array([0, 1, 1, 1, 0, 1], bool)).tolist() == [2, 0, 0, 0, 2, 0]
    assert boundary_chance(Z, np.array([[0, 1]])) == pytest.approx([1, 1, 1, 0.8, 0.625, 0])


def test_matching_degree_by_formulas_5_to_7():
    Z, centres = np.array([[0.0], [1], [3]]), np.array([[0.0], [4]])
    degree = matching_degree(Z, centres, np.array([True, True, False]), np.ones(3))
    assert degree == pytest.approx((1 + 0.75 - 0.75) / (1 + 0.75 + 0.75))


def test_centres_are_k_means_from_the_class_means():
    hazard = np.tile(np.arange(30) % 2 == 1, (4, 1))
    sets = np.random.default_rng(0).normal(size=(4, 30, 3)) + hazard[:, :, None]
    for rows, side, centres in zip(sets, hazard, two_means(sets, hazard), strict=True):
        start = [rows[~side].mean(axis=0), rows[side].mean(axis=0)]
        np.testing.assert_allclose(centres, KMeans(2, init=start, tol=0).fit(rows).cluster_centers_)


def inrushes(gap, rows=400, seed=0):
    y = (np.arange(rows) % 16 == 0).astype(int)
    return np.random.default_rng(seed).normal(size=(rows, 8)) + gap * y[:, None], y


def test_the_papers_gate_stays_where_the_classes_part():
    X, y = inrushes(3)
    fitted = BoundaryEnsemble(40, random_state=0).fit(X, y)
    [committee] = fitted.report(list("abcdefgh"))["committees"]
    assert committee["gate"] == "paper"
    assert set(committee["recall"]) == {1}
    X, y = inrushes(3, seed=1)
    assert recall_score(y, fitted.predict(X)) == 1


def test_where_classes_overlap_the_gate_gives_way():
    X, y = inrushes(0.5, rows=1600)
    fitted = BoundaryEnsemble(40, random_state=0).fit(X, y)
    [committee] = fitted.report(list("abcdefgh"))["committees"]
    assert (committee["gate"], committee["members"]) == ("sauc", 40)
    with pytest.raises(ValueError, match="in 200 draws, no member catches every sample of class 1"):
        BoundaryEnsemble(gate="paper", random_state=0).fit(X, y)
    X, y = inrushes(0.5, rows=1600, seed=1)
    ideal = roc_auc_score(y, X.sum(axis=1))
    assert roc_auc_score(y, fitted.predict_proba(X)[:, 1]) > ideal - 0.04


def test_the_reported_sauc_is_that_of_the_hard_vote():
    X, y = inrushes(0.8)
    fitted = BoundaryEnsemble(25, vote="hard", random_state=0).fit(X, y)
    [committee] = fitted.report(list("abcdefgh"))["committees"]
    assert committee["sauc"][-1] == pytest.approx(balanced_accuracy_score(y, fitted.predict(X)))
    assert 0 < fitted.predict_proba(X).min() < 0.05


def test_thinning_a_large_table_keeps_every_rare_row_and_each_classs_weight():
    _, y = inrushes(0, rows=1600)
    rows, weight = thin_out(y, np.full(1600, 2.0), 300, np.random.default_rng(0))
    assert np.bincount(y[rows]).tolist() == [200, 100]
    assert np.bincount(y[rows], weight) == pytest.approx([3000, 200])


def test_held_out_auc_on_seismic_bumps():
    X, y = real_table("seismic_bumps")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    chances = cross_val_predict(BoundaryEnsemble(random_state=0), X, y, cv=folds, method="predict_proba")
    assert roc_auc_score(y, chances[:, 1]) >= 0.75


def test_members_whose_centres_coincide_give_no_nan():
    counts = [1, 6, 1597, 1]
    X = np.repeat([-0.80042849, -0.75342768, -0.75342768, -0.70642687], counts)[:, None]
    for seed in range(5):
        fitted = BoundaryEnsemble(n_estimators=10, random_state=seed).fit(X, np.repeat([0, 0, 1, 1], counts))
        assert np.isfinite(fitted.predict_proba(X)).all()
