"""Goes round the faces, for the signs in their history and for their finished days."""

import time
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from app.doors.runtime import Runtime
from app.doors.worker.queues import Duty
from app.monitoring.days.sampling import MODEL, DaySampler, today_at
from app.monitoring.faces.watch import LIVE
from app.monitoring.signs.advising import advise
from app.monitoring.tables import face_models, faces
from app.platform.database import UNAVAILABLE, Database
from app.rules.curves import finished_by

LOOK_SECONDS = 5
DUE_SECONDS = 1.0
"""The most of one look that goes to faces that are due, as the worker's other duties share its core."""
SPARE_FACES = 2

WITH_READINGS = faces.c.last_reading_at.is_not(None)
WITH_MODEL = faces.c.key.in_(sa.select(face_models.c.face_key).where(face_models.c.model == MODEL))


class Visit(NamedTuple):
    time: float
    mark: object


class Rota:
    """A face is due when the `period` or its setup has changed. A few of the others are visited all the same,
    the longest unseen first, for late and imported readings.

    It keeps nothing that matters: after a restart every face is due, and a visit that repeats does nothing.
    """

    def __init__(
        self,
        database: Database,
        which: sa.ColumnElement[bool],
        period: Callable[[], object],
        visit: Callable[[str], bool | None],
    ) -> None:
        """`visit` returns False if it has left work undone."""
        self._database, self._period, self._visit = database, period, visit
        self._faces = sa.select(faces.c.id, faces.c.revision).where(LIVE, which)
        self._last: dict[str, Visit] = {}

    def look(self) -> None:
        """A face that fails holds up no other."""
        period, never, failures = self._period(), Visit(0, None), []
        with self._database.read() as connection:
            marks = {face_id: (period, revision) for face_id, revision in connection.execute(self._faces)}
        last = self._last = {face_id: self._last.get(face_id, never) for face_id in marks}
        in_turn = sorted(last, key=lambda face_id: last[face_id].time)
        due = [face_id for face_id in in_turn if last[face_id].mark != marks[face_id]]
        spare = [face_id for face_id in in_turn if last[face_id].mark == marks[face_id]][:SPARE_FACES]
        started = time.monotonic()
        for face_id in due + spare:
            last[face_id] = Visit(time.monotonic(), None)
            try:
                if self._visit(face_id) is not False:
                    last[face_id] = Visit(time.monotonic(), marks[face_id])
            except UNAVAILABLE:
                raise
            except Exception as error:
                failures.append(error)
            if time.monotonic() - started > DUE_SECONDS:
                break
        if failures:
            raise failures[0]


def register(runtime: Runtime) -> list[Duty]:
    watch, zone = runtime.watch, runtime.zone
    sampler = DaySampler(watch, runtime.stores, runtime.line, zone)
    signs = Rota(
        runtime.database,
        WITH_READINGS,
        lambda: finished_by(time.time()),
        lambda one: advise(watch, one, zone),
    )
    days = Rota(runtime.database, WITH_MODEL, lambda: today_at(zone), sampler.catch_up)
    return [(signs.look, LOOK_SECONDS), (days.look, LOOK_SECONDS)]
