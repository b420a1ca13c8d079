"""The five papers' experiments on the real tables, held out: `python -m benchmarks.papers [section …]`."""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

from app.methods import AdaptiveSelection, BoundaryEnsemble, FactorForest, ModelTree, WeightedBayes
from app.methods.adaptive_selection import EVALUATIONS, fitness
from app.methods.genetic import evolve
from benchmarks.tables import load

EXPERT_WEIGHTS = [0.16, 0.16, 0.30, 0.19, 0.19]
SMALL_TABLES = ["outburst_risk", "water_inrush_source"]
Measure = Callable[[Any, Any, Any], dict[str, float]]


def folds(y: Any, kind: type = StratifiedKFold) -> Any:
    return LeaveOneOut() if len(y) < 50 else kind(5, shuffle=True, random_state=0)


def levels(model: Any, X: Any, y: Any) -> dict[str, float]:
    chances = cross_val_predict(model, X, y, cv=folds(y), method="predict_proba")
    return {"accuracy": np.mean(chances.argmax(axis=1) == y), "log loss": metrics.log_loss(y, chances)}


def hazards(model: Any, X: Any, y: Any) -> dict[str, float]:
    chance = hasattr(model, "predict_proba")
    scores = cross_val_predict(
        model, X, y, cv=folds(y), method="predict_proba" if chance else "decision_function"
    )
    scores = scores[:, 1] - 0.5 if chance else scores
    recall, false_alarms = np.mean(scores[y == 1] > 0), np.mean(scores[y == 0] > 0)
    return {
        "AUC": metrics.roc_auc_score(y, scores),
        "recall": recall,
        "false alarms": false_alarms,
        "SAUC": (1 + recall - false_alarms) / 2,
        "false alarms at 95% recall": np.mean(
            scores[y == 0] >= np.quantile(scores[y == 1], 0.05, method="lower")
        ),
    }


def numbers(model: Any, X: Any, y: Any) -> dict[str, float]:
    predicted = cross_val_predict(model, X, y, cv=folds(y, KFold))
    return {
        "MAE": metrics.mean_absolute_error(y, predicted),
        "MSE": metrics.mean_squared_error(y, predicted),
        "R²": metrics.r2_score(y, predicted),
    }


def compare(name: str, measure: Measure, models: dict[str, Any]) -> None:
    table = load(name)
    print(f"\n{name} ({len(table.y):,} rows)")
    for label, model in models.items():
        result = "  ".join(f"{k} {v:.3f}" for k, v in measure(model, table.X, table.y).items())
        print(f"  {label:<32}{result}", flush=True)


def scaled(*steps: Any) -> Any:
    return make_pipeline(StandardScaler(), *steps)


def network() -> Any:
    return scaled(MLPClassifier(10, solver="lbfgs", random_state=0))


def bayes() -> None:
    for name in SMALL_TABLES:
        models = {"weighted_bayes": WeightedBayes(), "naive (NBS)": WeightedBayes("uniform")}
        if name == "outburst_risk":
            models["expert weights (EWBS)"] = WeightedBayes(EXPERT_WEIGHTS)
        compare(name, levels, models | {"without shrinkage": WeightedBayes(shrinkage=0)})


def forest() -> None:
    models = {
        "factor_forest": FactorForest(random_state=0),
        "without factors": FactorForest(min_kmo=1, random_state=0),
        "Fisher LDA": LinearDiscriminantAnalysis(),
        "network": network(),
    }
    for name in SMALL_TABLES:
        compare(name, levels, models)
    compare("seismic_bumps", hazards, models)


def tree() -> None:
    models = {
        "model_tree": ModelTree(random_state=0),
        "M5'": ModelTree("linear", random_state=0),
        "SVR, tuned as a leaf is": ModelTree(max_leaves=1, random_state=0),
        "SVR, defaults": TransformedTargetRegressor(
            make_pipeline(MinMaxScaler(), SVR()), transformer=MinMaxScaler()
        ),
    }
    for name in ("gas_emission_qianjiaying", "concrete", "longwall_methane"):
        compare(name, numbers, models)


