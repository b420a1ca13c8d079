"""Moves readings from batches into blocks.

The work is done outside any transaction. A short one then stores it, if what it was made from still stands.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from math import inf
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.monitoring.history import packing, rows
from app.monitoring.history.rows import BlockKey
from app.monitoring.history.series import by_day, by_sensor, merged
from app.monitoring.history.tables import reading_batches as batches
from app.monitoring.tables import faces
from app.platform.database import UNAVAILABLE, Database, Row
from app.terms.times import HOUR

DUE_SECONDS = HOUR
"""How often a face is sealed. More often costs processor time, and less often costs disk."""
SPARED_SECONDS = 120
"""The newest batches are left, as resends are looked up in them."""
LOOK_SECONDS = 30
_GOLDEN_RATIO = 0.618034
_READINGS_AT_ONCE, _BATCHES_AT_ONCE = 100_000, 2000

_OLDEST = sa.select(sa.func.min(batches.c.last_at)).where(batches.c.face_key == faces.c.key).scalar_subquery()
_OLD = (
    sa.select(*batches.c["id", "count"])
    .where(batches.c.face_key == sa.bindparam("face"), batches.c.last_at >= sa.bindparam("start"))
    .where(batches.c.first_at < sa.bindparam("before"))
    .order_by(batches.c.last_at)
    .limit(_BATCHES_AT_ONCE)
)
_CHOSEN = sa.select(*batches.c["id", "last_at", "data"]).where(
    batches.c.face_key == sa.bindparam("face"), batches.c.id.in_(sa.bindparam("ids", expanding=True))
)


class Overtaken(Exception):
    """Another writer changed the face's history meanwhile. It undoes the transaction, and we start again."""


class _Sealed(NamedTuple):
    batches: Sequence[Row]
    keys: list[BlockKey]
    before: dict[BlockKey, bytes]
    after: list[tuple[Any, ...]]


@contextmanager
def brief_write(database: Database) -> Iterator[sa.Connection]:
    """One of a long run of transactions, which must leave room for live readings."""
    with database.write() as connection:
        started = time.perf_counter()
        yield connection
    if database.is_sqlite:  # its writers poll for their turn, and would never find the lock free
        time.sleep(time.perf_counter() - started)


def _prepare(connection: sa.Connection, face_key: int, start: float, before: float) -> _Sealed | None:
    chosen, total = [], 0
    for number, count in connection.execute(_OLD, {"face": face_key, "start": start, "before": before}).all():
        chosen.append(number)
        if (total := total + count) >= _READINGS_AT_ONCE:
            break
    if not chosen:
        return None
    taken = connection.execute(_CHOSEN, {"face": face_key, "ids": chosen}).all()
    readings = by_sensor(chain.from_iterable(packing.unpack_batch(one.data) for one in taken))
    new = {(day, sensor): part for sensor, own in readings.items() for day, part in by_day(own)}
    stored = rows.blocks_at(connection, face_key, new)
    whole = new | {key: merged([packing.unpack_block(data), new[key]]) for key, data in stored.items()}
    return _Sealed(taken, list(new), stored, rows.block_rows(face_key, whole))


def _store(connection: sa.Connection, face_key: int, sealed: _Sealed) -> None:
    if not rows.take_batches(connection, sealed.batches):
        raise Overtaken
    if rows.blocks_at(connection, face_key, sealed.keys) != sealed.before:
        raise Overtaken
    rows.put_blocks(connection, sealed.after)


def seal_locked(connection: sa.Connection, face_key: int) -> None:
    """All of a face whose lock the caller holds."""
    while sealed := _prepare(connection, face_key, -inf, inf):
        _store(connection, face_key, sealed)


def seal(database: Database, face_key: int, before: float) -> None:
    """Every batch that has a reading before that time."""
    start = -inf  # PostgreSQL would walk over the deleted rows again for each part
    while True:
        with rows.snapshot(database) as connection:
            sealed = _prepare(connection, face_key, start, before)
        if sealed is None:
            return
        with suppress(Overtaken):
            with brief_write(database) as connection:
                rows.lock(connection, face_key)
                _store(connection, face_key, sealed)
            start = max(one.last_at for one in sealed.batches)


def _last_turn(face_key: int, now: float) -> float:
    """Faces take turns through the hour. All at once would need twice the disk."""
    return now - (now / DUE_SECONDS + face_key * _GOLDEN_RATIO) % 1 * DUE_SECONDS


def seal_due(database: Database) -> None:
    """The worker's duty. A face that fails holds up no other."""
    now, failures = time.time(), []
    with database.read() as connection:
        oldest = connection.execute(sa.select(faces.c.key, _OLDEST)).all()
    for face_key, at in oldest:
        if at is None or at >= _last_turn(face_key, now) - SPARED_SECONDS:
            continue
        try:
            seal(database, face_key, now - SPARED_SECONDS)
        except UNAVAILABLE:
            raise
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]
