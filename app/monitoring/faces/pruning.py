"""Deletes old history, a little at a time, so that a running service's readings wait for none of it."""

import time
from collections.abc import Iterator

import sqlalchemy as sa

from app.modelling.predictions.tables import predictions
from app.monitoring.tables import assessments, faces, readings
from app.platform.database import Database

_READINGS_AT_ONCE, _ASSESSMENTS_AT_ONCE = 20_000, 500


def _face_keys(database: Database) -> list[int]:
    with database.read() as connection:
        return list(connection.scalars(sa.select(faces.c.key)))


def _delete(database: Database, statement: sa.Delete) -> int:
    started = time.perf_counter()
    with database.write() as connection:
        deleted = connection.execute(statement).rowcount
    if database.is_sqlite:  # its writers poll for their turn, and would never find the lock free
        time.sleep(time.perf_counter() - started)
    return deleted


def prune_readings(database: Database, before: float) -> Iterator[int]:
    """Yields how many each transaction deleted."""
    for key in _face_keys(database):
        old = readings.c.face_key == key, readings.c.time < before
        edge = (
            sa.select(readings.c.time)
            .where(*old)
            .order_by(readings.c.time)
            .offset(_READINGS_AT_ONCE)
            .limit(1)
        )
        up_to = readings.c.time <= sa.func.coalesce(edge.correlate(None).scalar_subquery(), before)
        while deleted := _delete(database, readings.delete().where(*old, up_to)):
            yield deleted


def prune_assessments(database: Database, before: float) -> Iterator[int]:
    """With their predictions. The one that was in force at `before` stays: it may be in force still."""
    column = assessments.c
    for key in _face_keys(database):
        own = column.face_key == key
        in_force = sa.select(sa.func.max(column.id)).where(own, column.id < round(before * 1e6))
        old = sa.select(column.id, column.answers).where(
            own, column.id < in_force.correlate(None).scalar_subquery()
        )
        while True:
            with database.read() as connection:
                part = connection.execute(old.order_by(column.id).limit(_ASSESSMENTS_AT_ONCE)).all()
            if not part:
                break
            # Predictions first: cut short between the two, the next run finds them again.
            entries = [answer["id"].partition("-")[0] for one in part for answer in one.answers.values()]
            with database.record_engine.connect() as connection:
                connection.execute(predictions.delete().where(predictions.c.id.in_(entries)))
            yield _delete(database, assessments.delete().where(own, column.id <= part[-1].id))
