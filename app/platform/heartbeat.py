"""Workers say that they are alive, so that the jobs of one that is not can be taken over."""

import time

import sqlalchemy as sa

from app.platform.database import Database
from app.platform.tables import workers

BEAT_SECONDS = 3.0
DEAD_SECONDS = 15.0


def beat(database: Database, worker: str) -> None:
    now = time.time()
    with database.write() as connection:
        connection.execute(
            workers.delete().where((workers.c.id == worker) | (workers.c.seen_at < now - 3600))
        )
        connection.execute(workers.insert().values(id=worker, seen_at=now))


def leave(database: Database, worker: str) -> None:
    with database.write() as connection:
        connection.execute(workers.delete().where(workers.c.id == worker))


def live_workers(connection: sa.Connection) -> set[str]:
    return set(
        connection.scalars(sa.select(workers.c.id).where(workers.c.seen_at > time.time() - DEAD_SECONDS))
    )
