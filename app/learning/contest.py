"""Calibrates each method, blends the best, and picks the one that serves."""

from dataclasses import dataclass, replace

import numpy as np

from app.learning.calibration import fit_head
from app.learning.conformal import alarm_threshold, interval_widths
from app.learning.heads import Head, LevelHead, NumberHead
from app.learning.measures import HeldOutEstimates, losses, mean, standard_error
from app.learning.roster import BLEND, KINDS, BlendParams
from app.learning.trial import Trial
from app.methods.arrays import Bools, Floats, Ints
from app.terms.definition import Definition, Method

TIE = 0.0025
"""A paper's method wins if its score is within this share of the best."""
LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Contender:
    members: tuple[str, ...]
    head: Head
    """Fitted to all held-out samples. This is the head that serves."""
    estimates: HeldOutEstimates
    """For each fold, made with a head, threshold and interval that were fitted to the other folds."""
    loss: Floats


def compete(definition: Definition, trial: Trial, blend: Method | None) -> dict[str, Contender]:
    contenders = {name: enter(definition, trial, [name], 1) for name in trial.raw}
    if blend and len(contenders) > 1:
        contenders[BLEND] = enter(definition, trial, list(trial.raw), BlendParams(**blend.params).max_members)
    return contenders


def enter(definition: Definition, trial: Trial, names: list[str], most_members: int) -> Contender:
    """Calibrate one method, or a blend of at most `most_members` of the named methods."""
    raw = np.stack([trial.raw[name] for name in names])
    estimate, passed, width = np.empty(raw.shape[1:]), np.empty(len(trial.y), bool), np.empty(len(trial.y))
    for fold in np.unique(trial.fold):
        rows = trial.fold == fold
        kept, head = _learn(definition, trial, raw, ~rows, most_members)
        held = np.ascontiguousarray(raw[kept][:, rows])
        if isinstance(head, LevelHead):
            estimate[rows], _, _, passed[rows] = head(held)
        else:
            estimate[rows, 0] = head(held)[0]
    kept, head = _learn(definition, trial, raw, trial.fold >= 0, most_members)
    estimates = HeldOutEstimates(estimate, passed if definition.target.safe else None)
    if isinstance(head, NumberHead):
        # Use held-out errors. The errors that the blend was fitted to would give intervals too narrow.
        def widths(rows: Bools) -> tuple[Floats, Floats]:
            return interval_widths(estimate[rows, 0], trial.y[rows], trial.weight[rows])

        for fold in np.unique(trial.fold):
            rows = trial.fold == fold
            width[rows] = np.interp(estimate[rows, 0], *widths(~rows))
        head = NumberHead(head.weights, *widths(trial.fold >= 0), head.bounds)
        estimates = HeldOutEstimates(estimate, width=width)
    return Contender(tuple(names[m] for m in kept), head, estimates, losses(estimate, trial.y))


def shares(head: Head) -> Floats:
    """Each member's share of a blend."""
    amounts = head.slopes.sum(axis=0) if isinstance(head, LevelHead) else head.weights
    return np.asarray(amounts / amounts.sum())


def _learn(definition: Definition, trial: Trial, raw: Floats, rows: Bools, most: int) -> tuple[Ints, Head]:
    """The members that are kept, and their head with its threshold."""
    raw, y, weight = raw[:, rows], trial.y[rows], trial.weight[rows]
    head = fit_head(definition.target, raw, y, weight)
    # Every member costs time on each request, so the slight ones are dropped and the rest fitted again.
    share = shares(head)
    kept = np.sort(np.argsort(-share, kind="stable")[: min(most, int(np.sum(share >= LEAST_SHARE)))])
    if len(kept) < len(raw):
        head = fit_head(definition.target, raw[kept], y, weight)
    if isinstance(head, LevelHead) and head.has_safe:
        scores = head(np.ascontiguousarray(raw[kept][:, y > 0]))[2]
        rates = trial.miss_rates(definition.miss_rate)
        threshold = alarm_threshold(scores, weight[y > 0], trial.copies[rows][y > 0], *rates)
        head = replace(head, threshold=threshold)
    return kept, head


def winners(trial: Trial, contenders: dict[str, Contender], weights: Floats) -> list[str]:
    """The contender that would serve, for each row of [draw, sample] weights."""
    names = list(contenders)
    scores = np.stack([mean(weights, contender.loss) for contender in contenders.values()], axis=1)
    paper = np.array([KINDS[name].paper is not None for name in names])
    tied = paper & (scores <= scores.min(axis=1, keepdims=True) * (1 + TIE))
    if BLEND in contenders:
        # The best of several methods is usually the luckiest, so one must beat the blend by a standard error.
        gaps = [contender.loss - contenders[BLEND].loss for contender in contenders.values()]
        scores += ~tied * np.array([standard_error(gap, trial.weight, trial.twins) for gap in gaps])
    chosen = np.where(tied | ~tied.any(axis=1, keepdims=True), scores, np.inf).argmin(axis=1)
    return [names[index] for index in chosen]
