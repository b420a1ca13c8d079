"""One sensor's readings as an array, in order of time and with no time twice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.rules.evidence import Reading, Status
from app.rules.reasons import SensorId
from app.terms.times import DAY

STATUSES: tuple[Status, ...] = ("ok", "calibrating", "fault", "over_range", "system_alarm")
"""Blocks hold the place in this list, so it may only grow."""
CODES: dict[str, int] = {status: code for code, status in enumerate(STATUSES)}
OK, FAULT, OVER_RANGE = CODES["ok"], CODES["fault"], CODES["over_range"]
POINT = np.dtype([("time", "<f8"), ("value", "<f8"), ("status", "u1")])
"""NaN stands for no value."""
Series = NDArray[np.void]
Mask = NDArray[np.bool_]
EMPTY: Series = np.empty(0, POINT)


def series_of(times: Any, values: Any, codes: Any) -> Series:
    series = np.empty(len(times), POINT)
    series["time"], series["value"], series["status"] = times, values, codes
    return series


def by_sensor(readings: Iterable[Sequence[Any]]) -> dict[SensorId, Series]:
    """Each has the fields of a `Reading`."""
    points: defaultdict[SensorId, list[tuple[float, float, int]]] = defaultdict(list)
    for time, factor, name, value, status in readings:
        points[factor, name].append((time, nan if value is None else value, CODES[status]))
    return {sensor: merged([np.array(own, POINT)]) for sensor, own in points.items()}


def readings_of(sensor: SensorId, series: Series) -> Iterator[Reading]:
    values = (value if value == value else None for value in series["value"].tolist())
    statuses = map(STATUSES.__getitem__, series["status"].tolist())
    return map(Reading, series["time"].tolist(), repeat(sensor[0]), repeat(sensor[1]), values, statuses)


def merged(parts: Sequence[Series]) -> Series:
    """Of readings at one time, the first stands."""
    # numpy joins bytes many times as fast as it joins records.
    joined = parts[0] if len(parts) == 1 else np.frombuffer(b"".join(one.tobytes() for one in parts), POINT)
    times = joined["time"]
    return joined if (times[1:] > times[:-1]).all() else joined[np.unique(times, return_index=True)[1]]


def within(series: Series, since: float, until: float) -> Series:
    """Both ends included."""
    times = series["time"]
    return series[times.searchsorted(since) : times.searchsorted(until, "right")]


def day_of(time: float) -> int:
    """An open end gives a day beyond any reading's."""
    return int(min(max(time, -1e13), 1e13) // DAY)


def by_day(series: Series) -> Iterator[tuple[int, Series]]:
    days = series["time"] // DAY
    for part in np.split(series, np.flatnonzero(days[1:] != days[:-1]) + 1) if len(series) else ():
        yield day_of(part["time"][0]), part


def is_true(series: Series) -> Mask:
    true: Mask = (series["status"] == OK) | (series["status"] == CODES["system_alarm"])
    return true


def is_valid(series: Series) -> Mask:
    valid: Mask = is_true(series) | (series["status"] == OVER_RANGE)
    return valid


def is_taken(new: Series, stored: Series) -> Mask:
    """Which of the new readings have the time of a stored one."""
    return np.isin(new["time"], stored["time"])


def alike(one: Series, other: Series) -> Mask:
    no_values = np.isnan(one["value"]) & np.isnan(other["value"])
    same: Mask = (one["status"] == other["status"]) & ((one["value"] == other["value"]) | no_values)
    return same
