import tracemalloc

import numpy as np
import pytest

from app.learning.boosting import boost
from app.learning.build import build
from app.learning.fit_data import FitData
from app.learning.fitting import fit_methods
from app.learning.forests import number_forest
from app.learning.roster import BoostingParams, ForestParams
from app.learning.study import Study
from app.terms.definition import Method
from tests.learning.tables import HAZARD, NUMBER, PLAIN, define, draw, samples

RISING = [{"name": "x0", "danger": "high"}, {"name": "x1", "danger": "high"}, {"name": "x2"}, {"name": "x3"}]


def fitted(method, target, X, y, features=4):
    """The method's uncalibrated answers, as a function of rows."""
    study = Study.of(define(target, features), samples(X, y), 0)
    fits = fit_methods(study, [Method(name=method)], np.arange(len(y)))
    return lambda rows: fits.raw(rows)[method]


@pytest.mark.parametrize(
    ("method", "most"), [("boosting", 0.1), ("extra_trees", 0.15), ("random_forest", 0.2)]
)
def test_true_directions_cost_nothing_where_the_rise_levels_off_and_varies_by_place(method, most):
    X = np.random.default_rng(0).uniform(0, 1, (1500, 4))
    y = (1 - np.exp(-6 * X[:, 0])) * (1.2 + np.sin(7 * X[:, 2])) + np.minimum(X[:, 1], X[:, 3])
    held, free = (
        np.abs(fitted(method, NUMBER, X[:600], y[:600], features)(X[600:])[:, 0] - y[600:]).mean()
        for features in (RISING, 4)
    )
    assert held < 1.02 * free
    assert free < most * y.std()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ["extra_trees", "random_forest"])
def test_one_outcome_far_too_high_makes_no_held_forest_answer_too_low(method, seed):
    X = np.random.default_rng(seed).uniform(0, 10, (520, 4))
    y = 10 + X[:, 0] + X[:, 1] / 2
    typed = y[:20] * np.r_[100, np.ones(19)]
    assert (fitted(method, NUMBER, X[:20], typed, RISING)(X[20:])[:, 0] > y[20:] / 2).all()


@pytest.mark.parametrize("rate", [0.15, 0.9, 1.0])
def test_held_boosting_settles_at_any_learning_rate(rate):
    X, y = draw(NUMBER, 600, noise=0.2)
    rows = np.arange(200)
    data = FitData(
        X[rows], X[rows], y[rows], np.ones(200), rows, rows[:4], np.r_[1.0, 1, 0, 0], True, False, 0
    )
    program = boost(BoostingParams(learning_rate=rate), data, True)
    assert np.abs(program(X[200:])[:, 0] - y[200:]).mean() < 0.25 * y.std()


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("method", ["boosting", "extra_trees", "gaussian_process", "model_tree"])
def test_past_the_dangerous_edge_a_forecast_rises_as_the_samples_did(method, side):
    rng = np.random.default_rng(0)
    X = rng.uniform(2, 8, (120, 4))
    y = side * X[:, 0] * X[:, 1] + rng.normal(size=120)
    features = [
        {"name": "x0", "danger": "high" if side > 0 else "low"},
        *({"name": f"x{j}"} for j in (1, 2, 3)),
    ]
    rows = np.array([[5.0 + side * distance, 5, 5, 5] for distance in (10, 30)])
    near, far = fitted(method, NUMBER, X, y, features)(rows)[:, 0]
    assert (far - near) / 20 == pytest.approx(5, rel=0.2)


def test_many_directed_factors_on_a_large_table_take_little_memory():
    X = np.random.default_rng(0).normal(size=(17_000, 12))
    rows = np.arange(len(X))
    data = FitData(X, X, X.sum(axis=1), np.ones(len(X)), rows, rows[:12], np.ones(12), True, False, 0)
    tracemalloc.start()
    program = boost(BoostingParams(max_iter=30), data, True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6
    assert (program(X + 0.3 * np.eye(12)[rows % 12]) >= program(X) - 1e-9).all()


def test_on_noise_it_stops_before_it_grows_sure():
    X, y = draw(HAZARD, 600)
    hazard = fitted("boosting", HAZARD, X, np.random.default_rng(0).permutation(y))(X)[:, 1]
    assert hazard.std() < 0.12
    assert hazard.mean() == pytest.approx(y.mean(), abs=0.03)


def test_levels_without_an_order_each_get_their_share():
    X, y = draw(PLAIN, 400, noise=0.2)
    shares = fitted("boosting", PLAIN, X[:200], y[:200])(X[200:])
    assert shares.sum(axis=1) == pytest.approx(1)
    assert np.mean(shares.argmax(axis=1) == y[200:]) > 0.75


def test_rotated_trees_find_a_hazard_that_lies_in_the_gap_between_two_factors():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1)) + 0.1 * rng.normal(size=(600, 4))
    y = X[:, 0] - X[:, 1] > 0.1
    rotated, plain = (
        np.mean((fitted(method, HAZARD, X[:200], y[:200])(X[200:])[:, 1] - y[200:]) ** 2)
        for method in ("rotated_trees", "extra_trees")
    )
    assert rotated < 0.7 * plain


@pytest.mark.parametrize("places", [0, 5])
def test_values_keep_close_to_the_marks_of_a_coarse_scale_and_only_of_such(places):
    X, y = draw(NUMBER, 900, noise=0.05)
    y = y.round(places)
    estimates = build(define(NUMBER, RISING), samples(X[:400], y[:400]), 0).predictor.predict(X[400:])
    assert (np.abs(estimates.value - estimates.value.round()).max() < 0.06) == (places == 0)
    low, high = estimates.interval.T
    assert 0.85 < np.mean((low <= y[400:]) & (y[400:] <= high)) < 0.95


@pytest.mark.parametrize("method", ["random_forest", "extra_trees"])
def test_a_forest_is_not_flattened_by_a_factor_that_happens_to_be_low_where_the_value_is_high(method):
    rng = np.random.default_rng(0)
    depth = rng.uniform(0, 1, 330)
    X = np.c_[depth + 0.05 * rng.normal(size=330), -depth]  # deep faces are mined slowly
    errors = fitted(method, NUMBER, X[:30], depth[:30], RISING[:2])(X[30:])[:, 0] - depth[30:]
    assert np.abs(errors).mean() < 0.25 * depth.std()


@pytest.mark.parametrize("extra", [False, True])
def test_a_forest_of_numbers_counts_weights_and_keeps_its_least_leaf(extra):
    rows = np.arange(200)
    X, y = np.c_[rows // 100, rows // 100] * 1.0, rows // 100 * 10.0 + rows % 2
    data = FitData(X, X, y, 1.0 + 3 * (rows % 2), rows, rows[:2], np.zeros(2), True, False, 0)
    for least, expected in {1: [0.8, 10.8], 101: [5.8, 5.8]}.items():
        program = number_forest(ForestParams(min_samples_leaf=least), data, X, extra=extra)
        assert program(X[[0, -1]])[:, 0] == pytest.approx(expected, abs=0.1)
