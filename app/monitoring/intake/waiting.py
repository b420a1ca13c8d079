"""Keeps the reports of a point whose code gives no type, until a CDDY file does."""

import time
from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from app.access import mines
from app.monitoring.faces.batches import MAX_AHEAD_SECONDS
from app.monitoring.intake.framing import printable
from app.monitoring.intake.records import PointReport
from app.monitoring.intake.tables import exchange_points, waiting_reports
from app.platform.database import Database, in_parts, upsert

MAX_WAITING = 20_000
"""In a mine. The newest are kept."""
_COLUMN = waiting_reports.c


def keep(database: Database, mine: str, reports: Sequence[PointReport]) -> None:
    latest = time.time() + MAX_AHEAD_SECONDS  # those of a wrong clock would crowd out the true ones
    rows = [
        {"mine": mine, "time": one.time, "point": one.point, "report": _stored(one)}
        for one in reports
        if one.time <= latest
    ]
    if not rows:
        return
    order = _COLUMN["time", "point"]
    newest = sa.select(*order).where(_COLUMN.mine == mine).order_by(*(one.desc() for one in order))
    with database.write() as connection:
        mines.take_turn(connection, mine)
        connection.execute(upsert(connection, waiting_reports).on_conflict_do_nothing(), rows)
        if too_old := connection.execute(newest.offset(MAX_WAITING).limit(1)).first():
            connection.execute(
                waiting_reports.delete().where(_COLUMN.mine == mine, sa.tuple_(*order) <= tuple(too_old))
            )


def _stored(report: PointReport) -> dict[str, object]:
    texts = {name: printable(getattr(report, name), 100) for name in ("title", "location", "unit")}
    return report._asdict() | texts


def defined(database: Database, mine: str) -> list[PointReport]:
    """Those that need wait no longer."""
    points = sa.select(exchange_points.c.point).where(exchange_points.c.mine == mine)
    query = sa.select(_COLUMN.report).where(_COLUMN.mine == mine, _COLUMN.point.in_(points))
    with database.read() as connection:
        return [PointReport(**one) for one in connection.scalars(query)]


def forget(database: Database, mine: str, reports: Iterable[PointReport]) -> None:
    with database.write() as connection:
        mines.take_turn(connection, mine)
        for part in in_parts(((one.time, one.point) for one in reports), 1000):
            taken = sa.tuple_(_COLUMN.time, _COLUMN.point).in_(part)
            connection.execute(waiting_reports.delete().where(_COLUMN.mine == mine, taken))
