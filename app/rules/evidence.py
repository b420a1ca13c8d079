"""What a face's sensors have said. Each keeps its last word, and its last valid value however old."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from app.rules.reasons import SensorId, TracedReason
from app.terms.definition import Feature

Status = Literal["ok", "calibrating", "fault", "over_range"]
CLOCK_SLACK_SECONDS = 30
"""A time this far ahead of ours came from a clock that was wrong."""


class Reading(NamedTuple):
    time: float
    factor: str
    sensor: str
    value: float | None
    status: Status


class LastWord(TypedDict):
    time: float
    """Of its newest reading, calibration apart; 0 if that is not known."""
    heard: float
    """The same, but no later than its arrival: a fast clock must not keep a reading fresh."""
    status: Status
    value: float | None
    """The last valid one."""
    measured: float
    """When that was."""
    over_range: bool
    """Whether it was over range then. A fault after that does not clear it."""
    calibrated: float
    holds: list[TracedReason]
    """What it helped to show while it was down. They stand until it has a newer valid value."""


Sensors = dict[str, dict[str, LastWord]]
"""By factor, then by name."""
SensorState = Literal["ok", "over_range", "stale", "faulty"]


def each_sensor(sensors: Sensors) -> Iterator[tuple[SensorId, LastWord]]:
    return (((factor, name), last) for factor, own in sensors.items() for name, last in own.items())


def word_of(sensors: Sensors, factor: str, name: str) -> LastWord | None:
    return sensors[factor].get(name) if factor in sensors else None


def possible(feature: Feature, value: float) -> bool:
    low, high = feature.bounds
    return value in (0, 1) if feature.type == "flag" else low <= value <= high


def valid_value(feature: Feature, reading: Reading) -> float | None:
    if reading.status == "over_range" and reading.value is not None and possible(feature, reading.value):
        return reading.value
    return reading.value if reading.status == "ok" else None


def worse(feature: Feature, one: float, other: float) -> float:
    return min(one, other) if feature.danger == "low" else max(one, other)


def hear(sensors: Sensors, feature: Feature, reading: Reading, now: float) -> None:
    """In whatever order its readings are heard, a sensor ends with the same word."""
    time, factor, name, value, status = reading
    own = sensors.get(factor) or sensors.setdefault(factor, {})
    if (last := own.get(name)) is None:
        last = own[name] = _no_word()
    if status == "calibrating":
        last["calibrated"] = max(last["calibrated"], time)
        return
    if time >= last["time"]:
        last["time"], last["heard"], last["status"] = time, min(time, now), status
    if status != "fault" and time >= last["measured"]:
        if status == "over_range":  # its figure may be a placeholder, so it can only make things worse
            known = [one for one in (valid_value(feature, reading), last["value"]) if one is not None]
            value = worse(feature, known[0], known[-1]) if known else None
        last["value"], last["measured"], last["over_range"] = value, time, status == "over_range"
        last["holds"] = []


def _no_word() -> LastWord:
    return {
        "time": 0,
        "heard": 0,
        "status": "ok",
        "value": None,
        "measured": 0,
        "over_range": False,
        "calibrated": 0,
        "holds": [],
    }


def allow_for_clocks(sensors: Sensors, new: Iterable[Reading], now: float) -> None:
    """A word from a clock that ran ahead must not silence its sensor until that time comes."""
    ahead = now + CLOCK_SLACK_SECONDS
    early = {
        sensor: last for sensor, last in each_sensor(sensors) if max(last["time"], last["calibrated"]) > ahead
    }
    for last in early.values():
        if last["heard"] > ahead:  # our own clock ran fast too, so nobody knows when that was
            last["time"] = last["heard"] = last["measured"] = last["calibrated"] = 0
    for reading in new if early else ():
        word = early.get((reading.factor, reading.sensor))
        if word and word["heard"] <= reading.time <= ahead:
            word["time"], word["measured"] = word["heard"], min(word["measured"], word["heard"])


def is_newest(sensors: Sensors, reading: Reading) -> bool:
    last = word_of(sensors, reading.factor, reading.sensor)
    return last is None or reading.time > last["time"]


def state_of(last: LastWord, fresh_from: float) -> SensorState:
    if last["status"] == "fault":
        return "faulty"
    if last["heard"] <= fresh_from:
        return "stale"
    return "over_range" if last["status"] == "over_range" else "ok"


def is_down(last: LastWord, fresh_from: float) -> bool:
    return last["status"] == "fault" or last["heard"] <= fresh_from
