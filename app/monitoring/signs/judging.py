"""Reads a face's last weeks, and holds each sensor's day against them. Nothing of this is stored."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from math import ceil, inf, nextafter

import numpy as np
import sqlalchemy as sa

from app.methods.arrays import Floats
from app.monitoring.history import queries, store
from app.monitoring.history.measured import measured
from app.monitoring.history.rows import Excerpt
from app.monitoring.history.series import EMPTY, OVER_RANGE, Series, day_of, merged, within
from app.rules import signs
from app.rules.blasts import Blasts, find_blasts, latest_jump
from app.rules.curves import Extremes, extremes, position_of
from app.rules.reasons import SensorId
from app.rules.setup import DERIVED, FaceSetup
from app.rules.signs import FIGURES, LEAD_HOURS, MARGINS, Baseline, SignKind
from app.terms.times import DAY, HOUR

EMISSION: SensorId = ("airborne_emission", DERIVED)
_NOT_THE_FACES_GAS = ("intake", "chamber")
_BLASTED = ("heading", "rock_heading")


@dataclass(frozen=True)
class JudgedCurve:
    """Its arrays are hourly: `LEAD_HOURS` before the day, and then the day's finished hours."""

    kind: SignKind
    sensor: SensorId
    ends: Floats
    hours: Extremes
    figures: Floats
    baseline: Baseline
    blasts: Blasts | None = None
    over_range: bool = False
    """Whether its sensor was so in the day. Such a reading has no figure that can be trusted."""


def is_judged(setup: FaceSetup, sensor: SensorId) -> bool:
    if sensor[0] == "methane":
        return setup.limits.kind != "place" and position_of(setup, sensor) not in _NOT_THE_FACES_GAS
    return sensor[0] in FIGURES


def judge_day(
    connection: sa.Connection,
    face_key: int,
    setup: FaceSetup,
    present: Collection[SensorId],
    since: float,
    until: float,
) -> list[JudgedCurve]:
    """Give it a `rows.snapshot`. The `present` sensors are judged even if they said nothing that day."""
    first, last = ceil(since / HOUR), ceil(until / HOUR)
    starts = np.arange(first - LEAD_HOURS, max(first, last), dtype=float) * HOUR
    whole_days = day_of(starts[0]) * DAY, nextafter((day_of(starts[-1]) + 1) * DAY, -inf)
    factors = [one for one in FIGURES if one != "methane" or setup.limits.kind != "place"]
    wanted = Excerpt(face_key, *whole_days, [*factors, "air_speed", "air_supply"])
    readings = _readings(connection, wanted, setup, present)
    over_range = {
        sensor
        for sensor, own in readings.items()
        if OVER_RANGE in within(own, since, nextafter(until, -inf))["status"]
    }
    hourly = {
        sensor: extremes(*measured(own), starts, HOUR, setup.rules_of(*sensor).stale_after)
        for sensor, own in readings.items()
    }
    hourly = {
        sensor: hours
        for sensor, hours in hourly.items()
        if sensor in present or sensor in over_range or np.isfinite(hours.low[LEAD_HOURS:]).any()
    }
    curves = [
        _judged(kind, sensor, starts, hours, figure(hours))
        for sensor, hours in hourly.items()
        if is_judged(setup, sensor)
        for kind, figure in FIGURES[sensor[0]].items()
    ]
    methane = {one.sensor: one.hours for one in curves if one.sensor[0] == "methane"}
    if methane and setup.limits.kind in _BLASTED:
        curves += _blast_peaks(connection, wanted, setup, starts, methane)
    curves += _emission(setup, starts, hourly)
    return [replace(one, over_range=one.sensor in over_range) for one in curves]


def _readings(
    connection: sa.Connection, wanted: Excerpt, setup: FaceSetup, present: Collection[SensorId]
) -> Mapping[SensorId, Series]:
    """Each hour's extremes are enough, unless a value can outlast an hour: they lack its last, and faults."""
    parts: dict[SensorId, list[Series]] = {one: [EMPTY] for one in present if wanted.takes(*one)}
    for sensor, part in queries.peaks(connection, wanted, exact_up_to=0):
        parts.setdefault(sensor, []).append(part)
    return {
        sensor: _in_full(connection, wanted, sensor)
        if setup.rules_of(*sensor).stale_after > HOUR
        else merged(own)
        for sensor, own in sorted(parts.items())
        if sensor[1] != DERIVED
    }


def _in_full(connection: sa.Connection, wanted: Excerpt, sensor: SensorId) -> Series:
    return store.load(connection, replace(wanted, factors=sensor[:1], names=sensor[1:])).get(sensor, EMPTY)


def _judged(
    kind: SignKind, sensor: SensorId, starts: Floats, hours: Extremes, figures: Floats, scale: float = 1
) -> JudgedCurve:
    margin = MARGINS[kind]._replace(least=MARGINS[kind].least * scale)
    baseline = signs.baseline(figures[:LEAD_HOURS], margin)
    return JudgedCurve(kind, sensor, starts + HOUR, hours, figures, baseline)


def _blast_peaks(
    connection: sa.Connection,
    wanted: Excerpt,
    setup: FaceSetup,
    starts: Floats,
    methane: dict[SensorId, Extremes],
) -> Iterator[JudgedCurve]:
    """The roll-ups cannot tell a blast from test gas. So the sensors nearest the face are read in full."""
    nearest = [one for one in methane if position_of(setup, one) == "face"] or list(methane)
    for sensor in nearest:
        found = measured(_in_full(connection, wanted, sensor))
        lasts, hours = setup.rules_of(*sensor).stale_after, methane[sensor]
        blasts = find_blasts(*found, starts[0], starts[-1] + HOUR, lasts)
        figures = np.where(np.isnan(hours.low), np.nan, latest_jump(blasts, starts + HOUR))
        yield replace(_judged("blast_peaks", sensor, starts, hours, figures), blasts=blasts)


def _emission(setup: FaceSetup, starts: Floats, hourly: dict[SensorId, Extremes]) -> Iterator[JudgedCurve]:
    """More air hides a rise from the methane sensors, but not from this."""
    to_airflow = {"air_supply": 1.0} | ({"air_speed": 60 * setup.section} if setup.section else {})
    flows = [hours.middle * to_airflow[one[0]] for one, hours in hourly.items() if one[0] in to_airflow]
    returns, intakes = (
        [
            hours
            for one, hours in hourly.items()
            if one[0] == "methane" and position_of(setup, one) == position
        ]
        for position in ("return", "intake")
    )
    if not (flows and returns):
        return
    per_percent = np.fmax.reduce(flows) / 100
    intake = np.fmin.reduce([one.low for one in intakes]) if intakes else 0.0
    hours = Extremes(*(np.maximum(np.fmax.reduce(returns) - intake, 0) * per_percent))
    known = per_percent[:LEAD_HOURS][np.isfinite(per_percent[:LEAD_HOURS])]
    scale = float(np.median(known)) if len(known) else 1.0
    yield _judged("rising", EMISSION, starts, hours, signs.background(hours), scale)
