"""Wen, Zhang and Shao: a random forest on common factors for outburst intensity."""

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.base import PaperClassifier, Report, Seed
from app.methods.compiled import Affine, Chain, Program, Scale
from app.methods.factors import SIGNIFICANCE, Factoring, factor, largest_group, spearman
from app.methods.forest import BaggedTrees

# The small forests whose out-of-bag error chooses the number of factors.
TRIAL_TREES, MOST_TRIAL_TREES = 40, 120
TRIAL_SAMPLES = 500
TRIAL_VOTES = 6000
"""Rows times trees. Few rows need more trees for a steady error."""


def _robust_scale(X: Floats) -> Scale:
    """Trees compare in float32, so the bulk of each column is brought near 1, wherever its outliers lie."""
    middle = np.median(X, axis=0)
    spreads = [np.median(gaps[gaps > 0]) if gaps.any() else 1.0 for gaps in np.abs(X - middle).T]
    return Scale(middle, spreads, limit=1e18)


class FactorForest(PaperClassifier):
    """The largest group of correlated features is replaced by its factors, and a random forest follows.

    Two features are linked when Spearman's ρ is significant and at least `min_correlation` in size.
    Columns with two values (flags and one-hot categories) are never factored.
    """

    def __init__(
        self,
        n_estimators: int = 500,
        max_features: int = 4,
        max_samples: int = 4000,
        min_correlation: float = 0.5,
        min_kmo: float = 0.6,
        min_variance: float = 0.85,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_samples = max_samples
        self.min_correlation = min_correlation
        self.min_kmo = min_kmo
        self.min_variance = min_variance
        self.random_state = random_state

    def check_params(self) -> None:
        self._check_number("n_estimators", 1, 2000, whole=True)
        self._check_number("max_features", 1, 200, whole=True)
        self._check_number("max_samples", 10, 10_000, whole=True)
        for name in ("min_correlation", "min_kmo", "min_variance"):
            self._check_number(name, 0, 1)
        self._check_seed()

    def _fit(self, X: Floats, y: Ints, weight: Floats) -> Program:
        inputs: Program = _robust_scale(X)
        Z = inputs(X)
        self.measured_ = np.flatnonzero(((Z.min(axis=0) < Z) & (Z.max(axis=0) > Z)).any(axis=0))
        self.spearman_, self.p_values_ = spearman(Z[:, self.measured_])
        linked = (self.p_values_ < SIGNIFICANCE) & (np.abs(self.spearman_) >= self.min_correlation)
        self.group_ = (
            self.measured_[largest_group(linked)] if np.triu(linked, 1).any() else self.measured_[:0]
        )
        seed = self._seed()
        self.factoring_ = self._best_factoring(Z, y, weight, seed)
        inputs = Chain(inputs, *self._scores(Z, self.factoring_))
        self.forest_ = self._forest(inputs(X), y, weight, self.n_estimators, self.max_samples, seed)
        return Chain(inputs, self.forest_.program)

    def _best_factoring(self, Z: Floats, y: Ints, weight: Floats, seed: int) -> Factoring:
        """The paper's number of factors, unless more are better out of bag.

        A factor that explains little of the features' variance can still hold what tells the classes apart.
        """
        group = Z[:, self.group_]
        paper = factor(group, self.min_kmo, self.min_variance)
        if paper.loadings is None:
            return paper

        def error(factoring: Factoring) -> float:
            inputs, draws = Chain(*self._scores(Z, factoring))(Z), min(self.max_samples, TRIAL_SAMPLES)
            trees = np.clip(TRIAL_VOTES // len(y), TRIAL_TREES, MOST_TRIAL_TREES)
            forest = self._forest(inputs, y, weight, int(trees), draws, seed)
            return float(weight @ forest.out_of_bag_losses())

        size, floor = paper.loadings.shape
        counts = sorted({(floor + size + 1) // 2, size})
        rivals = [factor(group, self.min_kmo, self.min_variance, count) for count in counts]
        return min([paper, *rivals], key=error)

    def _scores(self, Z: Floats, factoring: Factoring) -> list[Program]:
        """The step from scaled features to the factors and the remaining features, if there are factors."""
        if factoring.coefficients is None:
            return []
        columns, group = np.eye(Z.shape[1]), self.group_
        scores = columns[:, group] / Z[:, group].std(axis=0, ddof=1) @ factoring.coefficients
        weights = np.hstack([scores, np.delete(columns, group, axis=1)])
        return [Affine(weights, -Z[:, group].mean(axis=0) @ weights[group])]

    def _forest(self, X: Floats, y: Ints, weight: Floats, trees: int, draws: int, seed: int) -> BaggedTrees:
        return BaggedTrees(
            X, y, weight, trees=trees, max_features=self.max_features, max_samples=draws, seed=seed
        )

    def _report(self, names: list[str]) -> Report:
        found, group = self.factoring_, [names[column] for column in self.group_]
        loadings = np.zeros((len(group), 0)) if found.loadings is None else found.loadings
        factors = [f"F{number + 1}" for number in range(loadings.shape[1])]
        return {
            "correlations": {
                "features": [names[column] for column in self.measured_],
                "spearman": self.spearman_.tolist(),
                "p_values": self.p_values_.tolist(),
            },
            "group": group,
            "factored": bool(factors),
            "reason": found.reason,
            "kmo": found.kmo,
            "bartlett": found.bartlett,
            "scree": [] if found.scree is None else found.scree.tolist(),
            "factors": factors,
            "loadings": dict(zip(group, loadings.tolist(), strict=True)) if factors else {},
            "explained_variance": (loadings**2).mean(axis=0).tolist() if factors else [],
            "inputs": factors + [name for name in names if not (factors and name in group)],
            "oob_error": self.forest_.out_of_bag_error(),
        }
