"""General-purpose tree methods that compete with the papers' methods."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble

from app.learning.fit_data import FitData
from app.learning.forests import LEAST_TREES, SMOOTHABLE_SAMPLES, forest
from app.learning.held_trees import held
from app.learning.kernels import gaussian_process, kernel
from app.learning.linear import heavy_tailed, linear
from app.learning.predictor import Member
from app.learning.roster import BoostingParams, ForestParams, LinearParams
from app.methods.compiled import Affine, Chain, Forest, Program, Stack, Steps, Sum
from app.methods.compiler import compile_estimator, histogram_trees

Grower = Callable[[FitData, bool], Program]
"""Fits trees to the plain or the tamed columns."""

UNTUNED_ROUNDS = 80
LINE_SHARES = (1.0, 0.3)
# Quick forms of the two methods, and the rows on which they try those shares.
TRIAL_FOREST = ForestParams(n_estimators=10)
TRIAL_BOOSTING = BoostingParams(learning_rate=0.3, max_iter=40)
TRIAL_ROWS = 1500


def random_forest(params: ForestParams, rows: FitData) -> Member:
    if rows.numeric:
        return Member(forest(params, rows, rows.tamed, extra=False, max_features=0.5), tamed=True)
    params = _shared_by_steps(params, rows)
    return _of_levels(rows, lambda part: forest(params, part, part.tamed, extra=False, max_features="sqrt"))


def extra_trees(params: ForestParams, rows: FitData) -> Member:
    if rows.numeric:
        return _from_line(rows, partial(_extra_regressor, params), partial(_extra_regressor, TRIAL_FOREST))
    params = _shared_by_steps(params, rows)
    return _of_levels(rows, lambda part: forest(params, part, part.tamed, extra=True, max_features=0.4))


def boosting(params: BoostingParams, rows: FitData) -> Member:
    if rows.numeric:
        return _from_line(rows, partial(_boost, params), partial(_boost, TRIAL_BOOSTING))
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


def _from_line(rows: FitData, grow: Grower, quickly: Grower) -> Member:
    """A linear model, plus trees fitted to its residuals. Trees alone cannot extrapolate a trend."""
    line = linear(LinearParams(), rows)
    return Member(_with_trees(line, _line_share(line, rows, quickly), rows, grow), line.tamed)


def _with_trees(line: Member, share: float, rows: FitData, grow: Grower) -> Program:
    rest = rows.y - share * line.program(rows.columns(line.tamed))[:, 0]
    middle = float(np.median(rest))
    size = float(np.abs(rest - middle).mean()) or 1.0  # scikit-learn's trees treat a tiny variance as zero
    trees = grow(replace(rows, y=(rest - middle) / size), line.tamed)
    return Sum([line.program, Chain(trees, Affine([[size]], middle))], [share, 1.0])


def _line_share(line: Member, rows: FitData, grow: Grower) -> float:
    """Held trees can only add to the line's slope. Where the truth flattens, all of the line is too much."""
    if not rows.directions.any() or not (splits := rows.at_most(TRIAL_ROWS).inner_splits()):
        return 1.0
    train, test = splits[0]

    def error(share: float) -> float:
        program = _with_trees(line, share, train, grow)
        return float(test.weight @ np.abs(program(test.columns(line.tamed))[:, 0] - test.y))

    return min(LINE_SHARES, key=error)


def _extra_regressor(params: ForestParams, rows: FitData, tamed: bool) -> Program:
    return forest(params, rows, rows.columns(tamed), extra=True, max_features=1.0)


def _boost(params: BoostingParams, rows: FitData, tamed: bool) -> Program:
    """Gradient boosting. If there are enough samples, early stopping chooses the number of rounds."""
    kind = ensemble.HistGradientBoostingRegressor if rows.numeric else ensemble.HistGradientBoostingClassifier
    trees_a_round = 1 if rows.numeric else len(np.unique(rows.y)) // 2
    most, rare = max(params.max_iter // trees_a_round, 1), rows.rare_samples
    # Levels get smaller trees than numbers do, and a rare level smaller still, as they overfit sooner.
    leaves = np.sqrt(2 * rare or len(rows.y)) / (2.5 if rows.numeric else 5)
    if rows.numeric and rows.directions.any():  # held trees forgo many cuts, and overfit less
        leaves *= 2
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
    X = rows.columns(tamed)
    model.fit(X, rows.y, rows.uneven_weight)
    if model.loss != "absolute_error" or not rows.directions.any():
        return compile_estimator(model)
    # With this loss, scikit-learn sets each leaf to a median afterwards, whatever the constraints.
    trees = Forest([held(*tree, rows.directions) for tree in histogram_trees(model)[0]], X.shape[1])
    return Chain(trees, Affine([[1.0]], np.median(rows.y - trees(X)[:, 0])))


CHALLENGERS: dict[str, Callable[[Any, FitData], Member]] = {
    fit.__name__: fit for fit in (random_forest, extra_trees, boosting, linear, gaussian_process, kernel)
}
