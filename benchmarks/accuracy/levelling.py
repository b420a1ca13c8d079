"""What a model without directions loses if its answers are changed just enough to keep to one.

This is far too slow to serve. It shows whether the cost of a direction lies in the table or in our methods.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from app.learning.build import build
from benchmarks.accuracy.runs import as_samples, table, without_directions

MOST_ROWS = 600
"""Tested in each fold."""
POINTS = 120


def levelled_errors(name, folds, seed):
    """Held-out errors of the forecast as it is, and by the name of the factor that it is levelled along."""
    definition, X, y = table(name)
    directed = {j: one for j, one in enumerate(definition.features) if one.danger}
    plain, by_factor = [], {one.name: [] for one in directed.values()}
    for train, test in folds:
        predictor = build(without_directions(definition), as_samples(X[train], y[train]), seed).predictor
        test = np.random.default_rng(seed).permutation(test)[:MOST_ROWS]
        plain.extend(predictor.predict(X[test]).value - y[test])
        for j, one in directed.items():
            by_factor[one.name].extend(_levelled(predictor, X[train], X[test], j, one.direction) - y[test])
    return np.abs(plain), {factor: np.abs(errors) for factor, errors in by_factor.items()}


def _levelled(predictor, known, asked, column, direction):
    """An isotonic fit to each row's answers along the column. Values unlikely for the row hardly count."""
    others, its_others = (np.c_[np.delete(X, column, 1), np.ones(len(X))] for X in (known, asked))
    line = np.linalg.lstsq(others, known[:, column])[0]
    spread = np.std(known[:, column] - others @ line)
    marks = np.quantile(known[:, column], np.linspace(0, 1, POINTS), method="nearest")
    values = []
    for row, usual in zip(asked, its_others @ line, strict=True):
        along = np.unique(np.r_[marks, row[column]])
        rows = np.tile(row, (len(along), 1))
        rows[:, column] = along
        weights = np.exp(-0.5 * ((along - usual) / spread) ** 2) * np.gradient(along) + 1e-9
        fit = isotonic_regression(predictor.predict(rows).value, weights=weights, increasing=direction > 0)
        values.append(fit.x[np.searchsorted(along, row[column])])
    return np.array(values)
