"""Finds a heading's blasts in its methane: a jump within minutes, which then dies away gradually."""

from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats
from app.rules.curves import earlier, extremes, held, trailing_median

MINUTE = 60
JUMP_MINUTES, LINGER_MINUTES, DECAY_MINUTES = 5, 4, 30
LEAST_JUMP = 0.1
"""In % of methane."""
LATEST_BLASTS = 3
COUNTS_FOR_SECONDS = 86400


class Blasts(NamedTuple):
    times: Floats
    peaks: Floats
    jumps: Floats
    """How far each peak is above the methane just before it."""


def find_blasts(times: Floats, values: Floats, since: float, until: float, lasts: float) -> Blasts:
    """Those that had died away by `until`."""
    starts = np.arange(since, until, MINUTE, dtype=float)
    methane = extremes(times, values, starts, MINUTE, lasts).high
    jumps = methane - earlier(methane, JUMP_MINUTES)
    at = np.flatnonzero(jumps[:-DECAY_MINUTES] >= LEAST_JUMP - 1e-9)
    at = at[at >= DECAY_MINUTES]
    before, after = (methane[at[:, None] + way * np.arange(1, DECAY_MINUTES + 1)] for way in (-1, 1))
    peak, jump = methane[at], jumps[at]
    # Each minute's share of the jump that is still there.
    left = 1 - (peak[:, None] - after) / jump[:, None]
    highest = (peak > np.fmax.reduce(before, axis=1)) & (peak >= np.fmax.reduce(after, axis=1))
    # Test gas is gone as soon as its hood comes off.
    sharpest_fall = np.fmax.reduce(-np.diff(left, axis=1, prepend=1), axis=1)
    gradual = (left[:, LINGER_MINUTES - 1] >= 0.2) & (sharpest_fall < 0.6)
    found = highest & gradual & (np.fmin.reduce(left, axis=1) <= 0.6)
    return Blasts(starts[at[found]], peak[found], jump[found])


def latest_jump(blasts: Blasts, at: Floats) -> Floats:
    """The median jump of the last three blasts that were known by each time, if the last is recent."""
    if not len(blasts.times):
        return np.full(len(at), np.nan)
    known = blasts.times + (DECAY_MINUTES + 1) * MINUTE
    return held(known, trailing_median(blasts.jumps, LATEST_BLASTS), at, COUNTS_FOR_SECONDS)
