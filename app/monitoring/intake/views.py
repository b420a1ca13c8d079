"""A mine's points and what came of its files, as callers see them."""

from typing import Any

import sqlalchemy as sa

from app.access import mines
from app.access.scope import Scope
from app.monitoring.intake import journal
from app.monitoring.intake.tables import exchange_counts, exchange_points, exchange_refusals
from app.monitoring.tables import face_points, faces
from app.platform.database import Database, Row
from app.platform.paging import Page, Paging, page

_LISTED = (face_points.c.mine == exchange_points.c.mine) & (face_points.c.point == exchange_points.c.point)
_POINTS = sa.select(
    exchange_points,
    *face_points.c["sensor", "factor"],
    faces.c.id.label("face"),
    faces.c.name.label("face_name"),
    faces.c.kind.label("face_kind"),
).select_from(
    exchange_points.outerjoin(face_points, _LISTED).outerjoin(faces, faces.c.key == face_points.c.face_key)
)


def status(database: Database, scope: Scope, mine: str) -> dict[str, Any]:
    counts = exchange_counts.select().where(exchange_counts.c.mine == mine).order_by(exchange_counts.c.type)
    with database.read() as connection:
        mines.find(connection, scope, mine)
        types = [one._asdict() for one in connection.execute(counts)]
        return {"code": journal.expected_code(connection, mine), "types": types}


def _refusal(row: Row) -> dict[str, Any]:
    return row._asdict() | {"point": row.point or None, "last_at": row.id / 1e6}


def list_refusals(database: Database, scope: Scope, mine: str, paging: Paging) -> Page[Any]:
    query = exchange_refusals.select().where(exchange_refusals.c.mine == mine)
    with database.read() as connection:
        mines.find(connection, scope, mine)
        return page(connection, query, exchange_refusals.c.id, paging, _refusal, newest_first=True)


def list_points(database: Database, scope: Scope, mine: str, paging: Paging) -> Page[Any]:
    with database.read() as connection:
        mines.find(connection, scope, mine)
        return page(connection, _POINTS.where(exchange_points.c.mine == mine), exchange_points.c.key, paging)
