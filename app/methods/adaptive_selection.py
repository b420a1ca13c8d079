"""Adaptive feature selection for water inrush: a genetic search around one of five classifiers."""

import numpy as np
from scipy.special import rel_entr

from app.methods.arrays import Bools, Floats, Ints
from app.methods.base import PaperClassifier, Report, Seed, balanced, thin_out, varying, z_scores
from app.methods.compiled import Affine, Chain, Program
from app.methods.genetic import Search, evolve
from app.methods.subset_score import SubsetScore, fit_classifier

# How many subsets a search tries by default for two classes. It may be asked for ten times as many.
EVALUATIONS = {"logistic": 400, "svm": 200, "mlp": 80, "forest": 60, "boosting": 60}
# Formula 4's k1 ≫ k2 ≫ k3, for the score, the mean information and the share of features used.
K1, K2, K3 = 1.0, 0.01, 0.001
MAX_GENES = 64
FINAL_ROWS = 10_000


def mutual_information(column: Floats, y: Ints, weight: Floats) -> float:
    """Formula 1. A column with many values is first cut at up to ten quantiles."""
    edges, bins = np.unique(column), int(np.clip(np.sqrt(len(y) / 2), 2, 10))
    if len(edges) > bins:
        edges = np.quantile(column, np.arange(1, bins) / bins, method="lower")
    joint = np.zeros((len(edges) + 1, y.max() + 1))
    np.add.at(joint, (np.searchsorted(edges, column), y), weight / weight.sum())
    return max(0.0, float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()))


def fitness(score: float, information: Floats, chosen: Bools) -> float:
    """Formula 4, with its last term subtracted: as printed, it rewards more features."""
    return float(K1 * score + K2 * information[chosen].mean() - K3 * chosen.mean())


class AdaptiveSelection(PaperClassifier):
    """Searches for the features on which `estimator` has the best balanced accuracy, then fits it to them.

    `estimator` is "logistic", "svm" (linear), "forest", "boosting" or "mlp". The search stops when the best
    fitness has stalled for `patience` generations, or at `generations` or `max_evaluations`.
    """

    def __init__(
        self,
        estimator: str = "logistic",
        population: int = 20,
        generations: int = 30,
        patience: int = 8,
        max_evaluations: int | None = None,
        max_samples: int = 1500,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.population = population
        self.generations = generations
        self.patience = patience
        self.max_evaluations = max_evaluations
        self.max_samples = max_samples
        self.random_state = random_state

    def check_params(self) -> None:
        self._check_choice("estimator", EVALUATIONS)
        self._check_number("population", 2, 200, whole=True)
        self._check_number("generations", 1, 500, whole=True)
        self._check_number("patience", 1, 500, whole=True)
        self._check_number("max_evaluations", 1, 10 * EVALUATIONS[self.estimator], whole=True, optional=True)
        self._check_number("max_samples", 100, 5000, whole=True)
        self._check_seed()

    def _search(self, Z: Floats, y: Ints, weight: Floats, information: Floats, seed: int) -> Search:
        rng = np.random.default_rng(seed)
        rows, weight = thin_out(y, weight, self.max_samples, rng)
        if (np.bincount(y) > 1).sum() < 2:  # nothing can be held out, so every feature stays
            self.score_ = None
            return Search(np.ones(Z.shape[1], bool), [], [], 0)
        score = SubsetScore(self.estimator, Z[rows], y[rows], weight, seed)
        usual = EVALUATIONS[self.estimator] * 2 // len(self.classes_) or 1  # each class adds to their cost
        search = evolve(
            lambda chosen: fitness(score(chosen), information, chosen),
            information.clip(0.1, 0.9),
            population=self.population,
            generations=self.generations,
            patience=self.patience,
            max_evaluations=min(self.max_evaluations or usual, 10 * usual),
            rng=rng,
        )
        self.score_ = score(search.best)
        return search

    def _fit(self, X: Floats, y: Ints, weight: Floats) -> Program:
        seed, scale = self._seed(), z_scores(X, weight)
        Z = scale(X)
        varies = varying(Z)
        shares = balanced(y, weight)
        information = np.array([mutual_information(column, y, shares) for column in Z.T]) * varies
        self.information_ = information / (information.max() or 1.0)
        ranked = np.argsort(-self.information_, kind="stable")
        genes = np.sort(ranked[varies[ranked]][:MAX_GENES])
        self.search_ = self._search(Z[:, genes], y, weight, self.information_[genes], seed)
        self.support_ = np.isin(np.arange(X.shape[1]), genes[self.search_.best])
        rows, weight = thin_out(y, weight, FINAL_ROWS, np.random.default_rng(seed))
        classifier = fit_classifier(self.estimator, Z[rows][:, self.support_], y[rows], weight, seed)
        return Chain(
            scale, Affine(np.equal.outer(np.arange(X.shape[1]), genes[self.search_.best])), classifier
        )

    def _report(self, names: list[str]) -> Report:
        return {
            "estimator": self.estimator,
            "selected": [name for name, chosen in zip(names, self.support_, strict=True) if chosen],
            "information": dict(zip(names, self.information_.tolist(), strict=True)),
            "best_fitness": self.search_.best_fitness,
            "mean_fitness": self.search_.mean_fitness,
            "evaluations": self.search_.evaluations,
            "search_score": self.score_,
        }
