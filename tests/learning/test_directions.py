"""Worse never reads safer, and an answer says how far it is from the samples."""

import numpy as np
import pytest

from app.learning.build import build
from app.learning.heads import label_of
from app.modelling.catalog.built_ins import built_ins
from app.rules.colours import RANK, model_colour
from benchmarks.tables import load
from tests.datasets import dataset
from tests.learning.tables import (
    EVERY_CLASSIFIER,
    EVERY_REGRESSOR,
    GRADED,
    HAZARD,
    NUMBER,
    PLAIN,
    define,
    draw,
    samples,
)

FOUR = GRADED | {"levels": ["none", "small", "medium", "large"]}
RISING = [{"name": "x0", "danger": "high"}, {"name": "x1", "danger": "high"}, {"name": "x2"}, {"name": "x3"}]


def random_table(target, seed):
    """Its outcomes wander up and down with every factor, whatever direction the definition states."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([20, 60, 130]))
    X = np.c_[rng.normal(size=(n, 3)), rng.lognormal(0, 1.2, n), rng.random(n) < 0.4, rng.integers(3, size=n)]
    cause = np.sin(2 * X @ rng.normal(size=6)) + X @ rng.normal(size=6) / 2 + 0.3 * rng.normal(size=n)
    X[rng.random(X.shape) < 0.03] = np.nan
    sides = rng.choice(["high", "low"], 5).tolist()
    features = [{"name": f"x{j}", "danger": None if j == 2 else sides[j]} for j in range(5)]
    features[4]["type"] = "flag"
    features.append({"name": "roof", "type": "category", "categories": ["a", "b", "c"]})
    if target is not NUMBER:
        cause = np.digitize(
            cause, np.quantile(cause, np.sort(rng.uniform(0.2, 0.9, len(target["levels"]) - 1)))
        )
    methods = (
        EVERY_REGRESSOR if target is NUMBER else EVERY_CLASSIFIER + ["boundary_ensemble"] * (target is HAZARD)
    )
    dates = np.arange(n) if seed % 2 else None
    return define(target, features, methods), samples(X, cause, rng.integers(1, 4, n), dates)


def danger(estimates):
    """[row, figure]: all that must never fall."""
    if estimates.probabilities is None:
        return np.c_[estimates.value, estimates.interval[:, 1], estimates.strange]
    reached = estimates.probabilities[:, ::-1].cumsum(axis=1)
    if estimates.hazard is None:
        return np.c_[reached, estimates.label, estimates.strange]
    worst = estimates.probabilities.argmax(axis=1) == reached.shape[1] - 1
    rows = zip(estimates.hazard, estimates.passed, estimates.strange, worst, strict=True)
    return np.c_[reached, estimates.hazard, estimates.label, [RANK[model_colour(*row)] for row in rows]]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("target", [HAZARD, FOUR, PLAIN, NUMBER], ids=["hazard", "graded", "plain", "number"])
def test_a_move_toward_danger_lowers_nothing_inside_the_range_or_beyond(target, seed):
    definition, table = random_table(target, seed + 10 * len(target.get("levels", [])))
    built, rng = build(definition, table, seed), np.random.default_rng(seed)
    predictor = built.predictor
    assert set(predictor.methods) == {method.name for method in definition.methods}
    start = table.X[rng.integers(len(table.X), size=(400, 6)), np.arange(6)]
    start[:200, :4] *= rng.choice([1, 3, -30, 1e4], size=(200, 4))
    held = [None, *(name for name in predictor.methods if not predictor.served[name].as_published)]
    for j, feature in enumerate(definition.features):
        if feature.danger:
            moved = start.copy()
            moved[:, j] += feature.direction * 10 ** rng.uniform(-2, 3, 400)
            if feature.type == "flag":
                moved[:, j] = moved[:, j].clip(0, 1)
            for method in held:
                before, after = (danger(predictor.predict(X, method)) for X in (start, moved))
                assert (after >= before - 1e-9 * (1 + np.abs(before))).all(), (method, feature.name)
    reversals = {row["method"]: row["reversals"] for row in built.report["leaderboard"]}
    assert {reversals[method] for method in held[1:]} == {0}
    assert max(reversals.values()) > 0.05, "the papers' methods follow this table against its directions"


@pytest.mark.parametrize(("target", "method"), [(FOUR, "weighted_bayes"), (NUMBER, "model_tree")])
def test_the_default_is_a_close_copy_of_a_papers_method_that_agrees_with_the_directions(target, method):
    X, y = draw(GRADED if target is FOUR else NUMBER, 200)
    built = build(define(target, RISING, [method]), samples(X, y), 0)
    copy, published = (danger(built.predictor.predict(X, name))[:, :3] for name in (None, method))
    column = 0 if target is NUMBER else 2
    assert np.corrcoef(copy[:, column], published[:, column])[0, 1] > 0.98
    assert not np.array_equal(copy, published)
    row = built.report["leaderboard"][0]
    assert row["score"] == pytest.approx(row["published"]["score"], rel=0.1)


def test_more_gas_raises_the_forecast_at_qianjiaying():
    dataset("gas_emission_qianjiaying.csv")
    table, definition = (
        load("gas_emission_qianjiaying"),
        next(m for m in built_ins() if m.id == "gas-emission"),
    )
    names = [feature.name for feature in definition.features]
    X = np.array([[row.get(name, np.nan) for name in names] for row in table.rows])
    predictor = build(definition, samples(X, table.y), 0).predictor
    face = {"depth": 560, "seam_thickness": 3, "seam_spacing": 13, "daily_advance": 3.6, "daily_output": 2400}
    rows = [face | {"gas_content": content} for content in (0.2, 2.0, 3.3, 4.8, 25)]
    estimates = predictor.predict(np.array([[row.get(name, np.nan) for name in names] for row in rows]))
    low, high = estimates.interval.T
    assert (np.diff(estimates.value) > 0.01).all()
    assert (np.diff(high) >= 0).all()
    assert high[-1] - low[-1] > 5 * (high[2] - low[2])
    assert estimates.upper_bound.tolist() == [True, False, False, False, False]


@pytest.mark.parametrize("features", [4, RISING], ids=["no directions", "directions"])
def test_a_new_combination_of_usual_values_is_flagged_and_widens_the_interval(features):
    def table(seed):
        X, y = draw(NUMBER, 300, seed)
        X[:, 1] = X[:, 0] + 0.15 * X[:, 1]
        return X, y

    predictor = build(define(NUMBER, features), samples(*table(0)), 0).predictor
    estimates = predictor.predict(np.array([[1.0, 1, 0, 0], [2, -2, 0, 0]]))
    assert estimates.outside.tolist() == [False, True]
    usual, new = np.diff(estimates.interval)[:, 0]
    assert new > 1.5 * usual
    assert predictor.predict(table(1)[0]).outside.mean() < 0.03


def test_the_label_never_steps_down_and_is_never_milder_than_the_likeliest_level():
    def shares(steps):
        return -np.diff(np.r_[1, steps.cumprod(), 0])

    rng = np.random.default_rng(0)
    for steps in rng.random((2000, 4)) ** 0.5:
        worse = steps + (1 - steps) * rng.random(4) * (rng.random(4) < 0.3)
        for passed in (0, 1):
            assert label_of(shares(worse), 1, passed) >= label_of(shares(steps), 1, passed) >= passed
        assert label_of(shares(steps), 1, 0) >= shares(steps).argmax()
    clear = [np.where(np.arange(5) == level, 0.6, 0.1) for level in range(5)]
    assert [label_of(one, 1, 0) for one in clear] == list(range(5))


def test_ordered_levels_put_a_rare_middle_level_between_its_neighbours():
    X, cause = draw(NUMBER, 150, noise=0.4)
    y = np.digitize(cause, [-0.2, 0.2])
    line = np.c_[np.linspace(-3, 3, 61), np.zeros((61, 3))]
    shares = build(define(GRADED), samples(X, y), 0).predictor.predict(line).probabilities
    assert abs(line[shares[:, 1].argmax(), 0]) < 0.4
    assert (np.diff(shares[:, ::-1].cumsum(axis=1), axis=0) > -1e-12).all()
