"""Alarm thresholds and interval widths with a finite-sample promise, from held-out scores."""

import numpy as np

from app.learning.measures import effective_count
from app.methods.arrays import Floats, Ints

COVERAGE = 0.9
HIGHEST_THRESHOLD = 0.5
ROWS_A_KNOT = 100
MOST_KNOTS = 5
ADAPTATION = 0.5
"""A miss lowers the working miss rate by about this share of the rate asked for."""
LEAST_RATE = 0.2
RECENT_HAZARDS = 300


def upper_bound(scores: Floats, weight: Floats, risk: float) -> float:
    """A bound that a new score exceeds with probability at most `risk`.

    With equal weights it is the ⌈(n + 1)(1 - risk)⌉-th smallest score, or the highest if there are too few.
    With unequal weights, n is the effective count.
    """
    order = np.argsort(scores)
    count = effective_count(weight)
    reached = weight[order].cumsum() / weight.sum() * count
    rank = int(np.searchsorted(reached, (count + 1) * (1 - risk) - 1e-9))
    return float(scores[order[min(rank, len(order) - 1)]])


def promised_rate(copies: Ints, asked: float) -> float:
    """The miss rate that these hazards can support: at best 1 / (n + 1) for n distinct ones."""
    return max(asked, 1 / (len(np.unique(copies)) + 1))


def alarm_threshold(hazards: Floats, weight: Floats, copies: Ints, asked: float, promised: float) -> float:
    """The alarm threshold that keeps the promised miss rate, given the scores of the hazard samples.

    The rate holds both by weight and with each group of copies counted once.
    """
    if not len(hazards):
        return 0.0
    _, group, size = np.unique(copies, return_inverse=True, return_counts=True)
    lowest = -max(upper_bound(-hazards, votes, asked) for votes in (weight, 1 / size[group]))
    # With too few hazards for the rate asked for, scale the lowest score toward 0.
    lowest *= asked / promised
    return min(lowest * (1 - 1e-9), HIGHEST_THRESHOLD)  # rounding must not let an equal score through


def adapted_rate(hazards: Floats, asked: float) -> float:
    """The miss rate to set the threshold by, given the hazards' scores in order of time.

    This is adaptive conformal inference (Gibbs and Candès, 2021): each miss lowers the rate, and each catch
    gives a little back. It never rises above the rate asked for.
    """
    rate = asked
    for at in range(max(len(hazards) - RECENT_HAZARDS, 1), len(hazards)):
        missed = (1 + np.count_nonzero(hazards[:at] <= hazards[at])) / (at + 1) <= rate
        rate = min(max(rate + ADAPTATION * asked * (asked - missed), LEAST_RATE * asked), asked)
    return rate


def interval_widths(values: Floats, y: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Knots along the estimated value, and the interval's half width at each. Errors often grow with it."""
    errors = np.abs(y - values)
    bands = np.array_split(np.argsort(values), max(1, min(len(y) // ROWS_A_KNOT, MOST_KNOTS)))
    knots, first = np.unique([np.median(values[band]) for band in bands], return_index=True)
    typical = np.array([errors[band].mean() for band in bands])[first]
    typical = np.maximum(typical, max(errors.mean() / 4, 1e-300))
    widths = typical * upper_bound(errors / np.interp(values, knots, typical), weight, 1 - COVERAGE)
    # The top of the interval must not fall as the value rises.
    return knots, np.maximum(widths, np.maximum.accumulate(knots + widths) - knots)
