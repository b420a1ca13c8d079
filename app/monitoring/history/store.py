"""Where readings are kept. The caller of a function that writes holds the face's lock."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain

import sqlalchemy as sa

from app.monitoring.tables import readings
from app.platform.database import in_parts, insert_sql
from app.rules.evidence import Reading
from app.rules.reasons import SensorId

_COLUMNS = Reading._fields
_OWN = sa.select(*readings.c[_COLUMNS]).where(readings.c.face_key == sa.bindparam("face"))
_AT_TIMES = _OWN.where(readings.c.time.in_(sa.bindparam("times", expanding=True)))


def add(connection: sa.Connection, by_face: Mapping[int, Sequence[Reading]]) -> None:
    """None of them is stored yet. Many rows go to a statement, as each would queue for the interpreter."""
    rows = ((key, *reading) for key, own in by_face.items() for reading in own)
    for part in in_parts(rows, 200):
        statement = insert_sql(connection.dialect, readings, ("face_key", *_COLUMNS), len(part))
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(part)))


def at_times(connection: sa.Connection, face_key: int, times: Collection[float]) -> Iterator[Reading]:
    for part in in_parts(times):
        yield from map(Reading._make, connection.execute(_AT_TIMES, {"face": face_key, "times": part}))


def between(
    connection: sa.Connection,
    face_key: int,
    since: float,
    until: float,
    factors: Collection[str] | None = None,
) -> list[Reading]:
    """Both ends included, in no particular order."""
    query = _OWN.where(readings.c.time.between(since, until))
    if factors is not None:
        query = query.where(readings.c.factor.in_(factors))
    return list(map(Reading._make, connection.execute(query, {"face": face_key})))


def last_valid(connection: sa.Connection, face_key: int, sensor: SensorId, before: float) -> Reading | None:
    """Its last reading before that time whose status is `ok` or `over_range`, however old."""
    column = readings.c
    query = _OWN.where(column.time < before, column.factor == sensor[0], column.sensor == sensor[1])
    query = query.where(column.status.in_(("ok", "over_range"))).order_by(column.time.desc()).limit(1)
    found = connection.execute(query, {"face": face_key}).first()
    return Reading._make(found) if found else None


def move(connection: sa.Connection, from_key: int, sensor: SensorId, to_key: int, new: SensorId) -> None:
    """A sensor's whole history goes to another face. Where both have a reading at one time, both stay."""
    there = readings.alias()
    taken = sa.exists().where(
        there.c.face_key == to_key,
        there.c.time == readings.c.time,
        there.c.factor == new[0],
        there.c.sensor == new[1],
    )
    own = readings.c.face_key == from_key, readings.c.factor == sensor[0], readings.c.sensor == sensor[1]
    connection.execute(
        readings.update().where(*own, ~taken).values(face_key=to_key, factor=new[0], sensor=new[1])
    )
