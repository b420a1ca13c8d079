"""Reads and locks a model's row. `transitions` changes it."""

import sqlalchemy as sa

from app.access.scope import Scope
from app.modelling.catalog.tables import models
from app.platform.database import Row, allow_long_work
from app.terms.definition import Definition
from app.terms.errors import Problem, not_found
from app.terms.messages import Message, say

LIVE = models.c.deleted_at.is_(None)
OWED = (models.c.revision > models.c.built_revision) | models.c.refit_version.is_not(None)


def usable(scope: Scope) -> sa.ColumnElement[bool]:
    """The live models of this scope's mine, and the group's."""
    return LIVE & scope.usable_rows(models.c.mine)


def find(connection: sa.Connection, scope: Scope, model_id: str, lock: bool = False) -> Row:
    query = models.select().where(models.c.id == model_id, usable(scope))
    if lock:  # its holder judges samples, perhaps a whole ledger's
        allow_long_work(connection)
    # FOR NO KEY UPDATE, so that rows which only refer to the model do not wait for it.
    if (row := connection.execute(query.with_for_update(key_share=True) if lock else query).first()) is None:
        raise not_found("model", model_id)
    return row


def find_own(connection: sa.Connection, scope: Scope, model_id: str, lock: bool = False) -> Row:
    """For a change of policy or versions, which a mine may not make to a model of the group."""
    model = find(connection, scope, model_id, lock)
    if not scope.owns(model.mine):
        raise Problem(403, "forbidden", say("error.group_model", model=model_id))
    return model


def definition_of(model: Row) -> Definition:
    return Definition.model_validate(model.definition | model.changes)


def failure_of(model: Row) -> Message | None:
    return Message(model.failure, model.failure_zh or model.failure) if model.failure else None


def held_of(model: Row) -> Message | None:
    return Message(model.held, model.held_zh or model.held) if model.held else None


def lacks(definition: Definition, accepted: int) -> Message | None:
    """What stands between a model and its first version."""
    if accepted >= definition.min_samples:
        return None
    needed = definition.min_samples
    return say("standing.too_few_samples", model=definition.id, needed=needed, accepted=accepted)
