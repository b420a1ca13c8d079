import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from app.doors.api.faces import UNKNOWN, FaceId
from app.doors.web.dependencies import Engineer, Paged, Range, Service, UploadedLedger, Viewer
from app.doors.web.problems import documented
from app.doors.web.responses import TABLE, json_response, table_response
from app.monitoring.faces import explaining, exporting, history, importing, trends
from app.monitoring.faces.history_schemas import PastMoment, ReadingsImport, Trends
from app.monitoring.faces.schemas import Change, PastAssessment, StoredReading
from app.platform.paging import Page
from app.sheets.files import Presentation
from app.sheets.writer import FileFormat
from app.terms.definition import Name
from app.terms.messages import Language
from app.terms.times import Moment, seconds

router = APIRouter(tags=["Faces"])


@router.get("/faces/{id}/readings", responses=UNKNOWN)
def list_readings(
    runtime: Service,
    caller: Viewer,
    id: FaceId,
    span: Range,
    paging: Paged,
    factor: Name | None = None,
    sensor: Name | None = None,
) -> Page[StoredReading]:
    """Newest first."""
    return history.list_readings(runtime.watch, caller.scope, id, span, factor, sensor, paging)


@router.post(
    "/faces/{id}/readings/import",
    response_model=ReadingsImport,
    responses=documented("face_not_found", "unreadable_file"),
)
async def import_readings(runtime: Service, caller: Engineer, id: FaceId, file: UploadedLedger) -> Any:
    """Import history: a time column and a column for each sensor, or a row for each reading.

    A bad cell is refused by itself. Old exceedances are recorded and wake nobody; readings that are still
    fresh are assessed as live ones.
    """
    return await runtime.run(
        len(file.data), lambda here: importing.import_readings(here.watch, caller, id, file, here.zone)
    )


@router.get(
    "/faces/{id}/readings/export",
    response_class=Response,
    responses=TABLE | documented("face_not_found", "too_many_rows"),
)
async def export_readings(
    runtime: Service,
    caller: Viewer,
    id: FaceId,
    span: Range,
    factor: Name | None = None,
    sensor: Name | None = None,
    format: FileFormat = "csv",
    language: Language = "en",
) -> Response:
    """A row for each reading, as a file that imports again unchanged."""
    output = Presentation(format, language, runtime.zone)
    wanted, count = await asyncio.to_thread(
        exporting.wanted_readings, runtime.database, caller.scope, id, span, factor, sensor
    )
    exporting.limit_export(count, output)
    table = await runtime.run(count * 50, lambda here: exporting.export(here.database, wanted, output))
    return table_response(table, f"{id}-readings", format)


@router.get("/faces/{id}/trend", response_model=Trends, responses=UNKNOWN)
def get_trend(
    runtime: Service,
    caller: Viewer,
    id: FaceId,
    span: Range,
    factor: Name | None = None,
    sensor: Name | None = None,
    by: Annotated[trends.Grouping, Query(description="A curve for each of these.")] = "factor",
    points: Annotated[int, Query(ge=1, le=2000, description="The steps that the range is cut into.")] = 288,
) -> Response:
    """The valid readings, thinned so that no peak is lost. By default, of the last day."""
    asked = trends.Curves(factor, sensor, by, points)
    return json_response(trends.trend(runtime.watch, caller.scope, id, span, asked))


@router.get("/faces/{id}/explain", response_model=PastMoment, responses=UNKNOWN)
def explain_face(
    runtime: Service,
    caller: Viewer,
    id: FaceId,
    at: Annotated[Moment | None, Query(description="By default, now.")] = None,
) -> Any:
    """How it stood at a past moment: its assessment, setup and readings then, and the checks on them."""
    return explaining.explain(runtime.watch, caller.scope, id, seconds(at, runtime.zone) if at else None)


@router.get("/faces/{id}/assessments", responses=UNKNOWN)
def list_assessments(
    runtime: Service, caller: Viewer, id: FaceId, span: Range, paging: Paged
) -> Page[PastAssessment]:
    """Newest first."""
    return history.list_assessments(runtime.watch, caller.scope, id, span, paging)


@router.get("/faces/{id}/changes", responses=UNKNOWN)
def list_face_changes(runtime: Service, caller: Viewer, id: FaceId, paging: Paged) -> Page[Change]:
    """Who changed the face, and when. Newest first."""
    return history.list_changes(runtime.watch, caller.scope, id, paging)
