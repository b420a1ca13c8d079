"""A generated coal face. Gas comes in swells, which reach T1 two minutes before T2."""

import numpy as np

from app.forecasting.traces import SensorTrace

T1, T2, SHEARER = ("methane", "T1"), ("methane", "T2"), ("production", "S")
START = 1_700_006_400.0
POLLS_A_DAY = 2880
SWELL = np.exp(-(((np.arange(30) - 10) / 4) ** 2))


def columns(polls=POLLS_A_DAY, seed=0, swells=None):
    """`swells` are sizes by the poll at which they begin; by default, one comes about every 40 minutes."""
    rng, gas = np.random.default_rng(seed), np.zeros(polls)
    if swells is None:
        swells = {at + rng.integers(30): rng.uniform(0.3, 1.0) for at in range(0, polls - 70, 80)}
    gas[list(swells)] = list(swells.values())
    gas = np.convolve(gas, SWELL)[:polls]
    values = {T1: 0.2 + 0.6 * gas, T2: 0.4 + 0.9 * np.r_[np.zeros(4), gas[:-4]]}
    noisy = {sensor: np.round(own + rng.normal(0, 0.008, polls), 2) for sensor, own in values.items()}
    return noisy | {SHEARER: (np.arange(polls) // 7 % 2).astype(float)}


def times(polls, start=START):
    return start + 30.0 * np.arange(polls)


def traces(made, stale_after=300.0):
    return {sensor: SensorTrace(times(len(own)), own, stale_after) for sensor, own in made.items()}


def changes_only(trace):
    sent = np.diff(trace.values, prepend=np.inf) != 0
    return trace._replace(times=trace.times[sent], values=trace.values[sent])


def as_file(made, start=START):
    moments = times(len(made[T1]), start).astype("datetime64[s]")
    lines = [",".join([f"{at}Z", *map(str, row)]) for at, *row in zip(moments, *made.values(), strict=True)]
    return "\n".join([",".join(["time", *(name for _, name in made)]), *lines]).encode()


SETUP = {"kind": "coal_face", "sensors": {name: {"factor": factor} for factor, name in (T1, T2, SHEARER)}}
SETUP["sensors"]["T1"]["position"] = SETUP["sensors"]["T2"]["position"] = "face"
