"""Setting up, showing and deleting faces."""

import re
import time
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from app.access import audit, mines
from app.access.callers import Caller
from app.access.scope import DEFAULT_MINE, Scope
from app.modelling.catalog.inputs import closed_dict, value_type
from app.monitoring.alerts import raising
from app.monitoring.faces.schemas import Setup
from app.monitoring.faces.sensors import state_of, typed
from app.monitoring.faces.vocabulary import Vocabulary, look_up
from app.monitoring.faces.watch import LIVE, Watch, find, lock
from app.monitoring.tables import face_changes, face_models, faces
from app.platform.database import Row
from app.platform.paging import Page, Paging, bad_cursor, page
from app.rules.checks import LIMIT_RULES
from app.rules.reasons import message_of
from app.terms.errors import conflict, field_error, invalid, not_found
from app.terms.messages import say
from app.terms.validation import errors_of

MAX_FACES = 5000
_SHOWN = sa.select(*(column for column in faces.c if column.name != "sensors")).where(LIVE)


def _view(face: Row) -> dict[str, Any]:
    state: dict[str, Any] = face.setup | face.state
    return (
        face._asdict()
        | state
        | {
            "alarm": state["warning"] != "none",
            "reason": message_of(state["reasons"]).en or None,
            "assessed_at": face.assessment / 1e6,
        }
    )


def get(watch: Watch, scope: Scope, face_id: str) -> dict[str, Any]:
    watch.catch_up(scope, face_id)
    with watch.database.read() as connection:
        query = _SHOWN.where(faces.c.id == face_id, scope.own_rows(faces.c.mine))
        if (face := connection.execute(query).first()) is None:
            raise not_found("face", face_id)
    return _view(face)


def list_faces(watch: Watch, scope: Scope, paging: Paging) -> Page[Any]:
    watch.catch_up(scope)
    with watch.database.read() as connection:
        return page(connection, _SHOWN.where(scope.own_rows(faces.c.mine)), faces.c.key, paging, _view)


def _checked(face_id: str, setup: Setup, vocabulary: Vocabulary) -> dict[str, Any]:
    errors = [
        field_error(f"models.{at}", not_found("model", name).message)
        for at, name in enumerate(setup.models)
        if vocabulary.models[name] is None
    ]
    errors += [field_error("models", say("invalid_face.disputed", name=name)) for name in vocabulary.disputed]
    errors += [
        field_error(f"limits.{rule}", say("invalid_face.limit_rule", rules=", ".join(LIMIT_RULES)))
        for rule in setup.limits
        if rule not in LIMIT_RULES
    ]
    features = vocabulary.features
    fields = {name: value_type(features[name]) for name in setup.factors if name in features}
    try:
        factors = TypeAdapter(closed_dict("Factors", fields)).validate_python(setup.factors)
    except ValidationError as error:
        errors += errors_of(error)
    if errors:
        raise invalid(errors)
    own = {"name": setup.name or face_id, "models": list(vocabulary.models), "factors": factors}
    return setup.model_dump(exclude={"mine"}) | own


def _flat(setup: dict[str, Any]) -> dict[str, Any]:
    groups = ("factors", "limits")
    inner = {f"{group}.{name}": value for group in groups for name, value in setup.get(group, {}).items()}
    return {name: value for name, value in setup.items() if name not in groups} | inner


