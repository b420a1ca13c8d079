"""General-purpose tree methods that compete with the papers' methods."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from app.learning.boosting import boost
from app.learning.edges import steeper_past_the_edge
from app.learning.fit_data import FitData
from app.learning.forests import LEAST_TREES, level_forest, number_forest
from app.learning.kernels import gaussian_process, kernel
from app.learning.linear import linear
from app.learning.measures import coarse
from app.learning.predictor import Member
from app.learning.roster import BoostingParams, ForestParams, LinearParams
from app.methods.arrays import Floats
from app.methods.compiled import Affine, Chain, Link, Program, Stack, Steps, Sum

Grower = Callable[[FitData, bool], Program]
"""Fits trees to the plain or the tamed columns."""

MOST_AXES = 32
EXTRA_LINE_SHARE = 0.5
"""On top of the whole line, extra trees would be a third copy of it in a small table's blend."""
HELD_LINE_SHARE = 0.3
"""Held trees can only add to the line's slope. Where the truth flattens, more of the line is too much."""


def random_forest(params: ForestParams, rows: FitData) -> Member:
    if rows.numeric:
        return Member(number_forest(params, rows, rows.tamed, extra=False), tamed=True)
    return _of_levels(rows, partial(level_forest, _shared_by_steps(params, rows), extra=False))


def extra_trees(params: ForestParams, rows: FitData) -> Member:
    if rows.numeric:
        return _from_line(
            rows,
            EXTRA_LINE_SHARE,
            lambda rest, tamed: number_forest(params, rest, rest.columns(tamed), extra=True),
        )
    return _of_levels(rows, partial(level_forest, _shared_by_steps(params, rows), extra=True))


def rotated_trees(params: ForestParams, rows: FitData) -> Member:
    """Extra trees that may also cut along the principal axes, as where two factors part from each other."""
    if 2 * len(np.unique(rows.tamed, axis=0)) < len(rows.y):
        # More ways to cut repeated rows only learn them by heart, which no held-out fold would show.
        return extra_trees(params, rows)
    variances, axes = np.linalg.eigh(rows.tamed.T @ rows.tamed / len(rows.y))
    kept = np.flatnonzero(variances > 1e-6)[-MOST_AXES:]
    rotation = Affine(np.c_[np.eye(len(axes)), axes[:, kept] / np.sqrt(variances[kept])])
    X = rotation(rows.tamed)
    trees = extra_trees(params, replace(rows, tamed=X, directions=np.zeros(X.shape[1])))
    return Member(Chain(rotation, trees.program), tamed=True)


def boosting(params: BoostingParams, rows: FitData) -> Member:
    if rows.numeric:
        return _from_line(replace(rows, coarse=coarse(rows.y)), 1.0, partial(boost, params))
    levels = np.unique(rows.y)
    if rows.ordered or len(levels) == 2:
        parts = rows.steps()
        link: Program = Steps(log_odds=True)
    else:  # each level against the rest
        parts = [replace(rows, y=(rows.y == level).astype(np.float64)) for level in levels]
        link = Chain(Link("logistic"), Link("share"))
    each = params.model_copy(update={"max_iter": max(params.max_iter // len(parts), 1)})
    return Member(Chain(Stack([boost(each, part, True) for part in parts]), link), tamed=True)


def _of_levels(rows: FitData, grow: Callable[[FitData], Program]) -> Member:
    """Trees can be held to a direction only on a question of yes or no, so ordered levels go step by step."""
    if not rows.ordered or len(steps := rows.steps()) == 1:
        return Member(grow(rows), tamed=True)
    return Member(Chain(Stack([grow(step) for step in steps]), Steps(log_odds=False)), tamed=True)


def _shared_by_steps(params: ForestParams, rows: FitData) -> ForestParams:
    steps = len(np.unique(rows.y)) - 1 if rows.ordered else 1
    each = max(params.n_estimators // steps, min(params.n_estimators, LEAST_TREES))
    return params.model_copy(update={"n_estimators": each})


def _from_line(rows: FitData, free_share: float, grow: Grower) -> Member:
    """A share of a linear model, plus trees fitted to what is left. Trees alone cannot follow a trend."""
    line, share = linear(LinearParams(), rows), HELD_LINE_SHARE if rows.directions.any() else free_share
    X = rows.columns(line.tamed)
    rest = rows.y - share * line.program(X)[:, 0]
    middle = float(np.median(rest))
    size = float(np.abs(rest - middle).mean()) or 1.0  # a tree takes a tiny gain for none
    trees = grow(replace(rows, y=(rest - middle) / size), line.tamed)
    both = Sum([line.program, Chain(trees, Affine([[size]], middle))], [share, 1.0])
    withheld = (1 - share) * _slopes(line.program, X)
    return Member(steeper_past_the_edge(both, X, rows.directions, withheld), line.tamed)


def _slopes(line: Program, X: Floats) -> Floats:
    centre, steps = X.mean(axis=0, keepdims=True), np.ptp(X, axis=0)  # no prepared column is constant
    return np.asarray((line(centre + np.diag(steps)) - line(centre))[:, 0] / steps)


CHALLENGERS: dict[str, Callable[[Any, FitData], Member]] = {
    fit.__name__: fit
    for fit in (random_forest, extra_trees, rotated_trees, boosting, linear, gaussian_process, kernel)
}
