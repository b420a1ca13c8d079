"""An SVR's kernel width, C and tube, chosen from the data."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from app.methods.arrays import Floats

# γ times the mean squared distance between rows: from nearly linear to local.
WIDTHS = (0.01, 0.05, 0.2, 0.6, 1.5, 4.0)
RIDGES = np.logspace(-5, 1.5, 14)
MAX_C = 1000.0
# The tube's half width, as a share of the typical error.
TUBE = 0.25


def svr_settings(X: Floats, y: Floats, weight: Floats) -> dict[str, float]:
    """Searches with the least-squares SVM, whose leave-one-out errors have a closed form.

    Its penalty on an error r has the slope r / λ and an SVR's has the slope C, so C = typical error / λ.
    """
    squared = squareform(pdist(X, "sqeuclidean"))
    if not squared.any():
        return {"gamma": 1.0, "C": 1.0, "epsilon": 0.0}
    trials = []
    for gamma in np.array(WIDTHS) / squared.mean():
        values, vectors = np.linalg.eigh(np.exp(-gamma * squared))
        inverse = 1 / (values[:, None].clip(min=0) + RIDGES)
        of_y, of_ones = (vectors @ (inverse * (vectors.T @ v)[:, None]) for v in (y, np.ones(len(y))))
        total = of_ones.sum(axis=0)
        dual = of_y - of_ones * of_y.sum(axis=0) / total
        errors = np.average(
            np.abs(dual / (vectors**2 @ inverse - of_ones**2 / total)), axis=0, weights=weight
        )
        trials.append((float(errors.min()), float(gamma), float(RIDGES[errors.argmin()])))
    error, gamma, ridge = min(trials)
    return {"gamma": gamma, "C": float(np.clip(error / ridge, 1e-3, MAX_C)), "epsilon": error * TUBE}
