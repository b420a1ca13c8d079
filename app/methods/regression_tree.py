"""Growing a regression tree by standard deviation reduction (formula 1 of the enhanced CART paper)."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from app.methods.arrays import Floats, Ints
from app.methods.base import Report
from app.methods.compiled import Forest, Tree


@dataclass(eq=False)
class Node:
    rows: Ints
    feature: int = 0
    threshold: float = 0.0
    children: list["Node"] = field(default_factory=list)
    """Empty for a leaf; otherwise the rows at or below the threshold, then those above."""

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def paths(self) -> Iterator[list["Node"]]:
        """From here to each leaf, in the order of `walk`."""
        if not self.children:
            yield [self]
        for child in self.children:
            yield from ([self, *path] for path in child.paths())


def deviation(y: Floats, weight: Floats) -> float:
    return float(np.sqrt(np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)))


def best_split(X: Floats, y: Floats, weight: Floats, min_leaf: int) -> tuple[float, int, float]:
    """The largest sd(N) − Σ |Ni| / |N| · sd(Ni), or 0 without a split; its feature; its threshold."""
    centred, whole = y - np.average(y, weights=weight), deviation(y, weight)
    moments = np.array([weight, weight * centred, weight * centred**2])

    def spread(order: Ints) -> Floats:
        count, total, squares = moments[:, order].cumsum(axis=1)
        return np.asarray(np.sqrt((count * squares - total**2).clip(min=0)))  # |N| · sd of each prefix

    best = (0.0, 0, 0.0)
    for feature, column in enumerate(X.T):
        order = np.argsort(column, kind="stable")
        values, cuts = column[order], np.arange(min_leaf, len(y) - min_leaf + 1)
        cuts = cuts[values[cuts - 1] < values[cuts]]
        if not len(cuts):
            continue
        reduction = whole - (spread(order)[cuts - 1] + spread(order[::-1])[len(y) - cuts - 1]) / weight.sum()
        if reduction.max() > best[0]:
            below, above = values[cuts[reduction.argmax()] - 1 :][:2]
            middle = below / 2 + above / 2
            best = (float(reduction.max()), feature, float(middle if below <= middle < above else below))
    return best


def grow(
    X: Floats,
    y: Floats,
    weight: Floats,
    *,
    min_split: int,
    min_leaf: int,
    min_deviation: float,
    max_leaves: int,
) -> Node:
    """Splits the leaf with the most to gain first. `min_deviation` is a share of the root's."""
    root, floor = Node(np.arange(len(y))), min_deviation * deviation(y, weight)
    gains: dict[Node, float] = {}
    fresh = [root]
    for _ in range(max_leaves - 1):
        for node in fresh:
            rows = node.rows
            if len(rows) >= min_split and deviation(y[rows], weight[rows]) >= floor:
                reduction, node.feature, node.threshold = best_split(X[rows], y[rows], weight[rows], min_leaf)
                gains[node] = reduction * weight[rows].sum()
        if not any(gains.values()):
            break
        node = max(gains, key=gains.__getitem__)
        del gains[node]
        above = X[node.rows, node.feature] > node.threshold
        fresh = node.children = [Node(node.rows[~above]), Node(node.rows[above])]
    return root


def router(root: Node, width: int) -> Forest:
    """Gives each row the number of its leaf, counted in the order of `walk`."""
    index = {node: number for number, node in enumerate(root.walk())}
    left, right = np.array([[index[child] for child in node.children] or [-1, -1] for node in index]).T
    feature, threshold = np.array([n.feature for n in index]), np.array([n.threshold for n in index])
    return Forest([Tree(left, right, feature, threshold, np.cumsum(left < 0)[:, None] - 1.0)], width)


def rule(path: list[Node], names: list[str]) -> Report:
    """The conditions that lead down a path. A later split on the same side of a feature is always tighter."""
    limits = {
        (node.feature, ">" if child is node.children[1] else "<="): node.threshold
        for node, child in pairwise(path)
    }
    return {
        "conditions": [
            {"feature": names[f], "operator": sign, "value": v} for (f, sign), v in limits.items()
        ],
        "text": " and ".join(f"{names[f]} {sign} {v:.10g}" for (f, sign), v in limits.items()) or "always",
    }
