"""What a sensor's last hour says at a moment. No reading after that moment is looked at."""

from math import log1p, nan, sqrt

import numpy as np

from app.forecasting.traces import STEP, SensorTrace
from app.methods.arrays import Floats
from app.methods.compiled.jit import FLOAT, MATRIX, VECTOR, kernel

LOOK_BACK_SECONDS = 3600
_LAGS = (1, 2, 3, 4, 6, 10, 20)
"""In polls. Gas takes some of them to drift from one sensor to the next."""
WIDTH = 15 + len(_LAGS)
_POLLS = LOOK_BACK_SECONDS // STEP
# In polls: how quickly five means of the value forget, and two of its movement.
_MEANS, _MEMORIES = 5, (2, 4, 8, 20, 60, 6, 40)
_WEIGHTS = np.exp(-np.arange(_POLLS) / np.array(_MEMORIES)[:, None])
_WEIGHTS /= _WEIGHTS.sum(axis=1, keepdims=True)


@kernel(VECTOR, VECTOR, FLOAT, VECTOR, MATRIX)
def _features(times: Floats, values: Floats, stale_after: float, moments: Floats, weights: Floats) -> Floats:
    out, past = np.full((len(moments), WIDTH), nan), np.empty(_POLLS + 1)
    for row, moment in enumerate(moments):
        at, value = np.searchsorted(times, moment, "right") - 1, nan
        if at < 0 or moment - times[at] >= stale_after or values[at] != values[at]:
            continue
        # As if polled backwards. A value stands through a silence, so that a jump after one shows as a jump.
        # Where it had none, the next one that it had stands in.
        for poll in range(_POLLS + 1):
            then = moment - poll * STEP
            while at >= 0 and times[at] > then:
                at -= 1
            if at >= 0 and values[at] == values[at]:
                value = values[at]
            past[poll] = value
        now, own = past[0], out[row]
        own[0] = now
        for place, lag in enumerate(_LAGS):
            own[15 + place] = now - past[lag]
        for kind in range(len(weights)):
            total = 0.0
            for poll in range(_POLLS):
                change = now - past[poll] if kind < _MEANS else abs(past[poll] - past[poll + 1])
                total += weights[kind, poll] * change
            own[1 + kind] = total
        for place, polls in ((8, 6), (10, 20)):
            own[place], own[place + 1] = past[:polls].max() - now, now - past[:polls].min()
        steady = 0
        while steady < _POLLS and past[steady] == now:
            steady += 1
        last_move = np.sign(now - past[steady])
        own[12], own[13], own[14] = log1p(steady), last_move, last_move / sqrt(steady)
    return out


def features(trace: SensorTrace, moments: Floats) -> Floats:
    """[moments, WIDTH]: its value, then its means, extremes, last move and changes. NaN if it has none."""
    return _features(*trace, moments, _WEIGHTS)
