"""Random forests and extra trees that keep to the factors' directions.

For levels they are scikit-learn's trees, grown here because its forests spend longer on each tree's set-up
than a small table takes to fit.
"""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from app.learning.fit_data import FitData
from app.learning.held_trees import held
from app.learning.measures import standard_error
from app.learning.random_trees import Growth, grow
from app.learning.roster import ForestParams
from app.methods.arrays import Floats, Ints
from app.methods.compiled import Forest, Program
from app.methods.compiler import compile_trees, tree_of

# The most leaves in a forest, about 15 MB. To stay within it, a forest gets fewer trees, then smaller ones.
LEAVES = 350_000
LEAST_TREES = 40
# Holding a tree to directions takes time that grows faster than its leaves. It also smooths it, so fewer do.
HELD_LEAVES, HELD_LEAVES_A_TREE = 20_000, 1000
SMOOTHABLE_SAMPLES = 30
DEEPEST = 30
FOREST_CUTS = 4
"""A random forest of numbers takes the best of this many cuts on a column."""
MAKE_UP = 6.0
"""Holding flattens a tree, so later ones aim past each outcome: in the end, by this many mean errors."""


class _Grown(NamedTuple):
    trees: list[Any]
    bags: list[Ints]
    """The rows that each tree was fitted to."""


def number_forest(params: ForestParams, rows: FitData, X: Floats, *, extra: bool) -> Program:
    """Extra trees see every row and column. A random forest draws both, and tries harder at each cut."""
    (n, width), rng = X.shape, np.random.default_rng(rows.seed)
    count, leaves = _size(params, rows, n)
    columns = max(int((params.max_features or (1.0 if extra else 0.5)) * width), 1)
    # Leaves of two rows keep a tree of all the rows as quick to walk as one of a bootstrap sample.
    least_rows = max(params.min_samples_leaf or (2 if extra else 1), ceil(n / leaves))
    growth = Growth(DEEPEST, 1e-9, columns, 1 if extra else FOREST_CUTS, least_rows)
    level, spread, aim, trees = rows.y.mean(), rows.y.std() or 1.0, rows.y.copy(), []
    usual = np.median(np.abs(aim - np.median(aim)))  # no error counts for more, so a wild one is not chased
    for _ in range(count):
        copies = rows.weight if extra else rng.multinomial(n, rows.weight / rows.weight.sum())
        bag = np.flatnonzero(copies)
        weight = copies[bag] / copies[bag].mean()
        pull = weight * (aim[bag] - level) / spread
        tree, leaf = grow(X[bag].T.copy(), pull, weight, rows.directions, growth, rng)
        size = np.bincount(leaf, weight, len(tree.left)).astype(np.float64)
        total = np.bincount(leaf, weight * aim[bag], len(tree.left))
        np.divide(total, size, out=tree.value[:, 0], where=size > 0)
        if rows.directions.any():
            tree = held(tree, size, rows.directions)
            error = rows.y[bag] - tree.value[leaf, 0]
            limit = min(2 * np.abs(error).mean(), usual)
            aim[bag] += MAKE_UP / count * error.clip(-limit, limit)
        trees.append(tree)
    return Forest(trees, width, count)


def level_forest(params: ForestParams, rows: FitData, *, extra: bool) -> Program:
    """Extra trees cut at random, and see every row. A random forest cuts best, on bootstrap samples."""
    weight, drawn, rare = rows.weight, len(rows.y), 0 if extra else rows.rare_samples
    if rare:  # each tree draws both outcomes equally often, and calibration restores the true odds
        level = np.unique(rows.y, return_inverse=True)[1]
        weight, drawn = weight / np.bincount(level, weight)[level], min(max(2 * rare, 30), drawn)
    count, leaves = _size(params, rows, drawn)
    settings = {
        "splitter": "random" if extra else "best",
        "max_features": params.max_features or (0.4 if extra else "sqrt"),
        "max_leaf_nodes": leaves if drawn > leaves else None,
    }
    X32 = rows.tamed.astype(np.float32)

    def with_leaves(leaf: int) -> _Grown:
        draws = None if extra else drawn
        return _grow(rows, X32, weight, count, draws, settings | {"min_samples_leaf": leaf})

    if rare < SMOOTHABLE_SAMPLES or params.min_samples_leaf:
        return _compiled(with_leaves(params.min_samples_leaf or 1), rows.directions)
    # Rare events are often mostly noise: large leaves stay unless small ones are clearly better out of bag.
    smooth, sharp = with_leaves(round(np.sqrt(drawn) / 2)), with_leaves(1)
    gain = (_out_of_bag(smooth, X32) - level) ** 2 - (_out_of_bag(sharp, X32) - level) ** 2
    clear = np.average(gain, weights=weight) > standard_error(gain, weight, rows.groups)
    return _compiled(sharp if clear else smooth, rows.directions)


def _size(params: ForestParams, rows: FitData, drawn: int) -> tuple[int, int]:
    """The number of trees of `drawn` rows, and the most leaves in each."""
    directed = rows.directions.any()
    count = min(params.n_estimators, max((HELD_LEAVES if directed else LEAVES) // drawn, LEAST_TREES))
    return count, HELD_LEAVES_A_TREE if directed else LEAVES // count


def _compiled(grown: _Grown, directions: Floats) -> Program:
    if not directions.any():
        return compile_trees(grown.trees)
    trees = [held(tree_of(one), one.tree_.weighted_n_node_samples, directions) for one in grown.trees]
    return Forest(trees, len(directions), len(trees), float32=True)


def _grow(
    rows: FitData, X: Any, weight: Floats, count: int, draws: int | None, settings: dict[str, Any]
) -> _Grown:
    chance, grown = np.random.RandomState(rows.seed), _Grown([], [])
    # One row of each level is in every bag, if need be without weight, so that all trees know all levels.
    always = np.zeros(len(X), dtype=bool)
    always[np.unique(rows.y, return_index=True)[1]] = True
    with config_context(skip_parameter_validation=True):
        for _ in range(count):
            copies = weight if draws is None else chance.multinomial(draws, weight / weight.sum())
            bag = np.flatnonzero((copies > 0) | always)
            tree = DecisionTreeClassifier(criterion="entropy", random_state=chance, **settings)
            grown.trees.append(tree.fit(X[bag], rows.y[bag], copies[bag].astype(float), check_input=False))
            grown.bags.append(np.flatnonzero(copies))
    return grown


def _out_of_bag(grown: _Grown, X: Any) -> Floats:
    """Each row's chance of the second level, by the trees that did not see it."""
    votes, voters = np.zeros(len(X)), np.zeros(len(X))
    for tree, bag in zip(*grown, strict=True):
        unseen = np.ones(len(X))
        unseen[bag] = 0
        votes += tree.tree_.predict(X)[:, 1] * unseen
        voters += unseen
    return np.asarray(votes / voters.clip(min=1))
