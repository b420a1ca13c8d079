"""What a sensor's last hour says at a moment. No reading after that moment is looked at."""

from math import log1p, nan, sqrt

import numpy as np

from app.forecasting.traces import STEP, SensorTrace
from app.methods.arrays import Floats
from app.methods.compiled.jit import FLOAT, MATRIX, VECTOR, kernel

LOOK_BACK_SECONDS = 3600
WIDTH = 17
_POLLS = LOOK_BACK_SECONDS // STEP
# In polls: how quickly five means of the value forget, and two of its movement.
_MEANS, _MEMORIES = 5, (2, 4, 8, 20, 60, 6, 40)
_WEIGHTS = np.exp(-np.arange(_POLLS) / np.array(_MEMORIES)[:, None])
_WEIGHTS /= _WEIGHTS.sum(axis=1, keepdims=True)


@kernel(VECTOR, VECTOR, FLOAT, VECTOR, MATRIX)
def _features(times: Floats, values: Floats, stale_after: float, moments: Floats, weights: Floats) -> Floats:
    out, past = np.full((len(moments), WIDTH), nan), np.empty(_POLLS + 1)
    for row, moment in enumerate(moments):
        # As if polled backwards from the moment. Where it had no value, the next one that it had stands in.
        at, value = np.searchsorted(times, moment, "right") - 1, nan
        for poll in range(_POLLS + 1):
            then = moment - poll * STEP
            while at >= 0 and times[at] > then:
                at -= 1
            if at >= 0 and then - times[at] < stale_after and values[at] == values[at]:
                value = values[at]
            past[poll] = value
        now, own = past[0], out[row]
        if now != now:
            continue
        own[0], own[1], own[2] = now, now - past[1], now - past[2]
        for kind in range(len(weights)):
            total = 0.0
            for poll in range(_POLLS):
                change = now - past[poll] if kind < _MEANS else abs(past[poll] - past[poll + 1])
                total += weights[kind, poll] * change
            own[3 + kind] = total
        for place, polls in ((10, 6), (12, 20)):
            own[place], own[place + 1] = past[:polls].max() - now, now - past[:polls].min()
        steady = 0
        while steady < _POLLS and past[steady] == now:
            steady += 1
        last_move = np.sign(now - past[steady])
        own[14], own[15], own[16] = log1p(steady), last_move, last_move / sqrt(steady)
    return out


def features(trace: SensorTrace, moments: Floats) -> Floats:
    """[moments, WIDTH]: its value, then its changes, means, extremes and last move. NaN if it has none."""
    return _features(*trace, moments, _WEIGHTS)
