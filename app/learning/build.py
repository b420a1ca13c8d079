"""Trains a version: from samples to a fitted predictor and its report."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from app.learning.conformal import alarm_threshold
from app.learning.contest import Contender, compete, enter, winners
from app.learning.encoding import TrainingSet
from app.learning.errors import CannotLearn
from app.learning.evaluation import evaluate
from app.learning.fitting import Fits, fit_methods
from app.learning.folds import choose_folds, shuffled_splits
from app.learning.gate import HeldOut
from app.learning.heads import Head, LevelHead
from app.learning.predictor import Member, Predictor
from app.learning.report import describe
from app.learning.roster import BLEND, check_methods, methods_of
from app.learning.study import Study
from app.learning.trial import Trial, run_trial
from app.terms.definition import Definition, Method, Target
from app.terms.messages import Message, say

LEAST_SAMPLES = 4
FEW_SAMPLES = 20


@dataclass(frozen=True)
class Build:
    predictor: Predictor
    report: dict[str, Any]
    held_out: HeldOut


def build(definition: Definition, samples: TrainingSet, seed: int) -> Build:
    check_methods(definition)
    _refuse_outcomes(definition, samples)
    with threadpool_limits(1):  # these tables are too small to gain from threads, and the API needs the cores
        return _build(Study.of(definition, samples, seed % 2**32), samples)


def _build(study: Study, samples: TrainingSet) -> Build:
    definition = study.definition
    methods = {method.name: method for method in methods_of(definition)}
    blend = methods.pop(BLEND, None)
    fits = fit_methods(study, list(methods.values()), np.arange(len(study.twins)), reports=True)
    folds = choose_folds(study)
    if not fits.preparation.names or len(folds.splits) < 2:
        raise CannotLearn(say("learning_refusal.no_variation"))
    trial = run_trial(study, [methods[name] for name in fits.members], folds.splits)
    failures = fits.failures | trial.failures
    if not trial.raw:
        raise CannotLearn(say("learning_refusal.all_failed", failures=_listed(failures)))
    contenders = compete(definition, trial, blend)
    if blend and BLEND not in contenders:
        failures[BLEND] = say("learning_failure.nothing_to_blend")
    winner = winners(trial, contenders, trial.weight[None])[0]

    promise, few = None, len(np.unique(trial.copies)) < FEW_SAMPLES
    if definition.target.safe:
        promise = trial.miss_rates(definition.miss_rate)[1]
        few = promise > definition.miss_rate
    served = _served(study, fits, trial, contenders)
    predictor = Predictor(definition, samples, fits.preparation, fits.levels, served, winner, few)
    note, note_zh = folds.note or (None, None)
    evaluation = {"scheme": folds.scheme, "folds": len(folds.splits), "note": note, "note_zh": note_zh}
    evaluation |= evaluate(trial, contenders, winner, study.seed)
    report = describe(predictor, trial, contenders, failures, evaluation, fits.reports)

    best = contenders[winner]
    if folds.scheme == "forward":
        trial, best = _shuffled(study, [methods[name] for name in best.members]) or (trial, best)
    # `Study` may have split a sample into several rows. Merge them again.
    _, first, sample = np.unique(trial.ids, return_index=True, return_inverse=True)
    weight = np.bincount(sample, trial.weight)[sample].astype(np.float64)
    held_out = HeldOut(trial.ids, trial.y, weight, trial.twins, best.estimates, promise).take(first)
    return Build(predictor, report, held_out)


def _refuse_outcomes(definition: Definition, samples: TrainingSet) -> None:
    target, outcomes = definition.target, np.unique(samples.y)
    if len(samples.y) < LEAST_SAMPLES:
        raise CannotLearn(say("learning_refusal.too_few", least=LEAST_SAMPLES, count=len(samples.y)))
    if target.safe and outcomes[-1] == 0:
        raise CannotLearn(say("learning_refusal.all_safe", safe=_quoted(target, 0)))
    if target.safe and outcomes[0] > 0:
        raise CannotLearn(say("learning_refusal.none_safe", safe=_quoted(target, 0)))
    if len(outcomes) == 1:
        raise CannotLearn(say("learning_refusal.one_outcome", outcome=_quoted(target, outcomes[0])))


def _quoted(target: Target, outcome: float) -> Message:
    """An encoded outcome as a message shows it."""
    if not target.levels:
        return Message(f"{outcome:g}", f"“{outcome:g}”")
    level = target.levels[int(outcome)]
    return Message(repr(level), f"“{target.choice_zh(level)}”")


def _listed(failures: dict[str, Message]) -> Message:
    english = "; ".join(f"{method}: {reason.en}" for method, reason in failures.items())
    chinese = "；".join(f"{method}：{reason.zh}" for method, reason in failures.items())
    return Message(english, chinese)


def _served(
    study: Study, fits: Fits, trial: Trial, contenders: dict[str, Contender]
) -> dict[str, tuple[tuple[Member, ...], Head]]:
    samples, target = study.samples, study.definition.target
    hazards = (samples.y > 0) & (target.safe is not None)
    raw, rates, served = fits.raw(samples.X[hazards]), trial.miss_rates(study.definition.miss_rate), {}
    for name, contender in contenders.items():
        head = contender.head
        if isinstance(head, LevelHead) and head.has_safe:
            # The final fit can score lower than the folds' fits did. It must at least flag its own hazards.
            scores = head(np.stack([raw[member] for member in contender.members]))[2]
            own = alarm_threshold(scores, samples.weight[hazards], study.copies[hazards], *rates)
            head = replace(head, threshold=min(head.threshold, own))
        served[name] = tuple(fits.members[member] for member in contender.members), head
    return served


def _shuffled(study: Study, members: list[Method]) -> tuple[Trial, Contender] | None:
    """Held-out estimates from shuffled folds, for the gate.

    Forward folds never train on the newest samples, so they would not show the harm of wrong labels there.
    """
    trial = run_trial(study, members, shuffled_splits(study))
    return (trial, enter(study.definition, trial, list(trial.raw), len(members))) if trial.raw else None
