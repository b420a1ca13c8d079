from itertools import product

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, mutual_info_score, recall_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from app.methods import AdaptiveSelection
from app.methods.adaptive_selection import fitness, mutual_information
from app.methods.genetic import CROSSOVER, MUTATION, adaptive_rate, evolve
from app.methods.subset_score import SubsetScore, logistic_fits


def table(rows=200, columns=7, seed=0, cut=0.5):
    """Only the first two features matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, (X[:, 0] - X[:, 1] + rng.normal(size=rows) * 0.4 > cut).astype(int)


def test_mutual_information_equals_scikit_learns():
    X, y = table()
    grades = X[:, 0].round()
    assert mutual_information(grades, y, np.ones(200)) == pytest.approx(mutual_info_score(grades, y))


def test_rates_follow_formulas_2_and_3_and_survive_a_uniform_population():
    population = np.array([0.2, 0.6, 1.0])
    assert [adaptive_rate(CROSSOVER, own, population) for own in (0.2, 0.6, 0.8, 1)] == pytest.approx(
        [0.9, 0.9, 0.75, 0.6]
    )
    assert adaptive_rate(MUTATION, 1, population) == pytest.approx(0.01)
    assert adaptive_rate(MUTATION, 0.7, np.full(3, 0.7)) == 0.1


def test_fewer_features_are_fitter():
    assert fitness(0.9, np.ones(3), np.array([True, False, False])) > fitness(
        0.9, np.ones(3), np.ones(3, bool)
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_batched_solver_equals_logistic_regression(seed):
    X, y = table(seed=seed)
    X[0] *= 10**seed
    weights = np.random.default_rng(seed).integers(0, 9, (3, 200)) * 1.0
    fits = logistic_fits(np.column_stack([X, np.ones(200)]), y == 1, weights)
    for beta, weight in zip(fits, weights, strict=True):
        plain = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X, y, weight)
        np.testing.assert_allclose(beta, np.r_[plain.coef_[0], plain.intercept_], atol=1e-4)


def test_a_subsets_score_is_its_held_out_balanced_accuracy():
    X, y = table(cut=1.5)
    score, chosen = SubsetScore("logistic", X, y, np.ones(200), 0), np.arange(7) % 2 == 0
    plain = LogisticRegression(class_weight="balanced", tol=1e-8)
    predicted = cross_val_predict(plain, X[:, chosen], y, cv=PredefinedSplit(score.fold))
    assert score(chosen) == pytest.approx(balanced_accuracy_score(y, predicted))


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_what_exhaustive_search_does(seed):
    X, y = table(seed=seed)
    fitted = AdaptiveSelection(random_state=seed).fit(X, y)
    score = SubsetScore("logistic", (X - X.mean(0)) / X.std(0), y, np.ones(200), fitted._seed())
    subsets = np.array(list(product([False, True], repeat=7)))[1:]
    best = max(subsets, key=lambda chosen: fitness(score(chosen), fitted.information_, chosen))
    assert fitted.support_.tolist() == best.tolist()


def test_each_subset_is_judged_once_within_the_budget_and_the_best_is_kept():
    judged = {}
    rng = np.random.default_rng(0)

    def luck(genes):
        assert genes.any()
        assert genes.tobytes() not in judged
        return judged.setdefault(genes.tobytes(), rng.random())

    options = {"population": 11, "generations": 500, "rng": rng}
    search = evolve(luck, np.full(9, 0.1), patience=500, max_evaluations=50, **options)
    assert search.evaluations == len(judged) == 50
    assert search.best_fitness == sorted(search.best_fitness)
    assert judged[search.best.tobytes()] == search.best_fitness[-1] == max(judged.values())
    stalled = evolve(lambda genes: 1.0, np.full(9, 0.5), patience=3, max_evaluations=500, **options)
    assert len(stalled.best_fitness) == 4


@pytest.mark.parametrize("estimator", ["logistic", "svm", "forest", "boosting", "mlp"])
def test_every_classifier_finds_the_causes_of_a_rare_hazard(estimator):
    X, y = table(300, 4, cut=1.8)
    fitted = AdaptiveSelection(estimator, max_evaluations=8, random_state=0).fit(X, y)
    assert {"a", "b"} <= set(fitted.report(list("abcd"))["selected"])
    X, y = table(1000, 4, seed=1, cut=1.8)
    assert recall_score(y, fitted.predict(X)) > 0.55
    assert balanced_accuracy_score(y, fitted.predict(X)) > 0.75
