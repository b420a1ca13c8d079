"""One methane sensor's fitted forecaster.

For each horizon it gives the chance that the rise passes each rung of a ladder. The value, the interval and
the chance of any limit are all read off that one curve, so a limit can change without a new fit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log
from typing import NamedTuple

import numpy as np

from app.forecasting.features import features
from app.forecasting.traces import HORIZONS, METHANE, Source, Traces, without_calibrations
from app.methods.arrays import Floats
from app.methods.compiled import Program
from app.methods.compiled.jit import FLOAT, MATRIX, VECTOR, kernel

VALUE, LOW, HIGH, CHANCES = 0, 1, 2, 3
"""The columns of an outlook. The chances of the limits begin at the last."""
TAIL_ODDS = 20.0
"""A ladder's two outer rungs lie where the log odds have moved this much further."""
_SUREST = 1e-6
_NO_LIMITS = np.empty(0)


@kernel(MATRIX, VECTOR, VECTOR, FLOAT, FLOAT, VECTOR)
def _read_off(
    chances: Floats, rungs: Floats, now: Floats, step: float, tail: float, limits: Floats
) -> Floats:
    if chances.shape[1] + 2 != len(rungs):
        raise ValueError("the chances are not those of this ladder")
    out, odds = np.empty((len(now), CHANCES + len(limits))), np.empty(len(rungs))
    tail_odds = log((1 - tail) / tail)
    for row in range(len(now)):
        for rung in range(chances.shape[1]):  # the log odds of staying below it
            chance = min(max(chances[row, rung], _SUREST), 1 - _SUREST)
            odds[rung + 1] = log((1 - chance) / chance)
        odds[1:-1].sort()
        odds[0], odds[-1] = odds[1] - TAIL_ODDS, odds[-2] + TAIL_ODDS
        middle, low, high = np.interp(np.array([0.0, -tail_odds, tail_odds]), odds, rungs) / step
        # It gives only values that the sensor can report.
        middle = round(middle)
        for column, steps in enumerate((middle, min(ceil(low), middle), max(floor(high), middle))):
            out[row, column] = max(round(now[row] + steps * step, 4), 0.0)
        needed = (np.ceil(limits / step - 1e-6) - 0.5) * step - now[row]
        out[row, CHANCES:] = 1 / (1 + np.exp(np.interp(needed, rungs, odds)))
    return out


@dataclass
class RiseModel:
    scale: Program
    chances: Program
    """Of passing each inner rung of the first ladder, then of the second."""
    ladders: list[Floats]
    step: float
    tails: list[float]
    """For each horizon, the share that its interval leaves out on each side."""

    def outlook(self, X: Floats, limits: Floats = _NO_LIMITS) -> Floats:
        """[rows, horizons, columns]"""
        return self.read_off(self.chances.run(np.arcsinh(self.scale(X))), X[:, 0].copy(), limits)

    def read_off(self, chances: Floats, now: Floats, limits: Floats = _NO_LIMITS) -> Floats:
        out, start = np.empty((len(now), len(HORIZONS), CHANCES + len(limits))), 0
        for horizon, (rungs, tail) in enumerate(zip(self.ladders, self.tails, strict=True)):
            own = np.ascontiguousarray(chances[:, start : (start := start + len(rungs) - 2)])
            out[:, horizon] = _read_off(own, rungs, now, self.step, tail, limits)
        # What comes within the shorter horizon comes within the longer.
        return np.maximum.accumulate(out, axis=1)


@dataclass
class Forecaster:
    companions: list[Source]
    """The face's other sensors that it draws on."""
    model: RiseModel
    alone: RiseModel | None
    """For when a companion has no value. None if the sensor's own past says no more than its last value."""
    learnt_until: float


class Outlook(NamedTuple):
    now: float
    figures: Floats
    """[horizons, columns]"""
    without: list[Source]
    """The companions that had no value."""


def outlooks(
    forecasters: Mapping[str, Forecaster], traces: Traces, at: float, limits: Mapping[str, Sequence[float]]
) -> dict[str, Outlook]:
    """By sensor, for those that have one. One with no fresh, valid value is never read as steady."""
    moment = np.array([at])
    known = without_calibrations({source: trace.until(at) for source, trace in traces.items()})
    rows = {source: features(trace, moment) for source, trace in known.items()}
    rows = {source: row for source, row in rows.items() if row[0, 0] == row[0, 0]}
    found = {}
    for name, one in forecasters.items():
        without = [source for source in one.companions if source not in rows]
        model, companions = (one.alone, []) if without else (one.model, one.companions)
        if model and (METHANE, name) in rows:
            X = np.concatenate([rows[source] for source in [(METHANE, name), *companions]], axis=1)
            figures = model.outlook(X, np.array(limits[name], float))[0]
            found[name] = Outlook(float(X[0, 0]), figures, without)
    return found
