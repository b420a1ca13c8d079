"""The sensor `(derived)` apart from live readings: when its values end, and what they were in the past."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.monitoring.history.series import CODES, Series, is_true
from app.rules import emission
from app.rules.emission import DERIVED_FACTORS, FIRST_WEIGHT, LONGEST_WEIGHT, MONTH_DAYS, EmissionRecord
from app.rules.evidence import Reading, Sensors
from app.rules.reasons import SensorId
from app.rules.setup import DERIVED, FaceSetup
from app.terms.times import DAY, HOUR

Floats = NDArray[np.float64]


def drop_underivable(sensors: Sensors, setup: Mapping[str, Any]) -> None:
    """A derived value goes with the last of the sensors that it needs, or the face would wait for it."""
    returns = any(one.get("position") == "return" for one in setup.get("sensors", {}).values())
    if returns and setup.get("section_m2") and sensors.get("air_speed"):
        return
    has_airflow = "air_supply" in setup["factors"] or sensors.get("air_supply", {}).keys() - {DERIVED}
    for factor in ["air_supply"] if returns and has_airflow else DERIVED_FACTORS:
        if sensors.get(factor, {}).pop(DERIVED, None) and not sensors[factor]:
            del sensors[factor]


def month_before(at: float) -> float:
    """The start of the readings that k rests on."""
    return (at // DAY - MONTH_DAYS) * DAY


def past_readings(
    setup: FaceSetup, sources: Mapping[SensorId, Series], record: EmissionRecord | None = None
) -> Iterator[Reading]:
    """The last that `with_emission` gives for these, but on arrays: a month would take it seconds.

    An empty `record` is filled in, so that `with_emission` can go on from there.
    """
    sources = {sensor: own[own["status"] != CODES["calibrating"]] for sensor, own in sources.items()}
    times = np.unique(np.concatenate([[], *(own["time"] for own in sources.values())]))
    roles = emission.roles_of(setup)
    fresh = [
        (emission.role_of(roles, sensor), _fresh(setup, sensor, own, times))
        for sensor, own in sources.items()
        if len(own)
    ]

    def extreme(pick: np.ufunc, role: str) -> Any:
        return pick.reduce([np.full(len(times), np.nan), *(own for one, own in fresh if one == role)])

    per_speed = (setup.section or np.nan) * 60
    supply = extreme(np.fmin, "air_speed") * per_speed
    flow = np.fmax(extreme(np.fmax, "air_speed") * per_speed, extreme(np.fmax, "air_supply"))
    flow = np.where(np.isnan(flow), float(setup.surveyed.get("air_supply", np.nan)), flow)
    gained = extreme(np.fmax, "return") - np.nan_to_num(extreme(np.fmin, "intake"))
    gas = np.maximum(gained, 0) / 100 * flow
    if len(known := np.flatnonzero(~np.isnan(supply))):
        yield from _last(setup, times[known[-1] :], {"air_supply": float(supply[known[-1]])})
    if len(known := np.flatnonzero(~np.isnan(gas))):
        means = _means(times[known], gas[known], record or emission.no_record())
        yield from _last(setup, times[known[-1] :], means)


def _fresh(setup: FaceSetup, sensor: SensorId, series: Series, times: Floats) -> Floats:
    """Its value at each of these times; NaN while it is down."""
    places = series["time"].searchsorted(times, "right") - 1
    fresh = (places >= 0) & (series["time"][places] + setup.rules_of(*sensor).stale_after > times)
    return np.where(fresh & is_true(series)[places], series["value"][places], np.nan)


def _means(times: Floats, gas: Floats, record: EmissionRecord) -> dict[str, float]:
    weights = np.append(FIRST_WEIGHT, np.diff(times).clip(max=LONGEST_WEIGHT))
    hours, starts = np.unique(times // HOUR, return_index=True)
    sums = (np.add.reduceat(one, starts).tolist() for one in (weights, weights * gas))
    record["time"] = float(times[-1])
    for hour in zip(hours.tolist(), *sums, strict=True):
        emission.add_to_hour(record, *hour)
    return emission.means(record)


def _last(setup: FaceSetup, times: Floats, values: Mapping[str, float]) -> Iterator[Reading]:
    """The values are of the first time. At the second, they could no longer be worked out."""
    time, *lost = times[:2].tolist()
    for factor, value in values.items():
        yield emission.derived_reading(time, factor, value)
        if lost and lost[0] < time + setup.rules_of(factor, DERIVED).stale_after:
            yield Reading(lost[0], factor, DERIVED, None, "fault")
