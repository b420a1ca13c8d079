from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from app.access import audit as service
from app.doors.web.dependencies import Admin, Paged, Service
from app.platform.paging import Page
from app.terms.definition import Name

router = APIRouter(tags=["Operations"])


class AuditEntry(BaseModel):
    id: int
    time: datetime
    caller: str
    action: str
    subject: str
    detail: dict[str, Any]


@router.get("/audit")
def list_changes(
    runtime: Service,
    _: Admin,
    paging: Paged,
    subject: Annotated[Name | None, Query(description="Such as `models/outburst-risk`.")] = None,
) -> Page[AuditEntry]:
    """Who changed samples, models, faces and keys, newest first."""
    return service.entries(runtime.database, paging, subject)
