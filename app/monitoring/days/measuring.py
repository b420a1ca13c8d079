"""What one day of a face amounts to: its mean emission and its factors, or why it gives no sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from math import floor, inf, nextafter
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from app.monitoring.days.schemas import DayResult, DayState, FactorSource
from app.monitoring.history import store
from app.monitoring.history.measured import measured
from app.monitoring.history.rows import Excerpt
from app.monitoring.history.series import EMPTY, Series, is_true
from app.monitoring.tables import faces
from app.rules.advancing import advanced
from app.rules.day_emission import (
    BRIDGED_SECONDS,
    EMISSION_FACTORS,
    LEAST_COVERAGE,
    DayEmission,
    can_measure,
    day_emission,
)
from app.rules.reasons import SensorId
from app.rules.setup import DERIVED, FaceSetup
from app.rules.standing import LogEntry
from app.terms.definition import Definition, Factors
from app.terms.messages import Message, say

OUTPUT, ADVANCE = "daily_output", "daily_advance"


class KeptSetup(NamedTuple):
    """The last of a day on which the setup changed."""

    day: date
    revision: int
    setup: FaceSetup


@dataclass(frozen=True)
class DaySetting:
    """All that a day is measured by, besides its readings."""

    since: float
    until: float
    revision: int
    setup: FaceSetup
    surveyed: Factors
    reported: Factors
    entered: Factors


def setting_of(
    span: tuple[float, float],
    setups: Sequence[KeptSetup],
    definition: Definition,
    log: Sequence[LogEntry],
    entered: Factors,
) -> DaySetting:
    """`setups` begin with that of the day's end. Later ones fill in what it lacks."""
    _, revision, setup = next((one for one in setups if can_measure(one.setup)), setups[-1])
    surveyed = {}
    # A standing figure for the output is a plan, and says nothing of any one day.
    for feature in (one for one in definition.features if one.name != OUTPUT):
        for source in [setup] if feature.optional else (one.setup for one in setups):
            if feature.name in source.surveyed and source.expiries.get(feature.name, inf) > span[0]:
                surveyed[feature.name] = source.surveyed[feature.name]
                break
    metres = advanced(log, *span)
    return DaySetting(*span, revision, setup, surveyed, {} if metres is None else {ADVANCE: metres}, entered)


def result_of(state: DayState, **blanks: Any) -> DayResult:
    message = say(f"face_day.{state}", **blanks)
    return DayResult(state=state, message=message.en, message_zh=message.zh)


def measure(connection: sa.Connection, face_key: int, day: DaySetting, definition: Definition) -> DayResult:
    """Give it a `rows.snapshot`."""
    gas = _load(connection, face_key, day, EMISSION_FACTORS)
    gas |= {one: EMPTY for one in _relied_on(connection, face_key, day) if one not in gas}
    found = day_emission(
        {sensor: measured(own) for sensor, own in gas.items()}, day.setup, day.since, day.until
    )
    given: dict[FactorSource, Factors] = {
        "survey": day.surveyed,
        "reading": _read_factors(connection, face_key, day, definition),
        "reports": day.reported,
        "entered": day.entered,
    }
    features = {name: value for own in given.values() for name, value in own.items()}
    return _verdict(day, definition, found, features).model_copy(
        update={
            "emission": None if found.mean is None else round(found.mean, 4),
            "coverage": round(found.coverage, 4),
            "features": features,
            "sources": {name: source for source, own in given.items() for name in own},
        }
    )


def with_entry(known: DayResult, day: DaySetting, definition: Definition) -> DayResult:
    """For a day that was measured, and whose readings have gone since."""
    features = known.features | day.entered
    sources = known.sources | dict.fromkeys(day.entered, "entered")
    return _verdict(
        day, definition, DayEmission(known.emission, known.coverage, "return"), features
    ).model_copy(
        update=known.model_dump(include={"emission", "coverage"}) | {"features": features, "sources": sources}
    )


def _load(
    connection: sa.Connection, face_key: int, day: DaySetting, factors: Sequence[str]
) -> dict[SensorId, Series]:
    """The day's readings, and those before it that were still fresh as it began."""
    setup = day.setup
    lasting = [one.stale_after_s or 0 for one in setup.sensors.values() if one.factor in factors]
    lead = max(BRIDGED_SECONDS, setup.stale_after, *lasting)
    found = store.load(connection, Excerpt(face_key, day.since - lead, nextafter(day.until, -inf), factors))
    return {
        sensor: own
        for sensor, own in found.items()
        if own["time"][-1] + setup.rules_of(*sensor).stale_after > day.since
    }


def _relied_on(connection: sa.Connection, face_key: int, day: DaySetting) -> Iterator[SensorId]:
    """A sensor that is not listed counts from its first reading, so a whole day's silence is a gap too."""
    sensors = connection.execute(sa.select(faces.c.sensors).where(faces.c.key == face_key)).scalar_one()
    for factor in ("air_speed", "air_supply", "drained_gas"):
        for name in sensors.get(factor, {}).keys() - {DERIVED, *day.setup.sensors}:
            if store.last_valid(connection, face_key, (factor, name), day.since):
                yield factor, name


def _read_factors(
    connection: sa.Connection, face_key: int, day: DaySetting, definition: Definition
) -> Factors:
    """The highest of its sensors' last valid values. Output and advance must be of the day itself."""
    read: dict[str, list[float]] = {}
    names = definition.feature_names
    for (factor, _), own in _load(connection, face_key, day, names).items():
        valid = own[is_true(own) & np.isfinite(own["value"])]
        if len(valid) and (factor not in (OUTPUT, ADVANCE) or valid["time"][-1] >= day.since):
            read.setdefault(factor, []).append(float(valid["value"][-1]))
    return {factor: max(values) for factor, values in read.items()}


def _verdict(day: DaySetting, definition: Definition, found: DayEmission, features: Factors) -> DayResult:
    if not (can_measure(day.setup) or found.coverage):
        return result_of("not_measurable")
    if found.mean is None or found.coverage < LEAST_COVERAGE:
        shares = {"covered": floor(100 * found.coverage), "needed": round(100 * LEAST_COVERAGE)}
        return result_of("gaps", term=say(f"emission_term.{found.thinnest}"), **shares)
    if OUTPUT not in features:
        return result_of("no_output")
    if not features[OUTPUT]:
        return result_of("idle")
    if missing := [one.titles for one in definition.features if not (one.optional or one.name in features)]:
        listed = Message(", ".join(one.en for one in missing), "、".join(one.zh for one in missing))
        return result_of("factor_missing", factors=listed)
    values = features | {definition.target.name: found.mean}
    for column in (*definition.features, definition.target):
        low, high = column.bounds
        if column.name in values and not low <= float(values[column.name]) <= high:
            return result_of("out_of_bounds", factor=column.titles)
    return result_of("sampled")