def _differences(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    old, new = _flat(before), _flat(after)
    return {path: (old.get(path), new.get(path)) for path in old | new if old.get(path) != new.get(path)}


def _change(
    connection: sa.Connection, face: Row, caller: str, action: str, changed: dict[str, Any], **columns: Any
) -> Row:
    """Keeps the change with who made it and when, and returns the face as it leaves it."""
    now, revision = time.time(), face.revision + 1
    columns |= {"revision": revision, "changed_at": now, "changed_by": caller}
    face = connection.execute(
        faces.update().where(faces.c.key == face.key).values(columns).returning(faces)
    ).one()
    connection.execute(
        face_changes.insert(),
        {"face_key": face.key, "revision": revision, "time": now, "caller": caller}
        | {"action": action, "changed": changed, "setup": face.setup},
    )
    audit.record(connection, caller, f"face.{action}", f"faces/{face.id}", mine=face.mine, changed=changed)
    return face


def _claim(connection: sa.Connection, scope: Scope, face_id: str, mine: str) -> Row:
    """The locked row for this id. A new face begins as a deleted one, whose history it would continue."""
    query = faces.select().where(faces.c.id == face_id).with_for_update(key_share=True)
    if (face := connection.execute(query).first()) is None:
        blank = {"name": "", "revision": 0, "changed_at": 0, "changed_by": "", "deleted_at": time.time()}
        with suppress(sa.exc.IntegrityError), connection.begin_nested():  # another caller may be as quick
            connection.execute(
                faces.insert().values(id=face_id, mine=mine, setup={}, state={}, sensors={}, **blank)
            )
        face = connection.execute(query).one()
    if not scope.owns(face.mine):
        raise conflict("face_exists", face=face_id)
    if (
        face.deleted_at
        and connection.execute(sa.select(sa.func.count()).where(LIVE)).scalar_one() >= MAX_FACES
    ):
        raise conflict("too_many_faces", limit=MAX_FACES)
    return face


def put(watch: Watch, caller: Caller, face_id: str, sent: Setup) -> None:
    with watch.database.read() as connection:
        present = connection.scalar(sa.select(faces.c.mine).where(faces.c.id == face_id))
        mine = mines.owner(connection, caller.scope, sent.mine) or present or DEFAULT_MINE
    vocabulary = look_up(watch.registry, mine, sent.models)
    setup = _checked(face_id, sent, vocabulary)
    with watch.database.write() as connection:
        mines.find(connection, caller.scope, mine)
        face = _claim(connection, caller.scope, face_id, mine)
        changed = _differences({} if face.deleted_at else face.setup, setup)
        if mine != face.mine:
            changed["mine"] = face.mine, mine
        if changed:
            # The sensors of a factor that went with its model go too.
            sensors = {name: own for name, own in face.sensors.items() if name in vocabulary.features}
            columns = {"name": setup["name"], "mine": mine, "setup": setup, "sensors": sensors}
            action = "created" if face.deleted_at else "changed"
            face = _change(connection, face, caller.name, action, changed, **columns, deleted_at=None)
            watch.assess(connection, face, vocabulary, "change", caller.name)


def delete(watch: Watch, caller: Caller, face_id: str) -> None:
    """Its history stays in the database, and its alerts stay live until someone closes them."""
    with watch.database.write() as connection:
        face, now = lock(connection, caller.scope, face_id), time.time()
        _change(
            connection, face, caller.name, "deleted", {}, deleted_at=now, due_at=None, state={}, sensors={}
        )
        connection.execute(face_models.delete().where(face_models.c.face_key == face.key))
        raising.follow(connection, face, [], {}, now, caller.name)


def list_sensors(watch: Watch, scope: Scope, face_id: str, paging: Paging) -> Page[Any]:
    features = watch.vocabulary_of(scope, face_id).features
    with watch.database.read() as connection:
        key = find(connection, scope, face_id).key
        face = connection.execute(sa.select(faces.c.setup, faces.c.sensors).where(faces.c.key == key)).one()
    fresh_from, listed = time.time() - face.setup["stale_after_s"], []
    for factor in sorted(face.sensors.keys() & features.keys()):
        for name, last in sorted(face.sensors[factor].items()):
            calibrating = last["calibrated"] > max(last["time"], fresh_from)
            listed.append(
                {
                    "sensor": name,
                    "factor": factor,
                    "state": "calibrating" if calibrating else state_of(last, fresh_from),
                    "value": None if last["value"] is None else typed(features[factor], last["value"]),
                    "time": last["time"] or None,
                }
            )
    if not re.fullmatch(r"[0-9]{1,9}", cursor := paging.cursor or "0"):
        raise bad_cursor()
    start, end = int(cursor), int(cursor) + paging.limit
    return Page(items=listed[start:end], total=len(listed), next=str(end) if end < len(listed) else None)


def retire_sensor(watch: Watch, caller: Caller, face_id: str, sensor: str) -> None:
    with watch.locked(caller.scope, face_id) as (connection, face, vocabulary):
        if not (factors := [factor for factor, own in face.sensors.items() if own.pop(sensor, None)]):
            raise not_found("sensor", sensor)
        sensors = {factor: own for factor, own in face.sensors.items() if own}
        changed = {f"sensors.{sensor}": (factors, None)}
        face = _change(connection, face, caller.name, "sensor_retired", changed, sensors=sensors)
        watch.assess(connection, face, vocabulary, "change", caller.name)
