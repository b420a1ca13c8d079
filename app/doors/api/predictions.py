"""The routes around predictions. `predict` and `predict/batch` themselves are in `door`."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from app.access.keyring import Caller
from app.doors.api.predict import one_row
from app.doors.web.dependencies import Engineer, Ledger, ModelId, Monitor, Paged, Service
from app.doors.web.problems import documented
from app.doors.web.responses import TABLE, json_response, table_response
from app.modelling.catalog.inputs import checks_request, parse_json, validated
from app.modelling.predictions import files, history, outcomes, service
from app.modelling.predictions.answers import not_trained
from app.modelling.predictions.schemas import (
    Checks,
    Explanation,
    RecordedPrediction,
    ReportedOutcome,
    Selection,
)
from app.platform.paging import Page
from app.rules.checks import run_checks, skipped_checks
from app.rules.colours import combine
from app.sheets.writer import FileFormat
from app.terms.definition import Identifier, Name
from app.terms.messages import Language
from app.terms.times import Moment, seconds

router = APIRouter(tags=["Predictions"])
PredictionId = Annotated[Name, Path()]
Selected = Annotated[Selection, Depends()]
MODEL_ERRORS = documented("model_not_found", "version_not_found", "model_not_trained", "version_unavailable")


def _own_only(caller: Caller) -> str | None:
    return None if caller.may_act_as("engineer") else caller.name


async def _filter(
    runtime: Service,
    caller: Monitor,
    model: Identifier | None = None,
    face: Name | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    alarm: bool | None = None,
) -> history.Filter:
    span = [seconds(moment, runtime.settings.timezone) if moment else None for moment in (since, until)]
    return history.Filter(model, face, _own_only(caller), span[0], span[1], alarm)


Filtered = Annotated[history.Filter, Depends(_filter)]


@router.post("/checks", response_model=Checks)
async def check_statutory_limits(_: Monitor, request: Request) -> Response:
    """Apply every rule that these factors allow, with no model. If none applies, it is `unassessed`."""
    factors = validated(checks_request(), parse_json(await request.body()))["features"]
    checks = run_checks(factors)
    warning = combine("none" if checks else "unassessed", checks)
    return json_response(
        {"checks": checks, "skipped": skipped_checks(factors), "warning": warning, "alarm": warning != "none"}
    )


@router.post(
    "/models/{id}/explain",
    response_model=Explanation,
    response_model_exclude_unset=True,
    responses=MODEL_ERRORS,
)
async def explain(
    runtime: Service, caller: Monitor, id: ModelId, selected: Selected, request: Request
) -> Any:
    """A prediction, with each factor's contribution to it and the most similar past cases."""
    served, choice = await service.resolve_quickly(runtime, id, selected.method, selected.version)
    row = one_row(served.inputs, await request.body())
    if choice is None:
        raise not_trained(served, [row])
    return await asyncio.to_thread(service.explain, runtime, choice, caller.name, row)


@router.post(
    "/models/{id}/predict/file",
    response_class=Response,
    responses=TABLE | MODEL_ERRORS | documented("unreadable_file"),
)
async def predict_file(
    runtime: Service,
    caller: Monitor,
    id: ModelId,
    file: Ledger,
    selected: Selected,
    format: Annotated[
        FileFormat | None, Query(description="By default, .xlsx for a workbook, else CSV.")
    ] = None,
    language: Language = "en",
) -> Response:
    """A table in, the same table with the answers out."""
    kind = format or file.kind
    table = await runtime.run(
        len(file.data), files.predict_ledger, caller.name, id, file, selected, kind, language
    )
    return table_response(table, f"{id}-answers", kind)


@router.get("/predictions", response_model_exclude_unset=True)
def list_predictions(runtime: Service, wanted: Filtered, paging: Paged) -> Page[RecordedPrediction]:
    """Newest first. A monitor's key sees only its own."""
    return history.list_predictions(runtime.database, wanted, paging)


@router.get("/predictions/export", response_class=Response, responses=TABLE | documented("too_many_rows"))
async def export_predictions(
    runtime: Service, wanted: Filtered, format: FileFormat = "csv", language: Language = "en"
) -> Response:
    rows = await asyncio.to_thread(history.total, runtime.database, wanted)
    return table_response(
        await runtime.run(rows * 100, files.export, wanted, format, language), "predictions", format
    )


@router.get(
    "/predictions/{id}",
    response_model=RecordedPrediction,
    response_model_exclude_unset=True,
    responses=documented("prediction_not_found"),
)
def get_prediction(runtime: Service, caller: Monitor, id: PredictionId) -> Any:
    return history.get(runtime.database, id, _own_only(caller))


@router.post(
    "/predictions/{id}/outcome",
    response_model=ReportedOutcome,
    responses=documented("prediction_not_found", "model_not_found", "outcome_reported"),
)
async def report_outcome(runtime: Service, caller: Engineer, id: PredictionId, request: Request) -> Any:
    """Say what really happened. The prediction becomes a sample, and counts in the model's track record."""
    return await asyncio.to_thread(
        outcomes.report, runtime, caller.name, id, parse_json(await request.body())
    )
