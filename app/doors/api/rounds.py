import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Path, Response

from app.doors.api.faces import UNKNOWN, FaceId
from app.doors.web.dependencies import Engineer, Paged, Range, Service, UploadedLedger, Viewer
from app.doors.web.problems import documented
from app.doors.web.responses import TABLE, table_response
from app.monitoring.rounds import files, service, views
from app.monitoring.rounds.schemas import (
    AdvanceReceipt,
    RoundReceipt,
    RoundsImport,
    SentAdvance,
    SentRound,
    StoredAdvance,
    StoredRound,
)
from app.platform.paging import Page
from app.sheets.files import Presentation
from app.sheets.writer import FileFormat
from app.terms.messages import Language

router = APIRouter(tags=["Test rounds"])
_REFUSALS = documented("face_not_found", "already_superseded")


@router.post("/faces/{id}/rounds", status_code=201, response_model=RoundReceipt, responses=_REFUSALS)
def enter_round(runtime: Service, caller: Engineer, id: FaceId, sent: SentRound) -> Any:
    """Store a prediction or an effect check, and say how far the face may advance. Resending is safe."""
    return service.enter(runtime.watch, caller, id, sent, runtime.zone)


@router.get("/faces/{id}/rounds", responses=UNKNOWN)
def list_rounds(
    runtime: Service, caller: Viewer, id: FaceId, span: Range, paging: Paged
) -> Page[StoredRound]:
    """Newest first, superseded ones included."""
    return views.listed(runtime.database, caller.scope, id, span, paging, of_rounds=True)


@router.post(
    "/faces/{id}/rounds/import",
    response_model=RoundsImport,
    responses=documented("face_not_found", "unreadable_file"),
)
async def import_rounds(runtime: Service, caller: Engineer, id: FaceId, file: UploadedLedger) -> Any:
    """A table with a row for each metre of each hole. It is stored whole, or not at all."""
    return await runtime.run(
        len(file.data), lambda here: files.import_rounds(here.watch, caller, id, file, here.zone)
    )


@router.get("/faces/{id}/rounds/export", response_class=Response, responses=TABLE | UNKNOWN)
async def export_rounds(
    runtime: Service,
    caller: Viewer,
    id: FaceId,
    span: Range,
    format: FileFormat = "csv",
    language: Language = "en",
) -> Response:
    """The rounds that stand, as a file that imports again. With none, it is the blank form."""
    output = Presentation(format, language, runtime.zone)
    count = await asyncio.to_thread(files.count, runtime.database, caller.scope, id, span)
    table = await runtime.run(
        count * 2000, lambda here: files.export(here.database, caller.scope, id, span, output)
    )
    return table_response(table, f"{id}-rounds", format)


@router.get(
    "/faces/{id}/rounds/{round}",
    response_model=StoredRound,
    responses=documented("face_not_found", "round_not_found"),
)
def get_round(
    runtime: Service, caller: Viewer, id: FaceId, round: Annotated[int, Path(ge=0, lt=2**31, examples=[1])]
) -> Any:
    return views.round_receipt(runtime.database, caller.scope, id, round)


@router.post("/faces/{id}/advance", response_model=AdvanceReceipt, responses=_REFUSALS)
def report_advance(runtime: Service, caller: Engineer, id: FaceId, sent: SentAdvance) -> Any:
    """Say where the face stands. One that is past its allowance is stored too, and makes the face orange."""
    return service.enter(runtime.watch, caller, id, sent, runtime.zone)


@router.get("/faces/{id}/advance", responses=UNKNOWN)
def list_advances(
    runtime: Service, caller: Viewer, id: FaceId, span: Range, paging: Paged
) -> Page[StoredAdvance]:
    """Newest first, superseded ones included."""
    return views.listed(runtime.database, caller.scope, id, span, paging, of_rounds=False)
