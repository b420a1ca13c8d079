"""A random forest of scikit-learn's trees, without the per-tree overhead that dominates on small tables."""

from collections.abc import Iterator

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from app.methods.arrays import Floats, Ints
from app.methods.compiler import compile_trees


class BaggedTrees:
    """Unpruned trees on bootstrap samples of at most `max_samples` rows, drawn by weight.

    They regress one-hot classes, for which squared error is the Gini index and a leaf holds class shares.
    """

    def __init__(
        self,
        X: Floats,
        y: Ints,
        weight: Floats,
        *,
        trees: int,
        max_features: int,
        max_samples: int,
        seed: int,
    ) -> None:
        self.X, self.y, self.weight, self.seed = X.astype(np.float32, order="C"), y, weight, seed
        self.draws = int(min(max_samples, max(len(y), weight.sum())))
        one_hot, chance = np.eye(y.max() + 1)[y], np.random.RandomState(seed)
        with config_context(skip_parameter_validation=True):
            self.trees = [
                DecisionTreeRegressor(max_features=min(max_features, X.shape[1]), random_state=chance).fit(
                    self.X[rows], one_hot[rows], copies, check_input=False
                )
                for rows, copies in self._bags(trees)
            ]
        self.program = compile_trees(self.trees)

    def _bags(self, count: int) -> Iterator[tuple[Ints, Floats]]:
        rng, shares = np.random.default_rng(self.seed), self.weight / self.weight.sum()
        for _ in range(count):
            copies = rng.multinomial(self.draws, shares)
            rows = np.flatnonzero(copies)
            yield rows, copies[rows].astype(np.float64)

    def _votes(self) -> Iterator[Floats]:
        """After each tree, each row's votes from the trees that have not seen it."""
        votes = np.zeros((len(self.y), self.y.max() + 1))
        for tree, (rows, _) in zip(self.trees, self._bags(len(self.trees)), strict=True):
            unseen = np.ones(len(self.y))
            unseen[rows] = 0
            votes += tree.tree_.predict(self.X)[:, :, 0] * unseen[:, None]
            yield votes

    def out_of_bag_error(self) -> list[float | None]:
        """After each tree, the weighted error on the rows that some tree so far has not seen."""
        curve: list[float | None] = []
        for votes in self._votes():
            judged, wrong = self.weight * votes.any(axis=1), votes.argmax(axis=1) != self.y
            curve.append(float(np.average(wrong, weights=judged)) if judged.any() else None)
        return curve

    def out_of_bag_losses(self) -> Floats:
        """Each row's log loss, which is steadier than right or wrong."""
        *_, votes = self._votes()
        shares = votes / votes.sum(axis=1, keepdims=True).clip(min=1)
        # Few trees vote on a row, so a share of 0 is less than certain.
        return np.asarray(-np.log(shares[np.arange(len(shares)), self.y] + 0.02))
