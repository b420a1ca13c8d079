"""A rebuild: cases in, a fitted predictor and its report out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from app.definition import Definition, Method
from app.learning import report
from app.learning.cases import Cases, Floats, Ints
from app.learning.conformal import alarm_threshold, promised_miss_rate
from app.learning.contest import Contender, enter, winners
from app.learning.errors import CannotLearn
from app.learning.evaluation import evaluate
from app.learning.fitting import Fits, fit_methods
from app.learning.folds import case_groups, choose_folds, shuffled_splits
from app.learning.gate import HeldOut
from app.learning.heads import Head, LevelHead
from app.learning.methods import BLEND, BlendParams, check_methods, methods_of
from app.learning.predictor import Predictor
from app.learning.trial import Trial, run_trial

LEAST_CASES = 4
FEW_CASES = 20


@dataclass(frozen=True)
class Build:
    predictor: Predictor
    report: dict[str, Any]
    held_out: HeldOut


def build(definition: Definition, cases: Cases, seed: int) -> Build:
    check_methods(definition)
    _refuse_outcomes(definition, cases)
    with threadpool_limits(1):  # these tables are too small to gain from threads, and the API needs the cores
        return _build(definition, cases, seed % 2**32)


def _build(definition: Definition, cases: Cases, seed: int) -> Build:
    groups = case_groups(definition, cases)
    methods = [method for method in methods_of(definition) if method.name != BLEND]
    fits = fit_methods(definition, methods, cases, groups, np.arange(len(groups)), seed)
    if not fits.preparation.names:
        raise CannotLearn("No factor differs between the samples, so nothing tells their outcomes apart.")
    methods = [method for method in methods if method.name in fits.members]
    folds = choose_folds(definition, cases, groups, seed)
    trial = run_trial(definition, methods, cases, groups, folds.splits, seed)
    failures = fits.failures | trial.failures
    if not trial.raw:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in failures.items())
        raise CannotLearn(f"No method could learn from these samples ({reasons}).")
    contenders = {name: enter(definition, trial, [name]) for name in trial.raw}
    if blend := next((method for method in methods_of(definition) if method.name == BLEND), None):
        if len(contenders) > 1:
            contenders[BLEND] = enter(
                definition, trial, list(trial.raw), BlendParams(**blend.params).max_members
            )
        else:
            failures[BLEND] = "fewer than two methods were left to blend"
    winner = winners(trial, contenders, trial.weight[None])[0]

    hazards = np.flatnonzero(cases.y > 0) if definition.target.safe else np.zeros(0, np.int64)
    raw = fits.raw(cases.X[hazards])
    served = {
        name: (
            tuple(fits.members[member] for member in contender.members),
            _guarded(definition, contender, raw, cases.weight[hazards], groups[hazards]),
        )
        for name, contender in contenders.items()
    }
    promise = _promise(definition, trial)
    few = len(np.unique(trial.groups)) < FEW_CASES if promise is None else promise > definition.miss_rate
    predictor = Predictor(definition, cases, fits.preparation, fits.levels, served, winner, few)
    evaluation = {
        "scheme": folds.scheme,
        "folds": len(folds.splits),
        "note": folds.note,
        "cases": len(trial.y),
    }
    evaluation |= evaluate(trial, contenders, winner, seed)
    summary = _report(predictor, fits, trial, contenders, failures, evaluation)

    best = contenders[winner]
    if folds.scheme == "forward":
        # Forward in time, the newest cases never reach a fit, so a batch of wrong labels would leave no trace.
        best, trial = _shuffled(
            definition, [m for m in methods if m.name in best.members], cases, groups, seed
        ) or (best, trial)
    held_out = HeldOut(trial.ids, trial.y, trial.weight, trial.groups, best.answers, promise)
    return Build(predictor, report.plain_json(summary), held_out)


def _refuse_outcomes(definition: Definition, cases: Cases) -> None:
    target, outcomes = definition.target, np.unique(cases.y)
    if len(cases.y) < LEAST_CASES:
        raise CannotLearn(f"At least {LEAST_CASES} samples are needed, and there are {len(cases.y)}.")
    if target.safe and outcomes[-1] == 0:
        raise CannotLearn(f"Every sample is {target.safe!r}. Add cases in which the hazard occurred.")
    if target.safe and outcomes[0] > 0:
        raise CannotLearn(f"No sample is {target.safe!r}. Add cases in which nothing happened.")
    if len(outcomes) == 1:
        outcome = repr(target.levels[int(outcomes[0])]) if target.levels else f"{outcomes[0]:g}"
        raise CannotLearn(f"Every sample has the outcome {outcome}. Add cases with other outcomes.")


def _guarded(
    definition: Definition, contender: Contender, raw: dict[str, Floats], weight: Floats, groups: Ints
) -> Head:
    """The final fit can score on another scale than the folds' fits. It must at least flag its own hazards."""
    head = contender.head
    if not isinstance(head, LevelHead) or not head.has_safe:
        return head
    hazard = head(np.stack([raw[member] for member in contender.members]))[2]
    return replace(
        head, threshold=min(head.threshold, alarm_threshold(hazard, weight, groups, definition.miss_rate))
    )


def _promise(definition: Definition, trial: Trial) -> float | None:
    if definition.target.safe is None:
        return None
    return promised_miss_rate(len(np.unique(trial.groups[trial.y > 0])), definition.miss_rate)


def _shuffled(
    definition: Definition, methods: list[Method], cases: Cases, groups: Ints, seed: int
) -> tuple[Contender, Trial] | None:
    trial = run_trial(
        definition, methods, cases, groups, shuffled_splits(definition, cases, groups, seed), seed
    )
    return (enter(definition, trial, list(trial.raw), len(methods)), trial) if trial.raw else None


def _report(
    predictor: Predictor,
    fits: Fits,
    trial: Trial,
    contenders: dict[str, Contender],
    failures: dict[str, str],
    evaluation: dict[str, Any],
) -> dict[str, Any]:
    definition, winner = predictor.definition, predictor.method
    best, head, levels = contenders[winner], predictor.served[winner][1], definition.target.levels
    alarm = None
    if isinstance(head, LevelHead) and head.has_safe:
        alarm = {
            "threshold": head.threshold,
            "miss_rate": definition.miss_rate,
            "promised_miss_rate": _promise(definition, trial),
            "hazards": np.sum(trial.y > 0),
            "missed": evaluation["measures"]["missed"]["value"],
            "false_alarms": evaluation["measures"]["false_alarms"]["value"],
            "curve": report.trade_off(definition, trial, best),
        }
    counts = np.bincount(predictor.cases.y.astype(np.int64), minlength=len(levels)) if levels else []
    return {
        "method": winner,
        "samples": len(predictor.cases.y),
        "levels": dict(zip(levels, counts, strict=True)) or None,
        "few_samples": predictor.few_samples,
        "evaluation": evaluation
        | {"confusion": report.confusion(definition, trial, best) if levels else None},
        "leaderboard": report.leaderboard(trial, contenders, failures, winner),
        "alarm": alarm,
        "predicted_against_actual": None
        if levels
        else report.predicted_against_actual(definition, trial, best),
        "features": report.features(definition, predictor.cases, fits.preparation),
        "papers": {name: paper.report(fits.preparation.names) for name, paper in fits.papers.items()},
    }
