import pickle

import numpy as np
import pytest

from app.learning import challengers, forests
from app.learning.errors import UnsuitableMethod
from app.learning.fit_data import FitData
from app.learning.roster import BoostingParams, ForestParams, LinearParams, check_methods, methods_of
from tests.learning.tables import GRADED, HAZARD, NUMBER, define, draw


def fit_data(X, y, numeric):
    columns = np.arange(X.shape[1]), np.zeros(X.shape[1])
    return FitData(X, X, y, np.ones(len(y)), np.arange(len(y)), *columns, numeric, False, 0)


@pytest.mark.parametrize(
    ("target", "name", "params", "reason"),
    [
        (HAZARD, "oracle", {}, "not one of the methods"),
        (HAZARD, "model_tree", {}, "a number"),
        (NUMBER, "weighted_bayes", {}, "levels"),
        (GRADED, "boundary_ensemble", {}, "two levels"),
        (HAZARD, "blend", {}, "two other methods"),
        (HAZARD, "weighted_bayes", {"delta": 7}, "delta"),
        (HAZARD, "weighted_bayes", {"depth": 1}, "depth"),
        (HAZARD, "weighted_bayes", {"weights": [1, 2]}, "each of the 4 features"),
        (HAZARD, "adaptive_selection", {"estimator": {"a": []}}, "estimator"),
        (HAZARD, "random_forest", {"n_estimators": 10**9}, "n_estimators"),
        (HAZARD, "random_forest", {"n_jobs": 8}, "n_jobs"),
        (NUMBER, "boosting", {"learning_rate": True}, "learning_rate"),
    ],
)
def test_an_unsuitable_method_is_named_with_its_reason(target, name, params, reason):
    with pytest.raises(UnsuitableMethod, match=reason) as refusal:
        check_methods(define(target, methods=["linear", {"name": name, "params": params}]))
    assert refusal.value.index == 1
    assert not refusal.value.reason.zh.isascii()


def test_without_a_list_the_methods_that_suit_the_target_are_tried():
    hazard, graded, number = (
        {m.name for m in methods_of(define(t, methods=[]))} for t in (HAZARD, GRADED, NUMBER)
    )
    assert hazard - graded == {"boundary_ensemble"}
    assert number - graded == {"model_tree", "gaussian_process"}
    assert graded - number == {
        "weighted_bayes",
        "factor_forest",
        "adaptive_selection",
        "rotated_trees",
        "kernel",
    }


def test_a_part_of_a_large_table_keeps_every_rare_sample_and_the_odds():
    y = (np.arange(5000) < 50).astype(float)
    part = fit_data(np.zeros((5000, 1)), y, False).at_most(400)
    assert (len(part.y), part.y.sum()) == (400, 50)
    assert np.average(part.y, weights=part.weight) == pytest.approx(0.01)


def test_a_forest_stops_growing_with_the_table(monkeypatch):
    monkeypatch.setattr(forests, "LEAVES", 4000)
    grown = (challengers.random_forest(ForestParams(), fit_data(*draw(NUMBER, n), True)) for n in (500, 2000))
    small, large = (len(pickle.dumps(forest)) for forest in grown)
    assert large < 1.2 * small


def test_boosting_follows_a_trend_past_the_data_in_any_unit():
    X, y = draw(NUMBER, 300, noise=0.1)
    program, _ = challengers.boosting(BoostingParams(), fit_data(X, y * 1e-12, True))
    assert program([[6, 0, 0, 0]])[0, 0] * 1e12 == pytest.approx(9, abs=0.5)


def test_a_few_wild_values_do_not_tilt_the_line():
    X, y = draw(NUMBER, 300, noise=0.1)
    y[:6] += 40
    program, _ = challengers.linear(LinearParams(), fit_data(X, y, True))
    assert program([[1, 1, 0, 0]])[0, 0] == pytest.approx(2.5, abs=0.1)
