"""Fits a number's monotone copy closely, as two layers of ramps that are turned and shifted to fit.

Ramps drawn at random seldom catch how factors act together. The first layer sums the factors into a few
scores, and the second bends those. A product of factors, as gas emission is, is such a bent sum.
"""

from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from app.learning.ramp_layers import Layer, Pass, ramp, with_ones
from app.methods.arrays import Floats
from app.methods.compiled import Ramps

FIRST_RAMPS, SCORES, SECOND_RAMPS = 24, 3, 6
# On the squares of the weights, for answers of variance 1.
LINE_PENALTY, AMOUNT_PENALTY, SLOPE_PENALTY = 1e-6, 2e-5, 1e-5
STEEP = 10.0
"""A ramp that starts with such a slope stands for a jump. The penalty would flatten it."""


def tuned(
    start: Ramps, X: Floats, answers: Floats, directions: Floats, steps: int, seed: int
) -> tuple[Ramps, Ramps]:
    """The two layers, grown from the strongest ramps of `start`."""
    level, size, rng = answers.mean(), answers.std() or 1.0, np.random.default_rng(seed)
    layers = _first_layer(start, X, size, rng), _second_layer(rng)
    first, second = _closest(*layers, X, (answers - level) / size, directions, steps)
    second = second._replace(lines=size * second.lines, amounts=size * second.amounts)
    second.lines[-1] += level
    return first.compiled(), second.compiled()


def _first_layer(start: Ramps, X: Floats, size: float, rng: np.random.Generator) -> Layer:
    """Each score takes a random share of every line and ramp of `start`, so that they average to it."""
    lines, amounts = np.split(start.weights[0] / size, [X.shape[1]])
    heights = ramp(X @ start.slopes + start.offsets)[0] * amounts
    kept = np.argsort(-heights.std(axis=0))[:FIRST_RAMPS]
    lines = np.r_[lines, -np.mean(X @ lines + heights[:, kept].sum(axis=1))]
    # A ramp turned over needs no negative amount, and may then take in a factor that has a direction.
    slopes = (np.r_[start.slopes, start.offsets[None]] * np.sign(amounts))[:, kept]

    def shared(weights: Floats) -> Floats:
        return weights[:, None] * SCORES * rng.dirichlet(np.full(SCORES, 0.5), len(weights))

    return Layer(shared(lines), shared(np.abs(amounts[kept])), slopes, np.zeros(slopes.shape))


def _second_layer(rng: np.random.Generator) -> Layer:
    """The mean of the scores, with faint ramps spread along its range."""
    lines = np.r_[np.full(SCORES, 1 / SCORES), 0][:, None]
    slopes = np.c_[rng.dirichlet(np.ones(SCORES), SECOND_RAMPS), np.linspace(-2, 2, SECOND_RAMPS)].T
    return Layer(lines, np.full((SECOND_RAMPS, 1), 0.05), slopes, np.zeros(slopes.shape))


def _closest(
    first: Layer, second: Layer, X: Floats, y: Floats, directions: Floats, steps: int
) -> tuple[Layer, Layer]:
    """From these two layers on, the least squared error that `steps` steps reach within the bounds."""
    shapes = [weights.shape for weights in (*first, *second)]
    spans = list(pairwise(accumulate(map(prod, shapes), initial=0)))
    (low, high), (second_low, second_high) = first.bounds(directions), second.bounds(np.ones(SCORES))
    penalty = _flat(_penalties(first), _penalties(second))
    # Single precision halves the time. The bounds are kept in double.
    inputs, target = with_ones(_single(X.T)), _single(y)

    def layers_at(point: Floats) -> tuple[Layer, Layer]:
        parts = [point[start:end].reshape(shape) for (start, end), shape in zip(spans, shapes, strict=True)]
        return Layer(*parts[:4]), Layer(*parts[4:])

    def loss(point: Floats) -> tuple[float, Floats]:
        first, second = layers_at(_single(point))
        scores = Pass(first, inputs)
        values = Pass(second, with_ones(scores.outputs))
        error = values.outputs - target
        of_second, pull = values.gradients(error / len(y))
        of_first, _ = scores.gradients(pull[:-1])
        value = np.vdot(error, error) / len(y) + penalty @ point**2
        return float(value), 2 * (_flat(of_first, of_second) + penalty * point)

    best = minimize(
        loss,
        _flat(first, second),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(_flat(low, second_low), _flat(high, second_high)),
        options={"maxfun": steps, "ftol": 0, "gtol": 1e-7},
    )
    return layers_at(best.x)


def _penalties(layer: Layer) -> Layer:
    but_biases = np.r_[np.ones(len(layer.lines) - 1), 0][:, None]
    gentle = np.abs(layer.slopes[:-1]).max(axis=0) < STEEP
    slopes = SLOPE_PENALTY * but_biases * gentle
    return layer.filled(LINE_PENALTY * but_biases, AMOUNT_PENALTY, slopes, SLOPE_PENALTY)


def _single(values: Floats) -> Any:
    return np.ascontiguousarray(values, np.float32)


def _flat(first: Layer, second: Layer) -> Floats:
    return np.concatenate([weights.ravel() for weights in (*first, *second)])
