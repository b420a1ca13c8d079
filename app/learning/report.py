"""A version's report, as plain JSON whose size does not grow with the samples."""

from math import isfinite
from typing import Any

import numpy as np

from app.learning.conformal import alarm_threshold
from app.learning.contest import Contender, shares
from app.learning.encoding import TrainingSet
from app.learning.heads import LevelHead
from app.learning.measures import mean, measure
from app.learning.predictor import Predictor
from app.learning.preparation import Preparation
from app.learning.roster import BLEND, KINDS
from app.learning.trial import Trial
from app.terms.definition import Definition
from app.terms.messages import Message

CURVE_MISS_RATES = (0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
PLOTTED_SAMPLES = 500


def describe(
    predictor: Predictor,
    trial: Trial,
    contenders: dict[str, Contender],
    failures: dict[str, Message],
    evaluation: dict[str, Any],
    papers: dict[str, Any],
) -> dict[str, Any]:
    definition, samples, winner = predictor.definition, predictor.samples, predictor.method
    best, head, levels = contenders[winner], predictor.served[winner][1], definition.target.levels
    report = {
        "method": winner,
        "samples": len(samples.y),
        "levels": {level: np.sum(samples.y == code) for code, level in enumerate(levels)} or None,
        "few_samples": predictor.few_samples,
        "evaluation": evaluation | {"confusion": _confusion(definition, trial, best) if levels else None},
        "leaderboard": _leaderboard(trial, contenders, failures, winner),
        "alarm": None,
        "predicted_against_actual": None if levels else _predicted_against_actual(definition, trial, best),
        "features": _features(definition, samples, predictor.preparation),
        "papers": papers,
    }
    if isinstance(head, LevelHead) and head.has_safe:
        report["alarm"] = {
            "threshold": head.threshold,
            "miss_rate": definition.miss_rate,
            "promised_miss_rate": trial.miss_rates(definition.miss_rate)[1],
            "hazards": np.sum(trial.y > 0),
            "missed": evaluation["measures"]["missed"]["value"],
            "false_alarms": evaluation["measures"]["false_alarms"]["value"],
            "curve": _trade_off(definition, trial, best),
        }
    return dict(_plain_json(report))


def _leaderboard(
    trial: Trial, contenders: dict[str, Contender], failures: dict[str, Message], winner: str
) -> list[dict[str, Any]]:
    def entry(name: str) -> dict[str, Any]:
        return {"method": name, "paper": KINDS[name].paper is not None, "winner": name == winner}

    entries = []
    no_failure = {"failure": None, "failure_zh": None}
    for name, contender in contenders.items():
        measures = {
            key: value[0] for key, value in measure(trial.weight[None], contender.estimates, trial.y).items()
        }
        score = np.average(contender.loss, weights=trial.weight)
        members = dict(zip(contender.members, shares(contender.head), strict=True)) if name == BLEND else None
        entries.append(entry(name) | {"score": score, "measures": measures, "members": members} | no_failure)
    entries.sort(key=lambda row: (not row["winner"], row["score"]))
    blank: dict[str, Any] = {"score": None, "measures": {}, "members": None}
    for name, reason in failures.items():
        entries.append(entry(name) | blank | {"failure": reason.en, "failure_zh": reason.zh})
    return entries


def _confusion(definition: Definition, trial: Trial, contender: Contender) -> dict[str, Any]:
    levels = definition.target.levels
    counts = np.zeros((len(levels), len(levels)))
    np.add.at(counts, (trial.y.astype(np.int64), contender.estimates.labels), trial.weight)
    return {"levels": levels, "counts": counts.round().astype(np.int64)}


def _trade_off(definition: Definition, trial: Trial, contender: Contender) -> list[dict[str, float]]:
    """What other miss rates would cost on the held-out samples."""
    hazard = 1 - contender.head(np.stack([trial.raw[member] for member in contender.members]))[0][:, 0]
    hazards, weights = trial.y > 0, trial.weight[None]
    curve = []
    for rate in sorted({*CURVE_MISS_RATES, definition.miss_rate}):
        rates = trial.miss_rates(rate)
        threshold = alarm_threshold(hazard[hazards], trial.weight[hazards], trial.copies[hazards], *rates)
        curve.append(
            {
                "miss_rate": rate,
                "threshold": threshold,
                "missed": mean(weights, hazard < threshold, hazards)[0],
                "false_alarms": mean(weights, hazard >= threshold, ~hazards)[0],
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
