"""Takes in a batch. Its readings, the new assessment, its alerts and their deliveries commit as one."""

from collections.abc import Iterator
from math import inf
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.access.callers import Caller
from app.monitoring.alerts.life import Instant
from app.monitoring.faces import batches
from app.monitoring.faces.batches import Batch
from app.monitoring.faces.sitting import Sitting
from app.monitoring.faces.watch import Watch
from app.monitoring.tables import readings
from app.platform.database import Row, in_parts, insert_sql
from app.rules.assessment import REFUSAL_NOTICE_SECONDS, Refusal, with_advice
from app.rules.evidence import Reading, Sensors, allow_for_clocks, each_sensor, hear, is_newest, word_of
from app.rules.exceedances import statutory_reasons
from app.rules.reasons import cause_of
from app.rules.replay import Episode, look_back, needs_hindsight, partners, replay
from app.terms.errors import FieldError, field_error, invalid
from app.terms.messages import say

MAX_SENSORS = 2000
HINDSIGHT_SECONDS = 3600
"""How far around a late reading its neighbours are looked for, at most."""
_COLUMNS = Reading._fields
_TIME = attrgetter("time")
_OWN = sa.select(*readings.c[_COLUMNS]).where(readings.c.face_key == sa.bindparam("face"))
_AT_TIMES = _OWN.where(readings.c.time.in_(sa.bindparam("times", expanding=True)))


class _Sifted(NamedTuple):
    new: list[Reading]
    resent: list[Reading]
    conflicting: list[Reading]
    """They are refused, as another stands at their very time."""


def receive(watch: Watch, caller: Caller, face_id: str, batch: Batch) -> dict[str, Any]:
    with watch.sitting(caller.scope, face_id, caller.name) as sitting:
        face, sensors = sitting.face, sitting.evidence.sensors
        good, refused = batches.accept(batch, sitting.setup.features, sitting.now)
        new, resent, conflicting = _sift(sitting.connection, face, good, refused)
        refused.sort(key=itemgetter("row"))
        _store(sitting.connection, face.key, new)
        allow_for_clocks(sensors, good.values(), sitting.now)
        # After a clock was set back, a sensor's true readings fall on times that are taken already.
        again = [one for one in resent if _is_news(sensors, one)]
        if refused:
            sitting.evidence.refusal = _refusal(sitting, batch, refused)
        warning = face.warning
        if new or again or refused:
            _take_in(sitting, new + again, conflicting)
            newest = max((one.time for one in new), default=-inf)
            columns = {"last_reading_at": max(newest, face.last_reading_at or newest)} if new else {}
            heard = max((last["heard"] for _, last in each_sensor(sensors)), default=0)
            warning = sitting.assess("readings", heard or None, **columns)
        elif trigger := sitting.outdated():
            warning = sitting.assess(trigger)
    if not (new or resent):  # after the commit, so that the face keeps its notice
        raise invalid(refused)
    return {"stored": len(new), "duplicates": len(resent), "refused": refused, "warning": warning}


def _is_news(sensors: Sensors, reading: Reading) -> bool:
    """For a reading at a time that is taken. It does not bring a retired sensor back."""
    last = word_of(sensors, reading.factor, reading.sensor)
    return last is not None and reading.status != "calibrating" and reading.time > last["time"]


def _refusal(sitting: Sitting, batch: Batch, refused: list[FieldError]) -> Refusal:
    before, last = sitting.evidence.refusal, refused[-1]
    earlier = before["count"] if before and sitting.now < before["time"] + REFUSAL_NOTICE_SECONDS else 0
    sent = batch.readings.get(last["row"] or 0)
    about = f"{sent.sensor}, {sent.factor}" if sent else last["field"] or "readings"
    return {"time": sitting.now, "count": earlier + len(refused), "about": about, "error": last}


