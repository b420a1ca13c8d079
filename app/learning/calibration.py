"""Fits a head to held-out raw outputs. With several members, this also decides how they are blended."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from app.learning.heads import FLOOR, TINY, Head, LevelHead, NumberHead
from app.learning.measures import coarse, effective_count, standard_error
from app.methods.arrays import Floats, Ints
from app.terms.definition import Definition

# Standard deviations of the priors that keep a small table from being fitted too closely.
SLOPE_PRIOR, SHARE_PRIOR = 0.75, 0.3
TWO_LEVEL_SLOPE_PRIOR, TWO_LEVEL_SHARE_PRIOR = 0.4, 0.2
"""Tighter, as a few rare events that happen to be easy would otherwise decide the blend and make it sure."""
NUMBER_SHARE_PRIOR = 0.15
WILD_ERROR = 20.0
"""In typical errors of the best method."""
HAZARD_BIAS_PRIOR = 2.0
LEVEL_BIAS_PRIOR = 0.3
DOUBT = 0.25
CLEAR_GAIN = 2.0
"""In standard errors."""
CERTAIN = 20.0
"""Log odds. They keep a level that no sample has down to the head's smoothing."""


class _Prior(NamedTuple):
    shares: Floats
    """What the members' shares are drawn toward."""
    slope: float
    share: float


def fit_head(definition: Definition, raw: Floats, y: Floats, weight: Floats, favour: Floats) -> Head:
    """Fit a head to `raw`, of shape [member, row, level]. Its threshold or interval is set later."""
    target, weight = definition.target, weight / weight.sum() * effective_count(weight)
    if not target.levels:
        return _number_head(np.ascontiguousarray(raw), y, weight, target.bounds)
    level, smoothing = y.astype(np.int64), 0.25 / (len(y) + 1)
    prior, bias_prior = _Prior(np.full(len(raw), 1 / len(raw)), SLOPE_PRIOR, SHARE_PRIOR), LEVEL_BIAS_PRIOR
    if len(target.levels) == 2:
        prior = _Prior(favour / favour.sum(), TWO_LEVEL_SLOPE_PRIOR, TWO_LEVEL_SHARE_PRIOR)
        bias_prior = HAZARD_BIAS_PRIOR
    if definition.ordered:
        return LevelHead(*_steps(raw, level, weight, prior), smoothing, target.safe is not None)
    slopes, biases = _temper(np.log(raw + FLOOR), level, weight, prior, bias_prior)
    return LevelHead(slopes[None], biases, smoothing, has_safe=False, ordered=False)


def _number_head(raw: Floats, y: Floats, weight: Floats, bounds: tuple[float, float]) -> NumberHead:
    """Outcomes read off a coarse scale fall on its marks. Values are drawn to those if that clearly helps."""
    values, blank = raw[:, :, 0], np.zeros(1)
    plain = NumberHead(_shares(values, y, weight), blank, blank, bounds)
    if not coarse(y):
        return plain
    spacing = float(np.median(np.diff(np.unique(y))))
    marked = NumberHead(
        _shares(np.rint(values / spacing) * spacing, y, weight), blank, blank, bounds, spacing
    )
    gain = np.abs(plain(raw)[0] - y) - np.abs(marked(raw)[0] - y)
    error = standard_error(gain, weight, np.arange(len(y)))
    return marked if np.average(gain, weights=weight) > CLEAR_GAIN * error else plain


