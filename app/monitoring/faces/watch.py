"""Keeps each face's assessment current: after a change, after readings, and when it runs out."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from app.access.scope import Scope
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.modelling.predictions.line import Line
from app.modelling.predictions.questions import Question
from app.modelling.predictions.schemas import Prediction
from app.modelling.training.registry import Choice, Registry
from app.monitoring.alerts import raising
from app.monitoring.faces.assessment import Assessment
from app.monitoring.faces.batches import Reading
from app.monitoring.faces.sensors import Sensors, fresh_until
from app.monitoring.faces.vocabulary import Vocabulary, look_up
from app.monitoring.tables import assessments, face_models, faces
from app.platform.database import UNAVAILABLE, Row
from app.rules.limits import Limits
from app.terms.definition import Factors
from app.terms.errors import Problem, not_found

LIVE = faces.c.deleted_at.is_(None)
_BRIEF = ("id", "version", "warning", "label", "hazard", "value")
_NAMED = faces.c.id == sa.bindparam("face"), LIVE
_SETUP = sa.select(*faces.c["key", "mine", "revision", "setup"]).where(*_NAMED)
_LOCKED = faces.select().where(*_NAMED).with_for_update(key_share=True)
_UPDATE = faces.update().where(faces.c.key == sa.bindparam("face_key"))
_USABLE = rows.LIVE & (models.c.mine.is_(None) | (models.c.mine == faces.c.mine))
_MODEL_CHANGED = (
    sa.select(faces.c.id)
    .select_from(faces.join(face_models).outerjoin(models, (models.c.id == face_models.c.model) & _USABLE))
    .where(
        (sa.func.coalesce(models.c.key, 0) != face_models.c.model_key)
        | (sa.func.coalesce(models.c.serving_revision, 0) != face_models.c.serving_revision)
    )
)


def _own(connection: sa.Connection, query: sa.Executable, scope: Scope, face_id: str) -> Row:
    face = connection.execute(query, {"face": face_id}).first()
    if face is None or not scope.owns(face.mine):
        raise not_found("face", face_id)
    return face


def find(connection: sa.Connection, scope: Scope, face_id: str) -> Row:
    """Its key, mine, revision and setup."""
    return _own(connection, _SETUP, scope, face_id)


def lock(connection: sa.Connection, scope: Scope, face_id: str) -> Row:
    return _own(connection, _LOCKED, scope, face_id)


def _basis(vocabulary: Vocabulary) -> list[list[Any]]:
    """The rows of `face_models`."""
    return [[name, *((one.key, one.revision) if one else (0, 0))] for name, one in vocabulary.models.items()]


def outdated(face: Row, vocabulary: Vocabulary) -> str | None:
    """What calls for a new assessment, if anything."""
    if face.state["basis"] != _basis(vocabulary):
        return "model"
    return "silence" if face.due_at is not None and face.due_at <= time.time() else None


class Watch:
    def __init__(self, registry: Registry, line: Line) -> None:
        self.database, self.registry, self._line = registry.database, registry, line

    def vocabulary_of(self, scope: Scope, face_id: str) -> Vocabulary:
        with self.database.read() as connection:
            face = find(connection, scope, face_id)
        return look_up(self.registry, face.mine, face.setup["models"])

    @contextmanager
    def locked(self, scope: Scope, face_id: str) -> Iterator[tuple[sa.Connection, Row, Vocabulary]]:
        """A transaction on the face. Its models are loaded beforehand, so that nobody waits for that."""
        while True:
            vocabulary = self.vocabulary_of(scope, face_id)
            with self.database.write() as connection:
                face = lock(connection, scope, face_id)
                if (face.mine, face.setup["models"]) == (vocabulary.mine, list(vocabulary.models)):
                    yield connection, face, vocabulary
                    return

    def assess(
        self,
        connection: sa.Connection,
        face: Row,
        vocabulary: Vocabulary,
        trigger: str,
        caller: str,
        replaced: Iterable[Reading] = (),
        **columns: Any,
    ) -> str:
        """Assesses a locked face on its `sensors`, stores that with `columns`, and returns the warning."""

        def ask(rows: dict[Choice, Factors]) -> list[Prediction]:
            asker = caller, face.mine, face.id, Limits("coal_face", face.setup["limits"])
            return list(self._line.ask(*(Question(choice, [row], *asker) for choice, row in rows.items())))

        now, stale_after = time.time(), face.setup["stale_after_s"]
        sensors: Sensors = face.sensors
        before = face.state.get("reasons", [])
        found = Assessment(vocabulary, face.setup, sensors, now - stale_after, before, ask)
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
            raising.follow(connection, face, found.reasons + passing, found.near, now)
        settles_at = raising.follow(connection, face, found.reasons, found.near, now)
        fresh = fresh_until(
            {name: sensors[name] for name in found.factors if name in sensors}, stale_after, now
        )
        columns |= {
            "assessment": number,
            "warning": found.warning,
            "state": state,
            "sensors": sensors,
            "fresh_until": fresh,
            "due_at": min(filter(None, (fresh, settles_at)), default=None),
            "stale": any(one.state in ("stale", "faulty") for one in found.factors.values()),
        }
        connection.execute(_UPDATE, {"face_key": face.key, **columns})
        return found.warning

    def catch_up(self, scope: Scope, face_id: str | None = None) -> None:
        """Assesses the faces, or the one, whose assessment has run out.

        The worker does so by the clock, and each reader before it answers: a dead worker leaves no face safe.
        """
        which = [LIVE, scope.own_rows(faces.c.mine), sa.true() if face_id is None else faces.c.id == face_id]
        silent = sa.select(faces.c.id).where(*which, faces.c.due_at <= time.time())
        with self.database.read() as connection:
            due = connection.scalars(sa.union(silent, _MODEL_CHANGED.where(*which))).all()
        failure = None
        for name in due:
            try:
                with self.locked(scope, name) as (connection, face, vocabulary):
                    if trigger := outdated(face, vocabulary):
                        self.assess(connection, face, vocabulary, trigger, raising.SERVICE)
            except Problem as problem:
                if problem.code != "face_not_found":  # deleted meanwhile
                    raise
            except UNAVAILABLE:
                raise
            except Exception as error:  # the faces after it are still watched
                failure = error
        if failure:
            raise failure
