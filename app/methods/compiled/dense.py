"""Scaling, affine maps, distances and probabilities.

These are plain loops rather than BLAS calls, whose rounding depends on how many rows come together.
"""

from math import inf, sqrt

import numpy as np
from numpy.typing import ArrayLike

from app.methods.arrays import Floats
from app.methods.compiled.jit import FLOAT, INT, MATRIX, VECTOR, kernel
from app.methods.compiled.links import EXP, LOGISTIC, _link
from app.methods.compiled.program import Program, floats

WRONG_WIDTH = "the rows do not have the number of columns that the program was compiled for"


@kernel(MATRIX, VECTOR, VECTOR, FLOAT)
def _scale(X: Floats, shift: Floats, scale: Floats, limit: float) -> Floats:
    if X.shape[1] != len(shift):
        raise ValueError(WRONG_WIDTH)
    out = np.empty(X.shape)
    for row in range(len(X)):
        for i in range(len(shift)):
            value = (X[row, i] - shift[i]) / scale[i]
            out[row, i] = limit if value > limit else -limit if value < -limit else value
    return out


class Scale(Program):
    """(x − shift) / scale, held within ±limit."""

    def __init__(self, shift: ArrayLike, scale: ArrayLike, limit: float = inf) -> None:
        self.shift, self.scale = map(floats, np.broadcast_arrays(shift, scale))
        self.limit = float(limit)

    def run(self, X: Floats) -> Floats:
        return _scale(X, self.shift, self.scale, self.limit)