def _steps(raw: Floats, level: Ints, weight: Floats, prior: _Prior) -> tuple[Floats, Floats]:
    """The step from safe to hazard has its own fit. The later ones have few samples, and share one."""
    members, _, k = raw.shape
    known = np.flatnonzero(raw.any(axis=(0, 1)) | (np.bincount(level, minlength=k) > 0))
    slopes, biases = np.zeros((k - 1, members)), np.where(np.arange(k) < known[-1], CERTAIN, -CERTAIN)
    reached = raw[:, :, ::-1].cumsum(axis=2)[:, :, ::-1]
    sides = np.stack([raw[:, :, :-1], reached[:, :, 1:]], axis=3)
    logs = np.log(sides + FLOOR * reached[:, :, :-1, None] + TINY)
    first = np.arange(1)
    later = np.setdiff1d(known[:-1], first)
    for steps, bias_prior in ((first, HAZARD_BIAS_PRIOR), (later, LEVEL_BIAS_PRIOR)):
        rows, which = np.nonzero(level[:, None] >= steps)
        beyond = (level[rows] > steps[which]).astype(np.int64)
        if len(steps):
            slopes[steps], bias = _temper(
                logs[:, rows, steps[which]], beyond, weight[rows], prior, bias_prior
            )
            biases[steps] = bias[1] - bias[0]
    return slopes, biases


def _temper(
    logs: Floats, level: Ints, weight: Floats, prior: _Prior, bias_prior: float
) -> tuple[Floats, Floats]:
    """Slopes ≥ 0 and biases of softmax(Σ slope · logs + bias), drawn toward an average of the members."""
    members, n, k = logs.shape
    logs = logs - logs.mean(axis=2, keepdims=True)
    # Platt's soft labels, so that a few well-separated samples do not give probabilities of 0 and 1.
    doubt = (DOUBT / (np.bincount(level, minlength=k) + 1))[level, None]
    # As [level, row], since numpy sums quickly only along a long axis.
    truth = ((np.eye(k)[level] * (1 - doubt) + doubt / k).T * weight).copy()
    flat, scale = logs.transpose(0, 2, 1).reshape(members, k * n), weight.sum() + 1

    def loss(point: Floats) -> tuple[float, Floats]:
        slopes, bias = point[:members], point[members:]
        fitted = (slopes @ flat).reshape(k, n) + bias[:, None]
        fitted -= fitted.max(axis=0)
        fitted -= np.log(np.exp(fitted).sum(axis=0))
        excess = np.exp(fitted) * weight - truth
        total = slopes.sum()
        uneven = slopes / total - prior.shares
        value = -np.vdot(fitted, truth) + 0.5 * (
            (np.log(total) / prior.slope) ** 2
            + uneven @ uneven / prior.share**2
            + bias @ bias / bias_prior**2
        )
        pull = (np.log(total) / prior.slope**2 + (uneven - uneven @ slopes / total) / prior.share**2) / total
        gradient = np.concatenate([flat @ excess.ravel() + pull, excess.sum(axis=1) + bias / bias_prior**2])
        return value / scale, gradient / scale

    start = np.r_[prior.shares, np.zeros(k)]
    bounds = [(1e-4, None)] * members + [(None, None)] * k
    point = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    return point[:members], point[members:]


def _shares(values: Floats, y: Floats, weight: Floats) -> Floats:
    """Weights ≥ 0 that sum to 1 and give the least absolute error, drawn toward equal shares."""
    members = len(values)
    even = np.full(members, 1 / members)
    errors = values - y
    typical = np.average(np.abs(errors), axis=1, weights=weight).min()
    if members == 1 or typical == 0:
        return np.asarray(np.eye(members)[np.abs(errors).sum(axis=1).argmin()])
    errors, scale = errors / typical, weight.sum() + 1
    # One sample far from the rest, as a misplaced decimal point makes, must not decide the blend.
    errors /= (np.abs(errors).max(axis=0) / WILD_ERROR).clip(min=1)

    def loss(amounts: Floats) -> tuple[float, Floats]:
        shares = amounts / amounts.sum()
        error = shares @ errors
        size, uneven = np.hypot(error, 0.05), shares - even  # a rounded |error|, which has a gradient
        gradient = errors @ (weight * error / size) + uneven / NUMBER_SHARE_PRIOR**2
        value = weight @ size + 0.5 * uneven @ uneven / NUMBER_SHARE_PRIOR**2
        return value / scale, (gradient - gradient @ shares) / amounts.sum() / scale

    amounts = minimize(loss, even, jac=True, method="L-BFGS-B", bounds=[(1e-6, 1)] * members).x
    return np.asarray(amounts / amounts.sum())
