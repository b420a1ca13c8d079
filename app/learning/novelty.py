"""How far a row lies from the samples as a whole, which each factor's own range does not show."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import Self

import numpy as np

from app.learning.preparation import Prepared
from app.methods.arrays import Bools, Floats, Ints
from app.methods.compiled.jit import MATRIX, VECTOR, array, kernel

LANDMARKS = 256
MEASURED_SAMPLES = 2000
MARGIN = 1.25
"""A combination is new at this many times the distance within which 99% of the samples lie."""
LEAST_DISTANCE = 0.5
"""In standard deviations. Repeated rows must not make every other row look far away."""

# Rows of the table of columns, then entries of the limits.
UNIT, DIRECTION = range(2)
USUAL, FAR, OFF_PATTERN = range(3)


@kernel(MATRIX, VECTOR, array("boolean"), array("boolean"), MATRIX, MATRIX, MATRIX, VECTOR)
def _measure(
    X: Floats,
    clipped: Floats,
    outside: Bools,
    odd: Bools,
    landmarks: Floats,
    columns: Floats,
    whitening: Floats,
    limits: Floats,
) -> tuple[Floats, Bools, Bools, Bools]:
    n, width = X.shape
    remoteness, new, strange = np.zeros((n, 2)), np.zeros(n, np.bool_), np.zeros(n, np.bool_)
    row, white, directed = np.empty(width), np.empty(width), columns[DIRECTION].any()
    for i in range(n):
        white[:] = 0.0
        for c in range(width):
            row[c] = X[i, c] * columns[UNIT, c]
            for other in range(width):
                white[other] += X[i, c] * whitening[c, other]
        off_pattern = 0.0
        for c in range(width):
            off_pattern += white[c] ** 2
        nearest = nearest_as_bad = inf
        for k in range(len(landmarks)):
            whole = worse = 0.0
            for c in range(width):
                gap = row[c] - landmarks[k, c]
                whole += gap * gap
                worse += gap * gap * (gap * columns[DIRECTION, c] >= 0)
            nearest, nearest_as_bad = min(nearest, whole), min(nearest_as_bad, worse)
            if nearest + clipped[i] <= limits[USUAL] ** 2:  # nothing nearer would change the result
                break
        remoteness[i, 0] = max(sqrt(nearest + clipped[i]) / limits[USUAL] - 1, 0.0)
        remoteness[i, 1] = max(sqrt(nearest_as_bad) / limits[USUAL] - 1, 0.0)
        new[i] = sqrt(nearest) > limits[FAR] or sqrt(off_pattern) > limits[OFF_PATTERN]
        strange[i] = sqrt(nearest_as_bad) > limits[FAR] if directed else new[i]
        new[i], strange[i] = new[i] or outside[i], strange[i] or odd[i]
    return remoteness, new, strange, clipped > 0


@dataclass(frozen=True)
class Novelty:
    """A row is new if it is far from every sample, or breaks their correlations.

    What raises a warning or the top of an interval counts only the ways in which a row is no safer than a
    sample. Moving toward danger can then never lower either.
    """

    landmarks: Floats
    """Samples spread over the whole table, the most central first."""
    columns: Floats
    whitening: Floats
    limits: Floats

    @classmethod
    def fit(cls, tamed: Floats, directions: Floats, twins: Ints) -> Self:
        low, high = tamed.min(axis=0), tamed.max(axis=0)
        # A rare flag lies many standard deviations from its mean, and would drown the other columns.
        two_valued = ((tamed == low) | (tamed == high)).all(axis=0)
        unit = np.where(two_valued, 2 / (high - low), 1.0)
        X = tamed * unit
        chosen = _spread_out(X)
        chosen = chosen[np.argsort((X[chosen] ** 2).sum(axis=1), kind="stable")]
        rows = np.linspace(0, len(X) - 1, min(len(X), MEASURED_SAMPLES)).astype(np.int64)
        squares = (
            (X[rows] ** 2).sum(axis=1)[:, None] + (X[chosen] ** 2).sum(axis=1) - 2 * X[rows] @ X[chosen].T
        )
        # A new row has no twin among the samples to count on.
        apart = np.where(twins[rows, None] == twins[chosen], inf, squares).min(axis=1)
        usual, far = np.sqrt(np.quantile(apart.clip(0, squares.max()), [0.9, 0.99])).clip(min=LEAST_DISTANCE)
        whitening, off_pattern = _pattern(tamed * ~two_valued)
        limits = np.array([usual, MARGIN * far, MARGIN * off_pattern])
        return cls(X[chosen], np.stack([unit, directions]), whitening * ~two_valued[:, None], limits)

    def __call__(self, rows: Prepared) -> tuple[Floats, Bools, Bools, Bools]:
        """Remoteness, then the `outside`, `strange` and `upper_bound` of `Estimates`.

        Remoteness is by how many usual distances a row lies beyond the usual: in all, and toward danger.
        """
        found = rows.tamed, rows.clipped, rows.outside, rows.strange
        return _measure(*found, self.landmarks, self.columns, self.whitening, self.limits)


def _spread_out(X: Floats) -> Ints:
    """Each next landmark is the sample farthest from those so far, so no corner of the table lacks one."""
    chosen, lengths, nearest = [0], (X**2).sum(axis=1), np.full(len(X), inf)
    while len(chosen) < min(len(X), LANDMARKS):
        nearest = np.minimum(nearest, lengths + lengths[chosen[-1]] - 2 * X @ X[chosen[-1]])
        chosen.append(int(nearest.argmax()))
    return np.unique(chosen)


def _pattern(X: Floats) -> tuple[Floats, float]:
    """A map to Mahalanobis distances, and the distance within which 99% of unseen rows should lie."""
    n, width = X.shape
    values, vectors = np.linalg.eigh(X.T @ X / n + 0.01 * np.eye(width))
    whitening = np.ascontiguousarray(vectors / np.sqrt(values))
    squares = ((X @ whitening) ** 2).sum(axis=1)
    left_out = squares / (1 - (1 + squares) / n).clip(min=1e-3)  # as if the row had not shaped the pattern
    return whitening, max(sqrt(np.quantile(left_out, 0.99)), LEAST_DISTANCE)
