"""The routes around predictions. `predict` and `predict/batch` themselves are in `predict`."""

import asyncio
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from app.access.callers import Caller
from app.doors.web.bodies import one_row, parse_json
from app.doors.web.dependencies import (
    Engineer,
    ModelId,
    Monitor,
    Paged,
    Range,
    Service,
    UploadedLedger,
    Viewer,
)
from app.doors.web.problems import MODEL_ERRORS, documented
from app.doors.web.responses import TABLE, json_response, table_response
from app.modelling.catalog.inputs import checks_request
from app.modelling.planning.checking import checked
from app.modelling.predictions import explaining, files, history, outcomes, reported, treated
from app.modelling.predictions.questions import question
from app.modelling.predictions.schemas import (
    Checks,
    Explanation,
    RecordedPrediction,
    ReportedOutcome,
    Selection,
    TreatedOutcome,
)
from app.monitoring.rounds import treatment
from app.platform.paging import Page
from app.sheets.files import Presentation
from app.sheets.writer import FileFormat
from app.terms.definition import Identifier, Name
from app.terms.messages import Language
from app.terms.times import seconds
from app.terms.validation import validated

router = APIRouter(tags=["Predictions"])
PredictionId = Annotated[Name, Path()]
Selected = Annotated[Selection, Depends()]


def _readable(caller: Caller) -> history.PredictionFilter:
    """A prediction's inputs can become a sample, so below an engineer a key reads only its own."""
    return history.PredictionFilter(
        caller.scope, caller=None if caller.may_act_as("engineer") else caller.name
    )


async def _filter(
    caller: Viewer,
    span: Range,
    model: Identifier | None = None,
    face: Name | None = None,
    alarm: bool | None = None,
) -> history.PredictionFilter:
    return replace(_readable(caller), model=model, face=face, since=span.since, until=span.until, alarm=alarm)


WantedPredictions = Annotated[history.PredictionFilter, Depends(_filter)]


@router.post("/checks", response_model=Checks)
async def check_statutory_limits(_: Monitor, request: Request) -> Response:
    """Apply every rule that these factors allow, with no model. If none applies, it is `unassessed`."""
    sent = validated(checks_request(), parse_json(await request.body()))
    return json_response(checked(sent["features"], sent.get("kind", "coal_face")))


@router.post(
    "/models/{id}/explain",
    response_model=Explanation,
    responses=MODEL_ERRORS,
)
async def explain(
    runtime: Service, caller: Monitor, id: ModelId, selected: Selected, request: Request
) -> Any:
    """A prediction, with each factor's contribution to it and the most similar samples."""
    served, choice = await runtime.registry.resolve_quickly(
        caller.scope, id, selected.method, selected.version
    )
    asked = question(caller, served, choice, [one_row(served.inputs, await request.body())])
    return await asyncio.to_thread(explaining.explain, runtime.database, runtime.line, caller, asked)


@router.post(
    "/models/{id}/predict/file",
    response_class=Response,
    responses=TABLE | MODEL_ERRORS | documented("unreadable_file"),
)
async def predict_file(
    runtime: Service,
    caller: Monitor,
    id: ModelId,
    file: UploadedLedger,
    selected: Selected,
    format: Annotated[
        FileFormat | None, Query(description="By default, .xlsx for a workbook, else CSV.")
    ] = None,
    language: Language = "en",
) -> Response:
    """A table in, the same table with the answers out."""
    output = Presentation(format or file.format, language, runtime.zone)
    answers = await runtime.run(
        len(file.data),
        lambda here: files.predict_ledger(here.registry, here.line, caller, id, file, selected, output),
    )
    return table_response(answers.table, f"{id}-answers", output.format, answers.unused)


@router.get("/predictions")
def list_predictions(runtime: Service, wanted: WantedPredictions, paging: Paged) -> Page[RecordedPrediction]:
    """Newest first. Below the role `engineer`, a key sees only its own."""
    return history.list_predictions(runtime.database, wanted, paging)


@router.get("/predictions/export", response_class=Response, responses=TABLE | documented("too_many_rows"))
async def export_predictions(
    runtime: Service, wanted: WantedPredictions, format: FileFormat = "csv", language: Language = "en"
) -> Response:
    rows = await asyncio.to_thread(history.total, runtime.database, wanted)
    output = Presentation(format, language, runtime.zone)
    table = await runtime.run(rows * 100, lambda here: files.export(here.database, wanted, output))
    return table_response(table, "predictions", format)


@router.get(
    "/predictions/{id}",
    response_model=RecordedPrediction,
    responses=documented("prediction_not_found"),
)
def get_prediction(runtime: Service, caller: Viewer, id: PredictionId) -> Any:
    return history.get(runtime.database, _readable(caller), id)[0]


@router.post(
    "/predictions/{id}/outcome",
    response_model=ReportedOutcome,
    responses=documented("prediction_not_found", "model_not_found", "outcome_reported"),
)
async def report_outcome(runtime: Service, caller: Engineer, id: PredictionId, request: Request) -> Any:
    """Say what really happened. The prediction becomes a sample, and counts in the model's track record.

    A `treated` face that stayed quiet is kept apart, and does neither.
    """
    sent = parse_json(await request.body())
    prediction, served = await asyncio.to_thread(outcomes.find, runtime.registry, caller.scope, id)
    body = validated(served.inputs.outcome, sent)
    when = seconds(body["observed_at"], runtime.zone) if body.get("observed_at") else prediction["time"]
    if (was_treated := body.get("treated")) is None:
        was_treated = await asyncio.to_thread(
            treatment.covers, runtime.database, caller.scope, prediction, served.definition
        )
    outcome = outcomes.Outcome(body["outcome"], was_treated, when)
    return await asyncio.to_thread(
        outcomes.report, runtime.stores, caller, prediction, served.definition, outcome
    )


@router.get("/models/{id}/predictions", responses=documented("model_not_found"))
def list_predictions_with_outcomes(
    runtime: Service, caller: Viewer, id: ModelId, span: Range, paging: Paged, face: Name | None = None
) -> Page[reported.PredictionWithOutcome]:
    """As `/predictions`, each with the outcome that has been reported for it."""
    wanted = replace(_readable(caller), face=face, since=span.since, until=span.until)
    return reported.list_with_outcomes(runtime.database, wanted, id, paging)


@router.get("/models/{id}/treated", responses=documented("model_not_found"))
def list_treated_outcomes(
    runtime: Service, caller: Viewer, id: ModelId, paging: Paged
) -> Page[TreatedOutcome]:
    """The treated faces that stayed quiet. They are no samples."""
    return treated.list_treated(runtime.database, caller, id, paging)
