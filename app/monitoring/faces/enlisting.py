"""Changes that the exchange files make to a mine's faces: new places, new points and the system's limits.

Unlike an engineer's change, these are not assessed at once. The readings that follow do that, or else
every new point would begin with an alert for not having reported.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from app.access import mines
from app.access.callers import Caller
from app.access.scope import Scope
from app.monitoring.faces import points, setups
from app.monitoring.faces.schemas import Setup
from app.monitoring.faces.service import claim, record_change, take_points
from app.monitoring.faces.vocabulary import Vocabulary, look_up
from app.monitoring.faces.watch import LIVE, Watch
from app.monitoring.tables import faces
from app.platform.database import Row
from app.rules.evidence import no_word
from app.rules.exceedances import keep_holds
from app.rules.reasons import gap
from app.rules.thresholds import SensorSetup


@dataclass
class Enlistment:
    name: str
    """For a place that has to be made."""
    sensors: dict[str, SensorSetup] = field(default_factory=dict)
    """To be listed, by point, which is also their name. One that another place has is taken from it."""
    system_limits: dict[str, dict[str, float]] = field(default_factory=dict)
    """By point. Empty ones are removed."""


def enlist(
    watch: Watch, caller: Caller, mine: str, by_face: Mapping[str, Enlistment], revisions: Mapping[str, int]
) -> None:
    """In one transaction. Nothing is done unless the mine's watched faces are still at these `revisions`."""
    own = sa.select(faces.c.id, faces.c.revision).where(LIVE, faces.c.mine == mine).order_by(faces.c.key)
    with watch.database.read() as connection:
        present = connection.execute(own.add_columns(faces.c.setup).where(faces.c.id.in_(by_face))).all()
    vocabularies = {one.id: look_up(watch.registry, mine, one.setup["models"]) for one in present}
    with watch.database.write() as connection:
        grade = mines.find(connection, caller.scope, mine).grade
        mines.take_turn(connection, mine)
        if dict(connection.execute(own.with_for_update(key_share=True)).all()) != revisions:
            return
        for face_id, wanted in by_face.items():
            face = claim(connection, Scope(mine), face_id, mine)
            # Another caller may just have made it, or a move before this one emptied it.
            if (face.deleted_at is None and face_id not in vocabularies) or (
                face.deleted_at and not wanted.sensors
            ):
                continue
            _enlist(connection, caller, face, wanted, vocabularies.get(face_id), grade)


def _enlist(
    connection: sa.Connection,
    caller: Caller,
    face: Row,
    wanted: Enlistment,
    vocabulary: Vocabulary | None,
    grade: str | None,
) -> None:
    now, before = time.time(), {} if face.deleted_at else face.setup
    setup = dict(before or Setup(name=wanted.name, kind="place").model_dump(exclude={"mine"}))
    listed = {name: one.model_dump(exclude_none=True) for name, one in wanted.sensors.items()}
    limits = setup.get("system_limits", {}) | wanted.system_limits
    setup["sensors"] = setup.get("sensors", {}) | listed
    setup["system_limits"] = {point: own for point, own in limits.items() if own}
    columns: dict[str, Any] = {"setup": setup, "sensors": face.sensors}
    if before and vocabulary:
        keep_holds(face.sensors, setups.setup_of(before, vocabulary, grade), now)
        # With no verdict to compare, its next assessment is stored.
        columns["state"] = {name: one for name, one in face.state.items() if name != "verdict"}
    else:
        columns |= {"name": wanted.name, "kind": "place", "deleted_at": None, "assessed_at": now}
        columns |= {"warning": "unassessed", "state": _awaiting()}
    added = Setup(sensors=wanted.sensors)
    columns["last_reading_at"] = take_points(connection, caller, face.mine, face, added)
    words = [
        face.sensors.setdefault(one.factor, {}).setdefault(name, no_word())
        for name, one in added.sensors.items()
    ]
    awaited = not all(word["time"] for word in words)
    columns["due_at"] = min(filter(None, (face.due_at, now + awaited * setup["stale_after_s"])))
    changed = setups.differences(before, setup)
    face = record_change(
        connection, face, caller.name, "changed" if before else "created", changed, **columns
    )
    points.register(connection, face, setup)


def _awaiting() -> dict[str, Any]:
    """The state of a place before its first assessment."""
    nothing: dict[str, Any] = {"hazards": {}, "notices": [], "assessments": {}, "basis": []}
    return nothing | {"warning": "unassessed", "reasons": [gap("nothing_to_assess")]}
