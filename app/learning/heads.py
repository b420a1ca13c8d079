"""Heads turn the raw outputs of one or more methods into calibrated estimates."""

from dataclasses import dataclass
from math import exp, isfinite, log

import numpy as np

from app.methods.arrays import Bools, Floats, Ints
from app.methods.compiled.jit import FLOAT, INT, MATRIX, VECTOR, array, kernel

# Added to a raw probability before its logarithm: a forest's 0 is not infinite certainty.
FLOOR = 0.002


@kernel(array("float64", 3), MATRIX, VECTOR, FLOAT, INT, FLOAT)
def _levels(
    raw: Floats, slopes: Floats, biases: Floats, smoothing: float, first: int, threshold: float
) -> tuple[Floats, Ints, Floats, Bools]:
    """`first` is the first hazard level: 1 with a safe level, else 0."""
    members, n, k = raw.shape
    probabilities = np.empty((n, k))
    label, hazard, passed = np.empty(n, np.int64), np.empty(n), np.empty(n, np.bool_)
    for i in range(n):
        p, odds = probabilities[i], biases[0]
        for level in range(k):
            p[level] = biases[level]
        for m in range(members):
            mass = 0.0
            for level in range(first, k):
                mass += raw[m, i, level]
            odds += slopes[0, m] * log((mass + FLOOR) / (raw[m, i, 0] + FLOOR))
            for level in range(first, k):
                p[level] += slopes[1, m] * log((raw[m, i, level] + 1e-12) / (mass + 1e-12) + FLOOR)
        top, total = p[first:].max(), 0.0
        for level in range(first, k):
            p[level] = exp(p[level] - top)
            total += p[level]
        if not isfinite(odds + total):  # a method that breaks down must not read as safe
            p[:], total, odds = 1.0, float(k - first), 40.0
        share = 1 / (1 + exp(-max(odds, -40.0))) if first else 1.0
        for level in range(first, k):
            p[level] *= share / total
        if first:
            p[0] = 1 - share
        for level in range(k):
            p[level] += smoothing * (1 / k - p[level])
        hazard[i] = 1 - p[0]
        passed[i] = first > 0 and hazard[i] >= threshold
        label[i] = 1 + p[1:].argmax() if passed[i] else p.argmax()
    return probabilities, label, hazard, passed


@kernel(array("float64", 3), VECTOR, VECTOR, VECTOR, FLOAT, FLOAT)
def _number(
    raw: Floats, weights: Floats, knots: Floats, widths: Floats, low: float, high: float
) -> tuple[Floats, Floats]:
    members, n, _ = raw.shape
    values, intervals = np.empty(n), np.empty((n, 2))
    for i in range(n):
        value = 0.0
        for m in range(members):
            value += weights[m] * raw[m, i, 0]
        if isfinite(value):
            value = min(max(value, low), high)
            width = widths[0]
            for k in range(1, len(knots)):
                along = (value - knots[k - 1]) / (knots[k] - knots[k - 1])
                width += min(max(along, 0.0), 1.0) * (widths[k] - widths[k - 1])
        else:  # a method that breaks down gets the widest interval
            value, width = knots[-1], high - low
        values[i], intervals[i, 0], intervals[i, 1] = value, max(value - width, low), min(value + width, high)
    return values, intervals


@dataclass(frozen=True)
class LevelHead:
    """Calibrates in two steps: hazard against safe, then which of the hazard levels."""

    slopes: Floats
    """[step, member]: the weight of each member's log-probabilities."""
    biases: Floats
    """One for each level. The safe level's entry is the bias of the first step."""
    smoothing: float
    """The share of probability spread evenly, so that no level is ever ruled out."""
    has_safe: bool
    threshold: float = 0.5

    def __call__(self, raw: Floats) -> tuple[Floats, Ints, Floats, Bools]:
        """Probabilities, label, hazard and whether the threshold is passed, from [member, row, level]."""
        return _levels(raw, self.slopes, self.biases, self.smoothing, int(self.has_safe), self.threshold)


@dataclass(frozen=True)
class NumberHead:
    weights: Floats
    knots: Floats
    widths: Floats
    """The interval's half width at each knot of the estimated value. It is linear between knots."""
    bounds: tuple[float, float]

    def __call__(self, raw: Floats) -> tuple[Floats, Floats]:
        """Values and intervals, from [member, row, 1]."""
        return _number(raw, self.weights, self.knots, self.widths, *self.bounds)


Head = LevelHead | NumberHead
