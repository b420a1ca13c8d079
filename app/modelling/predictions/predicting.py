"""The one prediction function. Only `line` calls it, so no prediction goes unrecorded."""

from collections.abc import Sequence
from functools import cache
from itertools import product, repeat

from app.learning.encoding import encode_features
from app.learning.predictor import Estimates
from app.modelling.predictions.schemas import Flag, Prediction
from app.modelling.training.registry import Choice
from app.rules.checks import run_checks, skipped_checks, with_checks
from app.rules.colours import model_colour, without_skill
from app.rules.limits import EMISSIONS, Limits
from app.terms.definition import Factors, Target


@cache
def _flags(few_samples: bool, demo: bool, skill: bool) -> dict[tuple[bool, ...], tuple[Flag, ...]]:
    """By whether a row is outside the training range, had a gap, and lies beyond a benign edge."""
    table: dict[tuple[bool, ...], tuple[Flag, ...]] = {}
    for outside, imputed, upper_bound in product((False, True), repeat=3):
        raised: dict[Flag, bool] = {
            "outside_training_range": outside,
            "upper_bound": upper_bound,
            "imputed": imputed,
            "few_samples": few_samples,
            "no_skill": not skill,
            "demo_data": demo,
        }
        table[outside, imputed, upper_bound] = tuple(flag for flag in raised if raised[flag])
    return table


def predict(choice: Choice, rows: Sequence[Factors], limits: Limits) -> list[Prediction]:
    """For validated rows. Each gets its `id` when it is entered in the record."""
    version, target = choice.version, choice.version.definition.target
    predictor, X = version.predictor, encode_features(version.definition, rows)
    estimates, answerer = predictor.predict(X, choice.method), predictor.answerer(choice.method)
    # Copying a finished dict is quicker than building one.
    blank: Prediction = {
        "id": "",
        "model": choice.model,
        "version": version.number,
        "method": choice.method_name,
        "alarm": True,
        "warning": "unassessed",
        "model_warning": "unassessed",
        "checks": [],
        "skipped": (),
        "flags": (),
    }
    if answerer.as_published:
        blank["as_published"] = True
    predictions = _of_levels(blank, target, estimates) if target.levels else _of_a_number(blank, estimates)
    flags = _flags(bool(predictor.few_samples), choice.demo, answerer.skill)
    emission = target.name in EMISSIONS and target.type == "number"
    oddities = zip(
        estimates.outside.tolist(), estimates.imputed.tolist(), estimates.upper_bound.tolist(), strict=True
    )
    for one, row, oddity in zip(predictions, rows, oddities, strict=True):
        if not answerer.skill:
            one["model_warning"] = without_skill(one["model_warning"])
        one["checks"] = checks = run_checks(row, limits, one["interval"][1] if emission else -1.0)
        one["skipped"] = skipped_checks(row, checks)
        one["warning"] = warning = with_checks(one["model_warning"], checks)
        one["alarm"] = warning != "none"
        one["flags"] = flags[oddity]
        if oddity[1]:
            one["filled"] = {name: value for name, value in predictor.fills.items() if row.get(name) is None}
    return predictions


def _of_levels(blank: Prediction, target: Target, estimates: Estimates) -> list[Prediction]:
    assert estimates.probabilities is not None and estimates.label is not None
    levels, graded = target.levels, target.safe is not None and len(target.levels) > 2
    blank = blank | {"label": "", "probabilities": {}, "hazard": None, "threshold": estimates.threshold}
    predictions = []
    for shares, label, hazard, passed, strange in zip(
        estimates.probabilities.tolist(),
        estimates.label.tolist(),
        repeat(None) if estimates.hazard is None else estimates.hazard.tolist(),
        repeat(False) if estimates.passed is None else estimates.passed.tolist(),
        estimates.strange.tolist(),
        strict=False,
    ):
        one = blank.copy()
        one["label"], one["hazard"] = levels[label], hazard
        one["probabilities"] = dict(zip(levels, shares))  # noqa: B905 (the keyword doubles its cost)
        worst_most_likely = graded and shares[-1] >= max(shares)
        one["model_warning"] = model_colour(hazard, passed, strange, worst_most_likely)
        predictions.append(one)
    return predictions


def _of_a_number(blank: Prediction, estimates: Estimates) -> list[Prediction]:
    assert estimates.value is not None and estimates.interval is not None
    blank = blank | {"value": 0.0, "interval": (0.0, 0.0)}
    predictions = []
    for value, interval, strange in zip(
        estimates.value.tolist(), estimates.interval.tolist(), estimates.strange.tolist(), strict=True
    ):
        one = blank.copy()
        one["value"], one["interval"] = value, tuple(interval)
        one["model_warning"] = model_colour(None, False, strange, False)
        predictions.append(one)
    return predictions
