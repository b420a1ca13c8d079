import json
import pickle
from functools import cache

import numpy as np
import pytest

from app.learning import challengers
from app.learning.build import build
from app.learning.calibration import fit_head
from app.learning.errors import CannotLearn
from app.modelling.catalog.built_ins import built_ins
from benchmarks.tables import load
from tests.datasets import dataset
from tests.learning.tables import (
    EVERY_CLASSIFIER,
    EVERY_REGRESSOR,
    GRADED,
    HAZARD,
    NUMBER,
    PLAIN,
    define,
    draw,
    samples,
)


@cache
def on_real_outbursts(seed):
    dataset("outburst_risk.csv")
    table = load("outburst_risk")
    definition = next(model for model in built_ins() if model.id == "outburst-risk")
    return build(definition, samples(table.X, table.y), seed)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_plainly_benign_seam_is_most_likely_none_by_every_method(seed):
    predictor = on_real_outbursts(seed).predictor
    seam = np.array([[0.3, 3, 0, 1.2, 300]])
    for method in predictor.methods:
        assert predictor.predict(seam, method).probabilities.argmax() == 0, method
    estimates = predictor.predict(seam)
    assert estimates.hazard[0] < 0.5
    assert (estimates.outside[0], estimates.strange[0]) == (True, False)


def test_the_real_outbursts_report_the_papers_weights_and_a_weaker_promise():
    built = on_real_outbursts(0)
    weights = built.report["papers"]["weighted_bayes"]["weights"]
    assert list(weights.values()) == pytest.approx([0.249, 0.173, 0.258, 0.152, 0.168], abs=5e-4)
    assert built.predictor.few_samples
    assert 1 / 17 <= built.report["alarm"]["promised_miss_rate"] <= 1 / 15


@pytest.mark.parametrize(
    ("target", "y", "reason"),
    [
        (HAZARD, [0] * 12, "hazard occurred"),
        (GRADED, [1, 2] * 6, "No sample is 'none'"),
        (PLAIN, [1] * 12, "the outcome 'b'"),
        (NUMBER, [2.5] * 12, "the outcome 2.5"),
        (HAZARD, [0, 1, 0], "At least 4"),
    ],
)
def test_outcomes_that_teach_nothing_are_refused_with_a_reason(target, y, reason):
    with pytest.raises(CannotLearn, match=reason):
        build(define(target), samples(draw(target, len(y))[0], y), 0)


@pytest.mark.parametrize("value", [3.0, np.nan])
def test_features_that_never_differ_are_refused(value):
    with pytest.raises(CannotLearn, match="No factor differs"):
        build(define(), samples(np.full((12, 4), value), [0, 1] * 6), 0)


def awkward(kind, target):
    X, y = draw(target, 24, width=30 if kind == "wide" else 4)
    if kind == "collinear":
        X[:, 1], X[:, 2], X[:, 3] = X[:, 0], 2 * X[:, 0] + 1, 7
    elif kind == "contradictory":
        X[12:] = X[:12]
    elif kind == "one sample apart":
        y = (np.arange(24) == 5).astype(float)
    elif kind == "extreme":
        X *= [1e17, 1e-30, 1, 1]
        X[3, 2], X[1:, 3] = 1e18, np.nan
    elif kind == "tiny":
        X[:, 1] *= 1e-200
    elif kind == "four rows":
        X, y = X[:4], np.array([0.0, 1, 0, 1])
    return X, y


@pytest.mark.parametrize("target", [GRADED, NUMBER], ids=["levels", "number"])
@pytest.mark.parametrize(
    "kind", ["collinear", "contradictory", "one sample apart", "wide", "extreme", "tiny", "four rows"]
)
def test_an_awkward_table_gives_a_sound_model_by_every_method(kind, target):
    X, y = awkward(kind, target)
    methods = EVERY_REGRESSOR if target is NUMBER else EVERY_CLASSIFIER
    built = build(define(target, X.shape[1], methods), samples(X, y), 0)
    json.dumps(built.report, allow_nan=False)
    assert set(built.predictor.methods) == set(methods), built.report["leaderboard"]
    rows = np.vstack([X, *(np.full(X.shape[1], value) for value in (1e18, -1e18, np.nan))])
    for method in methods:
        estimates = built.predictor.predict(rows, method)
        if target is NUMBER:
            assert np.isfinite(estimates.interval).all()
            assert (estimates.interval[:, 0] <= estimates.value).all()
        else:
            assert estimates.probabilities.sum(axis=1) == pytest.approx(1)
            assert estimates.passed[: len(y)][y > 0].all(), method
        assert estimates.strange[-3:-1].all()


