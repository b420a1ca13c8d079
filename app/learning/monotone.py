"""A monotone copy of a method whose own form cannot be held to the factors' directions.

The copy is a weighted sum of straight lines and smooth ramps. Each rises toward danger on every factor that
has a direction, and its weight cannot be negative. So the sum never falls that way, however far out.
For a number, that sum is where `ramp_tuning` starts.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from sklearn.tree import DecisionTreeRegressor

from app.learning.edges import steeper_past_the_edge
from app.learning.fit_data import FitData
from app.learning.predictor import Member
from app.learning.preparation import MARGIN
from app.learning.probes import probes
from app.learning.ramp_layers import ramp
from app.learning.ramp_tuning import tuned
from app.methods.arrays import Bools, Floats
from app.methods.compiled import Chain, Program, Ramps, Steps

RAMPS = 96
RAMPS_A_COLUMN = 4
PENALTY = 1e-3
FEW_AND_MANY = 20, 80
"""Distinct samples on the rarer side. On few, a method jumps and is sure by chance."""
SUREST, SURE_WEIGHT = (2e-3, 2e-5), (0.02, 0.004)
"""For few and for many: the least chance that is copied, and the weight there, against 0.25 at even odds."""
LEAST_STEPS, MOST_STEPS = 80, 400
"""Of tuning. Each sample earns one more: a method fitted to few is not worth copying closely."""
JUMPS, STEEPEST = 3, 100.0


class Copier:
    """The probes and ramps of one table. All of its methods share them."""

    def __init__(self, rows: FitData) -> None:
        rng = np.random.default_rng(rows.seed)
        self.rows = rows
        self.plain, self.tamed = probes(rows, rng)
        self.ramps = _ramps(self.tamed, rows.directions, rng)

    def copy(self, original: Member) -> Member:
        answers = original.program(self.tamed if original.tamed else self.plain)
        program = self._of_number(answers[:, 0]) if self.rows.numeric else self._of_levels(answers)
        return Member(program, tamed=True)

    @cached_property
    def _rarer_side(self) -> int:
        """The number of distinct hazards, or of safe samples if those are fewer."""
        safe = self.rows.y == self.rows.y.min()
        return min(len(np.unique(self.rows.tamed[side], axis=0)) for side in (safe, ~safe))

    def _of_levels(self, answers: Floats) -> Program:
        reached = answers[:, ::-1].cumsum(axis=1)[:, ::-1] + 1e-12
        surest, sure_weight, jumps = (
            np.interp(self._rarer_side, FEW_AND_MANY, ends) for ends in (SUREST, SURE_WEIGHT, (0, JUMPS))
        )
        steps = []
        for level in range(1, answers.shape[1]):
            chance = (reached[:, level] / reached[:, level - 1]).clip(surest, 1 - surest)
            # An error in the log odds matters most where the step is in doubt, and is reached at all.
            weight = (chance * (1 - chance) + sure_weight) * (reached[:, level - 1] + 0.01)
            steps.append((np.log(chance / (1 - chance)), weight))
        steep = _jumps(self.tamed, reached[:, 1:].sum(axis=1), self.rows.directions, int(jumps))
        return Chain(self._fitted(steep, steps), Steps(log_odds=True))

    def _of_number(self, answers: Floats) -> Program:
        X, rows, even = self.tamed, self.rows, np.full(len(answers), 1 / len(answers))
        start = self._fitted(_jumps(X, answers, rows.directions, JUMPS), [(answers, even)])
        steps = min(LEAST_STEPS + len(rows.y), MOST_STEPS)
        first, second = tuned(start, X, answers, rows.directions, steps, rows.seed)
        trend = signed_ridge(X, answers, even, PENALTY, _signs(rows.directions), rows.directions == 0)[0]
        lacking = trend - (second.lines @ first.lines)[0]  # far out, only the lines still rise
        # The ramps go on rising for a while, so the trend takes over only where a row is flagged.
        return steeper_past_the_edge(Chain(first, second), rows.tamed, rows.directions, lacking, MARGIN)

    def _fitted(self, jumps: Floats, targets: list[tuple[Floats, Floats]]) -> Ramps:
        """The weights of the lines, ramps and `jumps`, for each pair of outcomes and their weights."""
        ramps, directions = np.c_[self.ramps, jumps], self.rows.directions
        slopes, offsets = ramps[:-1], ramps[-1]
        width, count = slopes.shape
        terms = np.c_[self.tamed, ramp(self.tamed @ slopes + offsets)[0]]
        signs = np.r_[_signs(directions), np.ones(count)]
        # A term that reads no directed factor may take either sign.
        free = np.r_[directions == 0, ~slopes[directions != 0].any(axis=0)]
        penalty = np.repeat([PENALTY / 100, PENALTY], [width, count])
        fits = [signed_ridge(terms, y, weight / weight.sum(), penalty, signs, free) for y, weight in targets]
        weights, biases = zip(*fits, strict=True)
        table = np.column_stack(weights)
        used = np.flatnonzero(table[width:].any(axis=1))  # most ramps get no weight, and cost time
        return Ramps(slopes[:, used], offsets[used], table[np.r_[:width, width + used]], biases)


def _signs(directions: Floats) -> Floats:
    return np.where(directions < 0, -1.0, 1.0)


def signed_ridge(
    X: Floats, y: Floats, weight: Floats, penalty: Floats | float, signs: Floats, free: Bools
) -> tuple[Floats, float]:
    """Ridge regression whose coefficients have `signs`, apart from the `free` ones. Also the intercept."""
    middle, level = np.average(X, axis=0, weights=weight), np.average(y, weights=weight)
    size = float(np.abs(y - level).max()) or 1.0
    centred = X - middle
    root = cholesky(centred.T @ (centred * weight[:, None]) + np.eye(len(middle)) * penalty)
    target = solve_triangular(root, centred.T @ (weight * (y - level) / size), trans="T")
    # A free coefficient is the difference of two that are not negative.
    amounts = nnls(np.hstack([root * signs, -(root * signs)[:, free]]), target, maxiter=30 * len(middle))[0]
    coefficients = amounts[: len(middle)]
    coefficients[free] -= amounts[len(middle) :]
    coefficients *= signs * size
    return coefficients, float(level - middle @ coefficients)


def _ramps(X: Floats, directions: Floats, rng: np.random.Generator) -> Floats:
    """A column for each ramp: its slopes, then its offset. Some read a single factor; the rest mix a few."""
    width = X.shape[1]
    shares = (np.arange(RAMPS_A_COLUMN) + 0.5) / RAMPS_A_COLUMN
    single = [
        (j, knot) for j, knots in enumerate(np.quantile(X, shares, axis=0).T) for knot in np.unique(knots)
    ]
    single = [single[at] for at in rng.permutation(len(single))[: 2 * RAMPS // 3]]
    slopes = rng.normal(size=(width, RAMPS)) * (rng.random((width, RAMPS)) < 3 / width)
    centres = X[rng.integers(len(X), size=RAMPS)]
    for at, (column, knot) in enumerate(single):
        slopes[:, at], centres[at] = 1.5 * (np.arange(width) == column), knot
    slopes = np.where(directions[:, None] != 0, np.abs(slopes) * directions[:, None], slopes)
    return np.vstack([slopes, -(centres * slopes.T).sum(axis=1)])


def _jumps(X: Floats, answers: Floats, directions: Floats, count: int) -> Floats:
    """Steep ramps where the answers are likeliest to jump, as a model tree's do between its leaves.

    Each rises over the whole gap between the probes on its two sides, which show nothing steeper.
    """
    if not count:
        return np.empty((X.shape[1] + 1, 0))
    tree = DecisionTreeRegressor(max_leaf_nodes=count + 1, random_state=0)
    nodes = tree.fit(X, (answers - answers.mean()) / (answers.std() or 1.0)).tree_
    splits = nodes.children_left >= 0
    columns, cuts = nodes.feature[splits], nodes.threshold[splits]
    clearance = np.abs(X[:, columns] - cuts).min(axis=0)
    slopes = np.diag(_signs(directions))[:, columns] / clearance.clip(min=1 / STEEPEST)
    return np.vstack([slopes, -cuts * slopes.sum(axis=0)])
