"""Readings that come late are judged among their neighbours in time."""

from collections.abc import Iterator
from copy import deepcopy
from operator import attrgetter

from app.monitoring.faces.lead_up import reconsider
from app.monitoring.faces.sitting import Sitting
from app.monitoring.history import store
from app.rules.evidence import Reading, Sensors, each_sensor, hear, word_of
from app.rules.exceedances import statutory_reasons
from app.rules.reasons import cause_of
from app.rules.replay import Episode, look_back, partners
from app.rules.setup import DERIVED

HINDSIGHT_SECONDS = 3600
"""How far around a late reading its neighbours are looked for, at most."""
_TIME = attrgetter("time")


def judge_late(sitting: Sitting, late: list[Reading], unstored: set[Reading]) -> None:
    """They have been heard. The alerts learn of each exceedance that they had a part in."""
    found = list(_episodes(sitting, late, unstored))
    reconsider(sitting, {one[1:3] for one in late})
    reasons = statutory_reasons(sitting.evidence.sensors, sitting.setup_with_prediction, sitting.now)
    standing = set(map(cause_of, reasons))
    for episode in found:
        sitting.alerts.recall(episode, stands_now=cause_of(episode.first) in standing)


def _episodes(sitting: Sitting, late: list[Reading], unstored: set[Reading]) -> Iterator[Episode]:
    windows = (sitting.setup.rules_of(*one[1:3]).rate_window or 0 for one in late)
    sensors, reach = (
        sitting.evidence.sensors,
        min(max(sitting.setup.stale_after, *windows), HINDSIGHT_SECONDS),
    )
    setup, clusters = sitting.setup_with_prediction, list[list[Reading]]()
    for reading in late:
        if not clusters or reading.time > clusters[-1][-1].time + 2 * reach:
            clusters.append([])
        clusters[-1].append(reading)
    for cluster in clusters:
        since, until = cluster[0].time - reach, cluster[-1].time + reach
        own = {one.factor for one in cluster}
        others = {name for factor in own for name in partners(factor)}
        around = store.between(sitting.connection, sitting.face.key, since, until, own | others)
        history = [one for one in around if word_of(sensors, one.factor, one.sensor)]
        history += [one for one in cluster if one in unstored]
        then = _words_before(sitting, since, others)
        yield from look_back(sensors, then, setup, sorted(history, key=_TIME), cluster, sitting.now)


def _words_before(sitting: Sitting, time: float, factors: set[str]) -> Sensors:
    """For these factors, the values then in force are looked up. Derived ones change slowly."""
    then: Sensors = {}
    for (factor, name), last in each_sensor(sitting.evidence.sensors):
        if last["time"] < time or name == DERIVED:
            then.setdefault(factor, {})[name] = deepcopy(last)
        elif factor in factors and (
            reading := store.last_valid(sitting.connection, sitting.face.key, (factor, name), time)
        ):
            hear(then, sitting.setup, reading, sitting.now)
    return then
