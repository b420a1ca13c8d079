"""The monotone copy of a method that forecasts a number."""

import numpy as np
import pytest

from app.learning.fit_data import FitData
from app.learning.monotone import Copier
from app.learning.predictor import Member


def copy_of(method, X, directions):
    rows, sides = np.arange(len(X)), np.array(directions, dtype=float)
    data = FitData(X, X, method(X), np.ones(len(X)), rows, np.arange(len(sides)), sides, True, False, 0)
    program = Copier(data).copy(Member(lambda probes: method(probes)[:, None])).program
    return lambda probes: program(probes)[:, 0]


def test_it_follows_factors_that_act_together():
    def emission(X):  # more gas always gives more, and the faster the advance, the more so
        return (2 + X[:, 0]) * (2 - X[:, 1]) + 2 * X[:, 2] * X[:, 3]

    X = np.random.default_rng(0).uniform(-1.7, 1.7, (1000, 6))
    copy = copy_of(emission, X[:300], [1, -1, 0, 0, 0, 0])
    assert np.abs(copy(X[300:]) - emission(X[300:])).mean() < 0.07 * emission(X).std()


@pytest.mark.parametrize("seed", range(8))
def test_it_keeps_to_directions_that_the_method_goes_against(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.integers(1, 8))
    X, mix, sides = rng.normal(size=(200, width)), rng.normal(size=(width, 3)), rng.integers(-1, 2, width)
    sides[0] = rng.choice([-1, 1])
    copy = copy_of(lambda rows: np.sin(rows @ mix).prod(axis=1) * 10.0 ** (3 * seed - 9), X, sides)
    start = rng.normal(size=(2000, width)) * rng.choice([1, 5, 100], (2000, 1))
    moves = sides * (rng.random(start.shape) < 0.5) * 10 ** rng.uniform(-2, 2, start.shape)
    before, after = copy(start), copy(start + moves)
    assert (after >= before - 1e-9 * np.abs(before).max()).all()


def test_it_copies_a_method_that_always_says_the_same():
    X = np.random.default_rng(0).normal(size=(100, 3))
    assert copy_of(lambda rows: np.full(len(rows), 4.2), X, [1, 0, -1])(10 * X) == pytest.approx(4.2)
