"""Importing a ledger, and undoing an import."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from app.access import audit
from app.access.callers import Caller
from app.access.scope import Scope
from app.modelling.catalog import rows
from app.modelling.samples import admission, growth
from app.modelling.samples.admission import NewSample
from app.modelling.samples.stores import LIVE, Stores
from app.modelling.samples.tables import imports, samples
from app.platform.database import Database, Row
from app.platform.paging import Page, Paging, page
from app.sheets.files import LedgerFile
from app.terms.errors import not_found

LISTED_ROWS = 1000


class _DryRun(Exception):
    """Rolls the transaction back, so that a dry run and a real one are the same code."""


@dataclass(frozen=True)
class ImportOptions:
    dry_run: bool = False
    replace_changed: bool = False


class _Plan(NamedTuple):
    model: Row
    mine: str
    grown: growth.Growth
    new: list[NewSample]
    judged: list[admission.Judged]
    replaced: list[int]


def import_ledger(
    stores: Stores,
    caller: Caller,
    model_id: str,
    file: LedgerFile,
    zone: ZoneInfo,
    options: ImportOptions,
    progress: Callable[[str], object] = str,
) -> dict[str, Any]:
    database, scope = stores.database, caller.scope
    progress("Reading the file")
    with database.read() as connection:
        definition = rows.definition_of(rows.find(connection, scope, model_id))
    ledger = file.read(definition, zone, outcomes=True)
    in_file = [
        NewSample(
            row.features,
            row.outcome,
            row.observed_at.timestamp() if row.observed_at else None,
            row.external_id,
            row.number,
            row.serial,
        )
        for row in ledger.rows
        if row.outcome is not None
    ]
    report: dict[str, Any] = {"dry_run": options.dry_run, "sheet": ledger.sheet, "sheets": ledger.sheets}
    report |= {"columns": ledger.columns, "rows": len(in_file), "skipped": ledger.skipped[:LISTED_ROWS]}
    del ledger
    progress(f"Judging {len(in_file):,} rows")
    with suppress(_DryRun), stores.guard(model_id):
        plan = None
        if not options.replace_changed:  # judged before the lock is taken, which on SQLite holds up readings
            with database.read() as connection:
                plan = _plan(
                    stores, connection, scope, rows.find(connection, scope, model_id), in_file, replace=False
                )
        with database.write() as connection:
            model = rows.find(connection, scope, model_id, lock=True)
            if plan is None or _state(plan.model) != _state(model):
                stores.forget(model_id)
                plan = _plan(stores, connection, scope, model, in_file, options.replace_changed)
            report |= admission.counts(plan.judged) | _outline(plan) | {"import_id": None}
            if options.dry_run:
                raise _DryRun
            if plan.new:
                progress(f"Storing {len(plan.new):,} samples")
                report["import_id"] = _store(connection, caller.name, plan, file.name, report["sheet"])
    return report


def _state(model: Row) -> tuple[int, ...]:
    return model.key, model.last_sample, model.store_revision, model.serving_revision


def _plan(
    stores: Stores,
    connection: sa.Connection,
    scope: Scope,
    model: Row,
    in_file: list[NewSample],
    replace: bool,
) -> _Plan:
    """It writes only to `replace` changed rows."""
    mine = scope.home(model.mine)
    grown = growth.compare(in_file, growth.read_stored(connection, model, mine))
    new, replaced = grown.new, [before.id for _, before in grown.changed if replace]
    if replaced:
        new = sorted(new + [now for now, _ in grown.changed], key=lambda sample: sample.sheet_row or 0)
        admission.retire(connection, model, mine, replaced)
        model = rows.find(connection, scope, model.id)
    return _Plan(model, mine, grown, new, admission.judge_new(connection, stores, model, mine, new), replaced)


def _store(connection: sa.Connection, caller: str, plan: _Plan, file_name: str, sheet: str | None) -> int:
    entry: dict[str, Any] = admission.counts(plan.judged) | {
        "file_name": file_name,
        "sheet": sheet,
        "replaced": plan.replaced,
        "mine": plan.mine,
    }
    import_id: int = connection.execute(
        imports.insert().returning(imports.c.id),
        {**entry, "model_key": plan.model.key, "caller": caller, "created_at": time.time()},
    ).scalar_one()
    admission.store(connection, plan.model, plan.mine, caller, plan.new, plan.judged, import_id)
    audit.record(connection, caller, "samples.imported", f"models/{plan.model.id}", id=import_id, **entry)
    return import_id


def _outline(plan: _Plan) -> dict[str, Any]:
    grown, new, judged = plan.grown, plan.new, plan.judged
    return {
        "known": grown.known,
        "changed": len(grown.changed),
        "changed_rows": [
            {"row": now.sheet_row, "sample": before.id, "differences": growth.differences(now, before.sample)}
            for now, before in grown.changed[:LISTED_ROWS]
        ],
        "results": [
            {
                "row": sample.sheet_row,
                "features": sample.features,
                "outcome": sample.outcome,
                **verdict._asdict(),
            }
            for sample, verdict in zip(new[:LISTED_ROWS], judged, strict=False)
        ],
    }


def _own(model: Row, scope: Scope) -> sa.Select[*tuple[Any, ...]]:
    return imports.select().where(imports.c.model_key == model.key, scope.own_rows(imports.c.mine))


def list_imports(database: Database, scope: Scope, model_id: str, paging: Paging) -> Page[Any]:
    with database.read() as connection:
        query = _own(rows.find(connection, scope, model_id), scope)
        return page(connection, query, imports.c.id, paging, newest_first=True)


def _find(connection: sa.Connection, model: Row, scope: Scope, import_id: int) -> Row:
    if (found := connection.execute(_own(model, scope).where(imports.c.id == import_id)).first()) is None:
        raise not_found("import", import_id)
    return found


def undo(stores: Stores, caller: Caller, model_id: str, import_id: int) -> dict[str, Any]:
    """Retires the samples that it added. The same file can then be imported afresh."""
    with stores.guard(model_id), stores.database.write() as connection:
        model = rows.find(connection, caller.scope, model_id, lock=True)
        if (upload := _find(connection, model, caller.scope, import_id)).undone_at is None:
            added = sa.select(samples.c.id).where(
                samples.c.model_key == model.key, samples.c.import_id == import_id
            )
            admission.retire(connection, model, upload.mine, connection.scalars(added.where(LIVE)).all())
            _bring_back(stores, connection, caller.name, model_id, upload)
            connection.execute(
                imports.update().where(imports.c.id == import_id).values(undone_at=time.time())
            )
            audit.record(
                connection, caller.name, "import.undone", f"models/{model_id}", mine=upload.mine, id=import_id
            )
        return _find(connection, model, caller.scope, import_id)._asdict()


def _bring_back(stores: Stores, connection: sa.Connection, caller: str, model_id: str, upload: Row) -> None:
    """Samples that an import replaced return under new ids, unless their external id has been taken since."""
    mine, scope, ids = upload.mine, Scope(upload.mine), set(upload.replaced)
    stored = growth.read_stored(connection, rows.find(connection, scope, model_id), mine) if ids else []
    taken = {one.sample.external_id for one in stored if one.live} - {None}
    for one in stored:
        if one.id in ids and one.sample.external_id not in taken:
            model = rows.find(connection, scope, model_id)
            judged = admission.judge_new(connection, stores, model, mine, [one.sample])
            admission.store(connection, model, mine, caller, [one.sample], judged, one.import_id)
