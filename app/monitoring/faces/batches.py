"""A batch of readings, and what a face makes of each. A bad row is refused by itself."""

from collections.abc import Mapping
from typing import NamedTuple

from app.rules.evidence import Reading, Status, possible
from app.terms.definition import Feature
from app.terms.errors import FieldError, field_error
from app.terms.messages import Message, say

MAX_AHEAD_SECONDS = 300
"""How far a sender's clock may run ahead of ours."""


class SentReading(NamedTuple):
    time: float
    factor: str
    sensor: str
    value: object
    """What it may be depends on the factor."""
    status: Status


class Batch(NamedTuple):
    readings: dict[int, SentReading]
    """By row."""
    refused: list[FieldError]
    """The rows that could not be read."""
    revision: int | None = None
    """Of the setup that its points were looked up in."""


def accept(
    batch: Batch, features: Mapping[str, Feature], now: float
) -> tuple[dict[int, Reading], list[FieldError]]:
    """The good readings by row, and an error for each other row."""
    sent_for = features.keys() & {one.factor for one in batch.readings.values()}
    bounds = {name: features[name].bounds for name in sent_for if features[name].type == "number"}
    good: dict[int, Reading] = {}
    refused = list(batch.refused)
    for row, sent in batch.readings.items():
        time, factor, sensor, value, status = sent
        span = bounds.get(factor)
        if time > now + MAX_AHEAD_SECONDS:
            refused.append(field_error("time", say("invalid_reading.ahead", seconds=time - now), row))
        elif span and type(value) is float and span[0] <= value <= span[1]:
            good[row] = Reading(time, factor, sensor, value, status)
        elif fault := _fault(features.get(factor), sent):
            refused.append(field_error(*fault, row))
        else:
            good[row] = _unusual(features[factor], sent)
    return good, refused


def _fault(feature: Feature | None, sent: SentReading) -> tuple[str, Message] | None:
    if feature is None:
        return "factor", say("invalid_reading.factor")
    if feature.type == "category":
        return "factor", say("invalid_reading.category")
    if (sent.value is None and sent.status != "ok") or type(sent.value) in (float, int):
        return None
    if feature.type == "flag":
        return None if type(sent.value) is bool else ("value", say("invalid_type.bool_type"))
    return "value", say("invalid_type.float_type")


def _unusual(feature: Feature, sent: SentReading) -> Reading:
    time, factor, sensor, value, status = sent
    if not isinstance(value, float | int):
        return Reading(time, factor, sensor, None, status)
    if status == "ok" and not possible(feature, value):
        status = "fault"
    # NaN, infinity and an integer too large for a float cannot be stored.
    return Reading(time, factor, sensor, float(value) if abs(value) < 1e308 else None, status)
