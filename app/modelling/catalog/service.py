"""Defining, changing and deleting models."""

import time
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from app.access import audit
from app.doors.runtime import Runtime
from app.learning.errors import UnsuitableMethod
from app.modelling.catalog import rows
from app.modelling.catalog.built_ins import built_ins
from app.modelling.catalog.schemas import ModelChanges
from app.modelling.catalog.tables import models
from app.rules.factors import conflict
from app.terms.definition import Definition, Feature, Target
from app.terms.errors import Problem, field_error, field_errors, invalid

MAX_MODELS = 1000
_CHANGES_THE_FIT = ("methods", "miss_rate", "update_rule", "min_samples")


def _insert(connection: sa.Connection, definition: Definition, built_in: bool) -> None:
    values = {"id": definition.id, "definition": definition.model_dump(), "changes": {}}
    connection.execute(models.insert().values(**values, built_in=built_in, created_at=time.time()))


def install_built_ins(connection: sa.Connection) -> None:
    stored = {row.id: row for row in connection.execute(models.select().where(rows.LIVE))}
    for definition in built_ins():
        if (model := stored.get(definition.id)) is None:
            _insert(connection, definition, built_in=True)
        elif model.built_in and model.definition != definition.model_dump():
            rows.update(
                connection,
                model.key,
                definition=definition.model_dump(),
                **rows.serving_changed(),
                **(rows.rebuild_owed() if model.active_version else {}),
            )


def _check(definition: Definition) -> None:
    columns: dict[str, Feature | Target] = {f"features.{i}": f for i, f in enumerate(definition.features)}
    reasons = {place: conflict(column) for place, column in (columns | {"target": definition.target}).items()}
    if definition.methods:
        # It loads scikit-learn, so the routes call this in a child process.
        from app.learning.roster import check_methods

        try:
            check_methods(definition)
        except UnsuitableMethod as error:
            reasons[f"methods.{error.index}"] = error.reason
    if errors := [field_error(place, why, f"定义有误（{why}）") for place, why in reasons.items() if why]:
        raise invalid(errors)


def create(runtime: Runtime, caller: str, definition: Definition) -> None:
    _check(definition)
    try:
        with runtime.database.write() as connection:
            if connection.execute(sa.select(sa.func.count()).where(rows.LIVE)).scalar_one() >= MAX_MODELS:
                raise Problem(
                    409,
                    "too_many_models",
                    f"The limit is {MAX_MODELS} models.",
                    f"模型最多 {MAX_MODELS} 个。",
                )
            _insert(connection, definition, built_in=False)
            audit.record(connection, caller, "model.created", f"models/{definition.id}")
    except sa.exc.IntegrityError:
        name = repr(definition.id)
        raise Problem(
            409, "model_exists", f"A model {name} exists already.", f"模型 {name} 已存在。"
        ) from None


def change(runtime: Runtime, caller: str, model_id: str, changes: ModelChanges) -> None:
    sent: dict[str, Any] = changes.model_dump(include=changes.model_fields_set)
    if "methods" in sent:
        with runtime.database.read() as connection:
            current = rows.definition_of(rows.find(connection, model_id))
        _check(_with(current, sent))
    with runtime.database.write() as connection:
        model = rows.find(connection, model_id, lock=True)
        before = rows.definition_of(model)
        after = _with(before, sent)
        values = {"changes": model.changes | sent, **rows.serving_changed()}
        refit = any(getattr(before, name) != getattr(after, name) for name in _CHANGES_THE_FIT)
        resumed = (before.promotion, after.promotion) == ("manual", "auto") and model.held
        if (refit or resumed) and model.accepted >= after.min_samples:
            values |= rows.rebuild_owed()
        rows.update(connection, model.key, **values)
        audit.record(connection, caller, "model.changed", f"models/{model_id}", **sent)


def _with(definition: Definition, changes: dict[str, Any]) -> Definition:
    try:
        return Definition.model_validate(definition.model_dump() | changes)
    except ValidationError as error:
        raise invalid(field_errors(error.errors())) from None


def delete(runtime: Runtime, caller: str, model_id: str) -> None:
    """Its samples, versions and predictions stay in the database."""
    with runtime.database.write() as connection:
        model = rows.find(connection, model_id, lock=True)
        if model.built_in:
            raise Problem(409, "model_built_in", "A built-in model cannot be deleted.", "内置模型不能删除。")
        rows.update(connection, model.key, deleted_at=time.time())
        audit.record(connection, caller, "model.deleted", f"models/{model_id}")
