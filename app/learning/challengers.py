"""Strong general methods for the papers' to be measured against: the ones made of trees."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble

from app.learning.linear import gaussian_process, heavy_tailed, linear
from app.learning.methods import BoostingParams, ForestParams, LinearParams
from app.learning.predictor import Member
from app.learning.training import Training
from app.methods.compiled import Program, Sum
from app.methods.compiler import compile_estimator

# A forest's leaves in all, which keeps it under about 15 MB. Past that it has fewer trees, then smaller ones.
LEAVES = 350_000
LEAST_TREES = 40
RARE = 0.2
UNTUNED_ROUNDS = 80


def random_forest(params: ForestParams, rows: Training) -> Member:
    kind = ensemble.RandomForestRegressor if rows.numeric else ensemble.RandomForestClassifier
    return Member(_forest(kind(max_features=0.5 if rows.numeric else "sqrt"), params, rows, True), tamed=True)


def extra_trees(params: ForestParams, rows: Training) -> Member:
    if rows.numeric:
        return _from_line(
            rows, lambda rest, tamed: _forest(ensemble.ExtraTreesRegressor(), params, rest, tamed)
        )
    return Member(_forest(ensemble.ExtraTreesClassifier(max_features=0.4), params, rows, True), tamed=True)


def boosting(params: BoostingParams, rows: Training) -> Member:
    if rows.numeric:
        return _from_line(rows, lambda rest, tamed: _boost(params, rest, tamed))
    return Member(_boost(params, rows, True), tamed=True)


def _from_line(rows: Training, grow: Callable[[Training, bool], Program]) -> Member:
    """Trees that learn what a linear model leaves. Alone, they could not follow a trend past the data."""
    line, tamed = linear(LinearParams(), rows)
    rest = rows.y - line(rows.columns(tamed))[:, 0]
    size = float(np.abs(rest).mean()) or 1.0  # scikit-learn's trees take a tiny variance for none
    return Member(Sum([line, grow(replace(rows, y=rest / size), tamed)], [1.0, size]), tamed)


def _forest(forest: Any, params: ForestParams, rows: Training, tamed: bool) -> Program:
    weight, drawn = rows.weight, len(rows.y)
    if not rows.numeric:
        level = np.unique(rows.y, return_inverse=True)[1]
        totals, fewest = np.bincount(level, weight), int(np.bincount(level).min())
        forest.set_params(criterion="entropy")
        if len(totals) == 2 and totals.min() < RARE * totals.sum():
            # Each tree draws both outcomes equally often. Calibration restores the true odds.
            weight, drawn = weight / totals[level], min(max(2 * fewest, 30), drawn)
            forest.set_params(bootstrap=True, max_samples=drawn, min_samples_leaf=3 if fewest >= 30 else 1)
    trees = min(params.n_estimators, max(LEAVES // drawn, LEAST_TREES))
    forest.set_params(
        **params.model_dump(exclude_none=True) | {"n_estimators": trees, "random_state": rows.seed}
    )
    if trees * drawn > LEAVES:
        forest.set_params(max_leaf_nodes=LEAVES // trees)
    return compile_estimator(forest.fit(rows.columns(tamed), rows.y, sample_weight=weight))


def _boost(params: BoostingParams, rows: Training, tamed: bool) -> Program:
    """The number of rounds comes from a trial run that stops early, where there are cases enough for one."""
    kind = ensemble.HistGradientBoostingRegressor if rows.numeric else ensemble.HistGradientBoostingClassifier
    trees_a_round = 1 if rows.numeric else len(np.unique(rows.y)) // 2
    most = max(params.max_iter // trees_a_round, 1)
    model = kind(
        learning_rate=params.learning_rate,
        max_iter=most,
        max_leaf_nodes=params.max_leaf_nodes
        or int(np.clip(np.sqrt(len(rows.y)) / (2.5 if rows.numeric else 5), 5, 31)),
        min_samples_leaf=int(np.clip(np.sqrt(len(rows.y)) / 4, 2, 20)),
        max_features=0.5,
        l2_regularization=1.0,
        n_iter_no_change=25,
        random_state=rows.seed,
    )
    if rows.numeric and heavy_tailed(rows.y):
        model.set_params(loss="absolute_error")
    rounds = min(most, UNTUNED_ROUNDS)
    for train, test in rows.inner_splits()[:1]:
        model.set_params(early_stopping=True).fit(
            train.columns(tamed),
            train.y,
            train.uneven_weight,
            X_val=test.columns(tamed),
            y_val=test.y,
            sample_weight_val=test.weight,
        )
        rounds = min(most, int(1.3 * np.argmax(model.validation_score_)) + 10)
    model.set_params(early_stopping=False, max_iter=rounds)
    return compile_estimator(model.fit(rows.columns(tamed), rows.y, rows.uneven_weight))


CHALLENGERS: dict[str, Callable[[Any, Training], Member]] = {
    fit.__name__: fit for fit in (random_forest, extra_trees, boosting, linear, gaussian_process)
}
