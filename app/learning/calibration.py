"""Fits a head to held-out raw outputs. With several members, this also decides how they are blended."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from app.learning.heads import FLOOR, Head, LevelHead, NumberHead
from app.learning.measures import effective_count
from app.methods.arrays import Floats, Ints
from app.terms.definition import Target

# Standard deviations of the priors that keep a small table from being fitted too closely.
SLOPE_PRIOR = 0.75
SHARE_PRIOR = 0.15
HAZARD_BIAS_PRIOR = 2.0
LEVEL_BIAS_PRIOR = 0.3
DOUBT = 0.25


def fit_head(target: Target, raw: Floats, y: Floats, weight: Floats) -> Head:
    """Fit a head to `raw`, of shape [member, row, level]. Its threshold or interval is set later."""
    weight = weight / weight.sum() * effective_count(weight)
    if not target.levels:
        return NumberHead(_shares(raw[:, :, 0], y, weight), np.zeros(1), np.zeros(1), target.bounds)
    first, level = int(target.safe is not None), y.astype(np.int64)
    slopes, biases = np.zeros((2, len(raw))), np.zeros(raw.shape[2])
    mass = raw[:, :, first:].sum(axis=2)
    if first:
        sides = np.log(np.stack([raw[:, :, 0], mass], axis=2) + FLOOR)
        slopes[0], bias = _temper(sides, level.clip(max=1), weight, HAZARD_BIAS_PRIOR)
        biases[0] = bias[1] - bias[0]
    if raw.shape[2] - first > 1:
        rows = level >= first
        within = np.log((raw[:, rows, first:] + 1e-12) / (mass[:, rows, None] + 1e-12) + FLOOR)
        prior = HAZARD_BIAS_PRIOR if raw.shape[2] == 2 else LEVEL_BIAS_PRIOR
        slopes[1], biases[first:] = _temper(within, level[rows] - first, weight[rows], prior)
    return LevelHead(slopes, biases, 0.25 / (len(y) + 1), bool(first))


def _temper(logs: Floats, level: Ints, weight: Floats, bias_prior: float) -> tuple[Floats, Floats]:
    """Slopes ≥ 0 and biases of softmax(Σ slope · logs + bias), drawn toward the members' plain average."""
    members, n, k = logs.shape
    logs = logs - logs.mean(axis=2, keepdims=True)
    # Platt's soft labels, so that a few well-separated samples do not give probabilities of 0 and 1.
    doubt = (DOUBT / (np.bincount(level, minlength=k) + 1))[level, None]
    truth = np.eye(k)[level] * (1 - doubt) + doubt / k
    flat, scale = logs.reshape(members, n * k), weight.sum() + 1

    def loss(point: Floats) -> tuple[float, Floats]:
        slopes, bias = point[:members], point[members:]
        fitted = log_softmax((slopes @ flat).reshape(n, k) + bias, axis=1)
        excess = (np.exp(fitted) - truth) * weight[:, None]
        total = slopes.sum()
        uneven = slopes / total - 1 / members
        value = -weight @ (fitted * truth).sum(axis=1) + 0.5 * (
            (np.log(total) / SLOPE_PRIOR) ** 2
            + uneven @ uneven / SHARE_PRIOR**2
            + bias @ bias / bias_prior**2
        )
        pull = (np.log(total) / SLOPE_PRIOR**2 + (uneven - uneven @ slopes / total) / SHARE_PRIOR**2) / total
        gradient: Floats = np.r_[flat @ excess.ravel() + pull, excess.sum(axis=0) + bias / bias_prior**2]
        return value / scale, gradient / scale

    start = np.r_[np.full(members, 1 / members), np.zeros(k)]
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

    def loss(amounts: Floats) -> tuple[float, Floats]:
        shares = amounts / amounts.sum()
        error = shares @ errors
        size, uneven = np.hypot(error, 0.05), shares - even  # a rounded |error|, which has a gradient
        gradient = errors @ (weight * error / size) + uneven / SHARE_PRIOR**2
        value = weight @ size + 0.5 * uneven @ uneven / SHARE_PRIOR**2
        return value / scale, (gradient - gradient @ shares) / amounts.sum() / scale

    amounts = minimize(loss, even, jac=True, method="L-BFGS-B", bounds=[(1e-6, 1)] * members).x
    return np.asarray(amounts / amounts.sum())
