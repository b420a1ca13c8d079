"""What holds for all five estimators."""

import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from app.methods import AdaptiveSelection, BoundaryEnsemble, FactorForest, ModelTree, WeightedBayes
from app.methods.compiler import compile_estimator

SMALL_SEARCH = {"population": 4, "generations": 2, "random_state": 0}
ESTIMATORS = [
    WeightedBayes(),
    FactorForest(n_estimators=10, random_state=0),
    ModelTree(max_leaves=2, random_state=0),
    ModelTree(leaf="linear", max_leaves=2, random_state=0),
    BoundaryEnsemble(n_estimators=9, random_state=0),
    AdaptiveSelection(**SMALL_SEARCH),
]
SLOW_SEARCHES = [
    AdaptiveSelection(name, max_evaluations=1, **SMALL_SEARCH)
    for name in ("svm", "forest", "boosting", "mlp")
]
EVERY = ESTIMATORS + SLOW_SEARCHES


@pytest.fixture(autouse=True)
def little_effort(monkeypatch):
    monkeypatch.setattr(
        "app.methods.subset_score.EFFORT", {"forest": (2, 10), "boosting": (1, 6), "mlp": (2, 15)}
    )


def name(estimator):
    variant = getattr(estimator, "estimator", getattr(estimator, "leaf", ""))
    return f"{type(estimator).__name__} {variant}".strip()


def exceptions(estimator):
    if isinstance(estimator, WeightedBayes):
        return {}
    return {
        "check_sample_weight_equivalence_on_dense_data": "Rows are drawn or dealt into folds at random, "
        "and a weight stays with its row where copies would part."
    }


@parametrize_with_checks(EVERY, expected_failed_checks=exceptions)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def table(rows=40, columns=4):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 2
    return rng.normal(size=(rows, columns)) + 2 * y[:, None], y


X, Y = table()
AWKWARD = {
    "constant column": (np.column_stack([X, np.full(40, 0.1)]), Y),
    "duplicate columns": (np.hstack([X, X]), Y),
    "collinear columns": (np.column_stack([X, X @ [1, 2, 3, 4]]), Y),
    "one column": (X[:, :1], Y),
    "flags only": ((X > 1) * 1.0, Y),
    "a level with one sample": (X, np.r_[Y[:-1], 2]),
    "one hazard": (X[np.r_[0:40:2, 1]], Y[np.r_[0:40:2, 1]]),
    "two rows": (X[:2], Y[:2]),
    "more features than rows": table(6, 30),
    "some identical rows that disagree": (np.vstack([X, X[:5]]), np.r_[Y, 1 - Y[:5]]),
    "huge": (X * 1e17, Y),
    "tiny": (X * 1e-300, Y),
    "far from zero": (X + 1e12, Y),
    "an outlier": (np.vstack([X, [1e18, 0, 0, 0]]), np.r_[Y, 0]),
}


def assert_sound(fitted, X):
    strange = np.outer([1e18, -1e18, 0], np.ones(X.shape[1]))
    answers = fitted.program_(np.vstack([X, strange]))
    assert np.isfinite(answers).all()
    if is_classifier(fitted):
        assert 0 <= answers.min() <= answers.max() <= 1
        np.testing.assert_allclose(answers.sum(axis=1), 1)
    report = fitted.report([f"x{column}" for column in range(X.shape[1])])
    assert json.loads(json.dumps(report, allow_nan=False)) == report


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("estimator", EVERY, ids=name)
def test_awkward_tables_give_a_sound_model(estimator, case):
    X, y = AWKWARD[case]
    fitted = clone(estimator).fit(X, y)
    assert_sound(fitted, X)
    predicted = fitted.predict(X)
    assert predicted[y == 1].mean() > predicted[y == 0].mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rows", [np.ones((40, 3)), X[:20].repeat(2, axis=0)], ids=["constant", "all disagree"]
)
@pytest.mark.parametrize("estimator", EVERY, ids=name)
def test_a_table_that_teaches_nothing_is_refused_or_left_in_doubt(estimator, rows):
    try:
        fitted = clone(estimator).fit(rows, Y)
    except ValueError as reason:
        assert "no feature varies" in str(reason) or "no member beats chance" in str(reason)
    else:
        assert_sound(fitted, rows)
        assert fitted.program_(rows)[:, -1].mean() == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("estimator", [e for e in ESTIMATORS if is_classifier(e)], ids=name)
def test_one_class_is_refused_rather_than_always_predicted(estimator):
    with pytest.raises(ValueError, match="only one class"):
        clone(estimator).fit(X, Y, sample_weight=Y)


@pytest.mark.parametrize("estimator", EVERY, ids=name)
def test_a_seed_fixes_the_program_and_rows_do_not_affect_each_other(estimator):
    first, second = (clone(estimator).fit(X, Y) for _ in range(2))
    stream = pickle.dumps(compile_estimator(second))
    assert b"sklearn" not in stream
    program = pickle.loads(stream)
    np.testing.assert_array_equal(np.vstack([program(row[None]) for row in X]), first.program_(X))


@pytest.mark.parametrize("estimator", EVERY, ids=name)
def test_weights_decide_between_rows_that_disagree(estimator):
    rows, y = np.vstack([X, X]), np.r_[Y, 1 - Y]
    for weight, wanted in (([30, 1], Y), ([1, 30], 1 - Y)):
        predicted = clone(estimator).fit(rows, y, np.repeat(weight, 40)).predict(X)
        assert (predicted.round() == wanted).mean() > 0.85


@pytest.mark.parametrize("bad", [-1, 1e30, 10**30, float("nan"), True, "x", [], [[1]], {"a": 1}], ids=repr)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_every_parameter_is_checked_without_fitting(estimator, bad):
    for parameter in estimator.get_params():
        with pytest.raises(ValueError, match=f"^{parameter} must be"):
            type(estimator)(**{parameter: bad}).check_params()
