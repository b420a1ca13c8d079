"""Whether a face is owed a rebuild. Its history is the to-do list, so a reading pays nothing for this."""

import time
from typing import NamedTuple

import sqlalchemy as sa
from typing_extensions import TypedDict

from app.forecasting.traces import METHANE
from app.monitoring.faces.watch import LIVE
from app.monitoring.forecasts import budgets
from app.monitoring.forecasts.tables import forecasters
from app.monitoring.history.tables import reading_batches as batches
from app.monitoring.history.tables import reading_blocks as blocks
from app.monitoring.tables import faces
from app.platform.database import Row
from app.rules.evidence import each_sensor
from app.terms.times import DAY, HOUR

LEAST_SECONDS, _LEAST_READINGS = 6 * HOUR, 200
_GROWTH, _BACKLOG_GROWTH = 0.25, 0.05
_OLDEST_SECONDS = 7 * DAY

# Exchange files make places by the thousand, so one learns only when an engineer has taken an interest.
LEARNS = LIVE & (
    faces.c.kind.is_distinct_from("place")
    | forecasters.c.face_key.is_not(None)
    | sa.cast(faces.c.setup, sa.Text).contains('"position"')
)
_STATE = (
    sa.select(*faces.c["key", "id", "sensors"], LEARNS.label("learns"), budgets.OF_FACE, forecasters)
    .select_from(faces.outerjoin(forecasters))
    .where(faces.c.key == sa.bindparam("face"))
)
_STORED = sa.union_all(
    *(
        sa.select(
            sa.func.sum(table.c["count"]),
            sa.func.min(table.c.first_at),
            sa.func.max(table.c.last_at),
            methane,
        ).where(table.c.face_key == sa.bindparam("face"), *recent)
        for table, methane, recent in [
            (batches, sa.literal(0), []),
            (
                blocks,
                sa.func.max(sa.case((blocks.c.factor == METHANE, 1), else_=0)),
                [blocks.c.day >= sa.bindparam("day")],
            ),
        ]
    )
)
ANY_DAY = -(2**31)


class Stock(NamedTuple):
    """A face's stored readings from some day on."""

    readings: int
    first: float
    last: float
    has_methane: bool

    @property
    def is_enough(self) -> bool:
        return (
            self.has_methane and self.readings >= _LEAST_READINGS and self.last - self.first >= LEAST_SECONDS
        )


class Tried(TypedDict):
    at: float
    from_day: int
    readings: int
    first: float
    last: float
    reporting: list[list[str]]
    lacking: bool
    """Whether a sensor had too little history."""
    failed: bool


def state_of(connection: sa.Connection, face_key: int) -> Row:
    """The face with its row of `forecasters`, whose columns are null if it has none."""
    return connection.execute(_STATE, {"face": face_key}).one()


def stock_of(connection: sa.Connection, state: Row, from_day: int | None = None) -> Stock:
    """By default, from where the last rebuild began."""
    if from_day is None:
        from_day = state.tried["from_day"] if state.tried else ANY_DAY
    parts = [one for one in connection.execute(_STORED, {"face": state.key, "day": from_day}) if one[0]]
    if not parts:
        return Stock(0, 0.0, 0.0, METHANE in state.sensors)
    counts, firsts, lasts, methane = zip(*parts, strict=True)
    return Stock(int(sum(counts)), min(firsts), max(lasts), METHANE in state.sensors or any(methane))


def reporting(state: Row, stock: Stock) -> list[list[str]]:
    heard = (
        sensor for sensor, last in each_sensor(state.sensors) if last["time"] > stock.last - LEAST_SECONDS
    )
    return sorted(map(list, heard))


def is_owed(state: Row, stock: Stock) -> bool:
    if not (state.learns and stock.is_enough):
        return False
    tried: Tried | None = state.tried
    if tried is None or state.asked_at is not None:
        return True
    growth = stock.readings / max(tried["readings"], 1) - 1
    # History that comes faster than the clock is an import, and someone is waiting for what it teaches.
    imported = growth * (tried["last"] - tried["first"]) > 2 * (time.time() - tried["at"])
    heard = reporting(state, stock)
    # What drew on a sensor that has gone is weakened now. One that has come has nothing to teach yet.
    gone = any(one not in heard for one in tried["reporting"])
    unsettled = tried["lacking"] or tried["failed"] or heard != tried["reporting"]
    aged = stock.last - tried["last"] >= (LEAST_SECONDS if unsettled else _OLDEST_SECONDS)
    return gone or aged or growth >= (_BACKLOG_GROWTH if imported else _GROWTH)
