"""The enhanced CART for gas emission: a regression tree with a support vector machine in each leaf."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeCV
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score
from sklearn.svm import SVR

from app.methods.arrays import Floats, Ints
from app.methods.base import FARTHEST, PaperEstimator, Report, Seed, deal_folds
from app.methods.compiled import Affine, Chain, Program, Scale, Sum, Switch
from app.methods.compiler import compile_estimator
from app.methods.regression_tree import Node, grow, router, rule
from app.methods.svr_settings import svr_settings

TUNING_ROWS = 300
SOLVER_STEPS_A_ROW = 50
# A node's settings are chosen on its own rows, so its error counts (n + v) / (n − v) times, as in M5.
FITTED_SETTINGS = 2
CHECKED = {"assume_finite": True, "skip_parameter_validation": True}
"""`fit` has checked both, and a small node is fitted in less time than checking again takes."""


@dataclass
class _Model:
    program: Program
    settings: dict[str, float]
    held_out: Floats
    """An estimate for each of the node's rows, by a model that did not see it."""


class _Nodes:
    """The nodes' models, on scaled features and a scaled target."""

    def __init__(self, X: Floats, y: Floats, weight: Floats, options: "ModelTree", seed: int) -> None:
        self.X, self.y, self.weight, self.options = X, y, weight, options
        rng = np.random.default_rng(seed)
        self.turn = rng.permutation(len(y))
        self.fold = deal_folds(y, 5 if len(y) <= 500 else 3, rng)
        self.models: dict[Node, _Model] = {}

    def _some(self, rows: Ints, limit: int) -> tuple[Floats, Floats, Floats]:
        rows = rows[np.argsort(self.turn[rows])[:limit]]
        return self.X[rows], self.y[rows], self.weight[rows]

    def _settings(self, rows: Ints) -> dict[str, float]:
        if self.options.leaf == "linear":
            return {}
        chosen = svr_settings(*self._some(rows, TUNING_ROWS))
        return chosen | {name: float(v) for name in chosen if (v := getattr(self.options, name)) is not None}

    def _regress(self, rows: Ints, settings: dict[str, float]) -> Program:
        X, y, weight = self._some(rows, self.options.max_samples)
        if len(y) == 1:
            return Affine(np.zeros((X.shape[1], 1)), y)
        if not settings:
            return compile_estimator(RidgeCV(np.logspace(-4, 2, 7)).fit(X, y, weight))
        # Past the bound on its steps, the solver is only polishing a usable fit.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), config_context(**CHECKED):
            return compile_estimator(SVR(**settings, max_iter=SOLVER_STEPS_A_ROW * len(y)).fit(X, y, weight))

    def _rmse(self, rows: Ints, predicted: Floats) -> float:
        return float(np.sqrt(np.average((predicted - self.y[rows]) ** 2, weights=self.weight[rows])))

    def _model(self, rows: Ints) -> _Model:
        settings, limit = self._settings(rows), self.options.max_samples
        program, fold = self._regress(rows, settings), self.fold[rows]
        held_out, parts = np.empty(len(rows)), np.unique(fold)
        if len(rows) >= 2 * limit:  # the rows that the model had no room for are held out already
            spare = self.turn[rows] > np.sort(self.turn[rows])[limit - 1]
            held_out[spare] = program(self.X[rows[spare]])[:, 0]
            fold, parts = spare.astype(np.intp), np.zeros(1, np.intp)
        for part in parts:
            seen = rows[fold != part] if (fold != part).any() else np.flatnonzero(self.fold != part)
            held_out[fold == part] = self._regress(seen, settings)(self.X[rows[fold == part]])[:, 0]
        return _Model(program, settings, held_out)

    def fit_and_prune(self, node: Node) -> float:
        """Formula 5 on held-out error, from the leaves up. Returns the RMSE of what is left."""
        model = self.models[node] = self._model(node.rows)
        size = len(node.rows)
        own = (
            self._rmse(node.rows, model.held_out) * (size + FITTED_SETTINGS) / max(size - FITTED_SETTINGS, 1)
        )
        if node.children:
            sizes = [self.weight[child.rows].sum() for child in node.children]
            errors = np.array([self.fit_and_prune(child) for child in node.children])
            if own > np.average(errors, weights=sizes):
                return float(np.sqrt(np.average(errors**2, weights=sizes)))
            node.children = []
        return own

    def smooth(self, path: list[Node]) -> _Model:
        """Formula 6 from a leaf up to the root, unless that raises the leaf's held-out RMSE too far."""
        leaf, k = self.models[path[-1]], self.options.smoothing
        shares = [1.0]
        for child in path[:0:-1]:
            parent = k / (len(child.rows) + k)
            shares = [parent, *(share * (1 - parent) for share in shares)]
        rows = path[-1].rows
        held_out = np.dot(shares, [self.models[n].held_out[np.searchsorted(n.rows, rows)] for n in path])
        limit = (1 + self.options.smoothing_tolerance) * self._rmse(rows, leaf.held_out)
        if shares[-1] == 1 or self._rmse(rows, held_out) > limit:
            return leaf
        return _Model(Sum([self.models[node].program for node in path], shares), leaf.settings, held_out)


