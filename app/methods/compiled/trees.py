"""Sums of decision trees."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Floats
from app.methods.compiled.dense import WRONG_WIDTH
from app.methods.compiled.jit import FLOAT, INT, MATRIX, array, kernel
from app.methods.compiled.program import Program, floats

Indices = NDArray[np.integer[Any]]
Words = NDArray[np.uint64]

# Trees walked side by side. Their loads overlap, and this many fit in registers.
LANES = 8
# Rows that go down one group of trees while it is in the cache.
ROWS = 256
# Steps between checks that every lane has reached a leaf: the only branch, and it often mispredicts.
STRIDE = 4


class Tree(NamedTuple):
    """Arrays by node, the root first. A row goes left where x[feature] <= threshold. A leaf's left is −1."""

    left: Indices
    right: Indices
    feature: Indices
    threshold: Floats
    value: Floats
    """[nodes, k]; only the leaves' rows are read."""


@kernel(MATRIX)
def _keys(X: Floats) -> Words:
    """Integers in the same order as the numbers. They compare in fewer cycles."""
    keys = np.empty(X.shape, np.uint64)
    for row in range(len(X)):
        for i in range(X.shape[1]):
            bits = np.float64(X[row, i] + 0.0).view(np.int64)  # adding 0 turns −0 into 0
            keys[row, i] = bits ^ (bits >> 63 | -(2**63))
    return keys


@kernel(MATRIX, INT, array("uint64", 2), array("uint64"), MATRIX, FLOAT)
def _walk(X: Floats, width: int, roots: Words, nodes: Words, values: Floats, divisor: float) -> Floats:
    if X.shape[1] != width:
        raise ValueError(WRONG_WIDTH)
    u = np.uint64  # unsigned indices spare numba's check for negative ones
    keys, out = _keys(X), np.zeros((len(X), values.shape[1]))
    first_split = u(3 * len(values)) << u(32)

    def step(row: np.uint64, link: np.uint64) -> Any:
        at = link >> u(32)
        return nodes[at + u(1) + u(keys[row, np.uint32(link)] > nodes[at])]

    def leaf(link: np.uint64, j: np.uint64) -> Any:
        return values[nodes[link >> u(32)], j]

    for first_row in range(0, len(X), ROWS):
        for group in range(len(roots)):
            for signed_row in range(first_row, min(first_row + ROWS, len(X))):
                row = u(signed_row)
                a, b, c, d = roots[group, 0], roots[group, 1], roots[group, 2], roots[group, 3]
                e, f, g, h = roots[group, 4], roots[group, 5], roots[group, 6], roots[group, 7]
                while max(a, b, c, d, e, f, g, h) >= first_split:
                    for _ in range(STRIDE):
                        a, b, c, d = step(row, a), step(row, b), step(row, c), step(row, d)
                        e, f, g, h = step(row, e), step(row, f), step(row, g), step(row, h)
                for column in range(values.shape[1]):
                    j = u(column)
                    half = leaf(a, j) + leaf(b, j) + leaf(c, j) + leaf(d, j)
                    out[row, j] += half + (leaf(e, j) + leaf(f, j) + leaf(g, j) + leaf(h, j))
    for signed_row in range(len(X)):
        for column in range(values.shape[1]):
            out[signed_row, column] /= divisor  # last, so that a mean of shares never rounds above 1
    return out


def _as_if_float32(threshold: Floats) -> Floats:
    """The largest x for which float32(x) <= threshold."""
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    halfway = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) > below, np.nextafter(halfway, -np.inf), halfway)


class Forest(Program):
    """The sum of the leaves that a row of `width` columns reaches, over `divisor`.

    With `float32`, rows go as if rounded to it first, as they are by scikit-learn's trees.

    A node is three words: a threshold's key, and links to its two children. A link holds the child's place
    and, in its low half, the child's feature, which saves a dependent load. Equal leaves are stored once,
    before the splits. A leaf links to itself, and has its row of `values` in place of a threshold.
    """

    def __init__(
        self, trees: Sequence[Tree], width: int, divisor: float = 1.0, float32: bool = False
    ) -> None:
        none = np.array([-1])
        padding = Tree(none, none, none, np.zeros(1), np.zeros((1, trees[0].value.shape[1])))
        trees = [*trees, *[padding] * (-len(trees) % LANES)]
        left, right, feature, threshold, value = (np.concatenate(part) for part in zip(*trees, strict=True))
        sizes = [len(tree.left) for tree in trees]
        starts, splits = np.cumsum([0, *sizes[:-1]]), left >= 0
        leaves = floats(value[~splits])
        as_bytes = leaves.view(f"V{leaves.strides[0]}")[:, 0]  # sorts far faster than unique(axis=0)
        _, distinct, leaf_number = np.unique(as_bytes, return_index=True, return_inverse=True)
        count = len(distinct)
        links = np.empty(len(left), np.int64)
        links[~splits] = 3 * leaf_number << 32
        links[splits] = 3 * (count + np.arange(splits.sum())) << 32 | feature[splits]
        children = np.column_stack([left, right]) + np.repeat(starts, sizes)[:, None]
        limits = _as_if_float32(threshold[splits]) if float32 else threshold[splits]
        nodes = np.empty((count + len(limits), 3), np.uint64)
        nodes[:count] = np.arange(count)[:, None] * [1, 3 << 32, 3 << 32]
        nodes[count:, 0], nodes[count:, 1:] = _keys(floats([limits]))[0], links[children[splits]]
        self.width, self.nodes, self.values = width, nodes.ravel(), leaves[distinct]
        self.divisor = float(divisor)
        self.roots = links[starts].astype(np.uint64).reshape(-1, LANES)

    def run(self, X: Floats) -> Floats:
        return _walk(X, self.width, self.roots, self.nodes, self.values, self.divisor)
