"""Keeps what the files say of each point. The newest definition counts, whenever it arrives."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from app.access import mines
from app.monitoring.intake.framing import printable
from app.monitoring.intake.records import TEMPERATURE_SUFFIX, PointDefinition, PointReport
from app.monitoring.intake.tables import exchange_points
from app.monitoring.tables import face_points
from app.platform.database import Database, Row, in_parts, upsert

MAX_POINTS = 5000
"""In a mine. Retired ones give way to new ones."""
_DESCRIBED = ("type", "location", "unit", "limits")


def described(connection: sa.Connection, mine: str) -> dict[str, Row]:
    return {
        one.point: one
        for one in connection.execute(exchange_points.select().where(exchange_points.c.mine == mine))
    }


def define(database: Database, mine: str, definitions: Iterable[PointDefinition], time: float) -> set[str]:
    """Returns the points that there is no room for. A point that a file leaves out keeps its definition."""
    with database.write() as connection:
        mines.take_turn(connection, mine)
        known, rows = described(connection, mine), {}
        for one in definitions:
            before = known.get(one.point)
            if before is None or (before.defined_at or 0) <= time:
                row = {name: getattr(one, name) for name in _DESCRIBED} | {"defined_at": time}
                row["location"] = one.location or (before.location if before else "")
                rows[one.point] = row | {
                    "unplaced": not before or before.unplaced or before.location != row["location"]
                }
        return _store(connection, mine, known, rows)


def introduce(database: Database, mine: str, reports: Iterable[PointReport]) -> set[str]:
    """Points that report before they are defined. Returns those that there is no room for."""
    with database.write() as connection:
        mines.take_turn(connection, mine)
        known, rows = described(connection, mine), dict[str, dict[str, Any]]()
        for one in reports:
            row: dict[str, Any] = {"title": printable(one.title, 100)}
            if one.point in known:
                rows[one.point] = row
            elif one.type:
                hole = known.get(one.point.removesuffix(TEMPERATURE_SUFFIX))
                location = printable(one.location, 100) or (hole.location if hole else "")
                rows[one.point] = row | {
                    "type": one.type,
                    "location": location,
                    "unit": printable(one.unit, 40),
                }
        return _store(connection, mine, known, rows)


def _store(
    connection: sa.Connection, mine: str, known: Mapping[str, Row], changes: Mapping[str, dict[str, Any]]
) -> set[str]:
    new_points = [point for point in changes if point not in known]
    forgotten = _forget_retired(connection, mine, len(known) + len(new_points) - MAX_POINTS, changes)
    left_out = set(new_points[max(MAX_POINTS - len(known) + len(forgotten), 0) :])
    # The sum of the revisions tells a layout that it is out of date, so it may only grow.
    blank: dict[str, Any] = {"title": "", "limits": {}, "defined_at": None, "unplaced": True}
    blank["revision"] = max((one.revision for one in forgotten), default=0)
    rows = []
    for point in (one for one in changes if one not in left_out):
        row = (known[point]._asdict() if point in known else blank) | changes[point]
        row.pop("key", None)
        rows.append(row | {"mine": mine, "point": point, "revision": row["revision"] + 1})
    if rows:
        insert = upsert(connection, exchange_points)
        new = {name: insert.excluded[name] for name in (*_DESCRIBED, *blank)}
        connection.execute(insert.on_conflict_do_update(index_elements=["mine", "point"], set_=new), rows)
    return left_out


def _forget_retired(connection: sa.Connection, mine: str, count: int, spared: Collection[str]) -> list[Row]:
    """Up to so many, the oldest first."""
    if count <= 0:
        return []
    column = exchange_points.c
    listed = sa.select(face_points.c.point).where(face_points.c.mine == mine)
    query = exchange_points.select().where(column.mine == mine, ~column.unplaced, column.point.not_in(listed))
    retired = [one for one in connection.execute(query.order_by(column.key)) if one.point not in spared][
        :count
    ]
    connection.execute(exchange_points.delete().where(column.key.in_(one.key for one in retired)))
    return retired


def mark_placed(database: Database, mine: str, rows: Iterable[Row]) -> None:
    """Unless they have changed since they were read."""
    column = exchange_points.c
    with database.write() as connection:
        mines.take_turn(connection, mine)
        for part in in_parts(((one.key, one.revision) for one in rows), 1000):
            same = sa.tuple_(column.key, column.revision).in_(part)
            connection.execute(
                exchange_points.update().where(same).values(unplaced=False, revision=column.revision + 1)
            )
