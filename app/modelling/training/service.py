"""What engineers do with versions: read them, ask for one, and choose which serves."""

from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.access.callers import Caller
from app.access.scope import Scope
from app.modelling.catalog import rows, transitions
from app.modelling.samples.service import own_ids
from app.modelling.training import versions
from app.modelling.training.artifacts import libraries
from app.modelling.training.registry import Registry, ServedModel
from app.modelling.training.tables import artifacts
from app.modelling.training.tables import versions as table
from app.platform.database import Database, Row
from app.platform.paging import Page, Paging, page
from app.terms.errors import Problem

FEWEST_IN_A_MEAN = 5


def _view(model: Row, version: Row) -> dict[str, Any]:
    return version._asdict() | {"version": version.number, "active": version.number == model.active_version}


def list_versions(
    database: Database, scope: Scope, model_id: str, paging: Paging, newest_first: bool
) -> Page[Any]:
    with database.read() as connection:
        model = rows.find(connection, scope, model_id)
        query = sa.select(*versions.SUMMARY).where(table.c.model_key == model.key)
        return page(
            connection,
            query,
            table.c.number,
            paging,
            lambda row: _view(model, row),
            newest_first=newest_first,
        )


def get_version(database: Database, scope: Scope, model_id: str, number: int) -> dict[str, Any]:
    with database.read() as connection:
        model = rows.find(connection, scope, model_id)
        version = versions.find(connection, model.key, number, *table.c["definition", "report", "samples"])
        own = own_ids(connection, model, scope)
    return _view(model, version) | ({} if own is None else _with_samples(version, own))


def _with_samples(version: Row, own: set[int]) -> dict[str, Any]:
    """The parts of a version that name single samples, cut down to these."""
    pairs = zip(version.samples["ids"], version.samples["weights"], strict=True)
    weights = {id: weight for id, weight in pairs if id in own}
    plotted = version.report["predicted_against_actual"]
    plotted = plotted and [point for point in plotted if point["sample"] in own]
    report = version.report | {"predicted_against_actual": plotted}
    if bayes := report["papers"].get("weighted_bayes"):
        report["papers"] = report["papers"] | {
            "weighted_bayes": _without_rare_levels(bayes, report["levels"])
        }
    return {
        "samples": {"ids": list(weights), "weights": list(weights.values())},
        "report": report,
    }


def _without_rare_levels(bayes: dict[str, Any], counts: dict[str, int]) -> dict[str, Any]:
    """The mean of a level that has a sample or two gives those samples away."""
    common = [count >= FEWEST_IN_A_MEAN for count in counts.values() if count]
    return bayes | {
        part: {
            name: [figure if shown else None for figure, shown in zip(figures, common, strict=True)]
            for name, figures in bayes[part].items()
        }
        for part in ("means", "deviations")
    }


def ask_for_rebuild(database: Database, caller: Caller, model_id: str) -> None:
    with database.write() as connection:
        model = rows.find_own(connection, caller.scope, model_id, lock=True)
        if lacking := rows.lacks(rows.definition_of(model), model.accepted):
            raise Problem(409, "too_few_samples", lacking)
        transitions.request_rebuild(connection, model)
        audit.record(connection, caller.name, "rebuild.requested", f"models/{model_id}", mine=model.mine)


def activate(registry: Registry, caller: Caller, model_id: str, number: int) -> None:
    """It is loaded first, outside the transaction."""
    with registry.database.read() as connection:
        model = rows.find_own(connection, caller.scope, model_id)
    try:
        loadable = bool(registry.version(registry.follow(model), number))
    except Problem as problem:
        if problem.code != "version_unavailable":
            raise
        loadable = False
    with registry.database.write() as connection:
        model = rows.find_own(connection, caller.scope, model_id, lock=True)
        rollback = transitions.activate(
            connection, model, number, loadable, versions.newest(connection, model.key)
        )
        detail = {"version": number, "rollback": rollback}
        audit.record(
            connection, caller.name, "version.activated", f"models/{model_id}", mine=model.mine, **detail
        )


def loadable_versions(database: Database, served: ServedModel) -> list[int]:
    stored = (
        sa.select(table.c.number, table.c.libraries)
        .where(table.c.model_key == served.key, artifacts.c.model_key == table.c.model_key)
        .where(artifacts.c.number == table.c.number, artifacts.c.kind == "predictor")
        .order_by(table.c.number)
    )
    with database.read() as connection:
        return [row.number for row in connection.execute(stored) if row.libraries == libraries()]
