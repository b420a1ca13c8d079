"""Feature weights by principal components, shared by the weighted Bayes model and the sample store."""

import numpy as np

from app.methods.arrays import Floats


def pca_weights(X: Floats, delta: float = 0.8, sample_weight: Floats | None = None) -> Floats:
    """θ of the Bayes paper: each feature's share of the absolute loadings on the leading components.

    Components are kept until they explain `delta` of the variance. A constant column gets 0, and the
    weights are uniform where no column varies.
    """
    varies = np.ptp(X if sample_weight is None else X[sample_weight > 0], axis=0) > 0
    if not varies.any():
        return np.full(X.shape[1], 1 / X.shape[1])
    centred = X[:, varies] - np.average(X[:, varies], axis=0, weights=sample_weight)
    centred /= np.abs(centred).max(axis=0)  # keeps the squares of tiny values from vanishing
    covariance = centred.T @ (centred if sample_weight is None else centred * sample_weight[:, None])
    spread = np.sqrt(np.diag(covariance))
    values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    values, vectors = values[::-1].clip(min=0), vectors[:, ::-1]
    kept = int(np.searchsorted(np.cumsum(values) / values.sum(), delta - 1e-12)) + 1
    loadings = np.abs(vectors[:, :kept] * np.sqrt(values[:kept]))
    weights = np.zeros(X.shape[1])
    weights[varies] = (loadings / loadings.sum(axis=0)).sum(axis=1)
    return np.asarray(weights / weights.sum())
