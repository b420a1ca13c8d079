"""Stores old readings straight into blocks, a little at a time."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa

from app.monitoring.history import packing, rows
from app.monitoring.history.rows import BlockKey, Excerpt
from app.monitoring.history.sealing import Overtaken, brief_write
from app.monitoring.history.series import EMPTY, Series, by_day, is_taken, merged
from app.monitoring.history.tables import reading_batches as batches
from app.monitoring.history.tables import reading_blocks
from app.monitoring.tables import faces
from app.platform.database import Database, in_parts
from app.rules.reasons import SensorId

_READINGS_AT_ONCE, _BLOCKS_AT_ONCE = 100_000, 200


class _Standing(NamedTuple):
    """What is stored where the new readings would go."""

    batches: set[bytes]
    blocks: dict[BlockKey, bytes]


def stored_around(database: Database, face_key: int, sensor: SensorId, series: Series) -> Series:
    """What is stored on the days of these readings."""
    since, until = series["time"][[0, -1]].tolist()
    wanted = Excerpt(face_key, since, until, sensor[:1], sensor[1:])
    with rows.snapshot(database) as connection:
        recent = rows.unsealed(connection, wanted).get(sensor, EMPTY)
        parts = in_parts(day for day, _ in by_day(series))
        sealed = [
            own
            for days in parts
            for _, own in rows.sealed(connection, wanted, reading_blocks.c.day.in_(days))
        ]
    return merged([*sealed, recent])


def add(database: Database, face_key: int, readings: Mapping[SensorId, Series]) -> int:
    """Returns how many were stored. One whose time is taken is not."""
    return sum(_add(database, face_key, part) for part in _parts(readings))


def _parts(readings: Mapping[SensorId, Series]) -> Iterator[dict[BlockKey, Series]]:
    blocks = {(day, sensor): part for sensor, own in readings.items() for day, part in by_day(own)}
    part, count = dict[BlockKey, Series](), 0
    for key in sorted(blocks):
        part[key], count = blocks[key], count + len(blocks[key])
        if count >= _READINGS_AT_ONCE or len(part) >= _BLOCKS_AT_ONCE:
            yield part
            part, count = {}, 0
    if part:
        yield part


def _standing(connection: sa.Connection, span: Excerpt, part: dict[BlockKey, Series]) -> _Standing:
    packed = set(connection.scalars(sa.select(batches.c.data).where(*span.of_batches())))
    return _Standing(packed, rows.blocks_at(connection, span.face_key, part))


def _add(database: Database, face_key: int, part: dict[BlockKey, Series]) -> int:
    ends = [time for own in part.values() for time in own["time"][[0, -1]].tolist()]
    span = Excerpt(face_key, min(ends), max(ends))
    while True:
        with rows.snapshot(database) as connection:
            standing, recent = _standing(connection, span, part), rows.unsealed(connection, span)
        whole, added = {}, 0
        for key, new in part.items():
            sealed = packing.unpack_block(standing.blocks[key]) if key in standing.blocks else EMPTY
            if len(new := new[~(is_taken(new, sealed) | is_taken(new, recent.get(key[1], EMPTY)))]):
                whole[key], added = merged([sealed, new]), added + len(new)
        packed = rows.block_rows(face_key, whole)
        with suppress(Overtaken), brief_write(database) as connection:
            rows.lock(connection, face_key)
            if _standing(connection, span, part) != standing:
                raise Overtaken
            rows.put_blocks(connection, packed)
            # Live intake looks for duplicates only up to this time.
            behind = faces.c.last_reading_at.is_(None) | (faces.c.last_reading_at < span.until)
            connection.execute(
                faces.update().where(faces.c.key == face_key, behind).values(last_reading_at=span.until)
            )
            return added
