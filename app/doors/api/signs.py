from typing import Annotated

from fastapi import APIRouter, Query

from app.doors.api.faces import UNKNOWN, FaceId
from app.doors.web.dependencies import Engineer, Paged, Service, Viewer
from app.monitoring.days import service as days
from app.monitoring.days.sampling import DaySampler
from app.monitoring.days.schemas import DayEntry, FaceDay
from app.monitoring.signs.analysis import analyse
from app.monitoring.signs.schemas import DailyAnalysis
from app.platform.paging import Page
from app.terms.days import SiteDay

router = APIRouter(tags=["Faces"])
_DAY = Query(description="In the service's time zone. By default, that of the last finished hour.")


@router.get("/faces/{id}/signs", responses=UNKNOWN)
def get_signs(
    runtime: Service, caller: Viewer, id: FaceId, day: Annotated[SiteDay | None, _DAY] = None
) -> DailyAnalysis:
    """A day's analysis of its gas and water against its own last weeks, with each curve and figure."""
    return analyse(runtime.watch, caller.scope, id, runtime.zone, day)


@router.get("/faces/{id}/days", responses=UNKNOWN)
def list_days(runtime: Service, caller: Viewer, id: FaceId, paging: Paged) -> Page[FaceDay]:
    """Each day's sample of `gas-emission`, or why it gave none. Newest first."""
    return days.list_days(runtime.database, caller.scope, id, paging)


@router.post("/faces/{id}/days", responses=UNKNOWN)
def enter_day(runtime: Service, caller: Engineer, id: FaceId, entry: DayEntry) -> FaceDay:
    """Give or correct a day's output, and its advance."""
    sampler = DaySampler(runtime.watch, runtime.stores, runtime.line, runtime.zone)
    return days.enter(sampler, caller, id, entry)