class ModelTree(RegressorMixin, PaperEstimator):
    """Splits by standard deviation reduction, fits a model at each node, prunes, and smooths.

    `leaf` is "svr" (RBF) or "linear" (the M5' baseline). Each node chooses its own `gamma`, `C` and
    `epsilon` unless they are given; they apply to features and a target scaled to [0, 1].
    """

    def __init__(
        self,
        leaf: str = "svr",
        min_samples_split: int = 35,
        min_samples_leaf: int = 10,
        min_deviation: float = 0.5,
        max_leaves: int = 32,
        smoothing: float = 15.0,
        smoothing_tolerance: float = 0.05,
        gamma: float | None = None,
        C: float | None = None,
        epsilon: float | None = None,
        max_samples: int = 1000,
        random_state: Seed = None,
    ) -> None:
        self.leaf = leaf
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_deviation = min_deviation
        self.max_leaves = max_leaves
        self.smoothing = smoothing
        self.smoothing_tolerance = smoothing_tolerance
        self.gamma = gamma
        self.C = C
        self.epsilon = epsilon
        self.max_samples = max_samples
        self.random_state = random_state

    def check_params(self) -> None:
        self._check_choice("leaf", ["svr", "linear"])
        self._check_number("min_samples_split", 2, 1_000_000, whole=True)
        self._check_number("min_samples_leaf", 1, 1_000_000, whole=True)
        self._check_number("min_deviation", 0, 1)
        self._check_number("max_leaves", 1, 128, whole=True)
        self._check_number("smoothing", 0, 1_000_000)
        self._check_number("smoothing_tolerance", 0, 1000)
        self._check_number("gamma", 1e-6, 10_000, optional=True)
        self._check_number("C", 1e-6, 10_000, optional=True)
        self._check_number("epsilon", 0, 1, optional=True)
        self._check_number("max_samples", 10, 3000, whole=True)
        self._check_seed()

    def _fit(self, X: Floats, y: Floats, weight: Floats) -> Program:
        if len(y) < 2:
            raise ValueError("there is only one sample, and at least two are needed to learn from")
        weight = weight / weight.mean()
        scale = Scale(X.min(axis=0), np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), np.inf), FARTHEST)
        low, span = y.min(), np.ptp(y)
        scaled = (y - low) / (span or 1.0)
        self.tree_ = grow(
            X,
            scaled,
            weight,
            min_split=self.min_samples_split,
            min_leaf=self.min_samples_leaf,
            min_deviation=self.min_deviation,
            max_leaves=self.max_leaves,
        )
        nodes = _Nodes(scale(X), scaled, weight, self, self._seed())
        nodes.fit_and_prune(self.tree_)
        branches, self.leaves_, held_out = [], [], np.empty(len(y))
        for path in self.tree_.paths():
            model, rows = nodes.smooth(path), path[-1].rows
            held_out[rows] = low + span * model.held_out
            branches.append(Chain(scale, model.program, Affine([[span]], low)))
            self.leaves_.append(
                {
                    "samples": len(rows),
                    "mean": float(np.average(y[rows], weights=weight[rows])),
                    "mae": float(np.average(np.abs(held_out[rows] - y[rows]), weights=weight[rows])),
                    "smoothed": model is not nodes.models[path[-1]],
                    "settings": model.settings,
                }
            )
        self.errors_ = {
            "mae": float(mean_absolute_error(y, held_out, sample_weight=weight)),
            "mse": float(mean_squared_error(y, held_out, sample_weight=weight)),
            "r2": float(r2_score(y, held_out, sample_weight=weight)),
        }
        return branches[0] if len(branches) == 1 else Switch(router(self.tree_, X.shape[1]), branches)

    def predict(self, X: ArrayLike) -> Floats:
        return self._run(X)[:, 0]

    def _report(self, names: list[str]) -> Report:
        paths = list(self.tree_.paths())
        numbers = {path[-1]: number for number, path in enumerate(paths)}

        def drawn(node: Node) -> Report:
            if not node.children:
                return {"samples": len(node.rows), "rule": numbers[node]}
            below, above = map(drawn, node.children)
            split = {"feature": names[node.feature], "threshold": node.threshold}
            return {"samples": len(node.rows), **split, "below": below, "above": above}

        rules = [{**rule(path, names), **leaf} for path, leaf in zip(paths, self.leaves_, strict=True)]
        return {"leaf": self.leaf, "tree": drawn(self.tree_), "rules": rules, **self.errors_}
