from typing import Annotated, Any

from fastapi import APIRouter, Query

from app.doors.api.faces import UNKNOWN, FaceId
from app.doors.web.dependencies import Paged, Range, Service, Viewer
from app.monitoring.faces import history
from app.monitoring.faces.schemas import Change, PastAssessment, StoredReading, Trend
from app.platform.paging import Page
from app.terms.definition import Name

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


@router.get("/faces/{id}/trend", response_model=Trend, responses=UNKNOWN)
def get_trend(
    runtime: Service,
    caller: Viewer,
    id: FaceId,
    span: Range,
    factor: Name | None = None,
    points: Annotated[int, Query(ge=1, le=2000, description="The steps that the range is cut into.")] = 288,
) -> Any:
    """Each factor's valid readings, thinned so that no peak is lost. By default, of the last day."""
    return history.trend(runtime.watch, caller.scope, id, span, factor, points)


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
