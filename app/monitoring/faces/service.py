"""Setting up, showing and deleting faces."""

import re
import time
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from app.access import audit
from app.doors.runtime import Runtime
from app.modelling.catalog.inputs import closed_dict, value_type
from app.monitoring.alerts import raising
from app.monitoring.faces import watch
from app.monitoring.faces.equipment import Vocabulary, look_up
from app.monitoring.faces.schemas import Setup
from app.monitoring.faces.sensors import state_of, typed
from app.monitoring.tables import face_changes, face_models, faces
from app.platform.database import Row
from app.platform.paging import Page, Paging, bad_cursor, page
from app.rules.checks import LIMIT_RULES
from app.rules.reasons import messages
from app.terms.errors import Problem, field_error, field_errors, invalid, not_found

MAX_FACES = 5000
_SHOWN = sa.select(*(column for column in faces.c if column.name != "sensors")).where(watch.LIVE)


def _view(face: Row) -> dict[str, Any]:
    state: dict[str, Any] = face.setup | face.state
    return (
        face._asdict()
        | state
        | {
            "alarm": state["warning"] != "none",
            "reason": messages(state["reasons"])["message"] or None,
            "assessed_at": face.assessment / 1e6,
        }
    )


def get(runtime: Runtime, face_id: str) -> dict[str, Any]:
    watch.catch_up(runtime, face_id)
    with runtime.database.read() as connection:
        if (face := connection.execute(_SHOWN.where(faces.c.id == face_id)).first()) is None:
            raise not_found("face", face_id)
    return _view(face)


def list_faces(runtime: Runtime, paging: Paging) -> Page[Any]:
    watch.catch_up(runtime)
    with runtime.database.read() as connection:
        return page(connection, _SHOWN, faces.c.key, paging, _view)


def _checked(face_id: str, setup: Setup, vocabulary: Vocabulary) -> dict[str, Any]:
    errors = [
        field_error(f"models.{at}", f"There is no model {name!r}", f"找不到模型 {name!r}")
        for at, name in enumerate(setup.models)
        if vocabulary.models[name] is None
    ]
    errors += [
        field_error(
            "models",
            f"These models give {name!r} different types or units, and a face states it once",
            f"这些模型对 {name!r} 的类型或单位定义不一致",
        )
        for name in vocabulary.disputed
    ]
    rules = ", ".join(LIMIT_RULES)
    errors += [
        field_error(
            f"limits.{rule}", f"A face can have its own limit for {rules}", f"可自定限值的指标：{rules}"
        )
        for rule in setup.limits
        if rule not in LIMIT_RULES
    ]
    features = vocabulary.features
    fields = {name: value_type(features[name]) for name in setup.factors if name in features}
    try:
        factors = TypeAdapter(closed_dict("Factors", fields)).validate_python(setup.factors)
    except ValidationError as error:
        errors += field_errors(error.errors(include_input=False, include_url=False))
    if errors:
        raise invalid(errors)
    own = {"name": setup.name or face_id, "models": list(vocabulary.models), "factors": factors}
    return setup.model_dump() | own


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
    audit.record(connection, caller, f"face.{action}", f"faces/{face.id}", changed=changed)
    return face


def _claim(connection: sa.Connection, face_id: str) -> Row:
    """The locked row for this id. A new face begins as a deleted one, whose history it would continue."""
    query = faces.select().where(faces.c.id == face_id).with_for_update(key_share=True)
    face = connection.execute(query).first()
    live = sa.select(sa.func.count()).where(watch.LIVE)
    if (face is None or face.deleted_at) and connection.execute(live).scalar_one() >= MAX_FACES:
        raise Problem(
            409, "too_many_faces", f"The limit is {MAX_FACES} faces.", f"工作面最多 {MAX_FACES} 个。"
        )
    if face is None:
        blank = {"name": "", "revision": 0, "changed_at": 0, "changed_by": "", "deleted_at": time.time()}
        with suppress(sa.exc.IntegrityError), connection.begin_nested():  # another caller may be as quick
            connection.execute(faces.insert().values(id=face_id, setup={}, state={}, sensors={}, **blank))
    return face or connection.execute(query).one()


def put(runtime: Runtime, caller: str, face_id: str, sent: Setup) -> None:
    vocabulary = look_up(runtime, sent.models)
    setup = _checked(face_id, sent, vocabulary)
    with runtime.database.write() as connection:
        face = _claim(connection, face_id)
        if changed := _differences({} if face.deleted_at else face.setup, setup):
            # The sensors of a factor that went with its model go too.
            sensors = {name: own for name, own in face.sensors.items() if name in vocabulary.features}
            columns = {"name": setup["name"], "setup": setup, "sensors": sensors, "deleted_at": None}
            face = _change(
                connection, face, caller, "created" if face.deleted_at else "changed", changed, **columns
            )
            watch.assess(runtime, connection, face, vocabulary, "change", caller)


def delete(runtime: Runtime, caller: str, face_id: str) -> None:
    """Its history stays in the database, and its alerts stay live until someone closes them."""
    with runtime.database.write() as connection:
        face, now = watch.lock(connection, face_id), time.time()
        _change(connection, face, caller, "deleted", {}, deleted_at=now, due_at=None, state={}, sensors={})
        connection.execute(face_models.delete().where(face_models.c.face_key == face.key))
        raising.follow(connection, face_id, [], {}, now, caller)


def list_sensors(runtime: Runtime, face_id: str, paging: Paging) -> Page[Any]:
    features = watch.vocabulary_of(runtime, face_id).features
    with runtime.database.read() as connection:
        face = connection.execute(
            sa.select(faces.c.setup, faces.c.sensors).where(faces.c.id == face_id)
        ).one()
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


def retire_sensor(runtime: Runtime, caller: str, face_id: str, sensor: str) -> None:
    with watch.locked(runtime, face_id) as (connection, face, vocabulary):
        if not (factors := [factor for factor, own in face.sensors.items() if own.pop(sensor, None)]):
            raise Problem(
                404, "sensor_not_found", f"There is no sensor {sensor!r}.", f"找不到传感器 {sensor!r}。"
            )
        sensors = {factor: own for factor, own in face.sensors.items() if own}
        changed = {f"sensors.{sensor}": (factors, None)}
        face = _change(connection, face, caller, "sensor_retired", changed, sensors=sensors)
        watch.assess(runtime, connection, face, vocabulary, "change", caller)
