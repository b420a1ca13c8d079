"""Gradient boosting of randomly cut trees, which keeps to the factors' directions.

A tree that may only rise cannot take back what earlier ones overshot, so plain boosting soon stalls under
directions. Here each round also returns to a few earlier trees, lets their leaves fade, and fits them again.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from app.learning.fit_data import FitData
from app.learning.held_trees import in_order, neighbours
from app.learning.random_trees import Growth, grow
from app.learning.roster import BoostingParams
from app.methods.arrays import Floats, Ints
from app.methods.compiled import Forest, Program, Tree

REVISITS = 3
FADING = 0.8
"""At each visit, a tree's leaves lose this share of the learning rate."""
HELD_NUMBER_REVISITS, HELD_NUMBER_FADING = 6, 1.5
"""A number is boosted for many rounds, in which the steps that noise put toward danger would pile up."""
MOST_PULL = 1.8
"""A visit closes rate × (1 + fading) of a leaf's gap to where it settles. From 2 on, the gap would grow."""
DEEPEST = 12
MOST_PAIRS = 50_000
"""Of neighbouring leaves in a tree. With many directed factors they grow nearly as the leaves squared."""
# The weight of the zero that a leaf is drawn toward. Outcomes of yes or no are the noisier.
NUMBER_PRIOR, ODDS_PRIOR = 1.0, 5.0
VALIDATIONS, PATIENCE = 2, 20
UNTUNED_ROUNDS = 60
MOST_ROWS = 40_000
MOST_WORK = 2_000_000
"""Rows times rounds. A large table needs fewer rounds, as its trees are deeper."""


@dataclass
class _Stage:
    tree: Tree
    leaf: Ints
    """Of each row."""
    pairs: Ints
    """Of neighbouring leaves, whose values must stay in order."""


def boost(params: BoostingParams, rows: FitData, tamed: bool) -> Program:
    """The value, or the log odds of the second of two levels."""
    rows = rows.at_most(MOST_ROWS)
    rounds = min(params.max_iter, max(MOST_WORK // len(rows.y), UNTUNED_ROUNDS))
    # With as many trees as rows, a small table is fitted as closely as it can bear.
    rounds = min(rounds, len(rows.y)) if rows.numeric else _best_rounds(params, rows, tamed, rounds)
    booster = _Booster(params, rows, tamed)
    for _ in range(rounds):
        booster.add_tree()
    return booster.program()


def _best_rounds(params: BoostingParams, rows: FitData, tamed: bool, most: int) -> int:
    """Odds grow surer with every round, so validation must say when to stop. Values only settle."""
    trials = []
    for train, test in rows.inner_folds()[:VALIDATIONS]:
        weight = np.zeros(len(rows.y))  # a row without weight is estimated, but teaches nothing
        weight[train] = rows.weight[train]
        trials.append((_Booster(params, replace(rows, weight=weight), tamed), test))
    if not trials:
        return min(most, UNTUNED_ROUNDS)
    best, least = 1, np.inf
    for rounds in range(1, most + 1):
        error = 0.0
        for booster, test in trials:
            booster.add_tree()
            odds = booster.estimate[test]
            error += rows.weight[test] @ (np.logaddexp(0, odds) - booster.y[test] * odds)
        if error < least:
            best, least = rounds, error
        elif rounds >= best + PATIENCE:
            break
    return min(most, round(1.2 * best) + 3)  # all the rows bear a little more


class _Booster:
    def __init__(self, params: BoostingParams, rows: FitData, tamed: bool) -> None:
        self.rows, self.rate, self.rng = rows, params.learning_rate, np.random.default_rng(rows.seed)
        self.columns = np.ascontiguousarray(rows.columns(tamed).T)
        depth = np.log2(params.max_leaf_nodes) if params.max_leaf_nodes else np.log2(len(rows.y)) - 2
        self.depth = int(np.clip(depth, 1, DEEPEST))
        if rows.numeric:
            self.y, self.prior, self.start = rows.y, NUMBER_PRIOR, float(np.median(rows.y))
        else:
            self.y, self.prior = (rows.y > rows.y.min()).astype(np.float64), ODDS_PRIOR
            self.start = float(logit(np.average(self.y, weights=rows.weight)))
        held_number = rows.numeric and rows.directions.any()
        self.revisits = HELD_NUMBER_REVISITS if held_number else REVISITS
        self.fading = min(HELD_NUMBER_FADING if held_number else FADING, MOST_PULL / self.rate - 1)
        self.estimate = np.full(len(rows.y), self.start)
        self.stages: list[_Stage] = []
        self.limit = np.inf

    def add_tree(self) -> None:
        if self.rows.numeric:  # Huber's loss, by which a few wild errors pull no harder than large ones
            errors = np.abs(self.y - self.estimate)
            # On a coarse scale the likeliest mark is wanted, which is nearer the median than the mean.
            typical = 0.0 if self.rows.coarse else np.median(errors)
            self.limit = max(4 * typical, 0.4 * errors.mean())
        directions, pulls = self.rows.directions, self._pulls()
        growth = Growth(self.depth, self.prior, len(self.columns))
        tree, leaf = grow(self.columns, *pulls, directions, growth, self.rng)
        self.stages.append(_Stage(tree, leaf, neighbours(tree, directions)))
        if len(self.stages[-1].pairs) > MOST_PAIRS:
            self.depth -= 1
        self._visit(self.stages[-1], *pulls)
        for earlier in self.rng.integers(len(self.stages), size=self.revisits):
            self._visit(self.stages[earlier], *self._pulls())

    def program(self) -> Program:
        trees = [stage.tree for stage in self.stages]
        trees[0] = trees[0]._replace(value=trees[0].value + self.start)
        return Forest(trees, len(self.columns))

    def _pulls(self) -> tuple[Floats, Floats]:
        """How each row pulls on its estimate, and how stiffly: the loss's slope and curvature."""
        weight = self.rows.weight
        if self.rows.numeric:
            return weight * (self.y - self.estimate).clip(-self.limit, self.limit), weight
        chance = expit(self.estimate)
        return weight * (self.y - chance), weight * chance * (1 - chance)

    def _visit(self, stage: _Stage, pull: Floats, weight: Floats) -> None:
        value = stage.tree.value[:, 0]
        size = np.bincount(stage.leaf, weight, len(value)).astype(np.float64) + self.prior
        step = np.bincount(stage.leaf, pull, len(value)) / size - self.fading * value
        moved = in_order(value + self.rate * step, size, stage.pairs)
        self.estimate += (moved - value)[stage.leaf]
        value[:] = moved
