"""Measures of held-out estimates. Weights are [draw, sample], so one call measures a whole bootstrap."""

from typing import NamedTuple

import numpy as np

from app.methods.arrays import Bools, Floats, Ints

HIGHER_IS_BETTER = {"auc", "sauc", "accuracy", "r2"}
ROWS_A_MARK = 10


class HeldOutEstimates(NamedTuple):
    """Estimates for samples that the model was not fitted to."""

    values: Floats
    """[sample, level] probabilities, or [sample, 1] values."""
    passed: Bools | None = None
    """Whether the alarm threshold is passed."""
    width: Floats | None = None
    """Half the interval."""


def losses(estimate: Floats, y: Floats) -> Floats:
    """The score that methods are compared by, sample by sample: log loss, or absolute error."""
    if estimate.shape[1] == 1:
        return np.abs(estimate[:, 0] - y)
    return np.asarray(-np.log(estimate[np.arange(len(y)), y.astype(np.int64)].clip(min=1e-15)))


def no_skill(y: Floats, weight: Floats, width: int) -> Floats:
    """The best estimate that ignores the features: each level's share, or the median."""
    if width == 1:
        return np.full((len(y), 1), np.quantile(y, 0.5, weights=weight, method="inverted_cdf"))
    return np.tile(np.bincount(y.astype(np.int64), weight, width) / weight.sum(), (len(y), 1))


def mean(weights: Floats, values: Floats | Bools, among: Bools | None = None) -> Floats:
    """Each draw's weighted mean over the samples in `among`. NaN for a draw that has none of them."""
    counted = np.ones(len(values)) if among is None else among.astype(np.float64)
    return _ratio(weights @ (values * counted), weights @ counted)


def coarse(y: Floats) -> bool:
    """Whether numbers were read off a scale with few marks, as methane is to 0.1%."""
    return 1 < len(np.unique(y)) < len(y) / ROWS_A_MARK


def effective_count(weight: Floats) -> float:
    """How many equally weighted samples would tell as much (Kish)."""
    return float(weight.sum() ** 2 / (weight @ weight))


def standard_error(values: Floats, weight: Floats, groups: Ints) -> float:
    """The standard error of a weighted mean. Twins have similar errors, so each group counts once."""
    deviations = weight * (values - np.average(values, weights=weight)) / weight.sum()
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], deviations)
    return float(np.sqrt(by_group @ by_group * len(by_group) / max(len(by_group) - 1, 1)))


def auc(weights: Floats, score: Floats, positive: Bools) -> Floats:
    order = np.argsort(score)
    starts = np.unique(score[order], return_index=True)[1]
    ranked = weights[:, order]
    up, down = (np.add.reduceat(ranked * side[order], starts, axis=1) for side in (positive, ~positive))
    return _ratio((up * (down.cumsum(axis=1) - down / 2)).sum(axis=1), up.sum(axis=1) * down.sum(axis=1))


def measure(
    weights: Floats, estimates: HeldOutEstimates, y: Floats, repeats: Floats | float = 1.0
) -> dict[str, Floats]:
    """`repeats` is the samples' own part of the weights. Misses and false alarms count each case once."""
    estimate, loss = estimates.values, mean(weights, losses(estimates.values, y))
    if estimate.shape[1] == 1:
        error, centred = estimate[:, 0] - y, y - y.mean()
        mse, variance = mean(weights, error**2), mean(weights, centred**2) - mean(weights, centred) ** 2
        found = {
            "mae": loss,
            "mse": mse,
            "r2": 1 - _ratio(mse, np.where(variance > 1e-12 * y.var(), variance, 0)),
        }
        if estimates.width is not None:
            found["coverage"] = mean(weights, np.abs(error) <= estimates.width)
        return found
    found = {"log_loss": loss, "accuracy": mean(weights, estimate.argmax(axis=1) == y)}
    if estimates.passed is None:
        each = np.array([auc(weights, estimate[:, int(level)], y == level) for level in np.unique(y)])
        return found | {"auc": _ratio(np.nansum(each, axis=0), np.isfinite(each).sum(axis=0))}
    cases = weights / repeats
    missed, false_alarms = mean(cases, ~estimates.passed, y > 0), mean(cases, estimates.passed, y == 0)
    return found | {
        "auc": auc(weights, 1 - estimate[:, 0], y > 0),
        "sauc": 1 - (missed + false_alarms) / 2,
        "missed": missed,
        "false_alarms": false_alarms,
    }


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(np.divide(above, below, out=np.full(len(above), np.nan), where=below > 0))
