"""Setting up and deleting faces."""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from app.access import audit, mines
from app.access.callers import Caller
from app.access.scope import DEFAULT_MINE, Scope
from app.modelling.catalog.inputs import closed_dict, value_type
from app.monitoring.alerts.raising import FaceAlerts
from app.monitoring.faces.schemas import Setup
from app.monitoring.faces.sitting import Sitting, limits_of, setup_of
from app.monitoring.faces.vocabulary import Vocabulary, look_up
from app.monitoring.faces.watch import LIVE, Watch, lock
from app.monitoring.tables import face_changes, face_models, faces
from app.platform.database import Row
from app.rules.checks import LIMIT_RULES
from app.rules.exceedances import keep_holds
from app.rules.limits import HIGHEST_LIMITS, RULES
from app.terms.errors import Problem, conflict, field_error, invalid, not_found
from app.terms.messages import say
from app.terms.validation import errors_of

MAX_FACES = 5000


class Precondition(NamedTuple):
    """What the caller takes the face to be, so that one person's change never erases another's."""

    revisions: Collection[str] | None = None
    """`*` stands for any."""
    absent: bool = False

    def require(self, face: Row) -> None:
        exists = face.deleted_at is None
        unchanged = self.revisions is None or (
            exists and not {"*", str(face.revision)}.isdisjoint(self.revisions)
        )
        if not unchanged:
            raise Problem(412, "face_changed", say("error.face_changed"))
        if self.absent and exists:
            raise Problem(412, "face_changed", say("error.face_exists", face=face.id))


def _checked(
    face_id: str, setup: Setup, vocabulary: Vocabulary, stored_limits: dict[str, float]
) -> dict[str, Any]:
    errors = [
        field_error(f"models.{at}", not_found("model", name).message)
        for at, name in enumerate(setup.models)
        if vocabulary.models[name] is None
    ]
    errors += [field_error("models", say("invalid_face.disputed", name=name)) for name in vocabulary.disputed]
    for rule, limit in setup.limits.items():
        if rule not in LIMIT_RULES:
            errors.append(
                field_error(f"limits.{rule}", say("invalid_face.limit_rule", rules=", ".join(LIMIT_RULES)))
            )
        elif limit > HIGHEST_LIMITS[rule] and limit != stored_limits.get(rule):
            message = say("invalid_face.limit_bounds", highest=HIGHEST_LIMITS[rule], unit=RULES[rule].unit)
            errors.append(field_error(f"limits.{rule}", message))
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


def _require_approval(setup: dict[str, Any], before: dict[str, Any]) -> None:
    """A loose limit that was stored with no approval may stay as it is."""
    limits = limits_of(setup, None)
    kept = {} if before.get("approval") else before.get("limits", {})
    if errors := [
        field_error(
            f"limits.{rule}",
            say("invalid_face.limit_unapproved", own=limits.own[rule], statutory=limits.statutory(rule)),
        )
        for rule in limits.unapproved()
        if limits.own[rule] != kept.get(rule)
    ]:
        raise invalid(errors)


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
    if face.deleted_at and face.mine != mine:
        raise Problem(409, "face_exists", say("error.face_history", face=face_id, mine=face.mine))
    if (
        face.deleted_at
        and connection.execute(sa.select(sa.func.count()).where(LIVE)).scalar_one() >= MAX_FACES
    ):
        raise conflict("too_many_faces", limit=MAX_FACES)
    return face


def put(
    watch: Watch, caller: Caller, face_id: str, sent: Setup, precondition: Precondition | None = None
) -> None:
    with watch.database.read() as connection:
        present = connection.scalar(sa.select(faces.c.mine).where(faces.c.id == face_id, LIVE))
        mine = mines.owner(connection, caller.scope, sent.mine) or present or DEFAULT_MINE
    vocabulary = look_up(watch.registry, mine, sent.models)
    with watch.database.write() as connection:
        mines.find(connection, caller.scope, mine)
        face = _claim(connection, caller.scope, face_id, mine)
        if precondition:
            precondition.require(face)
        before = {} if face.deleted_at else face.setup
        setup = _checked(face_id, sent, vocabulary, before.get("limits", {}))
        _require_approval(setup, before)
        changed = _differences(before, setup) | ({} if mine == face.mine else {"mine": (face.mine, mine)})
        if not changed:
            return
        if before:
            keep_holds(face.sensors, setup_of(before, vocabulary), time.time())
        # The sensors of a factor that went with its model go too.
        sensors = {name: own for name, own in face.sensors.items() if name in vocabulary.features}
        columns = {
            "name": setup["name"],
            "mine": mine,
            "setup": setup,
            "sensors": sensors,
            "deleted_at": None,
        }
        face = _change(connection, face, caller.name, "changed" if before else "created", changed, **columns)
        sitting = Sitting(connection, face, vocabulary, watch.counsel, caller.name)
        if "mine" in changed:
            audit.record(
                connection, caller.name, "face.moved_away", f"faces/{face_id}", mine=changed["mine"][0]
            )
            sitting.alerts.hand_over(caller.name)
        sitting.assess("change")


def delete(watch: Watch, caller: Caller, face_id: str) -> None:
    """Its history stays readable, and its alerts stay live until someone closes them."""
    with watch.database.write() as connection:
        face, now = lock(connection, caller.scope, face_id), time.time()
        forgotten: dict[str, Any] = {
            "due_at": None,
            "state": {},
            "sensors": {},
            "said": None,
            "refusal": None,
        }
        _change(connection, face, caller.name, "deleted", {}, deleted_at=now, **forgotten)
        connection.execute(face_models.delete().where(face_models.c.face_key == face.key))
        alerts = FaceAlerts(connection, face, now)
        alerts.unwatch(caller.name)
        alerts.save()


def retire_sensor(watch: Watch, caller: Caller, face_id: str, sensor: str) -> None:
    with watch.sitting(caller.scope, face_id, caller.name) as sitting:
        evidence = sitting.evidence
        keep_holds(evidence.sensors, sitting.setup, sitting.now)
        if not (factors := [factor for factor, own in evidence.sensors.items() if own.pop(sensor, None)]):
            raise not_found("sensor", sensor)
        evidence.sensors = {factor: own for factor, own in evidence.sensors.items() if own}
        for warnings in evidence.said.values():
            warnings[:] = [one for one in warnings if all(name != sensor for _, name in one["sensors"])]
        _change(
            sitting.connection,
            sitting.face,
            caller.name,
            "sensor_retired",
            {f"sensors.{sensor}": (factors, None)},
        )
        sitting.assess("change")