@kernel(MATRIX, MATRIX, VECTOR, reorder_sums=True)
def _affine(X: Floats, weights: Floats, bias: Floats) -> Floats:
    inputs, outputs = weights.shape
    if X.shape[1] != inputs:
        raise ValueError(WRONG_WIDTH)
    out = np.empty((len(X), outputs))
    flat = weights.reshape(weights.size)
    for row in range(len(X)):
        if 0 < outputs <= 2:  # the long loop goes innermost, where it is vectorised
            first = last = 0.0
            if outputs == 1:
                for i in range(inputs):
                    first += X[row, i] * flat[i]
            else:
                for i in range(inputs):
                    first, last = first + X[row, i] * flat[2 * i], last + X[row, i] * flat[2 * i + 1]
                out[row, 1] = last + bias[1]
            out[row, 0] = first + bias[0]
            continue
        for j in range(outputs):
            out[row, j] = bias[j]
        for i in range(inputs // 4):  # four at a time, which spares most loads and stores
            a, b, c, d = X[row, 4 * i], X[row, 4 * i + 1], X[row, 4 * i + 2], X[row, 4 * i + 3]
            for j in range(outputs):
                half = a * weights[4 * i, j] + b * weights[4 * i + 1, j]
                out[row, j] += half + c * weights[4 * i + 2, j] + d * weights[4 * i + 3, j]
        for i in range(inputs - inputs % 4, inputs):
            value = X[row, i]
            for j in range(outputs):
                out[row, j] += value * weights[i, j]
    return out


class Affine(Program):
    """x @ weights + bias, for weights [d, k]."""

    def __init__(self, weights: ArrayLike, bias: ArrayLike = 0.0) -> None:
        self.weights = floats(weights)
        self.bias = floats(np.broadcast_to(bias, self.weights.shape[1]))

    def run(self, X: Floats) -> Floats:
        return _affine(X, self.weights, self.bias)


@kernel(MATRIX, MATRIX, MATRIX)
def _distances(X: Floats, centres: Floats, weights: Floats) -> Floats:
    inputs, count = centres.shape
    if X.shape[1] != inputs:
        raise ValueError(WRONG_WIDTH)
    out = np.zeros((len(X), count))
    for row in range(len(X)):
        for i in range(inputs):
            value = X[row, i]
            if weights.shape[1] == 1:
                weight = weights[i, 0]
                for j in range(count):
                    out[row, j] += weight * (value - centres[i, j]) ** 2
            else:
                for j in range(count):
                    out[row, j] += weights[i, j] * (value - centres[i, j]) ** 2
    return out


class Distances(Program):
    """Σ weight · (x − centre)² to each of the centres [m, d]. `weights` is a number, [d] or [m, d]."""

    def __init__(self, centres: ArrayLike, weights: ArrayLike = 1.0) -> None:
        self.centres = floats(np.transpose(centres))
        shape = self.centres.T.shape if np.ndim(weights) == 2 else (1, len(self.centres))
        self.weights = floats(np.broadcast_to(weights, shape).T)

    def run(self, X: Floats) -> Floats:
        return _distances(X, self.centres, self.weights)


@kernel(MATRIX)
def _softmax(X: Floats) -> Floats:
    out = np.empty(X.shape)
    for row in range(len(X)):
        top = -inf
        for j in range(X.shape[1]):
            top = max(top, X[row, j])
        for j in range(X.shape[1]):
            out[row, j] = X[row, j] - top
    out = _link(out, EXP)
    for row in range(len(X)):
        total = 0.0
        for j in range(X.shape[1]):
            total += out[row, j]
        for j in range(X.shape[1]):
            out[row, j] /= total
    return out


class Softmax(Program):
    """Scores to probabilities."""

    def run(self, X: Floats) -> Floats:
        return _softmax(X)


# No step is ever certain, so that each can be worked out again from the probabilities.
SUREST_STEP = 1e-6


@kernel(MATRIX, INT)
def _steps(X: Floats, log_odds: int) -> Floats:
    steps = X.shape[1] if log_odds else X.shape[1] // 2
    chances, out = _link(X, LOGISTIC) if log_odds else X, np.empty((len(X), steps + 1))
    for row in range(len(X)):
        reached = 1.0
        for j in range(steps):
            chance = chances[row, j if log_odds else 2 * j + 1]
            chance = SUREST_STEP + (1 - 2 * SUREST_STEP) * chance
            out[row, j] = reached * (1 - chance)
            reached *= chance
        out[row, steps] = reached
    return out


class Steps(Program):
    """Probabilities of ordered levels, from the chance of going on from each level to the next.

    A step is one column of log odds, or else two of probabilities: stay, and go on.
    """

    def __init__(self, log_odds: bool) -> None:
        self.log_odds = int(log_odds)

    def run(self, X: Floats) -> Floats:
        return _steps(X, self.log_odds)


@kernel(MATRIX, MATRIX, VECTOR, MATRIX, VECTOR, reorder_sums=True)
def _ramps(X: Floats, slopes: Floats, offsets: Floats, weights: Floats, bias: Floats) -> Floats:
    inputs, count = slopes.shape
    ramps, out = _affine(X, slopes, offsets), np.empty((len(X), len(bias)))
    cells = ramps.reshape(ramps.size)
    for at in range(len(cells)):
        cells[at] /= sqrt(1 + cells[at] ** 2)
    for row in range(len(X)):
        for k in range(len(bias)):
            total = 0.0
            for j in range(count):
                total += ramps[row, j] * weights[k, inputs + j]
            for i in range(inputs):
                total += X[row, i] * weights[k, i]
            out[row, k] = total + bias[k]
    return out


class Ramps(Program):
    """[x, s(x @ slopes + offsets)] @ weights + bias, where s(t) = t / √(1 + t²) rises from −1 to 1."""

    def __init__(self, slopes: ArrayLike, offsets: ArrayLike, weights: ArrayLike, bias: ArrayLike) -> None:
        self.slopes, self.offsets = floats(slopes), floats(offsets)
        self.weights, self.bias = floats(np.transpose(weights)), floats(bias)

    @property
    def lines(self) -> Floats:
        """[output, input]: the weights of x itself."""
        return self.weights[:, : len(self.slopes)]

    def run(self, X: Floats) -> Floats:
        return _ramps(X, self.slopes, self.offsets, self.weights, self.bias)
