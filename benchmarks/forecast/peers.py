"""The peers. Each gives its values [rows, horizons], and for each limit a score of reaching it."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.forecast.longwall import POLLS

LAGS, WINDOWS = (1, 2, 3, 6, 10, 20), (6, 20, 60)
_BOOSTING = {"n_estimators": 200, "learning_rate": 0.03, "n_jobs": 1, "verbose": -1, "random_state": 0}


class Answers(NamedTuple):
    values: np.ndarray
    scores: dict[float, np.ndarray]


def same_as_now(table, rows, limits):
    now = np.column_stack([table.series[rows]] * len(POLLS))
    return Answers(now, dict.fromkeys(limits, now))


def _lagged(series):
    past = sliding_window_view(np.r_[np.full(WINDOWS[-1], series[0]), series], WINDOWS[-1] + 1)[:, ::-1]
    summaries = [sum_up(past[:, :size], axis=1) for size in WINDOWS for sum_up in (np.mean, np.max, np.min)]
    return np.column_stack([series, np.column_stack([past[:, LAGS], *summaries]) - series[:, None]])


def lightgbm(table, rows, limits):
    """On every sensor's lags and windows, in three ways: by name."""
    X, train = (
        np.hstack([_lagged(one) for one in table.columns.values()]),
        np.arange(table.first_test - POLLS[-1]),
    )
    highest, found = table.highest(train), {}
    for name, objective in (("LightGBM, mean rise", "l2"), ("LightGBM, median rise", "l1")):
        fits = (
            LGBMRegressor(objective=objective, **_BOOSTING).fit(X[train], one - table.series[train])
            for one in highest.T
        )
        values = np.column_stack([table.series[rows] + fit.predict(X[rows]) for fit in fits])
        found[name] = Answers(values, dict.fromkeys(limits, values))

    def chances(reached):
        if not reached.any() or reached.all():
            return np.zeros(len(rows))
        return LGBMClassifier(**_BOOSTING).fit(X[train], reached).predict_proba(X[rows])[:, 1]

    scores = {limit: np.column_stack([chances(one >= limit) for one in highest.T]) for limit in limits}
    return found | {"LightGBM, classifier": Answers(np.full((len(rows), len(POLLS)), np.nan), scores)}


def chronos(table, rows, limits):
    """Its answers, and its CPU seconds a forecast in batches and alone. None if it cannot be run."""
    if not (python := os.environ.get("CHRONOS_PYTHON")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "asked.npz"), series=table.series, rows=rows, steps=POLLS[-1])
        if subprocess.run([python, Path(__file__).with_name("chronos_run.py"), folder]).returncode:
            return None
        answered = dict(np.load(Path(folder, "answered.npz")))
    # [rows, horizons, levels]. The highest of a path lies above each step's median, so the peer is given
    # whichever of its quantiles serves it best on these very rows.
    tops = np.stack([answered["quantiles"][:, :polls].max(axis=1) for polls in POLLS], axis=1)
    each = [Answers(tops[..., at], dict.fromkeys(limits, tops[..., at])) for at in range(tops.shape[2])]
    return each, float(answered["seconds"]), float(answered["alone"])
