"""How often a method reads safer when a factor gets worse."""

import numpy as np

from app.learning.predictor import Estimates, Predictor
from app.methods.arrays import Floats

PROBED_SAMPLES = 100
MOST_MOVES = 1000
ROUNDING = 1e-9


def reversal_rate(predictor: Predictor, method: str | None) -> float | None:
    """The share of moves that lower the answer. A move takes one factor of a sample toward danger.

    It goes half a standard deviation, or to a flag's worse value. None if no factor has a direction.
    """
    features, X = predictor.definition.features, predictor.samples.X
    directed = [
        j for j, one in enumerate(features) if one.danger and one.name not in predictor.preparation.left_out
    ]
    if not directed:
        return None
    count = min(len(X), PROBED_SAMPLES, MOST_MOVES // len(directed))
    start = predictor.preparation.filled(X[np.linspace(0, len(X) - 1, count).astype(np.int64)])
    moved = np.tile(start, (len(directed), 1, 1))
    for rows, j in zip(moved, directed, strict=True):
        if features[j].type == "flag":
            rows[:, j] = features[j].direction > 0
        else:
            rows[:, j] += features[j].direction * np.nanstd(X[:, j]) / 2
    before = np.tile(_danger(predictor.predict(start, method)), (len(directed), 1))
    after = _danger(predictor.predict(moved.reshape(-1, len(features)), method))
    lowered = (after < before - ROUNDING * np.abs(before).max()).any(axis=1)
    return float(lowered.sum() / max((moved != start).sum(), 1))


def _danger(estimates: Estimates) -> Floats:
    """The value, or the chance of reaching each level."""
    if estimates.probabilities is None:
        return np.asarray(estimates.value)[:, None]
    return estimates.probabilities[:, ::-1].cumsum(axis=1)
