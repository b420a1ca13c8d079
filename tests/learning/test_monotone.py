"""The monotone copy of a method."""

import numpy as np
import pytest
from scipy.special import expit

from app.learning.fit_data import FitData
from app.learning.monotone import Copier
from app.learning.predictor import Member
from app.learning.ramp_layers import Layer, Pass


def copy_of(method, X, directions):
    rows, sides = np.arange(len(X)), np.array(directions, dtype=float)
    data = FitData(X, X, method(X), np.ones(len(X)), rows, np.arange(len(sides)), sides, True, False, 0)
    program = Copier(data).copy(Member(lambda probes: method(probes)[:, None])).program
    return lambda probes: program(probes)[:, 0]


def error_of_copy(method, X, directions):
    """On rows that it has not seen, as a share of the method's spread."""
    copy = copy_of(method, X[:300], directions)
    return np.abs(copy(X[300:]) - method(X[300:])).mean() / method(X).std()


def test_it_follows_factors_that_act_together():
    def emission(X):  # more gas always gives more, and the faster the advance, the more so
        return (2 + X[:, 0]) * (2 - X[:, 1]) + 2 * X[:, 2] * X[:, 3]

    X = np.random.default_rng(0).uniform(-1.7, 1.7, (1000, 6))
    assert error_of_copy(emission, X, [1, -1, 0, 0, 0, 0]) < 0.07


def test_it_follows_a_product_of_many_factors():
    X = np.random.default_rng(0).uniform(-1.7, 1.7, (1000, 5))
    assert error_of_copy(lambda rows: (2 + rows).prod(axis=1), X, np.ones(5)) < 0.04


@pytest.mark.parametrize("side", [1, -1])
def test_it_follows_a_jump(side):
    X = np.random.default_rng(0).uniform(-1.7, 1.7, (1000, 3))
    assert error_of_copy(lambda rows: side * 5 * (rows[:, 0] > 0.3) + rows[:, 1], X, [side, 1, 0]) < 0.015


@pytest.mark.parametrize("seed", range(4))
def test_it_invents_no_jump_in_a_gap_between_the_samples(seed):
    def emission(X):
        return (3 + X[:, 0]) * (3 + X[:, 1]) + X[:, 2]

    X = np.random.default_rng(seed).uniform(-1, 1, (60, 3))
    X[0, 0] = 8
    across = np.c_[np.linspace(1, 8, 100), np.zeros((100, 2))]
    rises = np.diff(copy_of(emission, X, [1, 1, 1])(across))
    assert rises.max() < 2 * np.diff(emission(across)).max()


@pytest.mark.parametrize("side", [1, -1])
def test_it_stays_on_a_plateau_until_rows_are_flagged_and_then_takes_up_the_trend(side):
    X = np.random.default_rng(0).uniform(-1.5, 1.5, (200, 2))
    copy = copy_of(lambda rows: 10 * np.tanh(3 * side * rows[:, 0]) + rows[:, 1], X, [side, 1])
    edge, unflagged, beyond = copy(np.c_[side * np.array([1.5, 2.05, 3.1]), np.zeros(3)])
    assert unflagged - edge < 0.5
    assert beyond - unflagged == pytest.approx(9.6, rel=0.15)  # the slope of the line through the answers


def test_it_follows_a_bend_in_the_gap_between_two_factors_that_both_raise_the_answer():
    X = np.random.default_rng(0).uniform(-1.7, 1.7, (1000, 2))
    assert (
        error_of_copy(lambda rows: 3 * rows.sum(axis=1) + np.tanh(2 * np.diff(rows)[:, 0]), X, [1, 1]) < 0.01
    )


def test_the_method_is_asked_only_about_values_that_occur_in_company_that_they_keep():
    rng = np.random.default_rng(0)
    depth = rng.normal(size=200)
    X = np.c_[depth, depth + rng.normal(0, 0.05, 200), rng.random(200) < 0.3]
    asked = []
    copy_of(lambda rows: asked.append(rows) or rows[:, 0], X, [1, 1, 0])
    assert len(np.unique(asked[-1], axis=0)) > 2 * len(X)
    assert all(np.isin(asked[-1][:, j], X[:, j]).all() for j in range(3))
    assert np.std(asked[-1][:, 0] - asked[-1][:, 1]) < 0.1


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


def hazard_copy_of(hazard, X, directions):
    rows, sides = np.arange(len(X)), np.array(directions, dtype=float)
    data = FitData(
        X, X, hazard(X).round(), np.ones(len(X)), rows, np.arange(len(sides)), sides, False, True, 0
    )
    program = Copier(data).copy(Member(lambda probes: np.c_[1 - hazard(probes), hazard(probes)])).program
    return lambda probes: program(probes)[:, 1]


def error_of_hazard_copy(hazard, X, directions):
    """On rows that it has not seen."""
    return np.abs(hazard_copy_of(hazard, X[:400], directions)(X[400:]) - hazard(X[400:])).mean()


def test_on_few_samples_it_neither_jumps_nor_grows_sure_between_them():
    X = np.random.default_rng(0).uniform(-1.7, 1.7, (30, 2))
    copy = hazard_copy_of(lambda rows: 1.0 * (rows[:, 0] > 0), X, [1, 1])
    across = copy(np.c_[np.linspace(-1.7, 1.7, 101), np.zeros(101)])
    assert np.diff(across).max() < 0.15
    assert across.min() > 0.0002


@pytest.mark.parametrize("side", [1, -1])
def test_it_follows_a_hazard_that_sets_in_at_a_threshold(side):
    X = np.random.default_rng(0).uniform(-1.7, 1.7, (1000, 3))
    error = error_of_hazard_copy(
        lambda rows: expit(5 * (side * rows[:, 0] > 0.8) - 3 + rows[:, 1]), X, [side, 1, 0]
    )
    assert error < 0.01


def test_it_follows_a_sharp_boundary_between_safe_and_hazard():
    X = np.random.default_rng(0).uniform(-1.7, 1.7, (1000, 4))
    assert error_of_hazard_copy(lambda rows: expit(4 * rows.sum(axis=1) - 6), X, np.ones(4)) < 0.008


def test_a_layers_gradients_are_those_of_its_outputs():
    rng = np.random.default_rng(0)
    layer, nudge = (
        Layer(*(rng.normal(size=shape) for shape in [(4, 2), (5, 2), (4, 5), (4, 5)])) for _ in "ab"
    )
    inputs, shift, pull = rng.normal(size=(4, 9)), rng.normal(size=(4, 9)), rng.normal(size=(2, 9))
    moved = Pass(Layer(*(a + 1e-7 * b for a, b in zip(layer, nudge, strict=True))), inputs + 1e-7 * shift)
    still = Pass(layer, inputs)
    of_weights, of_inputs = still.gradients(pull)
    expected = sum(map(np.vdot, of_weights, nudge)) + np.vdot(of_inputs, shift)
    assert np.vdot(moved.outputs - still.outputs, pull) / 1e-7 == pytest.approx(expected, rel=1e-4)
