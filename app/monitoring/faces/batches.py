"""Reads a batch of readings. A bad row is refused by itself."""

from collections.abc import Mapping
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import Field, StrictBool, StrictFloat, StrictStr, TypeAdapter, ValidationError

from app.modelling.catalog.inputs import batch_of, closed_dict, parse_json, validated
from app.monitoring.faces.schemas import Status
from app.terms.definition import Feature, Name
from app.terms.errors import FieldError, field_error, field_errors
from app.terms.times import Moment, seconds

Reading = tuple[float, str, str, float | None, str]
"""Time, factor, sensor, value and status, as the table has them."""

MAX_AHEAD_SECONDS = 300
"""How far a sender's clock may run ahead of ours."""

_VALUE = "A number; true or false for a flag. It may be null unless the status is `ok`."
_FIELDS = {
    "sensor": Name,
    "factor": Name,
    "value": Annotated[StrictFloat | StrictBool | None, Field(description=_VALUE)],
    "time": Moment,
    "status": Status,
}
READING: TypeAdapter[Any] = TypeAdapter(closed_dict("Reading", _FIELDS))
"""For the API docs. A batch shares few times, so `_ROW` leaves each to be parsed once."""
_ROW = TypeAdapter(closed_dict("Reading", _FIELDS | {"value": Any, "time": StrictStr})).validator
_MOMENT: TypeAdapter[Any] = TypeAdapter(Moment)
_ENVELOPE: TypeAdapter[Any] = TypeAdapter(closed_dict("Readings", {"readings": batch_of(Any)}))


class _Refused(Exception):
    """Its arguments are the field, and the message in English and Chinese."""


def read(
    body: bytes, features: Mapping[str, Feature], zone: ZoneInfo, now: float
) -> tuple[dict[int, Reading], list[FieldError]]:
    """The good readings by row, and an error for each other row."""
    bounds = {name: one.bounds for name, one in features.items() if one.type == "number"}
    times: dict[str, float] = {}
    good, refused = {}, []
    for row, sent in enumerate(validated(_ENVELOPE, parse_json(body))["readings"]):
        try:
            sent = _ROW.validate_python(sent)
            factor, value, status = sent["factor"], sent["value"], sent["status"]
            if (time := times.get(sent["time"])) is None:
                time = times[sent["time"]] = _time(sent["time"], zone, now)
            span = bounds.get(factor)
            if not (span and type(value) is float and span[0] <= value <= span[1]):
                value, status = _value(features.get(factor), value, status)
            good[row] = time, factor, sent["sensor"], value, status
        except ValidationError as error:
            first = field_errors(error.errors(include_input=False, include_url=False)[:1])[0]
            refused.append(first | {"row": row})
        except _Refused as error:
            field, message, message_zh = error.args
            refused.append(field_error(field, message, message_zh, row))
    return good, refused


def _time(text: str, zone: ZoneInfo, now: float) -> float:
    try:
        time = seconds(_MOMENT.validate_python(text), zone)
    except ValidationError:
        example = "2026-03-01T08:30:00+08:00"
        raise _Refused(
            "time",
            f"Input should be an ISO 8601 time, such as {example}",
            f"必须是 ISO 8601 时间，如 {example}",
        ) from None
    if (ahead := time - now) > MAX_AHEAD_SECONDS:
        raise _Refused(
            "time",
            f"It is {ahead:,.0f} s in the future. Check the sender's clock and time zone",
            f"时间超前 {ahead:,.0f} 秒，请检查发送方的时钟和时区",
        )
    return time


def _value(feature: Feature | None, value: Any, status: str) -> tuple[float | None, str]:
    if feature is None:
        raise _Refused("factor", "Unknown factor for this face", "此工作面没有这个因素")
    if feature.type == "category":
        raise _Refused(
            "factor",
            "A category is surveyed: set it on the face",
            "类别因素不能由传感器上报，请在工作面上设置",
        )
    if value is None and status != "ok":
        return None, status
    flag = feature.type == "flag"
    if type(value) not in (float, int) and not (flag and type(value) is bool):
        if flag:
            raise _Refused("value", "Input should be true or false", "必须是 true 或 false")
        raise _Refused("value", "Input should be a number", "必须是数字")
    if status == "ok" and not possible(feature, value):
        status = "fault"
    # NaN, infinity and an integer too large for a float cannot be stored.
    return float(value) if abs(value) < 1e308 else None, status


def possible(feature: Feature, value: float) -> bool:
    low, high = feature.bounds
    return value in (0, 1) if feature.type == "flag" else low <= value <= high
