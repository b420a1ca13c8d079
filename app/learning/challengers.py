"""General-purpose tree methods that compete with the papers' methods."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble

from app.learning.fit_data import FitData
from app.learning.forests import LEAST_TREES, SMOOTHABLE_SAMPLES, forest
from app.learning.kernels import gaussian_process, kernel
from app.learning.linear import heavy_tailed, linear
from app.learning.predictor import Member
from app.learning.roster import BoostingParams, ForestParams, LinearParams
from app.methods.compiled import Affine, Chain, Program, Stack, Steps, Sum
from app.methods.compiler import compile_estimator

UNTUNED_ROUNDS = 80
HELD_LINE = 0.5


def random_forest(params: ForestParams, rows: FitData) -> Member:
    if rows.numeric:
        return Member(forest(params, rows, rows.tamed, extra=False, max_features=0.5), tamed=True)
    params = _shared_by_steps(params, rows)
    return _of_levels(rows, lambda part: forest(params, part, part.tamed, extra=False, max_features="sqrt"))


def extra_trees(params: ForestParams, rows: FitData) -> Member:
    if rows.numeric:
        return _from_line(
            rows, lambda rest, tamed: forest(params, rest, rest.columns(tamed), extra=True, max_features=1.0)
        )
    params = _shared_by_steps(params, rows)
    return _of_levels(rows, lambda part: forest(params, part, part.tamed, extra=True, max_features=0.4))


def boosting(params: BoostingParams, rows: FitData) -> Member:
    if rows.numeric:
        return _from_line(rows, lambda rest, tamed: _boost(params, rest, tamed))
    return _of_levels(rows, lambda part: _boost(params, part, True))


def _of_levels(rows: FitData, grow: Callable[[FitData], Program]) -> Member:
    """Trees can be held to a direction only on a question of yes or no, so ordered levels go step by step."""
    if not rows.ordered or len(steps := rows.steps()) == 1:
        return Member(grow(rows), tamed=True)
    return Member(Chain(Stack([grow(step) for step in steps]), Steps(log_odds=False)), tamed=True)


def _shared_by_steps(params: ForestParams, rows: FitData) -> ForestParams:
    steps = len(np.unique(rows.y)) - 1 if rows.ordered else 1
    each = max(params.n_estimators // steps, min(params.n_estimators, LEAST_TREES))
    return params.model_copy(update={"n_estimators": each})


def _from_line(rows: FitData, grow: Callable[[FitData, bool], Program]) -> Member:
    """A linear model, plus trees fitted to its residuals. Trees alone cannot extrapolate a trend."""
    line, tamed = linear(LinearParams(), rows)
    # Held trees can only add to the line's slope. Where the truth flattens, all of it would be too much.
    share = HELD_LINE if rows.directions.any() else 1.0
    rest = rows.y - share * line(rows.columns(tamed))[:, 0]
    middle = float(np.median(rest))
    size = float(np.abs(rest - middle).mean()) or 1.0  # scikit-learn's trees treat a tiny variance as zero
    trees = Chain(grow(replace(rows, y=(rest - middle) / size), tamed), Affine([[size]], middle))
    return Member(Sum([line, trees], [share, 1.0]), tamed)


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
        monotonic_cst=rows.directions.astype(np.int64) if rows.directions.any() else None,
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
    fit.__name__: fit for fit in (random_forest, extra_trees, boosting, linear, gaussian_process, kernel)
}
