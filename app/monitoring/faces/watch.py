"""Keeps each face's assessment current: after a change, after readings, and when it runs out."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

import sqlalchemy as sa

from app.access.scope import Scope
from app.access.tables import mines
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.modelling.predictions.line import Line
from app.modelling.training.registry import Registry
from app.monitoring.alerts.raising import SERVICE
from app.monitoring.faces.opinions import Counsel
from app.monitoring.faces.sitting import Sitting
from app.monitoring.faces.vocabulary import Vocabulary, look_up
from app.monitoring.tables import face_models, faces
from app.platform.database import UNAVAILABLE, Row
from app.rules.evidence import CLOCK_SLACK_SECONDS
from app.terms.errors import Problem, not_found

LIVE = faces.c.deleted_at.is_(None)
_NAMED = faces.c.id == sa.bindparam("face")
_SETUP = sa.select(*faces.c["key", "mine", "revision", "setup"]).where(_NAMED)
_LOCKED = faces.select().where(_NAMED, LIVE).with_for_update(key_share=True)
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
    """Its key, mine, revision and setup, even if it is no longer watched."""
    return _own(connection, _SETUP, scope, face_id)


def lock(connection: sa.Connection, scope: Scope, face_id: str) -> Row:
    return _own(connection, _LOCKED, scope, face_id)


class Watch:
    def __init__(self, registry: Registry, line: Line) -> None:
        self.database, self.registry, self.counsel = registry.database, registry, Counsel(line)

    def vocabulary_of(self, scope: Scope, face_id: str) -> Vocabulary:
        with self.database.read() as connection:
            face = find(connection, scope, face_id)
        return look_up(self.registry, face.mine, face.setup["models"])

    @contextmanager
    def sitting(self, scope: Scope, face_id: str, caller: str) -> Iterator[Sitting]:
        """Its models are loaded before the face is locked, so that nobody waits for that."""
        while True:
            vocabulary = self.vocabulary_of(scope, face_id)
            with self.database.write() as connection:
                face = lock(connection, scope, face_id)
                if (face.mine, face.setup["models"]) == (vocabulary.mine, list(vocabulary.models)):
                    yield Sitting(connection, face, vocabulary, self.counsel, caller)
                    return

    def catch_up(self, scope: Scope, face_id: str | None = None) -> None:
        """Assesses the faces, or the one, whose assessment has run out.

        The worker does so by the clock, and each reader before it answers: a dead worker leaves no face safe.
        """
        which = [LIVE, scope.own_rows(faces.c.mine), sa.true() if face_id is None else faces.c.id == face_id]
        now = time.time()
        silent = (
            sa.select(faces.c.id)
            .join(mines, mines.c.id == faces.c.mine)
            .where(
                *which,
                (faces.c.due_at <= now)
                | (faces.c.assessment > int((now + CLOCK_SLACK_SECONDS) * 1e6))
                | faces.c.graded_as.is_distinct_from(mines.c.grade),
            )
        )
        with self.database.read() as connection:
            due = connection.scalars(sa.union(silent, _MODEL_CHANGED.where(*which))).all()
        failure = None
        for name in due:
            try:
                with self.sitting(scope, name, SERVICE) as sitting:
                    if trigger := sitting.outdated():
                        # A sensor that went silent did so when its last reading ran out.
                        sitting.assess(trigger, min(sitting.face.fresh_until or inf, sitting.now))
            except Problem as problem:
                if problem.code != "face_not_found":  # deleted meanwhile
                    raise
            except UNAVAILABLE:
                raise
            except Exception as error:  # the faces after it are still watched
                failure = error
        if failure:
            raise failure
