"""A model as callers see it: its definition, and how it stands."""

from typing import Any

from app.doors.runtime import Runtime
from app.learning.encoding import encode_features
from app.modelling.catalog import rows
from app.modelling.catalog.tables import models
from app.modelling.predictions.history import recent_inputs
from app.modelling.predictions.outcomes import track_record
from app.platform.database import Row
from app.platform.paging import Page, Paging, page

DRIFT_WINDOW = 500


def _view(runtime: Runtime, model: Row) -> dict[str, Any]:
    # Loading here first makes `rebuild_pending: false` mean that this process serves the result.
    served = runtime.registry.follow(model)
    active = served.active
    reason = model.failure or model.held
    if active is None and not model.failure:
        reason = served.not_trained[0]
    return served.definition.model_dump() | {
        "built_in": model.built_in,
        "created_at": model.created_at,
        "status": "failed" if model.failure else "ready" if active else "untrained",
        "status_reason": reason,
        "rebuild_pending": model.revision > model.built_revision
        or model.refit_version is not None
        or (served.unusable is not None and not model.failure),
        "active_version": model.active_version,
        "samples": {"accepted": model.accepted, "redundant": model.redundant},
        "flags": ["demo_data"] if runtime.settings.is_demo else [],
    }


def list_models(runtime: Runtime, paging: Paging) -> Page[Any]:
    with runtime.database.read() as connection:
        listed = page(connection, models.select().where(rows.LIVE), models.c.key, paging, lambda row: row)
    return Page(items=[_view(runtime, row) for row in listed.items], total=listed.total, next=listed.next)


def describe(runtime: Runtime, model_id: str) -> dict[str, Any]:
    with runtime.database.read() as connection:
        model = rows.find(connection, model_id)
        record = track_record(connection, model.key)
    view, drift = _view(runtime, model), None
    active = runtime.registry.follow(model).active
    if active and (recent := recent_inputs(runtime.database, model, DRIFT_WINDOW)):
        drift = active.predictor.drift(encode_features(active.definition, recent))
    return view | {"track_record": record, "drift": drift}