def _take_in(sitting: Sitting, stored: list[Reading], conflicting: list[Reading]) -> None:
    """Brings the sensors and the statutory alerts up to date. Even a reading that is refused is checked."""
    sensors, setup, now = sitting.evidence.sensors, sitting.setup, sitting.now
    taken = {one[:3] for one in stored} if conflicting else set()
    in_turn = [one for one in stored if is_newest(sensors, one)]
    in_turn += [one for one in conflicting if _is_news(sensors, one) and one[:3] not in taken]
    overtaken = [one for one in stored if not is_newest(sensors, one)]
    late = [one for one in stored if needs_hindsight(sensors, one)] + conflicting
    for reading in overtaken:
        hear(sensors, setup.features[reading.factor], reading, now)
    for at, reasons in replay(sensors, setup, sorted(in_turn, key=_TIME), now):
        sitting.alerts.follow_statute(with_advice(reasons, sitting.evidence.said), Instant(at, now, sensors))
    if late:
        standing = set(map(cause_of, statutory_reasons(sensors, setup, now)))
        for episode in _episodes(sitting, sorted(late, key=_TIME), set(conflicting)):
            sitting.alerts.recall(episode, stands_now=cause_of(episode.first) in standing)


def _episodes(sitting: Sitting, late: list[Reading], unstored: set[Reading]) -> Iterator[Episode]:
    sensors, reach = sitting.evidence.sensors, min(sitting.setup.stale_after, HINDSIGHT_SECONDS)
    clusters: list[list[Reading]] = []
    for reading in late:
        if not clusters or reading.time > clusters[-1][-1].time + 2 * reach:
            clusters.append([])
        clusters[-1].append(reading)
    for cluster in clusters:
        factors = {name for one in cluster for name in (one.factor, *partners(one.factor))}
        around = readings.c.time.between(cluster[0].time - reach, cluster[-1].time + reach)
        found = sitting.connection.execute(
            _OWN.where(around, readings.c.factor.in_(factors)), {"face": sitting.face.key}
        )
        history = [Reading(*row) for row in found if word_of(sensors, row.factor, row.sensor)]
        history += [one for one in cluster if one in unstored]
        yield from look_back(sensors, sitting.setup, sorted(history, key=_TIME), cluster, sitting.now)


def _sift(
    connection: sa.Connection, face: Row, good: dict[int, Reading], refused: list[FieldError]
) -> _Sifted:
    """Adds to `refused`."""
    seen: dict[tuple[float, str, str], tuple[Any, ...]] = {}
    if (newest := face.last_reading_at) is not None:
        for times in in_parts({reading.time for reading in good.values() if reading.time <= newest}):
            for stored in connection.execute(_AT_TIMES, {"face": face.key, "times": times}):
                seen[stored[:3]] = stored[:]
    sensors = {sensor for sensor, _ in each_sensor(face.sensors)}
    sifted = _Sifted([], [], [])
    for row, reading in good.items():
        before = seen.get(key := reading[:3])
        if before == reading:
            sifted.resent.append(reading)
        elif before is not None:
            sifted.conflicting.append(reading)
            refused.append(field_error("time", say("invalid_reading.differs"), row))
        elif len(sensors) >= MAX_SENSORS and key[1:] not in sensors:
            refused.append(
                field_error("sensor", say("invalid_reading.too_many_sensors", limit=MAX_SENSORS), row)
            )
        else:
            sensors.add(key[1:])
            seen[key] = reading
            sifted.new.append(reading)
    sifted.new.sort()
    return sifted


def _store(connection: sa.Connection, face_key: int, new: list[Reading]) -> None:
    """Many rows to a statement: one by one, this thread would queue for the interpreter after each."""
    for part in in_parts(new, 200):
        cells: list[Any] = []
        for reading in part:
            cells.append(face_key)
            cells += reading
        statement = insert_sql(connection.dialect, readings, ("face_key", *_COLUMNS), len(part))
        connection.exec_driver_sql(statement, tuple(cells))
