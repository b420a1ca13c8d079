import time
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from app.doors.api.metrics import exposition
from app.doors.web.dependencies import Service, Viewer
from app.doors.web.problems import documented
from app.modelling.predictions import record
from app.platform.heartbeat import live_workers
from app.terms.errors import storage_unavailable

router = APIRouter(tags=["Operations"])
UNREADY_SECONDS = 5.0


class Alive(BaseModel):
    status: Literal["alive"] = "alive"


class Ready(BaseModel):
    status: Literal["ready"] = "ready"
    workers: int = Field(
        description="Live workers. With none, predictions go on; rebuilds and webhooks wait."
    )


@router.get("/health/live")
async def live() -> Alive:
    return Alive()


@router.get("/health/ready", responses=documented("storage_unavailable"))
def ready(runtime: Service) -> Ready:
    """Whether this process can answer and record: its models are loaded and the database takes writes."""
    with runtime.database.read() as connection:
        workers = len(live_workers(connection))
    # A small write can fit where real ones no longer do.
    if time.monotonic() - runtime.database.failed_at < UNREADY_SECONDS:
        raise storage_unavailable()
    record.probe(runtime.database)
    return Ready(workers=workers)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(runtime: Service, caller: Viewer) -> Response:
    """Prometheus text. A mine's key gets that mine's figures, and none of the requests."""
    return Response(exposition(runtime.database, caller.scope), media_type=CONTENT_TYPE_LATEST)
