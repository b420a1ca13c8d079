from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from app.doors.api.openapi import request_body
from app.doors.web.dependencies import Engineer, Monitor, Paged, Service
from app.doors.web.problems import documented
from app.doors.web.responses import json_response
from app.modelling.catalog.inputs import MAX_BATCH_ROWS
from app.monitoring.faces import history, readings, service
from app.monitoring.faces.batches import READING
from app.monitoring.faces.schemas import (
    Assessment,
    Change,
    Face,
    Receipt,
    Sensor,
    Setup,
    StoredReading,
    Trend,
)
from app.platform.paging import Page
from app.terms.definition import Identifier, Name
from app.terms.times import Moment, seconds

router = APIRouter(tags=["Faces"])
FaceId = Annotated[Identifier, Path(description="The face's id.", examples=["3201"])]
UNKNOWN = documented("face_not_found")
_BATCH = request_body(
    {
        "type": "object",
        "required": ["readings"],
        "properties": {
            "readings": {
                "type": "array",
                "minItems": 1,
                "maxItems": MAX_BATCH_ROWS,
                "items": READING.json_schema(),
            }
        },
    },
    {
        "readings": [
            {
                "sensor": "P1",
                "factor": "gas_pressure",
                "value": 0.41,
                "time": "2026-03-01T08:30:00+08:00",
                "status": "ok",
            }
        ]
    },
)


async def _span(
    runtime: Service,
    since: Moment | None = None,
    until: Annotated[Moment | None, Query(description="Up to, but not including, this time.")] = None,
) -> history.Span:
    return history.Span(*(seconds(end, runtime.settings.timezone) if end else None for end in (since, until)))


Range = Annotated[history.Span, Depends(_span)]


@router.get("/faces", response_model_exclude_unset=True)
def list_faces(runtime: Service, _: Monitor, paging: Paged) -> Page[Face]:
    return service.list_faces(runtime, paging)


@router.put(
    "/faces/{id}",
    response_model=Face,
    response_model_exclude_unset=True,
    responses=documented("too_many_faces"),
)
def put_face(runtime: Service, caller: Engineer, id: FaceId, setup: Setup) -> Any:
    """Create the face, or replace its setup. It is assessed at once."""
    service.put(runtime, caller.name, id, setup)
    return service.get(runtime, id)


@router.get("/faces/{id}", response_model=Face, response_model_exclude_unset=True, responses=UNKNOWN)
def get_face(runtime: Service, _: Monitor, id: FaceId) -> Any:
    """Its warning, the reasons, and each factor and answer behind it."""
    return service.get(runtime, id)


@router.delete("/faces/{id}", status_code=204, responses=UNKNOWN)
def delete_face(runtime: Service, caller: Engineer, id: FaceId) -> None:
    """Stop watching it. Its history is kept, and its alerts wait to be closed."""
    service.delete(runtime, caller.name, id)


@router.post(
    "/faces/{id}/readings", response_model=Receipt, responses=UNKNOWN, openapi_extra={"requestBody": _BATCH}
)
async def post_readings(runtime: Service, caller: Monitor, id: FaceId, request: Request) -> Response:
    """Store the good readings, list the refused, and assess the face. With no good one, it is a 422."""
    body = await request.body()
    # Any real batch, up to 2 MB, stays in this process: an alert must not queue behind someone's import.
    return json_response(await runtime.run(len(body) // 64, readings.receive, caller.name, id, body))


@router.get("/faces/{id}/readings", responses=UNKNOWN)
def list_readings(
    runtime: Service,
    _: Monitor,
    id: FaceId,
    span: Range,
    paging: Paged,
    factor: Name | None = None,
    sensor: Name | None = None,
) -> Page[StoredReading]:
    """Newest first."""
    return history.list_readings(runtime, id, span, factor, sensor, paging)


@router.get("/faces/{id}/trend", response_model=Trend, responses=UNKNOWN)
def get_trend(
    runtime: Service,
    _: Monitor,
    id: FaceId,
    span: Range,
    factor: Name | None = None,
    points: Annotated[int, Query(ge=1, le=2000, description="The steps that the range is cut into.")] = 288,
) -> Any:
    """Each factor's valid readings, thinned so that no peak is lost. By default, of the last day."""
    return history.trend(runtime, id, span, factor, points)


@router.get("/faces/{id}/assessments", responses=UNKNOWN)
def list_assessments(
    runtime: Service, _: Monitor, id: FaceId, span: Range, paging: Paged
) -> Page[Assessment]:
    """Newest first."""
    return history.list_assessments(runtime, id, span, paging)


@router.get("/faces/{id}/changes", responses=UNKNOWN)
def list_face_changes(runtime: Service, _: Monitor, id: FaceId, paging: Paged) -> Page[Change]:
    """Who changed the face, and when. Newest first."""
    return history.list_changes(runtime, id, paging)


@router.get("/faces/{id}/sensors", responses=UNKNOWN)
def list_sensors(runtime: Service, _: Monitor, id: FaceId, paging: Paged) -> Page[Sensor]:
    return service.list_sensors(runtime, id, paging)


@router.delete(
    "/faces/{id}/sensors", status_code=204, responses=documented("face_not_found", "sensor_not_found")
)
def retire_sensor(runtime: Service, caller: Engineer, id: FaceId, sensor: Name) -> None:
    """Stop waiting for a sensor that has been taken out. If it reports again, it counts again."""
    service.retire_sensor(runtime, caller.name, id, sensor)
