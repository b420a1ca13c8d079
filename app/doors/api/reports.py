from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from app.doors.api.faces import UNKNOWN, FaceId
from app.doors.api.mines import MineId
from app.doors.runtime import HEAVY, Runtime
from app.doors.web.dependencies import Service, Viewer
from app.doors.web.problems import documented
from app.doors.web.responses import table_response
from app.monitoring.reports import service
from app.monitoring.reports.schemas import FaceReport, MineReport
from app.monitoring.reports.workbook import write_report
from app.terms.days import SiteDay
from app.terms.messages import Language

router = APIRouter(tags=["Reports"])
Day = Annotated[SiteDay | None, Query(description="In the service's time zone. By default, today so far.")]
ReportFormat = Literal["json", "xlsx"]
OfWorkbook = Annotated[Language, Query(description="Of the workbook. JSON has both languages.")]
_WORKBOOK: dict[int | str, dict[str, Any]] = {
    200: {"content": {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": {}}}
}


@router.get("/faces/{id}/report", response_model=FaceReport, responses=_WORKBOOK | UNKNOWN)
async def get_face_report(
    runtime: Service,
    caller: Viewer,
    id: FaceId,
    day: Day = None,
    format: ReportFormat = "json",
    language: OfWorkbook = "en",
) -> Response:
    """A face's day in its readings' own time, whenever they arrived, by the settings then in force."""
    return await _answer(
        runtime,
        lambda here: service.face_report(here.watch, caller.scope, id, day, here.zone),
        id,
        format,
        language,
    )


@router.get(
    "/mines/{id}/report", response_model=MineReport, responses=_WORKBOOK | documented("mine_not_found")
)
async def get_mine_report(
    runtime: Service,
    caller: Viewer,
    id: MineId,
    day: Day = None,
    format: ReportFormat = "json",
    language: OfWorkbook = "en",
) -> Response:
    """The daily monitoring report: each face and place of the mine, with its points and alerts."""
    return await _answer(
        runtime,
        lambda here: service.mine_report(here.watch, caller.scope, id, day, here.zone),
        id,
        format,
        language,
    )


async def _answer(
    runtime: Runtime,
    make: Callable[[Runtime], FaceReport | MineReport],
    name: str,
    format: ReportFormat,
    language: Language,
) -> Response:
    def written(here: Runtime) -> tuple[str, bytes]:
        report = make(here)
        body = write_report(report, language) if format == "xlsx" else report.model_dump_json().encode()
        return f"{name}-report-{report.day}", body

    file_name, body = await runtime.run(HEAVY, written)
    if format == "xlsx":
        return table_response(body, file_name, format)
    return Response(body, media_type="application/json")
