"""Adding, listing and retiring samples."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.doors.runtime import Runtime
from app.modelling.catalog import rows
from app.modelling.catalog.inputs import parse_json, validated, without_gaps
from app.modelling.samples import admission
from app.modelling.samples.admission import NewSample
from app.modelling.samples.stores import LIVE, outcome_of
from app.modelling.samples.tables import samples
from app.platform.database import Database, Row, in_parts
from app.platform.paging import Page, Paging, page
from app.terms.errors import not_found
from app.terms.times import seconds


def post(runtime: Runtime, caller: str, model_id: str, body: bytes) -> dict[str, Any]:
    sent = validated(runtime.registry.read(model_id).inputs.samples, parse_json(body))["samples"]
    new = [
        NewSample(
            without_gaps(sample["features"]),
            sample["outcome"],
            (moment := sample.get("observed_at")) and seconds(moment, runtime.settings.timezone),
            sample.get("external_id"),
        )
        for sample in sent
    ]
    return add(runtime, caller, model_id, new)


def add(runtime: Runtime, caller: str, model_id: str, new: Sequence[NewSample]) -> dict[str, Any]:
    """All or nothing. A sample whose external id is known is answered with the stored one."""
    with runtime.stores.guard(model_id), runtime.database.write() as connection:
        model = rows.find(connection, model_id, lock=True)
        first = _by_external_id(connection, model, [s.external_id for s in new if s.external_id])
        fresh: list[NewSample] = []
        results: list[dict[str, Any]] = []
        for sample in new:
            result: dict[str, Any] = {}
            results.append(result)
            if sample.external_id not in first:
                fresh.append(sample)
                if sample.external_id:
                    first[sample.external_id] = sample, result
        judged = admission.judge_new(connection, runtime.stores, model, fresh) if fresh else []
        verdicts = iter(judged)
        for sample, result in zip(new, results, strict=True):
            original, verdict = first.get(sample.external_id, (sample, result))
            if original is sample:
                result.update(next(verdicts)._asdict())
            else:
                differs = (original.features, original.outcome) != (sample.features, sample.outcome)
                result.update(verdict, repeated=True, differs=differs)
        added = admission.counts(judged)
        if fresh:
            admission.store(connection, model, caller, fresh, judged)
            span = {"first": judged[0].id, "last": judged[-1].id}
            audit.record(connection, caller, "samples.added", f"models/{model_id}", **span, **added)
    return {**added, "repeated": len(new) - len(fresh), "results": results}


def _by_external_id(
    connection: sa.Connection, model: Row, external_ids: list[str]
) -> dict[str | None, tuple[NewSample, dict[str, Any]]]:
    return {
        row.external_id: (
            NewSample(row.features, outcome_of(row)),
            {name: row._mapping[name] for name in admission.Judged._fields},
        )
        for part in in_parts(external_ids)
        for row in connection.execute(
            samples.select().where(samples.c.model_key == model.key, LIVE, samples.c.external_id.in_(part))
        )
    }


def view(sample: Row) -> dict[str, Any]:
    return sample._asdict() | {"outcome": outcome_of(sample)}


def list_samples(
    database: Database, model_id: str, paging: Paging, status: str | None, newest_first: bool = False
) -> Page[Any]:
    """Without `status`, the live samples."""
    with database.read() as connection:
        model = rows.find(connection, model_id)
        live = model.accepted + model.redundant
        totals = {None: live, "accepted": model.accepted, "redundant": model.redundant}
        totals |= {"retired": model.last_sample - live, "all": model.last_sample}
        which = LIVE if status is None else sa.true() if status == "all" else samples.c.status == status
        query = samples.select().where(samples.c.model_key == model.key, which)
        return page(
            connection, query, samples.c.id, paging, view, newest_first=newest_first, total=totals[status]
        )


def by_id(connection: sa.Connection, model_key: int, ids: Sequence[int]) -> dict[int, dict[str, Any]]:
    query = samples.select().where(samples.c.model_key == model_key, samples.c.id.in_(ids))
    return {row.id: view(row) for row in connection.execute(query)}


def _find(connection: sa.Connection, model: Row, sample_id: int) -> dict[str, Any]:
    if (sample := by_id(connection, model.key, [sample_id]).get(sample_id)) is None:
        raise not_found("sample", sample_id)
    return sample


def get(database: Database, model_id: str, sample_id: int) -> dict[str, Any]:
    with database.read() as connection:
        return _find(connection, rows.find(connection, model_id), sample_id)


def retire(runtime: Runtime, caller: str, model_id: str, sample_id: int) -> dict[str, Any]:
    with runtime.database.write() as connection:
        model = rows.find(connection, model_id, lock=True)
        if _find(connection, model, sample_id)["retired_at"] is None:
            admission.retire(connection, model, [sample_id])
            audit.record(connection, caller, "sample.retired", f"models/{model_id}", sample=sample_id)
        return _find(connection, model, sample_id)


def store_bytes(database: Database, model_id: str) -> int:
    """About how much must be read by work that goes over a model's whole store."""
    with database.read() as connection:
        model = rows.find(connection, model_id)
    return int(model.last_sample * len(model.definition["features"]) * 4)