def test_a_failing_method_shows_its_reason_and_the_rest_serve(monkeypatch):
    def broken(params, rows):
        raise MemoryError("out of room")

    monkeypatch.setitem(challengers.CHALLENGERS, "boosting", broken)
    table = samples(*draw(HAZARD, 60))
    built = build(define(methods=["boosting", "linear", "blend"]), table, 0)
    assert built.predictor.methods == ["linear"]
    assert {row["method"]: row["failure"] for row in built.report["leaderboard"]} == {
        "linear": None,
        "boosting": "out of room",
        "blend": "fewer than two methods were left to blend",
    }
    assert [bool(row["failure_zh"]) for row in built.report["leaderboard"]] == [False, True, True]
    with pytest.raises(CannotLearn, match="boosting: out of room") as refusal:
        build(define(methods=["boosting"]), table, 0)
    assert "boosting：训练出错：out of room" in pickle.loads(pickle.dumps(refusal.value)).reason.zh


def test_gaps_are_counted_and_a_feature_without_values_is_left_out():
    X, y = draw(HAZARD, 60)
    X[:7, 1], X[:, 2], X[:, 3] = np.nan, np.nan, 5
    given = {"name": "weighted_bayes", "params": {"weights": [0.1, 0.2, 0.3, 0.4]}}
    built = build(define(methods=[given]), samples(X, y), 0)
    assert built.report["features"] == {
        "used": ["x0", "x1"],
        "left_out": {"x2": "no sample has a value", "x3": "every sample has the same value"},
        "left_out_zh": {"x2": "所有样本均无此项数值", "x3": "所有样本的取值相同"},
        "imputed": {"x1": 7},
    }
    assert built.report["papers"]["weighted_bayes"]["weights"] == {"x0": 0.1, "x1": 0.2}


def test_the_same_samples_and_seed_give_the_same_report():
    definition, table = (
        define(methods=["boundary_ensemble", "extra_trees", "blend"]),
        samples(*draw(HAZARD, 60)),
    )
    assert build(definition, table, 3).report == build(definition, table, 3).report


def test_the_report_does_not_grow_with_the_rows():
    small, large = (build(define(NUMBER), samples(*draw(NUMBER, n)), 0).report for n in (600, 3000))
    assert len(json.dumps(large)) < 1.05 * len(json.dumps(small))


def test_the_weight_of_redundant_samples_sets_the_odds():
    X, y = draw(HAZARD, 300)
    plain, weighted = (build(define(), samples(X, y, w), 0).predictor for w in (None, np.where(y > 0, 1, 5)))
    before, after = (
        predictor.predict(np.array([[0.45, 0, 0, 0]])).hazard[0] for predictor in (plain, weighted)
    )
    assert before / (1 - before) / (after / (1 - after)) == pytest.approx(5, rel=0.3)


def test_a_table_of_flags_is_learned_from_its_weights():
    flags = [{"name": name, "type": "flag"} for name in ("fault", "wet")]
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 2)
    table = samples(X, [0] * 4 + [1] * 4, [90, 50, 10, 4, 1, 1, 20, 36])
    estimates = build(define(features=flags), table, 0).predictor.predict(X[:4].astype(float))
    assert estimates.hazard == pytest.approx([0.01, 0.02, 0.67, 0.9], abs=0.08)
    assert list(estimates.passed[[0, 2, 3]]) == [False, True, True]


def test_one_wild_held_out_error_does_not_take_the_best_method_out_of_a_blend():
    rng = np.random.default_rng(0)
    y = rng.normal(size=60)
    raw = y + rng.normal(size=(2, 60)) * [[0.1], [0.4]]
    clean = fit_head(define(NUMBER), raw[:, :, None], y, np.ones(60), np.ones(2)).weights
    raw[0, 0] = 1000  # its forecast for a sample with a misplaced decimal point
    wild = fit_head(define(NUMBER), raw[:, :, None], y, np.ones(60), np.ones(2)).weights
    assert clean[0] > 0.8
    assert wild[0] > 0.6
