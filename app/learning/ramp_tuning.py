"""Turns and shifts a monotone copy's ramps, so that they bend where the copied method does.

Ramps drawn at random seldom catch how two factors act together.
"""

import numpy as np
from scipy.optimize import minimize

from app.methods.arrays import Floats
from app.methods.compiled import Ramps

TUNED_RAMPS = 24
STEPS = 250
# On the squares of the lines' weights, the ramps' weights and the ramps' slopes, for answers of variance 1.
LINE_PENALTY, RAMP_PENALTY, SLOPE_PENALTY = 1e-6, 1e-4, 1e-5


def tuned(start: Ramps, X: Floats, answers: Floats, weight: Floats, directions: Floats) -> Ramps:
    """The strongest ramps of `start`, fitted more closely. No step takes a slope against its direction."""
    width, level, size = len(directions), answers.mean(), answers.std() or 1.0
    rows, target, weight = np.c_[X, np.ones(len(X))], (answers - level) / size, weight / weight.sum()
    lines, amounts = np.split(start.weights[0] / size, [width])
    slopes = np.r_[start.slopes, start.offsets[None]]  # an offset is the slope of a column of ones
    kept = np.argsort(-np.abs(amounts) * _ramp(rows @ slopes)[0].std(axis=0))[:TUNED_RAMPS]
    # A ramp turned over needs no negative weight, and may then take in a factor that has a direction.
    slopes, amounts, count = (slopes * np.sign(amounts))[:, kept], np.abs(amounts[kept]), len(kept)
    bias = weight @ (target - X @ lines - _ramp(rows @ slopes)[0] @ amounts)
    sides = np.r_[directions, 0]
    signs = np.r_[sides, np.ones(count), np.repeat(sides, count)]
    penalty = np.repeat(
        [LINE_PENALTY, 0, RAMP_PENALTY, SLOPE_PENALTY, 0], [width, 1, count, width * count, count]
    )

    def parts(point: Floats) -> tuple[Floats, Floats, Floats]:
        lines, amounts, slopes = np.split(point, [width + 1, width + 1 + count])
        return lines, amounts, slopes.reshape(width + 1, count)

    def loss(point: Floats) -> tuple[float, Floats]:
        lines, amounts, slopes = parts(point)
        height, steepness = _ramp(rows @ slopes)
        error = rows @ lines + height @ amounts - target
        pull = weight * error
        gradient = np.concatenate(
            [pull @ rows, pull @ height, ((rows.T * pull) @ steepness * amounts).ravel()]
        )
        return float(pull @ error + penalty @ point**2), 2 * (gradient + penalty * point)

    best = minimize(
        loss,
        np.r_[lines, bias, amounts, slopes.ravel()],
        jac=True,
        method="L-BFGS-B",
        bounds=[(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs],
        options={"maxfun": STEPS, "ftol": 1e-7, "gtol": 1e-7},
    )
    lines, amounts, slopes = parts(best.x)
    return Ramps(
        slopes[:-1], slopes[-1], size * np.r_[lines[:-1], amounts][:, None], [level + size * lines[-1]]
    )


def _ramp(t: Floats) -> tuple[Floats, Floats]:
    """The curve of `Ramps`, and its slope."""
    shrink = 1 / np.sqrt(1 + t * t)
    return t * shrink, shrink * shrink * shrink
