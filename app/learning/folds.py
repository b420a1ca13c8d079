"""Which cases are held out together."""

from dataclasses import dataclass
from math import prod

import numpy as np

from app.definition import Definition
from app.learning.cases import Cases, Floats, Ints
from app.learning.similarity import twin_groups

FOLDS = 5
COARSE_VALUES = 6


@dataclass(frozen=True)
class Folds:
    scheme: str
    """`shuffled` or `forward`."""
    splits: list[tuple[Ints, Ints]]
    """Training rows and held-out rows."""
    note: str | None = None


def case_groups(definition: Definition, cases: Cases) -> Ints:
    """Twins and duplicates share a group, unless the features are so coarse that equal rows are no copies."""
    counts = [len(np.unique(column)) for column in cases.X.T]
    if max(counts) <= COARSE_VALUES and prod(counts) <= len(cases.y):
        return np.arange(len(cases.y))
    # Grouping by level would take a case's like neighbours out of training and leave the unlike ones in.
    outcome = np.zeros(len(cases.y)) if definition.target.levels else cases.y
    groups = twin_groups(definition, cases.X, outcome)
    if groups.max() + 1 < FOLDS:  # a loose similarity threshold can make nearly all of a table one group
        strict = definition.model_copy(update={"similarity_threshold": 1.0})
        return twin_groups(strict, cases.X, outcome)
    return groups


def choose_folds(definition: Definition, cases: Cases, groups: Ints, seed: int) -> Folds:
    dated = ~np.isnan(cases.observed_at)
    note = None
    if dated.mean() >= 0.5:
        if splits := _forward(definition, cases, groups):
            return Folds("forward", splits)
        note = "The samples are dated, but their outcomes are not spread over enough dates to test forward in time."
    elif dated.any():
        note = "Fewer than half of the samples are dated, which is too few to test forward in time."
    return Folds("shuffled", shuffled_splits(definition, cases, groups, seed), note)


def shuffled_splits(definition: Definition, cases: Cases, groups: Ints, seed: int) -> list[tuple[Ints, Ints]]:
    return deal(cases.y, groups, not definition.target.levels, FOLDS, seed)


def deal(y: Floats, groups: Ints, numeric: bool, folds: int, seed: int) -> list[tuple[Ints, Ints]]:
    """Deal whole groups, largest first, each to the fold that has least of its outcomes."""
    outcome = np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y) if numeric else y
    strata, group = (np.unique(values, return_inverse=True)[1] for values in (outcome, groups))
    holds = np.zeros((group.max() + 1, strata.max() + 1))
    np.add.at(holds, (group, strata), 1)
    shares = holds / holds.sum(axis=0)
    keen = shares + 1e-9  # between folds that have equally many of its outcomes, the smallest
    order = np.random.default_rng(seed).permutation(len(holds))
    filled, fold = np.zeros((folds, holds.shape[1])), np.empty(len(holds), dtype=np.int64)
    for dealt in order[np.argsort(-shares.sum(axis=1)[order], kind="stable")]:
        fold[dealt] = chosen = (filled @ keen[dealt]).argmin()
        filled[chosen] += holds[dealt]
    return [(np.flatnonzero(fold[group] != k), np.flatnonzero(fold[group] == k)) for k in np.unique(fold)]


def _forward(definition: Definition, cases: Cases, groups: Ints) -> list[tuple[Ints, Ints]]:
    """The later two thirds in five periods, each predicted from what came before. Undated cases are oldest."""
    time = np.nan_to_num(cases.observed_at, nan=-np.inf)
    starts = np.unique(np.sort(time)[(np.linspace(1 / 3, 1, FOLDS + 1)[:-1] * len(time)).astype(np.int64)])
    period = np.searchsorted(starts, time, side="right")
    outcome = cases.y if definition.target.safe is None else cases.y > 0
    splits = []
    for k in range(1, len(starts) + 1):
        test = np.flatnonzero(period == k)
        train = np.flatnonzero((period < k) & ~np.isin(groups, groups[test]))
        if len(train) >= 4 and len(np.unique(outcome[train])) > 1:
            splits.append((train, test))
    if len(splits) < 2:
        return []
    # Calibration learns from the held-out cases, so they must hold a fair part of every outcome.
    tested = np.zeros(len(time))
    tested[np.concatenate([test for _, test in splits])] = 1
    strata = np.unique(outcome, return_inverse=True)[1] if definition.target.levels else np.zeros_like(groups)
    return (
        splits
        if (np.bincount(strata, tested) >= np.bincount(strata) // 4).all()
        and np.ptp(outcome[tested > 0].astype(np.float64))
        else []
    )
