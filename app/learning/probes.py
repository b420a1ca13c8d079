"""The rows at which a method is asked, so that its answers can be copied."""

import numpy as np

from app.learning.fit_data import FitData
from app.methods.arrays import Floats, Ints

LEAST_PROBES, MOST_PROBES = 800, 1500
STRIDE = 0.3


def probes(rows: FitData, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The samples, then points near them. Both forms of the columns.

    A point is a sample moved by `STRIDE` of the gap between two others, so factors that go together still do.
    """
    part = rows.at_most(MOST_PROBES // 2)
    X, count = part.tamed, len(part.y)
    own = np.arange(max(2 * count, LEAST_PROBES)) % count
    one, other = rng.integers(count, size=(2, len(own)))
    points = X[own] + STRIDE * (X[one] - X[other]) * (np.arange(len(own)) >= count)[:, None]
    source = np.column_stack([_nearest(*column) for column in zip(X.T, points.T, strict=True)])
    return np.take_along_axis(part.plain, source, 0), np.take_along_axis(X, source, 0)


def _nearest(values: Floats, wanted: Floats) -> Ints:
    """For each wanted value, the sample whose own is nearest. A flag or a grade has none in between."""
    order = np.argsort(values)
    return order[np.searchsorted((values[order][1:] + values[order][:-1]) / 2, wanted)]
