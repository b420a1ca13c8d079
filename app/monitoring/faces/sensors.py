"""Each sensor's last word, and the value that a factor takes from its sensors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from typing import TypedDict

from app.monitoring.faces.batches import Reading, possible
from app.terms.definition import Factors, Feature, Value


class LastWord(TypedDict):
    time: float
    """Of its newest reading, calibration apart; 0 before the first."""
    heard: float
    """The same, but no later than its arrival: a fast clock must not keep a reading fresh."""
    status: str
    value: float | None
    """The last valid one."""
    calibrated: float


Sensors = dict[str, dict[str, LastWord]]
"""By factor, then by name."""
FAST_CLOCK_SECONDS = 30


def hear(
    sensors: Sensors, new: Iterable[Reading], features: Mapping[str, Feature], fresh_from: float, now: float
) -> list[Reading]:
    """Brings `sensors` up to date. Returns the new readings that a later one has already replaced."""
    passed, said = [], dict[tuple[str, str], Reading]()
    known = {factor: set(own) for factor, own in sensors.items()}
    for reading in sorted(new, key=itemgetter(0)):
        time, factor, name, value, status = reading
        own = sensors.get(factor) or sensors.setdefault(factor, {})
        if (last := own.get(name)) is None:
            last = own[name] = {"time": 0, "heard": 0, "status": "ok", "value": None, "calibrated": 0}
        if status == "calibrating":
            last["calibrated"] = max(last["calibrated"], time)
            continue
        if time <= last["time"]:
            if time < last["heard"]:
                continue
            # The last word came from a clock that ran ahead, and must not silence the sensor until then.
            if last["time"] < now + FAST_CLOCK_SECONDS or time > now + FAST_CLOCK_SECONDS:
                passed.append(reading)
                continue
        # A new sensor's past is history. A known one's is the backlog of an outage, which nobody has seen.
        if (before := said.get((factor, name))) and (
            before[0] >= fresh_from or name in known.get(factor, ())
        ):
            passed.append(before)
        said[factor, name] = reading
        last["time"], last["heard"], last["status"] = time, time if time < now else now, status
        if status == "ok":
            last["value"] = value
        elif status == "over_range":
            last["value"] = value if value is not None and possible(features[factor], value) else None
    return passed


def state_of(last: LastWord, fresh_from: float) -> str:
    if last["status"] == "fault":
        return "faulty"
    return "stale" if last["heard"] <= fresh_from else last["status"]


def typed(feature: Feature, value: float) -> Value:
    return bool(value) if feature.type == "flag" else value


@dataclass
class Factor:
    state: str
    value: Value | None = None
    sensor: str | None = None
    time: float | None = None
    rivals: dict[Value, str | None] = field(default_factory=dict)
    """The lowest and highest value with their sensors, if they differ and the dangerous side is unknown."""
    over_range: list[str] = field(default_factory=list)
    down: list[str] = field(default_factory=list)

    @property
    def usable(self) -> bool:
        return self.state in ("ok", "surveyed", "over_range")


def current(
    features: Mapping[str, Feature], surveyed: Factors, sensors: Sensors, fresh_from: float
) -> dict[str, Factor]:
    """Every factor that has been surveyed or reported."""
    return {
        name: _sensed(feature, sensors[name], surveyed.get(name), fresh_from)
        if name in sensors
        else Factor("surveyed", surveyed[name])
        for name, feature in features.items()
        if name in sensors or name in surveyed
    }


def _sensed(feature: Feature, own: dict[str, LastWord], surveyed: Value | None, fresh_from: float) -> Factor:
    factor, faulty = Factor("ok"), False
    fresh: list[tuple[float, float, str | None]] = []
    earlier: list[tuple[float, float, str | None]] = []
    for name, last in own.items():
        state, value = state_of(last, fresh_from), last["value"]
        if last["status"] == "over_range":
            factor.over_range.append(name)
        if down := state in ("stale", "faulty"):
            factor.down.append(name)
        faulty = faulty or state in ("faulty", "over_range")
        if value is not None:
            (earlier if down else fresh).append((value, last["time"], name))
    if not fresh:
        factor.state = "faulty" if faulty else "stale"
    elif factor.over_range:
        factor.state = "over_range"
    # A survey counts as one more sensor, but never stands in for those that have died.
    candidates = fresh or earlier
    if isinstance(surveyed, float | int):
        candidates.append((float(surveyed), 0, None))
    if candidates:
        low, high = min(candidates, key=itemgetter(0)), max(candidates, key=itemgetter(0))
        if feature.danger:
            chosen = low if feature.danger == "low" else high
        else:
            chosen = max(candidates, key=itemgetter(1))
            if low[0] < high[0]:
                factor.rivals = {typed(feature, value): name for value, _, name in (low, high)}
        factor.value, factor.time, factor.sensor = typed(feature, chosen[0]), chosen[1] or None, chosen[2]
    return factor


def fresh_until(sensors: Sensors, stale_after: float, now: float) -> float | None:
    """When the next sensor goes stale."""
    fresh_from = now - stale_after
    heard = [last["heard"] for own in sensors.values() for last in own.values() if last["heard"] > fresh_from]
    return min(heard) + stale_after if heard else None