def ensemble() -> None:
    models = {
        "boundary_ensemble": BoundaryEnsemble(random_state=0),
        "with a hard vote": BoundaryEnsemble(vote="hard", random_state=0),
        "boosting": AdaBoostClassifier(n_estimators=200, random_state=0),
        "random forest": RandomForestClassifier(200, random_state=0),
        "SVM": scaled(SVC()),
        "network": network(),
    }
    compare("seismic_bumps", hazards, models)
    table = load("seismic_bumps")
    [committee] = BoundaryEnsemble(random_state=0).fit(table.X, table.y).committees_.values()
    print(f"  on all rows, the gate in use is {committee.gate!r}")


class StabilitySelection(TransformerMixin, BaseEstimator):
    """Keeps the features that a sparse, randomly reweighted fit uses on most halves of the rows."""

    def fit(self, X: Any, y: Any) -> "StabilitySelection":
        rng, used = np.random.default_rng(0), []
        sparse = LogisticRegression(l1_ratio=1, solver="liblinear", class_weight="balanced", random_state=0)
        for _ in range(30):
            half = rng.permutation(len(y))[: len(y) // 2]
            fitted = OneVsRestClassifier(sparse).fit(X[half] * rng.choice([0.5, 1], X.shape[1]), y[half])
            used.append(np.any([one.coef_[0] != 0 for one in fitted.estimators_], axis=0))
        share = np.mean(used, axis=0)
        self.support_ = share >= min(0.6, share.max())
        return self

    def transform(self, X: Any) -> Any:
        return X[:, self.support_]


def search() -> None:
    logistic = LogisticRegression(class_weight="balanced")
    models = {
        "adaptive_selection": AdaptiveSelection(random_state=0),
        "stability selection": scaled(StabilitySelection(), logistic),
        "recursive elimination": scaled(RFECV(logistic, scoring="balanced_accuracy"), logistic),
        "all features": scaled(logistic),
    }
    compare("water_inrush_source", levels, models)
    others = {
        f"around {name}": AdaptiveSelection(name, random_state=0)
        for name in EVALUATIONS
        if name != "logistic"
    }
    compare("seismic_bumps", hazards, models | others)


def time_ratio(first: Callable[[], object], second: Callable[[], object], passes: int) -> str:
    """The first's CPU time over the second's, in alternating passes."""
    seconds = np.empty((passes, 2))
    for turn, index in np.ndindex(seconds.shape):
        start = time.process_time()
        (first, second)[index]()
        seconds[turn, index] = time.process_time() - start
    ratios, (one, other) = seconds[:, 0] / seconds[:, 1], np.median(seconds, axis=0)
    return (
        f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f}): {one:.2f} s and {other:.2f} s"
    )


def plain_search(X: Any, y: Any, fitted: AdaptiveSelection) -> None:
    """The same search for as many generations, calling `cross_val_score` once for each new subset."""
    Z, logistic = StandardScaler().fit_transform(X), LogisticRegression(class_weight="balanced")

    def judge(chosen: Any) -> float:
        score = cross_val_score(logistic, Z[:, chosen], y, scoring="balanced_accuracy").mean()
        return fitness(score, fitted.information_, chosen)

    generations = len(fitted.search_.best_fitness)
    evolve(
        judge,
        fitted.information_.clip(0.1, 0.9),
        population=fitted.population,
        generations=generations,
        patience=generations,
        max_evaluations=fitted.search_.evaluations,
        rng=np.random.default_rng(0),
    )


def speed() -> None:
    print("\nfit time on generated tables")
    rare = make_classification(1551, 22, n_informative=8, weights=[0.937], random_state=0)
    ours, theirs = BoundaryEnsemble(random_state=0), RandomForestClassifier(200, random_state=0)
    ratio = time_ratio(lambda: ours.fit(*rare), lambda: theirs.fit(*rare), 5)
    print(f"  ensemble / 200-tree forest, 1,551 × 22 (at most 2): {ratio}")
    X, y = make_classification(368, 21, n_informative=6, random_state=0)
    fitted = AdaptiveSelection(random_state=0).fit(X, y)
    ratio = time_ratio(lambda: plain_search(X, y, fitted), lambda: fitted.fit(X, y), 3)
    print(f"  plain search / ours, 368 × 21 (at least 3): {ratio}")


SECTIONS = {section.__name__: section for section in (bayes, forest, tree, ensemble, search, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    wanted = parser.parse_args().sections or list(SECTIONS)
    if not set(wanted) <= SECTIONS.keys():
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        for section in wanted:
            print(f"\n== {section}")
            SECTIONS[section]()
