"""Linear models and a Gaussian process that compete with the papers' methods."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

from app.learning.fit_data import FitData
from app.learning.measures import losses
from app.learning.predictor import Member
from app.learning.roster import LinearParams, ProcessParams
from app.methods.arrays import Floats
from app.methods.base import z_scores
from app.methods.compiled import Chain
from app.methods.compiler import compile_estimator

LOGISTIC_PENALTIES = (1.0, 10.0, 100.0)
RIDGE_PENALTIES = np.logspace(-2, 3, 11)
# Mean absolute error over root mean square error, which is 0.8 for normal errors.
HEAVY_TAILS = 0.65
TUNING_ROWS = 200
MOST_LENGTH_SCALES = 24


def linear(params: LinearParams, rows: FitData) -> Member:
    return _ridge(params.alpha, rows) if rows.numeric else _logistic(params.alpha, rows)


def heavy_tailed(errors: Floats) -> bool:
    return bool(np.abs(errors).mean() < HEAVY_TAILS * np.sqrt(np.mean(errors**2)))


def _logistic(alpha: float | None, rows: FitData) -> Member:
    def fit(penalty: float, part: FitData) -> Member:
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


def _ridge(alpha: float | None, rows: FitData) -> Member:
    """On the plain or the tamed columns, whichever has the lower leave-one-out error."""
    weight, fits = rows.weight / rows.weight.mean(), []
    for tamed, X in enumerate((rows.plain, rows.tamed)):
        scale = z_scores(X, weight)
        model = RidgeCV([alpha] if alpha else RIDGE_PENALTIES).fit(scale(X), rows.y, weight)
        fits.append((model.best_score_, bool(tamed), scale, scale(X), model))
    _, tamed, scale, Z, model = max(fits, key=lambda fit: fit[0])
    error = np.abs(rows.y - model.predict(Z))
    if heavy_tailed(error):  # a few outliers must not tilt the line
        penalty, noise, least = model.alpha_, np.mean(error**2), error.mean() / 100
        for _ in range(15):  # least absolute error, by reweighting
            error = np.maximum(error, least)
            typical = np.median(error)
            # The outliers inflated the noise that the penalty was chosen for, so scale it down.
            model = Ridge(alpha or penalty * typical**2 / noise).fit(Z, rows.y, weight * typical / error)
            error = np.abs(rows.y - model.predict(Z))
    return Member(Chain(scale, compile_estimator(model)), tamed)


def gaussian_process(params: ProcessParams, rows: FitData) -> Member:
    """The kernel is tuned on a small subset, because each step takes time cubic in the number of rows."""
    width = rows.tamed.shape[1]
    length = np.full(width if width <= MOST_LENGTH_SCALES else 1, 2 * np.sqrt(width))
    start = ConstantKernel(2.0) * Matern(length, nu=2.5) + WhiteKernel(0.1)

    def most_probable(
        misfit: Callable[[Floats], tuple[float, Floats]], theta: Floats, bounds: Floats
    ) -> tuple[Floats, float]:
        def objective(point: Floats) -> tuple[float, Floats]:
            value, gradient = misfit(point)
            pull = (point - theta) / 1.5**2  # a log-normal prior, without which a small table is overfitted
            return value + float(pull @ (point - theta)) / 2, gradient + pull

        best = minimize(
            objective, theta, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 25, "ftol": 1e-4}
        )
        return best.x, best.fun

    few, part = rows.at_most(min(TUNING_ROWS, params.max_rows)), rows.at_most(params.max_rows)
    tuned = GaussianProcessRegressor(start, optimizer=most_probable, normalize_y=True).fit(few.tamed, few.y)
    process = GaussianProcessRegressor(tuned.kernel_, optimizer=None, normalize_y=True)
    return Member(compile_estimator(process.fit(part.tamed, part.y)), tamed=True)
