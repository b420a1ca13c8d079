"""Importing a ledger, and undoing an import."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.audit import service as audit
from app.catalog import rows
from app.database import Database, Row
from app.errors import not_found
from app.paging import Page, Paging, page
from app.runtime import Runtime
from app.samples import admission, growth
from app.samples.admission import NewSample
from app.samples.files import LedgerFile, read
from app.samples.stores import LIVE
from app.samples.tables import imports, samples

LISTED_ROWS = 1000


class _DryRun(Exception):
    """Rolls the transaction back, so that a dry run and a real one are the same code."""


@dataclass(frozen=True)
class ImportOptions:
    dry_run: bool = False
    replace_changed: bool = False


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
    with suppress(_DryRun), runtime.stores.guard(model_id), runtime.database.write() as connection:
        model = rows.find(connection, model_id, lock=True)
        grown = growth.compare(in_file, growth.read_stored(connection, model))
        new, replaced = grown.new, [before.id for _, before in grown.changed if options.replace_changed]
        if replaced:
            new = sorted(new + [now for now, _ in grown.changed], key=lambda sample: sample.sheet_row or 0)
            admission.retire(connection, model, replaced)
            model = rows.find(connection, model_id)
        judged = admission.judge_new(connection, runtime.stores, model, new) if new else []
        report |= admission.counts(judged) | _outline(grown, new, judged) | {"import_id": None}
        if options.dry_run:
            raise _DryRun
        if new:
            progress(f"Storing {len(new):,} samples")
            entry = admission.counts(judged) | {
                "file_name": file.name,
                "sheet": report["sheet"],
                "replaced": replaced,
            }
            report["import_id"] = import_id = connection.execute(
                imports.insert().returning(imports.c.id),
                {**entry, "model_key": model.key, "caller": caller, "created_at": time.time()},
            ).scalar_one()
            admission.store(connection, model, caller, new, judged, import_id)
            subject = f"models/{model_id}"
            audit.record(connection, caller, "samples.imported", subject, id=import_id, **entry)
    return report


def _outline(grown: growth.Growth, new: list[NewSample], judged: list[admission.Judged]) -> dict[str, Any]:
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
