"""Which face has each point of the exchange files. A point taken from a place brings its history."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from app.monitoring.faces.schemas import Setup
from app.monitoring.history import store
from app.monitoring.tables import face_points, faces
from app.platform.database import Database, Row
from app.rules.evidence import word_of
from app.rules.reasons import SensorId
from app.terms.errors import field_error, invalid, invalid_field
from app.terms.messages import say


def holders(connection: sa.Connection, mine: str, face_id: str, sent: Setup) -> dict[str, Row]:
    """By the name of each of these sensors whose point another face has: that row of `face_points`."""
    names = {sensor.point: name for name, sensor in sent.sensors.items() if sensor.point}
    query = sa.select(face_points, faces.c.id, faces.c.kind).join(faces).where(face_points.c.mine == mine)
    found = (
        connection.execute(query.where(face_points.c.point.in_(names), faces.c.id != face_id)).all()
        if names
        else []
    )
    if errors := [
        field_error(f"sensors.{names[one.point]}.point", say("invalid_face.point_taken", face=one.id))
        for one in found
        if one.kind != "place"
    ]:
        raise invalid(errors)
    for one in found:  # its history and last word would be judged as air
        if (one.factor, sent.sensors[name := names[one.point]].factor) == ("pipe_methane", "methane"):
            raise invalid_field(f"sensors.{name}.factor", say("exchange.pipe_as_air"))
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


def take(connection: sa.Connection, place: Row, point: Row, face: Row, sensor: SensorId) -> None:
    """Moves its readings and its last word. The caller stores both faces' `sensors`."""
    store.move(connection, place.key, (point.factor, point.sensor), face.key, sensor)
    last = place.sensors.get(point.factor, {}).pop(point.sensor, None)
    own = word_of(face.sensors, *sensor)
    if last and (own is None or own["time"] < last["time"]):
        holds = [hold | {"sensors": [sensor], "sensor": sensor[1]} for hold in last["holds"]]
        face.sensors.setdefault(sensor[0], {})[sensor[1]] = last | {"holds": holds}


def register(connection: sa.Connection, face: Row, setup: Mapping[str, Any]) -> None:
    connection.execute(face_points.delete().where(face_points.c.face_key == face.key))
    if rows := [
        {
            "mine": face.mine,
            "point": one["point"],
            "face_key": face.key,
            "sensor": name,
            "factor": one["factor"],
        }
        for name, one in setup.get("sensors", {}).items()
        if "point" in one
    ]:
        connection.execute(face_points.insert(), rows)


def mapped(database: Database, mine: str) -> dict[str, tuple[str, SensorId]]:
    """By point: its face's id, and its sensor there."""
    query = sa.select(face_points, faces.c.id).join(faces).where(face_points.c.mine == mine)
    with database.read() as connection:
        return {one.point: (one.id, (one.factor, one.sensor)) for one in connection.execute(query)}
