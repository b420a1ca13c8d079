"""Linear models that compete with the papers' methods. Each slope has the sign of its factor's direction."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeCV

from app.learning.fit_data import FitData
from app.learning.measures import losses
from app.learning.predictor import Member
from app.learning.roster import LinearParams
from app.methods.arrays import Floats
from app.methods.base import z_scores
from app.methods.compiled import Affine, Chain, Program, Steps
from app.methods.compiler import compile_estimator

LOGISTIC_PENALTIES = (1.0, 10.0, 100.0)
RIDGE_PENALTIES = np.logspace(-2, 3, 11)
# Mean absolute error over root mean square error, which is 0.8 for normal errors.
HEAVY_TAILS = 0.65
BARRIER = 0.1
NEWTON_STEPS = 200


def linear(params: LinearParams, rows: FitData) -> Member:
    return _ridge(params.alpha, rows) if rows.numeric else _logistic(params.alpha, rows)


def heavy_tailed(errors: Floats) -> bool:
    return bool(np.abs(errors).mean() < HEAVY_TAILS * np.sqrt(np.mean(errors**2)))


def _logistic(alpha: float | None, rows: FitData) -> Member:
    def fit(penalty: float, part: FitData) -> Member:
        if part.ordered:
            return Member(_stepwise_logistic(penalty, part), tamed=True)
        model = LogisticRegression(C=1 / penalty, max_iter=200).fit(part.tamed, part.y, part.weight)
        return Member(compile_estimator(model), tamed=True)

    if alpha is None:
        error, splits = np.zeros(len(LOGISTIC_PENALTIES)), rows.at_most(5000).inner_splits()
        for train, test in splits:
            level = np.searchsorted(np.unique(train.y), test.y).astype(np.float64)
            error += [
                test.weight @ losses(fit(p, train).program(test.tamed), level) for p in LOGISTIC_PENALTIES
            ]
        alpha = LOGISTIC_PENALTIES[error.argmin()]
    return fit(alpha, rows)


def _stepwise_logistic(penalty: float, rows: FitData) -> Program:
    """A logistic regression for each step between ordered levels, with slopes drawn toward each other."""
    level = np.unique(rows.y, return_inverse=True)[1][:, None]
    steps, X = np.arange(level.max()), np.c_[rows.tamed, np.ones(len(level))]
    weight, beyond, scale = rows.weight[:, None] * (level >= steps), level > steps, rows.weight.sum()

    def loss(point: Floats) -> tuple[float, Floats]:
        weights = point.reshape(-1, len(steps))
        slopes, odds = weights[:-1], X @ weights
        pull = penalty * (slopes - slopes.mean(axis=1, keepdims=True) * (1 - 1 / len(steps)))
        value = (weight * (np.logaddexp(0, odds) - beyond * odds)).sum() + (pull * slopes).sum() / 2
        gradient = X.T @ (weight * (expit(odds) - beyond))
        gradient[:-1] += pull
        return value / scale, gradient.ravel() / scale

    sides = {1: (0, None), -1: (None, 0), 0: (None, None)}
    bounds = [sides[int(direction)] for direction in [*rows.directions, 0] for _ in steps]
    best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
    weights = best.x.reshape(-1, len(steps))
    return Chain(Affine(weights[:-1], weights[-1]), Steps(log_odds=True))


def _ridge(alpha: float | None, rows: FitData) -> Member:
    """On the plain or the tamed columns, whichever has the lower leave-one-out error."""
    weight, fits = rows.weight / rows.weight.mean(), []
    for tamed, X in enumerate((rows.plain, rows.tamed)):
        scale = z_scores(X, weight)
        model = RidgeCV([alpha] if alpha else RIDGE_PENALTIES).fit(scale(X), rows.y, weight)
        fits.append((model.best_score_, bool(tamed), scale, scale(X), model))
    _, tamed, scale, Z, model = max(fits, key=lambda fit: fit[0])

    def fit(penalty: float, noise: float, weight: Floats) -> tuple[Program, Floats]:
        slopes, intercept = _directed_ridge(Z, rows.y, weight, penalty, noise, rows.directions)
        return Affine(slopes[:, None], intercept), np.abs(rows.y - Z @ slopes - intercept)

    line, error = fit(model.alpha_, -model.best_score_, weight)
    if heavy_tailed(error):  # a few outliers must not tilt the line
        noise, least = np.mean(error**2), error.mean() / 100
        for _ in range(15):  # least absolute error, by reweighting
            error = np.maximum(error, least)
            typical = np.median(error)
            # The outliers inflated the noise that the penalty was chosen for, so scale it down.
            penalty = alpha or max(model.alpha_ * typical**2 / noise, 1e-6)
            line, error = fit(penalty, typical**2, weight * typical / error)
    return Member(Chain(scale, line), tamed)


def _directed_ridge(
    Z: Floats, y: Floats, weight: Floats, penalty: float, noise: float, directions: Floats
) -> tuple[Floats, float]:
    """Slopes and intercept. `noise` is the variance of the errors.

    Among factors that move together, the best fit often sets one slope to 0, and then more gas forecasts no
    more. A logarithmic barrier keeps each slope off 0, the farther the less the samples say against it.
    """
    middle, level = np.average(Z, axis=0, weights=weight), np.average(y, weights=weight)
    size = float(np.abs(y - level).max()) or 1.0
    centred, barrier = Z - middle, max(BARRIER * noise / size**2, 1e-12) * np.abs(directions)
    stiffness = centred.T @ (centred * weight[:, None]) + penalty * np.eye(len(middle))
    pull, slopes = centred.T @ (weight * (y - level) / size), 0.1 * directions
    for _ in range(NEWTON_STEPS):
        inverse = np.divide(1, slopes, out=np.zeros(len(slopes)), where=directions != 0)
        downhill = pull - stiffness @ slopes + barrier * inverse
        step = np.linalg.solve(stiffness + np.diag(barrier * inverse**2), downhill)
        slopes += step / max(1, 1.1 * (-step * inverse).max())  # no slope may reach 0
        if np.abs(step).max() < 1e-9 and np.abs(step * inverse).max() < 1e-3:
            break
    return slopes * size, float(level - middle @ slopes * size)
