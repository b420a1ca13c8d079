"""Takes in a batch. Its readings, the new assessment, its alerts and their deliveries commit as one."""

import time
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from app.access.callers import Caller
from app.monitoring.faces import batches
from app.monitoring.faces.batches import Batch, Reading
from app.monitoring.faces.sensors import hear
from app.monitoring.faces.watch import Watch, outdated
from app.monitoring.tables import readings
from app.platform.database import Row, in_parts, insert_sql
from app.terms.errors import FieldError, field_error, invalid
from app.terms.messages import say

MAX_SENSORS = 2000
_COLUMNS = ("time", "factor", "sensor", "value", "status")
_STORED = sa.select(*readings.c[_COLUMNS]).where(
    readings.c.face_key == sa.bindparam("face"), readings.c.time.in_(sa.bindparam("times", expanding=True))
)


def receive(watch: Watch, caller: Caller, face_id: str, batch: Batch) -> dict[str, Any]:
    with watch.locked(caller.scope, face_id) as (connection, face, vocabulary):
        now = time.time()
        good, refused = batches.accept(batch, vocabulary.features, now)
        new, duplicates = _sift(connection, face, good, refused)
        refused.sort(key=itemgetter("row"))
        if not (new or duplicates):
            raise invalid(refused)
        warning = face.warning
        if new:
            _store(connection, face.key, new)
            replaced = hear(face.sensors, new, vocabulary.features, now - face.setup["stale_after_s"], now)
            newest = max(new[-1][0], face.last_reading_at or new[-1][0])
            warning = watch.assess(
                connection, face, vocabulary, "readings", caller.name, replaced, last_reading_at=newest
            )
        elif trigger := outdated(face, vocabulary):
            warning = watch.assess(connection, face, vocabulary, trigger, caller.name)
    return {"stored": len(new), "duplicates": duplicates, "refused": refused, "warning": warning}


def _sift(
    connection: sa.Connection, face: Row, good: dict[int, Reading], refused: list[FieldError]
) -> tuple[list[Reading], int]:
    """The new readings in the table's order, and the number of those resent. Adds to `refused`."""
    seen: dict[tuple[float, str, str], Reading] = {}
    if (newest := face.last_reading_at) is not None:
        for times in in_parts({reading[0] for reading in good.values() if reading[0] <= newest}):
            for stored in connection.execute(_STORED, {"face": face.key, "times": times}):
                seen[stored[:3]] = stored[:]
    sensors = {(factor, name) for factor, own in face.sensors.items() for name in own}
    new, duplicates = [], 0
    for row, reading in good.items():
        if (before := seen.get(key := reading[:3])) is None:
            if len(sensors) >= MAX_SENSORS and key[1:] not in sensors:
                refused.append(
                    field_error("sensor", say("invalid_reading.too_many_sensors", limit=MAX_SENSORS), row)
                )
                continue
            sensors.add(key[1:])
            seen[key] = reading
            new.append(reading)
        elif before == reading:
            duplicates += 1
        else:
            refused.append(field_error("time", say("invalid_reading.differs"), row))
    new.sort()
    return new, duplicates


def _store(connection: sa.Connection, face_key: int, new: list[Reading]) -> None:
    """Many rows to a statement: one by one, this thread would queue for the interpreter after each."""
    for part in in_parts(new, 200):
        cells: list[Any] = []
        for reading in part:
            cells.append(face_key)
            cells += reading
        statement = insert_sql(connection.dialect, readings, ("face_key", *_COLUMNS), len(part))
        connection.exec_driver_sql(statement, tuple(cells))
