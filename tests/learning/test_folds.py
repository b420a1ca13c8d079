import numpy as np
import pytest

from app.learning.folds import choose_folds
from app.learning.study import Study
from tests.learning.tables import HAZARD, NUMBER, define, draw, samples


def folds_of(target, X, y, observed_at=None, seed=0):
    return choose_folds(Study.of(define(target), samples(X, y, observed_at=observed_at), seed))


@pytest.mark.parametrize("seed", range(5))
def test_each_sample_is_held_out_once_together_with_its_copies_of_any_level(seed):
    X, y = draw(HAZARD, 50, seed)
    splits = folds_of(HAZARD, np.vstack([X, X, X * 1.001]), np.r_[y, 1 - y, y], seed=seed).splits
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(150))
    assert all(not set(train % 50) & set(test % 50) for train, test in splits)


def test_rare_hazards_are_spread_over_the_folds():
    X, y = draw(HAZARD, 100)[0], (np.arange(100) < 5).astype(float)
    assert [y[test].sum() for _, test in folds_of(HAZARD, X, y).splits] == [1] * 5


@pytest.mark.parametrize("target", [HAZARD, NUMBER], ids=["levels", "number"])
def test_forward_folds_train_only_on_earlier_days_and_on_no_copy(target):
    X, y = draw(target, 120)
    X[100:], y[100:] = X[:20], y[:20]
    day = np.random.default_rng(0).integers(30, size=120).astype(float)
    day[:10] = np.nan
    folds = folds_of(target, X, y, day)
    assert (folds.scheme, len(folds.splits)) == ("forward", 6)
    for train, test in folds.splits:
        assert np.nanmax(day[train]) < day[test].min()
        assert not set(train % 100) & set(test % 100)


@pytest.mark.parametrize(
    "day",
    [np.zeros(60), np.arange(60.0), np.r_[np.full(50, np.nan), np.arange(10)]],
    ids=["one", "early", "few"],
)
def test_dates_that_allow_no_forward_test_fall_back_and_say_so(day):
    folds = folds_of(HAZARD, draw(HAZARD, 60)[0], np.arange(60) < 10, day)
    assert folds.scheme == "shuffled"
    assert "forward in time" in folds.note.en
