"""Keeps each face's assessment current: after a change, after readings, and when it runs out."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from app.doors.runtime import Runtime
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.modelling.predictions import record
from app.monitoring.alerts import raising
from app.monitoring.faces.assessment import Assessment
from app.monitoring.faces.batches import Reading
from app.monitoring.faces.equipment import Vocabulary, look_up
from app.monitoring.faces.sensors import Sensors, fresh_until
from app.monitoring.tables import assessments, face_models, faces
from app.platform.database import UNAVAILABLE, Row
from app.terms.errors import Problem, not_found

LIVE = faces.c.deleted_at.is_(None)
_BRIEF = ("id", "version", "warning", "label", "hazard", "value")
_NAMED = faces.c.id == sa.bindparam("face"), LIVE
_SETUP = sa.select(faces.c.key, faces.c.revision, faces.c.setup).where(*_NAMED)
_LOCKED = faces.select().where(*_NAMED).with_for_update(key_share=True)
_UPDATE = faces.update().where(faces.c.key == sa.bindparam("face_key"))
_MODEL_CHANGED = (
    sa.select(face_models.c.face_key)
    .outerjoin(models, (models.c.id == face_models.c.model) & rows.LIVE)
    .where(
        (sa.func.coalesce(models.c.key, 0) != face_models.c.model_key)
        | (sa.func.coalesce(models.c.serving_revision, 0) != face_models.c.serving_revision)
    )
)


def find(connection: sa.Connection, face_id: str) -> Row:
    """Its key, revision and setup."""
    if (face := connection.execute(_SETUP, {"face": face_id}).first()) is None:
        raise not_found("face", face_id)
    return face


def lock(connection: sa.Connection, face_id: str) -> Row:
    if (face := connection.execute(_LOCKED, {"face": face_id}).first()) is None:
        raise not_found("face", face_id)
    return face


def vocabulary_of(runtime: Runtime, face_id: str) -> Vocabulary:
    with runtime.database.read() as connection:
        face = find(connection, face_id)
    return look_up(runtime, face.setup["models"])


@contextmanager
def locked(runtime: Runtime, face_id: str) -> Iterator[tuple[sa.Connection, Row, Vocabulary]]:
    """A transaction on the face. Its models are loaded beforehand, so that nobody waits for that."""
    while True:
        vocabulary = vocabulary_of(runtime, face_id)
        with runtime.database.write() as connection:
            face = lock(connection, face_id)
            if face.setup["models"] == list(vocabulary.models):
                yield connection, face, vocabulary
                return


def _basis(vocabulary: Vocabulary) -> list[list[Any]]:
    """The rows of `face_models`."""
    return [[name, *((one.key, one.revision) if one else (0, 0))] for name, one in vocabulary.models.items()]


def outdated(face: Row, vocabulary: Vocabulary) -> str | None:
    """What calls for a new assessment, if anything."""
    if face.state["basis"] != _basis(vocabulary):
        return "model"
    return "silence" if face.due_at is not None and face.due_at <= time.time() else None


def assess(
    runtime: Runtime,
    connection: sa.Connection,
    face: Row,
    vocabulary: Vocabulary,
    trigger: str,
    caller: str,
    replaced: Iterable[Reading] = (),
    **columns: Any,
) -> str:
    """Assesses a locked face on its `sensors`, stores that with `columns`, and returns the warning."""
    now, stale_after = time.time(), face.setup["stale_after_s"]
    sensors: Sensors = face.sensors
    found = Assessment(vocabulary, face.setup, sensors, now - stale_after, face.state.get("reasons", []))
    if entries := [
        record.enter(choice, caller, [row], [answer], face.id) for choice, row, answer in found.asked.values()
    ]:
        record.commit(runtime.database, entries)
    limits, number = found.factor_limits(), max(int(now * 1e6), face.assessment + 1)
    state: dict[str, Any] = found.state(limits) | {"basis": _basis(vocabulary)}
    answers = {name: {key: one.get(key) for key in _BRIEF} for name, one in state["assessments"].items()}
    connection.execute(
        assessments.insert(),
        {"face_key": face.key, "id": number, "trigger": trigger, "warning": found.warning}
        | {"factors": found.values, "limits": limits, "answers": answers, "reasons": found.reasons},
    )
    if state["basis"] != face.state.get("basis"):
        connection.execute(face_models.delete().where(face_models.c.face_key == face.key))
        if state["basis"]:
            connection.execute(face_models.insert().values([(face.key, *one) for one in state["basis"]]))
    if passing := found.passing(replaced):
        raising.follow(connection, face.id, found.reasons + passing, found.near, now)
    settles_at = raising.follow(connection, face.id, found.reasons, found.near, now)
    fresh = fresh_until({name: sensors[name] for name in found.factors if name in sensors}, stale_after, now)
    columns |= {
        "assessment": number,
        "state": state,
        "sensors": sensors,
        "fresh_until": fresh,
        "due_at": min(filter(None, (fresh, settles_at)), default=None),
        "stale": any(one.state in ("stale", "faulty") for one in found.factors.values()),
    }
    connection.execute(_UPDATE, {"face_key": face.key, **columns})
    return found.warning


def catch_up(runtime: Runtime, face_id: str | None = None) -> None:
    """Assesses the faces, or the one, whose assessment has run out.

    The worker does so by the clock, and each reader before it answers: a dead worker leaves no face safe.
    """
    which = [LIVE] if face_id is None else [LIVE, faces.c.id == face_id]
    query = sa.union(
        sa.select(faces.c.id).where(*which, faces.c.due_at <= time.time()),
        sa.select(faces.c.id).where(*which, faces.c.key.in_(_MODEL_CHANGED)),
    )
    with runtime.database.read() as connection:
        due = connection.scalars(query).all()
    failure = None
    for name in due:
        try:
            with locked(runtime, name) as (connection, face, vocabulary):
                if trigger := outdated(face, vocabulary):
                    assess(runtime, connection, face, vocabulary, trigger, raising.SERVICE)
        except Problem as problem:
            if problem.code != "face_not_found":  # deleted meanwhile
                raise
        except UNAVAILABLE:
            raise
        except Exception as error:  # the faces after it are still watched
            failure = error
    if failure:
        raise failure
