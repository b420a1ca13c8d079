"""The rows of batches and blocks, in and out."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from math import inf
from typing import Any

import sqlalchemy as sa

from app.monitoring.history import packing
from app.monitoring.history.series import Series, by_sensor, day_of, within
from app.monitoring.history.tables import reading_batches as batches
from app.monitoring.history.tables import reading_blocks as blocks
from app.monitoring.tables import faces
from app.platform.database import Database, Row, in_parts, insert_sql
from app.rules.reasons import SensorId

BlockKey = tuple[int, SensorId]
"""Its day and its sensor."""
_BLOCK_COLUMNS = tuple(blocks.c.keys())
_REPLACING = " ON CONFLICT (face_key, day, factor, sensor) DO UPDATE SET " + ", ".join(
    f"{column.name} = excluded.{column.name}" for column in blocks.c if not column.primary_key
)
_LOCK = sa.select(faces.c.key).where(faces.c.key == sa.bindparam("face")).with_for_update(key_share=True)
_BLOCKS_OF_DAY = sa.select(*blocks.c["factor", "sensor", "data"]).where(
    blocks.c.face_key == sa.bindparam("face"),
    blocks.c.day == sa.bindparam("day"),
    blocks.c.factor.in_(sa.bindparam("factors", expanding=True)),
    blocks.c.sensor.in_(sa.bindparam("names", expanding=True)),
)


@dataclass(frozen=True)
class Excerpt:
    """Some of a face's readings. Both ends are included."""

    face_key: int
    since: float = -inf
    until: float = inf
    factors: Collection[str] | None = None
    names: Collection[str] | None = None

    def takes(self, factor: str, name: str) -> bool:
        return (self.factors is None or factor in self.factors) and (self.names is None or name in self.names)

    def of_batches(self) -> list[sa.ColumnElement[bool]]:
        """Conditions for those that may hold any."""
        column = batches.c
        return [column.face_key == self.face_key, column.last_at >= self.since, column.first_at <= self.until]

    def of_blocks(self) -> list[sa.ColumnElement[bool]]:
        column = blocks.c
        return [
            column.face_key == self.face_key,
            column.day.between(day_of(self.since), day_of(self.until)),
            column.last_at >= self.since,
            column.first_at <= self.until,
            sa.true() if self.factors is None else column.factor.in_(self.factors),
            sa.true() if self.names is None else column.sensor.in_(self.names),
        ]

    def holds_block(self) -> sa.ColumnElement[bool]:
        """Whether all of a block is within the range."""
        return (blocks.c.first_at >= self.since) & (blocks.c.last_at <= self.until)


@contextmanager
def snapshot(database: Database) -> Iterator[sa.Connection]:
    """For reading batches and blocks at one moment, while readings pass from the one to the other."""
    with database.read() as connection:
        if database.is_sqlite:
            connection.exec_driver_sql("BEGIN")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield connection


def lock(connection: sa.Connection, face_key: int) -> None:
    connection.execute(_LOCK, {"face": face_key})


def unsealed(connection: sa.Connection, wanted: Excerpt) -> dict[SensorId, Series]:
    packed = connection.scalars(sa.select(batches.c.data).where(*wanted.of_batches())).all()
    readings: Iterable[Any] = chain.from_iterable(map(packing.unpack_batch, packed))
    if wanted.factors is not None or wanted.names is not None:
        readings = (one for one in readings if wanted.takes(one[1], one[2]))
    found = {sensor: within(own, wanted.since, wanted.until) for sensor, own in by_sensor(readings).items()}
    return {sensor: own for sensor, own in found.items() if len(own)}


def sealed(
    connection: sa.Connection, wanted: Excerpt, *more: sa.ColumnElement[bool]
) -> Iterator[tuple[SensorId, Series]]:
    """Block by block, oldest first."""
    query = sa.select(*blocks.c["factor", "sensor", "data"]).where(*wanted.of_blocks(), *more)
    for factor, name, data in connection.execute(query.order_by(blocks.c.day)).all():
        if len(own := within(packing.unpack_block(data), wanted.since, wanted.until)):
            yield (factor, name), own


def blocks_at(connection: sa.Connection, face_key: int, keys: Iterable[BlockKey]) -> dict[BlockKey, bytes]:
    """Those of them that exist."""
    by_day: dict[int, set[SensorId]] = {}
    for day, sensor in keys:
        by_day.setdefault(day, set()).add(sensor)
    found = {}
    for day, sensors in by_day.items():
        factors, names = (list(set(column)) for column in zip(*sensors, strict=True))
        asked = {"face": face_key, "day": day, "factors": factors, "names": names}
        for factor, name, data in connection.execute(_BLOCKS_OF_DAY, asked):
            if (factor, name) in sensors:
                found[day, (factor, name)] = data
    return found


def block_rows(face_key: int, contents: Mapping[BlockKey, Series]) -> list[tuple[Any, ...]]:
    """Compresses them, for `put_blocks`."""
    return [
        (
            *(face_key, day, *sensor, float(own["time"][0]), float(own["time"][-1]), len(own)),
            *(packing.pack_rollup(day, own), packing.pack_block(own)),
        )
        for (day, sensor), own in contents.items()
    ]


def put_blocks(connection: sa.Connection, rows: Iterable[tuple[Any, ...]]) -> None:
    statement = insert_sql(connection.dialect, blocks, _BLOCK_COLUMNS) + _REPLACING
    for part in in_parts(rows):
        connection.exec_driver_sql(statement, part)


def take_batches(connection: sa.Connection, taken: Collection[Row]) -> bool:
    """Deletes them, and says whether all were still as they had been read."""
    deleted = {
        row.id: row.data
        for part in in_parts(one.id for one in taken)
        for row in connection.execute(
            batches.delete().where(batches.c.id.in_(part)).returning(batches.c.id, batches.c.data)
        )
    }
    return deleted == {one.id: one.data for one in taken}
