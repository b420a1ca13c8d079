"""Which face has each point of the exchange files. A point that moves brings its history."""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from app.monitoring.faces.point_types import CODED_POINT, factor_of, misfit
from app.monitoring.faces.schemas import Setup
from app.monitoring.history import store
from app.monitoring.tables import face_points, faces, former_points
from app.platform.database import Database, Row
from app.rules.evidence import word_of
from app.rules.reasons import SensorId
from app.terms.errors import field_error, invalid

_LISTING = ("point", "sensor", "factor")


def holders(connection: sa.Connection, mine: str, face_id: str, sent: Setup) -> dict[str, Row]:
    """By the name of each of these sensors whose point another face has: that row of `face_points`.

    A point is refused as any factor but the one that its code, or else its present face, gives it.
    """
    names = {sensor.point: name for name, sensor in sent.sensors.items() if sensor.point}
    query = sa.select(face_points, faces.c.id).join(faces).where(face_points.c.mine == mine)
    found = (
        connection.execute(query.where(face_points.c.point.in_(names), faces.c.id != face_id)).all()
        if names
        else []
    )
    measures = {one.point: one.factor for one in found}
    measures |= {point: factor_of(coded[2]) for point in names if (coded := CODED_POINT.fullmatch(point))}
    if errors := [
        field_error(f"sensors.{names[point]}.factor", why)
        for point, factor in measures.items()
        if (why := misfit(factor, sent.sensors[names[point]].factor))
    ]:
        raise invalid(errors)
    return {names[one.point]: one for one in found}


def lock_holders(connection: sa.Connection, mine: str, face_id: str, sent: Setup) -> None:
    """With the face itself, in the order of their keys, as a file's readings lock them."""
    if codes := [one.point for one in sent.sensors.values() if one.point]:
        holding = sa.select(face_points.c.face_key).where(
            face_points.c.mine == mine, face_points.c.point.in_(codes)
        )
        query = sa.select(faces.c.key).where(faces.c.key.in_(holding) | (faces.c.id == face_id))
        connection.execute(query.order_by(faces.c.key).with_for_update(key_share=True))


def system_limits(connection: sa.Connection, mine: str, sent: Setup) -> dict[str, Any]:
    """By point. They follow it from face to face, as long as it measures the same factor."""
    factors = {one.point: one.factor for one in sent.sensors.values() if one.point}
    holding = sa.select(face_points.c.face_key).where(
        face_points.c.mine == mine, face_points.c.point.in_(factors)
    )
    return {
        point: limits
        for setup in (
            connection.scalars(sa.select(faces.c.setup).where(faces.c.key.in_(holding))) if factors else ()
        )
        for one in setup["sensors"].values()
        if factors.get(point := one.get("point")) == one["factor"]
        and (limits := setup.get("system_limits", {}).get(point))
    }


def take(connection: sa.Connection, giver: Row, point: Row, face: Row, sensor: SensorId) -> None:
    """Moves its readings and its last word. The caller stores both faces' `sensors`, and registers both."""
    if point.factor != sensor[0]:  # its figures are in another unit
        giver.sensors.get(point.factor, {}).pop(point.sensor, None)
        return
    _move(connection, giver, (point.factor, point.sensor), face, sensor)
    connection.execute(
        face_points.delete().where(face_points.c.mine == point.mine, face_points.c.point == point.point)
    )


def rename(connection: sa.Connection, face: Row, sent: Setup) -> None:
    """A point that is given to another sensor of its own face takes its history along too."""
    names = {sensor.point: name for name, sensor in sent.sensors.items() if sensor.point}
    moves = []
    for one in connection.execute(face_points.select().where(face_points.c.face_key == face.key)).all():
        if (name := names.get(one.point, one.sensor)) != one.sensor:
            # Each steps aside before any arrives, as two may swap.
            factor = sent.sensors[name].factor
            take(connection, face, one, face, aside := (factor, f"({one.point})"))
            moves.append((aside, (factor, name)))
    for aside, sensor in moves:
        _move(connection, face, aside, face, sensor)


def _move(connection: sa.Connection, giver: Row, old: SensorId, face: Row, new: SensorId) -> None:
    store.move(connection, giver.key, old, face.key, new)
    column = former_points.c
    left_there = column.face_key == giver.key, column.factor == old[0], column.sensor == old[1]
    connection.execute(former_points.update().where(*left_there).values(face_key=face.key, sensor=new[1]))
    last, own = giver.sensors.get(old[0], {}).pop(old[1], None), word_of(face.sensors, *new)
    if not last:
        return
    holds = [hold | {"sensors": [new], "sensor": new[1]} for hold in last["holds"]]
    if own and own["time"] > last["time"]:
        # The newer word stands, unless it is another point's: of that, only the holds stay.
        if not (last["time"] and "point" in face.setup.get("sensors", {}).get(new[1], {})):
            return
        holds += own["holds"]
    face.sensors.setdefault(new[0], {})[new[1]] = last | {"holds": holds}


def register(connection: sa.Connection, face: Row, setup: Mapping[str, Any]) -> None:
    """A point that the face no longer has, and that was not taken with its history, becomes a former one."""
    listed = {
        (one["point"], name, one["factor"])
        for name, one in setup.get("sensors", {}).items()
        if "point" in one
    }
    gone = face_points.delete().where(face_points.c.face_key == face.key)
    before = set(map(tuple, connection.execute(gone.returning(*face_points.c[*_LISTING]))))
    if listed:
        connection.execute(face_points.insert(), _rows(listed, face_key=face.key, mine=face.mine))
    if (left := before - listed) and (until := face.last_reading_at):
        connection.execute(former_points.insert(), _rows(left, face_key=face.key, until=until))


def _rows(listings: Iterable[tuple[str, ...]], **common: Any) -> list[dict[str, Any]]:
    return [dict(zip(_LISTING, one, strict=True)) | common for one in sorted(listings)]


def mapped(database: Database, mine: str) -> dict[str, tuple[str, SensorId]]:
    """By point: its face's id, and its sensor there."""
    query = sa.select(face_points, faces.c.id).join(faces).where(face_points.c.mine == mine)
    with database.read() as connection:
        return {one.point: (one.id, (one.factor, one.sensor)) for one in connection.execute(query)}
