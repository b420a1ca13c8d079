"""The five classifiers of the adaptive selection paper, and a feature subset's cross-validated score."""

import warnings

import numpy as np
from scipy.special import expit
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from app.methods.arrays import Bools, Floats, Ints
from app.methods.base import balanced, deal_folds
from app.methods.compiled import Affine, Chain, Program
from app.methods.compiler import compile_estimator, probabilities
from app.methods.forest import BaggedTrees

FOLDS = 5
# Trees, stages or solver steps: inside the search, and for the final model.
EFFORT = {"forest": (25, 200), "boosting": (20, 100), "mlp": (40, 200)}


def class_weights(y: Ints, weight: Floats) -> Floats:
    """The same total for each class, with a mean of 1."""
    return balanced(y, weight) * len(y)


def logistic_fits(X: Floats, positive: Bools, weights: Floats) -> Floats:
    """`LogisticRegression(C=1)` for each row of `weights` [fits, n] at once, by Newton's method.

    The last column of X is all 1, and its coefficient, the intercept, is not penalised.
    """
    penalty = np.r_[np.ones(X.shape[1] - 1), 1e-10]

    def loss(beta: Floats) -> Floats:
        scores = beta @ X.T * np.where(positive, -1.0, 1.0)
        misfit = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return np.asarray((weights * misfit).sum(axis=1) + beta**2 @ penalty / 2)

    beta = np.zeros((len(weights), X.shape[1]))
    current = loss(beta)
    for _ in range(50):
        chance = expit(beta @ X.T)
        gradient = (weights * (chance - positive)) @ X + penalty * beta
        hessian = (X.T * (weights * chance * (1 - chance))[:, None, :]) @ X + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
        if np.abs(step).max() < 1e-3:
            return np.asarray(beta - step)
        for _ in range(20):  # outliers can make a full step overshoot
            trial = loss(beta - step)
            if not (worse := trial > current * (1 + 1e-9)).any():
                break
            step[worse] /= 2
        beta, current = beta - step, trial
    return beta


def _logistic_scores(X: Floats, y: Ints, weights: Floats) -> Floats:
    """Coefficients [fits, d + 1, scores]: one score for two classes, else one for each against the rest."""
    design = np.asfortranarray(np.column_stack([X, np.ones(len(X))]))
    levels = [1] if y.max() == 1 else range(y.max() + 1)
    return np.stack([logistic_fits(design, y == level, weights) for level in levels], axis=2)


def fit_classifier(
    name: str, X: Floats, y: Ints, weight: Floats, seed: int, *, quick: bool = False
) -> Program:
    """Fitted with the classes weighted alike. A `quick` one is smaller, for use inside the search."""
    weight = class_weights(y, weight)
    if name == "logistic":
        beta = _logistic_scores(X, y, weight[None])[0]
        return probabilities(Affine(beta[:-1], beta[-1]), beta.shape[1])
    # A fit that stops at its limit of steps is judged like any other, by its score.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if name == "svm":
            machine = LinearSVC(dual=False).fit(X, y, weight)
            margins = Affine(machine.coef_.T, machine.intercept_)
            if quick:
                return probabilities(margins, len(machine.coef_))
            return Chain(margins, compile_estimator(LogisticRegression().fit(margins(X), y, weight)))
        effort, features = EFFORT[name][0 if quick else 1], int(np.sqrt(X.shape[1]))
        if name == "forest":
            # Small bags, because repeating the rare class many times would overfit it.
            bag = min(4000, max(int(np.bincount(y).min() * (y.max() + 1)), len(y) // 10, 50))
            return BaggedTrees(
                X, y, weight, trees=effort, max_features=features, max_samples=bag, seed=seed
            ).program
        if name == "boosting":
            model = GradientBoostingClassifier(
                n_estimators=effort, learning_rate=min(0.4, 10 / effort), random_state=seed
            )
        else:
            model = MLPClassifier(10, alpha=1.0, solver="lbfgs", max_iter=effort, random_state=seed)
        return compile_estimator(model.fit(X, y, sample_weight=weight))


class SubsetScore:
    """Balanced accuracy over five stratified folds. A class's only sample is never held out."""

    def __init__(self, name: str, X: Floats, y: Ints, weight: Floats, seed: int) -> None:
        self.name, self.X, self.y, self.weight, self.seed = name, X, y, weight, seed
        self.scored = np.flatnonzero(np.bincount(y)[y] > 1)
        self.fold = np.full(len(y), -1)
        self.fold[self.scored] = deal_folds(y[self.scored], FOLDS, np.random.default_rng(seed))
        self.share = balanced(y[self.scored], weight[self.scored])
        self.fold_weights = np.zeros((self.fold.max() + 1, len(y)))
        for part, row in enumerate(self.fold_weights):
            row[self.fold != part] = class_weights(y[self.fold != part], weight[self.fold != part])

    def __call__(self, chosen: Bools) -> float:
        X, y, fold = self.X[:, chosen], self.y, self.fold
        if self.name == "logistic":
            beta = _logistic_scores(X, y, self.fold_weights)
            scores = (X @ beta[:, :-1] + beta[:, -1:])[fold, np.arange(len(y))]
            predicted = scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)
        else:
            predicted = np.zeros(len(y))
            for part in range(fold.max() + 1):
                seen = fold != part
                program = fit_classifier(
                    self.name, X[seen], y[seen], self.weight[seen], self.seed, quick=True
                )
                predicted[~seen] = program(X[~seen]).argmax(axis=1)
        return float(self.share @ (predicted == y)[self.scored])
