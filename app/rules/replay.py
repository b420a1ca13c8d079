"""Passes readings through the checks one instant at a time, so that how they were batched changes nothing."""

from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import attrgetter

from app.rules.checks import rule_factors, run_checks
from app.rules.evidence import Reading, Sensors, each_sensor, hear, is_newest
from app.rules.exceedances import keep_holds, statutory_reasons
from app.rules.factors import CHECK_FACTORS
from app.rules.limits import FLOOR_BREAKS, RULES
from app.rules.reasons import TracedReason, badness, cause_of
from app.rules.setup import FaceSetup
from app.rules.values import worsen, worst_known

# Until they are known, these count as true.
_LOOSENING = {"structural_zone", *FLOOR_BREAKS}


def replay(
    sensors: Sensors, setup: FaceSetup, readings: Sequence[Reading], now: float
) -> Iterator[tuple[float, list[TracedReason]]]:
    """Hears readings that are in order of time. Yields each time with its reasons, unless all are calm."""
    if _calm(sensors, setup, readings):
        for reading in readings:
            hear(sensors, setup.features[reading.factor], reading, now)
        return
    for time, together in groupby(readings, key=attrgetter("time")):
        poll, at = list(together), min(time, now)
        keep_holds(sensors, setup, at, {(one.factor, one.sensor) for one in poll if one.status == "fault"})
        for reading in poll:
            hear(sensors, setup.features[reading.factor], reading, now)
        yield time, statutory_reasons(sensors, setup, at)


def _calm(sensors: Sensors, setup: FaceSetup, readings: Sequence[Reading]) -> bool:
    """Whether no rule is exceeded even with every factor at its worst at once."""
    if any(last["holds"] or last["over_range"] for _, last in each_sensor(sensors)):
        return False
    worst = worst_known(sensors, setup)
    for _, factor, _, value, status in readings:
        if status == "over_range":
            return False
        if status == "ok" and value is not None and factor in CHECK_FACTORS:
            worsen(worst, factor, 1.0 if factor in _LOOSENING and factor not in worst else value)
    return all(check["warning"] == "none" for check in run_checks(worst, setup.limits))


def needs_hindsight(sensors: Sensors, reading: Reading) -> bool:
    """Whether the last words are too new to judge it: its own sensor's, or another factor's in its rule."""
    if reading.status not in ("ok", "over_range"):
        return False
    if not is_newest(sensors, reading):
        return reading.factor in CHECK_FACTORS or reading.status == "over_range"
    others = (last for factor in partners(reading.factor) for last in sensors.get(factor, {}).values())
    return any(last["measured"] > reading.time for last in others)


@cache
def partners(factor: str) -> frozenset[str]:
    """The other factors of the rules that read it."""
    return frozenset(
        name for rule in RULES if factor in rule_factors(rule) for name in rule_factors(rule)
    ) - {factor}


@dataclass
class Episode:
    """A stretch of the past in which one cause stood."""

    began: float
    ended: float
    first: TracedReason
    worst: TracedReason


def look_back(
    sensors: Sensors, setup: FaceSetup, history: Sequence[Reading], late: Collection[Reading], now: float
) -> list[Episode]:
    """The episodes that late readings have a part in. `history` is all the readings around them, in order."""
    then: Sensors = {}
    for (factor, name), last in each_sensor(sensors):
        if last["time"] < history[0].time:
            then.setdefault(factor, {})[name] = deepcopy(last)
    late_at = {(one.time, one.factor, one.sensor) for one in late}
    standing: dict[str, Episode] = {}
    found: dict[int, Episode] = {}
    for time, reasons in replay(then, setup, history, now):
        for episode in standing.values():
            episode.ended = time
        standing = {
            cause_of(one): standing.get(cause_of(one)) or Episode(time, time, one, one) for one in reasons
        }
        for reason in reasons:
            episode = standing[cause_of(reason)]
            episode.worst = max(episode.worst, reason, key=badness)
            if any((time, *sensor) in late_at for sensor in reason["sensors"]):
                found[id(episode)] = episode
    return list(found.values())
