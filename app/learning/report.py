"""A version's report, as plain JSON whose size does not grow with the samples."""

from math import isfinite
from typing import Any

import numpy as np

from app.learning.conformal import promised_rate
from app.learning.contest import Contender, alarms, shares, threshold_for
from app.learning.encoding import TrainingSet
from app.learning.heads import LevelHead, label_of
from app.learning.measures import measure
from app.learning.predictor import Predictor
from app.learning.preparation import Preparation
from app.learning.reversals import reversal_rate
from app.learning.roster import BLEND, KINDS
from app.learning.trial import Trial
from app.terms.definition import Definition
from app.terms.messages import Message, say

CURVE_MISS_RATES = (0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
PLOTTED_SAMPLES = 500


def describe(
    predictor: Predictor,
    trial: Trial,
    contenders: dict[str, Contender],
    published: dict[str, Contender],
    failures: dict[str, Message],
    evaluation: dict[str, Any],
    papers: dict[str, Any],
) -> dict[str, Any]:
    definition, samples, winner = predictor.definition, predictor.samples, predictor.method
    best, head, levels = contenders[winner], predictor.default.head, definition.target.levels
    scored = trial.scored
    report = {
        "method": winner,
        "samples": len(samples.y),
        "levels": {level: np.sum(samples.y == code) for code, level in enumerate(levels)} or None,
        "few_samples": predictor.few_samples,
        "evaluation": evaluation | {"confusion": _confusion(definition, scored, best) if levels else None},
        "leaderboard": _leaderboard(predictor, scored, contenders, published, failures),
        "alarm": None,
        "predicted_against_actual": None if levels else _predicted_against_actual(definition, scored, best),
        "features": _features(definition, samples, predictor.preparation),
        "papers": papers,
    }
    if isinstance(head, LevelHead) and head.has_safe:
        report["alarm"] = {
            "threshold": head.threshold,
            "miss_rate": definition.miss_rate,
            "promised_miss_rate": promised_rate(trial.copies[trial.y > 0], definition.miss_rate),
            "hazards": np.sum(scored.y > 0),
            "missed": evaluation["measures"]["missed"]["value"],
            "false_alarms": evaluation["measures"]["false_alarms"]["value"],
            "curve": _trade_off(definition, trial, best, head),
        } | _alarm_counts(scored, best)
    return dict(_plain_json(report))


def _alarm_counts(trial: Trial, contender: Contender) -> dict[str, Any]:
    """The held-out cases, and apart from them the redundant samples that repeat them."""
    hazard, warned = trial.y > 0, np.asarray(contender.estimates.passed)
    kinds = {"hazards": hazard, "missed": hazard & ~warned, "safe": ~hazard, "false_alarms": ~hazard & warned}
    cases = {kind: int(rows.sum()) for kind, rows in kinds.items()}
    repeats = {kind: round(float((trial.weight[rows] - 1).sum())) for kind, rows in kinds.items()}
    summary = say("learning_alarm.counts", **cases)
    return {"cases": cases, "repeats": repeats, "summary": summary.en, "summary_zh": summary.zh}


def _leaderboard(
    predictor: Predictor,
    trial: Trial,
    contenders: dict[str, Contender],
    published: dict[str, Contender],
    failures: dict[str, Message],
) -> list[dict[str, Any]]:
    def entry(name: str) -> dict[str, Any]:
        return {"method": name, "paper": KINDS[name].paper is not None, "winner": name == predictor.method}

    def figures(contender: Contender) -> dict[str, Any]:
        measures = measure(trial.weight[None], contender.estimates, trial.y, trial.weight)
        score = np.average(contender.loss, weights=trial.weight)
        return {"score": score, "measures": {key: value[0] for key, value in measures.items()}}

    entries = []
    no_failure = {"failure": None, "failure_zh": None}
    for name, contender in contenders.items():
        original = figures(published[name]) if name in published else None
        asked_for = {"published": original, "reversals": reversal_rate(predictor, name)}
        members = dict(zip(contender.members, shares(contender.head), strict=True)) if name == BLEND else None
        entries.append(entry(name) | figures(contender) | asked_for | {"members": members} | no_failure)
    entries.sort(key=lambda row: (not row["winner"], row["score"]))
    blank: dict[str, Any] = {
        "score": None,
        "measures": {},
        "members": None,
        "published": None,
        "reversals": None,
    }
    for name, reason in failures.items():
        entries.append(entry(name) | blank | {"failure": reason.en, "failure_zh": reason.zh})
    return entries


def _confusion(definition: Definition, trial: Trial, contender: Contender) -> dict[str, Any]:
    levels = definition.target.levels
    counts = np.zeros((len(levels), len(levels)))
    values, passed, _ = contender.estimates
    warned = np.zeros(len(values), dtype=bool) if passed is None else passed
    for actual, chances, alarm in zip(trial.y, values, warned.tolist(), strict=True):
        counts[int(actual), label_of(chances, int(definition.ordered), int(alarm))] += 1
    return {"levels": levels, "counts": counts.round().astype(np.int64)}


def _trade_off(
    definition: Definition, trial: Trial, contender: Contender, head: LevelHead
) -> list[dict[str, Any]]:
    """What other miss rates would cost on the held-out samples."""
    hazard = head(np.stack([trial.raw[member] for member in contender.members]))[2]
    hazards, curve = trial.scored.y > 0, []
    for rate in sorted({*CURVE_MISS_RATES, definition.miss_rate}):
        warned = alarms(trial, contender.hazards_by_fold, rate)
        curve.append(
            {
                "miss_rate": rate,
                "threshold": threshold_for(trial, hazard, trial.fold >= 0, rate),
                "missed": np.mean(~warned[hazards]),
                "false_alarms": np.mean(warned[~hazards]),
            }
        )
    return curve


def _predicted_against_actual(
    definition: Definition, trial: Trial, contender: Contender
) -> list[dict[str, Any]]:
    order = np.argsort(trial.y, kind="stable")
    rows = order[np.linspace(0, len(order) - 1, min(len(order), PLOTTED_SAMPLES)).round().astype(np.int64)]
    value, width = contender.estimates.values[:, 0], np.asarray(contender.estimates.width)
    low, high = np.clip([value - width, value + width], *definition.target.bounds)
    return [
        {"sample": trial.ids[i], "actual": trial.y[i], "predicted": value[i], "low": low[i], "high": high[i]}
        for i in rows
    ]


def _features(definition: Definition, samples: TrainingSet, preparation: Preparation) -> dict[str, Any]:
    gaps = {
        f.name: np.isnan(column).sum() for f, column in zip(definition.features, samples.X.T, strict=True)
    }
    used = [name for name in gaps if name not in preparation.left_out]
    return {
        "used": used,
        "left_out": {name: reason.en for name, reason in preparation.left_out.items()},
        "left_out_zh": {name: reason.zh for name, reason in preparation.left_out.items()},
        "imputed": {name: gaps[name] for name in used if gaps[name]},
    }


def _plain_json(value: Any) -> Any:
    """Without numpy's types, and with null for a figure that is undefined."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_json(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
