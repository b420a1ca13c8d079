"""Sums of decision trees."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.methods.compiled.dense import WRONG_WIDTH
from app.methods.compiled.jit import INT, MATRIX, VECTOR, array, kernel
from app.methods.compiled.program import Floats, Program, floats

Indices = NDArray[np.integer[Any]]

# Walks in flight at once. They are independent, so the CPU overlaps their loads.
WALKS = 1024
ROWS = 256


class Tree(NamedTuple):
    """Arrays by node, the root first. A row goes left where x[feature] <= threshold. A leaf's left is −1."""

    left: Indices
    right: Indices
    feature: Indices
    threshold: Floats
    value: Floats
    """[nodes, k]; only the leaves' rows are read."""


@kernel(MATRIX, INT, array("uint32"), array("uint32"), array("uint32"), VECTOR, MATRIX)
def _walk(
    X: Floats,
    width: int,
    roots: Indices,
    children: Indices,
    feature: Indices,
    threshold: Floats,
    values: Floats,
) -> Floats:
    if X.shape[1] != width:
        raise ValueError(WRONG_WIDTH)
    u = np.uint64  # unsigned indices spare numba's check for negative ones
    leaves = u(len(values))
    out = np.zeros((len(X), values.shape[1]))
    cells = X.reshape(X.size)
    node, start, walking = np.empty(WALKS, np.uint32), np.empty(WALKS, np.uint64), np.empty(WALKS, np.uint32)
    for first_row in range(0, len(X), ROWS):
        rows = min(ROWS, len(X) - first_row)
        for first_tree in range(0, len(roots), WALKS // rows):
            trees = min(WALKS // rows, len(roots) - first_tree)
            for tree in range(trees):
                for row in range(rows):
                    walk = u(tree * rows + row)
                    node[walk], start[walk], walking[walk] = (
                        roots[first_tree + tree],
                        (first_row + row) * width,
                        walk,
                    )
            count = u(trees * rows)
            while count:
                kept = u(0)
                for i in range(count):
                    walk = walking[i]
                    at = u(node[walk])
                    to = children[u(2) * at + u(cells[start[walk] + feature[at]] > threshold[at])]
                    node[walk], walking[kept] = to, walk
                    kept += u(to >= leaves)
                count = kept
            for tree in range(trees):
                for row in range(rows):
                    for j in range(values.shape[1]):
                        out[first_row + row, j] += values[node[u(tree * rows + row)], j]
    return out


class Forest(Program):
    """The sum of the leaves that rows of `width` columns reach.

    Equal leaves are stored once and come first among the nodes, so a leaf's index is its row of `values`.
    """

    def __init__(self, trees: Sequence[Tree], width: int) -> None:
        left, right, feature, threshold, value = (np.concatenate(part) for part in zip(*trees, strict=True))
        sizes = [len(tree.left) for tree in trees]
        starts = np.cumsum([0, *sizes[:-1]])
        splits = left >= 0
        leaves = floats(value[~splits])
        as_bytes = leaves.view(f"V{leaves.strides[0]}")[:, 0]  # sorts far faster than unique(axis=0)
        _, first, leaf_index = np.unique(as_bytes, return_index=True, return_inverse=True)
        index = np.empty(len(left), np.uint32)
        index[~splits], index[splits] = leaf_index, len(first) + np.arange(splits.sum())
        children = np.column_stack([left, right]) + np.repeat(starts, sizes)[:, None]
        self.width, self.roots, self.values = width, index[starts], leaves[first]
        self.children = np.r_[np.arange(len(first)).repeat(2), index[children[splits].ravel()]].astype(
            np.uint32
        )
        self.feature = np.r_[np.zeros(len(first)), feature[splits]].astype(np.uint32)
        self.threshold = np.r_[np.zeros(len(first)), threshold[splits]]

    def run(self, X: Floats) -> Floats:
        return _walk(X, self.width, self.roots, self.children, self.feature, self.threshold, self.values)
