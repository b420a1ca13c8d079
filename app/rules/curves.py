"""A sensor's readings on an even grid of time. NaN stands for a step of which nothing is known."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.methods.arrays import Floats
from app.rules.reasons import SensorId
from app.rules.setup import FaceSetup
from app.rules.thresholds import Position
from app.terms.times import HOUR

SETTLING_SECONDS = 120
"""Time for an hour's last readings to arrive."""


class Extremes(NamedTuple):
    """The lowest and highest value in each step."""

    low: Floats
    high: Floats

    @property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2


def finished_by(now: float) -> float:
    """The end of the last hour that can be judged."""
    return (now - SETTLING_SECONDS) // HOUR * HOUR


def held(times: Floats, values: Floats, at: Floats, lasts: float) -> Floats:
    """The value in force at each time. `times` are in order, and a value `lasts` so many seconds."""
    if not len(times):
        return np.full(len(at), np.nan)
    last = times.searchsorted(at, "right") - 1
    return np.where((last >= 0) & (at - times[last] < lasts), values[last], np.nan)


def extremes(times: Floats, values: Floats, starts: Floats, step: float, lasts: float) -> Extremes:
    """A step with no reading has the value in force at its end, as some are sent only on change."""
    places = ((times - starts[0]) // step).astype(int)
    inside = (places >= 0) & (places < len(starts))
    low, high = np.full((2, len(starts)), np.nan)
    np.fmin.at(low, places[inside], values[inside])
    np.fmax.at(high, places[inside], values[inside])
    empty = np.isnan(low)
    low[empty] = high[empty] = held(times, values, np.nextafter(starts[empty] + step, -np.inf), lasts)
    return Extremes(low, high)


def earlier(values: Floats, steps: int) -> Floats:
    return np.concatenate([np.full(steps, np.nan), values])[: len(values)]


def median_of_most(rows: Floats) -> Floats:
    """Each row's median, or the lower of its two. NaN unless most of the row is known."""
    known = np.isfinite(rows).sum(axis=1)
    medians = np.sort(rows, axis=1)[np.arange(len(rows)), np.maximum(known - 1, 0) // 2]
    return np.where(2 * known > rows.shape[1], medians, np.nan)


def trailing_median(values: Floats, steps: int) -> Floats:
    """Of each known step and those before it, so that one blast or calibration moves nothing."""
    windows = sliding_window_view(np.concatenate([np.full(steps - 1, np.nan), values]), steps)
    return np.where(np.isnan(values), np.nan, median_of_most(windows))


def position_of(setup: FaceSetup, sensor: SensorId) -> Position | None:
    own = setup.sensors.get(sensor[1])
    return own.position if own and own.factor == sensor[0] else None
