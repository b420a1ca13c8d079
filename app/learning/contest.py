"""Calibrates each method, blends the best, and picks the one that serves."""

from dataclasses import dataclass, replace

import numpy as np

from app.definition import Definition, Method, Target
from app.learning.calibration import fit_head
from app.learning.cases import Floats, Ints
from app.learning.conformal import alarm_threshold, interval_widths
from app.learning.heads import Head, LevelHead, NumberHead
from app.learning.measures import Answers, losses, mean, standard_error
from app.learning.methods import BLEND, KINDS, BlendParams
from app.learning.trial import Trial

TIE = 0.0025
"""A paper's method wins if its score is within this share of the best."""
LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Contender:
    members: tuple[str, ...]
    head: Head
    """Learned from every held-out case: this one serves."""
    answers: Answers
    """Each fold's come from a head, threshold and interval that were learned on the other folds."""
    loss: Floats


def compete(definition: Definition, trial: Trial, blend: Method | None) -> dict[str, Contender]:
    contenders = {name: enter(definition, trial, [name], 1) for name in trial.raw}
    if blend and len(contenders) > 1:
        contenders[BLEND] = enter(definition, trial, list(trial.raw), BlendParams(**blend.params).max_members)
    return contenders


def enter(definition: Definition, trial: Trial, names: list[str], most_members: int) -> Contender:
    """One method, or the blend of at most `most_members` of several."""
    target, raw = definition.target, np.stack([trial.raw[name] for name in names])
    held = [trial.fold == fold for fold in np.unique(trial.fold)]
    estimate = np.empty(raw.shape[1:])
    for rows in held:
        kept, head = _fit_few(target, raw[:, ~rows], trial.y[~rows], trial.weight[~rows], most_members)
        estimate[rows] = head(np.ascontiguousarray(raw[kept][:, rows]))[0].reshape(rows.sum(), -1)
    kept, head = _fit_few(target, raw, trial.y, trial.weight, most_members)
    answers = Answers(estimate)
    if isinstance(head, NumberHead):
        value, width = estimate[:, 0], np.empty(len(estimate))
        for rows in held:
            width[rows] = np.interp(
                value[rows], *interval_widths(value[~rows], trial.y[~rows], trial.weight[~rows])
            )
        knots, widths = interval_widths(value, trial.y, trial.weight)
        head, answers = replace(head, knots=knots, widths=widths), Answers(estimate, width=width)
    elif head.has_safe:
        hazard, passed = 1 - estimate[:, 0], np.empty(len(estimate), dtype=bool)

        def threshold(rows: Ints) -> float:
            return alarm_threshold(hazard[rows], trial.weight[rows], trial.copies[rows], definition.miss_rate)

        for rows in held:
            passed[rows] = hazard[rows] >= threshold(np.flatnonzero(~rows & (trial.y > 0)))
        head, answers = (
            replace(head, threshold=threshold(np.flatnonzero(trial.y > 0))),
            Answers(estimate, passed),
        )
    return Contender(tuple(names[m] for m in kept), head, answers, losses(estimate, trial.y))


def shares(head: Head) -> Floats:
    """How much of a blend each member is."""
    amounts = head.slopes.sum(axis=0) if isinstance(head, LevelHead) else head.weights
    return np.asarray(amounts / amounts.sum())


def _fit_few(target: Target, raw: Floats, y: Floats, weight: Floats, most: int) -> tuple[Ints, Head]:
    """Every member costs time on each request, so the slight ones are dropped and the rest fitted again."""
    head = fit_head(target, raw, y, weight)
    share = shares(head)
    kept = np.sort(np.argsort(-share, kind="stable")[: min(most, int(np.sum(share >= LEAST_SHARE)))])
    return kept, head if len(kept) == len(raw) else fit_head(target, raw[kept], y, weight)


def winners(trial: Trial, contenders: dict[str, Contender], weights: Floats) -> list[str]:
    """The contender that would serve, for each row of [draw, case] weights."""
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
