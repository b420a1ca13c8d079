import numpy as np
import pytest

from app.learning.build import build
from app.learning.conformal import alarm_threshold
from tests.learning.tables import HAZARD, NUMBER, define, draw, samples


@pytest.mark.parametrize(("count", "rank"), [(4, 0.25), (19, 1), (38, 1), (39, 2), (99, 5)])
def test_the_threshold_is_the_conformal_rank_even_below_the_lowest_score(count, rank):
    scores = np.arange(1, count + 1) / 1000
    threshold = alarm_threshold(
        scores[::-1], np.ones(count), np.arange(count), 0.05, max(0.05, 1 / (count + 1))
    )
    assert (rank - 1) / 1000 < threshold <= rank / 1000
    assert threshold == pytest.approx(rank / 1000)


def test_the_threshold_is_capped_at_a_half():
    assert alarm_threshold(np.full(30, 0.9), np.ones(30), np.arange(30), 0.05, 0.05) == 0.5


def test_many_copies_of_one_plain_hazard_do_not_buy_the_right_to_miss_the_others():
    scores = np.r_[0.01, 0.02, 0.03, np.full(200, 0.4)]
    assert alarm_threshold(scores, np.ones(203), np.r_[0, 1, 2, np.full(200, 3)], 0.05, 0.2) <= 0.01
    assert alarm_threshold(scores[:4], np.array([1.0, 1, 1, 200]), np.arange(4), 0.05, 0.2) <= 0.01


@pytest.mark.parametrize(("miss_rate", "width"), [(0.05, 4), (0.15, 4), (0.05, 2)])
def test_the_miss_rate_holds_on_new_samples_without_much_to_spare(miss_rate, width):
    X, y = draw(HAZARD, 5000, seed=99, width=width, noise=2)
    definition = define(features=width, methods=["weighted_bayes", "linear", "blend"], miss_rate=miss_rate)
    missed = []
    for seed in range(10):
        predictor = build(definition, samples(*draw(HAZARD, 240, seed, width, noise=2)), seed).predictor
        assert not predictor.few_samples
        missed.append(1 - predictor.predict(X).passed[y > 0].mean())
    assert miss_rate / 2 < np.mean(missed) < miss_rate * 1.25


def test_probabilities_of_a_balanced_forest_are_calibrated_to_the_true_odds():
    def rare(seed):
        X, cause = draw(NUMBER, 1500, seed, noise=1.5)
        return X, (cause > 3.3).astype(float)

    predictor = build(define(methods=["random_forest"]), samples(*rare(0)), 0).predictor
    X, y = rare(1)
    assert predictor.predict(X).hazard.mean() == pytest.approx(y.mean(), abs=0.02)


def test_intervals_cover_nine_in_ten_widen_with_the_errors_and_stay_in_bounds():
    def emission(n, seed):
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 10, (n, 4))
        return X, (X[:, 0] * (1 + 0.25 * rng.normal(size=n))).clip(min=0)

    predictor = build(define(NUMBER | {"min": 0}), samples(*emission(800, 0)), 0).predictor
    X, y = emission(4000, 1)
    low, high = predictor.predict(X).interval.T
    covered, small, large = (low <= y) & (y <= high), X[:, 0] < 3, X[:, 0] > 7
    assert 0.87 < covered.mean() < 0.93
    assert covered[large].mean() > 0.85
    assert (high - low)[large].mean() > 3 * (high - low)[small].mean()
    assert low.min() == 0
