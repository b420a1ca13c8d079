"""What really happened: it turns a prediction into a sample, and keeps each model's running record."""

from collections import Counter
from typing import Any

import sqlalchemy as sa

from app.doors.runtime import Runtime
from app.modelling.catalog.inputs import validated
from app.modelling.predictions import history
from app.modelling.samples import service as sample_service
from app.modelling.samples.admission import NewSample
from app.modelling.samples.stores import LIVE
from app.modelling.samples.tables import samples
from app.terms.definition import Target, Value
from app.terms.errors import Problem, not_found


def _verdict(target: Target, prediction: dict[str, Any], outcome: Value) -> tuple[str, float | None]:
    if not isinstance(outcome, str):
        low, high = prediction["interval"]
        return "covered" if low <= outcome <= high else "uncovered", abs(outcome - prediction["value"])
    if target.safe is None:
        return "right" if outcome == prediction["label"] else "wrong", None
    warned = prediction["model_warning"] != "none"
    if outcome == target.safe:
        return "false_alarm" if warned else "quiet", None
    return "caught" if warned else "missed", None


def report(runtime: Runtime, caller: str, prediction_id: str, body: Any) -> dict[str, Any]:
    """Sending it again changes nothing."""
    prediction = history.get(runtime.database, prediction_id)
    served = runtime.registry.read(prediction["model"])
    if served.key != prediction["model_key"]:  # deleted, and another has taken its id
        raise not_found("model", prediction["model"])
    definition, outcome = served.definition, validated(served.inputs.outcome, body)["outcome"]
    names = {feature.name for feature in definition.features}
    features = {name: value for name, value in prediction["features"].items() if name in names}
    sample = NewSample(features, outcome, prediction["time"], f"prediction:{prediction_id}")
    sample.verdict, sample.error = _verdict(definition.target, prediction, outcome)
    admitted = sample_service.add(runtime, caller, definition.id, [sample])
    result = admitted["results"][0]
    if result.get("differs"):
        raise Problem(
            409,
            "outcome_reported",
            f"Another outcome was reported, as sample {result['id']}. Retire that sample to correct it.",
            f"已报告过不同的结果（样本 {result['id']}）。如需更正，请先停用该样本。",
        )
    return {"accepted": admitted["accepted"], "redundant": admitted["redundant"], **result}


def track_record(connection: sa.Connection, model_key: int) -> dict[str, Any]:
    query = (
        sa.select(samples.c.verdict, sa.func.count(), sa.func.sum(samples.c.error))
        .where(samples.c.model_key == model_key, samples.c.verdict.is_not(None), LIVE)
        .group_by(samples.c.verdict)
    )
    groups = connection.execute(query).all()
    seen = Counter({verdict: count for verdict, count, _ in groups})

    def share(verdict: str, other: str) -> float | None:
        return seen[verdict] / both if (both := seen[verdict] + seen[other]) else None

    numeric = seen["covered"] + seen["uncovered"]
    return {
        "outcomes": seen.total(),
        "hazards": seen["caught"] + seen["missed"],
        "missed": seen["missed"],
        "false_alarms": seen["false_alarm"],
        "miss_rate": share("missed", "caught"),
        "false_alarm_rate": share("false_alarm", "quiet"),
        "accuracy": share("right", "wrong"),
        "coverage": share("covered", "uncovered"),
        "mae": sum(error or 0 for _, _, error in groups) / numeric if numeric else None,
    }
