"""What engineers do with versions: read them, ask for one, and choose which serves."""

from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.doors.runtime import Runtime
from app.modelling.catalog import rows
from app.modelling.training import versions
from app.modelling.training.tables import versions as table
from app.platform.database import Database, Row
from app.platform.paging import Page, Paging, page
from app.terms.errors import Problem


def _view(model: Row, version: Row) -> dict[str, Any]:
    return version._asdict() | {"version": version.number, "active": version.number == model.active_version}


def list_versions(database: Database, model_id: str, paging: Paging, newest_first: bool) -> Page[Any]:
    with database.read() as connection:
        model = rows.find(connection, model_id)
        query = sa.select(*versions.SUMMARY).where(table.c.model_key == model.key)
        return page(
            connection,
            query,
            table.c.number,
            paging,
            lambda row: _view(model, row),
            newest_first=newest_first,
        )


def get_version(database: Database, model_id: str, number: int) -> dict[str, Any]:
    with database.read() as connection:
        model = rows.find(connection, model_id)
        return _view(
            model, versions.find(connection, model.key, number, *table.c["definition", "report", "samples"])
        )


def ask_for_rebuild(database: Database, caller: str, model_id: str) -> None:
    with database.write() as connection:
        model = rows.find(connection, model_id, lock=True)
        if lacking := rows.lacks(rows.definition_of(model), model.accepted):
            raise Problem(409, "too_few_samples", *lacking)
        rows.update(connection, model.key, **rows.rebuild_owed())
        audit.record(connection, caller, "rebuild.requested", f"models/{model_id}")


def activate(runtime: Runtime, caller: str, model_id: str, number: int) -> None:
    """It is loaded first. One that no longer loads is refitted, and its successor serves."""
    values: dict[str, Any] = {"active_version": number, "refit_version": None, **rows.serving_changed()}
    try:
        runtime.registry.version(runtime.registry.read(model_id), number)
    except Problem as problem:
        if problem.code != "version_unavailable":
            raise
        values = {"refit_version": number}
    with runtime.database.write() as connection:
        model = rows.find(connection, model_id, lock=True)
        rollback = number < (model.active_version or 0)
        if rollback:  # or the next rebuild would undo it
            values |= {"changes": model.changes | {"promotion": "manual"}, **rows.serving_changed()}
            values["held"] = (
                f"Rolled back from version {model.active_version}. Promotion is manual until it is reset."
            )
        elif number != model.active_version:
            values["held"] = None
        rows.update(connection, model.key, **values)
        audit.record(
            connection, caller, "version.activated", f"models/{model_id}", version=number, rollback=rollback
        )
