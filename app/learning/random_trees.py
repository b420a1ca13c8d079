"""Grows one tree of a booster. Its cuts are drawn at random, so that a sum of many is smooth."""

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.compiled.jit import FLOAT, INT, MATRIX, VECTOR, kernel

DRAWS = 6
"""Tries at two rows that differ on a column, between which to cut it."""


@kernel(MATRIX, VECTOR, VECTOR, VECTOR, INT, FLOAT, INT, reorder_sums=True)
def grow(
    columns: Floats, pull: Floats, weight: Floats, directions: Floats, depth: int, prior: float, seed: int
) -> tuple[Ints, Ints, Floats, Ints]:
    """Each node's left child (the right one is next), column and threshold, and each row's leaf.

    `columns` is [column, row]. A leaf is worth Σ pull / (Σ weight + prior). Of one cut on each column, a node
    takes the best that does not go against the column's direction.
    """
    np.random.seed(seed)
    width, n = columns.shape
    most = min(2 * n, 2 ** (depth + 1))
    left, feature, threshold = np.full(most, -1), np.zeros(most, np.int64), np.zeros(most)
    start, end, level = np.zeros(most, np.int64), np.full(most, n), np.zeros(most, np.int64)
    order, leaf, count = np.arange(n), np.zeros(n, np.int64), 1
    for node in range(most):
        if node == count:
            break
        rows = order[start[node] : end[node]]
        all_pull = all_weight = 0.0
        for row in rows:
            all_pull, all_weight, leaf[row] = all_pull + pull[row], all_weight + weight[row], node
        if level[node] == depth or len(rows) < 2:
            continue
        best = whole = all_pull**2 / (all_weight + prior) + 1e-12
        for j in range(width):
            x = columns[j]
            one = other = x[rows[int(np.random.random() * len(rows))]]
            for _ in range(DRAWS):
                if one == other:
                    other = x[rows[int(np.random.random() * len(rows))]]
            cut = one + (other - one) * np.random.random()
            if not cut < max(one, other):
                continue
            low_pull = low_weight = 0.0
            for at in range(len(rows)):
                row = np.uint64(rows[at])  # unsigned, which spares numba's check for a negative index
                low_pull += pull[row] * (x[row] <= cut)
                low_weight += weight[row] * (x[row] <= cut)
            low = low_pull / (low_weight + prior)
            high = (all_pull - low_pull) / (all_weight - low_weight + prior)
            gain = low * low_pull + high * (all_pull - low_pull)
            if gain > best and (high - low) * directions[j] >= 0:
                best, feature[node], threshold[node] = gain, j, cut
        if best == whole:
            continue
        x, below = columns[feature[node]], 0
        for at in range(len(rows)):
            row = rows[at]
            rows[at], rows[below] = rows[below], row
            below += x[row] <= threshold[node]
        left[node], middle = count, start[node] + below
        start[count], end[count], start[count + 1], end[count + 1] = start[node], middle, middle, end[node]
        level[count : count + 2] = level[node] + 1
        count += 2
    return left[:count].copy(), feature[:count].copy(), threshold[:count].copy(), leaf
