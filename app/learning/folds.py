"""Which samples are held out together."""

from dataclasses import dataclass

import numpy as np

from app.learning.study import Study
from app.methods.arrays import Floats, Ints
from app.terms.messages import Message, say

FOLDS = 5

Splits = list[tuple[Ints, Ints]]
"""Training rows and held-out rows."""


@dataclass(frozen=True)
class Folds:
    scheme: str
    """`shuffled` or `forward`."""
    splits: Splits
    note: Message | None = None
    """Why dated samples were shuffled instead of being tested forward in time."""


def choose_folds(study: Study) -> Folds:
    dated = ~np.isnan(study.samples.observed_at)
    note = None
    if dated.mean() >= 0.5:
        if splits := _forward(study):
            return Folds("forward", splits)
        note = say("learning_folds.few_dates")
    elif dated.any():
        note = say("learning_folds.mostly_undated")
    numeric = not study.definition.target.levels
    return Folds("shuffled", deal(study.samples.y, study.twins, numeric, FOLDS, study.seed), note)


def deal(y: Floats, groups: Ints, numeric: bool, folds: int, seed: int) -> Splits:
    """Split into stratified folds that keep each group together.

    Groups are placed largest first, each in the fold that so far has the least of its outcomes.
    """
    outcome = np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y) if numeric else y
    strata, group = (np.unique(values, return_inverse=True)[1] for values in (outcome, groups))
    holds = np.zeros((group.max() + 1, strata.max() + 1))
    np.add.at(holds, (group, strata), 1)
    shares = holds / holds.sum(axis=0)
    cost = shares + 1e-9  # breaks a tie in favour of the smallest fold
    order = np.random.default_rng(seed).permutation(len(holds))
    filled, fold = np.zeros((folds, holds.shape[1])), np.empty(len(holds), dtype=np.int64)
    for dealt in order[np.argsort(-shares.sum(axis=1)[order], kind="stable")]:
        fold[dealt] = chosen = (filled @ cost[dealt]).argmin()
        filled[chosen] += holds[dealt]
    return [(np.flatnonzero(fold[group] != k), np.flatnonzero(fold[group] == k)) for k in np.unique(fold)]


def _forward(study: Study) -> Splits:
    """Split the later two thirds of the samples into five periods, each tested on a fit to earlier ones.

    The sixth before them comes first. It is not scored, but gives the first period something earlier to be
    calibrated on. Held-out rows are in order of time.

    Undated samples count as the oldest. An earlier twin of a test sample stays in training, as it would in
    service, but a copy is left out. The result is empty if the dates do not allow such a test.
    """
    samples, target = study.samples, study.definition.target
    time = np.nan_to_num(samples.observed_at, nan=-np.inf)
    shares = np.r_[1 / 6, np.linspace(1 / 3, 1, FOLDS + 1)[:-1]]
    starts = np.unique(np.sort(time)[(shares * len(time)).astype(np.int64)])
    period = np.searchsorted(starts, time, side="right")
    outcome = samples.y if target.safe is None else samples.y.clip(max=1)
    splits: Splits = []
    tested = np.zeros(len(time), dtype=bool)
    for k in range(1, len(starts) + 1):
        test = np.flatnonzero(period == k)
        train = np.flatnonzero((period < k) & ~np.isin(study.copies, study.copies[test]))
        if len(train) >= 4 and np.ptp(outcome[train]):
            tested[test] = bool(splits)
            splits.append((train, test[np.argsort(time[test], kind="stable")]))
    # Calibration learns from the held-out samples, so they must hold a fair part of every outcome.
    kinds = [outcome == kind for kind in np.unique(outcome)] if target.levels else [np.ones_like(tested)]
    return splits if len(splits) > 2 and all(tested[kind].mean() >= 0.25 for kind in kinds) else []
