"""General-purpose tree methods that compete with the papers' methods."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import clone

from app.learning.fit_data import FitData
from app.learning.linear import gaussian_process, heavy_tailed, linear
from app.learning.measures import standard_error
from app.learning.predictor import Member
from app.learning.roster import BoostingParams, ForestParams, LinearParams
from app.methods.compiled import Program, Sum
from app.methods.compiler import compile_estimator

# The most leaves in a forest, about 15 MB. To stay within it, a forest gets fewer trees, then smaller ones.
LEAVES = 350_000
LEAST_TREES = 40
SMOOTHABLE_SAMPLES = 30
UNTUNED_ROUNDS = 80


def random_forest(params: ForestParams, rows: FitData) -> Member:
    kind = ensemble.RandomForestRegressor if rows.numeric else ensemble.RandomForestClassifier
    return Member(_forest(kind(max_features=0.5 if rows.numeric else "sqrt"), params, rows, True), tamed=True)


def extra_trees(params: ForestParams, rows: FitData) -> Member:
    if rows.numeric:
        return _from_line(
            rows, lambda rest, tamed: _forest(ensemble.ExtraTreesRegressor(), params, rest, tamed)
        )
    return Member(_forest(ensemble.ExtraTreesClassifier(max_features=0.4), params, rows, True), tamed=True)


def boosting(params: BoostingParams, rows: FitData) -> Member:
    if rows.numeric:
        return _from_line(rows, lambda rest, tamed: _boost(params, rest, tamed))
    return Member(_boost(params, rows, True), tamed=True)


def _from_line(rows: FitData, grow: Callable[[FitData, bool], Program]) -> Member:
    """A linear model, plus trees fitted to its residuals. Trees alone cannot extrapolate a trend."""
    line, tamed = linear(LinearParams(), rows)
    rest = rows.y - line(rows.columns(tamed))[:, 0]
    size = float(np.abs(rest).mean()) or 1.0  # scikit-learn's trees treat a tiny variance as zero
    return Member(Sum([line, grow(replace(rows, y=rest / size), tamed)], [1.0, size]), tamed)


def _forest(forest: Any, params: ForestParams, rows: FitData, tamed: bool) -> Program:
    X, weight, drawn, rare = rows.columns(tamed), rows.weight, len(rows.y), rows.rare_samples
    if not rows.numeric:
        forest.set_params(criterion="entropy")
    if rare:  # each tree draws both outcomes equally often, and calibration restores the true odds
        level = np.unique(rows.y, return_inverse=True)[1]
        weight, drawn = weight / np.bincount(level, weight)[level], min(max(2 * rare, 30), drawn)
        forest.set_params(bootstrap=True, max_samples=drawn)
    trees = min(params.n_estimators, max(LEAVES // drawn, LEAST_TREES))
    forest.set_params(**params.model_dump(exclude_none=True))
    forest.set_params(n_estimators=trees, random_state=rows.seed)
    if trees * drawn > LEAVES:
        forest.set_params(max_leaf_nodes=LEAVES // trees)
    if rare < SMOOTHABLE_SAMPLES or params.min_samples_leaf:
        return compile_estimator(forest.fit(X, rows.y, weight))
    # Rare events are often mostly noise: large leaves stay unless small ones are clearly better out of bag.
    leaves = round(np.sqrt(drawn) / 2), 1
    smooth, sharp = (
        clone(forest).set_params(min_samples_leaf=n, oob_score=True).fit(X, rows.y, weight) for n in leaves
    )
    gain = np.subtract(*((fit.oob_decision_function_[:, 1] - level) ** 2 for fit in (smooth, sharp)))
    clear = np.average(gain, weights=weight) > standard_error(gain, weight, rows.groups)
    return compile_estimator(sharp if clear else smooth)


def _boost(params: BoostingParams, rows: FitData, tamed: bool) -> Program:
    """Gradient boosting. If there are enough samples, early stopping chooses the number of rounds."""
    kind = ensemble.HistGradientBoostingRegressor if rows.numeric else ensemble.HistGradientBoostingClassifier
    trees_a_round = 1 if rows.numeric else len(np.unique(rows.y)) // 2
    most, rare = max(params.max_iter // trees_a_round, 1), rows.rare_samples
    # Levels get smaller trees than numbers do, and a rare level smaller still, as they overfit sooner.
    leaves = np.sqrt(2 * rare or len(rows.y)) / (2.5 if rows.numeric else 5)
    model = kind(
        learning_rate=params.learning_rate,
        max_iter=most,
        max_leaf_nodes=params.max_leaf_nodes or int(np.clip(leaves, 5, 31)),
        min_samples_leaf=int(np.clip(np.sqrt(len(rows.y)) / 4, 2, 20)),
        max_features=0.3 if rare else 0.5,
        l2_regularization=10.0 if rare >= SMOOTHABLE_SAMPLES else 1.0,
        n_iter_no_change=25,
        random_state=rows.seed,
    )
    least = 0
    if rows.numeric and heavy_tailed(rows.y):
        # This loss learns from signs alone, so slowly that a trial run would stop on noise.
        model.set_params(loss="absolute_error")
        least = 2 * UNTUNED_ROUNDS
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
        rounds = min(most, max(least, int(1.3 * np.argmax(model.validation_score_)) + 10))
    model.set_params(early_stopping=False, max_iter=rounds)
    return compile_estimator(model.fit(rows.columns(tamed), rows.y, rows.uneven_weight))


CHALLENGERS: dict[str, Callable[[Any, FitData], Member]] = {
    fit.__name__: fit for fit in (random_forest, extra_trees, boosting, linear, gaussian_process)
}
