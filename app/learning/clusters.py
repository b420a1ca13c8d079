"""Finds the clusters in a table whose rows come many to a face, alike but not twins."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import pairwise_distances_argmin

from app.methods.arrays import Floats, Ints

APART = 1.5
"""A cluster's gap to all other rows is at least this many times the widest gap within it."""
LARGEST = 0.25
LEAST_ROWS = 3
MEASURED_ROWS = 1500


def clusters(X: Floats) -> Ints | None:
    """A group for each row, or None unless most of the rows lie in clusters. `X` holds measurements."""
    X = X / np.nanmax(np.abs(X), axis=0)  # or the spread of tiny numbers would underflow to 0
    Z = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0))
    points = np.random.default_rng(0).permutation(np.unique(Z, axis=0))[:MEASURED_ROWS]
    n = len(points)
    if n * LARGEST < LEAST_ROWS:
        return None
    # Row i joins two nodes into node n + i. Going down from the root finds the largest clusters.
    joins, cluster = linkage(points, "single"), np.full(2 * n - 1, -1)
    for at in reversed(range(n - 1)):
        for part in joins[at, :2].astype(np.int64):
            cluster[part] = cluster[n + at]
            if cluster[part] < 0 and part >= n:
                _, _, widest, size = joins[part - n]
                if LEAST_ROWS <= size <= n * LARGEST and joins[at, 2] >= APART * widest:
                    cluster[part] = part
    if np.mean(cluster[:n] >= 0) < 0.5:
        return None
    return np.asarray(
        np.where(cluster[:n] >= 0, cluster[:n], np.arange(n))[pairwise_distances_argmin(Z, points)]
    )
