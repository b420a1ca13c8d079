"""Defining, changing and deleting models."""

from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from app.access import audit, mines
from app.access.callers import Caller
from app.learning.errors import UnsuitableMethod
from app.modelling.catalog import rows, transitions
from app.modelling.catalog.built_ins import built_ins
from app.modelling.catalog.schemas import ModelChanges, NewModel
from app.modelling.catalog.tables import models
from app.platform.database import Database, Row
from app.rules.factors import misreading
from app.terms.definition import Definition
from app.terms.errors import conflict, field_error, invalid, invalid_field
from app.terms.messages import say
from app.terms.validation import errors_of

MAX_MODELS = 1000


def install_built_ins(connection: sa.Connection) -> None:
    stored = {row.id: row for row in connection.execute(models.select().where(rows.LIVE))}
    for definition in built_ins():
        if (model := stored.get(definition.id)) is None:
            transitions.create(connection, definition, mine=None, built_in=True)
        elif model.built_in and model.definition != definition.model_dump():
            transitions.upgrade_built_in(connection, model, definition)


def _check(definition: Definition) -> None:
    faults = {f"features.{at}": misreading(feature) for at, feature in enumerate(definition.features)}
    faults["target"] = misreading(definition.target)
    if definition.methods:
        # It loads scikit-learn, so the routes call this in a child process.
        from app.learning.roster import check_methods

        try:
            check_methods(definition)
        except UnsuitableMethod as error:
            faults[f"methods.{error.index}"] = error.reason
    if errors := [field_error(place, why) for place, why in faults.items() if why]:
        raise invalid(errors)


def insert(connection: sa.Connection, definition: Definition, mine: str | None) -> Row:
    if connection.execute(sa.select(sa.func.count()).where(rows.LIVE)).scalar_one() >= MAX_MODELS:
        raise conflict("too_many_models", limit=MAX_MODELS)
    try:
        return transitions.create(connection, definition, mine)
    except sa.exc.IntegrityError:
        raise conflict("model_exists", model=definition.id) from None


def create(database: Database, caller: Caller, new: NewModel) -> None:
    _check(definition := Definition.model_validate(new.model_dump(exclude={"mine", "draft"})))
    with database.write() as connection:
        mine = mines.owner(connection, caller.scope, new.mine)
        insert(connection, definition, mine)
        audit.record(connection, caller.name, "model.created", f"models/{definition.id}", mine=mine)


def change(database: Database, caller: Caller, model_id: str, changes: ModelChanges) -> None:
    sent: dict[str, Any] = changes.model_dump(include=changes.model_fields_set - {"categories"})
    if "methods" in sent:
        with database.read() as connection:
            model = rows.find_own(connection, caller.scope, model_id)
        _check(changed(model, sent))
    with database.write() as connection:
        model = rows.find_own(connection, caller.scope, model_id, lock=True)
        kept = sent | _with_categories(model, changes.categories)
        transitions.change(connection, model, kept, changed(model, kept))
        sent |= changes.model_dump(include={"categories"}, exclude_defaults=True)
        audit.record(connection, caller.name, "model.changed", f"models/{model_id}", mine=model.mine, **sent)


def _with_categories(model: Row, added: dict[str, list[str]]) -> dict[str, Any]:
    """New values go last, as versions and clients know a category by its place."""
    if not added:
        return {}
    if model.built_in:  # its features must follow each release
        raise invalid_field("categories", say("categories.built_in"))
    features = {feature.name: feature.model_dump() for feature in rows.definition_of(model).features}
    for name, values in added.items():
        if name not in features or not (known := features[name]["categories"]):
            raise invalid_field("categories", say("categories.no_such_feature", name=name))
        features[name]["categories"] = list(dict.fromkeys([*known, *values]))
    return {"features": list(features.values())}


def changed(model: Row, changes: dict[str, Any]) -> Definition:
    try:
        return Definition.model_validate(model.definition | model.changes | changes)
    except ValidationError as error:
        raise invalid(errors_of(error)) from None


def delete(database: Database, caller: Caller, model_id: str) -> None:
    """Its samples, versions and predictions stay in the database."""
    with database.write() as connection:
        model = rows.find_own(connection, caller.scope, model_id, lock=True)
        if model.built_in:
            raise conflict("model_built_in")
        transitions.delete(connection, model)
        audit.record(connection, caller.name, "model.deleted", f"models/{model_id}", mine=model.mine)
