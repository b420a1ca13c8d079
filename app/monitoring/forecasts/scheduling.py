"""Finds the faces whose forecasters are due, at a cost that does not grow with the readings."""

import time
from itertools import islice
from math import inf

import sqlalchemy as sa

from app.monitoring.forecasts import owing
from app.monitoring.forecasts.tables import forecasters
from app.monitoring.history import rows
from app.monitoring.tables import faces
from app.platform.database import Database

_AT_ONCE = 10
_COMMIT_SECONDS = 5.0
"""A face is assessed a little before others can see that it was."""
_LONGEST_WAIT_SECONDS = 30.0
_SWEEP_SECONDS = 600.0
_CHANGED = sa.union(
    sa.select(faces.c.key, faces.c.assessed_at)
    .select_from(faces.outerjoin(forecasters))
    .where(faces.c.assessed_at > sa.bindparam("since"), owing.LEARNS),
    sa.select(forecasters.c.face_key, forecasters.c.asked_at).where(forecasters.c.asked_at.is_not(None)),
)


class Scheduler:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._looked = self._swept = -inf
        self._changed: set[tuple[int, float]] = set()
        self._in_line: dict[int, tuple[int, float] | None] = {}
        """For one that is owed: its readings when last counted, and since when it has been."""

    def due(self) -> list[int]:
        """Of the next few in line, those owed a rebuild whose readings have stopped pouring in."""
        now, due = time.time(), []
        self._line_up(now)
        for key in list(islice(self._in_line, _AT_ONCE)):
            with rows.snapshot(self._database) as connection:
                state = owing.state_of(connection, key)
                stock = owing.stock_of(connection, state)
            counted, since = self._in_line.pop(key) or (None, now)
            if owing.is_owed(state, stock):
                self._in_line[key] = stock.readings, since
                if counted == stock.readings or abs(now - since) > _LONGEST_WAIT_SECONDS:
                    due.append(key)
        return due

    def _line_up(self, now: float) -> None:
        """Now and then all of them, for history that came with no assessment, as from an import cut short."""
        if abs(now - self._swept) > _SWEEP_SECONDS:
            self._looked, self._swept, self._changed = -inf, now, set()
        with self._database.read() as connection:
            found = connection.execute(_CHANGED, {"since": min(self._looked, now) - _COMMIT_SECONDS})
            changed = {(key, at) for key, at in found}
        for key, _ in changed - self._changed:
            self._in_line.setdefault(key, None)
        self._looked, self._changed = now, changed
