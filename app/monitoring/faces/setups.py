"""A face's setup: checked as it is sent, and read from its row as the rules want it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from app.modelling.catalog.inputs import closed_dict, value_type
from app.monitoring.faces.schemas import Setup
from app.monitoring.faces.vocabulary import Vocabulary
from app.rules.checks import LIMIT_RULES
from app.rules.factors import STATUTORY_SENSED
from app.rules.limits import HIGHEST_LIMITS, RULES, Approval, Limits
from app.rules.setup import FaceSetup
from app.rules.thresholds import SensorSetup
from app.terms.errors import FieldError, field_error, invalid, not_found
from app.terms.messages import say
from app.terms.validation import errors_of


def limits_of(setup: Mapping[str, Any], grade: str | None) -> Limits:
    approval = Approval(**setup["approval"]) if setup.get("approval") else None
    return Limits(setup.get("kind"), setup["limits"], approval, graded_gassy=grade in ("high", "outburst"))


def setup_of(setup: Mapping[str, Any], vocabulary: Vocabulary, grade: str | None) -> FaceSetup:
    return FaceSetup(
        vocabulary.features,
        vocabulary.modelled,
        setup["factors"],
        limits_of(setup, grade),
        setup["stale_after_s"],
        {
            name: _sensor(one, setup.get("system_limits", {}))
            for name, one in setup.get("sensors", {}).items()
        },
        setup.get("section_m2"),
    )


def _sensor(own: Mapping[str, Any], system_limits: Mapping[str, Any]) -> SensorSetup:
    """The monitoring system's limits fill in those that the engineer has left open, where they fit."""
    sensor, limits = SensorSetup.model_validate(own), own.get("limits", {})
    for side, limit in system_limits.get(own.get("point", ""), {}).items():
        with suppress(ValidationError):
            sensor = SensorSetup.model_validate({**own, "limits": {side: limit} | limits})
            limits = {side: limit} | limits
    return sensor


def checked(face_id: str, sent: Setup, vocabulary: Vocabulary, before: Mapping[str, Any]) -> dict[str, Any]:
    """As it is stored. `before` is the setup that it replaces."""
    errors = [
        field_error(f"models.{at}", not_found("model", name).message)
        for at, name in enumerate(sent.models)
        if vocabulary.models[name] is None
    ]
    errors += [field_error("models", say("invalid_face.disputed", name=name)) for name in vocabulary.disputed]
    errors += [*_limit_errors(sent, before), *_sensor_errors(sent, vocabulary)]
    # A survey of methane would pass no check: that is for a sensor, if only a hand-held one.
    surveyed = vocabulary.features.keys() - STATUTORY_SENSED.keys() | vocabulary.modelled.keys()
    fields = {name: value_type(vocabulary.features[name]) for name in sent.factors if name in surveyed}
    try:
        factors = TypeAdapter(closed_dict("Factors", fields)).validate_python(sent.factors)
    except ValidationError as error:
        errors += errors_of(error)
    if errors:
        raise invalid(errors)
    return sent.model_dump(exclude={"mine"}) | {
        "name": sent.name or face_id,
        "models": list(vocabulary.models),
        "factors": factors,
        "sensors": {name: one.model_dump(exclude_none=True) for name, one in sent.sensors.items()},
    }


def _limit_errors(sent: Setup, before: Mapping[str, Any]) -> Iterator[FieldError]:
    """An approval covers the rules that it came with. A limit stored with none may stay as it is."""
    stored, limits = limits_of(before or {"limits": {}}, None), Limits(sent.kind)
    for rule, own in sent.limits.items():
        if rule not in LIMIT_RULES:
            yield field_error(f"limits.{rule}", say("invalid_face.limit_rule", rules=", ".join(LIMIT_RULES)))
        elif own == stored.own.get(rule) and rule in stored.unapproved():
            continue
        elif own > HIGHEST_LIMITS[rule]:
            message = say("invalid_face.limit_bounds", highest=HIGHEST_LIMITS[rule], unit=RULES[rule].unit)
            yield field_error(f"limits.{rule}", message)
        elif own > limits.statutory(rule) and not _approves(sent.approval, stored, rule):
            message = say("invalid_face.limit_unapproved", own=own, statutory=limits.statutory(rule))
            yield field_error(f"limits.{rule}", message)


def _approves(approval: Approval | None, stored: Limits, rule: str) -> bool:
    return approval is not None and (approval != stored.approval or rule in stored.own)


def _sensor_errors(sent: Setup, vocabulary: Vocabulary) -> Iterator[FieldError]:
    points = Counter(one.point for one in sent.sensors.values() if one.point)
    for name, sensor in sent.sensors.items():
        if sensor.point and points[sensor.point] > 1:
            yield field_error(f"sensors.{name}.point", say("invalid_face.point_twice"))
        feature = vocabulary.features.get(sensor.factor)
        if feature is None or feature.type == "category":
            why = say("invalid_reading.category" if feature else "invalid_reading.factor")
            yield field_error(f"sensors.{name}.factor", why)
            continue
        low, high = (0, 1) if feature.type == "flag" else feature.bounds
        for side, limit in (
            sensor.limits.model_dump(exclude={"rate"}, exclude_none=True).items() if sensor.limits else ()
        ):
            if not low <= limit <= high:
                message = say("invalid_face.sensor_bounds", low=low, high=high)
                yield field_error(f"sensors.{name}.limits.{side}", message)


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    old, new = _flat(before), _flat(after)
    return {path: (old.get(path), new.get(path)) for path in old | new if old.get(path) != new.get(path)}


def _flat(setup: Mapping[str, Any]) -> dict[str, Any]:
    groups = ("factors", "limits", "sensors", "system_limits")
    inner = {f"{group}.{name}": value for group in groups for name, value in setup.get(group, {}).items()}
    return {name: value for name, value in setup.items() if name not in groups} | inner
