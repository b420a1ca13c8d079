"""A monotone copy of a method whose own form cannot be held to the factors' directions.

The copy is a weighted sum of straight lines and smooth ramps. Each rises toward danger on every factor that
has a direction, and its weight cannot be negative. So the sum never falls that way, however far out.
For a number, that sum is where `ramp_tuning` starts.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from app.learning.edges import steeper_past_the_edge
from app.learning.fit_data import FitData
from app.learning.predictor import Member
from app.learning.ramp_tuning import tuned
from app.methods.arrays import Bools, Floats, Ints
from app.methods.compiled import Chain, Program, Ramps, Steps

LEAST_PROBES, MOST_PROBES = 800, 1500
"""The rows at which the method is asked: the samples, and points near them."""
RAMPS = 96
RAMPS_A_COLUMN = 4
PENALTY = 1e-3
SUREST = 0.002
LEAST_STEPS, MOST_STEPS = 80, 400
"""Of tuning. Each sample earns one more: a method fitted to few is not worth copying closely."""
STRIDE = 0.3
"""The share of the gap between two samples by which a point lies off a third."""


class Copier:
    """The probes and ramps of one table. All of its methods share them."""

    def __init__(self, rows: FitData) -> None:
        rng = np.random.default_rng(rows.seed)
        self.numeric, self.width = rows.numeric, rows.tamed.shape[1]
        self.directions, self.samples, self.seed = rows.directions, rows.tamed, rows.seed
        self.plain, self.tamed = _probes(rows, rng)
        self.slopes, self.offsets = _ramps(self.tamed, rows.directions, rng)
        terms = self.slopes.shape[1] + self.width
        self.terms = Ramps(self.slopes, self.offsets, np.eye(terms), np.zeros(terms))(self.tamed)
        directed = rows.directions != 0
        self.signs = np.r_[np.where(directed, rows.directions, 1), np.ones(len(self.offsets))]
        # A term that reads no directed factor may take either sign.
        self.free = np.r_[~directed, ~self.slopes[directed].any(axis=0)]

    def copy(self, original: Member) -> Member:
        answers = original.program(self.tamed if original.tamed else self.plain)
        if self.numeric:
            return Member(self._of_number(answers[:, 0]), tamed=True)
        reached = answers[:, ::-1].cumsum(axis=1)[:, ::-1] + 1e-12
        steps = []
        for level in range(1, answers.shape[1]):
            chance = (reached[:, level] / reached[:, level - 1]).clip(SUREST, 1 - SUREST)
            # An error in the log odds matters most where the step is in doubt, and is reached at all.
            weight = (chance * (1 - chance) + 0.02) * (reached[:, level - 1] + 0.01)
            steps.append((np.log(chance / (1 - chance)), weight))
        return Member(Chain(self._fitted(steps), Steps(log_odds=True)), tamed=True)

    def _of_number(self, answers: Floats) -> Program:
        even = np.full(len(answers), 1 / len(answers))
        start = self._fitted([(answers, even)])
        steps = min(LEAST_STEPS + len(self.samples), MOST_STEPS)
        first, second = tuned(start, self.tamed, answers, self.directions, steps, self.seed)
        signs, free = self.signs[: self.width], self.free[: self.width]
        trend = signed_ridge(self.tamed, answers, even, PENALTY, signs, free)[0]
        far_out = second.weights[0, : len(first.bias)] @ first.weights[:, : self.width]  # where no ramp rises
        return steeper_past_the_edge(Chain(first, second), self.samples, self.directions, trend - far_out)

    def _fitted(self, targets: list[tuple[Floats, Floats]]) -> Ramps:
        penalty = np.r_[np.full(self.width, PENALTY / 100), np.full(len(self.offsets), PENALTY)]
        fits = [
            signed_ridge(self.terms, y, weight / weight.sum(), penalty, self.signs, self.free)
            for y, weight in targets
        ]
        weights, biases = zip(*fits, strict=True)
        table = np.column_stack(weights)
        used = np.flatnonzero(table[self.width :].any(axis=1))  # most ramps get no weight, and cost time
        kept = np.r_[: self.width, self.width + used]
        return Ramps(self.slopes[:, used], self.offsets[used], table[kept], biases)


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


def _probes(rows: FitData, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The samples, then points near them. Both forms of the columns.

    A point is a sample moved by part of the gap between two others, so factors that go together still do.
    """
    part = rows.at_most(MOST_PROBES // 2)
    X, count = part.tamed, len(part.y)
    own = np.arange(max(2 * count, LEAST_PROBES)) % count
    one, other = rng.integers(count, size=(2, len(own)))
    points = X[own] + STRIDE * (X[one] - X[other]) * (np.arange(len(own)) >= count)[:, None]
    source = np.column_stack([_nearest(*column) for column in zip(X.T, points.T, strict=True)])
    return np.take_along_axis(part.plain, source, 0), np.take_along_axis(X, source, 0)


def _nearest(values: Floats, wanted: Floats) -> Ints:
    """For each wanted value, the sample whose own is nearest. A flag or a grade has none in between."""
    order = np.argsort(values)
    return order[np.searchsorted((values[order][1:] + values[order][:-1]) / 2, wanted)]


def _ramps(X: Floats, directions: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Slopes [column, ramp] and offsets. Ramps along single columns come first; the rest mix a few."""
    width = X.shape[1]
    shares = (np.arange(RAMPS_A_COLUMN) + 0.5) / RAMPS_A_COLUMN
    single = [
        (j, knot) for j, knots in enumerate(np.quantile(X, shares, axis=0).T) for knot in np.unique(knots)
    ]
    single = [single[at] for at in rng.permutation(len(single))[: 2 * RAMPS // 3]]
    slopes = rng.normal(size=(width, RAMPS)) * (rng.random((width, RAMPS)) < 3 / width)
    centres = X[rng.integers(len(X), size=RAMPS)]
    for ramp, (column, knot) in enumerate(single):
        slopes[:, ramp], centres[ramp] = 1.5 * (np.arange(width) == column), knot
    slopes = np.where(directions[:, None] != 0, np.abs(slopes) * directions[:, None], slopes)
    return slopes, -(centres * slopes.T).sum(axis=1)
