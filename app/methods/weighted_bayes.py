"""Yan, Zhu, Tu, Wu and Wang: outburst prediction at the working face by PCA and weighted Bayes."""

from collections.abc import Sequence

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.base import PaperClassifier, Report, is_number, z_scores
from app.methods.compiled import Chain, Distances, Program, Scale, Softmax
from app.methods.pca import pca_weights

# In z-scores. GaussianNB adds the same to the variances of scaled features.
VARIANCE_FLOOR = 1e-9


class WeightedBayes(PaperClassifier):
    """Gaussian Bayes with the score log prior + Σ θ_i log p(x_i | class).

    `weights` gives θ: "pca" (components up to `delta` of the variance), "uniform" (all 1) or a number
    for each feature. Each class's variance is shrunk toward the pooled one by `shrinkage` pseudo-rows.
    """

    def __init__(
        self, weights: str | Sequence[float] = "pca", delta: float = 0.8, shrinkage: float = 2.0
    ) -> None:
        self.weights = weights
        self.delta = delta
        self.shrinkage = shrinkage

    def check_params(self) -> None:
        if isinstance(self.weights, list | tuple | np.ndarray):
            if not all(is_number(weight, 0, 1000) for weight in self.weights) or not any(self.weights):
                raise ValueError("weights must be numbers from 0 to 1,000, and not all 0")
        else:
            self._check_choice("weights", ["pca", "uniform"])
        self._check_number("delta", 0.01, 1)
        self._check_number("shrinkage", 0, 1_000_000)

    def _theta(self, X: Floats, weight: Floats) -> Floats:
        if isinstance(self.weights, str):
            return pca_weights(X, self.delta, weight) if self.weights == "pca" else np.ones(X.shape[1])
        if len(self.weights) != X.shape[1]:
            raise ValueError(f"weights has {len(self.weights)} numbers, but there are {X.shape[1]} features")
        return np.array(self.weights, dtype=np.float64)

    def _fit(self, X: Floats, y: Ints, weight: Floats) -> Program:
        self.scale_ = z_scores(X, weight)
        Z = self.scale_(X)
        self.weights_ = self._theta(Z, weight) * (np.ptp(Z, axis=0) > 0)
        members = (y == np.arange(len(self.classes_))[:, None]) * weight
        counts = members.sum(axis=1, keepdims=True)
        self.priors_ = (counts[:, 0] + 1) / (counts.sum() + len(counts))
        self.means_ = members @ Z / counts
        squares = members @ (Z - self.means_[y]) ** 2
        pooled = squares.sum(axis=0) / counts.sum()
        self.variances_ = (squares + self.shrinkage * pooled) / (counts + self.shrinkage) + VARIANCE_FLOOR
        constant = np.log(self.priors_) - np.log(self.variances_) @ self.weights_ / 2
        exponents = Distances(self.means_, -self.weights_ / (2 * self.variances_))
        return Chain(self.scale_, exponents, Scale(-constant, 1.0), Softmax())

    def _report(self, names: list[str]) -> Report:
        unit = np.where(np.isfinite(self.scale_.scale), self.scale_.scale, 0.0)
        means, deviations = self.scale_.shift + self.means_ * unit, np.sqrt(self.variances_) * unit
        return {
            "weights": dict(zip(names, self.weights_.tolist(), strict=True)),
            "classes": self.classes_.tolist(),
            "priors": self.priors_.tolist(),
            "means": dict(zip(names, means.T.tolist(), strict=True)),
            "deviations": dict(zip(names, deviations.T.tolist(), strict=True)),
        }
