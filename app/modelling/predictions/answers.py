"""The one prediction function. HTTP, /v2, files, faces and the command all come through here."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import Any

from app.learning.encoding import encode_features
from app.modelling.training.registry import Choice, ServedModel
from app.platform.metrics import count_warnings
from app.rules.checks import run_checks
from app.rules.colours import combine, highest, model_colour
from app.terms.definition import Factors
from app.terms.errors import Problem

Answer = dict[str, Any]
_VERDICT = dict.fromkeys(("alarm", "warning", "model_warning", "checks", "flags"))


@cache
def _flags(few_samples: bool, demo: bool) -> tuple[tuple[tuple[str, ...], ...], ...]:
    """Indexed by whether a row is outside the training range, then by whether it had a gap."""
    always = ("few_samples",) * few_samples + ("demo_data",) * demo
    return tuple(
        tuple(("outside_training_range",) * outside + ("imputed",) * imputed + always for imputed in (0, 1))
        for outside in (0, 1)
    )


def answer(
    choice: Choice, rows: Sequence[Factors], limits: Mapping[str, float] | None = None
) -> list[Answer]:
    """Answers for validated rows. Each gets its `id` when it is entered in the record."""
    version = choice.version
    target = version.definition.target
    forecast = version.predictor.predict(encode_features(version.definition, rows), choice.method)
    flags = _flags(bool(version.predictor.few_samples), choice.demo)
    blank: Answer = {"id": None, "model": choice.model, "version": version.number, "method": choice.method}
    answers = []
    if forecast.probabilities is not None and forecast.label is not None:
        levels, graded = target.levels, target.safe is not None and len(target.levels) > 2
        blank |= {"label": None, "probabilities": None, "hazard": None, "threshold": forecast.threshold}
        blank |= _VERDICT
        for shares, label, hazard, passed, strange in zip(
            forecast.probabilities.tolist(),
            forecast.label.tolist(),
            repeat(None) if forecast.hazard is None else forecast.hazard.tolist(),
            repeat(False) if forecast.passed is None else forecast.passed.tolist(),
            forecast.strange.tolist(),
            strict=False,
        ):
            one = blank.copy()
            one["label"], one["hazard"] = levels[label], hazard
            one["probabilities"] = dict(zip(levels, shares))  # noqa: B905 (the keyword doubles its cost)
            worst = graded and shares[label] <= shares[-1] >= shares[0]
            one["model_warning"] = model_colour(hazard, passed, strange, worst)
            answers.append(one)
    elif forecast.value is not None and forecast.interval is not None:
        blank |= {"value": None, "interval": None} | _VERDICT
        for value, interval, strange in zip(
            forecast.value.tolist(), forecast.interval.tolist(), forecast.strange.tolist(), strict=True
        ):
            one = blank.copy()
            one["value"], one["interval"] = value, interval
            one["model_warning"] = model_colour(None, False, strange, False)
            answers.append(one)
    emission = target.name == "gas_emission" and target.type == "number"
    for one, row, outside, imputed in zip(
        answers, rows, forecast.outside.tolist(), forecast.imputed.tolist(), strict=True
    ):
        one["checks"] = checks = run_checks(row, limits, one["interval"][1] if emission else None)
        one["warning"] = warning = combine(one["model_warning"], checks)
        one["alarm"] = warning != "none"
        one["flags"] = flags[outside][imputed]
    count_warnings(choice.model, [one["warning"] for one in answers])
    return answers


def not_trained(
    served: ServedModel, rows: Sequence[Factors], numbers: Sequence[int] | None = None
) -> Problem:
    """The rules need no model, so the refusal still carries their verdict."""
    checked = [run_checks(row) for row in rows]
    checks = checked[0]
    if numbers is not None:  # of several rows
        checks = [check | {"row": row} for row, each in zip(numbers, checked, strict=True) for check in each]
    name = served.definition.id
    return Problem(
        409,
        "model_not_trained",
        f"The model {name} is not trained. {served.not_trained[0]}",
        f"模型 {name} 尚未训练。{served.not_trained[1]}",
        {
            "checks": checks,
            "warning": highest(combine("unassessed", each) for each in checked),
            "alarm": True,
        },
    )
