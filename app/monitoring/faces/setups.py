"""A face's setup: checked as it is sent, and read from its row as the rules want it."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from app.modelling.catalog.inputs import closed_dict, value_type
from app.monitoring.faces import surveys
from app.monitoring.faces.schemas import Setup
from app.monitoring.faces.vocabulary import Vocabulary
from app.rules.checks import LIMIT_RULES
from app.rules.factors import INDEX_FACTORS, STATUTORY_SENSED
from app.rules.limits import HIGHEST_LIMITS, RULES, Approval, Limits
from app.rules.round_terms import statutory_limits
from app.rules.setup import FaceSetup
from app.rules.standing import FaceStanding
from app.rules.standing_reasons import logged_factors
from app.rules.thresholds import SensorSetup
from app.terms.errors import FieldError, field_error, invalid, not_found
from app.terms.messages import say
from app.terms.validation import errors_of


def limits_of(setup: Mapping[str, Any], grade: str | None) -> Limits:
    approval = Approval(**setup["approval"]) if setup.get("approval") else None
    own = {rule: limit for rule, limit in setup["limits"].items() if rule not in INDEX_FACTORS}
    return Limits(setup.get("kind"), own, approval, graded_gassy=grade in ("high", "outburst"))


def setup_of(
    setup: Mapping[str, Any], vocabulary: Vocabulary, grade: str | None, standing: FaceStanding | None = None
) -> FaceSetup:
    """What the logbook says of a factor takes the place of its survey."""
    logged = logged_factors(standing, vocabulary.features) if standing else {}
    dates = surveys.dates(setup) | {name: at for name, (_, at) in logged.items()}
    indices = {name: INDEX_FACTORS[name] for name in logged.keys() - vocabulary.features.keys()}
    return FaceSetup(
        vocabulary.features | indices if indices else vocabulary.features,
        vocabulary.modelled,
        setup["factors"] | {name: value for name, (value, _) in logged.items()},
        limits_of(setup, grade),
        setup["stale_after_s"],
        {
            name: _sensor(one, setup.get("system_limits", {}))
            for name, one in setup.get("sensors", {}).items()
        },
        setup.get("section_m2"),
        surveyed_at=dates,
        expiries=surveys.expiries(setup, dates),
        test_rounds=setup.get("test_rounds", False),
        standing=standing,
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
    errors += [
        *_limit_errors(sent, before),
        *_sensor_errors(sent, vocabulary),
        *surveys.errors(sent, time.time()),
    ]
    if sent.test_rounds and sent.kind == "place":
        errors.append(field_error("test_rounds", say("invalid_round.place")))
    # A survey of methane would pass no check: that is for a sensor, if only a hand-held one.
    surveyed = vocabulary.features.keys() - STATUTORY_SENSED.keys() | vocabulary.modelled.keys()
    fields = {name: value_type(vocabulary.features[name]) for name in sent.factors if name in surveyed}
    try:
        factors = TypeAdapter(closed_dict("Factors", fields)).validate_python(sent.factors)
    except ValidationError as error:
        with_rounds = say("invalid_round.surveyed")
        errors += [
            field_error(one["field"], with_rounds) if one["field"] in INDEX_FACTORS.keys() - surveyed else one
            for one in errors_of(error)
        ]
    if errors:
        raise invalid(errors)
    return sent.model_dump(exclude={"mine"}) | {
        "name": sent.name or face_id,
        "models": list(vocabulary.models),
        "factors": factors,
        "surveyed_at": {name: moment.isoformat() for name, moment in sent.surveyed_at.items()},
        "set_at": surveys.set_at(factors, before, time.time()),
        "sensors": {name: one.model_dump(exclude_none=True) for name, one in sent.sensors.items()},
    }


def _limit_errors(sent: Setup, before: Mapping[str, Any]) -> Iterator[FieldError]:
    """An approval covers the rules that it came with. A limit stored with none may stay as it is."""
    stored, limits = limits_of(before or {"limits": {}}, None), Limits(sent.kind)
    statutory = {rule: limits.statutory(rule) for rule in LIMIT_RULES} | statutory_limits(sent.kind)
    for rule, own in sent.limits.items():
        if rule not in statutory:
            yield field_error(f"limits.{rule}", say("invalid_face.limit_rule", rules=", ".join(statutory)))
            continue
        index = INDEX_FACTORS.get(rule)
        highest, unit = (index.bounds[1], index.unit) if index else (HIGHEST_LIMITS[rule], RULES[rule].unit)
        approved = sent.approval and (sent.approval != stored.approval or rule in before["limits"])
        if own == stored.own.get(rule) and rule in stored.unapproved():
            continue
        if own > highest:
            yield field_error(f"limits.{rule}", say("invalid_face.limit_bounds", highest=highest, unit=unit))
        elif own > statutory[rule] and not approved:
            message = say("invalid_face.limit_unapproved", own=own, statutory=statutory[rule])
            yield field_error(f"limits.{rule}", message)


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
    # `set_at` only follows the factors. The others are absent from older setups, which means the same.
    unsaid = {
        "set_at",
        *(name for name in ("test_rounds", "surveyed_at", "valid_days") if not setup.get(name)),
    }
    return {name: value for name, value in setup.items() if name not in {*groups, *unsaid}} | inner
