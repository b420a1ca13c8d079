"""Importing a ledger, and undoing an import."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.access import audit
from app.doors.runtime import Runtime
from app.modelling.catalog import rows
from app.modelling.samples import admission, growth
from app.modelling.samples.admission import NewSample
from app.modelling.samples.files import LedgerFile, read
from app.modelling.samples.stores import LIVE
from app.modelling.samples.tables import imports, samples
from app.platform.database import Database, Row
from app.platform.paging import Page, Paging, page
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
    grown: growth.Growth
    new: list[NewSample]
    judged: list[admission.Judged]
    replaced: list[int]


def import_ledger(
    runtime: Runtime,
    caller: str,
    model_id: str,
    file: LedgerFile,
    options: ImportOptions,
    progress: Callable[[str], object] | None = None,
) -> dict[str, Any]:
    progress = progress or str
    progress("Reading the file")
    ledger = read(runtime, file, runtime.registry.read(model_id).definition, outcomes=True)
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
    with suppress(_DryRun), runtime.stores.guard(model_id):
        plan = None
        if not options.replace_changed:  # judged before the lock is taken, which on SQLite holds up readings
            with runtime.database.read() as connection:
                plan = _plan(runtime, connection, rows.find(connection, model_id), in_file, replace=False)
        with runtime.database.write() as connection:
            model = rows.find(connection, model_id, lock=True)
            if plan is None or _state(plan.model) != _state(model):
                runtime.stores.forget(model_id)
                plan = _plan(runtime, connection, model, in_file, options.replace_changed)
            report |= admission.counts(plan.judged) | _outline(plan) | {"import_id": None}
            if options.dry_run:
                raise _DryRun
            if plan.new:
                progress(f"Storing {len(plan.new):,} samples")
                report["import_id"] = _store(connection, caller, plan, file.name, report["sheet"])
    return report


def _state(model: Row) -> tuple[int, ...]:
    return model.key, model.last_sample, model.store_revision, model.serving_revision


def _plan(
    runtime: Runtime, connection: sa.Connection, model: Row, in_file: list[NewSample], replace: bool
) -> _Plan:
    """It writes only to `replace` changed rows."""
    grown = growth.compare(in_file, growth.read_stored(connection, model))
    new, replaced = grown.new, [before.id for _, before in grown.changed if replace]
    if replaced:
        new = sorted(new + [now for now, _ in grown.changed], key=lambda sample: sample.sheet_row or 0)
        admission.retire(connection, model, replaced)
        model = rows.find(connection, model.id)
    return _Plan(
        model,
        grown,
        new,
        admission.judge_new(connection, runtime.stores, model, new) if new else [],
        replaced,
    )


def _store(connection: sa.Connection, caller: str, plan: _Plan, file_name: str, sheet: str | None) -> int:
    entry = admission.counts(plan.judged) | {
        "file_name": file_name,
        "sheet": sheet,
        "replaced": plan.replaced,
    }
    import_id: int = connection.execute(
        imports.insert().returning(imports.c.id),
        {**entry, "model_key": plan.model.key, "caller": caller, "created_at": time.time()},
    ).scalar_one()
    admission.store(connection, plan.model, caller, plan.new, plan.judged, import_id)
    audit.record(connection, caller, "samples.imported", f"models/{plan.model.id}", id=import_id, **entry)
    return import_id


def _outline(plan: _Plan) -> dict[str, Any]:
    _, grown, new, judged, _ = plan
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


def list_imports(database: Database, model_id: str, paging: Paging) -> Page[Any]:
    with database.read() as connection:
        query = imports.select().where(imports.c.model_key == rows.find(connection, model_id).key)
        return page(connection, query, imports.c.id, paging, newest_first=True)


def _find(connection: sa.Connection, model: Row, import_id: int) -> Row:
    query = imports.select().where(imports.c.model_key == model.key, imports.c.id == import_id)
    if (found := connection.execute(query).first()) is None:
        raise not_found("import", import_id)
    return found


def undo(runtime: Runtime, caller: str, model_id: str, import_id: int) -> dict[str, Any]:
    """Retires the samples that it added. The same file can then be imported afresh."""
    with runtime.stores.guard(model_id), runtime.database.write() as connection:
        model = rows.find(connection, model_id, lock=True)
        if (upload := _find(connection, model, import_id)).undone_at is None:
            added = sa.select(samples.c.id).where(
                samples.c.model_key == model.key, samples.c.import_id == import_id
            )
            admission.retire(connection, model, connection.scalars(added.where(LIVE)).all())
            _bring_back(runtime, connection, caller, model_id, set(upload.replaced))
            connection.execute(
                imports.update().where(imports.c.id == import_id).values(undone_at=time.time())
            )
            audit.record(connection, caller, "import.undone", f"models/{model_id}", id=import_id)
        return _find(connection, model, import_id)._asdict()


def _bring_back(
    runtime: Runtime, connection: sa.Connection, caller: str, model_id: str, ids: set[int]
) -> None:
    """Samples that an import replaced return under new ids, unless their external id has been taken since."""
    stored = growth.read_stored(connection, rows.find(connection, model_id)) if ids else []
    taken = {one.sample.external_id for one in stored if one.live} - {None}
    for one in stored:
        if one.id in ids and one.sample.external_id not in taken:
            model = rows.find(connection, model_id)
            judged = admission.judge_new(connection, runtime.stores, model, [one.sample])
            admission.store(connection, model, caller, [one.sample], judged, one.import_id)
