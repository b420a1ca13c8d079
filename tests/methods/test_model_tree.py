import operator

import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVR

from app.methods import ModelTree
from app.methods.regression_tree import best_split
from tests.methods.real_tables import real_table


@pytest.mark.parametrize("seed", range(5))
def test_the_split_is_the_best_by_formula_1(seed):
    rng = np.random.default_rng(seed)
    X, y, copies = rng.integers(0, 9, (30, 3)) * 1.0, rng.normal(size=30), rng.integers(1, 4, 30)
    rows, values = X.repeat(copies, axis=0), y.repeat(copies)

    def reduction(feature, threshold):
        below = rows[:, feature] <= threshold
        return values.std() - sum(side.mean() * values[side].std() for side in (below, ~below))

    wanted = max(reduction(f, t) for f in range(3) for t in np.unique(X[:, f])[:-1])
    gain, feature, threshold = best_split(X, y, copies * 1.0, min_leaf=1)
    assert gain == pytest.approx(wanted) == reduction(feature, threshold)


def faces(rows=240, jump=10, seed=0):
    """Emission that jumps at a depth of 544 m."""
    rng = np.random.default_rng(seed)
    X = rng.uniform([400, 1], [700, 5], (rows, 2))
    return X, X[:, 1] + jump * (X[:, 0] > 544) + rng.normal(size=rows) * 0.1


@pytest.mark.parametrize("leaf", ["svr", "linear"])
def test_rules_are_in_real_units_and_cover_each_row_once(leaf):
    X, y = faces()
    report = ModelTree(leaf, random_state=0).fit(X, y).report(["depth", "thickness"])
    assert report["tree"]["feature"] == "depth"
    assert report["tree"]["threshold"] == pytest.approx(544, abs=3)
    assert report["rules"][0]["text"].startswith("depth <= 54")
    columns, signs = {"depth": X[:, 0], "thickness": X[:, 1]}, {"<=": operator.le, ">": operator.gt}
    for rule in report["rules"]:
        inside = np.all(
            [signs[c["operator"]](columns[c["feature"]], c["value"]) for c in rule["conditions"]], 0
        )
        assert (inside.sum(), y[inside].mean()) == pytest.approx((rule["samples"], rule["mean"]))
    assert sum(rule["samples"] for rule in report["rules"]) == len(y)
    assert 0.07 < report["mae"] < 0.1
    assert report["r2"] == pytest.approx(1 - report["mse"] / y.var())


@pytest.mark.parametrize("leaf", ["svr", "linear"])
def test_splits_that_do_not_help_unseen_rows_are_pruned(leaf):
    fitted = ModelTree(leaf, min_deviation=0, random_state=0).fit(*faces(jump=0))
    assert len(fitted.leaves_) == 1


def test_growth_stops_at_35_rows_and_at_half_the_deviation():
    assert len(ModelTree("linear", random_state=0).fit(*faces(34)).leaves_) == 1
    assert len(ModelTree("linear", random_state=0).fit(*faces(35)).leaves_) == 2
    X, y = faces()
    y += 3 * (X[:, 1] > 3)
    sizes = [len(ModelTree("linear", min_deviation=d, random_state=0).fit(X, y).leaves_) for d in (0.5, 0.2)]
    assert sizes == [2, 4]


def test_smoothing_is_formula_6_and_is_skipped_where_it_hurts():
    X, y = faces()
    parent, child, smoothed, guarded = (
        ModelTree("linear", random_state=0, **options).fit(X, y).predict(X)
        for options in ({"max_leaves": 1}, {"smoothing": 0}, {"smoothing_tolerance": 1000}, {})
    )
    deep = X[:, 0] > 544
    size = np.where(deep, deep.sum(), (~deep).sum())
    np.testing.assert_allclose(smoothed, (size * child + 15 * parent) / (size + 15))
    np.testing.assert_allclose(guarded, child)


def test_one_leaf_with_given_settings_is_an_svr_on_min_max_scaled_data():
    X, y = faces(60)
    settings = {"gamma": 2.0, "C": 3.0, "epsilon": 0.05}
    plain = SVR(**settings).fit(minmax_scale(X), minmax_scale(y)).predict(minmax_scale(X))
    ours = ModelTree(max_leaves=1, **settings).fit(X, y).predict(X)
    np.testing.assert_allclose(ours, y.min() + np.ptp(y) * plain, atol=0.05)


def test_errors_stay_held_out_when_a_node_has_more_rows_than_its_model_sees():
    rng = np.random.default_rng(0)
    X, noise = rng.random((200, 5)), rng.normal(size=200)
    memoriser = ModelTree(max_leaves=1, gamma=1000, C=100, epsilon=0, max_samples=100, random_state=0)
    assert memoriser.fit(X, noise).score(X, noise) > 0.3
    assert memoriser.errors_["r2"] < 0.05


def test_a_constant_target_is_predicted():
    X, _ = faces(50)
    np.testing.assert_allclose(ModelTree().fit(X, np.full(50, 3.2)).predict(X + 1), 3.2)


def test_held_out_error_on_concrete():
    X, y = real_table("concrete")
    predicted = cross_val_predict(ModelTree(random_state=0), X, y, cv=KFold(5, shuffle=True, random_state=0))
    assert np.abs(predicted - y).mean() <= 3.5
