"""Gas emission, worked out from the methane in the return and the intake, and the airflow.

The result enters the evidence as readings of a sensor named `DERIVED`, which are not stored. Required air
takes the mean, and k from hourly means, so the few minutes after a blast hardly move it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from math import inf, nextafter
from operator import attrgetter

from typing_extensions import TypedDict

from app.rules.evidence import TRUE_STATUSES, Reading, Sensors, each_sensor, fresh_until, word_of
from app.rules.factors import CHECK_FACTORS
from app.rules.reasons import SensorId
from app.rules.setup import DERIVED as DERIVED
from app.rules.setup import FaceSetup
from app.terms.times import HOUR

DERIVED_FACTORS = ("air_supply", "airborne_emission", "emission_unevenness")
DAY_HOURS, MONTH_DAYS = 24, 30
FIRST_WEIGHT, LONGEST_WEIGHT = 30.0, 300.0
"""In seconds. An instant weighs as much as the time since the one before."""


class EmissionRecord(TypedDict):
    time: float
    hours: list[list[float]]
    """For each of the last 24: its number, the seconds of it that readings covered, and the gas in those."""
    days: list[list[float]]
    """For each finished day of the last 30: its number, its mean, and its highest hourly mean."""


def no_record() -> EmissionRecord:
    return {"time": 0, "hours": [], "days": []}


def with_emission(
    sensors: Sensors, record: EmissionRecord, setup: FaceSetup, readings: Iterable[Reading]
) -> Iterator[Reading]:
    """Readings in order of time and newer than their sensors' last words, each instant with its derived ones.

    One that is behind another sensor, as a hand-read one often is, counts from the newest instant on.
    """
    roles = roles_of(setup)
    if "return" not in roles.values():
        yield from readings
        return
    words = {sensor: last for sensor, last in each_sensor(sensors) if role_of(roles, sensor)}
    latest = {
        sensor: (last["time"], last["value"] if last["status"] in TRUE_STATUSES else None)
        for sensor, last in words.items()
    }
    live = {
        factor: fresh_until(setup, (factor, DERIVED), last)
        for factor in DERIVED_FACTORS
        if (last := word_of(sensors, factor, DERIVED)) and last["status"] == "ok"
    }
    reached = max((last["heard"] for last in words.values()), default=0)
    if mean := word_of(sensors, "airborne_emission", DERIVED):
        reached = max(reached, min(mean["measured"], mean["heard"]))
    else:  # it was retired, or went with the section that it rested on
        record["hours"] = []

    def derive(time: float) -> Iterator[Reading]:
        derived = _derived(record, setup, time, _fresh(latest, roles, setup, time))
        # What can no longer be worked out must pass no check for the rest of its time.
        for factor in live.keys() - derived.keys():
            if live.pop(factor) > time:
                yield Reading(time, factor, DERIVED, None, "fault")
        for factor, value in derived.items():
            live[factor] = time + setup.rules_of(factor, DERIVED).stale_after
            yield derived_reading(time, factor, value)

    owed, time = False, 0.0
    for time, together in groupby(readings, key=attrgetter("time")):
        concerned = False
        for reading in together:
            yield reading
            sensor = reading.factor, reading.sensor
            if reading.status != "calibrating" and role_of(roles, sensor):
                latest[sensor] = time, reading.value if reading.status in TRUE_STATUSES else None
                concerned = True
        if concerned and not (owed := time < reached):
            yield from derive(time)
    if owed:  # just after the derived values that it replaces
        yield from derive(nextafter(max(reached, time), inf))


def roles_of(setup: FaceSetup) -> dict[SensorId, str]:
    return {
        (one.factor, name): one.position
        for name, one in setup.sensors.items()
        if one.factor == "methane" and one.position in ("return", "intake")
    }


def role_of(roles: dict[SensorId, str], sensor: SensorId) -> str | None:
    """`return`, `intake`, `air_speed` or `air_supply`, if emission rests on it."""
    return (
        sensor[0] if sensor[0] in ("air_speed", "air_supply") and sensor[1] != DERIVED else roles.get(sensor)
    )


def _fresh(
    latest: Mapping[SensorId, tuple[float, float | None]],
    roles: dict[SensorId, str],
    setup: FaceSetup,
    at: float,
) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for sensor, (time, value) in latest.items():
        role = role_of(roles, sensor)
        if role and value is not None and time + setup.rules_of(*sensor).stale_after > at:
            values.setdefault(role, []).append(value)
    return values


def _derived(
    record: EmissionRecord, setup: FaceSetup, time: float, values: dict[str, list[float]]
) -> dict[str, float]:
    """Where sensors differ, gas takes the most air and the supply the least. A dead intake counts as 0."""
    measured = [speed * setup.section * 60 for speed in values.get("air_speed", ())] if setup.section else []
    flows = measured + values.get("air_supply", [])
    if not flows and isinstance(surveyed := setup.surveyed.get("air_supply"), float | int):
        flows = [surveyed]
    derived = {"air_supply": min(measured)} if measured else {}
    if flows and "return" in values:
        gained = max(max(values["return"]) - min(values.get("intake", [0.0])), 0.0)
        _add(record, time, gained / 100 * max(flows))
        derived |= means(record)
    return derived


def means(record: EmissionRecord) -> dict[str, float]:
    return {"airborne_emission": _mean(record["hours"]), "emission_unevenness": _unevenness(record)}


def derived_reading(time: float, factor: str, value: float) -> Reading:
    return Reading(time, factor, DERIVED, round(min(value, CHECK_FACTORS[factor].bounds[1]), 4), "ok")


def _add(record: EmissionRecord, time: float, emission: float) -> None:
    since = time - record["time"]
    weight = min(since, LONGEST_WEIGHT) if since > 0 and record["hours"] else FIRST_WEIGHT
    add_to_hour(record, time // HOUR, weight, weight * emission)
    record["time"] = time


def add_to_hour(record: EmissionRecord, hour: float, seconds: float, gas: float) -> None:
    hours = record["hours"]
    if hours and hours[-1][0] // DAY_HOURS < hour // DAY_HOURS:
        _finish_day(record, hours[-1][0] // DAY_HOURS, hour // DAY_HOURS)
    if not hours or hours[-1][0] < hour or hours[-1][0] > hour + 1:  # the last: a clock was set back
        hours = record["hours"] = [one for one in hours if hour - DAY_HOURS < one[0] < hour] + [
            [hour, 0.0, 0.0]
        ]
    hours[-1][1] += seconds
    hours[-1][2] += gas


def _finish_day(record: EmissionRecord, day: float, today: float) -> None:
    own = [one for one in record["hours"] if one[0] // DAY_HOURS == day]
    days = [*record["days"], [day, _mean(own), _peak(own)]]
    record["days"] = [one for one in days if today - MONTH_DAYS <= one[0] < today]


def _mean(hours: Sequence[list[float]]) -> float:
    return sum(gas for _, _, gas in hours) / sum(covered for _, covered, _ in hours)


def _peak(hours: Sequence[list[float]]) -> float:
    """An hour that is only partly covered may be all blast."""
    return max([_mean(hours), *(gas / covered for _, covered, gas in hours if covered >= 0.8 * HOUR)])


def _unevenness(record: EmissionRecord) -> float:
    """The mean daily peak over the month's mean. The last 24 hours count as a day."""
    days = [(mean, peak) for _, mean, peak in record["days"]] + [
        (_mean(record["hours"]), _peak(record["hours"]))
    ]
    total = sum(mean for mean, _ in days)
    return max(sum(peak for _, peak in days) / total, 1.0) if total else 1.0
